-- The generators.
--
-- A tick is an ID without its shard: a time unit's number, with the counter below it. Each layout
-- keeps its last tick in a sequence, so nextval() is the atomic step, and the counter carries into
-- the time. When the tick is behind the clock, it is moved up with setval().
--
-- That could lower a value that others have passed meanwhile. So one caller at a time moves a tick,
-- and makes the sequence `version` odd while it does. A caller keeps what nextval() gave it only if
-- `version` was even before, and is the same after. So the mover has seen every tick that is kept.
--
-- A committed write flushes the WAL of the nextval() and setval() before it, so no crash, and no
-- failover to a synchronous standby, brings back the tick of an ID that a row holds.

-- Whether no move has overlapped the time since `version` was read. The planner inlines this.
CREATE OR REPLACE FUNCTION @extschema@._idgen_no_move_since(version bigint) RETURNS boolean
    LANGUAGE sql VOLATILE
RETURN version & 1 = 0 AND version = pg_sequence_last_value('_idgen.version');

-- Call this in a block that ends in _idgen_end_move(), and catches its error. The rollback frees
-- the lock at once, as a cancel does. A version that is left odd sends the next caller here.
CREATE OR REPLACE FUNCTION @extschema@._idgen_begin_move() RETURNS void
    LANGUAGE plpgsql VOLATILE SET lock_timeout = '1min'
    SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    -- A message to a client that is not reading would block, and with it the lock's queue.
    SET LOCAL client_min_messages = error;
    -- The weakest mode that excludes itself. Any role can hold ROW EXCLUSIVE on any relation, by
    -- passing its OID to a sequence function and catching the error.
    LOCK TABLE _idgen.turn IN SHARE UPDATE EXCLUSIVE MODE;
    PERFORM setval('_idgen.version', coalesce(pg_sequence_last_value('_idgen.version'), 0) | 1);
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_end_move() RETURNS void
    LANGUAGE plpgsql VOLATILE
    SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM setval('_idgen.version', pg_sequence_last_value('_idgen.version') + 1);
    RAISE SQLSTATE 'IDGEN';
END
$$;

-- A layout's sequence. One that was created on first use would go with a rollback, so a layout that
-- is no preset takes one of eight places for good. NULL if it has none.
CREATE OR REPLACE FUNCTION @extschema@._idgen_tick_sequence(l record, may_take boolean)
    RETURNS regclass
    LANGUAGE plpgsql VOLATILE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- As `Layout::packed_fields` has them.
    fields constant bigint := (l.unit_ms << 17) + (l.time_bits << 11) + (l.shard_bits << 6)
                            + (l.sequence_bits << 1) + l.shard_is_lowest::int;
    found bigint;
    sequence regclass := to_regclass('_idgen.tick_' || l.preset);
BEGIN
    IF sequence IS NOT NULL THEN
        RETURN sequence;
    END IF;
    FOR place IN 1 .. 8 LOOP
        found := pg_sequence_last_value(('_idgen.fields_' || place)::regclass);
        IF found IS NULL AND may_take THEN
            BEGIN
                PERFORM @extschema@._idgen_begin_move();
                -- The fields come last, so a place that is half taken looks free.
                IF pg_sequence_last_value(('_idgen.fields_' || place)::regclass) IS NULL THEN
                    PERFORM setval(('_idgen.epoch_' || place)::regclass, l.epoch_ms);
                    PERFORM setval(('_idgen.fields_' || place)::regclass, fields);
                END IF;
                PERFORM @extschema@._idgen_end_move();
            EXCEPTION WHEN SQLSTATE 'IDGEN' THEN
                found := pg_sequence_last_value(('_idgen.fields_' || place)::regclass);
            END;
        END IF;
        IF found = fields
           AND pg_sequence_last_value(('_idgen.epoch_' || place)::regclass) = l.epoch_ms THEN
            RETURN ('_idgen.tick_' || place)::regclass;
        END IF;
    END LOOP;
    RETURN NULL;
END
$$;

-- Any role can SET a name that no library defines, so the lead counts only in the owner's sessions.
CREATE OR REPLACE FUNCTION @extschema@._idgen_clock_rule(OUT lead_ms numeric, OUT wait_ms numeric)
    LANGUAGE plpgsql STABLE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    lead text := nullif(current_setting('idgen.max_clock_lead', true), '');
    wait constant text := nullif(current_setting('idgen.max_clock_wait', true), '');
