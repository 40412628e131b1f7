//! Parses and prints layouts. The text is a preset, a list of fields, or a preset with overrides.

use std::fmt;

use super::{Layout, TickFormat};
use crate::error::{Code, Error, Result, quoted};
use crate::time::iso;

const fn sonyflake(epoch_ms: i64) -> Layout {
    Layout {
        unit_ms: 10,
        shard_is_lowest: true,
        ..Layout::plain(epoch_ms, [39, 16, 8])
    }
}

/// The named layouts. `sonyflake_v2` is another name for `sonyflake`.
pub const PRESETS: [(&str, Layout); 10] = [
    ("idgen", Layout::DEFAULT),
    ("routed", Layout::ROUTED),
    ("instagram", Layout::plain(1_314_220_021_721, [41, 13, 10])),
    ("twitter", Layout::plain(1_288_834_974_657, [41, 10, 12])),
    ("discord", Layout::plain(1_420_070_400_000, [42, 10, 12])),
    ("pgedge", Layout::plain(1_672_531_200_000, [41, 10, 12])),
    ("sonyflake", sonyflake(1_735_689_600_000)),
    ("sonyflake_v1", sonyflake(1_409_529_600_000)),
    ("mastodon", Layout::plain(0, [48, 0, 16])),
    ("js53", Layout::plain(1_735_689_600_000, [40, 5, 8])),
];

const FIELDS: [&str; 6] = ["epoch", "unit", "time", "shard", "node", "sequence"];
/// The allowed epochs: the years 1 to 9998, which ISO 8601 can write at any UTC offset.
pub(super) const EPOCHS_MS: std::ops::Range<i64> = -62_135_596_800_000..253_370_764_800_000;
/// The latest time at which a layout may end. It is near the end of `timestamptz`, and still fits
/// 64 bits as Unix microseconds.
const LATEST_END_MS: i128 = 9_200_000_000_000_000;
/// The widest that a shard, a node or a count may be, because SQL functions return them as `int`.
const MAX_LOW_FIELD_BITS: u8 = 31;

impl Layout {
    pub fn parse(text: &str) -> Result<Self> {
        if let Some(layout) = preset(text) {
            return Ok(layout);
        }
        parse_fields(text).map_err(|problem| invalid(text, &problem))
    }

    /// Returns an error if a layout parses, but is probably not the one that was meant.
    pub fn likely_mistake(text: &str) -> Option<Error> {
        let plain = without_case_and_spaces(text);
        let (message, cure) = small_epoch(&plain).or_else(|| shard_as_a_number(&plain))?;
        let spec = Self::parse(text).ok()?;
        let hint = format!("{cure} If your IDs do have this layout, write it as '{spec}'.");
        Some(Code::INVALID_ARGUMENT.error(message).hint(hint))
    }

    /// Returns the index of the preset that writes the same bits as this layout, if one does.
    pub const fn preset_index(&self) -> Option<usize> {
        let mut index = 0;
        while index < PRESETS.len() {
            if TickFormat::of(self).equals(TickFormat::of(&PRESETS[index].1)) {
                return Some(index);
            }
            index += 1;
        }
        None
    }

    /// Returns this layout with all the bits above the others given to the time.
    pub fn widest(self) -> Self {
        let time_bits = 63 - self.low_bits();
        Self { time_bits, ..self }
    }

    /// Returns the name of the matching preset, or else the layout's canonical form.
    pub fn name(&self) -> String {
        match PRESETS.iter().find(|(_, layout)| layout == self) {
            Some((name, _)) => (*name).into(),
            None => self.to_string(),
        }
    }
}

fn value_of<'a>(field: &str, text: &'a str) -> Option<&'a str> {
    text.split(',')
        .find_map(|part| part.strip_prefix(field)?.strip_prefix('='))
}

/// Returns a message and a cure if the epoch is too small to be meant as milliseconds.
fn small_epoch(text: &str) -> Option<(String, String)> {
    // An epoch that was written as a year, a date or Unix seconds falls in this range. Read as
    // milliseconds, the range ends in March 1973.
    const TOO_SMALL: std::ops::Range<i64> = 1..100_000_000_000;
    let epoch_ms: i64 = value_of("epoch", text)?.parse().ok()?;
    if !TOO_SMALL.contains(&epoch_ms) {
        return None;
    }
    let time = iso(epoch_ms);
    let message = format!("epoch={epoch_ms} is read as Unix milliseconds, which is {time}");
    let (year, month, day) = (epoch_ms / 10_000, epoch_ms / 100 % 100, epoch_ms % 100);
    let meant = match epoch_ms {
        ..=9_999 => format!("{epoch_ms:04}-01-01"),
        10_000_101..=99_991_231 => format!("{year}-{month:02}-{day:02}"),
        seconds => format!("{seconds}000"),
    };
    Some((message, format!("Write epoch={meant}.")))
}

