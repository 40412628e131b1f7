-- The portable edition's generators, and how they are moved. portable_issuing.sql takes their
-- ticks.
--
-- A generator hands out rising numbers, called ticks. They count time in periods, with a count
-- below that, which carries into the time. Its last tick is the sum of three sequences:
--
--   counter  gets one nextval() for each ID;
--   fine     gets a nextval(), which adds a period, from whoever finds the tick a little behind the
--            clock;
--   coarse   is raised with setval(), under a lock, when the tick is further behind.
--
-- The layouts idgen and routed overlap, so they take turns. Only ticks in even milliseconds are
-- kept for the first, and only those in odd ones for the second.
--
-- A preset has a generator of its own, whose period is its time unit. Every layout that writes the
-- same bits uses it too. Other layouts cannot have their own, since a sequence that was created on
-- first use would go with a rollback. So they share 21 generators, called classes, by their rate.
-- Those count 1,024 ticks to a millisecond of Unix time, and the counter of class n steps by 2^n.
-- Such a tick means the same in any layout.

-- Returns a JSON object that has an array for each property of the generators, by their numbers. A
-- generator's periods count from its `origin_ms`. This and the next are declared IMMUTABLE, so that
-- their results become constants in the plans of their callers.
CREATE OR REPLACE FUNCTION @helpers@._idgen_describe_generators() RETURNS jsonb
    LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN jsonb_build_object(
        'counter', array_agg(('_idgen.counter_' || name)::regclass::oid)::text,
        'fine', array_agg(('_idgen.fine_' || name)::regclass::oid)::text,
        -- A preset's coarse sequence has the name that it had in 0.2.0.
        'coarse', array_agg((CASE WHEN preset IS NULL THEN '_idgen.coarse_' ELSE '_idgen.tick_' END
                             || name)::regclass::oid)::text,
        'step', array_agg(CASE WHEN preset IS NULL THEN 1 << name::int ELSE 1 END)::text,
        'origin_ms', array_agg(coalesce(preset ->> 0, '0'))::text,
        'period_ms', array_agg(coalesce(preset ->> 1, '1'))::text,
        'period_ticks', array_agg(1 << coalesce(preset ->> 4, '10')::int)::text)
    FROM unnest(@helpers@._idgen_generator_names()) AS name,
         jsonb_object_field(@helpers@._idgen_presets(), name) AS preset;
END
$$;

CREATE OR REPLACE FUNCTION @helpers@._idgen_each(property text) RETURNS bigint[]
    LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (@helpers@._idgen_describe_generators() ->> property)::bigint[];
END
$$;

CREATE OR REPLACE FUNCTION @helpers@._idgen_sequences(part text) RETURNS regclass[]
    LANGUAGE sql IMMUTABLE
RETURN @helpers@._idgen_each(part)::oid[]::regclass[];

-- The planner inlines the SQL functions from here on. `g` is a generator's number.
CREATE OR REPLACE FUNCTION @helpers@._idgen_value(sequence regclass) RETURNS bigint
    LANGUAGE sql VOLATILE
RETURN coalesce(pg_sequence_last_value(sequence), 0);

-- Returns the sum of the fine and the coarse sequence, which is called the base.
CREATE OR REPLACE FUNCTION @helpers@._idgen_base_of(g int) RETURNS bigint
    LANGUAGE sql VOLATILE
RETURN @helpers@._idgen_value((@helpers@._idgen_sequences('fine'::text))[g])
     + @helpers@._idgen_value((@helpers@._idgen_sequences('coarse'::text))[g]);

-- Returns the tick that the next nextval() of the counter would give, without taking it.
CREATE OR REPLACE FUNCTION @helpers@._idgen_next_tick_of(g int, base bigint) RETURNS bigint
    LANGUAGE sql VOLATILE
RETURN base + @helpers@._idgen_value((@helpers@._idgen_sequences('counter'::text))[g])
     + (@helpers@._idgen_each('step'::text))[g];

-- Returns the first tick of the period that holds a time.
CREATE OR REPLACE FUNCTION @helpers@._idgen_tick_at(g int, unix_ms bigint) RETURNS bigint
    LANGUAGE sql IMMUTABLE
RETURN (unix_ms - (@helpers@._idgen_each('origin_ms'::text))[g])
     / (@helpers@._idgen_each('period_ms'::text))[g]
     * (@helpers@._idgen_each('period_ticks'::text))[g];

-- Returns the time at which a tick's period begins.
CREATE OR REPLACE FUNCTION @helpers@._idgen_ms_at(g int, tick bigint) RETURNS bigint
    LANGUAGE sql IMMUTABLE
