//! What the extension makes public.

use harness::Server;

use crate::support::surface::{MEMBERS, public_surface, surface};
use crate::{assert_same_text, in_repository, is_updating, read};

#[test]
fn the_public_surface_is_the_pinned_one() {
    let (file, found) = (
        in_repository("tests/sql/surface.txt"),
        public_surface(&Server::shard(1), "postgres").concat(),
    );
    if is_updating() {
        std::fs::write(&file, &found).unwrap();
    }
    assert_same_text(&found, &std::fs::read_to_string(file).unwrap());
}

#[test]
fn the_users_schema_has_only_what_the_reference_lists() {
    let server = Server::shard(1);
    let names: Vec<String> = server.db().all(
        "SELECT proname::text FROM pg_proc WHERE pronamespace = 'public'::regnamespace
         UNION SELECT relname::text FROM pg_class WHERE relnamespace = 'public'::regnamespace",
    );
    assert!(names.len() > 50);
    let reference = read("docs/reference.md");
    for name in names {
        let is_listed = ['(', '`'].map(|end| reference.contains(&format!("`{name}{end}")));
        assert!(is_listed.contains(&true), "{name}");
    }
}

#[test]
fn default_privileges_add_nothing_to_the_surface() {
    let server = Server::shard(1);
    server
        .db()
        .run("CREATE ROLE app")
        .run("CREATE DATABASE lavish");
    let mut db = server.connect("lavish", "postgres");
    for kind in ["TABLES", "SEQUENCES", "FUNCTIONS"] {
        db.run(&format!(
            "ALTER DEFAULT PRIVILEGES GRANT ALL ON {kind} TO app"
        ));
    }
    db.run("CREATE EXTENSION idgen; SELECT range_create('orders')");
    assert_eq!(surface(&server, "lavish"), surface(&server, "postgres"));
    db.holds("NOT has_sequence_privilege('app', seq, 'USAGE, UPDATE') FROM _idgen.counters");
}

#[test]
fn every_public_object_has_a_comment_and_every_definer_a_search_path() {
    let server = Server::shard(1);
    let mut db = server.db();
    db.run(MEMBERS);
    let uncommented = "SELECT pg_describe_object(classid, objid, 0) FROM member
        WHERE classid <> 'pg_type'::regclass AND pg_describe_object(classid, objid, 0) !~ '_idgen'
          AND obj_description(objid, classid::regclass::name) IS NULL";
    assert_eq!(db.text(uncommented), "");
    db.holds("bool_and(coalesce('search_path=pg_catalog, pg_temp' = ANY (proconfig), false)) FROM pg_proc JOIN member ON objid = oid WHERE prosecdef");
}

#[test]
fn installation_refuses_a_schema_with_any_of_our_names() {
    let server = Server::shard(1);
    let mut db = server.db();
    let names: Vec<String> = db
        .run(MEMBERS)
        .all("SELECT DISTINCT proname::text FROM pg_proc JOIN member ON objid = oid WHERE pronamespace = 'public'::regnamespace");
    db.run("DROP EXTENSION idgen");
    for name in names {
        let report = db.fails(
            &format!(
                "CREATE FUNCTION public.{name}(point) RETURNS int RETURN 1; CREATE EXTENSION idgen"
            ),
            "42723",
        );
        assert!(report.contains("SCHEMA"), "{report}");
    }
}

#[test]
fn it_works_in_its_own_schema_with_an_empty_search_path_and_leaves_nothing_behind() {
    let server = Server::shard(1);
    let mut db = server.db();
    db.run(
        r#"DROP EXTENSION idgen; CREATE SCHEMA "My ids"; CREATE EXTENSION idgen SCHEMA "My ids"; SET search_path = ''"#,
    );
    db.run(
        r#"CREATE TABLE public.a (id bigserial); CREATE TABLE public.b (id bigint GENERATED ALWAYS AS IDENTITY);
        SELECT "My ids".snowflake_adopt('public.a', 'id'), "My ids".snowflake_adopt('public.b', 'id', 'js53');
        INSERT INTO public.a DEFAULT VALUES; INSERT INTO public.b DEFAULT VALUES;
        SELECT "My ids".range_create('c'), "My ids".range_next('c'), "My ids".range_alter('c', step => 5)"#,
    );
    db.holds(
        r#""My ids".created_between(id, now() - interval '1 minute', 'infinity') FROM public.a"#,
    );
    db.holds(r#""My ids".idgen_health() ->> 'status' = 'ok' AND (SELECT count(*) = 3 FROM "My ids".idgen_status)"#);
    db.run(r#"SELECT "My ids".snowflake_revert('public.a', 'id'), "My ids".snowflake_revert('public.b', 'id')"#);
    db.run(r#"DROP EXTENSION idgen; DROP SCHEMA "My ids""#);
}

#[test]
fn the_version_is_the_same_everywhere() {
    let version = env!("CARGO_PKG_VERSION");
    Server::shard(1).db().holds(&format!(
        "extversion = '{version}' AND idgen_version() = extversion FROM pg_extension WHERE extname = 'idgen'"
    ));
}
