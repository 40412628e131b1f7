-- Builds the statements that give a key a snowflake default, and deal with its old sequence. Both
-- plans and snowflake_adopt() use them.

-- Returns the expression that a key gets as its default.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_default(layout text) RETURNS text
    LANGUAGE sql STABLE
RETURN CASE WHEN layout IS NULL THEN format('%s.snowflake_next()', '@extschema@')
            ELSE format('%s.snowflake_next_as(%L::text)', '@extschema@', layout) END;

-- Returns a PL/pgSQL block that fails unless a snowflake can be issued, and is above the key's
-- values. The block reads the table for the highest of them, unless `highest` gives it. If the key
-- has a third-party generator, the block first waits until the clock has passed that one's IDs.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_check_above(
    key pg_attribute, layout text, highest numeric)
    RETURNS text
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    old record := @helpers@._idgen_plan_source(key);
    floors text[] := ARRAY['0', coalesce(
        quote_literal(highest) || '::numeric',
        format('(SELECT max(t.%I) FROM %s AS t)', key.attname, key.attrelid::regclass))];
    wait text;
BEGIN
    IF has_sequence_privilege(old.sequence, 'SELECT, USAGE') THEN
        floors := floors || format('pg_sequence_last_value(%L::regclass)', old.sequence);
    END IF;
    IF old.source = 'other' THEN
        floors := floors || format($t$%s.snowflake_min(clock_timestamp() + '1 ms', %L::text)$t$,
                                   '@extschema@', layout);
        wait := format($t$
    FOR pause IN 1 .. 1000 LOOP
        EXIT WHEN %s.snowflake_min(clock_timestamp(), %L::text) > highest;
        PERFORM pg_sleep(0.005);
    END LOOP;$t$, '@extschema@', layout);
    END IF;
    RETURN format($t$
DECLARE
    highest constant numeric := greatest(%s);
BEGIN%s
    IF highest >= %s THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = %L || highest || ', which is above the next snowflake',
            HINT = 'Choose a layout whose IDs are higher today.';
    END IF;
END$t$, array_to_string(floors, ', '), wait, @helpers@._idgen_plan_default(layout),
        format('column %s.%I has reached ', key.attrelid::regclass, key.attname));
END
$$;

-- Returns the sequences that a column owns, as a serial column does.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_owned(col pg_attribute) RETURNS SETOF regclass
    LANGUAGE plpgsql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT seqrelid::regclass FROM pg_depend JOIN pg_sequence ON seqrelid = objid
    WHERE classid = 'pg_class'::regclass AND refclassid = 'pg_class'::regclass
      AND refobjid = col.attrelid AND refobjsubid = col.attnum AND deptype = 'a'
    ORDER BY seqrelid::regclass::text COLLATE "C";
END
$$;

-- Returns the sequence of a serial or identity key. It is dropped when the key gets snowflakes, so
-- that a client that still asks it for a key gets an error, and not the key of another row.
-- `is_private` is false if it must stay: for another column's default, or for another owner.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_old_sequence(key pg_attribute)
    RETURNS TABLE (sequence regclass, is_own boolean, is_private boolean)
    LANGUAGE plpgsql ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    old record := @helpers@._idgen_plan_source(key);
BEGIN
    SELECT oid, pg_has_role(relowner, 'USAGE'), old.source = 'identity' OR NOT EXISTS (
        SELECT FROM pg_depend JOIN pg_attrdef d ON (d.tableoid, d.oid) = (classid, objid)
        JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum)
        WHERE (refclassid, refobjid) = (c.tableoid, c.oid)
          AND (attname <> key.attname OR attrelid <> key.attrelid AND key.attrelid NOT IN (
              SELECT ancestor FROM @helpers@._idgen_plan_ancestors(attrelid))))
    INTO sequence, is_own, is_private
    FROM pg_class c WHERE oid = old.sequence AND old.source IN ('serial', 'identity');
    is_private := is_private AND is_own;
    IF FOUND THEN
        RETURN NEXT;
    END IF;
END
$$;

-- Returns the statements that give a key its snowflake default, and drop a serial's sequence. The
-- caller drops an identity. `has_peers` means that other keys may be adopted too, and so the last
-- of those that share a sequence drops it.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_adoption(
    key pg_attribute, layout text, has_peers boolean)
    RETURNS text[]
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN format('ALTER TABLE %s ALTER COLUMN %I SET DEFAULT %s',
                  key.attrelid::regclass, key.attname, @helpers@._idgen_plan_default(layout))
        || ARRAY(
            SELECT CASE WHEN is_private THEN 'DROP SEQUENCE ' || sequence
                        ELSE 'DO ' || @helpers@._idgen_plan_quote(format(
                            'BEGIN DROP SEQUENCE %s; '
                            'EXCEPTION WHEN dependent_objects_still_exist THEN END', sequence)) END
            FROM @helpers@._idgen_plan_old_sequence(key)
            WHERE key.attidentity = '' AND (is_private OR is_own AND has_peers));
END
$$;

-- Returns the statements that widen the columns' sequences. An identity's sequence is not among
-- them, since it follows its column's type, and nor are those of the `adopted` keys.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_widen_sequences(
    columns pg_attribute[], adopted pg_attribute[])
    RETURNS text[]
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN ARRAY(
        SELECT DISTINCT format('ALTER SEQUENCE %s AS bigint', sequence)
        FROM unnest(columns) AS col, LATERAL (
            SELECT sequence FROM @helpers@._idgen_plan_source(col) WHERE source = 'serial'
            UNION
            SELECT * FROM @helpers@._idgen_plan_owned(col)) AS used
        JOIN pg_sequence ON seqrelid = sequence JOIN pg_class c ON c.oid = sequence
        WHERE seqtypid <> 'int8'::regtype AND pg_has_role(relowner, 'USAGE')
          AND (attrelid, attnum) NOT IN (SELECT k.attrelid, k.attnum FROM unnest(adopted) AS k)
          AND (attinhcount = 0 OR attname NOT IN (SELECT k.attname FROM unnest(adopted) AS k))
        ORDER BY 1);
END
$$;
