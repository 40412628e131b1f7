-- interleave_sequence(), for ticket servers: each server's plain sequence counts in steps of
-- `servers`, from its own offset.

CREATE OR REPLACE FUNCTION @extschema@.interleave_sequence(
    seq regclass, server int, servers int, above bigint DEFAULT 0)
    RETURNS void
    LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    definition pg_sequence;
    used numeric;
    first_value numeric;
BEGIN
    IF num_nulls(seq, server, servers, above) > 0 THEN
        RAISE invalid_parameter_value USING
            MESSAGE = 'seq, server, servers and above must not be null';
    END IF;
    PERFORM @helpers@._idgen_check_owner(
        'interleave_sequence'::text, seq, '{S}'::"char"[], 'sequence'::text);
    IF server NOT BETWEEN 1 AND servers THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('server must be between 1 and servers, %s, not %s', servers, server);
    END IF;
    SELECT * INTO definition FROM pg_sequence WHERE seqrelid = seq;
    IF definition.seqincrement < 0 THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('sequence %s counts down', seq);
    ELSIF (@helpers@._idgen_registration(seq)).layout IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('sequence %s is a snowflake generator', seq),
            HINT = 'Generators are kept apart by their shards.';
    END IF;

    -- This also blocks nextval() until we commit, so the value that we read next is the last one.
    EXECUTE format('ALTER SEQUENCE %s INCREMENT BY %s NO CYCLE', seq, servers);
    EXECUTE format('SELECT last_value::numeric - (NOT is_called)::int FROM %s', seq) INTO used;
    used := greatest(used, above, 0);
    first_value := used + 1 + mod(mod(server - used - 1, servers) + servers, servers);
    IF first_value > definition.seqmax THEN
        RAISE sequence_generator_limit_exceeded USING
            MESSAGE = format('sequence %s would go on from %s, which is above its maximum, %s',
                             seq, first_value, definition.seqmax);
    END IF;
    -- Set START too, so that a later RESTART keeps this server's offset.
    EXECUTE format('ALTER SEQUENCE %s START WITH %s RESTART', seq, first_value);
END
$$;
