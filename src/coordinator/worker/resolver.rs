//! Resolves host names without blocking. libpq would block for as long as the resolver takes.

use std::collections::HashMap;
use std::net::IpAddr;
use std::thread::JoinHandle;

use idgen_core::error::{Code, Error, Result, quoted};
use idgen_core::time::span;

use crate::pg::process;

/// After this long, the previous answer is used, and a slow lookup goes on in the background.
const USE_CACHED_AFTER_MS: i64 = 200;

#[derive(Default)]
struct Host {
    /// The running lookup. A name has at most one, however often it is asked for.
    look_up: Option<JoinHandle<std::io::Result<Vec<IpAddr>>>>,
    addresses: Vec<IpAddr>,
}

#[derive(Default)]
pub struct Resolver(HashMap<String, Host>);

impl Resolver {
    /// Returns the addresses of a name, or `None` if the caller should poll again. Never returns
    /// `None` once `waited_ms` has reached `timeout_ms`.
    pub fn poll(
        &mut self,
        name: &str,
        waited_ms: i64,
        timeout_ms: i64,
    ) -> Option<Result<Vec<IpAddr>>> {
        let host = self.0.entry(name.into()).or_default();
        let look_up = match host.look_up.take() {
            Some(look_up) => look_up,
            None => match process::resolve(name) {
                Ok(look_up) => look_up,
                Err(error) => return Some(Err(unresolved(name, &error.to_string()))),
            },
        };
        if look_up.is_finished() {
            match look_up
                .join()
                .unwrap_or_else(|_| Err(std::io::Error::other("the look-up failed")))
            {
                Ok(addresses) => host.addresses = addresses,
                // If the look-up fails, keep using the addresses from the last one.
                Err(_) if !host.addresses.is_empty() => {}
                Err(error) => return Some(Err(unresolved(name, &error.to_string()))),
            }
            return Some(Ok(host.addresses.clone()));
        }
        host.look_up = Some(look_up);
        if !host.addresses.is_empty() && waited_ms >= USE_CACHED_AFTER_MS.min(timeout_ms) {
            Some(Ok(host.addresses.clone()))
        } else if waited_ms >= timeout_ms {
            Some(Err(unresolved(
                name,
                &format!("no answer in {}", span(timeout_ms)),
            )))
        } else {
            None
        }
    }
}

fn unresolved(name: &str, why: &str) -> Error {
    Code::CONNECTION.error(format!(
        "could not translate host name {} to an address: {why}",
        quoted(name)
    ))
}
