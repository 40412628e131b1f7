//! Looks up names, owners and privileges in the system catalogs.

use std::ffi::{CStr, c_int};

use idgen_core::error::{Code, Error, Result};
use pgrx::pg_sys::{self, Datum, ExtensionRelationId, Oid, SysCacheIdentifier};

use super::catalog_scan::{Versions, for_rows_while};
use super::encoding::{copy_c_str, from_utf8};

unsafe extern "C" {
    /// Declared here to avoid the cost of pgrx's `sigsetjmp`. It only reads a variable.
    fn GetUserId() -> Oid;
}

/// Calls `read` with the row that a system cache has for `oid`. Returns `None` if there is none.
///
/// # Safety
/// `Row` is the layout of the rows in `cache`.
pub(super) unsafe fn with_syscache_row<Row, R>(
    cache: SysCacheIdentifier::Type,
    oid: Oid,
    read: impl FnOnce(&Row) -> R,
) -> Option<R> {
    // SAFETY: the caller guarantees the row's layout. The row is read before it is released.
    unsafe {
        let tuple = pg_sys::SearchSysCache1(cache as c_int, Datum::from(oid));
        if tuple.is_null() {
            return None;
        }
        let result = read(&*pg_sys::GETSTRUCT(tuple).cast());
        pg_sys::ReleaseSysCache(tuple);
        Some(result)
    }
}

pub(super) fn if_valid(oid: Oid) -> Option<Oid> {
    if oid == Oid::INVALID { None } else { Some(oid) }
}

/// Returns the running server's `server_version_num`. Its minor release may differ from that of the
/// headers that we were built with.
pub(super) fn server_version() -> i32 {
    let version = super::guc_record::show(c"server_version_num");
    version.parse().expect("it is a number")
}

#[inline]
pub fn user() -> Oid {
    // SAFETY: `GetUserId` only reads a variable, and raises no error.
    unsafe { GetUserId() }
}

pub fn is_superuser(role: Oid) -> bool {
    // SAFETY: any OID can be looked up.
    unsafe { pg_sys::superuser_arg(role) }
}

pub fn database() -> Oid {
    // SAFETY: this only reads a global variable.
    unsafe { pg_sys::MyDatabaseId }
}

/// Returns a database's name, or `None` if there is no such database.
pub fn database_name(database: Oid) -> Option<String> {
    // SAFETY: the result is null or a C string.
    unsafe { copy_c_str(pg_sys::get_database_name(database)) }
}

/// Returns this database's name, quoted for use in SQL.
pub fn quoted_database_name() -> String {
    quote(&database_name(database()).unwrap_or_default())
}

/// Quotes an identifier if SQL requires that.
pub fn quote(name: &str) -> String {
    let name = from_utf8(name);
    // SAFETY: the result is `name` or a new string.
    unsafe { copy_c_str(pg_sys::quote_identifier(name.as_ptr())) }.unwrap_or_default()
}

pub fn extension(name: &CStr) -> Option<Oid> {
    // SAFETY: the name is a C string.
    if_valid(unsafe { pg_sys::get_extension_oid(name.as_ptr(), true) })
}

/// Calls `read` with an extension's row of `pg_extension`, which not every version has a cache for.
fn extension_row<R>(name: &CStr, read: impl Fn(pg_sys::HeapTuple) -> R) -> Option<R> {
    let keys = [(pg_sys::Anum_pg_extension_oid as i16, extension(name)?)];
    let index = pg_sys::ExtensionOidIndexId.into();
    let mut result: Option<R> = None;
    // SAFETY: that is the catalog's index on the OID.
    unsafe {
        for_rows_while(
            ExtensionRelationId,
            index,
            &keys,
            Versions::Current,
            |row| {
                result = Some(read(row));
                false
            },
        );
    }
    result
}

/// Returns the schema that an extension was created in.
pub fn extension_schema(name: &CStr) -> Option<Oid> {
    // SAFETY: the row is one of `pg_extension`.
    extension_row(name, |row| unsafe {
        (*pg_sys::GETSTRUCT(row).cast::<pg_sys::FormData_pg_extension>()).extnamespace
    })
}

