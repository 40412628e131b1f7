//! The recipe for Supabase in docs/portable.md, with its CLI, and with Prisma Client.

use harness::{PORTABLE_SCRIPT, output};

use crate::application::client;
use crate::browser::assert_ids_survive;
use crate::hosted::Hosted;
use crate::programs::read;

const INSERT: &str = "INSERT INTO photo DEFAULT VALUES RETURNING id";

/// The page's first two blocks of SQL, with idgen in `schema`.
fn project(schema: &str) -> Hosted {
    let page = read("docs/portable.md");
    let mut blocks = page
        .split("```pgsql\n")
        .skip(1)
        .map(|rest| rest.split("```").next().unwrap());
    let migration = format!("{}{}", blocks.next().unwrap(), blocks.next().unwrap())
        .replace("idgen;", &format!("{schema};"))
        .replace("idgen.", &format!("{schema}."))
        .replace("SCHEMA idgen", &format!("SCHEMA {schema}"))
        .replace("-- the contents of idgen-portable.sql", &PORTABLE_SCRIPT);
    let hosted = Hosted::start();
    hosted.write("supabase/migrations/20260101000000_idgen.sql", &migration);
    supabase(&hosted, "push");
    hosted
}

fn supabase(hosted: &Hosted, arguments: &str) -> String {
    let url = format!(
        "postgresql://postgres@localhost/postgres?host={}&sslmode=disable",
        hosted.server.host()
    );
    output(
        hosted
            .tool("supabase")
            .arg("db")
            .args(arguments.split(' '))
            .args([&format!("--remote={url}"), "--yes"]),
    )
}

/// `db dump` runs a script in a container of Docker's. We have it print that, and run it here.
fn dump(hosted: &Hosted, options: &str) -> String {
    let script = supabase(hosted, &format!("dump {options}--dry-run"));
    let path = format!(
        "{}:/usr/bin:/bin",
        hosted.server.installation.pg_config("--bindir")
    );
    output(
        client("bash", hosted.server.host())
            .env("PATH", path)
            .args(["-c", &script]),
    )
}

#[test]
fn a_push_and_a_reset_install_it_and_the_api_gets_none_of_its_functions() {
    for schema in ["idgen", "extensions"] {
        let hosted = project(schema);
        hosted.as_anon().one::<i64>(INSERT);
        hosted.assert_works_in(schema);
        supabase(&hosted, "reset");
        hosted.as_anon().one::<i64>(INSERT);
        hosted.assert_works_in(schema);
        hosted
            .server
            .db()
            .holds("NOT EXISTS (SELECT FROM pg_proc WHERE pronamespace = 'public'::regnamespace)");
    }
}

/// Supabase's API has the database build the JSON, as this does.
#[test]
fn ids_survive_the_json_that_the_database_builds_for_the_api() {
    let hosted = project("idgen");
    let api = |id: Option<&str>| {
        match id {
        Some(id) => hosted.as_anon().text(&format!("DELETE FROM comment WHERE id = '{id}' RETURNING id")),
        None => hosted.as_anon().run(INSERT).text(
            "WITH c AS (INSERT INTO comment (photo_id) SELECT id FROM photo, generate_series(1, 200) RETURNING *)
             SELECT json_build_object('id', photo_id, 'comments', json_agg(c)) FROM c GROUP BY photo_id",
        ),
    }
    };
    assert_ids_survive(api, &mut hosted.server.db(), "comment", "photo_id");
}

#[test]
fn its_dump_loads_under_the_default_privileges_and_ids_go_on() {
    for schema in ["idgen", "public"] {
        let (old, new) = (project(schema), Hosted::start());
        old.server.db().run(&format!(
            "SELECT {schema}.snowflake_advance_as('js53', {schema}.snowflake_min(now() + '1 hour', 'js53'))"
        ));
        let last: i64 = old
            .server
            .db()
            .run("SET idgen.max_clock_lead = -1")
            .one(INSERT);
        new.server.psql("postgres", &dump(&old, ""));
        new.as_anon().fails(INSERT, "55000");
        new.assert_works_in(schema);
        // The data's dump sets session_replication_role, as Supabase lets the owner do.
        let data = format!("\\connect postgres admin\n{}", dump(&old, "--data-only "));
        new.server.psql("postgres", &data);
        assert!(
            new.server
                .db()
                .run("SET idgen.max_clock_lead = -1")
                .one::<i64>(INSERT)
                > last
        );
    }
}

#[test]
fn prisma_client_inserts_and_reads_the_id_exactly() {
    let hosted = project("idgen");
    hosted.write(
        "schema.prisma",
        r#"generator client {
             provider = "prisma-client-js"
             output = "client"
           }
           datasource db {
             provider = "postgresql"
           }
           model photo {
             id BigInt @id @default(dbgenerated("idgen.snowflake_next_as('js53'::text)"))
             public_id String? @default(dbgenerated("idgen.nanoid()"))
           }"#,
    );
    // Only Prisma Migrate needs that engine, and the CLI would download it.
    output(
        hosted
            .tool("prisma")
            .env("PRISMA_SCHEMA_ENGINE_BINARY", "/bin/false")
            .arg("generate"),
    );
    let printed = output(hosted.node().args([
        "-e",
        "const adapter = new (require('@prisma/adapter-pg').PrismaPg)({});
         const prisma = new (require('./client').PrismaClient)({ adapter });
         prisma.photo.create({ data: {} })
             .then((photo) => console.log(`${photo.id}|${photo.public_id}`)).finally(() => prisma.$disconnect());",
    ]));
    assert_eq!(
        printed.trim_end(),
        hosted.server.db().text("SELECT * FROM photo")
    );
    hosted.assert_works_in("idgen");
}
