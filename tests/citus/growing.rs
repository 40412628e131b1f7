//! The path of docs/growing.md that ends on Citus, and the findings that come before an outage.

#[path = "../servers/growing/application.rs"]
mod application;

use application::{Application, TABLES, assert_spread, blocks, follow};

use crate::cluster::{Cluster, node};

#[test]
fn a_database_grows_to_three_workers_under_writes() {
    let servers = ["west", "north", "east", "south"].map(|name| (name, node()));
    let west = &servers[0].1;
    west.db()
        .run("DROP EXTENSION citus; CREATE EXTENSION idgen");
    let application = Application::grow(west, |application| {
        for block in blocks("Finish on Citus", "pgsql") {
            let block = servers
                .iter()
                .fold(block.to_owned(), |block, (name, server)| {
                    block.replace(&format!("'{name}'"), &format!("'{}'", server.host()))
                });
            application.await_writes();
            if block.contains("create_reference_table") {
                // This table would be emptied, if the block went through without it.
                west.db()
                    .run("CREATE TABLE feature (plan_id int REFERENCES plan)");
                let report = west.db().fails(&block, "P0001");
                assert!(report.contains("make feature a reference table too"));
                west.db().run("DROP TABLE feature");
            }
            follow(west, &block);
        }
    });
    assert_eq!(*application.errors.lock().unwrap(), [""; 0]);
    application.assert_all_is_in_place(west, |plan| plan.matches("Task Count: 1\n").count());
    let mut db = west.db();
    db.finds(&[])
        .refuses("CALL snowflake_settle('account')", "is distributed");
    for table in TABLES {
        assert_spread(&db.all::<i64>(&format!(
            "SELECT sum(result::bigint)::bigint FROM run_command_on_placements('{table}', 'SELECT count(*) FROM %s WHERE is_old(id)')
             GROUP BY nodename"
        )));
    }
    servers[1]
        .1
        .db()
        .holds("count(*) = 1 FROM account WHERE shard = home_of(7) AND id = 7");
}

#[test]
fn a_number_that_citus_would_copy_is_found_before_a_node_is_added() {
    let (coordinator, worker) = (node(), node());
    let mut db = coordinator.db();
    db.run("CREATE EXTENSION idgen; SELECT idgen_set_shard(5)");
    db.finds(&["warning|idgen.shard_id|Citus would copy"]);
    db.run(&format!(
        "SELECT citus_set_coordinator_host('{}', 5432)",
        coordinator.host()
    ));
    db.follow_hints().finds(&[]);
    db.run(&format!("SELECT citus_add_node('{}', 5432)", worker.host()));
    db.holds("shard_id_of(snowflake_next()) = 0").finds(&[]);
}

#[test]
fn group_numbers_near_the_layouts_limit_are_found_with_a_way_out() {
    let mut cluster = Cluster::start();
    let mut db = cluster.db();
    // Each failed citus_add_node uses up a number.
    db.run("SELECT setval('pg_dist_groupid_seq', 29)")
        .finds(&[]);
    db.run("SELECT snowflake_next_for(7)")
        .finds(&["warning|Citus's groups|a new node would get group number 30"]);
    db.follow_hints().finds(&[]);
    cluster.add_worker();
    cluster.workers[2]
        .db()
        .holds("node_of(snowflake_next_for(7)) = 3");
}

#[test]
fn two_citus_databases_on_one_cluster_have_no_finding() {
    let cluster = Cluster::start();
    for node in cluster.nodes() {
        node.db().run("CREATE DATABASE second");
        node.connect("second", "postgres")
            .run("CREATE EXTENSION citus");
    }
    let mut second = cluster.coordinator.connect("second", "postgres");
    second.run(&format!(
        "SELECT citus_set_coordinator_host('{}', 5432)",
        cluster.coordinator.host()
    ));
    for worker in &cluster.workers {
        second.run(&format!("SELECT citus_add_node('{}', 5432)", worker.host()));
    }
    second.run("CREATE EXTENSION idgen");
    for mut db in [cluster.db(), second] {
        db.run("SELECT snowflake_next(), run_command_on_workers('SELECT snowflake_next()')")
            .finds(&[]);
    }
}
