//! A string that can be stored in shared memory, because it contains its bytes and no pointer.

/// Up to `N` bytes of UTF-8, stored inline.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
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
        let len = len as u16;
        Self { len, bytes }
    }

    /// Copies `text`, or returns `None` if it does not fit.
    pub fn try_new(text: &str) -> Option<Self> {
        (text.len() <= N).then(|| Self::truncated(text))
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
