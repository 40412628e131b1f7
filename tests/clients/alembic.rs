//! The manual's recipe for Alembic.

use std::process::Command;

use harness::output;

use crate::application::{ROLE, assert_read_back, python};
use crate::browser::assert_ids_survive_in;
use crate::project::{Project, failure};

const NO_CHANGE: &str = "No new upgrade operations detected.\n";

fn alembic(project: &Project, arguments: &str) -> Command {
    let mut command = python(project.server.host());
    command.current_dir(project.path("")).env("SHARD_ID", "5");
    command.args(["-m", "alembic"]).args(arguments.split(' '));
    command
}

fn migrated() -> Project {
    let project = Project::new("sqlalchemy");
    output(&mut alembic(&project, "upgrade head"));
    output(&mut alembic(&project, "revision --autogenerate -m tables"));
    output(&mut alembic(&project, "upgrade head"));
    project
}

#[test]
fn alembic_generates_the_tables_and_then_sees_no_change() {
    let project = migrated();
    project
        .db()
        .holds("to_regclass('photo') IS NOT NULL AND to_regclass('tag') IS NOT NULL");
    let printed = output(python(project.server.host()).arg(project.path("insert.py")));
    assert_read_back(&printed, &mut project.db(), ["photo", "tag"]);
    let api = || {
        let mut command = python(project.server.host());
        command.arg(project.path("api.py"));
        command
    };
    assert_ids_survive_in(api, &mut project.db());
    assert_eq!(output(&mut alembic(&project, "check")), NO_CHANGE);
    project.assert_healthy();

    project
        .server
        .connect("postgres", ROLE)
        .run("CREATE DATABASE test");
    output(
        alembic(&project, "upgrade head")
            .env("PGDATABASE", "test")
            .env("SHARD_ID", "0"),
    );
    let insert = "INSERT INTO tag (name) VALUES ('new') RETURNING shard_id_of(id, 'js53')";
    assert_eq!(project.server.connect("test", ROLE).text(insert), "0");
}

#[test]
fn alembic_needs_the_cast_and_only_with_include_schemas_a_filter() {
    let project = migrated();
    project.edit("migrations/env.py", "include_name", "# include_name");
    let report = failure(&mut alembic(&project, "check"));
    assert!(
        report.contains("remove_table") && report.contains("_idgen"),
        "{report}"
    );
    project.edit("migrations/env.py", "include_schemas", "# include_schemas");
    assert_eq!(output(&mut alembic(&project, "check")), NO_CHANGE);

    project.edit("models.py", "'js53'::text", "'js53'");
    let report = failure(&mut alembic(&project, "check"));
    assert!(report.contains("modify_default"), "{report}");
}
