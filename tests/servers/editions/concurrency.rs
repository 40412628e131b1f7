//! Many connections on one generator, in both editions.

use harness::{Db, Edition, Server, assert_distinct};

use crate::support::editions::GENERATORS;
use crate::support::load::under_load;

mod slow {
    use super::*;

    #[test]
    fn many_connections_under_cancels_and_terminations_get_distinct_rising_ids() {
        for edition in Edition::BOTH {
            let server = edition.start(Server::builder());
            for next in GENERATORS {
                let clients: Vec<Db> = (0..6).map(|_| server.connect("postgres", "app")).collect();
                let mut admin = server.db();
                let ids = under_load(clients, next, || {
                    for round in 0..150 {
                        let signal = if round % 50 == 25 {
                            "pg_terminate_backend"
                        } else {
                            "pg_cancel_backend"
                        };
                        admin.run(&format!(
                        "SELECT {signal}(pid), pg_sleep(0.01)
                         FROM (SELECT pid FROM pg_stat_activity WHERE usename = 'app' ORDER BY random() LIMIT 1) AS one"
                    ));
                    }
                });
                // Each statement gave 200.
                assert!(ids.chunks(200).all(|ids| ids.is_sorted()), "{edition:?}");
                assert!(server.owner().id(next) > *ids.iter().max().unwrap());
                assert_distinct(ids);
            }
        }
    }
}
