//! The files that keep a lease holder's tokens over a restart: a JSON array of numbers each.
//!
//! Files and not a table, since the worker is in no database, and a standby must not have the
//! primary's latest token.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use pgrx::pg_sys::Oid;

use crate::ids::error::{Code, Result};
use crate::pg::shared_memory::Key;
use crate::shared::LinkKey;

/// In the data directory, which is the worker's current one.
const DIRECTORY: &str = "idgen";
/// Tokens from other links' files are added up to this many in all.
const MAX_LOADED: usize = 48;

fn file_of(link: &LinkKey) -> PathBuf {
    Path::new(DIRECTORY).join(format!(
        "{}-{:016x}.json",
        link.database.to_u32(),
        link.hash().finish()
    ))
}

/// The most recently written come first.
fn files_of(database: Oid) -> Vec<PathBuf> {
    let prefix = format!("{}-", database.to_u32());
    let Ok(entries) = fs::read_dir(DIRECTORY) else {
        return Vec::new();
    };
    let mut files: Vec<PathBuf> = Vec::new();
    for entry in entries.flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.starts_with(&prefix) && name.ends_with(".json") {
            files.push(entry.path());
        }
    }
    files.sort_by_cached_key(|file| {
        std::cmp::Reverse(file.metadata().and_then(|it| it.modified()).ok())
    });
    files
}

/// With no file, or a damaged one, we are a new holder: slower to start, and as safe.
fn read(file: &Path) -> Vec<i64> {
    serde_json::from_slice(&fs::read(file).unwrap_or_default()).unwrap_or_default()
}

/// The link's own tokens, and those of its database's other files. One of them may hold its leases
/// under a foreign server that has been made anew, or under the name that 0.1.0 gave the file. A
/// token means nothing to a coordinator that does not have it.
pub fn load(link: &LinkKey) -> Vec<i64> {
    let mut tokens = read(&file_of(link));
    for token in files_of(link.database).iter().flat_map(|file| read(file)) {
        if tokens.len() < MAX_LOADED && !tokens.contains(&token) {
            tokens.push(token);
        }
    }
    tokens
}

/// Returns once the tokens would outlive a crash.
pub fn save(link: &LinkKey, tokens: &[i64]) -> Result<()> {
    let file = file_of(link);
    write(&file, tokens).map_err(|error| {
        Code::IO.error(format!(
            "could not write file \"{}\": {error}",
            file.display()
        ))
    })
}

fn write(file: &Path, tokens: &[i64]) -> io::Result<()> {
    if !Path::new(DIRECTORY).is_dir() {
        fs::create_dir_all(DIRECTORY)?;
        File::open(".")?.sync_all()?;
    }
    let draft = file.with_extension("tmp");
    let mut out = File::create(&draft)?;
    out.write_all(&serde_json::to_vec(tokens)?)?;
    out.sync_all()?;
    fs::rename(draft, file)?;
    File::open(DIRECTORY)?.sync_all()
}

pub fn remove_all(database: Oid) {
    for file in files_of(database) {
        _ = fs::remove_file(file);
    }
}
