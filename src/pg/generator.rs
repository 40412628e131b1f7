//! A backend's view of a snowflake generator: a sequence, its layout, and its guard.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::atomic::Ordering::*;

use pgrx::pg_sys::{self, Oid};
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::Deserialize;

use super::call::Call;
use super::catalog::{self, Home, relation_name};
use super::hooks::{self, Tallied};
use super::leases::{self, Held};
use super::local::Local;
use super::sequence::{Open, Reserved};
use super::shared::{GeneratorKey, GeneratorSlot, Pinned, segment};
use super::wait::{self, Reason};
use super::{clock, settings, transaction};
use crate::ids::error::{Code, Error, Result};
use crate::ids::lease::Permit;
use crate::ids::snowflake::{self, Event, Host, Layout};

/// The generator behind `snowflake_next()`, and the named ones by their sequences.
static OWN: Local<Option<Rc<Generator>>> = Local::new(None);
static NAMED: Local<FxHashMap<Oid, Rc<Generator>>> =
    Local::new(FxHashMap::with_hasher(FxBuildHasher));

pub(super) fn forget(sequence: Option<Oid>) {
    OWN.with(|own| own.take_if(|own| sequence.is_none_or(|sequence| own.sequence == sequence)));
    NAMED.with(|named| match sequence {
        Some(sequence) => drop(named.remove(&sequence)),
        None => named.clear(),
    });
}

pub(super) fn forget_privileges() {
    NAMED.with(|named| {
        named
            .values()
            .for_each(|generator| generator.allowed.set(Oid::INVALID))
    });
}

/// A row of `_idgen_generators`.
#[derive(Clone, Copy)]
pub struct Registration {
    pub sequence: Oid,
    pub layout: Layout,
    /// `None` follows `idgen.shard_id`.
    pub shard: Option<i32>,
}

impl Registration {
    /// Those for one sequence, or all of them. The extension's own comes first, and needs no row.
    pub fn load(home: Home, sequence: Option<Oid>) -> Result<Vec<Self>> {
        #[derive(Deserialize)]
        struct Row(u32, String, Option<i32>);

        let own = Self {
            sequence: home.own_sequence()?,
            layout: Layout::DEFAULT,
            shard: None,
        };
        const SELECT: &str = "SELECT json_agg(json_build_array(seq::oid::bigint, layout, shard_id)) FROM @home@._idgen_generators";
        let (mut all, rows): (Vec<Self>, Option<Vec<Row>>) = match sequence {
            Some(sequence) if sequence == own.sequence => return Ok(vec![own]),
            Some(sequence) => (
                vec![],
                home.query(
                    &format!("{SELECT} WHERE seq = $1::oid"),
                    &[&u32::from(sequence).to_string()],
                )?,
            ),
            None => (vec![own], home.query(SELECT, &[])?),
        };
        for Row(sequence, layout, shard) in rows.unwrap_or_default() {
            all.push(Self {
                sequence: sequence.into(),
                layout: Layout::parse(&layout)?,
                shard,
            });
        }
        Ok(all)
    }

    pub(super) fn key(&self) -> GeneratorKey {
        GeneratorKey {
            database: catalog::database(),
            sequence: self.sequence,
            layout: self.layout,
        }
    }
}

/// Refuses a sequence that could not keep a ceiling in `layout`.
pub fn check_suitable(sequence: &Open, layout: &Layout) -> Result<()> {
    let definition = sequence.definition()?;
    let (problem, change) = match sequence.persistence() {
        pg_sys::RELPERSISTENCE_TEMP => ("is temporary", None),
        pg_sys::RELPERSISTENCE_UNLOGGED => ("is unlogged", Some("SET LOGGED")),
        _ if definition.increment < 0 => {
            ("counts down", Some("AS bigint INCREMENT BY 1 NO MAXVALUE"))
        }
        _ if definition.type_oid != pg_sys::INT8OID || definition.max_value < layout.max_id() => {
            ("is too narrow", Some("AS bigint NO MAXVALUE"))
        }
        _ => return Ok(()),
    };
    let name = relation_name(sequence.oid());
    Err(Code::NOT_SET_UP
        .error(format!(
            "sequence {name} {problem}, and cannot be a generator"
        ))
        .detail(format!(
            "A generator's sequence must outlive a crash, and count up to {}.",
            layout.max_id()
        ))
        .hint(
            change.map_or("Create an ordinary sequence.".into(), |change| {
                format!("Run ALTER SEQUENCE {name} {change}.")
            }),
        ))
}

