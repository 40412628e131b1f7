//! What `snowflake_adopt` refuses and takes over, and what a plan leaves to a person.

use harness::Server;

use crate::support::plans::{advice, assert_says, run_plan, server, start_over, statements};

#[test]
fn what_would_fail_the_next_insert_is_refused_found_and_named_in_the_plan() {
    let server = Server::shard(5);
    let mut db = server.db();
    let by_id = "CREATE TABLE t (id bigserial PRIMARY KEY) PARTITION BY";
    let plain = "CREATE TABLE t (id bigserial PRIMARY KEY);";
    for (schema, cause) in [
        (
            format!("{plain} ALTER TABLE t ADD CHECK (id < 2147483647)"),
            "check constraint t_id_check of s.t",
        ),
        (
            format!(
                "{plain} ALTER TABLE t ADD CHECK (id IS NULL OR NOT 2 * id > 10 ^ 9 OR id BETWEEN -9 AND 9)"
            ),
            "check constraint t_id_check of s.t",
        ),
        (
            format!("{plain} CREATE INDEX i ON t ((id::int))"),
            "index s.i",
        ),
        (
            format!("{plain} ALTER TABLE t ADD g bigint GENERATED ALWAYS AS (id * 1000) STORED"),
            "generated column s.t.g",
        ),
        (
            format!(
                "{plain} CREATE DOMAIN d AS bigint CHECK (VALUE <= 99); CREATE DOMAIN e AS d;
                 CREATE TABLE c (t_id e REFERENCES t)"
            ),
            "d_check of the domain of s.c.t_id",
        ),
        (
            format!(
                "{by_id} RANGE (id); CREATE TABLE p PARTITION OF t FOR VALUES FROM (MINVALUE) TO (1000000)"
            ),
            "the partitions of s.t",
        ),
        (
            format!("{by_id} LIST (id); CREATE TABLE p PARTITION OF t FOR VALUES IN (1, NULL)"),
            "the partitions of s.t",
        ),
        (
            format!("{by_id} RANGE (id); CREATE TABLE p PARTITION OF t (CHECK (id < 99)) DEFAULT"),
            "p_id_check of s.p",
        ),
        (
            format!(
                "{plain} CREATE TABLE c (t_id bigint REFERENCES t) PARTITION BY RANGE ((t_id / 10));
                 CREATE TABLE p PARTITION OF c FOR VALUES FROM (0) TO (5)"
            ),
            "the partitions of s.c",
        ),
        (
            format!("{plain} CREATE TABLE c (t_id int REFERENCES t)"),
            "s.c.t_id (integer)",
        ),
        (
            format!("{plain} ALTER TABLE t ADD g int GENERATED ALWAYS AS (id + 1) STORED"),
            "s.t.g (integer)",
        ),
    ] {
        start_over(&mut db, &schema);
        let refusal = db.refuses("SELECT snowflake_adopt('t', 'id')", cause);
        assert_says(&refusal, "idgen_migration_plan(ARRAY['s.t']::regclass[])");
        let is_curable = cause.ends_with("(integer)");
        if !is_curable {
            assert_says(&advice(&mut db, ""), cause);
            assert_eq!(statements(&mut db, ""), [""; 0]);
        }

        db.run("ALTER TABLE t ALTER id SET DEFAULT snowflake_next()")
            .finds(&["error|s.t.id|"]);
        assert_says(&db.findings(), cause);
        let insert = match schema.contains("TABLE c") {
            true => "WITH n AS (INSERT INTO t DEFAULT VALUES RETURNING id) INSERT INTO c TABLE n",
            false => "INSERT INTO t DEFAULT VALUES",
        };
        assert!(db.client.batch_execute(insert).is_err(), "{schema}");
        if is_curable {
            run_plan(&mut db, "");
            db.run(insert).finds(&[]);
        }
    }
}

