-- Starts the portable edition's generators. One that is later found unstarted has been reset.
DO $$
DECLARE
    earlier_release constant text := current_setting('idgen_script.earlier_release');
    layout text;
    fields record;
    generator record;
    class_ms bigint;
    preset_ms bigint;
BEGIN
    FOR layout IN SELECT * FROM @helpers@._idgen_layout_of_each_generator() LOOP
        fields := @helpers@._idgen_fields(layout);
        generator := @helpers@._idgen_generator_for(fields);
        IF earlier_release <> '@version@' AND @helpers@._idgen_last_ms(generator) IS NULL THEN
            PERFORM setval(generator.fine,
                @helpers@._idgen_start_ms() / generator.period_ms * generator.period_ticks);
        END IF;
        IF earlier_release = '0.3.0' AND fields.preset IS NOT NULL THEN
            -- In 0.3.0, another layout with this preset's bits had the generator of its rate. We
            -- cannot tell whether there was one, so we do not let a guess stop a preset in use.
            fields.preset := NULL;
            fields.epoch_ms := 0;
            class_ms := @helpers@._idgen_last_ms(@helpers@._idgen_generator_for(fields));
            preset_ms := @helpers@._idgen_last_ms(generator);
            IF class_ms > greatest(preset_ms, @helpers@._idgen_now_ms()) + 3600000
               AND preset_ms IS NOT NULL THEN
                RAISE WARNING 'a layout that is no preset is far ahead of %', layout USING
                    HINT = 'If it differs from that preset only in the widths of time, shard or '
                           'node, call snowflake_advance_as() with its highest ID.';
            ELSIF class_ms > @helpers@._idgen_now_ms() THEN
                PERFORM @helpers@._idgen_move(
                    generator, class_ms + generator.period_ms, 'advance'::text);
            END IF;
        END IF;
    END LOOP;
END
$$;
