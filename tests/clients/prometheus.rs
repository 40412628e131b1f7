//! The exporter's queries against real servers, and the alert rules under `promtool`.

use std::collections::BTreeSet;
use std::process::Command;

use harness::{Server, in_repository, output, wait_for};

use crate::exporter::Exporter;
use crate::programs::{installed, read};

fn promtool() -> Command {
    let mut command = Command::new(installed("programs/usr/bin/promtool"));
    command.current_dir(in_repository("packaging/prometheus"));
    command
}

/// A coordinator with the counter `orders`, and a shard that has used it and holds a lease on 5.
fn coordinator_and_shard() -> (Server, Server) {
    let coordinator = Server::builder().start();
    coordinator
        .db()
        .run("SELECT range_create('orders', max_value => 1000000)");
    let shard = Server::builder()
        .set("idgen.shard_id = 5\nidgen.lease = on\nidgen.coordinator = 'hub'")
        .start();
    let mut db = shard.db();
    db.run(&format!(
        "CREATE EXTENSION postgres_fdw;
         CREATE SERVER hub FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '{}', dbname 'postgres');
         CREATE USER MAPPING FOR PUBLIC SERVER hub OPTIONS (user 'postgres')",
        coordinator.host()
    ));
    db.ids("snowflake_next()", 3);
    db.ids("range_next('orders')", 10);
    (coordinator, shard)
}

/// The words of a text that start with `prefix`, without it.
fn words_after<'a>(text: &'a str, prefix: &str) -> BTreeSet<&'a str> {
    let word = |rest: &'a str| {
        rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
            .next()
            .unwrap()
    };
    text.split(prefix).skip(1).map(word).collect()
}

#[test]
fn the_alert_rules_pass_their_promtool_tests() {
    assert!(
        output(promtool().args(["check", "rules", "--lint-fatal", "alerts.yml"]))
            .contains("SUCCESS")
    );
    assert!(output(promtool().args(["test", "rules", "alerts.test.yml"])).contains("SUCCESS"));
}

#[test]
fn every_alert_has_a_promtool_test() {
    let (rules, tests) = (
        read("packaging/prometheus/alerts.yml"),
        read("packaging/prometheus/alerts.test.yml"),
    );
    assert_eq!(
        words_after(&rules, "- alert: "),
        words_after(&tests, "- alertname: ")
    );
}

#[test]
fn real_servers_export_every_metric_and_label_that_the_alerts_read() {
    let (coordinator, shard) = coordinator_and_shard();
    coordinator.configure("fsync", "off");
    let metrics = Exporter::start(&shard).scrape().0 + &Exporter::start(&coordinator).scrape().0;
    let rules = read("packaging/prometheus/alerts.yml").replace("idgen_check()", "");
    let (names, labels) = (
        words_after(&rules, "idgen_"),
        words_after(&rules, "$labels."),
    );
    assert!(!names.is_empty() && !labels.is_empty());
    for name in names {
        assert!(
            metrics.contains(&format!("\nidgen_{name}{{")),
            "no idgen_{name} in:\n{metrics}"
        );
    }
    for label in labels {
        assert!(
            metrics.contains(&format!("{label}=\"")),
            "no label {label} in:\n{metrics}"
        );
    }
}

#[test]
fn the_metrics_pass_promtools_lint() {
    let (coordinator, shard) = coordinator_and_shard();
    for server in [coordinator, shard] {
        let (metrics, file) = (
            Exporter::start(&server).scrape(),
            server.data().with_file_name("metrics"),
        );
        assert_eq!(
            metrics.one("idgen_health_status", &[]),
            0.0,
            "{}",
            metrics.0
        );
        std::fs::write(&file, metrics.0).unwrap();
        output(
            promtool()
                .args(["check", "metrics"])
                .stdin(std::fs::File::open(file).unwrap()),
        );
    }
}

#[test]
fn each_database_of_a_server_reports_its_own_ids() {
    let server = Server::builder().start();
    let databases = [("east", "1", 700), ("west", "2", 30)];
    for (name, shard, count) in databases {
        let mut db = server.create_database(name, &[&format!("idgen.shard_id = {shard}")]);
        db.ids("snowflake_next()", count);
    }
    let metrics = Exporter::start(&server).scrape();
    for (name, shard, count) in databases {
        let labels = [
            ("datname", name),
            ("name", "snowflake_next()"),
            ("layout", "idgen"),
            ("shard", shard),
        ];
        assert_eq!(
            metrics.one("idgen_generator_issued_total", &labels),
            count as f64
        );
        assert_eq!(metrics.one("idgen_generator_refusals_total", &labels), 0.0);
        assert!(
            metrics
                .one("idgen_generator_lease_left_seconds", &labels)
                .is_nan()
        );
        assert_eq!(metrics.one("idgen_health_status", &labels[..1]), 0.0);
    }
    assert_eq!(metrics.all("idgen_check_findings", &[]), [0.0; 0]);
}

