//! A Citus cluster of real servers, which reach each other by their sockets' folders.

use harness::{Builder, Db, Release, Server, wait_until};

fn builder() -> Builder {
    Server::builder().set(
        "shared_preload_libraries = citus
         wal_level = logical
         citus.node_conninfo = ''
         citus.shard_count = 6",
    )
}

/// A server with Citus and no idgen, that is in no cluster yet.
pub fn node() -> Server {
    node_from(builder())
}

fn node_from(builder: Builder) -> Server {
    let mut server = builder.init();
    server.append(
        "postgresql.conf",
        &format!("citus.local_hostname = '{}'", server.host()),
    );
    server.start();
    server.db().run("CREATE EXTENSION citus");
    server
}

pub struct Cluster {
    pub coordinator: Server,
    pub workers: Vec<Server>,
}

impl Cluster {
    /// Two workers, and `CREATE EXTENSION idgen` on the coordinator.
    pub fn start() -> Self {
        Self::of(node)
    }

    /// The same, with an earlier release of idgen on every node.
    pub fn of_release(release: &Release) -> Self {
        Self::of(|| node_from(builder().release(release)))
    }

    fn of(node: impl Fn() -> Server) -> Self {
        let mut cluster = Self {
            coordinator: node(),
            workers: Vec::new(),
        };
        let host = cluster.coordinator.host();
        cluster.db().run(&format!(
            "SELECT citus_set_coordinator_host('{host}', 5432)"
        ));
        cluster.add(node());
        cluster.add(node());
        cluster.db().run("CREATE EXTENSION idgen");
        cluster
    }

    pub fn db(&self) -> Db {
        self.coordinator.db()
    }

    pub fn nodes(&self) -> impl Iterator<Item = &Server> {
        [&self.coordinator].into_iter().chain(&self.workers)
    }

    pub fn add_worker(&mut self) {
        self.add(node());
    }

    fn add(&mut self, worker: Server) {
        self.db()
            .run(&format!("SELECT citus_add_node('{}', 5432)", worker.host()));
        self.workers.push(worker);
    }

    /// Promotes a physical copy of the first worker to a worker of its own.
    pub fn promote_a_clone(&mut self) {
        let original = &self.workers[0];
        let mut clone = builder().copy_of(original, &["-R"]);
        // Citus looks for the clone among its original's standbys by its host's name.
        let host = clone.host().to_owned();
        clone.append(
            "postgresql.conf",
            &format!("citus.local_hostname = '{host}'\ncluster_name = '{host}'"),
        );
        clone.restart();
        wait_until("the clone to stream", || {
            original.db().one(&format!(
                "SELECT count(*) = 1 FROM pg_stat_replication WHERE state = 'streaming' AND application_name = '{host}'"
            ))
        });
        let mut db = self.db();
        let id = db.text(&format!(
            "SELECT citus_add_clone_node('{}', 5432, '{}', 5432)",
            clone.host(),
            original.host()
        ));
        db.run(&format!("SELECT citus_promote_clone_and_rebalance({id})"));
        self.workers.push(clone);
    }
}
