//! A connection, with the few verbs that tests need.

use std::sync::{Arc, Mutex};

use postgres::error::DbError;
use postgres::types::FromSqlOwned;
use postgres::{Client, Config, NoTls, SimpleQueryMessage};

use crate::{Installation, output};

pub struct Db {
    pub client: Client,
    notices: Arc<Mutex<Vec<DbError>>>,
}

#[track_caller]
fn must<T>(sql: &str, result: Result<T, postgres::Error>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => panic!("{sql}\nfailed: {error:?}"),
    }
}

impl Db {
    pub fn connect(config: &mut Config) -> Result<Self, postgres::Error> {
        let notices: Arc<Mutex<Vec<DbError>>> = Arc::default();
        let heard = notices.clone();
        config.notice_callback(move |notice| heard.lock().unwrap().push(notice));
        Ok(Self {
            client: config.connect(NoTls)?,
            notices,
        })
    }

    /// Runs statements, which are one transaction unless they say otherwise.
    #[track_caller]
    pub fn run(&mut self, sql: &str) -> &mut Self {
        must(sql, self.client.batch_execute(sql));
        self
    }

    pub fn try_all<T: FromSqlOwned>(&mut self, sql: &str) -> Result<Vec<T>, postgres::Error> {
        Ok(self
            .client
            .query(sql, &[])?
            .iter()
            .map(|row| row.get(0))
            .collect())
    }

    /// The first column of every row.
    #[track_caller]
    pub fn all<T: FromSqlOwned>(&mut self, sql: &str) -> Vec<T> {
        must(sql, self.try_all(sql))
    }

    /// The first column of the only row.
    #[track_caller]
    pub fn one<T: FromSqlOwned>(&mut self, sql: &str) -> T {
        must(sql, self.client.query_one(sql, &[])).get(0)
    }

    /// The value of a `bigint` expression.
    #[track_caller]
    pub fn id(&mut self, expression: &str) -> i64 {
        self.one(&format!("SELECT {expression}"))
    }

    pub fn try_id(&mut self, expression: &str) -> Result<i64, postgres::Error> {
        Ok(self.try_all(&format!("SELECT {expression}"))?[0])
    }

    /// `count` values of a `bigint` expression, from one statement.
    #[track_caller]
    pub fn ids(&mut self, expression: &str, count: usize) -> Vec<i64> {
        self.one(&format!(
            "SELECT array_agg({expression}) FROM generate_series(1, {count})"
        ))
    }

    /// The rows as `psql -At` prints them.
    #[track_caller]
    pub fn text(&mut self, sql: &str) -> String {
        let rows = must(sql, self.client.simple_query(sql))
            .into_iter()
            .filter_map(|message| match message {
                SimpleQueryMessage::Row(row) => Some(
                    (0..row.len())
                        .map(|at| row.get(at).unwrap_or_default())
                        .collect::<Vec<&str>>()
                        .join("|"),
                ),
                _ => None,
            });
        rows.collect::<Vec<String>>().join("\n")
    }

    /// An expression's value as text, `NULL`, or the SQLSTATE that it fails with.
    pub fn outcome(&mut self, expression: &str) -> String {
        match self.try_all::<Option<String>>(&format!("SELECT ({expression})::text")) {
            Ok(mut rows) => rows.remove(0).unwrap_or("NULL".into()),
            Err(error) => error.code().expect("the server answered").code().into(),
        }
    }

    /// Asserts a SQL condition.
    #[track_caller]
    pub fn holds(&mut self, condition: &str) -> &mut Self {
        assert_eq!(
            self.text(&format!("SELECT {condition}")),
            "t",
            "{condition}"
        );
        self
    }

    /// Asserts that statements fail with a SQLSTATE, and returns the message, DETAIL and HINT.
    #[track_caller]
    pub fn fails(&mut self, sql: &str, sqlstate: &str) -> String {
        let Err(error) = self.client.batch_execute(sql) else {
            panic!("{sql}\nsucceeded; expected {sqlstate}")
        };
        assert_eq!(
            error.code().map(|code| code.code()),
            Some(sqlstate),
            "{sql}\nfailed: {error:?}"
        );
        error.as_db_error().unwrap().to_string()
    }

    /// Asserts that statements fail with 55000, which has many causes, for the one that is named.
    #[track_caller]
    pub fn refuses(&mut self, sql: &str, cause: &str) -> String {
        let report = self.fails(sql, "55000");
        assert!(
            report.contains(cause),
            "{sql}\nwas not refused for \"{cause}\", but: {report}"
        );
        report
    }

    /// The notices and warnings since the last call.
    pub fn notices(&mut self) -> String {
        self.notices
            .lock()
            .unwrap()
            .drain(..)
            .map(|notice| format!("{notice}\n"))
            .collect()
    }

    /// Lets the backend's address space grow by only this much from now on.
    pub fn cap_memory(&mut self, spare_kb: u64) {
        let pid = self.pid();
        let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
        let size = status.split("VmSize:").nth(1).unwrap();
        let used_kb: u64 = size.split_whitespace().next().unwrap().parse().unwrap();
        output(Installation::as_server_user("prlimit").args([
            format!("--pid={pid}"),
            format!("--as={}:", (used_kb + spare_kb) * 1024),
        ]));
    }

    /// Has a backslash in a plain string start an escape. PostgreSQL 19 no longer can.
    pub fn use_old_string_syntax(&mut self) -> &mut Self {
        self.run(
            "SELECT set_config('standard_conforming_strings', 'off', false)
             WHERE current_setting('server_version_num')::int < 190000",
        )
    }

    pub fn pid(&mut self) -> i32 {
        self.one("SELECT pg_backend_pid()")
    }
}
