//! The manual's recipes for Prisma, TypeORM, MikroORM, Doctrine and Laravel, in each edition.

use std::process::Command;

use harness::{Db, Edition, PORTABLE_SCRIPT, in_repository, output};

use crate::application::{assert_read_back, client, node};
use crate::browser::assert_ids_survive_in;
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

/// A connection that finds idgen in its own schema.
fn with_idgen_in_path(project: &Project) -> Db {
    let mut db = project.db();
    db.run("SET search_path = public, idgen");
    db
}

#[test]
fn prisma_client_reads_ids_back_after_its_schema_has_been_reset() {
    for edition in Edition::BOTH {
        let project = with_node_modules(in_its_own_schema(edition, "prisma"));
        let mut db = with_idgen_in_path(&project);
        // "prisma migrate reset" does this.
        db.run("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
            .run(&read("examples/clients/drivers/schema.sql"));
        // Only Prisma Migrate needs that engine, and the CLI would download it.
        output(
            command(&project, "node node_modules/.bin/prisma generate")
                .env("PRISMA_SCHEMA_ENGINE_BINARY", "/bin/false"),
        );
        assert_read_back(&run(&project, "node insert.mjs"), &mut db, TABLES);
        assert_ids_survive_in(|| command(&project, "node api.mjs"), &mut db);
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
fn typeorm_makes_and_drops_the_tables_reads_ids_back_and_then_sees_no_change() {
    for edition in Edition::BOTH {
        let project = with_node_modules(in_its_own_schema(edition, "typeorm"));
        compile(&project);
        for step in ["schema:sync", "schema:drop", "schema:sync"] {
            output(&mut typeorm(&project, step));
        }
        let mut db = with_idgen_in_path(&project);
        assert_read_back(&run(&project, "node insert.js"), &mut db, TABLES);
        assert_ids_survive_in(|| command(&project, "node api.js"), &mut db);
        let changes = output(&mut typeorm(&project, "schema:log"));
        assert!(changes.contains("up to date"), "{changes}");
    }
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
    let again = run(project, &format!("{program} update"));
    let mut again: Vec<&str> = again.trim().lines().collect();
    again.sort_unstable();
    assert_eq!(again.join("\n"), repeated);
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
        assert_ids_survive_in(|| command(&project, "node api.mjs"), &mut project.db());
        project.edit("orm.mjs", "schemaGenerator", "// schemaGenerator");
        let changes = statements(&project, "node run.mjs");
        assert!(
            // The portable edition has no table.
            changes.contains("_idgen") || edition == Edition::Portable,
            "{edition:?}: {changes}"
        );
    }
}

#[test]
fn doctrine_makes_the_tables_and_leaves_idgens_alone_only_with_the_filter() {
    for edition in Edition::BOTH {
        let project = Project::with(edition, "doctrine");
        let repeated = ["comment", "photo", "tag"].map(|table| {
            format!("ALTER TABLE {table} ALTER id SET DEFAULT snowflake_next_as('js53'::text)")
        });
        assert_updates_and_inserts(&project, "php run.php", &repeated.join("\n"));
        assert_ids_survive_in(|| command(&project, "php run.php api"), &mut project.db());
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
                .text("SELECT id, idgen.shard_id_of(id, 'js53') FROM photo"),
            format!("{id}|5")
        );
        assert_ids_survive_in(|| command(&project, "php api.php"), &mut project.db());
    }
    let project = Project::with(Edition::Native, "laravel");
    assert!(failure(&mut command(&project, "php fresh.php")).contains("drop view"));
}
