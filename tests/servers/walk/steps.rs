//! What can happen to the database between two uses.

use std::path::Path;

use harness::{Edition, PORTABLE_SCRIPT, output};
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::database::{Database, NAME, builder};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    Upgrade,
    GoNative,
    /// With these options of `pg_restore`, on the spare server, which then takes over.
    Restore(&'static [&'static str]),
    RestoreTwice,
    Template,
    BaseBackup,
    Margin,
    SetvalToOne,
    Restart(End),
    Subscribe,
    Crash,
}

/// How the transaction ends that has restarted every sequence.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum End {
    Commit,
    Rollback,
    CommitPrepared,
    RollbackPrepared,
}

/// A statement, for each sequence `s`.
fn for_every_sequence(statement: &str) -> String {
    format!(
        "DO $$ DECLARE s regclass; BEGIN
             FOR s IN SELECT seqrelid FROM pg_sequence LOOP {statement}; END LOOP;
         END $$"
    )
}

impl Step {
    pub const ALL: [Self; 15] = [
        Self::Restore(&["--clean", "--if-exists"]),
        Self::Restore(&["--data-only"]),
        Self::Restore(&["--jobs=2"]),
        Self::Restore(&["--no-owner", "--no-privileges"]),
        Self::RestoreTwice,
        Self::Template,
        Self::BaseBackup,
        Self::Margin,
        Self::SetvalToOne,
        Self::Restart(End::Commit),
        Self::Restart(End::Rollback),
        Self::Restart(End::CommitPrepared),
        Self::Restart(End::RollbackPrepared),
        Self::Subscribe,
        Self::Crash,
    ];

    pub fn take(self, database: &mut Database) {
        // After a reset, only the native edition's shared memory knows how far the IDs have got.
        let mut is_reset = false;
        match self {
            Self::Upgrade => upgrade(database),
            Self::GoNative => {
                database.db().run("CREATE EXTENSION IF NOT EXISTS idgen");
            }
            Self::Restore(options) => restore(database, &[options]),
            Self::RestoreTwice => restore(database, &[&[], &["--data-only"]]),
            Self::Template => copy_as_template(database),
            Self::BaseBackup => {
                database.server = builder().copy_of(&database.server, &[]);
                database.db().run("SELECT idgen_set_shard(5)");
            }
            Self::Margin => {
                let margin = [1, 1000, 1_000_000].choose(&mut database.rng).unwrap();
                database.db().run(&for_every_sequence(&format!(
                    "EXECUTE format('SELECT setval(%L, last_value + {margin}) FROM %1$s', s)"
                )));
            }
            Self::SetvalToOne => {
                let reset = for_every_sequence("PERFORM setval(s, 1)");
                database.db().run(&reset);
                is_reset = true;
            }
            Self::Restart(end) => {
                restart_sequences(database, end);
                is_reset = matches!(end, End::Commit | End::CommitPrepared);
            }
            Self::Subscribe => subscribe(database),
            Self::Crash => {
                database.server.crash();
                database.server.start();
            }
        }
        if is_reset && database.edition == Edition::Portable {
            database.forget_ids();
        } else if is_reset {
            database.use_all();
        }
        // Shared memory can hide a fault in what is stored, and can be the cause of one.
        if database.rng.random_bool(0.5) {
            println!("  and a restart");
            database.server.restart();
        }
    }
}

fn upgrade(database: &mut Database) {
    let statement: &str = match database.edition {
        Edition::Native => "ALTER EXTENSION idgen UPDATE",
        Edition::Portable => &PORTABLE_SCRIPT,
    };
    database.is_released = false;
    database.server.install_this_release();
    database.spare.install_this_release();
    database.db().run(statement);
    database.spare.connect(NAME, "postgres").run(statement);
}

fn restore(database: &mut Database, rounds: &[&[&str]]) {
    let archive = Path::new(database.server.host()).join("archive");
    let options = ["-Fc", "-f", archive.to_str().unwrap()];
    database.server.dump(NAME, &options);
    for options in rounds {
        let spare = &database.spare;
        if options.contains(&"--data-only") {
            // The dump has these rows too.
            spare.connect(NAME, "postgres").run(
                "TRUNCATE mark; DO $$ BEGIN TRUNCATE _idgen.shard; EXCEPTION WHEN undefined_table THEN END $$",
            );
        } else if !options.contains(&"--clean") {
            spare
                .db()
                .run(&format!("DROP DATABASE {NAME} WITH (FORCE)"))
                .run(&format!("CREATE DATABASE {NAME}"));
        }
        let mut command = spare.command("pg_restore");
        output(command.args(["-d", NAME]).args(*options).arg(&archive));
    }
    std::mem::swap(&mut database.server, &mut database.spare);
    database.db().run("SELECT idgen_set_shard(5)");
}

fn copy_as_template(database: &mut Database) {
    database
        .server
        .db()
        .run(&format!("CREATE DATABASE copy TEMPLATE {NAME}"))
        .run(&format!("DROP DATABASE {NAME} WITH (FORCE)"))
        .run(&format!("ALTER DATABASE copy RENAME TO {NAME}"));
    database.db().run("SELECT idgen_set_shard(5)");
}

fn restart_sequences(database: &mut Database, end: End) {
    let mut db = database.db();
    db.run("BEGIN").run(&for_every_sequence(
        "EXECUTE format('ALTER SEQUENCE %s RESTART', s)",
    ));
    if database.edition == Edition::Native {
        let count = database.rng.random_range(2..20);
        database.issue(&mut db, count);
    } else {
        db.run("SELECT snowflake_next(), snowflake_next_as('js53, epoch=2020-01-01')");
    }
    match end {
        End::Commit => db.run("COMMIT"),
        End::Rollback => db.run("ROLLBACK"),
        End::CommitPrepared => db.run("PREPARE TRANSACTION 't'").run("COMMIT PREPARED 't'"),
        End::RollbackPrepared => db
            .run("PREPARE TRANSACTION 't'")
            .run("ROLLBACK PREPARED 't'"),
    };
}

/// To all the tables of the spare, which has an earlier state of the same generators.
fn subscribe(database: &mut Database) {
    let mut publisher = database.spare.connect(NAME, "postgres");
    publisher.run("CREATE PUBLICATION everything FOR ALL TABLES");
    let mut db = database.db();
    db.run(&format!(
        "CREATE SUBSCRIPTION s CONNECTION 'host={} user=postgres dbname={NAME}'
         PUBLICATION everything WITH (copy_data = false)",
        database.spare.host()
    ));
    publisher.run("SELECT idgen_set_shard(5)");
    if database.edition == Edition::Native {
        publisher.run("SELECT range_claim('c', 1), snowflake_register('named', 'twitter', 8)");
        publisher.run("SELECT snowflake_register('named', 'twitter', 7)");
    }
    let mark = publisher.text("INSERT INTO mark VALUES (gen_random_uuid()) RETURNING id");
    harness::wait_until("the changes to arrive", || {
        db.one(&format!("SELECT '{mark}' IN (SELECT id FROM mark)"))
    });
    db.run("DROP SUBSCRIPTION s");
    publisher.run("DROP PUBLICATION everything");
}
