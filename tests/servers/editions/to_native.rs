//! The change from the portable edition to the native one.

use harness::{Edition, wait_until};

use crate::support::editions::{assert_goes_on_above_its_rows, with_rows};

#[test]
fn the_change_to_native_waits_for_a_transaction_that_is_taking_ids() {
    let server = with_rows(Edition::Portable);
    let mut writer = server.owner();
    writer.run("BEGIN; INSERT INTO t DEFAULT VALUES");
    let mut admin = server.db();
    let change = std::thread::spawn(move || {
        admin.run("CREATE EXTENSION idgen");
    });
    wait_until("the change to wait", || {
        server
            .db()
            .one("SELECT EXISTS (SELECT FROM pg_locks WHERE NOT granted)")
    });
    server.set_clock("+60s");
    writer.run("INSERT INTO t DEFAULT VALUES");
    server.set_clock("+0");
    writer.run("COMMIT");
    change.join().unwrap();
    server
        .db()
        .run("GRANT SET ON PARAMETER idgen.max_clock_lead TO owner");
    assert_goes_on_above_its_rows(&server);
}

#[test]
fn a_stub_that_the_owner_lists_as_idgens_gives_no_role_a_native_function() {
    for stub in ["range_drop(name text)", "snowflake_rewind(seq regclass)"] {
        let server = with_rows(Edition::Portable);
        let listed = stub.replace("name ", "").replace("seq ", "");
        let result = if stub.starts_with("range") {
            "void"
        } else {
            "timestamptz"
        };
        server.owner().run(&format!(
            "CREATE FUNCTION {stub} RETURNS {result} LANGUAGE plpgsql AS 'BEGIN END';
             DO $$ BEGIN EXECUTE format(
                 'CREATE OR REPLACE FUNCTION _idgen_installed() RETURNS jsonb LANGUAGE sql AS %L',
                 format('SELECT %L::jsonb', _idgen_installed() || '{{\"{listed}\": {{}}}}')); END $$"
        ));
        assert!(
            server
                .db()
                .client
                .batch_execute("CREATE EXTENSION idgen")
                .is_err()
        );
        server.owner().run(&format!("DROP FUNCTION {stub}"));
        server.db().run("CREATE EXTENSION idgen");
    }
}
