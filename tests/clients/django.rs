//! The manual's recipe for Django, on the oldest version that we claim, the newest and one between.

use std::process::Command;

use harness::{Edition, in_repository, output};

use crate::application::{assert_read_back, client};
use crate::browser::assert_ids_survive;
use crate::programs::installed;
use crate::project::{Project, failure};

const VERSIONS: [&str; 3] = ["django-oldest", "python", "django-newest"];
const TABLES: [&str; 2] = ["photos_photo", "photos_tag"];
const MODELS: &str = "photos/models.py";
const KEY: &str = r#"SnowflakeField(primary_key=True, prefix="photo")"#;

struct Django {
    project: Project,
    version: &'static str,
}

impl Django {
    /// For the portable edition, the server has nothing of idgen's.
    fn new(edition: Edition, version: &'static str) -> Self {
        println!("{edition:?} on {version}");
        let project = match edition {
            Edition::Native => Project::new("django"),
            Edition::Portable => Project::without_the_extension("django"),
        };
        Self { project, version }
    }

    fn python(&self, arguments: &str) -> Command {
        let python = installed(&format!("{}/bin/python", self.version));
        let mut command = client(python, self.project.server.host());
        command
            .current_dir(self.project.path(""))
            .env("EXPECTED_SHARD", "5")
            .args(arguments.split(' '));
        command
    }

    fn manage(&self, arguments: &str) -> Command {
        self.python(&format!("manage.py {arguments}"))
    }

    #[track_caller]
    fn run(&self, arguments: &str) -> String {
        output(&mut self.manage(arguments))
    }

    #[track_caller]
    fn migrate(&self) {
        self.run("makemigrations");
        self.run("migrate");
    }

    fn write(&self, file: &str, text: &str) {
        std::fs::write(self.project.path(file), text).unwrap();
    }

    #[track_caller]
    fn insert(&self) -> String {
        let script = format!("exec({:?}, {{}})", self.project.read("insert.py"));
        let printed = output(self.manage("shell -v0 -c").arg(script));
        assert_read_back(&printed, &mut self.project.db(), TABLES);
        printed
    }

    /// Django reports on its tests on the standard error.
    #[track_caller]
    fn assert_tests_pass(&self, options: &str, count: usize) {
        let result = self.manage(&format!("test {options}")).output().unwrap();
        let report = String::from_utf8_lossy(&result.stderr);
        let has_run = report.contains(&format!("Ran {count} tests"));
        assert!(result.status.success() && has_run, "{report}");
    }
}

fn the_whole_recipe_works_on(version: &'static str) {
    for edition in Edition::BOTH {
        let django = Django::new(edition, version);
        let (project, mut db) = (&django.project, django.project.db());
        // The name of this app sorts before idgen's, so Django migrates it first.
        project.edit(
            "settings.py",
            r#""photos"]"#,
            r#""photos", "albums", "django.contrib.contenttypes"]"#,
        );
        std::fs::create_dir_all(project.path("albums/migrations")).unwrap();
        django.write("albums/__init__.py", "");
        django.write("albums/migrations/__init__.py", "");
        django.write(
            "albums/models.py",
            &project.read(MODELS).replace("\"photo\"", "None"),
        );
        django.run("check --fail-level WARNING");
        django.migrate();
        django.insert();
        let api = |id: Option<&str>| output(django.python("api.py").args(id));
        assert_ids_survive(
            api,
            &mut db,
            "photos_comment",
            "prefixed_id('photo', photo_id)",
        );
        assert_eq!(
            django.run("makemigrations --check"),
            "No changes detected\n"
        );
        project.assert_healthy();

        let tests = in_repository("tests/clients/django_tests.py");
        std::fs::copy(tests, project.path("photos/test_library.py")).unwrap();
        django.assert_tests_pass("--no-input --parallel 2", 9);

        for app in ["photos", "albums", "pg_idgen"] {
            django.run(&format!("migrate {app} zero"));
        }
        let is_installed = edition == Edition::Native;
        db.holds(&format!(
            "(to_regnamespace('_idgen') IS NOT NULL) = {is_installed}"
        ));
    }
}

#[test]
fn the_whole_recipe_works_on_the_oldest_django() {
    the_whole_recipe_works_on(VERSIONS[0]);
}

#[test]
fn the_whole_recipe_works_on_a_django_between() {
    the_whole_recipe_works_on(VERSIONS[1]);
}

#[test]
fn the_whole_recipe_works_on_the_newest_django() {
    the_whole_recipe_works_on(VERSIONS[2]);
}

#[test]
fn dumpdata_flush_and_loaddata_keep_every_id() {
    let django = Django::new(Edition::Native, VERSIONS[1]);
    django.migrate();
    let printed = django.insert();
    django.run("dumpdata -o all.json");
    django.run("flush --no-input");
    django.project.db().holds("count(*) = 0 FROM photos_photo");
    django.run("loaddata all.json");
    assert_read_back(&printed, &mut django.project.db(), TABLES);
    django.project.assert_healthy();
}

