//! idgen in real Citus clusters. `make test-citus` runs these on an installation that has Citus.

mod cluster;
mod growing;

use cluster::Cluster;
use harness::{Db, PORTABLE_SCRIPT, Release, wait_until};

const TABLES: &str = "
    SELECT range_create('c');
    CREATE TABLE source (k int); SELECT create_distributed_table('source', 'k');
    INSERT INTO source SELECT generate_series(1, 30000);
    CREATE TABLE t (k int, a bigint DEFAULT snowflake_next(), b bigint DEFAULT snowflake_next_as('js53'),
                    c bigint DEFAULT range_next('c'));
    SELECT create_distributed_table('t', 'k')";
/// Citus runs this on the workers, side by side.
const FILL: &str = "INSERT INTO t (k) SELECT k FROM source";

fn with_tables() -> Cluster {
    let cluster = Cluster::start();
    for statement in TABLES.split(';') {
        cluster.db().run(statement);
    }
    cluster
}

#[track_caller]
fn assert_no_repeats(db: &mut Db, table: &str) {
    for column in ["a", "b", "c"] {
        db.holds(&format!(
            "count(*) > 0 AND count(DISTINCT {column}) = count(*) FROM {table}"
        ));
    }
}

fn write_through_every_node(cluster: &Cluster) {
    for node in cluster.nodes() {
        node.db()
            .run(FILL)
            .run("INSERT INTO t (k) VALUES (1), (2), (3)");
        node.psql("postgres", "COPY t (k) FROM stdin;\n1\n2\n3\n\\.\n");
    }
}

fn shards_in_use(cluster: &Cluster) -> String {
    cluster
        .db()
        .text("SELECT string_agg(DISTINCT shard_id_of(a)::text, ' ') FROM t")
}

#[test]
fn a_bulk_insert_through_the_coordinator_claims_ranges_in_the_middle_of_its_copy() {
    let cluster = with_tables();
    let mut db = cluster.db();
    db.run("INSERT INTO t (k) SELECT generate_series(1, 20000)");
    assert_no_repeats(&mut db, "t");
}

#[test]
fn every_node_issues_for_one_shard_with_no_repeat_and_the_call_that_could_repeat_is_refused() {
    let cluster = Cluster::start();
    let mut db = cluster.db();
    db.run("CREATE TABLE t (k int, id bigint DEFAULT snowflake_next_for(7))")
        .run("SELECT create_distributed_table('t', 'k')");
    std::thread::scope(|scope| {
        for node in cluster.nodes() {
            scope.spawn(|| {
                let mut db = node.db();
                db.run("INSERT INTO t (k) SELECT generate_series(1, 30000)");
                assert_eq!(db.notices(), "");
                db.refuses("SELECT snowflake_next(7)", "cannot pass a shard");
            });
        }
    });
    db.holds("count(DISTINCT id) = 90000 AND count(DISTINCT node_of(id)) = 3 FROM t")
        .finds(&[]);
}

#[test]
fn snowflake_next_on_one_node_never_meets_snowflake_next_for_on_another() {
    let cluster = Cluster::start();
    let own = cluster.workers[0].db().ids("snowflake_next()", 50_000);
    let routed = cluster.workers[1].db().ids("snowflake_next_for(1)", 2000);
    let parities = |ids: &[i64]| ids.iter().map(|id| id >> 23 & 1).sum::<i64>();
    assert_eq!((parities(&own), parities(&routed)), (0, 2000));
}

