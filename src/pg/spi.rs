//! Running a statement with another role's rights, with typed parameters and rows.
//!
//! pgrx's `Spi` is unsuitable: it assumes that all text is UTF-8, and cannot be given a snapshot.

use std::ffi::{CString, c_char, c_int, c_void};

use idgen_core::error::{Code, Result};
use pgrx::pg_sys::{self, Datum, Oid};
use pgrx::{FromDatum, IntoDatum, pg_guard};

use super::encoding::{from_utf8, to_utf8};
use super::list::nodes;
use super::{catalog, guc, report};

/// A value for `$n`. It is kept in Rust's memory, since a memory context may be reset before use.
pub struct Parameter {
    type_oid: Oid,
    to_datum: Box<dyn Fn() -> Option<Datum>>,
}

/// A `text` in the database's encoding.
#[derive(Clone)]
struct ServerText(CString);

impl IntoDatum for ServerText {
    fn into_datum(self) -> Option<Datum> {
        self.0.as_bytes().into_datum()
    }

    fn type_oid() -> Oid {
        pg_sys::TEXTOID
    }
}

impl Parameter {
    fn new<T: IntoDatum + Clone + 'static>(value: T) -> Self {
        Self {
            type_oid: T::type_oid(),
            to_datum: Box::new(move || value.clone().into_datum()),
        }
    }
}

macro_rules! parameters {
    ($($type:ty),+) => {$(
        impl From<$type> for Parameter {
            fn from(value: $type) -> Self {
                Self::new(value)
            }
        }
    )+};
}

parameters!(bool, i64, Oid, Option<i32>, Vec<i64>, Option<Vec<i32>>);

impl From<Option<&str>> for Parameter {
    fn from(text: Option<&str>) -> Self {
        Self::new(text.map(|text| ServerText(from_utf8(text))))
    }
}

impl From<&str> for Parameter {
    fn from(text: &str) -> Self {
        Some(text).into()
    }
}

/// A type that a column can be read as.
pub trait Column: Sized {
    const TYPE: Oid;

    /// # Safety
    /// `datum` has the type [`Self::TYPE`].
    unsafe fn read(datum: Option<Datum>) -> Self;
}

macro_rules! columns {
    ($($type:ty => $oid:ident),+) => {$(
        impl Column for $type {
            const TYPE: Oid = pg_sys::$oid;

            unsafe fn read(datum: Option<Datum>) -> Self {
                // SAFETY: the caller guarantees that the datum has this type.
                unsafe { Self::from_datum(datum.expect(NOT_NULL), false) }.expect(NOT_NULL)
            }
        }
    )+};
}

const NOT_NULL: &str = "the statement gives no NULL in this column";

columns!(bool => BOOLOID, i32 => INT4OID, i64 => INT8OID, Oid => OIDOID);

impl Column for String {
    const TYPE: Oid = pg_sys::TEXTOID;

    unsafe fn read(datum: Option<Datum>) -> Self {
        // SAFETY: the caller guarantees a `text`, which is stored in the same way as a `bytea`.
        let bytes = unsafe { <&[u8]>::from_datum(datum.expect(NOT_NULL), false) };
        to_utf8(bytes.expect(NOT_NULL)).into_owned()
    }
}

impl<T: Column> Column for Option<T> {
    const TYPE: Oid = T::TYPE;

    unsafe fn read(datum: Option<Datum>) -> Self {
        // SAFETY: the caller guarantees that the datum has the type `T::TYPE`.
        Some(unsafe { T::read(Some(datum?)) })
    }
}

pub struct Row {
    tuple: pg_sys::HeapTuple,
    columns: pg_sys::TupleDesc,
}

impl Row {
    /// Returns a column's value. Panics if the statement has no column of that name and type.
    pub fn get<T: Column>(&self, name: &std::ffi::CStr) -> T {
        // SAFETY: a `Row` exists only before `SPI_finish`, and the column's type is checked.
        unsafe {
            let number = pg_sys::SPI_fnumber(self.columns, name.as_ptr());
            let is_there = number > 0 && pg_sys::SPI_gettypeid(self.columns, number) == T::TYPE;
            assert!(is_there, "column {name:?}");
            let mut is_null = false;
            let datum = pg_sys::SPI_getbinval(self.tuple, self.columns, number, &mut is_null);
            T::read(if is_null { None } else { Some(datum) })
        }
    }
}

/// Runs one statement as `role` with a safe `search_path`, and returns `read` of each row. The
/// statement sees the latest committed state at any isolation level, as a catalog lookup would.
pub fn run_as<T>(
    role: Oid,
    sql: &str,
    parameters: &[Parameter],
    read: impl FnMut(&Row) -> Result<T>,
) -> Result<Vec<T>> {
    switch_to(role, 0, || run(sql, parameters, None, read))
}

