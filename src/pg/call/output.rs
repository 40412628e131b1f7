//! The types that a SQL function can return.

use std::ffi::{c_int, c_void};
use std::marker::PhantomData;

use idgen_core::error::{Code, Result};
use pgrx::datum::Interval;
use pgrx::heap_tuple::PgHeapTuple;
use pgrx::pg_sys::{self, Datum, Oid};
use pgrx::{IntoDatum, PgTupleDesc, StringInfo};

use super::{Call, POSTGRES_EPOCH_MS};
use crate::pg::encoding;

unsafe extern "C" {
    /// Declared here to avoid the cost of pgrx's `sigsetjmp`. It raises no error for `allocate`.
    fn palloc_extended(size: usize, flags: c_int) -> *mut c_void;
}

#[inline]
fn allocate(size: usize) -> Result<*mut u8> {
    const MAX_SIZE: usize = (1 << 30) - 1;
    if size <= MAX_SIZE {
        // SAFETY: the size is one that `palloc` allows, and with this flag a failure gives null.
        let memory = unsafe { palloc_extended(size, pg_sys::MCXT_ALLOC_NO_OOM as c_int) };
        if !memory.is_null() {
            return Ok(memory.cast());
        }
    }
    Err(Code::OUT_OF_MEMORY.error("out of memory"))
}

/// A value of one SQL type.
pub trait Value {
    const TYPE: Oid;

    /// Converts the value to a datum, or to `None` for NULL.
    fn into_value(self) -> Result<Option<Datum>>;
}

/// A value, or a tuple of them for a function's OUT parameters.
pub trait Output {
    fn into_result(self, call: &Call) -> Result<Datum>;
}

impl<T: Value> Output for T {
    #[inline(always)]
    fn into_result(self, call: &Call) -> Result<Datum> {
        if let Some(datum) = self.into_value()? {
            return Ok(datum);
        }
        // SAFETY: the record is the function manager's, for this call.
        unsafe { (*call.0).isnull = true };
        Ok(Datum::null())
    }
}

impl<T: Value> Value for Option<T> {
    const TYPE: Oid = T::TYPE;

    fn into_value(self) -> Result<Option<Datum>> {
        self.map_or(Ok(None), T::into_value)
    }
}

macro_rules! values {
    ($($type:ty => $oid:ident, $convert:expr;)+) => {$(
        impl Value for $type {
            const TYPE: Oid = pg_sys::$oid;

            #[inline]
            fn into_value(self) -> Result<Option<Datum>> {
                Ok($convert(self))
            }
        }
    )+};
}

values! {
    () => VOIDOID, Self::into_datum;
    bool => BOOLOID, Self::into_datum;
    i32 => INT4OID, Self::into_datum;
    i64 => INT8OID, Self::into_datum;
    f64 => FLOAT8OID, Self::into_datum;
    Interval => INTERVALOID, Self::into_datum;
    Timestamp => TIMESTAMPTZOID, |time: Self| Some(time.0.into());
    Internal => INTERNALOID, |pointer: Self| Some(pointer.0);
    NewText<'_> => TEXTOID, |text: Self| Some(text.0.into());
}

/// A `jsonb` result. Its text is written straight into PostgreSQL's memory, where running out is an
/// ordinary error.
pub struct Json(StringInfo);

impl Json {
    pub fn of(value: &impl serde::Serialize) -> Self {
        let mut text = StringInfo::new();
        serde_json::to_writer(&mut text, value).expect("our documents have only text for keys");
        Self(text)
    }
}

impl Value for Json {
    const TYPE: Oid = pg_sys::JSONBOID;

    fn into_value(self) -> Result<Option<Datum>> {
        let converted = (!encoding::is_utf8()).then(|| encoding::from_utf8(&self.0.to_string()));
        let json = converted.as_ref().map_or(self.0.as_ptr(), |it| it.as_ptr());
        // SAFETY: `jsonb_in` takes one C string, which a `StringInfo` also holds.
        Ok(unsafe { pgrx::direct_function_call_as_datum(pg_sys::jsonb_in, &[Some(json.into())]) })
    }
}

/// A `timestamptz`, as PostgreSQL stores it.
#[derive(Clone, Copy)]
pub struct Timestamp(pub(in crate::pg) i64);

impl Timestamp {
    #[inline]
    pub fn from_unix_us(unix_us: i64) -> Self {
        Self(unix_us - POSTGRES_EPOCH_MS * 1000)
    }