#[test]
fn with_nothing_set_no_way_of_writing_repeats() {
    let cluster = with_tables();
    write_through_every_node(&cluster);
    let mut db = cluster.db();
    assert_no_repeats(&mut db, "t");
    assert_eq!(shards_in_use(&cluster), "0 1 2");

    for (column, default) in [
        ("a", "snowflake_next()"),
        ("b", "snowflake_next_as('js53')"),
        ("c", "range_next('c')"),
    ] {
        db.run(&format!(
            "ALTER TABLE source ADD COLUMN {column} bigint DEFAULT {default}"
        ));
    }
    assert_no_repeats(
        &mut db,
        "(SELECT a, b, c FROM t UNION ALL SELECT a, b, c FROM source) AS rows",
    );

    db.run("SET citus.enable_schema_based_sharding = on");
    for schema in ["one", "two"] {
        db.run(&format!("CREATE SCHEMA {schema}")).run(&format!(
            "CREATE TABLE {schema}.t (LIKE t INCLUDING DEFAULTS)"
        ));
        for node in cluster.nodes() {
            node.db().run(&format!("INSERT INTO {schema}.t (k) VALUES (1); INSERT INTO {schema}.t (k) SELECT k FROM {schema}.t"));
        }
    }
    assert_no_repeats(
        &mut db,
        "(TABLE one.t UNION ALL TABLE two.t UNION ALL TABLE t) AS rows",
    );
    db.finds(&[]);
}

#[test]
fn a_new_node_a_rebalance_and_a_promoted_clone_repeat_nothing() {
    let mut cluster = with_tables();
    cluster.db().run(FILL);
    cluster.add_worker();
    cluster
        .db()
        .run("SELECT rebalance_table_shards(shard_transfer_mode => 'block_writes')");
    write_through_every_node(&cluster);
    cluster.promote_a_clone();
    write_through_every_node(&cluster);
    assert_no_repeats(&mut cluster.db(), "t");
    assert_eq!(shards_in_use(&cluster), "0 1 2 3 4");
    assert!(!cluster.db().findings().contains("error|"));
}

#[test]
fn a_number_that_citus_has_copied_is_refused_with_a_way_out() {
    const COPIED: &str = "Citus has copied idgen.shard_id = 5";
    let cluster = with_tables();
    cluster
        .db()
        .refuses("SELECT idgen_set_shard(5)", "each node takes its group's");
    cluster
        .db()
        .run("ALTER DATABASE postgres SET idgen.shard_id = 5");
    for node in cluster.nodes() {
        node.db().refuses("SELECT snowflake_next()", COPIED);
    }
    let (mut stale, mut on_a_worker) = (cluster.db(), cluster.workers[0].db());
    on_a_worker.refuses("SELECT snowflake_next()", COPIED);
    let report = stale.refuses(FILL, COPIED);
    cluster.db().finds(&["error|settings|Citus has copied"]);
    let (_, statement) = report.split_once("Run ").unwrap();
    cluster
        .db()
        .run(statement.split(" on the coordinator").next().unwrap());
    stale.holds("shard_id_of(snowflake_next()) = 0");
    // A worker hears only of the ALTER DATABASE, which reaches no open connection.
    on_a_worker.refuses("SELECT snowflake_next()", "has since been changed");
    cluster.db().run(FILL).finds(&[]);

    cluster
        .db()
        .run("CREATE ROLE app LOGIN SUPERUSER")
        .run("ALTER ROLE app SET idgen.shard_id = 5");
    cluster
        .coordinator
        .connect("postgres", "app")
        .refuses(FILL, COPIED);
    let mut db = cluster.db();
    db.run("BEGIN")
        .run("SET LOCAL citus.propagate_set_commands = local");
    db.run("SET LOCAL idgen.shard_id = 5").refuses(FILL, COPIED);
    assert_no_repeats(&mut cluster.db(), "t");
}

#[test]
fn numbers_set_for_each_node_go_on_working_and_two_with_one_are_found() {
    let mut cluster = with_tables();
    for (node, shard) in cluster.nodes().zip([10, 11]) {
        node.db()
            .run("SET citus.enable_ddl_propagation = off")
            .run(&format!(
                "ALTER DATABASE postgres SET idgen.shard_id = {shard}"
            ));
    }
    cluster.workers[1].configure("idgen.shard_id", "12");
    write_through_every_node(&cluster);
    assert_eq!(shards_in_use(&cluster), "10 11 12");
    cluster.db().finds(&[]);

    cluster.workers.swap(0, 1);
    cluster.promote_a_clone();
    assert!(
        cluster
            .db()
            .findings()
            .contains("error|shard 12|several nodes issue for it")
    );
}

