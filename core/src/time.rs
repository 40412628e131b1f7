//! Formats times for messages. In this crate, a time is in milliseconds since 1970 UTC unless its
//! name says otherwise.

/// Formats a time in ISO 8601, or as a number of milliseconds if it is beyond the calendar's range.
pub fn iso(unix_ms: i64) -> String {
    match jiff::Timestamp::from_millisecond(unix_ms) {
        Ok(time) => time.to_string(),
        Err(_) if unix_ms == i64::MAX => "infinity".into(),
        Err(_) if unix_ms == i64::MIN => "-infinity".into(),
        Err(_) => format!("{unix_ms} ms from 1970"),
    }
}

/// Formats a duration in the largest unit that keeps it readable.
pub fn span(ms: i64) -> String {
    let (unit_ms, name): (f64, &str) = match ms.unsigned_abs() {
        0..1_000 => return format!("{ms} ms"),
        1_000..600_000 => (1e3, "s"),
        600_000..7_200_000 => (6e4, "minutes"),
        7_200_000..172_800_000 => (3.6e6, "hours"),
        _ => (8.64e7, "days"),
    };
    format!("{:.1} {name}", ms as f64 / unit_ms)
}
