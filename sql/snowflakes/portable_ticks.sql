-- The generators.
--
-- A generator hands out rising numbers, called ticks. They count time in periods, with a counter
-- below that, which carries into the time. Its last tick is the sum of three sequences:
--
--   counter  gets one nextval() for each ID;
--   fine     gets a nextval(), which adds a period, from whoever finds the tick a little behind the
--            clock;
--   coarse   is raised with setval(), under a lock, when the tick is further behind.
--
-- None of them ever falls. Call fine + coarse the base. A caller reads the base before and after
-- its nextval() of the counter, and keeps counter + base only if the two readings are equal. That
-- was then the base at the instant of its nextval(). A later nextval() gives a higher counter and
-- meets a base that is no lower, so no two callers keep the same tick.
--
-- A committed write flushes the WAL of every nextval() and setval() that it has seen, so no crash,
-- and no failover to a synchronous standby, brings back the tick of an ID that a row holds.
--
-- The layouts idgen and routed overlap, so they take turns. Only ticks in even milliseconds are
-- kept for the first, and only those in odd ones for the second.
--
-- A preset has a generator of its own, whose period is its time unit. Every layout that writes the
-- same bits uses it too. Other layouts cannot have their own, since a sequence that was created on
-- first use would go with a rollback. So they share 21 generators, by their rate. Those count 1,024
-- ticks to a millisecond of Unix time, and the counter of class n steps by 2^n. Such a tick means
-- the same in any layout.

-- Returns the generator for a row of _idgen_fields(). If it takes turns, `parity` is the lowest bit
-- of its periods.
CREATE OR REPLACE FUNCTION @helpers@._idgen_generator_for(l record,
    OUT counter regclass, OUT fine regclass, OUT coarse regclass, OUT step bigint,
    OUT origin_ms bigint, OUT period_ms bigint, OUT period_ticks bigint, OUT class int,
    OUT parity int)
    LANGUAGE plpgsql STABLE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    preset text := l.preset;
BEGIN
    -- A preset's fields are in the order of the result of _idgen_fields().
    IF preset IS NULL AND jsonb_path_exists(@helpers@._idgen_presets(), '$.*[0] ? (@ == $epoch)',
                                            jsonb_build_object('epoch', l.epoch_ms)) THEN
        SELECT min(key) INTO preset FROM jsonb_each(@helpers@._idgen_presets()) AS p (key, f)
        WHERE ((f -> 0)::bigint, (f -> 1)::int, (f -> 4)::int, (f -> 7)::int,
               (f -> 3)::int + (f -> 5)::int)
            = (l.epoch_ms, l.unit_ms, l.sequence_bits, l.sequence_shift,
               l.shard_bits + l.node_bits);
    END IF;
    IF preset IS NOT NULL THEN
        counter := '_idgen.counter_' || preset;
        fine := '_idgen.fine_' || preset;
        coarse := '_idgen.tick_' || preset;
        step := 1;
        origin_ms := l.epoch_ms;
        period_ms := l.unit_ms;
        period_ticks := 1::bigint << l.sequence_bits;
        parity := CASE preset WHEN 'idgen' THEN 0 WHEN 'routed' THEN 1 END;
        RETURN;
    END IF;
    -- The smallest step with which a time unit has no more ticks than the layout has room for.
    class := 0;
    WHILE 1::bigint << (class + l.sequence_bits) < l.unit_ms * 1024 LOOP
        class := class + 1;
    END LOOP;
    counter := '_idgen.counter_' || class;
    fine := '_idgen.fine_' || class;
    coarse := '_idgen.coarse_' || class;
    step := 1 << class;
    origin_ms := 0;
    period_ms := 1;
    period_ticks := 1024;
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_generator_for(record) TO PUBLIC;

-- One layout for each generator.
CREATE OR REPLACE FUNCTION @helpers@._idgen_layout_of_each_generator() RETURNS SETOF text
    LANGUAGE sql IMMUTABLE
