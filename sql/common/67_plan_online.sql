-- The online plan. Each narrow column gets a wide shadow, which a trigger keeps equal to it. Once
-- the shadow is filled and indexed, a swap that only changes the catalog puts it in its place.

-- The statements that put the shadows in the place of their columns.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_exchange(columns pg_attribute[]) RETURNS text[]
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    c record;
    drops text[];
    makes text[];
    copies text[] := '{}';
    sequences text[] := '{}';
    old_columns text[] := '{}';
    renames text[] := '{}';
BEGIN
    SELECT array_agg(drop_it ORDER BY turn DESC, n) FILTER (WHERE coalesce(n, 1) = 1),
           array_agg(made ORDER BY turn, n)
    INTO drops, makes
    FROM @extschema@._idgen_plan_remakes(columns, true)
    LEFT JOIN unnest(make_it) WITH ORDINALITY AS m (made, n) ON true;

    FOR c IN
        SELECT col, attrelid::regclass AS tbl, attname, attislocal, attinhcount, relispartition, s.*
        FROM unnest(columns) AS col JOIN pg_class ON oid = attrelid,
             @extschema@._idgen_plan_shadow(col) AS s
        ORDER BY @extschema@._idgen_plan_level(oid), oid::regclass::text COLLATE "C", attname
    LOOP
        sequences := sequences || ARRAY(
            SELECT format('ALTER SEQUENCE %s OWNED BY %s.%I', sequence, c.tbl, c.shadow)
            FROM @extschema@._idgen_plan_owned(c.col::pg_attribute) AS sequence);
        CONTINUE WHEN c.relispartition;
        copies := copies || format('DROP TRIGGER %I ON %s', c.copy_trigger, c.tbl)
                         || format('DROP FUNCTION %s', c.copy_function);
        IF c.attislocal THEN
            old_columns := old_columns || format('ALTER TABLE %s DROP COLUMN %I', c.tbl, c.attname);
        END IF;
        IF c.attinhcount = 0 THEN
            renames := renames
                || format('ALTER TABLE %s RENAME COLUMN %I TO %I', c.tbl, c.shadow, c.attname);
        END IF;
    END LOOP;

    RETURN array_remove(
        drops || copies || sequences || old_columns || renames
        || @extschema@._idgen_plan_restore_columns(columns)
        -- The checks that name the old column have gone with it.
        || ARRAY(SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', tbl, proof)
                 FROM @extschema@._idgen_plan_proofs(columns)
                 WHERE starts_with(proof, 'idgen_new_filled_'))
        || makes, NULL);
END
$$;

-- Changes whenever the swap of these columns would. A swap may run days after it was planned, and
-- must not drop an index, or put back a view or a grant, that has been changed since.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_digest(tables regclass[], names name[])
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
    IF EXISTS (SELECT FROM @extschema@._idgen_plan_blockers(columns, true)) THEN
        RETURN NULL;
    END IF;
    RETURN left(encode(sha256(convert_to(
        @extschema@._idgen_plan_exchange(columns)::text
        || ARRAY(SELECT format('%s.%I %s', attrelid::regclass, attname, atttypid::regtype)
                        COLLATE "C"
                 FROM unnest(columns) ORDER BY 1)::text, 'UTF8')), 'hex'), 16);
END
$$;

-- PL/pgSQL that refuses a swap whose earlier steps are not done, or whose plan is out of date.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_swap_checks(columns pg_attribute[]) RETURNS text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN concat(
        (SELECT @extschema@._idgen_plan_require(
             format('%s._idgen_plan_digest(%L::regclass[], %L::name[]) = %L', '@extschema@',
                    tables, names, @extschema@._idgen_plan_digest(tables, names)),
             'the schema has changed since this plan was made'::text)
         FROM (SELECT array_agg(attrelid::regclass) AS tables, array_agg(attname) AS names
               FROM @extschema@._idgen_topmost(columns) HAVING count(*) > 0) AS top),
        (SELECT @extschema@._idgen_plan_require(
             format('SELECT count(*) = %s FROM pg_constraint WHERE convalidated '
                    'AND (conrelid, conname) IN (%s)', count(*),
                    string_agg(format('(%L::regclass, %L)', tbl, proof), ', ')),
             'the new columns have not been filled and checked'::text)
         FROM @extschema@._idgen_plan_proofs(columns) HAVING count(*) > 0),
        (SELECT @extschema@._idgen_plan_require(
             format('SELECT count(*) = %s FROM pg_index WHERE indisvalid AND indexrelid IN (%s)',
                    count(*), string_agg(format('to_regclass(%L)', name), ', ')),
             'the new indexes have not been built'::text)
         FROM @extschema@._idgen_plan_new_indexes(columns) HAVING count(*) > 0));
