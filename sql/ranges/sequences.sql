-- Creates and maintains counters' sequences. They are not members of the extension, so pg_dump
-- dumps them like any others. Each sequence's comment holds its counter's definition, so that a
-- schema-only dump includes the definition too.

-- Blocks claims on a counter until this transaction ends.
CREATE OR REPLACE FUNCTION @helpers@._idgen_counter_hold(seq regclass) RETURNS void
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_counter_hold';

-- Records a dependency on the extension, so that DROP EXTENSION drops a counter's sequence too.
CREATE OR REPLACE FUNCTION @helpers@._idgen_counter_bind(seq regclass) RETURNS void
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_counter_bind';

CREATE OR REPLACE FUNCTION @helpers@._idgen_counter_added() RETURNS trigger
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM @helpers@._idgen_counter_bind(NEW.seq::regclass);
    RETURN NULL;
END
$$;

-- Makes every counter's sequence depend on the extension, just before DROP EXTENSION. pg_upgrade
-- does not keep these dependencies, and a dump can restore a sequence without its counter.
CREATE OR REPLACE FUNCTION @helpers@._idgen_bind_counters() RETURNS event_trigger
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF current_setting('transaction_read_only')::boolean THEN
        RETURN;
    END IF;
    PERFORM @helpers@._idgen_counter_bind(c.oid::regclass)
    FROM pg_class c
    WHERE relkind = 'S'
      AND (relnamespace = '_idgen'::regnamespace OR c.oid IN (SELECT seq FROM _idgen.counters))
      AND NOT EXISTS (SELECT FROM pg_depend
                      WHERE (classid, objid) = ('pg_class'::regclass, c.oid)
                        AND refclassid = 'pg_extension'::regclass);
END
$$;

-- Returns the name for a counter's sequence. It must be the same in every database, since a
-- data-only dump calls setval() by name. The hash includes `min_value`, so that such a dump does
-- not change another data centre's counter of the same name.
CREATE OR REPLACE FUNCTION @helpers@._idgen_counter_sequence_name(
    namespace text, counter text, min_value bigint) RETURNS text
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
RETURN '_idgen.counter_' || left(encode(sha256(
    int8send(min_value) || convert_to(namespace, 'UTF8') || decode('00', 'hex')
                        || convert_to(counter, 'UTF8')), 'hex'), 24);

-- Moves and renames a sequence. `destination` is a schema-qualified name.
CREATE OR REPLACE FUNCTION @helpers@._idgen_move_sequence(seq regclass, destination text)
    RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    parts constant text[] := parse_ident(destination);
BEGIN
    EXECUTE format('ALTER SEQUENCE %s SET SCHEMA %I', seq, parts[1]);
    IF to_regclass(destination) IS DISTINCT FROM seq THEN
        EXECUTE format('ALTER SEQUENCE %s RENAME TO %I', seq, parts[2]);
    END IF;
END
$$;

-- Writes a counter's definition into its sequence's comment, and grants what the database's owner
-- needs to dump and restore the value.
CREATE OR REPLACE FUNCTION @helpers@._idgen_counter_describe(counter regclass) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    EXECUTE format('COMMENT ON SEQUENCE %s IS %L', counter, (
        SELECT 'idgen counter ' || (to_jsonb(c) - 'seq' - 'floor')::text
        FROM _idgen.counters c WHERE seq = counter));
    EXECUTE format('GRANT SELECT, UPDATE ON SEQUENCE %s TO pg_database_owner', counter);
END
$$;

-- Raises a counter's `floor` column to `past`, or to the sequence's value if that is higher. New
-- ranges start above that column, whatever the sequence is later set to.
CREATE OR REPLACE FUNCTION @helpers@._idgen_counter_raise(counter regclass, past bigint)
    RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    used bigint;
BEGIN
    PERFORM @helpers@._idgen_counter_hold(counter);
    used := @helpers@._idgen_counter_used(counter);
    UPDATE _idgen.counters SET floor = greatest(floor, used, past) WHERE seq = counter;
    IF used < past THEN
        PERFORM setval(counter, past);
    END IF;
END
$$;

-- Adds a counter. If its sequence exists already, as in a restore, it continues from that value.
CREATE OR REPLACE FUNCTION @helpers@._idgen_counter_add(counter _idgen.counter_definition)
    RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    sequence regclass := to_regclass(counter.seq);
BEGIN
    IF sequence IS NULL THEN
        EXECUTE format('CREATE SEQUENCE %s AS bigint MINVALUE -9223372036854775808 START %s',
                       counter.seq, counter.min_value);
        sequence := counter.seq::regclass;
    END IF;
    PERFORM @helpers@._idgen_revoke_all(sequence);
    INSERT INTO _idgen.counters
    VALUES (counter.namespace, counter.name, sequence, counter.min_value, counter.max_value,
            counter.step, counter.max_claim, counter.datacenter);
    PERFORM @helpers@._idgen_counter_describe(sequence);
END
$$;

-- Drops the sequences that a restore created only for its setval(), and gives each counter's
-- sequence its usual name, if a restore has changed that.
CREATE OR REPLACE FUNCTION @helpers@._idgen_tidy_counter_sequences() RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    counter record;
BEGIN
    FOR counter IN
        SELECT oid::regclass AS seq FROM pg_class
        WHERE relkind = 'S' AND oid NOT IN (SELECT seq FROM _idgen.counters)
          AND relowner = quote_ident(current_user)::regrole
          AND obj_description(oid, 'pg_class') = 'idgen: left by a restore'
    LOOP
        EXECUTE format('DROP SEQUENCE %s', counter.seq);
    END LOOP;
    FOR counter IN
        SELECT seq::regclass, usual_name
        FROM _idgen.counters JOIN pg_sequence ON seqrelid = seq,
             @helpers@._idgen_counter_sequence_name(namespace, name, min_value) AS usual_name
        WHERE to_regclass(usual_name) IS NULL
    LOOP
        PERFORM @helpers@._idgen_move_sequence(counter.seq, counter.usual_name);
        PERFORM @helpers@._idgen_counter_describe(counter.seq);
    END LOOP;
END
$$;
