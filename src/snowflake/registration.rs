//! A registration makes a sequence a generator, with a layout and perhaps its own shard.

use idgen_core::error::{Code, Result};
use idgen_core::snowflake::{Ceiling, Encoding, Generator, Layout, Mark, UnderHorizon};
use pgrx::pg_sys::{self, Oid};

use super::encoded_sequence::EncodedSequence;
use super::horizon::HorizonHandle;
use crate::extension;
use crate::pg::catalog::{self, relation_name};
use crate::pg::sequence::{LockedSequence, OpenSequence};
use crate::pg::shared_memory::Pinned;
use crate::shared::{self, GeneratorKey, GeneratorSlot};

/// A generator's sequence, under its reservation lock.
pub type LockedCeiling<'a> = UnderHorizon<'a, Ceiling<'a, EncodedSequence>, HorizonHandle>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// The generator behind `snowflake_next()`.
    Default,
    /// A generator behind `snowflake_next_as`, with a sequence from the extension's pool.
    Pooled,
    /// A generator behind `snowflake_next_as` that found the pool full. All these generators share
    /// one sequence.
    Overflow,
    /// A generator whose sequence a user created and registered.
    Named,
}

impl Kind {
    /// Returns whether the ceiling is stored as a time in the shared sequence. Otherwise the
    /// generator has its own sequence.
    pub fn has_shared_ceiling(self) -> bool {
        self == Self::Overflow
    }

    /// Returns whether a user owns the sequence. Otherwise the extension does.
    pub fn is_user_owned(self) -> bool {
        self == Self::Named
    }

    /// Returns whether the layout identifies the generator. The pool then chooses its sequence.
    pub fn is_keyed_by_layout(self) -> bool {
        matches!(self, Self::Pooled | Self::Overflow)
    }
}

#[derive(Clone, Copy)]
pub struct Registration {
    pub kind: Kind,
    pub sequence: Oid,
    /// The sequence whose OID identifies the generator's guard in shared memory.
    pub guard_key: Oid,
    pub layout: Layout,
    /// The generator's own shard, or `None` to use the database's number.
    pub shard: Option<i32>,
}

impl Registration {
    /// Returns the registration of the generator behind `snowflake_next()`.
    pub fn own() -> Result<Self> {
        let sequence = extension::default_sequence()?;
        Ok(Self {
            kind: Kind::Default,
            sequence,
            guard_key: sequence,
            layout: Layout::DEFAULT,
            shard: None,
        })
    }

    /// Returns the generator's name in findings: the call that uses it, or a named one's sequence.
    pub fn label(&self) -> String {
        match self.kind {
            Kind::Default => "snowflake_next()".into(),
            Kind::Pooled | Kind::Overflow => format!("snowflake_next_as('{}')", self.layout.name()),
            Kind::Named => relation_name(self.sequence),
        }
    }

    /// Returns the generator's name in `idgen_status`. If that is a sequence's name,
    /// `snowflake_advance` accepts it.
    pub fn name(&self) -> String {
        match self.kind {
            Kind::Pooled => relation_name(self.sequence),
            _ => self.label(),
        }
    }

    pub fn key(&self) -> GeneratorKey {
        GeneratorKey {
            database: catalog::database(),
            guard_key: self.guard_key,
            layout: self.layout,
        }
    }

    /// Returns the form in which the sequence stores the ceiling.
    pub fn encoding(&self) -> Encoding {
        match self.kind {
            Kind::Default | Kind::Named => Encoding::Plain,
            Kind::Pooled => Encoding::Pooled(self.layout),
            Kind::Overflow => Encoding::Time,
        }
    }

    /// Decodes a value of the sequence into the ceiling that it stands for, as an ID.
    pub fn ceiling_in(&self, stored: i64) -> i64 {
        match self.encoding().decode(stored) {
            unix_ms if self.kind.has_shared_ceiling() && unix_ms > 0 => {
                self.layout.last_id_at(unix_ms)
            }
            id => id,
        }
    }

    /// Wraps the locked sequence, so that the generator can read and write it as a ceiling.
    pub fn ceiling<'a>(
        &self,
        generator: Generator<'a>,
        sequence: LockedSequence,
    ) -> Result<LockedCeiling<'a>> {
        // A database can have any number of named generators, so they share their flushes.
        let horizon = if self.kind.is_user_owned() {
            Some(HorizonHandle::find(sequence.standbys)?)
        } else {
            None
        };
        let ceiling = Ceiling {
            generator,
            sequence: EncodedSequence(sequence, self.encoding()),
            is_shared: self.kind.has_shared_ceiling(),
        };
        Ok(UnderHorizon::new(generator, ceiling, horizon))
    }

    /// Finds or adds the generator's slot in shared memory.
    pub fn slot(&self) -> Result<Pinned<GeneratorSlot>> {
        // Any role can make any number of named and overflow generators, so they get no reserved
        // slot.
        let can_use_reserved_slots = !self.kind.is_user_owned() && !self.kind.has_shared_ceiling();
        shared::generator_slot(&self.key(), can_use_reserved_slots)
    }
}

/// Fails if the sequence could not keep a ceiling in `layout`.
pub fn check_suitable(sequence: &OpenSequence, layout: &Layout) -> Result<()> {
    let definition = sequence.definition()?;
    let needed = layout.max_id().min(Mark::LOWEST_MAX_VALUE);
    let (problem, change) = match sequence.persistence() {
        pg_sys::RELPERSISTENCE_TEMP => ("is temporary", None),
        pg_sys::RELPERSISTENCE_UNLOGGED => ("is unlogged", Some("SET LOGGED")),
        _ if definition.increment < 0 => {
            ("counts down", Some("AS bigint INCREMENT BY 1 NO MAXVALUE"))
        }
        _ if definition.type_oid != pg_sys::INT8OID || definition.max_value < needed => {
            ("is too narrow", Some("AS bigint NO MAXVALUE"))
        }
        _ => return Ok(()),
    };
    let name = relation_name(sequence.oid());
    let hint = match change {
        Some(change) => format!("Run ALTER SEQUENCE {name} {change}."),
        None => "Create an ordinary sequence.".into(),
    };
    Err(Code::NOT_SET_UP
        .error(format!(
            "sequence {name} {problem}, and cannot be a generator"
        ))
        .detail(format!(
            "A generator's sequence must outlive a crash, and count up to {}.",
            layout.max_id()
        ))
        .hint(hint))
}
