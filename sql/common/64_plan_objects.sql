-- The statements that drop an object and make it anew, with all that belongs to it. No statement
-- holds an OID, so that a plan also runs on a copy of the database.

CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_role(role oid) RETURNS text
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
RETURN coalesce(nullif(role, 0)::regrole::text, 'PUBLIC');

-- Dollar quotes that the text cannot end.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_quote(body text) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    tag text := '$idgen';
BEGIN
    WHILE strpos(body, tag) > 0 LOOP
        tag := tag || '_';
    END LOOP;
    RETURN tag || '$' || body || tag || '$';
END
$$;

-- Here and below, a statement that is not needed is NULL.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_comment(
    target text, catalog regclass, object oid, place int)
    RETURNS text
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
RETURN (SELECT format('COMMENT ON %s IS %L', target, description) FROM pg_description
        WHERE (objoid, classoid, objsubid) = (object, catalog, place));

CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_options(options text[]) RETURNS text
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
RETURN (SELECT string_agg(format('%s = %L', split_part(option, '=', 1),
                                 substr(option, strpos(option, '=') + 1)), ', ')
        FROM unnest(options) AS option);

CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_tablespace(relation oid) RETURNS text
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
RETURN (SELECT ' TABLESPACE ' || quote_ident(spcname)
        FROM pg_class c JOIN pg_tablespace t ON t.oid = reltablespace WHERE c.oid = relation);

-- `col` is NULL for the privileges on a whole object.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_grants(target text, acl aclitem[], col name)
    RETURNS text[]
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
RETURN ARRAY(
    SELECT format('GRANT %s ON %s TO %s%s',
                  string_agg(concat(privilege, ' (' || quote_ident(col) || ')'), ', ' ORDER BY n),
                  target, @extschema@._idgen_plan_role(grantee),
                  CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END)
    FROM aclexplode(acl) WITH ORDINALITY AS item (grantor, grantee, privilege, is_grantable, n)
    GROUP BY grantee, is_grantable ORDER BY min(n));

-- Gives a new object the owner and the privileges of the old one, and none that come from
-- ALTER DEFAULT PRIVILEGES. `kind` is r for a table or a view, and f for a function.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_rights(
    target text, kind "char", owner oid, acl aclitem[])
    RETURNS text[]
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    statements text[] := ARRAY[format('ALTER %s OWNER TO %s', target, owner::regrole)];
BEGIN
    IF acl IS NULL AND NOT EXISTS (SELECT FROM pg_default_acl WHERE defaclobjtype = kind) THEN
        RETURN statements;
    END IF;
    RETURN statements
        || format('REVOKE ALL ON %s FROM %s', target, (
               SELECT string_agg(role, ', ' ORDER BY role COLLATE "C") FROM (
                   SELECT grantee FROM pg_default_acl, aclexplode(defaclacl)
                   WHERE defaclobjtype = kind
                   UNION SELECT 0 UNION SELECT owner) AS roles,
                   @extschema@._idgen_plan_role(grantee) AS role))
        || @extschema@._idgen_plan_grants(
               target, coalesce(acl, acldefault(kind, owner)), NULL::name);
END
$$;

-- What belongs to a column, apart from its type, its expression and NOT NULL.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_column_settings(col pg_attribute) RETURNS text[]
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    tbl constant regclass := col.attrelid;
    alter_column constant text := format('ALTER TABLE ONLY %s ALTER COLUMN %I ', tbl, col.attname);
