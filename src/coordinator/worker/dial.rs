//! Connecting to the first of a coordinator's hosts and addresses that answers.
//!
//! In non-blocking mode libpq ignores `connect_timeout`, and so never moves on from an address that
//! does not answer. Here each address is tried separately, for its share of the timeout.
//!
//! These functions are `async` only so that they read from top to bottom. No runtime is behind
//! them: the worker polls them on each turn of its loop.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::net::IpAddr;
use std::task::Poll;

use idgen_core::error::{Code, Result};
use idgen_core::time::span;

use super::resolver::Resolver;
use crate::coordinator::route::option;
use crate::pg::clock::monotonic_ms;
use crate::pg::foreign_server::Options;
use crate::pg::libpq::Connection;
use crate::pg::wait::Socket;

/// One item of each of libpq's lists `host`, `hostaddr` and `port`.
#[derive(Clone, PartialEq)]
struct Endpoint {
    host: String,
    address: String,
    port: String,
}

#[derive(Default)]
pub struct Dialer {
    resolver: RefCell<Resolver>,
    /// The endpoint that answered last, which is tried first.
    last_good: RefCell<Option<Endpoint>>,
    /// What the worker should sleep on, while it waits for a connection.
    pub awaited: Cell<Option<Socket>>,
}

impl Dialer {
    pub async fn connect(&self, options: &Options, timeout_ms: i64) -> Result<Connection> {
        let mut hosts = endpoints(options)?;
        let last_good = self.last_good.borrow().clone();
        if let Some(last_good) = &last_good {
            hosts.sort_by_key(|it| (&it.host, &it.port) != (&last_good.host, &last_good.port));
        }
        let host_ms = timeout_ms / hosts.len() as i64;
        let mut problems: Vec<String> = Vec::new();
        for host in hosts {
            let mut addresses = match self.addresses_of(host, host_ms).await {
                Ok(addresses) => addresses,
                Err(error) => {
                    problems.push(error.message.clone());
                    continue;
                }
            };
            addresses.sort_by_key(|it| Some(it) != last_good.as_ref());
            let address_ms =
                (host_ms / addresses.len().max(1) as i64).min(connect_timeout_ms(options));
            for endpoint in addresses {
                match self.connect_to(&endpoint, options, address_ms).await {
                    Ok(connection) => {
                        self.last_good.replace(Some(endpoint));
                        return Ok(connection);
                    }
                    Err(error) => problems.push(error.message.clone()),
                }
            }
        }
        Err(Code::CONNECTION.error(problems.join("; ")))
    }

    async fn addresses_of(&self, endpoint: Endpoint, timeout_ms: i64) -> Result<Vec<Endpoint>> {
        let host = endpoint.host.as_str();
        let is_socket = host.is_empty() || host.starts_with(['/', '@']);
        if is_socket || !endpoint.address.is_empty() || host.parse::<IpAddr>().is_ok() {
            return Ok(vec![endpoint]);
        }
        let start_ms = monotonic_ms();
        let poll =
            |resolver: &mut Resolver| resolver.poll(host, monotonic_ms() - start_ms, timeout_ms);
        let addresses = poll_fn(|_| poll(&mut self.resolver.borrow_mut())).await?;
        // Keep the host name, which libpq needs for the certificate and the password file.
        let with_address = |address: IpAddr| Endpoint {
            address: address.to_string(),
            ..endpoint.clone()
        };
        Ok(addresses.into_iter().map(with_address).collect())
    }

    async fn connect_to(&self, to: &Endpoint, options: &Options, ms: i64) -> Result<Connection> {
        let mut options = options.clone();
        options.retain(|(keyword, _)| !["host", "hostaddr", "port"].contains(&keyword.as_str()));
        options.push(("host".into(), to.host.clone()));
        options.push(("hostaddr".into(), to.address.clone()));
        options.push(("port".into(), to.port.clone()));
        let mut connection = Connection::start(&options)?;
        let poll = Connection::poll_connected;
        self.wait(&mut connection, || ms, poll).await?;
        Ok(connection)
    }

    /// Polls a connection until it is ready or times out. The timeout may change meanwhile.
    pub async fn wait<T>(
        &self,
        connection: &mut Connection,
        timeout_ms: impl Fn() -> i64,
        poll: impl Fn(&mut Connection) -> Poll<Result<T>>,
    ) -> Result<T> {
        let start_ms = monotonic_ms();
        poll_fn(|_| {
            self.awaited.set(None);
            if let Poll::Ready(result) = poll(connection) {
                return Poll::Ready(result);
            }
            if monotonic_ms() - start_ms >= timeout_ms() {
                let message = format!("no answer in {}", span(timeout_ms()));
                return Poll::Ready(Err(Code::CONNECTION.error(message)));
            }
            self.awaited.set(connection.socket());
            Poll::Pending
        })
        .await
    }
}

/// Splits the options `host`, `hostaddr` and `port` into endpoints, of which there is at least one.
/// libpq replaces an empty item with its default.
fn endpoints(options: &Options) -> Result<Vec<Endpoint>> {
    let list = |keyword| -> Vec<&str> { option(options, keyword).split(',').collect() };
    let lists = ["host", "hostaddr", "port"].map(list);
    let [hosts, addresses, ports] = &lists;
    let count = hosts.len().max(addresses.len());
    if lists.iter().any(|list| ![1, count].contains(&list.len())) {
        let message = "the options host, hostaddr and port list different numbers of items";
        return Err(Code::CONNECTION.error(message));
    }
    // A list of one item stands for that item in every place.
    let endpoint = |at: usize| Endpoint {
        host: hosts[at % hosts.len()].trim().into(),
        address: addresses[at % addresses.len()].trim().into(),
        port: ports[at % ports.len()].trim().into(),
    };
    Ok((0..count).map(endpoint).collect())
}

/// Reads `connect_timeout` as libpq does: it is in seconds, and is no limit unless above zero.
fn connect_timeout_ms(options: &Options) -> i64 {
    match option(options, "connect_timeout").trim().parse::<i32>() {
        Ok(seconds @ 1..) => i64::from(seconds) * 1000,
        _ => i64::MAX,
    }
}
