-- The portable edition of 0.2.0 gave each of the first eight layouts that were no preset a place of
-- three sequences: its last tick, its epoch, and its other fields as `Layout::packed_fields` has
-- them. Later layouts shared `other_layouts`, which holds the time of their last ID.

-- The layouts that have a place in schema `state`, and the time unit of each one's last ID. A place
-- whose numbers give no layout, as after a margin was added to them, is left out.
CREATE OR REPLACE FUNCTION @helpers@._idgen_places_of_0_2_0(state text)
    RETURNS TABLE (layout text, last_ms bigint)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET client_min_messages = error AS $$
DECLARE
    tick bigint;
    epoch_ms bigint;
    fields bigint;
BEGIN
    FOR place IN 1 .. 8 LOOP
        tick := pg_sequence_last_value(to_regclass(format('%I.tick_%s', state, place)));
        epoch_ms := pg_sequence_last_value(to_regclass(format('%I.epoch_%s', state, place)));
        fields := pg_sequence_last_value(to_regclass(format('%I.fields_%s', state, place)));
        -- Two equal numbers are a margin on a place that was free.
        CONTINUE WHEN (tick > 0 AND fields <> epoch_ms) IS NOT TRUE;
        BEGIN
            layout := (@extschema@.snowflake_layout(format(
                CASE fields & 1 WHEN 0 THEN 'epoch=%s, unit=%sms, time=%s, shard=%s, sequence=%s'
                ELSE 'epoch=%s, unit=%sms, time=%s, sequence=%5$s, shard=%4$s' END,
                epoch_ms, fields >> 17, fields >> 11 & 63, fields >> 6 & 31, fields >> 1 & 31)
            )).spec;
            last_ms := epoch_ms + (tick >> (fields >> 1 & 31)::int) * (fields >> 17);
            RETURN NEXT;
        EXCEPTION WHEN data_exception THEN
            NULL;
        END;
    END LOOP;
END
$$;
