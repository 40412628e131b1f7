//! The types that a SQL function can take.

use std::borrow::Cow;

use idgen_core::error::{Code, Error, Result};
use idgen_core::pasted;
use pgrx::pg_sys::{self, Datum, Oid};

use super::{Call, Internal, Timestamp, Uuid};
use crate::pg::encoding;

/// The longest `text` or `bytea` argument. The length is checked before the value is unpacked or
/// copied.
const MAX_ARGUMENT_BYTES: usize = 128 * 1024;

pub trait Argument<'a>: Sized {
    /// # Safety
    /// `datum` is the call's argument at `position`, and has this type's SQL type.
    unsafe fn from_datum(call: &'a Call, position: usize, datum: Datum) -> Self;

    fn from_null() -> Self {
        unreachable!("the install script declares this argument, and STRICT")
    }

    /// # Safety
    /// If the call has an argument at `position`, it has this type's SQL type.
    #[inline(always)]
    unsafe fn read(call: &'a Call, position: usize) -> Self {
        // SAFETY: the function manager's record holds `nargs` arguments, of the promised types.
        match unsafe { (*call.0).args.as_slice((*call.0).nargs as usize) }.get(position) {
            // SAFETY: the argument is not NULL, and has the promised type.
            Some(it) if !it.isnull => unsafe { Self::from_datum(call, position, it.value) },
            _ => Self::from_null(),
        }
    }
}

impl<'a, T: Argument<'a>> Argument<'a> for Option<T> {
    #[inline(always)]
    unsafe fn from_datum(call: &'a Call, position: usize, datum: Datum) -> Self {
        // SAFETY: the caller guarantees the datum's SQL type, which is also that of `T`.
        Some(unsafe { T::from_datum(call, position, datum) })
    }

    #[inline]
    fn from_null() -> Self {
        None
    }
}

/// A `regclass` argument. The caller can pass an OID that no relation has.
#[derive(Clone, Copy)]
pub struct Regclass(pub Oid);

macro_rules! by_value {
    ($($type:ty => $convert:expr),+ $(,)?) => {$(
        impl Argument<'_> for $type {
            #[inline]
            unsafe fn from_datum(_: &Call, _: usize, datum: Datum) -> Self {
                $convert(datum.value() as i64)
            }
        }
    )+};
}

by_value! {
    bool => |word| word as u8 != 0,
    i16 => |word| word as i16,
    i32 => |word| word as i32,
    i64 => |word| word,
    f64 => |word| f64::from_bits(word as u64),
    Regclass => |word| Regclass(Oid::from(word as u32)),
    Timestamp => Timestamp,
    Internal => |word: i64| Internal(word.into()),
}

impl Argument<'_> for Uuid {
    unsafe fn from_datum(_: &Call, _: usize, datum: Datum) -> Self {
        // SAFETY: a `uuid` is a pointer to 16 bytes.
        Self(u128::from_be_bytes(unsafe { *datum.cast_mut_ptr() }))
    }
}

/// A `text` or a `bytea` that has not been read yet. It may be compressed, or stored out of line.
#[derive(Clone, Copy)]
pub struct Varlena<'a> {
    call: &'a Call,
    pub(super) position: usize,
}

impl<'a> Varlena<'a> {
    #[inline]
    pub(super) fn bytes_within(self, max_bytes: usize, code: Code) -> Result<&'a [u8]> {
        // SAFETY: `from_datum` was promised a varlena at this position. It outlives the call, as
        // does a detoasted copy.
        unsafe {
            let argument = (*self.call.0).args.as_ptr().add(self.position);
            let mut value = (*argument).value.cast_mut_ptr::<pg_sys::varlena>();
            if pgrx::varatt_is_1b_e(value) || pgrx::varatt_is_4b_c(value) {
                let len = pg_sys::toast_raw_datum_size(value.into()) - pg_sys::VARHDRSZ;
                if len > max_bytes {
                    return Err(self.too_long(len, max_bytes, code));
                }
                value = pg_sys::pg_detoast_datum_packed(value);
            }
            let bytes = pgrx::varlena_to_byte_slice(value);
            if bytes.len() > max_bytes {
                return Err(self.too_long(bytes.len(), max_bytes, code));
            }
            Ok(bytes)
        }
    }

    #[inline]
    pub fn bytes(self) -> Result<&'a [u8]> {
        self.bytes_within(MAX_ARGUMENT_BYTES, Code::INVALID_ARGUMENT)
    }

    #[cold]
    fn too_long(self, len: usize, max_bytes: usize, code: Code) -> Error {
        let (number, function) = (self.position + 1, self.call.name());
        code.error(format!("argument {number} of {function}() is too long"))
            .detail(format!("It has {len} bytes, and {max_bytes} is the most."))
    }
}

pub type Bytea<'a> = Varlena<'a>;

#[derive(Clone, Copy)]
pub struct Text<'a>(pub Varlena<'a>);

impl<'a> Text<'a> {
    /// Returns the text's bytes, in the database's encoding.
    pub fn bytes(self) -> Result<&'a [u8]> {
        self.0.bytes()
    }

    pub fn to_str(self) -> Result<Cow<'a, str>> {
        self.to_str_within(MAX_ARGUMENT_BYTES)
    }

    pub fn to_str_within(self, max_bytes: usize) -> Result<Cow<'a, str>> {
        let bytes = self.0.bytes_within(max_bytes, Code::INVALID_ARGUMENT)?;
        Ok(encoding::to_utf8(bytes))
    }

    /// Returns the bytes of a value to parse. A value that is too long is reported as malformed.
    pub fn bytes_to_parse(self) -> Result<&'a [u8]> {
        self.0.bytes_within(MAX_ARGUMENT_BYTES, Code::MALFORMED)
    }

    /// Returns the bytes of a value that must never cause an error, or no bytes if it is too long.
    #[inline]
    pub fn bytes_to_match(self) -> &'a [u8] {
        self.bytes().unwrap_or_default()
    }

    /// Returns what `decode` gives for the value, or else for the value without its padding.
    #[inline]
    pub fn match_trimmed<T>(self, decode: impl Fn(&[u8]) -> Option<T>) -> Option<T> {
        let bytes = self.bytes_to_match();
        decode(bytes).or_else(|| decode(pasted::trim(&encoding::to_utf8(bytes)).as_bytes()))
    }

    pub fn str_to_parse(self) -> Result<Cow<'a, str>> {
        Ok(encoding::to_utf8(self.bytes_to_parse()?))
    }
}

impl<'a> Argument<'a> for Bytea<'a> {
    #[inline(always)]
    unsafe fn from_datum(call: &'a Call, position: usize, _: Datum) -> Self {
        Self { call, position }
    }
}

impl<'a> Argument<'a> for Text<'a> {
    #[inline(always)]
    unsafe fn from_datum(call: &'a Call, position: usize, _: Datum) -> Self {
        Self(Varlena { call, position })
    }
}
