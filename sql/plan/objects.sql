-- Builds the statements that drop an object and recreate it. No statement contains an OID, so that
-- a plan also runs on a copy of the database.

-- Returns an index's definition from USING on, with its tablespace.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_index_body(index oid) RETURNS text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    head text;
    predicate text;
    body text;
BEGIN
    SELECT format('CREATE %sINDEX %I ON %s%s ', CASE WHEN indisunique THEN 'UNIQUE ' END, relname,
                  CASE relkind WHEN 'I' THEN 'ONLY ' END, indrelid::regclass),
           coalesce(' WHERE ' || pg_get_expr(indpred, indrelid), '')
    INTO head, predicate FROM pg_index JOIN pg_class ON oid = indexrelid WHERE oid = index;
    body := substr(pg_get_indexdef(index), length(head) + 1);
    RETURN concat(left(body, length(body) - length(predicate)),
                  @helpers@._idgen_plan_tablespace(index), predicate);
END
$$;

-- Returns the statements that recreate an index, and its constraint if it has one. An online plan
-- has already built the index under another name, and renames it. A partitioned index is created
-- after those of its partitions, so that it attaches them rather than builds new ones.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_make_index(
    index oid, columns pg_attribute[], online boolean)
    RETURNS text[]
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    class constant pg_class := (SELECT c FROM pg_class c WHERE oid = index);
    index_row constant pg_index := (SELECT x FROM pg_index x WHERE indexrelid = index);
    tbl constant regclass := index_row.indrelid;
    con constant pg_constraint := (
        SELECT c FROM pg_constraint c
        WHERE conrelid = tbl AND conindid = index AND contype IN ('p', 'u', 'x'));
    statements text[];
BEGIN
    IF class.relkind = 'i' AND NOT index_row.indisvalid THEN
        RETURN '{}';  -- left by a failed CREATE INDEX CONCURRENTLY
    ELSIF con.oid IS NOT NULL AND (class.relkind = 'I' OR index_row.indisexclusion) THEN
        statements := ARRAY[
            format('ALTER TABLE %s ADD CONSTRAINT %I %s',
                   tbl, con.conname, pg_get_constraintdef(con.oid)),
            format('ALTER INDEX %s SET (', index::regclass)
                || @helpers@._idgen_plan_options(class.reloptions) || ')',
            format('ALTER INDEX %s SET', index::regclass)
                || @helpers@._idgen_plan_tablespace(index)];
    ELSE
        IF online AND class.relkind = 'i' AND (SELECT relkind FROM pg_class WHERE oid = tbl) = 'r'
        THEN
            statements := ARRAY[format(
                'ALTER INDEX %s RENAME TO %I',
                (@helpers@._idgen_plan_new_index(index, columns)).name, class.relname),
                format('PERFORM %s._idgen_plan_name_index_columns(%L::regclass, %L::name[])',
                       '@helpers@', index::regclass, ARRAY(
                           SELECT attname FROM pg_attribute
                           WHERE attrelid = index ORDER BY attnum))];
        ELSE
            statements := ARRAY[format(
                'CREATE %sINDEX %I ON %s%s %s', CASE WHEN index_row.indisunique THEN 'UNIQUE ' END,
                class.relname, CASE WHEN NOT index_row.indisvalid THEN 'ONLY ' END, tbl,
                @helpers@._idgen_plan_index_body(index))];
        END IF;
        IF con.oid IS NOT NULL THEN
            statements := statements || format(
                'ALTER TABLE ONLY %s ADD CONSTRAINT %I %s USING INDEX %I%s%s', tbl, con.conname,
                CASE con.contype WHEN 'p' THEN 'PRIMARY KEY' ELSE 'UNIQUE' END, class.relname,
                CASE WHEN con.condeferrable THEN ' DEFERRABLE' END,
                CASE WHEN con.condeferred THEN ' INITIALLY DEFERRED' END);
        END IF;
    END IF;
    RETURN statements || ARRAY[
        CASE WHEN index_row.indisclustered
             THEN format('ALTER TABLE %s CLUSTER ON %I', tbl, class.relname) END,
        CASE WHEN index_row.indisreplident THEN
             format('ALTER TABLE ONLY %s REPLICA IDENTITY USING INDEX %I', tbl, class.relname) END,
        @helpers@._idgen_plan_comment(
            'INDEX ' || index::regclass, 'pg_class'::regclass, index, 0)]
        || ARRAY(SELECT format('ALTER INDEX %s ALTER COLUMN %s SET STATISTICS %s',
                               index::regclass, attnum, attstattarget)
                 FROM pg_attribute WHERE attrelid = index AND attstattarget >= 0 ORDER BY attnum);
END
$$;

