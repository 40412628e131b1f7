-- Builds the offline plan, which widens the columns with ALTER TABLE in one transaction.

-- Returns the subcommands of the ALTER TABLE that widens a table's columns. Generated columns were
-- dropped earlier, and are added back in the same statement, so the table is rewritten only once.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_alterations(
    tbl oid, columns pg_attribute[], generated pg_attribute[], is_detached boolean)
    RETURNS text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN nullif(concat_ws(', ',
        (SELECT string_agg(format('ALTER COLUMN %I TYPE %s', attname,
                                  @helpers@._idgen_plan_wide_type(col)), ', ' ORDER BY attnum)
         FROM unnest(columns) AS col
         WHERE attrelid = tbl AND attgenerated = '' AND (attinhcount = 0 OR is_detached)),
        (SELECT string_agg(format(
                    'ADD COLUMN %I %s%s GENERATED ALWAYS AS (%s) %s', attname,
                    coalesce((SELECT @helpers@._idgen_plan_wide_type(w) FROM unnest(columns) AS w
                              WHERE (w.attrelid, w.attnum) = (tbl, g.attnum)),
                             format_type(atttypid, atttypmod)),
                    ' COLLATE ' || nullif(attcollation, typcollation)::regcollation,
                    pg_get_expr(adbin, adrelid),
                    CASE attgenerated WHEN 's' THEN 'STORED' ELSE 'VIRTUAL' END),
                    ', ' ORDER BY attnum)
         FROM unnest(generated) AS g JOIN pg_type t ON t.oid = atttypid
         JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
         WHERE attrelid = tbl AND attinhcount = 0)), '');
END
$$;

-- Returns the statements that recreate a partitioned table with wide columns, once its partitions
-- are detached and its dependents dropped. A partition key cannot be altered, so we copy the
-- definition to an ordinary table, alter that, and copy it back.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_rebuild(class pg_class, alterations text)
    RETURNS text[]
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    tbl constant regclass := class.oid;
    model constant text := format(
        '%s.%I', class.relnamespace::regnamespace,
        @helpers@._idgen_plan_name('idgen_new_'::text, class.relname::text));
    disown text[];
    own text[];
BEGIN
    SELECT array_agg(format('ALTER SEQUENCE %s OWNED BY NONE', sequence)),
           array_agg(format('ALTER SEQUENCE %s OWNED BY %s.%I', sequence, tbl, attname))
    INTO disown, own
    FROM pg_attribute a, @helpers@._idgen_plan_owned(a) AS sequence WHERE attrelid = tbl;
    RETURN disown || ARRAY[
        format('CREATE TABLE %s (LIKE %s INCLUDING ALL)', model, tbl),
        format('ALTER TABLE %s %s', model, alterations),
        format('DROP TABLE %s', tbl),
        format('CREATE TABLE %s (LIKE %s INCLUDING ALL) PARTITION BY %s%s%s',
               tbl, model, pg_get_partkeydef(tbl),
               (SELECT ' USING ' || quote_ident(amname) FROM pg_am WHERE oid = class.relam),
               @helpers@._idgen_plan_tablespace(class.oid)),
        format('DROP TABLE %s', model),
        CASE WHEN class.relrowsecurity
             THEN format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY', tbl) END,
        CASE WHEN class.relforcerowsecurity
             THEN format('ALTER TABLE %s FORCE ROW LEVEL SECURITY', tbl) END,
        format('ALTER TABLE %s REPLICA IDENTITY ', tbl)
            || CASE class.relreplident WHEN 'f' THEN 'FULL' WHEN 'n' THEN 'NOTHING' END]
        || @helpers@._idgen_plan_relation_settings(class, 'TABLE'::text) || own;
END
$$;

