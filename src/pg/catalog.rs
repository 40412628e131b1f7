//! Names, owners and privileges.

use std::ffi::{CStr, c_int};

use pgrx::pg_sys::{self, Datum, Oid, SysCacheIdentifier};

use super::encoding::copy;
use crate::ids::error::{Code, Error, Result};

unsafe extern "C" {
    /// Declared here to do without pgrx's `sigsetjmp`: it only reads a variable.
    fn GetUserId() -> Oid;
}

/// The extension's schema.
#[derive(Clone, Copy)]
pub struct Home(pub(super) Oid);

impl Home {
    pub fn relation(self, name: &CStr) -> Result<Oid> {
        // SAFETY: the name is a string.
        let relation = unsafe { pg_sys::get_relname_relid(name.as_ptr(), self.0) };
        (relation != Oid::INVALID)
            .then_some(relation)
            .ok_or_else(|| {
                Code::NOT_SET_UP
                    .error(format!(
                        "relation \"{}\" of extension idgen is missing",
                        name.to_string_lossy()
                    ))
                    .hint("If it was renamed or moved, put it back.")
            })
    }

    /// The sequence behind `snowflake_next()`.
    pub fn own_sequence(self) -> Result<Oid> {
        self.relation(c"_idgen_ceiling")
    }

    /// The superuser who installed the extension.
    pub(super) fn owner(self) -> Result<Oid> {
        let sequence = self.own_sequence()?;
        // SAFETY: that cache holds rows of `pg_class`.
        let owner = unsafe {
            cached(
                SysCacheIdentifier::RELOID,
                sequence,
                |row: &pg_sys::FormData_pg_class| row.relowner,
            )
        };
        owner.ok_or_else(|| no_relation(sequence))
    }

    pub(super) fn quoted_name(self) -> String {
        // SAFETY: the schema of a running function exists, and so has a name.
        unsafe { copy(pg_sys::quote_identifier(pg_sys::get_namespace_name(self.0))) }
            .unwrap_or_default()
    }
}

/// Reads a catalog row by its OID.
///
/// # Safety
/// `Row` is the layout of the rows in `cache`.
pub(super) unsafe fn cached<Row, R>(
    cache: SysCacheIdentifier::Type,
    oid: Oid,
    read: impl FnOnce(&Row) -> R,
) -> Option<R> {
    // SAFETY: by the caller's promise; the row is read before it is released.
    unsafe {
        let tuple = pg_sys::SearchSysCache1(cache as c_int, Datum::from(oid));
        (!tuple.is_null()).then(|| {
            let result = read(&*pg_sys::GETSTRUCT(tuple).cast());
            pg_sys::ReleaseSysCache(tuple);
            result
        })
    }
}

#[inline(always)]
pub fn user() -> Oid {
    // SAFETY: see its declaration.
    unsafe { GetUserId() }
}

pub fn database() -> Oid {
    // SAFETY: it reads a global.
    unsafe { pg_sys::MyDatabaseId }
}

/// `None` if there is no such database.
pub fn database_name(database: Oid) -> Option<String> {
    // SAFETY: the name is null or a string.
    unsafe { copy(pg_sys::get_database_name(database)) }
}

/// An identifier as SQL needs it written.
pub fn quote(name: &str) -> String {
    let name = super::encoding::from_utf8(name);
    // SAFETY: the result is `name` or a new string.
    unsafe { copy(pg_sys::quote_identifier(name.as_ptr())) }.unwrap_or_default()
}

/// Qualified and quoted, ready for a statement in a hint.
pub fn relation_name(relation: Oid) -> String {
    // SAFETY: each name is null or a string.
    let names = unsafe {
        (
            copy(pg_sys::get_namespace_name(pg_sys::get_rel_namespace(
                relation,
            ))),
            copy(pg_sys::get_rel_name(relation)),
        )
    };
    match names {
        (Some(schema), Some(name)) => format!("{}.{}", quote(&schema), quote(&name)),
        _ => u32::from(relation).to_string(),
    }
}

pub(super) fn no_relation(relation: Oid) -> Error {
    Code::NO_RELATION.error(format!(
        "relation with OID {} does not exist",
        u32::from(relation)
    ))
}

/// Whether a relation of this database has been dropped for good. One that is being created or
/// dropped is locked, and so does not count.
pub(super) fn is_dropped(relation: Oid) -> bool {
    const MODE: c_int = pg_sys::AccessShareLock as c_int;
    // SAFETY: any OID can be locked and looked up.
    unsafe {
        pg_sys::ConditionalLockRelationOid(relation, MODE) && {
            let is_gone = pg_sys::get_rel_relkind(relation) == 0;
            pg_sys::UnlockRelationOid(relation, MODE);
            is_gone
        }
    }
}

pub fn check_owner(sequence: Oid) -> Result<()> {
    // SAFETY: any OID can be looked up.
    if unsafe { pg_sys::get_rel_relkind(sequence) } == 0 {
        return Err(no_relation(sequence));
    }
    // SAFETY: it looks the OID up, and raises an error if it is unknown.
    let is_owner = unsafe {
        #[cfg(feature = "pg15")]
        let is_owner = pg_sys::pg_class_ownercheck(sequence, user());
        #[cfg(not(feature = "pg15"))]
        let is_owner = pg_sys::object_ownercheck(pg_sys::RelationRelationId, sequence, user());
        is_owner
    };
    is_owner.then_some(()).ok_or_else(|| {
        Code::PERMISSION.error(format!(
            "must be owner of sequence {}",
            relation_name(sequence)
        ))
    })
}

/// The privilege that `nextval` asks for.
pub(super) fn check_usage(sequence: Oid) -> Result<()> {
    let privileges = pg_sys::AclMode::from(pg_sys::ACL_USAGE | pg_sys::ACL_UPDATE);
    // SAFETY: as above.
    if unsafe { pg_sys::pg_class_aclcheck(sequence, user(), privileges) }
        == pg_sys::AclResult::ACLCHECK_OK
    {
        return Ok(());
    }
    let name = relation_name(sequence);
    Err(Code::PERMISSION
        .error(format!("permission denied for sequence {name}"))
        .hint(format!(
            "Its owner can run GRANT USAGE ON SEQUENCE {name} TO the role."
        )))
}

/// Keeps reservations off a sequence until this transaction ends, and then has every connection
/// read what it stands for afresh.
pub fn hold_and_invalidate(sequence: Oid) {
    // SAFETY: any OID can be locked; an unknown one is not invalidated.
    unsafe {
        pg_sys::LockRelationOid(sequence, pg_sys::ShareRowExclusiveLock as c_int);
        if pg_sys::get_rel_relkind(sequence) != 0 {
            pg_sys::CacheInvalidateRelcacheByRelid(sequence);
            pg_sys::CommandCounterIncrement();
        }
    }
}

/// Has a sequence dropped with the extension, without making it a member, which `pg_dump` would skip.
pub fn drop_with_extension(sequence: Oid) {
    let address = |class: Oid, object: Oid| pg_sys::ObjectAddress {
        classId: class,
        objectId: object,
        objectSubId: 0,
    };
    // SAFETY: both objects exist.
    unsafe {
        let extension = address(
            pg_sys::ExtensionRelationId,
            pg_sys::get_extension_oid(c"idgen".as_ptr(), false),
        );
        pg_sys::recordDependencyOn(
            &address(pg_sys::RelationRelationId, sequence),
            &extension,
            pg_sys::DependencyType::DEPENDENCY_AUTO,
        );
    }
}
