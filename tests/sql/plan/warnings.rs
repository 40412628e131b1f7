//! What would break is named before a plan's first statement, and following the note is enough.

use harness::Edition;

use crate::support::plans::{advice, assert_says, on_insert, run_plan, start_over, statements};

const INVOICE: &str = "CREATE TABLE invoice (id serial PRIMARY KEY, number text, total int);";

#[test]
fn a_routine_or_a_table_that_would_break_has_one_row() {
    for edition in [Edition::Native, Edition::Portable] {
        let server = edition.start(harness::Server::builder());
        let mut db = server.db();
        for (schema, expected) in [
            (
                "CREATE PROCEDURE book() LANGUAGE sql AS 'UPDATE invoice SET total = id::int'".into(),
                "Procedure s.book() casts a key to integer",
            ),
            (
                "CREATE PROCEDURE book() LANGUAGE sql AS 'SELECT pg_advisory_lock(7, id) FROM invoice'".into(),
                "Procedure s.book() may pass a key to an advisory lock",
            ),
            (
                on_insert("NEW.total := lastval()"),
                "Function s.on_insert() may ask a sequence",
            ),
            (
                "CREATE TABLE event (body jsonb); CREATE INDEX i ON event (((body ->> 'invoice_id')::int))".into(),
                "index s.i casts the JSON field invoice_id to integer",
            ),
            (
                "CREATE TABLE payment (invoice_id float8)".into(),
                "s.payment.invoice_id (double precision) looks like a reference",
            ),
            (
                "CREATE TABLE payment (invoice_id numeric(18))".into(),
                "s.payment.invoice_id (numeric(18,0)) looks like a reference",
            ),
            (
                "CREATE TABLE payment (invoice_id varchar(10), last_invoice_id varchar(19), tax_id char(9))".into(),
                "s.payment.invoice_id (character varying(10)) looks like a reference",
            ),
            (
                format!(
                    "CREATE FUNCTION third(n bigint) RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN n; END';
                     CREATE FUNCTION second(n bigint) RETURNS bigint LANGUAGE sql AS 'SELECT third(n)';
                     CREATE FUNCTION first(n bigint) RETURNS bigint LANGUAGE sql RETURN second(n);
                     {}",
                    on_insert("PERFORM first(NEW.id)")
                ),
                "Function s.third(bigint) takes or returns an integer",
            ),
            (
                "CREATE FUNCTION label(n bigint) RETURNS text LANGUAGE sql AS 'SELECT right(n::text, 6)';
                 CREATE VIEW labels AS SELECT label(id) FROM invoice".into(),
                "Function s.label(bigint) pads or cuts a key",
            ),
            (
                "CREATE FUNCTION label(n bigint) RETURNS text LANGUAGE sql AS 'SELECT right(n::text, 6)';
                 CREATE FUNCTION latest() RETURNS text LANGUAGE sql AS $$ SELECT label(current_setting('app.last')::bigint) $$;
                 ALTER TABLE invoice ALTER number SET DEFAULT latest()".into(),
                "Function s.label(bigint) pads or cuts a key",
            ),
            (
                on_insert("DECLARE copy int; BEGIN copy := NEW.id; END"),
                "Function s.on_insert() declares an integer",
            ),
            (
                "CREATE FUNCTION book(amount int) RETURNS bigint LANGUAGE plpgsql AS 'DECLARE made int;
                 BEGIN INSERT INTO invoice (total) VALUES (amount) RETURNING id INTO made; RETURN made; END'".into(),
                "a call with a bigint fails. It also declares an integer",
            ),
            (
                "CREATE TABLE past (past_id bigserial PRIMARY KEY, id int, number text, total int)".into(),
                "s.past.id (integer) looks like a copy of s.invoice.id",
            ),
            (
                "CREATE TABLE payment (invoice int)".into(),
                "s.payment.invoice (integer) looks like a reference to s.invoice.id",
            ),
            (
                "CREATE TABLE imported (code int PRIMARY KEY)".into(),
                "s.imported.code is a narrow key with no default",
            ),
        ] {
            start_over(&mut db, &format!("{INVOICE} {schema}"));
            let said = advice(&mut db, "online => true");
            assert_says(&said, expected);
            // The other two rows are in every online plan.
            assert_eq!(said.lines().count(), 3, "{said}");
        }
    }
}