#[test]
fn a_key_moves_from_an_identity_and_goes_on_above_the_last_when_that_is_reversed() {
    const ADD: &str = "INSERT INTO photos_photo (caption) VALUES ('new') RETURNING id";
    const IDENTITY: &str = "models.BigAutoField(primary_key=True)";
    for version in [VERSIONS[0], VERSIONS[2]] {
        let django = Django::new(Edition::Native, version);
        let mut db = django.project.db();
        django.project.edit(MODELS, KEY, IDENTITY);
        django.migrate();
        assert_eq!(db.text(ADD), "1");
        django.project.edit(MODELS, IDENTITY, KEY);
        django.migrate();
        let last: i64 = db.one(ADD);
        db.holds(&format!("shard_id_of({last}) = 5"));
        django.project.assert_healthy();
        django
            .project
            .edit(MODELS, r#"prefix="photo""#, r#"layout="js53""#);
        django.run("makemigrations");
        let report = failure(&mut django.manage("migrate"));
        assert!(report.contains("Keep the layout"), "{report}");
        django.run("migrate photos 0001");
        assert_eq!(db.one::<i64>(ADD), last + 1);
    }
}

#[test]
fn tables_that_are_made_without_migrations_get_their_defaults() {
    for version in [VERSIONS[0], VERSIONS[2]] {
        let django = Django::new(Edition::Portable, version);
        django.project.edit(
            "settings.py",
            r#""NAME":"#,
            r#""TEST": {"MIGRATE": False}, "NAME":"#,
        );
        django.assert_tests_pass("--no-input", 2);
        std::fs::remove_dir_all(django.project.path("photos/migrations")).unwrap();
        django.run("migrate --run-syncdb");
        django.insert();
    }
}

#[test]
fn migrate_does_not_change_a_databases_number() {
    let django = Django::new(Edition::Native, VERSIONS[1]);
    django.migrate();
    django.project.edit("settings.py", "= 5", "= 6");
    let report = failure(&mut django.manage("migrate"));
    assert!(report.contains("run SELECT idgen_set_shard(6)"), "{report}");
    django
        .project
        .db()
        .holds("current_shard_id() = 5")
        .run("SELECT idgen_set_shard(6)");
    django.run("migrate");
}

#[test]
fn system_checks_find_what_would_fail_later() {
    const GENERIC: &str = "from django.contrib.contenttypes.fields import GenericForeignKey
class Like(models.Model):
    id = models.BigAutoField(primary_key=True)
    content_type = models.ForeignKey('contenttypes.ContentType', models.CASCADE)
    object_id = models.PositiveIntegerField()
    liked = GenericForeignKey()
class Tag(";
    for version in [VERSIONS[0], VERSIONS[2]] {
        let django = Django::new(Edition::Native, version);
        let project = &django.project;
        project.edit(
            "settings.py",
            r#""photos"]"#,
            r#""photos", "django.contrib.contenttypes"]"#,
        );
        for (file, old, new, found) in [
            ("settings.py", r#""pg_idgen", "#, "", "W001"),
            ("settings.py", "IDGEN_SHARD", "# IDGEN_SHARD", "W002"),
            (MODELS, r#"layout="js53""#, r#"prefix="photo""#, "W003"),
            (MODELS, "class Tag(", GENERIC, "W004"),
            (
                "settings.py",
                "ROOT_URLCONF",
                "DEFAULT_AUTO_FIELD = 'pg_idgen.django.SnowflakeField'\nROOT_URLCONF",
                "W005",
            ),
            (
                "settings.py",
                "backends.postgresql",
                "backends.dummy",
                "E001",
            ),
        ] {
            let original = project.read(file);
            project.edit(file, old, new);
            let report = failure(&mut django.manage("check --fail-level WARNING"));
            assert!(report.contains(&format!("pg_idgen.{found}")), "{report}");
            django.write(file, &original);
        }
    }
}

#[test]
fn a_project_that_installs_idgen_in_its_own_migration_works_without_the_app() {
    let django = Django::new(Edition::Portable, VERSIONS[0]);
    django.project.edit("settings.py", r#""pg_idgen", "#, "");
    django.write(
        "photos/migrations/0001_idgen.py",
        "from django.db import migrations
from pg_idgen.django import InstallIdgen
class Migration(migrations.Migration):
    operations = [InstallIdgen(core=True), InstallIdgen(upgrade=True),
                  migrations.RunSQL('SELECT idgen_set_shard(5)', migrations.RunSQL.noop)]",
    );
    django.migrate();
    django.insert();
    django.run("squashmigrations photos 0002 --no-input --squashed-name all");
    let squashed = django.project.read("photos/migrations/0001_all.py");
    assert!(squashed.contains("upgrade=True"), "{squashed}");
    django.run("migrate photos zero");
    django
        .project
        .db()
        .holds("to_regnamespace('_idgen') IS NULL");
}

#[test]
fn the_field_can_be_an_apps_default_key() {
    let django = Django::new(Edition::Portable, VERSIONS[1]);
    let project = &django.project;
    django.write(
        "photos/apps.py",
        "from django.apps import AppConfig
class Photos(AppConfig): name, default_auto_field = 'photos', 'pg_idgen.django.SnowflakeField'",
    );
    project.edit(
        MODELS,
        &format!("id = {KEY}"),
        "tags = models.ManyToManyField('Tag')",
    );
    django.migrate();
    output(
        django
            .manage("shell -v0 -c")
            .arg("Photo.objects.create().tags.add(Tag.objects.create())"),
    );
    project
        .db()
        .holds("id = 1 AND shard_id_of(photo_id) = 5 FROM photos_photo_tags");
    django.run("makemigrations --check");
}
