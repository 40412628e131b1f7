-- Builds the steps of an online plan before and after the swap. A step is omitted if the catalog
-- shows that it is done, so a new plan resumes where an interrupted one stopped.

-- Returns the proofs: the check constraints that show that a shadow column is filled, and let SET
-- NOT NULL skip its scan. `is_valid` is NULL for a constraint that has not been added. Partitions
-- inherit the constraints and the shadow's trigger. Other child tables inherit neither.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_proofs(columns pg_attribute[])
    RETURNS TABLE (tbl regclass, proof text, definition text, is_valid boolean)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT attrelid::regclass, name,
           format('CHECK (%s)%s', condition,
                  CASE WHEN relkind = 'r' AND NOT relispartition THEN ' NO INHERIT' END),
           (SELECT convalidated FROM pg_constraint WHERE conrelid = c.oid AND conname = name::name)
    FROM unnest(columns) AS col JOIN pg_class c ON c.oid = attrelid,
    @helpers@._idgen_plan_shadow(col), LATERAL (VALUES
        (NOT relispartition, equal_check, format('%I IS NOT DISTINCT FROM %I', shadow, attname)),
        (attnotnull AND NOT (relispartition AND EXISTS (
             SELECT FROM pg_inherits JOIN pg_attribute p ON p.attrelid = inhparent
             WHERE inhrelid = c.oid AND p.attname = col.attname AND p.attnotnull)),
         filled_check, format('%I IS NOT NULL', shadow))
    ) AS checks (applies, name, condition)
    WHERE applies ORDER BY attrelid::regclass::text COLLATE "C", name COLLATE "C";
END
$$;

-- Returns the statements that add any missing shadow columns, triggers and checks to one table and
-- to its partitions or children.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_add_shadows(columns pg_attribute[])
    RETURNS text[]
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN ARRAY(
        SELECT unnest(ARRAY[
            CASE attinhcount WHEN 0 THEN format('ALTER TABLE %s ADD COLUMN %I %s',
                c.oid::regclass, shadow, @helpers@._idgen_plan_wide_type(col)) END,
            format('CREATE FUNCTION %s RETURNS trigger LANGUAGE plpgsql AS %L', copy_function,
                   format('BEGIN NEW.%I := NEW.%I; RETURN NEW; END', shadow, attname)),
            format('ALTER FUNCTION %s OWNER TO %s', copy_function, relowner::regrole),
            format('CREATE TRIGGER %I BEFORE INSERT OR UPDATE ON %s FOR EACH ROW '
                   'EXECUTE FUNCTION %s', copy_trigger, c.oid::regclass, copy_function),
            -- ALWAYS, so that it also fires for rows that logical replication writes.
            format('ALTER TABLE %s ENABLE ALWAYS TRIGGER %I', c.oid::regclass, copy_trigger)])
        FROM unnest(columns) AS col JOIN pg_class c ON c.oid = attrelid,
             @helpers@._idgen_plan_shadow(col)
        WHERE NOT is_added AND NOT relispartition
        ORDER BY @helpers@._idgen_plan_level(c.oid), c.oid::regclass::text COLLATE "C", attnum)
    || ARRAY(SELECT format('ALTER TABLE %s ADD CONSTRAINT %I %s NOT VALID', tbl, proof, definition)
             FROM @helpers@._idgen_plan_proofs(columns) WHERE is_valid IS NULL);
END
$$;

-- Returns the name and CREATE INDEX statement of an index's copy on the shadow columns. The name
-- has a hash of the definition, so that a later plan never reuses an index built for other columns.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_new_index(
    index oid, columns pg_attribute[], OUT name text, OUT statement text)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- A token is a string, a quoted name, a word, the cast operator, or any other character.
    token_pattern constant text := $p$(?:'[^']*')+|(?:"[^"]*")+|[a-zA-Z0-9_]+|::|.$p$;
    class constant pg_class := (SELECT c FROM pg_class c WHERE oid = index);
    index_row constant pg_index := (SELECT x FROM pg_index x WHERE indexrelid = index);
    shadows constant jsonb := (
        SELECT jsonb_object_agg(quote_ident(attname), quote_ident(shadow))
        FROM unnest(columns) AS col, @helpers@._idgen_plan_shadow(col)
        WHERE attrelid = index_row.indrelid);
    tokens constant text[] := ARRAY(SELECT (regexp_matches(
        @helpers@._idgen_plan_index_body(index) COLLATE "C", token_pattern, 'g'))[1]);
    body text := '';
    short_name text;
