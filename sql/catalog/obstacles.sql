-- Finds obstacles: the constraints, expressions and partition bounds that would reject a snowflake,
-- or cut it short. snowflake_adopt(), idgen_check() and the plans use this. It reads only the
-- catalog: it never runs a user's expression, locks a user's table, or fails under concurrent DDL.

-- Evaluates an expression tree with `id` as the value of column number `place`. Returns 1 or 0 for
-- a condition, NaN for an overflow, and NULL if it cannot tell. It evaluates only built-in
-- arithmetic and comparisons, and no operator that extracts low bits, since `id` represents
-- snowflakes of any shard and counter.
CREATE OR REPLACE FUNCTION @helpers@._idgen_value_of(node jsonb, place smallint, id numeric)
    RETURNS numeric
    LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    first_user_oid constant oid := 16384;
    kind constant text := node ->> 'node';
    result_type constant oid := coalesce(node ->> 'funcresulttype', node ->> 'opresulttype');
    is_whole constant boolean := result_type = ANY ('{int2,int4,int8}'::regtype[]);
    args numeric[] := '{}';
    symbol name;
    result numeric;
BEGIN
    IF kind = 'COERCETODOMAINVALUE' OR kind = 'VAR' AND node ->> 'varattno' = place::text THEN
        RETURN id;
    ELSIF kind = 'CONST' THEN
        RETURN @helpers@._idgen_number_in(node);
    ELSIF kind IN ('RELABELTYPE', 'COERCETODOMAIN') THEN
        RETURN @helpers@._idgen_value_of(node -> 'arg', place, id);
    ELSIF kind = 'NULLTEST' THEN  -- nulltesttype 0 is IS NULL, and 1 is IS NOT NULL.
        result := @helpers@._idgen_value_of(node -> 'arg', place, id);
        RETURN result * 0 + (node ->> 'nulltesttype')::int;
    ELSIF kind NOT IN ('BOOLEXPR', 'OPEXPR', 'FUNCEXPR') OR jsonb_typeof(node -> 'args') <> 'array'
    THEN
        RETURN NULL;
    END IF;
    args := ARRAY(SELECT @helpers@._idgen_value_of(argument, place, id)
                  FROM jsonb_array_elements(node -> 'args') AS argument);

    IF node ->> 'boolop' = 'or' THEN
        RETURN CASE WHEN 1 = ANY (args) THEN 1 WHEN 1 <> ALL (args) THEN 0 END;
    ELSIF 'NaN' = ANY (args) THEN
        RETURN 'NaN';
    ELSIF node ->> 'boolop' = 'and' THEN
        RETURN (1 = ALL (args))::int;
    ELSIF node ->> 'boolop' = 'not' THEN
        RETURN 1 - args[1];
    ELSIF kind = 'FUNCEXPR' THEN
        -- funcformat 1 is an explicit cast, and 2 an implicit one.
        IF node ->> 'funcformat' NOT IN ('1', '2') OR (node ->> 'funcid')::oid >= first_user_oid
           OR result_type <> ALL ('{int2,int4,int8,numeric,float8}'::regtype[]) THEN
            RETURN NULL;
        ELSIF is_whole AND node ->> 'funcformat' = '1'
              AND abs(args[1]) > @helpers@._idgen_type_limit(result_type, -1) THEN
            RETURN 'NaN';
        END IF;
        RETURN args[1];
    END IF;

    symbol := (SELECT oprname FROM pg_operator
               WHERE oid = (node ->> 'opno')::oid AND oid < first_user_oid);
    result := CASE symbol
        WHEN '<' THEN (args[1] < args[2])::int WHEN '<=' THEN (args[1] <= args[2])::int
        WHEN '>' THEN (args[1] > args[2])::int WHEN '>=' THEN (args[1] >= args[2])::int
        WHEN '=' THEN (args[1] = args[2])::int WHEN '<>' THEN (args[1] <> args[2])::int
        WHEN '+' THEN args[1] + args[2] WHEN '*' THEN args[1] * args[2]
        WHEN '-' THEN CASE cardinality(args) WHEN 1 THEN -args[1] ELSE args[1] - args[2] END
        WHEN '/' THEN CASE WHEN is_whole THEN div(args[1], args[2]) ELSE args[1] / args[2] END
        WHEN '^' THEN args[1] ^ args[2] END;
    -- Check integer arithmetic against bigint's range, which applies once the column is widened.
    RETURN CASE WHEN is_whole AND abs(result) > 9223372036854775807 THEN 'NaN' ELSE result END;