#[test]
fn what_lets_a_snowflake_in_is_not_refused_and_no_function_of_the_users_is_run() {
    let server = Server::shard(5);
    let mut db = server.db();
    start_over(
        &mut db,
        "CREATE SEQUENCE calls;
         CREATE FUNCTION f(bigint, int) RETURNS bool IMMUTABLE LANGUAGE plpgsql
             AS 'BEGIN RETURN nextval(''s.calls'') > 0; END';
         CREATE OPERATOR < (FUNCTION = f, LEFTARG = bigint, RIGHTARG = int);
         CREATE TABLE t (id bigserial, n int, CHECK (id > 0), CHECK (id < 9 OR n IS NULL),
                         CHECK (id OPERATOR(s.<) 5), CHECK (f(id, 1)), CHECK (id / 1024 % 8192 = 5),
                         g int GENERATED ALWAYS AS (id % 16) STORED) PARTITION BY RANGE (id);
         CREATE TABLE old PARTITION OF t (CHECK (id < 1000)) FOR VALUES FROM (1) TO (1000);
         CREATE TABLE new PARTITION OF t FOR VALUES FROM (1000) TO (MAXVALUE)
             PARTITION BY RANGE (n);
         CREATE TABLE closed PARTITION OF new (CHECK (id < 2000)) FOR VALUES FROM (0) TO (1);
         CREATE TABLE open PARTITION OF new DEFAULT",
    );
    db.run("SELECT snowflake_adopt('t', 'id')")
        .finds(&[])
        .holds("NOT is_called FROM calls")
        .run("INSERT INTO t DEFAULT VALUES");
}

#[test]
fn another_makers_generator_is_taken_over_above_its_ids() {
    let server = Server::shard(5);
    let mut db = server.db();
    // Each has the shape of the original, and runs a little ahead of the clock.
    let ms = "(extract(epoch FROM clock_timestamp()) * 1000 + 400)::bigint";
    for (layout, parameter, argument, body) in [
        (
            "instagram",
            "",
            "",
            format!("({ms} - 1314220021721) << 23 | (8191 << 10) | (nextval('s.q') % 1024)"),
        ),
        ("mastodon", "text", "'t'", format!("{ms} << 16 | 65535")),
        (
            "pgedge",
            "regclass",
            "'s.q'",
            format!("setval($1, ({ms} - 1672531200000) << 22 | (1023 << 12))"),
        ),
    ] {
        for way in ["adopt", "false", "true"] {
            start_over(
                &mut db,
                &format!(
                    "CREATE SEQUENCE q;
                     CREATE FUNCTION theirs({parameter}) RETURNS bigint LANGUAGE sql
                         AS $$ SELECT {body} $$;
                     CREATE TABLE t (id bigint PRIMARY KEY DEFAULT theirs({argument}), is_new bool)"
                ),
            );
            db.refuses("SELECT snowflake_adopt('t', 'id')", "pass their layout");
            assert_says(&advice(&mut db, ""), "pass their layout");
            let steps = match way {
                "adopt" => vec![format!("SELECT snowflake_adopt('t', 'id', '{layout}')")],
                online => statements(&mut db, &format!("NULL, '{layout}', {online}")),
            };
            db.run("INSERT INTO t (is_new) VALUES (false)")
                .refuses("SELECT snowflake_adopt('t', 'id', 'js53')", "has reached");
            assert_says(&advice(&mut db, "layout => 'js53'"), "It has reached");
            for step in steps {
                db.run(&step);
            }
            db.run("DROP FUNCTION theirs; INSERT INTO t (is_new) VALUES (true)")
                .holds("array_agg(is_new ORDER BY id) = '{f,t}' FROM t");
        }
    }
}

