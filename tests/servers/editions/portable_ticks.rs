//! Calls of the portable edition that meet a move of their generator, or an upgrade.

use harness::{Edition, PORTABLE_SCRIPT, Release, Server, assert_distinct, wait_until};

use crate::support::editions::GENERATORS;
use crate::support::load::under_load;

#[test]
fn a_portable_tick_is_not_kept_if_the_base_moved_in_the_middle_of_the_call() {
    let server = Edition::Portable.start(Server::builder().clock("2030-01-01 00:00:00"));
    let mut other = server.owner();
    for (next, name) in GENERATORS.into_iter().zip(["idgen", "js53", "0"]) {
        let before = other.id(next);
        // A call reads the counter after the base, so this lock stops it between the two.
        other.run(&format!(
            "BEGIN; ALTER SEQUENCE _idgen.counter_{name} CACHE 1"
        ));
        let mut caller = server.connect("postgres", "app");
        let call = std::thread::spawn(move || caller.id(next));
        server.wait_for_waiter("Lock");
        other.run(&format!("SELECT nextval('_idgen.fine_{name}')"));
        let meanwhile = other.id(next);
        other.run("COMMIT");
        assert!(before < meanwhile && meanwhile < call.join().unwrap());
    }
}

#[test]
fn a_refused_portable_call_moves_no_sequence() {
    let server = Edition::Portable.start(Server::builder().clock("+0"));
    let mut db = server.owner();
    let sequences = "SELECT sum(last_value) FROM pg_sequences";
    for next in GENERATORS {
        server.set_clock("+0");
        db.id(next);
        server.set_clock("-60s");
        let before = db.text(sequences);
        db.fails(&format!("SELECT {next}"), "58000");
        assert_eq!(db.text(sequences), before);
    }
}

#[test]
fn an_upgrade_of_the_portable_edition_under_writes_repeats_nothing() {
    for next in GENERATORS {
        let server = Server::builder().clock("2030-01-01 00:00:00").start_empty();
        let mut db = server.owner();
        db.run(&Release::latest().read("portable.sql"))
            .run("SELECT idgen_set_shard(5)");
        let first = db.id(next);
        let ids = under_load(vec![server.owner(), server.owner()], next, || {
            wait_until("some IDs", || db.id(next) > first + 1000);
            db.run(&PORTABLE_SCRIPT);
            let upgraded = db.id(next);
            wait_until("more IDs", || db.id(next) > upgraded + 1000);
        });
        assert_distinct(ids);
    }
}

#[test]
fn the_data_of_an_earlier_portable_release_restores_into_this_one() {
    let old = Server::builder().clock("+0").start_empty();
    old.owner()
        .run(&Release::latest().read("portable.sql"))
        .run("SELECT idgen_set_shard(5)");
    let last = GENERATORS.map(|next| old.owner().id(next));
    let new = Server::builder().clock("-60s").start_empty();
    new.owner().run(&PORTABLE_SCRIPT);
    new.psql("postgres", &old.dump("postgres", &["--data-only"]));
    let mut db = new.owner();
    db.run("SELECT idgen_set_shard(5); SET idgen.max_clock_lead = -1");
    for (next, last) in GENERATORS.into_iter().zip(last) {
        assert!(db.id(next) > last, "{next}");
    }
}
