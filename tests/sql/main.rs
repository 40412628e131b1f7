//! What can be shown in SQL on one running server. These run on every supported version.
//! With `UPDATE_EXPECTED=1`, the files that hold expected output are written instead of compared.

mod application;
mod arguments;
mod docs;
mod editions;
mod generated_calls;
mod installing;
mod pasted;
mod plan;
mod plan_cases;
mod plan_dependents;
mod portable;
mod privileges;
mod regress;
mod released;
mod scripts;
mod set_shard;
mod shard_ops;
mod signatures;
mod surface;
mod time_conditions;
mod time_conditions_in_use;

use std::path::{Path, PathBuf};

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn read(path: &str) -> String {
    std::fs::read_to_string(in_repository(path)).unwrap()
}

fn is_updating() -> bool {
    std::env::var_os("UPDATE_EXPECTED").is_some()
}

/// The files of a folder that have an extension, in order.
fn files(folder: &str, extension: &str) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(in_repository(folder))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let mut files: Vec<PathBuf> = entries
        .filter(|path| path.extension().is_some_and(|found| found == extension))
        .collect();
    files.sort();
    assert!(!files.is_empty());
    files
}

/// Names the first line that differs, where `assert_eq!` would print both texts whole.
#[track_caller]
fn assert_same_text(found: &str, expected: &str) {
    let mut pairs = found.lines().zip(expected.lines());
    assert_eq!(pairs.find(|(found, expected)| found != expected), None);
    assert_eq!(found.len(), expected.len());
}
