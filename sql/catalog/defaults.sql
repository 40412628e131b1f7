-- Finds the columns whose defaults use idgen. Nothing here waits for a lock, or fails under
-- concurrent DDL: we get names by joining catalogs, which uses one snapshot, and not by casting to
-- regclass or another OID alias type.

-- Returns the columns whose default, or whose domain's default, calls one of `functions`. It omits
-- a child that has its parent's default. `stored` is the expression tree, without positions.
CREATE OR REPLACE FUNCTION @helpers@._idgen_default_columns(functions oid[]) RETURNS TABLE (
    object text, relation oid, attnum smallint, column_name name,
    type oid, modifier int, collation_oid oid, stored text, called oid[])
    LANGUAGE plpgsql STABLE
    SET search_path = pg_catalog, pg_temp SET jit = off SET enable_seqscan = off AS $$
DECLARE
    position_pattern constant text := ' :location -?[0-9]+';
    has_citus constant boolean := to_regclass('pg_catalog.pg_dist_shard') IS NOT NULL;
BEGIN
    RETURN QUERY
    WITH users AS MATERIALIZED (
        SELECT classid, objid, array_agg(refobjid) AS called FROM pg_depend
        WHERE refclassid = 'pg_proc'::regclass AND refobjid = ANY (functions)
        GROUP BY classid, objid)
    SELECT format('%I.%I.%I', nspname, relname, attname), adrelid, adnum, attname,
           atttypid, atttypmod, attcollation, tree, users.called
    FROM users,
    LATERAL (
        SELECT adrelid, adnum, adbin::text AS source FROM pg_attrdef
        WHERE classid = 'pg_attrdef'::regclass AND oid = objid
        UNION ALL
        SELECT use.objid, use.objsubid::smallint, typdefaultbin::text
        FROM pg_type t JOIN pg_depend use
          ON (use.refclassid, use.refobjid, use.classid)
           = ('pg_type'::regclass, t.oid, 'pg_class'::regclass)
        WHERE users.classid = 'pg_type'::regclass AND t.oid = users.objid
        OFFSET 0) AS d,
    LATERAL (SELECT attname, atttypid, atttypmod, attcollation, attgenerated, atthasdef,
                    attinhcount
             FROM pg_attribute a WHERE attrelid = adrelid AND a.attnum = adnum OFFSET 0) AS a,
    LATERAL (SELECT relname, relnamespace, relkind
             FROM pg_class WHERE oid = adrelid OFFSET 0) AS c,
    LATERAL (SELECT nspname FROM pg_namespace WHERE oid = relnamespace OFFSET 0) AS n,
    regexp_replace(source COLLATE "C", position_pattern, '', 'g') AS tree
    WHERE attgenerated = ''
      AND (classid = 'pg_attrdef'::regclass
           OR NOT atthasdef AND relkind IN ('r', 'p', 'f') AND attinhcount = 0)
      AND CASE WHEN attinhcount > 0 THEN NOT EXISTS (
          SELECT FROM pg_inherits
          JOIN pg_attribute parent ON (parent.attrelid, parent.attname) = (inhparent, a.attname)
          JOIN pg_attrdef its ON (its.adrelid, its.adnum) = (inhparent, parent.attnum)
          WHERE inhrelid = d.adrelid
            AND regexp_replace(its.adbin::text COLLATE "C", position_pattern, '', 'g') = tree)
          ELSE true END
      AND CASE WHEN has_citus THEN NOT @helpers@._idgen_is_citus_shard(adrelid) ELSE true END;
END
$$;

-- Returns the OIDs of idgen's public functions, and not of other functions in the same schema.
CREATE OR REPLACE FUNCTION @helpers@._idgen_public_functions() RETURNS oid[]
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
    RETURN ARRAY(
        SELECT p.oid FROM pg_proc p
        WHERE pronamespace = '@extschema@'::regnamespace
          AND proname IN (SELECT split_part(signature, '(', 1)::name
                          FROM jsonb_object_keys(@helpers@._idgen_installed()) AS signature
                          WHERE NOT starts_with(signature, '_'))
          AND jsonb_exists(@helpers@._idgen_installed(), format('%s(%s)', proname, (
              SELECT string_agg(typname, ', ' ORDER BY place)
              FROM unnest(proargtypes) WITH ORDINALITY AS a (oid, place)
              JOIN pg_type USING (oid)))));
END
$$;

-- Returns the sequence that a call names as its generator, or NULL. Another sequence in the same
-- default, such as one that picks the shard, is none.
CREATE OR REPLACE FUNCTION @helpers@._idgen_generator_sequence(function name, call jsonb)
    RETURNS oid
    LANGUAGE sql IMMUTABLE
RETURN CASE WHEN function = 'snowflake_nextval'
            THEN (@helpers@._idgen_number_in(@helpers@._idgen_argument(call, 0)) & 4294967295)::oid
       END;

