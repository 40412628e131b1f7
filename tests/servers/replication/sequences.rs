//! PostgreSQL 19 replicates sequences, and so overwrites idgen's on a subscriber.

mod fixed_versions_slow {
    use harness::{Builder, Db, Edition, Mode, Proxy, Server, assert_distinct, wait_until};

    use crate::support::calls::{FIRST_ID, NEXT};
    use crate::support::clock::clocked;
    use crate::support::load::under_load;
    use crate::support::replication::{MARK, SCHEMA, logical, wait_for_changes};
    use crate::support::sharded::{coordinator, leasing, shard_of};

    const FINDING: &str = "warning|subscription s|it has idgen's sequences";

    fn on_19(builder: Builder) -> Builder {
        logical(builder.major(19))
    }

    fn wait_until_copied(db: &mut Db) {
        wait_until("the tables and sequences to be copied", || {
            db.one("SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel")
        });
    }

    fn subscribe(subscriber: &Server, publisher: &Server, options: &str) {
        publisher
            .db()
            .run("CREATE PUBLICATION everything FOR ALL TABLES, ALL SEQUENCES");
        wait_until_copied(subscriber.db().run(&format!(
            "CREATE SUBSCRIPTION s CONNECTION 'host={} user=postgres' PUBLICATION everything WITH ({options})",
            publisher.host()
        )));
    }

    fn refresh_sequences(subscriber: &Server) {
        wait_until_copied(
            subscriber
                .db()
                .run("ALTER SUBSCRIPTION s REFRESH SEQUENCES"),
        );
    }

    /// The steps of docs/clusters.md, with no `idgen_catch_up()`, and with the newest rows deleted.
    #[test]
    fn a_blue_green_move_that_copies_the_sequences_repeats_nothing() {
        let blue = on_19(clocked()).start();
        blue.db().run(SCHEMA).run(MARK).run(
            "CREATE FUNCTION add() RETURNS bigint BEGIN ATOMIC INSERT INTO t DEFAULT VALUES RETURNING id; END",
        );
        let mut green = on_19(Server::builder()).clock("-60s").init();
        green.start();
        let mut ids = under_load(vec![blue.db()], "add()", || {
            wait_until("some rows", || blue.db().id("count(*) FROM t") > 500);
            green.psql("postgres", &blue.dump("postgres", &["--schema-only"]));
            green.db().run("SELECT idgen_set_shard(5)");
            subscribe(&green, &blue, "copy_data = true");
        });
        let highest = blue
            .db()
            .text("SELECT concat_ws(', ', max(id), max(js), max(named), max(n)) FROM t");
        blue.db().run("DELETE FROM t");
        wait_for_changes(&green, &blue);
        refresh_sequences(&green);
        let mut db = green.db();
        assert!(db.findings().contains(FINDING));
        db.run("DROP SUBSCRIPTION s")
            .run("SET idgen.max_clock_lead = -1");
        ids.extend(db.ids("add()", 2000));
        assert_distinct(ids);
        db.holds(&format!(
            "bool_and(id > a AND js > b AND named > c AND n > d) FROM t, (VALUES ({highest})) AS old (a, b, c, d)"
        ));
    }

    /// Each server meets the layouts in another order, and so keeps them in other sequences.
    #[test]
    fn two_live_servers_that_refresh_from_each_other_repeat_nothing_and_lose_no_layout() {
        let calls = [
            "snowflake_next_as('js53')",
            "snowflake_next_as('twitter')",
            "snowflake_next_as('sonyflake')",
            "snowflake_nextval('g')",
            NEXT,
        ];
        let mut servers = [("+0", 5), ("-20s", 6)].map(|(clock, shard)| {
            let settings = format!("idgen.shard_id = {shard}\nidgen.max_clock_lead = -1");
            let server = on_19(Server::builder()).clock(clock).set(&settings).start();
            server
                .db()
                .run("CREATE SEQUENCE g; SELECT snowflake_register('g')");
            server
        });
        let mut last = [[0; 5]; 2];
        let mut assert_all_rise = |servers: &[Server; 2]| {
            for (at, server) in servers.iter().enumerate() {
                let mut db = server.db();
                for turn in 0..calls.len() {
                    let call = if at == 0 {
                        turn
                    } else {
                        calls.len() - 1 - turn
                    };
                    let ids = db.ids(calls[call], 600);
                    assert!(ids[0] > last[at][call], "{} on server {at}", calls[call]);
                    last[at][call] = ids[599];
                }
            }
        };
        assert_all_rise(&servers);
        subscribe(&servers[0], &servers[1], "copy_data = false, origin = none");
        subscribe(&servers[1], &servers[0], "copy_data = false, origin = none");
        for subscriber in [0, 1, 0] {
            refresh_sequences(&servers[subscriber]);
            assert_all_rise(&servers);
            servers[subscriber].crash();
            servers[subscriber].set_clock("-1h");
            servers[subscriber].start();
            assert_all_rise(&servers);
        }
    }

    /// The statements are those of the table in docs/clusters.md.
    #[test]
    fn the_check_finds_the_subscription_and_each_way_out_keeps_its_tables_as_they_were() {
        let ways = [
            (
                "CREATE PUBLICATION p FOR ALL TABLES EXCEPT (TABLE secret), ALL SEQUENCES",
                "p",
                "ALTER PUBLICATION p SET ALL TABLES EXCEPT (TABLE secret)",
                "ALTER SUBSCRIPTION s REFRESH PUBLICATION",
            ),
            (
                "CREATE PUBLICATION p FOR ALL SEQUENCES; CREATE PUBLICATION tables FOR TABLE mark",
                "p, tables",
                "",
                "ALTER SUBSCRIPTION s DROP PUBLICATION p",
            ),
        ];
        for edition in Edition::BOTH {
            for (create, publications, on_publisher, on_subscriber) in ways {
                let [publisher, subscriber] =
                    [0; 2].map(|_| edition.start(on_19(Server::builder())));
                for server in [&publisher, &subscriber] {
                    server.db().run(MARK).run("CREATE TABLE secret (n int)");
                }
                publisher.db().run(create);
                subscriber.db().run(&format!(
                    "CREATE SUBSCRIPTION s CONNECTION 'host={} user=postgres'
                     PUBLICATION {publications} WITH (copy_data = false)",
                    publisher.host()
                ));
                let mut db = subscriber.owner();
                db.finds(&[FINDING]);
                publisher.db().run(on_publisher);
                subscriber.db().run(on_subscriber);
                db.finds(&[]);
                publisher.db().run("INSERT INTO secret VALUES (1)");
                wait_for_changes(&subscriber, &publisher);
                subscriber.db().holds("NOT EXISTS (SELECT FROM secret)");
            }
        }
    }

    /// The two databases have the same OID, and so have their foreign servers.
    #[test]
    fn a_subscriber_cannot_use_the_handover_of_its_publisher() {
        let hq = coordinator(Server::builder().major(19));
        let network = Proxy::to(&hq);
        let mut publisher = shard_of(on_19(leasing(5, 3600)), &[network.host()]);
        let subscriber = shard_of(on_19(leasing(5, 3600)).with_own_identifier(), &[hq.host()]);
        publisher.db().id(NEXT);
        network.set(Mode::Cut);
        publisher.restart();
        network.set(Mode::Delay(0));

        subscribe(&subscriber, &publisher, "copy_data = true");
        subscriber
            .db()
            .holds("is_called FROM _idgen.handover")
            .refuses(FIRST_ID, "is leased to");
        publisher.db().id(NEXT);
    }
}
