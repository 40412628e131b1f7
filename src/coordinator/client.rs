//! A backend's end of the link to its coordinator.

use std::rc::Rc;

use idgen_core::error::Result;
use idgen_core::inline::InlineStr;
use idgen_core::lease::{Lease, LeaseClient};
use idgen_core::link::{Client, Mailbox, Outcomes};
use idgen_core::lock::Lock;

use super::{route, worker};
use crate::pg::local::Local;
use crate::pg::lock::Mutex;
use crate::pg::shared_memory::Pinned;
use crate::pg::{catalog, clock, events, process, wait};
use crate::shared::{self, LinkKey, LinkSlot, Name, Route};
use crate::{citus, settings};

static CURRENT: Local<Option<Rc<CoordinatorClient>>> = Local::new(None);
/// Counts the calls of `forget`, so that a look-up can tell if one happened while it ran.
static CHANGES: Local<u64> = Local::new(0);

/// Calls `subscriber` when the coordinator, or the route to it, may have changed.
pub fn on_change(subscriber: fn()) {
    events::SETTING_CHANGE.subscribe(subscriber);
    events::FOREIGN_SERVER_CHANGE.subscribe(subscriber);
    citus::on_change(subscriber);
    // Whether a password is required depends on whether the foreign server's owner is a superuser.
    events::ROLE_CHANGE.subscribe(subscriber);
}

fn forget() {
    CURRENT.replace(None);
    CHANGES.with(|changes| *changes += 1);
}

pub struct CoordinatorClient {
    pub link: Pinned<LinkSlot>,
    route: Route,
}

impl CoordinatorClient {
    /// Returns this connection's client, or `None` if the database is its own coordinator.
    pub fn current() -> Result<Option<Rc<Self>>> {
        if let Some(client) = CURRENT.get() {
            return Ok(Some(client));
        }
        on_change(forget);

        let changes_before = CHANGES.get();
        let Some((server, route)) = route::current()? else {
            return Ok(None);
        };
        let holder = InlineStr::truncated(&holder_name());
        let link = shared::link_slot(&LinkKey {
            database: catalog::database(),
            server,
            namespace: Name::truncated(&settings::namespace()),
        })?;
        link.state.with(|state| {
            // A holder keeps its name for the run, even if its database is renamed.
            if state.holder.as_str().is_empty() {
                state.holder = holder;
            }
            state.lease_duration_ms = settings::lease_duration_ms();
        });
        let client = Rc::new(Self { link, route });
        client.publish_route();
        if CHANGES.get() == changes_before {
            CURRENT.replace(Some(client.clone()));
        }
        Ok(Some(client))
    }

    /// Returns whether nothing has changed since this client was made, so that it may be cached.
    pub fn is_current(&self) -> bool {
        CURRENT
            .get()
            .is_some_and(|current| std::ptr::eq(&*current, self))
    }
}

/// Returns the name under which this database holds leases. A snapshot of the server's files has
/// the same tokens, but seldom the same host, port, database and data directory as well.
fn holder_name() -> String {
    let database = catalog::database();
    let host_and_port = || format!("{}:{}", process::host_name(), process::port());
    let server = settings::holder_name().unwrap_or_else(host_and_port);
    let name = catalog::database_name(database).unwrap_or_default();
    let (oid, directory) = (database.to_u32(), process::data_directory());
    format!("{server} {name} (OID {oid}) in {directory}")
}

impl Client for CoordinatorClient {
    type Lock = Mutex<Outcomes>;

    fn mailbox(&self) -> &Mailbox<Self::Lock> {
        &self.link.mailbox
    }

    fn coordinator_name(&self) -> &str {
        self.route.server_name.as_str()
    }

    fn timeout_ms(&self) -> i64 {
        settings::coordinator_timeout_ms()
    }

    fn monotonic_ms(&self) -> i64 {
        clock::monotonic_ms()
    }

    /// Gives the worker this connection's route and timeout. Every caller that has to wait does so
    /// again, since the last route may have come from a transaction that rolled back.
    fn publish_route(&self) {
        route::publish(&self.link, &self.route);
        let timeout_ms = self.timeout_ms();
        self.link.state.with(|state| state.timeout_ms = timeout_ms);
    }

    fn wake_worker(&self) -> Result<()> {
        worker::wake()
    }

    fn pause(&self, waited_ms: i64) {
        wait::poll(worker::WAITING_FOR_COORDINATOR, waited_ms);
    }
}

impl LeaseClient for CoordinatorClient {
    type Lease = Pinned<Lease>;

    fn clock_ms(&self) -> i64 {
        clock::now_ms()
    }

    fn duration_ms(&self) -> i64 {
        settings::lease_duration_ms()
    }

    fn lease(&self, shard: i32) -> Result<Pinned<Lease>> {
        // If the worker has died, restart it so that the open leases are renewed before they
        // expire.
        worker::start_if_stopped();
        shared::lease_slot(&self.link, shard)
    }
}
