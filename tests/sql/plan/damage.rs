//! Where a plan knows that a key's move would do damage, it leaves the key out with the way to go
//! on, and `snowflake_adopt` refuses it for the same reason.

use harness::{Db, Edition, Server};

use crate::support::plans::{advice, assert_says, on_insert, run_plan, start_over, statements};

const ONLINE: &str = "online => true";
const BOTH: [&str; 2] = ["online => false", ONLINE];

fn invoices(key: &str, more: &str) -> String {
    format!(
        "CREATE TABLE invoice (id {key} PRIMARY KEY, number text, total int);
         INSERT INTO invoice (total) VALUES (50); {more}"
    )
}

/// Returns the row that leaves the invoices' key out.
#[track_caller]
fn left_out(db: &mut Db, mode: &str, cause: &str) -> String {
    let said = advice(db, mode);
    let row = said
        .lines()
        .find(|row| row.starts_with("s.invoice.id is left out"))
        .expect(&said);
    assert_says(row, cause);
    assert_eq!(statements(db, mode), [""; 0]);
    row.into()
}

fn routine(returns: &str, body: &str) -> String {
    format!(
        "CREATE FUNCTION f() RETURNS {returns} LANGUAGE plpgsql AS $$
         DECLARE a bigint; b text; c int; whole invoice%ROWTYPE; BEGIN {body}; END $$"
    )
}

#[test]
fn a_routine_that_takes_columns_by_their_order_leaves_the_key_to_the_offline_plan() {
    let server = Server::shard(5);
    let mut db = server.db();
    let void = |body| routine("void", body);
    for schema in [
        void("INSERT INTO invoice VALUES (7, NULL, 50)"),
        void("insert /* all */ into s.\"invoice\" AS i (SELECT 7, NULL, 50)"),
        void("EXECUTE 'INSERT INTO invoice OVERRIDING USER VALUE VALUES (7)'"),
        void(
            "MERGE INTO invoice USING (SELECT) x ON false WHEN NOT MATCHED THEN INSERT VALUES (7)",
        ),
        void("COPY invoice FROM '/dev/null'"),
        void("INSERT INTO past (a, b, c) SELECT i.* FROM ONLY invoice i"),
        void("INSERT INTO past TABLE invoice"),
        void("WITH gone AS (DELETE FROM invoice RETURNING *) INSERT INTO past SELECT * FROM gone"),
        void("INSERT INTO past SELECT i.* FROM other JOIN invoice i ON true"),
        void("SELECT * INTO whole FROM invoice; INSERT INTO past VALUES (whole.*)"),
        void("UPDATE invoice SET total = 1 RETURNING * INTO a, b, c"),
        void("OPEN cur FOR SELECT * FROM invoice; FETCH cur INTO a, b, c")
            .replace("DECLARE", "DECLARE cur refcursor;"),
        void("PERFORM FROM (SELECT * FROM past UNION ALL SELECT * FROM invoice) AS x"),
        routine(
            "TABLE (x bigint, y text, z int)",
            "RETURN QUERY UPDATE invoice SET total = 1 RETURNING *",
        ),
        on_insert("INSERT INTO past SELECT * FROM added").replace(
            "BEFORE INSERT ON invoice",
            "AFTER INSERT ON invoice REFERENCING NEW TABLE added",
        ),
        void("SELECT * INTO a, b, c FROM invoice"),
        void("SELECT * FROM invoice LIMIT 1 INTO STRICT a, b, c"),
        void("SELECT id, number, total INTO whole FROM invoice"),
        routine(
            "TABLE (x bigint, y text, z int)",
            "RETURN QUERY SELECT * FROM invoice",
        ),
        routine(
            "SETOF invoice",
            "RETURN QUERY SELECT id, number, total FROM invoice",
        ),
        on_insert("INSERT INTO past SELECT now(), NEW.*"),
        on_insert("EXECUTE 'INSERT INTO past VALUES (($1).*)' USING NEW"),
    ] {
        println!("{schema}");
        start_over(&mut db, &invoices("serial", &schema));
        left_out(
            &mut db,
            ONLINE,
            "takes the columns of s.invoice by their order",
        );
        run_plan(&mut db, "");
        db.holds("pg_typeof(id) = 'bigint'::regtype FROM invoice");
    }

    // The offline plan moves a generated column, unless it is the last already.
    let generated = "ALTER TABLE invoice ADD g text GENERATED ALWAYS AS (id::text) STORED";
    let positional = void("INSERT INTO invoice VALUES (7)");
    start_over(
        &mut db,
        &invoices("serial", &format!("{generated}; {positional}")),
    );
    assert_ne!(statements(&mut db, ""), [""; 0]);
    left_out(
        db.run("ALTER TABLE invoice ADD last int"),
        "",
        "by their order",
    );
}

