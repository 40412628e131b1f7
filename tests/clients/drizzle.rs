//! The manual's recipe for Drizzle.

use std::process::Command;

use harness::output;

use crate::application::{ROLE, assert_read_back, node};
use crate::browser::assert_ids_survive_in;
use crate::programs::installed;
use crate::project::Project;

fn project() -> Project {
    let project = Project::new("drizzle");
    std::os::unix::fs::symlink(installed("node/node_modules"), project.path("node_modules"))
        .unwrap();
    project
}

fn npx(project: &Project, database: &str, program: &str) -> Command {
    let host = project.server.host();
    let mut command = node(host);
    command
        .current_dir(project.path(""))
        .arg(format!("node_modules/.bin/{program}"));
    command.env(
        "DATABASE_URL",
        format!("postgresql:///{database}?host={host}"),
    );
    command
}

/// All that it printed, since it ends with status 0 also after an error.
fn push(project: &Project, database: &str) -> String {
    let result = npx(project, database, "drizzle-kit")
        .args(["push", "--verbose"])
        .output()
        .unwrap();
    String::from_utf8_lossy(&[result.stdout, result.stderr].concat()).into_owned()
}

#[test]
fn drizzle_pushes_reads_ids_back_and_then_sees_no_change() {
    let project = project();
    project.db().run("SELECT idgen_set_shard(5)");
    let report = push(&project, "photos");
    assert!(report.contains("Changes applied"), "{report}");
    let printed = output(npx(&project, "photos", "tsx").arg("insert.ts"));
    assert_read_back(&printed, &mut project.db(), ["photo", "tag"]);
    let api = || {
        let mut command = npx(&project, "photos", "tsx");
        command.arg("api.ts");
        command
    };
    assert_ids_survive_in(api, &mut project.db());
    let report = push(&project, "photos");
    assert!(report.contains("No changes detected"), "{report}");
    project.assert_healthy();

    project.make_it_a_test_server();
    project
        .server
        .connect("postgres", ROLE)
        .run("CREATE DATABASE test");
    push(&project, "test");
    let insert = "INSERT INTO tag (name) VALUES ('new') RETURNING shard_id_of(id, 'js53')";
    assert_eq!(project.server.connect("test", ROLE).text(insert), "0");
}

#[test]
fn drizzle_without_the_filter_tries_to_drop_our_views() {
    let project = project();
    project.edit("drizzle.config.ts", "tablesFilter", "// tablesFilter");
    let report = push(&project, "photos");
    assert!(report.contains("DROP VIEW"), "{report}");
}

#[test]
fn drizzle_sees_a_change_in_a_default_that_lacks_its_cast() {
    let project = project();
    project.edit("schema.ts", "'js53'::text", "'js53'");
    push(&project, "photos");
    let report = push(&project, "photos");
    assert!(report.contains("SET DEFAULT snowflake_next_as"), "{report}");
}
