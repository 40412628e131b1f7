-- Makes a database a router for postgres_fdw. Its tables hold no rows, and are partitioned by `shard`.
CREATE EXTENSION postgres_fdw;

-- Sends the shards from `first` to `last` to a server, in place of those that it had. A new server gets
-- a user mapping for the caller, and is reached in the database `dbname`.
CREATE PROCEDURE route(server text, host text, first int, last int, dbname text DEFAULT current_database())
    LANGUAGE plpgsql SET client_min_messages = warning AS $$
DECLARE
    parents constant name[] := ARRAY(
        SELECT relname FROM pg_partitioned_table JOIN pg_class ON oid = partrelid
        WHERE pg_get_partkeydef(oid) = 'RANGE (shard)' ORDER BY oid);
    parent name;
BEGIN
    -- Queries lock a table before its partitions, so we do too.
    EXECUTE (SELECT 'LOCK TABLE ' || string_agg(format('ONLY %I', name), ', ') FROM unnest(parents) AS name);
    -- With `extensions`, a condition that calls idgen's functions runs on the server.
    EXECUTE format('CREATE SERVER IF NOT EXISTS %I FOREIGN DATA WRAPPER postgres_fdw
                    OPTIONS (host %L, dbname %L, extensions %L)', server, host, dbname, 'idgen');
    EXECUTE format('CREATE USER MAPPING IF NOT EXISTS FOR CURRENT_USER SERVER %I OPTIONS (user %L)', server, current_user);
    FOREACH parent IN ARRAY parents LOOP
        EXECUTE format('DROP FOREIGN TABLE IF EXISTS %I', parent || '_' || server);
        EXECUTE format(
            'CREATE FOREIGN TABLE %I PARTITION OF %I FOR VALUES FROM (%s) TO (%s) SERVER %I OPTIONS (table_name %L)',
            parent || '_' || server, parent, first, last + 1, server, parent);
    END LOOP;
END
$$;
