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
        let mappings = pg_sys::SysCacheIdentifier::USERMAPPINGUSERSERVER as c_int;
        let (public, none) = (Oid::INVALID, Datum::null());
        // SAFETY: each lookup returns a fresh copy, or else null or an error.
        unsafe {
            let server = pg_sys::GetForeignServerByName(from_utf8(name).as_ptr(), true).as_ref()?;
            let oid = server.serverid;
            let is_mapped =
                pg_sys::SearchSysCacheExists(mappings, public.into(), oid.into(), none, none);
            let mapping = is_mapped.then(|| pg_sys::GetUserMapping(public, oid));
            Some(Self {
                oid,
                owner: server.owner,
                wrapper: copy_c_str((*pg_sys::GetForeignDataWrapper(server.fdwid)).fdwname)?,
                options: options(server.options)?,
                public_options: mapping.and_then(|mapping| options((*mapping).options)),
            })
        }
    }

    pub fn name_of(server: Oid) -> Option<String> {
        // SAFETY: the look-up returns null or a fresh copy, with a name.
        unsafe {
            let server = pg_sys::GetForeignServerExtended(server, pg_sys::FSV_MISSING_OK as u16);
            copy_c_str(server.as_ref()?.servername)
        }
    }
}

/// # Safety
/// `list` is null or a list of `DefElem`s.
unsafe fn options(list: *mut pg_sys::List) -> Option<Options> {
    // SAFETY: the caller guarantees that every node in the list is a `DefElem`.
    unsafe {
        let pair = |option: *mut pg_sys::DefElem| {
            copy_c_str((*option).defname).zip(copy_c_str(pg_sys::defGetString(option)))
        };
        super::list::nodes(list).map(|it| pair(it.cast())).collect()
    }
}
