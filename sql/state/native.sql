-- The native edition's tables and sequences.
--
-- pg_dump does not dump their contents directly; see dumps/native.sql. Columns that refer to a
-- sequence have type oid, since logical replication would fail on a regclass value that does not
-- exist on the subscriber.

-- The ceiling of the layouts idgen and routed: no ID that has been issued in them is above it.
CREATE SEQUENCE _idgen.ceiling AS bigint MINVALUE 0;

CREATE TABLE _idgen.generators (
    seq      oid PRIMARY KEY,
    layout   text NOT NULL,  -- in canonical form
    shard_id int             -- NULL means that it uses idgen.shard_id
);

-- A counter's last allocated value is stored in its sequence, so that a rollback cannot lower it.
CREATE TABLE _idgen.counters (
    namespace  text COLLATE "C",
    name       text COLLATE "C",
    seq        oid NOT NULL UNIQUE,
    min_value  bigint NOT NULL,
    max_value  bigint NOT NULL,
    step       int NOT NULL,
    max_claim  bigint NOT NULL,
    datacenter int,
    -- Every new range starts above this. A restore sets it, since the dump's setval() runs later
    -- and could lower the sequence.
    floor      bigint,
    PRIMARY KEY (namespace, name)
);

-- Each counter's latest ranges. It is incomplete: a claim that rolled back leaves no row.
CREATE TABLE _idgen.ledger (
    seq        oid NOT NULL,
    first_id   bigint NOT NULL,
    last_id    bigint NOT NULL,
    holder     text NOT NULL,
    claimed_at timestamptz NOT NULL
);
CREATE INDEX ledger_order ON _idgen.ledger (seq, first_id);
ALTER TABLE _idgen.ledger REPLICA IDENTITY FULL;

-- The columns are those of `Entry` in core/src/lease/registry.rs. Times are Unix milliseconds.
CREATE TABLE _idgen.leases (
    namespace    text COLLATE "C",
    shard_id     int,
    holder       text COLLATE "C" NOT NULL,
    token        bigint NOT NULL,
    run          bigint NOT NULL,
    state        text NOT NULL CHECK (state IN ('held', 'released', 'revoked')),
    picked       boolean NOT NULL,
    expires_ms   bigint NOT NULL,
    inherited_ms bigint NOT NULL,
    settled_ms   bigint NOT NULL,
    watermark_ms bigint NOT NULL,
    PRIMARY KEY (namespace, shard_id)
) WITH (fillfactor = 50);
CREATE INDEX leases_holder ON _idgen.leases (namespace, holder);
CREATE INDEX leases_run ON _idgen.leases (namespace, run);

-- A server writes this at shutdown, so that a promoted standby can take over its leases; see
-- src/coordinator/handover.rs. The value proves that all earlier WAL has been replayed, so it must
-- never be dumped.
CREATE SEQUENCE _idgen.handover AS bigint MINVALUE 0;