#[test]
fn a_plan_names_what_only_a_person_can_judge() {
    let server = Server::shard(5);
    let mut db = server.db();
    start_over(
        &mut db,
        r#"CREATE TABLE companies (id serial PRIMARY KEY, number serial, size int);
           CREATE TABLE notes (company_id int, "parentCompanyId" int, company_ids int[],
                               subject_id int, subject_type text, author_id int, paid int,
                               wide_company_id bigint, tied_company_id int REFERENCES companies);
           CREATE FUNCTION size_of(int) RETURNS int LANGUAGE sql
               AS 'SELECT size FROM companies WHERE id = $1';
           CREATE FUNCTION check_it(p_company_id int) RETURNS bool LANGUAGE sql AS 'SELECT true';
           CREATE FUNCTION last_one() RETURNS bigint LANGUAGE sql
               AS 'SELECT lastval() FROM companies';
           CREATE FUNCTION twice(n int) RETURNS int LANGUAGE sql AS 'SELECT 2 * n';
           CREATE POLICY mine ON companies USING (id = current_setting('my.id')::int)"#,
    );
    let said = advice(&mut db, "");
    for words in [
        "s.companies.number numbers itself, but is not a key",
        "s.notes.company_id (integer) looks like a reference to s.companies.id",
        "s.notes.\"parentCompanyId\" (integer) looks like a reference to s.companies.id",
        "s.notes.company_ids (integer[]) looks like",
        "s.notes.subject_id (integer) looks like a polymorphic reference, with subject_type",
        "s.notes.author_id (integer) looks like a reference, but",
        "Function s.size_of(integer) takes or returns an integer",
        "Function s.check_it(integer) takes",
        "Function s.last_one() may ask a sequence",
        "policy mine on s.companies has a cast to integer",
        "Hibernate",
    ] {
        assert_says(&said, words);
    }
    assert_eq!(said.lines().count(), 11, "{said}");
    assert!(!advice(&mut db, "'{companies}'").contains("author_id"));
    assert_says(&advice(&mut db, "'{notes}'"), "no serial or identity key");

    db.run(
        "ALTER TABLE companies ADD CONSTRAINT big CHECK (size > 9) NOT VALID;
         CREATE PUBLICATION feed FOR TABLE companies",
    );
    let said = advice(&mut db, "online => true");
    for words in [
        "moves to the end of its table: s.companies.id",
        "its constraint big, which is NOT VALID",
        "is published by feed",
        "ALTER TABLE s.companies ADD IF NOT EXISTS idgen_new_id bigint",
    ] {
        assert_says(&said, words);
    }
}

#[test]
fn the_backfill_fires_no_trigger_of_the_users_whoever_runs_it() {
    let server = server();
    server.db().run(
        "CREATE ROLE granted LOGIN; GRANT CREATE ON SCHEMA public TO granted;
         GRANT SET ON PARAMETER session_replication_role TO granted",
    );
    for (role, disabled) in [
        ("postgres", "trigger always and trigger replica"),
        ("granted", "trigger always and trigger replica"),
        ("owner", "trigger always and trigger touch"),
    ] {
        let mut db = server.connect("postgres", role);
        db.run(
            "CREATE TABLE t (id serial PRIMARY KEY, touched bool); INSERT INTO t DEFAULT VALUES;
             CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql
                 AS 'BEGIN NEW.touched := true; RETURN NEW; END';
             CREATE TRIGGER touch BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION touch();
             CREATE TRIGGER always BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION touch();
             CREATE TRIGGER replica BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION touch();
             ALTER TABLE t ENABLE ALWAYS TRIGGER always, ENABLE REPLICA TRIGGER replica",
        );
        assert_says(
            &db.text("SELECT note FROM idgen_migration_plan(online => true)"),
            &format!("Each batch disables {disabled} until"),
        );
        run_plan(&mut db, "online => true");
        assert_says(&db.notices(), "public.t: 1 of 1 pages filled");
        db.holds("touched IS NULL FROM t")
            .holds("string_agg(tgenabled::text, '' ORDER BY tgname) = 'ARO' FROM pg_trigger WHERE tgrelid = 't'::regclass")
            .holds("current_setting('session_replication_role') = 'origin'")
            .run("DROP TABLE t; DROP FUNCTION touch");
    }
}