#[test]
fn under_leases_from_the_coordinator_a_copied_number_has_one_holder() {
    let cluster = with_tables();
    cluster
        .db()
        .run("ALTER DATABASE postgres SET idgen.lease = on");
    write_through_every_node(&cluster);
    cluster
        .db()
        .holds("count(*) = 3 FROM idgen_leases")
        .finds(&[]);

    cluster
        .db()
        .run("ALTER DATABASE postgres SET idgen.shard_id = 9");
    cluster.workers[0].db().run("INSERT INTO t (k) VALUES (1)");
    cluster.workers[1]
        .db()
        .refuses("INSERT INTO t (k) VALUES (1)", "shard 9 is leased to");
    assert_no_repeats(&mut cluster.db(), "t");
}

#[test]
fn workers_reach_the_coordinator_with_citus_own_password_and_administer_nothing() {
    let cluster = with_tables();
    let mut db = cluster.db();
    db.run("ALTER ROLE postgres PASSWORD 'it is secret'");
    let worker = &cluster.workers[0];
    worker
        .db()
        .refuses("SELECT range_create('d')", "on a Citus worker");

    let rules = cluster.coordinator.data().join("pg_hba.conf");
    std::fs::write(rules, "local all all scram-sha-256\n").unwrap();
    db.run("SELECT pg_reload_conf()");
    wait_until("the reload", || {
        Db::connect(&mut cluster.coordinator.config()).is_err()
    });
    let mut shard = worker.db();
    shard
        .run("SET idgen.coordinator_timeout = '1s'")
        .fails("SELECT range_next('c')", "53000");
    shard.run("INSERT INTO pg_dist_authinfo VALUES (0, 'postgres', $$password='it is secret'$$)");
    assert_eq!(
        shard
            .run("SET idgen.coordinator_timeout = '20s'")
            .id("range_next('c')"),
        1
    );
}

#[test]
fn a_grant_reaches_the_workers_and_one_that_a_new_node_lacks_is_found() {
    let mut cluster = with_tables();
    cluster
        .db()
        .run("CREATE ROLE app LOGIN")
        .run("GRANT ALL ON t, source TO app");
    cluster
        .db()
        .run("GRANT EXECUTE ON FUNCTION range_next(text) TO app");
    cluster.coordinator.connect("postgres", "app").run(FILL);
    cluster.db().finds(&[]);

    cluster.add_worker();
    let mut db = cluster.db();
    assert!(db.findings().contains(
        "warning|grants|the grant of EXECUTE ON FUNCTION public.range_next(text) TO app"
    ));
    db.follow_hints().finds(&[]);
    cluster.workers[2]
        .connect("postgres", "app")
        .run("INSERT INTO t (k) VALUES (1)");

    db.run("REVOKE EXECUTE ON FUNCTION range_next(text) FROM app");
    cluster.workers[0]
        .connect("postgres", "app")
        .fails("SELECT range_next('c')", "42501");
    db.run("DROP EXTENSION idgen CASCADE");
    cluster.add_worker();
}

#[test]
fn the_check_on_the_coordinator_looks_at_every_node() {
    let mut cluster = with_tables();
    cluster.workers[0].configure("fsync", "off");
    cluster.workers[1].stop();
    cluster
        .db()
        .finds(&["warning|fsync on node ", "warning|node "]);
}

