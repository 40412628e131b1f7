//! Leases through clones, partitions, freezes and bad clocks. In each, every ID is gathered.

use harness::{Builder, Mode, Proxy, Server, assert_distinct, signal, wait_for, wait_until};

use crate::support::calls::NEXT;
use crate::support::load::{clients, under_load};
use crate::support::sharded::{coordinator, first_id, leasing, shard_of, worker};

/// Waits until a server has issued IDs, or more of them.
fn wait_for_issue(server: &Server) {
    let issued = || server.db().id("coalesce(max(issued), 0) FROM idgen_status");
    let before = issued();
    wait_until("IDs to be issued", || issued() > before);
}

/// A successor whose clock is behind, so that only the watermark can put its IDs above the old holder's.
fn with_clock_behind(builder: Builder) -> Builder {
    builder.set("idgen.max_clock_lead = -1").clock("-30s")
}

/// Keeps both servers under load during `work`, in which the number passes from one to the other.
#[track_caller]
fn assert_handed_over(old: &Server, successor: &Server, work: impl FnOnce()) {
    let mut later: Vec<i64> = Vec::new();
    let earlier = under_load(clients(&[old]), NEXT, || {
        later = under_load(clients(&[successor]), NEXT, work);
    });
    assert!(earlier.iter().max().unwrap() < later.iter().min().unwrap());
    assert_distinct([earlier, later].concat());
}

/// A copy starts above the ceiling that came with it, which must not be what saves it.
fn wait_to_pass_ceiling(original: &Server, copy: &Server) {
    let ceiling = copy.db().id("last_value FROM _idgen.ceiling");
    wait_until("the original to pass its copy's ceiling", || {
        original.db().one(&format!(
            "SELECT timestamp_of({ceiling}) + interval '500 ms' < now()"
        ))
    });
    wait_for_issue(original);
}

fn wait_for_renewals(hq: &Server, count: usize) {
    for _ in 0..count {
        let expiry = hq.db().text("SELECT max(expires_at) FROM idgen_leases");
        wait_until("a renewal", || {
            hq.db().text("SELECT max(expires_at) FROM idgen_leases") != expiry
        });
    }
}

#[test]
fn a_clone_beside_its_original_gets_no_id_until_the_original_is_gone() {
    let hq = coordinator(Server::builder());
    let original = shard_of(leasing(5, 6), &[hq.host()]);
    original.db().id(NEXT);
    let clone = with_clock_behind(Server::builder()).copy_of(&original, &[]);
    clone
        .db()
        .refuses("SELECT snowflake_next()", original.host());
    assert_handed_over(&original, &clone, || {
        wait_to_pass_ceiling(&original, &clone);
        wait_for_renewals(&hq, 1);
        clone.db().holds("issued = 0 FROM idgen_status");
        signal("QUIT", &original.pids()[..1]);
        wait_for_issue(&clone);
    });
}

#[test]
fn a_standby_promoted_beside_its_live_primary_waits_out_the_lease() {
    let hq = coordinator(Server::builder());
    let network = Proxy::to(&hq);
    let primary = shard_of(leasing(5, 4), &[network.host()]);
    let standby = with_clock_behind(Server::builder()).copy_of(&primary, &["-R"]);
    first_id(&primary);
    standby.promote();
    standby
        .db()
        .run(&format!(
            "ALTER SERVER hq OPTIONS (SET host '{}')",
            hq.host()
        ))
        .refuses("SELECT snowflake_next()", primary.host());
    assert_handed_over(&primary, &standby, || {
        wait_to_pass_ceiling(&primary, &standby);
        network.set(Mode::Cut);
        wait_for_issue(&standby);
    });
}

#[test]
fn a_holder_that_is_cut_off_stops_in_mid_statement_before_its_lease_ends_and_resumes() {
    let hq = coordinator(Server::builder());
    let network = Proxy::to(&hq);
    let shard = shard_of(
        leasing(5, 3).set("idgen.coordinator_timeout = 500ms"),
        &[network.host()],
    );
    let mut db = shard.db();
    first_id(&shard);
    db.run("CREATE SEQUENCE last_id");
    network.set(Mode::Silent);
    db.refuses(
        "SELECT count(setval('last_id', snowflake_next())), count(pg_sleep(0.001)) FROM generate_series(1, 100000)",
        "could not get a lease on shard 5",
    );
    let last = db.id("last_value FROM last_id");
    hq.db().holds(&format!(
        "timestamp_of({last}) < expires_at AND timestamp_of({last}) <= watermark FROM idgen_leases"
    ));
    network.set(Mode::Delay(0));
    assert!(first_id(&shard) > last);
}

