-- Finds what a migration plan covers: the tables, their keys, and the keys' columns.
--
-- A column is narrow if its type cannot hold every bigint. To adopt a key is to give it a snowflake
-- default. A shadow is the wide column that an online plan adds beside a narrow one, and the swap
-- is the step that replaces the narrow column with its shadow.
--
-- In all of plan/, `holders` are the columns that hold the keys' values, and `columns` are the
-- narrow columns to widen, including those of partitions. A function that unnests such an array
-- must not have a SQL-standard body. Such a body would be stored with the list of pg_attribute's
-- columns, which differs between versions, so pg_upgrade would fail.

-- Returns the name for an object that exists only while a plan runs, shortened with a hash if it is
-- too long. The name is deterministic, so that a later plan can find the object.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_name(prefix text, subject text) RETURNS text
    LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    result text := prefix || subject;
BEGIN
    IF octet_length(result) <= 63 THEN
        RETURN result;
    END IF;
    result := left(result, 50);
    WHILE octet_length(result) > 50 LOOP
        result := left(result, -1);
    END LOOP;
    RETURN result || '_' || left(encode(sha256(convert_to(subject, 'UTF8')), 'hex'), 12);
END
$$;

-- Returns the names of a narrow column's shadow, and of the shadow's trigger, trigger function and
-- check constraints. `is_added` is true if the trigger exists. Triggers fire in name order, so ours
-- starts with a tilde, to fire after the user's.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_shadow(col pg_attribute,
    OUT shadow text, OUT copy_trigger text, OUT copy_function text,
    OUT equal_check text, OUT filled_check text, OUT is_added boolean)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    subject constant text := col.attname;
BEGIN
    shadow := @helpers@._idgen_plan_name('idgen_new_'::text, subject);
    copy_trigger := @helpers@._idgen_plan_name('~idgen_copy_'::text, subject);
    equal_check := @helpers@._idgen_plan_name('idgen_new_equal_'::text, subject);
    filled_check := @helpers@._idgen_plan_name('idgen_new_filled_'::text, subject);
    SELECT tgfoid::regprocedure::text INTO copy_function
    FROM pg_trigger WHERE tgrelid = col.attrelid AND tgname = copy_trigger::name;
    is_added := FOUND;
    IF NOT is_added THEN
        SELECT format('%s.%I()', relnamespace::regnamespace,
                      @helpers@._idgen_plan_name('idgen_copy_'::text, relname || '.' || subject))
        INTO copy_function FROM pg_class WHERE oid = col.attrelid;
    END IF;
END
$$;

-- Returns the type that a narrow column is widened to.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_wide_type(col pg_attribute) RETURNS text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    base record := @helpers@._idgen_base_type(col.atttypid, col.atttypmod);
    scale constant int := (base.modifier - 4) & 2047;
BEGIN
    -- A numeric column cannot have a foreign key to a bigint one, so a numeric key stays numeric.
    RETURN CASE base.type WHEN 'numeric'::regtype THEN format('numeric(%s,%s)', 19 + scale, scale)
                          ELSE 'bigint' END;
END
$$;

-- Returns a table and its parents at every level, each with its distance from the table.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_ancestors(tbl oid)
    RETURNS TABLE (ancestor oid, distance int)
    LANGUAGE plpgsql STABLE ROWS 2 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    WITH RECURSIVE above (member, steps) AS (
        SELECT tbl, 0
        UNION
        SELECT inhparent, steps + 1 FROM above JOIN pg_inherits ON inhrelid = member)
    TABLE above;
END
$$;

-- Returns how many levels of parents a partition or child table has; 0 if it has no parent.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_level(tbl oid) RETURNS int
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (SELECT coalesce(max(distance) + 1, 0)
            FROM pg_inherits, @helpers@._idgen_plan_ancestors(inhparent) WHERE inhrelid = tbl);
END
$$;

-- Returns the columns' numbers by table, as a JSON object. A plan may have thousands of columns,
-- and this lets it find those of one table without reading them all.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_by_table(columns pg_attribute[]) RETURNS jsonb
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (SELECT coalesce(jsonb_object_agg(attrelid, places), '{}') FROM (
        SELECT attrelid, jsonb_agg(attnum) AS places FROM unnest(columns) GROUP BY attrelid) AS t);
END
$$;

-- Returns the columns that a result of _idgen_plan_by_table() has in these tables.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_columns_in(by_table jsonb, tables oid[])
    RETURNS pg_attribute[]
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN ARRAY(SELECT a FROM pg_attribute a
                 WHERE attrelid = ANY (tables) AND by_table -> attrelid::text @> to_jsonb(attnum)
                 ORDER BY attrelid, attnum);
