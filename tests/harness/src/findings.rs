//! Assertions on what `idgen_check()` finds.

use crate::Db;

impl Db {
    /// Each finding, as `severity|object|finding`. Asserts that it has a hint.
    #[track_caller]
    pub fn findings(&mut self) -> String {
        let found = self.text(
            "SELECT CASE WHEN hint <> '' THEN severity ELSE 'NO HINT' END, object, finding FROM idgen_check()",
        );
        assert!(!found.contains("NO HINT"), "{found}");
        found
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
        let hints: Vec<String> = self.all("SELECT hint FROM idgen_check()");
        assert!(!hints.is_empty(), "there is no finding");
        for hint in hints {
            let (_, statement) = hint.split_once("Run ").expect("the hint has a statement");
            let statement = statement.split("; then").next().unwrap();
            self.run(statement.trim_end_matches('.'));
        }
        self
    }
}
