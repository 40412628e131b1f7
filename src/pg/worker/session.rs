//! The worker's connection to the coordinator, made when it is needed.

use super::libpq::{Connection, Patience};
use crate::ids::error::{Code, Error, Result};
use crate::ids::wire::{Reply, Request};
use crate::pg::clock::monotonic_ms;

/// A connection is closed once it is this old. A lasting one would hold up DROP DATABASE and a
/// smart shutdown on the coordinator, and would outlive a change of host or password.
const MAX_AGE_MS: i64 = 2000;

pub struct Settings {
    /// As in `shared::Options`.
    pub options: String,
    /// For connecting, and again for each statement.
    pub timeout_ms: i64,
}

struct Established {
    connection: Connection,
    options: String,
    /// The statement that makes an exchange, which names the coordinator's schema.
    call: String,
    since_ms: i64,
}

#[derive(Default)]
pub struct Session {
    established: Option<Established>,
    /// Which of several hosts to try first.
    first_host: usize,
}

impl Session {
    pub fn close_if_stale(&mut self) {
        self.established
            .take_if(|established| monotonic_ms() - established.since_ms > MAX_AGE_MS);
    }

    /// `tick` is called while waiting, and says whether to go on.
    pub fn connect(&mut self, settings: &Settings, tick: &mut dyn FnMut() -> bool) -> Result<()> {
        // The time limit keeps a statement that we have given up on from lingering there.
        const SET_UP: &str = "SELECT pg_catalog.quote_ident(n.nspname),
                pg_catalog.set_config('statement_timeout', $1, false),
                pg_catalog.set_config('default_transaction_isolation', 'read committed', false)
            FROM pg_catalog.pg_extension e JOIN pg_catalog.pg_namespace n ON n.oid OPERATOR(pg_catalog.=) e.extnamespace
            WHERE e.extname OPERATOR(pg_catalog.=) 'idgen'";

        self.established.take_if(|established| {
            established.options != settings.options || !established.connection.is_alive()
        });
        if self.established.is_some() {
            return Ok(());
        }
        let mut connection = self.open(settings, tick)?;
        let schema = connection.value(
            SET_UP,
            &settings.timeout_ms.to_string(),
            &mut Patience::new(settings.timeout_ms, tick),
        )?;
        let schema = schema.ok_or_else(|| {
            Code::NOT_SET_UP
                .error("extension idgen is not installed on the coordinator")
                .hint("Run CREATE EXTENSION idgen in the database that the foreign server names.")
        })?;
        let call =
            format!("CALL {schema}._idgen_exchange($1::pg_catalog.text, NULL::pg_catalog.text)");
        self.established = Some(Established {
            connection,
            options: settings.options.clone(),
            call,
            since_ms: monotonic_ms(),
        });
        Ok(())
    }

    /// Connecting without blocking, libpq moves on from a host that refuses but never from one
    /// that is silent. So each host gets a share of the time at the head of the list.
    fn open(&mut self, settings: &Settings, tick: &mut dyn FnMut() -> bool) -> Result<Connection> {
        const HOST_LISTS: [&str; 3] = ["host", "hostaddr", "port"];
        let mut options: Vec<(String, String)> = vec![
            ("fallback_application_name".into(), "idgen".into()),
            ("target_session_attrs".into(), "read-write".into()),
        ];
        options.extend(
            serde_json::from_str::<Vec<(String, String)>>(&settings.options).unwrap_or_default(),
        );
        options.push(("client_encoding".into(), "UTF8".into()));
        let lists = options
            .iter()
            .filter(|(keyword, _)| HOST_LISTS.contains(&keyword.as_str()));
        let hosts = lists
            .map(|(_, list)| list.split(',').count())
            .max()
            .unwrap_or(1);

        let mut attempts_left = hosts;
        loop {
            let mut rotated = options.clone();
            for (_, list) in rotated
                .iter_mut()
                .filter(|(keyword, _)| HOST_LISTS.contains(&keyword.as_str()))
            {
                let mut items: Vec<&str> = list.split(',').collect();
                let by = self.first_host % items.len();
                items.rotate_left(by);
                *list = items.join(",");
            }
            let mut patience = Patience::new(settings.timeout_ms / hosts as i64, tick);
            let result = Connection::open(&rotated, &mut patience);
            attempts_left -= 1;
            if result.is_err() && patience.has_run_out() {
                self.first_host = (self.first_host + 1) % hosts;
                if attempts_left > 0 {
                    continue;
                }
            }
            return result;
        }
    }

    pub fn exchange(
        &mut self,
        settings: &Settings,
        request: &Request,
        tick: &mut dyn FnMut() -> bool,
    ) -> Result<Reply> {
        self.connect(settings, tick)?;
        // Taken out, so that after a failure it is closed, and no late reply can reach us.
        let Some(mut established) = self.established.take() else {
            return Err(garbled("no connection"));
        };
        let request = serde_json::json!(request).to_string();
        let reply = established.connection.value(
            &established.call,
            &request,
            &mut Patience::new(settings.timeout_ms, tick),
        );
        let reply = reply.map_err(|error| match error.code {
            Code::PERMISSION => error.hint(
                "On the coordinator, run GRANT EXECUTE ON FUNCTION _idgen_serve(text) TO the role of the user mapping.",
            ),
            _ => error,
        })?;
        self.established = Some(established);
        serde_json::from_str(&reply.unwrap_or_default())
            .map_err(|error| garbled(&error.to_string()))
    }
}

fn garbled(why: &str) -> Error {
    Code::CONNECTION.error(format!("could not read the reply: {why}"))
}
