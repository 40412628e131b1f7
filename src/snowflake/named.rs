//! The registrations of named generators.
//!
//! Each registration is stored twice. Its row in `_idgen.generators` outlasts any ALTER SEQUENCE,
//! and takes precedence. Its [`Mark`], in the sequence's MINVALUE and MAXVALUE, is in every dump
//! that has the sequence, even a schema-only dump.

use idgen_core::error::{Code, Error, Result};
use idgen_core::sequence::Sequence;
use idgen_core::snowflake::{Layout, Mark, PRESETS};
use pgrx::pg_sys::Oid;

use super::registration::{Kind, Registration, check_suitable};
use crate::citus;
use crate::extension;
use crate::pg::allocator;
use crate::pg::catalog::{self, relation_name};
use crate::pg::sequence::{Definition, OpenSequence};
use crate::pg::spi::{self, Row};
use crate::{provenance, settings};

/// With this increment, a plain `nextval` on the sequence fails. It would give another shard's IDs.
const INCREMENT: i64 = i64::MAX;
const SELECT_GENERATORS: &str = "SELECT seq, layout, shard_id FROM _idgen.generators";

fn named_registration(sequence: Oid, mark: Mark) -> Registration {
    Registration {
        kind: Kind::Named,
        sequence,
        layout: mark.layout,
        shard: mark.shard,
    }
}

fn read(row: &Row) -> Result<Registration> {
    let layout = Layout::parse(&row.get::<String>(c"layout"))?;
    let shard = row.get(c"shard_id");
    Ok(named_registration(row.get(c"seq"), Mark { layout, shard }))
}

/// Returns the registration that a sequence's bounds hold, if they are a mark.
fn from_mark(sequence: Oid) -> Option<Registration> {
    let definition = Definition::of(sequence).ok()?;
    let mark = Mark::from_bounds(definition.min_value, definition.max_value)?;
    Some(named_registration(sequence, mark))
}

/// Returns the registration of a sequence's generator, whether a user or the extension owns it.
pub fn find(sequence: Oid) -> Result<Option<Registration>> {
    if is_in_state_schema(sequence) {
        for (_, preset) in PRESETS {
            let generator = Registration::of_layout(preset)?;
            if generator.preset_sequence()? == sequence {
                return Ok(Some(generator));
            }
        }
        return Ok(None);
    }
    let sql = format!("{SELECT_GENERATORS} WHERE seq = $1");
    let stored = extension::query(&sql, &[sequence.into()], read)?.pop();
    Ok(stored.or_else(|| from_mark(sequence)))
}

/// Like [`find`], and fails if the sequence is no generator.
pub fn get(sequence: Oid) -> Result<Registration> {
    OpenSequence::check_is_sequence(sequence)?;
    find(sequence)?.ok_or_else(|| unregistered(sequence))
}

/// Fails if a generator came with a copy of a database, and still has the original's shard.
pub fn check_is_not_copied(generator: &Registration) -> Result<()> {
    let Some(shard) = generator.shard else {
        return Ok(());
    };
    if settings::lease() || !provenance::is_copied_generator(generator.sequence)? {
        return Ok(());
    }
    let name = relation_name(generator.sequence);
    Err(Code::NOT_SET_UP
        .error(format!("generator {name} is a copy, and its original may issue for shard {shard}"))
        .hint(format!(
            "Run SELECT snowflake_register('{}', '{}', N). Pass {shard} only if the original issues no more IDs.",
            name.replace('\'', "''"),
            generator.layout.name()
        )))
}

fn is_in_state_schema(sequence: Oid) -> bool {
    catalog::relation_schema(sequence).is_ok_and(|found| Some(found) == extension::state_schema())
}

pub fn all() -> Result<Vec<Registration>> {
    let mut registrations = extension::query(SELECT_GENERATORS, &[], read)?;
    let lowest = [Mark::LOWEST_MAX_VALUE.into()];
    for sequence in extension::column(c"seqrelid", include_str!("only_marked.sql"), &lowest)? {
        allocator::check_reserve()?;
        registrations.extend(from_mark(sequence));
    }
    Ok(registrations)
}

