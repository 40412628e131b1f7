-- Finds blockers, the reasons why a plan must leave a key out, in its narrow columns and in what
-- depends on them. left_out.sql joins these with the other reasons.

-- Returns true if a table has a column of this row type, even inside an array, domain or other row.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_is_stored(row_type oid) RETURNS boolean
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN EXISTS (
        WITH RECURSIVE containers (type, is_stored) AS (
            SELECT row_type, false
            UNION
            SELECT coalesce(c.reltype, objid), c.relkind IN ('r', 'p', 'm')
            FROM containers, LATERAL (
                SELECT * FROM pg_depend
                WHERE refclassid = 'pg_type'::regclass AND refobjid = type OFFSET 0) AS d
            LEFT JOIN pg_class c ON (c.tableoid, c.oid) = (classid, objid)
            WHERE classid = 'pg_type'::regclass OR objsubid > 0)
        SELECT FROM containers WHERE is_stored);
END
$$;

-- Returns true if an object's deparsed definition refers to a table's columns by position. If it
-- were recreated after a column had moved, it would fail or, worse, read different columns.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_goes_by_position(
    catalog regclass, object oid, tbl oid)
    RETURNS boolean
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    row_type constant oid := (SELECT reltype FROM pg_class WHERE oid = tbl);
    rest_of_node constant text := E'(?:[^}\\\\]|\\\\.)*[}]';
    alias_list constant text := format(':colnames [(]%1$s :eref %1$s ', rest_of_node);
    tree text;
BEGIN
    tree := CASE catalog::text
        WHEN 'pg_class' THEN (SELECT ev_action::text FROM pg_rewrite
                              WHERE ev_class = object AND rulename = '_RETURN')
        WHEN 'pg_rewrite' THEN
            (SELECT concat(ev_qual, ev_action) FROM pg_rewrite WHERE oid = object)
        WHEN 'pg_policy' THEN
            (SELECT concat(polqual, polwithcheck) FROM pg_policy WHERE oid = object)
        WHEN 'pg_proc' THEN (SELECT prosqlbody::text FROM pg_proc WHERE oid = object) END;
    RETURN tree IS NOT NULL AND (
        -- FROM t AS x (a, b), or such a list of aliases on a join (rtekind 2).
        strpos(tree, format(':relid %s ', tbl)) > 0
            AND tree ~ (alias_list || format(':rtekind (0 :relid %s|2) ', tbl))
        -- ROW(1, 2)::t, and FROM f(), which is always printed with a list of aliases.
        OR strpos(tree, format(':row_typeid %s ', row_type)) > 0
        OR strpos(tree, '{RANGETBLFUNCTION ') > 0
            AND strpos(tree, format(':funcresulttype %s ', row_type)) > 0
        OR EXISTS (SELECT FROM pg_proc
                   WHERE (tableoid, oid) = (catalog, object) AND prorettype = row_type));
END
$$;

-- Returns true for a hypertable of TimescaleDB, which refuses many of the statements of a plan.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_is_hypertable(tbl oid) RETURNS boolean
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF to_regnamespace('timescaledb_information') IS NULL THEN
        RETURN false;
    END IF;
    RETURN EXISTS (
        SELECT FROM timescaledb_information.hypertables
        WHERE format('%I.%I', hypertable_schema, hypertable_name) = tbl::regclass::text);
END
$$;

-- Returns the reasons why a plan cannot widen these columns, each with what to do about it.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_blockers(columns pg_attribute[], online boolean)
    RETURNS SETOF text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    by_hand constant text := 'Drop it, and make it anew after the plan.';
    rebuilt constant oid[] := @helpers@._idgen_plan_rebuilt(columns);
    reordered constant oid[] := @helpers@._idgen_plan_reordered(columns, online);
