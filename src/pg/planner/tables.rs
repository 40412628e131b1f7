//! What the table in a comparison has that needs the comparison as it is written.

use std::ops::ControlFlow;

use pgrx::pg_sys::{self, List, Oid};

use super::Comparison;
use crate::pg::catalog_scan::{Versions, for_rows_until};
use crate::pg::list::nodes;

// pgrx has no names for these.
const PG_DEPEND: Oid = Oid::from_u32(2608);
const PG_DEPEND_BY_REFERENCED_OBJECT: Oid = Oid::from_u32(2674);
const REFERENCED_CLASS_COLUMN: i16 = 4;
const REFERENCED_OBJECT_COLUMN: i16 = 5;
const PG_INHERITS: Oid = Oid::from_u32(2611);
const PG_INHERITS_BY_CHILD: Oid = Oid::from_u32(2680);
const CHILD_COLUMN: i16 = 1;

/// No scan of a catalog reads more, so that planning does not slow down as the database grows.
/// Where there are more, we assume that one of them matters to the query.
const MAX_ROWS: usize = 100;

impl Comparison<'_> {
    /// Whether the table is no parent, and has a whole B-tree index that starts with the call.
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

    /// Whether something may be waiting for the comparison as written: an index or a partition key
    /// that uses the function, a foreign server, or the checks of children that are no partitions.
    pub fn may_be_needed_as_written(&self) -> bool {
        if !self.table.is_parent {
            return self.reads_foreign_table()
                || self.is_call_in_own_keys()
                || self.has_partial_index() && self.reads_any_of(tables_that_use(self.function));
        }
        self.is_call_in_own_keys()
            || kind(self.table.oid) != pg_sys::RELKIND_PARTITIONED_TABLE
            || self.reads_any_of(tables_that_use(self.function))
            || self.reads_foreign_table()
    }

    pub fn reads_foreign_table(&self) -> bool {
        if !self.table.is_parent {
            return kind(self.table.oid) == pg_sys::RELKIND_FOREIGN_TABLE;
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

    /// Looks at the table's indexes and partition key as the planner has them. There, unlike in the
    /// catalog, a user's function in SQL that wraps the call has been replaced by its body.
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

    /// Whether the table is one of these, or the query reads one as its partition or child. `None`
    /// is too many to look at.
    ///
    /// It goes up from each by the catalog's rows, which takes no lock, and cannot fail if one of
    /// them is being dropped.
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

fn kind(relation: Oid) -> u8 {
    // SAFETY: any OID can be looked up.
    unsafe { pg_sys::get_rel_relkind(relation) as u8 }
}

/// Those with an index or a partition key that uses a function.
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
        if kind(object) == pg_sys::RELKIND_INDEX {
            // SAFETY: any OID can be looked up.
            tables.push(unsafe { pg_sys::IndexGetRelation(object, true) });
        } else {
            tables.push(object);
        }
    }
    Some(tables)
}

/// The first columns of a catalog's rows that have the given OIDs in the given columns. `None`
/// if there are over [`MAX_ROWS`].
///
/// # Safety
/// The rows start with `N` OIDs. `index` is invalid, or the catalog's index on the keys' columns.
unsafe fn scan<const N: usize>(
    catalog: Oid,
    index: Oid,
    keys: &[(i16, Oid)],
) -> Option<Vec<[Oid; N]>> {
    let mut rows: Vec<[Oid; N]> = Vec::new();
    // SAFETY: by the caller's promise; each row is copied at once.
    unsafe {
        for_rows_until(catalog, index, keys, Versions::Current, |row| {
            rows.push(*pg_sys::GETSTRUCT(row).cast());
            if rows.len() > MAX_ROWS {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        });
    }
    if rows.len() > MAX_ROWS {
        None
    } else {
        Some(rows)
    }
}
