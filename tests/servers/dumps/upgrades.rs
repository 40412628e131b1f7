//! To a later PostgreSQL, by `pg_upgrade` and by a dump.

use harness::{PORTABLE_SCRIPT, Server, output};

use crate::support::calls::{JS53, NEXT};
use crate::support::clock::{assert_goes_on_above, clocked};

mod fixed_versions_slow {
    use super::*;

    #[test]
    fn pg_upgrade_from_15_to_18_never_repeats() {
        assert_pg_upgrade_never_repeats(15, 18);
    }

    #[test]
    fn pg_upgrade_from_18_to_19_never_repeats() {
        assert_pg_upgrade_never_repeats(18, 19);
    }

    fn assert_pg_upgrade_never_repeats(from: u32, to: u32) {
        let mut old = clocked().major(from).start();
        let mut db = old.db();
        db.run("CREATE SEQUENCE s; SELECT snowflake_register('s', 'js53'), range_create('c')");
        let [last, last_named, last_value] =
            [NEXT, "snowflake_nextval('s')", "range_next('c')"].map(|next| db.id(next));
        let last_js53 = db.id(JS53);
        db.run(
            "CREATE TABLE by_shard (id bigint PRIMARY KEY DEFAULT snowflake_next(7)) PARTITION BY HASH (id snowflake_shard_ops);
             CREATE TABLE odd PARTITION OF by_shard FOR VALUES WITH (MODULUS 2, REMAINDER 1);
             INSERT INTO by_shard DEFAULT VALUES",
        );
        old.db()
            .run("CREATE DATABASE portable")
            .run("ALTER DATABASE portable SET idgen.shard_id = -1");
        let mut portable = old.connect("portable", "postgres");
        let last_portable = portable
            .run(&PORTABLE_SCRIPT)
            .run("SELECT idgen_set_shard(6)")
            .id(NEXT);
        drop(portable);

        let mut new = clocked().major(to).clock("-60s").init();
        new.start();
        // PostgreSQL 15.20 gives every column a version, and an 18 from before then can restore no such table.
        if new
            .db()
            .one("SELECT to_regproc('binary_upgrade_set_next_attribute_versions') IS NULL")
        {
            for database in ["postgres", "portable"] {
                old.connect(database, "postgres").run(
                    "UPDATE pg_attribute SET attoptions = NULL WHERE attoptions::text LIKE '%pg_attver%'",
                );
            }
        }
        new.stop();
        old.stop();
        output(&mut new.pg_upgrade_from(&old));
        new.start();
        assert_goes_on_above(&new, NEXT, last);
        assert_goes_on_above(&new, "snowflake_nextval('s')", last_named);
        assert_goes_on_above(&new, JS53, last_js53);
        assert!(new.db().id("range_next('c')") > last_value);
        new.db()
            .holds("count(*) = 1 FROM by_shard WHERE id = (SELECT id FROM odd) AND timestamp_of(id) > '2025-01-01'")
            .run("DROP TABLE by_shard; DROP EXTENSION idgen")
            .holds("array_agg(sequencename::text) = '{s}' FROM pg_sequences");
        let mut portable = new.connect("portable", "postgres");
        assert!(portable.run("SET idgen.max_clock_lead = -1").id(NEXT) > last_portable);
        portable.holds("current_shard_id() = 6");
    }

    #[test]
    fn a_default_dumped_on_15_still_reaches_idgen_on_18() {
        let old = Server::builder().major(15).start();
        old.db().run("CREATE TABLE t (id uuid DEFAULT uuidv7())");
        let mut new = Server::builder().major(18).init();
        new.start();
        new.psql("postgres", &old.dump("postgres", &[]));
        assert_eq!(
            new.db().run("INSERT INTO t DEFAULT VALUES").text(
                "SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adrelid = 't'::regclass"
            ),
            "public.uuidv7()"
        );
    }
}
