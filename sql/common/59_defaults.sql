-- Finding the columns whose defaults use idgen. None of it waits for a lock, or fails under DDL:
-- names come from joins, which see one snapshot, and not from casts to regclass and its kin.

-- The functions in idgen's schema, ours or not. A digest changes when a function is replaced, and
-- stays through a dump and pg_upgrade.
CREATE OR REPLACE FUNCTION @extschema@._idgen_functions_here()
    RETURNS TABLE (oid oid, name name, signature text, digest text)
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off
BEGIN ATOMIC
    SELECT p.oid, proname,
           format('%s(%s)', proname, (
               SELECT string_agg(typname, ', ' ORDER BY place)
               FROM unnest(proargtypes) WITH ORDINALITY AS a (oid, place)
               JOIN pg_type USING (oid))),
           left(encode(sha256(convert_to(concat_ws(' ',
               lanname, provolatile, proisstrict, prosecdef, probin, prosrc,
               -- A body in standard SQL is stored as a tree, whose text differs between versions.
               CASE WHEN prosqlbody IS NOT NULL THEN ARRAY(
                   SELECT DISTINCT called.proname
                   FROM pg_depend JOIN pg_proc called ON called.oid = refobjid
                   WHERE (classid, objid, refclassid) = (p.tableoid, p.oid, p.tableoid)
                   ORDER BY 1) END), getdatabaseencoding())), 'hex'), 12)
    FROM pg_proc p JOIN pg_language l ON l.oid = prolang
    WHERE pronamespace = to_regnamespace('@extschema@');
END;

-- A row for each call of one of our functions in a column's default, or in that of its domain.
-- `is_whole` says that the column holds the call's result as it is. Partitions follow their parent.
CREATE OR REPLACE FUNCTION @extschema@._idgen_defaults() RETURNS TABLE (
    object text, relation oid, attnum smallint, column_name name,
    type oid, modifier int, collation_oid oid,
    function name, function_oid oid, call jsonb, is_whole boolean, sequence oid)
    LANGUAGE plpgsql STABLE
    SET search_path = pg_catalog, pg_temp SET jit = off SET enable_seqscan = off AS $$
DECLARE
    ours constant oid[] := ARRAY(
        SELECT f.oid FROM @extschema@._idgen_functions_here() f
        WHERE @extschema@._idgen_installed() ? signature);
    source record;
    tree jsonb;
BEGIN
    FOR source IN
        WITH users AS MATERIALIZED (
            SELECT DISTINCT classid, objid FROM pg_depend
            WHERE refclassid = 'pg_proc'::regclass AND refobjid = ANY (ours))
        SELECT classid, objid, d.* FROM users, LATERAL (
            SELECT adrelid, adnum, adbin::text AS stored FROM pg_attrdef
            WHERE classid = 'pg_attrdef'::regclass AND oid = objid
            UNION ALL
            SELECT use.objid, use.objsubid::smallint, typdefaultbin::text
            FROM pg_type t JOIN pg_depend use
              ON (use.refclassid, use.refobjid, use.classid)
               = ('pg_type'::regclass, t.oid, 'pg_class'::regclass)
            WHERE users.classid = 'pg_type'::regclass AND t.oid = users.objid
            OFFSET 0) AS d
    LOOP
        SELECT format('%I.%I.%I', nspname, relname, attname), attrelid, a.attnum, attname,
               atttypid, atttypmod, attcollation
        INTO object, relation, attnum, column_name, type, modifier, collation_oid
        FROM pg_attribute a
        JOIN pg_class c ON c.oid = attrelid JOIN pg_namespace n ON n.oid = relnamespace
        WHERE attrelid = source.adrelid AND a.attnum = source.adnum AND c.oid = source.adrelid
          AND attgenerated = '' AND NOT relispartition
          AND (source.classid = 'pg_attrdef'::regclass OR NOT atthasdef AND relkind IN ('r', 'p'));
        CONTINUE WHEN NOT FOUND OR @extschema@._idgen_is_citus_shard(relation);
        SELECT * INTO type, modifier FROM @extschema@._idgen_base_type(type, modifier);
        sequence := (
            SELECT min(seqrelid) FROM pg_depend JOIN pg_sequence ON seqrelid = refobjid
            WHERE classid = source.classid AND objid = source.objid
              AND refclassid = 'pg_class'::regclass);

        tree := @extschema@._idgen_tree(source.stored);
        FOR call IN
            SELECT jsonb_path_query(tree, 'strict $.** ? (@.node == "FUNCEXPR")', silent => true)
        LOOP
            function_oid := call ->> 'funcid';
            CONTINUE WHEN function_oid <> ALL (ours);
            function := (SELECT proname FROM pg_proc WHERE oid = function_oid);
            is_whole := call = @extschema@._idgen_uncast(tree);
            RETURN NEXT;
        END LOOP;
    END LOOP;
END
$$;

-- What a row of _idgen_defaults() that makes snowflakes issues with. `layout` is NULL where the
-- default does not say, and `shard_id` where it follows the database or is no constant.
CREATE OR REPLACE FUNCTION @extschema@._idgen_generator_of(
    d record, OUT layout text, OUT shard_id bigint, OUT follows_database boolean)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    shard_argument jsonb := @extschema@._idgen_argument(d.call, 1);
BEGIN
    IF d.function = 'snowflake_next' THEN
        layout := 'idgen';
        shard_argument := @extschema@._idgen_argument(d.call, 0);
    ELSIF d.function = 'snowflake_next_as' THEN
        layout := @extschema@._idgen_text_in(@extschema@._idgen_argument(d.call, 0));
    ELSIF d.function = 'snowflake_nextval' THEN
        SELECT * INTO layout, shard_id FROM @extschema@._idgen_registration(d.sequence::regclass);
    ELSE
        RETURN;
    END IF;
    follows_database := shard_id IS NULL AND shard_argument IS NULL;
    IF shard_argument IS NOT NULL THEN
        shard_id := @extschema@._idgen_number_in(shard_argument);
    END IF;
END
$$;

-- A relation's qualified name.
CREATE OR REPLACE FUNCTION @extschema@._idgen_name_of(relation oid) RETURNS text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (SELECT format('%I.%I', nspname, relname)
            FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = relation);
END
$$;

-- A table, and its partitions or children at every level, as far as they have rows of their own.
CREATE OR REPLACE FUNCTION @extschema@._idgen_tables_under(relation oid) RETURNS SETOF pg_class
    LANGUAGE plpgsql STABLE
    SET search_path = pg_catalog, pg_temp SET jit = off SET enable_seqscan = off AS $$
BEGIN
    RETURN QUERY
    WITH RECURSIVE family (member) AS (
        SELECT relation
        UNION
        SELECT inhrelid FROM family, LATERAL (
            SELECT inhrelid FROM pg_inherits WHERE inhparent = member OFFSET 0) AS children)
    SELECT c.* FROM family, LATERAL (SELECT * FROM pg_class WHERE oid = member OFFSET 0) AS c
    WHERE relkind = 'r';
END
$$;
