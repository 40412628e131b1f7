//! A checksum of the definitions of all that can lie in shared memory. `LAYOUT_VERSION` in
//! src/shared/mod.rs must equal it.
//!
//! That file makes sure that each such type has a `repr`. So this takes every item that has one,
//! and the aliases and constants that src/shared/slots.rs builds them from.

use std::path::Path;

/// Their `repr(C)` is for PostgreSQL's and libpq's sake.
const NOT_SHARED: [&str; 3] = ["src/pg/call", "src/pg/libpq.rs", "src/pg/sequence/page.rs"];
/// C can hold these, so the compiler allows them, but they point into one process's memory.
const POINTERS: [&str; 3] = ["&", "Box", "fn("];

pub fn checksum() -> u32 {
    let mut definitions: Vec<String> = Vec::new();
    collect(Path::new("src"), &mut definitions);
    // Moving a type to another file changes nothing.
    definitions.sort();
    let mut hash: u32 = 0x811c_9dc5;
    for definition in definitions {
        for pointer in POINTERS {
            assert!(
                !definition.contains(pointer),
                "shared memory cannot hold a pointer: {definition}"
            );
        }
        for byte in definition.bytes() {
            hash = (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
        }
    }
    hash
}

fn collect(path: &Path, definitions: &mut Vec<String>) {
    if NOT_SHARED.iter().any(|other| path == Path::new(other)) {
        return;
    }
    if path.is_dir() {
        for entry in path.read_dir().expect("src is readable") {
            collect(&entry.expect("src is readable").path(), definitions);
        }
        return;
    }
    let text = std::fs::read_to_string(path).expect("src has only text");
    let mut lines = text.lines();
    while let Some(line) = lines.next() {
        let is_building_block = path.ends_with("shared/slots.rs")
            && (line.starts_with("pub type") || line.starts_with("pub const"));
        if is_building_block {
            definitions.push(without_comment(line));
        } else if line.starts_with("#[repr(") {
            let mut definition = without_comment(line);
            // As rustfmt writes an item, only its last line is at the margin and ends like this.
            for line in lines.by_ref() {
                definition += &without_comment(line);
                if !line.starts_with(' ') && line.ends_with(['}', ';']) {
                    break;
                }
            }
            definitions.push(definition);
        }
    }
}

fn without_comment(line: &str) -> String {
    let code = line.split("//").next().unwrap_or_default();
    code.split_whitespace().collect()
}
