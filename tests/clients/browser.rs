//! The way of an ID through a recipe's JSON to JavaScript, and back.

use std::process::Command;

use harness::{Db, output};

use crate::application::node;

/// Prints the IDs of a photo and of its comments, as JavaScript would put them into a URL.
const BROWSER: &str = "
    const photo = JSON.parse(process.argv[1]);
    console.log([photo, ...photo.comments].map(({ id }) => `${id}`).join('\\n'))";

/// `api` with no argument makes a photo with 200 comments, and prints them as nested JSON. With an
/// ID, it deletes that comment. `photo_key` is SQL for the photo's ID as the JSON should have it.
#[track_caller]
pub fn assert_ids_survive(
    api: impl Fn(Option<&str>) -> String,
    db: &mut Db,
    comments: &str,
    photo_key: &str,
) {
    let printed = output(node("").args(["-e", BROWSER, &api(None)]));
    let mut ids: Vec<&str> = printed.lines().collect();
    let photo = ids.remove(0);
    let parents = format!("SELECT DISTINCT {photo_key} FROM {comments}");
    assert_eq!(photo, db.text(&parents));
    ids.sort_unstable();
    assert_eq!(ids.len(), 200);
    let stored = format!("SELECT id FROM {comments} ORDER BY id");
    assert_eq!(ids.join("\n"), db.text(&stored));
    api(Some(ids.remove(100)));
    assert_eq!(ids.join("\n"), db.text(&stored));
}

/// The same for a program, and for the usual table.
#[track_caller]
pub fn assert_ids_survive_in(program: impl Fn() -> Command, db: &mut Db) {
    assert_ids_survive(|id| output(program().args(id)), db, "comment", "photo_id");
}