/// Returns the version of an extension that this database has.
pub fn extension_version(name: &CStr) -> Option<String> {
    // SAFETY: the row is one of `pg_extension`, which the scan has open. The column is text, and is
    // never null.
    extension_row(name, |row| unsafe {
        let catalog = pg_sys::RelationIdGetRelation(ExtensionRelationId);
        let column = pg_sys::Anum_pg_extension_extversion as c_int;
        // `heap_getattr` is inline, and can name symbols that an earlier minor version lacks.
        let version = pg_sys::SPI_getbinval(row, (*catalog).rd_att, column, &mut false);
        pg_sys::RelationClose(catalog);
        copy_c_str(pg_sys::text_to_cstring(version.cast_mut_ptr()))
    })?
}

pub fn schema_name(schema: Oid) -> Option<String> {
    // SAFETY: the result is null or a C string.
    unsafe { copy_c_str(pg_sys::get_namespace_name(schema)) }
}

pub fn schema(name: &CStr) -> Option<Oid> {
    // SAFETY: the name is a C string.
    if_valid(unsafe { pg_sys::get_namespace_oid(name.as_ptr(), true) })
}

pub fn relation(schema: Oid, name: &str) -> Option<Oid> {
    // SAFETY: the name is a C string.
    if_valid(unsafe { pg_sys::get_relname_relid(from_utf8(name).as_ptr(), schema) })
}

/// Returns whether an object, which is a row of the catalog `class`, is a member of an extension.
pub fn is_in_extension(class: Oid, object: Oid, name: &CStr) -> bool {
    // SAFETY: any OIDs can be looked up.
    let owner = if_valid(unsafe { pg_sys::getExtensionOfObject(class, object) });
    owner.is_some() && owner == extension(name)
}

/// Fails unless the current user is a superuser. It protects the internal functions that only our
/// SECURITY DEFINER functions may call, whatever has been granted on them.
pub fn check_superuser(function: &str) -> Result<()> {
    if is_superuser(user()) {
        return Ok(());
    }
    Err(Code::PERMISSION.error(format!("permission denied for function {function}")))
}

/// Locks this database's settings until the transaction ends, against others who call this. Two
/// concurrent ALTER DATABASE statements would fail with an internal error.
pub fn lock_database_settings() {
    let mode = pg_sys::ShareUpdateExclusiveLock as c_int;
    // SAFETY: any object can be locked. This mode does not block new connections.
    unsafe { pg_sys::LockSharedObject(pg_sys::DatabaseRelationId, database(), 0, mode) };
}

fn with_class_row<R>(relation: Oid, read: fn(&pg_sys::FormData_pg_class) -> R) -> Result<R> {
    // SAFETY: that cache holds rows of `pg_class`.
    unsafe { with_syscache_row(SysCacheIdentifier::RELOID, relation, read) }
        .ok_or_else(|| no_relation(relation))
}

pub fn relation_owner(relation: Oid) -> Result<Oid> {
    with_class_row(relation, |row| row.relowner)
}

pub fn relation_schema(relation: Oid) -> Result<Oid> {
    with_class_row(relation, |row| row.relnamespace)
}

/// Returns a relation's comment.
pub fn comment(relation: Oid) -> Option<String> {
    // SAFETY: any OID can be looked up, and the comment is null or a C string.
    unsafe { copy_c_str(pg_sys::GetComment(relation, pg_sys::RelationRelationId, 0)) }
}

/// Sets a relation's comment, whoever owns it. The relation is invalidated, so that caches hear of
/// the change and of its rollback.
pub fn set_comment(relation: Oid, comment: &str) {
    let comment = from_utf8(comment);
    // SAFETY: the comment is a C string, which is copied into `pg_description`.
    unsafe {
        pg_sys::CreateComments(relation, pg_sys::RelationRelationId, 0, comment.as_ptr());
        pg_sys::CacheInvalidateRelcacheByRelid(relation);
        pg_sys::CommandCounterIncrement();
    }
}