END
$$;

-- Returns where a column's values come from. `source` is serial, identity, ours (one of idgen's
-- snowflake functions), other (a function that may be a third-party generator), or NULL. `layout`
-- is set only if `source` is ours, and `sequence` is then that of a named generator.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_source(col pg_attribute,
    OUT source text, OUT sequence regclass, OUT layout text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    expression text;
    called record;
BEGIN
    IF col.attidentity <> '' THEN
        source := 'identity';
        sequence := pg_get_serial_sequence(col.attrelid::regclass::text, col.attname);
        RETURN;
    ELSIF NOT col.atthasdef OR col.attgenerated <> '' THEN
        RETURN;
    END IF;
    SELECT pg_get_expr(adbin, 0), (
        SELECT min(seqrelid) FROM pg_depend JOIN pg_sequence ON seqrelid = refobjid
        WHERE (classid, objid, refclassid) = (a.tableoid, a.oid, 'pg_class'::regclass))
    INTO expression, sequence FROM pg_attrdef a WHERE (adrelid, adnum) = (col.attrelid, col.attnum);
    -- This is the usual default, and it is much quicker to compare than to parse.
    IF expression = format('nextval(%L::regclass)', sequence) THEN
        source := 'serial';
        RETURN;
    END IF;
    SELECT p.oid, proname AS function, call,
           @helpers@._idgen_generator_sequence(proname, call) AS sequence,
           pronamespace = '@extschema@'::regnamespace
               AND proname ~ '^(snowflake_next(val|_as|_for)?|range_next)$' AS is_ours,
           -- Instagram's recipe, Mastodon's timestamp_id() and pgEdge's nextval() all look so.
           prorettype = 'int8'::regtype AND provolatile = 'v'
               AND pronamespace <> 'pg_catalog'::regnamespace AS may_generate
    INTO called
    FROM pg_attrdef, @helpers@._idgen_uncast(@helpers@._idgen_tree(adbin::text)) AS call
    JOIN pg_proc p ON p.oid = (call ->> 'funcid')::oid
    WHERE (adrelid, adnum) = (col.attrelid, col.attnum);
    IF called.oid = 'nextval'::regproc THEN
        source := 'serial';
    ELSIF called.may_generate AND NOT called.is_ours THEN
        source := 'other';
    ELSIF called.is_ours AND called.function <> 'range_next' THEN
        source := 'ours';
        sequence := called.sequence;
        layout := (@helpers@._idgen_generator_of(called)).layout;
    END IF;
END
$$;

-- Returns a table's columns whose values come from a sequence or a generator. `is_key` is true if
-- the column already uses our snowflakes, is in the primary key, or is referenced by a foreign key.
-- In a table with no primary key, a serial or identity column is also a key if it is the only
-- column that this function returns.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_numbered(tbl oid)
    RETURNS TABLE (col pg_attribute, source text, layout text, is_key boolean)
    LANGUAGE plpgsql ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    family constant oid[] := tbl || ARRAY(SELECT inhrelid FROM pg_inherits WHERE inhparent = tbl);
    primary_key constant name[] := ARRAY(
        SELECT attname FROM pg_constraint
        JOIN pg_attribute ON attrelid = conrelid AND attnum = ANY (conkey)
        WHERE conrelid = ANY (family) AND contype = 'p');
BEGIN
    RETURN QUERY
    WITH candidates AS MATERIALIZED (
        SELECT a FROM pg_attribute a JOIN pg_type t ON t.oid = atttypid
        WHERE attrelid = tbl AND (atthasdef OR attidentity <> '') AND attgenerated = ''
          AND typcategory = 'N')
    SELECT a, s.source, s.layout,
           s.source = 'ours' OR (a).attname = ANY (primary_key)
           OR primary_key = '{}' AND count(*) OVER () = 1 AND s.source <> 'other'
           OR EXISTS (SELECT FROM pg_constraint
                      WHERE confrelid = tbl AND confkey = ARRAY[(a).attnum])
    FROM candidates, @helpers@._idgen_plan_source(a) AS s
    WHERE s.source IS NOT NULL
      -- Skip an inherited column if the parent's has a default or an identity, and so is the key.
      AND NOT EXISTS (
          SELECT FROM pg_inherits JOIN pg_attribute p ON attrelid = inhparent
          WHERE inhrelid = tbl AND attname = (a).attname AND (atthasdef OR attidentity <> ''))
    ORDER BY (a).attnum;
END
$$;

CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_is_partition_key(col pg_attribute)
    RETURNS boolean
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    -- A column of a partition key has an internal dependency on its own table in pg_depend, even if
    -- the column is only used in a key expression.
    RETURN EXISTS (
        SELECT FROM pg_depend
        WHERE classid = 'pg_class'::regclass AND objid = col.attrelid AND objsubid = col.attnum
          AND refclassid = classid AND refobjid = objid AND refobjsubid = 0 AND deptype = 'i');
END
$$;

-- Returns the partitioned tables to recreate, because a partition key's type cannot be altered.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_rebuilt(columns pg_attribute[]) RETURNS oid[]
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN ARRAY(
        SELECT DISTINCT relid::oid
        FROM unnest(columns) AS col, pg_partition_tree(pg_partition_root(attrelid))
        WHERE @helpers@._idgen_plan_is_partition_key(col) AND NOT isleaf);
END
$$;

-- Validates and returns the given tables or, for NULL, all application tables that the caller owns.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_tables(tables regclass[]) RETURNS oid[]
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    tbl regclass;
    class pg_class;
BEGIN
    FOR tbl IN SELECT unnest(tables) LOOP
        IF tbl IS NULL THEN
            RAISE invalid_parameter_value USING MESSAGE = 'tables must not hold a null';
        END IF;
        class := @helpers@._idgen_check_owner(NULL::text, tbl, '{r,p}'::"char"[], 'table'::text);
        IF class.relpersistence = 't' THEN
            RAISE object_not_in_prerequisite_state USING
                MESSAGE = format('%s is a temporary table', tbl);
        ELSIF class.relispartition AND pg_partition_root(tbl) <> ALL (tables) THEN
            RAISE object_not_in_prerequisite_state USING
                MESSAGE = format('%s is a partition', tbl),
                HINT = format('Pass %s, which covers all its partitions.', pg_partition_root(tbl));
        END IF;
    END LOOP;
    RETURN ARRAY(
        SELECT oid FROM pg_class
        WHERE relkind IN ('r', 'p') AND NOT relispartition AND coalesce(
            oid = ANY (tables),
            pg_has_role(relowner, 'USAGE')
            AND @helpers@._idgen_plan_is_users(tableoid, oid, relnamespace))
        ORDER BY oid::regclass::text COLLATE "C");
END
$$;

-- Returns a table's primary key if that is one narrow column whose values the application supplies.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_unnumbered_key(tbl oid)
    RETURNS SETOF pg_attribute
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT a.* FROM pg_constraint
    JOIN pg_attribute a ON attrelid = conrelid AND conkey = ARRAY[attnum]
    WHERE conrelid = tbl AND contype = 'p' AND NOT atthasdef AND attidentity = ''
      AND attinhcount = 0 AND @helpers@._idgen_type_limit(atttypid, atttypmod) IS NOT NULL
      AND NOT EXISTS (SELECT FROM pg_constraint
                      WHERE conrelid = tbl AND contype = 'f' AND attnum = ANY (conkey));
END
$$;

-- Returns the columns that hold the values of `keys`, including the keys themselves.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_holders(keys pg_attribute[])
    RETURNS pg_attribute[]
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN ARRAY(
        SELECT DISTINCT ON (h.attrelid, h.attnum) h
        FROM unnest(keys) AS key, @helpers@._idgen_key_columns(key.attrelid, key.attnum) AS h
        ORDER BY h.attrelid, h.attnum);
END
$$;

-- Returns the members of `holders` that are narrow.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_narrow(holders pg_attribute[])
    RETURNS pg_attribute[]
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN ARRAY(SELECT h FROM unnest(holders) AS h
                 WHERE @helpers@._idgen_type_limit(atttypid, atttypmod) IS NOT NULL);
END
$$;

-- Returns the tables whose columns a plan puts in another order. An online plan moves each narrow
-- column to the end of its table, and an offline plan each generated column that uses one.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_reordered(columns pg_attribute[], online boolean)
    RETURNS oid[]
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF online THEN
        RETURN ARRAY(SELECT DISTINCT attrelid FROM unnest(columns));
    END IF;
    RETURN ARRAY(
        SELECT object FROM @helpers@._idgen_plan_dependents(columns) WHERE place > 0 GROUP BY object
        HAVING count(*) < (SELECT count(*) FROM pg_attribute
                           WHERE attrelid = object AND attnum >= min(place) AND NOT attisdropped));
END
$$;
