//! UUIDs of RFC 9562, as 128-bit numbers.
//!
//! ```
//! use idgen_core::uuid;
//!
//! let id = uuid::v7_at(1_645_557_742_000, rand::random()).unwrap();
//! assert_eq!(uuid::time_us(id), Some(1_645_557_742_000_000));
//! assert_eq!(uuid::time_us(uuid::v4(rand::random())), None);
//! ```

use ::uuid::{Uuid, Variant};

use super::atomic::{AtomicU64, Ordering::*};
use super::error::{Code, Result};
use super::time::iso;

/// The last millisecond that 48 bits can hold.
const MAX_MS: i64 = (1 << 48) - 1;
/// If the clock steps back by more than this, UUIDs follow it instead of keeping their order.
const MAX_STEP_BACK_MS: u64 = 60_000;
const FRACTION_BITS: u32 = 16;
/// The time from 1582, which versions 1 and 6 count from in steps of 100 ns, to the Unix epoch.
const GREGORIAN_TO_UNIX_US: i64 = 12_219_292_800_000_000;

/// A time in milliseconds with 16 bits of fraction. [`Order`] increments the fraction to break
/// ties.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stamp(u64);

impl Stamp {
    /// Converts a clock reading, clamping it to UUIDv7's range. The upper limit is a day short of
    /// the end of that range, which leaves [`Order`] room to increment the stamp.
    #[inline]
    pub fn at(unix_s: i64, nanos: u32) -> Self {
        // Scales nanoseconds to 1/65,536 ms with one multiplication; it errs high, by under 1 ns.
        const SCALE: u64 = (1_u64 << (FRACTION_BITS + 36)).div_ceil(1_000_000);
        let ms = unix_s.clamp(0, MAX_MS / 1000 - 86_400) as u64 * 1000;
        Self((ms << FRACTION_BITS) + ((u64::from(nanos) * SCALE) >> 36))
    }
}

/// The last stamp issued on this server, which keeps UUIDs in order across connections.
#[derive(Default)]
#[repr(transparent)]
pub struct Order(AtomicU64);

impl Order {
    /// Returns a stamp above all earlier ones, unless the clock has gone back by over a minute.
    #[inline(always)]
    pub fn next(&self, clock: impl Fn() -> Stamp) -> Stamp {
        let last = self.0.load(Acquire);
        let now = clock();
        // One step of a stamp is 15 ns, so the clock has nearly always passed the last stamp, and
        // its reading can be used unchanged.
        if now.0 > last
            && self
                .0
                .compare_exchange(last, now.0, AcqRel, Acquire)
                .is_ok()
        {
            return now;
        }
        self.next_after_others(now, clock)
    }

    #[cold]
    fn next_after_others(&self, mut now: Stamp, clock: impl Fn() -> Stamp) -> Stamp {
        let is_far_behind =
            |now: Stamp, last: u64| last.saturating_sub(now.0) >> FRACTION_BITS > MAX_STEP_BACK_MS;
        let mut last = self.0.load(Acquire);
        // A retry means that another caller got a stamp.
        loop {
            if is_far_behind(now, last) {
                // Only a reading taken after `last` can tell a clock step from a long pause.
                now = clock();
            }
            let next = if is_far_behind(now, last) {
                now.0
            } else {
                now.0.max(last + 1)
            };
            match self.0.compare_exchange(last, next, AcqRel, Acquire) {
                Ok(_) => return Stamp(next),
                Err(current) => last = current,
            }
        }
    }
}

/// Builds a UUIDv7 from the stamp, split around the version and variant bits, and 58 random bits.
#[inline]
pub fn v7(Stamp(stamp): Stamp, random: u64) -> u128 {
    let high = stamp & !0xffff | 0x7000 | stamp >> 4 & 0x0fff;
    let low = 0b10 << 62 | (stamp & 0xf) << 58 | random >> 6;
    u128::from(high) << 64 | u128::from(low)
}

/// Builds a UUIDv7 for a given millisecond, with 74 random bits.
pub fn v7_at(unix_ms: i64, random: u128) -> Result<u128> {
    if !(0..=MAX_MS).contains(&unix_ms) {
        return Err(Code::TIME_OUT_OF_RANGE.error(format!(
            "time {} is outside what a UUIDv7 or ULID can hold, the years 1970 to 10889",
            iso(unix_ms)
        )));
    }
    let stamp = Stamp((unix_ms as u64) << FRACTION_BITS | (random >> 112) as u64);
    Ok(v7(stamp, random as u64))
}

#[inline]
pub fn v4(random: u128) -> u128 {
    // Set the same bits as `uuid::Builder` does, but without going byte by byte.
    const VERSION: u128 = 0xf << 76;
    const VARIANT: u128 = 0b11 << 62;
    random & !(VERSION | VARIANT) | 4 << 76 | 0b10 << 62
}

/// Returns the lowest 128-bit value of a millisecond, which is also its lowest ULID. A time before
/// 1970 gives 0, and a time too late for 48 bits gives `u128::MAX`.
pub fn lowest_at(unix_ms: i64) -> u128 {
    (unix_ms.max(0) as u128).saturating_mul(1 << 80)
}

/// Returns the lowest UUIDv7 of a millisecond. A time out of range gives the first or last UUIDv7.
pub fn v7_min(unix_ms: i64) -> u128 {
    let lowest = lowest_at(unix_ms);
    v7(Stamp((lowest >> 64) as u64), lowest as u64)
}

/// Returns the UUID's version, or `None` unless it is one of the eight that RFC 9562 defines.
pub fn version(id: u128) -> Option<usize> {
    let uuid = Uuid::from_u128(id);
    match (uuid.get_variant(), uuid.get_version_num()) {
        (Variant::RFC4122, version @ 1..=8) => Some(version),
        _ => None,
    }
}

/// Returns the time in a UUID of version 1, 6 or 7, in microseconds since 1970.
pub fn time_us(id: u128) -> Option<i64> {
    match version(id)? {
        1 | 6 => {
            let (steps, _) = Uuid::from_u128(id).get_timestamp()?.to_gregorian();
            Some((steps / 10) as i64 - GREGORIAN_TO_UNIX_US)
        }
        7 => Some((id >> 80) as i64 * 1000),
        _ => None,
    }
}
