-- Finds what a migration plan covers: the keys, their columns, and those columns' dependents.
--
-- In all of plan/, `columns` are the narrow columns to widen, including those of partitions. A
-- function that unnests them must not have a SQL-standard body. Such a body would be stored with
-- the list of pg_attribute's columns, which differs between versions, so pg_upgrade would fail.

-- The name for an object that exists only while a plan runs, shortened with a hash if it is too
-- long. It is deterministic, so that a later plan can find the object.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_name(prefix text, subject text) RETURNS text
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
GRANT EXECUTE ON FUNCTION @extschema@._idgen_plan_name(text, text) TO PUBLIC;

-- The names of a narrow column's shadow column in an online plan, and of its trigger and checks.
-- Triggers fire in name order, so ours starts with a tilde, to fire after the user's.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_shadow(col pg_attribute,
    OUT shadow text, OUT copy_trigger text, OUT copy_function text,
    OUT equal_check text, OUT filled_check text, OUT is_added boolean)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    subject constant text := col.attname;
BEGIN
    shadow := @extschema@._idgen_plan_name('idgen_new_'::text, subject);
    copy_trigger := @extschema@._idgen_plan_name('~idgen_copy_'::text, subject);
    equal_check := @extschema@._idgen_plan_name('idgen_new_equal_'::text, subject);
    filled_check := @extschema@._idgen_plan_name('idgen_new_filled_'::text, subject);
    SELECT tgfoid::regprocedure::text INTO copy_function
    FROM pg_trigger WHERE tgrelid = col.attrelid AND tgname = copy_trigger::name;
    is_added := FOUND;
    IF NOT is_added THEN
        SELECT format('%s.%I()', relnamespace::regnamespace,
                      @extschema@._idgen_plan_name('idgen_copy_'::text, relname || '.' || subject))
        INTO copy_function FROM pg_class WHERE oid = col.attrelid;
    END IF;
END
$$;
GRANT EXECUTE ON FUNCTION @extschema@._idgen_plan_shadow(pg_attribute) TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_wide_type(col pg_attribute) RETURNS text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    base record := @extschema@._idgen_base_type(col.atttypid, col.atttypmod);
    scale constant int := (base.modifier - 4) & 2047;
BEGIN
    -- A numeric column cannot have a foreign key to a bigint one, so a numeric key stays numeric.
    IF base.type = 'numeric'::regtype THEN
        RETURN format('numeric(%s,%s)', 19 + scale, scale);
    END IF;
    RETURN 'bigint';
END
$$;
GRANT EXECUTE ON FUNCTION @extschema@._idgen_plan_wide_type(pg_attribute) TO PUBLIC;

-- How many tables there are above a partition or a child.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_level(tbl oid) RETURNS int
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (SELECT coalesce(max(@extschema@._idgen_plan_level(inhparent)) + 1, 0)
            FROM pg_inherits WHERE inhrelid = tbl);
END
$$;
GRANT EXECUTE ON FUNCTION @extschema@._idgen_plan_level(oid) TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_top_table(tbl oid) RETURNS oid
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (SELECT coalesce(min(@extschema@._idgen_plan_top_table(inhparent)), tbl)
            FROM pg_inherits WHERE inhrelid = tbl);
END
$$;
GRANT EXECUTE ON FUNCTION @extschema@._idgen_plan_top_table(oid) TO PUBLIC;

