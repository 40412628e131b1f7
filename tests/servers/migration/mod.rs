//! Moving live tables onto snowflakes.

mod adopt;
mod backfill;
mod downstream;
mod locks;
mod online_plan;

use harness::Db;

fn statements(db: &mut Db, plan: &str) -> Vec<String> {
    db.all(&format!(
        "SELECT statement FROM {plan} WHERE statement <> ''"
    ))
}
