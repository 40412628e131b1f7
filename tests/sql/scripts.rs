//! The files under `sql/`, and the scripts that are made of them.

use std::process::Command;

use harness::output;

use crate::{files, in_repository, read};

fn sources(folders: &[&str]) -> Vec<String> {
    let mut paths: Vec<String> = Vec::new();
    for folder in folders {
        for file in files(&format!("sql/{folder}"), "sql") {
            paths.push(format!(
                "sql/{folder}/{}",
                file.file_name().unwrap().display()
            ));
        }
    }
    paths.sort_by_key(|path| path.rsplit('/').next().unwrap().to_owned());
    paths
}

#[test]
fn the_script_of_0_1_0_is_as_it_was_released() {
    let printed = output(Command::new("sha256sum").arg(in_repository("sql/idgen--0.1.0.sql")));
    assert!(
        printed.starts_with("dd0ebd24f70d6f48d3a4f7bf4a1d52f6cc6e234f3e54b8f3a2c151441ba992fd")
    );
}

#[test]
fn the_update_script_is_made_of_the_current_files() {
    let joined = output(Command::new(in_repository("scripts/join-sql")).arg("update"));
    assert!(
        joined == read("sql/idgen--0.1.0--0.2.0.sql"),
        "run make sql"
    );
}

#[test]
fn the_library_embeds_every_file_of_the_install_script_in_order() {
    let library = read("src/install_script.rs");
    let embedded = library
        .split('"')
        .filter_map(|text| text.strip_prefix("../"));
    assert_eq!(
        embedded.collect::<Vec<&str>>(),
        sources(&["common", "native"])
    );
}

#[test]
fn no_line_of_sql_is_over_100_columns() {
    let mut too_long: Vec<String> = Vec::new();
    for path in sources(&["common", "native", "portable", "update"]) {
        for (at, line) in read(&path).lines().enumerate() {
            if line.chars().count() > 100 {
                too_long.push(format!("{path}:{}", at + 1));
            }
        }
    }
    assert_eq!(too_long, [""; 0]);
}
