//! Foreign servers and their user mappings, read with no check of the caller's privileges.

use std::ffi::c_int;

use pgrx::pg_sys::{self, Datum, Oid};

use super::encoding::{copy_c_str, from_utf8};

pub type Options = Vec<(String, String)>;

pub struct ForeignServer {
    pub oid: Oid,
    pub owner: Oid,
    pub wrapper: String,
    pub options: Options,
    /// The options of the server's user mapping for PUBLIC, if it has one.
    pub public_options: Option<Options>,
}

impl ForeignServer {
    pub fn named(name: &str) -> Option<Self> {
        // SAFETY: the look-up returns null or a fresh copy.
        unsafe {
            Self::read(pg_sys::GetForeignServerByName(
                from_utf8(name).as_ptr(),
                true,
            ))
        }
    }

    pub fn name_of(server: Oid) -> Option<String> {
        // SAFETY: the look-up returns null or a fresh copy, with a name.
        unsafe {
            copy_c_str(
                pg_sys::GetForeignServerExtended(server, pg_sys::FSV_MISSING_OK as u16)
                    .as_ref()?
                    .servername,
            )
        }
    }

    /// # Safety
    /// `server` is null or valid.
    unsafe fn read(server: *mut pg_sys::ForeignServer) -> Option<Self> {
        let mappings = pg_sys::SysCacheIdentifier::USERMAPPINGUSERSERVER as c_int;
        let (public, none) = (Oid::INVALID, Datum::null());
        // SAFETY: the caller guarantees `server`. Each lookup returns a copy, or raises an error.
        unsafe {
            let server = server.as_ref()?;
            let mut public_options: Option<Options> = None;
            if pg_sys::SearchSysCacheExists(
                mappings,
                public.into(),
                server.serverid.into(),
                none,
                none,
            ) {
                public_options = Some(options(
                    (*pg_sys::GetUserMapping(public, server.serverid)).options,
                ));
            }
            Some(Self {
                oid: server.serverid,
                owner: server.owner,
                wrapper: copy_c_str((*pg_sys::GetForeignDataWrapper(server.fdwid)).fdwname)?,
                options: options(server.options),
                public_options,
            })
        }
    }
}

/// # Safety
/// `list` is null or a list of `DefElem`s.
unsafe fn options(list: *mut pg_sys::List) -> Options {
    let mut options: Options = Vec::new();
    // SAFETY: the caller guarantees that every node in the list is a `DefElem`.
    unsafe {
        for option in super::list::nodes(list) {
            let option = option.cast::<pg_sys::DefElem>();
            if let (Some(name), Some(value)) = (
                copy_c_str((*option).defname),
                copy_c_str(pg_sys::defGetString(option)),
            ) {
                options.push((name, value));
            }
        }
    }
    options
}
