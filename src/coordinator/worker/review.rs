//! Checking whether a link's database still needs it.
//!
//! The worker is connected to no database, so it cannot see that an extension, a foreign server or
//! a setting was removed. It starts a second worker that connects and checks, which takes a few
//! milliseconds. One review runs at a time.

use std::panic::AssertUnwindSafe;

use idgen_core::error::Result;
use idgen_core::lock::Lock;
use pgrx::bgworkers::BackgroundWorker;

use crate::coordinator::{handover, route};
use crate::pg::clock::monotonic_ms;
use crate::pg::process::{self, export_worker};
use crate::pg::{catalog, events, spi};
use crate::shared::{LinkKey, LinkSlot, ReviewResult, segment};

/// A review that has not ended in this time is assumed to have failed.
const REVIEW_TIMEOUT_MS: i64 = 60_000;

export_worker!(idgen_review_main => run);

/// Starts a review of a link. Returns false if another review is under way. If no worker slot is
/// free, the review is skipped, and the result is still true.
pub fn launch(link: u32) -> bool {
    let now_ms = monotonic_ms();
    let may_launch = segment().worker.with(|state| {
        let launched_ms = &mut state.review_launched_ms;
        let is_under_way = launched_ms.is_some_and(|at_ms| now_ms - at_ms < REVIEW_TIMEOUT_MS);
        if !is_under_way {
            *launched_ms = Some(now_ms);
        }
        !is_under_way
    });
    let start = || process::launch_worker("idgen review", "idgen_review_main", link);
    if may_launch && !BackgroundWorker::transaction(start) {
        mark_finished();
    }
    may_launch
}

fn mark_finished() {
    segment().worker.with(|it| it.review_launched_ms = None);
}

fn run(link: u32) {
    process::start_short_lived_worker();
    let links = &segment().links;
    events::EXIT.subscribe(mark_finished);
    let Some((key, link)) = links.each(|_| true).find(|(_, found)| found.id == link) else {
        return;
    };
    // Unpin the link, because the worker counts its pins to tell whether a connection uses it.
    let unpinned = link.unpinned();
    drop(link);
    process::connect_worker(key.database);
    let check = AssertUnwindSafe(|| check_link(&key, &*unpinned.pin()?).ok());
    if let (Some(result), Some(link)) = (BackgroundWorker::transaction(check), unpinned.pin()) {
        link.state.with(|state| state.review_result = Some(result));
    }
}

fn check_link(key: &LinkKey, link: &LinkSlot) -> Result<ReviewResult> {
    if catalog::extension(crate::extension::EXTENSION).is_none() {
        return Ok(ReviewResult::Gone);
    }
    let Some((name, route)) = route::for_server(key.server) else {
        return Ok(ReviewResult::Gone);
    };
    // A host or a password may have changed since a connection last published the route.
    route::publish(link, &route);
    // ALTER SEQUENCE, or creating the extension again, gives the handover sequence a new file.
    handover::publish(link);

    let parameters = [name.as_str().into(), key.namespace.as_str().into()];
    let sql = include_str!("review.sql");
    let mut results = spi::run_as(catalog::user(), sql, &parameters, |row| {
        Ok(match (row.get(c"is_named"), row.get(c"is_leasing")) {
            (false, _) => ReviewResult::NotConfigured,
            (true, false) => ReviewResult::RangesOnly,
            (true, true) => ReviewResult::Configured,
        })
    })?;
    Ok(results.remove(0))
}
