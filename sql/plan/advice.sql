-- Builds the rows of a plan that have a note and no statement: things for the user to check.

-- Returns a name in snake case, so that "UserAccounts" and user_accounts compare equal.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_snake_case(name name) RETURNS text
    LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp
RETURN lower(regexp_replace(name::text, '([a-z0-9])([A-Z])', E'\\1_\\2', 'g'));
GRANT EXECUTE ON FUNCTION @helpers@._idgen_plan_snake_case(name) TO PUBLIC;

-- Returns the likely names, or name suffixes, of a column or argument that references a key.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_reference_names(keys pg_attribute[])
    RETURNS TABLE (name text, key_name text)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT DISTINCT guess COLLATE "default",
           format('%s.%I', attrelid::regclass, attname) COLLATE "default"
    FROM unnest(keys) JOIN pg_class c ON c.oid = attrelid,
         @helpers@._idgen_plan_snake_case(relname) AS plural,
         unnest(ARRAY[plural, regexp_replace(plural, 's$', ''), regexp_replace(plural, 'es$', ''),
                      regexp_replace(plural, 'ies$', 'y'), replace(plural, 'people', 'person')])
             AS singular,
         unnest(ARRAY[singular || '_id', singular || 'id',
                      nullif(@helpers@._idgen_plan_snake_case(attname), 'id')]) AS guess
    WHERE guess IS NOT NULL;
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_plan_reference_names(pg_attribute[]) TO PUBLIC;

-- Returns a name's suffixes, with "ids" as "id": last_user_ids gives last_user_id, user_id and id.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_endings(name name) RETURNS text[]
    LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp
RETURN ARRAY(
    SELECT array_to_string(words[n:], '_')
    FROM string_to_array(
             regexp_replace(@helpers@._idgen_plan_snake_case(name), 'ids$', 'id'), '_') AS words,
         generate_subscripts(words, 1) AS n);
GRANT EXECUTE ON FUNCTION @helpers@._idgen_plan_endings(name) TO PUBLIC;

-- Returns true if an object belongs to the application, and not to PostgreSQL, to an extension or
-- to the schema _idgen.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_is_users(catalog oid, object oid, schema oid)
    RETURNS boolean
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
RETURN (SELECT nspname !~ '^(pg_|(information_schema|_idgen)$)'
        FROM pg_namespace WHERE oid = schema)
       AND NOT EXISTS (SELECT FROM pg_depend
                       WHERE classid = catalog AND objid = object AND deptype = 'e');
GRANT EXECUTE ON FUNCTION @helpers@._idgen_plan_is_users(oid, oid, oid) TO PUBLIC;

-- Returns a note for each narrow column that looks like a reference but has no foreign key.
-- `is_all` means that the plan is for all tables, and then any name like author_id counts.
-- Otherwise the column must be named after one of `keys`, look like a history table's copy of a
-- key, or look polymorphic.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_loose_references(
    keys pg_attribute[], holders pg_attribute[], is_all boolean)
    RETURNS SETOF text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    guesses constant jsonb := (
        SELECT jsonb_object_agg(name, key_name) FROM @helpers@._idgen_plan_reference_names(keys));
BEGIN
    RETURN QUERY
    WITH narrow AS MATERIALIZED (
        SELECT a.attrelid, a.attnum, a.attname, format_type(a.atttypid, a.atttypmod) AS type,
               @helpers@._idgen_plan_snake_case(a.attname) AS plain, relname,
               a.atthasdef OR a.attidentity <> '' AS is_own_key
        FROM pg_class c JOIN pg_attribute a ON attrelid = c.oid JOIN pg_type t ON t.oid = atttypid
        WHERE relkind IN ('r', 'p', 'f', 'c') AND c.oid >= 16384 AND attnum > 0 AND attinhcount = 0
          AND (attrelid, attnum) NOT IN (SELECT h.attrelid, h.attnum FROM unnest(holders) AS h)
          AND CASE WHEN typcategory IN ('N', 'A') THEN
              @helpers@._idgen_type_limit(coalesce(nullif(typelem, 0), t.oid), atttypmod) < 1e15
              AND @helpers@._idgen_plan_is_users(c.tableoid, c.oid, relnamespace) END)
    SELECT format('%s.%I (%s) %s If it is to hold snowflakes, change it to bigint, or give it a '
                  'foreign key and make a new plan.', attrelid::regclass, attname, type,
                  CASE WHEN kind_column IS NOT NULL
                       THEN format('looks like a polymorphic reference, with %I.', kind_column)
                       WHEN original IS NOT NULL THEN format('looks like a copy of %s.', original)
                       ELSE format('looks like a reference%s, but has no foreign key.',
                                   ' to ' || key_name) END) COLLATE "C"
    FROM narrow n, LATERAL (SELECT
        (SELECT guesses ->> ending FROM unnest(@helpers@._idgen_plan_endings(attname)) AS ending
         WHERE guesses ? ending
         UNION ALL
         SELECT guesses ->> (plain || '_id') LIMIT 1) AS key_name,
        -- If this column is in a history table, find the column that it copies. The two columns
        -- have the same name. The history table also has most of the original table's other
        -- columns, or a name that contains the original's.
        (SELECT format('%s.%I', k.attrelid::regclass, k.attname)
         FROM unnest(holders) AS k JOIN pg_class c ON c.oid = k.attrelid
         WHERE k.attname = n.attname AND NOT n.is_own_key AND (
             strpos(lower(n.relname), lower(c.relname)) > 0
             OR (SELECT 2 * count(theirs.attnum) > count(*) FROM pg_attribute ours
                 LEFT JOIN pg_attribute theirs
                   ON (theirs.attrelid, theirs.attname) = (n.attrelid, ours.attname)
                 WHERE ours.attrelid = k.attrelid AND ours.attnum > 0 AND NOT ours.attisdropped
                   AND ours.attnum <> k.attnum))
         -- If several tables match, prefer by name: shop_historicaltag copies a table named *_tag.
         ORDER BY strpos(lower(n.relname), lower(substring(c.relname FROM '[^_]*$'))) = 0, 1
         LIMIT 1) AS original,
        (SELECT min(a.attname) FROM pg_attribute a
         WHERE a.attrelid = n.attrelid AND plain ~ '_id$' AND @helpers@._idgen_plan_snake_case(
             a.attname) IN (left(plain, -2) || 'type', left(plain, -2) || 'class',
                            CASE plain WHEN 'object_id' THEN 'content_type_id' END)  -- Django's
        ) AS kind_column) AS clues
    WHERE (coalesce(original, key_name, kind_column) IS NOT NULL
           OR is_all AND plain ~ '._(ids?|by)$')
      AND NOT EXISTS (SELECT FROM pg_constraint
                      WHERE conrelid = attrelid AND contype = 'f' AND attnum = ANY (conkey))
    ORDER BY coalesce(original, key_name) IS NULL, 1;
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_plan_loose_references(
    pg_attribute[], pg_attribute[], boolean) TO PUBLIC;

