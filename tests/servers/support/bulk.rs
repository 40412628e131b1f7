//! Making objects by the thousand.

use harness::{Builder, Db};

/// For a server that makes thousands of objects. It has no autovacuum and next to no log either.
pub fn without_fsync(builder: Builder) -> Builder {
    builder.set("fsync = off\nautovacuum = off\nlog_min_messages = fatal")
}

/// Runs PL/pgSQL for each `n` from 1 to `count`. Now and then it commits, to give up its locks.
pub fn repeat(db: &mut Db, count: usize, body: &str) {
    db.run(&format!(
        "DO $$ BEGIN FOR n IN 1..{count} LOOP {body}; IF n % 100 = 0 THEN COMMIT; END IF; END LOOP; END $$"
    ));
}