/// Returns the same if `shard` is the only width given, and so was probably meant as a number.
/// Someone who changes the shard's width also changes another width, to use or to free the bits.
fn shard_as_a_number(text: &str) -> Option<(String, String)> {
    let bits: u8 = value_of("shard", text)?.parse().ok()?;
    let is_alone = ["time", "node", "sequence"].map(|field| value_of(field, text)) == [None; 3];
    let message = format!("shard={bits} in a layout is a width in bits, and not a shard's number");
    let cure = format!("Leave it out, and call idgen_set_shard({bits}).");
    is_alone.then_some((message, cure))
}

/// Prints the canonical form, which parses back to the same layout.
impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (epoch, unit, time) = (iso(self.epoch_ms), self.unit_ms, self.time_bits);
        write!(f, "epoch={epoch}, unit={unit}ms, time={time}")?;
        for name in order_of(self) {
            if name != "node" || self.has_node() {
                write!(f, ", {name}={}", bits_of(self, name))?;
            }
        }
        Ok(())
    }
}

fn bits_of(layout: &Layout, field: &str) -> u8 {
    match field {
        "shard" => layout.shard_bits,
        "node" => layout.node_bits,
        _ => layout.count_bits,
    }
}

/// Returns the names of the fields below the time, from high bits to low. If the node's position
/// makes no difference to any ID, the node is listed in the middle.
fn order_of(layout: &Layout) -> [&'static str; 3] {
    let (high, low) = if layout.shard_is_lowest {
        ("sequence", "shard")
    } else {
        ("shard", "sequence")
    };
    if !layout.has_node() || layout.node_shift == bits_of(layout, low) {
        [high, "node", low]
    } else if layout.node_shift == 0 {
        [high, low, "node"]
    } else {
        ["node", high, low]
    }
}

/// Sets the order of the fields below the time. The position of a field with no bits is ignored, so
/// orders that give the same IDs also give equal layouts.
fn set_order(layout: &mut Layout, order: [&str; 3]) {
    let below = |field| order.into_iter().rev().take_while(move |it| *it != field);
    layout.shard_is_lowest = layout.shard_bits > 0
        && layout.count_bits > 0
        && below("sequence").any(|field| field == "shard");
    let below_node: u8 = below("node").map(|field| bits_of(layout, field)).sum();
    layout.node_shift = if layout.has_node() { below_node } else { 0 };
}

fn invalid(text: &str, problem: &str) -> Error {
    let presets: Vec<&str> = PRESETS.iter().map(|(name, _)| *name).collect();
    Code::INVALID_ARGUMENT.error(format!("invalid layout {}: {problem}", quoted(text))).hint(format!(
        "Write a preset ({}), the fields epoch, unit, time, shard, node and sequence as name=value, or a preset and the fields to change.",
        presets.join(", ").replace("_v1", "_v1, sonyflake_v2")
    ))
}

fn preset(name: &str) -> Option<Layout> {
    let name = match name {
        "sonyflake_v2" => "sonyflake",
        name => name,
    };
    Some(PRESETS.iter().find(|(known, _)| *known == name)?.1)
}

fn without_case_and_spaces(text: &str) -> String {
    String::from_iter(text.split_whitespace()).to_ascii_lowercase()
}

fn quoted_as_typed(text: &str) -> String {
    quoted(text.trim_matches(' '))
}

