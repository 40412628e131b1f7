//! A backend's end of the link to its coordinator: it states wishes, and waits for the worker.

use std::ffi::c_int;
use std::rc::Rc;
use std::sync::atomic::Ordering::*;

use pgrx::pg_sys::{self, Oid};

use super::clock::monotonic_ms;
use super::encoding::{copy, from_utf8};
use super::local::Local;
use super::shared::{
    Contact, LinkKey, LinkSlot, LinkState, Name, Notice, Options, Pinned, Short, Topic, segment,
};
use super::wait::{self, Reason};
use super::{catalog, settings, worker};
use crate::ids::error::{Code, Error, Result, quoted};
use crate::ids::lease::Subject;
use crate::ids::time::span;

static CURRENT: Local<Option<Rc<Link>>> = Local::new(None);
/// Counts the changes to settings and foreign servers, so that a reader can tell if it raced one.
static CHANGES: Local<u64> = Local::new(0);

pub(super) fn forget() {
    CURRENT.with(Option::take);
    CHANGES.with(|changes| *changes += 1);
}

pub struct Link {
    pub slot: Pinned<LinkSlot>,
    pub server: String,
    options: Options,
}

/// How a wait for the coordinator came to nothing.
pub enum Failure {
    /// It answered, and said no.
    Refused(Error),
    /// It did not answer; this is a sentence on why.
    Silent(String),
}

impl Link {
    /// `None` if this database is its own coordinator.
    pub fn current() -> Result<Option<Rc<Self>>> {
        if let Some(link) = CURRENT.with(|link| link.clone()) {
            return Ok(Some(link));
        }
        let Some(server) = settings::coordinator() else {
            return Ok(None);
        };
        let links = &segment().links;
        let changes = CHANGES.with(|changes| *changes);
        let options =
            Short::whole(&serde_json::json!(options(&server)?).to_string()).ok_or_else(|| {
                Code::LIMIT.error(format!(
                    "the options of server {} are over 4 kB long",
                    quoted(&server)
                ))
            })?;
        let holder = Short::cut(&holder());
        let key = LinkKey {
            database: catalog::database(),
            server: Name::cut(&server),
            namespace: Name::cut(&settings::namespace()),
        };
        let slot = links.get(
            "links to coordinators",
            &key,
            |key| catalog::database_name(key.database).is_none(),
            |_, _| true,
        )?;
        slot.state.with(|state| {
            // A holder keeps its name for the run, even if its database is renamed.
            if state.holder.as_str().is_empty() {
                state.holder = holder;
            }
            state.lease_duration_ms = settings::lease_duration_ms();
        });
        let link = Rc::new(Self {
            slot,
            server,
            options,
        });
        link.publish();
        if changes == CHANGES.with(|changes| *changes) {
            CURRENT.with(|current| *current = Some(link.clone()));
        }
        Ok(Some(link))
    }

    /// Gives the worker this backend's way to the coordinator. Whoever has to wait does so again,
    /// since the last to publish may have been in a transaction that rolled back.
    fn publish(&self) {
        self.slot.state.with(|state| {
            if state.options != self.options {
                (state.options, state.contact, state.failure) = (self.options, None, None);
            }
            state.timeout_ms = settings::coordinator_timeout_ms();
        });
    }

    /// Has the worker look at the wishes, and starts it if need be. Never waits.
    pub fn wake(&self) -> Result<()> {
        /// A worker that has not come up in this time never will.
        const LAUNCH_MS: i64 = 5000;
        let now_ms = monotonic_ms();
        let (latch, must_launch) = self.slot.state.with(|state| {
            let must_launch = state.worker.is_none()
                && state
                    .launched_ms
                    .is_none_or(|at_ms| now_ms - at_ms > LAUNCH_MS);
            if must_launch {
                state.launched_ms = Some(now_ms);
            }
            (state.worker, must_launch)
        });
        if let Some(latch) = latch {
            // SAFETY: a latch outlives its process, and whoever has it next shrugs off a wake-up.
            unsafe { pg_sys::SetLatch(latch) };
        } else if must_launch && !worker::launch(self.slot.id) {
            self.slot.state.with(|state| state.launched_ms = None);
            return Err(Code::NO_RESOURCES
                .error("could not start the idgen worker: no background worker slot is free")
                .hint(
                    "Raise max_worker_processes. Each database that uses a coordinator needs one.",
                ));
        }
        Ok(())
    }

