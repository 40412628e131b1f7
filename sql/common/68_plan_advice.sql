-- The rows of a plan that have no statement: what only a person can judge.

-- A name as far as it matters for a guess: "UserAccounts" and user_accounts are the same.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_plain(name name) RETURNS text
    LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp
RETURN lower(regexp_replace(name::text, '([a-z0-9])([A-Z])', E'\\1_\\2', 'g'));

-- The names that a reference to a key is likely to have, or to end in.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_reference_names(keys pg_attribute[])
    RETURNS TABLE (name text, key_name text)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT DISTINCT guess COLLATE "default",
           format('%s.%I', attrelid::regclass, attname) COLLATE "default"
    FROM unnest(keys) JOIN pg_class c ON c.oid = attrelid,
         @extschema@._idgen_plan_plain(relname) AS plural,
         unnest(ARRAY[plural, regexp_replace(plural, 's$', ''), regexp_replace(plural, 'es$', ''),
                      regexp_replace(plural, 'ies$', 'y'), replace(plural, 'people', 'person')])
             AS singular,
         unnest(ARRAY[singular || '_id', singular || 'id',
                      nullif(@extschema@._idgen_plan_plain(attname), 'id')]) AS guess
    WHERE guess IS NOT NULL;
END
$$;

-- What a name ends in: for last_user_ids, those are last_user_id, user_id and id.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_endings(name name) RETURNS text[]
    LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp
RETURN ARRAY(
    SELECT array_to_string(words[n:], '_')
    FROM string_to_array(regexp_replace(@extschema@._idgen_plan_plain(name), 'ids$', 'id'), '_')
             AS words, generate_subscripts(words, 1) AS n);

-- Whether an object is the application's: not PostgreSQL's, an extension's or idgen's state.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_is_users(catalog oid, object oid, schema oid)
    RETURNS boolean
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
RETURN (SELECT nspname !~ '^(pg_|(information_schema|_idgen)$)'
        FROM pg_namespace WHERE oid = schema)
       AND NOT EXISTS (SELECT FROM pg_depend
                       WHERE classid = catalog AND objid = object AND deptype = 'e');

-- Narrow columns with no foreign key that look like references. When `is_all` the tables move,
-- any name like author_id counts; otherwise only one that fits a key, or is polymorphic.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_loose_references(
    keys pg_attribute[], holders pg_attribute[], is_all boolean)
    RETURNS SETOF text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    guesses constant jsonb := (
        SELECT jsonb_object_agg(name, key_name) FROM @extschema@._idgen_plan_reference_names(keys));
BEGIN
    RETURN QUERY
    WITH narrow AS MATERIALIZED (
        SELECT a.attrelid, a.attnum, a.attname, format_type(a.atttypid, a.atttypmod) AS type,
               @extschema@._idgen_plan_plain(a.attname) AS plain
        FROM pg_class c JOIN pg_attribute a ON attrelid = c.oid JOIN pg_type t ON t.oid = atttypid
        WHERE relkind IN ('r', 'p', 'f', 'c') AND c.oid >= 16384 AND attnum > 0 AND attinhcount = 0
          AND (attrelid, attnum) NOT IN (SELECT h.attrelid, h.attnum FROM unnest(holders) AS h)
          AND CASE WHEN typcategory IN ('N', 'A') THEN
              @extschema@._idgen_type_limit(coalesce(nullif(typelem, 0), t.oid), atttypmod) < 1e15
              AND @extschema@._idgen_plan_is_users(c.tableoid, c.oid, relnamespace) END)
    SELECT format('%s.%I (%s) %s If it is to hold snowflakes, change it to bigint, or give it a '
                  'foreign key and make a new plan.', attrelid::regclass, attname, type,
                  CASE WHEN kind_column IS NOT NULL
                       THEN format('looks like a polymorphic reference, with %I.', kind_column)
                       ELSE format('looks like a reference%s, but has no foreign key.',
                                   ' to ' || key_name) END) COLLATE "C"
    FROM narrow n, LATERAL (SELECT
        (SELECT guesses ->> ending FROM unnest(@extschema@._idgen_plan_endings(attname)) AS ending
         WHERE guesses ? ending LIMIT 1) AS key_name,
        (SELECT min(a.attname) FROM pg_attribute a
         WHERE a.attrelid = n.attrelid AND plain ~ '_id$' AND @extschema@._idgen_plan_plain(
             a.attname) IN (left(plain, -2) || 'type', left(plain, -2) || 'class',
                            CASE plain WHEN 'object_id' THEN 'content_type_id' END)  -- Django's
        ) AS kind_column) AS clues
    WHERE (key_name IS NOT NULL OR kind_column IS NOT NULL OR is_all AND plain ~ '._(ids?|by)$')
      AND NOT EXISTS (SELECT FROM pg_constraint
                      WHERE conrelid = attrelid AND contype = 'f' AND attnum = ANY (conkey))
    ORDER BY 1;
