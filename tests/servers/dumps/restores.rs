//! Generators and counters through each kind of dump. The new database's clock is a minute behind.

use std::path::Path;

use harness::{Server, output};

use crate::support::clock::{assert_goes_on_above, clocked};

const MIGRATION: &str = "
    CREATE SCHEMA other; CREATE SEQUENCE other.s; SELECT snowflake_register('other.s', 'twitter', 7);
    CREATE TABLE t (a bigint PRIMARY KEY DEFAULT snowflake_next(), b bigint UNIQUE DEFAULT snowflake_next_as('js53'),
                    c bigint UNIQUE, d bigint UNIQUE DEFAULT range_next('c'));
    CREATE SEQUENCE t_c_snowflake OWNED BY t.c; SELECT snowflake_register('t_c_snowflake', 'js53, epoch=2024-01-01');
    ALTER TABLE t ALTER c SET DEFAULT snowflake_nextval('t_c_snowflake');
    COMMENT ON SEQUENCE t_c_snowflake IS 'a comment of the user''s'";

const COUNTER: &str =
    "SELECT range_create('c', 10, step => 50), range_alter('c', max_value => 9000)";
const GENERATORS: [&str; 4] = [
    "snowflake_next()",
    "snowflake_next_as('js53')",
    "snowflake_nextval('t_c_snowflake')",
    "snowflake_nextval('other.s')",
];

const DEFINITIONS: &str = "
    SELECT name, shard_id, layout FROM idgen_status WHERE name ~ '^(public|other)' ORDER BY 1;

    SELECT name, min_value, max_value, step FROM idgen_counters";

/// A database that an ordinary role owns, with the extension or without.
fn empty(clock: &str, has_extension: bool) -> Server {
    let mut server = clocked().clock(clock).init();
    server.start();
    let mut db = server.db();
    db.run("CREATE ROLE owner LOGIN; ALTER DATABASE postgres OWNER TO owner");
    if has_extension {
        db.run("CREATE EXTENSION idgen; GRANT EXECUTE ON FUNCTION range_next TO owner");
    }
    server
}

fn migrated(clock: &str) -> Server {
    let server = empty(clock, true);
    server.db().run(COUNTER);
    server.connect("postgres", "owner").run(MIGRATION);
    server
}

/// A database with rows, and the last ID of each of its generators.
fn source() -> (Server, [i64; 4]) {
    let server = migrated("+0");
    let mut db = server.db();
    db.run("INSERT INTO t SELECT FROM generate_series(1, 20)");
    let last = GENERATORS.map(|next| db.id(next));
    (server, last)
}

#[track_caller]
fn assert_is_restored(new: &Server, old: &Server, last: [i64; 4]) {
    assert_eq!(new.db().text(DEFINITIONS), old.db().text(DEFINITIONS));
    for (next, last) in GENERATORS.into_iter().zip(last) {
        assert_goes_on_above(new, next, last);
    }
    assert_eq!(
        new.db().text("TABLE idgen_ranges"),
        old.db().text("TABLE idgen_ranges")
    );
    assert_eq!(new.db().id("range_next('c')"), 60);
    new.db().holds("count(*) = 0 FROM _idgen.dump");
}

fn restore(new: &Server, old: &Server, options: &[&str]) {
    let archive = Path::new(old.host()).join("archive");
    old.dump(
        "postgres",
        &["-U", "owner", "-Fc", "-f", archive.to_str().unwrap()],
    );
    let mut command = new.command("pg_restore");
    output(
        command
            .args(["--exit-on-error", "-d", "postgres"])
            .args(options)
            .arg(archive),
    );
}

#[test]
fn a_schema_alone_has_every_layout_and_counter() {
    let (old, _) = source();
    let new = empty("+0", false);
    new.psql("postgres", &old.dump("postgres", &["-s"]));
    let mut db = new.db();
    db.run("INSERT INTO t DEFAULT VALUES").finds(&[
        "warning|other.s|it came with its sequence from another database, and issues for shard 7",
    ]);
    assert_eq!(db.text(DEFINITIONS), old.db().text(DEFINITIONS));
    db.holds(
        "timestamp_of(c, 'js53, epoch=2024-01-01') > now() - interval '1 minute' AND d = 10 FROM t",
    );
    db.refuses(
        "SELECT snowflake_register('t_c_snowflake')",
        "cannot change the layout",
    );

    // And so has a dump of that.
    let next = empty("+0", false);
    next.psql("postgres", &new.dump("postgres", &[]));
    assert_eq!(next.db().text(DEFINITIONS), db.text(DEFINITIONS));
}

#[test]
fn an_owner_who_is_no_superuser_restores_with_no_error() {
    let (old, last) = source();
    let new = empty("-60s", true);
    restore(&new, &old, &["-U", "owner", "-O", "-x"]);
    assert_is_restored(&new, &old, last);
    new.db()
        .run("DROP TABLE t; DROP EXTENSION idgen")
        .holds("to_regnamespace('_idgen') IS NULL");
}

