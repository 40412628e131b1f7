//! Resolves host names without blocking. libpq would block for as long as the resolver takes.

use std::collections::HashMap;
use std::io;
use std::net::IpAddr;
use std::task::Poll;
use std::thread::JoinHandle;

use idgen_core::error::{Code, Result, quoted};
use idgen_core::time::span;

use crate::pg::process;

/// After this long, the previous answer is used, and a slow lookup goes on in the background.
const USE_CACHED_AFTER_MS: i64 = 200;

#[derive(Default)]
struct Host {
    /// The running lookup. A name has at most one, however often it is asked for.
    look_up: Option<JoinHandle<io::Result<Vec<IpAddr>>>>,
    addresses: Vec<IpAddr>,
}

#[derive(Default)]
pub struct Resolver(HashMap<String, Host>);

impl Resolver {
    /// Polls for the addresses of a name. It is ready once `waited_ms` has reached `limit_ms`.
    pub fn poll(&mut self, name: &str, waited_ms: i64, limit_ms: i64) -> Poll<Result<Vec<IpAddr>>> {
        let unresolved = |why: io::Error| {
            let name = quoted(name);
            let message = format!("could not translate host name {name} to an address: {why}");
            Code::CONNECTION.error(message)
        };
        let host = self.0.entry(name.into()).or_default();
        let look_up = host
            .look_up
            .take()
            .map_or_else(|| process::resolve(name), Ok);
        let look_up = look_up.map_err(unresolved)?;
        let answer = if look_up.is_finished() {
            let failed = |_| Err(io::Error::other("the look-up failed"));
            look_up.join().unwrap_or_else(failed)
        } else {
            host.look_up = Some(look_up);
            let may_use_cached = !host.addresses.is_empty() && waited_ms >= USE_CACHED_AFTER_MS;
            if waited_ms < limit_ms && !may_use_cached {
                return Poll::Pending;
            }
            Err(io::Error::other(format!("no answer in {}", span(limit_ms))))
        };
        match answer {
            Ok(addresses) => host.addresses = addresses,
            Err(why) if host.addresses.is_empty() => return Poll::Ready(Err(unresolved(why))),
            // If the look-up fails or is slow, keep using the addresses from the last one.
            Err(_) => {}
        }
        Poll::Ready(Ok(host.addresses.clone()))
    }
}
