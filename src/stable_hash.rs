//! The hash behind the names of token files and the runs in a handover.
//!
//! Both outlast an upgrade, so every release must compute the same values. That rules out the
//! hashers of Rust's libraries, which may change. This one is FNV-1a.

use crate::shared::LinkKey;

#[derive(Clone, Copy)]
pub struct StableHasher(u64);

impl StableHasher {
    pub fn new() -> Self {
        Self(0xcbf2_9ce4_8422_2325)
    }

    /// Returns a hasher that has been given a link's foreign server and namespace.
    pub fn of_link(link: &LinkKey) -> Self {
        let with_server = Self::new().number(link.server.to_u32());
        with_server.bytes(link.namespace.as_str().as_bytes())
    }

    pub fn bytes(mut self, bytes: &[u8]) -> Self {
        for byte in bytes {
            self.0 = (self.0 ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3);
        }
        self
    }

    pub fn number(self, number: u32) -> Self {
        self.bytes(&number.to_le_bytes())
    }

    pub fn finish(self) -> u64 {
        self.0
    }
}