#[test]
fn a_swap_refuses_if_a_step_was_missed_or_the_schema_has_changed() {
    let server = Server::shard(5);
    let mut db = server.db();
    for (missed, change, cause) in [
        ("VALIDATE CONSTRAINT idgen", "", "have not been filled"),
        ("CONCURRENTLY", "", "have not been built"),
        ("<no step>", "CREATE INDEX ON t (n, id)", "has changed"),
        (
            "<no step>",
            "CREATE PROCEDURE p() LANGUAGE sql AS 'INSERT INTO t VALUES (1, 2)'",
            "has changed",
        ),
        ("<no step>", "GRANT SELECT ON v TO PUBLIC", "has changed"),
        ("<no step>", "INSERT INTO w VALUES (9e18)", "has reached"),
        ("<no step>", "", "has not been widened"),
    ] {
        start_over(
            &mut db,
            "CREATE TABLE t (id serial PRIMARY KEY, n int); INSERT INTO t DEFAULT VALUES;
             CREATE TABLE w (id bigserial PRIMARY KEY); CREATE TABLE c (w_id int REFERENCES w);
             CREATE VIEW v AS SELECT id FROM t JOIN c ON w_id = n",
        );
        let plan = statements(&mut db, "online => true");
        let swap = plan.iter().position(|s| s.contains("RENAME")).unwrap();
        for statement in plan[..swap].iter().filter(|s| !s.contains(missed)) {
            db.run(statement);
        }
        // The key of `w` is wide, so its step comes after the swap of what refers to it.
        let step = match cause {
            "has reached" | "has not been widened" => plan.last().unwrap(),
            _ => &plan[swap],
        };
        db.run(change).refuses(step, cause);
        db.run("DELETE FROM w; DROP PROCEDURE IF EXISTS p");
        run_plan(&mut db, "online => true");
        db.holds("pg_typeof(id) = 'bigint'::regtype AND id = 1 FROM t");
    }
}

#[test]
fn a_saved_online_plan_that_has_run_adds_no_shadow_again() {
    let server = Server::shard(5);
    let mut db = server.db();
    start_over(&mut db, "CREATE TABLE t (id serial PRIMARY KEY)");
    let plan = statements(&mut db, "online => true");
    plan.iter().for_each(|step| _ = db.run(step));
    let adding = plan.iter().find(|s| s.contains("ADD COLUMN")).unwrap();
    db.refuses(adding, "already wide");
    db.finds(&[]);
}

#[test]
fn a_plan_takes_a_layout_and_refuses_bad_arguments() {
    let server = server();
    server
        .db()
        .run("CREATE TABLE theirs (id serial PRIMARY KEY)");
    let mut db = server.connect("postgres", "owner");
    db.run(
        "CREATE TABLE t (id smallserial PRIMARY KEY) PARTITION BY HASH (id); CREATE VIEW v AS SELECT;
         CREATE TABLE p PARTITION OF t FOR VALUES WITH (MODULUS 1, REMAINDER 0)",
    );
    for (arguments, sqlstate) in [
        ("'{theirs}'", "42501"),
        ("'{v}'", "42809"),
        ("'{999999999}'", "42809"),
        ("'{t,NULL}'", "22023"),
        ("layout => 'nope'", "22023"),
        ("online => NULL", "22023"),
    ] {
        db.fails(
            &format!("SELECT idgen_migration_plan({arguments})"),
            sqlstate,
        );
    }
    db.refuses("SELECT idgen_migration_plan('{p}')", "is a partition");
    assert_eq!(statements(&mut db, "'{}'"), [""; 0]);
    run_plan(&mut db, "layout => 'js53'");
    db.run("INSERT INTO t DEFAULT VALUES")
        .holds("shard_id_of(id, 'js53') = 5 AND id < 2^53 FROM t")
        .holds(
            "bool_and(pg_get_expr(adbin, adrelid) = 'snowflake_next_as(''js53''::text)')
                FROM pg_attrdef WHERE adrelid::regclass::text IN ('t', 'p')",
        );
}

mod slow {
    use super::*;