END
$$;

-- The swap of some keys with all their columns, and the validations that follow it.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_swap(
    keys pg_attribute[], columns pg_attribute[], layout text)
    RETURNS TABLE (statement text, note text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    key pg_attribute;
    first text;
    waits text;
    work text[] := @extschema@._idgen_plan_exchange(columns)
                   || @extschema@._idgen_plan_widen_sequences(keys || columns)
                   || @extschema@._idgen_plan_recompile(columns);
    tables oid[];
    views oid[];
    constraints oid[];
    marks jsonb[];
BEGIN
    FOR key IN SELECT * FROM @extschema@._idgen_plan_to_adopt(keys) LOOP
        first := concat(first, @extschema@._idgen_plan_check_above(key, layout, true), ';');
        IF (@extschema@._idgen_plan_source(key)).source = 'other' THEN
            waits := concat(waits, @extschema@._idgen_plan_check_above(key, layout, false), ';');
        END IF;
        -- A narrow column's identity goes with the column.
        IF key.attidentity <> ''
           AND @extschema@._idgen_type_limit(key.atttypid, key.atttypmod) IS NULL THEN
            work := work || format('ALTER TABLE %s ALTER COLUMN %I DROP IDENTITY',
                                   key.attrelid::regclass, key.attname);
        END IF;
        work := work || format('ALTER TABLE %s ALTER COLUMN %I SET DEFAULT %s',
            key.attrelid::regclass, key.attname, @extschema@._idgen_plan_default(layout));
    END LOOP;
    IF work = '{}' THEN
        RETURN;
    END IF;

    SELECT array_agg(relation) || array_agg(confrelid),
           array_agg(object ORDER BY depth DESC, title) FILTER (WHERE relkind IN ('v', 'm')),
           array_agg(object), array_agg(@extschema@._idgen_plan_mark_for(con))
    INTO tables, views, constraints, marks
    FROM @extschema@._idgen_plan_in_the_way(columns)
    LEFT JOIN pg_class c ON (c.tableoid, c.oid) = (catalog, object)
    LEFT JOIN pg_constraint con ON (con.tableoid, con.oid) = (catalog, object);
    tables := tables || ARRAY(SELECT attrelid FROM unnest(keys || columns));

    RETURN QUERY SELECT
        @extschema@._idgen_plan_briefly(
            tables, views, first, @extschema@._idgen_plan_swap_checks(columns),
            concat(waits, @extschema@._idgen_plan_lines(work))),
        format('The swap, after which %s take snowflakes. Takes ACCESS EXCLUSIVE for a moment, '
               'under lock_timeout, and reads no table under it. If it fails, it has changed '
               'nothing, and can be sent again.',
               (SELECT string_agg(format('%s.%I', attrelid::regclass, attname), ', ')
                FROM unnest(keys)));
    RETURN QUERY SELECT * FROM @extschema@._idgen_plan_validate(constraints, marks);
END
$$;

-- The narrow columns that hold the values of some keys.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_narrow(keys pg_attribute[])
    RETURNS pg_attribute[]
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN ARRAY(
        SELECT DISTINCT ON (h.attrelid, h.attnum) h
        FROM unnest(keys) AS key, @extschema@._idgen_holders(key.attrelid, key.attnum) AS h
        WHERE @extschema@._idgen_type_limit(h.atttypid, h.atttypmod) IS NOT NULL
        ORDER BY h.attrelid, h.attnum);
END
$$;

-- Keys that share a column, or something in the way, must swap together. The others swap apart,
-- since the fewer tables a swap locks, the sooner it has them all.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_groups(keys pg_attribute[])
    RETURNS TABLE (members pg_attribute[])
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- For each key, the place of the first key of its group.
    leaders int[] := ARRAY(SELECT generate_series(1, cardinality(keys)));
    sharers int[];
    joined int[];
BEGIN
    FOR sharers IN
        SELECT DISTINCT array_agg(n ORDER BY n)
        FROM generate_series(1, cardinality(keys)) AS n,
             @extschema@._idgen_plan_narrow(keys[n:n]) AS columns, LATERAL (
            SELECT title FROM @extschema@._idgen_plan_in_the_way(columns)
            UNION ALL
            SELECT attrelid || '.' || attnum FROM unnest(columns)) AS parts
        GROUP BY title HAVING count(*) > 1
    LOOP
        joined := ARRAY(SELECT leaders[n] FROM unnest(sharers) AS n ORDER BY 1);
        leaders := ARRAY(SELECT CASE WHEN leader = ANY (joined) THEN joined[1] ELSE leader END
                         FROM unnest(leaders) AS leader);
    END LOOP;
    RETURN QUERY
    SELECT array_agg(keys[n] ORDER BY n) FROM generate_series(1, cardinality(keys)) AS n
    GROUP BY leaders[n] ORDER BY leaders[n];
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_online(
    keys pg_attribute[], columns pg_attribute[], layout text)
    RETURNS TABLE (statement text, note text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    no_block constant text := 'under SHARE UPDATE EXCLUSIVE, which blocks no write.';
    built constant regclass[] := ARRAY(
        SELECT to_regclass(name) FROM @extschema@._idgen_plan_new_indexes(columns) WHERE is_built);
    members pg_attribute[];
BEGIN
    RETURN QUERY
    SELECT 'SELECT ' || @extschema@._idgen_plan_default(layout),
           'Fails now, and not at the swap, if the database has no shard. Locks no table.'
    WHERE cardinality(columns) > 0;

    RETURN QUERY
    SELECT @extschema@._idgen_plan_briefly(
               ARRAY[root], '{}'::oid[], NULL::text, NULL::text,
               @extschema@._idgen_plan_lines(additions)),
           format('Adds wide columns to %s, and triggers that keep them. Takes ACCESS EXCLUSIVE '
                  'for a moment, under lock_timeout. Reads no table.', root::regclass)
    FROM (SELECT coalesce(pg_partition_root(attrelid), attrelid)::oid AS root,
                 @extschema@._idgen_plan_add_shadows(array_agg(col)) AS additions
          FROM unnest(columns) AS col GROUP BY 1) AS families
    WHERE additions <> '{}'
    ORDER BY @extschema@._idgen_plan_level(root), root::regclass::text COLLATE "C";

    RETURN QUERY
    SELECT @extschema@._idgen_plan_backfill(tbl, columns),
           format('Reads %s and updates each row, in batches that commit. Locks only the rows of '
                  'one batch.', tbl)
    FROM @extschema@._idgen_plan_unfilled(columns) AS tbl;
    RETURN QUERY
    SELECT format('ALTER TABLE %s %s', tbl,
                  string_agg(format('VALIDATE CONSTRAINT %I', proof), ', ')),
           format('Proves the backfill complete. Reads %s %s', tbl, no_block)
    FROM @extschema@._idgen_plan_proofs(columns) WHERE is_valid IS NOT TRUE
    GROUP BY tbl ORDER BY tbl::text COLLATE "C";

    RETURN QUERY
    SELECT DISTINCT 'DROP INDEX CONCURRENTLY ' || i.oid::regclass,
           'Drops an index that an earlier plan left unfinished, ' || no_block
    FROM unnest(columns) AS col, @extschema@._idgen_plan_shadow(col), pg_attribute a
    JOIN pg_depend ON (refobjid, refobjsubid) = (a.attrelid, a.attnum)
    JOIN pg_class i ON (i.tableoid, i.tableoid, i.oid) = (classid, refclassid, objid)
    WHERE a.attrelid = col.attrelid AND a.attname = shadow::name AND relkind = 'i'
      AND starts_with(relname, 'idgen_new_') AND i.oid <> ALL (built)
    ORDER BY 1;
    RETURN QUERY
    SELECT twin.statement, format('Reads %s %s', tbl, no_block)
    FROM @extschema@._idgen_plan_new_indexes(columns) AS twin WHERE NOT is_built;
    RETURN QUERY
    SELECT DISTINCT 'ANALYZE ' || attrelid::regclass, 'Reads a sample ' || no_block
    FROM @extschema@._idgen_topmost(columns) ORDER BY 1;

    FOR members IN SELECT g.members FROM @extschema@._idgen_plan_groups(keys) AS g LOOP
        RETURN QUERY SELECT * FROM @extschema@._idgen_plan_swap(
            members, @extschema@._idgen_plan_narrow(members), layout);
    END LOOP;
END
$$;
