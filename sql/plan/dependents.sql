-- Finds the objects that depend on a plan's columns, and so must be dropped and made anew.

-- Returns the objects that depend directly on an object, and must be dropped before it. `place` is
-- a column's number, or 0 for a whole object. We return a view instead of its rule, a constraint
-- instead of its index, and a generated column instead of its expression.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_users(catalog oid, object oid, place int)
    RETURNS TABLE (user_catalog oid, user_object oid, user_place int)
    LANGUAGE plpgsql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    classes constant oid := 'pg_class'::regclass;
    dependent pg_depend;
    is_skipped boolean;
    owning_constraint oid;
BEGIN
    FOR dependent IN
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
        SELECT dependent.classid, dependent.objid, dependent.objsubid, false
        INTO user_catalog, user_object, user_place, is_skipped;
        CASE dependent.classid::regclass::text
        WHEN 'pg_rewrite' THEN
            IF EXISTS (SELECT FROM pg_rewrite
                       WHERE oid = dependent.objid AND rulename = '_RETURN') THEN
                SELECT classes, ev_class INTO user_catalog, user_object
                FROM pg_rewrite WHERE oid = dependent.objid;
            END IF;
        WHEN 'pg_attrdef' THEN  -- A column's own default is restored with the column.
            is_skipped := dependent.deptype = 'a';
            SELECT classes, adrelid, adnum INTO user_catalog, user_object, user_place
            FROM pg_attrdef WHERE oid = dependent.objid;
        WHEN 'pg_class' THEN  -- Sequences and partitions are not dropped.
            is_skipped := (SELECT dependent.objsubid = 0 AND relkind NOT IN ('i', 'I')
                                  OR relkind = 'i' AND starts_with(relname, 'idgen_new_')
                           FROM pg_class WHERE oid = dependent.objid);
            owning_constraint := (
                SELECT refobjid FROM pg_depend
                WHERE classid = classes AND objid = dependent.objid AND deptype = 'i'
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
                WHERE c.oid = dependent.objid);
        WHEN 'pg_trigger' THEN
            is_skipped := (SELECT tgisinternal AND tgconstraint <> 0
                                  OR starts_with(tgname, '~idgen_copy_')
                           FROM pg_trigger WHERE oid = dependent.objid);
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

-- Returns all objects that must be dropped before the columns change, and recreated after. Each has
-- a greater `depth` than those it depends on; 100 means a cycle. `relation` is the table or view
-- that the object is, or belongs to. `title` is the object's type and name, for use in notes.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_dependents(columns pg_attribute[])
    RETURNS TABLE (catalog regclass, object oid, place int, depth int, relation oid, title text)
    LANGUAGE plpgsql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    WITH RECURSIVE walk (class, id, sub, steps) AS (
        -- A generated column is dropped and added rather than altered, so it is in the result too.
        SELECT 'pg_class'::regclass::oid, attrelid, attnum::int, (attgenerated <> '')::int
        FROM unnest(columns)
        UNION
        SELECT 'pg_class'::regclass::oid, unnest(@helpers@._idgen_plan_rebuilt(columns)), 0, 0
        UNION
        SELECT u.*, steps + 1 FROM walk, @helpers@._idgen_plan_users(class, id, sub) AS u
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

-- Returns the views and materialized views that depend on the columns, each before those it reads.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_views(columns pg_attribute[]) RETURNS oid[]
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN ARRAY(SELECT object FROM @helpers@._idgen_plan_dependents(columns)
                 JOIN pg_class c ON (c.tableoid, c.oid) = (catalog, object)
                 WHERE relkind IN ('v', 'm') ORDER BY depth DESC, title);
END
$$;