#[test]
fn the_data_alone_restores_into_a_database_that_the_same_migrations_built() {
    let (old, last) = source();
    for options in [&["-a", "-U", "owner"][..], &["-a", "--disable-triggers"]] {
        let new = migrated("-60s");
        restore(&new, &old, options);
        assert_is_restored(&new, &old, last);
    }
    let new = migrated("-60s");
    let dump = old.dump("postgres", &["-a"]);
    new.psql(
        "postgres",
        &format!("SET session_replication_role = replica;\n{dump}"),
    );
    assert_is_restored(&new, &old, last);
}

#[test]
fn older_data_lowers_nothing_in_a_database_that_has_gone_further() {
    let (old, _) = source();
    let mut new = migrated("+60s");
    let mut db = new.db();
    db.run("SELECT snowflake_register('other.s', 'twitter', 8), range_claim('c', 5000)");
    let last = GENERATORS.map(|next| db.id(next));
    db.run("BEGIN; SELECT range_claim('c', 100); ROLLBACK");
    restore(&new, &old, &["-a"]);
    new.crash();
    new.set_clock("+0");
    new.start();
    assert_eq!(new.db().id("range_next('c')"), 5110);
    new.db()
        .holds("shard_id = 8 FROM idgen_status WHERE name = 'other.s'");
    for (next, last) in GENERATORS.into_iter().zip(last).take(2) {
        assert_goes_on_above(&new, next, last);
    }
}

#[test]
fn the_data_of_another_data_centre_moves_no_counter_into_its_block() {
    let servers = [1, 2].map(|datacenter| {
        let server = empty("+0", true);
        server.db().run(&format!(
            "SELECT range_create('c', datacenter => {datacenter}), range_claim('c', 10)"
        ));
        server
    });
    for (datacenter, into, from) in [(1, &servers[0], &servers[1]), (2, &servers[1], &servers[0])] {
        into.psql("postgres", &from.dump("postgres", &["-a"]));
        assert_eq!(into.db().id("range_next('c')"), (datacenter << 56) + 11);
        into.db()
            .run("SELECT idgen_catch_up(false, '{c}')")
            .finds(&[]);
    }
}

#[test]
fn what_a_dump_leaves_out_costs_no_other_generator() {
    let (old, last) = source();
    for options in [
        &["-N", "other"][..],
        &["-T", "other.s"],
        &["-n", "public", "-e", "idgen", "--clean", "--if-exists"],
    ] {
        let new = empty("-60s", false);
        new.psql("postgres", &old.dump("postgres", options));
        for (next, last) in GENERATORS.into_iter().zip(last).take(3) {
            assert_goes_on_above(&new, next, last);
        }
        assert_eq!(new.db().id("range_next('c')"), 60, "{options:?}");
    }
}

#[test]
fn a_dump_by_the_owner_restores_after_a_generators_sequence_was_dropped() {
    let (old, last) = source();
    old.owner()
        .run("CREATE SEQUENCE gone; SELECT snowflake_register('gone'); DROP SEQUENCE gone");
    let new = empty("-60s", false);
    new.psql("postgres", &old.dump("postgres", &["-U", "owner"]));
    assert_is_restored(&new, &old, last);
}

#[test]
fn one_table_brings_its_generator_and_a_counter_that_it_lacks_is_found() {
    let (old, last) = source();
    let new = empty("-60s", true);
    new.psql("postgres", &old.dump("postgres", &["-t", "t"]));
    assert_goes_on_above(&new, GENERATORS[2], last[2]);
    assert!(
        new.db()
            .findings()
            .contains("public.t.d|its default can only fail: counter \"c\"")
    );
}

#[test]
fn a_restore_registers_no_sequence_of_another_roles() {
    let server = empty("+0", true);
    server.db().run("CREATE SEQUENCE theirs");
    let mut owner = server.connect("postgres", "owner");
    owner.run(r#"INSERT INTO _idgen.dump VALUES ('generator', '{"seq": "public.theirs", "layout": "js53"}')"#);
    assert!(owner.notices().contains("another role owns it"));
    owner.fails(
        r#"INSERT INTO _idgen.dump VALUES ('counter', '{"namespace": "default", "name": "c", "seq": "public.theirs",
                                                      "min_value": 1, "max_value": 9, "step": 1, "max_claim": 1}')"#,
        "22023",
    );
    server
        .db()
        .holds("seqmin = 1 FROM pg_sequence WHERE seqrelid = 'theirs'::regclass")
        .finds(&[]);
}

mod slow {
    use super::*;

    #[test]
    fn a_whole_dump_restores_in_parallel_without_comments_and_as_inserts() {
        let (old, last) = source();
        for options in [
            &["--jobs=4"][..],
            &["--no-comments"],
            &["--single-transaction"],
        ] {
            let new = empty("-60s", false);
            restore(&new, &old, options);
            assert_is_restored(&new, &old, last);
        }
        let new = empty("-60s", false);
        new.psql("postgres", &old.dump("postgres", &["--inserts"]));
        assert_is_restored(&new, &old, last);
    }
}
