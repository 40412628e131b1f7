//! The SQL in the README and the docs is run, each page in a database of its own.
//!
//! A page's blocks that are fenced as `sql` run in order. `-- gives: text` after a statement
//! asserts all that this statement prints, and a block that starts with `-- on the coordinator`
//! runs there. SQL that needs a fault or another machine is fenced as `pgsql`, and has a test in
//! `tests/servers`.

use std::path::{Path, PathBuf};

use harness::{Edition, Server};

use crate::{files, read};

pub fn pages() -> Vec<PathBuf> {
    [files(".", "md"), files("docs", "md")].concat()
}

/// What psql prints before and after the output of a statement that has a `-- gives:`.
const MARKER: &str = "~~gives~~";

/// A block as a script that prints the markers, and the output that it expects between each pair.
fn with_markers(block: &str) -> (String, Vec<&str>) {
    let (mut script, mut expected, mut rest) = (String::new(), Vec::new(), block);
    while let Some((before, after)) = rest.split_once("-- gives: ") {
        let Some(before) = before.trim_end().strip_suffix(';') else {
            panic!("a `-- gives:` must follow a statement's semicolon:\n{block}");
        };
        // psql runs a meta-command at once, also inside a statement. So the first marker comes
        // after the output of every earlier statement, and we need not find where this one starts.
        script += &format!("{before}\n\\echo {MARKER}\n;\n\\echo {MARKER}\n");
        let (value, after) = after.split_once('\n').unwrap();
        expected.push(value);
        rest = after;
    }
    (script + rest, expected)
}

fn blocks_in(page: &str) -> Vec<&str> {
    let blocks = page.split("```sql\n").skip(1);
    blocks
        .map(|rest| rest.split("```").next().unwrap())
        .collect()
}

fn run_page(page: &Path) -> usize {
    let text = std::fs::read_to_string(page).unwrap();
    let blocks = blocks_in(&text);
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
    run_blocks(&server, page, &blocks);
    blocks.len()
}

fn run_blocks(server: &Server, page: &Path, blocks: &[&str]) {
    for block in blocks {
        let database = if block.starts_with("-- on the coordinator") {
            "ids"
        } else {
            "photos"
        };
        let block = block.replace("ids-1.example.com,ids-2.example.com", server.host());
        let (script, expected) = with_markers(&block);
        let printed = server.psql(database, &script);
        let found: Vec<&str> = printed
            .split(&format!("{MARKER}\n"))
            .skip(1)
            .step_by(2)
            .map(|output| output.strip_suffix('\n').unwrap_or(output))
            .collect();
        assert_eq!(found, expected, "{}:\n{block}", page.display());
    }
}

#[test]
fn the_pages_for_both_editions_run_on_the_portable_one() {
    for page in ["docs/everyday.md", "docs/new-rows.md"] {
        let server = Server::builder().start_empty();
        server.db().run("CREATE DATABASE photos OWNER owner");
        Edition::Portable.install(&server, "photos");
        server.psql("photos", "SELECT idgen_set_shard(5)");
        run_blocks(&server, Path::new(page), &blocks_in(&read(page)));
    }
}

#[test]
fn the_sql_in_the_docs_runs_and_gives_what_it_says() {
    assert!(pages().iter().map(|page| run_page(page)).sum::<usize>() > 20);
}

#[test]
fn the_readme_shows_the_example_that_the_demo_runs() {
    assert!(read("README.md").contains(&read("examples/photo.sql")));
}
