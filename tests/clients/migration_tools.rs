//! The portable edition, installed and removed by migration tools as docs/portable.md says.

use harness::{PORTABLE_SCRIPT, output};

use crate::application::python;
use crate::hosted::Hosted;
use crate::programs::read;

/// Runs the migration up and then down.
#[track_caller]
fn assert_migrates(hosted: &Hosted, migrate: impl Fn(bool)) {
    migrate(true);
    hosted.assert_works_in("public");
    hosted.server.db().finds(&[]);
    migrate(false);
    hosted
        .server
        .db()
        .holds("to_regnamespace('_idgen') IS NULL AND to_regproc('ulid') IS NULL");
}

#[test]
fn knex_installs_and_removes_it() {
    let hosted = Hosted::start();
    hosted.write(
        "knexfile.js",
        "module.exports = { client: 'pg', connection: {} };",
    );
    hosted.write(
        "migrations/1_idgen.js",
        "const { readFileSync } = require('fs');
         exports.up = (knex) => knex.raw(readFileSync('idgen-portable.sql', 'utf8'));
         exports.down = (knex) => knex.raw(readFileSync('idgen-uninstall.sql', 'utf8'));",
    );
    assert_migrates(&hosted, |is_up| {
        output(hosted.tool("knex").arg(if is_up {
            "migrate:latest"
        } else {
            "migrate:rollback"
        }));
    });
}

#[test]
fn typeorm_installs_and_removes_it() {
    let hosted = Hosted::start();
    hosted.write(
        "source.js",
        "const { readFileSync } = require('fs');
         class Idgen1700000000000 {
             up(queryRunner) { return queryRunner.query(readFileSync('idgen-portable.sql', 'utf8')); }
             down(queryRunner) { return queryRunner.query(readFileSync('idgen-uninstall.sql', 'utf8')); }
         }
         module.exports = new (require('typeorm').DataSource)({ type: 'postgres', migrations: [Idgen1700000000000] });",
    );
    assert_migrates(&hosted, |is_up| {
        let step = if is_up {
            "migration:run"
        } else {
            "migration:revert"
        };
        output(hosted.tool("typeorm").args([step, "-d", "source.js"]));
    });
}

#[test]
fn dbmate_installs_and_removes_it() {
    let hosted = Hosted::start();
    let down = read("dist/idgen-uninstall.sql");
    hosted.write(
        "db/migrations/1_idgen.sql",
        &format!(
            "-- migrate:up\n{}\n-- migrate:down\n{down}",
            *PORTABLE_SCRIPT
        ),
    );
    let url = format!(
        "postgres://postgres@/postgres?socket={}",
        hosted.server.host()
    );
    assert_migrates(&hosted, |is_up| {
        let step = if is_up { "migrate" } else { "rollback" };
        output(
            hosted
                .tool("dbmate")
                .args(["--url", &url, "--no-dump-schema", step]),
        );
    });
}

#[test]
fn alembic_installs_and_removes_it() {
    let hosted = Hosted::start();
    for file in ["alembic.ini", "models.py", "migrations/env.py"] {
        hosted.write(file, &read(&format!("examples/clients/sqlalchemy/{file}")));
    }
    hosted.write(
        "migrations/versions/idgen.py",
        "from alembic import op\nrevision, down_revision = 'idgen', None\n\
         def upgrade(): op.execute(open('idgen-portable.sql').read())\n\
         def downgrade(): op.execute(open('idgen-uninstall.sql').read())\n",
    );
    assert_migrates(&hosted, |is_up| {
        let step = if is_up {
            ["upgrade", "head"]
        } else {
            ["downgrade", "base"]
        };
        output(
            hosted
                .prepare(python(hosted.server.host()))
                .args(["-m", "alembic"])
                .args(step),
        );
    });
}
