//! What a database has from where it came: whether it is a copy that would issue its original's
//! IDs, and what an earlier release let it store.

use idgen_core::error::{Code, Result};
use idgen_core::snowflake::Layout;
use pgrx::pg_sys::{GucSource, Oid};
use serde::{Deserialize, Serialize};

use crate::pg::call::{Call, Text, export};
use crate::pg::guc_record::Record;
use crate::pg::{catalog, transaction, wal};
use crate::{backup_label, extension, settings};

export! { note_restore, note_installation, needs_coordinator, accept_layout }

/// What we know of where this database came from. It is stored as the comment on `_idgen.dump`,
/// which rolls back with its transaction, and which no dump or publication carries.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Provenance {
    /// The number that the database of a restored dump had.
    dumped_number: Option<i32>,
    /// Whether the database of a restored dump took its counters from a coordinator.
    had_coordinator: bool,
    /// Whether `idgen_set_shard` has been called here.
    is_numbered: bool,
    /// The base backup that the server had started from at that call, or when idgen was installed.
    known_backup: Option<u64>,
    /// The named generators that came with a copy, and still have the shards of the original's.
    copied_generators: Vec<u32>,
    /// Whether those came with a restore. Taking `dumped_number` then frees them.
    are_generators_restored: bool,
    /// Layouts that are likely mistakes, and that an earlier release let this database store.
    accepted_layouts: Vec<String>,
}

impl Provenance {
    fn read() -> Result<Self> {
        let comment = catalog::comment(extension::state_relation("dump")?);
        Ok(serde_json::from_str(&comment.unwrap_or_default()).unwrap_or_default())
    }

    fn change(change: impl FnOnce(&mut Self)) -> Result<()> {
        catalog::lock_database_settings();
        let mut provenance = Self::read()?;
        change(&mut provenance);
        let comment = serde_json::to_string(&provenance).expect("it has no map");
        catalog::set_comment(extension::state_relation("dump")?, &comment);
        Ok(())
    }
}

/// Fails if this database is a copy that nobody has given a number since.
///
/// A server that was started from a base backup stays on that backup's timeline. A standby that is
/// promoted moves to a later one, and cannot be told from a failover.
pub fn check_is_no_copy() -> Result<()> {
    if transaction::is_on_standby() {
        return Ok(());
    }
    let provenance = Provenance::read()?;
    let is_new_backup = provenance
        .known_backup
        .is_some_and(|known| known != backup_label::id());
    let detail = if is_new_backup && backup_label::timeline() == Some(wal::timeline()) {
        "Its server was started from a base backup, so the original may issue the same IDs."
    } else if !provenance.is_numbered
        && provenance.dumped_number.is_some()
        && provenance.dumped_number == settings::shard_id()
        && Record::of(c"idgen.shard_id").source == GucSource::PGC_S_DATABASE
    {
        "It was restored from a dump, and has the shard number of the database that was dumped."
    } else {
        return Ok(());
    };
    Err(Code::NOT_SET_UP
        .error("this database is a copy, and idgen_set_shard() has not been called in it")
        .detail(detail)
        .hint(format!(
            "Run SELECT {}.idgen_set_shard(N). Pass the original's number only if the original issues no more IDs.",
            extension::quoted_schema_name()
        )))
}

/// Records the named generators that a copy must not use, since the original may.
pub fn note_copied_generators(sequences: impl Iterator<Item = Oid>) -> Result<()> {
    Provenance::change(|it| {
        it.copied_generators = sequences.map(Oid::to_u32).collect();
        it.are_generators_restored = false;
    })
}

pub fn is_copied_generator(sequence: Oid) -> Result<bool> {
    let copied = Provenance::read()?.copied_generators;
    Ok(copied.contains(&sequence.to_u32()))
}

