//! Cleans up text that people have pasted from a log, a spreadsheet or a web page.
//!
//! ```
//! use idgen_core::pasted;
//!
//! assert_eq!(pasted::trim("\u{feff}42\u{a0}\r\n"), "42");
//! assert_eq!(pasted::visible("4\u{200b}2"), "4<U+200B>2");
//! ```

/// Returns whether a character is white space, or a zero-width mark that editors and browsers put
/// around text: the soft hyphen, joiners, marks of writing direction, and the byte-order mark.
fn is_padding(character: char) -> bool {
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

/// Returns whether a character would show as nothing in a message, or pass for an ordinary space.
pub fn is_invisible(character: char) -> bool {
    character != ' ' && (character.is_control() || is_padding(character))
}

/// Removes *padding*, which is white space and zero-width marks, from both ends of `text`.
pub fn trim(text: &str) -> &str {
    text.trim_matches(is_padding)
}

pub fn code_point(character: char) -> String {
    format!("U+{:04X}", u32::from(character))
}

/// Replaces each invisible character with its code point, so that `text` can be shown in a message.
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
