-- One of everything that 0.3.0 added to what a user could store, or build on.
CREATE TABLE comment (
    id bigint PRIMARY KEY DEFAULT snowflake_next_for(200),
    wide bigint DEFAULT snowflake_next_for(3, 'routed, shard=8, node=10'),
    node int GENERATED ALWAYS AS (node_of(id)) STORED,
    link text GENERATED ALWAYS AS (prefixed_id('comment', id)) STORED,
    trace text DEFAULT typeid('trace') CHECK (id_is_valid(trace, 'typeid')));
CREATE INDEX ON comment (typeid_decode('trace', trace));
INSERT INTO comment SELECT FROM generate_series(1, 3);

CREATE VIEW linked AS SELECT id FROM comment WHERE prefixed_id_decode('comment', link) = id;
CREATE VIEW to_widen AS SELECT * FROM idgen_widening_plan() UNION ALL SELECT * FROM idgen_abort_plan();

REVOKE EXECUTE ON FUNCTION snowflake_next_for(bigint, text) FROM PUBLIC;
