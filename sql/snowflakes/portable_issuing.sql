-- Issues the portable edition's snowflakes, from the generators of portable_generators.sql.
--
-- No two calls get the same tick. None of a generator's three sequences ever falls. A caller reads
-- the base before and after its nextval() of the counter, and keeps counter + base only if the two
-- readings are equal. That was then the base at the instant of its nextval(). A later nextval()
-- gives a higher counter and meets a base that is no lower.
--
-- A committed write flushes the WAL of every nextval() and setval() that it has seen, so no crash,
-- and no failover to a synchronous standby, brings back the tick of an ID that a row holds.
--
-- Every caller reads the first generator's fine sequence before the clock and the database's
-- number. So a change of that number, or an upgrade, can wait for all callers with one lock, which
-- cannot deadlock with them.
--
-- `g` is a generator's number, and `layout` a result of _idgen_numbers(). portable_quick.sql has
-- the public functions.

-- Returns true for the classes from 10 on, in which each tick is a millisecond or more. They cannot
-- afford the ticks that racing callers waste, so they are moved and used only under the lock.
CREATE OR REPLACE FUNCTION @helpers@._idgen_is_slow(g int) RETURNS boolean
    LANGUAGE sql IMMUTABLE
RETURN g >= 21;

-- Takes a tick of a slow generator, or returns NULL if its caller would not wait for that one. The
-- setval() leaves no gap after a crash: nextval() logs 32 values ahead, which can be more time than
-- a call may wait.
CREATE OR REPLACE FUNCTION @helpers@._idgen_slow_tick(g int) RETURNS bigint
    LANGUAGE plpgsql VOLATILE SET client_min_messages = error
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    counter constant regclass := (@helpers@._idgen_sequences('counter'::text))[g];
    rule record := @helpers@._idgen_clock_rule();
    base bigint;
    tick bigint;
BEGIN
    PERFORM @helpers@._idgen_take_turn();
    base := @helpers@._idgen_base_of(g);
    IF @helpers@._idgen_ms_at(g, @helpers@._idgen_next_tick_of(g, base))
       <= @helpers@._idgen_now_ms() + rule.lead_ms + rule.wait_ms THEN
        tick := base + setval(counter, nextval(counter));
    END IF;
    RAISE SQLSTATE 'IDGEN';
EXCEPTION WHEN SQLSTATE 'IDGEN' THEN
    RETURN tick;
END
$$;

-- Generator 1, which is idgen's, keeps to even periods, and generator 2, routed's, to odd ones.
CREATE OR REPLACE FUNCTION @helpers@._idgen_is_own_turn(g int, tick bigint) RETURNS boolean
    LANGUAGE sql IMMUTABLE
RETURN CASE g WHEN 1 THEN tick & 1024 = 0 WHEN 2 THEN tick & 32 <> 0 ELSE true END;

-- Returns true if a tick that was taken with this base may be kept.
CREATE OR REPLACE FUNCTION @helpers@._idgen_may_keep(g int, tick bigint, base bigint)
    RETURNS boolean
    LANGUAGE sql VOLATILE
RETURN tick IS NOT NULL AND @helpers@._idgen_is_own_turn(g, tick)
   AND base = @helpers@._idgen_base_of(g);

-- Returns the ID that a tick stands for. Returns NULL if the tick is outside the layout, or if the
-- shard or the database's number is missing or does not fit.
CREATE OR REPLACE FUNCTION @helpers@._idgen_id_from(
    tick bigint, layout bigint[], shard bigint, is_own boolean, number int) RETURNS bigint
    LANGUAGE sql IMMUTABLE
RETURN CASE WHEN tick BETWEEN layout[13] AND layout[14]
            THEN (tick - layout[13]) / layout[15] << layout[3]::int
                 | ((tick - layout[13]) % layout[15] / layout[16] << layout[9]::int) END
     | (CASE WHEN NOT is_own THEN CASE WHEN shard BETWEEN 0 AND layout[6] THEN shard END
            WHEN number <= layout[6] THEN number WHEN layout[6] = 0 THEN 0 END << layout[5]::int)
     | CASE WHEN layout[8] = 0 THEN 0
            WHEN number <= layout[8] THEN number::bigint << layout[7]::int END;

-- Raises the error that keeps a call from issuing an ID now, or with this tick. If there is none,
-- returns the tick.
CREATE OR REPLACE FUNCTION @helpers@._idgen_check_call(
    layout bigint[], shard bigint, is_own boolean, number int, now bigint, tick bigint)
    RETURNS bigint
    LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    highest_shard constant bigint := layout[6];
    highest_node constant bigint := layout[8];
    is_own_shard constant boolean := is_own AND highest_shard > 0;
