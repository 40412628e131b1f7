//! The SQL in the README and the docs is run, each page in a database of its own.
//!
//! A page's blocks that are fenced as `sql` run in order. `-- gives: text` after a query asserts
//! what it prints, and a block that starts with `-- on the coordinator` runs there. SQL that needs
//! a fault or another machine is fenced as `pgsql`, and has a test in `tests/servers`.

use std::path::Path;

use harness::Server;

use crate::{files, read};

fn pages() -> Vec<std::path::PathBuf> {
    [files(".", "md"), files("docs", "md")].concat()
}

fn run_page(page: &Path) -> usize {
    let text = std::fs::read_to_string(page).unwrap();
    let blocks: Vec<&str> = text
        .split("```sql\n")
        .skip(1)
        .map(|rest| rest.split("```").next().unwrap())
        .collect();
    if blocks.is_empty() {
        return 0;
    }
    let mut server = Server::builder().set("idgen.shard_id = 5").init();
    server.start();
    server.psql(
        "postgres",
        "CREATE DATABASE photos; CREATE DATABASE ids; CREATE ROLE app",
    );
    if !blocks[0].contains("CREATE EXTENSION idgen;") {
        server.psql("photos", "CREATE EXTENSION idgen");
    }
    for block in &blocks {
        let database = if block.starts_with("-- on the coordinator") {
            "ids"
        } else {
            "photos"
        };
        let script = block.replace("ids-1.example.com,ids-2.example.com", server.host());
        let printed = server.psql(database, &script);
        for expected in block
            .lines()
            .filter_map(|line| Some(line.split_once("-- gives: ")?.1))
        {
            assert!(
                printed.lines().any(|line| line == expected),
                "{}: expected {expected}, got\n{printed}",
                page.display()
            );
        }
    }
    blocks.len()
}

#[test]
fn the_sql_in_the_docs_runs_and_gives_what_it_says() {
    assert!(pages().iter().map(|page| run_page(page)).sum::<usize>() > 20);
}

#[test]
fn the_readme_shows_the_example_that_the_demo_runs() {
    assert!(read("README.md").contains(&read("examples/photo.sql")));
}

#[test]
fn every_test_and_file_that_the_docs_name_exists() {
    let sources: String = ["pure", "servers", "sql", "simulator", "loom"]
        .iter()
        .flat_map(|folder| files(&format!("tests/{folder}"), "rs"))
        .map(|file| std::fs::read_to_string(file).unwrap())
        .collect();
    for page in pages() {
        let text = std::fs::read_to_string(&page).unwrap();
        let is_test_name = |word: &&str| {
            word.matches('_').count() >= 4
                && word
                    .bytes()
                    .all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'))
        };
        for name in text
            .split('`')
            .filter(is_test_name)
            .filter(|_| page.ends_with("guarantees.md"))
        {
            assert!(
                sources.contains(&format!("fn {name}(")),
                "{}: there is no test {name}",
                page.display()
            );
        }
        for link in text
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split([')', '#']).next())
            .filter(|link| !link.contains("://"))
        {
            assert!(
                page.with_file_name(link).exists(),
                "{}: there is no {link}",
                page.display()
            );
        }
    }
}
