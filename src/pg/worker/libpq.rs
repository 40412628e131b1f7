//! As much of libpq as the worker needs, never blocking.
//!
//! It is found at run time through the server's own `libpqwalreceiver`, so it is the very libpq
//! that the server was built with, and no ordinary backend pays for loading it.

use std::ffi::{CStr, CString, c_char, c_int, c_void};

use once_cell::sync::OnceCell;
use pgrx::pg_sys::{self, WL_SOCKET_READABLE, WL_SOCKET_WRITEABLE};

use crate::ids::error::{Code, Error, Result};
use crate::ids::time::span;
use crate::pg::clock::monotonic_ms;
use crate::pg::encoding::c_string;
use crate::pg::wait::{self, Reason};

type Handle = *mut c_void;
type Text = *const c_char;

/// `PQconninfoOption`.
#[repr(C)]
struct Keyword {
    name: Text,
    other_texts: [Text; 5],
    size: c_int,
}

macro_rules! functions {
    ($($name:ident($($argument:ty),*) $(-> $result:ty)?;)+) => {
        #[allow(non_snake_case)]
        struct Library {
            $($name: unsafe extern "C" fn($($argument),*) $(-> $result)?,)+
        }

        impl Library {
            /// # Safety
            /// `library` is from `dlopen`.
            unsafe fn bind(library: Handle) -> Option<Self> {
                // SAFETY: each symbol is libpq's function of that name, declared as in `libpq-fe.h`.
                unsafe {
                    Some(Self {$(
                        $name: std::mem::transmute::<Handle, Option<unsafe extern "C" fn($($argument),*) $(-> $result)?>>(
                            libc::dlsym(library, concat!(stringify!($name), "\0").as_ptr().cast()),
                        )?,
                    )+})
                }
            }
        }
    };
}

functions! {
    PQconninfoParse(Text, *mut *mut c_char) -> *mut Keyword;
    PQconninfoFree(*mut Keyword);
    PQconnectStartParams(*const Text, *const Text, c_int) -> Handle;
    PQconnectPoll(Handle) -> c_int;
    PQstatus(Handle) -> c_int;
    PQsocket(Handle) -> c_int;
    PQerrorMessage(Handle) -> Text;
    PQsetnonblocking(Handle, c_int) -> c_int;
    PQfinish(Handle);
    PQsendQueryParams(Handle, Text, c_int, *const u32, *const Text, *const c_int, *const c_int, c_int) -> c_int;
    PQflush(Handle) -> c_int;
    PQconsumeInput(Handle) -> c_int;
    PQisBusy(Handle) -> c_int;
    PQgetResult(Handle) -> Handle;
    PQresultStatus(Handle) -> c_int;
    PQntuples(Handle) -> c_int;
    PQgetvalue(Handle, c_int, c_int) -> Text;
    PQresultErrorField(Handle, c_int) -> Text;
    PQclear(Handle);
}

const CONNECTION_BAD: c_int = 1;
const POLLING_FAILED: c_int = 0;
const POLLING_READING: c_int = 1;
const POLLING_OK: c_int = 3;
const TUPLES_OK: c_int = 2;

fn library() -> Result<&'static Library> {
    static LIBRARY: OnceCell<Library> = OnceCell::new();
    // SAFETY: `pkglib_path` is a string that is set at start-up. The library is never closed.
    LIBRARY.get_or_try_init(|| unsafe {
        let directory = CStr::from_ptr((&raw const pg_sys::pkglib_path).cast()).to_bytes();
        let library = libc::dlopen(
            c_string(&[directory, b"/libpqwalreceiver.so"].concat()).as_ptr(),
            libc::RTLD_NOW,
        );
        let bound = if library.is_null() {
            None
        } else {
            Library::bind(library)
        };
        bound.ok_or_else(|| {
            Code::NOT_SET_UP.error(format!("could not load libpq: {}", text(libc::dlerror())))
        })
    })
}

/// # Safety
/// `text` is null or ends in a NUL.
unsafe fn text(text: Text) -> String {
    // SAFETY: by the caller's promise.
    if text.is_null() {
        String::new()
    } else {
        unsafe { CStr::from_ptr(text) }
            .to_string_lossy()
            .into_owned()
    }
}

/// How long to wait, and what to do meanwhile.
pub struct Patience<'a> {
    timeout_ms: i64,
    deadline_ms: i64,
    tick: &'a mut dyn FnMut() -> bool,
}

impl<'a> Patience<'a> {
    const TICK_MS: i64 = 50;

    pub fn new(timeout_ms: i64, tick: &'a mut dyn FnMut() -> bool) -> Self {
        Self {
            timeout_ms,
            deadline_ms: monotonic_ms() + timeout_ms,
            tick,
        }
    }

    pub fn has_run_out(&self) -> bool {
        monotonic_ms() >= self.deadline_ms
    }

    fn wait(&mut self, socket: wait::Socket) -> Result<()> {
        while socket.0 >= 0 && (self.tick)() && !self.has_run_out() {
            if wait::for_socket(
                Reason::Coordinator,
                Some(socket),
                Self::TICK_MS.min(self.deadline_ms - monotonic_ms()),
            ) {
                return Ok(());
            }
        }
        Err(Code::CONNECTION.error(format!("no answer in {}", span(self.timeout_ms))))
    }
}