BEGIN
    -- Replace each column's name with its shadow's, except where the same word names a type, a
    -- function, an option or the like.
    FOR token_no IN 1 .. cardinality(tokens) LOOP
        IF shadows ? tokens[token_no] AND body !~ '(::|[.]|COLLATE |USING |TABLESPACE |EXTRACT[(])$'
           AND body !~ '::(character|bit|time(stamp)?([(][0-9][)])? with(out)? time) $'
           AND array_to_string(tokens[token_no + 1 : token_no + 3], '') !~ '^([(.=]| =>)' THEN
            body := body || (shadows ->> tokens[token_no]);
        ELSE
            body := body || tokens[token_no];
        END IF;
    END LOOP;
    short_name := @helpers@._idgen_plan_name('idgen_new_'::text, class.relname || '_'
        || left(encode(sha256(convert_to(index_row.indisunique || body, 'UTF8')), 'hex'), 6));
    name := format('%s.%I', class.relnamespace::regnamespace, short_name);
    statement := format('CREATE %sINDEX CONCURRENTLY %I ON %s %s',
        CASE WHEN index_row.indisunique THEN 'UNIQUE ' END, short_name,
        index_row.indrelid::regclass, body);
END
$$;

-- Returns the indexes that the plan builds on the shadow columns, and whether each is built yet.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_new_indexes(columns pg_attribute[])
    RETURNS TABLE (name text, statement text, tbl regclass, is_built boolean)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT twin.name, twin.statement, attrelid::regclass,
           EXISTS (SELECT FROM pg_index WHERE indexrelid = to_regclass(twin.name) AND indisvalid)
    FROM (SELECT attrelid, array_agg(attnum) AS places, array_agg(col) AS own
          FROM unnest(columns) AS col GROUP BY attrelid) AS tables,
    LATERAL (
        SELECT indexrelid FROM pg_index JOIN pg_class i ON i.oid = indexrelid
        WHERE indrelid = attrelid AND relkind = 'i' AND indisvalid
          AND NOT starts_with(relname, 'idgen_new_') AND (indkey::int2[] && places OR EXISTS (
              SELECT FROM pg_depend WHERE (classid, objid) = (i.tableoid, i.oid)
                AND refclassid = classid AND refobjsubid = ANY (places))) OFFSET 0) AS old,
    @helpers@._idgen_plan_new_index(indexrelid, own) AS twin
    ORDER BY twin.name COLLATE "C";
END
$$;

-- Gives the columns of an index that was built on shadows the `names` that they had in the old
-- index. A swap calls this as it runs, since PostgreSQL chooses the names that it replaces.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_name_index_columns(index regclass, names name[])
    RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM @helpers@._idgen_run(ARRAY(
        SELECT format('ALTER TABLE %s RENAME COLUMN %I TO %I', index, attname, names[attnum])
        FROM pg_attribute WHERE attrelid = index
          AND names[attnum] NOT IN (SELECT attname FROM pg_attribute WHERE attrelid = index)
    ), false);
END
$$;

-- Returns the mark that the swap gives a constraint, or NULL if it gets none. The swap adds checks
-- and foreign keys as NOT VALID. To tell them from those that the user left NOT VALID, it replaces
-- each one's comment with a mark: JSON that holds the original comment. Before PostgreSQL 18 a
-- partitioned table cannot have a NOT VALID foreign key, so each partition gets its own foreign
-- key, whose mark also names the parent's.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_mark_for(con pg_constraint) RETURNS jsonb
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    mark constant jsonb := jsonb_build_object('comment', obj_description(con.oid, 'pg_constraint'));
    top pg_constraint := con;
BEGIN
    IF NOT con.convalidated OR con.contype NOT IN ('c', 'f')
       OR con.contype = 'c' AND NOT con.conislocal
       OR con.contype = 'f'
          AND EXISTS (SELECT FROM pg_partitioned_table WHERE partrelid = con.conrelid)
    THEN
        RETURN NULL;
    ELSIF con.conparentid = 0 THEN
        RETURN mark;
    END IF;
    WHILE top.conparentid <> 0 LOOP
        top := (SELECT c FROM pg_constraint c WHERE oid = top.conparentid);
    END LOOP;
    RETURN mark || jsonb_build_object(
        'parent', top.conrelid::regclass::text, 'name', top.conname,
        'parent_comment', obj_description(top.oid, 'pg_constraint'));
