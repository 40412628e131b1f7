//! The files, headings and tests that the docs point to exist.

use std::path::{Path, PathBuf};

use crate::docs::pages;
use crate::{files, in_repository, read};

/// The files with an extension in a folder and in all its subfolders.
fn files_under(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let mut found: Vec<PathBuf> = Vec::new();
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            found.extend(files_under(&path, extension));
        } else if path.extension().is_some_and(|it| it == extension) {
            found.push(path);
        }
    }
    found
}

#[test]
fn every_test_that_the_map_of_guarantees_names_exists() {
    let sources: String = ["core/tests", "tests/servers", "tests/sql"]
        .iter()
        .flat_map(|folder| files_under(&in_repository(folder), "rs"))
        .map(|file| std::fs::read_to_string(file).unwrap())
        .collect();
    let is_test_name = |word: &&str| {
        word.matches('_').count() >= 4
            && word
                .bytes()
                .all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'))
    };
    let text = read("tests/README.md");
    let names: Vec<&str> = text.split('`').filter(is_test_name).collect();
    assert!(!names.is_empty());
    for name in names {
        assert!(
            sources.contains(&format!("fn {name}(")),
            "there is no test {name}"
        );
    }
}

/// A heading's anchor by GitHub's rule: its text in lower case, with a hyphen for each space, and
/// with no punctuation but hyphens and underscores.
fn anchor_of(heading: &str) -> String {
    let mut parts = heading.trim().split("](");
    let start = parts.next().unwrap();
    let after_links = parts.map(|part| part.split_once(')').map_or(part, |(_, after)| after));
    let text: String = [start].into_iter().chain(after_links).collect();
    text.to_lowercase()
        .replace(' ', "-")
        .replace(|c: char| !c.is_alphanumeric() && c != '-' && c != '_', "")
}

/// The anchors of a page's headings. One that is taken gets `-1`, then `-2`, and so on.
fn anchors(text: &str) -> Vec<String> {
    let mut anchors: Vec<String> = Vec::new();
    let mut is_code = false;
    for line in text.lines() {
        is_code ^= line.trim_start().starts_with("```");
        if !is_code
            && line.starts_with('#')
            && let Some(heading) = line.trim_start_matches('#').strip_prefix(' ')
        {
            let plain = anchor_of(heading);
            let numbered = (1..).map(|n| format!("{plain}-{n}"));
            let mut candidates = [plain.clone()].into_iter().chain(numbered);
            anchors.push(candidates.find(|it| !anchors.contains(it)).unwrap());
        }
    }
    anchors
}

#[test]
fn headings_get_the_anchors_that_github_gives_them() {
    let page = "# Which ID?\n## `snowflake_next()`, 0.1.0 & [Citus](a.md#b) add-ons\n\
                ```sh\n# a comment\n```\n#hashtag\n### Which ID\n## Which ID!\n## Größe";
    assert_eq!(
        anchors(page),
        [
            "which-id",
            "snowflake_next-010--citus-add-ons",
            "which-id-1",
            "which-id-2",
            "größe"
        ]
    );
}

#[test]
fn every_file_and_heading_that_the_docs_link_to_exists() {
    let mut broken: Vec<String> = Vec::new();
    for page in [
        pages(),
        files("examples/shards", "md"),
        files("tests", "md"),
    ]
    .concat()
    {
        let text = std::fs::read_to_string(&page).unwrap();
        let links = text
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split(')').next())
            .filter(|link| !link.contains("://"));
        for link in links {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() {
                page.clone()
            } else {
                page.with_file_name(file)
            };
            let has_anchor =
                || anchors(&std::fs::read_to_string(&target).unwrap()).contains(&anchor.into());
            if !(target.exists() && (anchor.is_empty() || has_anchor())) {
                broken.push(format!("{}: there is no {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{}", broken.join("\n"));
}