BEGIN
    RETURN QUERY
    SELECT format(reason, attrelid::regclass || '.' || quote_ident(attname), attrelid::regclass)
    FROM unnest(columns) AS col JOIN pg_class c ON c.oid = attrelid, LATERAL (VALUES
        (NOT pg_has_role(relowner, 'USAGE'),
         '%s must widen, and its table has another owner. Make the plan as a member of that role.'),
        (attinhcount > 1,
         '%s is inherited from two tables. Take one away with NO INHERIT until after the plan.'),
        (reloftype <> 0, '%s is in a typed table. Run ALTER TABLE %s NOT OF first.'),
        -- PostgreSQL would not stop an online plan here, and the stored rows would lose the column.
        (@helpers@._idgen_plan_is_stored(c.reltype),
         '%s cannot be altered while a column has the type of %s. Give that one another type.'),
        (attrelid = ANY (rebuilt) AND EXISTS (
            SELECT FROM pg_attribute other WHERE other.attrelid = c.oid AND (
                other.attgenerated <> '' OR other.attidentity <> '' AND NOT EXISTS (
                    SELECT FROM unnest(columns) AS w
                    WHERE (w.attrelid, w.attnum) = (c.oid, other.attnum)))),
         '%s is in a table that must be made anew, since a partition key widens, and that has a '
         'generated column or another identity. Drop that until after the plan.'),
        (EXISTS (SELECT FROM pg_index, generate_series(0, indnkeyatts - 1) AS n, pg_opclass o
                 WHERE indrelid = c.oid AND indkey[n] = col.attnum AND o.oid = indclass[n]
                   AND NOT opcdefault),
         '%s has an index whose operator class is for its present type. ' || by_hand)
    ) AS reasons (applies, reason)
    WHERE applies;

    RETURN QUERY
    SELECT format(reason, title)
    FROM @helpers@._idgen_plan_dependents(columns) AS o
    LEFT JOIN pg_class c ON c.oid = relation
    LEFT JOIN pg_proc p ON (p.tableoid, p.oid) = (catalog, object)
    LEFT JOIN pg_statistic_ext s ON (s.tableoid, s.oid) = (catalog, object)
    LEFT JOIN pg_attribute a ON catalog = c.tableoid AND (attrelid, attnum) = (object, place),
    LATERAL (VALUES
        (relation IS NULL AND p.oid IS NULL OR relation = 0 OR p.prokind = 'a' OR depth >= 100
         OR catalog = 'pg_publication_rel'::regclass
            AND current_setting('server_version_num')::int < 150000
         OR @helpers@._idgen_plan_is_hypertable(relation)
            AND relation NOT IN (SELECT w.attrelid FROM unnest(columns) AS w)
         OR place > 0 AND (attgenerated = '' OR attislocal AND attinhcount > 0)
         OR EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = (catalog, object, 'e'))
         OR p.oid IS NOT NULL AND EXISTS (
             SELECT FROM pg_depend WHERE (refclassid, refobjid) = (catalog, object)
               AND classid = ANY ('{pg_class,pg_constraint,pg_attrdef}'::regclass[])),
         'The %s is in the way, and the plan cannot make it anew. ' || by_hand),
        (NOT pg_has_role(coalesce(proowner, stxowner, (
             SELECT pubowner FROM pg_publication_rel r JOIN pg_publication u ON u.oid = prpubid
             WHERE (r.tableoid, r.oid) = (catalog, object)), relowner), 'USAGE'),
         'The %s is in the way, and has another owner. Make the plan as a member of that role.'),
        (catalog = ANY ('{pg_class,pg_proc,pg_constraint,pg_statistic_ext}'::regclass[])
         AND NOT has_schema_privilege(coalesce(pronamespace, stxnamespace, relnamespace), 'CREATE'),
         'The %s must be made anew, which takes CREATE on its schema. Have that granted.'),
        (EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = (catalog, object, 'x'))
         OR EXISTS (SELECT FROM pg_seclabel
                    WHERE (classoid, objoid) = (catalog, object) AND place IN (0, objsubid)),
         'The %s would be made anew without its security labels or its DEPENDS ON EXTENSION. Take '
         'those away, and set them again after the plan.'),
        (c.relpersistence = 't', 'The %s is in the way, and temporary. End its session.'),
        (catalog = 'pg_constraint'::regclass
         AND @helpers@._idgen_plan_mark_on(object) IS NOT NULL,
         'The %s is left over from an online plan. Have it validated, and then make a new plan.')
    ) AS reasons (applies, reason)
    WHERE applies;

    RETURN QUERY
    SELECT format('The %s must be made anew, which takes %s. Have that granted.', title, privilege)
    FROM @helpers@._idgen_plan_dependents(columns), LATERAL (
        SELECT 'USAGE on the schema ' || used.schema
        FROM pg_depend, pg_identify_object(refclassid, refobjid, 0) AS used
        WHERE objid IN (object, (SELECT oid FROM pg_rewrite
                                 WHERE (ev_class, rulename) = (object, '_RETURN')))
          AND classid IN (catalog, 'pg_rewrite'::regclass)
          AND NOT has_schema_privilege(to_regnamespace(used.schema), 'USAGE')
        UNION
        SELECT 'REFERENCES on ' || confrelid::regclass FROM pg_constraint, unnest(confkey) AS key
        WHERE (tableoid, oid) = (catalog, object) AND conparentid = 0
          AND NOT has_column_privilege(confrelid, key, 'REFERENCES')
        UNION
        SELECT 'EXECUTE on ' || tgfoid::regprocedure FROM pg_trigger
        WHERE (tableoid, oid) = (catalog, object) AND NOT has_function_privilege(tgfoid, 'EXECUTE')
    ) AS missing (privilege)
    WHERE NOT (SELECT rolsuper FROM pg_roles WHERE rolname = user);

    RETURN QUERY
    SELECT format('The %s takes the columns of %s by their position, and one of them moves. %s',
                  title, tbl::regclass, by_hand)
    FROM (SELECT * FROM @helpers@._idgen_plan_dependents(columns)
          WHERE catalog = ANY ('{pg_rewrite,pg_policy,pg_proc}'::regclass[])
             OR object = relation AND place = 0  -- a view
          OFFSET 0) AS queries, unnest(reordered) AS tbl
    WHERE @helpers@._idgen_plan_goes_by_position(catalog, object, tbl);

    IF online THEN
        RETURN QUERY SELECT * FROM @helpers@._idgen_plan_online_blockers(columns);
    END IF;
