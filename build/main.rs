//! Puts the install script into the library, where `cargo pgrx` looks for it, and a checksum of
//! the types in shared memory.

mod shared_layout;

use std::path::PathBuf;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=scripts/join-sql");
    // The pure layer builds without it.
    if std::env::var_os("CARGO_FEATURE_EXTENSION").is_none() {
        return;
    }
    println!("cargo::rerun-if-changed=src");
    println!(
        "cargo::rustc-env=SHARED_LAYOUT={}",
        shared_layout::checksum()
    );
    println!("cargo::rerun-if-changed=sql");
    let joined = Command::new("scripts/join-sql")
        .arg("install")
        .output()
        .expect("scripts/join-sql runs");
    let complaint = String::from_utf8_lossy(&joined.stderr);
    assert!(joined.status.success(), "{complaint}");
    let script = String::from_utf8_lossy(&joined.stdout);
    let source = format!("pgrx::extension_sql!({script:?}, name = \"install\", bootstrap);");
    let folder = PathBuf::from(std::env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    std::fs::write(folder.join("install_script.rs"), source).expect("OUT_DIR is writable");
}
