//! The manual's recipes for Prisma, TypeORM, MikroORM, Doctrine and Laravel, in each edition.

use std::process::Command;

use harness::{Edition, PORTABLE_SCRIPT, in_repository, output};

use crate::application::{assert_read_back, client, node};
use crate::programs::{installed, read};
use crate::project::{Project, failure};

const TABLES: [&str; 2] = ["photo", "tag"];

fn with_node_modules(project: Project) -> Project {
    std::os::unix::fs::symlink(
        installed("tools/node_modules"),
        project.path("node_modules"),
    )
    .unwrap();
    project
}

/// A command line for `node` or `php`, in the project's folder.
fn command(project: &Project, line: &str) -> Command {
    let mut words = line.split(' ');
    let mut command = match words.next().unwrap() {
        "node" => node(project.server.host()),
        program => client(program, project.server.host()),
    };
    command
        .current_dir(project.path(""))
        .env("CHECKPOINT_DISABLE", "1")
        .args(words);
    command
}

fn run(project: &Project, line: &str) -> String {
    output(&mut command(project, line))
}

/// As the manual says for tools that drop every view in `public`.
fn in_its_own_schema(edition: Edition, example: &str) -> Project {
    let project = Project::without_the_extension(example);
    match edition {
        Edition::Native => project
            .server
            .connect("photos", "postgres")
            .run(&read("examples/clients/own-schema.sql")),
        Edition::Portable => project
            .db()
            .run("CREATE SCHEMA idgen; SET search_path = idgen")
            .run(&PORTABLE_SCRIPT),
    };
    project.db().run("SELECT idgen.idgen_set_shard(5)");
    project
}

#[test]
fn prisma_client_reads_ids_back() {
    for edition in Edition::BOTH {
        let project = with_node_modules(Project::with(edition, "prisma"));
        project.db().run(&read("examples/clients/schema.sql"));
        // Only Prisma Migrate needs that engine, and the CLI would download it.
        output(
            command(&project, "node node_modules/.bin/prisma generate")
                .env("PRISMA_SCHEMA_ENGINE_BINARY", "/bin/false"),
        );
        assert_read_back(&run(&project, "node insert.mjs"), &mut project.db(), TABLES);
        project.assert_healthy();
    }
}

fn compile(project: &Project) {
    output(command(project, "node").arg(in_repository("libraries/js/node_modules/.bin/tsc")));
}

fn typeorm(project: &Project, step: &str) -> Command {
    command(
        project,
        &format!("node node_modules/.bin/typeorm {step} -d source.js"),
    )
}

#[test]
fn typeorm_makes_the_tables_reads_ids_back_and_then_sees_no_change() {
    for edition in Edition::BOTH {
        let project = with_node_modules(Project::with(edition, "typeorm"));
        compile(&project);
        output(&mut typeorm(&project, "schema:sync"));
        assert_read_back(&run(&project, "node insert.js"), &mut project.db(), TABLES);
        let changes = output(&mut typeorm(&project, "schema:log"));
        assert!(changes.contains("up to date"), "{changes}");
        project.assert_healthy();
        match edition {
            Edition::Native => {
                assert!(failure(&mut typeorm(&project, "schema:drop")).contains("DROP VIEW"))
            }
            Edition::Portable => _ = output(&mut typeorm(&project, "schema:drop")),
        }
        project.assert_healthy();
    }
}

#[test]
fn typeorm_drops_its_schema_beside_an_extension_in_another() {
    let project = with_node_modules(in_its_own_schema(Edition::Native, "typeorm"));
    project.edit("entities.ts", "snowflake_next", "idgen.snowflake_next");
    compile(&project);
    for step in ["schema:sync", "schema:drop", "schema:sync"] {
        output(&mut typeorm(&project, step));
    }
    let printed = run(&project, "node insert.js");
    assert_read_back(
        &printed,
        project.db().run("SET search_path = public, idgen"),
        TABLES,
    );
    let changes = output(&mut typeorm(&project, "schema:log"));
    assert!(changes.contains("up to date"), "{changes}");
}

/// `program` takes `update`, which prints the statements that it runs, and `insert`. `repeated` is
/// what every update runs.
#[track_caller]
fn assert_updates_and_inserts(project: &Project, program: &str, repeated: &str) {
    let made = run(project, &format!("{program} update"));
    assert!(
        made.to_lowercase().contains("photo") && !made.contains("_idgen"),
        "{made}"
    );
    assert_read_back(
        &run(project, &format!("{program} insert")),
        &mut project.db(),
        TABLES,
    );
    assert_eq!(run(project, &format!("{program} update")).trim(), repeated);
    project.assert_healthy();
}

/// What an update would run, whether or not it may.
fn statements(project: &Project, program: &str) -> String {
    let result = command(project, &format!("{program} update"))
        .output()
        .unwrap();
    String::from_utf8_lossy(&result.stdout).to_lowercase()
}

#[test]
fn mikro_orm_makes_the_tables_and_leaves_idgens_alone_only_with_the_filter() {
    for edition in Edition::BOTH {
        let project = with_node_modules(Project::with(edition, "mikro-orm"));
        assert_updates_and_inserts(&project, "node run.mjs", "");
        project.edit("orm.mjs", "schemaGenerator", "// schemaGenerator");
        let changes = statements(&project, "node run.mjs");
        assert!(
            changes.contains("drop") && changes.contains("_idgen"),
            "{edition:?}: {changes}"
        );
    }
}

#[test]
fn doctrine_makes_the_tables_and_leaves_idgens_alone_only_with_the_filter() {
    for edition in Edition::BOTH {
        let project = Project::with(edition, "doctrine");
        let repeated = "ALTER TABLE tag ALTER id SET DEFAULT snowflake_next_as('js53'::text)";
        assert_updates_and_inserts(&project, "php run.php", repeated);
        project.edit("run.php", "require 'filter.php';", "");
        let changes = statements(&project, "php run.php");
        assert!(
            changes.contains("drop") && changes.contains("_idgen"),
            "{edition:?}: {changes}"
        );
    }
}

#[test]
fn laravel_drops_all_views_beside_idgen_in_another_schema() {
    for edition in Edition::BOTH {
        let project = in_its_own_schema(edition, "laravel");
        run(&project, "php fresh.php");
        let id = run(&project, "php fresh.php");
        assert_eq!(
            project
                .db()
                .text("SELECT id, idgen.shard_id_of(id) FROM photo"),
            format!("{id}|5")
        );
    }
    let project = Project::with(Edition::Native, "laravel");
    assert!(failure(&mut command(&project, "php fresh.php")).contains("drop view"));
}