-- Returns notes on the side effects of widening the columns.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_side_effects(columns pg_attribute[])
    RETURNS SETOF text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT format('%s.%I leaves its domain, %s, and loses the checks and the default that come '
                  'from it. Add those that it needs.', attrelid::regclass, attname, t.oid::regtype)
    FROM @helpers@._idgen_topmost(columns) JOIN pg_type t ON t.oid = atttypid WHERE typtype = 'd';
    RETURN QUERY
    SELECT format('The %s is generated, so it is dropped and added again, and moves to the end of '
                  'its table. See that its expression and its type suit a snowflake.', title)
    FROM @helpers@._idgen_plan_dependents(columns)
    JOIN pg_attribute ON (attrelid, attnum) = (object, place)
    WHERE place > 0 AND attinhcount = 0 ORDER BY title;
    RETURN QUERY
    SELECT format('The %s %s', title, CASE
        WHEN make_it[1] ~ '[)]::(integer|smallint)'
        THEN 'has a cast to integer, which overflows if it is given a key. Cast a key to bigint.'
        ELSE 'pads or cuts a text, which can make two keys alike if it is given one.' END)
    FROM @helpers@._idgen_plan_remakes(columns, false, true)
    WHERE make_it[1] ~ '[)]::(integer|smallint)|(pad|"left"|"right"|substr)[(][(][^()]+[)]::text'
    ORDER BY turn;
    RETURN QUERY
    SELECT format('The %s is made anew without its security labels and DEPENDS ON EXTENSION. Set '
                  'them again.', title)
    FROM @helpers@._idgen_plan_dependents(columns)
    WHERE EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = (catalog, object, 'x'))
       OR EXISTS (SELECT FROM pg_seclabel
                  WHERE (classoid, objoid) = (catalog, object) AND place IN (0, objsubid))
    ORDER BY title;
    RETURN QUERY
    SELECT format('%s is published by %s. First run idgen_widening_plan() on each subscriber. It '
                  'passes over a reference that has no foreign key there, so see that these are '
                  'bigint: %s.', tbl, string_agg(DISTINCT quote_ident(publication), ', '), names)
    FROM (SELECT attrelid::regclass, string_agg(quote_ident(attname), ', ' ORDER BY attnum)
          FROM unnest(columns) GROUP BY attrelid) AS tables (tbl, names),
         @helpers@._idgen_plan_publications(tbl::oid)
    GROUP BY tbl, names ORDER BY 1;
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_plan_side_effects(pg_attribute[]) TO PUBLIC;

-- Returns the notes that apply only to an online plan.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_online_advice(columns pg_attribute[])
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
    FROM @helpers@._idgen_topmost(columns) HAVING count(*) > 0;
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
    FROM @helpers@._idgen_plan_unfilled(columns) AS tbl,
         @helpers@._idgen_plan_update_hooks(tbl::oid)
    WHERE fires IN ('A', CASE WHEN @helpers@._idgen_plan_skips_triggers(tbl::oid)
                              THEN 'R'::"char" ELSE 'O' END);
    RETURN QUERY
    SELECT format('The backfill of %s stops at any old row that breaks its constraint %I, which '
                  'is NOT VALID. Mend those rows first.', tbl, conname)
    FROM @helpers@._idgen_plan_unfilled(columns) AS tbl JOIN pg_constraint ON conrelid = tbl
    WHERE contype IN ('c', 'n') AND NOT convalidated AND NOT starts_with(conname, 'idgen_new_')
      AND pg_get_constraintdef(oid) !~ ' NOT ENFORCED$';
    RETURN QUERY
    SELECT format('A subscriber of %1$s stops at a column that it lacks. Once it is wide, and '
                  'before this plan, run there: ALTER TABLE %1$s %2$s. Drop those columns when it '
                  'has had all of this plan''s changes.', attrelid::regclass, string_agg(
                      format('ADD IF NOT EXISTS %I %s', shadow,
                             @helpers@._idgen_plan_wide_type(col)), ', '))
    FROM unnest(columns) AS col, @helpers@._idgen_plan_shadow(col)
    WHERE attinhcount = 0 AND EXISTS (
        SELECT FROM @helpers@._idgen_family(attrelid) AS member,
                    @helpers@._idgen_plan_publications(member.oid) WHERE has_every_column)
    GROUP BY attrelid ORDER BY 1;
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_plan_online_advice(pg_attribute[]) TO PUBLIC;
