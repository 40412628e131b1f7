//! An idle connection holds nothing that others need.

mod slow {
    use harness::{Db, Server};

    use crate::support::bulk::{repeat, without_fsync};

    #[test]
    fn idle_connections_that_have_used_every_counter_slot_leave_them_to_others() {
        const CONNECTIONS: usize = 256;
        let settings = "max_connections = 300";
        let server = without_fsync(Server::builder().set(settings)).start();
        let create = "PERFORM range_create('c' || n)";
        repeat(&mut server.db(), CONNECTIONS * 8, create);
        let _idle: Vec<Db> = (0..CONNECTIONS)
            .map(|at| {
                let mut db = server.db();
                db.run(&format!(
                    "SELECT range_next('c' || {at} * 8 + n % 8 + 1) FROM generate_series(0, 23) AS n"
                ));
                db
            })
            .collect();
        let mut other = server.create_database("other", &[]);
        other
            .run("SELECT range_create('c')")
            .holds("range_next('c') = 1");
    }
}