    #[test]
    fn a_key_that_a_plan_cannot_move_is_named_first_and_the_others_move() {
        let server = server();
        let mut db = server.db();
        db.run("GRANT CREATE ON DATABASE postgres TO owner");
        let (both, online) = (&["false", "true"][..], &["true"][..]);
        for (modes, more, cause) in [
            (
                both,
                "RESET ROLE; CREATE VIEW v AS TABLE t",
                "has another owner",
            ),
            (
                both,
                "RESET ROLE; CREATE TABLE c (r int REFERENCES t)",
                "its table has another owner",
            ),
            (
                both,
                "CREATE TABLE o (id int); CREATE TABLE c () INHERITS (t, o)",
                "from two tables",
            ),
            (
                both,
                "CREATE VIEW v AS TABLE t; CREATE TABLE c (r v)",
                "cannot make it anew",
            ),
            (
                both,
                "CREATE INDEX ON t USING brin (id int4_bloom_ops)",
                "operator class",
            ),
            (
                both,
                "RESET ROLE; CREATE PUBLICATION p FOR TABLE t WHERE (id > 0)",
                "publication",
            ),
            (
                both,
                "ALTER TABLE t ALTER id DROP DEFAULT; DROP SEQUENCE t_id_seq;
             ALTER TABLE t ALTER id ADD GENERATED ALWAYS AS IDENTITY;
             CREATE VIEW v AS SELECT currval('t_id_seq')",
                "view s.v uses it",
            ),
            (
                both,
                "CREATE INDEX i ON t (n, id); ALTER INDEX i DEPENDS ON EXTENSION plpgsql",
                "its DEPENDS ON EXTENSION",
            ),
            (both, "CREATE POLICY p ON t USING (int4lt(id, 5))", "takes a bigint"),
            (both, "CREATE INDEX ON t (n, int4range(id, id + 1))", "takes a bigint"),
            (both, "ALTER TABLE t ADD CHECK (date '2020-01-01' + id > '2020-01-01')", "takes a bigint"),
            (
                both,
                "RESET ROLE; CREATE SCHEMA IF NOT EXISTS auth;
                 CREATE OR REPLACE FUNCTION auth.uid() RETURNS bigint RETURN 1;
                 CREATE POLICY p ON t USING (id = auth.uid())",
                "USAGE on the schema auth",
            ),
            (
                both,
                "RESET ROLE; CREATE TABLE u (id int PRIMARY KEY); ALTER TABLE t ADD FOREIGN KEY (id) REFERENCES u",
                "REFERENCES on s.u",
            ),
            (
                both,
                "RESET ROLE; CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN END';
                 REVOKE ALL ON FUNCTION f FROM PUBLIC; CREATE TRIGGER f AFTER UPDATE OF id ON t EXECUTE FUNCTION f()",
                "EXECUTE on s.f()",
            ),
            (both, "CREATE TABLE c (r t)", "has the type of s.t"),
            (
                online,
                "CREATE TABLE c (r int REFERENCES t) PARTITION BY HASH (r)",
                "partition key",
            ),
            (
                online,
                "ALTER TABLE t ADD g text GENERATED ALWAYS AS (id::text) STORED",
                "generated",
            ),
            (
                online,
                "CREATE MATERIALIZED VIEW m AS TABLE t",
                "WITH NO DATA",
            ),
            (
                online,
                "ALTER TABLE t ADD UNIQUE (id, n) DEFERRABLE",
                "deferrable",
            ),
            (
                online,
                "ALTER TABLE t ADD idgen_new_id text",
                "there is one already",
            ),
            (
                online,
                "CREATE VIEW v AS SELECT a FROM t AS x (a, b)",
                "by their position",
            ),
            (
                online,
                "ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY",
                "BYPASSRLS",
            ),
            (
                online,
                "CREATE TRIGGER \"~z\" BEFORE UPDATE ON t FOR EACH ROW
                 EXECUTE FUNCTION suppress_redundant_updates_trigger()",
                "must be the last",
            ),
        ] {
            for mode in modes {
                db.run("RESET ROLE; DROP PUBLICATION IF EXISTS p; DROP SCHEMA IF EXISTS s CASCADE")
                    .run("SET ROLE owner");
                start_over(
                    &mut db,
                    "CREATE TABLE t (id serial PRIMARY KEY, n int); CREATE TABLE free (id serial)",
                );
                db.run(more).run("SET ROLE owner");
                let arguments = format!("online => {mode}");
                let said = advice(&mut db, &arguments);
                assert_says(&said, "s.t.id is left out of this plan");
                assert_says(&said, cause);
                run_plan(&mut db, &arguments);
                db.run("INSERT INTO free DEFAULT VALUES")
                    .holds("id > 2^53 FROM free")
                    .holds("pg_typeof((NULL::t).id) = 'int'::regtype");
            }
        }
    }
}
