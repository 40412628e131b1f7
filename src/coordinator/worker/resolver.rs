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
    /// Polls for the addresses of a name. It is ready at the latest once `waited_ms` is `limit_ms`.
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
        let failure = if look_up.is_finished() {
            let answer = look_up.join().expect("a look-up does not panic");
            answer.map(|addresses| host.addresses = addresses).err()
        } else {
            host.look_up = Some(look_up);
            let may_use_cached = !host.addresses.is_empty() && waited_ms >= USE_CACHED_AFTER_MS;
            if waited_ms < limit_ms && !may_use_cached {
                return Poll::Pending;
            }
            Some(io::Error::other(format!("no answer in {}", span(limit_ms))))
        };
        // If the look-up fails or is slow, keep using the addresses from the last one.
        let failure = failure.filter(|_| host.addresses.is_empty());
        Poll::Ready(failure.map_or(Ok(host.addresses.clone()), |why| Err(unresolved(why))))
    }
}
