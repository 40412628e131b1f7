//! Layouts as text: a preset, a list of fields, or a preset and overrides.

use std::fmt;

use super::Layout;
use crate::ids::error::{Code, Error, Result, quoted};
use crate::ids::time::iso;

const SONYFLAKE: Layout = Layout {
    unit_ms: 10,
    shard_is_lowest: true,
    ..Layout::of(1_735_689_600_000, 39, 16, 8)
};

/// Of two names for one layout, the first is the one that is shown.
const PRESETS: [(&str, Layout); 10] = [
    ("idgen", Layout::DEFAULT),
    ("instagram", Layout::of(1_314_220_021_721, 41, 13, 10)),
    ("twitter", Layout::of(1_288_834_974_657, 41, 10, 12)),
    ("discord", Layout::of(1_420_070_400_000, 42, 10, 12)),
    ("pgedge", Layout::of(1_672_531_200_000, 41, 10, 12)),
    ("sonyflake", SONYFLAKE),
    (
        "sonyflake_v1",
        Layout {
            epoch_ms: 1_409_529_600_000,
            ..SONYFLAKE
        },
    ),
    ("sonyflake_v2", SONYFLAKE),
    ("mastodon", Layout::of(0, 48, 0, 16)),
    ("js53", Layout::of(1_735_689_600_000, 40, 5, 8)),
];

/// The years 1 to 9998, which ISO 8601 can write at any offset.
pub(super) const EPOCHS_MS: std::ops::Range<i64> = -62_135_596_800_000..253_370_764_800_000;
/// Late in the last years of `timestamptz`, where a count of microseconds still fits 64 bits.
const LATEST_END_MS: i128 = 9_200_000_000_000_000;
/// A shard and a counter are read back as `int`.
const MAX_LOW_FIELD_BITS: u8 = 31;

impl Layout {
    pub fn parse(text: &str) -> Result<Self> {
        if let Some(layout) = preset(text) {
            return Ok(layout);
        }
        parse(text).map_err(|problem| invalid(text, &problem))
    }

    /// A warning about a layout that parses, but whose epoch is probably not the one that was meant.
    pub fn doubt(text: &str) -> Option<Error> {
        // Any year, date or count of seconds is in here. As milliseconds, it ends in March 1973.
        const TOO_SMALL: std::ops::Range<i64> = 1..100_000_000_000;
        let text = without_case_and_spaces(text);
        let value = text
            .split(',')
            .find_map(|part| part.strip_prefix("epoch="))?;
        let epoch_ms: i64 = value.parse().ok()?;
        if !TOO_SMALL.contains(&epoch_ms) {
            return None;
        }
        let message = format!(
            "epoch={epoch_ms} is read as Unix milliseconds, which is {}",
            iso(epoch_ms)
        );
        let hint = "If it is in seconds, add three zeros. Write a year or a date as 2020-01-01.";
        Some(Code::WARNING.error(message).hint(hint))
    }

    /// The preset's name, or else the canonical form.
    pub fn name(&self) -> String {
        match PRESETS.iter().find(|(_, layout)| layout == self) {
            Some((name, _)) => (*name).into(),
            None => self.to_string(),
        }
    }
}

/// The canonical form, which parses back to the same layout.
impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut low = [("shard", self.shard_bits), ("sequence", self.sequence_bits)];
        if self.shard_is_lowest {
            low.reverse();
        }
        write!(
            f,
            "epoch={}, unit={}ms, time={}",
            iso(self.epoch_ms),
            self.unit_ms,
            self.time_bits
        )?;
        low.iter()
            .try_for_each(|(name, bits)| write!(f, ", {name}={bits}"))
    }
}

fn invalid(text: &str, problem: &str) -> Error {
    let presets: Vec<&str> = PRESETS.iter().map(|(name, _)| *name).collect();
    Code::INVALID_ARGUMENT.error(format!("invalid layout {}: {problem}", quoted(text))).hint(format!(
        "Write a preset ({}), the fields epoch, unit, time, shard and sequence as name=value, or a preset and the fields to change.",
        presets.join(", ")
    ))
}

fn preset(name: &str) -> Option<Layout> {
    PRESETS
        .iter()
        .find(|(known, _)| *known == name)
        .map(|(_, layout)| *layout)
}

fn without_case_and_spaces(text: &str) -> String {
    text.split_whitespace()
        .collect::<String>()
        .to_ascii_lowercase()
}

