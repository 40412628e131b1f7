//! Caches a parsed argument, such as a layout, an alphabet or a key, from row to row in `fn_extra`.

use std::any::TypeId;
use std::cell::RefCell;
use std::ffi::c_void;

use idgen_core::error::Result;
use pgrx::pg_guard;
use pgrx::pg_sys::{self, NodeTag};

use super::Call;
use super::arguments::Varlena;
use crate::pg::list::nodes;

/// What `fn_extra` points to. `repr(C)` lets the first two fields be read before `T` is known.
#[repr(C)]
struct Cache<T> {
    kind: TypeId,
    free: unsafe fn(*mut c_void),
    entry: RefCell<Entry<T>>,
}

struct Entry<T> {
    /// The arguments that `value` was made from, unless they are constants.
    made_from: Option<Vec<Vec<u8>>>,
    value: T,
}

impl<T> Entry<T> {
    #[inline(always)]
    fn is_made_from(&self, arguments: &[Varlena]) -> Result<bool> {
        for (argument, earlier) in arguments.iter().zip(self.made_from.iter().flatten()) {
            if argument.bytes()? != earlier {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

impl Call {
    /// Runs `work` with the value that `make` gives for `arguments`. The value is made once, and
    /// again only when they change.
    #[inline(always)]
    pub fn with_cached<T: 'static, R, const N: usize>(
        &self,
        arguments: [Varlena; N],
        make: impl Fn() -> Result<T>,
        work: impl FnOnce(&mut T) -> Result<R>,
    ) -> Result<R> {
        if let Some(cache) = self.cache::<T>() {
            let mut entry = cache.entry.borrow_mut();
            if entry.made_from.is_none() {
                return work(&mut entry.value);
            }
        }
        self.with_cached_slowly(arguments, make, work)
    }

    /// Handles the first row, and arguments that are not constants.
    #[inline(never)]
    fn with_cached_slowly<T: 'static, R, const N: usize>(
        &self,
        arguments: [Varlena; N],
        make: impl Fn() -> Result<T>,
        work: impl FnOnce(&mut T) -> Result<R>,
    ) -> Result<R> {
        let new_entry = || -> Result<Entry<T>> {
            let is_constant = arguments.iter().all(|it| self.is_constant(it.position));
            let copies = arguments.iter().map(|it| Ok(it.bytes()?.to_vec()));
            let value = make()?;
            let made_from = (!is_constant).then(|| copies.collect()).transpose()?;
            Ok(Entry { made_from, value })
        };
        let cache = match self.cache::<T>() {
            Some(cache) => cache,
            None => self.start_cache(new_entry()?),
        };
        let mut entry = cache.entry.borrow_mut();
        if !entry.is_made_from(&arguments)? {
            *entry = new_entry()?;
        }
        work(&mut entry.value)
    }

    #[inline]
    fn cache<T: 'static>(&self) -> Option<&Cache<T>> {
        // SAFETY: `fn_extra` is null or was set by `start_cache`, and `kind` says for which `T`.
        // The cache lives as long as the `flinfo`.
        unsafe {
            let extra = (*(*self.0).flinfo).fn_extra;
            assert!(extra.is_null() || *extra.cast::<TypeId>() == TypeId::of::<T>());
            extra.cast::<Cache<T>>().as_ref()
        }
    }

    #[cold]
    fn start_cache<T: 'static>(&self, entry: Entry<T>) -> &Cache<T> {
        // SAFETY: the callback is allocated in the context that it is registered with, which is
        // the `flinfo`'s own. So the cache is freed once, when the `flinfo` goes.
        unsafe {
            let flinfo = (*self.0).flinfo;
            let size = size_of::<pg_sys::MemoryContextCallback>();
            let callback: *mut pg_sys::MemoryContextCallback =
                pg_sys::MemoryContextAllocZero((*flinfo).fn_mcxt, size).cast();
            let cache = Box::into_raw(Box::new(Cache {
                kind: TypeId::of::<T>(),
                free: |cache| drop(Box::from_raw(cache.cast::<Cache<T>>())),
                entry: RefCell::new(entry),
            }));
            (*callback).func = Some(free_cache);
            (*callback).arg = cache.cast();
            pg_sys::MemoryContextRegisterResetCallback((*flinfo).fn_mcxt, callback);
            (*flinfo).fn_extra = cache.cast();
            &*cache
        }
    }

    /// Returns whether an argument is a constant. `get_fn_expr_arg_stable` is unsuitable: it also
    /// accepts parameters, which PL/pgSQL changes between calls.
    fn is_constant(&self, position: usize) -> bool {
        // SAFETY: `fn_expr` is null or a node, and a `FuncExpr` has a list of nodes.
        unsafe {
            let expression = (*(*self.0).flinfo).fn_expr;
            pgrx::is_a(expression, NodeTag::T_FuncExpr)
                && nodes((*expression.cast::<pg_sys::FuncExpr>()).args)
                    .nth(position)
                    .is_some_and(|argument| pgrx::is_a(argument, NodeTag::T_Const))
        }
    }
}

#[pg_guard]
unsafe extern "C-unwind" fn free_cache(cache: *mut c_void) {
    // SAFETY: PostgreSQL calls this once, with a cache that `start_cache` leaked. The field `free`
    // has the same offset for every `T`.
    unsafe {
        let free = (&raw const (*cache.cast::<Cache<()>>()).free).read();
        free(cache);
    }
}
