-- A router for postgres_fdw. It holds no rows, and issues the IDs under a number of its own.
CREATE EXTENSION postgres_fdw;

-- The keys are on the servers: a table with foreign partitions can have none.
CREATE TABLE account (shard int, id bigint, name text) PARTITION BY RANGE (shard);
CREATE TABLE photo (shard int, id bigint, owner_id bigint, caption text) PARTITION BY RANGE (shard);

-- Sends the shards from `first` to `last` to a server, in place of those that it had.
CREATE PROCEDURE route(server text, host text, first int, last int)
    LANGUAGE plpgsql SET lock_timeout = '10s' AS $$
DECLARE
    parent text;
BEGIN
    -- Queries lock a table before its partition. DROP SERVER does the reverse, and would deadlock with them.
    LOCK TABLE ONLY account, ONLY photo;
    EXECUTE format('DROP SERVER IF EXISTS %I CASCADE', server);
    EXECUTE format('CREATE SERVER %I FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host %L, dbname %L)',
                   server, host, 'postgres');
    EXECUTE format('CREATE USER MAPPING FOR CURRENT_USER SERVER %I OPTIONS (user %L)', server, current_user);
    FOREACH parent IN ARRAY '{account, photo}'::text[] LOOP
        EXECUTE format(
            'CREATE FOREIGN TABLE %I PARTITION OF %I FOR VALUES FROM (%s) TO (%s) SERVER %I OPTIONS (table_name %L)',
            parent || '_' || server, parent, first, last + 1, server, parent);
    END LOOP;
END
$$;
