//! What 0.3.0 stored from functions whose results have changed, or with layouts that are now refused.

use harness::{Db, Edition, PORTABLE_SCRIPT, Server};

use super::stored::of_0_3_0;

const MISTAKES: &str = "
    CREATE TABLE odd (id bigint PRIMARY KEY DEFAULT snowflake_next_as('mastodon, epoch=2020'),
                      shard int GENERATED ALWAYS AS (shard_id_of(id, 'twitter, shard=6')) STORED);
    CREATE INDEX ON odd (timestamp_of(id, 'discord, epoch=1420070400'));
    INSERT INTO odd DEFAULT VALUES";
const INDEXES: &str = "
    CREATE FUNCTION inner_time(id bigint) RETURNS timestamptz STABLE LANGUAGE plpgsql AS 'BEGIN RETURN public.timestamp_of(id); END';
    CREATE FUNCTION made(id bigint) RETURNS timestamptz IMMUTABLE RETURN inner_time(id);
    CREATE OPERATOR @@@ (RIGHTARG = bigint, FUNCTION = made);
    CREATE TABLE by_operator AS SELECT 42::bigint AS id; CREATE INDEX ON by_operator ((@@@ id));
    CREATE TABLE t (id bigint); INSERT INTO t VALUES (42), (snowflake_next());
    CREATE INDEX ON t (timestamp_of(id)); CREATE INDEX ON t (made(id));
    CREATE TABLE fine (id bigint, at timestamptz GENERATED ALWAYS AS (timestamp_of(id)) STORED) PARTITION BY RANGE (timestamp_of(id));
    CREATE TABLE all_fine PARTITION OF fine FOR VALUES FROM (MINVALUE) TO (MAXVALUE);
    INSERT INTO fine VALUES (snowflake_next())";

fn update(edition: Edition, server: &Server) -> (Db, &'static str) {
    match edition {
        Edition::Native => (server.db(), "ALTER EXTENSION idgen UPDATE"),
        Edition::Portable => (server.owner(), &PORTABLE_SCRIPT),
    }
}

#[track_caller]
fn assert_agrees_and_goes_on(server: &Server) {
    let mut db = server.owner();
    db.run("SELECT idgen_set_shard(5); SET enable_seqscan = off");
    for call in ["timestamp_of(id)", "made(id)"] {
        db.holds(&format!("count(*) = 1 FROM t WHERE {call} < 'infinity'"));
    }
    db.holds("count(*) = 0 FROM by_operator WHERE (@@@ id) < 'infinity'");
    db.run("INSERT INTO odd DEFAULT VALUES").finds(&[]);
    db.fails("SELECT snowflake_next_as('mastodon, epoch=2021')", "22023");
}

#[test]
fn indexes_are_rebuilt_and_stored_layouts_go_on_after_the_update_and_after_each_restore() {
    for edition in Edition::BOTH {
        let mut server = of_0_3_0(edition, &format!("{MISTAKES}; {INDEXES}"));
        let old_dump = server.dump("postgres", &[]);
        server.install_this_release();
        server
            .owner()
            .run("SET enable_seqscan = off")
            .holds("count(*) = 2 FROM t WHERE timestamp_of(id) < 'infinity'");
        let (mut db, statement) = update(edition, &server);
        db.run("SELECT FROM t WHERE timestamp_of(id) < now()")
            .run(statement);
        assert_agrees_and_goes_on(&server);
        for dump in [old_dump, server.dump("postgres", &[])] {
            let restored = Server::builder().start_empty();
            restored.db().run("GRANT pg_monitor TO owner");
            restored.psql("postgres", &dump);
            let (mut db, statement) = update(edition, &restored);
            db.run(statement);
            assert_agrees_and_goes_on(&restored);
        }
    }
}

#[test]
fn a_query_on_a_table_whose_index_is_being_rebuilt_waits_and_answers() {
    for edition in Edition::BOTH {
        let mut server = of_0_3_0(edition, INDEXES);
        server.install_this_release();
        let (mut db, statement) = update(edition, &server);
        db.run("BEGIN").run(statement);
        std::thread::scope(|scope| {
            let query = "max(shard_id_of(id, 'idgen')) = 5 FROM t";
            scope.spawn(|| _ = server.owner().holds(query));
            server.wait_for_waiter("Lock");
            db.run("COMMIT");
        });
    }
}

#[test]
fn the_portable_edition_of_0_3_0_brings_them_into_the_native_one() {
    let mut server = of_0_3_0(Edition::Portable, &format!("{MISTAKES}; {INDEXES}"));
    server.install_this_release();
    server.db().run("CREATE EXTENSION idgen");
    assert_agrees_and_goes_on(&server);
}

#[test]
fn a_row_that_would_disagree_stops_the_update_until_its_hint_is_followed() {
    for edition in Edition::BOTH {
        let mut server = of_0_3_0(
            edition,
            "CREATE TABLE g (id bigint, at timestamptz GENERATED ALWAYS AS (timestamp_of(id)) STORED);
             CREATE TABLE p (id bigint) PARTITION BY RANGE (timestamp_of(id));
             CREATE TABLE old PARTITION OF p FOR VALUES FROM (MINVALUE) TO ('2026-01-01');
             CREATE TABLE c (id bigint CHECK (timestamp_of(id) IS NOT NULL));
             INSERT INTO c VALUES (42); INSERT INTO g VALUES (42); INSERT INTO p VALUES (42)",
        );
        server.install_this_release();
        let (mut db, statement) = update(edition, &server);
        for cause in [
            "generated column at of public.g",
            "partition public.old",
            "c_id_check of public.c",
        ] {
            let report = db.refuses(statement, cause);
            let cure = report.split("Run ").nth(1).unwrap();
            db.run(cure.split(", ").next().unwrap());
        }
        db.run(statement)
            .run("CREATE TABLE undated PARTITION OF p DEFAULT; INSERT INTO p TABLE old")
            .holds("count(*) = 1 FROM undated JOIN g USING (id) WHERE at IS NOT NULL");
    }
}
