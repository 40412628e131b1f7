//! The manual's recipe for Rails, with `schema.rb` and with `structure.sql`.

use std::process::Command;

use harness::output;

use crate::application::{assert_read_back, client};
use crate::browser::assert_ids_survive;
use crate::project::Project;

struct Rails {
    project: Project,
    /// `ruby` or `sql`.
    schema_format: &'static str,
}

impl Rails {
    fn new(schema_format: &'static str) -> Self {
        Self {
            project: Project::new("rails"),
            schema_format,
        }
    }

    fn command(&self, arguments: &str) -> Command {
        let server = &self.project.server;
        // Rails runs pg_dump and psql, and one that is older than the server will not do.
        let path = format!("{}/bin:/usr/bin:/bin", server.installation.prefix.display());
        let mut command = client("/usr/bin/ruby", server.host());
        command
            .current_dir(self.project.path(""))
            .arg("bin/rails")
            .args(arguments.split(' '));
        command.envs([
            ("PATH", path.as_str()),
            ("SCHEMA_FORMAT", self.schema_format),
            ("SHARD_ID", "5"),
        ]);
        command
    }

    #[track_caller]
    fn run(&self, arguments: &str) -> String {
        output(&mut self.command(arguments))
    }

    /// Without the lines in which pg_dump puts a new random key each time.
    fn schema(&self, file: &str) -> String {
        let text = self.project.read(file);
        let has_key =
            |line: &str| line.starts_with("\\restrict") || line.starts_with("\\unrestrict");
        text.split_inclusive('\n')
            .filter(|line| !has_key(line))
            .collect()
    }

    #[track_caller]
    fn assert_inserts(&self) {
        let printed = self.run("runner insert.rb");
        assert_read_back(&printed, &mut self.project.db(), ["photos", "tags"]);
        self.project.assert_healthy();
    }

    /// Builds the database anew from the file, and dumps it again.
    #[track_caller]
    fn assert_round_trip(&self, file: &str) {
        let dumped = self.schema(file);
        assert!(
            dumped.contains("snowflake_next_as('js53'::text)"),
            "{dumped}"
        );
        let written_at = || {
            self.project
                .path(file)
                .metadata()
                .unwrap()
                .modified()
                .unwrap()
        };
        let before = written_at();
        self.run("db:drop db:setup db:schema:dump");
        assert_ne!(written_at(), before);
        assert_eq!(self.schema(file), dumped);
    }

    #[track_caller]
    fn assert_tests_pass(&self, workers: &str) {
        let report = output(self.command("test").env("PARALLEL_WORKERS", workers));
        assert!(
            report.contains("1 runs, 4 assertions, 0 failures, 0 errors"),
            "{report}"
        );
    }
}

#[test]
fn schema_rb_builds_the_same_database_and_those_of_the_tests() {
    let rails = Rails::new("ruby");
    rails.run("db:migrate");
    assert!(!rails.schema("db/schema.rb").contains("_idgen"));
    rails.assert_round_trip("db/schema.rb");
    rails.assert_inserts();
    let api = |id: Option<&str>| output(rails.command("runner api.rb").args(id));
    assert_ids_survive(api, &mut rails.project.db(), "comments", "photo_id");
    rails.project.make_it_a_test_server();
    rails.assert_tests_pass("2");
}

#[test]
fn structure_sql_does_too_and_carries_named_generators_and_counters() {
    let rails = Rails::new("sql");
    let admin = || rails.project.server.connect("photos", "postgres");
    admin().run("SELECT range_create('invoices', min_value => 1000)");
    rails
        .project
        .db()
        .run("CREATE SEQUENCE s; SELECT snowflake_register('s', 'twitter')");
    rails.run("db:migrate");
    rails.assert_round_trip("db/structure.sql");
    rails.assert_inserts();
    admin().holds(
        "range_next('invoices') = 1000 AND shard_id_of(snowflake_nextval('s'), 'twitter') = 5",
    );
    rails.project.make_it_a_test_server();
    rails.assert_tests_pass("1");
}

#[test]
fn rails_truncates_its_tables_and_nothing_of_ours() {
    let rails = Rails::new("ruby");
    rails.run("db:migrate db:seed");
    let mut admin = rails.project.server.connect("photos", "postgres");
    admin.run("SELECT range_create('invoices'); CREATE SEQUENCE s; SELECT snowflake_register('s', 'twitter')");
    let invoice = admin.id("range_next('invoices')");
    admin.run("INSERT INTO tags (name) VALUES ('old')");
    rails.run("db:truncate_all");
    let mut admin = rails.project.server.connect("photos", "postgres");
    admin.holds("count(*) = 0 FROM tags");
    admin.holds(&format!(
        "range_next('invoices') > {invoice} AND shard_id_of(snowflake_nextval('s'), 'twitter') = 5"
    ));
    rails.assert_inserts();
}