BEGIN
    RETURN ARRAY[
        (SELECT alter_column || 'SET DEFAULT ' || pg_get_expr(adbin, adrelid) FROM pg_attrdef
         WHERE (adrelid, adnum) = (tbl, col.attnum) AND col.attgenerated = ''),
        alter_column || 'SET STATISTICS ' || nullif(col.attstattarget, -1),
        alter_column || 'SET (' || @extschema@._idgen_plan_options(ARRAY(
            -- Some releases also keep an option of their own here, which is not ours to copy.
            SELECT o FROM unnest(col.attoptions) AS o WHERE starts_with(o, 'n_distinct'))) || ')',
        (SELECT alter_column || 'SET STORAGE ' || CASE col.attstorage
             WHEN 'p' THEN 'PLAIN' WHEN 'e' THEN 'EXTERNAL' WHEN 'm' THEN 'MAIN' ELSE 'EXTENDED' END
         FROM pg_type WHERE oid = col.atttypid AND typstorage <> col.attstorage),
        alter_column || 'SET COMPRESSION '
            || CASE col.attcompression WHEN 'p' THEN 'pglz' WHEN 'l' THEN 'lz4' END,
        @extschema@._idgen_plan_comment(format('COLUMN %s.%I', tbl, col.attname),
                                        'pg_class'::regclass, col.attrelid, col.attnum::int)]
        || @extschema@._idgen_plan_grants('TABLE ' || tbl, col.attacl, col.attname);
END
$$;

-- The same with NOT NULL, for columns that have been dropped and added. Children come first, so
-- that each keeps the name that its NOT NULL has from PostgreSQL 18 on.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_restore_columns(columns pg_attribute[])
    RETURNS text[]
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    col pg_attribute;
    named pg_constraint;
    statements text[] := '{}';
BEGIN
    FOR col IN
        SELECT * FROM unnest(columns) ORDER BY @extschema@._idgen_plan_level(attrelid) DESC,
            attrelid::regclass::text COLLATE "C", attnum
    LOOP
        SELECT * INTO named FROM pg_constraint
        WHERE conrelid = col.attrelid AND contype = 'n' AND conkey = ARRAY[col.attnum];
        IF NOT FOUND AND col.attnotnull THEN
            statements := statements || format(
                'ALTER TABLE ONLY %s ALTER COLUMN %I SET NOT NULL',
                col.attrelid::regclass, col.attname);
        ELSIF FOUND AND (named.conislocal OR NOT EXISTS (
            SELECT FROM pg_inherits JOIN pg_constraint ON conrelid = inhparent
            WHERE inhrelid = col.attrelid AND conname = named.conname)) THEN
            statements := statements
                || format('ALTER TABLE %s ADD CONSTRAINT %I %s', col.attrelid::regclass,
                          named.conname, pg_get_constraintdef(named.oid))
                || @extschema@._idgen_plan_comment(
                       format('CONSTRAINT %I ON %s', named.conname, col.attrelid::regclass),
                       'pg_constraint'::regclass, named.oid, 0);
        END IF;
        statements := statements || @extschema@._idgen_plan_column_settings(col);
    END LOOP;
    RETURN statements;
END
$$;

-- The owner, privileges, comments and column settings of a view or a table that is new.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_relation_settings(class pg_class, kind text)
    RETURNS text[]
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN @extschema@._idgen_plan_rights(
            'TABLE ' || class.oid::regclass, 'r'::"char", class.relowner, class.relacl)
        || @extschema@._idgen_plan_comment(
            kind || ' ' || class.oid::regclass, 'pg_class'::regclass, class.oid, 0)
        || ARRAY(SELECT unnest(@extschema@._idgen_plan_column_settings(a)) FROM pg_attribute a
                 WHERE attrelid = class.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum);
END
$$;

-- An index's definition from USING on, with its tablespace.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_index_body(index oid) RETURNS text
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
                  @extschema@._idgen_plan_tablespace(index), predicate);
END
$$;

-- Makes an index, and its constraint if it has one. Online, it has been built under another name.
-- A partitioned index comes after those of its partitions, which it then takes over as they are.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_make_index(
    index oid, columns pg_attribute[], online boolean)
    RETURNS text[]
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    class constant pg_class := (SELECT c FROM pg_class c WHERE oid = index);
    i constant pg_index := (SELECT x FROM pg_index x WHERE indexrelid = index);
    tbl constant regclass := i.indrelid;
    con constant pg_constraint := (
        SELECT c FROM pg_constraint c
        WHERE conrelid = tbl AND conindid = index AND contype IN ('p', 'u', 'x'));
    statements text[];
