//! What several files of tests share.

pub mod plans;
pub mod surface;

use std::path::PathBuf;

pub use harness::in_repository;

pub fn read(path: &str) -> String {
    std::fs::read_to_string(in_repository(path)).unwrap()
}

pub fn is_updating() -> bool {
    std::env::var_os("UPDATE_EXPECTED").is_some()
}

/// The files of a folder that have an extension, in order.
pub fn files(folder: &str, extension: &str) -> Vec<PathBuf> {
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
pub fn assert_same_text(found: &str, expected: &str) {
    let mut pairs = found.lines().zip(expected.lines());
    assert_eq!(pairs.find(|(found, expected)| found != expected), None);
    assert_eq!(found.len(), expected.len());
}