#[test]
fn a_column_that_citus_has_filled_differently_on_each_node_is_found() {
    let cluster = Cluster::start();
    let mut db = cluster.db();
    db.run("CREATE TABLE r (k int, a bigint DEFAULT snowflake_next())")
        .run("SELECT create_reference_table('r')")
        .run("INSERT INTO r VALUES (1)")
        .finds(&[])
        .run("ALTER TABLE r ADD b bigint DEFAULT snowflake_next()")
        .finds(&["error|public.r.b|the nodes have different IDs"])
        .run("CREATE TEMP TABLE copy AS TABLE r; TRUNCATE r; INSERT INTO r TABLE copy")
        .finds(&[]);
}

#[test]
fn catching_up_on_the_coordinator_reads_a_distributed_table() {
    let cluster = with_tables();
    let mut db = cluster.db();
    db.run("INSERT INTO t (k, c) VALUES (1, 700000)");
    assert_eq!(
        db.text("SELECT object, advanced_to FROM idgen_catch_up()"),
        "c|700000"
    );
    assert!(cluster.workers[0].db().id("range_next('c')") > 700_000);
}

#[test]
fn a_named_generator_is_refused_on_a_worker_with_a_way_out() {
    let cluster = with_tables();
    let mut db = cluster.db();
    db.run("CREATE SEQUENCE s")
        .run("SELECT snowflake_register('s', 'js53')");
    db.run("ALTER TABLE t ALTER b SET DEFAULT snowflake_nextval('s')");
    db.finds(&["error|public.t.b|its default uses a named generator"]);
    db.refuses(FILL, "snowflake_next_as");
    db.run("SELECT snowflake_register('s', 'js53', 3)");
    db.run("ALTER TABLE t ALTER b SET DEFAULT snowflake_next_as('js53')")
        .run(FILL);
    assert_no_repeats(&mut db, "t");
}

#[test]
fn a_cluster_of_an_earlier_release_is_updated_from_its_coordinator() {
    for release in [Release::of("0.1.0"), Release::latest()] {
        let mut cluster = Cluster::of_release(&release);
        let mut db = cluster.db();
        db.run("CREATE SEQUENCE s")
            .run("SELECT snowflake_register('s', 'js53'), range_create('c')");
        db.run("CREATE TABLE old (k int, id bigint DEFAULT snowflake_nextval('s'))");
        db.run("SELECT create_distributed_table('old', 'k')");
        for worker in &mut cluster.workers {
            worker.install_this_release();
        }
        cluster.coordinator.install_this_release();
        cluster.db().run("ALTER EXTENSION idgen UPDATE");
        cluster.add_worker();
        for node in cluster.nodes() {
            node.db()
                .holds("snowflake_next_as('js53') > 0 AND range_next('c') > 0")
                .holds("shard_id_of(snowflake_next_for(7)) = 7")
                .refuses("SELECT snowflake_next(7)", "snowflake_next_for");
        }
    }
}

#[test]
fn a_node_takes_no_number_that_another_was_given_by_hand() {
    let cluster = with_tables();
    cluster.workers[0].configure("idgen.shard_id", "2");
    cluster.db().refuses(FILL, "another node is set to shard 2");
    cluster.workers[1].configure("idgen.shard_id", "3");
    cluster.db().run(FILL).finds(&[]);
    cluster.workers[1]
        .db()
        .refuses("SELECT snowflake_next_as('mastodon')", "no shard bits");
}

