//! What an application's migrations, clean-ups and grants do to everything in its schema.

use harness::{Db, Server};

/// A database of an ordinary role's, in which every kind of generator has been used.
fn application() -> (Server, Db) {
    let server = Server::builder().start();
    server.db().run(
        "CREATE ROLE owner LOGIN; CREATE ROLE app LOGIN; ALTER DATABASE postgres OWNER TO owner;
         SELECT range_create('c'); GRANT EXECUTE ON FUNCTION range_next TO owner, app",
    );
    let mut owner = server.connect("postgres", "owner");
    owner.run(
        "SELECT idgen_set_shard(5); CREATE SEQUENCE s; SELECT snowflake_register('s', 'twitter');
         CREATE TABLE t (a bigint DEFAULT snowflake_next(), b bigint DEFAULT snowflake_next_as('js53'),
                         c bigint DEFAULT snowflake_nextval('s'), d bigint DEFAULT range_next('c'));
         INSERT INTO t DEFAULT VALUES",
    );
    (server, owner)
}

#[test]
fn truncating_and_restarting_all_of_a_schema_touches_nothing_of_ours() {
    const CLEAN_UP: &str = "DO $$ DECLARE statement text; BEGIN
        FOR statement IN
            SELECT format('TRUNCATE %I RESTART IDENTITY', tablename) FROM pg_tables WHERE schemaname = 'public'
            UNION ALL
            SELECT format('ALTER SEQUENCE %I RESTART', sequencename) FROM pg_sequences WHERE schemaname = 'public'
        LOOP EXECUTE statement; END LOOP; END $$";
    let (server, mut owner) = application();
    for mut cleaner in [server.connect("postgres", "owner"), server.db()] {
        let before = owner.text("SELECT a, b, c, d FROM t").replace('|', ", ");
        cleaner.run(CLEAN_UP);
        owner.run("INSERT INTO t DEFAULT VALUES").holds(&format!(
            "a > old_a AND b > old_b AND c > old_c AND d > old_d
             FROM t, (VALUES ({before})) AS old (old_a, old_b, old_c, old_d)"
        ));
    }
    server.db().finds(&[]);
}

#[test]
fn the_owner_can_grant_on_all_tables_and_sequences() {
    let (server, mut owner) = application();
    owner.run("GRANT SELECT ON ALL TABLES IN SCHEMA public TO app; GRANT ALL ON ALL TABLES IN SCHEMA public TO app");
    owner.run("GRANT ALL ON ALL SEQUENCES IN SCHEMA public TO app");
    let mut app = server.connect("postgres", "app");
    app.run("INSERT INTO t DEFAULT VALUES");
    app.fails("TABLE idgen_leases", "42501");
    server.db().finds(&[]);
}

#[test]
fn a_superusers_grant_on_everything_gives_no_way_to_our_state_but_the_functions() {
    let (server, _) = application();
    let (mut admin, mut app) = (server.db(), server.connect("postgres", "app"));
    admin.run("GRANT ALL ON ALL TABLES IN SCHEMA public TO app; GRANT ALL ON ALL SEQUENCES IN SCHEMA public TO app");
    for view in
        admin.all::<String>("SELECT viewname::text FROM pg_views WHERE schemaname = 'public'")
    {
        app.refuses(&format!("DELETE FROM {view}"), "cannot delete from view");
    }
    app.fails(
        "INSERT INTO _idgen.dump VALUES ('generator', '{}')",
        "42501",
    );
    app.fails("SELECT setval('_idgen.ceiling', 1)", "42501");
    admin.finds(&[]);

    admin
        .run("GRANT ALL ON ALL FUNCTIONS IN SCHEMA public TO app")
        .finds(&["warning|role app|it may call the functions that rewind"])
        .run("GRANT ALL ON ALL FUNCTIONS IN SCHEMA _idgen_internal TO app");
    for call in [
        "_idgen_counter_hold('t')",
        "_idgen_counter_bind('t')",
        "_idgen_read_as_owner('t', 'SELECT 1')",
    ] {
        app.fails(&format!("SELECT _idgen_internal.{call}"), "42501");
    }
    admin.run(
        "GRANT UPDATE ON _idgen.ceiling TO app; GRANT EXECUTE ON FUNCTION range_drop TO PUBLIC",
    );
    admin.finds(&[
        "warning|role PUBLIC|it may call the functions that rewind",
        "warning|role app|it may call the functions that rewind",
        "warning|role app|it may change idgen's own tables or sequences",
    ]);
    admin.follow_hints().finds(&[]);
    app.fails("SELECT snowflake_rewind()", "42501");
    app.fails("SELECT range_drop('c')", "42501");
    app.run("INSERT INTO t DEFAULT VALUES");
    admin
        .run("GRANT EXECUTE ON FUNCTION snowflake_rewind(), _idgen_serve TO app")
        .finds(&[]);
}

#[test]
fn a_schema_that_another_made_for_our_state_is_not_trusted() {
    let server = Server::shard(5);
    let mut db = server.db();
    db.run("CREATE ROLE app");
    for schema in ["_idgen", "_idgen_internal"] {
        db.run(&format!("DROP EXTENSION idgen; CREATE SCHEMA {schema} AUTHORIZATION app; CREATE TABLE {schema}.theirs ()"));
        db.fails("CREATE EXTENSION idgen", "42P06");
        db.run(&format!(
            "DROP TABLE {schema}.theirs; CREATE EXTENSION idgen"
        ))
        .holds(&format!(
            "NOT has_schema_privilege('app', '{schema}', 'CREATE')"
        ))
        .holds("NOT has_schema_privilege('app', '_idgen', 'USAGE')");
    }
}

