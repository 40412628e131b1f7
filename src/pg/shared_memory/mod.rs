//! Shared memory, with or without preloading.
//!
//! A [`Named`] struct takes a few bytes of PostgreSQL's main segment. They are reserved for it if
//! the library is preloaded, and otherwise come from the segment's spare space. A large struct goes
//! into a [`DynamicSegment`], which is made on first use and lasts until the server stops or
//! crashes.
//!
//! Each backend maps a dynamic segment at its own address, so nothing in the segment may point into
//! it or into a backend's own memory.

mod pins;
mod table;

use std::ffi::CStr;
use std::sync::atomic::{AtomicU32, Ordering::*};

use idgen_core::error::Code;
use pgrx::pg_guard;
use pgrx::pg_sys::{self, PgTryBuilder, errcodes::PgSqlErrorCode};
pub use pins::{Pinned, RecentPins, Unpinned, pin_or_find};
pub use table::{Table, TableEntry};

use super::local::Local;
use super::lock::{Mutex, Tranche, with_builtin_lwlock};

/// `AddinShmemInitLock`, in `lwlocknames.h`.
const ADDIN_SHMEM_INIT_LOCK: usize = 21;

/// A struct in the main segment, which processes find by its name.
///
/// # Safety
/// Every build of the library that uses this name gives the struct the same layout.
pub unsafe trait Named: Sized {
    const NAME: &'static CStr;
}

/// Implements [`Named`]. Other builds of the library may read the struct, so it must never change.
macro_rules! name_in_shared_memory {
    ($type:ty, $name:literal) => {
        #[allow(unsafe_code)]
        // SAFETY: whoever uses this macro keeps the struct as it is.
        unsafe impl $crate::pg::shared_memory::Named for $type {
            const NAME: &'static std::ffi::CStr = $name;
        }
    };
}
pub(crate) use name_in_shared_memory;

/// Returns the struct, and creates it with `first` if it is missing. It outlasts every backend.
pub fn attach<T: Named>(first: impl FnOnce() -> T) -> &'static T {
    let mut found = false;
    let address = with_builtin_lwlock(ADDIN_SHMEM_INIT_LOCK, || {
        let allocate = std::panic::AssertUnwindSafe(|| {
            // SAFETY: the name is a C string. The call raises an error if there is no room.
            unsafe { pg_sys::ShmemInitStruct(T::NAME.as_ptr(), size_of::<T>(), &mut found) }
                .cast::<T>()
        });
        let address = PgTryBuilder::new(allocate)
            .catch_when(PgSqlErrorCode::ERRCODE_OUT_OF_MEMORY, |_| {
                throw_out_of_memory(T::NAME)
            })
            .execute();
        if !found {
            // SAFETY: the memory is new, aligned to a cache line, and under the lock.
            unsafe { address.write(first()) };
        }
        address
    });
    // SAFETY: the process that created the struct initialised it, and `Named` guarantees its type.
    unsafe { &*address }
}

/// Raises the error instead of returning it. PostgreSQL's own error, which we caught, has left
/// locks held that only an abort releases.
fn throw_out_of_memory(name: &CStr) -> ! {
    let name = name.to_string_lossy();
    let error = Code::OUT_OF_MEMORY.error(format!("not enough shared memory for {name}"));
    let detail =
        "The server's spare shared memory is used up, as happens when its lock table overflows.";
    let hint = format!(
        "Restart the server. With {name} in shared_preload_libraries, this cannot happen again."
    );
    super::report::throw(error.detail(detail).hint(hint))
}

/// The state of the two hooks below: the previous hooks, and the struct's size and attach function.
#[derive(Clone, Copy)]
struct Preload {
    previous_request: pg_sys::shmem_request_hook_type,
    previous_startup: pg_sys::shmem_startup_hook_type,
    size: usize,
    attach: fn(),
}

static PRELOAD: Local<Option<Preload>> = Local::new(None);

/// If the library is being preloaded, reserves room for a `T`, and calls `attach` each time the
/// postmaster has created shared memory. Every backend inherits what `attach` stores in statics.
pub fn reserve_if_preloading<T: Named>(attach: fn()) {
    // SAFETY: the hooks are global variables, and ours call the ones that they replace.
    unsafe {
        if pg_sys::process_shared_preload_libraries_in_progress {
            PRELOAD.replace(Some(Preload {
                previous_request: pg_sys::shmem_request_hook,
                previous_startup: pg_sys::shmem_startup_hook,
                size: size_of::<T>().next_multiple_of(pg_sys::PG_CACHE_LINE_SIZE as usize),
                attach,
            }));
            pg_sys::shmem_request_hook = Some(request_memory);
            pg_sys::shmem_startup_hook = Some(take_memory);
        }
    }
}