BEGIN ATOMIC
    SELECT jsonb_object_keys(@helpers@._idgen_presets())
    UNION ALL
    SELECT format('epoch=0, unit=%sms, time=40, shard=0, sequence=%s',
                  least(1 << greatest(class - 10, 0), 1000), greatest(10 - class, 0))
    FROM generate_series(0, 20) AS class;
END;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_layout_of_each_generator() TO PUBLIC;

-- The planner inlines these two.
CREATE OR REPLACE FUNCTION @helpers@._idgen_value(sequence regclass) RETURNS bigint
    LANGUAGE sql VOLATILE
RETURN coalesce(pg_sequence_last_value(sequence), 0);
GRANT EXECUTE ON FUNCTION @helpers@._idgen_value(regclass) TO PUBLIC;

CREATE OR REPLACE FUNCTION @helpers@._idgen_base(fine regclass, coarse regclass) RETURNS bigint
    LANGUAGE sql VOLATILE
RETURN @helpers@._idgen_value(fine) + @helpers@._idgen_value(coarse);
GRANT EXECUTE ON FUNCTION @helpers@._idgen_base(regclass, regclass) TO PUBLIC;

-- A generator's tick as a layout has it: the time unit's number, with the counter below it.
CREATE OR REPLACE FUNCTION @helpers@._idgen_tick_in_layout(l record, g record, tick bigint)
    RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    unit_ticks constant bigint := l.unit_ms * 1024;
BEGIN
    IF g.class IS NULL THEN
        RETURN tick;
    END IF;
    tick := tick - l.epoch_ms * 1024;
    -- We stop just past the layout's end, where a shift could overflow.
    RETURN least(tick / unit_ticks, (l.max_id >> l.low_bits) + 1) << l.sequence_bits
         | (tick % unit_ticks / g.step);
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_tick_in_layout(record, record, bigint) TO PUBLIC;

-- The script starts each generator at this time after its origin. So one that stands earlier has
-- been reset, and one that stands less than twice as far has never been used.
CREATE OR REPLACE FUNCTION @helpers@._idgen_start_ms() RETURNS bigint
    LANGUAGE sql IMMUTABLE
RETURN 24 * 60 * 60 * 1000;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_start_ms() TO PUBLIC;

-- The time of a generator's last tick; NULL if it has had none.
CREATE OR REPLACE FUNCTION @helpers@._idgen_last_ms(g record) RETURNS bigint
    LANGUAGE plpgsql VOLATILE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    elapsed_ms constant bigint := g.period_ms * (
        (@helpers@._idgen_value(g.counter) + @helpers@._idgen_base(g.fine, g.coarse))
        / g.period_ticks);
BEGIN
    RETURN CASE WHEN elapsed_ms > 2 * @helpers@._idgen_start_ms() THEN g.origin_ms + elapsed_ms END;
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_last_ms(record) TO PUBLIC;

