-- Lets a swap check, as it runs, that the steps before it have run and the schema has not changed.

-- Returns a hash of a swap's statements, and of the names and types of its columns. It ignores the
-- order of the statements, because a dump and restore changes that of the foreign keys.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_hash(columns pg_attribute[], exchange text[])
    RETURNS text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN left(encode(sha256(convert_to(
        ARRAY(SELECT unnest(exchange) COLLATE "C" ORDER BY 1)::text
        || ARRAY(SELECT format('%s.%I %s', attrelid::regclass, attname, atttypid::regtype)
                        COLLATE "C"
                 FROM unnest(columns) ORDER BY 1)::text, 'UTF8')), 'hex'), 16);
END
$$;

-- Returns a hash of the statements that would swap these columns now, or NULL if something blocks
-- the swap. A swap may run days after it was planned, so it first compares this with the hash in
-- the plan. Otherwise it could drop an index, or restore a view or a grant, that has changed since.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_digest(tables regclass[], names name[])
    RETURNS text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off
    SET DateStyle = 'ISO, YMD' SET IntervalStyle = postgres SET TimeZone = 'UTC'
    SET extra_float_digits = 3 SET bytea_output = hex SET standard_conforming_strings = on
    SET quote_all_identifiers = off AS $$
DECLARE
    columns constant pg_attribute[] := ARRAY(
        WITH RECURSIVE family (member, name) AS (
            SELECT t::oid, n FROM unnest(tables, names) AS given (t, n)
            UNION
            SELECT inhrelid, name FROM family JOIN pg_inherits ON inhparent = member)
        SELECT a FROM family JOIN pg_attribute a ON (attrelid, attname) = (member, name));
BEGIN
    IF EXISTS (SELECT FROM @helpers@._idgen_plan_blockers(columns, true)) OR jsonb_exists_any(
        @helpers@._idgen_plan_routine_blockers(),
        ARRAY(SELECT 'reorder ' || attrelid FROM unnest(columns))) THEN
        RETURN NULL;
    END IF;
    RETURN @helpers@._idgen_plan_hash(
        columns,
        @helpers@._idgen_plan_exchange(columns, '{}'::oid[], '{}'::pg_attribute[]));
END
$$;

-- Returns true if each narrow column that holds a key's values is in one of `tables`, and has a
-- shadow. The key's swap calls this as it runs.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_widens_all(
    tbl regclass, key name, tables regclass[]) RETURNS boolean
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN NOT EXISTS (
        SELECT FROM unnest(@helpers@._idgen_plan_narrow(@helpers@._idgen_plan_holders(ARRAY(
            SELECT a FROM pg_attribute a WHERE (attrelid, attname) = (tbl, key))))) AS col
        WHERE attrelid <> ALL (tables) OR NOT (@helpers@._idgen_plan_shadow(col)).is_added);
END
$$;

-- Returns PL/pgSQL that raises an error unless the columns' shadows are filled and indexed.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_swap_checks(columns pg_attribute[]) RETURNS text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN concat(
        (SELECT @helpers@._idgen_plan_require(
             format('SELECT count(*) = %s FROM pg_constraint WHERE convalidated '
                    'AND (conrelid, conname) IN (%s)', count(*),
                    string_agg(format('(%L::regclass, %L)', tbl, proof), ', ')),
             'the new columns have not been filled and checked'::text)
         FROM @helpers@._idgen_plan_proofs(columns) HAVING count(*) > 0),
        (SELECT @helpers@._idgen_plan_require(
             format('SELECT count(*) = %s FROM pg_index WHERE indisvalid AND indexrelid IN (%s)',
                    count(*), string_agg(format('to_regclass(%L)', name), ', ')),
             'the new indexes have not been built'::text)
         FROM @helpers@._idgen_plan_new_indexes(columns) HAVING count(*) > 0));
END
$$;
