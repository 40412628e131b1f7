//! The portable edition in PGlite, which is PostgreSQL compiled to WebAssembly.

use harness::{Installation, PORTABLE_SCRIPT, output};

use crate::application::node;
use crate::programs::read;

/// Prints each case with what it gives, as `cases.txt` writes them.
const PROGRAM: &str = "
    const { PGlite } = require('@electric-sql/pglite');
    const [script, ...expressions] = process.argv.slice(1);
    (async () => {
        const db = new PGlite();
        await db.exec(require('fs').readFileSync(script, 'utf8'));
        await db.exec(`SELECT idgen_set_shard(5); SET timezone = 'UTC';
            CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_next(), u uuid UNIQUE DEFAULT idgen_uuidv7(),
                            js bigint UNIQUE DEFAULT snowflake_next_as('js53'), code varchar(3) DEFAULT 'x');
            INSERT INTO t SELECT FROM generate_series(1, 5000); ALTER TABLE t ALTER code SET DEFAULT nanoid(4)`);
        for (const expression of expressions) {
            const outcome = await db.query(`SELECT (${expression})::text AS value`)
                .then((result) => result.rows[0].value ?? 'NULL', (error) => error.code);
            console.log(`${expression} => ${outcome}`);
        }
        await db.close();
    })();";

#[test]
fn pglite_runs_the_script_and_passes_the_cases() {
    let folder = Installation::scratch();
    let script = folder.path().join("idgen-portable.sql");
    std::fs::write(&script, &*PORTABLE_SCRIPT).unwrap();
    let file = read("tests/sql/cases.txt");
    let mut cases: Vec<&str> = file
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .collect();
    cases.push("SELECT count(*) FROM t => 5000");
    cases.push("SELECT array_agg(u ORDER BY id) = array_agg(u ORDER BY u) FROM t => true");
    cases.push("SELECT object FROM idgen_check() => public.t.code");
    let expressions = cases.iter().map(|case| case.split_once(" => ").unwrap().0);
    let printed = output(node("").args(["-e", PROGRAM]).arg(script).args(expressions));
    assert_eq!(
        printed
            .lines()
            .zip(&cases)
            .find(|(found, case)| found != *case),
        None
    );
    assert_eq!(printed.lines().count(), cases.len());
}