BEGIN
    IF class.relkind = 'i' AND NOT i.indisvalid THEN
        RETURN '{}';  -- what a failed CREATE INDEX CONCURRENTLY has left
    ELSIF con.oid IS NOT NULL AND (class.relkind = 'I' OR i.indisexclusion) THEN
        statements := ARRAY[
            format('ALTER TABLE %s ADD CONSTRAINT %I %s',
                   tbl, con.conname, pg_get_constraintdef(con.oid)),
            format('ALTER INDEX %s SET (', index::regclass)
                || @extschema@._idgen_plan_options(class.reloptions) || ')',
            format('ALTER INDEX %s SET', index::regclass)
                || @extschema@._idgen_plan_tablespace(index)];
    ELSE
        IF online AND class.relkind = 'i' AND (SELECT relkind FROM pg_class WHERE oid = tbl) = 'r'
        THEN
            statements := ARRAY[format(
                'ALTER INDEX %s RENAME TO %I',
                (@extschema@._idgen_plan_new_index(index, columns)).name, class.relname)];
        ELSE
            statements := ARRAY[format(
                'CREATE %sINDEX %I ON %s%s %s', CASE WHEN i.indisunique THEN 'UNIQUE ' END,
                class.relname, CASE WHEN NOT i.indisvalid THEN 'ONLY ' END, tbl,
                @extschema@._idgen_plan_index_body(index))];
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
        CASE WHEN i.indisclustered
             THEN format('ALTER TABLE %s CLUSTER ON %I', tbl, class.relname) END,
        CASE WHEN i.indisreplident THEN
             format('ALTER TABLE ONLY %s REPLICA IDENTITY USING INDEX %I', tbl, class.relname) END,
        @extschema@._idgen_plan_comment(
            'INDEX ' || index::regclass, 'pg_class'::regclass, index, 0)]
        || ARRAY(SELECT format('ALTER INDEX %s ALTER COLUMN %s SET STATISTICS %s',
                               index::regclass, attnum, attstattarget)
                 FROM pg_attribute WHERE attrelid = index AND attstattarget >= 0 ORDER BY attnum);
END
$$;

-- In the functions below, objects are made in the order of `stage`, and dropped in its reverse:
-- 1 for a table's indexes and checks, 2 for foreign keys, 3 for the rest, and 4 for the copy that a
-- partition gets from its parent.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_remake_constraint(
    con pg_constraint, columns pg_attribute[], online boolean,
    OUT stage int, OUT drop_it text, OUT make_it text[])
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    tbl constant regclass := con.conrelid;
    target constant text := format('CONSTRAINT %I ON %s', con.conname, tbl);
    add_it constant text := format('ALTER TABLE %s ADD CONSTRAINT %I %s',
                                   tbl, con.conname, pg_get_constraintdef(con.oid));
    comment_on_it constant text :=
        @extschema@._idgen_plan_comment(target, 'pg_constraint'::regclass, con.oid, 0);
    mark constant jsonb := CASE WHEN online THEN @extschema@._idgen_plan_mark_for(con) END;
