-- Takes over what the portable edition of 0.2.0 or 0.3.0 stored, and drops the objects that held
-- it.
--
-- A preset's sequences need nothing, since its last tick of 0.2.0 is its coarse sequence.
DO $$
DECLARE
    earlier_release constant text := current_setting('idgen_script.earlier_release');
    retired constant oid[] := ARRAY(
        SELECT oid FROM pg_class WHERE relnamespace = '_idgen'::regnamespace AND relname
            ~ '^(version|shard|identity|other_layouts|(tick|epoch|fields)_[1-8])$');
    longest_unit_ms constant int := 1000;
    name text;
    class_ms bigint;
    preset_ms bigint;
    statement text;
BEGIN
    IF retired = '{}' THEN
        RETURN;
    END IF;
    -- Each call of those releases reads the sequence `version` first.
    PERFORM @helpers@._idgen_stop_callers(retired, true);

    IF earlier_release = '0.2.0'
       AND (SELECT relispopulated FROM pg_class WHERE oid = to_regclass('_idgen.identity')) THEN
        PERFORM @helpers@._idgen_store_shard((
            SELECT shard_id::bigint FROM _idgen.shard JOIN _idgen.identity USING (identity)
            JOIN pg_database d ON d.oid::bigint = database::bigint
            WHERE datname = current_database()));
    END IF;

    -- A generator that 0.3.0 has used has taken over the places already, and may have been rewound.
    PERFORM @helpers@._idgen_move_to(g, max(next_ms), 'advance'::text)
    FROM (SELECT numbers[12]::int, place.last_ms + numbers[2]
          FROM @helpers@._idgen_places_of_0_2_0('_idgen'::text) AS place,
               @helpers@._idgen_numbers(place.layout) AS numbers
          UNION ALL
          SELECT @helpers@._idgen_generator_named(class::text), longest_unit_ms
                 + nullif(pg_sequence_last_value(to_regclass('_idgen.other_layouts')), 0)
          FROM generate_series(0, 20) AS class) AS places (g, next_ms)
    WHERE next_ms IS NOT NULL
      AND (earlier_release <> '0.3.0' OR @helpers@._idgen_last_tick_ms(g) IS NULL)
    GROUP BY g;

    IF earlier_release = '0.3.0' THEN
        -- In 0.3.0, another layout with a preset's bits had the generator of its class. We cannot
        -- tell whether there was one, so we do not let a guess stop a preset that is in use.
        FOR name IN SELECT unnest((@helpers@._idgen_generator_names())[:10]) LOOP
            class_ms := @helpers@._idgen_last_tick_ms(@helpers@._idgen_generator_named(
                @helpers@._idgen_class_of(@helpers@._idgen_fields(name))::text));
            preset_ms := @helpers@._idgen_last_tick_ms(@helpers@._idgen_generator_named(name));
            IF class_ms > greatest(preset_ms, @helpers@._idgen_now_ms()) + 3600000
               AND preset_ms IS NOT NULL THEN
                RAISE WARNING 'a layout that is no preset is far ahead of %', name USING
                    HINT = 'If it differs from that preset only in the widths of time, shard or '
                           'node, call snowflake_advance_as() with its highest ID.';
            ELSIF class_ms > @helpers@._idgen_now_ms() THEN
                PERFORM @helpers@._idgen_move_to(
                    @helpers@._idgen_generator_named(name), class_ms + 1, 'advance'::text);
            END IF;
        END LOOP;
    END IF;
    -- In those releases, idgen and routed did not take turns.
    preset_ms := greatest(@helpers@._idgen_last_tick_ms(1), @helpers@._idgen_last_tick_ms(2));
    PERFORM @helpers@._idgen_move_to(g, preset_ms + 1, 'advance'::text)
    FROM generate_series(1, 2) AS g WHERE preset_ms >= @helpers@._idgen_now_ms();

    FOR statement IN SELECT format('DROP %s %s', type, identity)
                     FROM unnest(retired) AS oid, pg_identify_object('pg_class'::regclass, oid, 0)
    LOOP
        EXECUTE statement;
    END LOOP;
END
$$;
