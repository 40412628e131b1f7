//! Transaction pooling, where clients share backends and a backend outlives a change of shard.

use std::collections::BTreeSet;

use harness::{Db, assert_distinct, wait_until};

use crate::application::{self, ROLE, add_database};
use crate::pgbouncer::PgBouncer;
use crate::programs::read;

const INSERT: &str = "INSERT INTO photo (caption) VALUES ('pooled') RETURNING shard_id_of(id)";

#[test]
fn clients_that_share_backends_get_increasing_ids_of_their_own_shard() {
    let server = application::server();
    add_database(&server, "videos", &["idgen.shard_id = 6"]);
    let pool = PgBouncer::start(&server, 2);
    let client = |(database, shard): (&str, &str)| {
        let mut db = pool.connect(database, ROLE);
        let (mut ids, mut backends) = (Vec::<i64>::new(), BTreeSet::new());
        for _ in 0..100 {
            let row =
                db.text("SELECT id, shard_id_of(id), pg_backend_pid() FROM snowflake_next() AS id");
            let fields: Vec<&str> = row.split('|').collect();
            assert_eq!(fields[1], shard);
            ids.push(fields[0].parse().unwrap());
            backends.insert(fields[2].to_owned());
        }
        assert!(ids.is_sorted(), "{ids:?}");
        (ids, backends)
    };
    let (ids, backends): (Vec<_>, Vec<_>) = std::thread::scope(|scope| {
        let targets = [("photos", "5"), ("videos", "6")].repeat(6);
        let threads: Vec<_> = targets
            .into_iter()
            .map(|target| scope.spawn(move || client(target)))
            .collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .unzip()
    });
    assert_distinct(ids.concat());
    assert!(
        backends.iter().flatten().collect::<BTreeSet<_>>().len() <= 4,
        "twelve clients had {backends:?}"
    );
}

#[test]
fn a_shard_set_for_one_transaction_never_reaches_the_next_client() {
    let server = application::server();
    let pool = PgBouncer::start(&server, 1);
    let (mut first, mut second) = (
        pool.connect("photos", "postgres"),
        pool.connect("photos", "postgres"),
    );
    let backend = first.text("SELECT pg_backend_pid()");
    // With a pool of one, both clients find this statement.
    first.run(&format!("PREPARE add AS {INSERT}"));
    for end in ["COMMIT", "ROLLBACK"].repeat(5) {
        assert_eq!(
            first
                .run("BEGIN; SET LOCAL idgen.shard_id = 9")
                .text("EXECUTE add"),
            "9"
        );
        first.run(end);
        assert_eq!(second.text("EXECUTE add"), "5");
    }
    assert_eq!(second.text("SELECT pg_backend_pid()"), backend);
}

#[test]
fn a_prepared_statement_follows_a_reloaded_shard() {
    let server = application::server();
    add_database(&server, "videos", &[]);
    server.configure("idgen.shard_id", "6");
    let pool = PgBouncer::start(&server, 1);
    let prepare = |mut db: Db| {
        db.run("SET plan_cache_mode = force_generic_plan");
        let statement = db.client.prepare(INSERT).unwrap();
        move |shard: i32| {
            wait_until("the reload", || {
                db.text("SHOW idgen.shard_id") == shard.to_string()
            });
            assert_eq!(
                db.client
                    .query_one(&statement, &[])
                    .unwrap()
                    .get::<_, i32>(0),
                shard
            );
        }
    };
    let mut inserts = [server.connect("videos", ROLE), pool.connect("videos", ROLE)].map(prepare);
    for shard in [6, 7, 3] {
        server.configure("idgen.shard_id", &shard.to_string());
        inserts.iter_mut().for_each(|insert_on| insert_on(shard));
    }
}

#[test]
fn idgen_set_shard_reaches_every_backend_at_once() {
    let server = application::server();
    server
        .db()
        .run(&format!("ALTER DATABASE photos OWNER TO {ROLE}"));
    let pool = PgBouncer::start(&server, 2);
    let mut clients = [pool.connect("photos", ROLE), pool.connect("photos", ROLE)];
    // Two open transactions hold both backends.
    let shards_of_both = |clients: &mut [Db; 2]| {
        let mut shards = clients.each_mut().map(|db| db.run("BEGIN").text(INSERT));
        for db in clients {
            db.run("COMMIT");
        }
        shards.sort();
        shards
    };
    assert_eq!(shards_of_both(&mut clients), ["5", "5"]);
    clients[0].run("SELECT idgen_set_shard(6)");
    assert_eq!(shards_of_both(&mut clients), ["6", "6"]);
}

#[test]
fn alter_database_reaches_pooled_clients_only_after_reconnect() {
    let server = application::server();
    let pool = PgBouncer::start(&server, 1);
    let mut client = pool.connect("photos", ROLE);
    assert_eq!(client.text(INSERT), "5");
    server
        .db()
        .run("ALTER DATABASE photos SET idgen.shard_id = 6");
    assert_eq!(client.text(INSERT), "5");
    let mut console = pool.console();
    for command in read("examples/clients/reconnect.sql").lines() {
        console.run(command);
    }
    assert_eq!(client.text(INSERT), "6");
}
