//! What makes a sequence a generator: a layout, and perhaps a shard of its own.

use pgrx::pg_sys::{self, Oid};

use crate::extension_schema::ExtensionSchema;
use crate::ids::error::{Code, Error, Result};
use crate::ids::snowflake::Layout;
use crate::pg::catalog::{self, relation_name};
use crate::pg::sequence::Open;
use crate::pg::spi::Row;
use crate::shared::GeneratorKey;

const SELECT: &str = "SELECT seq::oid, layout, shard_id FROM @extschema@._idgen_generators";

#[derive(Clone, Copy)]
pub struct Registration {
    pub sequence: Oid,
    pub layout: Layout,
    /// `None` follows the database's.
    pub shard: Option<i32>,
    /// Whether it is the generator behind `snowflake_next()`.
    pub is_the_extensions: bool,
}

impl Registration {
    /// That of the generator behind `snowflake_next()`, which needs no row.
    pub fn own(schema: ExtensionSchema) -> Result<Self> {
        Ok(Self {
            sequence: schema.own_sequence()?,
            layout: Layout::DEFAULT,
            shard: None,
            is_the_extensions: true,
        })
    }

    pub fn find(schema: ExtensionSchema, sequence: Oid) -> Result<Option<Self>> {
        if sequence == schema.own_sequence()? {
            return Ok(Some(Self::own(schema)?));
        }
        Ok(schema
            .query(
                &format!("{SELECT} WHERE seq = $1"),
                &[sequence.into()],
                Self::read,
            )?
            .pop())
    }

    pub fn all_named(schema: ExtensionSchema) -> Result<Vec<Self>> {
        schema.query(SELECT, &[], Self::read)
    }

    fn read(row: &Row) -> Result<Self> {
        Ok(Self {
            sequence: row.get(c"seq"),
            layout: Layout::parse(&row.get::<String>(c"layout"))?,
            shard: row.get(c"shard_id"),
            is_the_extensions: false,
        })
    }

    pub(super) fn store(&self, schema: ExtensionSchema) -> Result<()> {
        let parameters = [
            self.sequence.into(),
            self.layout.to_string().as_str().into(),
            self.shard.into(),
        ];
        schema.execute(include_str!("store_registration.sql"), &parameters)
    }

    /// What monitoring calls it.
    pub fn name(&self) -> String {
        if self.is_the_extensions {
            "snowflake_next()".into()
        } else {
            relation_name(self.sequence)
        }
    }

    pub fn key(&self) -> GeneratorKey {
        GeneratorKey {
            database: catalog::database(),
            sequence: self.sequence,
            layout: self.layout,
        }
    }
}

/// Refuses a sequence that could not keep a ceiling in `layout`.
pub fn check_suitable(sequence: &Open, layout: &Layout) -> Result<()> {
    let definition = sequence.definition()?;
    let (problem, change) = match sequence.persistence() {
        pg_sys::RELPERSISTENCE_TEMP => ("is temporary", None),
        pg_sys::RELPERSISTENCE_UNLOGGED => ("is unlogged", Some("SET LOGGED")),
        _ if definition.increment < 0 => {
            ("counts down", Some("AS bigint INCREMENT BY 1 NO MAXVALUE"))
        }
        _ if definition.type_oid != pg_sys::INT8OID || definition.max_value < layout.max_id() => {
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

pub(super) fn unregistered(sequence: Oid) -> Error {
    let name = relation_name(sequence);
    Code::NOT_SET_UP
        .error(format!("sequence {name} is not registered as a generator"))
        .hint(format!(
            "Run SELECT snowflake_register('{}'), with the layout that its IDs have.",
            name.replace('\'', "''")
        ))
}
