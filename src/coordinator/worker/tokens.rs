//! The files that keep a lease holder's tokens over a restart. Each is a JSON array of numbers.
//!
//! They are files and not a table for two reasons. The worker is connected to no database. And a
//! copy of a server must not have the latest token, since it lacks the ceilings that were raised
//! after it was made.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use idgen_core::error::{Code, Result};
use pgrx::pg_sys::Oid;

use crate::backup_label;
use crate::shared::LinkKey;

/// A path within the data directory, where the worker runs. Release 0.1.0 put its files here.
const PARENT: &str = "idgen";
/// Holds the token files. A base backup leaves out any folder named `pgsql_tmp`, and pg_rewind
/// removes it. The server itself clears only those that are beside the databases' folders.
const DIRECTORY: &str = "idgen/pgsql_tmp";
/// `load` adds tokens from other links' files only until it has this many.
const MAX_LOADED: usize = 48;

pub struct TokenFile {
    database: Oid,
    /// The suffix of the files that this server wrote itself. It contains the [`backup_label::id`].
    suffix: String,
    path: PathBuf,
}

impl TokenFile {
    pub fn of(link: &LinkKey) -> Self {
        let suffix = format!(".{:016x}.json", backup_label::id());
        let (database, hash) = (link.database.to_u32(), link.stable_hash(&[]));
        let name = format!("{database}-{hash:016x}{suffix}");
        Self {
            database: link.database,
            suffix,
            path: Path::new(DIRECTORY).join(name),
        }
    }

    /// Returns the link's own tokens, and those in its database's other files. The token for its
    /// leases may be in another file if the foreign server was created again, or if 0.1.0 named the
    /// file. A coordinator ignores the tokens that it does not know.
    pub fn load(&self) -> Vec<i64> {
        self.migrate_files_of_0_1_0();
        let mut tokens = read(&self.path);
        for file in files_of(DIRECTORY, self.database) {
            if !file.to_string_lossy().ends_with(&self.suffix) {
                _ = fs::remove_file(file);
                continue;
            }
            for token in read(&file) {
                if tokens.len() < MAX_LOADED && !tokens.contains(&token) {
                    tokens.push(token);
                }
            }
        }
        tokens
    }

    /// Moves the files of 0.1.0 into `DIRECTORY`. Base backups include those files, so any that
    /// this server may not have written itself is deleted.
    fn migrate_files_of_0_1_0(&self) {
        for file in files_of(PARENT, self.database) {
            if may_be_from_a_backup(&file) {
                _ = fs::remove_file(file);
            } else if make_directory().is_ok() {
                let stem = file.file_stem().unwrap_or_default().to_string_lossy();
                let name = format!("{stem}{}", self.suffix);
                _ = fs::rename(&file, Path::new(DIRECTORY).join(name));
            }
        }
    }

    /// Writes the tokens, and returns once they would survive a crash.
    pub fn save(&self, tokens: &[i64]) -> Result<()> {
        let failure = format!("could not write file \"{}\"", self.path.display());
        write(&self.path, tokens).map_err(|error| Code::IO.error(format!("{failure}: {error}")))
    }
}

/// Returns whether a file may have come with a backup. Renaming the backup's label at start-up set
/// the label's ctime, and every file from the backup was written before that.
fn may_be_from_a_backup(file: &Path) -> bool {
    match (fs::metadata(backup_label::PATH), fs::metadata(file)) {
        (Err(error), _) => error.kind() != ErrorKind::NotFound,
        (Ok(label), Ok(file)) => {
            (file.mtime(), file.mtime_nsec()) <= (label.ctime(), label.ctime_nsec())
        }
        (Ok(_), Err(_)) => true,
    }
}

/// Returns a database's token files in `directory`, the most recently written first.
fn files_of(directory: &str, database: Oid) -> Vec<PathBuf> {
    let prefix = format!("{}-", database.to_u32());
    let mut files: Vec<PathBuf> = Vec::new();
    for entry in fs::read_dir(directory).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.starts_with(&prefix) && name.ends_with(".json") {
            files.push(entry.path());
        }
    }
    files.sort_by_cached_key(|file| Reverse(file.metadata().and_then(|it| it.modified()).ok()));
    files
}

/// Returns a file's tokens, or none if it is missing or damaged. We are then a new holder, which is
/// safe but may have to wait for the old lease to expire.
fn read(file: &Path) -> Vec<i64> {
    serde_json::from_slice(&fs::read(file).unwrap_or_default()).unwrap_or_default()
}

fn make_directory() -> io::Result<()> {
    if !Path::new(DIRECTORY).is_dir() {
        fs::create_dir_all(DIRECTORY)?;
        File::open(PARENT)?.sync_all()?;
        File::open(".")?.sync_all()?;
    }
    Ok(())
}

fn write(file: &Path, tokens: &[i64]) -> io::Result<()> {
    make_directory()?;
    let temporary = file.with_extension("tmp");
    let mut out = File::create(&temporary)?;
    out.write_all(&serde_json::to_vec(tokens)?)?;
    out.sync_all()?;
    fs::rename(temporary, file)?;
    File::open(DIRECTORY)?.sync_all()
}

pub fn remove_all(database: Oid) {
    for file in files_of(DIRECTORY, database) {
        _ = fs::remove_file(file);
    }
}
