//! Publishers, subscribers, and the table that they replicate.

use harness::{Builder, Server, wait_until};

/// A table with a column for each kind of generator, and one for a counter.
pub const SCHEMA: &str = "
    SELECT range_create('c', step => 100); CREATE SEQUENCE g; SELECT snowflake_register('g', 'twitter');
    CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_next(), js bigint UNIQUE DEFAULT snowflake_next_as('js53'),
                    named bigint UNIQUE DEFAULT snowflake_nextval('g'), n int UNIQUE DEFAULT range_next('c'))";

pub const MARK: &str = "CREATE TABLE mark (id uuid PRIMARY KEY)";

pub fn logical(builder: Builder) -> Builder {
    builder.set("wal_level = logical\nmax_logical_replication_workers = 6")
}

pub fn subscribe(subscriber: &Server, publisher: &Server, options: &str) {
    publisher
        .db()
        .run("CREATE PUBLICATION everything FOR ALL TABLES");
    subscriber.db().run(&format!(
        "CREATE SUBSCRIPTION s CONNECTION 'host={} user=postgres' PUBLICATION everything WITH ({options})",
        publisher.host()
    ));
    wait_until("the first copy", || {
        subscriber
            .db()
            .one("SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel")
    });
}

/// Waits until all that the publisher has committed has been applied.
pub fn wait_for_changes(subscriber: &Server, publisher: &Server) {
    let mark = publisher
        .db()
        .text("INSERT INTO mark VALUES (gen_random_uuid()) RETURNING id");
    wait_until("the changes to arrive", || {
        subscriber.db().one(&format!(
            "SELECT EXISTS (SELECT FROM mark WHERE id = '{mark}')"
        ))
    });
}