#[test]
fn a_function_that_is_replaced_or_shadowed_is_found() {
    let server = Server::shard(5);
    let mut db = server.db();
    db.run(
        "CREATE OR REPLACE FUNCTION public.uuidv7() RETURNS uuid RETURN gen_random_uuid();
         ALTER FUNCTION snowflake_next() IMMUTABLE",
    );
    db.finds(&[
        "error|public.snowflake_next()|this function of idgen's has been replaced",
        "error|public.uuidv7()|this function of idgen's has been replaced",
    ]);
    db.follow_hints().finds(&[]);

    db.run(
        "CREATE FUNCTION nanoid(size bigint DEFAULT 21) RETURNS text RETURN 'x';
         CREATE SCHEMA legacy; CREATE FUNCTION legacy.ulid() RETURNS text RETURN 'x'",
    );
    let overload = "warning|public.nanoid|another function has this name";
    let shadow = "warning|legacy.ulid|another function has this name";
    db.finds(&[overload]);
    server
        .db()
        .run("SET search_path = legacy, public")
        .finds(&[shadow, overload]);
    db.run("CREATE ROLE app; ALTER ROLE app SET search_path = legacy, public")
        .finds(&[shadow, overload]);
}

#[test]
fn state_whose_sequence_is_gone_is_found() {
    let (server, _) = application();
    let mut db = server.db();
    let sequence = db.text("SELECT seq::regclass FROM _idgen.counters");
    db.run(&format!(
        "DROP TABLE t; DROP SEQUENCE {sequence};
         ALTER EVENT TRIGGER _idgen_forget_dropped DISABLE; DROP SEQUENCE s"
    ));
    db.finds(&[
        "error|c|the counter's sequence is gone",
        "warning|sequence with OID",
    ]);
    db.refuses(
        "SELECT range_next('c')",
        "the sequence of counter \"c\" is gone",
    );
    db.run("SELECT range_drop('c')").follow_hints().finds(&[]);
}

#[test]
fn a_default_that_can_only_fail_is_found() {
    let (server, mut owner) = application();
    owner.run(
        "CREATE DOMAIN tiny_id AS bigint DEFAULT snowflake_next_as('js53, shard=2, sequence=8');
         CREATE TABLE u (a bigint DEFAULT snowflake_next_as('jz53'), b tiny_id,
             c bigint DEFAULT snowflake_next_as(shard_id => 32, layout => 'js53'),
             d bigint DEFAULT snowflake_next_as('js53, time=30'), e text DEFAULT nanoid(0),
             f text DEFAULT 'x' || nanoid(5, id_alphabet('base99')), g text DEFAULT typeid('User'),
             h bigint DEFAULT range_next('nope'), i bigint DEFAULT snowflake_next_as('js53'::varchar))",
    );
    let mut expected: Vec<String> = Vec::new();
    for column in ["a", "b", "c", "d", "e", "f", "g", "h"] {
        assert!(server.db().try_id(&format!(
            "1::bigint FROM (SELECT {}) AS tried (value) WHERE value IS NOT NULL",
            owner.text(&format!(
                "SELECT coalesce(column_default, (SELECT domain_default FROM information_schema.domains WHERE domain_name = 'tiny_id'))
                 FROM information_schema.columns WHERE (table_name, column_name) = ('u', '{column}')"
            ))
        )).is_err());
        expected.push(format!("error|public.u.{column}|its default can only fail"));
    }
    let expected: Vec<&str> = expected.iter().map(String::as_str).collect();
    server.db().finds(&expected);

    owner.run("DROP TABLE u; GRANT INSERT ON t TO app");
    let mut admin = server.db();
    admin
        .run("REVOKE EXECUTE ON FUNCTION range_next FROM app")
        .finds(&[
            "warning|public.t.c|its default can only fail for role app",
            "warning|public.t.d|its default can only fail for role app",
        ]);
    admin.follow_hints().finds(&[]);
    server
        .connect("postgres", "app")
        .run("INSERT INTO t DEFAULT VALUES");
}

#[test]
fn a_sequence_dropped_under_repeatable_read_leaves_no_registration() {
    let server = Server::shard(5);
    let mut dropper = server.db();
    dropper
        .run("CREATE SEQUENCE s")
        .run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
    server.db().run("SELECT snowflake_register('s')");
    dropper
        .run("DROP SEQUENCE s; COMMIT")
        .holds("count(*) = 0 FROM _idgen.generators");
}

#[test]
fn a_generator_outlasts_the_loss_of_its_mark_which_is_found() {
    let (server, mut owner) = application();
    owner.run(
        "SELECT snowflake_register('s', 'twitter', 7); ALTER SEQUENCE s NO MINVALUE NO MAXVALUE",
    );
    owner.holds("shard_id_of(snowflake_nextval('s'), 'twitter') = 7");
    let mut admin = server.db();
    admin.finds(&["warning|public.s|its sequence's bounds do not say its layout"]);
    admin.follow_hints().finds(&[]);
    owner.holds("shard_id_of(snowflake_nextval('s'), 'twitter') = 7");
}
