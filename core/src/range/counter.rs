//! The coordinator's side of a counter: cutting ranges from the counter's sequence.

use serde::{Deserialize, Serialize};

use super::Range;
use crate::error::{Code, Error, Result, quoted, within};
use crate::sequence::Sequence;

#[derive(Clone, Debug)]
pub struct Counter {
    pub name: String,
    pub max_value: i64,
    pub step: i64,
    pub max_claim: i64,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Size {
    /// An application's claim, refused if over `max_claim`.
    Exactly(i64),
    /// A shard's claim: rounded up to whole steps and capped at `max_claim`. `above` is the highest
    /// value that the shard has received.
    About { values: u64, above: Option<i64> },
}

/// A claimed range, with the counter's settings, from which the shard sizes its next claim.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Grant {
    pub range: Range,
    pub step: u64,
    pub max_claim: u64,
    pub max_value: i64,
}

impl Counter {
    /// Claims the next range. The claim is durable when this returns, and no rollback undoes it.
    pub fn claim(&self, sequence: &mut impl Sequence, size: Size) -> Result<Grant> {
        let (step, max_claim) = (self.step as u64, self.max_claim as u64);
        let (values, above) = match size {
            Size::Exactly(values) => (within("size", values, 1, self.max_claim)? as u64, None),
            Size::About { values, above } => {
                let in_whole_steps = values.clamp(1, max_claim).next_multiple_of(step);
                (in_whole_steps.min(max_claim), above)
            }
        };
        let mut claimed: Result<Range> = Ok(Range::default());
        sequence.update(|found| {
            let used = found.used();
            claimed = match above {
                // Refuse without moving the sequence. Otherwise the shard's retries would raise the
                // counter past `above`, and it would then be granted other shards' old ranges.
                Some(received) if used < received => Err(gone_back(&self.name, used + 1, received)),
                _ if used >= self.max_value => Err(self.used_up()),
                _ => Ok(Range {
                    first: used + 1,
                    last: used.saturating_add_unsigned(values).min(self.max_value),
                }),
            };
            claimed.as_ref().ok().map(|range| range.last)
        });
        let range = claimed?;
        sequence.make_durable()?;
        Ok(Grant {
            range,
            step,
            max_claim,
            max_value: self.max_value,
        })
    }

    /// Makes every later range start above `past`, durably.
    pub fn advance(&self, sequence: &mut impl Sequence, past: i64) -> Result<()> {
        if past > self.max_value {
            let (name, highest) = (quoted(&self.name), self.max_value);
            let message = format!("{past} is above the max_value of counter {name}, {highest}");
            let hint = "Raise max_value with range_alter() first.";
            return Err(Code::OUT_OF_RANGE.error(message).hint(hint));
        }
        // Write even if the counter is already past it, since that value may not be durable yet.
        sequence.update(|it| (it.is_called || past > it.used()).then_some(it.used().max(past)));
        sequence.make_durable()
    }

    fn used_up(&self) -> Error {
        Code::USED_UP
            .error(format!("counter {} has reached its max_value, {}", quoted(&self.name), self.max_value))
            .hint(
                "Widen the columns that use it if need be, and raise max_value with range_alter() on the coordinator.",
            )
    }
}

/// Shards recognise this error by its message, so no release may reword it.
fn gone_back_message(name: &str) -> String {
    format!("counter {} has gone back", quoted(name))
}

pub(super) fn is_gone_back(name: &str, error: &Error) -> bool {
    error.code == Code::NOT_SET_UP && error.message == gone_back_message(name)
}

pub(super) fn gone_back_under_ledger(name: &str, offered: i64, recorded: i64) -> Error {
    gone_back(name, offered, recorded).detail(format!(
        "Its next value is {offered}, but its ledger has values up to {recorded}."
    ))
}

pub(super) fn gone_back(name: &str, offered: i64, received: i64) -> Error {
    Code::NOT_SET_UP
        .error(gone_back_message(name))
        .detail(format!("The coordinator's next value is {offered}, but this database has had values up to {received}."))
        .hint("Find the highest value that any shard or application has had, and pass it to range_advance() on the coordinator.")
}
