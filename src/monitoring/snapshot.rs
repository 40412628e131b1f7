//! This database's state at one moment, for monitoring. Taking a snapshot waits for nothing.

use std::sync::atomic::Ordering::*;

use idgen_core::error::{Error, Result};
use idgen_core::lease::Subject;
use idgen_core::link::{Client, Contact, Topic};
use idgen_core::lock::Lock;
use idgen_core::snowflake::Layout;
use idgen_core::stats::Counts;
use idgen_core::wire::About;
use pgrx::pg_sys::Oid;

use crate::coordinator::{CoordinatorClient, server};
use crate::extension;
use crate::pg::clock::{self, monotonic_ms};
use crate::pg::sequence::OpenSequence;
use crate::pg::{allocator, catalog, transaction, wal};
use crate::shard::{self, Shard};
use crate::shared::{RangeSource, segment};
use crate::snowflake::{Kind, Registration, check_suitable, named};
use crate::{lease, settings, tally};

/// A coordinator that has not been heard from for this long is asked again, for the next snapshot.
const ASK_AFTER_MS: i64 = 5000;

pub struct GeneratorStatus {
    pub name: String,
    /// The generator's name in findings.
    pub label: String,
    pub kind: Kind,
    /// The call that would write a named generator's mark, if its sequence lacks the mark.
    pub call_to_mark: Option<String>,
    pub layout: Layout,
    pub shard: Option<i64>,
    /// The node if the layout has one, and else the shard.
    pub number: Option<i64>,
    /// The ceiling in the sequence. `None` if the sequence has none yet, or cannot be read now.
    pub ceiling: Option<i64>,
    /// The time of the last ID, or of the ceiling if shared memory has no record of one.
    pub position_ms: Option<i64>,
    /// Whether `position_ms` comes from the guard, and not from the ceiling.
    pub is_live: bool,
    pub lease_left_ms: Option<i64>,
    pub counts: Counts,
    /// Why the generator cannot issue, if the cause is its sequence.
    pub defect: Option<Error>,
}

pub struct CounterStatus {
    pub name: String,
    pub is_remote: bool,
    pub in_hand: u64,
    /// The highest value that this database has received, and the counter's `max_value` then.
    pub reached: Option<(i64, i64)>,
    pub has_gone_back: bool,
    pub counts: Counts,
}

pub struct CoordinatorStatus {
    pub server: String,
    pub contact: Option<Contact>,
    /// Why the latest attempt failed.
    pub failure: Option<Error>,
    /// The numbers that this database holds, and the time left on each; `None` if it has expired.
    pub leases: Vec<(i32, Option<i64>)>,
    pub lease_duration_ms: i64,
    /// The latest refusal of a number that this database still does not hold.
    pub denial: Option<Error>,
}

pub struct Snapshot {
    pub now_ms: i64,
    pub is_standby: bool,
    pub is_fsync_on: bool,
    /// Why this connection could not issue at all, whatever the generator.
    pub misconfiguration: Option<Error>,
    /// Why `snowflake_next()` has no shard, if it has none and will be given none.
    pub no_shard: Option<Error>,
    pub generators: Vec<GeneratorStatus>,
    pub counters: Vec<CounterStatus>,
    pub coordinator: Option<CoordinatorStatus>,
    /// The other databases of this server that are set to this one's shard.
    pub same_shard: Vec<Oid>,
    /// What this database reports of itself as a coordinator, if it has counters or leases.
    pub serving: Option<About>,
}

impl Snapshot {
    pub fn take() -> Result<Self> {
        extension::check_is_updated()?;
        tally::report();
        let is_standby = transaction::is_on_standby();
        let current =
            settings::fail_if_a_setting_was_rejected().and_then(|()| CoordinatorClient::current());
        let (client, misconfiguration) = match current {
            Ok(None) if settings::lease() => (None, Some(lease::held::no_coordinator())),
            Ok(client) => (client, None),
            Err(error) => (None, Some(error)),
        };
        let client = client.as_deref();
        // Look the shard up only once, since under Citus that may query the other nodes.
        let shard = Shard::of_database();
        let number = shard.as_ref().ok().and_then(|shard| shard.fixed_number());
        let is_serving = !is_standby && server::is_serving()?;
        Ok(Self {
            is_standby,
            is_fsync_on: wal::is_fsync_on(),
            no_shard: (shard == Ok(Shard::Unset)).then(shard::unset_error),
            misconfiguration: misconfiguration.or(shard.err()),
            generators: generators(number.map(|number| number as i32), client)?,
            counters: counters(client),
            coordinator: client.filter(|_| !is_standby).map(coordinator),
            same_shard: same_shard()?,
            serving: is_serving.then(server::about).transpose()?,
            now_ms: clock::now_ms(),
        })
    }
}

fn same_shard() -> Result<Vec<Oid>> {
    let shard = settings::shard_id().filter(|_| !settings::lease());
    let parameters = [shard.into(), catalog::database().into()];
    extension::column(c"database", include_str!("same_shard.sql"), &parameters)
}

/// `number` is the database's.
fn generators(
    number: Option<i32>,
    client: Option<&CoordinatorClient>,
) -> Result<Vec<GeneratorStatus>> {
    let mut generators: Vec<GeneratorStatus> = Vec::new();
    for registration in Registration::of_layouts()?.iter().chain(&named::all()?) {
        allocator::check_reserve()?;
        generators.extend(generator(registration, number, client));
    }
    Ok(generators)
}

