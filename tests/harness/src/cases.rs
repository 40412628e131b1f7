//! The expressions in `tests/sql/cases.txt`, which each edition must answer alike.

use crate::Db;

pub fn assert_passes_the_cases(db: &mut Db) {
    let mut wrong: Vec<String> = Vec::new();
    for line in include_str!("../../sql/cases.txt")
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
    {
        let (expression, expected) = line.split_once(" => ").unwrap();
        let found = db.outcome(expression);
        if found != expected {
            wrong.push(format!("{line}, but gave {found}"));
        }
    }
    assert_eq!(wrong, [""; 0]);
}
