//! Stores the database's horizon in `_idgen.horizon`. `core/src/snowflake/horizon.rs` explains it.

use idgen_core::error::Result;
use idgen_core::snowflake::{Encoding, Horizon, HorizonHost};
use pgrx::pg_sys::Oid;

use super::encoded_sequence::EncodedSequence;
use crate::extension;
use crate::pg::sequence::OpenSequence;
use crate::pg::shared_memory::Pinned;
use crate::pg::wal::StandbyWait;
use crate::pg::{catalog, clock, transaction};
use crate::shared::{self, HorizonKey};

pub struct HorizonHandle {
    sequence: Oid,
    horizon: Pinned<Horizon>,
    standbys: StandbyWait,
}

impl HorizonHandle {
    /// Pins the database's horizon, and updates it from its sequence. `standbys` is the deadline of
    /// the call that needs the horizon.
    pub fn find(standbys: StandbyWait) -> Result<Self> {
        let sequence = extension::state_relation("horizon")?;
        let database = catalog::database();
        let horizon = shared::horizon_slot(&HorizonKey { database, sequence })?;
        // Wait for DDL on the sequence only if the floor is not known yet.
        let open = match horizon.floor_ms() {
            Some(_) => OpenSequence::without_waiting(sequence)?,
            None => Some(OpenSequence::new(sequence)?),
        };
        if let Some(open) = open {
            // Also read the files that this transaction has replaced. Nobody else can write to
            // them, because the DDL that replaced them still holds its lock.
            if let [replaced @ .., _] = open.read_every_version()?.as_slice() {
                for stored in replaced {
                    horizon.observe(Encoding::Time.decode(*stored));
                }
            }
            open.read_with(|found| horizon.observe(Encoding::Time.decode(found.last_value)))?;
        }
        Ok(Self {
            sequence,
            horizon,
            standbys,
        })
    }

    /// Opens the sequence without waiting. Returns `None` if that fails, or if this transaction
    /// created the sequence, because a rollback would lose what we store in it.
    fn open(&self) -> Option<OpenSequence> {
        let open = OpenSequence::without_waiting(self.sequence).ok()??;
        if open.is_new() { None } else { Some(open) }
    }

    fn lock(&self) -> Result<EncodedSequence> {
        let sequence = OpenSequence::new(self.sequence)?.lock()?;
        Ok(EncodedSequence(sequence, Encoding::Time))
    }
}

impl HorizonHost for HorizonHandle {
    type Sequence = EncodedSequence;

    fn horizon(&self) -> &Horizon {
        &self.horizon
    }

    fn clock_ms(&self) -> i64 {
        clock::now_ms()
    }

    fn read(&self) -> Option<i64> {
        Some(Encoding::Time.decode(self.open()?.read().ok()?.last_value))
    }

    fn try_lock(&self) -> Option<EncodedSequence> {
        let mut sequence = self.open()?.try_lock(false).ok()??;
        sequence.standbys = self.standbys;
        Some(EncodedSequence(sequence, Encoding::Time))
    }
}

/// Returns the horizon's floor. A named generator that has not been used since the server started
/// issues only IDs dated after this time.
pub fn floor_ms() -> Result<i64> {
    // A standby must not cache the floor, because its primary may yet rewind it.
    if transaction::is_on_standby() {
        let found = OpenSequence::new(extension::state_relation("horizon")?)?.read()?;
        return Ok(Encoding::Time.decode(found.last_value));
    }
    let handle = HorizonHandle::find(StandbyWait::start())?;
    Ok(handle.horizon.floor_ms().unwrap_or(0))
}

pub fn advance(past_ms: i64) -> Result<()> {
    let handle = HorizonHandle::find(StandbyWait::start())?;
    handle.horizon.advance(handle.lock()?, past_ms)
}

pub fn rewind(latest_ms: i64) -> Result<()> {
    let handle = HorizonHandle::find(StandbyWait::start())?;
    handle.horizon.rewind(handle.lock()?, latest_ms)
}
