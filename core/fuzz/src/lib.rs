//! What the targets share: second opinions, written the plain way, and the rules for an error.

use idgen_core::error::{Code, Error};
use idgen_core::pasted::{is_invisible, visible};

/// Checks that an error has one of `codes`, stays readable, and could be passed to PostgreSQL.
#[track_caller]
pub fn check_error(text: &str, error: &Error, codes: &[Code]) {
    assert!(codes.contains(&error.code), "{error:?}");
    assert!(
        (1..2000).contains(&error.message.chars().count()),
        "{error:?}"
    );
    assert!(
        error.code != Code::MALFORMED || !error.detail.is_empty(),
        "{error:?}"
    );
    for part in [&error.message, &error.detail, &error.hint] {
        assert!(!part.contains(is_invisible), "{text:?}: {error:?}");
    }
}

/// Checks that the character which an error names stands in `text` where the error says.
#[track_caller]
pub fn check_position(text: &str, error: &Error) {
    let Some(rest) = error.detail.strip_prefix("Character \"") else {
        return;
    };
    let (character, rest) = rest.rsplit_once("\" at position ").unwrap();
    let position: usize = rest.split(' ').next().unwrap().parse().unwrap();
    assert_eq!(
        text.chars()
            .nth(position - 1)
            .map(|found| visible(&found.to_string()))
            .as_deref(),
        Some(character),
        "{error:?}"
    );
}

/// The value of 26 lower-case digits of Crockford's base 32.
pub fn base32(text: &str) -> Option<u128> {
    let step = |id: u128, digit: char| {
        Some(id.checked_mul(32)? + "0123456789abcdefghjkmnpqrstvwxyz".find(digit)? as u128)
    };
    text.chars().try_fold(0, step).filter(|_| text.len() == 26)
}

/// The prefix and the value of a TypeID, as its specification words it.
pub fn typeid(text: &str) -> Option<(&str, u128)> {
    let Some((prefix, suffix)) = text.rsplit_once('_') else {
        return Some(("", base32(text)?));
    };
    (!prefix.is_empty() && is_prefix(prefix)).then_some((prefix, base32(suffix)?))
}

pub fn is_prefix(text: &str) -> bool {
    text.len() <= 63
        && text.trim_matches('_') == text
        && text.chars().all(|c| c == '_' || c.is_ascii_lowercase())
}

/// A number made of the first bytes of an input, to try the encoders with.
pub fn number(text: &str) -> u128 {
    text.bytes()
        .take(19)
        .fold(0, |number, byte| number << 7 ^ u128::from(byte))
}

/// The value of a UUID, read two digits at a time as PostgreSQL reads one.
pub fn uuid(id: &str) -> Option<u128> {
    let lower = id.to_ascii_lowercase();
    let braced = || lower.strip_prefix('{')?.strip_suffix('}');
    let mut rest = braced()
        .or(lower.strip_prefix("urn:uuid:"))
        .unwrap_or(&lower);
    let mut value: u128 = 0;
    for byte in 0..16 {
        let digits = rest.get(..2).filter(|digits| !digits.starts_with('+'))?;
        value = value << 8 | u128::from_str_radix(digits, 16).ok()?;
        rest = &rest[2..];
        if byte % 2 == 1 && byte < 15 {
            rest = rest.strip_prefix('-').unwrap_or(rest);
        }
    }
    rest.is_empty().then_some(value)
}

/// The prefix and the number of a prefixed ID.
pub fn prefixed(text: &str) -> Option<(&str, i64)> {
    let (prefix, digits) = text.rsplit_once('_')?;
    let mut value: u128 = 0;
    for digit in digits.chars().take(12) {
        value = value * 62 + idgen_core::alphabet::BASE62.find(digit)? as u128;
    }
    if prefix.is_empty() || !is_prefix(prefix) || digits.len() != 11 {
        return None;
    }
    Some((prefix, value.try_into().ok()?))
}

/// The value of a ULID in either case, which may have a prefix.
pub fn ulid(text: &str) -> Option<u128> {
    let start = text.rfind('_').map_or(0, |at| at + 1);
    let lower = text[..start].to_string() + &text[start..].to_ascii_lowercase();
    Some(typeid(&lower)?.1)
}

/// Whether text may be an ID inside quotes or a type's name, or with a number's suffix.
pub fn may_be_wrapped(id: &str) -> bool {
    id.starts_with(['"', '\'', '`', '='])
        || id.ends_with(')')
        || id.len() <= 20 && id.ends_with(['n', 'L'])
}
