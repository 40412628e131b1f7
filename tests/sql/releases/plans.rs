//! An online plan that an earlier release left half done goes on when it is printed again, and an
//! offline plan that it printed still runs.

use harness::{Db, Edition, PORTABLE_SCRIPT, Release, Server};

use crate::support::plans::{run_plan, statements};

const ONLINE: &str = "online => true";

/// One of each thing that the swap drops and makes again, since its digest covers them all.
const SCHEMA: &str = "
    CREATE TABLE parent (id serial PRIMARY KEY CHECK (id > 0), name text);
    CREATE TABLE child (parent_id int NOT NULL REFERENCES parent, day int) PARTITION BY LIST (day);
    CREATE TABLE child_1 PARTITION OF child FOR VALUES IN (1);
    CREATE INDEX ON child (parent_id);
    COMMENT ON COLUMN parent.id IS 'the key';
    CREATE VIEW family AS SELECT id FROM parent JOIN child ON parent_id = id;
    GRANT SELECT ON family TO app;
    CREATE POLICY positive ON parent USING (id > 0);
    CREATE FUNCTION pass() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
    CREATE TRIGGER pass BEFORE UPDATE OF id ON parent FOR EACH ROW EXECUTE FUNCTION pass();
    CREATE STATISTICS both_columns ON id, name FROM parent;
    INSERT INTO parent SELECT FROM generate_series(1, 100);
    INSERT INTO child SELECT id, 1 FROM parent";

#[track_caller]
fn assert_is_migrated(db: &mut Db) {
    assert_eq!(statements(db, ONLINE), [""; 0]);
    db.run("WITH new AS (INSERT INTO parent DEFAULT VALUES RETURNING id)
            INSERT INTO child (parent_id, day) SELECT id, 1 FROM new")
        .holds("count(*) = 101 AND max(id) > 2^53 FROM family")
        .holds("bool_and(convalidated) FROM pg_constraint WHERE contype = 'f' AND conrelid = 'child'::regclass")
        .holds("count(*) = 0 FROM information_schema.columns WHERE column_name ~ '^idgen_new'");
}

fn assert_plans_run_to_the_end(edition: Edition, release: &Release) {
    let mut server = Server::builder().release(release).start_empty();
    match edition {
        Edition::Native => _ = server.db().run("CREATE EXTENSION idgen"),
        Edition::Portable => _ = server.owner().run(&release.portable_script()),
    }
    let online = statements(server.owner().run(SCHEMA), ONLINE);
    let offline = statements(&mut server.owner(), "");
    let swap = online
        .iter()
        .position(|statement| statement.contains("_idgen_plan_digest"))
        .unwrap();
    // Before the first step, in the backfill, and on both sides of the swap.
    let stops = [0, 4, swap, swap + 1];
    for done in stops {
        server.connect("template1", "postgres").run(&format!(
            "CREATE DATABASE after_{done} TEMPLATE postgres OWNER owner STRATEGY file_copy"
        ));
        let mut db = server.connect(&format!("after_{done}"), "owner");
        db.run("SELECT idgen_set_shard(5)");
        for statement in &online[..done] {
            db.run(statement);
        }
    }
    server.install_this_release();
    let upgraded = |name: &str| {
        match edition {
            Edition::Native => server
                .connect(name, "postgres")
                .run("ALTER EXTENSION idgen UPDATE"),
            Edition::Portable => server.connect(name, "owner").run(&PORTABLE_SCRIPT),
        };
        let mut db = server.connect(name, "owner");
        // The triggers of a half-done plan still keep up with writes.
        db.run("SELECT idgen_set_shard(5); UPDATE child SET parent_id = 101 - parent_id");
        db
    };
    for done in stops {
        let mut db = upgraded(&format!("after_{done}"));
        run_plan(&mut db, ONLINE);
        assert_is_migrated(&mut db);
    }
    let mut db = upgraded("postgres");
    for statement in offline {
        db.run(&statement);
    }
    assert_is_migrated(&mut db);
}

#[test]
fn a_native_plan_of_each_release_runs_to_the_end() {
    for release in Release::with_both_editions() {
        assert_plans_run_to_the_end(Edition::Native, &release);
    }
}

#[test]
fn a_portable_plan_of_each_release_runs_to_the_end() {
    for release in Release::with_both_editions() {
        assert_plans_run_to_the_end(Edition::Portable, &release);
    }
}