/// Records that someone has chosen a named generator's shard.
pub fn note_registration(sequence: Oid) -> Result<()> {
    if !is_copied_generator(sequence)? {
        return Ok(());
    }
    let sequence = sequence.to_u32();
    Provenance::change(|it| it.copied_generators.retain(|other| *other != sequence))
}

/// Records that someone has chosen this database's number. Choosing that of a dump's original says
/// that the original issues no more IDs.
pub fn note_number_was_set(number: Option<i64>) -> Result<()> {
    Provenance::change(|provenance| {
        if provenance.are_generators_restored && number == provenance.dumped_number.map(i64::from) {
            provenance.copied_generators.clear();
        }
        provenance.is_numbered = true;
        provenance.known_backup = Some(backup_label::id());
    })
}

/// Fails if a restore has lost `idgen.coordinator`. The database's own copy of a counter would
/// then give the values that the coordinator has already given.
pub fn check_may_use_own_counters() -> Result<()> {
    if Record::of(c"idgen.coordinator").source != GucSource::PGC_S_DEFAULT
        || !Provenance::read()?.had_coordinator
    {
        return Ok(());
    }
    Err(Code::NOT_SET_UP
        .error("this database was restored from a shard's dump, and idgen.coordinator is not set")
        .detail("Its own counters would give values that its coordinator has already given.")
        .hint(format!(
            "Run ALTER DATABASE {} SET idgen.coordinator to the foreign server, and reconnect. \
             To use this database's own counters, set it to ''.",
            catalog::quoted_database_name()
        )))
}

/// Returns whether a dump of this database must say that it has a coordinator.
fn needs_coordinator(_: &Call) -> Result<bool> {
    Ok(settings::coordinator().is_some() || check_may_use_own_counters().is_err())
}

/// `generators` is a JSON array of the restored sequences that have shards of their own.
fn note_restore(
    call: &Call,
    number: Option<i32>,
    had_coordinator: Option<bool>,
    generators: Option<Text>,
) -> Result<()> {
    const MAX_BYTES: usize = 1 << 20;
    catalog::check_superuser(&call.name())?;
    let json = generators.map_or(Ok("[]".into()), |json| json.to_str_within(MAX_BYTES))?;
    let generators: Vec<u32> = serde_json::from_str(&json)
        .map_err(|error| Code::INVALID_ARGUMENT.error(error.to_string()))?;
    Provenance::change(|provenance| {
        // With the original's number, this database takes over, or else is refused as a whole.
        if number.is_none() || number != settings::shard_id() {
            provenance.copied_generators.extend(generators);
            provenance.are_generators_restored = true;
        }
        provenance.dumped_number = number;
        provenance.had_coordinator = had_coordinator == Some(true);
    })
}

/// A server that had started from a base backup before this release was installed is no new copy.
fn note_installation(call: &Call) -> Result<()> {
    catalog::check_superuser(&call.name())?;
    Provenance::change(|provenance| _ = provenance.known_backup.get_or_insert(backup_label::id()))
}

/// Returns whether a layout that is a likely mistake works here. All do before the update, and in a
/// restore, which builds an index before we hear of it.
pub fn accepts_layout(text: &str) -> bool {
    transaction::is_restoring()
        || extension::other_version().is_some()
        || Provenance::read().is_ok_and(|it| it.accepted_layouts.iter().any(|known| known == text))
}

fn accept_layout(call: &Call, layout: Text) -> Result<()> {
    // Any role can pose as a restore, so the list has a limit.
    const MAX_LAYOUTS: usize = 100;
    const MAX_BYTES: usize = 1000;
    catalog::check_superuser(&call.name())?;
    let text = String::from_utf8_lossy(layout.bytes_to_match()).into_owned();
    let known = Provenance::read()?.accepted_layouts;
    if text.len() > MAX_BYTES
        || known.len() >= MAX_LAYOUTS
        || known.contains(&text)
        || Layout::likely_mistake(&text).is_none()
    {
        return Ok(());
    }
    Provenance::change(|provenance| provenance.accepted_layouts.push(text))
}