RETURN tick / (@helpers@._idgen_each('period_ticks'::text))[g]
     * (@helpers@._idgen_each('period_ms'::text))[g]
     + (@helpers@._idgen_each('origin_ms'::text))[g];

-- Returns the generators' numbers.
CREATE OR REPLACE FUNCTION @helpers@._idgen_each_generator() RETURNS SETOF int
    LANGUAGE sql IMMUTABLE
RETURN generate_subscripts(@helpers@._idgen_generator_names(), 1);

-- The script starts each generator a day after its first period. So one that stands earlier has
-- been reset, and one that stands less than twice as far has never been used.
CREATE OR REPLACE FUNCTION @helpers@._idgen_first_tick(g int) RETURNS bigint
    LANGUAGE sql IMMUTABLE
RETURN 24 * 60 * 60 * 1000 / (@helpers@._idgen_each('period_ms'::text))[g]
     * (@helpers@._idgen_each('period_ticks'::text))[g];

-- Returns the time of a generator's last tick, or NULL if it has had none.
CREATE OR REPLACE FUNCTION @helpers@._idgen_last_tick_ms(g int) RETURNS bigint
    LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    tick constant bigint := @helpers@._idgen_base_of(g)
        + @helpers@._idgen_value((@helpers@._idgen_sequences('counter'::text))[g]);
BEGIN
    RETURN CASE WHEN tick > 2 * @helpers@._idgen_first_tick(g)
                THEN @helpers@._idgen_ms_at(g, tick) END;
END
$$;

-- Takes the lock under which a sequence is set, and waits at most a minute for it. The caller frees
-- it at once by rolling back, as a cancel does. The caller also keeps messages from its client
-- meanwhile, since one to a client that is not reading would block, and with it the lock's queue.
CREATE OR REPLACE FUNCTION @helpers@._idgen_take_turn() RETURNS void
    LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF current_setting('lock_timeout')::interval NOT BETWEEN '1 ms' AND '1 min' THEN
        PERFORM set_config('lock_timeout', '1min', true);
    END IF;
    -- The weakest mode that excludes itself. Any role can hold ROW EXCLUSIVE on any relation, by
    -- passing its OID to a sequence function and catching the error.
    LOCK TABLE _idgen.turn IN SHARE UPDATE EXCLUSIVE MODE;
END
$$;

-- Sets a generator's coarse sequence. By `purpose`, its next tick is then:
--
--   advance  in a period that begins at `to_ms` or later;
--   fence    the same, and the caller's commit flushes the WAL that says so;
--   follow   no earlier than that, nor than the clock;
--   rewind   in the first such period.
--
-- It moves by whole periods, so the counter runs on, and the low bits stay even at low traffic.
CREATE OR REPLACE FUNCTION @helpers@._idgen_move_to(g int, to_ms bigint, purpose text)
    RETURNS void
    LANGUAGE plpgsql VOLATILE SET client_min_messages = error
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    coarse constant regclass := (@helpers@._idgen_sequences('coarse'::text))[g];
    period_ticks constant bigint := (@helpers@._idgen_each('period_ticks'::text))[g];
    -- This is the period after the one that holds the last millisecond before `to_ms`.
    target bigint := @helpers@._idgen_tick_at(g, to_ms - 1) + period_ticks;
    base bigint;
    ticks bigint;
BEGIN
    PERFORM @helpers@._idgen_take_turn();
    base := @helpers@._idgen_base_of(g);
    -- The caller read the clock before it queued. A generator that was moved only that far would
    -- still be behind, so every new caller would join the queue, and it would never drain.
    IF purpose = 'follow' THEN
        target := greatest(target, @helpers@._idgen_tick_at(g, @helpers@._idgen_now_ms()));
    END IF;
    -- Before a reset, the generator may have run as far ahead of the clock as a burst can.
    IF purpose <> 'rewind' AND base < @helpers@._idgen_first_tick(g) THEN
        target := greatest(target, period_ticks + @helpers@._idgen_tick_at(g,
            @helpers@._idgen_now_ms() + least((@helpers@._idgen_clock_rule()).lead_ms, 1000)::int));
    END IF;
    ticks := target - @helpers@._idgen_next_tick_of(g, base) / period_ticks * period_ticks;
    IF ticks > 0 OR purpose IN ('rewind', 'fence') THEN
        ticks := setval(coarse, @helpers@._idgen_value(coarse)
                                + CASE WHEN ticks > 0 OR purpose = 'rewind' THEN ticks ELSE 0 END);
    END IF;
    RAISE SQLSTATE 'IDGEN';
EXCEPTION WHEN SQLSTATE 'IDGEN' THEN
    RETURN;
END
$$;
