//! Calls of the portable edition that meet a move of their generator.

use harness::{Edition, Server};

use crate::support::editions::GENERATORS;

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
fn a_layout_of_a_few_ids_a_second_goes_on_after_a_crash() {
    let mut server = Edition::Portable.start(Server::builder());
    let insert = "INSERT INTO t VALUES (snowflake_next_as('js53, unit=1s, sequence=1'))";
    server
        .owner()
        .run("CREATE TABLE t (id bigint PRIMARY KEY)")
        .run(insert);
    server.crash();
    server.start();
    server.owner().run(insert);
}
