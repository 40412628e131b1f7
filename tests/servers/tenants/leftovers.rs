//! A generator that is gone troubles no later holder of its shard.

use harness::Server;

use crate::support::calls::NEXT;
use crate::support::roles::tenant;
use crate::support::sharded::{coordinator, leasing, shard_of};

#[test]
fn a_generator_that_was_advanced_and_dropped_does_not_hold_up_the_next_holder() {
    let hq = coordinator(Server::builder());
    let shards = [0; 2].map(|_| shard_of(leasing(5, 600), &[hq.host()]));
    let last = shards[0].db().id(NEXT);
    tenant(&shards[0]).run(
        "CREATE SEQUENCE s; SELECT snowflake_register('s');
         SELECT snowflake_advance(snowflake_min('2050-01-01'), 's'); DROP SEQUENCE s",
    );
    shards[0].db().run("SELECT shard_release(5)");
    let mut successor = shards[1].db();
    assert!(successor.run("SET idgen.max_clock_wait = 0").id(NEXT) > last);
}
