//! The files under `sql/`, and the scripts that are made of them.

use std::process::Command;

use harness::output;

use crate::{in_repository, read};

/// Every source file under `sql/`, as the manifest would write it.
fn sources() -> Vec<String> {
    let mut find = Command::new("find");
    find.current_dir(in_repository("sql")).args([
        "-name", "*.sql", "!", "-name", "idgen--*", "-printf", "%P\\n",
    ]);
    let paths: Vec<String> = output(&mut find).lines().map(String::from).collect();
    assert!(paths.len() > 50);
    paths
}

#[test]
fn the_manifest_lists_every_file() {
    let manifest = read("sql/manifest");
    for path in sources() {
        // These go around the portable script, and around a restore.
        if !path.starts_with("wrapper/") && !path.ends_with("-dump.sql") {
            assert!(manifest.contains(&format!("\n{path} ")), "{path}");
        }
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