-- Returns the statements that drop and recreate a constraint. Objects are created in the order of
-- `stage`, and dropped in reverse: 1 for a table's indexes and checks, 2 for foreign keys, 3 for
-- other objects, and 4 for a constraint or trigger that a partition gets from its parent.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_remake_constraint(
    con pg_constraint, columns pg_attribute[], online boolean,
    OUT stage int, OUT drop_it text, OUT make_it text[])
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    tbl constant regclass := con.conrelid;
    target constant text := format('CONSTRAINT %I ON %s', con.conname, tbl);
    add_it constant text := format('ALTER TABLE %s ADD CONSTRAINT %I %s',
                                   tbl, con.conname, pg_get_constraintdef(con.oid));
    comment_on_it constant text :=
        @helpers@._idgen_plan_comment(target, 'pg_constraint'::regclass, con.oid, 0);
    mark constant jsonb := CASE WHEN online THEN @helpers@._idgen_plan_mark_for(con) END;
BEGIN
    stage := CASE con.contype WHEN 'f' THEN 2 ELSE 1 END;
    IF con.conparentid = 0 AND con.conislocal THEN
        drop_it := format('ALTER TABLE %s DROP CONSTRAINT %I', tbl, con.conname);
    END IF;
    IF con.contype IN ('p', 'u', 'x') THEN
        make_it := @helpers@._idgen_plan_make_index(con.conindid, columns, online)
                   || comment_on_it;
    ELSIF mark IS NOT NULL THEN
        make_it := ARRAY[
            add_it || ' NOT VALID',
            format('COMMENT ON %s IS %L', target, 'idgen: to validate ' || mark::text)];
    ELSIF online AND con.contype = 'f' AND con.convalidated
          AND (con.conparentid <> 0 OR EXISTS (SELECT FROM pg_partition_tree(tbl) WHERE isleaf))
    THEN
        make_it := '{}';  -- _idgen_plan_validate() adds it after validating the partitions.
    ELSIF drop_it IS NOT NULL
          OR con.conname <> (SELECT conname FROM pg_constraint WHERE oid = con.conparentid) THEN
        make_it := ARRAY[add_it, comment_on_it];
    ELSE
        stage := 4;
        make_it := ARRAY[comment_on_it];
    END IF;
END
$$;

CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_remake_view(
    class pg_class, OUT drop_it text, OUT make_it text[])
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    kind constant text := CASE class.relkind WHEN 'v' THEN 'VIEW' ELSE 'MATERIALIZED VIEW' END;
    options constant text[] := class.reloptions || ARRAY(
        SELECT 'toast.' || unnest(reloptions) FROM pg_class WHERE oid = class.reltoastrelid);
BEGIN
    drop_it := format('DROP %s %s', kind, class.oid::regclass);
    make_it := concat(
        'CREATE ', kind, ' ', class.oid::regclass,
        (SELECT ' USING ' || quote_ident(amname) FROM pg_am WHERE oid = class.relam),
        ' WITH (' || @helpers@._idgen_plan_options(options) || ')',
        @helpers@._idgen_plan_tablespace(class.oid),
        E' AS\n', rtrim(pg_get_viewdef(class.oid), ';'),
        CASE class.relkind WHEN 'm' THEN E'\n  WITH NO DATA' END)
        || @helpers@._idgen_plan_relation_settings(class, kind);
END
$$;

CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_make_policy(policy pg_policy) RETURNS text
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
RETURN concat(
    format('CREATE POLICY %I ON %s', policy.polname, policy.polrelid::regclass),
    CASE WHEN NOT policy.polpermissive THEN ' AS RESTRICTIVE' END,
    ' FOR ', CASE policy.polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT'
                                WHEN 'w' THEN 'UPDATE' WHEN 'd' THEN 'DELETE' ELSE 'ALL' END,
    ' TO ', (SELECT string_agg(@helpers@._idgen_plan_role(role), ', ')
             FROM unnest(policy.polroles) AS role),
    ' USING (' || pg_get_expr(policy.polqual, policy.polrelid) || ')',
    ' WITH CHECK (' || pg_get_expr(policy.polwithcheck, policy.polrelid) || ')');

-- Returns the statement that restores a trigger's or rule's firing mode; NULL for the default mode.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_enable(tbl oid, target text, fires "char")
    RETURNS text
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
RETURN format('ALTER TABLE ONLY %s ', tbl::regclass)
    || CASE fires WHEN 'D' THEN 'DISABLE ' WHEN 'A' THEN 'ENABLE ALWAYS '
                  WHEN 'R' THEN 'ENABLE REPLICA ' END || target;

-- Returns the statements that drop and recreate an object from _idgen_plan_dependents(), which must
-- not be a generated column. _idgen_plan_remake_constraint() explains `stage`.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_remake(
    catalog regclass, object oid, columns pg_attribute[], online boolean,
    OUT stage int, OUT drop_it text, OUT make_it text[])
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    class pg_class;
    target text;
