//! What only 0.1.0 needs, since it kept its tables and sequences in the extension's own schema.

use harness::{Db, Release};

use super::stored::{
    STORED, assert_goes_on, assert_state_is_in_its_schema, empty_server, filled_by,
};

fn release() -> Release {
    Release::of("0.1.0")
}

/// Moves every ceiling an hour ahead, where no clock can stand in for it, and returns them.
fn advance_ceilings(db: &mut Db) -> Vec<i64> {
    const LATER: &str = "snowflake_min(now() + interval '1 hour', layout)";
    db.run(&format!(
        "SELECT snowflake_advance({LATER}) FROM idgen_status WHERE name = 'snowflake_next()';
         SELECT snowflake_advance({LATER}, name::regclass) FROM idgen_status WHERE name ~ '[.]'"
    ));
    db.all(
        "SELECT ceiling FROM idgen_status WHERE kind = 'generator'
         ORDER BY name <> 'snowflake_next()', name",
    )
}

#[test]
fn the_recorded_dump_gives_each_generator_its_very_ceiling() {
    let server = empty_server();
    server.psql("postgres", &release().read("dump.sql"));
    let ceilings = [
        524_319_361_280_770_047,
        135_884_273_558_224_895,
        512_030_626_234_367,
        4_059_862_437_397_004_287,
    ];
    let found = "SELECT ceiling FROM idgen_status ORDER BY name <> 'snowflake_next()', name";
    assert_eq!(server.db().all::<i64>(found), ceilings);
}

#[test]
fn a_role_that_could_dump_it_can_after_the_update_and_a_restore() {
    let old = filled_by(&release());
    let mut db = old.db();
    db.run("GRANT SELECT ON ALL TABLES IN SCHEMA public TO watcher");
    db.run("GRANT SELECT ON ALL SEQUENCES IN SCHEMA public TO watcher");
    db.run("ALTER EXTENSION idgen UPDATE");
    old.connect("postgres", "watcher")
        .holds("count(*) > 0 FROM _idgen.dump RIGHT JOIN _idgen_dump_rows() USING (kind)");
    let new = empty_server();
    new.psql("postgres", &old.dump("postgres", &[]));
    new.db().holds("bool_and(has_table_privilege('watcher', name, 'SELECT')) AND has_schema_privilege('watcher', '_idgen', 'USAGE')
         FROM unnest(ARRAY['_idgen.dump', '_idgen.counters', 'idgen_status']) AS name");
    db.run("DROP OWNED BY watcher; DROP ROLE watcher");
}

#[test]
fn a_restored_grant_on_all_sequences_is_found() {
    let old = filled_by(&release());
    old.db()
        .run("GRANT ALL ON ALL SEQUENCES IN SCHEMA public TO watcher");
    let new = empty_server();
    new.psql("postgres", &old.dump("postgres", &[]));
    assert!(new.db().findings().contains("role watcher|it may change"));
}

#[test]
fn a_restored_dump_that_was_updated_later_still_dumps_and_restores() {
    let old = filled_by(&release());
    old.db().run("GRANT SELECT ON _idgen_ceiling TO watcher");
    let restored = empty_server();
    restored.db().run(&Release::of("0.2.0").create_extension());
    restored.psql("postgres", &old.dump("postgres", &[]));
    restored.db().run("ALTER EXTENSION idgen UPDATE");
    let new = empty_server();
    new.psql("postgres", &restored.dump("postgres", &[]));
    assert_goes_on(&new, &release());
    assert_goes_on(&restored, &release());
}

#[test]
fn the_data_of_0_1_0_restores_into_a_database_that_this_release_built() {
    const MIGRATION: &str =
        "CREATE SEQUENCE s; SELECT snowflake_register('s', 'js53'), range_create('c');
        CREATE TABLE t (id bigint PRIMARY KEY DEFAULT range_next('c'))";
    let old = empty_server();
    let mut db = old.db();
    db.run("CREATE EXTENSION idgen VERSION '0.1.0'")
        .run(MIGRATION);
    db.run("INSERT INTO t SELECT FROM generate_series(1, 5); SELECT snowflake_next(), snowflake_nextval('s')");
    let ceilings = advance_ceilings(&mut db);

    let new = empty_server();
    let mut db = new.db();
    db.run("CREATE EXTENSION idgen").run(MIGRATION);
    new.psql("postgres", &old.dump("postgres", &["-a"]));
    db.run("SET idgen.max_clock_lead = -1");
    assert_eq!(db.id("range_next('c')"), 1001);
    assert!(
        db.id("snowflake_next()") > ceilings[0] && db.id("snowflake_nextval('s')") > ceilings[1]
    );
}

#[test]
fn a_schema_called_idgen_means_nothing_under_the_script_of_0_1_0() {
    let server = filled_by(&release());
    server.set_clock("+1h");
    let mut db = server.db();
    db.run(
        "CREATE SCHEMA _idgen; CREATE SEQUENCE _idgen.ceiling; CREATE TABLE _idgen.generators ()",
    );
    server
        .db()
        .holds("snowflake_next() <= (SELECT last_value FROM _idgen_ceiling)")
        .id("snowflake_nextval('shard7.ids')");
    db.holds("NOT is_called FROM _idgen.ceiling");
    db.fails("ALTER EXTENSION idgen UPDATE", "42P06");
}

mod slow {
    use super::*;

    #[test]
    fn a_dump_of_0_1_0_restores_in_the_ways_that_people_run_restores() {
        let old = filled_by(&release());
        let stored = old.db().text(STORED);
        let replica = "SET session_replication_role = replica;";
        for (before, options) in [
            ("", &["--inserts"][..]),
            ("", &["--no-comments"]),
            (replica, &[]),
            (replica, &["--column-inserts", "--no-comments"]),
        ] {
            let new = empty_server();
            let dump = old.dump("postgres", options);
            let role = new.psql(
                "postgres",
                &format!("{before}\n{dump}\nSHOW session_replication_role"),
            );
            assert_eq!(role.trim_end().ends_with("replica"), before == replica);
            let mut db = new.db();
            assert_eq!(db.text(STORED), stored, "{options:?}");

            // While the sequences have their old names, a dump of it restores too.
            let next = empty_server();
            next.psql("postgres", &new.dump("postgres", &[]));
            assert_goes_on(&next, &release());
            db.run("SET idgen.max_clock_lead = -1; SELECT idgen_catch_up()");
            assert_state_is_in_its_schema(&mut db);
            assert_goes_on(&new, &release());
        }
    }
}
