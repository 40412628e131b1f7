CREATE EXTENSION idgen;
ALTER DATABASE photos SET idgen.shard_id = 5;
\connect photos
CREATE TABLE photo (id bigint PRIMARY KEY DEFAULT snowflake_next(),
                    public_id text UNIQUE DEFAULT nanoid(12, '0123456789abcdefghijklmnopqrstuvwxyz'),
                    trace uuid DEFAULT uuidv7());
INSERT INTO photo DEFAULT VALUES RETURNING id, shard_id_of(id), timestamp_of(id);
SELECT public_id, trace, timestamp_of(trace) FROM photo;