#[test]
fn a_lease_runs_out_on_the_monotonic_clock_when_the_wall_clock_stands_still() {
    let hq = coordinator(Server::builder());
    let network = Proxy::to(&hq);
    let shard = shard_of(
        leasing(5, 2).clock("2026-01-01 00:00:00"),
        &[network.host()],
    );
    first_id(&shard);
    network.set(Mode::Cut);
    let mut db = shard.db();
    wait_until("the holder to stop", || db.try_id(NEXT).is_err());
    db.refuses(
        "SELECT snowflake_next()",
        "could not get a lease on shard 5",
    );
}

#[test]
fn a_holder_frozen_past_its_lease_with_a_transaction_open_issues_no_more() {
    let hq = coordinator(Server::builder());
    let shards =
        [leasing(5, 2), with_clock_behind(leasing(5, 2))].map(|it| shard_of(it, &[hq.host()]));
    first_id(&shards[0]);
    let mut open = shards[0].db();
    let old = open.run("BEGIN").ids(NEXT, 500_000);
    shards[0].freeze();
    let first = first_id(&shards[1]);
    let new = under_load(clients(&[&shards[1]]), NEXT, || {
        wait_for_issue(&shards[1]);
        shards[0].thaw();
        open.refuses("SELECT snowflake_next()", "shard 5 is leased to");
    });
    assert!(first > old[old.len() - 1]);
    assert_distinct([old, vec![first], new].concat());
}

#[test]
fn a_holder_whose_worker_is_frozen_stays_under_its_bound() {
    let hq = coordinator(Server::builder());
    let shards = [leasing(5, 2), with_clock_behind(leasing(5, 2))].map(|builder| {
        shard_of(
            builder.set("idgen.coordinator_timeout = 500ms"),
            &[hq.host()],
        )
    });
    let first = first_id(&shards[0]);
    // It is stopped while it sleeps, so that it holds no lock.
    let pid = worker(&shards[0]);
    wait_until("the worker to idle", || {
        signal("CONT", &[pid]);
        signal("STOP", &[pid]);
        shards[0].db().one(&format!(
            "SELECT wait_event_type IS NOT DISTINCT FROM 'Extension' FROM pg_stat_activity WHERE pid = {pid}"
        ))
    });
    let mut later: Vec<i64> = Vec::new();
    let mut earlier = under_load(clients(&[&shards[0]]), NEXT, || {
        later = under_load(clients(&[&shards[1]]), NEXT, || wait_for_issue(&shards[1]));
    });
    shards[0].db().refuses(
        "SELECT snowflake_next()",
        "could not get a lease on shard 5",
    );
    earlier.push(first);
    assert!(earlier.iter().max() < later.iter().min());
}

#[test]
fn clocks_minutes_apart_in_either_direction_repeat_nothing() {
    let hq = coordinator(Server::builder());
    let start = |clock: &str| {
        shard_of(
            leasing(5, 2).set("idgen.max_clock_lead = -1").clock(clock),
            &[hq.host()],
        )
    };
    let mut ids: Vec<i64> = Vec::new();
    for clock in ["-300s", "+30s", "-180s", "+0"] {
        let mut shard = start(clock);
        ids.push(first_id(&shard));
        ids.extend(wait_for("more IDs", || {
            shard
                .db()
                .try_all::<i64>("SELECT snowflake_next() FROM generate_series(1, 3000)")
                .ok()
        }));
        shard.crash();
    }
    assert!(ids.is_sorted_by(|a, b| a < b));
}

#[test]
fn a_clock_far_ahead_is_warned_of_and_then_refused_before_it_spoils_the_ceiling() {
    let hq = coordinator(Server::builder());
    let shard = shard_of(leasing(5, 60).clock("+20s"), &[hq.host()]);
    let mut db = shard.db();
    let before = db.id(NEXT);
    wait_until("the warning", || {
        shard.log().contains("ahead of the coordinator's")
    });
    let ceiling = db.id("last_value FROM _idgen.ceiling");
    for clock in ["+240s", "+1y"] {
        shard.set_clock(clock);
        assert!(
            db.fails("SELECT snowflake_next()", "58000")
                .contains("ahead of the coordinator's")
        );
    }
    assert_eq!(db.id("last_value FROM _idgen.ceiling"), ceiling);
    shard.set_clock("+20s");
    assert!(db.id(NEXT) > before);
    hq.db()
        .holds("watermark < now() + interval '3 minutes' FROM idgen_leases");
}