    /// Waits, for at most `idgen.coordinator_timeout`, until `ready` gives a value. `ready` also
    /// states the wish. Unless `is_patient`, one failed attempt to reach the coordinator ends it.
    pub fn wait<T>(
        &self,
        topic: Topic,
        is_patient: bool,
        mut ready: impl FnMut() -> Option<T>,
    ) -> std::result::Result<T, Failure> {
        let (start_ms, timeout_ms) = (monotonic_ms(), settings::coordinator_timeout_ms());
        self.publish();
        // Only an exchange that begins after this one can be an answer to us.
        let before = self.slot.exchanges.load(SeqCst);
        let is_fresh = |notice: &Notice| (notice.exchange.wrapping_sub(before) as i32) > 0;
        let is_ours = |about: Topic| {
            about == topic
                || matches!(
                    (about, topic),
                    (Topic::Lease(Subject::All), Topic::Lease(_))
                )
        };
        loop {
            let (refusal, failure) = self.slot.state.with(|state: &mut LinkState| {
                let mut refusals = state.refusals.iter().flatten();
                (
                    refusals
                        .find(|(about, notice)| is_ours(*about) && is_fresh(notice))
                        .map(|(_, notice)| *notice),
                    state.failure,
                )
            });
            if let Some(value) = ready() {
                return Ok(value);
            }
            if let Some(refusal) = refusal {
                return Err(Failure::Refused(refusal.error()));
            }
            // Parallel queries take worker slots too, and soon give them back.
            let launch = self.wake();
            let waited_ms = monotonic_ms() - start_ms;
            if waited_ms >= timeout_ms || !is_patient && failure.as_ref().is_some_and(is_fresh) {
                launch.map_err(Failure::Refused)?;
                let why = failure.map_or(format!("no answer in {}", span(timeout_ms)), |notice| {
                    notice.error().message.clone()
                });
                return Err(Failure::Silent(format!(
                    "Coordinator {} is out of reach: {why}",
                    quoted(&self.server)
                )));
            }
            wait::poll(Reason::Coordinator, waited_ms.min(timeout_ms - waited_ms));
        }
    }

    /// The coordinator's latest answer, after a new one if that is older than `max_age_ms`.
    pub fn contact(&self, max_age_ms: i64) -> std::result::Result<Contact, Failure> {
        let oldest_ms = monotonic_ms() - max_age_ms;
        self.wait(Topic::Hello, false, || {
            let contact = self
                .slot
                .state
                .with(|state| state.contact)
                .filter(|contact| contact.monotonic_ms >= oldest_ms);
            self.slot.hello_wanted.store(contact.is_none(), SeqCst);
            contact
        })
    }
}

/// A base backup has the original's settings and system identifier, but not all of these.
fn holder() -> String {
    let database = catalog::database();
    let mut host = [0; 256];
    // SAFETY: the buffer's last byte stays a NUL, and the rest are globals.
    let (host, port, directory) = unsafe {
        libc::gethostname(host.as_mut_ptr(), host.len() - 1);
        (
            copy(host.as_ptr()).unwrap_or_default(),
            pg_sys::PostPortNumber,
            copy(pg_sys::DataDir).unwrap_or_default(),
        )
    };
    format!(
        "{host}:{port} {} (OID {}) in {directory}",
        catalog::database_name(database).unwrap_or_default(),
        u32::from(database)
    )
}

/// The options of a foreign server and of its user mapping for PUBLIC, read whoever asks.
fn options(name: &str) -> Result<Vec<(String, String)>> {
    let not_set_up = |problem: &str| {
        let quoted = catalog::quote(name);
        Code::NOT_SET_UP.error(format!("idgen.coordinator names foreign server {quoted}, which {problem}")).hint(format!(
            "It takes CREATE SERVER {quoted} FOREIGN DATA WRAPPER postgres_fdw (or dblink_fdw), and CREATE USER MAPPING FOR PUBLIC SERVER {quoted}."
        ))
    };
    // SAFETY: each look-up returns null or a fresh copy, whose options are lists of `DefElem`s.
    unsafe {
        let server = pg_sys::GetForeignServerByName(from_utf8(name).as_ptr(), true).as_ref();
        let server = server.ok_or_else(|| not_set_up("does not exist"))?;
        let wrapper =
            copy((*pg_sys::GetForeignDataWrapper(server.fdwid)).fdwname).unwrap_or_default();
        if !["postgres_fdw", "dblink_fdw"].contains(&wrapper.as_str()) {
            return Err(not_set_up("is not a PostgreSQL server"));
        }
        let (cache, none) = (
            pg_sys::SysCacheIdentifier::USERMAPPINGUSERSERVER as c_int,
            pg_sys::Datum::null(),
        );
        if !pg_sys::SearchSysCacheExists(
            cache,
            Oid::INVALID.into(),
            server.serverid.into(),
            none,
            none,
        ) {
            return Err(not_set_up("has no user mapping for PUBLIC"));
        }
        let lists = [
            server.options,
            (*pg_sys::GetUserMapping(Oid::INVALID, server.serverid)).options,
        ];
        let cells = lists
            .iter()
            .filter_map(|list| list.as_ref())
            .flat_map(|list| std::slice::from_raw_parts(list.elements, list.length as usize));
        let options = cells.map(|cell| cell.ptr_value.cast::<pg_sys::DefElem>());
        Ok(options
            .filter_map(|option| copy((*option).defname).zip(copy(pg_sys::defGetString(option))))
            .collect())
    }
}