#[test]
fn what_only_looks_like_damage_leaves_no_key_out() {
    let server = Server::shard(5);
    let mut db = server.db();
    let void = |body| routine("void", body);
    for schema in [
        void("INSERT INTO invoice (total) VALUES (5) -- not INSERT INTO invoice VALUES (5)\n"),
        void("INSERT INTO other.invoice VALUES (5); INSERT INTO invoices VALUES (5)"),
        void("SELECT * INTO whole FROM invoice; SELECT count(*) INTO a FROM invoice"),
        routine("SETOF invoice", "RETURN QUERY SELECT i.* FROM invoice i, invoice j"),
        void("INSERT INTO invoice (total) VALUES (2 * 3) RETURNING * INTO whole"),
        void("INSERT INTO past SELECT 1, count(*) FROM invoice WHERE EXISTS (SELECT * FROM invoice)"),
        on_insert("INSERT INTO past VALUES (to_jsonb(NEW.*))"),
        on_insert("NEW.number := lpad(NEW.id::text, 20, '0') || lpad((NEW.id % 100)::text, 4)"),
        on_insert("PERFORM pg_advisory_xact_lock(NEW.id), lpad(NEW.total::text, 8)"),
        "CREATE UNIQUE INDEX ON invoice (left(md5(id::text), 12), right(id::text, 2), lpad(id::text, 19))".into(),
    ] {
        start_over(&mut db, &invoices("serial", &schema));
        let said = advice(&mut db, ONLINE);
        assert!(!said.contains("left out"), "{schema}\n{said}");
    }
}

#[test]
fn adopt_and_both_plans_refuse_a_key_that_would_be_cut_or_asked_of_its_sequence() {
    let server = Server::shard(5);
    let mut db = server.db();
    let generated = |what| format!("ALTER TABLE invoice ADD g {what} STORED");
    let (cuts, asks) = ("pads or cuts the key", "that sequence would be dropped");
    for (schema, cause) in [
        (
            generated("text GENERATED ALWAYS AS ('INV-' || lpad(id::text, 8, '0'))"),
            "generated column s.invoice.g",
        ),
        (
            generated("text GENERATED ALWAYS AS (upper(left('inv-' || id::text, 20)))"),
            "generated column s.invoice.g",
        ),
        (
            generated("varchar(12) GENERATED ALWAYS AS (id::text)"),
            "generated column s.invoice.g",
        ),
        (
            "CREATE UNIQUE INDEX i ON invoice (substr((id + 1)::text, 1, 10))".into(),
            "index s.i",
        ),
        (on_insert("NEW.number := lpad(NEW.id::text, 8, '0')"), cuts),
        (
            on_insert("NEW.number := right(CAST(NEW.id AS text), 6)"),
            cuts,
        ),
        (on_insert("NEW.number := to_char(NEW.id, 'FM000000')"), cuts),
        (on_insert("NEW.number := NEW.id::varchar(10)"), cuts),
        (
            on_insert("PERFORM pg_advisory_xact_lock(1, NEW.id::bigint)"),
            "advisory lock",
        ),
        (
            on_insert("NEW.total := NEW.id::int"),
            "casts the key to integer",
        ),
        (routine("bigint", "RETURN currval('invoice_id_seq')"), asks),
        (
            routine("bigint", "RETURN setval('invoice_id_seq', 5)"),
            asks,
        ),
        (
            routine(
                "bigint",
                "RETURN nextval(pg_get_serial_sequence('s.invoice', 'id'))",
            ),
            asks,
        ),
        (
            "CREATE VIEW v AS SELECT last_value FROM invoice_id_seq".into(),
            "view s.v uses it",
        ),
        (
            "CREATE TABLE line (of bigint DEFAULT currval('invoice_id_seq'))".into(),
            "column of of table s.line uses it",
        ),
    ] {
        println!("{schema}");
        start_over(&mut db, &invoices("bigserial", &schema));
        for mode in BOTH {
            let row = left_out(&mut db, mode, cause);
            let reasons = row.split_once("this plan. ").unwrap().1;
            for dry_run in [true, false] {
                db.refuses(
                    &format!("SELECT snowflake_adopt('invoice', 'id', NULL, {dry_run})"),
                    reasons,
                );
            }
        }
    }
}

#[test]
fn a_lock_on_two_integers_keeps_the_key_from_widening_until_it_takes_one_bigint() {
    let server = Server::shard(5);
    let mut db = server.db();
    for arguments in ["1, NEW.id", "NEW.id, 1"] {
        let lock = on_insert(&format!("PERFORM pg_advisory_xact_lock({arguments})"));
        start_over(&mut db, &invoices("serial", &lock));
        left_out(&mut db, "", "advisory lock of two integers");
        db.holds("count(statement) = 0 FROM idgen_widening_plan()")
            .run("DROP FUNCTION on_insert CASCADE")
            .run(&on_insert("PERFORM pg_advisory_xact_lock(NEW.id)"));
        run_plan(&mut db, "");
        db.run("INSERT INTO invoice DEFAULT VALUES")
            .holds("max(id) > 2^53 FROM invoice");
    }
}

