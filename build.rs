//! Prepares what the library and `cargo pgrx` need from the rest of the tree.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

fn main() {
    let out = PathBuf::from(std::env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    write(&out.join("build_id.rs"), &build_id().to_string());

    // `cargo pgrx` takes the install script from the library, and the update scripts from `sql/`.
    let script = output(Command::new("scripts/join-sql").arg("install"));
    let source = format!("pgrx::extension_sql!({script:?}, name = \"install\", bootstrap);");
    write(&out.join("install_script.rs"), &source);
    output(Command::new("scripts/join-sql").args(["updates", "sql"]));

    // Watching all of `sql/` would include the update scripts, and so start another build.
    let is_source = |path: &&PathBuf| !path.to_string_lossy().contains("--");
    entries(Path::new("sql"))
        .iter()
        .filter(is_source)
        .for_each(watch);
    watch("scripts/join-sql");
    watch("RELEASES");
}

/// Returns a hash of the source, the compiler and its flags. Two builds with the same hash lay out
/// shared memory in the same way, and give it the same meaning.
fn build_id() -> u32 {
    let mut hasher = DefaultHasher::new();
    for source in ["Cargo.lock", "core/src", "src"] {
        watch(source);
        hash_files(Path::new(source), &mut hasher);
    }
    let rustc = std::env::var_os("RUSTC").expect("cargo sets RUSTC");
    output(Command::new(rustc).arg("--version")).hash(&mut hasher);
    std::env::var_os("CARGO_ENCODED_RUSTFLAGS").hash(&mut hasher);
    hasher.finish() as u32
}

fn hash_files(path: &Path, hasher: &mut DefaultHasher) {
    if path.is_file() {
        return std::fs::read(path).expect("it is readable").hash(hasher);
    }
    for entry in entries(path) {
        hash_files(&entry, hasher);
    }
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().expect("the source is readable");
    let mut paths: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

fn watch(path: impl AsRef<Path>) {
    println!("cargo::rerun-if-changed={}", path.as_ref().display());
}

fn write(path: &Path, text: &str) {
    std::fs::write(path, text).expect("OUT_DIR is writable");
}

fn output(command: &mut Command) -> String {
    let output = command.output().expect("the program can be started");
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?}: {complaint}");
    String::from_utf8_lossy(&output.stdout).into_owned()
}
