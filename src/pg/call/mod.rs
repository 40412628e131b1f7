//! Calls from SQL: arguments in, a result or an error out.
//!
//! The install script declares each function by hand, and its Rust side reads the arguments as the
//! types declared there. It is STRICT unless it reads every argument through [`Call::optional`].

mod output;
mod site;

use std::borrow::Cow;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use pgrx::pg_sys::{self, Datum, FunctionCallInfo, Oid, panic::pgrx_extern_c_guard};

pub use output::{Interval, Jsonb, Output, Row, Text, Timestamp, Uuid};

use super::catalog::Home;
use super::encoding::to_utf8;
use super::report::Prepared;
use crate::ids::error::{Error, Result};

/// PostgreSQL counts time from 2000.
const POSTGRES_EPOCH_MS: i64 = 946_684_800_000;

/// Gives each `fn(&Call) -> Result<impl Output>` the C symbol `idgen_<name>`.
macro_rules! export {
    ($($function:ident),+ $(,)?) => {$(
        #[allow(unsafe_code)]
        const _: () = {
            use pgrx::pg_sys::{Datum, FunctionCallInfo, Pg_finfo_record};

            #[unsafe(export_name = concat!("pg_finfo_idgen_", stringify!($function)))]
            extern "C" fn info() -> &'static Pg_finfo_record {
                &Pg_finfo_record { api_version: 1 }
            }

            #[unsafe(export_name = concat!("idgen_", stringify!($function)))]
            unsafe extern "C-unwind" fn entry(fcinfo: FunctionCallInfo) -> Datum {
                // SAFETY: only the function manager calls this.
                unsafe { $crate::pg::call::run(fcinfo, $function) }
            }
        };
    )+};
}
pub(crate) use export;

/// # Safety
/// `fcinfo` comes straight from the function manager, to a caller with nothing to drop.
#[inline(always)]
pub unsafe fn run<T: Output>(
    fcinfo: FunctionCallInfo,
    function: impl FnOnce(&Call) -> Result<T>,
) -> Datum {
    let call = Call(fcinfo);
    match catch_unwind(AssertUnwindSafe(|| {
        function(&call).and_then(|output| output.into_datum(&call))
    })) {
        Ok(Ok(datum)) => datum,
        // SAFETY: by the caller's promise, and the error is moved.
        Ok(Err(error)) => unsafe { fail(Ok(error)) },
        // SAFETY: the same.
        Err(panic) => unsafe { fail(Err(panic)) },
    }
}

/// # Safety
/// No caller up to PostgreSQL may have anything left to drop.
#[cold]
#[inline(never)]
unsafe fn fail(failure: std::thread::Result<Error>) -> ! {
    // SAFETY: pgrx's guard raises again what a panic carried. Our own error is dropped inside it.
    unsafe {
        pgrx_extern_c_guard(|| Prepared::new(failure.unwrap_or_else(|panic| resume_unwind(panic))))
            .raise()
    }
}

pub struct Call(FunctionCallInfo);

impl Call {
    #[inline(always)]
    fn argument(&self, n: usize) -> Option<Datum> {
        // SAFETY: the function manager's record holds `nargs` arguments.
        let arguments = unsafe { (*self.0).args.as_slice((*self.0).nargs as usize) };
        arguments
            .get(n)
            .filter(|argument| !argument.isnull)
            .map(|argument| argument.value)
    }

    #[inline(always)]
    fn datum(&self, n: usize) -> Datum {
        self.argument(n)
            .expect("the install script declares this argument, and STRICT")
    }

    /// `None` for a NULL, and for an argument that this overload lacks.
    #[inline(always)]
    pub fn optional<'a, T>(
        &'a self,
        n: usize,
        read: impl FnOnce(&'a Self, usize) -> T,
    ) -> Option<T> {
        self.argument(n).map(|_| read(self, n))
    }

    #[inline(always)]
    pub fn bigint(&self, n: usize) -> i64 {
        self.datum(n).value() as i64
    }

    #[inline(always)]
    pub fn int(&self, n: usize) -> i32 {
        self.bigint(n) as i32
    }

    pub fn float(&self, n: usize) -> f64 {
        f64::from_bits(self.bigint(n) as u64)
    }

    #[inline(always)]
    pub fn oid(&self, n: usize) -> Oid {
        Oid::from(self.bigint(n) as u32)
    }

    /// A `timestamptz`, rounded down to milliseconds since 1970. Infinities stay the extremes.
    pub fn time_ms(&self, n: usize) -> i64 {
        match self.bigint(n) {
            infinite @ (i64::MIN | i64::MAX) => infinite,
            us => us.div_euclid(1000) + POSTGRES_EPOCH_MS,
        }
    }

    pub fn uuid(&self, n: usize) -> u128 {
        // SAFETY: a `uuid` is a pointer to 16 bytes.
        u128::from_be_bytes(unsafe { *self.datum(n).cast_mut_ptr::<[u8; 16]>() })
    }

    /// A `bytea`, or a `text` in the database's encoding.
    #[inline]
    pub fn bytes(&self, n: usize) -> &[u8] {
        let mut value = self.datum(n).cast_mut_ptr::<pg_sys::varlena>();
        // SAFETY: both types are varlenas, which outlive the call, as does a detoasted copy.
        unsafe {
            if pgrx::varatt_is_1b_e(value) || pgrx::varatt_is_4b_c(value) {
                value = pg_sys::pg_detoast_datum_packed(value);
            }
            pgrx::varlena_to_byte_slice(value)
        }
    }

    pub fn text(&self, n: usize) -> Cow<'_, str> {
        to_utf8(self.bytes(n))
    }

    /// The schema that the called function, and so the extension, is in.
    pub fn home(&self) -> Home {
        // SAFETY: a call from SQL has an `flinfo`.
        Home(unsafe { pg_sys::get_func_namespace((*(*self.0).flinfo).fn_oid) })
    }

    /// The called function's name, for a message.
    pub fn name(&self) -> String {
        // SAFETY: as above; the name is null or a string.
        unsafe { super::encoding::copy(pg_sys::get_func_name((*(*self.0).flinfo).fn_oid)) }
            .unwrap_or_default()
    }
}
