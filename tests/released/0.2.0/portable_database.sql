-- One of everything that a user could store with the portable edition of 0.2.0, or build on it. It
-- runs as the database's owner, and needs the role app and a shard number.

-- Every preset, and two more layouts than have a sequence of their own.
CREATE TABLE photo (
    id bigint PRIMARY KEY DEFAULT snowflake_next(),
    code text DEFAULT nanoid(),
    trace uuid DEFAULT idgen_uuidv7(),
    shard int GENERATED ALWAYS AS (shard_id_of(id)) STORED);
DO $$
DECLARE
    layout text;
BEGIN
    FOR layout IN
        SELECT unnest('{instagram,twitter,discord,pgedge,sonyflake,sonyflake_v1,mastodon,js53}'::text[])
        UNION ALL
        SELECT 'twitter, epoch=' || year || '-01-01' FROM generate_series(2001, 2010) AS year
    LOOP
        EXECUTE format('ALTER TABLE photo ADD %1$I bigint DEFAULT snowflake_next_as(%1$L)', layout);
    END LOOP;
END
$$;
CREATE INDEX ON photo (timestamp_of(id));
INSERT INTO photo SELECT FROM generate_series(1, 3);

CREATE VIEW recent AS SELECT i.* FROM photo, id_inspect(id::text) AS i WHERE created_between(id, '2025-01-01', 'infinity');

GRANT EXECUTE ON FUNCTION snowflake_next(bigint) TO app;
REVOKE EXECUTE ON FUNCTION ulid_at(timestamptz) FROM PUBLIC;
