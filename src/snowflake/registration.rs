//! What makes a sequence a generator: a layout, and perhaps a shard of its own.

use pgrx::pg_sys::{self, Oid};

use crate::extension_schema::ExtensionSchema;
use crate::ids::error::{Code, Result};
use crate::ids::snowflake::{Layout, Mark};
use crate::pg::catalog::{self, relation_name};
use crate::pg::sequence::Open;
use crate::shared::GeneratorKey;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Behind `snowflake_next()`.
    Default,
    /// Behind `snowflake_next_as`, with a sequence from the extension's pool.
    Pooled,
    /// The same once the pool is full, with the sequence that all such generators share.
    Overflow,
    /// With a sequence of the user's.
    Named,
}

#[derive(Clone, Copy)]
pub struct Registration {
    pub kind: Kind,
    pub sequence: Oid,
    pub layout: Layout,
    /// `None` follows the database's.
    pub shard: Option<i32>,
}

impl Registration {
    /// That of the generator behind `snowflake_next()`.
    pub fn own(schema: ExtensionSchema) -> Result<Self> {
        Ok(Self {
            kind: Kind::Default,
            sequence: schema.own_sequence()?,
            layout: Layout::DEFAULT,
            shard: None,
        })
    }

    /// The call that issues from it, or its sequence if it is a named one.
    pub fn label(&self) -> String {
        match self.kind {
            Kind::Default => "snowflake_next()".into(),
            Kind::Pooled | Kind::Overflow => format!("snowflake_next_as('{}')", self.layout.name()),
            Kind::Named => relation_name(self.sequence),
        }
    }

    /// What `idgen_status` calls it. Where that is a sequence, `snowflake_advance` takes it.
    pub fn name(&self) -> String {
        match self.kind {
            Kind::Pooled => relation_name(self.sequence),
            _ => self.label(),
        }
    }

    pub fn key(&self) -> GeneratorKey {
        GeneratorKey {
            database: catalog::database(),
            sequence: match self.kind {
                Kind::Default | Kind::Named => self.sequence,
                Kind::Pooled | Kind::Overflow => Oid::INVALID,
            },
            layout: self.layout,
        }
    }

    /// Whether it may use the room in shared memory that is kept from what anyone can multiply.
    pub fn has_room_kept(&self) -> bool {
        matches!(self.kind, Kind::Default | Kind::Pooled)
    }
}

/// Refuses a sequence that could not keep a ceiling in `layout`.
pub fn check_suitable(sequence: &Open, layout: &Layout) -> Result<()> {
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