BEGIN
    IF current_setting('transaction_read_only')::boolean THEN
        RAISE read_only_sql_transaction USING
            MESSAGE = 'cannot make a snowflake in a read-only transaction';
    ELSIF is_own_shard AND number > highest_shard THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('this database''s number, %s, does not fit the layout''s shard, whose '
                             'highest is %s', number, highest_shard),
            HINT = 'Give the database a lower number, or use a layout with more shard bits.';
    ELSIF number IS NULL AND (is_own_shard OR highest_node > 0) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'idgen.shard_id is not set', HINT = @helpers@._idgen_no_shard_hint();
    ELSIF highest_node > 0 AND number > highest_node THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('this database''s number, %s, does not fit the layout''s node, whose '
                             'highest is %s', number, highest_node),
            HINT = 'Give the database a lower number, or use a layout with more node bits.';
    ELSIF shard NOT BETWEEN 0 AND highest_shard THEN
        PERFORM @helpers@._idgen_within('shard_id'::text, shard, 0::bigint, highest_shard);
    ELSIF now < layout[13] THEN
        RAISE system_error USING
            MESSAGE = format('the clock is before the layout''s epoch, %s',
                             @helpers@._idgen_iso(layout[1]::numeric)),
            HINT = 'Set the server''s clock.';
    ELSIF tick > layout[14] THEN
        RAISE sequence_generator_limit_exceeded USING
            MESSAGE = 'the layout has no IDs left',
            HINT = 'Check the server''s clock. If it is right, move to a layout that lasts longer.';
    END IF;
    RETURN tick;
END
$$;

-- Waits until a tick may be issued, or fails if that would take too long.
CREATE OR REPLACE FUNCTION @helpers@._idgen_await(g int, tick bigint, now bigint) RETURNS bigint
    LANGUAGE sql VOLATILE
RETURN CASE WHEN tick - now < (@helpers@._idgen_each('period_ticks'::text))[g] THEN tick
            WHEN @helpers@._idgen_wait_until(@helpers@._idgen_ms_at(g, tick)) IS NOT NULL THEN tick
       END;

-- Issues an ID in any layout, for `shard` or else, if `is_own`, for the database's number.
CREATE OR REPLACE FUNCTION @helpers@._idgen_issue(layout bigint[], shard bigint, is_own boolean)
    RETURNS bigint
    LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    g constant int := layout[12];
    most_fine_periods constant int := CASE WHEN @helpers@._idgen_is_slow(g) THEN 0 ELSE 8 END;
    base bigint NOT NULL := @helpers@._idgen_base_of(g);
    -- We read the clock once, so that a slow caller does not chase it.
    now constant bigint NOT NULL := @helpers@._idgen_tick_at(g, @helpers@._idgen_now_ms());
    number constant int := @helpers@._idgen_number(@helpers@._idgen_planned_shard());
    tick bigint;
BEGIN
    -- Each round moves the generator to the clock, or has met someone else who did.
    LOOP
        -- We look before we take, so that a refusal does not push the generator further ahead.
        tick := @helpers@._idgen_next_tick_of(g, base);
        IF tick < now - most_fine_periods * (@helpers@._idgen_each('period_ticks'::text))[g] THEN
            tick := @helpers@._idgen_check_call(layout, shard, is_own, number, now, now);
            PERFORM @helpers@._idgen_move_to(g, @helpers@._idgen_ms_at(g, now), 'follow'::text);
        ELSIF tick < now OR NOT @helpers@._idgen_is_own_turn(g, tick) THEN
            tick := nextval((@helpers@._idgen_sequences('fine'::text))[g]);
        ELSE
            tick := @helpers@._idgen_check_call(layout, shard, is_own, number, now, tick);
            tick := @helpers@._idgen_await(g, tick, now);
            IF @helpers@._idgen_is_slow(g) THEN
                tick := @helpers@._idgen_slow_tick(g);
                EXIT WHEN tick IS NOT NULL;
            ELSE
                base := @helpers@._idgen_base_of(g);
                tick := base + nextval((@helpers@._idgen_sequences('counter'::text))[g]);
                EXIT WHEN @helpers@._idgen_may_keep(g, tick, base);
            END IF;
        END IF;
        base := @helpers@._idgen_base_of(g);
    END LOOP;
    tick := @helpers@._idgen_await(g, tick, now);
    RETURN coalesce(
        @helpers@._idgen_id_from(tick, layout, shard, is_own, number),
        @helpers@._idgen_check_call(layout, shard, is_own, number, now, tick));
END
$$;
