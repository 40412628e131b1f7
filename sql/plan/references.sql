-- Lets an online plan swap the referencing tables one at a time. PostgreSQL allows a foreign key
-- from a bigint to an integer, and a foreign key to a shadow column. So each referencing table
-- swaps first, and its foreign keys are moved: recreated to reference the shadows of the referenced
-- columns. They stay on those shadows during the referenced table's own swap, which therefore need
-- not lock the referencing tables.

-- Returns true for a foreign key that can be moved to shadow columns: one between two different
-- ordinary tables, neither of them a partition. A partitioned table has no unique index on its
-- shadows, and before PostgreSQL 18 cannot have a NOT VALID foreign key. So it swaps together with
-- the table at the foreign key's other end.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_is_movable(con pg_constraint) RETURNS boolean
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN con.contype = 'f' AND con.conrelid <> con.confrelid AND NOT EXISTS (
        SELECT FROM pg_class
        WHERE oid IN (con.conrelid, con.confrelid) AND (relkind <> 'r' OR relispartition));
END
$$;

-- Returns the foreign keys that reference any of `columns`, and that can be moved.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_references_to(columns pg_attribute[])
    RETURNS SETOF pg_constraint
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    -- Find them through pg_depend, since pg_constraint has no index on confrelid.
    SELECT c.* FROM pg_constraint c
    WHERE c.oid = ANY (ARRAY(
        SELECT con.oid FROM unnest(columns), LATERAL (
            SELECT con.oid FROM pg_depend JOIN pg_constraint con ON con.oid = objid
            WHERE (refclassid, refobjid, refobjsubid, classid)
                = ('pg_class'::regclass, attrelid, attnum, 'pg_constraint'::regclass)
              AND confrelid = attrelid AND attnum = ANY (confkey) OFFSET 0) AS con))
      AND @helpers@._idgen_plan_is_movable(c)
    ORDER BY conrelid::regclass::text COLLATE "C", conname;
END
$$;

-- Rewrites the statement that adds the foreign key `con`, so that it references the shadows of
-- `columns`. If `con` already references the shadows, the result references `columns` again.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_redirected(
    statement text, con pg_constraint, columns pg_attribute[]) RETURNS text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    clause constant text := format(') REFERENCES %s(', con.confrelid::regclass);
    present text;
    wanted text;
BEGIN
    SELECT string_agg(quote_ident(a.attname), ', ' ORDER BY n),
           string_agg(quote_ident(coalesce((
               SELECT CASE col.attnum WHEN a.attnum THEN shadow::name ELSE col.attname END
               FROM unnest(columns) AS col, @helpers@._idgen_plan_shadow(col)
               WHERE col.attrelid = a.attrelid AND a.attname IN (col.attname, shadow::name)),
               a.attname)), ', ' ORDER BY n)
    INTO present, wanted
    FROM unnest(con.confkey) WITH ORDINALITY AS key (place, n)
    JOIN pg_attribute a ON (attrelid, attnum) = (con.confrelid, place);
    RETURN replace(statement, clause || present || ')', clause || wanted || ')');
END
$$;

-- Returns the steps that move a foreign key to the shadows of `columns`, or back, and validate it.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_redirect(
    con pg_constraint, columns pg_attribute[], checks text)
    RETURNS TABLE (statement text, note text)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    mark constant jsonb := @helpers@._idgen_plan_mark_for(con);
    remake record := @helpers@._idgen_plan_remake_constraint(con, columns, true);
BEGIN
    remake.make_it[1] := @helpers@._idgen_plan_redirected(remake.make_it[1], con, columns);
    RETURN QUERY SELECT @helpers@._idgen_plan_with_locks(
            ARRAY[con.conrelid, con.confrelid], NULL::text, checks,
            @helpers@._idgen_plan_lines(array_remove(remake.drop_it || remake.make_it, NULL))),
        format('Moves the foreign key %I of %s to other columns of %s. Takes ACCESS EXCLUSIVE for '
               'a moment. Reads no table.',
               con.conname, con.conrelid::regclass, con.confrelid::regclass);
    RETURN QUERY SELECT * FROM @helpers@._idgen_plan_validate(ARRAY[con.oid], ARRAY[mark]);