-- Where a column's values come from. `source` is serial, identity, ours, other (a function that may
-- be a third-party generator), or NULL. `layout` is set only for ours.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_source(col pg_attribute,
    OUT source text, OUT sequence regclass, OUT layout text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    old record := @extschema@._idgen_default_call(col.attrelid::regclass, col.attnum);
    d record;
BEGIN
    sequence := (SELECT min(seqrelid) FROM pg_attrdef a
                 JOIN pg_depend ON (classid, objid) = (a.tableoid, a.oid)
                 JOIN pg_sequence ON (refclassid, refobjid) = ('pg_class'::regclass, seqrelid)
                 WHERE (adrelid, adnum) = (col.attrelid, col.attnum));
    IF col.attidentity <> '' THEN
        source := 'identity';
        sequence := pg_get_serial_sequence(col.attrelid::regclass::text, col.attname);
    ELSIF (old.function).oid = 'nextval'::regproc THEN
        source := 'serial';
    ELSIF @extschema@._idgen_is_other_generator(old.function) THEN
        source := 'other';
    ELSIF (old.function).pronamespace = '@extschema@'::regnamespace
          AND starts_with((old.function).proname, 'snowflake_next') THEN
        source := 'ours';
        SELECT (old.function).proname AS function, old.call AS call, sequence::oid AS sequence
        INTO d;
        layout := (@extschema@._idgen_generator_of(d)).layout;
    END IF;
END
$$;
GRANT EXECUTE ON FUNCTION @extschema@._idgen_plan_source(pg_attribute) TO PUBLIC;

-- A table's columns whose values come from a sequence or a generator. `is_key` is true if the
-- column already uses our snowflakes, is in the primary key, or is referenced by a foreign key. It
-- is also true for a serial or identity column that is the only result, if there is no primary key.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_numbered(tbl oid)
    RETURNS TABLE (col pg_attribute, source text, layout text, is_key boolean)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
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
    FROM candidates, @extschema@._idgen_plan_source(a) AS s
    WHERE s.source IS NOT NULL
      -- Skip an inherited column if the parent's has a default or an identity: that one is the key.
      AND NOT EXISTS (
          SELECT FROM pg_inherits JOIN pg_attribute p ON attrelid = inhparent
          WHERE inhrelid = tbl AND attname = (a).attname AND (atthasdef OR attidentity <> ''))
    ORDER BY (a).attnum;
END
$$;
GRANT EXECUTE ON FUNCTION @extschema@._idgen_plan_numbered(oid) TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_is_partition_key(col pg_attribute)
    RETURNS boolean
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    -- pg_depend has an internal dependency of such a column on its own table, even if the column is
    -- only used in a key expression.
    RETURN EXISTS (
        SELECT FROM pg_depend
        WHERE classid = 'pg_class'::regclass AND objid = col.attrelid AND objsubid = col.attnum
          AND refclassid = classid AND refobjid = objid AND refobjsubid = 0 AND deptype = 'i');
END
$$;
GRANT EXECUTE ON FUNCTION @extschema@._idgen_plan_is_partition_key(pg_attribute) TO PUBLIC;

-- The partitioned tables that must be recreated, since a partition key's type cannot be altered.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_rebuilt(columns pg_attribute[]) RETURNS oid[]
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN ARRAY(
        SELECT DISTINCT relid::oid
        FROM unnest(columns) AS col, pg_partition_tree(pg_partition_root(attrelid))
        WHERE @extschema@._idgen_plan_is_partition_key(col) AND NOT isleaf);
END
$$;
GRANT EXECUTE ON FUNCTION @extschema@._idgen_plan_rebuilt(pg_attribute[]) TO PUBLIC;

-- The objects that depend directly on an object, and must be dropped before it. `place` is a
-- column's number, or 0. We return a view in place of its rule, a constraint in place of its index,
-- and a generated column in place of its expression.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_users(catalog oid, object oid, place int)
    RETURNS TABLE (user_catalog oid, user_object oid, user_place int)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    classes constant oid := 'pg_class'::regclass;
    d pg_depend;
    is_skipped boolean;
    owning_constraint oid;
BEGIN
    FOR d IN
        SELECT dependency.* FROM (
            SELECT catalog, object
            UNION ALL
            SELECT t.tableoid, unnest(ARRAY[t.oid, typarray])
            FROM pg_class c JOIN pg_type t ON t.oid = reltype
            WHERE catalog = classes AND c.oid = object AND place = 0
            UNION ALL
            SELECT classes, conindid FROM pg_constraint
            WHERE catalog = tableoid AND oid = object AND contype IN ('p', 'u', 'x')
        ) AS used (class, id), LATERAL (
            SELECT * FROM pg_depend WHERE refclassid = class AND refobjid = id OFFSET 0
        ) AS dependency
        WHERE place IN (0, refobjsubid) AND deptype <> 'i'
    LOOP
        SELECT d.classid, d.objid, d.objsubid, false
        INTO user_catalog, user_object, user_place, is_skipped;
        CASE d.classid::regclass::text
        WHEN 'pg_rewrite' THEN
            IF EXISTS (SELECT FROM pg_rewrite WHERE oid = d.objid AND rulename = '_RETURN') THEN
                SELECT classes, ev_class INTO user_catalog, user_object
                FROM pg_rewrite WHERE oid = d.objid;
            END IF;
        WHEN 'pg_attrdef' THEN  -- A column's own default is restored with the column.
            is_skipped := d.deptype = 'a';
            SELECT classes, adrelid, adnum INTO user_catalog, user_object, user_place
            FROM pg_attrdef WHERE oid = d.objid;
        WHEN 'pg_class' THEN  -- Sequences and partitions are not dropped.
            is_skipped := (SELECT d.objsubid = 0 AND relkind NOT IN ('i', 'I')
                                  OR relkind = 'i' AND starts_with(relname, 'idgen_new_')
                           FROM pg_class WHERE oid = d.objid);
            owning_constraint := (
                SELECT refobjid FROM pg_depend
                WHERE classid = classes AND objid = d.objid AND deptype = 'i'
                  AND refclassid = 'pg_constraint'::regclass);
            IF owning_constraint IS NOT NULL THEN
                user_catalog := 'pg_constraint'::regclass;
                user_object := owning_constraint;
            END IF;
        WHEN 'pg_constraint' THEN  -- Skip a foreign key's copies for referenced partitions.
            is_skipped := (
                SELECT c.contype IN ('n', 't') OR starts_with(c.conname, 'idgen_new_')
                       OR parent.confrelid <> c.confrelid
                FROM pg_constraint c LEFT JOIN pg_constraint parent ON parent.oid = c.conparentid
                WHERE c.oid = d.objid);
        WHEN 'pg_trigger' THEN
            is_skipped := (SELECT tgisinternal AND tgconstraint <> 0
                                  OR starts_with(tgname, '~idgen_copy_')
                           FROM pg_trigger WHERE oid = d.objid);
        ELSE
            NULL;
        END CASE;
        IF is_skipped IS NOT TRUE AND NOT (
            (user_catalog, user_object) = (catalog, object) AND place IN (0, user_place)) THEN
            RETURN NEXT;
        END IF;
    END LOOP;
END
$$;
GRANT EXECUTE ON FUNCTION @extschema@._idgen_plan_users(oid, oid, int) TO PUBLIC;

-- All objects that must be dropped before the columns change, and recreated after. Each has a
-- greater `depth` than those it depends on; 100 means a cycle. `relation` is the table or view that
-- the object is, or belongs to.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_dependents(columns pg_attribute[])
    RETURNS TABLE (catalog regclass, object oid, place int, depth int, relation oid, title text)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    WITH RECURSIVE walk (class, id, sub, steps) AS (
        -- A generated column is dropped and added rather than altered, so it is in the result too.
        SELECT 'pg_class'::regclass::oid, attrelid, attnum::int, (attgenerated <> '')::int
        FROM unnest(columns)
        UNION
        SELECT 'pg_class'::regclass::oid, unnest(@extschema@._idgen_plan_rebuilt(columns)), 0, 0
        UNION
        SELECT u.*, steps + 1 FROM walk, @extschema@._idgen_plan_users(class, id, sub) AS u
        WHERE steps < 100)
    SELECT class::regclass, id, sub, max(steps),
           CASE class::regclass::text
               WHEN 'pg_class' THEN
                   coalesce((SELECT indrelid FROM pg_index WHERE indexrelid = id), id)
               WHEN 'pg_constraint' THEN (SELECT conrelid FROM pg_constraint WHERE oid = id)
               WHEN 'pg_trigger' THEN (SELECT tgrelid FROM pg_trigger WHERE oid = id)
               WHEN 'pg_policy' THEN (SELECT polrelid FROM pg_policy WHERE oid = id)
               WHEN 'pg_rewrite' THEN (SELECT ev_class FROM pg_rewrite WHERE oid = id)
               WHEN 'pg_statistic_ext' THEN (SELECT stxrelid FROM pg_statistic_ext WHERE oid = id)
               WHEN 'pg_publication_rel' THEN
                   (SELECT prrelid FROM pg_publication_rel WHERE oid = id)
           END,
           (SELECT type || ' ' || identity FROM pg_identify_object(class, id, sub)) COLLATE "C"
    FROM walk WHERE steps > 0 GROUP BY class, id, sub;
END
$$;
GRANT EXECUTE ON FUNCTION @extschema@._idgen_plan_dependents(pg_attribute[]) TO PUBLIC;

-- The views among them, each before those that it reads.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_views(columns pg_attribute[]) RETURNS oid[]
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN ARRAY(SELECT object FROM @extschema@._idgen_plan_dependents(columns)
                 JOIN pg_class c ON (c.tableoid, c.oid) = (catalog, object)
                 WHERE relkind IN ('v', 'm') ORDER BY depth DESC, title);
END
$$;
GRANT EXECUTE ON FUNCTION @extschema@._idgen_plan_views(pg_attribute[]) TO PUBLIC;

-- A query locks a view before its tables, so a plan does too. LOCK on a view would also lock all
-- its tables, so these statements lock it by setting its owner to the same role.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_view_locks(views oid[]) RETURNS text[]
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
RETURN ARRAY(SELECT format('ALTER TABLE %s OWNER TO %s', c.oid::regclass, relowner::regrole)
             FROM unnest(views) WITH ORDINALITY AS v (view, n) JOIN pg_class c ON c.oid = view
             ORDER BY n);
GRANT EXECUTE ON FUNCTION @extschema@._idgen_plan_view_locks(oid[]) TO PUBLIC;

-- Whether some table stores whole rows of this one, also inside arrays, domains or other rows.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_is_stored(row_type oid) RETURNS boolean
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
GRANT EXECUTE ON FUNCTION @extschema@._idgen_plan_is_stored(oid) TO PUBLIC;

-- Whether an object's deparsed definition refers to a table's columns by position. If it were
-- recreated after a column had moved, it would fail or, worse, read different columns.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_goes_by_position(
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
GRANT EXECUTE ON FUNCTION @extschema@._idgen_plan_goes_by_position(regclass, oid, oid) TO PUBLIC;

-- The reasons why a plan cannot widen these columns, each with what to do about it.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_blockers(columns pg_attribute[], online boolean)
    RETURNS SETOF text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    by_hand constant text := 'Drop it, and make it anew after the plan.';
    rebuilt constant oid[] := @extschema@._idgen_plan_rebuilt(columns);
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
        (@extschema@._idgen_plan_is_stored(c.reltype),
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
    FROM @extschema@._idgen_plan_dependents(columns) AS o
    LEFT JOIN pg_class c ON c.oid = relation
    LEFT JOIN pg_proc p ON (p.tableoid, p.oid) = (catalog, object)
    LEFT JOIN pg_statistic_ext s ON (s.tableoid, s.oid) = (catalog, object)
    LEFT JOIN pg_attribute a ON catalog = c.tableoid AND (attrelid, attnum) = (object, place),
    LATERAL (VALUES
        (relation IS NULL AND p.oid IS NULL OR relation = 0 OR p.prokind = 'a' OR depth >= 100
         OR catalog = 'pg_publication_rel'::regclass
            AND current_setting('server_version_num')::int < 150000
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
        (c.relpersistence = 't', 'The %s is in the way, and temporary. End its session.'),
        (catalog = 'pg_constraint'::regclass
         AND @extschema@._idgen_plan_mark_on(object) IS NOT NULL,
         'The %s is left over from an online plan. Have it validated, and then make a new plan.')
    ) AS reasons (applies, reason)
    WHERE applies;

    RETURN QUERY
    WITH way AS MATERIALIZED (SELECT * FROM @extschema@._idgen_plan_dependents(columns)),
    reordered (tbl) AS (
        SELECT attrelid FROM unnest(columns) WHERE online
        UNION
        SELECT relation FROM way WHERE place > 0)
    SELECT format('The %s takes the columns of %s by their position, and one of them moves. %s',
                  title, tbl::regclass, by_hand)
    FROM way, reordered
    WHERE CASE WHEN catalog = ANY ('{pg_rewrite,pg_policy,pg_proc}'::regclass[])
                    OR object = relation AND place = 0  -- a view
               THEN @extschema@._idgen_plan_goes_by_position(catalog, object, tbl) END;

    IF online THEN
        RETURN QUERY SELECT * FROM @extschema@._idgen_plan_online_blockers(columns);
    END IF;
END
$$;
GRANT EXECUTE ON FUNCTION @extschema@._idgen_plan_blockers(pg_attribute[], boolean) TO PUBLIC;
