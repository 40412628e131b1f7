//! Who may move a generator's sequence.

use harness::Server;

#[test]
fn neither_the_databases_owner_nor_an_inserting_role_can_move_the_ceiling() {
    let server = Server::shard(5);
    server.db().run("CREATE ROLE owner LOGIN; ALTER DATABASE postgres OWNER TO owner; CREATE ROLE inserter LOGIN");
    let mut owner = server.connect("postgres", "owner");
    owner.run("CREATE TABLE t (id bigint DEFAULT snowflake_next()); GRANT INSERT ON t TO inserter");
    let mut inserter = server.connect("postgres", "inserter");
    inserter.run("INSERT INTO t DEFAULT VALUES");
    for db in [&mut owner, &mut inserter] {
        for attempt in [
            "setval('_idgen.ceiling', 1)",
            "nextval('_idgen.ceiling')",
            "snowflake_advance(1)",
            "snowflake_rewind()",
        ] {
            db.fails(&format!("SELECT {attempt}"), "42501");
        }
    }
}