BEGIN
    stage := CASE con.contype WHEN 'f' THEN 2 ELSE 1 END;
    IF con.conparentid = 0 AND con.conislocal THEN
        drop_it := format('ALTER TABLE %s DROP CONSTRAINT %I', tbl, con.conname);
    END IF;
    IF con.contype IN ('p', 'u', 'x') THEN
        make_it := @extschema@._idgen_plan_make_index(con.conindid, columns, online)
                   || comment_on_it;
    ELSIF mark IS NOT NULL THEN
        make_it := ARRAY[
            add_it || ' NOT VALID',
            format('COMMENT ON %s IS %L', target, 'idgen: to validate ' || mark::text)];
    ELSIF online AND con.contype = 'f' AND con.convalidated
          AND (con.conparentid <> 0 OR EXISTS (SELECT FROM pg_partition_tree(tbl) WHERE isleaf))
    THEN
        make_it := '{}';  -- A partitioned table gets it once its partitions have validated theirs.
    ELSIF drop_it IS NOT NULL
          OR con.conname <> (SELECT conname FROM pg_constraint WHERE oid = con.conparentid) THEN
        make_it := ARRAY[add_it, comment_on_it];
    ELSE
        stage := 4;
        make_it := ARRAY[comment_on_it];
    END IF;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_remake_view(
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
        ' WITH (' || @extschema@._idgen_plan_options(options) || ')',
        @extschema@._idgen_plan_tablespace(class.oid),
        E' AS\n', rtrim(pg_get_viewdef(class.oid), ';'),
        CASE class.relkind WHEN 'm' THEN E'\n  WITH NO DATA' END)
        || @extschema@._idgen_plan_relation_settings(class, kind);
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_make_policy(policy pg_policy) RETURNS text
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
RETURN concat(
    format('CREATE POLICY %I ON %s', policy.polname, policy.polrelid::regclass),
    CASE WHEN NOT policy.polpermissive THEN ' AS RESTRICTIVE' END,
    ' FOR ', CASE policy.polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT'
                                WHEN 'w' THEN 'UPDATE' WHEN 'd' THEN 'DELETE' ELSE 'ALL' END,
    ' TO ', (SELECT string_agg(@extschema@._idgen_plan_role(role), ', ')
             FROM unnest(policy.polroles) AS role),
    ' USING (' || pg_get_expr(policy.polqual, policy.polrelid) || ')',
    ' WITH CHECK (' || pg_get_expr(policy.polwithcheck, policy.polrelid) || ')');

-- For a trigger or a rule that does not fire as a new one would.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_enable(tbl oid, target text, fires "char")
    RETURNS text
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
RETURN format('ALTER TABLE ONLY %s ', tbl::regclass)
    || CASE fires WHEN 'D' THEN 'DISABLE ' WHEN 'A' THEN 'ENABLE ALWAYS '
                  WHEN 'R' THEN 'ENABLE REPLICA ' END || target;