#[pg_guard]
extern "C-unwind" fn request_memory() {
    let Some(preload) = PRELOAD.get() else { return };
    // SAFETY: this is `shmem_request_hook`, the one place where both calls are allowed.
    unsafe {
        if let Some(previous) = preload.previous_request {
            pg_sys::ffi::pg_guard_ffi_boundary(|| previous());
        }
        pg_sys::RequestAddinShmemSpace(preload.size);
    }
}

#[pg_guard]
extern "C-unwind" fn take_memory() {
    let Some(preload) = PRELOAD.get() else { return };
    if let Some(previous) = preload.previous_startup {
        // SAFETY: this is `shmem_startup_hook`, which is where the previous hook expects to run.
        unsafe { pg_sys::ffi::pg_guard_ffi_boundary(|| previous()) };
    }
    (preload.attach)();
}

/// A type that is initialised directly in shared memory, since it may be too large for the stack.
///
/// # Safety
/// `initialise` leaves a valid value in memory that was all zeroes.
pub unsafe trait InPlace {
    /// # Safety
    /// `place` is zeroed memory for a `Self`, which nobody else can see yet.
    unsafe fn initialise(place: *mut Self, tranche: Tranche);
}

// SAFETY: every element is written.
unsafe impl<T: Default, const N: usize> InPlace for [T; N] {
    unsafe fn initialise(place: *mut Self, _: Tranche) {
        for index in 0..N {
            // SAFETY: the caller guarantees room for the array, and the index is within it.
            unsafe { place.cast::<T>().add(index).write(T::default()) };
        }
    }
}

// SAFETY: the whole value is written.
unsafe impl<T: Default> InPlace for Mutex<T> {
    unsafe fn initialise(place: *mut Self, tranche: Tranche) {
        // SAFETY: the caller guarantees that `place` has room for a `Self`, and is not shared yet.
        unsafe { place.write(Mutex::new(T::default(), tranche)) };
    }
}

/// Implements [`InPlace`] for a struct. The fields before the semicolon implement it themselves,
/// and those after it are small enough to be made on the stack.
macro_rules! in_place {
    ($type:ident { $($field:ident),+; $($small:ident),+ }) => {
        #[allow(unsafe_code)]
        // SAFETY: every field is initialised; the pattern does not compile if one is left out.
        unsafe impl $crate::pg::shared_memory::InPlace for $type {
            unsafe fn initialise(place: *mut Self, tranche: $crate::pg::lock::Tranche) {
                let _ = |$type { $($field: _,)+ $($small: _),+ }: &Self| ();
                // SAFETY: the caller guarantees zeroed, unshared memory, and each field is in it.
                unsafe {
                    $($crate::pg::shared_memory::InPlace::initialise(&raw mut (*place).$field, tranche);)+
                    $((&raw mut (*place).$small).write(Default::default());)+
                }
            }
        }
    };
}
pub(crate) use in_place;

/// The handle of a dynamic segment that holds a `T`, or zero before there is one.
#[repr(transparent)]
pub struct DynamicSegment<T>(AtomicU32, std::marker::PhantomData<T>);

impl<T: InPlace> DynamicSegment<T> {
    pub const fn new() -> Self {
        Self(AtomicU32::new(0), std::marker::PhantomData)
    }

    /// Maps the segment until the process ends, and creates it if need be. Call it once a process.
    pub fn attach(&self, tranche: Tranche) -> &'static T {
        // SAFETY: the segment is made once, under the lock, and is initialised before its handle is
        // stored. Both the segment and our mapping are pinned.
        with_builtin_lwlock(ADDIN_SHMEM_INIT_LOCK, || unsafe {
            let mapping = match self.0.load(Acquire) {
                0 => self.create(tranche),
                handle => pg_sys::dsm_attach(handle),
            };
            assert!(!mapping.is_null(), "a pinned segment cannot go away");
            assert!(pg_sys::dsm_segment_map_length(mapping) >= size_of::<T>());
            pg_sys::dsm_pin_mapping(mapping);
            &*pg_sys::dsm_segment_address(mapping).cast::<T>()
        })
    }

    fn create(&self, tranche: Tranche) -> *mut pg_sys::dsm_segment {
        // SAFETY: the memory is new, aligned to a page, and large enough.
        unsafe {
            let mapping = pg_sys::dsm_create(size_of::<T>(), 0);
            let address = pg_sys::dsm_segment_address(mapping).cast::<T>();
            address.write_bytes(0, 1);
            T::initialise(address, tranche);
            pg_sys::dsm_pin_segment(mapping);
            self.0.store(pg_sys::dsm_segment_handle(mapping), Release);
            mapping
        }
    }
}
