-- The state that 0.1.0 had too. The update script has a file of its own in place of this one.
--
-- pg_dump takes none of it directly; see 54_dumps.sql. A sequence is named by a plain oid, since
-- logical replication would stop at a regclass that the subscriber does not have.

-- Its value is the ceiling of snowflake_next(): no ID that has been issued is above it.
CREATE SEQUENCE _idgen.ceiling AS bigint MINVALUE 0;

CREATE TABLE _idgen.generators (
    seq      oid PRIMARY KEY,
    layout   text NOT NULL,  -- in canonical form
    shard_id int             -- NULL follows idgen.shard_id
);

-- How far a counter has been handed out is kept in its sequence, which no rollback takes back.
CREATE TABLE _idgen.counters (
    namespace  text COLLATE "C",
    name       text COLLATE "C",
    seq        oid NOT NULL UNIQUE,
    min_value  bigint NOT NULL,
    max_value  bigint NOT NULL,
    step       int NOT NULL,
    max_claim  bigint NOT NULL,
    datacenter int,
    PRIMARY KEY (namespace, name)
);

-- A record and not the truth: it lacks the claims whose transactions rolled back.
CREATE TABLE _idgen.ledger (
    seq        oid NOT NULL,
    first_id   bigint NOT NULL,
    last_id    bigint NOT NULL,
    holder     text NOT NULL,
    claimed_at timestamptz NOT NULL
);
CREATE INDEX ledger_order ON _idgen.ledger (seq, first_id);
ALTER TABLE _idgen.ledger REPLICA IDENTITY FULL;

-- The columns are those of `Entry` in src/ids/lease/registry.rs. Times are Unix milliseconds.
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
