//! The coordinator's side of leases: deciding which holder may have which shard number.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{MAX_SKEW_MS, Reply, Request, handover_token};
use crate::error::{Code, Error, Result, within};
use crate::time::span;

/// The most that `idgen.lease_duration` allows: a day.
const MAX_DURATION_MS: i64 = 86_400_000;
/// The latest clock reading that a request may carry, in the year 10889. Sums then cannot overflow.
const MAX_TIME_MS: i64 = 1 << 48;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Held,
    Released,
    Revoked,
}

/// The lease record of one shard number. It is never deleted, since its watermark must be kept.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub shard_id: i32,
    pub holder: String,
    pub token: i64,
    pub run: i64,
    pub state: State,
    /// Whether the coordinator chose the number.
    pub picked: bool,
    /// When the lease expires, on the coordinator's clock.
    pub expires_ms: i64,
    /// The watermark at the time when this holder took the number over from the previous one.
    pub inherited_ms: i64,
    /// The watermark when the holder's present run began. The run knows nothing of earlier IDs, so
    /// its release cannot lower the watermark below this.
    pub settled_ms: i64,
    /// No holder has issued an ID for this number that is dated after this time.
    pub watermark_ms: i64,
}

impl Entry {
    fn belongs_to(&self, request: &Request) -> bool {
        self.is_held_by(request) || self.is_handed_over_to(request)
    }

    /// Returns whether the request has both the holder's name and its latest token. A copy of the
    /// holder's server may have the name or the tokens, but not both the name and the latest token.
    fn is_held_by(&self, request: &Request) -> bool {
        self.holder == request.holder
            && (self.token == request.new_token || request.tokens.contains(&self.token))
    }

    /// Returns whether the request comes from the holder's successor. A revocation applies only to
    /// the holder, so a successor does not inherit a revoked lease. It may take the number as any
    /// other database may.
    fn is_handed_over_to(&self, request: &Request) -> bool {
        self.state != State::Revoked && request.tokens.contains(&handover_token(self.run))
    }

    /// Returns the time that the requester's IDs would have to be dated after.
    fn watermark_for(&self, request: &Request) -> i64 {
        if self.belongs_to(request) {
            self.inherited_ms
        } else {
            self.watermark_ms
        }
    }

    fn is_live(&self, now_ms: i64) -> bool {
        self.state != State::Released && now_ms < self.expires_ms
    }
}

/// The lease records of one namespace, by shard number.
#[derive(Clone, Debug, Default)]
pub struct Registry(pub BTreeMap<i32, Entry>);

impl Registry {
    /// Applies a request and returns the reply. The caller may send the reply only once the changed
    /// entries are durable.
    pub fn serve(&mut self, request: &Request, now_ms: i64) -> Result<Reply> {
        within("duration_ms", request.duration_ms, 1, MAX_DURATION_MS)?;
        within("clock_ms", request.clock_ms, 0, MAX_TIME_MS)?;
        for entry in self.0.values_mut().filter(|it| it.belongs_to(request)) {
            if entry.run != request.run {
                (entry.run, entry.settled_ms) = (request.run, entry.watermark_ms);
            }
            // A request that comes twice must not release a number that was granted again since.
            if entry.token != request.new_token && request.release.contains(&entry.shard_id) {
                entry.state = State::Released;
                entry.expires_ms = entry.expires_ms.min(now_ms);
                let issued_through_ms = entry.watermark_ms.min(request.issued_through_ms);
                entry.watermark_ms = issued_through_ms.max(entry.settled_ms);
            }
            entry.token = request.new_token;
            entry.holder.clone_from(&request.holder);
        }
        let mut reply = Reply::default();
        if request.clock_ms > now_ms + MAX_SKEW_MS {
            reply.refusal = Some(clock_ahead(request.clock_ms - now_ms));
            return Ok(reply);
        }

        let from_ms = request
            .need_ms
            .clamp(request.clock_ms, now_ms + MAX_SKEW_MS);
        reply.bound_ms = from_ms + request.duration_ms;
        for &shard in &request.keep {
            match self.denial(shard, request, now_ms) {
                Some(error) => reply.denied.push((shard, error)),
                None => self.grant(shard, false, request, now_ms, &mut reply),
            }
        }
        if let Some(max_shard) = request.pick_up_to {
            let picked = self.pick(max_shard, request, now_ms);
            if let Ok(shard) = picked {
                self.grant(shard, true, request, now_ms, &mut reply);
            }
            reply.picked = Some(picked);
        }
        Ok(reply)
    }