#[test]
fn following_a_note_lets_the_online_plan_run_and_changes_no_row() {
    let server = harness::Server::shard(5);
    let mut db = server.db();
    db.run(
        "CREATE ROLE app; CREATE ROLE bypassing BYPASSRLS IN ROLE app;
         GRANT CREATE ON DATABASE postgres TO app",
    );
    // The schema, the note, and what it says to do before the plan and after it.
    for (schema, note, before, after) in [
        (
            "ALTER TABLE invoice ADD CHECK (number IS NOT NULL) NOT VALID",
            "Mend those rows first",
            "UPDATE invoice SET number = 'none' WHERE number IS NULL",
            "",
        ),
        (
            "CREATE MATERIALIZED VIEW m AS SELECT id FROM invoice",
            "REFRESH ... WITH NO DATA",
            "REFRESH MATERIALIZED VIEW m WITH NO DATA",
            "REFRESH MATERIALIZED VIEW m",
        ),
        (
            "ALTER TABLE invoice ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY",
            "a role with BYPASSRLS",
            "SET ROLE bypassing",
            "",
        ),
        (
            "ALTER TABLE invoice ADD UNIQUE (id, total) DEFERRABLE",
            "drop the constraint until after the plan",
            "ALTER TABLE invoice DROP CONSTRAINT invoice_id_total_key",
            "ALTER TABLE invoice ADD UNIQUE (id, total) DEFERRABLE",
        ),
    ] {
        start_over(
            db.run("SET ROLE app"),
            &format!(
                "{INVOICE} INSERT INTO invoice (total) SELECT generate_series(1, 500); {schema}"
            ),
        );
        assert_says(&advice(&mut db, "online => true"), note);
        db.run(before);
        run_plan(&mut db, "online => true");
        db.run(after)
            .run("INSERT INTO invoice (number) VALUES ('new')")
            .holds("count(*) FILTER (WHERE id = total) = 500 AND max(id) > 2^53 FROM invoice");
    }
}

#[test]
fn a_view_that_could_not_be_made_anew_leaves_its_key_out_until_it_is_mended() {
    let server = harness::Server::shard(5);
    let mut db = server.db();
    let tree = |root: &str| {
        format!(
            "CREATE RECURSIVE VIEW tree (node) AS
             SELECT {root} UNION SELECT id FROM invoice JOIN tree ON total = node"
        )
    };
    for online in ["online => true", "online => false"] {
        start_over(&mut db, &format!("{INVOICE} {}", tree("0")));
        assert_says(&advice(&mut db, online), "s.tree could not be made anew");
        assert_eq!(statements(&mut db, online), [""; 0]);

        db.run("DROP VIEW tree").run(&tree("0::bigint"));
        run_plan(&mut db, online);
        db.run("INSERT INTO invoice (total) VALUES (0)")
            .holds("max(node) > 2^53 FROM tree");
    }
}

#[test]
fn djangos_own_tables_are_named_in_the_row_after_the_sequences() {
    let server = harness::Server::shard(5);
    let mut db = server.db();
    start_over(
        &mut db,
        "CREATE TABLE django_migrations (id bigint GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY);
         CREATE TABLE auth_user (id int GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY);
         CREATE TABLE blog_post (id int GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY,
                                 author_id int REFERENCES auth_user, answers int REFERENCES blog_post);
         CREATE TABLE blog_historicalpost (history_id serial PRIMARY KEY, id int, author_id int, answers int);
         CREATE TABLE auth_group (id serial PRIMARY KEY, name text);
         CREATE TABLE blog_tag (id serial PRIMARY KEY, name text);
         CREATE TABLE blog_historicaltag (history_id serial PRIMARY KEY, id int, name text)",
    );
    let said = advice(&mut db, "");
    let first = said.lines().nth(1).unwrap();
    assert_says(first, "no new row of s.auth_group, s.auth_user");
    assert_says(first, "for s.blog_historicalpost, s.blog_historicaltag.");
    assert_says(&said, "looks like a copy of s.blog_tag.id");
    let said = advice(&mut db, "'{blog_post}'");
    assert_says(said.lines().nth(1).unwrap(), "BigAutoField");
    assert_says(&said, "looks like a copy of s.blog_post.answers");
    assert!(!said.contains("auth_user"), "{said}");
    assert!(!said.contains("simple-history"), "{said}");
}

#[test]
fn statistics_are_filled_after_either_plan() {
    let server = harness::Server::shard(5);
    let mut db = server.db();
    for online in ["online => true", "online => false"] {
        start_over(&mut db, INVOICE);
        db.run(
            "INSERT INTO invoice (total) SELECT n % 7 FROM generate_series(1, 500) n;
             CREATE STATISTICS both_ (ndistinct) ON id, total FROM invoice; ANALYZE invoice",
        );
        run_plan(&mut db, online);
        db.holds("n_distinct IS NOT NULL FROM pg_stats_ext WHERE statistics_name = 'both_'");
    }
}

#[test]
fn a_check_that_is_not_enforced_needs_no_mending() {
    let server = harness::Server::shard(5);
    let mut db = server.db();
    // Before PostgreSQL 18 every check is enforced.
    let is_enforced = db.one("SELECT current_setting('server_version_num')::int < 180000");
    let state = match is_enforced {
        true => "NOT VALID",
        false => "NOT ENFORCED",
    };
    start_over(&mut db, INVOICE);
    db.run(&format!(
        "ALTER TABLE invoice ADD CHECK (total > 0) {state}"
    ));
    let said = advice(&mut db, "online => true");
    assert_eq!(said.contains("Mend those rows"), is_enforced, "{said}");
}
