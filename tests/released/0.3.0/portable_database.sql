-- One of everything that the portable edition of 0.3.0 added to what a user could store.
CREATE TABLE comment (
    id bigint PRIMARY KEY DEFAULT snowflake_next_for(200),
    wide bigint DEFAULT snowflake_next_for(3, 'routed, shard=8, node=10'),
    slow bigint DEFAULT snowflake_next_as('js53, unit=100ms, sequence=4'),
    node int GENERATED ALWAYS AS (node_of(id)) STORED,
    link text GENERATED ALWAYS AS (prefixed_id('comment', id)) STORED,
    trace text DEFAULT typeid('trace') CHECK (id_is_valid(trace, 'typeid')));
CREATE INDEX ON comment (typeid_decode('trace', trace));
INSERT INTO comment SELECT FROM generate_series(1, 3);