END
$$;

-- Functions that may pass a key as integer, or ask its old sequence for it.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_functions(
    keys pg_attribute[], holders pg_attribute[])
    RETURNS SETOF text
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    narrow constant oid[] := '{int2,int4,int2[],int4[]}'::regtype[];
    -- In the portable edition they belong to no extension.
    ours constant name[] := ARRAY(
        SELECT split_part(jsonb_object_keys(@extschema@._idgen_installed()), '(', 1));
    guesses constant text[] :=
        ARRAY(SELECT name FROM @extschema@._idgen_plan_reference_names(keys));
    tables constant oid[] := ARRAY(SELECT DISTINCT attrelid FROM unnest(holders));
    table_names constant text[] :=
        ARRAY(SELECT lower(relname) FROM pg_class WHERE oid = ANY (tables));
    sequence_names constant text[] := ARRAY(
        SELECT lower(relname) FROM unnest(keys) AS key, LATERAL (
            SELECT sequence FROM @extschema@._idgen_plan_source(key)
            UNION
            SELECT * FROM @extschema@._idgen_plan_owned(key)) AS used
        JOIN pg_class c ON c.oid = sequence);
BEGIN
    RETURN QUERY
    WITH functions AS MATERIALIZED (
        SELECT p.oid, prorettype || coalesce(proallargtypes, proargtypes::oid[]) AS types,
               proargnames, lower(concat(prosrc, pg_get_function_sqlbody(p.oid))) AS body
        FROM pg_proc p
        WHERE p.oid >= 16384 AND NOT starts_with(proname, 'idgen_copy_')
          AND @extschema@._idgen_plan_is_users(p.tableoid, p.oid, pronamespace)
          AND NOT (pronamespace = '@extschema@'::regnamespace AND proname = ANY (ours))
    ), clues AS MATERIALIZED (
        SELECT oid, types && narrow AS is_narrow, body, words,
               words && table_names OR EXISTS (
                   SELECT FROM pg_depend use
                   JOIN pg_depend beside USING (classid, objid)
                   WHERE use.refclassid = 'pg_proc'::regclass AND use.refobjid = f.oid
                     AND beside.refclassid = 'pg_class'::regclass AND beside.refobjid = ANY (tables)
               ) AS meets_table,
               EXISTS (SELECT FROM unnest(proargnames) AS argument
                       WHERE @extschema@._idgen_plan_endings(argument::name) && guesses) AS is_named
        FROM functions f, regexp_split_to_array(body, '[^[:alnum:]_]+') AS words)
    SELECT format(advice, oid::regprocedure) COLLATE "C" FROM clues, LATERAL (VALUES
        (is_narrow AND (meets_table OR is_named),
         'Function %s takes or returns an integer, which may be a key. If so, make it bigint '
         'first: a call with a bigint fails, also in a view that the plan makes anew.'),
        (NOT is_narrow AND meets_table AND body ~ 'id[[:space:]]+(integer|int|int4)[[:space:];:,]',
         'Function %s declares an integer, which may be a key. If so, make it bigint.'),
        (words && '{currval,lastval,nextval}'
         AND (words && sequence_names OR meets_table AND words && '{currval,lastval}'),
         'Function %s may ask a sequence for a key, which will be stale or small. Use RETURNING.')
    ) AS rows (applies, advice)
    WHERE applies ORDER BY 1;
END
$$;