-- For a row of _idgen_plan_in_the_way(), other than a generated column.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_remake(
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
        FROM pg_constraint c, @extschema@._idgen_plan_remake_constraint(c, columns, online) AS r
        WHERE c.oid = object;
        RETURN;
    WHEN 'pg_class' THEN
        SELECT * INTO class FROM pg_class WHERE oid = object;
        IF class.relkind IN ('v', 'm') THEN
            SELECT * INTO drop_it, make_it FROM @extschema@._idgen_plan_remake_view(class);
        ELSE
            stage := (SELECT CASE relkind WHEN 'm' THEN 3 ELSE 1 END
                      FROM pg_index JOIN pg_class ON oid = indrelid WHERE indexrelid = object);
            drop_it := CASE WHEN NOT class.relispartition
                            THEN 'DROP INDEX ' || object::regclass END;
            make_it := @extschema@._idgen_plan_make_index(object, columns, online);
        END IF;
        RETURN;
    WHEN 'pg_trigger' THEN
        SELECT format('TRIGGER %I ON %s', tgname, tgrelid::regclass),
               CASE tgparentid WHEN 0 THEN 3 ELSE 4 END,
               ARRAY[CASE tgparentid WHEN 0 THEN pg_get_triggerdef(oid) END,
                     @extschema@._idgen_plan_enable(
                         tgrelid, 'TRIGGER ' || quote_ident(tgname), tgenabled)]
        INTO target, stage, make_it FROM pg_trigger WHERE oid = object;
    WHEN 'pg_rewrite' THEN
        SELECT format('RULE %I ON %s', rulename, ev_class::regclass),
               ARRAY[rtrim(pg_get_ruledef(oid), ';'),
                     @extschema@._idgen_plan_enable(
                         ev_class, 'RULE ' || quote_ident(rulename), ev_enabled)]
        INTO target, make_it FROM pg_rewrite WHERE oid = object;
    WHEN 'pg_policy' THEN
        SELECT format('POLICY %I ON %s', polname, polrelid::regclass),
               ARRAY[@extschema@._idgen_plan_make_policy(p)]
        INTO target, make_it FROM pg_policy p WHERE oid = object;
    WHEN 'pg_proc' THEN
        target := 'ROUTINE ' || object::regprocedure;
        SELECT rtrim(pg_get_functiondef(oid), E'\n')
               || @extschema@._idgen_plan_rights(target, 'f'::"char", proowner, proacl)
        INTO make_it FROM pg_proc WHERE oid = object;
    WHEN 'pg_statistic_ext' THEN
        target := 'STATISTICS ' || (pg_identify_object(catalog, object, 0)).identity;
        SELECT ARRAY[pg_get_statisticsobjdef(oid),
                     format('ALTER %s OWNER TO %s', target, stxowner::regrole),
                     format('ALTER %s SET STATISTICS ', target) || nullif(stxstattarget, -1)]
        INTO make_it FROM pg_statistic_ext WHERE oid = object;
    END CASE;
    drop_it := CASE stage WHEN 3 THEN 'DROP ' || target END;
    make_it := make_it || @extschema@._idgen_plan_comment(target, catalog, object, 0);
END
$$;

-- All that is in the way, to be made in the order of `turn` and dropped in its reverse.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_remakes(columns pg_attribute[], online boolean)
    RETURNS TABLE (turn bigint, title text, relation oid, drop_it text, make_it text[])
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT row_number() OVER (
               ORDER BY stage,
                        CASE stage WHEN 3 THEN depth
                                   ELSE -@extschema@._idgen_plan_level(o.relation) END,
                        o.title COLLATE "C"),
           o.title, o.relation, r.drop_it, array_remove(r.make_it, NULL)
    FROM (SELECT * FROM @extschema@._idgen_plan_in_the_way(columns) WHERE place = 0 OFFSET 0) AS o,
         @extschema@._idgen_plan_remake(catalog, object, columns, online) AS r;
END
$$;

-- The PL/pgSQL functions that may use the columns. A connection compiles such a function once, and
-- keeps the types that NEW.id, a record's field or a %TYPE had then, so that it fails on a bigint.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_compiled(columns pg_attribute[])
    RETURNS TABLE (function regprocedure, is_own boolean)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    relations constant oid[] := ARRAY(
        SELECT attrelid FROM unnest(columns)
        UNION
        SELECT object FROM @extschema@._idgen_plan_in_the_way(columns) WHERE object = relation);
    names constant text[] := ARRAY(SELECT lower(relname) FROM pg_class WHERE oid = ANY (relations));
    row_types constant oid[] := ARRAY(SELECT reltype FROM pg_class WHERE oid = ANY (relations));
    triggered constant oid[] :=
        ARRAY(SELECT tgfoid FROM pg_trigger WHERE tgrelid = ANY (relations));
    ours constant name[] := ARRAY(
        SELECT split_part(jsonb_object_keys(@extschema@._idgen_installed()), '(', 1));
BEGIN
    RETURN QUERY
    SELECT p.oid::regprocedure, pg_has_role(proowner, 'USAGE')
    FROM pg_proc p JOIN pg_language l ON l.oid = prolang JOIN pg_namespace n ON n.oid = pronamespace
    WHERE lanname = 'plpgsql' AND nspname !~ '^pg_' AND NOT starts_with(proname, 'idgen_copy_')
      AND CASE WHEN pronamespace = '@extschema@'::regnamespace AND proname = ANY (ours) THEN false
          ELSE p.oid = ANY (triggered) OR proargtypes::oid[] && row_types OR EXISTS (
              SELECT FROM unnest(names) AS name
              WHERE strpos(lower(prosrc), name) > 0
                AND (name ~ '[^[:alnum:]_]'
                     OR name = ANY (regexp_split_to_array(lower(prosrc), '[^[:alnum:]_]+')))) END
    ORDER BY p.oid::regprocedure::text COLLATE "C";
END
$$;

-- Any ALTER makes every connection compile a function anew. This one changes nothing else.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_recompile(columns pg_attribute[]) RETURNS text[]
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN ARRAY(SELECT format('ALTER ROUTINE %s RESET debug_pretty_print', function)
                 FROM @extschema@._idgen_plan_compiled(columns) WHERE is_own);
END
$$;
