//! `libraries/vectors.jsonl`, which the extension writes and the libraries are tested with.

use harness::{Edition, Server};

use crate::{assert_same_text, in_repository, is_updating, read};

#[test]
fn both_editions_give_the_vectors_of_the_libraries() {
    const VECTORS: &str = "libraries/vectors.jsonl";
    for edition in Edition::BOTH {
        let server = edition.start(Server::builder());
        let found = server.psql("postgres", &read("tests/sql/reading/vectors.sql"));
        assert!(found.matches("gives").count() > found.matches("fails").count());
        if is_updating() && edition == Edition::Native {
            std::fs::write(in_repository(VECTORS), &found).unwrap();
        }
        assert_same_text(&found, &read(VECTORS));
    }
}
