use std::path::Path;
use std::process::Command;

use harness::{Installation, Server, output};

use crate::{files, in_repository, is_updating};

#[test]
fn results_and_error_texts_are_as_expected() {
    let server = Server::shard(5);
    let folder = Path::new(server.host());
    // The servers' user may not be able to read the checkout.
    output(Command::new("cp").arg("-r").arg(in_repository("tests/sql/regress")).arg(folder.join("input")));
    output(Command::new("chmod").args(["-R", "a+rX"]).arg(folder.join("input")));

    let prefix = &server.installation.prefix;
    let mut regress = Installation::as_server_user(prefix.join("lib/pgxs/src/test/regress/pg_regress"));
    regress.current_dir(folder).args(["--inputdir=input", "--load-extension=idgen", "--host", server.host()]);
    regress.arg("--bindir").arg(prefix.join("bin"));
    let scripts = files("tests/sql/regress/sql", "sql");
    let run = regress.args(scripts.iter().map(|script| script.file_stem().unwrap())).output().unwrap();

    if is_updating() {
        output(
            Command::new("cp").arg("-rT").arg(folder.join("results")).arg(in_repository("tests/sql/regress/expected")),
        );
        return;
    }
    let diffs = std::fs::read_to_string(folder.join("regression.diffs")).unwrap_or_default();
    assert!(
        run.status.success(),
        "{}{}{diffs}",
        String::from_utf8_lossy(&run.stdout),
        String::from_utf8_lossy(&run.stderr)
    );
}
