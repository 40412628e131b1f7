-- The portable edition goes on above what 0.2.0 issued. A preset needs nothing, since its last tick
-- of 0.2.0 is its coarse sequence. A class reads the places when it is first moved, so that a dump
-- of the data alone, made by 0.2.0, also restores.

-- The first time that no ID of 0.2.0 in a class's layouts can have; NULL if there were none.
CREATE OR REPLACE FUNCTION @helpers@._idgen_next_ms_after_0_2_0(class int) RETURNS bigint
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    longest_unit_ms constant int := 1000;
    next_ms bigint := nullif(pg_sequence_last_value('_idgen.other_layouts'), 0) + longest_unit_ms;
    place record;
    l record;
BEGIN
    FOR place IN SELECT * FROM @helpers@._idgen_places_of_0_2_0('_idgen'::text) LOOP
        l := @helpers@._idgen_fields(place.layout);
        IF (@helpers@._idgen_generator_for(l)).class = class THEN
            next_ms := greatest(next_ms, place.last_ms + l.unit_ms);
        END IF;
    END LOOP;
    RETURN next_ms;
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_next_ms_after_0_2_0(int) TO PUBLIC;

DO $$
DECLARE
    patience constant text := current_setting('lock_timeout');
    layout text;
    g record;
BEGIN
    IF current_setting('idgen_script.earlier_release') <> '0.2.0' THEN
        RETURN;
    END IF;
    -- The first lock waits for each open transaction that has taken an ID from 0.2.0. A call of
    -- 0.2.0 that queues behind it then fails, since the helpers that it needs are dropped. Such a
    -- call may hold the table, so we give up the first lock rather than wait long for the second.
    FOR attempt IN REVERSE 100 .. 1 LOOP
        BEGIN
            ALTER SEQUENCE _idgen.version CACHE 1;
            SET LOCAL lock_timeout = '100ms';
            -- Doctrine cannot read a schema that has a column of type oid.
            ALTER TABLE _idgen.shard ALTER database TYPE bigint;
            PERFORM set_config('lock_timeout', patience, true);
            EXIT;
        EXCEPTION WHEN lock_not_available THEN
            IF attempt = 1 THEN
                RAISE;
            END IF;
        END;
    END LOOP;

    IF (SELECT relispopulated FROM pg_class WHERE oid = '_idgen.identity'::regclass) THEN
        PERFORM @helpers@._idgen_store_shard((
            SELECT shard_id::bigint FROM _idgen.shard JOIN _idgen.identity USING (identity)
            JOIN pg_database d ON d.oid::bigint = database WHERE datname = current_database()));
    END IF;
    FOR layout IN SELECT * FROM @helpers@._idgen_layout_of_each_generator() LOOP
        g := @helpers@._idgen_generator_for(@helpers@._idgen_fields(layout));
        IF g.class IS NOT NULL THEN
            PERFORM @helpers@._idgen_move(g, 0::bigint, 'advance'::text);
        END IF;
    END LOOP;
    -- A layout that writes a preset's bits now has that preset's generator.
    PERFORM @helpers@._idgen_move(shared, place.last_ms + shared.period_ms, 'advance'::text)
    FROM @helpers@._idgen_places_of_0_2_0('_idgen'::text) AS place,
         @helpers@._idgen_generator_for(@helpers@._idgen_fields(place.layout)) AS shared
    WHERE shared.class IS NULL;
END
$$;
