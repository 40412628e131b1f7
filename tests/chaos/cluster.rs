//! The servers, the databases on them, and what each database hands out.

use harness::{Installation, Server};

use crate::pair::Pair;
use crate::{meddling, portable};

/// Two databases want this number, so that it changes hands.
pub const CONTESTED_SHARD: i32 = 500;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Number {
    Unleased(i32),
    Contested,
    Picked,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Database {
    /// Its place in [`Cluster::pairs`].
    pub pair: usize,
    pub name: &'static str,
    pub number: Number,
    pub is_own_coordinator: bool,
}

pub const DATABASES: [Database; 6] = [
    Database {
        pair: 1,
        name: "postgres",
        number: Number::Unleased(1000),
        is_own_coordinator: false,
    },
    Database {
        pair: 1,
        name: "second",
        // Only their server keeps these two apart.
        number: Number::Unleased(1000),
        is_own_coordinator: true,
    },
    Database {
        pair: 2,
        name: "postgres",
        number: Number::Contested,
        is_own_coordinator: false,
    },
    Database {
        pair: 2,
        name: "second",
        number: Number::Picked,
        is_own_coordinator: false,
    },
    Database {
        pair: 3,
        name: "postgres",
        number: Number::Picked,
        is_own_coordinator: false,
    },
    Database {
        pair: 3,
        name: "second",
        number: Number::Contested,
        is_own_coordinator: false,
    },
];

/// The IDs of one [`Source::pool`] must all differ within each [`Scope`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Source {
    DefaultGenerator,
    LayoutGenerator,
    NamedGenerator,
    /// It has the layout of [`Self::LayoutGenerator`].
    SecondNamedGenerator,
    /// Every database issues for the same three shards.
    Routed,
    Portable,
    RemoteCounter,
    LocalCounter,
}

impl Source {
    pub fn call(self) -> &'static str {
        match self {
            Self::DefaultGenerator | Self::Portable => "snowflake_next()",
            Self::LayoutGenerator => "snowflake_next_as('discord')",
            Self::NamedGenerator => "snowflake_nextval('tweets')",
            Self::SecondNamedGenerator => "snowflake_nextval('posts')",
            Self::Routed => {
                "snowflake_next_for(floor(random() * 3)::int, 'routed, shard=2, node=10, sequence=11')"
            }
            Self::RemoteCounter | Self::LocalCounter => "range_next('orders')",
        }
    }

    pub fn is_generator(self) -> bool {
        !matches!(self, Self::RemoteCounter | Self::LocalCounter)
    }

    /// Returns one source for all that have its layout.
    pub fn pool(self) -> Self {
        match self {
            Self::NamedGenerator => Self::DefaultGenerator,
            Self::SecondNamedGenerator => Self::LayoutGenerator,
            other => other,
        }
    }

    /// The shard in one of its IDs, if a database issues for several.
    pub fn shard_of(self, id: i64) -> i64 {
        if self == Self::Routed {
            id >> 21 & 3
        } else {
            0
        }
    }
}

/// Something that must work again once the faults have stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Service {
    pub source: Source,
    /// `None` for snowflakes of the contested number, which only one database can issue at a time.
    database: Option<Database>,
}

/// A set of IDs among which idgen promises no repeat.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scope {
    Cluster,
    UnleasedDatabase(&'static str),
    ServerRun(i64),
}

impl Service {
    /// Returns the database's name, if this is a generator of a database with no lease.
    pub fn unleased_database(self) -> Option<&'static str> {
        let database = self.database?;
        let is_unleased = matches!(database.number, Number::Unleased(_));
        (is_unleased && self.source.is_generator()).then_some(database.name)
    }

    /// The two unleased databases have one number. Each has its own ceiling, so only shared memory
    /// keeps their snowflakes apart, and nothing does across a restart with the clock behind.
    pub fn scopes(self, server_run: i64) -> Vec<Scope> {
        match self.unleased_database() {
            Some(name) => vec![Scope::UnleasedDatabase(name), Scope::ServerRun(server_run)],
            None => vec![Scope::Cluster],
        }
    }
}

pub const PORTABLE: Service = Service {
    source: Source::Portable,
    database: None,
};

impl Database {
    pub fn services(self) -> [Service; 6] {
        let issuer = (self.number != Number::Contested).then_some(self);
        let counter = if self.is_own_coordinator {
            Source::LocalCounter
        } else {
            Source::RemoteCounter
        };
        [
            (Source::DefaultGenerator, issuer),
            (Source::LayoutGenerator, issuer),
            (Source::NamedGenerator, issuer),
            (Source::SecondNamedGenerator, issuer),
            (Source::Routed, issuer),
            (counter, Some(self)),
        ]
        .map(|(source, database)| Service { source, database })
    }

    fn set_up(self, server: &Server, coordinator_hosts: &str) {
        let mut db = if self.name == "postgres" {
            server.db()
        } else {
            server.create_database(self.name, &[])
        };
        db.run("CREATE TABLE kept (id bigint); CREATE SEQUENCE tweets; SELECT snowflake_register('tweets')");
        db.run("CREATE SEQUENCE posts; SELECT snowflake_register('posts', 'discord')");
        db.run(meddling::SET_UP);
        let mut settings = match self.number {
            Number::Unleased(shard) => vec![format!("shard_id = {shard}")],
            Number::Contested => vec![format!("shard_id = {CONTESTED_SHARD}"), "lease = on".into()],
            Number::Picked => vec!["lease = on".into()],
        };
        if self.is_own_coordinator {
            db.run(CREATE_COUNTER);
        } else {
            db.run(&format!(
                "CREATE EXTENSION postgres_fdw;
                 CREATE SERVER hub FOREIGN DATA WRAPPER postgres_fdw
                     OPTIONS (host '{coordinator_hosts}', dbname 'postgres', target_session_attrs 'read-write');
                 CREATE USER MAPPING FOR PUBLIC SERVER hub OPTIONS (user 'postgres')"
            ));
            settings.push("coordinator = hub".into());
        }
        for setting in settings {
            db.run(&format!("ALTER DATABASE {} SET idgen.{setting}", self.name));
        }
    }
}

pub fn services() -> impl Iterator<Item = Service> {
    DATABASES
        .into_iter()
        .flat_map(Database::services)
        .chain([PORTABLE])
}

/// Small claims, so that they are frequent and an outage outlasts the values in hand.
const CREATE_COUNTER: &str = "SELECT range_create('orders', step => 100, max_claim => 10000)";

pub struct Cluster {
    /// The coordinator, and then the shards.
    pub pairs: Vec<Pair>,
    /// The folder of the pairs' addresses.
    _links: Box<dyn AsRef<std::path::Path>>,
}

impl Cluster {
    pub fn start() -> Self {
        let links = Installation::scratch();
        let coordinator = Pair::start("coordinator", links.path(), |server| {
            _ = server.db().run(CREATE_COUNTER)
        });
        let hosts = coordinator.hosts();
        let mut pairs = vec![coordinator];
        for name in ["unleased", "leased-a", "leased-b"] {
            let databases = DATABASES
                .into_iter()
                .filter(|database| database.pair == pairs.len());
            let pair = Pair::start(name, links.path(), |server| {
                databases.for_each(|it| it.set_up(server, &hosts));
                if pairs.len() == portable::PAIR {
                    portable::set_up(server);
                }
            });
            pairs.push(pair);
        }
        Self {
            pairs,
            _links: Box::new(links),
        }
    }
}