EXCEPTION WHEN data_exception OR program_limit_exceeded THEN
    RETURN NULL;
END
$$;

-- Returns the length of the text that an expression gives, if that text spells out `id` or a number
-- as large. Returns NULL for any other expression, such as a hash of `id` or its remainder.
CREATE OR REPLACE FUNCTION @helpers@._idgen_spelt_length(node jsonb, place smallint, id numeric)
    RETURNS int
    LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    bare constant jsonb := @helpers@._idgen_uncast(node);
    value constant numeric := nullif(@helpers@._idgen_value_of(bare, place, id), 'NaN');
BEGIN
    IF bare ->> 'node' <> 'CONST' AND abs(value) > 2147483647 THEN
        RETURN length(trunc(value)::text);
    END IF;
    RETURN (
        SELECT sum(spelt) + coalesce(sum(length(@helpers@._idgen_text_in(argument))), 0)
        FROM pg_proc, jsonb_path_query(bare, 'lax $.args[*]') AS argument,
             @helpers@._idgen_spelt_length(argument, place, id) AS spelt
        WHERE oid = coalesce(bare ->> 'opfuncid', bare ->> 'funcid')::oid
          AND proname IN ('textcat', 'textanycat', 'anytextcat', 'upper', 'lower'));
END
$$;

-- Returns true if an expression cuts a text that spells out `id`, as lpad(id::text, 8, '0') does.
-- One or two characters are taken for a bucket, which is not meant to tell rows apart.
CREATE OR REPLACE FUNCTION @helpers@._idgen_cuts(tree jsonb, place smallint, id numeric)
    RETURNS boolean
    LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM jsonb_path_query(tree, 'strict $.** ? (@.node == "FUNCEXPR")', silent => true)
                    AS call
        JOIN pg_proc ON oid = (call ->> 'funcid')::oid AND oid < 16384
        -- Each of these has the length in one of its arguments. A type modifier is 4 more than it.
        JOIN (VALUES ('lpad', 1, 0), ('rpad', 1, 0), ('left', 1, 0), ('right', 1, 0),
                     ('substr', 2, 0), ('substring', 2, 0), ('varchar', 1, 4), ('bpchar', 1, 4))
             AS cutters (name, length_at, excess) ON proname = name
        WHERE @helpers@._idgen_number_in(call -> 'args' -> length_at) - excess
              BETWEEN 3 AND @helpers@._idgen_spelt_length(call -> 'args' -> 0, place, id) - 1);
END
$$;

-- Returns false only if a partition's bounds are sure to reject `value` in the first key column.
CREATE OR REPLACE FUNCTION @helpers@._idgen_bounds_accept(bounds jsonb, value numeric)
    RETURNS boolean
    LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    low constant jsonb := bounds -> 'lowerdatums' -> 0;
    high constant jsonb := bounds -> 'upperdatums' -> 0;
    high_value constant bigint := @helpers@._idgen_number_in(high -> 'value');