pub struct Generator {
    slot: Pinned<GeneratorSlot>,
    layout: Layout,
    has_default_layout: bool,
    spare_units: u64,
    shard: Option<i32>,
    sequence: Oid,
    /// The role last found to have USAGE.
    allowed: Cell<Oid>,
    unreported: Cell<u64>,
    is_in_burst: Cell<bool>,
}

impl Tallied for Generator {
    fn unreported(&self) -> &Cell<u64> {
        &self.unreported
    }

    fn report(&self, issued: u64) {
        self.slot.stats.issued.fetch_add(issued, Relaxed);
    }
}

/// The next ID of the extension's own generator, for `shard` or else the database's.
#[inline(always)]
pub fn next_own(call: &Call, shard: Option<i64>) -> Result<i64> {
    #[cold]
    fn slowly(call: &Call, shard: Option<i64>) -> Result<i64> {
        OWN.with(|own| own.clone())
            .map_or_else(|| Generator::attach(call, None), Ok)?
            .next(call, shard)
    }
    OWN.with(
        #[inline(always)]
        |own| own.as_ref()?.try_next(&Layout::DEFAULT, shard),
    )
    .map_or_else(|| slowly(call, shard), Ok)
}

/// The same for a named generator, whose own shard comes before the database's.
#[inline(always)]
pub fn next_named(call: &Call, sequence: Oid, shard: Option<i64>) -> Result<i64> {
    let user = catalog::user();
    let id = NAMED.with(
        #[inline(always)]
        |named| {
            let generator = named
                .get(&sequence)
                .filter(|generator| generator.allowed.get() == user)?;
            let shard = shard.or(generator.shard.map(i64::from));
            if generator.has_default_layout {
                generator.try_next(&Layout::DEFAULT, shard)
            } else {
                generator.try_next(&generator.layout, shard)
            }
        },
    );
    id.map_or_else(|| Generator::admit(call, sequence)?.next(call, shard), Ok)
}

impl Generator {
    /// For a caller with USAGE on the sequence.
    #[cold]
    fn admit(call: &Call, sequence: Oid) -> Result<Rc<Self>> {
        catalog::check_usage(sequence)?;
        let cached = NAMED.with(|named| named.get(&sequence).cloned());
        let generator = cached.map_or_else(|| Self::attach(call, Some(sequence)), Ok)?;
        // Again, since a REVOKE may have come in while we waited for the sequence.
        catalog::check_usage(sequence)?;
        generator.allowed.set(catalog::user());
        Ok(generator)
    }

