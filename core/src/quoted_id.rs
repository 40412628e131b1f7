//! Taking an ID out of the quotes or the type name that a shell or a spreadsheet prints around it.

use super::decimal::{LONGEST_NUMBER, is_decimal};
use super::pasted;

/// Returns the bare ID from text such as `ObjectId("…")`, `="…"` or `123n`, after trimming the
/// text.
pub(super) fn unwrapped(text: &str) -> &str {
    without_suffix(without_quotes(without_type_name(pasted::trim(text))))
}

fn without_type_name(text: &str) -> &str {
    let is_in_name = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'.';
    if let Some((name, rest)) = text.split_once('(')
        && let Some(inner) = rest.strip_suffix(')')
        && !name.is_empty()
        && name.bytes().all(is_in_name)
    {
        return inner;
    }
    text
}

fn without_quotes(text: &str) -> &str {
    // A spreadsheet marks a cell as text with `="…"`, or with an apostrophe in front.
    let quotes = [("\"", "\""), ("=\"", "\""), ("`", "`"), ("'", "'")];
    let inner = |(opening, closing)| text.strip_prefix(opening)?.strip_suffix(closing);
    let quoted = quotes.into_iter().find_map(inner);
    quoted.or(text.strip_prefix('\'')).unwrap_or(text)
}

/// Removes the suffix of a 64-bit integer literal: `n` in JavaScript, or `L` in Java.
fn without_suffix(text: &str) -> &str {
    match text.strip_suffix(['n', 'L']) {
        Some(number) if number.len() <= LONGEST_NUMBER && is_decimal(number) => number,
        _ => text,
    }
}
