-- The production checklist, as far as it rests on tables and their defaults. A default's text is
-- only ever read, never run. The rest is in src/api/findings.rs.

-- Each column default that calls one of our functions. `arguments` is null unless the call is the
-- whole default, so that the column holds its result as it is.
CREATE OR REPLACE FUNCTION @extschema@._idgen_defaults() RETURNS TABLE (
    object text, relation oid, attnum smallint, type oid, modifier int, collation_oid oid,
    function name, arity smallint, expression text, arguments text, sequence regclass)
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on
BEGIN ATOMIC
    SELECT format('%s.%I', a.attrelid::regclass, a.attname), a.attrelid, a.attnum, base.type, base.modifier, a.attcollation,
           p.proname, p.pronargs, expression,
           CASE WHEN starts_with(uncast, call) THEN left(substr(uncast, length(call) + 1), -1) END,
           (SELECT min(seqrelid)::regclass FROM pg_depend JOIN pg_sequence ON seqrelid = refobjid
            WHERE classid = 'pg_attrdef'::regclass AND objid = d.oid AND refclassid = 'pg_class'::regclass)
    FROM pg_extension e
    JOIN pg_depend member ON (member.refclassid, member.refobjid, member.classid, member.deptype)
                           = ('pg_extension'::regclass, e.oid, 'pg_proc'::regclass, 'e')
    JOIN pg_proc p ON p.oid = member.objid
    JOIN pg_depend use ON (use.refclassid, use.refobjid, use.classid) = ('pg_proc'::regclass, p.oid, 'pg_attrdef'::regclass)
    JOIN pg_attrdef d ON d.oid = use.objid
    JOIN pg_attribute a ON (a.attrelid, a.attnum) = (d.adrelid, d.adnum) AND a.attgenerated = ''
    JOIN pg_class c ON c.oid = a.attrelid AND NOT c.relispartition,
    @extschema@._idgen_base_type(a.atttypid, a.atttypmod) AS base,
    -- With no table named, this waits for no table's lock.
    pg_get_expr(d.adbin, CASE WHEN a.attgenerated = '' THEN 0::oid ELSE d.adrelid END) AS expression,
    regexp_replace(expression, '^\((.*)\)::[a-z ]+(\(\d+\))?$', '\1') AS uncast,
    format('%s.%I(', p.pronamespace::regnamespace, p.proname) AS call
    WHERE e.extname = 'idgen';
END;