#[test]
fn a_reference_keeps_the_rules_of_its_domain_if_the_printed_statement_is_run() {
    let server = Server::shard(5);
    let mut db = server.db();
    let lines = r#"
        CREATE DOMAIN present AS int NOT NULL DEFAULT 1; CREATE DOMAIN ref AS present CHECK (VALUE <> 2);
        CREATE TABLE line ("Of" ref REFERENCES invoice); CREATE INDEX ON line (("Of" + 1));
        INSERT INTO invoice DEFAULT VALUES"#;
    for mode in BOTH {
        start_over(&mut db, &invoices("serial", lines));
        let row = left_out(&mut db, mode, "would lose the rules of its domain, s.ref");
        db.run(row.split_once("meanwhile: ").unwrap().1);
        run_plan(&mut db, mode);
        assert_eq!(db.text("INSERT INTO line DEFAULT VALUES RETURNING *"), "1");
        db.fails("INSERT INTO line VALUES (NULL)", "23502");
        db.fails("INSERT INTO line VALUES (2)", "23514");
        db.run(
            "WITH n AS (INSERT INTO invoice DEFAULT VALUES RETURNING id) INSERT INTO line TABLE n",
        );
    }
}

#[test]
fn a_plan_and_a_check_of_a_small_schema_take_little_memory() {
    for edition in Edition::BOTH {
        let server = edition.start(Server::builder());
        let mut db = server.owner();
        db.run("CREATE TABLE t (id serial PRIMARY KEY); SELECT snowflake_next()");
        db.cap_memory(150_000);
        assert!(!statements(&mut db, "online => true").is_empty());
        db.finds(&[]);
    }
}

#[test]
fn a_client_that_asks_the_old_sequence_gets_an_error() {
    let server = Server::shard(5);
    let mut db = server.db();
    let unowned = "ALTER SEQUENCE invoice_id_seq OWNED BY NONE";
    let inherited = "CREATE TABLE old_invoice () INHERITS (invoice)";
    let shared = "CREATE TABLE credit (id bigint PRIMARY KEY DEFAULT nextval('invoice_id_seq'))";
    for (key, more) in [
        ("serial", ""),
        ("bigserial", ""),
        ("serial", unowned),
        ("serial", inherited),
        ("serial", shared),
    ] {
        for mode in BOTH {
            start_over(&mut db, &invoices(key, more));
            assert!(advice(&mut db, mode).starts_with("This plan drops the keys' old sequences"));
            run_plan(&mut db, mode);
            db.run("INSERT INTO invoice DEFAULT VALUES")
                .fails("SELECT currval('invoice_id_seq')", "42P01");
        }
    }

    // A table that keeps its keys also keeps the sequence.
    for mode in BOTH {
        start_over(&mut db, &invoices("serial", shared));
        let arguments = format!("'{{invoice}}', {mode}");
        assert_says(
            &advice(&mut db, &arguments),
            "s.invoice_id_seq is shared, and is dropped only with its last user",
        );
        run_plan(&mut db, &arguments);
        assert_eq!(
            db.text("INSERT INTO credit DEFAULT VALUES RETURNING id"),
            "2"
        );
        db.run("SELECT snowflake_adopt('credit', 'id')")
            .fails("SELECT nextval('invoice_id_seq')", "42P01");
    }
}

#[test]
fn an_index_keeps_the_names_of_its_own_columns() {
    let server = Server::shard(5);
    let mut db = server.db();
    let names = "SELECT indexrelid::regclass, attname FROM pg_index JOIN pg_attribute ON attrelid = indexrelid
                 WHERE indrelid = 'invoice'::regclass ORDER BY indexrelid::regclass::text, attnum";
    let indexes = "CREATE INDEX put_into ON invoice ((id::text), total, id) INCLUDE (id)";
    start_over(&mut db, &invoices("serial", indexes));
    let before = db.text(names);
    run_plan(&mut db, ONLINE);
    assert_eq!(db.text(names), before);
}

/// Each table inherits from the two before it, so there are millions of paths from the first.
#[test]
fn a_web_of_inheritance_is_walked_once() {
    let server = Server::shard(5);
    let mut db = server.db();
    start_over(
        &mut db,
        "CREATE TABLE t0 (id bigserial PRIMARY KEY); CREATE TABLE t1 () INHERITS (t0)",
    );
    for n in 2..40 {
        db.run(&format!(
            "CREATE TABLE t{n} () INHERITS (t{}, t{})",
            n - 1,
            n - 2
        ));
    }
    db.run("ALTER TABLE t39 ADD CHECK (id < 100)");
    assert_says(&advice(&mut db, ONLINE), "t39_id_check of s.t39");
    db.holds("count(statement) = 0 FROM idgen_abort_plan()");
}
