-- Carries the ceilings of 0.2.0 and 0.3.0 over, and drops the sequences that held them.
--
-- Those releases gave each of the first 16 layouts of snowflake_next_as() a place of three
-- sequences: its ceiling, its epoch, and its other fields as `Layout::packed_fields` has them.
-- Later layouts shared a time in `other_layouts`, and named generators one in `horizon`.

-- Returns each used place's layout and the time of its ceiling. If a tool has changed the layout's
-- two sequences, the layout is NULL.
CREATE FUNCTION @helpers@._idgen_places() RETURNS TABLE (layout text, unix_ms bigint)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET client_min_messages = error AS $$
DECLARE
    lowest constant bigint := -9223372036854775807 - 1;
    modulus constant numeric := 18446744073709551616;
    ceiling bigint;
    epoch_ms bigint;
    label bigint;
    fields bigint;
    checksum bigint;
    low_fields text[];
    above_node int;
BEGIN
    FOR place IN 1 .. 16 LOOP
        EXECUTE format('SELECT c.last_value, e.last_value, f.last_value FROM _idgen.layout_%1$s c,
                               _idgen.layout_%1$s_epoch e, _idgen.layout_%1$s_fields f', place)
        INTO ceiling, epoch_ms, label;
        layout := NULL;
        -- 0.3.0 stored the time, counted from the lowest bigint. 0.2.0 and setval() stored an ID.
        unix_ms := CASE WHEN ceiling < lowest + (8e12::bigint << 20)
                        THEN (ceiling - lowest) >> 20 END;
        -- 0.3.0 stored a checksum above the fields. In 0.2.0, two equal numbers are a margin that
        -- was added to a free place.
        fields := label & ((1::bigint << 40) - 1);
        checksum := div(((epoch_ms * 11400714819323198485 + fields * 14029467366897019727)
                         % modulus + modulus) % modulus, 1::bigint << 42);
        IF label >> 40 = checksum | 1 OR label = fields AND label <> epoch_ms THEN
            low_fields := ARRAY['shard=' || (fields >> 6 & 31), 'sequence=' || (fields >> 1 & 31)];
            IF fields & 1 = 1 THEN
                low_fields := ARRAY[low_fields[2], low_fields[1]];
            END IF;
            above_node := 2 - (fields >> 27 & 3);
            low_fields := low_fields[:above_node] || ('node=' || (fields >> 29 & 31))
                       || low_fields[above_node + 1:];
            BEGIN
                layout := (@extschema@.snowflake_layout(format('epoch=%s, unit=%sms, time=%s, %s',
                    epoch_ms, fields >> 17 & 1023, fields >> 11 & 63,
                    array_to_string(low_fields, ', ')))).spec;
                IF unix_ms IS NULL AND ceiling > 0 THEN
                    unix_ms := 1000 * extract(epoch FROM @extschema@.timestamp_of(
                        least(ceiling, @helpers@._idgen_last_id('infinity', true, layout)),
                        layout));
                END IF;
            EXCEPTION WHEN data_exception THEN
                layout := NULL;
            END;
        END IF;
        IF unix_ms IS NOT NULL THEN
            RETURN NEXT;
        END IF;
    END LOOP;
END
$$;

CREATE FUNCTION @helpers@._idgen_carry_places_over() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    an_hour_ahead_ms constant bigint := 1000 * extract(epoch FROM clock_timestamp()) + 3600000;
    -- 0.3.0 stored these two times multiplied by 2^20, and 0.2.0 as they are.
    times_ms constant bigint[] := ARRAY(
        SELECT CASE WHEN value >= 1::bigint << 54 THEN value >> 20 ELSE value END
        FROM unnest('{_idgen.other_layouts, _idgen.horizon}'::text[]) AS name,
             pg_sequence_last_value(to_regclass(name)) AS value);
    place record;
    custom_ms bigint;
BEGIN
    IF to_regclass('_idgen.layout_1') IS NULL THEN
        RETURN;
    END IF;
    PERFORM @helpers@._idgen_advance_past_time(NULL::text, times_ms[1]);
    PERFORM @helpers@._idgen_advance_past_time(layout, times_ms[2])
    FROM (SELECT DISTINCT (@helpers@._idgen_registration(seqrelid::regclass)).layout
          FROM pg_sequence WHERE seqmin < -1 OR seqrelid IN (SELECT seq FROM _idgen.generators)
         ) AS named
    WHERE layout IS NOT NULL;

    FOR place IN
        SELECT *, @helpers@._idgen_last_id(to_timestamp((unix_ms + 0.5) / 1000), true, layout) AS id
        FROM @helpers@._idgen_places() ORDER BY unix_ms
    LOOP
        -- Layouts that are no presets now share one ceiling. One that is far ahead of the others
        -- would stop them, or misdate their IDs.
        IF strpos(@helpers@._idgen_layout_label(place.layout), '=') > 0 THEN
            IF place.unix_ms > greatest(an_hour_ahead_ms, custom_ms + 3600000)
               AND custom_ms IS NOT NULL THEN
                CONTINUE WHEN EXISTS (
                    SELECT FROM pg_sequence
                    WHERE CASE WHEN seqmin < -1 AND place.layout
                                    = (@helpers@._idgen_registration(seqrelid::regclass)).layout
                          THEN @helpers@._idgen_named_ceiling(seqrelid::regclass) >= place.id END);
                RAISE object_not_in_prerequisite_state USING
                    MESSAGE = format('layout "%s" is far ahead of this database''s other layouts',
                                     place.layout),
                    DETAIL = 'Layouts that are no presets now share one ceiling.',
                    HINT = format('Move it to a named generator, and update again: CREATE SEQUENCE '
                        'far_ids START %s; SELECT snowflake_register(''far_ids'', %L); Then use '
                        'snowflake_nextval(''far_ids'') wherever it was used.',
                        place.id, place.layout);
            END IF;
            custom_ms := place.unix_ms;
        END IF;
        PERFORM @helpers@._idgen_advance_past_time(place.layout, place.unix_ms);
    END LOOP;

    IF to_regclass('_idgen.horizon') IS NOT NULL THEN
        DROP SEQUENCE _idgen.horizon;
    END IF;
    FOR number IN 1 .. 16 LOOP
        EXECUTE format('DROP SEQUENCE _idgen.layout_%1$s, _idgen.layout_%1$s_epoch,
                                      _idgen.layout_%1$s_fields', number);
    END LOOP;
END
$$;

SELECT @helpers@._idgen_carry_places_over();
DROP FUNCTION @helpers@._idgen_places(), @helpers@._idgen_carry_places_over();