BEGIN
    IF NOT pg_has_role(session_user, 'pg_database_owner', 'MEMBER') THEN
        lead := NULL;
    END IF;
    -- A bare number is milliseconds.
    lead_ms := CASE WHEN lead IS NULL THEN 1000 WHEN lead = '-1' THEN 'infinity'
                    WHEN lead ~ '^[0-9]+$' THEN lead::numeric
                    ELSE extract(epoch FROM lead::interval) * 1000 END;
    wait_ms := CASE WHEN wait IS NULL THEN 2000 WHEN wait ~ '^[0-9]+$' THEN wait::numeric
                    ELSE extract(epoch FROM wait::interval) * 1000 END;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_refuse_for_clock(behind_ms numeric) RETURNS void
    LANGUAGE plpgsql VOLATILE
    SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RAISE system_error USING
        MESSAGE = format('the clock is %s s behind the last snowflake', round(behind_ms / 1000, 1)),
        HINT = 'If the clock is wrong, set it. If it was ahead and is right now, '
               'see snowflake_rewind().';
END
$$;

-- The clock rule: returns once an ID of this time unit may be issued, or refuses.
CREATE OR REPLACE FUNCTION @extschema@._idgen_wait_for_unit(l record, unit bigint) RETURNS void
    LANGUAGE plpgsql VOLATILE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    at_ms bigint;
    rule record;
    behind_ms numeric;
BEGIN
    IF unit > l.max_id >> l.low_bits THEN
        RAISE sequence_generator_limit_exceeded USING
            MESSAGE = 'the layout has no IDs left',
            HINT = 'Check the server''s clock. If it is right, move to a layout that lasts longer.';
    END IF;
    at_ms := l.epoch_ms + unit * l.unit_ms;
    IF at_ms <= @extschema@._idgen_now_ms() THEN
        RETURN;
    END IF;
    rule := @extschema@._idgen_clock_rule();
    LOOP
        behind_ms := at_ms - @extschema@._idgen_now_ms();
        EXIT WHEN behind_ms <= rule.lead_ms;
        IF behind_ms - rule.lead_ms > rule.wait_ms THEN
            PERFORM @extschema@._idgen_refuse_for_clock(behind_ms);
        END IF;
        -- No longer at a time, so that a clock that is put right ends the wait.
        PERFORM pg_sleep(least(behind_ms - rule.lead_ms, 100) / 1000);
        rule.wait_ms := rule.wait_ms - least(behind_ms - rule.lead_ms, 100);
    END LOOP;
END
$$;

-- -1 before the layout's epoch.
CREATE OR REPLACE FUNCTION @extschema@._idgen_unit_at(l record, unix_ms bigint) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE
    SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN CASE WHEN unix_ms < l.epoch_ms THEN -1 ELSE (unix_ms - l.epoch_ms) / l.unit_ms END;
END
$$;

-- A caller that has just had a tick from nextval() passes the `version` that it read before. That
-- tick is kept if it can be: to throw each away while ahead of the clock would leave only odd IDs.
CREATE OR REPLACE FUNCTION @extschema@._idgen_next_tick(
    l record, sequence regclass, now_unit bigint, version bigint) RETURNS bigint
    LANGUAGE plpgsql VOLATILE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    tick bigint := coalesce(pg_sequence_last_value(sequence), 0);
BEGIN
    -- Before nextval(), so that refusals do not push the tick further ahead.
    PERFORM @extschema@._idgen_wait_for_unit(l, greatest(now_unit, (tick + 1) >> l.sequence_bits));
    IF version IS NULL THEN
        version := pg_sequence_last_value('_idgen.version');
        tick := nextval(sequence);
    ELSE
        tick := currval(sequence);
    END IF;
    IF @extschema@._idgen_no_move_since(version) AND tick >> l.sequence_bits >= now_unit THEN
        RETURN tick;
    END IF;
    BEGIN
        PERFORM @extschema@._idgen_begin_move();
        tick := coalesce(pg_sequence_last_value(sequence), 0);
        IF tick >> l.sequence_bits >= now_unit THEN
            tick := nextval(sequence);
        ELSE
            -- The counter runs on, so that the low bits stay even at low traffic.
            tick := setval(sequence,
                now_unit << l.sequence_bits | (tick & ((1::bigint << l.sequence_bits) - 1)));
        END IF;
        PERFORM @extschema@._idgen_end_move();
    EXCEPTION WHEN SQLSTATE 'IDGEN' THEN
        RETURN tick;
    END;
