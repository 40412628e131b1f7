//! What the table in a comparison has that needs the comparison as it is written.

use std::ffi::c_int;

use pgrx::pg_sys::{self, List, Oid, ffi::pg_guard_ffi_boundary};

use super::Comparison;
use super::expression::items;

// pgrx has no names for these.
const PG_DEPEND: Oid = Oid::from_u32(2608);
const PG_DEPEND_BY_REFERENCED_OBJECT: Oid = Oid::from_u32(2674);
const REFERENCED_CLASS_COLUMN: i16 = 4;
const REFERENCED_OBJECT_COLUMN: i16 = 5;

unsafe extern "C-unwind" {
    fn find_all_inheritors(
        parent: Oid,
        lock: pg_sys::LOCKMODE,
        counts: *mut *mut List,
    ) -> *mut List;
}

impl Comparison<'_> {
    /// Whether the table is no parent, and has a whole B-tree index that starts with the call.
    pub fn has_index_on_call(&self) -> bool {
        // SAFETY: the planner has just filled in the list of indexes. Each has a first key, where
        // a zero stands for its first expression.
        unsafe {
            !self.table.is_parent
                && items((*self.table.info).indexlist).any(|index| {
                    let index = &*index.cast::<pg_sys::IndexOptInfo>();
                    index.relam == pg_sys::BTREE_AM_OID
                        && index.indpred.is_null()
                        && *index.indexkeys == 0
                        && items(index.indexprs)
                            .take(1)
                            .any(|first| self.planner.expression(first) == self.call)
                })
        }
    }

    /// Whether something may be waiting for the comparison as written: an index or a partition key
    /// that uses the function, a foreign server, or the checks of children that are no partitions.
    pub fn may_be_needed_as_written(&self) -> bool {
        self.is_call_in_own_keys()
            || self.table.is_parent && kind(self.table.oid) != pg_sys::RELKIND_PARTITIONED_TABLE
            || self.reads_any_of(tables_that_use(self.function))
            || self.reads_foreign_table()
    }

    pub fn reads_foreign_table(&self) -> bool {
        if !self.table.is_parent {
            return kind(self.table.oid) == pg_sys::RELKIND_FOREIGN_TABLE;
        }
        // SAFETY: the rows of `pg_foreign_table` start with the table.
        let rows = unsafe { scan::<1>(pg_sys::ForeignTableRelationId, Oid::INVALID, &[]) };
        self.reads_any_of(rows.into_flattened())
    }

    /// Looks at the table's indexes and partition key as the planner has them. There, unlike in the
    /// catalog, a user's function in SQL that wraps the call has been replaced by its body.
    fn is_call_in_own_keys(&self) -> bool {
        // SAFETY: the planner has just filled in the indexes, and for a partitioned table a list of
        // expressions for each column of its key. Each node is read as the type that its tag names.
        unsafe {
            let info = &*self.table.info;
            let mut lists: Vec<*mut List> = Vec::new();
            for index in items(info.indexlist) {
                let index = &*index.cast::<pg_sys::IndexOptInfo>();
                lists.push(index.indexprs);
                for condition in items(index.indpred) {
                    if pgrx::is_a(condition, pg_sys::NodeTag::T_OpExpr) {
                        lists.push((*condition.cast::<pg_sys::OpExpr>()).args);
                    }
                }
            }
            if let Some(scheme) = info.part_scheme.as_ref() {
                let columns = scheme.partnatts as usize;
                lists.extend(std::slice::from_raw_parts(info.partexprs, columns));
            }
            lists
                .into_iter()
                .any(|list| items(list).any(|key| self.planner.expression(key) == self.call))
        }
    }

    /// Whether the table is one of these, or the query reads one as its partition or child.
    fn reads_any_of(&self, mut tables: Vec<Oid>) -> bool {
        if !self.table.is_parent {
            return tables.contains(&self.table.oid);
        }
        // Listing the partitions takes time, so it is left out when none of them can matter.
        if tables.is_empty() {
            return false;
        }
        tables.sort_by_key(|table| table.to_u32());
        family(self.table.oid).iter().any(|member| {
            tables
                .binary_search_by_key(&member.to_u32(), |table| table.to_u32())
                .is_ok()
        })
    }
}

fn kind(relation: Oid) -> u8 {
    // SAFETY: any OID can be looked up.
    unsafe { pg_sys::get_rel_relkind(relation) as u8 }
}

/// A table and all that are below it.
fn family(parent: Oid) -> Vec<Oid> {
    // SAFETY: it gives a list of OIDs, which has at least the parent.
    unsafe {
        let no_lock = pg_sys::NoLock as pg_sys::LOCKMODE;
        let list =
            &*pg_guard_ffi_boundary(|| find_all_inheritors(parent, no_lock, std::ptr::null_mut()));
        std::slice::from_raw_parts(list.elements, list.length as usize)
            .iter()
            .map(|cell| cell.oid_value)
            .collect()
    }
}

/// Those with an index or a partition key that uses a function.
fn tables_that_use(function: Oid) -> Vec<Oid> {
    let keys = [
        (REFERENCED_CLASS_COLUMN, pg_sys::ProcedureRelationId),
        (REFERENCED_OBJECT_COLUMN, function),
    ];
    let mut tables: Vec<Oid> = Vec::new();
    // SAFETY: the rows of `pg_depend` start with the dependent object's catalog and OID.
    for [class, object] in unsafe { scan(PG_DEPEND, PG_DEPEND_BY_REFERENCED_OBJECT, &keys) } {
        if class != pg_sys::RelationRelationId {
            continue;
        }
        if kind(object) == pg_sys::RELKIND_INDEX {
            // SAFETY: any OID can be looked up.
            tables.push(unsafe { pg_sys::IndexGetRelation(object, true) });
        } else {
            tables.push(object);
        }
    }
    tables
}

/// The first columns of a catalog's rows that have the given OIDs in the given columns.
///
/// # Safety
/// The rows start with `N` OIDs. `index` is invalid, or the catalog's index on the keys' columns.
unsafe fn scan<const N: usize>(catalog: Oid, index: Oid, keys: &[(i16, Oid)]) -> Vec<[Oid; N]> {
    let lock = pg_sys::AccessShareLock as pg_sys::LOCKMODE;
    let mut scan_keys = vec![pg_sys::ScanKeyData::default(); keys.len()];
    let mut rows: Vec<[Oid; N]> = Vec::new();
    // SAFETY: by the caller's promise. The keys outlive the scan, and each row is copied at once.
    unsafe {
        for (key, (column, value)) in scan_keys.iter_mut().zip(keys) {
            let equal = pg_sys::BTEqualStrategyNumber as pg_sys::StrategyNumber;
            pg_sys::ScanKeyInit(key, *column, equal, pg_sys::F_OIDEQ.into(), (*value).into());
        }
        let relation = pg_sys::table_open(catalog, lock);
        let scan = pg_sys::systable_beginscan(
            relation,
            index,
            index != Oid::INVALID,
            std::ptr::null_mut(),
            keys.len() as c_int,
            scan_keys.as_mut_ptr(),
        );
        loop {
            let row = pg_sys::systable_getnext(scan);
            if row.is_null() {
                break;
            }
            rows.push(*pg_sys::GETSTRUCT(row).cast());
        }
        pg_sys::systable_endscan(scan);
        pg_sys::table_close(relation, lock);
    }
    rows
}