#[test]
fn a_clock_that_steps_back_shows_as_a_lead_a_refusal_and_an_error() {
    let server = Server::builder()
        .set("idgen.shard_id = 5")
        .clock("+0")
        .start();
    let exporter = Exporter::start(&server);
    server.db().id("snowflake_next()");
    server.set_clock("-3600s");
    server.db().fails("SELECT snowflake_next()", "58000");
    let metrics = exporter.scrape();
    assert!((3500.0..=3601.0).contains(&metrics.one("idgen_generator_clock_lead_seconds", &[])));
    assert_eq!(metrics.one("idgen_generator_refusals_total", &[]), 1.0);
    assert_eq!(
        metrics.one(
            "idgen_check_findings",
            &[("level", "error"), ("object", "snowflake_next()")]
        ),
        1.0
    );
    assert_eq!(metrics.one("idgen_health_status", &[]), 2.0);
}

#[test]
fn both_ends_report_ranges_and_leases_and_the_shard_reports_a_lost_coordinator() {
    let (mut coordinator, shard) = coordinator_and_shard();
    let exporter = Exporter::start(&shard);
    let (ours, theirs) = (exporter.scrape(), Exporter::start(&coordinator).scrape());
    let orders = [("name", "orders")];
    assert_eq!(ours.one("idgen_range_issued_total", &orders), 10.0);
    let (in_hand, left) = (
        ours.one("idgen_range_values_in_hand", &orders),
        theirs.one("idgen_coordinator_values_remaining", &orders),
    );
    assert!(
        in_hand >= 990.0 && left > 900_000.0 && in_hand + left <= 999_990.0,
        "{in_hand} in hand, {left} left"
    );
    assert!(
        (20.0..=60.0).contains(&ours.one("idgen_generator_lease_left_seconds", &[("shard", "5")]))
    );
    assert_eq!(
        theirs.one(
            "idgen_coordinator_leases",
            &[("idgen_namespace", "default"), ("state", "held")]
        ),
        1.0
    );
    assert_eq!(ours.one("idgen_health_coordinator_reachable", &[]), 1.0);
    assert!(
        ours.one("idgen_health_coordinator_clock_skew_seconds", &[])
            .abs()
            < 5.0
    );

    coordinator.stop();
    let lost = wait_for("the shard to miss its coordinator", || {
        Some(exporter.scrape())
            .filter(|metrics| metrics.one("idgen_health_coordinator_reachable", &[]) == 0.0)
    });
    assert!(lost.one("idgen_health_status", &[]) >= 1.0);
}

#[test]
fn a_standby_can_be_scraped_and_counts_no_ids() {
    let primary = Server::shard(5);
    primary.db().id("snowflake_next()");
    assert_eq!(
        Exporter::start(&primary)
            .scrape()
            .one("idgen_generator_issued_total", &[]),
        1.0
    );
    let standby = Server::builder()
        .set("idgen.shard_id = 5")
        .copy_of(&primary, &["-R"]);
    let metrics = Exporter::start(&standby).scrape();
    assert_eq!(
        metrics.one("idgen_generator_issued_total", &[("shard", "5")]),
        0.0
    );
    assert_eq!(metrics.one("idgen_health_status", &[]), 0.0);
}

#[test]
fn each_scrape_runs_the_check_once() {
    let server = Server::builder().start();
    let exporter = Exporter::start(&server);
    let mut db = server.db();
    assert_eq!(exporter.scrape().one("idgen_health_status", &[]), 0.0);
    db.run(
        "CREATE SEQUENCE checks; ALTER FUNCTION idgen_health RENAME TO real_health;
         CREATE FUNCTION idgen_health() RETURNS jsonb SECURITY DEFINER
             BEGIN ATOMIC SELECT nextval('checks'); SELECT real_health(); END",
    );
    for scrapes in 1..=3 {
        exporter.scrape();
        assert_eq!(db.id("last_value FROM checks"), scrapes);
    }
    assert!(!read("packaging/prometheus/queries.yml").contains("FROM idgen_check()"));
}
