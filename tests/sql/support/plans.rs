//! Making and running migration plans.

use harness::{Db, Server};

/// The statements of a call such as `idgen_abort_plan()`.
pub fn statements_of(db: &mut Db, plan: &str) -> Vec<String> {
    db.all(&format!(
        "SELECT statement FROM {plan} WHERE statement IS NOT NULL ORDER BY step"
    ))
}

pub fn run_all(db: &mut Db, plan: &str) {
    for statement in statements_of(db, plan) {
        db.run(&statement);
    }
}

pub fn statements(db: &mut Db, arguments: &str) -> Vec<String> {
    statements_of(db, &format!("idgen_migration_plan({arguments})"))
}

pub fn run_plan(db: &mut Db, arguments: &str) {
    run_all(db, &format!("idgen_migration_plan({arguments})"));
}

pub fn server() -> Server {
    let server = Server::shard(5);
    server
        .db()
        .run("CREATE ROLE owner LOGIN; GRANT CREATE ON SCHEMA public TO owner");
    server
}

/// The rows with no statement. They must all come before the first statement.
pub fn advice(db: &mut Db, arguments: &str) -> String {
    let plan = format!("idgen_migration_plan({arguments})");
    db.holds(&format!(
        "(max(step) FILTER (WHERE statement IS NULL) > min(step) FILTER (WHERE statement <> ''))
         IS NOT TRUE AND bool_and(note <> '') IS NOT FALSE FROM {plan}"
    ));
    db.text(&format!("SELECT note FROM {plan} WHERE statement IS NULL"))
}

#[track_caller]
pub fn assert_says(text: &str, words: &str) {
    assert!(text.contains(words), "expected \"{words}\" in:\n{text}");
}

/// Empties the schema `s`, and runs statements in it.
pub fn start_over(db: &mut Db, schema: &str) {
    db.run("DROP SCHEMA IF EXISTS s CASCADE; CREATE SCHEMA s; SET search_path = s, public")
        .run(schema);
}

/// The statements that give the table `invoice` a trigger with this body.
pub fn on_insert(body: &str) -> String {
    format!(
        "CREATE FUNCTION on_insert() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {body}; RETURN NEW; END $$;
         CREATE TRIGGER t BEFORE INSERT ON invoice FOR EACH ROW EXECUTE FUNCTION on_insert()"
    )
}