/// Returns a query's column `value`. It runs as a table's owner, as ANALYZE does, and with no row
/// security. Planning it can run the owner's functions, which must not gain our privileges.
pub fn read_as_owner(table: Oid, sql: &str) -> Result<Vec<Option<i64>>> {
    catalog::lock_for_reading(table);
    let owner = catalog::relation_owner(table)?;
    let restrictions = pg_sys::SECURITY_RESTRICTED_OPERATION | pg_sys::SECURITY_NOFORCE_RLS;
    let read = |row: &Row| Ok(row.get(c"value"));
    switch_to(owner, restrictions, || run(sql, &[], Some(table), read))
}

/// Installs a parser hook that checks that the query's first table has the OID `table`. The query
/// refers to the table by name, and a schema's owner can give that name to a view at any time.
#[pg_guard]
unsafe extern "C-unwind" fn expect_table(parser: *mut pg_sys::ParseState, table: *mut c_void) {
    // SAFETY: the parser calls this with its own state.
    unsafe {
        (*parser).p_post_columnref_hook = Some(check_table);
        (*parser).p_ref_hook_state = table;
    }
}

#[pg_guard]
unsafe extern "C-unwind" fn check_table(
    parser: *mut pg_sys::ParseState,
    _reference: *mut pg_sys::ColumnRef,
    _column: *mut pg_sys::Node,
) -> *mut pg_sys::Node {
    // SAFETY: the parser calls this with its own state, whose range table is null or has an entry.
    let is_expected = unsafe {
        let first = nodes((*parser).p_rtable).next();
        let oid = first.map(|first| (*first.cast::<pg_sys::RangeTblEntry>()).relid.to_u32());
        oid == Some((*parser).p_ref_hook_state.addr() as u32)
    };
    if !is_expected {
        report::throw(Code::NO_RELATION.error("a table was replaced while it was being read"));
    }
    std::ptr::null_mut()
}

/// Runs `work` as `role` with a safe `search_path`. If there are `restrictions`, which are
/// `SECURITY_*` flags, any settings that `work` changes are restored afterwards too.
fn switch_to<R>(role: Oid, restrictions: u32, work: impl FnOnce() -> R) -> R {
    let mut user = Oid::INVALID;
    let mut context: c_int = 0;
    // SAFETY: these are the steps of a SECURITY DEFINER function with a SET clause. An error skips
    // those after `work`, and the abort then restores the user and the settings.
    unsafe {
        pg_sys::GetUserIdAndSecContext(&mut user, &mut context);
        let flags = (pg_sys::SECURITY_LOCAL_USERID_CHANGE | restrictions) as c_int;
        pg_sys::SetUserIdAndSecContext(role, context | flags);
        let level = pg_sys::NewGUCNestLevel();
        let result = guc::with_value(c"search_path", c"pg_catalog, pg_temp", work);
        pg_sys::AtEOXact_GUC(restrictions == 0, level);
        pg_sys::SetUserIdAndSecContext(user, context);
        result
    }
}

fn run<T>(
    sql: &str,
    parameters: &[Parameter],
    expected_table: Option<Oid>,
    mut read: impl FnMut(&Row) -> Result<T>,
) -> Result<Vec<T>> {
    let sql = from_utf8(sql);
    // SAFETY: the three arrays have the same length. The rows are read before `SPI_finish`, and in
    // the caller's memory context, so that nothing that `read` allocates is freed with them.
    unsafe {
        let callers_context = pg_sys::CurrentMemoryContext;
        pg_sys::SPI_connect();
        let mut types: Vec<Oid> = Vec::new();
        let mut values: Vec<Datum> = Vec::new();
        let mut nulls: Vec<c_char> = Vec::new();
        for parameter in parameters {
            let value = (parameter.to_datum)();
            types.push(parameter.type_oid);
            values.push(value.unwrap_or(Datum::null()));
            nulls.push(if value.is_some() { b' ' } else { b'n' } as c_char);
        }
        let plan = match expected_table {
            None => pg_sys::SPI_prepare(sql.as_ptr(), types.len() as c_int, types.as_mut_ptr()),
            Some(table) => {
                let table = std::ptr::without_provenance_mut(table.to_u32() as usize);
                pg_sys::SPI_prepare_params(sql.as_ptr(), Some(expect_table), table, 0)
            }
        };
        let status = pg_sys::SPI_execute_snapshot(
            plan,
            values.as_mut_ptr(),
            nulls.as_ptr(),
            pg_sys::GetLatestSnapshot(),
            std::ptr::null_mut(),
            false,
            true,
            0,
        );
        assert!(status > 0, "SPI failed with {status}");
        pg_sys::CurrentMemoryContext = callers_context;
        let table = pg_sys::SPI_tuptable;
        let rows = (0..table.as_ref().map_or(0, |table| table.numvals as usize)).map(|at| {
            super::allocator::check_reserve()?;
            let (tuple, columns) = (*(*table).vals.add(at), (*table).tupdesc);
            read(&Row { tuple, columns })
        });
        let rows: Result<Vec<T>> = rows.collect();
        pg_sys::SPI_finish();
        rows
    }
}
