-- Builds the statements that give a recreated object its owner, privileges, comments and settings.
-- A statement that is not needed is NULL, also as an element of an array.

CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_role(role oid) RETURNS text
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
RETURN coalesce(nullif(role, 0)::regrole::text, 'PUBLIC');

-- Dollar-quotes a text, with a tag that does not occur in it.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_quote(body text) RETURNS text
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

-- Returns the statement that restores an object's comment, or NULL if it has no comment.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_comment(
    target text, catalog regclass, object oid, place int)
    RETURNS text
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
RETURN (SELECT format('COMMENT ON %s IS %L', target, description) FROM pg_description
        WHERE (objoid, classoid, objsubid) = (object, catalog, place));

CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_options(options text[]) RETURNS text
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
RETURN (SELECT string_agg(format('%s = %L', split_part(option, '=', 1),
                                 substr(option, strpos(option, '=') + 1)), ', ')
        FROM unnest(options) AS option);

CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_tablespace(relation oid) RETURNS text
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
RETURN (SELECT ' TABLESPACE ' || quote_ident(spcname)
        FROM pg_class c JOIN pg_tablespace t ON t.oid = reltablespace WHERE c.oid = relation);

-- Returns the GRANT statements for an ACL. `col` is NULL for the privileges on a whole object.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_grants(target text, acl aclitem[], col name)
    RETURNS text[]
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
RETURN ARRAY(
    SELECT format('GRANT %s ON %s TO %s%s',
                  string_agg(concat(privilege, ' (' || quote_ident(col) || ')'), ', ' ORDER BY n),
                  target, @helpers@._idgen_plan_role(grantee),
                  CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END)
    FROM aclexplode(acl) WITH ORDINALITY AS item (grantor, grantee, privilege, is_grantable, n)
    GROUP BY grantee, is_grantable ORDER BY min(n));

-- Returns the statements that restore a recreated object's owner and privileges, and revoke any
-- that ALTER DEFAULT PRIVILEGES gave it. `kind` is r for a table or a view, and f for a function.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_rights(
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
                   @helpers@._idgen_plan_role(grantee) AS role))
        || @helpers@._idgen_plan_grants(
               target, coalesce(acl, acldefault(kind, owner)), NULL::name);
END
$$;

-- Returns the statements that restore a column's default, settings, comment and privileges. They do
-- not cover its type, its generation expression or NOT NULL.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_column_settings(col pg_attribute) RETURNS text[]
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    tbl constant regclass := col.attrelid;
    alter_column constant text := format('ALTER TABLE ONLY %s ALTER COLUMN %I ', tbl, col.attname);
BEGIN
    RETURN ARRAY[
        (SELECT alter_column || 'SET DEFAULT ' || pg_get_expr(adbin, adrelid) FROM pg_attrdef
         WHERE (adrelid, adnum) = (tbl, col.attnum) AND col.attgenerated = ''),
        alter_column || 'SET STATISTICS ' || nullif(col.attstattarget, -1),
        alter_column || 'SET (' || @helpers@._idgen_plan_options(ARRAY(
            -- Some PostgreSQL releases also store an internal option here, which we must not copy.
            SELECT o FROM unnest(col.attoptions) AS o WHERE starts_with(o, 'n_distinct'))) || ')',
        (SELECT alter_column || 'SET STORAGE ' || CASE col.attstorage
             WHEN 'p' THEN 'PLAIN' WHEN 'e' THEN 'EXTERNAL' WHEN 'm' THEN 'MAIN' ELSE 'EXTENDED' END
         FROM pg_type WHERE oid = col.atttypid AND typstorage <> col.attstorage),
        alter_column || 'SET COMPRESSION '
            || CASE col.attcompression WHEN 'p' THEN 'pglz' WHEN 'l' THEN 'lz4' END,
        @helpers@._idgen_plan_comment(format('COLUMN %s.%I', tbl, col.attname),
                                        'pg_class'::regclass, col.attrelid, col.attnum::int)]
        || @helpers@._idgen_plan_grants('TABLE ' || tbl, col.attacl, col.attname);
END
$$;

-- Returns the statements that restore NOT NULL, and all that _idgen_plan_column_settings() covers,
-- on columns that have been dropped and added. Child tables come first, so that each keeps the name
-- of its NOT NULL constraint. Such constraints have names from PostgreSQL 18 on.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_restore_columns(columns pg_attribute[])
    RETURNS text[]
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    col pg_attribute;
    named pg_constraint;
    statements text[] := '{}';
BEGIN
    FOR col IN
        SELECT * FROM unnest(columns) ORDER BY @helpers@._idgen_plan_level(attrelid) DESC,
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
                || @helpers@._idgen_plan_comment(
                       format('CONSTRAINT %I ON %s', named.conname, col.attrelid::regclass),
                       'pg_constraint'::regclass, named.oid, 0);
        END IF;
        statements := statements || @helpers@._idgen_plan_column_settings(col);
    END LOOP;
    RETURN statements;
END
$$;

-- Returns the statements that restore a recreated view's or table's owner, privileges, comments and
-- column settings.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_relation_settings(class pg_class, kind text)
    RETURNS text[]
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN @helpers@._idgen_plan_rights(
            'TABLE ' || class.oid::regclass, 'r'::"char", class.relowner, class.relacl)
        || @helpers@._idgen_plan_comment(
            kind || ' ' || class.oid::regclass, 'pg_class'::regclass, class.oid, 0)
        || ARRAY(SELECT unnest(@helpers@._idgen_plan_column_settings(a)) FROM pg_attribute a
                 WHERE attrelid = class.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum);
END
$$;
