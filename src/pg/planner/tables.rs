//! Checks whether a table has something, such as an index, that needs a comparison as written.

use pgrx::pg_sys::{self, List, Oid};

use super::Comparison;
use crate::pg::catalog_scan::{Keys, Versions, for_rows_while};
use crate::pg::list::nodes;

// pgrx does not define these catalog OIDs and column numbers.
const PG_DEPEND: Oid = Oid::from_u32(2608);
const PG_DEPEND_BY_REFERENCED_OBJECT: Oid = Oid::from_u32(2674);
const REFERENCED_CLASS_COLUMN: i16 = 4;
const REFERENCED_OBJECT_COLUMN: i16 = 5;
const PG_INHERITS: Oid = Oid::from_u32(2611);
const PG_INHERITS_BY_CHILD: Oid = Oid::from_u32(2680);
const CHILD_COLUMN: i16 = 1;

/// The most rows that a catalog scan reads, so that planning does not slow down as the database
/// grows. If there are more, we assume that one of them matters to the query.
const MAX_ROWS: usize = 100;

impl Comparison<'_> {
    /// Returns whether the table has a non-partial B-tree index whose first key is the call. Always
    /// false if the query also reads the table's partitions or children.
    pub fn has_index_on_call(&self) -> bool {
        // SAFETY: the planner has just filled in the list of indexes. Each has a first key, where
        // a zero stands for its first expression.
        unsafe {
            !self.table.is_parent
                && nodes((*self.table.info).indexlist).any(|index| {
                    let index = &*index.cast::<pg_sys::IndexOptInfo>();
                    index.relam == pg_sys::BTREE_AM_OID
                        && index.indpred.is_null()
                        && *index.indexkeys == 0
                        && nodes(index.indexprs)
                            .take(1)
                            .any(|first| self.planner.expression(first) == self.call)
                })
        }
    }

    /// Returns whether something may need the comparison as written: an index or a partition key
    /// that uses the function, a foreign server, or the CHECK constraints of inheritance children.
    pub fn may_be_needed_as_written(&self) -> bool {
        if !self.table.is_parent {
            return self.reads_foreign_table()
                || self.is_call_in_own_keys()
                || self.has_partial_index() && self.reads_any_of(tables_that_use(self.function));
        }
        self.is_call_in_own_keys()
            || relkind(self.table.oid) != pg_sys::RELKIND_PARTITIONED_TABLE
            || self.reads_any_of(tables_that_use(self.function))
            || self.reads_foreign_table()
    }

    pub fn reads_foreign_table(&self) -> bool {
        if !self.table.is_parent {
            return relkind(self.table.oid) == pg_sys::RELKIND_FOREIGN_TABLE;
        }
        // SAFETY: the rows of `pg_foreign_table` start with the table.
        let rows = unsafe { scan::<1>(pg_sys::ForeignTableRelationId, Oid::INVALID, &[]) };
        self.reads_any_of(rows.map(Vec::into_flattened))
    }

    fn has_partial_index(&self) -> bool {
        // SAFETY: the planner has just filled in the list of indexes.
        unsafe {
            nodes((*self.table.info).indexlist)
                .any(|index| !(*index.cast::<pg_sys::IndexOptInfo>()).indpred.is_null())
        }
    }

    /// Returns whether the call appears in the table's own indexes or partition key. This reads the
    /// planner's copies, where, unlike in the catalog, a SQL function around the call is inlined.
    fn is_call_in_own_keys(&self) -> bool {
        // SAFETY: the planner has just filled in the indexes, and for a partitioned table a list of
        // expressions for each column of its key. Each node is read as the type that its tag names.
        unsafe {
            let info = &*self.table.info;
            let mut lists: Vec<*mut List> = Vec::new();
            for index in nodes(info.indexlist) {
                let index = &*index.cast::<pg_sys::IndexOptInfo>();
                lists.push(index.indexprs);
                for condition in nodes(index.indpred) {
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
                .any(|list| nodes(list).any(|key| self.planner.expression(key) == self.call))
        }
    }

    /// Returns whether our table is in `tables`, or the query reads one of them as its partition or
    /// child. `None` means that there were too many to list, and gives true.
    ///
    /// This follows `pg_inherits` upwards from each table. That locks none of them, and cannot fail
    /// if one is being dropped.
    fn reads_any_of(&self, tables: Option<Vec<Oid>>) -> bool {
        let Some(mut tables) = tables else {
            return true;
        };
        while let Some(table) = tables.pop() {
            if table == self.table.oid {
                return true;
            }
            if self.table.is_parent {
                pg_sys::check_for_interrupts!();
                let keys = [(CHILD_COLUMN, table)];
                // SAFETY: the rows of `pg_inherits` start with the child and the parent.
                match unsafe { scan::<2>(PG_INHERITS, PG_INHERITS_BY_CHILD, &keys) } {
                    Some(rows) => tables.extend(rows.iter().map(|[_, parent]| *parent)),
                    None => return true,
                }
            }
        }
        false
    }
}

fn relkind(relation: Oid) -> u8 {
    // SAFETY: any OID can be looked up.
    unsafe { pg_sys::get_rel_relkind(relation) as u8 }
}

/// Returns the tables with an index or a partition key that uses `function`, or `None` if more than
/// [`MAX_ROWS`] objects depend on it.
fn tables_that_use(function: Oid) -> Option<Vec<Oid>> {
    let keys = [
        (REFERENCED_CLASS_COLUMN, pg_sys::ProcedureRelationId),
        (REFERENCED_OBJECT_COLUMN, function),
    ];
    let mut tables: Vec<Oid> = Vec::new();
    // SAFETY: the rows of `pg_depend` start with the dependent object's catalog and OID.
    for [class, object] in unsafe { scan(PG_DEPEND, PG_DEPEND_BY_REFERENCED_OBJECT, &keys) }? {
        if class != pg_sys::RelationRelationId {
            continue;
        }
        if relkind(object) == pg_sys::RELKIND_INDEX {
            // SAFETY: any OID can be looked up.
            tables.push(unsafe { pg_sys::IndexGetRelation(object, true) });
        } else {
            tables.push(object);
        }
    }
    Some(tables)
}

/// Returns the first `N` columns of the catalog's rows that match `keys`.
/// Returns `None` if there are over [`MAX_ROWS`].
///
/// # Safety
/// The rows start with `N` OIDs. `index` is invalid, or the catalog's index on the keys' columns.
unsafe fn scan<const N: usize>(catalog: Oid, index: Oid, keys: &Keys) -> Option<Vec<[Oid; N]>> {
    let mut rows: Vec<[Oid; N]> = Vec::new();
    // SAFETY: the caller guarantees the index and the rows' layout. Each row is copied at once.
    unsafe {
        for_rows_while(catalog, index, keys, Versions::Current, |row| {
            rows.push(*pg_sys::GETSTRUCT(row).cast());
            rows.len() <= MAX_ROWS
        });
    }
    (rows.len() <= MAX_ROWS).then_some(rows)
}