BEGIN
    IF jsonb_typeof(bounds -> 'listdatums') = 'array' THEN
        RETURN EXISTS (
            SELECT FROM jsonb_array_elements(bounds -> 'listdatums') AS datums (listed)
            WHERE listed ->> 'constisnull' = 'false'
              AND (@helpers@._idgen_number_in(listed) <> value) IS NOT TRUE);
    END IF;
    -- MINVALUE and MAXVALUE have no value. With a second key column, a row can equal the first
    -- column's upper bound.
    RETURN (value < @helpers@._idgen_number_in(low -> 'value') OR value > high_value
            OR value = high_value AND bounds -> 'upperdatums' -> 1 IS NULL) IS NOT TRUE;
END
$$;

-- Returns the obstacles to storing `id` in a column of one table, with a hint (`cure`) for each.
CREATE OR REPLACE FUNCTION @helpers@._idgen_own_obstacles(col pg_attribute, id numeric)
    RETURNS TABLE (obstacle text, cure text)
    LANGUAGE plpgsql STABLE
    SET search_path = pg_catalog, pg_temp SET jit = off SET enable_seqscan = off AS $$
DECLARE
    table_name constant text := @helpers@._idgen_name_of(col.attrelid);
BEGIN
    RETURN QUERY
    SELECT format('check constraint %I of %s', conname, table_name),
           'Drop the constraint, or make it take any bigint.'
    FROM pg_constraint c
    WHERE conrelid = col.attrelid AND CASE
        WHEN contype = 'c' AND col.attnum = ANY (conkey) AND conislocal
             AND to_jsonb(c) ->> 'conenforced' IS DISTINCT FROM 'false'
        THEN @helpers@._idgen_value_of(@helpers@._idgen_tree(conbin::text), col.attnum, id)
             IN (0, 'NaN') END
    UNION ALL
    SELECT format('an expression in index %s', @helpers@._idgen_name_of(indexrelid)),
           'Make the index anew, with an expression that neither overflows nor cuts the key.'
    FROM pg_index
    WHERE indrelid = col.attrelid AND indexprs IS NOT NULL AND EXISTS (
        SELECT FROM jsonb_array_elements(@helpers@._idgen_tree(indexprs::text)) AS expression
        WHERE indpred IS NULL AND @helpers@._idgen_value_of(expression, col.attnum, id) = 'NaN'
           OR indisunique AND @helpers@._idgen_cuts(expression, col.attnum, id))
    UNION ALL
    SELECT format('the expression of generated column %s.%I', table_name, attname),
           'Make the column anew, with an expression that neither overflows nor cuts the key. To '
           'keep stored values, use ALTER COLUMN ... DROP EXPRESSION, and a default of its own.'
    FROM pg_attribute JOIN pg_attrdef ON adrelid = col.attrelid AND adnum = attnum
    WHERE attrelid = col.attrelid AND CASE WHEN attgenerated <> '' THEN (
        SELECT @helpers@._idgen_value_of(tree, col.attnum, id) = 'NaN'
               OR @helpers@._idgen_cuts(tree, col.attnum, id)
        FROM @helpers@._idgen_tree(adbin::text) AS tree) END;

    -- Skip a narrow domain, since widening the column replaces the domain with a plain type.
    IF col.attinhcount = 0 AND @helpers@._idgen_type_limit(col.atttypid, col.atttypmod) IS NULL
    THEN
        RETURN QUERY
        WITH RECURSIVE types (type) AS (
            SELECT col.atttypid
            UNION
            SELECT typbasetype FROM types JOIN pg_type ON oid = type WHERE typtype = 'd')
        SELECT format('check constraint %I of the domain of %s.%I',
                      conname, table_name, col.attname),
               'Drop the constraint, or make it take any bigint.'
        FROM types, LATERAL (SELECT * FROM pg_constraint WHERE contypid = type OFFSET 0) AS c
        WHERE @helpers@._idgen_value_of(@helpers@._idgen_tree(conbin::text), col.attnum, id)
              IN (0, 'NaN');
    END IF;
END
$$;