#[test]
fn a_coordinator_failover_keeps_the_holder_and_admits_no_other() {
    let mut primary = coordinator(Server::builder());
    let standby = Server::builder().synchronous_standby_of(&primary);
    let shards = [0; 2].map(|_| shard_of(leasing(5, 15), &[primary.host(), standby.host()]));
    first_id(&shards[0]);
    let ids = under_load(clients(&[&shards[0], &shards[1]]), NEXT, || {
        primary.crash();
        standby.promote();
        wait_for_renewals(&standby, 1);
        wait_for_issue(&shards[0]);
    });
    shards[1].db().holds("issued = 0 FROM idgen_status");
    assert_distinct(ids);
}

#[test]
fn no_lease_is_granted_that_the_standby_lacks() {
    let primary = coordinator(Server::builder());
    let mut standby = Server::builder().synchronous_standby_of(&primary);
    let shard = shard_of(
        leasing(5, 600).set("idgen.coordinator_timeout = 30s"),
        &[primary.host()],
    );
    standby.stop();
    let mut db = shard.db();
    let caller = std::thread::spawn(move || {
        db.refuses(
            "SELECT snowflake_next()",
            "could not get a lease on shard 5",
        )
    });
    primary.db().holds(&format!(
        "pg_cancel_backend({})",
        primary.wait_for_waiter("SyncRep")
    ));
    caller.join().unwrap();
    standby.start();
    first_id(&shard);
}

#[test]
fn lost_replies_do_not_cost_a_holder_its_number() {
    let hq = coordinator(Server::builder());
    let network = Proxy::to(&hq);
    let mut shard = shard_of(leasing(5, 600), &[network.host()]);
    network.set(Mode::LoseReplies);
    for _ in 0..3 {
        shard.db().refuses(
            "SELECT snowflake_next()",
            "could not get a lease on shard 5",
        );
    }
    hq.db().holds("state = 'held' FROM idgen_leases");
    shard.crash();
    network.set(Mode::Delay(0));
    shard.start();
    shard.db().id(NEXT);
}

#[test]
fn a_killed_worker_comes_back_and_nothing_repeats() {
    let hq = coordinator(Server::builder());
    // Both clocks stand at one time, so without a watermark both would start with the same ID.
    let shards = [0; 2].map(|_| {
        let builder = leasing(5, 3).set("idgen.max_clock_lead = -1");
        shard_of(builder.clock("2026-01-01 00:00:00"), &[hq.host()])
    });
    let issued_by = |shard: &Server| shard.db().id("coalesce(max(issued), 0) FROM idgen_status");
    let issued = || shards.iter().map(issued_by).sum::<i64>();
    let mut ids = under_load(clients(&[&shards[0], &shards[1]]), NEXT, || {
        let stops = ["pg_terminate_backend", "pg_cancel_backend"].repeat(30);
        for (round, stop) in stops.into_iter().enumerate() {
            if round >= 6 && shards.iter().all(|shard| issued_by(shard) > 0) {
                return;
            }
            for shard in &shards {
                shard.db().run(&format!(
                    "SELECT {stop}(pid) FROM pg_stat_activity WHERE backend_type = 'idgen worker'"
                ));
            }
            let before = issued();
            wait_until("IDs to be issued", || issued() > before + 2000);
        }
        panic!("the number never changed hands");
    });
    let holder = wait_for("a holder", || {
        shards
            .iter()
            .find(|shard| shard.db().try_id(NEXT).inspect(|id| ids.push(*id)).is_ok())
    });
    let mut witness = holder.db();
    signal("KILL", &[worker(holder)]);
    wait_until("the crash", || witness.try_id("1::bigint").is_err());
    ids.push(wait_for("an ID after it", || {
        harness::Db::connect(&mut holder.config())
            .ok()?
            .try_id(NEXT)
            .ok()
    }));
    assert_distinct(ids);
}
