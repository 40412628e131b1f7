//! The packed libraries: their own tests, and the manual's examples in an empty project.

use std::path::{Path, PathBuf};
use std::process::Command;

use harness::{Db, Installation, PORTABLE_SCRIPT, in_repository, output};

use crate::application::{node, python};
use crate::programs::{installed, read};
use crate::project::{Project, failure};

const VERSION: &str = env!("CARGO_PKG_VERSION");

fn packed(name: &str) -> PathBuf {
    installed(&format!("packed/{name}"))
}

/// Checks what an example printed of the only photo.
#[track_caller]
fn assert_describes_the_photo(printed: &str, db: &mut Db) {
    let [text, shard, time, count] = printed.split_whitespace().collect::<Vec<&str>>()[..] else {
        panic!("{printed}");
    };
    assert_eq!((shard, count), ("5", "1"));
    db.holds(&format!(
        "timestamp_of(id) = '{time}' FROM photo WHERE id = prefixed_id_decode('photo', '{text}')"
    ));
}

#[test]
fn the_libraries_pass_their_own_tests() {
    output(
        node("")
            .current_dir(in_repository("libraries/js"))
            .arg("--test"),
    );
    output(
        python("")
            .current_dir(in_repository("libraries/python/tests"))
            .args(["-m", "unittest"]),
    );
}

#[test]
fn the_javascript_library_installs_idgen_and_reads_its_ids() {
    let project = Project::without_the_extension("../libraries");
    let node = || {
        let mut command = node(project.server.host());
        command.current_dir(project.path(""));
        command
    };
    std::fs::write(project.path("package.json"), "{}").unwrap();
    output(
        Command::new("npm")
            .current_dir(project.path(""))
            .args(["install", "--offline", "--no-audit"])
            .arg(packed(&format!("pg-idgen-{VERSION}.tgz"))),
    );
    for package in ["knex", "pg"] {
        let path = format!("node_modules/{package}");
        std::os::unix::fs::symlink(installed(&format!("tools/{path}")), project.path(&path))
            .unwrap();
    }
    assert!(output(node().args(["node_modules/.bin/pg-idgen", "sql"])) == *PORTABLE_SCRIPT);
    assert_eq!(
        output(node().args([
            "-p",
            "require('pg-idgen').decode('1152921504606848000').shardId"
        ])),
        "1\n"
    );

    std::fs::create_dir(project.path("migrations")).unwrap();
    std::fs::rename(
        project.path("migration.mjs"),
        project.path("migrations/1_idgen.mjs"),
    )
    .unwrap();
    let settings = "module.exports = { client: 'pg', connection: {}, migrations: { loadExtensions: ['.mjs'] } };";
    std::fs::write(project.path("knexfile.js"), settings).unwrap();
    let knex = |step: &str| {
        output(
            node()
                .arg(installed("tools/node_modules/.bin/knex"))
                .arg(step),
        )
    };
    knex("migrate:latest");
    let mut db = project.db();
    db.run("SELECT idgen_set_shard(5)")
        .run(&read("examples/clients/schema.sql"));
    assert_describes_the_photo(&output(node().arg("photo.mjs")), &mut db);

    db.run("DROP TABLE photo, tag");
    knex("migrate:rollback");
    db.holds("to_regnamespace('_idgen') IS NULL");
}

#[test]
fn the_python_library_prints_the_script_and_reads_its_ids() {
    let project = Project::without_the_extension("../libraries");
    let python = || {
        let mut command = python(project.server.host());
        command.current_dir(project.path(""));
        command
    };
    output(
        python()
            .args(["-m", "pip", "install", "--no-index", "--target", "."])
            .arg(packed(&format!("pg_idgen-{VERSION}-py3-none-any.whl"))),
    );
    // -S leaves out every other package.
    let script = output(python().args(["-S", "-m", "pg_idgen", "sql", "--core"]));
    let mut db = project.db();
    db.run(&script)
        .run("SELECT idgen_set_shard(5)")
        .run(&read("examples/clients/schema.sql"));
    assert_describes_the_photo(&output(python().arg("photo.py")), &mut db);
}

/// A new repository in `folder`, with the files that the libraries are built from, and none that were built.
fn repository_in(folder: &Path) -> String {
    let script = r#"mkdir "$1" && git ls-files -co --exclude-standard libraries dist LICENSE .gitignore \
        | tar -cT - | tar -xC "$1" --no-same-owner && cd "$1" && git init -q && git add . \
        && git -c user.name=test -c user.email=test@localhost commit -qm test"#;
    let repository = folder.join("idgen").display().to_string();
    output(Command::new("sh").current_dir(in_repository("")).args([
        "-c",
        script,
        "sh",
        &repository,
    ]));
    repository
}

/// Runs a line of the shell in a folder, with the environment by which package managers find their registries.
fn shell(folder: &Path, line: &str) -> Command {
    let mut command = Command::new("sh");
    command.current_dir(folder).args(["-c", line]);
    command
}

/// `program` is a library's command line.
#[track_caller]
fn assert_prints(folder: &Path, program: &str) {
    let run = |rest: &str| shell(folder, &format!("{program} {rest}"));
    assert!(output(&mut run("sql")) == *PORTABLE_SCRIPT);
    let fields = "created_at: 2026-07-01T12:00:00.345Z\nshard_id: 5000\n";
    let decoded = output(&mut run("decode photo_0TG5xVquwLp"));
    assert_eq!(decoded, format!("{fields}sequence: 17\n"));
    let decoded = output(&mut run("decode 396089939999989777 routed"));
    assert_eq!(decoded, format!("{fields}node: 0\nsequence: 17\n"));
    let refusal = failure(&mut run("decode 5.24184E+17"));
    assert!(
        refusal.contains("digits were lost") && refusal.lines().count() == 1,
        "{refusal}"
    );
    assert_eq!(run("sql | head -n 1").output().unwrap().stderr, b"");
}

#[test]
fn the_javascript_library_installs_from_a_clones_folder_and_from_a_git_url() {
    let scratch = Installation::scratch();
    let repository = repository_in(scratch.path());
    let pnpm = installed("tools/node_modules/.bin/pnpm")
        .display()
        .to_string();
    let add = format!("{pnpm} add 'git+file://{repository}#path:/libraries/js'");
    for (name, install) in [
        ("folder", format!("npm install {repository}/libraries/js")),
        (
            "git",
            format!(
                "{add} | grep -A 1 ^onlyBuiltDependencies: >allowed; mv allowed pnpm-workspace.yaml; {add}"
            ),
        ),
    ] {
        let project = scratch.path().join(name);
        std::fs::create_dir(&project).unwrap();
        output(&mut shell(
            &project,
            &format!("echo {{}} >package.json && {install}"),
        ));
        assert_prints(&project, "npx --no-install pg-idgen");
    }
}

#[test]
fn the_python_library_installs_from_a_clones_folder_a_git_url_and_a_source_distribution() {
    let scratch = Installation::scratch();
    let repository = repository_in(scratch.path());
    let python = installed("python/bin/python").display().to_string();
    let sources = [
        format!("{repository}/libraries/python"),
        format!("git+file://{repository}#subdirectory=libraries/python"),
        packed(&format!("pg_idgen-{VERSION}.tar.gz"))
            .display()
            .to_string(),
    ];
    for (number, source) in sources.iter().enumerate() {
        output(&mut shell(
            scratch.path(),
            &format!("{python} -m pip install --target {number} '{source}'"),
        ));
        // -S leaves out every other package.
        assert_prints(
            &scratch.path().join(number.to_string()),
            &format!("{python} -S -m pg_idgen"),
        );
    }
}