-- Sets a generator's coarse sequence. By `purpose`, its next tick is then:
--
--   advance  no earlier than `period`;
--   follow   no earlier than that, nor than the clock;
--   rewind   in that period.
--
-- It moves by whole periods, so the counter runs on, and the low bits stay even at low traffic.
--
-- A message to a client that is not reading would block, and with it the lock's queue.
CREATE OR REPLACE FUNCTION @helpers@._idgen_set_period(
    counter regclass, fine regclass, coarse regclass, step bigint, period_ticks bigint,
    origin_ms bigint, period_ms bigint, period bigint, purpose text) RETURNS bigint
    LANGUAGE plpgsql VOLATILE SET lock_timeout = '1min' SET client_min_messages = error
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    periods bigint;
BEGIN
    -- The weakest mode that excludes itself. Any role can hold ROW EXCLUSIVE on any relation, by
    -- passing its OID to a sequence function and catching the error.
    LOCK TABLE _idgen.turn IN SHARE UPDATE EXCLUSIVE MODE;
    -- The caller read the clock before it queued. A generator that was moved only that far would
    -- still be behind, so every new caller would join the queue, and it would never drain.
    IF purpose = 'follow' THEN
        period := greatest(period, (@helpers@._idgen_now_ms() - origin_ms) / period_ms);
    END IF;
    -- Before a reset, the generator may have run as far ahead of the clock as a burst can.
    IF purpose <> 'rewind' AND @helpers@._idgen_base(fine, coarse) / period_ticks * period_ms
                               < @helpers@._idgen_start_ms() THEN
        period := greatest(period, 1 + (@helpers@._idgen_now_ms() - origin_ms
            + least((@helpers@._idgen_clock_rule()).lead_ms, 1000)::bigint) / period_ms);
    END IF;
    periods := period - (@helpers@._idgen_value(counter) + @helpers@._idgen_base(fine, coarse)
                         + step) / period_ticks;
    IF periods > 0 OR purpose = 'rewind' THEN
        periods := setval(coarse, @helpers@._idgen_value(coarse) + periods * period_ticks);
    END IF;
    -- The rollback frees the lock at once, as a cancel does.
    RAISE SQLSTATE 'IDGEN';
EXCEPTION WHEN SQLSTATE 'IDGEN' THEN
    RETURN period;
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_set_period(
    regclass, regclass, regclass, bigint, bigint, bigint, bigint, bigint, text) TO PUBLIC;

-- The same for a row of _idgen_generator_for(), and the period that holds `to_ms`.
CREATE OR REPLACE FUNCTION @helpers@._idgen_move(g record, to_ms bigint, purpose text)
    RETURNS void
    LANGUAGE plpgsql VOLATILE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- The coarse sequence of a class is above this once it has been used, and a margin is not.
    in_use constant bigint := 1::bigint << 40;
BEGIN
    IF g.class IS NOT NULL AND purpose <> 'rewind'
        AND @helpers@._idgen_value(g.coarse) < in_use
    THEN
        to_ms := greatest(to_ms, @helpers@._idgen_next_ms_after_0_2_0(g.class));
    END IF;
    PERFORM @helpers@._idgen_set_period(
        g.counter, g.fine, g.coarse, g.step, g.period_ticks, g.origin_ms, g.period_ms,
        (to_ms - g.origin_ms) / g.period_ms, purpose);
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_move(record, bigint, text) TO PUBLIC;

CREATE OR REPLACE FUNCTION @helpers@._idgen_next_tick(l record, g record) RETURNS bigint
    LANGUAGE plpgsql VOLATILE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    most_fine_periods constant int := 8;
    -- We read the clock once, so that a slow caller does not chase it.
    now_ms constant bigint := @helpers@._idgen_now_ms();
    now_period constant bigint := (now_ms - g.origin_ms) / g.period_ms;
    base bigint;
    tick bigint;
BEGIN
    -- Each round moves the generator to the clock, or has met someone else who did.
    FOR attempt IN 1 .. 1000 LOOP
        base := @helpers@._idgen_base(g.fine, g.coarse);
        tick := base + @helpers@._idgen_value(g.counter) + g.step;
        IF tick / g.period_ticks < now_period - most_fine_periods THEN
            PERFORM @helpers@._idgen_move(g, now_ms, 'follow'::text);
            CONTINUE;
        ELSIF tick / g.period_ticks < now_period OR tick / g.period_ticks & 1 <> g.parity THEN
            tick := nextval(g.fine);
            CONTINUE;
        ELSIF tick / g.period_ticks > now_period THEN
            -- Before nextval(), so that a refusal does not push the generator further ahead.
            PERFORM @helpers@._idgen_check_not_ended(
                l, @helpers@._idgen_tick_in_layout(l, g, tick) >> l.sequence_bits);
            PERFORM @helpers@._idgen_wait_until(
                g.origin_ms + tick / g.period_ticks * g.period_ms);
            base := @helpers@._idgen_base(g.fine, g.coarse);
        END IF;
        tick := base + nextval(g.counter);
        CONTINUE WHEN base <> @helpers@._idgen_base(g.fine, g.coarse)
                   OR tick / g.period_ticks < now_period OR tick / g.period_ticks & 1 <> g.parity;
        IF tick / g.period_ticks > now_period THEN
            PERFORM @helpers@._idgen_wait_until(
                g.origin_ms + tick / g.period_ticks * g.period_ms);
        END IF;
        RETURN tick;
    END LOOP;
    RAISE system_error USING
        MESSAGE = 'could not issue a snowflake in 1000 attempts',
        DETAIL = 'The generator''s sequences moved each time.';
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_next_tick(record, record) TO PUBLIC;