END
$$;

-- Returns the columns of other tables that movable foreign keys on `columns` reference. It includes
-- only those that have a shadow, or that are in `later`: the columns that will have a shadow, and
-- swap after `columns`.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_targets(
    columns pg_attribute[], later pg_attribute[]) RETURNS pg_attribute[]
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN ARRAY(
        SELECT DISTINCT ON (a.attrelid, a.attnum) a FROM unnest(columns) AS col
        JOIN pg_constraint con ON conrelid = col.attrelid AND col.attnum = ANY (conkey)
        JOIN pg_attribute a ON a.attrelid = confrelid AND a.attnum = ANY (confkey)
        WHERE @helpers@._idgen_plan_is_movable(con)
          AND a.attrelid NOT IN (SELECT attrelid FROM unnest(columns))
          AND ((a.attrelid, a.attnum) IN (SELECT attrelid, attnum FROM unnest(later))
               OR (@helpers@._idgen_plan_shadow(a)).is_added)
        ORDER BY a.attrelid, a.attnum);
END
$$;

-- Returns the tables of `holders` in groups that swap together, in the order of the
-- swaps. A table comes before the tables that it references. Tables that share a view or another
-- dependent object form one group, because we could not predict that object's definition with only
-- some of them widened. Tables that reference each other in a cycle also form one group.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_swap_order(
    holders pg_attribute[], columns pg_attribute[]) RETURNS TABLE (tables oid[])
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    by_table constant jsonb := @helpers@._idgen_plan_by_table(holders);
BEGIN
    -- EXECUTE plans the query for the true sizes of the arrays.
    RETURN QUERY EXECUTE $q$
    WITH RECURSIVE members AS MATERIALIZED (
        SELECT DISTINCT attrelid AS tbl,
               coalesce(pg_partition_root(attrelid), attrelid)::oid AS root
        FROM unnest($1)
    ), sharing AS MATERIALIZED (
        SELECT root, min(root) OVER (PARTITION BY catalog, object, place) AS other
        FROM (SELECT root, array_agg(col) AS own
              FROM unnest($2) AS col JOIN members ON tbl = attrelid GROUP BY root) AS roots,
             @helpers@._idgen_plan_dependents(own)
        WHERE NOT EXISTS (SELECT FROM pg_constraint con WHERE (tableoid, oid) = (catalog, object)
                            AND @helpers@._idgen_plan_is_movable(con))
        UNION
        SELECT child.root, parent.root FROM pg_inherits
        JOIN members child ON child.tbl = inhrelid JOIN members parent ON parent.tbl = inhparent
    ), precedes (first, second) AS MATERIALIZED (
        SELECT root, other FROM sharing UNION SELECT other, root FROM sharing
        UNION
        SELECT referring.root, referred.root FROM pg_constraint
        JOIN members referring ON referring.tbl = conrelid
        JOIN members referred ON referred.tbl = confrelid
        WHERE EXISTS (SELECT FROM unnest(confkey) AS place
                      WHERE $3 -> confrelid::text @> to_jsonb(place))
    ), before (root, earlier) AS (
        SELECT root, root FROM members
        UNION
        SELECT root, first FROM before JOIN precedes ON second = earlier)
    -- Group the tables by the set of tables that precede them. Two tables that each precede the
    -- other have the same set, and so swap together.
    SELECT array_agg(tbl)
    FROM (SELECT root, array_agg(earlier ORDER BY earlier) AS roots FROM before GROUP BY root) AS b
    JOIN members USING (root)
    GROUP BY roots
    -- Foreign keys fire in the order of their creation, so the group with the oldest goes first.
    ORDER BY cardinality(roots),
             min((SELECT min(oid) FROM pg_constraint WHERE conrelid = tbl AND contype = 'f')),
             min(root::regclass::text COLLATE "C")
    $q$ USING holders, columns, by_table;
END
$$;
