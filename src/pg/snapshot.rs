//! What monitoring sees of this database at one moment. Taking it waits for nothing.

use std::sync::atomic::Ordering::*;

use serde::Serialize;

use super::catalog::{self, Home};
use super::clock::{self, monotonic_ms};
use super::generator::{self, Registration};
use super::link::Link;
use super::sequence::Open;
use super::shared::{Source, Stats, Topic, segment};
use super::{coordinator, hooks, leases, settings, transaction, wal};
use crate::ids::error::{Error, Result};
use crate::ids::lease::Subject;
use crate::ids::snowflake::Layout;
use crate::ids::wire::About;

/// A coordinator that has not been heard from for this long is asked again, for the next snapshot.
const PROBE_AFTER_MS: i64 = 5000;

/// Since the server started.
#[derive(Default, Serialize)]
pub struct Counts {
    pub issued: u64,
    pub waits: u64,
    pub refusals: u64,
    pub reservations: u64,
}

impl From<&Stats> for Counts {
    fn from(stats: &Stats) -> Self {
        let [issued, waits, refusals, reservations] = [
            &stats.issued,
            &stats.waits,
            &stats.refusals,
            &stats.reservations,
        ]
        .map(|count| count.load(Relaxed));
        Self {
            issued,
            waits,
            refusals,
            reservations,
        }
    }
}

pub struct Generator {
    pub name: String,
    pub layout: Layout,
    pub shard: Option<i64>,
    /// Its sequence's value, unless DDL has that locked.
    pub ceiling: Option<i64>,
    /// The time of the last ID, or of the ceiling if none has been issued in this run.
    pub position_ms: Option<i64>,
    /// Whether `position_ms` is the guard's.
    pub is_live: bool,
    pub lease_left_ms: Option<i64>,
    pub counts: Counts,
    /// Why it cannot issue, if its sequence is to blame.
    pub defect: Option<Error>,
    /// The other databases of this server that have issued in this layout for its shard.
    pub rivals: Vec<String>,
}

pub struct Counter {
    pub name: String,
    pub is_remote: bool,
    pub in_hand: u64,
    /// The highest value that this database has had, and the counter's `max_value` then.
    pub reached: Option<(i64, i64)>,
    pub has_gone_back: bool,
    pub counts: Counts,
}

pub struct Coordinator {
    pub server: String,
    /// What it last said, and how far our clock was ahead of its.
    pub contact: Option<(About, i64)>,
    /// Why the latest attempt failed.
    pub failure: Option<Error>,
    /// The numbers that this database holds, and the time left on each; `None` if it has run out.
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
    pub generators: Vec<Generator>,
    pub counters: Vec<Counter>,
    pub coordinator: Option<Coordinator>,
    /// The other databases of this server that are set to this one's shard.
    pub same_shard: Vec<String>,
    /// This database as a coordinator, if it has counters or leases.
    pub serving: Option<About>,
}

impl Snapshot {
    pub fn take(home: Home) -> Result<Self> {
        const IS_SERVING: &str = "SELECT to_json(EXISTS (SELECT FROM @home@._idgen_counters) OR EXISTS (SELECT FROM @home@._idgen_leases))";
        hooks::report_tallies();
        let is_standby = transaction::is_on_standby();
        let (link, mut misconfiguration) =
            match settings::check_trusted().and_then(|()| Link::current()) {
                Ok(link) => (link, None),
                Err(error) => (None, Some(error)),
            };
        if settings::lease() && link.is_none() {
            misconfiguration.get_or_insert_with(leases::no_coordinator);
        }
        let is_serving = !is_standby && home.query(IS_SERVING, &[])?.unwrap_or(false);
        Ok(Self {
            is_standby,
            is_fsync_on: wal::is_fsync_on(),
            misconfiguration,
            no_shard: (settings::shard_id().is_none() && !settings::lease())
                .then(generator::no_shard),
            generators: generators(home, link.as_deref())?,
            counters: counters(link.as_deref()),
            coordinator: link.filter(|_| !is_standby).map(|link| coordinator(&link)),
            same_shard: same_shard(home)?,
            serving: is_serving.then(|| coordinator::about(home)).transpose()?,
            now_ms: clock::now_ms(),
        })
    }
}

fn same_shard(home: Home) -> Result<Vec<String>> {
    const SELECT: &str = "SELECT json_agg(datname) FROM pg_db_role_setting JOIN pg_database d ON d.oid = setdatabase
        WHERE setrole = 0 AND datname <> current_database() AND 'idgen.shard_id=' || $1 = ANY (setconfig)";
    let Some(shard) = settings::shard_id().filter(|_| !settings::lease()) else {
        return Ok(Vec::new());
    };
    Ok(home
        .query(SELECT, &[&shard.to_string()])?
        .unwrap_or_default())
}

