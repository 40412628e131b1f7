//! The scripts in `regress/`, which `make installcheck` runs too.

use std::path::Path;
use std::process::Command;

use harness::{Installation, Release, Server, output};

use crate::{in_repository, is_updating};

/// As in `make installcheck`, since a hint in the expected output names it.
const DATABASE: &str = "idgen_regression";

/// Runs the scripts that a schedule names, in a database that has the extension at `version`.
fn run_schedule(server: &Server, schedule: &Path, version: &str) -> Result<(), String> {
    server
        .db()
        .run(&format!("CREATE DATABASE {DATABASE} TEMPLATE template0"));
    let create = format!("CREATE EXTENSION idgen VERSION '{version}'");
    server.connect(DATABASE, "postgres").run(&create);

    // The servers' user may not be able to read the checkout.
    let folder = Path::new(server.host());
    let input = folder.join("input");
    output(
        Command::new("cp")
            .arg("-r")
            .arg(in_repository("tests/sql/regress"))
            .arg(&input),
    );
    std::fs::copy(schedule, input.join("schedule")).unwrap();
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
    let schedule = in_repository("tests/sql/regress/schedule");
    let result = run_schedule(&server, &schedule, env!("CARGO_PKG_VERSION"));
    if is_updating() {
        let results = Path::new(server.host()).join("results");
        let expected = in_repository("tests/sql/regress/expected");
        output(Command::new("cp").arg("-rT").arg(results).arg(expected));
    } else if let Err(report) = result {
        panic!("{report}");
    }
}

/// A hint is advice, and may get better. All else is as the release expected it, which is in
/// `tests/released/` where it is no longer what this release expects.
#[test]
fn the_library_passes_the_tests_of_each_release_under_its_script() {
    Release::all().iter().for_each(assert_passes_its_tests);
}

fn assert_passes_its_tests(release: &Release) {
    let server = Server::builder().start();
    let report = run_schedule(&server, &release.path("schedule"), &release.version).err();
    let without_hints = |file: &Path| -> Vec<String> {
        let text = std::fs::read_to_string(file).unwrap_or_else(|_| panic!("{report:?}"));
        let lines = text.lines().filter(|line| !line.starts_with("HINT:"));
        lines.map(String::from).collect()
    };
    for line in release.read("schedule").lines() {
        let Some(test) = line.strip_prefix("test: ") else {
            continue;
        };
        let mut expected = release.path(&format!("expected/{test}.out"));
        if !expected.exists() {
            expected = in_repository(&format!("tests/sql/regress/expected/{test}.out"));
        }
        let result = Path::new(server.host()).join(format!("results/{test}.out"));
        assert!(
            without_hints(&result) == without_hints(&expected),
            "{test}: {}",
            report.unwrap_or_default()
        );
    }
}