END
$$;

-- Returns the reasons why an online plan cannot widen these columns, beyond those for any plan.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_online_blockers(columns pg_attribute[])
    RETURNS SETOF text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    offline constant text := 'Use the offline plan for this key';
BEGIN
    RETURN QUERY
    SELECT format(reason, attrelid::regclass || '.' || quote_ident(attname), shadow, copy_trigger)
    FROM unnest(columns) AS col JOIN pg_class c ON c.oid = attrelid,
    @helpers@._idgen_plan_shadow(col), LATERAL (VALUES
        (@helpers@._idgen_plan_is_partition_key(col),
         '%s is in a partition key, which cannot be replaced online. ' || offline || '.'),
        (relkind = 'f', '%s is in a foreign table. ' || offline || ', or detach the table.'),
        (@helpers@._idgen_is_distributed(c.oid),
         '%s is in a table of Citus, whose rows the backfill cannot reach. ' || offline || '.'),
        (relkind = 'r' AND row_security_active(c.oid),
         '%s has rows that its policies would hide from the backfill. '
         'Make the plan as a role with BYPASSRLS, or use the offline plan.'),
        (EXISTS (SELECT FROM pg_seclabel
                 WHERE (classoid, objoid, objsubid) = (c.tableoid, c.oid, col.attnum)),
         '%s would lose its security labels. ' || offline || '.'),
        -- PostgreSQL 14 counts the triggers that a partition has from its parent as its own.
        (CASE WHEN relispartition THEN NOT (SELECT rolsuper FROM pg_roles WHERE rolname = user)
             AND EXISTS (SELECT FROM @helpers@._idgen_plan_firing_hooks(c.oid) WHERE is_internal)
         END,
         '%s is in a partition whose triggers only a superuser can keep from firing. '
         || offline || '.'),
        (NOT has_schema_privilege(relnamespace, 'CREATE'),
         '%s needs a trigger function, which takes CREATE on its schema. Have that granted.'),
        (attidentity <> '' AND EXISTS (
            SELECT FROM pg_constraint
            WHERE conrelid = c.oid AND contype = 'f' AND attnum = ANY (conkey)),
         '%s is both an identity and a reference. ' || offline || '.'),
        (NOT is_added AND attinhcount = 0 AND EXISTS (
            SELECT FROM pg_attribute a WHERE a.attrelid = c.oid AND a.attname = shadow::name),
         '%s needs a new column %I, and there is one already. Rename or drop that.'),
        (EXISTS (SELECT FROM pg_trigger
                 WHERE tgrelid = c.oid AND tgtype & 3 = 3 AND tgtype & 20 <> 0  -- before a write
                   AND tgname > copy_trigger::name AND NOT starts_with(tgname, '~idgen_copy_')),
         '%1$s has a trigger that would fire after %3$I, which must be the last. Rename it.')
    ) AS reasons (applies, reason)
    WHERE applies;
    IF FOUND THEN
        RETURN;
    END IF;

    RETURN QUERY
    SELECT format(reason, title)
    FROM @helpers@._idgen_plan_dependents(columns)
    LEFT JOIN pg_class c ON (c.tableoid, c.oid) = (catalog, object)
    LEFT JOIN pg_constraint con ON (con.tableoid, con.oid) = (catalog, object)
    LEFT JOIN pg_index ON indexrelid = conindid AND contype <> 'f', LATERAL (VALUES
        (place > 0, 'The %s is generated, and adding it back would rewrite its table. '
                    || offline || ', or have a trigger fill it after DROP EXPRESSION.'),
        (relkind = 'm' AND relispopulated,
         'The %s would have to be filled under the swap''s locks. ' || offline
         || ', or empty the view with REFRESH ... WITH NO DATA, and refresh it after the plan.'),
        (indisexclusion OR NOT indimmediate,
         'The %s is deferrable or an exclusion, so its index cannot be built beforehand. '
         || offline || ', or drop the constraint until after the plan.')
    ) AS reasons (applies, reason)
    WHERE applies;
END
$$;
