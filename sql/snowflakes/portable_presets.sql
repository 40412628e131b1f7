-- The fast path: code for each preset that does what _idgen_next_tick() does, and leaves it every
-- call that must wait or be refused.
--
-- The code is written from a template, with the preset's numbers filled in. The planner inlines the
-- SQL functions that it calls, so what is left of a call is a few expressions on constants.
-- PL/pgSQL sets up each expression that it reaches anew in each transaction, so the usual call,
-- whose tick is in the clock's time unit, reaches only small ones.

-- Returns the clock's time unit, or the next one if that is the other layout's turn.
CREATE OR REPLACE FUNCTION @helpers@._idgen_turn_now(epoch_ms bigint, unit_ms int, parity int)
    RETURNS bigint
    LANGUAGE sql VOLATILE
RETURN CASE WHEN parity = 0 THEN (@helpers@._idgen_now_ms() - (epoch_ms - 1)) & -2
            WHEN parity = 1 THEN (@helpers@._idgen_now_ms() - epoch_ms) | 1
            WHEN unit_ms = 1 THEN @helpers@._idgen_now_ms() - epoch_ms
            ELSE (@helpers@._idgen_now_ms() - epoch_ms) / unit_ms END;

-- The shard and the node, in their places. NULL if one is unknown, or does not fit.
CREATE OR REPLACE FUNCTION @helpers@._idgen_origin(shard_id bigint, number int,
    shard_bits int, shard_shift int, node_bits int, node_shift int) RETURNS bigint
    LANGUAGE sql IMMUTABLE
RETURN CASE WHEN coalesce(shard_id, number) >> shard_bits = 0
            THEN coalesce(shard_id, number) << shard_shift
            WHEN shard_id IS NULL AND shard_bits = 0 THEN 0 END
     | CASE WHEN node_bits = 0 THEN 0 WHEN number >> node_bits = 0 THEN number << node_shift END;

-- The base, after a look at the sequence by which an upgrade waits for all callers.
CREATE OR REPLACE FUNCTION @helpers@._idgen_first_base(
    gate regclass, fine regclass, coarse regclass) RETURNS bigint
    LANGUAGE sql VOLATILE
RETURN 0 * @helpers@._idgen_value(gate) + @helpers@._idgen_base(fine, coarse);

CREATE OR REPLACE FUNCTION @helpers@._idgen_peek(base bigint, counter regclass) RETURNS bigint
    LANGUAGE sql VOLATILE
RETURN base + @helpers@._idgen_value(counter) + 1;

CREATE OR REPLACE FUNCTION @helpers@._idgen_take(base bigint, counter regclass) RETURNS bigint
    LANGUAGE sql VOLATILE
RETURN base + nextval(counter);

-- In these, `now` and `max_unit` count time units, and `bits` is the width of a tick's counter.
CREATE OR REPLACE FUNCTION @helpers@._idgen_is_in_unit(tick bigint, now bigint, bits int)
    RETURNS boolean
    LANGUAGE sql IMMUTABLE
RETURN tick >> bits = now;

CREATE OR REPLACE FUNCTION @helpers@._idgen_must_move(
    tick bigint, now bigint, bits int, max_unit bigint, parity int) RETURNS boolean
    LANGUAGE sql IMMUTABLE
RETURN (tick >> bits < now OR parity IS NOT NULL AND tick >> bits & 1 <> parity)
   AND now <= max_unit;

-- Whether a tick may be issued at once. A lead that was set is left to the slow path.
CREATE OR REPLACE FUNCTION @helpers@._idgen_may_issue(
    tick bigint, now bigint, bits int, max_unit bigint, unit_ms int, parity int) RETURNS boolean
    LANGUAGE sql STABLE
RETURN now >= 0 AND (parity IS NULL OR tick >> bits & 1 = parity)
   AND tick >> bits BETWEEN now AND least(max_unit,
    CASE WHEN tick >> bits = now OR current_setting('idgen.max_clock_lead', true) <> '' THEN now
         ELSE now + 1000 / unit_ms - CASE WHEN parity IS NULL THEN 0 ELSE 1 END END);

-- Moves a generator that is behind towards the clock. Eight of these reach it.
CREATE OR REPLACE FUNCTION @helpers@._idgen_follow_clock(
    tick bigint, now bigint, bits int, epoch_ms bigint, unit_ms bigint,
    counter regclass, fine regclass, coarse regclass) RETURNS bigint
    LANGUAGE sql VOLATILE
RETURN CASE WHEN tick >> bits >= now - 8 THEN nextval(fine)
    ELSE @helpers@._idgen_set_period(
        counter, fine, coarse, 1::bigint, 1::bigint << bits, epoch_ms, unit_ms, now, 'follow'::text)
    END;

CREATE OR REPLACE FUNCTION @helpers@._idgen_has_base(base bigint, fine regclass, coarse regclass)
    RETURNS boolean
    LANGUAGE sql VOLATILE
RETURN base = @helpers@._idgen_base(fine, coarse);

-- NULL if the tick is past the layout's end, or the origin is NULL.
CREATE OR REPLACE FUNCTION @helpers@._idgen_tick_to_id(
    tick bigint, origin bigint, bits int, max_unit bigint, low_bits int, sequence_shift int)
    RETURNS bigint
    LANGUAGE sql IMMUTABLE
RETURN CASE WHEN tick <= (max_unit << bits) + ((1 << bits) - 1)
            THEN tick >> bits << low_bits | (tick & ((1 << bits) - 1) << sequence_shift)
                 | origin END;

