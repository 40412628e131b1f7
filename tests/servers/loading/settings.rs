//! Which settings count, and who may change them.

use harness::Server;

use crate::support::calls::NEXT;
use crate::support::roles::with_options;

#[test]
fn an_unset_shard_is_refused_with_the_statement_that_sets_it() {
    let server = Server::builder().start();
    let report = server
        .db()
        .refuses("SELECT snowflake_next()", "idgen.shard_id is not set");
    let (_, hint) = report.split_once("Run ").unwrap();
    let statement = hint.split(',').next().unwrap();
    server.db().run(&statement.replace("(N)", "(8191)"));
    server.db().holds("shard_id_of(snowflake_next()) = 8191");
}

#[test]
fn a_shard_that_is_set_before_the_library_loads_is_honoured_or_refused() {
    let server = Server::shard(1);
    server
        .db()
        .run("SET idgen.shard_id = 7")
        .holds("shard_id_of(snowflake_next()) = 7");
    with_options(&server, "postgres", "-c idgen.shard_id=9")
        .holds("shard_id_of(snowflake_next()) = 9");
    server
        .db()
        .run("ALTER DATABASE postgres SET idgen.shard_id = 8192");
    let mut db = server.db();
    db.refuses(
        "SELECT snowflake_next()",
        "no valid value for idgen.shard_id",
    );
    db.run("SET idgen.shard_id = 3")
        .holds("shard_id_of(snowflake_next()) = 3");
}

#[test]
fn an_ordinary_role_cannot_change_or_shed_the_administrators_settings() {
    let server = Server::builder().start();
    server
        .db()
        .run("ALTER DATABASE postgres SET idgen.shard_id = 5; CREATE ROLE app LOGIN");
    server
        .db()
        .run("SELECT range_create('c'); GRANT EXECUTE ON FUNCTION range_next TO app");
    server
        .connect("postgres", "app")
        .run("SET idgen.shard_id = 6")
        .holds("shard_id_of(snowflake_next()) = 5");
    for option in [
        "shard_id=6",
        "max_clock_lead=-1",
        "lease=off",
        "coordinator=",
        "namespace=default",
    ] {
        let mut db = with_options(&server, "app", &format!("-c idgen.{option}"));
        let cause = format!(
            "no valid value for idgen.{}",
            option.split('=').next().unwrap()
        );
        db.refuses("SELECT snowflake_next()", &cause);
        db.refuses("SELECT range_next('c')", &cause);
        db.run("RESET ALL")
            .refuses("SELECT snowflake_next()", &cause);
    }
    with_options(&server, "app", "-c idgen.max_clock_wait=0").id(NEXT);
}
