//! The part of libpq that the worker needs. No call blocks, provided that hosts are given as
//! addresses and not as names.
//!
//! libpq is loaded at run time through the server's own `libpqwalreceiver`. So it is the libpq that
//! the server was built with, and no ordinary backend pays for loading it.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::null;
use std::sync::OnceLock;
use std::task::Poll;

use idgen_core::error::{Code, Error, Result};
use pgrx::pg_sys::{self, WL_SOCKET_READABLE, WL_SOCKET_WRITEABLE};

use super::encoding::c_string;
use super::wait::Socket;

type Handle = *mut c_void;
type Text = *const c_char;

/// One connection option, laid out as `PQconninfoOption`.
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
                // SAFETY: each symbol is libpq's function of that name, with its type in
                // `libpq-fe.h`.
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
    PQconnectionUsedPassword(Handle) -> c_int;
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
    static LIBRARY: OnceLock<Library> = OnceLock::new();
    if let Some(library) = LIBRARY.get() {
        return Ok(library);
    }
    // SAFETY: `pkglib_path` is a string that is set at start-up. The library is never closed.
    unsafe {
        let directory = CStr::from_ptr((&raw const pg_sys::pkglib_path).cast()).to_bytes();
        let path = c_string(&[directory, b"/libpqwalreceiver.so"].concat());
        let handle = libc::dlopen(path.as_ptr(), libc::RTLD_NOW);
        if !handle.is_null()
            && let Some(library) = Library::bind(handle)
        {
            return Ok(LIBRARY.get_or_init(|| library));
        }
        Err(Code::NOT_SET_UP.error(format!("could not load libpq: {}", text(libc::dlerror()))))
    }
}

/// Parses a connection string. The error does not quote the string, which may hold a password.
pub fn parse_options(conninfo: &str) -> Result<Vec<(String, String)>> {
    let mut options = every_option(conninfo)?;
    options.retain(|(_, value)| !value.is_empty());
    Ok(options)
}

/// Returns each keyword that libpq knows, with its value in `conninfo` or an empty string.
fn every_option(conninfo: &str) -> Result<Vec<(String, String)>> {
    const VALUE: usize = 2;
    let (library, conninfo) = (library()?, c_string(conninfo.as_bytes()));
    let mut options: Vec<(String, String)> = Vec::new();
    // SAFETY: the result is null, or an array that ends in a null name and is ours to free.
    unsafe {
        let first = (library.PQconninfoParse)(conninfo.as_ptr(), std::ptr::null_mut());
        if first.is_null() {
            return Err(Code::NOT_SET_UP.error("a connection string is not valid"));
        }
        let mut keyword = first;
        while !(*keyword).name.is_null() {
            options.push((text((*keyword).name), text((*keyword).other_texts[VALUE])));
            keyword = keyword.add(1);
        }
        (library.PQconninfoFree)(first);
    }
    Ok(options)
}

/// # Safety
/// `text` is null or ends in a NUL.
unsafe fn text(text: Text) -> String {
    // SAFETY: the caller guarantees that `text` ends in a NUL, unless it is null.
    let text = (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) });
    text.unwrap_or_default().to_string_lossy().into_owned()
}

/// Returns the null-terminated array of pointers that libpq takes.
fn pointers(texts: &[CString]) -> Vec<Text> {
    let each = texts.iter().map(|text| text.as_ptr());
    each.chain([null()]).collect()
}

pub struct Connection {
    pq: &'static Library,
    handle: Handle,
    /// What the socket must be ready for before there is more to do.
    awaited: u32,
    /// The value or the error that the running statement has returned so far.
    outcome: Result<Option<String>>,
}

impl Connection {
    /// Starts to connect. Each option is passed as a separate value, and those that libpq does not
    /// know are left out. If a keyword appears twice, the later value counts.
    pub fn start(options: &[(String, String)]) -> Result<Self> {
        let pq = library()?;
        let (mut keywords, mut values): (Vec<CString>, Vec<CString>) = (Vec::new(), Vec::new());
        let known = every_option("")?;
        for (keyword, value) in options {
            if known.iter().any(|(name, _)| name == keyword) {
                keywords.push(c_string(keyword.as_bytes()));
                values.push(c_string(value.as_bytes()));
            }
        }
        let (keywords, values) = (pointers(&keywords), pointers(&values));
        // SAFETY: both arrays end in null. libpq takes even a null handle, as a failed connection.
        unsafe {
            let handle = (pq.PQconnectStartParams)(keywords.as_ptr(), values.as_ptr(), 0);
            let connection = Self {
                pq,
                handle,
                awaited: WL_SOCKET_WRITEABLE,
                outcome: Ok(None),
            };
            if (pq.PQstatus)(handle) == CONNECTION_BAD {
                return Err(connection.connection_error());
            }
            Ok(connection)
        }
    }

    pub fn socket(&self) -> Option<Socket> {
        // SAFETY: the handle is open.
        let (descriptor, events) = (unsafe { (self.pq.PQsocket)(self.handle) }, self.awaited);
        (descriptor >= 0).then_some(Socket { descriptor, events })
    }

