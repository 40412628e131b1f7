//! Reading IDs, and finding rows by them.

mod pasted;
mod prefixed;
mod refusals;
mod shard_ops;
mod time_conditions;
mod time_conditions_in_use;
mod vectors;

use harness::{Db, Edition, Server};

fn in_both_editions(check: impl Fn(Edition, &mut Db)) {
    for edition in Edition::BOTH {
        println!("{edition:?}");
        check(edition, &mut edition.start(Server::builder()).owner());
    }
}