END
$$;

-- Returns the mark in a constraint's comment, or NULL if the comment is not a mark.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_mark_on(con oid) RETURNS jsonb
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN substring(obj_description(con, 'pg_constraint') FROM '^idgen: to validate ({.*)')::jsonb;
EXCEPTION WHEN data_exception THEN
    RETURN NULL;
END
$$;

-- Returns the statements that validate constraints and restore their comments. marks[n] is the mark
-- that constraints[n] has, or will have after the swap.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_validate(constraints oid[], marks jsonb[])
    RETURNS TABLE (statement text, note text)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    scan constant text := 'Reads the table under SHARE UPDATE EXCLUSIVE, which blocks no write.';
    pending record;
BEGIN
    FOR pending IN
        SELECT parent, coalesce(mark ->> 'name', conname::text COLLATE "default") AS name,
               min(mark ->> 'parent_comment') AS comment,
               min(regexp_replace(pg_get_constraintdef(c.oid), ' NOT VALID$', '')) AS definition,
               array_agg(conrelid) || array_agg(confrelid) AS tables,
               array_agg(format('ALTER TABLE %s VALIDATE CONSTRAINT %I', tbl, conname)
                         ORDER BY tbl) AS validations,
               array_agg(format('COMMENT ON CONSTRAINT %I ON %s IS %L',
                                conname, tbl, mark ->> 'comment') ORDER BY tbl) AS comments
        FROM unnest(constraints, marks) AS m (oid, mark) JOIN pg_constraint c USING (oid),
             format('%s', conrelid::regclass) AS tbl
        LEFT JOIN LATERAL (SELECT relid FROM pg_partition_ancestors(conrelid)
                           WHERE relid::text = mark ->> 'parent') AS p (parent) ON true
        WHERE mark IS NOT NULL
        GROUP BY 1, 2, coalesce(parent::text, tbl) ORDER BY coalesce(parent::text, tbl), 2
    LOOP
        IF pending.parent IS NULL THEN
            RETURN QUERY SELECT 'DO ' || @helpers@._idgen_plan_quote(format(
                E'\nBEGIN%s\nEND\n',
                @helpers@._idgen_plan_lines(pending.validations || pending.comments))),
                'Validates a constraint. ' || scan;
            CONTINUE;
        END IF;
        RETURN QUERY SELECT unnest(pending.validations), 'Validates a foreign key. ' || scan;
        -- Add the foreign key to the partitioned table. The step first validates the partitions'
        -- foreign keys again. That is free if they are already valid, and otherwise keeps the scan
        -- from running under the exclusive lock.
        RETURN QUERY SELECT @helpers@._idgen_plan_with_locks(
            pending.tables, @helpers@._idgen_plan_lines(pending.validations), NULL::text,
            @helpers@._idgen_plan_lines(pending.comments || ARRAY[
                format('ALTER TABLE %s ADD CONSTRAINT %I %s',
                       pending.parent, pending.name, pending.definition),
                format('COMMENT ON CONSTRAINT %I ON %s IS %L',
                       pending.name, pending.parent, pending.comment)])),
            format('Joins the foreign keys of the partitions of %s. Takes ACCESS EXCLUSIVE for a '
                   'moment. Reads no table.', pending.parent);
    END LOOP;
END
$$;

-- Returns the statements that validate the constraints which an earlier plan left NOT VALID, and
-- which are on `tables` or reference them.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_finish_validation(tables oid[])
    RETURNS TABLE (statement text, note text)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT v.* FROM (
        SELECT array_agg(con.oid) AS oids,
               array_agg(@helpers@._idgen_plan_mark_on(con.oid)) AS marks
        FROM pg_constraint con JOIN pg_class c ON c.oid = conrelid
        WHERE con.oid IN (SELECT objoid FROM pg_description
                          WHERE starts_with(description, 'idgen: to validate '))
          AND ARRAY[conrelid, confrelid] && tables AND pg_has_role(relowner, 'USAGE')
    ) AS marked, @helpers@._idgen_plan_validate(oids, marks) AS v;
END
$$;
