//! What the data directory says of the base backup that it last started from.

use std::fs;
use std::hash::Hasher;
use std::io::ErrorKind;

use crate::random;

/// What a server renames `backup_label` to when it starts from a backup or after pg_rewind.
pub const PATH: &str = "backup_label.old";

/// Identifies that backup, or returns 0 if there is none. A backup that was taken between
/// `pg_backup_start` and `pg_backup_stop`, as a volume's snapshot is, has all the original's files,
/// but a label of its own.
pub fn id() -> u64 {
    // The names of token files hold this number, so its hash must never change.
    let mut hasher = fnv::FnvHasher::default();
    match fs::read(PATH) {
        Ok(label) => {
            hasher.write(&label);
            hasher.finish()
        }
        Err(error) if error.kind() == ErrorKind::NotFound => 0,
        Err(_) => random::word(),
    }
}

/// Returns the timeline that the backup was taken on. A WAL file's name starts with that.
pub fn timeline() -> Option<u32> {
    let label = fs::read(PATH).ok()?;
    let label = String::from_utf8_lossy(&label);
    u32::from_str_radix(label.split_once("(file ")?.1.get(..8)?, 16).ok()
}