    /// Finds a generator's guard, and checks that its block still rests on its sequence. That
    /// catches DDL on the sequence, and a database made anew with a dropped one's OID.
    #[cold]
    pub fn attach(call: &Call, named: Option<Oid>) -> Result<Rc<Self>> {
        transaction::check_not_parallel();
        let (home, generators) = (call.home(), &segment().generators);
        let sequence = named.map_or_else(|| home.own_sequence(), Ok)?;
        let open = Open::new(sequence)?;
        let registration = Registration::load(home, Some(sequence))?
            .pop()
            .ok_or_else(|| unregistered(sequence))?;
        let layout = registration.layout;
        check_suitable(&open, &layout)?;

        let is_dead = |key: &GeneratorKey| {
            if key.database == catalog::database() {
                catalog::is_dropped(key.sequence)
            } else {
                catalog::database_name(key.database).is_none()
            }
        };
        let slot = generators.get("generators", &registration.key(), is_dead, |key, slot| {
            segment()
                .evicted_through_ms
                .fetch_max(slot.guard.position_ms(&key.layout).unwrap_or(0), AcqRel);
            true
        })?;
        let rules = snowflake::Generator {
            guard: &slot.guard,
            layout: &layout,
        };
        if !rules.rests_on(open.read().last_value) {
            rules.reconcile(Open::new(sequence)?.reserved()?);
        }
        let spare_units = rules.spare_units();
        let generator = Rc::new(Self {
            slot,
            layout,
            spare_units,
            shard: registration.shard,
            sequence,
            allowed: Cell::new(Oid::INVALID),
            unreported: Cell::new(0),
            is_in_burst: Cell::new(false),
            has_default_layout: layout == Layout::DEFAULT,
        });
        // Cached while the sequence is still locked, so that no change to it goes unheard.
        match named {
            Some(_) => drop(NAMED.with(|named| named.insert(sequence, generator.clone()))),
            None => OWN.with(|own| *own = Some(generator.clone())),
        }
        Ok(generator)
    }

    pub fn rules(&self) -> snowflake::Generator<'_> {
        snowflake::Generator {
            guard: &self.slot.guard,
            layout: &self.layout,
        }
    }

    pub fn lock(&self) -> Result<Reserved> {
        Open::new(self.sequence)?.reserved()
    }

    /// The hot path: `None` if anything stands in the way. `layout` is this generator's, passed so
    /// that a constant one compiles to constants.
    #[inline(always)]
    fn try_next(self: &Rc<Self>, layout: &Layout, shard: Option<i64>) -> Option<i64> {
        let shard = shard.or(settings::shard_id());
        if settings::lease() {
            leases::with_cached(
                shard,
                #[inline(always)]
                |shard, held| self.take(layout, shard, Some(&held.lease.permit)),
            )
        } else {
            self.take(layout, shard?, None)
        }
    }

    #[inline(always)]
    fn take(self: &Rc<Self>, layout: &Layout, shard: i64, permit: Option<&Permit>) -> Option<i64> {
        if shard as u64 > layout.max_shard() as u64 {
            return None;
        }
        // While a burst keeps the guard well ahead, the clock has no say in the ID, and only limits
        // the lead. A reading that is a little old does that as well, erring on the safe side.
        let next_ms = self.slot.guard.next_ms(layout);
        let is_ahead = |now_ms: &i64| next_ms - now_ms > clock::COARSE_LAG_MS;
        let coarse_ms = self
            .is_in_burst
            .get()
            .then(clock::coarse_ms)
            .filter(is_ahead);
        let now_ms = coarse_ms.unwrap_or_else(|| {
            let now_ms = clock::now_ms();
            self.is_in_burst.set(is_ahead(&now_ms));
            now_ms
        });
        let tick = self
            .slot
            .guard
            .take(
                layout,
                now_ms,
                settings::clock_rule().max_lead_ms,
                self.spare_units,
                permit,
            )
            .ok()?;
        hooks::tally(self);
        Some(layout.id(tick, shard))
    }

    /// Does whatever it takes: checks, waits, reserves, leases.
    #[cold]
    fn next(self: &Rc<Self>, call: &Call, shard: Option<i64>) -> Result<i64> {
        let shard = shard.or(self.shard.map(i64::from)).or(settings::shard_id());
        let origin = match shard {
            None => Origin::Picked,
            _ if shard == self.shard.map(i64::from) && shard != settings::shard_id() => {
                Origin::Registered
            }
            _ => Origin::Given,
        };
        let shard = shard
            .map(|shard| self.layout.check_shard(shard))
            .transpose()?;
        let issue = |shard: i64, held: Option<&Held>| {
            let permit = held.map(|held| &held.lease.permit);
            let tick = self.rules().next(
                &mut Caller {
                    generator: self,
                    call,
                    held,
                    origin,
                },
                settings::clock_rule(),
                permit,
            )?;
            self.slot.unleased_shard.store(
                if held.is_some() {
                    0
                } else {
                    (shard as i32).wrapping_add(1)
                },
                Relaxed,
            );
            Ok(self.layout.id(tick, shard))
        };
        let result = match shard {
            _ if settings::lease() => {
                leases::with_lease(shard, self.layout.max_shard(), |shard, held| {
                    issue(shard, Some(held))
                })
            }
            Some(shard) => issue(shard, None),
            None => Err(no_shard()),
        };
        result
            .inspect(|_| hooks::tally(self))
            .inspect_err(|_| self.slot.stats.count(Event::Refusal))
    }
}

