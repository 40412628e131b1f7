//! A sequence whose file is damaged.

use crate::support::calls::{NEXT, VALUE};
use crate::support::issuers::{NAMED, issuers, server_with_issuers};

#[test]
fn a_damaged_page_gives_an_error_and_is_not_written() {
    let mut server = server_with_issuers();
    let mut files: Vec<std::path::PathBuf> = Vec::new();
    for (next, sequence) in issuers(&server) {
        let path: String = server
            .db()
            .run(&format!("SELECT {next}"))
            .one(&format!("SELECT pg_relation_filepath('{sequence}')"));
        files.push(server.data().join(path));
    }
    server.stop();
    for file in &files {
        std::fs::write(file, [0; 8192]).unwrap();
    }
    server.start();
    let mut db = server.db();
    for call in [
        NEXT,
        NAMED,
        VALUE,
        "range_claim('c', 1)",
        "range_advance('c', 1)",
        "snowflake_advance(1)",
        "snowflake_rewind('s')",
    ] {
        let report = db.fails(&format!("SELECT {call}"), "XX001");
        assert!(report.contains("bad magic number in sequence"), "{report}");
    }
    db.holds("idgen_health() ->> 'status' = 'error'");
    db.run("TABLE idgen_status; TABLE idgen_counters");
    server.stop();
    for file in &files {
        assert!(std::fs::read(file).unwrap() == [0; 8192]);
    }
}
