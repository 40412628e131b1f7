//! Text and optional values that can live in shared memory. They point at nothing, and their
//! layout is C's, so two builds of the library agree on it whatever compiled them.

/// Up to `N` bytes of UTF-8, in place.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub struct InlineStr<const N: usize> {
    len: u16,
    bytes: [u8; N],
}

impl<const N: usize> InlineStr<N> {
    /// Truncates `text` after the last character that fits.
    pub fn truncated(text: &str) -> Self {
        let len = text.floor_char_boundary(N);
        let mut bytes = [0; N];
        bytes[..len].copy_from_slice(&text.as_bytes()[..len]);
        Self {
            len: len as u16,
            bytes,
        }
    }

    #[deprecated = "renamed to `truncated`"]
    pub fn cut(text: &str) -> Self {
        Self::truncated(text)
    }

    /// `None` if `text` does not fit.
    pub fn try_new(text: &str) -> Option<Self> {
        if text.len() <= N {
            Some(Self::truncated(text))
        } else {
            None
        }
    }

    #[deprecated = "renamed to `try_new`"]
    pub fn whole(text: &str) -> Option<Self> {
        Self::try_new(text)
    }

    pub fn as_str(&self) -> &str {
        std::str::from_utf8(&self.bytes[..self.len.into()]).unwrap_or_default()
    }
}

impl<const N: usize> Default for InlineStr<N> {
    fn default() -> Self {
        Self::truncated("")
    }
}

/// An `Option` with a fixed layout, which Rust's own does not have.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, u8)]
pub enum InlineOption<T> {
    #[default]
    None = 0,
    Some(T),
}

impl<T: Copy> InlineOption<T> {
    pub fn get(&self) -> Option<T> {
        self.as_ref().copied()
    }

    pub fn as_ref(&self) -> Option<&T> {
        match self {
            Self::None => None,
            Self::Some(value) => Some(value),
        }
    }

    pub fn set(&mut self, value: T) {
        *self = Self::Some(value);
    }

    pub fn clear(&mut self) {
        *self = Self::None;
    }
}