/// Returns a generator's status. Returns `None` if it has been dropped, or if it is a preset's and
/// has never been used.
fn generator(
    registration: &Registration,
    number: Option<i32>,
    client: Option<&CoordinatorClient>,
) -> Option<GeneratorStatus> {
    let key = registration.ceiling_key().ok()?;
    let layout = registration.layout;
    let mut ceiling: Option<i64> = None;
    let mut defect: Option<Error> = None;
    if let Some(open) = OpenSequence::without_waiting(registration.sequence).ok()? {
        let position = open.read();
        let last_value = position
            .iter()
            .find_map(|it| it.is_called.then_some(it.last_value));
        ceiling = last_value.map(|value| registration.id_of_ceiling(&key, value));
        defect = check_suitable(&open, &key.layout).and(position).err();
    }
    let ceiling = ceiling.filter(|id| *id > 1);
    let slot = segment().generators.find(&registration.key());
    let is_shown = ceiling.is_some() && registration.is_shown_by_its_ceiling();
    if registration.kind != Kind::Named && slot.is_none() && !is_shown && defect.is_none() {
        return None;
    }

    let counts = slot
        .as_ref()
        .map_or(Counts::default(), |slot| slot.stats.counts());
    let live_ms = slot.filter(|_| counts.issued > 0).map(|slot| {
        let guard = segment().generators.find(&key);
        let floor_ms = guard.map_or(0, |it| it.guard.floor_ms());
        slot.latest_ms
            .load(Relaxed)
            .max(floor_ms.min(layout.ends_at_ms()) - 1)
    });
    let shard = Shard::of(None, registration.shard, &layout, number);
    let number = shard.number().unwrap_or_default();
    let leased = client.zip(number).filter(|_| settings::lease());
    let lacks_mark = registration.kind == Kind::Named && !named::is_marked(registration);
    Some(GeneratorStatus {
        name: registration.name(),
        label: registration.label(),
        kind: registration.kind,
        call_to_mark: (lacks_mark && defect.is_none()).then(|| call_to_register(registration)),
        layout,
        shard: registration.shard.map(i64::from).or(number),
        number,
        ceiling,
        position_ms: live_ms.or(ceiling.map(|ceiling| layout.ceiling_ms(ceiling))),
        is_live: live_ms.is_some(),
        lease_left_ms: leased.and_then(|(client, it)| lease::held::left_ms(client, it as i32)),
        counts,
        defect,
    })
}

fn call_to_register(generator: &Registration) -> String {
    let name = generator.name().replace('\'', "''");
    let layout = generator.layout.name();
    match generator.shard {
        Some(shard) => format!("snowflake_register('{name}', '{layout}', {shard})"),
        None => format!("snowflake_register('{name}', '{layout}')"),
    }
}

fn counters(client: Option<&CoordinatorClient>) -> Vec<CounterStatus> {
    let mut counters: Vec<CounterStatus> = Vec::new();
    for (key, stock) in segment()
        .counters
        .each(|key| key.database == catalog::database())
    {
        let (in_hand, latest) = stock
            .chain
            .with(|it| (it.in_hand(&stock.cursor), it.latest()));
        let counts = stock.stats.counts();
        let is_in_use = match (key.source, client) {
            // Skip a coordinator's slots for the counters that only other databases use.
            (RangeSource::Sequence(sequence), None) => {
                (latest.is_some() || counts.refusals > 0) && catalog::relation_exists(sequence)
            }
            (RangeSource::Link(id), Some(client)) => {
                id == client.link.id && (latest.is_some() || stock.is_wanted())
            }
            _ => false,
        };
        if is_in_use {
            counters.push(CounterStatus {
                name: key.name.as_str().into(),
                is_remote: client.is_some(),
                in_hand,
                reached: latest.map(|grant| (grant.range.last, grant.max_value)),
                has_gone_back: latest.is_some() && stock.has_gone_back(),
                counts,
            });
        }
    }
    counters
}

fn coordinator(client: &CoordinatorClient) -> CoordinatorStatus {
    let now_ms = monotonic_ms();
    let mailbox = client.mailbox();
    let refusal = |topic| {
        mailbox
            .outcomes
            .with(|all| all.refusal(|it| it.topic == topic))
    };
    let (contact, failure) = mailbox.outcomes.with(|it| (it.contact, it.failure));
    let mut failure = failure.map(|notice| notice.error());
    let is_recent = contact.is_some_and(|contact| now_ms - contact.monotonic_ms <= ASK_AFTER_MS);
    if failure.is_some() || !is_recent {
        mailbox.hello_wanted.store(true, SeqCst);
        failure = client.wake_worker().err().or(failure);
    }
    // A coordinator that refuses even a `Hello` lacks the extension or a grant.
    if failure.is_none() && contact.is_none() {
        failure = refusal(Topic::Hello);
    }

    let is_missing =
        |shard: &i32| settings::lease() && lease::held::left_ms(client, *shard).is_none();
    let missing = settings::shard_id().filter(is_missing);
    let mut leases: Vec<(i32, Option<i64>)> = Vec::new();
    for (key, lease) in segment().leases.each(|key| key.link == client.link.id) {
        let left_ms = lease.left_ms(now_ms);
        if lease.is_wanted() && (left_ms.is_some() || lease.has_lapsed(now_ms)) {
            leases.push((key.shard, left_ms));
        }
    }
    CoordinatorStatus {
        server: client.coordinator_name().into(),
        contact,
        failure,
        leases,
        lease_duration_ms: client.link.state.with(|state| state.lease_duration_ms),
        denial: missing.and_then(|shard| refusal(Topic::Lease(Subject::Shard(shard)))),
    }
}