-- Whether a collation sorts codes of an alphabet as "C" does. Pairs catch the likes of Czech "ch".
CREATE OR REPLACE FUNCTION @extschema@._idgen_sorts_as_c(collation_oid oid, alphabet text)
    RETURNS boolean
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    result boolean;
BEGIN
    EXECUTE format('SELECT array_agg(code ORDER BY code COLLATE %s) = array_agg(code ORDER BY code COLLATE "C")
                    FROM string_to_table($1, NULL) a, string_to_table($1, NULL) b, textcat(a, b) code', collation_oid::regcollation)
    INTO result USING alphabet;
    RETURN result;
END
$$;

-- `no_shard_hint` is null if a shard is set. `reached` has how far each counter in use has come.
CREATE OR REPLACE FUNCTION @extschema@._idgen_schema_findings(no_shard_hint text, reached jsonb)
    RETURNS TABLE (severity text, object text, finding text, hint text)
    LANGUAGE sql VOLATILE SET search_path = pg_catalog, pg_temp SET jit = off
BEGIN ATOMIC
    WITH defaults AS MATERIALIZED (
        SELECT d.*, g.layout, g.shard_id,
               d.function IN ('snowflake_next', 'snowflake_nextval') AS is_snowflake,
               @extschema@._idgen_type_limit(d.type, d.modifier) AS max_number,
               CASE WHEN d.type IN ('varchar'::regtype, 'bpchar'::regtype) AND d.modifier >= 4 THEN d.modifier - 4 END AS max_length,
               replace(substring(d.arguments FROM '''((?:[^'']|'''')*)''::text'), '''''', '''') AS literal,
               CASE WHEN d.arguments ~ '^(alphabet =>.*)?$' AND d.arguments !~ 'len =>' THEN 21
                    ELSE substring(d.arguments FROM '(?:^|len => )(\d{1,5})(?:,|$)')::int END AS nanoid_length
        FROM @extschema@._idgen_defaults() d LEFT JOIN @extschema@._idgen_generators g ON g.seq = d.sequence
    ), sortable AS MATERIALIZED (
        SELECT object, collation_oid, CASE function
            WHEN 'ulid' THEN @extschema@.id_alphabet('crockford32'::text)
            WHEN 'typeid' THEN lower(@extschema@.id_alphabet('crockford32'::text) COLLATE "C")
            WHEN 'base62_encode' THEN @extschema@.id_alphabet('base62'::text)
            ELSE @extschema@.id_alphabet('hex'::text) END AS alphabet
        FROM defaults
        WHERE function IN ('ulid', 'typeid', 'base62_encode', 'uuidv7', 'idgen_uuidv7') AND arguments IS NOT NULL AND collation_oid <> 0
    ), missorting AS MATERIALIZED (
        SELECT * FROM (SELECT DISTINCT collation_oid, alphabet FROM sortable) AS pairs
        WHERE NOT @extschema@._idgen_sorts_as_c(collation_oid, alphabet)
    ), nanoids AS MATERIALIZED (
        SELECT object, nanoid_length,
               CASE WHEN arguments !~ '^[^'']*\(' THEN coalesce(length(literal), 64)
                    WHEN arguments ~ 'id_alphabet\(' AND lower(literal) IN ('url', 'base62', 'base58', 'base36', 'crockford32', 'hex', 'digits')
                    THEN length(@extschema@.id_alphabet(literal)) END AS radix,
               (SELECT sum(greatest(reltuples, pg_stat_get_live_tuples(oid)))::float8 FROM pg_class
                WHERE relkind = 'r' AND coalesce(pg_partition_root(oid), oid) = relation) AS row_count
        FROM defaults d
        WHERE function = 'nanoid' AND nanoid_length > 0
          AND EXISTS (SELECT FROM pg_index WHERE indrelid = relation AND indisunique AND indnkeyatts = 1 AND indkey[0] = d.attnum)
    )

    SELECT 'error', object, 'its default is a snowflake, but idgen.shard_id is not set', no_shard_hint
    FROM defaults
    WHERE no_shard_hint IS NOT NULL
      AND ((function, arity) = ('snowflake_next', 0) OR (function, arity) = ('snowflake_nextval', 1) AND layout IS NOT NULL AND shard_id IS NULL)

    UNION ALL
    SELECT 'error', object, format('its default uses sequence %s, which is not registered as a generator', sequence),
           format('Run SELECT snowflake_register(%L), with the layout that its IDs have.', sequence)
    FROM defaults
    WHERE function = 'snowflake_nextval' AND layout IS NULL AND sequence <> '@extschema@._idgen_ceiling'::regclass

    UNION ALL
    SELECT 'error', object, format('type %s is too narrow for a snowflake', format_type(type, modifier)), 'Change the column to bigint.'
    FROM defaults
    WHERE is_snowflake AND arguments IS NOT NULL AND max_number < @extschema@.snowflake_min('infinity'::timestamptz, coalesce(layout, 'idgen'))

    UNION ALL
    SELECT CASE WHEN at >= max_number THEN 'error' ELSE 'warning' END, object,
           format('type %s is too narrow for counter "%s", which is at %s', format_type(type, modifier), literal, at),
           'Change the column to bigint.'
    FROM defaults, coalesce((reached ->> literal)::numeric, (
        SELECT @extschema@._idgen_counter_used(seq) FROM @extschema@._idgen_counters
        WHERE name = literal AND namespace = current_setting('idgen.namespace'))) AS at
    WHERE function = 'range_next' AND at > 0.9 * max_number

    UNION ALL
    SELECT 'error', object, format('type %s is too short for its default, which has up to %s characters', format_type(type, modifier), needed),
           'Change the column to text.'
    FROM defaults, LATERAL (VALUES (CASE
        WHEN function = 'nanoid' THEN nanoid_length
        WHEN function = 'ulid' THEN 26
        WHEN function = 'typeid' THEN 26 + length(literal) + (literal <> '')::int
        WHEN function IN ('uuidv7', 'uuidv4', 'idgen_uuidv7', 'idgen_uuidv4') THEN 36
        WHEN function = 'base62_encode' THEN
            greatest(substring(arguments FROM '(?:, |width => )(\d{1,5})$')::int, CASE WHEN arguments ~ 'snowflake_next' THEN 11 END)
        WHEN is_snowflake THEN length(@extschema@.snowflake_min('infinity'::timestamptz, coalesce(layout, 'idgen'))::text)
    END)) AS length (needed)
    WHERE arguments IS NOT NULL AND max_length < needed

    UNION ALL
    SELECT 'warning', object, format('collation %s does not sort these IDs in their order', collation_oid::regcollation),
           'Give the column COLLATE "C", or store the IDs as uuid or bigint.'
    FROM sortable JOIN missorting USING (collation_oid, alphabet)

    UNION ALL
    SELECT 'warning', object,
           format('%s characters are too short for %s unique rows: the chance of a clash is over 1%%', nanoid_length, row_count::bigint),
           'Make the NanoID longer (see nanoid_length_needed()), or retry the insert on a clash.'
    FROM nanoids
    WHERE ln(greatest(row_count * (row_count - 1) / 2, 1e-9)) - nanoid_length * ln(greatest(radix, 2)::float8) > ln(-ln(0.99::float8))
      AND radix IS NOT NULL

    UNION ALL
    SELECT CASE WHEN remaining = 0 THEN 'error' ELSE 'warning' END, name,
           format('the counter is near its end: %s values are left in namespace "%s"', remaining, namespace),
           'Widen the columns that use it if need be, and raise max_value with range_alter().'
    FROM @extschema@.idgen_counters
    WHERE remaining <= 0.1 * (max_value::numeric - min_value);
END;