    fn is_socket_ready(&self) -> bool {
        let Some(socket) = self.socket() else {
            return true;
        };
        let events = match socket.events {
            WL_SOCKET_READABLE => libc::POLLIN,
            _ => libc::POLLOUT,
        };
        let mut request = libc::pollfd {
            fd: socket.descriptor,
            events,
            revents: 0,
        };
        // SAFETY: the pointer is to one valid `pollfd`, and a timeout of 0 does not block.
        unsafe { libc::poll(&mut request, 1, 0) > 0 }
    }

    /// Continues the handshake that [`Self::start`] began, as far as it can without waiting.
    pub fn poll_connected(&mut self) -> Poll<Result<()>> {
        let pq = self.pq;
        // Each iteration is one step of the handshake, which has only a few.
        while self.is_socket_ready() {
            // SAFETY: the handle is open, and its socket is ready as libpq asked.
            self.awaited = match unsafe { (pq.PQconnectPoll)(self.handle) } {
                // SAFETY: the handle is open.
                POLLING_OK if unsafe { (pq.PQsetnonblocking)(self.handle, 1) } == 0 => {
                    return Poll::Ready(Ok(()));
                }
                POLLING_OK | POLLING_FAILED => return Poll::Ready(Err(self.connection_error())),
                POLLING_READING => WL_SOCKET_READABLE,
                _ => WL_SOCKET_WRITEABLE,
            };
        }
        Poll::Pending
    }

    /// Returns whether the server asked for a password.
    pub fn has_used_password(&self) -> bool {
        // SAFETY: the handle is open.
        unsafe { (self.pq.PQconnectionUsedPassword)(self.handle) == 1 }
    }

    /// Returns false if the server is known to have closed the connection.
    pub fn is_alive(&self) -> bool {
        // SAFETY: the handle is open. The first read takes any last message, and the second finds
        // that the connection has ended.
        (0..2).all(|_| unsafe { (self.pq.PQconsumeInput)(self.handle) } == 1)
    }

    /// Starts a statement with one parameter.
    pub fn send(&mut self, sql: &str, parameter: &str) -> Result<()> {
        let (sql, parameter) = (c_string(sql.as_bytes()), c_string(parameter.as_bytes()));
        let (send, values) = (self.pq.PQsendQueryParams, [parameter.as_ptr()]);
        let (sql, values, types, none) = (sql.as_ptr(), values.as_ptr(), null(), null());
        self.outcome = Ok(None);
        // SAFETY: the handle is open, and the strings are copied.
        match unsafe { send(self.handle, sql, 1, types, values, none, none, 0) } {
            1 => Ok(()),
            _ => Err(self.connection_error()),
        }
    }

    /// Polls the running statement, and returns the first column of its first row once it ends.
    pub fn poll_value(&mut self) -> Poll<Result<Option<String>>> {
        let (pq, handle) = (self.pq, self.handle);
        // Each iteration reads one of the statement's results, of which there are only a few.
        loop {
            // SAFETY: the handle is open, and each result is cleared once.
            unsafe {
                let unsent = (pq.PQflush)(handle);
                if unsent < 0 || (pq.PQconsumeInput)(handle) == 0 {
                    // Prefer an error that the server sent before it closed: it says more than
                    // libpq's.
                    self.outcome.clone()?;
                    return Poll::Ready(Err(self.connection_error()));
                }
                if (pq.PQisBusy)(handle) == 1 {
                    self.awaited =
                        WL_SOCKET_READABLE | if unsent > 0 { WL_SOCKET_WRITEABLE } else { 0 };
                    return Poll::Pending;
                }
                let result = (pq.PQgetResult)(handle);
                if result.is_null() {
                    return Poll::Ready(self.outcome.clone());
                }
                if self.outcome.is_ok() {
                    self.outcome = self.first_value(result);
                }
                (pq.PQclear)(result);
            }
        }
    }

    /// # Safety
    /// `result` is a `PGresult` of this connection that has not been cleared.
    unsafe fn first_value(&self, result: Handle) -> Result<Option<String>> {
        let pq = self.pq;
        // SAFETY: the caller guarantees a valid result, and libpq checks the row and column
        // numbers.
        unsafe {
            if (pq.PQresultStatus)(result) == TUPLES_OK {
                let has_row = (pq.PQntuples)(result) > 0;
                return Ok(has_row.then(|| text((pq.PQgetvalue)(result, 0, 0))));
            }
            let field = |code: &u8| text((pq.PQresultErrorField)(result, (*code).into()));
            let [code, message, detail, hint] = b"CMDH".each_ref().map(field);
            match code.as_bytes().try_into() {
                Ok(code) => Err(Code(code).error(message).detail(detail).hint(hint)),
                Err(_) => Err(self.connection_error()),
            }
        }
    }

    fn connection_error(&self) -> Error {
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