-- A NULL `shard_id` is the database's.
CREATE OR REPLACE FUNCTION @helpers@._idgen_issue(layout text, shard_id bigint) RETURNS bigint
    LANGUAGE plpgsql VOLATILE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    l record := @helpers@._idgen_fields(layout);
    now_unit constant bigint := @helpers@._idgen_unit_at(l, @helpers@._idgen_now_ms());
    g record := @helpers@._idgen_generator_for(l);
    -- Every call reads this before the database's number. So an upgrade, or a change of that
    -- number, can wait for all callers by locking one sequence.
    gate constant bigint := pg_sequence_last_value('_idgen.version');
    number bigint;
    node bigint := 0;
    tick bigint;
BEGIN
    IF current_setting('transaction_read_only')::boolean THEN
        RAISE read_only_sql_transaction USING
            MESSAGE = 'cannot make a snowflake in a read-only transaction';
    END IF;
    IF l.preset IS NULL THEN
        layout := @helpers@._idgen_as_meant(layout);
    END IF;
    number := coalesce(@helpers@._idgen_planned_shard(), @extschema@.current_shard_id());
    IF shard_id IS NULL AND l.shard_bits > 0 AND number >> l.shard_bits > 0 THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('this database''s number, %s, does not fit the layout''s shard, whose '
                             'highest is %s', number, (1::bigint << l.shard_bits) - 1),
            HINT = 'Give the database a lower number, or use a layout with more shard bits.';
    END IF;
    shard_id := coalesce(shard_id, CASE l.shard_bits WHEN 0 THEN 0 END, number);
    IF shard_id IS NULL OR number IS NULL AND l.node_bits > 0 THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'idgen.shard_id is not set', HINT = @helpers@._idgen_no_shard_hint();
    ELSIF l.node_bits > 0 THEN
        node := number;
    END IF;
    IF node >> l.node_bits > 0 THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('this database''s number, %s, does not fit the layout''s node, whose '
                             'highest is %s', node, (1::bigint << l.node_bits) - 1),
            HINT = 'Give the database a lower number, or use a layout with more node bits.';
    END IF;
    PERFORM @helpers@._idgen_within(
        'shard_id'::text, shard_id, 0::bigint, (1::bigint << l.shard_bits) - 1);
    IF now_unit < 0 THEN
        RAISE system_error USING
            MESSAGE = format('the clock is before the layout''s epoch, %s',
                             @helpers@._idgen_iso(l.epoch_ms::numeric)),
            HINT = 'Set the server''s clock.';
    END IF;

    IF now_unit <= l.max_id >> l.low_bits THEN
        tick := @helpers@._idgen_tick_in_layout(l, g, @helpers@._idgen_next_tick(l, g));
    END IF;
    PERFORM @helpers@._idgen_check_not_ended(l, coalesce(tick >> l.sequence_bits, now_unit));
    RETURN @helpers@._idgen_id_of(l, tick, shard_id) | (node << l.node_shift);
END
$$;
