//! The server as its lease holder sees it, with the file that keeps the holder's tokens.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::*;

use crate::ids::error::{Code, Result};
use crate::ids::lease::{Lease, Site, Wishes};
use crate::pg::shared::{self, LinkKey, LinkSlot, Pinned, segment};
use crate::pg::{clock, leases, random};

/// In the data directory, which is the worker's current one. A file and not a table, since the
/// worker is in no database, and a standby must not have the primary's latest token.
const DIRECTORY: &str = "idgen";

pub struct Server {
    pub key: LinkKey,
    pub link: Pinned<LinkSlot>,
}

impl Server {
    fn token_file(&self) -> PathBuf {
        // FNV-1a, which no release will change. Two links that met in one file would only cost
        // each other a wait after a crash.
        let names = [self.key.server.as_str(), "\0", self.key.namespace.as_str()].concat();
        let hash = names.bytes().fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| {
            (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
        });
        Path::new(DIRECTORY).join(format!("{}-{hash:016x}.json", u32::from(self.key.database)))
    }

    /// With no file, or a damaged one, we are a new holder: slower to start, and as safe.
    pub fn saved_tokens(&self) -> Vec<i64> {
        fs::read(self.token_file())
            .ok()
            .and_then(|json| serde_json::from_slice(&json).ok())
            .unwrap_or_default()
    }

    pub fn remove_tokens(&self) {
        fs::remove_file(self.token_file()).ok();
    }

    fn write_tokens(&self, tokens: &[i64]) -> io::Result<()> {
        if !Path::new(DIRECTORY).is_dir() {
            fs::create_dir_all(DIRECTORY)?;
            File::open(".")?.sync_all()?;
        }
        let (file, draft) = (self.token_file(), self.token_file().with_extension("tmp"));
        let mut out = File::create(&draft)?;
        out.write_all(&serde_json::to_vec(tokens)?)?;
        out.sync_all()?;
        fs::rename(draft, file)?;
        File::open(DIRECTORY)?.sync_all()
    }
}

impl Site for Server {
    type Lease = Pinned<Lease>;

    fn clock_ms(&self) -> i64 {
        clock::now_ms()
    }

    fn monotonic_ms(&self) -> i64 {
        clock::monotonic_ms()
    }

    fn duration_ms(&self) -> i64 {
        self.link.state.with(|state| state.lease_duration_ms)
    }

    fn wishes(&self) -> &Wishes {
        &self.link.wishes
    }

    fn lease(&mut self, shard: i32) -> Result<Pinned<Lease>> {
        leases::slot(self.link.id, shard)
    }

    fn run(&self) -> i64 {
        shared::instance() as i64
    }

    fn issued_through_ms(&self) -> i64 {
        let generators = segment()
            .generators
            .all(|key| key.database == self.key.database);
        let positions = generators
            .iter()
            .filter_map(|(key, slot)| slot.guard.position_ms(&key.layout));
        positions.fold(segment().evicted_through_ms.load(Acquire), i64::max)
    }

    fn new_token(&mut self) -> i64 {
        random::word() as i64
    }

    fn save_tokens(&mut self, tokens: &[i64]) -> Result<()> {
        self.write_tokens(tokens).map_err(|error| {
            Code::IO.error(format!(
                "could not write file \"{}\": {error}",
                self.token_file().display()
            ))
        })
    }
}
