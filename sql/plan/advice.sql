-- Builds the rows of a plan that have a note and no statement: things for the user to check.

-- Returns a name in snake case, so that "UserAccounts" and user_accounts compare equal.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_snake_case(name name) RETURNS text
    LANGUAGE sql IMMUTABLE
RETURN lower(regexp_replace(name::text, '([a-z0-9])([A-Z])', E'\\1_\\2', 'g'));

-- Returns the likely names, or name suffixes, of a column or argument that references a key. The
-- result is a JSON object that has the key for each of those names.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_reference_names(keys pg_attribute[]) RETURNS jsonb
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN jsonb_object_agg(guess, format('%s.%I', attrelid::regclass, attname))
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

-- Returns a name's suffixes, with "ids" as "id": last_user_ids gives last_user_id, user_id and id.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_endings(name name) RETURNS text[]
    LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp
RETURN ARRAY(
    SELECT array_to_string(words[n:], '_')
    FROM string_to_array(
             regexp_replace(@helpers@._idgen_plan_snake_case(name), 'ids$', 'id'), '_') AS words,
         generate_subscripts(words, 1) AS n);

-- Returns true if an object belongs to the application, and not to PostgreSQL, to an extension or
-- to the schema _idgen.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_is_users(catalog oid, object oid, schema oid)
    RETURNS boolean
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
RETURN (SELECT nspname !~ '^(pg_|(information_schema|_idgen)$)'
        FROM pg_namespace WHERE oid = schema)
       AND NOT EXISTS (SELECT FROM pg_depend
                       WHERE classid = catalog AND objid = object AND deptype = 'e');

-- Returns a note for each column that looks like a reference, has no foreign key, and cannot hold
-- 19 digits exactly. `is_all` means that the plan is for all tables, and then any integer with a
-- name like author_id counts. Otherwise the column must be named after one of `keys`, look like a
-- history table's copy of a key, or look polymorphic.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_loose_references(
    keys pg_attribute[], holders pg_attribute[], is_all boolean)
    RETURNS SETOF text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    guesses constant jsonb := @helpers@._idgen_plan_reference_names(keys);
    by_table constant jsonb := @helpers@._idgen_plan_by_table(holders);
    by_name constant jsonb := (SELECT jsonb_object_agg(attname, tables) FROM (
        SELECT attname, jsonb_agg(attrelid) AS tables FROM unnest(holders) GROUP BY attname) AS t);
BEGIN
    RETURN QUERY
    WITH narrow AS MATERIALIZED (
        SELECT a.attrelid, a.attnum, a.attname, format_type(a.atttypid, a.atttypmod) AS type,
               @helpers@._idgen_plan_snake_case(a.attname) AS plain, relname, typcategory,
               a.atthasdef OR a.attidentity <> '' AS is_own_key
        FROM pg_class c JOIN pg_attribute a ON attrelid = c.oid JOIN pg_type t ON t.oid = atttypid
        WHERE relkind IN ('r', 'p', 'f', 'c') AND c.oid >= 16384 AND attnum > 0 AND attinhcount = 0
          AND CASE WHEN by_table -> attrelid::text @> to_jsonb(attnum) THEN false
                   WHEN typcategory IN ('N', 'A', 'S') AND atttypid <> 'text'::regtype THEN EXISTS (
              SELECT FROM @helpers@._idgen_base_type(coalesce(nullif(typelem, 0), t.oid), atttypmod)
              WHERE @helpers@._idgen_type_limit(type, modifier) IS NOT NULL
                 OR type IN ('oid'::regtype, 'money'::regtype)
                 OR type IN ('varchar'::regtype, 'bpchar'::regtype)
                    AND modifier - 4 BETWEEN 0 AND 18)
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
        (SELECT format('%s.%I', c.oid::regclass, n.attname)
         FROM jsonb_array_elements_text(by_name -> n.attname::text) AS holder
         JOIN pg_class c ON c.oid = holder::oid
         WHERE NOT n.is_own_key AND (
             strpos(lower(n.relname), lower(c.relname)) > 0
             OR (SELECT 2 * count(theirs.attnum) > count(*) FROM pg_attribute ours
                 LEFT JOIN pg_attribute theirs
                   ON (theirs.attrelid, theirs.attname) = (n.attrelid, ours.attname)
                 WHERE ours.attrelid = c.oid AND ours.attnum > 0 AND NOT ours.attisdropped
                   AND ours.attname <> n.attname))
         -- If several tables match, prefer by name: shop_historicaltag copies a table named *_tag.
         ORDER BY strpos(lower(n.relname), lower(substring(c.relname FROM '[^_]*$'))) = 0, 1
         LIMIT 1) AS original,
        (SELECT min(a.attname) FROM pg_attribute a
         WHERE a.attrelid = n.attrelid AND plain ~ '_id$' AND @helpers@._idgen_plan_snake_case(
             a.attname) IN (left(plain, -2) || 'type', left(plain, -2) || 'class',
                            CASE plain WHEN 'object_id' THEN 'content_type_id' END)  -- Django's
        ) AS kind_column OFFSET 0) AS clues
    WHERE (coalesce(original, key_name, kind_column) IS NOT NULL
           OR is_all AND typcategory <> 'S' AND plain ~ '._(ids?|by)$')
      AND NOT EXISTS (SELECT FROM pg_constraint
                      WHERE conrelid = attrelid AND contype = 'f' AND attnum = ANY (conkey))
    ORDER BY coalesce(original, key_name) IS NULL, 1;

    RETURN QUERY
    SELECT DISTINCT format('The %s casts the JSON field %s to integer, which fails if that holds a '
                           'snowflake. Cast it to bigint.', pg_describe_object(catalog, object, 0),
                           field[1]) COLLATE "C"
    FROM (SELECT 'pg_class'::regclass::oid, indexrelid, pg_get_indexdef(indexrelid) FROM pg_index
          WHERE indexrelid >= 16384 AND (indexprs IS NOT NULL OR indpred IS NOT NULL)
          UNION ALL
          SELECT tableoid, oid, pg_get_constraintdef(oid) FROM pg_constraint
          WHERE oid >= 16384 AND contype = 'c' AND conislocal
          UNION ALL
          SELECT d.tableoid, d.oid, pg_get_expr(adbin, adrelid) FROM pg_attrdef d
          JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum) WHERE attgenerated <> ''
    ) AS expressions (catalog, object, definition),
    regexp_matches(definition, $p$>>? '(\w+)'::text[)]+::(?:integer|smallint)$p$, 'g') AS field
    WHERE jsonb_exists_any(guesses, @helpers@._idgen_plan_endings(field[1]::name))
       OR field[1] = 'id' OR is_all AND field[1] ~ '.(_id|Id)$'
    ORDER BY 1;
