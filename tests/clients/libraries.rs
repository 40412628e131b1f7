//! The packed libraries: their own tests, and the manual's examples in an empty project.

use std::path::PathBuf;

use harness::{Db, PORTABLE_SCRIPT, in_repository, output};

use crate::application::{node, python};
use crate::programs::{installed, read};
use crate::project::Project;

const VERSION: &str = env!("CARGO_PKG_VERSION");

fn packed(name: &str) -> PathBuf {
    installed(&format!("packed/{name}"))
}

/// Checks what an example printed of the only photo.
#[track_caller]
fn assert_describes_the_photo(printed: &str, db: &mut Db) {
    let [text, shard, time, count] = printed.split_whitespace().collect::<Vec<&str>>()[..] else {
        panic!("{printed}");
    };
    assert_eq!((shard, count), ("5", "1"));
    db.holds(&format!(
        "timestamp_of(id) = '{time}' FROM photo WHERE id = prefixed_id_decode('photo', '{text}')"
    ));
}

#[test]
fn the_libraries_pass_their_own_tests() {
    output(
        node("")
            .current_dir(in_repository("libraries/js"))
            .arg("--test"),
    );
    output(
        python("")
            .current_dir(in_repository("libraries/python/tests"))
            .args(["-m", "unittest"]),
    );
}

#[test]
fn the_javascript_library_installs_idgen_and_reads_its_ids() {
    let project = Project::without_the_extension("../libraries");
    let node = || {
        let mut command = node(project.server.host());
        command.current_dir(project.path(""));
        command
    };
    std::fs::write(project.path("package.json"), "{}").unwrap();
    output(
        std::process::Command::new("npm")
            .current_dir(project.path(""))
            .args(["install", "--offline", "--no-audit"])
            .arg(packed(&format!("pg-idgen-{VERSION}.tgz"))),
    );
    for package in ["knex", "pg"] {
        let path = format!("node_modules/{package}");
        std::os::unix::fs::symlink(installed(&format!("tools/{path}")), project.path(&path))
            .unwrap();
    }
    assert!(output(node().args(["node_modules/.bin/pg-idgen", "sql"])) == *PORTABLE_SCRIPT);
    assert_eq!(
        output(node().args([
            "-p",
            "require('pg-idgen').decode('1152921504606848000').shardId"
        ])),
        "1\n"
    );

    std::fs::create_dir(project.path("migrations")).unwrap();
    std::fs::rename(
        project.path("migration.mjs"),
        project.path("migrations/1_idgen.mjs"),
    )
    .unwrap();
    let settings = "module.exports = { client: 'pg', connection: {}, migrations: { loadExtensions: ['.mjs'] } };";
    std::fs::write(project.path("knexfile.js"), settings).unwrap();
    let knex = |step: &str| {
        output(
            node()
                .arg(installed("tools/node_modules/.bin/knex"))
                .arg(step),
        )
    };
    knex("migrate:latest");
    let mut db = project.db();
    db.run("SELECT idgen_set_shard(5)")
        .run(&read("examples/clients/schema.sql"));
    assert_describes_the_photo(&output(node().arg("photo.mjs")), &mut db);

    db.run("DROP TABLE photo, tag");
    knex("migrate:rollback");
    db.holds("to_regnamespace('_idgen') IS NULL");
}

#[test]
fn the_python_library_prints_the_script_and_reads_its_ids() {
    let project = Project::without_the_extension("../libraries");
    let python = || {
        let mut command = python(project.server.host());
        command.current_dir(project.path(""));
        command
    };
    output(
        python()
            .args(["-m", "pip", "install", "--no-index", "--target", "."])
            .arg(packed(&format!("pg_idgen-{VERSION}-py3-none-any.whl"))),
    );
    // -S leaves out every other package.
    let script = output(python().args(["-S", "-m", "pg_idgen", "sql", "--core"]));
    let mut db = project.db();
    db.run(&script)
        .run("SELECT idgen_set_shard(5)")
        .run(&read("examples/clients/schema.sql"));
    assert_describes_the_photo(&output(python().arg("photo.py")), &mut db);
}