-- Returns the obstacles in a table, and in the partitions or children that can get its new rows. A
-- child that has several parents among `tables` is left to the first, so that it is read only once.
CREATE OR REPLACE FUNCTION @helpers@._idgen_table_obstacles(
    tbl oid, col name, id numeric, tables oid[])
    RETURNS TABLE (obstacle text, cure text)
    LANGUAGE plpgsql STABLE
    SET search_path = pg_catalog, pg_temp SET jit = off SET enable_seqscan = off AS $$
DECLARE
    own constant pg_attribute :=
        (SELECT a FROM pg_attribute a WHERE attrelid = tbl AND attname = col);
    key constant pg_partitioned_table :=
        (SELECT p FROM pg_partitioned_table p WHERE partrelid = tbl);
    -- TimescaleDB adds a chunk for any value that the others do not take.
    children oid[] := ARRAY(
        SELECT inhrelid FROM pg_inherits i JOIN pg_class c ON c.oid = inhrelid
        WHERE inhparent = tbl AND relname !~ '^_hyper_[0-9]+_[0-9]+_chunk$'
          AND (inhseqno = 1 OR NOT EXISTS (
              SELECT FROM pg_inherits
              WHERE inhrelid = c.oid AND inhseqno < i.inhseqno AND inhparent = ANY (tables)))
        ORDER BY 1);
    key_value numeric;
    -- True if it is enough for one child to accept the ID. The other children, such as last year's
    -- partitions, may never get a new row.
    needs_one_child boolean;
BEGIN
    RETURN QUERY SELECT * FROM @helpers@._idgen_own_obstacles(own, id);
    IF children = '{}' THEN
        RETURN;
    END IF;

    key_value := CASE key.partattrs[0]
        WHEN own.attnum THEN id
        WHEN 0 THEN @helpers@._idgen_value_of(
            @helpers@._idgen_tree(key.partexprs::text) -> 0, own.attnum, id) END;
    IF key_value = 'NaN' OR key_value IS NOT NULL AND key.partstrat <> 'h' THEN
        children := ARRAY(
            SELECT oid FROM pg_class
            WHERE oid = ANY (children) AND oid <> key.partdefid
              AND @helpers@._idgen_bounds_accept(
                  @helpers@._idgen_tree(relpartbound::text), key_value));
        IF children = '{}' AND key.partdefid <> 0 THEN
            children := ARRAY[key.partdefid];
        END IF;
        IF children = '{}' OR key_value = 'NaN' THEN
            RETURN QUERY SELECT format('the partitions of %s', @helpers@._idgen_name_of(tbl)),
                'Add a partition that takes it, such as one up to MAXVALUE or a default one.';
            RETURN;
        END IF;
    END IF;

    -- With plain inheritance, only a trigger or a rule routes rows to a child.
    needs_one_child := coalesce(
        key.partstrat = 'r',
        EXISTS (SELECT FROM pg_trigger WHERE tgrelid = tbl AND tgtype & 7 = 7)  -- before insert
        OR EXISTS (SELECT FROM pg_rewrite WHERE ev_class = tbl));
    RETURN QUERY
    WITH below AS MATERIALIZED (
        SELECT child, o.*
        FROM unnest(children) AS child,
             @helpers@._idgen_table_obstacles(child, col, id, tables) AS o)
    SELECT below.obstacle, below.cure FROM below
    WHERE NOT needs_one_child OR (SELECT count(DISTINCT child) FROM below) = cardinality(children);
END
$$;

-- Returns all obstacles to storing `id` in a key's columns. It does not check for narrow types.
CREATE OR REPLACE FUNCTION @helpers@._idgen_obstacles(holders pg_attribute[], id numeric)
    RETURNS TABLE (obstacle text, cure text)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    tables constant oid[] := ARRAY(SELECT attrelid FROM unnest(holders));
BEGIN
    RETURN QUERY
    SELECT DISTINCT o.* FROM @helpers@._idgen_topmost(holders),
                             @helpers@._idgen_table_obstacles(attrelid, attname, id, tables) AS o
    ORDER BY 1;
END
$$;