END
$$;

-- Returns the notes on the old sequences of the keys that get snowflakes.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_sequence_notes(adopted pg_attribute[])
    RETURNS SETOF text
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT 'This plan drops the keys'' old sequences, so a client that asks one for a key will get '
           'an error. Every client must first hold these keys in 64 bits, and get them from INSERT '
           '... RETURNING: run idgen_widening_plan(), deploy, and then run this plan. The sequence '
           'is asked by the SEQUENCE strategy of Hibernate and of Doctrine, an explicit Sequence '
           'in SQLAlchemy, HiLo in Entity Framework, lastInsertId() in PDO, and Rails with '
           'insert_returning: false.'
    WHERE cardinality(adopted) > 0;
    RETURN QUERY
    SELECT DISTINCT format('%s %s. See that no client asks it for a key of %s.%I.', sequence,
                           CASE WHEN is_own THEN 'is shared, and is dropped only with its last user'
                                ELSE 'stays, because it has another owner' END,
                           attrelid::regclass, attname)
    FROM unnest(adopted) AS key, @helpers@._idgen_plan_old_sequence(key)
    WHERE NOT is_private ORDER BY 1;
END
$$;

-- Returns notes on the side effects of widening the columns.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_side_effects(columns pg_attribute[])
    RETURNS SETOF text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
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
    FROM (SELECT * FROM @helpers@._idgen_plan_dependents(columns) WHERE place = 0 AND NOT EXISTS (
              SELECT FROM pg_constraint
              WHERE (tableoid, oid) = (catalog, object) AND contype IN ('p', 'u', 'f'))
          OFFSET 0) AS o,
         @helpers@._idgen_plan_remake(catalog, object, '{}'::pg_attribute[], false)
    WHERE make_it[1] ~ '[)]::(integer|smallint)|(pad|"left"|"right"|substr)[(][(][^()]+[)]::text'
    ORDER BY title;
    RETURN QUERY
    SELECT format('%s is published by %s. First run idgen_widening_plan() on each subscriber. It '
                  'passes over a reference that has no foreign key there, so see that these are '
                  'bigint: %s.', tbl, string_agg(DISTINCT quote_ident(publication), ', '), names)
    FROM (SELECT attrelid::regclass, string_agg(quote_ident(attname), ', ' ORDER BY attnum)
          FROM unnest(columns) GROUP BY attrelid) AS tables (tbl, names),
         @helpers@._idgen_plan_publications(tbl::oid)
    WHERE EXISTS (SELECT FROM pg_publication)
    GROUP BY tbl, names ORDER BY 1;
END
$$;

-- Returns the notes that apply only to an online plan.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_online_advice(columns pg_attribute[])
    RETURNS SETOF text
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT format('Each of these columns moves to the end of its table: %s. Until the swap, the '
                  'table has one more column for each, which a trigger that logs whole rows logs '
                  'too. Statements must name their columns: SELECT '
                  '*, and INSERT or COPY with no list, change their meaning. Prepared statements '
                  'that return such a column must be prepared again. While both unique indexes '
                  'exist, two INSERT ... ON CONFLICT of one new key at once can fail with 23505.',
                  string_agg(format('%s.%I', attrelid::regclass, attname), ', '))
    FROM @helpers@._idgen_topmost(columns) HAVING count(*) > 0;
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
    WHERE attinhcount = 0 AND EXISTS (SELECT FROM pg_publication) AND EXISTS (
        SELECT FROM @helpers@._idgen_family(attrelid) AS member,
                    @helpers@._idgen_plan_publications(member.oid) WHERE has_every_column)
    GROUP BY attrelid ORDER BY 1;
END
$$;
