//! Recipes in the manual that claim more than their examples show, in both editions.

use harness::{Edition, PORTABLE_SCRIPT, Server};

use crate::read;

/// A page's block of code, from some text in it to its end.
fn block(page: &str, start: &str) -> String {
    let page = read(page);
    page[page.find(start).unwrap()..]
        .split("```")
        .next()
        .unwrap()
        .into()
}

#[test]
fn invoice_numbers_have_no_gaps_under_concurrent_writers_and_rollbacks() {
    let insert = block("docs/which-id.md", "WITH taken AS");
    for edition in Edition::BOTH {
        let server = edition.start(Server::builder());
        let mut db = server.owner();
        db.run(&block("docs/which-id.md", "CREATE TABLE invoice_number"));
        std::thread::scope(|scope| {
            for _ in 0..6 {
                let (mut writer, insert) = (server.owner(), &insert);
                scope.spawn(move || {
                    for n in 0..60 {
                        let insert =
                            insert.replace("42, 2027", &format!("{}, {}", n % 2, 2027 + n / 30));
                        writer.run("BEGIN").run(&insert).run(if n % 3 == 0 {
                            "ROLLBACK"
                        } else {
                            "COMMIT"
                        });
                    }
                });
            }
        });
        assert_eq!(
            db.text("SELECT min(number), max(number), count(*) FROM invoice GROUP BY tenant, year"),
            ["1|60|60"; 4].join("\n")
        );
    }
}

#[test]
fn a_domain_gives_every_query_its_layout() {
    for edition in Edition::BOTH {
        let server = edition.start(Server::builder());
        let mut db = server.owner();
        db.run(&block("docs/queries.md", "CREATE DOMAIN tag_id"));
        let assert_decodes = |db: &mut harness::Db| {
            db.run("INSERT INTO tag SELECT FROM generate_series(1, 50); SET enable_seqscan = off")
                .holds(
                    "bool_and((tag_shard(id), tag_time(id)) = (5, timestamp_of(id, 'js53'))
                          AND tag_between(id, now() - interval '1 hour', 'infinity'))
                 AND tag_shard(max(id)) = 5 FROM tag",
                );
            let plan = db.text("EXPLAIN SELECT FROM tag WHERE tag_between(id, now(), now())");
            assert!(plan.contains("Index Cond"), "{plan}");
            db.finds(&[]);
        };
        assert_decodes(&mut db);
        db.run("CREATE TABLE label (tag tag_id DEFAULT NULL REFERENCES tag); INSERT INTO label DEFAULT VALUES")
            .holds("tag IS NULL FROM label");

        if edition == Edition::Portable {
            assert_decodes(db.run(&PORTABLE_SCRIPT));
            server.db().run("CREATE EXTENSION idgen");
            assert_decodes(&mut server.db());
        }
        let plan = db.text("EXPLAIN SELECT FROM tag WHERE timestamp_of(id) >= now()");
        assert!(plan.contains("Index Cond"), "{plan}");
    }
}
