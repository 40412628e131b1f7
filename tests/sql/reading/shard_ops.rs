//! Hash partitions by the shard in an ID.

use harness::{Db, Server};

const TABLES: &str = "
    CREATE TABLE photo (id bigint PRIMARY KEY) PARTITION BY HASH (id snowflake_shard_ops);
    CREATE TABLE caption (id bigint REFERENCES photo) PARTITION BY HASH (id snowflake_shard_ops);
    DO $$ BEGIN
        FOR n IN 0..5 LOOP
            EXECUTE format('CREATE TABLE photo_%1$s PARTITION OF photo FOR VALUES WITH (MODULUS 6, REMAINDER %1$s);
                            CREATE TABLE caption_%1$s PARTITION OF caption FOR VALUES WITH (MODULUS 6, REMAINDER %1$s)', n);
        END LOOP;
    END $$;
    INSERT INTO photo SELECT snowflake_next(n) FROM generate_series(0, 8191) AS n;
    INSERT INTO photo VALUES (2048), (4096);
    INSERT INTO caption TABLE photo; ANALYZE";

/// The partitions of `photo` that a statement's plan reads.
fn scanned(db: &mut Db, statement: &str) -> Vec<u32> {
    let plan = db.text(&format!("EXPLAIN {statement}"));
    (0..6)
        .filter(|n| plan.contains(&format!(" on photo_{n} ")))
        .collect()
}

#[track_caller]
fn assert_rows_are_by_shard(db: &mut Db) {
    db.holds("count(*) = 8194 AND bool_and(tableoid::regclass::text = 'photo_' || shard_id_of(id) % 6) FROM photo");
    let id = db.id("min(id) FROM photo WHERE shard_id_of(id) = 8189");
    assert_eq!(
        scanned(db, &format!("SELECT FROM photo WHERE id = {id}")),
        [5]
    );
    db.fails(&format!("INSERT INTO photo VALUES ({id})"), "23505");
}

#[test]
fn a_look_up_finds_its_one_partition_with_any_integer_type_and_after_a_restore() {
    let server = Server::shard(1);
    let mut db = server.db();
    assert_rows_are_by_shard(db.run(TABLES));
    db.holds("amvalidate(oid) FROM pg_opclass WHERE opcname = 'snowflake_shard_ops'");
    for (condition, partitions, rows) in [
        ("id = 2048", vec![2], 1),
        ("2048::smallint = id", vec![2], 1),
        ("id = ANY ('{2048, 4096}'::int[])", vec![2, 4], 2),
        ("id = -1", vec![8191 % 6], 0),
    ] {
        let query = format!("FROM photo WHERE {condition}");
        assert_eq!(
            scanned(&mut db, &format!("SELECT {query}")),
            partitions,
            "{condition}"
        );
        assert_eq!(db.id(&format!("count(*) {query}")), rows);
    }
    db.run(
        "SET plan_cache_mode = force_generic_plan; PREPARE find AS SELECT FROM photo WHERE id = $1",
    );
    assert_eq!(scanned(&mut db, "EXECUTE find(3072)"), [3]);

    let restored = Server::builder().start_empty();
    restored.psql("postgres", &server.dump("postgres", &[]));
    assert_rows_are_by_shard(&mut restored.db());
}

#[test]
fn joins_are_partitionwise_between_such_tables_and_right_with_any_other() {
    let server = Server::shard(1);
    let mut db = server.db();
    db.run(TABLES).run(
        "CREATE TABLE plain (id bigint) PARTITION BY HASH (id);
         DO $$ BEGIN FOR n IN 0..5 LOOP
             EXECUTE format('CREATE TABLE plain_%1$s PARTITION OF plain FOR VALUES WITH (MODULUS 6, REMAINDER %1$s)', n);
         END LOOP; END $$;
         INSERT INTO plain TABLE photo; ANALYZE plain;
         SET enable_partitionwise_join = on; SET enable_mergejoin = off; SET enable_nestloop = off",
    );
    for (other, joins) in [("caption", 6), ("plain", 1)] {
        // With the second condition few rows are expected, and the two ways differ clearly in cost.
        let query = format!("FROM photo a JOIN {other} b ON a.id = b.id AND a.id = b.id + 0");
        let plan = db.text(&format!("EXPLAIN SELECT {query}"));
        assert_eq!(plan.matches("Hash Join").count(), joins, "{plan}");
        db.holds(&format!("count(*) = 8194 {query}"));
    }
}