-- What changes with the columns, beyond their width.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_side_effects(columns pg_attribute[])
    RETURNS SETOF text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT format('%s.%I leaves its domain, %s, and loses the checks and the default that come '
                  'from it. Add those that it needs.', attrelid::regclass, attname, t.oid::regtype)
    FROM @extschema@._idgen_topmost(columns) JOIN pg_type t ON t.oid = atttypid WHERE typtype = 'd';
    RETURN QUERY
    SELECT format('The %s is generated, so it is dropped and added again, and moves to the end of '
                  'its table. See that its expression and its type suit a snowflake.', title)
    FROM @extschema@._idgen_plan_in_the_way(columns)
    JOIN pg_attribute ON (attrelid, attnum) = (object, place)
    WHERE place > 0 AND attinhcount = 0 ORDER BY title;
    RETURN QUERY
    SELECT format('The %s has a cast to integer, which overflows if it is given a key.', title)
    FROM @extschema@._idgen_plan_remakes(columns, false)
    WHERE make_it[1] ~ '[)]::(integer|smallint)' ORDER BY turn;
    RETURN QUERY
    SELECT format('The %s is made anew without its security labels and DEPENDS ON EXTENSION. Set '
                  'them again.', title)
    FROM @extschema@._idgen_plan_in_the_way(columns)
    WHERE EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = (catalog, object, 'x'))
       OR EXISTS (SELECT FROM pg_seclabel
                  WHERE (classoid, objoid) = (catalog, object) AND place IN (0, objsubid))
    ORDER BY title;
    RETURN QUERY
    SELECT format('Function %s has another owner, so the plan cannot have it compiled anew. In a '
                  'connection that has run it, it may fail on a bigint: reconnect after the plan.',
                  function)
    FROM @extschema@._idgen_plan_compiled(columns) WHERE NOT is_own;
    RETURN QUERY
    SELECT DISTINCT format('%s is published by %I. Widen its columns on each subscriber first.',
                           attrelid::regclass, pubname)
    FROM unnest(columns) JOIN pg_class c ON c.oid = attrelid
    JOIN pg_namespace n ON n.oid = relnamespace
    JOIN pg_publication_tables ON (schemaname, tablename) = (nspname, relname) ORDER BY 1;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_online_advice(columns pg_attribute[])
    RETURNS SETOF text
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT format('Each of these columns moves to the end of its table: %s. Until the swap, the '
                  'table has one more column for each. Statements must name their columns: SELECT '
                  '*, and INSERT or COPY with no list, change their meaning. Prepared statements '
                  'that return such a column must be prepared again. While both unique indexes '
                  'exist, two INSERT ... ON CONFLICT of one new key at once can fail with 23505.',
                  string_agg(format('%s.%I', attrelid::regclass, attname), ', '))
    FROM @extschema@._idgen_topmost(columns) HAVING count(*) > 0;
    RETURN QUERY
    SELECT DISTINCT format('Trigger function %s expands a whole row, whose columns change from the '
                           'first step on. Have it name them first.', p.oid::regprocedure)
    FROM unnest(columns) JOIN pg_trigger ON tgrelid = attrelid JOIN pg_proc p ON p.oid = tgfoid
    WHERE prosrc ~* '(new|old)[)]?[.][*]' ORDER BY 1;
    RETURN QUERY
    SELECT DISTINCT format('Function %s returns rows of %s, whose columns change from the first '
                           'step on. If it lists them, have it select * first.',
                           p.oid::regprocedure, attrelid::regclass)
    FROM unnest(columns) JOIN pg_class c ON c.oid = attrelid JOIN pg_proc p ON prorettype = reltype
    ORDER BY 1;
    RETURN QUERY
    SELECT DISTINCT format('%s.%I loses its security labels in the swap. Set them again.',
                           attrelid::regclass, attname)
    FROM unnest(columns) JOIN pg_seclabel ON (objoid, objsubid) = (attrelid, attnum)
    WHERE classoid = 'pg_class'::regclass ORDER BY 1;
    RETURN QUERY
    SELECT format('The backfill of %s fires %s, for every row. If that would change data, %s.',
                  tbl, hook, CASE fires
                      WHEN 'O' THEN 'make the plan as a role that may set '
                                    'session_replication_role, or use the offline plan'
                      ELSE 'disable it meanwhile, or use the offline plan' END)
    FROM @extschema@._idgen_plan_unfilled(columns) AS tbl,
         @extschema@._idgen_plan_update_hooks(tbl::oid)
    WHERE fires IN ('A', CASE WHEN @extschema@._idgen_plan_skips_triggers(tbl::oid)
                              THEN 'R'::"char" ELSE 'O' END);
    RETURN QUERY
    SELECT format('The backfill of %s stops at any old row that breaks its constraint %I, which '
                  'is NOT VALID. Mend those rows first.', tbl, conname)
    FROM @extschema@._idgen_plan_unfilled(columns) AS tbl JOIN pg_constraint ON conrelid = tbl
    WHERE contype IN ('c', 'n') AND NOT convalidated AND NOT starts_with(conname, 'idgen_new_');
    RETURN QUERY
    SELECT DISTINCT format('%s is published, and a subscriber stops at a column that it lacks. Add '
                           '%I bigint there first, and drop it after the swap.',
                           attrelid::regclass, shadow)
    FROM unnest(columns) AS col JOIN pg_class c ON c.oid = attrelid
    JOIN pg_namespace n ON n.oid = relnamespace
    JOIN pg_publication_tables ON (schemaname, tablename) = (nspname, relname),
    @extschema@._idgen_plan_shadow(col) ORDER BY 1;
END
$$;
