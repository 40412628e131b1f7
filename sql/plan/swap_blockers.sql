-- Finds more reasons to leave a key out of a plan, chiefly views that could not be recreated, and
-- changes that a logical replication subscriber would miss. left_out.sql joins them with the rest.

-- Returns a select list of a table's columns, in which each of `columns` is cast to its wide type.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_wide_list(tbl oid, columns pg_attribute[])
    RETURNS text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN string_agg(concat(quote_ident(a.attname), '::' || (
               SELECT @helpers@._idgen_plan_wide_type(col) FROM unnest(columns) AS col
               WHERE (col.attrelid, col.attnum) = (tbl, a.attnum) LIMIT 1)), ', ' ORDER BY a.attnum)
    FROM pg_attribute a WHERE a.attrelid = tbl AND a.attnum > 0 AND NOT a.attisdropped;
END
$$;

-- Returns a message for each view that could not be recreated on the widened columns. To find out,
-- we PREPARE the view's query, which runs nothing. Its tables and views are replaced with
-- stand-ins: WITH queries of the same names that have the wide types.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_failing_views(columns pg_attribute[])
    RETURNS SETOF text
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    views constant oid[] := @helpers@._idgen_plan_views(columns);
    relation oid;
    query text;
    stand_ins text[] := '{}';
    replaced oid[] := '{}';
    earlier pg_class;
BEGIN
    IF views = '{}' THEN
        RETURN;
    END IF;
    FOR relation, query IN
        SELECT tbl, format('SELECT %s FROM %s', @helpers@._idgen_plan_wide_list(tbl, columns),
                           tbl::regclass)
        FROM (SELECT refobjid FROM pg_rewrite r JOIN pg_depend ON objid = r.oid
              WHERE ev_class = ANY (views)
              INTERSECT SELECT attrelid FROM unnest(columns)) AS tables (tbl)
        UNION ALL
        (SELECT view, rtrim(pg_get_viewdef(view), ';')
         FROM unnest(views) WITH ORDINALITY AS v (view, n) ORDER BY n DESC)
    LOOP
        IF relation = ANY (views) THEN
            FOR earlier IN SELECT * FROM pg_class WHERE oid = ANY (replaced) LOOP
                query := regexp_replace(query,
                    regexp_replace(earlier.oid::regclass::text, E'\\W', E'\\\\\\&', 'g')
                        || E'(?![[:alnum:]_$(])',
                    replace(quote_ident(earlier.relname), E'\\', E'\\\\'), 'g');
            END LOOP;
            BEGIN
                EXECUTE format('PREPARE idgen_trial AS WITH %s SELECT FROM (%s) AS trial',
                               array_to_string(stand_ins, ', '), query);
                DEALLOCATE idgen_trial;
            EXCEPTION
                WHEN datatype_mismatch OR undefined_function OR ambiguous_function THEN
                    RETURN NEXT format(
                        'The view %s could not be made anew: %s. Change the function to take a '
                        'bigint, or cast what the key is combined with to bigint.',
                        relation::regclass, SQLERRM);
                    CONTINUE;
                WHEN syntax_error_or_access_rule_violation OR feature_not_supported THEN
                    CONTINUE;  -- Not the view's fault: stand-ins have no keys or row types.
            END;
        END IF;
        replaced := replaced || relation;
        stand_ins := stand_ins
            || format('%I AS (%s)', (SELECT relname FROM pg_class WHERE oid = relation), query);
    END LOOP;
END
$$;

-- Returns a message for each policy, check, index and generated column whose expression could not
-- be recreated on the widened columns. As for a view, we PREPARE it on a stand-in for its table.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_failing_expressions(columns pg_attribute[])
    RETURNS SETOF text
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    dependent record;
BEGIN
    FOR dependent IN
        SELECT title, relation, expression
        FROM @helpers@._idgen_plan_dependents(columns), LATERAL (
            SELECT tree FROM pg_policy, LATERAL (VALUES (polqual), (polwithcheck)) AS t (tree)
            WHERE (tableoid, oid) = (catalog, object)
            UNION ALL
            SELECT conbin FROM pg_constraint WHERE (tableoid, oid) = (catalog, object)
            UNION ALL
            SELECT tree FROM pg_index, LATERAL (VALUES (indexprs), (indpred)) AS t (tree)
            WHERE indexrelid = object AND catalog = 'pg_class'::regclass
            UNION ALL
            SELECT adbin FROM pg_attrdef WHERE (adrelid, adnum) = (object, place)
        ) AS trees (tree), pg_get_expr(tree, relation) AS expression
        WHERE strpos(expression, '.*') = 0  -- A stand-in has no row type.
    LOOP
        BEGIN
            EXECUTE (SELECT format(
                'PREPARE idgen_trial AS SELECT %s FROM (SELECT %s FROM %s) AS %I',
                dependent.expression, @helpers@._idgen_plan_wide_list(oid, columns), oid::regclass,
                relname) FROM pg_class WHERE oid = dependent.relation);
            DEALLOCATE idgen_trial;
        EXCEPTION
            WHEN datatype_mismatch OR undefined_function OR ambiguous_function THEN
                RETURN NEXT format('The %s could not be made anew: %s. Make it with a function '
                                   'or an operator that takes a bigint.', dependent.title, SQLERRM);
            WHEN syntax_error_or_access_rule_violation THEN
                NULL;
        END;
    END LOOP;