pub fn relation_exists(relation: Oid) -> bool {
    with_class_row(relation, |_| ()).is_ok()
}

/// Returns a relation's name, qualified and quoted for use in SQL, or its OID if it is gone.
pub fn relation_name(relation: Oid) -> String {
    // SAFETY: any OID can be looked up, and the name is null or a string.
    let name = unsafe { copy_c_str(pg_sys::get_rel_name(relation)) };
    match (relation_schema(relation).ok().and_then(schema_name), name) {
        (Some(schema), Some(name)) => format!("{}.{}", quote(&schema), quote(&name)),
        _ => relation.to_u32().to_string(),
    }
}

pub(super) fn no_relation(relation: Oid) -> Error {
    let oid = relation.to_u32();
    Code::NO_RELATION.error(format!("relation with OID {oid} does not exist"))
}

pub fn check_owner(sequence: Oid) -> Result<()> {
    let owner = relation_owner(sequence)?;
    // SAFETY: any two roles can be compared.
    if unsafe { pg_sys::has_privs_of_role(user(), owner) } {
        return Ok(());
    }
    let name = relation_name(sequence);
    Err(Code::PERMISSION.error(format!("must be owner of sequence {name}")))
}

fn has_any_privilege(relation: Oid, privileges: u32) -> bool {
    // SAFETY: any OID can be passed. An unknown one raises an error.
    let result = unsafe { pg_sys::pg_class_aclcheck(relation, user(), privileges as _) };
    result == pg_sys::AclResult::ACLCHECK_OK
}

pub fn may_select(relation: Oid) -> bool {
    has_any_privilege(relation, pg_sys::ACL_SELECT)
}

/// Fails unless the user has USAGE or UPDATE on the sequence, which is what `nextval` requires.
pub fn check_usage(sequence: Oid) -> Result<()> {
    if has_any_privilege(sequence, pg_sys::ACL_USAGE | pg_sys::ACL_UPDATE) {
        return Ok(());
    }
    let name = relation_name(sequence);
    let error = Code::PERMISSION.error(format!("permission denied for sequence {name}"));
    let grant = format!("GRANT USAGE ON SEQUENCE {name} TO");
    Err(error.hint(format!("Its owner can run {grant} the role.")))
}

/// Waits for DDL on a relation, and blocks further DDL until this transaction ends.
pub(super) fn lock_for_reading(relation: Oid) {
    // SAFETY: any OID can be locked.
    unsafe { pg_sys::LockRelationOid(relation, pg_sys::AccessShareLock as c_int) };
}

/// Blocks writers of a sequence until this transaction ends, and then makes every connection drop
/// what it has cached about it.
pub fn lock_and_invalidate(sequence: Oid) {
    // SAFETY: any OID can be locked; an unknown one is not invalidated.
    unsafe {
        pg_sys::LockRelationOid(sequence, pg_sys::ShareRowExclusiveLock as c_int);
        if relation_exists(sequence) {
            pg_sys::CacheInvalidateRelcacheByRelid(sequence);
            pg_sys::CommandCounterIncrement();
        }
    }
}

/// Makes DROP EXTENSION drop a relation. It does not become a member, which `pg_dump` would skip.
pub fn drop_with_extension(relation: Oid, extension: Oid) {
    let address = |class: Oid, object: Oid| pg_sys::ObjectAddress {
        classId: class,
        objectId: object,
        objectSubId: 0,
    };
    let depender = address(pg_sys::RelationRelationId, relation);
    let referenced = address(ExtensionRelationId, extension);
    let kind = pg_sys::DependencyType::DEPENDENCY_AUTO;
    // SAFETY: both addresses are valid during the call, which only writes a row of `pg_depend`.
    unsafe { pg_sys::recordDependencyOn(&depender, &referenced, kind) };
}
