//! Assertions on what `idgen_check()` finds.

use crate::Db;

impl Db {
    /// Each finding that has a hint, as `severity|object|finding`.
    #[track_caller]
    pub fn findings(&mut self) -> String {
        self.text("SELECT severity, object, finding FROM idgen_check() WHERE hint <> ''")
    }

    /// Asserts that the findings are these: each starts with one of `expected`, in order.
    #[track_caller]
    pub fn finds(&mut self, expected: &[&str]) -> &mut Self {
        let found = self.findings();
        let is_match = found.lines().count() == expected.len()
            && found
                .lines()
                .zip(expected)
                .all(|(line, start)| line.starts_with(start));
        assert!(is_match, "expected {expected:#?}\nfound\n{found}");
        self
    }

    /// Runs the statement that follows "Run " in the hint of each finding.
    #[track_caller]
    pub fn follow_hints(&mut self) -> &mut Self {
        for hint in self.all::<String>("SELECT hint FROM idgen_check()") {
            let (_, statement) = hint.split_once("Run ").expect("the hint has a statement");
            let statement = statement.split("; then").next().unwrap();
            self.run(statement.trim_end_matches('.'));
        }
        self
    }
}
