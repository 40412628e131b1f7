-- Finds the routines that a plan is sure to break, by the text of their bodies. routines.sql has
-- the notes on those that it may break.

-- Returns the relations that a routine may mean by a name, as it is written in its body.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_relations_named(written text) RETURNS SETOF oid
    LANGUAGE plpgsql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    parts constant text[] := regexp_match(written, '^(?:"?([^".]+)"?[.])?"?([^"]+)"?$');
BEGIN
    RETURN QUERY
    SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE c.oid IN (SELECT oid FROM pg_class WHERE relname = parts[2]::name
                    UNION ALL  -- The body is in lower case, which a quoted name need not be.
                    SELECT oid FROM pg_class WHERE written ~ '"$' AND lower(relname) = parts[2])
      AND (lower(nspname) = parts[1]) IS NOT FALSE;
END
$$;

-- Returns the tables whose columns a routine takes by their order, and not by their names.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_taken_in_order(routine pg_proc, body text)
    RETURNS SETOF oid
    LANGUAGE plpgsql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    name constant text := $p$(?:only\s+)?((?:(?:"[^"]+"|\w+)[.])?(?:"[^"]+"|\w+))$p$;
    row_variable constant text := $p$(\w+)\s+$p$ || name || $p$\s*%\s*rowtype$p$;
    -- The start of a query whose rows the routine returns.
    result constant text := $p$(?:^|\mreturn\s+query)\s*select\s+$p$;
    -- All of a row's columns, in a select list or in VALUES, and then in RETURNING.
    star constant text := $p$\s*[(]?(?:[\w$"]+[)]?[.])?[*]$p$;
    selected constant text := $p$(?:(?:\mselect|\mdistinct|,|\mvalues\s*[(])$p$ || star
                              || $p$|[\w)]\s+table\s)$p$;
    returned constant text := $p$\mreturning$p$ || star;
    statement text;
BEGIN
    -- A statement writes to the table with no list of columns.
    RETURN QUERY
    SELECT @helpers@._idgen_plan_relations_named(written[1]) FROM (VALUES
        ($p$\minsert\s+into\s+%s(?:\s+as\s+\w+)?(?:\s+overriding\s+\w+\s+value)?$p$
         || $p$[\s(]+(?:values|select|table|with)\M$p$),
        ($p$\mmerge\s+into\s+%s\s[^;]*\minsert\s+values\M$p$),
        ($p$\mcopy\s+%s\s+(?:from|to)\M$p$)) AS patterns (pattern),
    regexp_matches(body, format(pattern, name), 'g') AS written
    UNION ALL
    -- A list of columns goes into a variable that is a row of the table.
    SELECT @helpers@._idgen_plan_relations_named(declared[2])
    FROM regexp_matches(body, row_variable, 'g') AS declared
    WHERE body ~ format($p$\mselect\s[^;*]*,[^;*]*\minto\s+(strict\s+)?%s\s*(;|\mfrom\M)$p$,
                        declared[1])
    UNION ALL
    -- A list of columns is returned as a row of the table.
    SELECT typrelid FROM pg_type
    WHERE oid = routine.prorettype AND typrelid <> 0
      AND body ~ (result || $p$(?:(?!\mfrom\M)[^;*(])*,$p$);

    -- All its columns go into another table, a UNION, several variables, or the routine's result.
    FOR statement IN
        SELECT part FROM string_to_table(
            regexp_replace(body, $p$\mexists[\s(]+select\s+[*]$p$, '', 'g'), ';') AS part
        WHERE part ~ ($p$\minsert\s+into\s(?:(?!\mreturning\M).)*$p$ || selected)
           OR part ~ selected AND part ~ $p$\m(union|intersect|except)\M$p$
           OR (part ~ selected OR part ~ returned)
              AND (part ~ $p$\minto\s+(strict\s+)?\w+\s*,|\mfor\s+\w+\s*,$p$
                   OR part ~ $p$\m(cursor|open)\M$p$
                      AND body ~ $p$\mfetch\s[^;]*\minto\s+\w+\s*,$p$)
           OR routine.proargmodes && '{o,b,t}'
              AND (part ~ (result || star || $p$\s+from\M$p$) OR part ~ (returned || $p$\s*\Z$p$))
    LOOP
        -- With no FROM, the row is in a variable, which any statement may have filled.
        RETURN QUERY
        SELECT @helpers@._idgen_plan_relations_named(written[1])
        FROM regexp_matches(CASE WHEN statement ~ $p$\m(from|table|update)\M$p$ THEN statement
                                 ELSE body END,
                            $p$\m(?:from|join|table|update)\s+$p$ || name, 'g') AS written
        UNION ALL
        SELECT @helpers@._idgen_plan_relations_named(declared[2])
        FROM regexp_matches(body, row_variable, 'g') AS declared
        WHERE strpos(statement, declared[1] || '.*') > 0
        UNION ALL
        SELECT tgrelid FROM pg_depend JOIN pg_trigger t ON (t.tableoid, t.oid) = (classid, objid)
        WHERE (refclassid, refobjid) = ('pg_proc'::regclass, routine.oid)
          AND (statement ~ $p$(\mnew|\mold|[$][0-9])[)]?[.][*]$p$
               OR ARRAY[lower(tgnewtable), lower(tgoldtable)] COLLATE "default"
                  && @helpers@._idgen_plan_words(statement));
    END LOOP;
END
$$;

-- Returns the reasons that the application's routines give to leave keys out, as a JSON object. It
-- reads each routine once, however many keys there are. Each of its names is a change that would
-- break a routine: "reorder TABLE", "widen TABLE COLUMN", "adopt TABLE COLUMN" or "drop SEQUENCE".
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_routine_blockers() RETURNS jsonb
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    field constant text := $p$\m(?:new|old)[.]"?(\w+)\M"?$p$;
    as_text constant text := field || $p$(?:[)]?\s*::\s*|\s+as\s+)(?:text|varchar)[\s)]*$p$;
    few constant text := $p$\s*(?:[3-9]|1[0-8])\s*$p$;
    cuts constant text := 'pads or cuts the key, so long ones would come out alike. Take such a '
                          'number from a sequence of its own.';
    locks constant text := 'passes the key to an advisory lock of two integers, which takes no '
                           'bigint. Use the form with one argument.';
BEGIN
    RETURN (SELECT jsonb_object_agg(change, reasons) FROM (
        SELECT change, jsonb_agg(DISTINCT
                   @helpers@._idgen_plan_routine_title(routine) || ' ' || reason) AS reasons
        FROM @helpers@._idgen_plan_all_routines(), LATERAL (
            SELECT 'reorder ' || tbl,
                   format('takes the columns of %s by their order, which this plan would change. '
                          'Have it name them.', tbl::regclass)
            FROM @helpers@._idgen_plan_taken_in_order(routine, body) AS tbl
            UNION ALL
            SELECT concat_ws(' ', kind, tgrelid, named[1]), reason FROM (VALUES
                ('widen', $p$advisory\w*lock\w*\s*[(][^,()]+,\s*%1$s\s*[)]$p$, locks),
                ('widen', $p$advisory\w*lock\w*\s*[(]\s*%1$s\s*,$p$, locks),
                ('adopt', $p$advisory\w*lock\w*\s*[(][^,()]+,\s*%1$s\s*::$p$, locks),
                ('adopt', $p$advisory\w*lock\w*\s*[(]\s*%1$s\s*::\s*\w+\s*,$p$, locks),
                ('adopt', $p$%1$s(?:[)]?\s*::\s*|\s+as\s+)(?:integer|int[24]?|smallint)\M$p$,
                 'casts the key to integer, which would fail with 22003. Keep it in a bigint.'),
                ('adopt', $p$\m(?:[lr]pad|left|right)"?\s*[(](?:cast)?[\s(]*%2$s,%3$s[,)]$p$, cuts),
                ('adopt', $p$%1$s\s*::\s*(?:varchar|char)\s*[(]%3$s[)]$p$, cuts),
                ('adopt', $p$\mto_char\s*[(]\s*%1$s\s*,\s*'[^'09]*[09]{1,18}'$p$, cuts)
            ) AS patterns (kind, pattern, reason),
            regexp_matches(body, format(pattern, field, as_text, few), 'g') AS named,
            pg_depend JOIN pg_trigger t ON (t.tableoid, t.oid) = (classid, objid)
            WHERE (routine).prorettype = 'trigger'::regtype
              AND (refclassid, refobjid) = ('pg_proc'::regclass, (routine).oid)
            UNION ALL
            SELECT 'drop ' || sequence,
                   format('asks %s for a key or sets it, and that sequence would be dropped. Have '
                          'it leave the key to the default, and use RETURNING.', sequence::regclass)
            FROM regexp_matches(body, $p$\m(?:curr|next|set)val[\s(]*(?:pg_get_serial_sequence$p$
                                || $p$[\s(]*'([^']+)'[^,]*,\s*)?'([^']+)'$p$, 'g') AS named,
                 @helpers@._idgen_plan_relations_named(coalesce(named[1], named[2])) AS relation,
            LATERAL (SELECT relation WHERE named[1] IS NULL
                     UNION ALL
                     SELECT pg_get_serial_sequence(relation::regclass::text, attname)::regclass
                     FROM pg_attribute WHERE attrelid = relation AND lower(attname) = named[2]
                       AND named[1] IS NOT NULL) AS sequences (sequence)
        ) AS found (change, reason)
        WHERE body IS NOT NULL AND change IS NOT NULL GROUP BY change) AS by_change);
END
$$;
