//! Text as people paste it, from a log, a spreadsheet or a web page.
//!
//! ```
//! use idgen_core::pasted;
//!
//! assert_eq!(pasted::trim("\u{feff}42\u{a0}\r\n"), "42");
//! assert_eq!(pasted::visible("4\u{200b}2"), "4<U+200B>2");
//! ```

/// White space, and the marks of no width that editors and browsers put around text: the soft
/// hyphen, joiners, marks of writing direction, and the byte-order mark.
pub fn is_padding(character: char) -> bool {
    character.is_whitespace()
        || matches!(
            character,
            '\u{ad}'
                | '\u{200b}'..='\u{200f}'
                | '\u{202a}'..='\u{202e}'
                | '\u{2060}'..='\u{2069}'
                | '\u{feff}'
        )
}

/// Whether a message that held this character would show nothing, or an ordinary space.
pub fn is_invisible(character: char) -> bool {
    character != ' ' && (character.is_control() || is_padding(character))
}

pub fn trim(text: &str) -> &str {
    text.trim_matches(is_padding)
}

/// Where in `text` the bytes that [`trim`] keeps are.
pub fn unpadded(text: &str) -> std::ops::Range<usize> {
    let start = text.len() - text.trim_start_matches(is_padding).len();
    start..start + trim(text).len()
}

pub fn code_point(character: char) -> String {
    format!("U+{:04X}", u32::from(character))
}

/// `text` for a message, with each invisible character written as its code point.
pub fn visible(text: &str) -> String {
    let mut shown = String::new();
    for character in text.chars() {
        if is_invisible(character) {
            shown.push_str(&format!("<{}>", code_point(character)));
        } else {
            shown.push(character);
        }
    }
    shown
}
