//! A backend's view of the leases that its database holds.

use std::rc::Rc;
use std::sync::atomic::Ordering::*;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::catalog;
use super::clock::{self, monotonic_ms};
use super::link::{Failure, Link};
use super::local::Local;
use super::shared::{LeaseKey, Pinned, Topic, segment};
use super::{report, settings};
use crate::ids::error::{Code, Error, Result};
use crate::ids::lease::{Lease, MAX_SKEW_MS, Subject};
use crate::ids::snowflake::Layout;
use crate::ids::time::span;

struct Cache {
    /// The number last used, which spares most calls the look-up.
    recent: Option<Rc<Held>>,
    by_shard: FxHashMap<i64, Rc<Held>>,
}

static CACHE: Local<Cache> = Local::new(Cache {
    recent: None,
    by_shard: FxHashMap::with_hasher(FxBuildHasher),
});

pub(super) fn forget() {
    CACHE.with(|cache| {
        cache.recent = None;
        cache.by_shard.clear();
    });
}

/// A number that this database holds or wants.
pub struct Held {
    pub lease: Pinned<Lease>,
    shard: i64,
    link: Rc<Link>,
}

pub(super) fn slot(link: u32, shard: i32) -> Result<Pinned<Lease>> {
    let is_idle = |_: &LeaseKey, lease: &Lease| !lease.is_wanted() && !lease.is_releasing();
    segment().leases.get(
        "leased shard numbers",
        &LeaseKey { link, shard },
        |_| true,
        is_idle,
    )
}

/// Runs `work` if this backend knows the lease on `shard`, or else on the picked number.
#[inline(always)]
pub(super) fn with_cached<T>(
    shard: Option<i64>,
    work: impl FnOnce(i64, &Held) -> Option<T>,
) -> Option<T> {
    CACHE.with(
        #[inline(always)]
        |cache| {
            let mut held = cache.recent.as_deref()?;
            let shard = shard.or_else(|| held.link.slot.wishes.picked().map(i64::from))?;
            if held.shard != shard {
                held = cache.by_shard.get(&shard)?;
            }
            work(shard, held)
        },
    )
}

/// Runs `work` with the lease on `shard`, or else on a number up to `max_shard` that the
/// coordinator picks. The lease may not be open yet; [`Held::renew`] waits for that.
pub(super) fn with_lease<T>(
    shard: Option<i64>,
    max_shard: i64,
    work: impl Fn(i64, &Held) -> Result<T>,
) -> Result<T> {
    let link = link()?;
    let attempt = |shard: i64| {
        let held = Held::get(&link, shard)?;
        // If the worker has died, this is what keeps the deadline and brings the worker back.
        held.lease.expire(monotonic_ms());
        if link.slot.state.with(|state| state.worker.is_none()) {
            link.wake().ok();
        }
        work(shard, &held)
    };
    if let Some(shard) = shard {
        return attempt(shard);
    }
    let picked = pick(&link, max_shard)?;
    match attempt(picked) {
        // The number went to another holder while we were cut off.
        Err(_) if link.slot.wishes.picked().map(i64::from) != Some(picked) => {
            attempt(pick(&link, max_shard)?)
        }
        result => result,
    }
}

fn pick(link: &Link, max_shard: i64) -> Result<i64> {
    let wishes = &link.slot.wishes;
    let picked = link.wait(Topic::Lease(Subject::Pick), false, || {
        wishes.picked().or_else(|| {
            wishes.want_any_up_to(max_shard.min(Layout::DEFAULT.max_shard()) as i32);
            link.slot.leases_wanted.store(true, SeqCst);
            None
        })
    });
    match i64::from(picked.map_err(|failure| no_lease("a shard number", failure))?) {
        shard if shard <= max_shard => Ok(shard),
        shard => Err(Code::NOT_SET_UP
            .error(format!("the leased shard number {shard} does not fit the layout, whose highest is {max_shard}"))
            .hint(format!(
                "Give the generator a number of its own, or call shard_release({shard}) to have a lower one picked."
            ))),
    }
}

fn link() -> Result<Rc<Link>> {
    Link::current()?.ok_or_else(no_coordinator)
}

