//! Text that can live in shared memory.

/// Up to `N` bytes of UTF-8, in place.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Short<const N: usize> {
    len: u16,
    bytes: [u8; N],
}

impl<const N: usize> Short<N> {
    /// Cuts `text` at the last character that fits.
    pub fn cut(text: &str) -> Self {
        let len = text.floor_char_boundary(N);
        let mut bytes = [0; N];
        bytes[..len].copy_from_slice(&text.as_bytes()[..len]);
        Self {
            len: len as u16,
            bytes,
        }
    }

    pub fn whole(text: &str) -> Option<Self> {
        (text.len() <= N).then(|| Self::cut(text))
    }

    pub fn as_str(&self) -> &str {
        std::str::from_utf8(&self.bytes[..self.len.into()]).unwrap_or_default()
    }
}

impl<const N: usize> Default for Short<N> {
    fn default() -> Self {
        Self::cut("")
    }
}
