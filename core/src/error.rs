//! Errors in the form that PostgreSQL reports them: a SQLSTATE, a message, a detail and a hint.

use serde::{Deserialize, Serialize};

use super::pasted::{code_point, is_invisible, visible};

pub type Result<T> = std::result::Result<T, Error>;

/// A SQLSTATE.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Code(pub [u8; 5]);

impl Code {
    pub const WARNING: Self = Self(*b"01000");
    pub const CONNECTION: Self = Self(*b"08006");
    pub const NOT_SUPPORTED: Self = Self(*b"0A000");
    pub const OUT_OF_RANGE: Self = Self(*b"22003");
    pub const TIME_OUT_OF_RANGE: Self = Self(*b"22008");
    pub const USED_UP: Self = Self(*b"2200H");
    pub const INVALID_ARGUMENT: Self = Self(*b"22023");
    pub const MALFORMED: Self = Self(*b"22P02");
    pub const READ_ONLY: Self = Self(*b"25006");
    pub const PASSWORD_REQUIRED: Self = Self(*b"2F003");
    pub const PERMISSION: Self = Self(*b"42501");
    pub const UNKNOWN: Self = Self(*b"42704");
    pub const WRONG_TYPE: Self = Self(*b"42809");
    pub const NO_RELATION: Self = Self(*b"42P01");
    pub const NO_RESOURCES: Self = Self(*b"53000");
    pub const OUT_OF_MEMORY: Self = Self(*b"53200");
    pub const LIMIT: Self = Self(*b"54000");
    pub const NOT_SET_UP: Self = Self(*b"55000");
    pub const CANCELLED: Self = Self(*b"57014");
    pub const CLOCK: Self = Self(*b"58000");
    pub const IO: Self = Self(*b"58030");
    pub const DAMAGED: Self = Self(*b"XX001");

    #[cold]
    pub fn error(self, message: impl Into<String>) -> Error {
        Error(Box::new(Report {
            code: self,
            message: message.into(),
            detail: String::new(),
            hint: String::new(),
        }))
    }
}

impl std::fmt::Debug for Code {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&String::from_utf8_lossy(&self.0))
    }
}

/// The parts of an [`Error`]. An empty `detail` or `hint` is not reported.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Report {
    pub code: Code,
    pub message: String,
    pub detail: String,
    pub hint: String,
}

/// An error or a warning. It is boxed so that a `Result` on a hot path fits in registers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Error(Box<Report>);

impl Error {
    #[must_use]
    pub fn detail(mut self, detail: impl Into<String>) -> Self {
        self.0.detail = detail.into();
        self
    }

    #[must_use]
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.0.hint = hint.into();
        self
    }
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl std::ops::Deref for Error {
    type Target = Report;

    fn deref(&self) -> &Report {
        &self.0
    }
}

/// Puts a user's text in double quotes for a message, truncating it if it is long.
pub fn quoted(text: &str) -> String {
    const MAX_CHARS: usize = 100;
    match text.char_indices().nth(MAX_CHARS) {
        Some((end, _)) => format!("\"{}...\"", visible(&text[..end])),
        None => format!("\"{}\"", visible(text)),
    }
}

/// Returns the error for `text` that is not a well-formed ID. `format` names the kind of ID.
#[cold]
pub fn malformed(format: &str, text: &str, detail: impl Into<String>) -> Error {
    let message = format!("invalid {format}: {}", quoted(text));
    Code::MALFORMED.error(message).detail(detail)
}

/// Returns the error for `text` that is a number in `format`, but too large a one.
#[cold]
pub fn beyond_bigint(format: &str, text: &str) -> Error {
    let text = quoted(text);
    Code::OUT_OF_RANGE.error(format!("{format} {text} is out of range for type bigint"))
}

/// Returns the error for `text` whose character at byte offset `at` is not allowed in `format`.
#[cold]
pub fn bad_character(format: &str, text: &str, at: usize) -> Error {
    let (before, rest) = text.split_at(text.floor_char_boundary(at));
    let character = rest.chars().next().unwrap_or_default();
    let position = before.chars().count() + 1;
    let shown = quoted(&character.to_string());
    let detail = format!("Character {shown} at position {position} is not allowed.");
    let error = malformed(format, text, detail);
    if character.is_ascii() || is_invisible(character) {
        return error;
    }
    // A dash or a Cyrillic letter can look just like a character that is allowed.
    let code = code_point(character);
    error.hint(format!("That character is {code}, which is not ASCII."))
}

/// Returns `value` if it is in `low..=high`. Otherwise fails, calling the argument `name`.
#[inline]
pub fn within(name: &str, value: i64, low: i64, high: i64) -> Result<i64> {
    #[cold]
    fn outside(name: &str, value: i64, low: i64, high: i64) -> Error {
        let message = format!("{name} must be between {low} and {high}, not {value}");
        Code::INVALID_ARGUMENT.error(message)
    }
    let is_within = (low..=high).contains(&value);
    is_within
        .then_some(value)
        .ok_or_else(|| outside(name, value, low, high))
}
