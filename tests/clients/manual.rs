//! `docs/clients.md` against the files that the other tests run.

use crate::programs::read;

#[test]
fn the_manuals_code_is_the_code_that_the_tests_run() {
    let page = read("docs/clients.md");
    let blocks: Vec<&str> = page
        .split("```")
        .skip(1)
        .step_by(2)
        .map(|block| block.split_once('\n').unwrap().1)
        .collect();
    let files = [
        "schema.sql",
        "template.sql",
        "test-server.sql",
        "django/photos/models.py",
        "django/photos/migrations/0001_shard.py",
        "sqlalchemy/models.py",
        "sqlalchemy/migrations/versions/shard.py",
        "rails/db/migrate/1_create_photos.rb",
        "rails/db/seeds.rb",
        "rails/config/initializers/idgen.rb",
        "drizzle/schema.ts",
        "drizzle/drizzle.config.ts",
        "photos.js",
        "tags.js",
        "Photos.java",
        "pgbouncer.ini",
        "reconnect.sql",
    ];
    assert_eq!(
        blocks.len(),
        files.len(),
        "each block of code needs a file in examples/clients"
    );
    for (block, file) in blocks.into_iter().zip(files) {
        assert_eq!(block, read(&format!("examples/clients/{file}")), "{file}");
    }
}