-- The statements that return an ID of a preset, or else end. `shard` is an expression, whose NULL
-- stands for the database's shard.
CREATE OR REPLACE FUNCTION @helpers@._idgen_preset_code(layout text, shard text) RETURNS text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    l record := @helpers@._idgen_fields(layout);
    name text;
    value text;
    code text := $template$
LOOP
    now := @helpers@._idgen_turn_now(<epoch_ms>::bigint, <unit_ms>, <parity>);
    base := @helpers@._idgen_first_base('_idgen.version'::pg_catalog.regclass, <fine>, <coarse>);
    tick := CASE WHEN @helpers@._idgen_is_in_unit(<peek>, now, <sequence_bits>) THEN <take> END;
    id := CASE WHEN @helpers@._idgen_is_in_unit(tick, now, <sequence_bits>) AND <has base>
               THEN <id> END;
    IF id IS NOT NULL THEN
        RETURN id;
    ELSIF tick IS NULL THEN
        -- The generator is behind the clock or ahead of it, and we have taken no tick yet.
        tick := <peek>;
        IF <is behind> THEN
            FOR attempt IN 1 .. 8 LOOP
                tick := @helpers@._idgen_follow_clock(
                    tick, now, <sequence_bits>, <epoch_ms>::bigint, <unit_ms>::bigint,
                    <counter>, <fine>, <coarse>);
                base := @helpers@._idgen_base(<fine>, <coarse>);
                tick := <peek>;
                EXIT WHEN NOT <is behind>;
            END LOOP;
        END IF;
        EXIT WHEN <origin> IS NULL OR NOT <is allowed>;
        tick := <take>;
    END IF;
    id := CASE WHEN <is allowed> AND <has base> THEN <id> END;
    IF id IS NOT NULL THEN
        RETURN id;
    END IF;
    -- If the base moved in mid-call we try again. That recurs only while others issue.
    EXIT WHEN <has base>;
END LOOP;
$template$;
BEGIN
    -- A value may hold the names that follow it.
    FOR name, value IN VALUES
        ('peek', '@helpers@._idgen_peek(base, <counter>)'),
        ('take', '@helpers@._idgen_take(base, <counter>)'),
        ('has base', '@helpers@._idgen_has_base(base, <fine>, <coarse>)'),
        ('is behind',
         '@helpers@._idgen_must_move(tick, now, <sequence_bits>, <max_unit>, <parity>)'),
        ('is allowed',
         '@helpers@._idgen_may_issue(tick, now, <sequence_bits>, <max_unit>, <unit_ms>, <parity>)'),
        ('parity', coalesce((@helpers@._idgen_generator_for(l)).parity::text, 'NULL::int')),
        ('id', '@helpers@._idgen_tick_to_id(tick, <origin>, <sequence_bits>, <max_unit>, '
               '<low_bits>, <sequence_shift>)'),
        ('origin', '@helpers@._idgen_origin(' || shard || ', @helpers@._idgen_planned_shard(), '
                   '<shard_bits>, <shard_shift>, <node_bits>, <node_shift>)'),
        ('max_unit', (l.max_id >> l.low_bits) || '::bigint'),
        ('counter', format('%L::pg_catalog.regclass', '_idgen.counter_' || l.preset)),
        ('fine', format('%L::pg_catalog.regclass', '_idgen.fine_' || l.preset)),
        ('coarse', format('%L::pg_catalog.regclass', '_idgen.tick_' || l.preset))
        UNION ALL SELECT * FROM jsonb_each_text(to_jsonb(l))
    LOOP
        code := replace(code, '<' || name || '>', value);
    END LOOP;
    RETURN code;
END
$$;

-- The same for the one of these presets that the argument `layout` names, found by halving.
CREATE OR REPLACE FUNCTION @helpers@._idgen_presets_code(layouts text[], shard text) RETURNS text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    sorted constant text[] := ARRAY(SELECT unnest(layouts) COLLATE "C" ORDER BY 1);
    half constant int := cardinality(sorted) / 2;
    test constant text := 'IF pg_catalog.%s(layout COLLATE pg_catalog."C", %L) THEN ';
BEGIN
    IF half = 0 THEN
        RETURN format(test, 'texteq', sorted[1])
            || @helpers@._idgen_preset_code(sorted[1], shard) || 'END IF; ';
    END IF;
    RETURN format(test, 'text_le', sorted[half])
        || @helpers@._idgen_presets_code(sorted[:half], shard)
        || 'ELSE ' || @helpers@._idgen_presets_code(sorted[half + 1:], shard) || 'END IF; ';
END
$$;

-- Creates a function that runs such code, and then the slow path with these arguments.
--
-- It has no SET search_path, which would double the cost of a call. Instead every name is
-- schema-qualified, and the operators are in the functions above, which were parsed at creation.
CREATE OR REPLACE FUNCTION @helpers@._idgen_create_issuer(
    signature text, code text, slow_arguments text) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    EXECUTE format(
        'CREATE OR REPLACE FUNCTION %s.%s RETURNS bigint
         LANGUAGE plpgsql VOLATILE STRICT SECURITY DEFINER AS %L', '@extschema@', signature,
        format('DECLARE now bigint; base bigint; tick bigint; id bigint; may_call boolean;
                BEGIN %s RETURN %s._idgen_issue(%s); END', code, '@extschema@', slow_arguments));
END
$$;
