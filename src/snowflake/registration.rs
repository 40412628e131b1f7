//! What a generator is: a layout, the sequences that hold its ceilings, and perhaps a shard.

use idgen_core::error::{Code, Result};
use idgen_core::snowflake::{Layout, Mark, PRESETS};
use pgrx::pg_sys::{self, Oid};

use super::logical_shards;
use crate::extension;
use crate::pg::allocator;
use crate::pg::catalog::{self, relation_name};
use crate::pg::sequence::OpenSequence;
use crate::shared::{GeneratorKey, SlotContents, segment};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// The generator behind `snowflake_next()`.
    Default,
    /// The generator behind `snowflake_next_as`, in any other layout.
    OfLayout,
    /// A generator that has a sequence of the user's.
    Named,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Registration {
    pub kind: Kind,
    pub layout: Layout,
    /// A named generator's sequence. For the other kinds, that of the database's ceiling.
    pub sequence: Oid,
    /// A named generator's own shard. `None` follows the database's number.
    pub shard: Option<i32>,
}

impl Registration {
    /// Returns the database's generator for a layout.
    pub fn of_layout(layout: Layout) -> Result<Self> {
        Ok(Self {
            kind: match layout {
                Layout::DEFAULT => Kind::Default,
                _ => Kind::OfLayout,
            },
            layout,
            sequence: extension::state_relation(layout.shared_ceiling().0)?,
            shard: None,
        })
    }

    /// Returns one generator for each of the database's ceilings.
    pub fn for_each_ceiling() -> Result<Vec<Self>> {
        let presets = PRESETS.into_iter().map(|(_, layout)| layout);
        let with_own = presets.filter(|it| *it != Layout::ROUTED);
        with_own
            .chain([Layout::UNIX_TIME])
            .map(Self::of_layout)
            .collect()
    }

    /// Returns the generators of the presets, and of the other layouts that have issued since the
    /// server started.
    pub fn of_layouts() -> Result<Vec<Self>> {
        let database = catalog::database();
        let mut generators: Vec<Self> = Vec::new();
        for (_, preset) in PRESETS {
            generators.push(Self::of_layout(preset)?);
        }
        for entry in segment()
            .generators
            .entries(|key| key.database == database && key.holds == SlotContents::Totals)
        {
            let generator = Self::of_layout(entry.key.layout)?;
            if !generator.is_preset() && generator.key() == entry.key {
                allocator::check_reserve()?;
                generators.push(generator);
            }
        }
        Ok(generators)
    }

    pub fn is_preset(&self) -> bool {
        self.kind != Kind::Named && PRESETS.iter().any(|(_, preset)| *preset == self.layout)
    }

    /// Returns the sequence that stands for a preset's generator in `snowflake_advance`.
    pub fn preset_sequence(&self) -> Result<Oid> {
        match self.layout {
            Layout::ROUTED => logical_shards::sequence(),
            _ => Ok(self.sequence),
        }
    }

    /// Returns false for `routed` until the database has used it, since its ceiling is `idgen`'s.
    /// Returns false also for a layout that is no preset, whose ceiling is that of all of those.
    pub fn is_shown_by_its_ceiling(&self) -> bool {
        match self.kind {
            Kind::OfLayout if self.layout == Layout::ROUTED => logical_shards::are_used(),
            Kind::OfLayout => self.is_preset(),
            Kind::Default | Kind::Named => true,
        }
    }

    /// Returns the call that issues from this generator, or its sequence if it is a named one.
    pub fn label(&self) -> String {
        match self.kind {
            Kind::Default => "snowflake_next()".into(),
            Kind::OfLayout => format!("snowflake_next_as('{}')", self.layout.name()),
            Kind::Named => relation_name(self.sequence),
        }
    }

    /// Returns its name in `idgen_status`. If that is a sequence's, `snowflake_advance` accepts it.
    pub fn name(&self) -> String {
        match self.preset_sequence() {
            Ok(sequence) if self.kind == Kind::OfLayout && self.is_preset() => {
                relation_name(sequence)
            }
            _ => self.label(),
        }
    }

    /// Returns the key of the slot that has its totals, and a named generator's guard.
    pub fn key(&self) -> GeneratorKey {
        GeneratorKey {
            database: catalog::database(),
            sequence: self.sequence,
            layout: self.layout,
            holds: match self.kind {
                Kind::Named => SlotContents::Both,
                _ => SlotContents::Totals,
            },
        }
    }

    /// Returns the key of the ceiling that advancing or rewinding this generator changes.
    pub fn ceiling_key(&self) -> Result<GeneratorKey> {
        match self.kind {
            Kind::Named => Ok(self.key()),
            _ => self.shared_key(),
        }
    }

    /// Returns the highest ID of this generator that a value of one of its ceilings covers.
    pub fn id_of_ceiling(&self, key: &GeneratorKey, value: i64) -> i64 {
        if value > 0 && key.holds == SlotContents::Guard && key.layout == Layout::UNIX_TIME {
            return self.layout.last_id_at(key.layout.ceiling_ms(value));
        }
        value.min(self.layout.max_id())
    }

    /// Returns the key of the database's ceiling for its layout.
    pub fn shared_key(&self) -> Result<GeneratorKey> {
        let (name, layout) = self.layout.shared_ceiling();
        Ok(GeneratorKey {
            database: catalog::database(),
            sequence: extension::state_relation(name)?,
            layout,
            holds: SlotContents::Guard,
        })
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
    let message = format!("sequence {name} {problem}, and cannot be a generator");
    let highest = layout.max_id();
    let detail = format!("A generator's sequence must outlive a crash, and count up to {highest}.");
    Err(Code::NOT_SET_UP.error(message).detail(detail).hint(hint))
}
