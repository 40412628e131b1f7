-- What idgen stores. The update script has a file of its own in place of this one.

-- Its value is the ceiling of snowflake_next(): no ID that has been issued is above it.
CREATE SEQUENCE @extschema@._idgen_ceiling AS bigint MINVALUE 0;
SELECT pg_extension_config_dump('@extschema@._idgen_ceiling', '');

CREATE TABLE @extschema@._idgen_generators (
    seq      regclass PRIMARY KEY,
    layout   text NOT NULL,  -- in canonical form
    shard_id int             -- NULL follows idgen.shard_id
);
SELECT pg_extension_config_dump('@extschema@._idgen_generators',
    'WHERE EXISTS (SELECT FROM pg_catalog.pg_sequence WHERE seqrelid = seq)');

-- How far a counter has been handed out is kept in its sequence, which no rollback takes back. The
-- sequence is no member of the extension, so that pg_dump dumps it like any other.
CREATE TABLE @extschema@._idgen_counters (
    namespace  text COLLATE "C",
    name       text COLLATE "C",
    seq        regclass NOT NULL UNIQUE,
    min_value  bigint NOT NULL,
    max_value  bigint NOT NULL,
    step       int NOT NULL,
    max_claim  bigint NOT NULL,
    datacenter int,
    PRIMARY KEY (namespace, name)
);
SELECT pg_extension_config_dump('@extschema@._idgen_counters',
    'WHERE EXISTS (SELECT FROM pg_catalog.pg_sequence WHERE seqrelid = seq)');

-- A record and not the truth: it lacks the claims whose transactions rolled back.
CREATE TABLE @extschema@._idgen_ledger (
    seq        regclass NOT NULL,
    first_id   bigint NOT NULL,
    last_id    bigint NOT NULL,
    holder     text NOT NULL,
    claimed_at timestamptz NOT NULL
);
CREATE INDEX _idgen_ledger_order ON @extschema@._idgen_ledger (seq, first_id);
ALTER TABLE @extschema@._idgen_ledger REPLICA IDENTITY FULL;
SELECT pg_extension_config_dump('@extschema@._idgen_ledger',
    'WHERE EXISTS (SELECT FROM pg_catalog.pg_sequence WHERE seqrelid = seq)');

-- The columns are those of `Entry` in src/ids/lease/registry.rs. Times are Unix milliseconds.
CREATE TABLE @extschema@._idgen_leases (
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
CREATE INDEX _idgen_leases_holder ON @extschema@._idgen_leases (namespace, holder);
SELECT pg_extension_config_dump('@extschema@._idgen_leases', '');