-- Returns the statements that change the columns' types, to run after the dependents are dropped.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_rewrite(columns pg_attribute[])
    RETURNS TABLE (statement text, note text)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    rebuilt constant oid[] := @helpers@._idgen_plan_rebuilt(columns);
    detached constant oid[] := ARRAY(
        SELECT inhrelid FROM pg_inherits WHERE inhparent = ANY (rebuilt)
        ORDER BY @helpers@._idgen_plan_level(inhrelid), inhrelid::regclass::text COLLATE "C");
    generated constant pg_attribute[] := ARRAY(
        SELECT a FROM @helpers@._idgen_plan_dependents(columns)
        JOIN pg_attribute a ON (attrelid, attnum) = (object, place) WHERE place > 0
        ORDER BY title COLLATE "C");
    -- PostgreSQL 18 fails to alter a column whose NOT NULL constraint has another name in a child.
    -- So we drop the constraints of these columns, and restore them afterwards.
    renamed constant pg_attribute[] := ARRAY(
        SELECT col FROM unnest(columns) AS col WHERE attgenerated = '' AND attname = ANY (ARRAY(
            SELECT w.attname FROM unnest(columns) AS w
            JOIN pg_constraint c ON conrelid = w.attrelid AND conkey = ARRAY[w.attnum]
            WHERE contype = 'n' AND coninhcount > 0 AND NOT EXISTS (
                SELECT FROM pg_inherits JOIN pg_constraint p ON p.conrelid = inhparent
                WHERE inhrelid = c.conrelid AND p.conname = c.conname)))
          AND attrelid <> ALL (rebuilt || detached)
          AND EXISTS (SELECT FROM pg_inherits WHERE attrelid IN (inhrelid, inhparent)));
    by_table constant jsonb := @helpers@._idgen_plan_by_table(columns);
    class pg_class;
    alterations text;
BEGIN
    RETURN QUERY
    SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname),
           'Drops a NOT NULL for now. Reads no table.'
    FROM unnest(renamed) JOIN pg_constraint ON conrelid = attrelid AND conkey = ARRAY[attnum]
    WHERE contype = 'n' AND conislocal ORDER BY @helpers@._idgen_plan_level(conrelid), 1;
    RETURN QUERY
    SELECT format('ALTER TABLE %s DROP COLUMN %I', attrelid::regclass, attname),
           'Drops a generated column that is in the way. Reads no table.'
    FROM unnest(generated) WHERE attinhcount = 0;
    RETURN QUERY
    SELECT format('ALTER TABLE %s DETACH PARTITION %s', inhparent::regclass, child::regclass),
           'A partition key cannot be altered, so the parent is made anew. Reads no table.'
    FROM unnest(detached) WITH ORDINALITY AS d (child, n) JOIN pg_inherits ON inhrelid = child
    ORDER BY n;

    FOR class IN
        SELECT * FROM pg_class WHERE oid IN (SELECT attrelid FROM unnest(columns))
        ORDER BY @helpers@._idgen_plan_level(oid), oid::regclass::text COLLATE "C"
    LOOP
        alterations := @helpers@._idgen_plan_alterations(
            class.oid, @helpers@._idgen_plan_columns_in(by_table, ARRAY[class.oid]), generated,
            class.oid = ANY (detached));
        IF class.oid = ANY (rebuilt) THEN
            RETURN QUERY SELECT unnest(@helpers@._idgen_plan_rebuild(class, alterations)),
                format('Makes %s anew, without its partitions. Reads no table.',
                       class.oid::regclass);
        ELSIF alterations IS NOT NULL THEN
            RETURN QUERY SELECT format('ALTER TABLE %s %s', class.oid::regclass, alterations),
                format('Rewrites %s%s under ACCESS EXCLUSIVE, and builds its indexes again.',
                       class.oid::regclass,
                       CASE WHEN class.relhassubclass THEN ' and the tables under it' END);
        END IF;
    END LOOP;

    RETURN QUERY
    SELECT format('ALTER TABLE %s ATTACH PARTITION %s %s',
                  inhparent::regclass, child::regclass, pg_get_expr(relpartbound, child)),
           format('Reads %s under ACCESS EXCLUSIVE, to check its bounds.', child::regclass)
    FROM unnest(detached) WITH ORDINALITY AS d (child, n) JOIN pg_inherits ON inhrelid = child
    JOIN pg_class ON oid = child ORDER BY n;
    RETURN QUERY
    SELECT unnest(@helpers@._idgen_plan_restore_columns(generated || renamed)),
           'Restores a setting of a column. NOT NULL reads its table.';
END
$$;