END
$$;

-- Anyone can fill the places, so the layouts that come later share the sequence `other_layouts`. It
-- holds the time of their last ID, and each ID takes a time unit of its own.
CREATE OR REPLACE FUNCTION @extschema@._idgen_next_shared_tick(l record, now_unit bigint)
    RETURNS bigint
    LANGUAGE plpgsql VOLATILE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    longest_unit_ms constant int := 1000;
    lead_ms constant numeric := (@extschema@._idgen_clock_rule()).lead_ms;
    behind_ms numeric;
    unit bigint := greatest(now_unit, 1 + @extschema@._idgen_unit_at(
        l, coalesce(pg_sequence_last_value('_idgen.other_layouts'), 0)));
BEGIN
    PERFORM @extschema@._idgen_wait_for_unit(l, unit);
    BEGIN
        PERFORM @extschema@._idgen_begin_move();
        unit := greatest(unit, 1 + @extschema@._idgen_unit_at(
            l, coalesce(pg_sequence_last_value('_idgen.other_layouts'), 0)));
        -- Callers that queued together would each add a unit, and leave every layout to refuse.
        behind_ms := l.epoch_ms + unit * l.unit_ms - @extschema@._idgen_now_ms();
        IF behind_ms > lead_ms + longest_unit_ms THEN
            PERFORM @extschema@._idgen_refuse_for_clock(behind_ms);
        END IF;
        PERFORM setval('_idgen.other_layouts', l.epoch_ms + unit * l.unit_ms);
        PERFORM @extschema@._idgen_end_move();
    EXCEPTION WHEN SQLSTATE 'IDGEN' THEN
        RETURN unit << l.sequence_bits | (hashint8(unit) & ((1::bigint << l.sequence_bits) - 1));
    END;
END
$$;

-- A NULL `shard_id` is the database's. `version` is for _idgen_next_tick().
CREATE OR REPLACE FUNCTION @extschema@._idgen_issue(
    layout text, shard_id bigint, version bigint) RETURNS bigint
    LANGUAGE plpgsql VOLATILE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    l record := @extschema@._idgen_layout(layout);
    now_unit constant bigint := @extschema@._idgen_unit_at(l, @extschema@._idgen_now_ms());
    sequence regclass;
    tick bigint;
BEGIN
    IF current_setting('transaction_read_only')::boolean THEN
        RAISE read_only_sql_transaction USING
            MESSAGE = 'cannot make a snowflake in a read-only transaction';
    END IF;
    -- A setting can note the warning here, since no parallel query issues snowflakes.
    IF l.preset IS NULL AND current_setting('idgen_portable.warned_at', true)
                            IS DISTINCT FROM statement_timestamp()::text THEN
        PERFORM set_config('idgen_portable.warned_at', statement_timestamp()::text, true),
                @extschema@._idgen_with_warning(layout);
    END IF;
    shard_id := coalesce(shard_id, CASE l.shard_bits WHEN 0 THEN 0 END,
                         @extschema@._idgen_planned_shard(), @extschema@.current_shard_id());
    IF shard_id IS NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'idgen.shard_id is not set', HINT = @extschema@._idgen_no_shard_hint();
    END IF;
    PERFORM @extschema@._idgen_within(
        'shard_id'::text, shard_id, 0::bigint, (1::bigint << l.shard_bits) - 1);
    IF now_unit < 0 THEN
        RAISE system_error USING
            MESSAGE = format('the clock is before the layout''s epoch, %s',
                             @extschema@._idgen_iso(l.epoch_ms::numeric)),
            HINT = 'Set the server''s clock.';
    END IF;

    sequence := @extschema@._idgen_tick_sequence(l, true);
    IF sequence IS NULL THEN
        tick := @extschema@._idgen_next_shared_tick(l, now_unit);
    ELSE
        tick := @extschema@._idgen_next_tick(l, sequence, now_unit, version);
    END IF;
    PERFORM @extschema@._idgen_wait_for_unit(l, tick >> l.sequence_bits);
    RETURN @extschema@._idgen_id_of(l, tick, shard_id);
END
$$;