pub struct Connection {
    pq: &'static Library,
    handle: Handle,
}

impl Connection {
    /// Each option is passed as a value of its own, and those that are not libpq's are left out.
    /// Of two with one keyword the later counts.
    pub fn open(options: &[(String, String)], patience: &mut Patience) -> Result<Self> {
        let pq = library()?;
        let mut known: Vec<String> = Vec::new();
        // SAFETY: parsing nothing gives null or all the keywords, up to one with no name.
        unsafe {
            let keywords = (pq.PQconninfoParse)(c"".as_ptr(), std::ptr::null_mut());
            while !keywords.is_null() && !(*keywords.add(known.len())).name.is_null() {
                known.push(text((*keywords.add(known.len())).name));
            }
            (pq.PQconninfoFree)(keywords);
        }
        let options = options
            .iter()
            .filter(|(keyword, _)| known.contains(keyword));
        let (keywords, values): (Vec<CString>, Vec<CString>) = options
            .map(|(keyword, value)| (c_string(keyword.as_bytes()), c_string(value.as_bytes())))
            .unzip();
        let pointers = |texts: &[CString]| -> Vec<Text> {
            texts
                .iter()
                .map(|text| text.as_ptr())
                .chain([std::ptr::null()])
                .collect()
        };

        // SAFETY: both arrays end in null. libpq takes even a null handle, as a failed connection.
        unsafe {
            let connection = Self {
                pq,
                handle: (pq.PQconnectStartParams)(
                    pointers(&keywords).as_ptr(),
                    pointers(&values).as_ptr(),
                    0,
                ),
            };
            let mut event = WL_SOCKET_WRITEABLE;
            while (pq.PQstatus)(connection.handle) != CONNECTION_BAD {
                patience.wait(((pq.PQsocket)(connection.handle), event))?;
                event = match (pq.PQconnectPoll)(connection.handle) {
                    POLLING_OK if (pq.PQsetnonblocking)(connection.handle, 1) == 0 => {
                        return Ok(connection);
                    }
                    POLLING_OK | POLLING_FAILED => break,
                    POLLING_READING => WL_SOCKET_READABLE,
                    _ => WL_SOCKET_WRITEABLE,
                };
            }
            Err(connection.broken())
        }
    }

    /// False if the other end is known to have closed.
    pub fn is_alive(&self) -> bool {
        // SAFETY: the handle is open. The first read takes a last message, the second finds the end.
        (0..2).all(|_| unsafe { (self.pq.PQconsumeInput)(self.handle) } == 1)
    }

    /// Runs a statement with one parameter, and returns its first value.
    pub fn value(
        &mut self,
        sql: &str,
        parameter: &str,
        patience: &mut Patience,
    ) -> Result<Option<String>> {
        let (pq, handle) = (self.pq, self.handle);
        let (sql, parameter) = (c_string(sql.as_bytes()), c_string(parameter.as_bytes()));
        let mut outcome: Result<Option<String>> = Ok(None);
        // SAFETY: the handle is open, the strings outlive the call, and each result is cleared once.
        unsafe {
            let null = std::ptr::null();
            if (pq.PQsendQueryParams)(
                handle,
                sql.as_ptr(),
                1,
                std::ptr::null(),
                &parameter.as_ptr(),
                null,
                null,
                0,
            ) == 0
            {
                return Err(self.broken());
            }
            // Each turn waits for the socket, within the patience, or takes one of a few results.
            loop {
                let unsent = (pq.PQflush)(handle);
                if unsent < 0 || (pq.PQconsumeInput)(handle) == 0 {
                    return Err(outcome.err().unwrap_or_else(|| self.broken()));
                }
                if (pq.PQisBusy)(handle) == 1 {
                    patience.wait((
                        (pq.PQsocket)(handle),
                        WL_SOCKET_READABLE | if unsent > 0 { WL_SOCKET_WRITEABLE } else { 0 },
                    ))?;
                    continue;
                }
                let result = (pq.PQgetResult)(handle);
                if result.is_null() {
                    return outcome;
                }
                let field = |code: u8| text((pq.PQresultErrorField)(result, code.into()));
                outcome = match (
                    (pq.PQresultStatus)(result),
                    field(b'C').as_bytes().try_into(),
                ) {
                    (TUPLES_OK, _) => outcome.map(|_| {
                        ((pq.PQntuples)(result) > 0).then(|| text((pq.PQgetvalue)(result, 0, 0)))
                    }),
                    (_, Ok(code)) => Err(Code(code)
                        .error(field(b'M'))
                        .detail(field(b'D'))
                        .hint(field(b'H'))),
                    (_, Err(_)) => Err(self.broken()),
                };
                (pq.PQclear)(result);
            }
        }
    }

    fn broken(&self) -> Error {
        // SAFETY: libpq gives a message for any handle.
        let message = unsafe { text((self.pq.PQerrorMessage)(self.handle)) };
        Code::CONNECTION.error(message.split_whitespace().collect::<Vec<&str>>().join(" "))
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        // SAFETY: the handle is not used again.
        unsafe { (self.pq.PQfinish)(self.handle) };
    }
}