    fn denial(&self, shard: i32, request: &Request, now_ms: i64) -> Option<Error> {
        let entry = self.0.get(&shard)?;
        match (entry.state, entry.belongs_to(request)) {
            (State::Revoked, true) => Some(
                Code::NOT_SET_UP
                    .error(format!("the lease on shard {shard} was revoked"))
                    .hint(format!("If this database is to have the number again, call shard_release({shard}) here first.")),
            ),
            (State::Held, false) if entry.is_live(now_ms) => Some(leased_to_another(entry, request, now_ms)),
            _ => None,
        }
    }

    /// Picks a shard number for the holder. Prefers a number that the holder can issue for at once:
    /// the one that was last picked for it, or else the lowest free one. If there is no such
    /// number, picks the one whose watermark the holder's clock will pass first.
    fn pick(&self, max_shard: i32, request: &Request, now_ms: i64) -> Result<i32> {
        let last = self
            .0
            .range(..=max_shard)
            .filter(|(_, entry)| entry.picked && entry.holder == request.holder)
            .filter(|(shard, _)| self.denial(**shard, request, now_ms).is_none())
            .max_by_key(|(_, entry)| entry.expires_ms)
            .map(|(shard, _)| *shard);
        let free = (0..=max_shard).filter(|shard| match self.0.get(shard) {
            Some(entry) => !entry.is_live(now_ms) && self.denial(*shard, request, now_ms).is_none(),
            None => true,
        });
        let mut waits: Vec<(i64, i32)> = Vec::new();
        for shard in last.into_iter().chain(free) {
            match self.0.get(&shard).map(|entry| entry.watermark_for(request)) {
                Some(watermark_ms) if watermark_ms > request.clock_ms => {
                    waits.push((watermark_ms, shard))
                }
                _ => return Ok(shard),
            }
        }
        if let Some((_, shard)) = waits.into_iter().min() {
            return Ok(shard);
        }
        Err(Code::NOT_SET_UP
            .error(format!("no shard number is free: all from 0 to {max_shard} are leased"))
            .hint("See idgen_leases on the coordinator. Release a number, or use a layout with more shard bits."))
    }

    fn grant(&mut self, shard: i32, picked: bool, request: &Request, now_ms: i64, to: &mut Reply) {
        let mut entry = Entry {
            shard_id: shard,
            holder: request.holder.clone(),
            token: request.new_token,
            run: request.run,
            state: State::Held,
            picked,
            expires_ms: now_ms + request.duration_ms,
            inherited_ms: 0,
            settled_ms: 0,
            watermark_ms: to.bound_ms.max(0),
        };
        if let Some(old) = self.0.get(&shard) {
            entry.picked |= old.picked && old.holder == request.holder;
            entry.watermark_ms = entry.watermark_ms.max(old.watermark_ms);
            // The number's latest holder has ceilings that keep it above its own IDs, so it need
            // not wait for the clock to pass the watermark. Anyone else must.
            if old.belongs_to(request) {
                entry.expires_ms = entry.expires_ms.max(old.expires_ms);
                entry.inherited_ms = old.inherited_ms;
                entry.settled_ms = old.settled_ms;
            } else {
                entry.inherited_ms = old.watermark_ms;
                entry.settled_ms = old.watermark_ms;
            }
        }
        to.granted.push((shard, entry.inherited_ms));
        self.0.insert(shard, entry);
    }

    /// Stops the holder from renewing, and lets another holder take the number at once. The
    /// watermark stays at the last bound that was granted. Returns whether the number was ever
    /// leased.
    pub fn revoke(&mut self, shard: i32) -> bool {
        let Some(entry) = self.0.get_mut(&shard) else {
            return false;
        };
        if entry.state == State::Held {
            entry.state = State::Revoked;
        }
        true
    }
}

fn leased_to_another(entry: &Entry, request: &Request, now_ms: i64) -> Error {
    let (shard, holder) = (entry.shard_id, &entry.holder);
    let left = span(entry.expires_ms - now_ms);
    let message = format!("shard {shard} is leased to \"{holder}\" for another {left}");
    let error = Code::NOT_SET_UP.error(message)
        .hint("Give this database a number of its own, or have the holder call shard_release(). If the holder is gone, wait.");
    if entry.holder == request.holder {
        return error.detail(
            "This server has that name too, but not the holder's token. A server that starts from a backup is a new holder.",
        );
    }
    error
}

fn clock_ahead(skew_ms: i64) -> Error {
    let (skew, limit) = (span(skew_ms), span(MAX_SKEW_MS));
    let message = format!(
        "this server's clock is {skew} ahead of the coordinator's, and {limit} is the limit"
    );
    let hint = "Set whichever clock is wrong. No lease is granted or renewed until then.";
    Code::CLOCK.error(message).hint(hint)
}