fn parse(text: &str) -> std::result::Result<Layout, String> {
    let text = without_case_and_spaces(text);
    let mut parts = text.split(',').peekable();
    let base = match parts.next_if(|part| !part.contains('=')) {
        Some(name) => Some(preset(name).ok_or_else(|| format!("unknown preset {}", quoted(name)))?),
        None => None,
    };
    let mut layout = base.unwrap_or(Layout::DEFAULT);
    let mut seen: Vec<&str> = Vec::new();
    for part in parts {
        let (field, value) = part
            .split_once('=')
            .ok_or_else(|| format!("{} is not name=value", quoted(part)))?;
        if seen.contains(&field) {
            return Err(format!("field \"{field}\" is given twice"));
        }
        let bad = |limit: &str| format!("field \"{field}\" must be {limit}, not {}", quoted(value));
        let bits = |low: u8, high: u8| {
            let bits = value
                .parse::<u8>()
                .ok()
                .filter(|bits| (low..=high).contains(bits));
            bits.ok_or_else(|| bad(&format!("{low} to {high} bits")))
        };
        match field {
            "epoch" => {
                layout.epoch_ms = epoch_ms(value).ok_or_else(|| {
                    bad("an ISO 8601 time or Unix time, in whole milliseconds, in the years 1 to 9998")
                })?;
            }
            "unit" => layout.unit_ms = unit_ms(value).ok_or_else(|| bad("1ms to 1s"))?,
            "time" => layout.time_bits = bits(1, 63)?,
            "shard" => layout.shard_bits = bits(0, MAX_LOW_FIELD_BITS)?,
            "sequence" => layout.sequence_bits = bits(0, MAX_LOW_FIELD_BITS)?,
            _ => return Err(format!("unknown field {}", quoted(field))),
        }
        seen.push(field);
    }

    let place = |field: &str| seen.iter().position(|name| *name == field);
    let required = ["epoch", "time", "shard", "sequence"];
    if let (None, Some(field)) = (base, required.iter().find(|field| place(field).is_none())) {
        return Err(format!("field \"{field}\" is missing"));
    }
    if let (Some(shard), Some(sequence)) = (place("shard"), place("sequence")) {
        layout.shard_is_lowest = sequence < shard;
    }
    // With one of the two empty, their order changes no ID, and so must not make another layout.
    layout.shard_is_lowest &= layout.shard_bits > 0 && layout.sequence_bits > 0;
    check_size(&layout)?;
    Ok(layout)
}

fn check_size(layout: &Layout) -> std::result::Result<(), String> {
    let total: u8 = layout.bits().iter().sum();
    if total > 64 {
        return Err(format!(
            "fields \"time\", \"shard\" and \"sequence\" add up to {total} bits, and 64 is the most"
        ));
    }
    let span_ms = (i128::from(layout.max_unit()) + 1) * i128::from(layout.unit_ms);
    if i128::from(layout.epoch_ms) + span_ms > LATEST_END_MS {
        return Err(format!(
            "field \"time\" of {} bits reaches past the end of timestamptz",
            layout.time_bits
        ));
    }
    Ok(())
}

fn unit_ms(value: &str) -> Option<u16> {
    let ms: u16 = match value.strip_suffix("ms") {
        Some(ms) => ms.parse().ok()?,
        None => value
            .strip_suffix('s')?
            .parse::<u16>()
            .ok()?
            .checked_mul(1000)?,
    };
    if (1..=1000).contains(&ms) {
        Some(ms)
    } else {
        None
    }
}

fn epoch_ms(value: &str) -> Option<i64> {
    let ms = value.parse::<i64>().ok().or_else(|| iso_ms(value))?;
    if EPOCHS_MS.contains(&ms) {
        Some(ms)
    } else {
        None
    }
}

fn iso_ms(value: &str) -> Option<i64> {
    const DATE_LEN: usize = "2024-06-01".len();
    // A zone's name would be accepted and then ignored.
    if value.contains('[') {
        return None;
    }
    let mut value = value.to_ascii_uppercase();
    // The space between a date and its time went with all the others.
    if value.as_bytes().get(4) == Some(&b'-')
        && value
            .as_bytes()
            .get(DATE_LEN)
            .is_some_and(u8::is_ascii_digit)
    {
        value.insert(DATE_LEN, 'T');
    }
    let time: jiff::Timestamp = match value.parse() {
        Ok(time) => time,
        Err(_) => jiff::tz::Offset::UTC
            .to_timestamp(value.parse::<jiff::civil::DateTime>().ok()?)
            .ok()?,
    };
    let is_whole_ms = time.subsec_nanosecond() % 1_000_000 == 0;
    if is_whole_ms {
        Some(time.as_millisecond())
    } else {
        None
    }
}
