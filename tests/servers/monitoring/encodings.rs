//! Monitoring answers in databases whose encoding is not UTF-8.

use harness::Server;

use crate::support::calls::NEXT;
use crate::support::monitoring::{MONITORING, OBJECTS};

mod slow {
    use super::*;

    #[test]
    fn monitoring_answers_in_any_encoding_with_any_names() {
        let server = Server::shard(5);
        // Another database on the same shard, whose name the other encodings cannot spell.
        server
            .create_database("other", &["idgen.shard_id = 5"])
            .id(NEXT);
        harness::wait_until("its connection to end", || {
            let rename = "ALTER DATABASE other RENAME TO \"漢😀\"";
            server.db().client.batch_execute(rename).is_ok()
        });
        server.db().run("CREATE ROLE \"漢😀\" LOGIN");
        for (encoding, letters) in [
            ("LATIN1", "äÿ"),
            ("EUC_JP", "あ漢"),
            ("WIN1251", "жя"),
            ("SQL_ASCII", "ä漢"),
        ] {
            server.db().run(&format!(
                "CREATE DATABASE \"{encoding}\" ENCODING '{encoding}' TEMPLATE template0"
            ));
            let mut db = server.connect(encoding, "postgres");
            let name = format!("\"{letters} %s \\ \"\".\"");
            db.run("CREATE EXTENSION idgen")
                .run(&OBJECTS.replace('@', &name))
                .run(
                    "DO $$ BEGIN EXECUTE format('GRANT ALL ON _idgen.ceiling TO %I',
                     (SELECT rolname FROM pg_roles ORDER BY oid DESC LIMIT 1)); END $$",
                )
                .run(&format!("SELECT {NEXT}; {MONITORING}"));
            let findings = db.text("SELECT object, finding FROM idgen_check()");
            assert!(findings.contains(&format!("{name}.t.a")), "{findings}");
            assert!(findings.contains("the same shard number"), "{findings}");
        }
        // Bytes that are no UTF-8, which only SQL_ASCII lets into a name.
        server.connect("SQL_ASCII", "postgres").run(
        r"DO $$ BEGIN
              EXECUTE format('CREATE SEQUENCE %1$I; CREATE TABLE t (%1$I int DEFAULT snowflake_next())', E'\xff');
              PERFORM snowflake_register(quote_ident(E'\xff')::regclass), idgen_health(), idgen_check();
          END $$"
    );
        server.db().run(MONITORING);
    }
}
