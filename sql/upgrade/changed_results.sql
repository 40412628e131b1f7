-- Some functions give other results than in 0.3.0: timestamp_of(42), for one, is now NULL. This
-- rebuilds the indexes that use them. It refuses the update if a partition key, a check
-- constraint or a generated column uses one, and has a row that now disagrees.
--
-- It is a function because an error in a DO block would print the whole block as its context.
CREATE FUNCTION @helpers@._idgen_mend_changed_results() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    is_native constant boolean := to_regclass('_idgen.tick_idgen') IS NULL;
    -- This one also looks at the clock now, so nothing may store its result.
    for_uuids constant oid :=
        to_regprocedure('@extschema@.created_between(uuid, timestamptz, timestamptz)');
    callables constant oid[] := ARRAY['pg_proc'::regclass, 'pg_operator'::regclass];
    changed oid[];
    object record;
    cached regclass;
    name name;
    query text;
    has_disagreed boolean;
BEGIN
    IF current_setting('idgen_script.has_old_results', true) IS DISTINCT FROM 'true' THEN
        RETURN;
    END IF;
    PERFORM set_config('idgen_script.has_old_results', '', true);
    -- We add the functions and operators that call them. A body that is a string has no
    -- dependencies, so we search it for their names.
    WITH RECURSIVE reached (function) AS (
        SELECT to_regprocedure('@extschema@.' || signature)::oid FROM unnest(ARRAY[
            'timestamp_of(bigint)', 'timestamp_of(text)', 'id_inspect(text, text)',
            'created_between(bigint, timestamptz, timestamptz)',
            'created_between(uuid, timestamptz, timestamptz)',
            'ulid_between(text, timestamptz, timestamptz)', 'prefixed_id_decode(text, text)',
            'typeid_decode(text, text)', 'short_code_decode(text, bytea, text)']) AS signature
        UNION
        SELECT caller FROM reached, LATERAL (
            SELECT objid FROM pg_depend
            WHERE refclassid = ANY (callables) AND refobjid = function AND classid = ANY (callables)
            UNION ALL
            SELECT p.oid FROM pg_proc p, (
                SELECT proname FROM pg_proc WHERE oid = function
                UNION ALL SELECT oprname FROM pg_operator WHERE oid = function) AS called (word)
            WHERE p.oid >= 16384 AND probin IS NULL AND NOT starts_with(proname, '_idgen_')
              AND strpos(lower(prosrc), lower(word)) > 0) AS callers (caller)
        WHERE caller <> ALL (current_setting('idgen_script.earlier_members')::oid[]))
    SELECT array_agg(function) INTO changed FROM reached;

    FOR object IN
        WITH users AS (
            SELECT classid, objid, objsubid, bool_or(refobjid = for_uuids) AS needs_clock
            FROM pg_depend WHERE refclassid = ANY (callables) AND refobjid = ANY (changed)
            GROUP BY 1, 2, 3)
        SELECT c.oid::regclass AS relation, c.relowner, objid::regclass AS cached, stored.*
        FROM users, LATERAL (
            SELECT 'index', objid, NULL, NULL, needs_clock FROM pg_class
            WHERE (classid, objid) = (tableoid, oid) AND relkind = 'i'
            UNION ALL
            SELECT 'partition', relid, NULL,
                   format('Run ALTER TABLE %s DETACH PARTITION %s, and update again. Then put its '
                          'rows back through the parent, which needs a DEFAULT partition for them.',
                          parentrelid, relid), needs_clock
            FROM pg_partitioned_table, pg_partition_tree(partrelid)
            WHERE (classid, objid) = ('pg_class'::regclass, partrelid) AND isleaf
            UNION ALL
            SELECT 'check constraint ' || quote_ident(conname) || ' of', conrelid,
                   format('(%s) IS FALSE', pg_get_expr(conbin, conrelid)),
                   format('Run ALTER TABLE %s DROP CONSTRAINT %I, and add it again with the layout '
                          'named, as in timestamp_of(id, ''idgen'').', conrelid::regclass, conname),
                   false
            FROM pg_constraint
            WHERE (classid, objid) = (tableoid, oid) AND contype = 'c' AND convalidated
            UNION ALL
            -- Before PostgreSQL 15, the column has its expression's dependencies.
            SELECT 'generated column ' || quote_ident(attname) || ' of', adrelid,
                   format('t.%I::text IS DISTINCT FROM (%s)::%s::text', attname,
                          pg_get_expr(adbin, adrelid), format_type(atttypid, atttypmod)),
                   format('Run ALTER TABLE %s ALTER %I DROP EXPRESSION, which keeps its values but '
                          'leaves new rows to you. Or drop the column, and add it again with '
                          'the layout named, as in timestamp_of(id, ''idgen'').',
                          adrelid::regclass, attname), needs_clock
            FROM pg_attrdef d JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum)
            WHERE attgenerated = 's' AND ((classid, objid) = (d.tableoid, d.oid)
                  OR (classid, objid, objsubid) = ('pg_class'::regclass, adrelid, adnum))
        ) AS stored (kind, oid, disagrees, cure, needs_clock)
        JOIN pg_class c ON c.oid = stored.oid
        WHERE c.relkind IN ('r', 'i') AND c.relpersistence <> 't'
        ORDER BY kind = 'index', c.oid
    LOOP
        IF object.needs_clock THEN
            RAISE object_not_in_prerequisite_state USING
                MESSAGE = format('%s %s uses created_between() on a uuid, which is no longer '
                                 'immutable', object.kind, object.relation),
                HINT = 'Make it again with uuidv7_between(), and update again.';
        -- Plain SQL cannot read a table as its owner, and must not run another role's code.
        ELSIF NOT is_native AND pg_get_userbyid(object.relowner) <> current_user
              AND (object.kind <> 'index' OR NOT pg_has_role(object.relowner, 'USAGE')) THEN
            RAISE object_not_in_prerequisite_state USING
                MESSAGE = format('%s %s uses a function whose results change, and another role '
                                 'owns it', object.kind, object.relation),
                HINT = format('Make %I the table''s owner while this script runs.', current_user);
        END IF;
        -- Sessions cache an index's or a partition key's expressions, with the old functions
        -- inlined. A rename makes them forget those. We rename an index's table first, for its
        -- lock: a query that waited only for the index would have inlined old functions by then.
        FOR cached, name IN
            SELECT oid, relname FROM pg_class
            WHERE object.kind IN ('index', 'partition') AND oid IN (
                object.cached, object.relation,
                (SELECT indrelid FROM pg_index WHERE indexrelid = object.relation))
            ORDER BY relkind = 'i'
        LOOP
            EXECUTE format('ALTER TABLE %s RENAME TO _idgen_renamed', cached);
            EXECUTE format('ALTER TABLE %s RENAME TO %I', cached, name);
        END LOOP;
        IF object.kind = 'index' THEN
            EXECUTE format('REINDEX INDEX %s', object.relation);
            CONTINUE;
        END IF;
        query := format('SELECT 1::bigint AS value FROM ONLY %s AS t WHERE %s LIMIT 1',
                        object.relation, coalesce(object.disagrees, format('(%s) IS FALSE',
                            coalesce(pg_get_partition_constraintdef(object.relation), 'true'))));
        IF is_native THEN
            has_disagreed := @helpers@._idgen_read_as_owner(object.relation, query) = 1;
        ELSE
            EXECUTE format('SELECT EXISTS (%s)', query) INTO has_disagreed;
        END IF;
        IF has_disagreed THEN
            RAISE object_not_in_prerequisite_state USING
                MESSAGE = format('%s %s has rows for which a function of idgen''s now gives '
                                 'another result', object.kind, object.relation),
                DETAIL = 'A number under 2^53, such as a serial value, no longer has a time.',
                HINT = object.cure;
        END IF;
    END LOOP;
END
$$;
SELECT @helpers@._idgen_mend_changed_results();
DROP FUNCTION @helpers@._idgen_mend_changed_results();