END
$$;

-- Returns the publications that include a table, directly or through a partitioned table above it.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_publications(tbl oid)
    RETURNS TABLE (publication name, has_every_column boolean, has_changes boolean)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT u.pubname, NOT EXISTS (
               SELECT FROM pg_publication_rel r
               WHERE (prpubid, prrelid) = (u.oid, c.oid) AND to_jsonb(r) ->> 'prattrs' IS NOT NULL),
           pubupdate OR pubdelete
    FROM pg_publication u JOIN pg_publication_tables t USING (pubname)
    JOIN pg_namespace n ON nspname = schemaname
    JOIN pg_class c ON (relnamespace, relname) = (n.oid, tablename)
    WHERE c.oid = tbl OR c.oid IN (SELECT pg_partition_ancestors(tbl));
END
$$;

-- Returns the reasons not to widen `columns` that come from views, replication, an identity that
-- would restart, or an unfinished online plan. `adopts` is false if the plan only widens.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_hazards(
    columns pg_attribute[], online boolean, adopts boolean) RETURNS SETOF text
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    rebuilt constant oid[] := @helpers@._idgen_plan_rebuilt(columns);
BEGIN
    RETURN QUERY SELECT * FROM @helpers@._idgen_plan_failing_views(columns);
    RETURN QUERY SELECT * FROM @helpers@._idgen_plan_failing_expressions(columns);
    RETURN QUERY
    SELECT format('%s is subscribed in binary, which would stop at a column whose type is not the '
                  'publisher''s. First run ALTER SUBSCRIPTION %I SET (binary = false). Set it back '
                  'only when every column has the same type on both sides.',
                  srrelid::regclass, subname)
    FROM pg_subscription s JOIN pg_subscription_rel ON srsubid = s.oid
    WHERE subbinary AND srrelid IN (SELECT attrelid FROM unnest(columns));
    RETURN QUERY
    SELECT format(reason, attrelid::regclass || '.' || quote_ident(attname))
    FROM unnest(columns) AS col JOIN pg_class c ON c.oid = attrelid,
    -- Without a replica identity index, a subscriber finds a row by all its columns, shadows too.
    LATERAL (SELECT online AND relkind = 'r' AND NOT EXISTS (
        SELECT FROM pg_index WHERE indrelid = c.oid AND indimmediate
          AND (indisreplident OR indisprimary AND relreplident = 'd')) AS lacks_key) AS k,
    LATERAL (VALUES
        (CASE WHEN lacks_key THEN EXISTS (
             SELECT FROM @helpers@._idgen_plan_publications(c.oid) WHERE has_changes) END,
         '%s is in a published table whose replica identity is no key, so a subscriber would '
         'miss changes. Use the offline plan for this key.'),
        (lacks_key AND EXISTS (SELECT FROM pg_subscription_rel WHERE srrelid = c.oid
                                  OR srrelid IN (SELECT pg_partition_ancestors(c.oid))),
         '%s is in a subscribed table with no key, which would miss changes while it has a '
         'shadow. Use the offline plan for this key.'),
        (c.oid = ANY (rebuilt) AND EXISTS (SELECT FROM pg_subscription_rel WHERE srrelid = c.oid),
         '%s is in a subscribed table that would be made anew, and then get no changes. Create '
         'the table with wide columns for a new subscription.'),
        (c.oid = ANY (rebuilt) AND attidentity <> '' AND NOT adopts,
         '%s is an identity in a table that would be made anew, and would start again. Give it a '
         'sequence of its own.'),
        (NOT online AND EXISTS (SELECT FROM @helpers@._idgen_plan_references_to(
             @helpers@._idgen_plan_shadow_columns(ARRAY[col]))),
         '%s has an online plan that has swapped some tables. Finish that, or run the statements '
         'of idgen_abort_plan().')
    ) AS reasons (applies, reason)
    WHERE applies;
END
$$;
