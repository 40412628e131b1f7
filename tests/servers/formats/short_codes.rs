//! The key of a short code stays secret.

use harness::Server;

#[test]
fn no_message_of_ours_holds_a_key() {
    let server = Server::builder()
        .set("log_min_error_statement = panic")
        .start();
    let key = "decode(repeat('c0ffee11', 4), 'hex')";
    for call in [
        format!("short_code(-1, {key})"),
        format!("short_code(1, {key} || {key} || {key})"),
        format!("short_code(1, {key}, 2)"),
    ] {
        assert!(
            !server
                .db()
                .fails(&format!("SELECT {call}"), "22023")
                .contains("c0ffee")
        );
    }
    assert!(server.log().contains("key must be") && !server.log().contains("c0ffee"));
}
