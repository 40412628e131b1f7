//! The wall clock and the monotonic one.

/// Returns a clock's time as seconds and nanoseconds.
#[inline]
fn read(clock: libc::clockid_t) -> (i64, u32) {
    let mut time = libc::timespec::default();
    // SAFETY: `time` is valid to write, and with these clocks the call cannot fail.
    unsafe { libc::clock_gettime(clock, &mut time) };
    (time.tv_sec, time.tv_nsec as u32)
}

#[inline]
fn in_ms((seconds, nanos): (i64, u32)) -> i64 {
    seconds * 1000 + i64::from(nanos / 1_000_000)
}

#[inline]
pub fn now() -> (i64, u32) {
    read(libc::CLOCK_REALTIME)
}

#[inline]
pub fn now_ms() -> i64 {
    in_ms(now())
}

/// Returns the wall clock as of the kernel's last timer tick, up to [`COARSE_LAG_MS`] ago. It costs
/// a fifth as much as [`now_ms`].
#[inline]
pub fn coarse_ms() -> i64 {
    in_ms(read(libc::CLOCK_REALTIME_COARSE))
}

/// The most that the coarse clock lags: two timer ticks at the slowest rate that a kernel uses.
pub const COARSE_LAG_MS: i64 = 20;

/// Returns the monotonic clock, which all of the server's processes share.
pub fn monotonic_ms() -> i64 {
    in_ms(read(libc::CLOCK_MONOTONIC))
}