    #[inline]
    pub fn from_unix_ms(unix_ms: i64) -> Self {
        Self::from_unix_us(unix_ms * 1000)
    }

    /// Returns Unix microseconds. An infinity gives a time beyond any that an ID can hold.
    pub fn unix_us(self) -> i64 {
        self.0.saturating_add(POSTGRES_EPOCH_MS * 1000)
    }

    /// Returns Unix milliseconds, rounded down. The infinities give `i64::MIN` and `i64::MAX`.
    pub fn unix_ms(self) -> i64 {
        match self.0 {
            infinite @ (i64::MIN | i64::MAX) => infinite,
            us => us.div_euclid(1000) + POSTGRES_EPOCH_MS,
        }
    }
}

/// An `internal`: a pointer that only PostgreSQL can pass.
pub struct Internal(pub(super) Datum);

impl Internal {
    pub fn null() -> Self {
        Self(Datum::null())
    }
}

/// A `uuid`, as a big-endian number.
#[derive(Clone, Copy)]
pub struct Uuid(pub u128);

impl Value for Uuid {
    const TYPE: Oid = pg_sys::UUIDOID;

    #[inline]
    fn into_value(self) -> Result<Option<Datum>> {
        let memory = allocate(size_of::<u128>())?.cast::<[u8; 16]>();
        // SAFETY: the memory was just allocated, and has 16 bytes.
        unsafe { memory.write(self.0.to_be_bytes()) };
        Ok(Some(memory.into()))
    }
}

/// A `text`, written straight into PostgreSQL's memory, which lasts as long as the call.
pub struct NewText<'a>(*mut pg_sys::varlena, PhantomData<&'a Call>);

impl<'a> NewText<'a> {
    /// Allocates a `text` of `len` bytes, which `fill` writes in the database's encoding.
    #[inline(always)]
    pub fn filled(_call: &'a Call, len: usize, fill: impl FnOnce(&mut [u8])) -> Result<Self> {
        // Zeroing a fixed size compiles to two stores, which saves a short text a call of `memset`.
        const SHORT_SIZE: usize = 32;
        let size = len.saturating_add(pg_sys::VARHDRSZ);
        let memory = allocate(size.max(SHORT_SIZE))?;
        // SAFETY: the new memory fits a header and `len` bytes, and is zeroed before `fill` runs.
        unsafe {
            memory.write_bytes(0, SHORT_SIZE);
            if size > SHORT_SIZE {
                memory.write_bytes(0, size);
            }
            pgrx::set_varsize_4b(memory.cast(), size as i32);
            let start = memory.add(pg_sys::VARHDRSZ);
            fill(std::slice::from_raw_parts_mut(start, len));
        }
        Ok(Self(memory.cast(), PhantomData))
    }

    /// Copies bytes that are already in the database's encoding.
    pub fn from_bytes(call: &'a Call, bytes: &[u8]) -> Result<Self> {
        Self::filled(call, bytes.len(), |out| out.copy_from_slice(bytes))
    }

    pub fn new(call: &'a Call, text: &str) -> Result<Self> {
        Self::from_bytes(call, encoding::from_utf8(text).as_bytes())
    }
}

/// Builds the row of a function's OUT parameters. It also serves as a set of one row.
fn row(call: &Call, types: &[Oid], values: Vec<Option<Datum>>) -> Datum {
    let mut columns: pg_sys::TupleDesc = std::ptr::null_mut();
    // SAFETY: the descriptor is a copy of our own, and is checked to have the values' types.
    let tuple = unsafe {
        pg_sys::get_call_result_type(call.0, std::ptr::null_mut(), &mut columns);
        assert!(!columns.is_null(), "it is declared with OUT parameters");
        let columns = PgTupleDesc::from_pg_unchecked(pg_sys::BlessTupleDesc(columns));
        assert!(columns.iter().map(|column| &column.atttypid).eq(types));
        PgHeapTuple::from_datums(columns, values).expect("there is a value for each column")
    };
    tuple.into_composite_datum().expect("a row is not NULL")
}

macro_rules! row_of {
    ($($column:ident $position:tt),+) => {
        impl<$($column: Value),+> Output for ($($column,)+) {
            fn into_result(self, call: &Call) -> Result<Datum> {
                Ok(row(call, &[$($column::TYPE),+], vec![$(self.$position.into_value()?),+]))
            }
        }
    };
}

row_of!(A 0, B 1);
row_of!(A 0, B 1, C 2, D 3, E 4, F 5);
row_of!(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8);
