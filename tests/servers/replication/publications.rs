//! Logical replication leaves each server's generators, counters and leases its own.

use harness::Server;

use crate::support::replication::{MARK, SCHEMA, logical, subscribe, wait_for_changes};

#[test]
fn a_publication_for_all_tables_brings_none_of_our_rows_and_never_stops() {
    const LEASE: &str = r#"SELECT _idgen_serve(json_build_object('namespace', 'default', 'ask', json_build_object('lease',
        json_build_object('holder', 'h', 'run', 1, 'tokens', '[]'::json, 'new_token', 1, 'clock_ms', 1, 'need_ms', 0,
        'duration_ms', 1000, 'keep', '[8]'::json, 'release', '[]'::json, 'issued_through_ms', 0)))::text)"#;
    const STATE: &str =
        "TABLE _idgen.generators; TABLE _idgen.counters; TABLE _idgen.ledger; TABLE _idgen.leases";
    let [publisher, subscriber] = [1, 2].map(|shard| {
        let server = logical(Server::builder())
            .set(&format!("idgen.shard_id = {shard}"))
            .start();
        server
            .db()
            .run(SCHEMA)
            .run(MARK)
            .run(LEASE)
            .run("SELECT range_next('c')");
        server
    });
    let before = subscriber.db().text(STATE);
    subscribe(&subscriber, &publisher, "copy_data = true");
    publisher.db().run(
        "SELECT range_create('new'), range_claim('new', 5), range_alter('c', step => 7), shard_revoke(8);
         CREATE SEQUENCE only_here; SELECT snowflake_register('only_here'), snowflake_register('g', 'twitter', 9);
         SELECT range_drop('c'); DROP SEQUENCE g CASCADE",
    );
    publisher.psql(
        "postgres",
        &publisher.dump("postgres", &["-a", "--disable-triggers", "-T", "mark"]),
    );
    wait_for_changes(&subscriber, &publisher);
    assert_eq!(subscriber.db().text(STATE), before);
    assert!(!subscriber.log().contains("ERROR"), "{}", subscriber.log());
}

#[test]
fn a_connection_in_the_replica_role_still_writes_our_rows() {
    let server = Server::shard(5);
    let mut db = server.db();
    db.run("SET session_replication_role = replica")
        .run(SCHEMA)
        .run("INSERT INTO t DEFAULT VALUES");
    db.holds(
        "(SELECT count(*) FROM _idgen.generators) = 1 AND (SELECT count(*) FROM idgen_ranges) = 1",
    );
    db.run("DROP TABLE t; DROP EXTENSION idgen");
}

mod fixed_versions_slow {
    use super::*;

    #[test]
    fn two_primaries_that_subscribe_to_all_of_each_other_keep_their_own_shards() {
        // Before 16 there is no `origin`, and every change would go round for ever.
        let servers = [0; 2].map(|_| logical(Server::builder().major(18)).start());
        for server in &servers {
            server.db().run(MARK).run("CREATE SEQUENCE g; CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval('g'))");
        }
        let pairs = [(&servers[0], &servers[1]), (&servers[1], &servers[0])];
        for (subscriber, publisher) in pairs {
            subscribe(subscriber, publisher, "copy_data = false, origin = none");
        }
        for (shard, (here, there)) in pairs.into_iter().enumerate() {
            here.db()
                .run(&format!("SELECT snowflake_register('g', 'idgen', {shard})"));
            wait_for_changes(there, here);
        }
        for (here, there) in pairs {
            here.db()
                .run("INSERT INTO t SELECT FROM generate_series(1, 1000)");
            wait_for_changes(there, here);
        }
        for server in &servers {
            assert_eq!(
                server
                    .db()
                    .text("SELECT shard_id_of(id), count(*) FROM t GROUP BY 1 ORDER BY 1"),
                "0|1000\n1|1000"
            );
            server.db().finds(&[]);
        }
    }
}
