//! The path of docs/growing.md that ends on `postgres_fdw`, with the page's own statements.

mod application;

use application::{Application, TABLES, assert_spread, blocks, follow};
use harness::{Server, output};

struct Servers([(&'static str, Server); 4]);

impl Servers {
    fn named(&self, name: &str) -> &Server {
        &self.0.iter().find(|it| it.0 == name).unwrap().1
    }

    /// Puts each server's socket where the text has its host's name.
    fn with_hosts(&self, text: &str) -> String {
        self.0.iter().fold(text.into(), |text, (name, server)| {
            let host = server.host();
            text.replace(&format!("-h {name}"), &format!("-h {host}"))
                .replace(
                    &format!("host={name}"),
                    &format!("host={host} user=postgres"),
                )
                .replace(&format!(", '{name}', "), &format!(", '{host}', "))
        })
    }

    /// Runs a block on each server that its first line names. They must all print the same.
    fn follow(&self, variables: &str, block: &str) {
        let first_line = block.lines().next().unwrap();
        let servers = self
            .0
            .iter()
            .filter(|it| first_line.contains(&format!("on {}", it.0)));
        let printed: Vec<String> = servers
            .map(|(name, server)| {
                let block = block.replace("shared_north", &format!("shared_{name}"));
                follow(server, &format!("{variables}{}", self.with_hosts(&block)))
            })
            .collect();
        assert!(
            printed.iter().all(|it| *it == printed[0]) && !printed.is_empty(),
            "{printed:?}"
        );
    }

    fn shell(&self, commands: &str) {
        let west = self.named("west");
        let path = format!("{}/bin:/usr/bin:/bin", west.installation.prefix.display());
        output(
            std::process::Command::new("bash")
                .args(["-eo", "pipefail", "-c", &self.with_hosts(commands)])
                .env_remove("PGPORT")
                .envs([("PATH", path.as_str()), ("PGUSER", "postgres")]),
        );
    }
}

#[test]
fn a_database_grows_to_three_servers_under_writes() {
    let builder =
        || Server::builder().set("wal_level = logical\nwal_retrieve_retry_interval = 100ms");
    let servers = Servers([
        ("west", builder().start()),
        ("north", builder().start_empty()),
        ("east", builder().start_empty()),
        ("router", builder().start_empty()),
    ]);
    let (west, router) = (servers.named("west"), servers.named("router"));
    let application = Application::grow(west, |application| {
        servers.shell(blocks("Set up the new", "sh")[0]);
        for block in [
            blocks("Set up the new", "pgsql"),
            blocks("Put the router", "pgsql"),
        ]
        .concat()
        {
            servers.follow("", block);
        }
        servers.shell(blocks("Put the router", "sh")[0]);
        application.deploy(router, true);
        let steps = blocks("Move shards", "pgsql");
        for (target, range) in [
            ("east", steps[0].into()),
            ("north", steps[0].replace("171", "86").replace("255", "170")),
        ] {
            application.await_writes();
            assert_eq!(*application.errors.lock().unwrap(), [""; 0]);
            for step in &steps[1..] {
                servers.follow(&range, &step.replace("east", target));
            }
            application.await_writes();
            application
                .errors
                .lock()
                .unwrap()
                .retain(|error| error != "this shard has moved");
        }
    });
    assert_eq!(*application.errors.lock().unwrap(), [""; 0]);
    application.assert_all_is_in_place(router, |plan| plan.matches("Foreign Scan").count());
    for name in ["north", "east"] {
        let mut db = servers.named(name).db();
        db.holds("count(*) = 0 FROM idgen_check() WHERE severity = 'error'");
    }
    for table in TABLES {
        let old_rows = format!("count(*) FROM {table} WHERE is_old(id)");
        assert_spread(
            &["west", "north", "east"].map(|name| servers.named(name).db().id(&old_rows)),
        );
    }

    // This condition cannot be sent to the servers, so the router names each row by its place in a table.
    let mut db = router.db();
    db.run("DELETE FROM visit WHERE shard = home_of((SELECT 1)) AND account_id = 1 AND day = '2026-06-01' AND random() < 2");
    db.holds("count(*) = 1999 FROM visit WHERE extract(month FROM day) = 6");
    west.db().fails("TRUNCATE visit_2026", "55000");
    west.db().run("INSERT INTO plan (name) VALUES ('new')");
    harness::wait_until("the new plan", || {
        db.try_all::<i64>(
            "INSERT INTO account VALUES (snowflake_next_for(200), 3, 200) RETURNING id",
        )
        .is_ok()
    });
}
