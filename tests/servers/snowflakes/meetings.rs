//! No two generators give the same ID. The clock stands still, so any two that could would.

use harness::{Db, Edition, Server, assert_distinct};

use crate::support::calls::{JS53, NEXT};
use crate::support::clock::clocked;

const NOW: &str = "2030-01-01 00:00:00";

/// Takes IDs from each call in turn, several times over.
fn take_in_turns(db: &mut Db, calls: &[&str]) -> Vec<i64> {
    db.run("SET idgen.max_clock_lead = -1");
    let calls = calls.repeat(3);
    calls.iter().flat_map(|call| db.ids(call, 1100)).collect()
}

#[test]
fn every_function_and_generator_of_two_databases_with_one_number() {
    let server = clocked().clock(NOW).start();
    let mut databases = [server.db(), server.create_database("other", &[])];
    for db in &mut databases {
        db.run(
            "CREATE SEQUENCE a; CREATE SEQUENCE b; CREATE SEQUENCE j; CREATE SEQUENCE c;
             SELECT snowflake_register('a'), snowflake_register('b', 'idgen', 5), snowflake_register('j', 'js53'),
                    snowflake_register('c', 'js53, epoch=2020-01-01')",
        );
    }
    for calls in [
        &[
            NEXT,
            "snowflake_next(5)",
            "snowflake_next_as('idgen, time=40')",
            "snowflake_nextval('a')",
            "snowflake_nextval('b')",
        ][..],
        &[
            JS53,
            "snowflake_nextval('j')",
            "snowflake_next_as('js53, time=39')",
        ],
        &[
            "snowflake_next_as('js53, epoch=2020-01-01')",
            "snowflake_nextval('c')",
        ],
    ] {
        assert_distinct(
            databases
                .iter_mut()
                .flat_map(|db| take_in_turns(db, calls))
                .collect(),
        );
    }
}

#[test]
fn layouts_that_write_the_same_bits() {
    for edition in Edition::BOTH {
        let server = edition.start(Server::builder().clock(NOW));
        for calls in [
            [NEXT, "snowflake_next_as('idgen, time=40')"],
            [
                "snowflake_next_as('twitter')",
                "snowflake_next_as('twitter, shard=6, node=4', 0)",
            ],
            [
                "snowflake_next_as('js53, epoch=2020-01-01')",
                "snowflake_next_as('js53, epoch=2020-01-01, time=39')",
            ],
        ] {
            assert_distinct(take_in_turns(&mut server.owner(), &calls));
        }
    }
}

#[test]
fn snowflake_next_and_snowflake_next_for_in_either_order() {
    for edition in Edition::BOTH {
        for (shard, own) in [(5, NEXT), (700, "snowflake_next(700)")] {
            let routed = format!("snowflake_next_for({shard})");
            for calls in [[own, &routed], [&routed, own]] {
                let server = edition.start(Server::builder().clock(NOW));
                assert_distinct(take_in_turns(&mut server.owner(), &calls));
            }
        }
    }
}

#[test]
fn two_servers_that_use_logical_shards_also_after_a_restart_and_a_restore() {
    for edition in Edition::BOTH {
        let [mut five, seven] = [0; 2].map(|_| edition.start(Server::builder().clock(NOW)));
        seven.owner().run("SELECT idgen_set_shard(7)");
        five.owner().id("snowflake_next_for(900)");
        five.restart();
        let restored = Server::builder().clock(NOW).start_empty();
        restored.psql("postgres", &five.dump("postgres", &[]));
        restored.owner().run("SELECT idgen_set_shard(5)");
        seven.set_clock("2030-01-01 00:00:01");
        let routed = take_in_turns(&mut seven.db(), &["snowflake_next_for(5)"]);
        for server in [&five, &restored] {
            server.set_clock("2030-01-01 00:00:01");
            assert_distinct([take_in_turns(&mut server.db(), &[NEXT]), routed.clone()].concat());
        }
    }
}

#[test]
fn two_adopted_tables_and_a_call_in_their_layout() {
    for edition in Edition::BOTH {
        let server = edition.start(Server::builder().clock(NOW));
        server.owner().run(
            "CREATE TABLE a (id bigserial PRIMARY KEY); CREATE TABLE b (id bigserial PRIMARY KEY);
             SELECT snowflake_adopt('a', 'id', 'js53'), snowflake_adopt('b', 'id', 'js53');
             INSERT INTO a SELECT FROM generate_series(1, 500); INSERT INTO b SELECT FROM generate_series(1, 500);
             INSERT INTO a VALUES (DEFAULT), (snowflake_next_as('js53')); INSERT INTO a TABLE b",
        ).holds("count(*) = 1002 FROM a");
    }
}

#[test]
fn the_record_that_a_database_uses_logical_shards_is_put_back_after_a_reset() {
    let mut server = clocked().clock(NOW).start();
    server
        .db()
        .run("SELECT snowflake_next_for(9); ALTER SEQUENCE _idgen.routed RESTART");
    server.set_clock("2030-01-01 00:00:05");
    server.db().id(NEXT);
    server.restart();
    assert!(
        take_in_turns(&mut server.db(), &[NEXT])
            .iter()
            .all(|id| id >> 23 & 1 == 0)
    );
}
