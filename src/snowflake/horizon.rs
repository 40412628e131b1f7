//! The database's horizon, in `_idgen.horizon`. `ids/snowflake/horizon.rs` says what it is for.

use pgrx::pg_sys::Oid;

use crate::extension_schema::ExtensionSchema;
use crate::ids::error::Result;
use crate::ids::snowflake::{Encoding, Horizon, HorizonHost};
use crate::pg::sequence::{Open, Reserved};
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
    /// `None` under the script of a release that had no horizon. `standbys` is the deadline of the
    /// call that needs it.
    pub fn find(standbys: StandbyWait) -> Result<Option<Self>> {
        let Some(sequence) = ExtensionSchema::state_relation("horizon") else {
            return Ok(None);
        };
        let database = catalog::database();
        let horizon = shared::horizon_slot(&HorizonKey { database, sequence })?;
        // Once the floor is known, DDL on the sequence holds nobody up.
        let open = match horizon.floor_ms() {
            Some(_) => Open::without_waiting(sequence)?,
            None => Some(Open::new(sequence)?),
        };
        if let Some(open) = open {
            // Nobody else can write while our own transaction has replaced the sequence's file.
            if let [replaced @ .., _] = open.read_every_version()?.as_slice() {
                for stored in replaced {
                    horizon.observe(Encoding::Time.decode(*stored));
                }
            }
            open.read_with(|found| horizon.observe(Encoding::Time.decode(found.last_value)))?;
        }
        Ok(Some(Self {
            sequence,
            horizon,
            standbys,
        }))
    }

    /// A horizon that a rollback could drop covers nothing.
    fn open(&self) -> Option<Open> {
        let open = Open::without_waiting(self.sequence).ok()??;
        if open.is_new() { None } else { Some(open) }
    }

    fn lock(&self) -> Result<Reserved> {
        let sequence = Open::new(self.sequence)?.reserved()?;
        Ok(sequence.encoded(Encoding::Time))
    }
}

impl HorizonHost for HorizonHandle {
    type Sequence = Reserved;

    fn horizon(&self) -> &Horizon {
        &self.horizon
    }

    fn clock_ms(&self) -> i64 {
        clock::now_ms()
    }

    fn read(&self) -> Option<i64> {
        Some(Encoding::Time.decode(self.open()?.read().ok()?.last_value))
    }

    fn try_lock(&self) -> Option<Reserved> {
        let mut sequence = self.open()?.reserve(false).ok()??;
        sequence.standbys = self.standbys;
        Some(sequence.encoded(Encoding::Time))
    }
}

/// A named generator that has not been used since the server started goes on after this time.
pub fn floor_ms(schema: ExtensionSchema) -> Result<i64> {
    // A standby must not remember a floor that its primary may yet rewind.
    if transaction::is_on_standby() {
        let found = Open::new(schema.relation("horizon")?)?.read()?;
        return Ok(Encoding::Time.decode(found.last_value));
    }
    let handle = HorizonHandle::find(StandbyWait::start())?;
    Ok(handle.and_then(|it| it.horizon.floor_ms()).unwrap_or(0))
}

pub fn advance(past_ms: i64) -> Result<()> {
    match HorizonHandle::find(StandbyWait::start())? {
        Some(handle) => handle.horizon.advance(handle.lock()?, past_ms),
        None => Ok(()),
    }
}

pub fn rewind(latest_ms: i64) -> Result<()> {
    match HorizonHandle::find(StandbyWait::start())? {
        Some(handle) => handle.horizon.rewind(handle.lock()?, latest_ms),
        None => Ok(()),
    }
}
