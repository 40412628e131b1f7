//! The releases that are out, and what `tests/released/` has of each.

use std::path::PathBuf;

use crate::{Installation, in_repository};

#[derive(Clone, Debug, PartialEq)]
pub struct Release {
    pub version: String,
}

impl Release {
    /// Oldest first.
    pub fn all() -> Vec<Self> {
        let list = std::fs::read_to_string(in_repository("RELEASES")).unwrap();
        let mut releases: Vec<Self> = Vec::new();
        for line in list.lines().filter(|line| !line.starts_with('#')) {
            let (version, _commit) = line.split_once(' ').unwrap();
            releases.push(Self::of(version));
        }
        assert!(releases.len() >= 2);
        releases
    }

    /// All but the first, which had only the native edition and no migration plan.
    pub fn with_both_editions() -> Vec<Self> {
        Self::all().split_off(1)
    }

    pub fn latest() -> Self {
        Self::all().pop().unwrap()
    }

    pub fn of(version: &str) -> Self {
        Self {
            version: version.into(),
        }
    }

    /// The folder into which `scripts/dev/prepare-released` has installed it.
    pub(crate) fn files(&self) -> PathBuf {
        let name = format!("{}-idgen-{}", Installation::current_name(), self.version);
        let link = Installation::home().join(name);
        link.canonicalize()
            .unwrap_or_else(|_| panic!("{link:?} is missing: run make test-upgrades"))
    }

    /// The settings that have a server take its files in place of the checkout's.
    pub(crate) fn settings(&self, installation: &Installation) -> [String; 2] {
        let files = self.files().display().to_string();
        let folder = |option: &str| format!("{files}{}", installation.pg_config(option));
        let scripts = match installation.major {
            // Only Debian's builds have this setting.
            ..18 => format!("extension_destdir={files}"),
            _ => format!("extension_control_path={}:$system", folder("--sharedir")),
        };
        let libraries = format!("dynamic_library_path={}:$libdir", folder("--pkglibdir"));
        [scripts, libraries]
    }

    pub fn portable_script(&self) -> String {
        std::fs::read_to_string(self.files().join("idgen-portable.sql")).unwrap()
    }

    fn path(&self, file: &str) -> PathBuf {
        in_repository(&format!("tests/released/{}/{file}", self.version))
    }

    #[track_caller]
    fn read(&self, file: &str) -> String {
        let path = self.path(file);
        std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("{path:?}: {error}"))
    }

    /// Its file of this name, after those of the earlier releases that have one.
    #[track_caller]
    pub fn read_with_earlier(&self, file: &str) -> String {
        let mut text = String::new();
        for earlier in Self::all().iter().take_while(|other| *other != self) {
            if earlier.path(file).exists() {
                text += &earlier.read(file);
            }
        }
        text + &self.read(file)
    }
}