fn parse_fields(text: &str) -> std::result::Result<Layout, String> {
    let mut parts = text.split(',').peekable();
    let unknown = |name: &str| format!("unknown preset {}", quoted_as_typed(name));
    let find = |name: &str| preset(&without_case_and_spaces(name)).ok_or_else(|| unknown(name));
    let base = parts
        .next_if(|it| !it.contains('='))
        .map(find)
        .transpose()?;
    let mut layout = base.unwrap_or(Layout::DEFAULT);
    let mut order: [&str; 3] = order_of(&layout);
    let mut seen: Vec<&str> = Vec::new();
    for part in parts {
        let Some((typed_field, typed_value)) = part.split_once('=') else {
            return Err(format!("{} is not name=value", quoted_as_typed(part)));
        };
        let name = without_case_and_spaces(typed_field);
        let Some(field) = FIELDS.into_iter().find(|field| *field == name) else {
            return Err(format!("unknown field {}", quoted_as_typed(typed_field)));
        };
        if seen.contains(&field) {
            return Err(format!("field \"{field}\" is given twice"));
        }
        let value = &without_case_and_spaces(typed_value);
        let bad_value = |limit: &str| {
            let typed = quoted_as_typed(typed_value);
            format!("field \"{field}\" must be {limit}, not {typed}")
        };
        let bits = |low: u8, high: u8| {
            let bits = value.parse().ok().filter(|it| (low..=high).contains(it));
            bits.ok_or_else(|| bad_value(&format!("{low} to {high} bits")))
        };
        match field {
            "epoch" => {
                layout.epoch_ms = parse_epoch_ms(value).ok_or_else(|| {
                    bad_value("an ISO 8601 time or Unix time, in whole milliseconds, in the years 1 to 9998")
                })?;
            }
            "unit" => {
                layout.unit_ms = parse_unit_ms(value).ok_or_else(|| bad_value("1ms to 1s"))?
            }
            "time" => layout.time_bits = bits(1, 63)?,
            "shard" => layout.shard_bits = bits(0, MAX_LOW_FIELD_BITS)?,
            "node" => layout.node_bits = bits(0, MAX_LOW_FIELD_BITS)?,
            _ => layout.count_bits = bits(0, MAX_LOW_FIELD_BITS)?,
        }
        seen.push(field);
    }

    let required = ["epoch", "time", "shard", "sequence"];
    if let (None, Some(field)) = (base, required.iter().find(|field| !seen.contains(field))) {
        return Err(format!("field \"{field}\" is missing"));
    }
    // Reorder the fields that the text names: they take the positions that they had between them,
    // in the order in which the text lists them. The other fields stay where they are.
    seen.retain(|field| order.contains(field));
    let places = order.iter_mut().filter(|field| seen.contains(field));
    for (place, field) in places.zip(&seen) {
        *place = field;
    }
    set_order(&mut layout, order);
    check_size(&layout)?;
    Ok(layout)
}

fn check_size(layout: &Layout) -> std::result::Result<(), String> {
    let total: u8 = layout.time_bits + layout.low_bits();
    if total > 64 {
        let node = if layout.has_node() { ", \"node\"" } else { "" };
        return Err(format!(
            "fields \"time\", \"shard\"{node} and \"sequence\" add up to {total} bits, and 64 is the most"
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

fn parse_unit_ms(value: &str) -> Option<u16> {
    let (number, scale) = match value.strip_suffix("ms") {
        Some(ms) => (ms, 1),
        None => (value.strip_suffix('s')?, 1000),
    };
    let ms = number.parse::<u16>().ok()?.checked_mul(scale)?;
    (1..=1000).contains(&ms).then_some(ms)
}

fn parse_epoch_ms(value: &str) -> Option<i64> {
    let ms = value.parse::<i64>().ok().or_else(|| parse_iso_ms(value))?;
    EPOCHS_MS.contains(&ms).then_some(ms)
}

fn parse_iso_ms(value: &str) -> Option<i64> {
    const DATE_LEN: usize = "2024-06-01".len();
    // Reject a time zone name in brackets, which jiff would accept and then ignore.
    if value.contains('[') {
        return None;
    }
    let mut value = value.to_ascii_uppercase();
    if value.as_bytes().get(4) == Some(&b'-') {
        if let Some(without_zone) = value.strip_suffix("UTC").or(value.strip_suffix("GMT")) {
            value = without_zone.into();
        }
        // The parser has removed all spaces, including the one between a date and its time.
        if let Some(b'0'..=b'9') = value.as_bytes().get(DATE_LEN) {
            value.insert(DATE_LEN, 'T');
        }
    }
    let time: jiff::Timestamp = match value.parse() {
        Ok(time) => time,
        Err(_) => jiff::tz::Offset::UTC
            .to_timestamp(value.parse::<jiff::civil::DateTime>().ok()?)
            .ok()?,
    };
    let is_whole_ms = time.subsec_nanosecond() % 1_000_000 == 0;
    is_whole_ms.then_some(time.as_millisecond())
}
