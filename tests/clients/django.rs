//! The manual's recipe for Django.

use std::process::Command;

use harness::output;

use crate::application::{assert_read_back, python};
use crate::project::{Project, failure};

fn manage(project: &Project, arguments: &str) -> Command {
    let mut command = python(project.server.host());
    command
        .current_dir(project.path(""))
        .arg("manage.py")
        .args(arguments.split(' '));
    command
}

fn with_migrations() -> Project {
    let project = Project::new("django");
    output(&mut manage(&project, "makemigrations"));
    project
}

#[test]
fn django_migrates_reads_ids_back_and_then_sees_no_change() {
    let project = with_migrations();
    output(&mut manage(&project, "migrate"));
    let printed = output(manage(&project, "shell -v0 -c").arg(project.read("insert.py")));
    assert_read_back(&printed, &mut project.db(), ["photos_photo", "photos_tag"]);
    let changes = output(&mut manage(&project, "makemigrations --check"));
    assert_eq!(changes, "No changes detected\n");
    project.assert_healthy();
}

#[test]
fn djangos_dumpdata_flush_and_loaddata_keep_every_id() {
    let project = with_migrations();
    output(&mut manage(&project, "migrate"));
    let printed = output(manage(&project, "shell -v0 -c").arg(project.read("insert.py")));
    output(&mut manage(&project, "dumpdata -o all.json"));
    output(&mut manage(&project, "flush --no-input"));
    project.db().holds("count(*) = 0 FROM photos_photo");
    output(&mut manage(&project, "loaddata all.json"));
    assert_read_back(&printed, &mut project.db(), ["photos_photo", "photos_tag"]);
    project.assert_healthy();
}

#[test]
fn django_migrates_a_model_that_had_an_identity_key() {
    let project = Project::new("django");
    let snowflake = "SnowflakeField(primary_key=True)";
    let identity = "models.BigAutoField(primary_key=True)";
    for (old, new) in [(snowflake, identity), (identity, snowflake)] {
        project.edit("photos/models.py", old, new);
        output(&mut manage(&project, "makemigrations"));
        output(&mut manage(&project, "migrate"));
        project
            .db()
            .run("INSERT INTO photos_photo (caption) VALUES ('new')");
    }
    project
        .db()
        .holds("min(id) = 1 AND shard_id_of(max(id)) = 5 FROM photos_photo");
    project.assert_healthy();
}

/// Django reports on its tests on the standard error.
#[track_caller]
fn assert_tests_pass(command: &mut Command) {
    let result = command.output().unwrap();
    let report = String::from_utf8_lossy(&result.stderr);
    assert!(
        result.status.success() && report.contains("Ran 2 tests"),
        "{report}"
    );
}

#[test]
fn djangos_test_database_gets_its_shard_from_the_migration() {
    let project = with_migrations();
    assert_tests_pass(manage(&project, "test").env("EXPECTED_SHARD", "5"));
}

#[test]
fn djangos_parallel_test_databases_need_the_servers_shard() {
    let project = with_migrations();
    let mut test = manage(&project, "test --no-input --parallel 2");
    test.env("EXPECTED_SHARD", "0");
    let report = failure(&mut test);
    assert!(report.contains("idgen.shard_id is not set"), "{report}");
    project.make_it_a_test_server();
    assert_tests_pass(&mut test);
}

#[test]
fn django_runs_on_the_portable_edition_alone() {
    let project = Project::without_the_extension("django");
    let migration = "photos/migrations/0001_shard.py";
    project.edit(
        migration,
        "import migrations\n",
        "import migrations\nfrom pg_idgen.django import InstallIdgen\n",
    );
    project.edit(
        migration,
        "operations = [\n",
        "operations = [\n        InstallIdgen(core=True), InstallIdgen(upgrade=True),\n",
    );
    output(&mut manage(&project, "makemigrations"));
    output(&mut manage(&project, "migrate"));
    let printed = output(manage(&project, "shell -v0 -c").arg(project.read("insert.py")));
    assert_read_back(&printed, &mut project.db(), ["photos_photo", "photos_tag"]);
    assert_tests_pass(manage(&project, "test").env("EXPECTED_SHARD", "5"));
    project
        .db()
        .holds("idgen_version() ~ 'portable'")
        .finds(&[]);
    output(&mut manage(
        &project,
        "squashmigrations photos 0002 --no-input",
    ));
    output(&mut manage(&project, "migrate photos zero"));
    project.db().holds("to_regnamespace('_idgen') IS NULL");
}

#[test]
fn the_field_can_be_an_apps_default_key() {
    let project = Project::new("django");
    let settings = "from django.apps import AppConfig\n\
        class Photos(AppConfig): name, default_auto_field = 'photos', 'pg_idgen.django.SnowflakeField'";
    std::fs::write(project.path("photos/apps.py"), settings).unwrap();
    project.edit(
        "photos/models.py",
        "    id = SnowflakeField(primary_key=True)\n",
        "    tags = models.ManyToManyField('Tag')\n",
    );
    output(&mut manage(&project, "makemigrations"));
    output(&mut manage(&project, "migrate"));
    output(
        manage(&project, "shell -v0 -c")
            .arg("Photo.objects.create().tags.add(Tag.objects.create())"),
    );
    // Django's migrations give the link table a key of the global kind, whatever the app's is.
    project
        .db()
        .holds("id = 1 AND shard_id_of(photo_id) = 5 FROM photos_photo_tags");
    output(&mut manage(&project, "makemigrations --check"));
}
