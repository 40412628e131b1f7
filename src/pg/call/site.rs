//! What a call site keeps from one row to the next: a parsed layout, an alphabet, a key.

use std::any::TypeId;
use std::ffi::c_void;

use pgrx::pg_sys::{self, NodeTag};

use super::Call;
use crate::ids::error::Result;

/// `repr(C)`, so that `kind` can be read before `T` is known to be right.
#[repr(C)]
struct Site<T> {
    kind: TypeId,
    /// The arguments that `value` was made from, unless they are constants.
    made_from: Option<Vec<Vec<u8>>>,
    value: T,
}

impl Call {
    /// The value that `make` gives for the `text` or `bytea` arguments `from`. It is made once for
    /// a call site, and again only when they change or it is no longer `is_fresh`.
    #[inline(always)]
    pub fn with_cached<T: 'static, R, const N: usize>(
        &self,
        from: [usize; N],
        is_fresh: impl FnOnce(&T) -> bool,
        make: impl FnOnce() -> Result<T>,
        work: impl FnOnce(&T) -> Result<R>,
    ) -> Result<R> {
        // SAFETY: `fn_extra` is null or set by `store`, and `kind` says for which `T`. The site
        // lives as long as the `flinfo`, and is replaced only by a later call, after `work` is over.
        let site = unsafe {
            let extra = (*(*self.0).flinfo).fn_extra;
            assert!(extra.is_null() || *extra.cast::<TypeId>() == TypeId::of::<T>());
            extra.cast::<Site<T>>().as_ref()
        };
        let is_same =
            |old: &Vec<Vec<u8>>| from.iter().zip(old).all(|(n, old)| self.bytes(*n) == old);
        work(
            match site
                .filter(|site| site.made_from.as_ref().is_none_or(is_same) && is_fresh(&site.value))
            {
                Some(site) => &site.value,
                None => self.store(&from, make)?,
            },
        )
    }

    #[cold]
    fn store<T: 'static>(&self, from: &[usize], make: impl FnOnce() -> Result<T>) -> Result<&T> {
        unsafe extern "C-unwind" fn free<T>(site: *mut c_void) {
            // SAFETY: called once, with the box that `store` leaked.
            drop(unsafe { Box::from_raw(site.cast::<Site<T>>()) });
        }

        let is_constant = from.iter().all(|n| self.is_constant(*n));
        let made_from =
            (!is_constant).then(|| from.iter().map(|n| self.bytes(*n).to_vec()).collect());
        let site = Site {
            kind: TypeId::of::<T>(),
            made_from,
            value: make()?,
        };
        // SAFETY: `with_cached` has checked the kind, and holds no reference to the old site. The
        // callback is allocated in the context that it is registered with.
        unsafe {
            let flinfo = (*self.0).flinfo;
            if let Some(old) = (*flinfo).fn_extra.cast::<Site<T>>().as_mut() {
                *old = site;
                return Ok(&old.value);
            }
            let size = size_of::<pg_sys::MemoryContextCallback>();
            let callback = pg_sys::MemoryContextAllocZero((*flinfo).fn_mcxt, size)
                .cast::<pg_sys::MemoryContextCallback>();
            let site = Box::into_raw(Box::new(site));
            (*callback).func = Some(free::<T>);
            (*callback).arg = site.cast();
            pg_sys::MemoryContextRegisterResetCallback((*flinfo).fn_mcxt, callback);
            (*flinfo).fn_extra = site.cast();
            Ok(&(*site).value)
        }
    }

    /// Not `get_fn_expr_arg_stable`: that counts parameters, which PL/pgSQL changes under one site.
    fn is_constant(&self, n: usize) -> bool {
        // SAFETY: `fn_expr` is null or a node, and a `FuncExpr` has a list of nodes.
        unsafe {
            let expression = (*(*self.0).flinfo).fn_expr;
            if !pgrx::is_a(expression, NodeTag::T_FuncExpr) {
                return false;
            }
            let arguments = (*expression.cast::<pg_sys::FuncExpr>()).args.as_ref();
            arguments.is_some_and(|list| {
                n < list.length as usize
                    && pgrx::is_a((*list.elements.add(n)).ptr_value.cast(), NodeTag::T_Const)
            })
        }
    }
}
