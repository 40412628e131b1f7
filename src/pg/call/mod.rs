//! Connects SQL calls to Rust functions: reads the arguments, and returns a result or an error.
//!
//! A SQL function is an ordinary `fn(&Call, arguments…) -> Result<T>` that is named in [`export!`].
//! Its signature must agree with its declaration under `sql/`, which
//! `tests/sql/scripts/signatures.rs` checks. An `Option` is `None` for a NULL, and for an argument
//! that a shorter overload lacks.

mod arguments;
mod output;
mod parsed_arguments;

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use arguments::Argument;
pub use arguments::{Bytea, Regclass, Text};
use idgen_core::error::{Error, Result};
use output::Output;
pub use output::{Internal, Json, NewText, Timestamp, Uuid};
use pgrx::pg_sys::{self, Datum, FunctionCallInfo, Oid, panic::pgrx_extern_c_guard};

use super::report::PreparedReport;
use super::{allocator, encoding};

/// PostgreSQL counts time from 2000.
const POSTGRES_EPOCH_MS: i64 = 946_684_800_000;

/// Gives each function the C symbol `idgen_<name>`. CONTRIBUTING.md says why not `#[pg_extern]`.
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
                // SAFETY: only the function manager calls this, with the declared arguments.
                unsafe { $crate::pg::call::Call::new(fcinfo).run($function) }
            }
        };
    )+};
}
pub(crate) use export;

/// One call of a SQL function.
pub struct Call(FunctionCallInfo);

/// A function whose arguments can be read from a call.
pub trait SqlFunction<'a, Arguments> {
    /// # Safety
    /// The SQL types of the call's arguments and result match the function's Rust types.
    unsafe fn invoke(self, call: &'a Call) -> Result<Datum>;
}

macro_rules! sql_function {
    ($($argument:ident $position:literal),*) => {
        impl<'a, F, R, $($argument),*> SqlFunction<'a, ($($argument,)*)> for F
        where
            F: FnOnce(&'a Call, $($argument),*) -> Result<R>,
            R: Output,
            $($argument: Argument<'a>,)*
        {
            #[inline(always)]
            unsafe fn invoke(self, call: &'a Call) -> Result<Datum> {
                // SAFETY: the caller guarantees that each argument has the matching SQL type.
                self(call, $(unsafe { $argument::read(call, $position) }),*)?.into_result(call)
            }
        }
    };
}

sql_function!();
sql_function!(A 0);
sql_function!(A 0, B 1);
sql_function!(A 0, B 1, C 2);
sql_function!(A 0, B 1, C 2, D 3);

impl Call {
    /// # Safety
    /// `fcinfo` comes straight from the function manager, and outlives the `Call`.
    #[inline]
    pub unsafe fn new(fcinfo: FunctionCallInfo) -> Self {
        Self(fcinfo)
    }

    /// # Safety
    /// The SQL types of the call's arguments and result match the function's Rust types. No Rust
    /// frame between this one and PostgreSQL has anything to drop, because an error jumps over
    /// them.
    #[inline(always)]
    pub unsafe fn run<'a, Arguments>(&'a self, function: impl SqlFunction<'a, Arguments>) -> Datum {
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            allocator::check_reserve()?;
            // SAFETY: the caller guarantees that the SQL types match the function's.
            allocator::with_reserve(|| unsafe { function.invoke(self) })
        }));
        match outcome {
            Ok(Ok(datum)) => datum,
            // SAFETY: our callers have nothing to drop, and the error is moved into `fail`.
            Ok(Err(error)) => unsafe { fail(Ok(error)) },
            // SAFETY: our callers have nothing to drop, and the panic is moved into `fail`.
            Err(panic) => unsafe { fail(Err(panic)) },
        }
    }

    pub(super) fn function(&self) -> Oid {
        // SAFETY: a call from SQL has an `flinfo`.
        unsafe { (*(*self.0).flinfo).fn_oid }
    }

    /// Returns the called function's name, for use in a message.
    pub fn name(&self) -> String {
        // SAFETY: the result is null or a C string.
        unsafe { encoding::copy_c_str(pg_sys::get_func_name(self.function())) }.unwrap_or_default()
    }
}

/// # Safety
/// No Rust frame between this one and PostgreSQL has anything to drop: the error jumps over them.
#[cold]
#[inline(never)]
unsafe fn fail(failure: std::thread::Result<Error>) -> ! {
    let prepare = || match failure {
        Ok(error) => allocator::with_reserve(|| PreparedReport::new(error)),
        Err(panic) => resume_unwind(panic),
    };
    // SAFETY: pgrx's guard raises the error that a panic carried. Our own `Error` is dropped inside
    // the guard, so this frame has nothing to drop either.
    unsafe { pgrx_extern_c_guard(prepare).raise() }
}
