//! The files under `sql/`, and the scripts that are made of them.

use std::process::Command;

use harness::{Release, output};

use crate::{in_repository, read};

/// Every file in a folder under `sql/`, as the manifest would write it.
fn sources() -> Vec<String> {
    let mut find = Command::new("find");
    find.current_dir(in_repository("sql")).args([
        "-mindepth",
        "2",
        "-type",
        "f",
        "-printf",
        "%P\\n",
    ]);
    let paths: Vec<String> = output(&mut find).lines().map(String::from).collect();
    assert!(paths.len() > 50);
    paths
}

#[test]
fn the_script_of_each_release_is_as_it_was_released() {
    for release in Release::all() {
        let mut check = Command::new("sha256sum");
        check.current_dir(in_repository(".")).arg("--check");
        output(check.arg(release.path("script.sha256")));
    }
}

#[test]
fn the_update_script_is_made_of_the_current_files() {
    let joined = output(Command::new(in_repository("scripts/join-sql")).arg("update"));
    let (old, new) = (Release::latest().version, env!("CARGO_PKG_VERSION"));
    assert!(
        joined == read(&format!("sql/idgen--{old}--{new}.sql")),
        "run make sql"
    );
}

#[test]
fn the_manifest_lists_every_file() {
    let manifest = read("sql/manifest");
    for path in sources() {
        let listed = match path.split('/').collect::<Vec<&str>>()[..] {
            ["updates", _step, name] => format!("updates/@step@/{name}"),
            // These go around the portable script.
            ["wrapper", _] => continue,
            _ => path,
        };
        assert!(manifest.contains(&format!("\n{listed} ")), "{listed}");
    }
}

#[test]
fn no_line_of_sql_is_over_100_columns() {
    let mut too_long: Vec<String> = Vec::new();
    for path in sources() {
        for (at, line) in read(&format!("sql/{path}")).lines().enumerate() {
            if line.chars().count() > 100 {
                too_long.push(format!("{path}:{}", at + 1));
            }
        }
    }
    assert_eq!(too_long, [""; 0]);
}
