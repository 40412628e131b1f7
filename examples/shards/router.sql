-- The router: it holds no rows, and has no shard number, so it can read IDs but never generate one.
CREATE EXTENSION idgen;
CREATE EXTENSION postgres_fdw;

-- With snowflake_shard_ops, the partition of remainder n holds the IDs of shard n.
CREATE TABLE account (id bigint NOT NULL, name text NOT NULL)
    PARTITION BY HASH (id snowflake_shard_ops);
CREATE TABLE photo (id bigint NOT NULL, owner_id bigint NOT NULL, caption text NOT NULL)
    PARTITION BY HASH (id snowflake_shard_ops);
CREATE TABLE next_id (shard int NOT NULL, id bigint NOT NULL)
    PARTITION BY LIST (shard);

CREATE PROCEDURE attach_shard(shard int, host text) LANGUAGE plpgsql AS $$
DECLARE
    server text := 'shard_' || shard;
    parent text;
BEGIN
    EXECUTE format('CREATE SERVER %I FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host %L, dbname %L)',
                   server, host, server);
    EXECUTE format('CREATE USER MAPPING FOR CURRENT_USER SERVER %I OPTIONS (user %L)', server, current_user);
    FOREACH parent IN ARRAY '{account, photo, next_id}'::text[] LOOP
        EXECUTE format(
            'CREATE FOREIGN TABLE %I PARTITION OF %I FOR VALUES %s SERVER %I OPTIONS (table_name %L)',
            parent || '_' || shard, parent,
            CASE parent WHEN 'next_id' THEN format('IN (%s)', shard)
                        ELSE format('WITH (MODULUS 8, REMAINDER %s)', shard) END,
            server, parent);
    END LOOP;
END
$$;

CREATE FUNCTION new_id(on_shard int) RETURNS bigint LANGUAGE sql AS $$
    SELECT id FROM next_id WHERE shard = on_shard
$$;

-- A name's hash picks the shard, so the shard's UNIQUE (name) holds for the whole application.
CREATE FUNCTION sign_up(name text) RETURNS bigint LANGUAGE sql AS $$
    INSERT INTO account VALUES (new_id(get_byte(sha256(convert_to(name, 'UTF8')), 0) % 8), name) RETURNING id
$$;

-- The photo's ID comes from its owner's shard, and that ID routes the row there.
CREATE FUNCTION upload(owner_id bigint, caption text) RETURNS bigint LANGUAGE sql AS $$
    INSERT INTO photo VALUES (new_id(shard_id_of(owner_id)), owner_id, caption) RETURNING id
$$;