impl Held {
    fn get(link: &Rc<Link>, shard: i64) -> Result<Rc<Self>> {
        let cached = CACHE.with(|cache| cache.by_shard.get(&shard).cloned());
        let held = match cached.filter(|held| Rc::ptr_eq(&held.link, link)) {
            Some(held) => held,
            None => Rc::new(Self {
                lease: slot(link.slot.id, shard as i32)?,
                shard,
                link: link.clone(),
            }),
        };
        CACHE.with(|cache| {
            cache.by_shard.insert(shard, held.clone());
            cache.recent = Some(held.clone());
        });
        Ok(held)
    }

    /// Waits until the lease reaches as far as `at_ms`.
    pub(super) fn renew(&self, at_ms: i64, is_picked: bool) -> Result<()> {
        let lead_ms = at_ms - clock::now_ms();
        // The limit is counted from the coordinator's clock, which may be ahead of ours.
        let behind_ms = self
            .link
            .slot
            .state
            .with(|state| state.contact)
            .map_or(0, |contact| (-contact.skew_ms).max(0));
        if lead_ms > behind_ms + MAX_SKEW_MS + settings::lease_duration_ms() {
            return Err(Code::CLOCK
                .error(format!(
                    "the next snowflake is {} ahead of the clock, which is more than a lease can cover",
                    span(lead_ms)
                ))
                .hint("Wait for the clock, or if it was once ahead, call snowflake_rewind()."));
        }
        let renewed = self.link.wait(
            Topic::Lease(Subject::Shard(self.shard as i32)),
            false,
            || {
                if self.lease.permit.bound_ms() >= at_ms {
                    return Some(Ok(()));
                }
                // A picked number that is lost is not asked for again, or we might end up with two.
                if !is_picked {
                    self.lease.want();
                } else if self.link.slot.wishes.picked() != Some(self.shard as i32) {
                    return Some(Err(Code::NOT_SET_UP
                        .error(format!("the lease on shard {} was lost", self.shard))));
                }
                self.link.slot.wishes.need(at_ms);
                self.link.slot.leases_wanted.store(true, SeqCst);
                None
            },
        );
        renewed.map_err(|failure| no_lease(&format!("shard {}", self.shard), failure))?
    }
}

/// The number that the coordinator picked for this database, while its lease lasts.
pub fn picked() -> Result<Option<i64>> {
    let Some(link) = Link::current()? else {
        return Ok(None);
    };
    let picked = link
        .slot
        .wishes
        .picked()
        .filter(|shard| left_ms(&link, *shard).is_some());
    Ok(picked.map(i64::from))
}

pub(super) fn left_ms(link: &Link, shard: i32) -> Option<i64> {
    segment()
        .leases
        .find(&LeaseKey {
            link: link.slot.id,
            shard,
        })?
        .left_ms(monotonic_ms())
}

/// Stops issuing for a number at once, and hands it back if the coordinator can be reached.
pub fn release(shard: i32) -> Result<()> {
    let link = link()?;
    let lease = slot(link.slot.id, shard)?;
    lease.release();
    let released = link.wait(Topic::Lease(Subject::Shard(shard)), false, || {
        lease
            .is_releasing()
            .then(|| link.slot.leases_wanted.store(true, SeqCst))
            .is_none()
            .then_some(())
    });
    if let (Err(failure), true) = (released, lease.is_releasing()) {
        let why = match failure {
            Failure::Refused(error) => error.message.clone(),
            Failure::Silent(why) => why,
        };
        let warning = Code::WARNING.error(format!(
            "shard {shard} is closed here, but could not be handed back yet"
        ));
        report::warn(
            warning
                .detail(why)
                .hint("The worker keeps trying. Failing that, the lease runs out."),
        );
    }
    Ok(())
}

fn no_lease(what: &str, failure: Failure) -> Error {
    match failure {
        Failure::Refused(error) => error,
        Failure::Silent(why) => Code::NOT_SET_UP
            .error(format!("could not get a lease on {what}"))
            .detail(why)
            .hint("Snowflakes resume by themselves once the coordinator answers."),
    }
}

pub(super) fn no_coordinator() -> Error {
    let database = catalog::quote(&catalog::database_name(catalog::database()).unwrap_or_default());
    Code::NOT_SET_UP
        .error("leases need idgen.coordinator, which is not set")
        .detail("A copy of this database would lease from itself.")
        .hint(format!("Run ALTER DATABASE {database} SET idgen.coordinator = a foreign server's name. A coordinator may name itself."))
}