#[test]
fn a_distributed_table_is_adopted_and_what_cannot_work_is_refused_with_a_way_out() {
    let cluster = with_tables();
    let mut db = cluster.db();
    db.run(
        "CREATE TABLE old (k int, a bigserial, b bigserial, c bigint GENERATED ALWAYS AS IDENTITY)",
    );
    db.run("SELECT create_distributed_table('old', 'k')");
    db.run("SELECT snowflake_adopt('old', 'a')")
        .run("SELECT snowflake_adopt('old', 'b', 'js53')");
    db.run("INSERT INTO old (k) SELECT k FROM source")
        .finds(&[]);
    assert_no_repeats(&mut db, "old");
    db.holds("count(DISTINCT shard_id_of(b, 'js53')) = 2 FROM old");

    db.refuses(
        "SELECT snowflake_adopt('old', 'c')",
        "(LIKE public.old INCLUDING ALL EXCLUDING IDENTITY)",
    );
    for statement in [
        "CREATE TABLE new (LIKE public.old INCLUDING ALL EXCLUDING IDENTITY)",
        "ALTER TABLE new ALTER c SET DEFAULT snowflake_next()",
        "SELECT create_distributed_table('new', 'k')",
        "INSERT INTO new TABLE old",
        "INSERT INTO new (k) SELECT k FROM source",
    ] {
        db.run(statement);
    }
    assert_no_repeats(&mut db, "new");

    let revert = "SELECT snowflake_revert('new', 'a')";
    db.refuses(revert, "undistribute_table('public.new')");
    db.run("SELECT undistribute_table('public.new')")
        .run(revert);
    assert_no_repeats(db.run("INSERT INTO new (k) VALUES (1)"), "new");
}

#[test]
fn a_plan_leaves_out_a_distributed_table_with_a_way_out() {
    let cluster = Cluster::start();
    let mut db = cluster.db();
    for (name, key) in [("by_key", "id"), ("by_other", "k")] {
        db.run(&format!(
            "CREATE TABLE {name} (k int, id serial); INSERT INTO {name} VALUES (1)"
        ));
        db.run(&format!(
            "SELECT create_distributed_table('{name}', '{key}')"
        ));
    }
    for online in [true, false] {
        let plan = format!("FROM idgen_migration_plan('{{by_key, by_other}}', online => {online})");
        db.holds(&format!(
            "count(statement) = 0 AND count(*) FILTER (WHERE note ~ 'Make a new table') = 2 {plan}"
        ));
    }
    for statement in [
        "CREATE TABLE new (LIKE public.by_key INCLUDING ALL EXCLUDING IDENTITY)",
        "ALTER TABLE new ALTER id TYPE bigint, ALTER id SET DEFAULT snowflake_next()",
        "SELECT create_distributed_table('new', 'id')",
        "INSERT INTO new TABLE by_key",
        "INSERT INTO new VALUES (2)",
    ] {
        db.run(statement);
    }
    db.holds("min(id) = 1 AND max(id) > 2^53 FROM new");
}

#[test]
fn a_distribution_column_is_neither_adopted_nor_widened() {
    let cluster = Cluster::start();
    let mut db = cluster.db();
    db.run(
        "CREATE TABLE by_key (id bigserial PRIMARY KEY); SELECT create_distributed_table('by_key', 'id');
         CREATE TABLE kind (id bigserial PRIMARY KEY); SELECT create_reference_table('kind')",
    )
    .run("CREATE TABLE thing (kind_id int REFERENCES kind); SELECT create_distributed_table('thing', 'kind_id')")
    .refuses("SELECT snowflake_adopt('by_key', 'id', dry_run => true)", "Make a new table");
    db.holds(
        "count(statement) = 0 AND count(*) FILTER (WHERE note ~ 'distribution column') = 2
         FROM idgen_migration_plan('{by_key, kind}')",
    );
}

#[test]
fn a_comparison_on_the_time_gives_the_same_rows_from_a_distributed_table() {
    let cluster = with_tables();
    let mut db = cluster.db();
    db.run(FILL);
    for (condition, rows) in [
        ("timestamp_of(a) >= now() - interval '1 day'", 30000),
        ("timestamp_of(b, 'js53') < current_date - 1", 0),
        ("timestamp_of(a) > '2025-01-01' AND k = 7", 1),
    ] {
        assert_eq!(db.id(&format!("count(*) FROM t WHERE {condition}")), rows);
    }
}

#[test]
fn the_portable_edition_reports_that_it_cannot_serve_distributed_tables() {
    let server = cluster::node();
    server
        .db()
        .run(&PORTABLE_SCRIPT)
        .run("SELECT idgen_set_shard(5)")
        .finds(&["error|extension citus|the portable edition cannot issue snowflakes"]);
}
