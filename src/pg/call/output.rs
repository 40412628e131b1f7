//! Results, written straight into PostgreSQL's memory.

use std::ffi::{c_int, c_void};

use pgrx::pg_sys::{self, Datum};

use super::{Call, POSTGRES_EPOCH_MS};
use crate::ids::error::{Code, Result};
use crate::pg::encoding::from_utf8;

unsafe extern "C" {
    /// Declared here to do without pgrx's `sigsetjmp`: as `allocate` calls it, it raises no error.
    fn palloc_extended(size: usize, flags: c_int) -> *mut c_void;
}

#[inline(always)]
fn allocate(size: usize) -> Result<*mut u8> {
    const MAX_SIZE: usize = (1 << 30) - 1;
    // SAFETY: the size is one that `palloc` allows, and with this flag it returns null on failure.
    let memory = (size <= MAX_SIZE)
        .then(|| unsafe { palloc_extended(size, pg_sys::MCXT_ALLOC_NO_OOM as c_int) });
    memory
        .filter(|memory| !memory.is_null())
        .map(<*mut c_void>::cast)
        .ok_or_else(|| Code::OUT_OF_MEMORY.error("out of memory"))
}

pub trait Output {
    fn into_datum(self, call: &Call) -> Result<Datum>;
}

macro_rules! by_value {
    ($($type:ty => $datum:expr),+ $(,)?) => {$(
        impl Output for $type {
            #[inline(always)]
            fn into_datum(self, _: &Call) -> Result<Datum> {
                Ok(Datum::from($datum(self)))
            }
        }
    )+};
}

/// A `timestamptz`, from microseconds since 1970.
pub struct Timestamp(pub i64);

impl Timestamp {
    #[inline]
    pub fn from_ms(unix_ms: i64) -> Self {
        Self(unix_ms * 1000)
    }
}

by_value! {
    () => |()| 0_i64,
    bool => i64::from,
    i32 => i64::from,
    i64 => i64::from,
    f64 => f64::to_bits,
    Timestamp => |Timestamp(unix_us)| unix_us - POSTGRES_EPOCH_MS * 1000,
    Text => |Text(text)| text,
}

impl<T: Output> Output for Option<T> {
    fn into_datum(self, call: &Call) -> Result<Datum> {
        // SAFETY: the record is the function manager's, for this call.
        unsafe { (*call.0).isnull = self.is_none() };
        self.map_or(Ok(Datum::null()), |output| output.into_datum(call))
    }
}

#[inline(always)]
fn by_reference<T>(value: T) -> Result<Datum> {
    let memory = allocate(size_of::<T>())?.cast::<T>();
    // SAFETY: fresh memory of that size, aligned for any of PostgreSQL's types.
    unsafe { memory.write(value) };
    Ok(memory.into())
}

pub struct Uuid(pub u128);

impl Output for Uuid {
    #[inline(always)]
    fn into_datum(self, _: &Call) -> Result<Datum> {
        by_reference(self.0.to_be_bytes())
    }
}

/// An `interval`, from milliseconds.
pub struct Interval(pub i64);

impl Output for Interval {
    fn into_datum(self, _: &Call) -> Result<Datum> {
        by_reference(pg_sys::Interval {
            time: self.0 * 1000,
            day: 0,
            month: 0,
        })
    }
}

pub struct Text(*mut pg_sys::varlena);

impl Text {
    /// `fill` writes all `len` bytes, in the database's encoding, and reads none.
    #[inline(always)]
    pub fn filled(len: usize, fill: impl FnOnce(&mut [u8])) -> Result<Self> {
        let size = pg_sys::VARHDRSZ + len;
        let memory = allocate(size)?;
        // SAFETY: fresh memory for a header and `len` bytes.
        unsafe {
            pgrx::set_varsize_4b(memory.cast(), size as i32);
            fill(std::slice::from_raw_parts_mut(
                memory.add(pg_sys::VARHDRSZ),
                len,
            ));
        }
        Ok(Self(memory.cast()))
    }

    /// From bytes in the database's encoding.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::filled(bytes.len(), |out| out.copy_from_slice(bytes))
    }

    pub fn new(text: &str) -> Result<Self> {
        Self::from_bytes(from_utf8(text).as_bytes())
    }
}

pub struct Jsonb<T>(pub T);

impl<T: serde::Serialize> Output for Jsonb<T> {
    fn into_datum(self, _: &Call) -> Result<Datum> {
        let json = from_utf8(&serde_json::json!(self.0).to_string());
        // SAFETY: `jsonb_in` takes one C string.
        let datum = unsafe {
            pgrx::direct_function_call_as_datum(pg_sys::jsonb_in, &[Some(json.as_ptr().into())])
        };
        Ok(datum.unwrap_or(Datum::null()))
    }
}

/// One row with no NULLs, of the function's OUT parameters. It also serves as a set of one row.
pub struct Row<const N: usize>(pub [Datum; N]);

impl<const N: usize> Output for Row<N> {
    fn into_datum(mut self, call: &Call) -> Result<Datum> {
        let mut columns: pg_sys::TupleDesc = std::ptr::null_mut();
        // SAFETY: the descriptor is checked to have as many columns as there are values.
        unsafe {
            pg_sys::get_call_result_type(call.0, std::ptr::null_mut(), &mut columns);
            assert!(
                columns
                    .as_ref()
                    .is_some_and(|columns| columns.natts as usize == N)
            );
            let tuple = pg_sys::heap_form_tuple(
                pg_sys::BlessTupleDesc(columns),
                self.0.as_mut_ptr(),
                [false; N].as_mut_ptr(),
            );
            Ok(pg_sys::HeapTupleHeaderGetDatum((*tuple).t_data))
        }
    }
}