fn generators(home: Home, link: Option<&Link>) -> Result<Vec<Generator>> {
    let table = &segment().generators;
    let link = link.filter(|_| settings::lease());
    let elsewhere = table.all(|key| key.database != catalog::database());
    let mut generators: Vec<Generator> = Vec::new();
    for (index, registration) in Registration::load(home, None)?.into_iter().enumerate() {
        let Registration {
            sequence,
            layout,
            shard,
        } = registration;
        let Ok(open) = Open::without_waiting(sequence) else {
            continue;
        };
        let found = open
            .as_ref()
            .filter(|open| open.is_logged())
            .map(Open::read)
            .filter(|found| found.is_called);
        let slot = table.find(&registration.key());
        if index == 0 && slot.is_none() && found.is_none() {
            continue;
        }
        let shard = shard.map(i64::from).or(settings::shard_id()).or(link
            .and_then(|link| link.slot.wishes.picked())
            .map(i64::from));
        let live_ms = slot
            .as_ref()
            .filter(|slot| slot.stats.issued.load(Relaxed) > 0)
            .and_then(|slot| slot.guard.position_ms(&layout));
        let rivals = elsewhere.iter().filter(|(key, slot)| {
            key.layout == layout && shard == Some(i64::from(slot.unleased_shard.load(Relaxed)) - 1)
        });
        generators.push(Generator {
            name: if index == 0 {
                "snowflake_next()".into()
            } else {
                catalog::relation_name(sequence)
            },
            layout,
            shard,
            ceiling: found.map(|found| found.last_value),
            position_ms: live_ms.or(found.map(|found| layout.ceiling_ms(found.last_value))),
            is_live: live_ms.is_some(),
            lease_left_ms: link
                .zip(shard)
                .and_then(|(link, shard)| leases::left_ms(link, shard as i32)),
            counts: slot
                .map(|slot| Counts::from(&slot.stats))
                .unwrap_or_default(),
            defect: open.and_then(|open| generator::check_suitable(&open, &layout).err()),
            rivals: rivals
                .filter_map(|(key, _)| catalog::database_name(key.database))
                .collect(),
        });
    }
    Ok(generators)
}

fn counters(link: Option<&Link>) -> Vec<Counter> {
    let slots = segment()
        .counters
        .all(|key| key.database == catalog::database());
    let in_use = slots.into_iter().filter_map(|(key, slot)| {
        let (in_hand, latest) = slot
            .chain
            .with(|chain| (chain.in_hand(&slot.cursor), chain.latest()));
        let is_current = match key.source {
            Source::Sequence(sequence) => link.is_none() && !catalog::is_dropped(sequence),
            Source::Link(id) => {
                link.is_some_and(|link| link.slot.id == id)
                    && (latest.is_some() || slot.wanted.load(Relaxed))
            }
        };
        is_current.then(|| Counter {
            name: key.name.as_str().into(),
            is_remote: link.is_some(),
            in_hand,
            reached: latest.map(|grant| (grant.range.last, grant.max_value)),
            has_gone_back: latest.is_some() && slot.has_gone_back.load(Relaxed),
            counts: Counts::from(&slot.stats),
        })
    });
    in_use.collect()
}

fn coordinator(link: &Link) -> Coordinator {
    let now_ms = monotonic_ms();
    let (contact, failure, refusals, lease_duration_ms) = link.slot.state.with(|state| {
        (
            state.contact,
            state.failure,
            state.refusals,
            state.lease_duration_ms,
        )
    });
    let mut failure = failure.map(|notice| notice.error());
    if failure.is_some()
        || contact.is_none_or(|contact| now_ms - contact.monotonic_ms > PROBE_AFTER_MS)
    {
        link.slot.hello_wanted.store(true, SeqCst);
        failure = link.wake().err().or(failure);
    }
    let exchanges = link.slot.exchanges.load(SeqCst);
    let mut refusals: Vec<_> = refusals.into_iter().flatten().collect();
    refusals.sort_by_key(|(_, notice)| exchanges.wrapping_sub(notice.exchange));
    // A coordinator that turns away even a greeting lacks the extension or a grant.
    let turned_away = refusals
        .iter()
        .find(|(topic, _)| *topic == Topic::Hello && contact.is_none());
    let own_shard = settings::shard_id()
        .map(|shard| shard as i32)
        .filter(|shard| settings::lease() && leases::left_ms(link, *shard).is_none());
    let denial = own_shard.and_then(|shard| {
        refusals
            .iter()
            .find(|(topic, _)| *topic == Topic::Lease(Subject::Shard(shard)))
    });
    let leases = segment()
        .leases
        .all(|key| key.link == link.slot.id)
        .into_iter()
        .filter(|(_, lease)| lease.is_wanted());
    Coordinator {
        server: link.server.clone(),
        contact: contact.map(|contact| (contact.about, contact.skew_ms)),
        failure: failure.or(turned_away.map(|(_, notice)| notice.error())),
        leases: leases
            .filter(|(_, lease)| lease.left_ms(now_ms).is_some() || lease.has_lapsed(now_ms))
            .map(|(key, lease)| (key.shard, lease.left_ms(now_ms)))
            .collect(),
        lease_duration_ms,
        denial: denial.map(|(_, notice)| notice.error()),
    }
}