-- Returns the steps of an offline plan that widens `columns`, and gives `adopted` snowflakes.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_offline(
    adopted pg_attribute[], columns pg_attribute[], layout text)
    RETURNS TABLE (statement text, note text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF cardinality(adopted || columns) = 0 THEN
        RETURN;
    END IF;
    RETURN QUERY VALUES
        ('BEGIN', 'One transaction: each lock is held until COMMIT, and an error undoes it all.');
    RETURN QUERY
    SELECT 'DO ' || @helpers@._idgen_plan_quote(
               @helpers@._idgen_plan_await_snapshots('NULL'::text) || E'\n'),
           'Waits for the transactions that have a snapshot now, to which a rewritten table would '
           'look empty. Locks no table.'
    WHERE cardinality(columns) > 0;
    -- Lock all that the plan changes now, since a later wait could deadlock after the rewrite.
    RETURN QUERY
    SELECT @helpers@._idgen_plan_with_locks(array_agg(oid), NULL::text, NULL::text, NULL::text),
           'Takes ACCESS EXCLUSIVE locks: reads and writes of these relations wait until COMMIT.'
    FROM (SELECT attrelid FROM @helpers@._idgen_topmost(adopted || columns) UNION
          SELECT unnest(ARRAY[relation, confrelid]) FROM @helpers@._idgen_plan_dependents(columns)
          LEFT JOIN pg_constraint con ON (con.tableoid, con.oid) = (catalog, object) UNION
          SELECT sequence FROM unnest(adopted || columns) AS col,
               @helpers@._idgen_plan_old_sequence(col) JOIN pg_sequence ON seqrelid = sequence
          WHERE is_private OR seqtypid <> 'int8'::regtype) AS changed (oid);
    RETURN QUERY
    SELECT 'DO ' || @helpers@._idgen_plan_quote(
               @helpers@._idgen_plan_check_above(key, layout, NULL::numeric) || E'\n'),
           format('Checks that snowflakes are above %s.%I. Reads the table if that has no index.',
                  attrelid::regclass, attname)
    FROM unnest(adopted) AS key;

    RETURN QUERY
    SELECT unnest(@helpers@._idgen_plan_drop_shadows(columns)),
           'Drops what an unfinished online plan has left. Reads no table.';
    RETURN QUERY
    SELECT drop_it, format('Drops the %s for now, under ACCESS EXCLUSIVE. Reads no table.', title)
    FROM @helpers@._idgen_plan_remakes(columns, false) ORDER BY turn DESC;
    RETURN QUERY
    SELECT format('ALTER TABLE %s ALTER COLUMN %I DROP IDENTITY', attrelid::regclass, attname),
           'Drops the identity and its sequence. Reads no table.'
    FROM unnest(adopted) WHERE attidentity <> '';

    RETURN QUERY SELECT * FROM @helpers@._idgen_plan_rewrite(columns);
    RETURN QUERY SELECT unnest(@helpers@._idgen_plan_widen_sequences(columns, adopted)),
                        'Widens a sequence. Reads no table.';
    RETURN QUERY
    SELECT made, format('Restores the %s. %s', title,
        CASE WHEN made ~ '^CREATE (UNIQUE )?INDEX|^ALTER TABLE .* (FOREIGN KEY|CHECK|EXCLUDE) '
             THEN format('Reads %s, with writes blocked.', relation::regclass)
             ELSE 'Reads no table.' END)
    FROM @helpers@._idgen_plan_remakes(columns, false),
         unnest(make_it) WITH ORDINALITY AS m (made, n)
    ORDER BY turn, n;
    RETURN QUERY
    SELECT made, CASE n WHEN 1 THEN 'New rows get snowflakes. Reads no table.'
                        ELSE 'Drops the old sequence, unless another column uses it.' END
    FROM unnest(adopted) AS key,
         unnest(@helpers@._idgen_plan_adoption(key, layout, true)) WITH ORDINALITY AS m (made, n);
    RETURN QUERY
    SELECT unnest(@helpers@._idgen_plan_recompile(
               @helpers@._idgen_plan_compiled(columns), columns)),
           'Makes open connections compile a function anew, for the new types. Reads no table.';

    RETURN QUERY
    SELECT DISTINCT 'ANALYZE ' || attrelid::regclass,
           'Reads a sample, since a column loses its statistics with its type.'
    FROM @helpers@._idgen_topmost(columns) ORDER BY 1;
    RETURN QUERY
    SELECT 'REFRESH MATERIALIZED VIEW ' || object::regclass, 'Reads the tables of its query.'
    FROM @helpers@._idgen_plan_dependents(columns)
    JOIN pg_class c ON (c.tableoid, c.oid) = (catalog, object)
    WHERE relkind = 'm' AND relispopulated ORDER BY depth, title;
    RETURN QUERY VALUES ('COMMIT', 'Releases the locks.');
END
$$;