BEGIN
    stage := 3;
    CASE catalog::text
    WHEN 'pg_constraint' THEN
        SELECT r.* INTO stage, drop_it, make_it
        FROM pg_constraint c, @helpers@._idgen_plan_remake_constraint(c, columns, online) AS r
        WHERE c.oid = object;
        RETURN;
    WHEN 'pg_class' THEN
        SELECT * INTO class FROM pg_class WHERE oid = object;
        IF class.relkind IN ('v', 'm') THEN
            SELECT * INTO drop_it, make_it FROM @helpers@._idgen_plan_remake_view(class);
        ELSE
            stage := (SELECT CASE relkind WHEN 'm' THEN 3 ELSE 1 END
                      FROM pg_index JOIN pg_class ON oid = indrelid WHERE indexrelid = object);
            drop_it := CASE WHEN NOT class.relispartition
                            THEN 'DROP INDEX ' || object::regclass END;
            make_it := @helpers@._idgen_plan_make_index(object, columns, online);
        END IF;
        RETURN;
    WHEN 'pg_trigger' THEN
        SELECT format('TRIGGER %I ON %s', tgname, tgrelid::regclass),
               CASE tgparentid WHEN 0 THEN 3 ELSE 4 END,
               ARRAY[CASE tgparentid WHEN 0 THEN pg_get_triggerdef(oid) END,
                     @helpers@._idgen_plan_enable(
                         tgrelid, 'TRIGGER ' || quote_ident(tgname), tgenabled)]
        INTO target, stage, make_it FROM pg_trigger WHERE oid = object;
    WHEN 'pg_rewrite' THEN
        SELECT format('RULE %I ON %s', rulename, ev_class::regclass),
               ARRAY[rtrim(pg_get_ruledef(oid), ';'),
                     @helpers@._idgen_plan_enable(
                         ev_class, 'RULE ' || quote_ident(rulename), ev_enabled)]
        INTO target, make_it FROM pg_rewrite WHERE oid = object;
    WHEN 'pg_policy' THEN
        SELECT format('POLICY %I ON %s', polname, polrelid::regclass),
               ARRAY[@helpers@._idgen_plan_make_policy(p)]
        INTO target, make_it FROM pg_policy p WHERE oid = object;
    WHEN 'pg_proc' THEN
        target := 'ROUTINE ' || object::regprocedure;
        SELECT rtrim(pg_get_functiondef(oid), E'\n')
               || @helpers@._idgen_plan_rights(target, 'f'::"char", proowner, proacl)
        INTO make_it FROM pg_proc WHERE oid = object;
    WHEN 'pg_publication_rel' THEN
        SELECT format('ALTER PUBLICATION %I DROP TABLE ONLY %s', pubname, prrelid::regclass),
               ARRAY[concat(
                   format('ALTER PUBLICATION %I ADD TABLE ONLY %s', pubname, prrelid::regclass),
                   (SELECT ' (' || string_agg(quote_ident(attname), ', ' ORDER BY attnum) || ')'
                    FROM pg_attribute WHERE attrelid = prrelid AND attnum = ANY (r.prattrs)),
                   ' WHERE (' || pg_get_expr(r.prqual, prrelid) || ')')]
        INTO drop_it, make_it
        FROM pg_publication_rel r JOIN pg_publication u ON u.oid = prpubid WHERE r.oid = object;
        RETURN;
    WHEN 'pg_statistic_ext' THEN
        target := 'STATISTICS ' || (pg_identify_object(catalog, object, 0)).identity;
        SELECT ARRAY[pg_get_statisticsobjdef(oid),
                     format('ALTER %s OWNER TO %s', target, stxowner::regrole),
                     format('ALTER %s SET STATISTICS ', target) || nullif(stxstattarget, -1)]
        INTO make_it FROM pg_statistic_ext WHERE oid = object;
    END CASE;
    drop_it := CASE stage WHEN 3 THEN 'DROP ' || target END;
    make_it := make_it || @helpers@._idgen_plan_comment(target, catalog, object, 0);
END
$$;

-- Returns the statements that drop and recreate each object that depends on the columns, except
-- generated columns. Create the objects in the order of `turn`, and drop them in reverse. Foreign
-- keys are ordered by OID instead of by name, because they fire in the order of their creation.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_remakes(columns pg_attribute[], online boolean)
    RETURNS TABLE (turn bigint, title text, relation oid, drop_it text, make_it text[])
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT row_number() OVER (
               ORDER BY stage,
                        CASE stage WHEN 3 THEN depth
                                   ELSE -@helpers@._idgen_plan_level(o.relation) END,
                        (SELECT con.oid FROM pg_constraint con WHERE contype = 'f'
                           AND (con.tableoid, con.oid) = (catalog, object)),
                        o.title COLLATE "C"),
           o.title, o.relation, r.drop_it, array_remove(r.make_it, NULL)
    FROM (SELECT * FROM @helpers@._idgen_plan_dependents(columns) WHERE place = 0 OFFSET 0) AS o,
         -- Only an online plan needs the columns, and thousands of them are slow to pass.
         @helpers@._idgen_plan_remake(
             catalog, object, CASE WHEN online THEN columns END, online) AS r;
END
$$;