-- Returns a row for each call of an idgen function in a column's default. Other functions take such
-- a row as `column_default`. `is_whole` means that the call is the whole default, apart from casts.
CREATE OR REPLACE FUNCTION @helpers@._idgen_defaults() RETURNS TABLE (
    object text, relation oid, attnum smallint, column_name name,
    type oid, modifier int, collation_oid oid,
    function name, function_oid oid, call jsonb, is_whole boolean, sequence oid)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    ours constant oid[] := @helpers@._idgen_public_functions();
    column_default record;
    -- Most columns share a few defaults and types, so we sort by those and parse each only once.
    previous record;
    is_new boolean := true;
    tree jsonb;
    calls jsonb[];
    names name[];
    whole jsonb;
BEGIN
    FOR column_default IN SELECT * FROM @helpers@._idgen_default_columns(ours) d
                          ORDER BY d.type, d.modifier, d.stored COLLATE "C"
    LOOP
        IF is_new THEN
            previous := column_default;
        END IF;
        IF is_new OR (column_default.type, column_default.modifier)
                  <> (previous.type, previous.modifier) THEN
            SELECT * INTO type, modifier
            FROM @helpers@._idgen_base_type(column_default.type, column_default.modifier);
        END IF;
        IF is_new OR column_default.stored <> previous.stored THEN
            tree := @helpers@._idgen_tree(column_default.stored);
            whole := @helpers@._idgen_uncast(tree);
            SELECT coalesce(array_agg(node), '{}'), array_agg(proname) INTO calls, names
            FROM jsonb_path_query(tree, 'strict $.** ? (@.node == "FUNCEXPR")', silent => true)
                 AS node
            JOIN pg_proc p
              ON p.oid = (node ->> 'funcid')::oid AND p.oid = ANY (column_default.called);
        END IF;
        is_new := false;
        previous := column_default;
        object := column_default.object;
        relation := column_default.relation;
        attnum := column_default.attnum;
        column_name := column_default.column_name;
        collation_oid := column_default.collation_oid;
        FOR place IN 1 .. cardinality(calls) LOOP
            call := calls[place];
            function := names[place];
            function_oid := call ->> 'funcid';
            is_whole := call = whole;
            sequence := @helpers@._idgen_generator_sequence(function, call);
            RETURN NEXT;
        END LOOP;
    END LOOP;
END
$$;

-- Returns the layout and shard of the snowflakes that a default issues. `layout` is NULL if the
-- default does not determine it. `shard_id` is NULL if the default uses the database's number
-- (`follows_database`), or if its shard is not a constant.
CREATE OR REPLACE FUNCTION @helpers@._idgen_generator_of(
    column_default record, OUT layout text, OUT shard_id bigint, OUT follows_database boolean)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    shard_argument jsonb := @helpers@._idgen_argument(column_default.call, 1);
BEGIN
    IF column_default.function = 'snowflake_next' THEN
        layout := 'idgen';
        shard_argument := @helpers@._idgen_argument(column_default.call, 0);
    ELSIF column_default.function = 'snowflake_next_as' THEN
        layout := @helpers@._idgen_text_in(@helpers@._idgen_argument(column_default.call, 0));
    ELSIF column_default.function = 'snowflake_next_for' THEN
        layout := CASE WHEN shard_argument IS NULL THEN 'routed'
                       ELSE @helpers@._idgen_text_in(shard_argument) END;
        shard_argument := @helpers@._idgen_argument(column_default.call, 0);
    ELSIF column_default.function = 'snowflake_nextval' THEN
        SELECT * INTO layout, shard_id
        FROM @helpers@._idgen_registration(column_default.sequence::regclass);
    ELSE
        RETURN;
    END IF;
    follows_database := shard_id IS NULL AND shard_argument IS NULL;
    IF shard_argument IS NOT NULL THEN
        shard_id := @helpers@._idgen_number_in(shard_argument);
    END IF;
END
$$;

-- Returns the number of node bits in a valid layout. snowflake_layout() has no column for them.
CREATE OR REPLACE FUNCTION @helpers@._idgen_node_bits(layout text) RETURNS int
    LANGUAGE plpgsql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp
    SET client_min_messages = error AS $$
BEGIN
    RETURN coalesce(substring((@extschema@.snowflake_layout(layout)).spec, 'node=([0-9]+)'), '0');
END
$$;

-- Returns a relation's schema-qualified name.
CREATE OR REPLACE FUNCTION @helpers@._idgen_name_of(relation oid) RETURNS text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (SELECT format('%I.%I', nspname, relname)
            FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = relation);
END
$$;

-- Returns the pg_class rows of a table and of its partitions or children at every level.
CREATE OR REPLACE FUNCTION @helpers@._idgen_family(relation oid) RETURNS SETOF pg_class
    LANGUAGE plpgsql STABLE
    SET search_path = pg_catalog, pg_temp SET jit = off SET enable_seqscan = off AS $$
BEGIN
    -- Most tables have no children, and this is much cheaper than the query below.
    RETURN QUERY SELECT * FROM pg_class WHERE oid = relation AND NOT relhassubclass;
    IF FOUND THEN
        RETURN;
    END IF;
    RETURN QUERY
    WITH RECURSIVE family (member) AS (
        SELECT relation
        UNION
        SELECT inhrelid FROM family, LATERAL (
            SELECT inhrelid FROM pg_inherits WHERE inhparent = member OFFSET 0) AS children)
    SELECT c.* FROM family, LATERAL (SELECT * FROM pg_class WHERE oid = member OFFSET 0) AS c;
END
$$;
