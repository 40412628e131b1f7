//! The manual's code against the files that the other tests run.

use crate::programs::read;

fn without_indentation(text: &str) -> String {
    text.lines()
        .map(str::trim_start)
        .collect::<Vec<&str>>()
        .join("\n")
}

/// Each of a page's blocks of code, but for SQL and commands, is a part of one of the files.
#[track_caller]
fn assert_shows(page: &str, folder: &str, files: &[&str]) {
    let page = read(page);
    let blocks: Vec<&str> = page
        .split("```")
        .skip(1)
        .step_by(2)
        .map(|block| block.split_once('\n').unwrap())
        .filter(|(language, _)| !["sql", "sh"].contains(language))
        .map(|(_, code)| code)
        .collect();
    assert_eq!(
        blocks.len(),
        files.len(),
        "each block of code needs a file in {folder}"
    );
    for (block, file) in blocks.into_iter().zip(files) {
        let text = without_indentation(&read(&format!("{folder}/{file}")));
        assert!(
            text.contains(without_indentation(block).trim_end()),
            "{file} lacks {block}"
        );
    }
}

#[test]
fn the_manuals_code_is_the_code_that_the_tests_run() {
    assert_shows(
        "docs/clients.md",
        "examples/clients",
        &[
            "template.sql",
            "own-schema.sql",
            "test-server.sql",
            "django/settings.py",
            "django/photos/models.py",
            "django/photos/api.py",
            "sqlalchemy/models.py",
            "rails/db/migrate/1_create_photos.rb",
            "drizzle/schema.ts",
            "prisma/schema.prisma",
            "prisma/api.mjs",
            "typeorm/entities.ts",
            "mikro-orm/orm.mjs",
            "doctrine/Snowflake.php",
            "laravel/migration.php",
            "drivers/schema.sql",
            "reconnect.sql",
        ],
    );
    assert_shows(
        "docs/applications.md",
        "examples/libraries",
        &["migration.mjs", "photo.mjs"],
    );
}
