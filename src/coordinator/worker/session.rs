//! One link's connection to its coordinator, made when it is needed.

use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker, ready};

use idgen_core::error::{Code, Error, Result};
use idgen_core::link::Transport;
use idgen_core::lock::Lock;
use idgen_core::wire::{Ask, Reply, Request};

use super::dial::Dialer;
use crate::coordinator::route;
use crate::pg::clock::monotonic_ms;
use crate::pg::foreign_server::Options;
use crate::pg::libpq::Connection;
use crate::pg::shared_memory::Pinned;
use crate::pg::wait::Socket;
use crate::shared::{LinkSlot, Route};

/// A connection is closed once it is this old. A long-lived one would hold up DROP DATABASE and a
/// smart shutdown on the coordinator, and would outlive a change of host or password.
const MAX_AGE_MS: i64 = 2000;

struct Established {
    connection: Connection,
    /// The CALL statement for an exchange, qualified with the extension's schema on the
    /// coordinator.
    call: String,
    since_ms: i64,
}

/// The state that a session shares with its running [`Step`].
struct Connector {
    link: Pinned<LinkSlot>,
    dialer: Dialer,
}

type Answered = (Established, Reply);
type Step<T> = Pin<Box<dyn Future<Output = Result<T>>>>;

/// A running step owns the connection, so a failure closes it, and no late reply can reach us.
enum State {
    Closed,
    Connecting(Step<Established>),
    Open(Established),
    Exchanging(Step<Answered>),
}

pub struct Session {
    connector: Rc<Connector>,
    namespace: String,
    /// The route that the current connection was started with.
    route: Route,
    state: State,
}

impl Session {
    pub fn new(link: Pinned<LinkSlot>, namespace: &str) -> Self {
        let dialer = Dialer::default();
        Self {
            connector: Rc::new(Connector { link, dialer }),
            namespace: namespace.into(),
            route: Route::default(),
            state: State::Closed,
        }
    }

    pub fn is_busy(&self) -> bool {
        matches!(self.state, State::Connecting(_) | State::Exchanging(_))
    }

    pub fn awaited_socket(&self) -> Option<Socket> {
        self.connector.dialer.awaited.get()
    }

    fn close(&mut self) {
        self.state = State::Closed;
        self.connector.dialer.awaited.set(None);
    }

    pub fn abandon_exchange(&mut self) {
        if self.is_busy() {
            self.close();
        }
    }

    pub fn close_if_stale(&mut self) {
        if matches!(&self.state, State::Open(open) if monotonic_ms() - open.since_ms > MAX_AGE_MS) {
            self.close();
        }
    }
}

fn poll<T>(step: &mut Step<T>) -> Poll<Result<T>> {
    step.as_mut().poll(&mut Context::from_waker(Waker::noop()))
}

impl Transport for Session {
    fn connect(&mut self) -> Poll<Result<()>> {
        let route = self.connector.link.state.with(|state| state.route);
        if route != self.route
            || matches!(&self.state, State::Open(open) if !open.connection.is_alive())
        {
            self.route = route;
            self.close();
        }
        if let State::Closed = self.state {
            self.state = State::Connecting(Box::pin(self.connector.clone().connect(route)));
        }
        if let State::Connecting(step) = &mut self.state {
            let result = ready!(poll(step));
            self.close();
            self.state = State::Open(result?);
        }
        Poll::Ready(Ok(()))
    }

    fn exchange(&mut self, ask: &Ask) -> Poll<Result<Reply>> {
        let mut step = match std::mem::replace(&mut self.state, State::Closed) {
            State::Exchanging(step) => step,
            State::Open(open) => {
                let (namespace, ask) = (self.namespace.clone(), ask.clone());
                let request = serde_json::json!(Request { namespace, ask }).to_string();
                Box::pin(self.connector.clone().exchange(open, request))
            }
            _ => return Poll::Ready(Err(unreadable_reply("no connection"))),
        };
        let Poll::Ready(result) = poll(&mut step) else {
            self.state = State::Exchanging(step);
            return Poll::Pending;
        };
        let (open, reply) = result?;
        self.state = State::Open(open);
        Poll::Ready(Ok(reply))
    }
}

impl Connector {
    /// Returns the time limit for connecting, which also applies to each statement separately.
    fn timeout_ms(&self) -> i64 {
        self.link.state.with(|state| state.timeout_ms)
    }

    /// Runs a statement with one parameter, and returns its first value.
    async fn query(&self, on: &mut Connection, sql: &str, text: &str) -> Result<Option<String>> {
        on.send(sql, text)?;
        let timeout_ms = || self.timeout_ms();
        self.dialer
            .wait(on, timeout_ms, Connection::poll_value)
            .await
    }

    async fn connect(self: Rc<Self>, route: Route) -> Result<Established> {
        let mut options: Options = vec![
            ("fallback_application_name".into(), "idgen".into()),
            ("target_session_attrs".into(), "read-write".into()),
        ];
        options.extend(serde_json::from_str::<Options>(route.options.as_str()).unwrap_or_default());
        options.push(("client_encoding".into(), "UTF8".into()));

        let mut connection = self.dialer.connect(&options, self.timeout_ms()).await?;
        if route.needs_password && !connection.has_used_password() {
            let why = "The coordinator did not ask for one.";
            return Err(route::password_required(route.server_name.as_str(), why));
        }
        let (set_up, timeout) = (include_str!("set_up.sql"), self.timeout_ms().to_string());
        let Some(schema) = self.query(&mut connection, set_up, &timeout).await? else {
            let message = "extension idgen is not installed on the coordinator";
            let hint = "Run CREATE EXTENSION idgen in the database that the foreign server names.";
            return Err(Code::NOT_SET_UP.error(message).hint(hint));
        };
        let call =
            format!("CALL {schema}._idgen_exchange($1::pg_catalog.text, NULL::pg_catalog.text)");
        Ok(Established {
            connection,
            call,
            since_ms: monotonic_ms(),
        })
    }

    async fn exchange(self: Rc<Self>, mut open: Established, request: String) -> Result<Answered> {
        const GRANT: &str = "On the coordinator, run GRANT EXECUTE ON FUNCTION _idgen_serve(text) TO the role of the user mapping.";
        let reply = match self.query(&mut open.connection, &open.call, &request).await {
            Err(error) if error.code == Code::PERMISSION => return Err(error.hint(GRANT)),
            reply => serde_json::from_str(&reply?.unwrap_or_default()),
        };
        Ok((open, reply.map_err(unreadable_reply)?))
    }
}

fn unreadable_reply(why: impl std::fmt::Display) -> Error {
    Code::CONNECTION.error(format!("could not read the reply: {why}"))
}
