//! Finding out whether a link's database still has a reason for it.
//!
//! The worker is in no database, and so cannot see an extension, a foreign server or a setting go.
//! It has a second worker connect and look, which takes a few milliseconds. One runs at a time.

use pgrx::bgworkers::BackgroundWorker;

use crate::coordinator::{handover, route};
use crate::ids::error::Result;
use crate::ids::lock::Lock;
use crate::pg::clock::monotonic_ms;
use crate::pg::process::{self, export_worker};
use crate::pg::{catalog, events, spi};
use crate::shared::{LinkKey, LinkSlot, Verdict, segment};

/// A review that has not ended in this time is taken for lost.
const GIVE_UP_MS: i64 = 60_000;

export_worker!(idgen_review_main => run);

/// False if another review is under way. With no worker slot free, this one is simply left out.
pub fn launch(link: u32) -> bool {
    let now_ms = monotonic_ms();
    let is_our_turn = segment()
        .worker
        .with(|state| match state.review_launched_ms.get() {
            Some(at_ms) if now_ms - at_ms < GIVE_UP_MS => false,
            _ => {
                state.review_launched_ms.set(now_ms);
                true
            }
        });
    let start = || process::launch_worker("idgen review", "idgen_review_main", link);
    if is_our_turn && !BackgroundWorker::transaction(start) {
        end_turn();
    }
    is_our_turn
}

fn end_turn() {
    segment()
        .worker
        .with(|state| state.review_launched_ms.clear());
}

fn run(link: u32) {
    process::start_brief_worker();
    let links = &segment().links;
    events::on_exit(end_turn);
    let Some((key, link)) = links.each(|_| true).find(|(_, found)| found.id == link) else {
        return;
    };
    // The worker counts the pins to tell whether a connection uses the link.
    let link = link.into_unpinned();
    process::connect_worker(key.database);
    let verdict = BackgroundWorker::transaction(std::panic::AssertUnwindSafe(|| {
        judge(&key, &*link.pin()?).ok()
    }));
    if let (Some(verdict), Some(link)) = (verdict, link.pin()) {
        link.state.with(|state| state.verdict.set(verdict));
    }
}

fn judge(key: &LinkKey, link: &LinkSlot) -> Result<Verdict> {
    if catalog::extension(crate::extension_schema::EXTENSION).is_none() {
        return Ok(Verdict::Gone);
    }
    let Some((name, route)) = route::to(key.server) else {
        return Ok(Verdict::Gone);
    };
    // A host or a password may have changed while no connection was looking.
    route::publish(link, &route);
    // And ALTER SEQUENCE, or making the extension anew, moves the sequence.
    handover::publish(link);

    let parameters = [name.as_str().into(), key.namespace.as_str().into()];
    let mut verdicts = spi::run_as(
        catalog::user(),
        include_str!("review.sql"),
        &parameters,
        |row| {
            Ok(match (row.get(c"is_named"), row.get(c"is_leasing")) {
                (false, _) => Verdict::NotConfigured,
                (true, false) => Verdict::RangesOnly,
                (true, true) => Verdict::Configured,
            })
        },
    )?;
    Ok(verdicts.remove(0))
}
