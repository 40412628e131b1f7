-- Functions that tell whether Citus manages a table. They also work in a database without Citus.

-- Returns true if a table's rows are stored on other nodes, or its defaults may be evaluated there.
CREATE OR REPLACE FUNCTION @helpers@._idgen_is_distributed(relation oid) RETURNS boolean
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF to_regclass('pg_catalog.pg_dist_partition') IS NULL THEN
        RETURN false;
    END IF;
    RETURN EXISTS (SELECT FROM pg_catalog.pg_dist_partition WHERE logicalrelid = relation);
END
$$;

-- Returns true for the column by which Citus distributes a table. Citus refuses to alter it.
CREATE OR REPLACE FUNCTION @helpers@._idgen_is_distribution_column(col pg_attribute) RETURNS boolean
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT @helpers@._idgen_is_distributed(col.attrelid) THEN
        RETURN false;
    END IF;
    RETURN EXISTS (SELECT FROM pg_catalog.pg_dist_partition
                   WHERE logicalrelid = col.attrelid
                     AND strpos(partkey, format(' :varattno %s ', col.attnum)) > 0);
END
$$;

-- Returns true if a relation is a Citus shard. Citus's own test would wait for the relation's lock.
CREATE OR REPLACE FUNCTION @helpers@._idgen_is_citus_shard(relation oid) RETURNS boolean
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF to_regclass('pg_catalog.pg_dist_shard') IS NULL THEN
        RETURN false;
    END IF;
    RETURN EXISTS (
        SELECT FROM pg_class c JOIN pg_catalog.pg_dist_shard
          ON shardid = substring(relname::text, '_([0-9]{1,18})$')::bigint
        JOIN pg_class parent ON parent.oid = logicalrelid
        -- Citus shortens a long name, but keeps its start.
        WHERE c.oid = relation AND c.relnamespace = parent.relnamespace
          AND starts_with(c.relname, left(parent.relname, 12)));
END
$$;

-- Returns a hint to copy the table, for cases where undistribute_table() does not help. That
-- function rejects a table with an identity column, and leaves a sequence that cannot be widened.
CREATE OR REPLACE FUNCTION @helpers@._idgen_citus_copy_hint(tbl regclass) RETURNS text
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
RETURN format('Make a new table with (LIKE %s INCLUDING ALL EXCLUDING IDENTITY), set its types and '
              'defaults, distribute it, and copy the rows there.', tbl);

CREATE OR REPLACE FUNCTION @helpers@._idgen_check_undistributed(tbl regclass, why text)
    RETURNS void
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF @helpers@._idgen_is_distributed(tbl::oid) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('table %s is distributed by Citus', tbl),
            DETAIL = why,
            HINT = CASE
                WHEN EXISTS (SELECT FROM pg_attribute
                             WHERE attrelid = tbl AND attidentity <> '' AND NOT attisdropped)
                THEN @helpers@._idgen_citus_copy_hint(tbl)
                ELSE format('Run SELECT undistribute_table(%L) first.', tbl) END;
    END IF;
END
$$;
