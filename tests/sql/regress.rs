//! The scripts in `regress/`, which `make installcheck` runs too.

use std::path::Path;
use std::process::Command;

use harness::{Installation, Server, output};

use crate::{in_repository, is_updating};

/// As in `make installcheck`, since a hint in the expected output names it.
const DATABASE: &str = "idgen_regression";

fn run_schedule(server: &Server) -> Result<(), String> {
    server
        .db()
        .run(&format!("CREATE DATABASE {DATABASE} TEMPLATE template0"));
    server
        .connect(DATABASE, "postgres")
        .run("CREATE EXTENSION idgen");

    // The servers' user may not be able to read the checkout.
    let folder = Path::new(server.host());
    let input = folder.join("input");
    output(
        Command::new("cp")
            .arg("-r")
            .arg(in_repository("tests/sql/regress"))
            .arg(&input),
    );
    output(Command::new("chmod").args(["-R", "a+rX"]).arg(&input));

    let pgxs = server.installation.pg_config("--pgxs");
    let program = pgxs.replace("makefiles/pgxs.mk", "test/regress/pg_regress");
    let run = Installation::as_server_user(program)
        .current_dir(folder)
        .args([
            "--inputdir=input",
            "--use-existing",
            "--host",
            server.host(),
        ])
        .args(["--dbname", DATABASE])
        .args(["--bindir", &server.installation.pg_config("--bindir")])
        .arg("--schedule")
        .arg(input.join("schedule"))
        .output()
        .unwrap();
    if run.status.success() {
        return Ok(());
    }
    let diffs = std::fs::read_to_string(folder.join("regression.diffs")).unwrap_or_default();
    let printed = [run.stdout, run.stderr].concat();
    Err(format!("{}{diffs}", String::from_utf8_lossy(&printed)))
}

#[test]
fn results_and_error_texts_are_as_expected() {
    let server = Server::builder().start();
    let result = run_schedule(&server);
    if is_updating() {
        let results = Path::new(server.host()).join("results");
        let expected = in_repository("tests/sql/regress/expected");
        output(Command::new("cp").arg("-rT").arg(results).arg(expected));
    } else if let Err(report) = result {
        panic!("{report}");
    }
}