/// Who chose a call's shard.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    /// An administrator, by a setting or by granting the overload that takes one.
    Given,
    /// The sequence's owner.
    Registered,
    /// The coordinator.
    Picked,
}

struct Caller<'a> {
    generator: &'a Generator,
    call: &'a Call,
    held: Option<&'a Held>,
    origin: Origin,
}

impl Host for Caller<'_> {
    type Sequence = Reserved;

    fn clock_ms(&self) -> i64 {
        clock::now_ms()
    }

    fn monotonic_ms(&self) -> i64 {
        clock::monotonic_ms()
    }

    fn sleep(&mut self, ms: i64) {
        // No longer at a time, so that a clock that is put right ends the wait.
        const MAX_SLEEP_MS: i64 = 100;
        wait::sleep(Reason::Clock, ms.min(MAX_SLEEP_MS));
    }

    fn lock(&mut self, wait: bool) -> Result<Option<Reserved>> {
        let Generator {
            sequence, layout, ..
        } = self.generator;
        let open = if wait {
            Some(Open::new(*sequence)?)
        } else {
            Open::without_waiting(*sequence)?
        };
        let Some(open) = open else { return Ok(None) };
        check_suitable(&open, layout)?;
        open.reserve(wait)
    }

    fn lease(&mut self, at_ms: i64) -> Result<()> {
        if self.origin == Origin::Registered {
            check_owner_may_lease(self.call.home(), self.generator.sequence)?;
        }
        self.count(Event::Wait);
        self.held.map_or(Ok(()), |held| {
            held.renew(at_ms, self.origin == Origin::Picked)
        })
    }

    fn count(&mut self, event: Event) {
        self.generator.slot.stats.count(event);
    }
}

/// Anyone can own a sequence and register it for any shard, but may not thereby take a lease.
fn check_owner_may_lease(home: Home, sequence: Oid) -> Result<()> {
    const MAY: &str = "SELECT to_json(has_function_privilege(relowner, $2, 'EXECUTE')) FROM pg_class WHERE oid = $1::oid";
    let function = format!("{}.snowflake_nextval(regclass, bigint)", home.quoted_name());
    if home.query(MAY, &[&u32::from(sequence).to_string(), &function])? == Some(true) {
        return Ok(());
    }
    Err(Code::PERMISSION
        .error(format!("permission denied to lease the shard of generator {}", relation_name(sequence)))
        .hint("Run GRANT EXECUTE ON FUNCTION snowflake_nextval(regclass, bigint) TO the sequence's owner."))
}

fn unregistered(sequence: Oid) -> Error {
    let name = relation_name(sequence);
    Code::NOT_SET_UP
        .error(format!("sequence {name} is not registered as a generator"))
        .hint(format!(
            "Run SELECT snowflake_register('{}'), with the layout that its IDs have.",
            name.replace('\'', "''")
        ))
}

pub(super) fn no_shard() -> Error {
    let database = catalog::quote(&catalog::database_name(catalog::database()).unwrap_or_default());
    Code::NOT_SET_UP.error("idgen.shard_id is not set").hint(format!(
        "Run ALTER DATABASE {database} SET idgen.shard_id = N, with a number from 0 to 8191 that no other database uses, and reconnect."
    ))
}
