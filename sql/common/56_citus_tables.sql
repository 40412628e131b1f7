-- What Citus has made of a table, where the database has Citus.

-- Whether its rows lie on other nodes, or its defaults may be evaluated there.
CREATE OR REPLACE FUNCTION @extschema@._idgen_is_distributed(relation oid) RETURNS boolean
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF to_regclass('pg_catalog.pg_dist_partition') IS NULL THEN
        RETURN false;
    END IF;
    RETURN EXISTS (SELECT FROM pg_catalog.pg_dist_partition WHERE logicalrelid = relation);
END
$$;

-- Whether it holds a part of such a table. Citus's own test would wait for the table's lock.
CREATE OR REPLACE FUNCTION @extschema@._idgen_is_citus_shard(relation oid) RETURNS boolean
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF to_regclass('pg_catalog.pg_dist_shard') IS NULL THEN
        RETURN false;
    END IF;
    RETURN EXISTS (
        SELECT FROM pg_class c JOIN pg_catalog.pg_dist_shard
          ON shardid = substring(relname::text, '_([0-9]{1,18})$')::bigint
        WHERE c.oid = relation);
END
$$;

-- For when undistribute_table() is no way out: it refuses a table that has an identity, and leaves
-- a sequence that cannot be widened.
CREATE OR REPLACE FUNCTION @extschema@._idgen_way_out_of_citus(tbl regclass) RETURNS text
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
RETURN format('Make a new table with (LIKE %s INCLUDING ALL EXCLUDING IDENTITY), set its types and '
              'defaults, distribute it, and copy the rows there.', tbl);

CREATE OR REPLACE FUNCTION @extschema@._idgen_check_undistributed(tbl regclass, why text)
    RETURNS void
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF @extschema@._idgen_is_distributed(tbl::oid) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('table %s is distributed by Citus', tbl),
            DETAIL = why,
            HINT = CASE
                WHEN EXISTS (SELECT FROM pg_attribute
                             WHERE attrelid = tbl AND attidentity <> '' AND NOT attisdropped)
                THEN @extschema@._idgen_way_out_of_citus(tbl)
                ELSE format('Run SELECT undistribute_table(%L) first.', tbl) END;
    END IF;
END
$$;