pub fn register(sequence: Oid, mark: Mark) -> Result<()> {
    // Check before taking the lock, so that only the owner can queue for it.
    OpenSequence::check_is_sequence(sequence)?;
    catalog::check_owner(sequence)?;
    catalog::lock_and_invalidate(sequence);
    if is_in_state_schema(sequence) {
        return Err(Code::INVALID_ARGUMENT.error("cannot register a sequence of idgen's own"));
    }
    check_suitable(&OpenSequence::new(sequence)?, &mark.layout)?;
    if let Some(old) = find(sequence)?
        && old.layout != mark.layout
    {
        let (name, old, new) = (
            relation_name(sequence),
            old.layout.name(),
            mark.layout.name(),
        );
        let error = Code::NOT_SET_UP.error(format!("cannot change the layout of generator {name}"));
        let detail =
            format!("It is \"{old}\", and IDs in \"{new}\" could equal ones that it has issued.");
        let hint =
            "Register a new sequence, and move it above the old IDs with snowflake_advance().";
        return Err(error.detail(detail).hint(hint));
    }
    let layout = mark.layout.to_string();
    let parameters = [sequence.into(), layout.as_str().into(), mark.shard.into()];
    extension::execute(include_str!("store_registration.sql"), &parameters)?;
    provenance::note_registration(sequence)?;
    put_mark(&named_registration(sequence, mark))
}

/// Returns whether the sequence's bounds hold this registration, so that a schema-only dump has it.
pub fn is_marked(generator: &Registration) -> bool {
    from_mark(generator.sequence).as_ref() == Some(generator)
}

/// Writes the mark with ALTER SEQUENCE, as the current user. Does nothing if the sequence could not
/// be a generator, or if the mark's bounds would exclude its start or its value.
pub fn put_mark(generator: &Registration) -> Result<()> {
    if is_marked(generator) && Definition::of(generator.sequence)?.increment == INCREMENT {
        return Ok(());
    }
    let Registration { layout, shard, .. } = *generator;
    let (min_value, max_value) = Mark { layout, shard }.bounds();
    let open = OpenSequence::new(generator.sequence)?;
    if check_suitable(&open, &layout).is_err() {
        return Ok(());
    }
    // ALTER SEQUENCE refuses bounds that leave out the start or the value.
    let (start, value) = (open.definition()?.start, open.read()?.last_value);
    if start.min(value) < min_value || start.max(value) > max_value {
        return Ok(());
    }
    // Otherwise the first `nextval` would still succeed, and return the start.
    open.lock()?
        .update(|found| Some(found.last_value).filter(|_| !found.is_called));
    let name = relation_name(generator.sequence);
    let sql = format!(
        "ALTER SEQUENCE {name} MINVALUE {min_value} MAXVALUE {max_value} INCREMENT {INCREMENT} NO CYCLE"
    );
    // Citus refuses to alter a sequence that it has copied to its workers.
    citus::on_this_node_only(|| spi::run_as(catalog::user(), &sql, &[], |_| Ok(())))?;
    Ok(())
}

/// Deletes a dropped sequence's row, even one that is newer than the transaction's snapshot.
pub fn forget(sequence: Oid) -> Result<()> {
    let sql = "DELETE FROM _idgen.generators WHERE seq = $1";
    extension::execute(sql, &[sequence.into()])
}

fn unregistered(sequence: Oid) -> Error {
    let name = relation_name(sequence);
    let hint = match citus::node() {
        Ok(Some(node)) if node.is_worker() => {
            "Citus does not copy a generator to its workers. Change the default to \
             snowflake_next_as(LAYOUT), with the layout that its IDs have."
                .to_owned()
        }
        _ => format!(
            "Run SELECT snowflake_register('{}', LAYOUT), with the layout that its IDs have.",
            name.replace('\'', "''")
        ),
    };
    let message = format!("sequence {name} is not registered as a generator");
    Code::NOT_SET_UP.error(message).hint(hint)
}
