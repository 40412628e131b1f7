//! The manual's recipe for JDBC, and its note on frameworks that call `nextval`.

use harness::{Server, output};

use crate::application::{self, PASSWORD, ROLE, add_database, client};
use crate::browser::assert_ids_survive_in;
use crate::programs::read;

const DRIVER: &str = "/usr/share/java/postgresql.jar";

#[test]
fn jdbc_returns_the_generated_keys_of_one_row_and_of_a_batch() {
    let server = Server::builder().on_loopback().start();
    server
        .db()
        .run(&format!("CREATE ROLE {ROLE} LOGIN PASSWORD '{PASSWORD}'"));
    let mut db = add_database(&server, "photos", &["idgen.shard_id = 5"]);
    let (port, password) = (server.port, PASSWORD.replace(' ', "%20"));
    let url = format!("jdbc:postgresql://127.0.0.1:{port}/photos?user={ROLE}&password={password}");
    for count in [1, 300] {
        db.run("TRUNCATE photo");
        let mut java = client("java", server.host());
        java.env("JDBC_URL", &url)
            .args(["-cp", DRIVER, "Photos.java"]);
        let printed = output(java.args((0..count).map(|number| number.to_string())));
        assert_eq!(printed.lines().count(), count);
        let stored = "SELECT id FROM photo WHERE shard_id_of(id) = 5 ORDER BY caption::int";
        assert_eq!(printed.trim_end(), db.text(stored));
    }

    db.run("DROP TABLE photo, tag");
    let mut db = server.connect("photos", ROLE);
    db.run(&read("examples/clients/drivers/schema.sql"));
    let api = || {
        let mut java = client("java", server.host());
        java.env("JDBC_URL", &url)
            .args(["-cp", DRIVER, "drivers/Api.java"]);
        java
    };
    assert_ids_survive_in(api, &mut db);
}

#[test]
fn a_client_that_calls_nextval_itself_gets_an_error_after_adoption() {
    let server = application::server();
    let mut db = server.connect("photos", ROLE);
    db.run("CREATE TABLE album (id bigserial PRIMARY KEY); SELECT snowflake_adopt('album', 'id')");
    db.fails(
        "INSERT INTO album VALUES (nextval('album_id_seq'))",
        "42P01",
    );
    assert_eq!(
        db.text("INSERT INTO album DEFAULT VALUES RETURNING shard_id_of(id)"),
        "5"
    );
}
