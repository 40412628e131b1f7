//! What idgen knows to be wrong gives NULL or an error, and no answer.

use super::in_both_editions;

#[test]
fn a_value_that_holds_no_time_matches_no_condition_on_the_time() {
    in_both_editions(|_, db| {
        db.run(
            "CREATE TABLE t (id bigint PRIMARY KEY); INSERT INTO t SELECT generate_series(0, 3000);
             INSERT INTO t VALUES (snowflake_next_as('js53')), (9007199254740991), (9007199254740992), (snowflake_next());
             ANALYZE t",
        );
        for scan in [
            "enable_seqscan = off",
            "enable_indexscan = off; SET enable_indexonlyscan = off; SET enable_bitmapscan = off",
        ] {
            db.run(&format!("RESET ALL; SET {scan}"));
            for (condition, rows) in [
                ("timestamp_of(id) < now() - interval '30 days'", 1),
                ("timestamp_of(id) <= '2025-01-02'", 0),
                ("timestamp_of(id) >= '2020-01-01'", 2),
                ("timestamp_of(id) > now() - interval '50 years'", 2),
                ("timestamp_of(id) = '2025-01-01 00:00Z'", 0),
                ("timestamp_of(id) BETWEEN '-infinity' AND 'infinity'", 2),
                ("timestamp_of(id::text) IS NOT NULL", 2),
                ("timestamp_of(prefixed_id('a', id)) IS NOT NULL", 2),
                ("(id_inspect(id)).created_at IS NOT NULL", 2),
                ("created_between(id, '-infinity', 'infinity')", 2),
                (
                    "NOT created_between(id, now() - interval '30 days', 'infinity')",
                    1,
                ),
                ("timestamp_of(id, 'idgen') < '2025-01-14'", 3004),
            ] {
                assert_eq!(
                    db.id(&format!("count(*) FROM t WHERE {condition}")),
                    rows,
                    "{condition}"
                );
            }
        }
        let plan = db
            .run("RESET ALL")
            .text("EXPLAIN SELECT FROM t WHERE created_between(id, now(), 'infinity')");
        assert!(
            plan.contains("Index Cond") && !plan.contains("NULL"),
            "{plan}"
        );
        db.holds("shard_id_of(5120) = 5 AND (id_inspect(5120)).shard_id = 5 AND (id_inspect('42', 'idgen')).created_at IS NOT NULL");
    });
}

#[test]
fn a_likely_mistake_is_an_error_whose_hint_has_the_right_spelling() {
    in_both_editions(|_, db| {
        for (call, hint) in [
            (
                "timestamp_of(1, 'discord, epoch=1420070400')",
                "Write epoch=1420070400000.",
            ),
            (
                "shard_id_of(1, 'js53, Epoch = 2020')",
                "Write epoch=2020-01-01.",
            ),
            (
                "id_inspect('1', 'js53, epoch=20240601')",
                "Write epoch=2024-06-01.",
            ),
            (
                "snowflake_next_as('mastodon, epoch=2020')",
                "Write epoch=2020-01-01.",
            ),
            (
                "snowflake_advance_as('twitter, shard=5', 1)",
                "idgen_set_shard(5)",
            ),
            ("id_is_valid('1', 'twitter, shard=5')", "idgen_set_shard(5)"),
            ("nanoid(12, 'a-z')", "id_alphabet()"),
            ("nanoid(12, E'abc\\n')", "line end"),
            (
                "timestamp_of('00000000396089939999989777')",
                "Cast a snowflake",
            ),
        ] {
            let report = db.fails(&format!("SELECT {call}"), "22023");
            assert!(report.contains(hint), "{call}: {report}");
            if let Some((_, spec)) = report.split_once("write it as ") {
                db.run(&format!(
                    "SELECT snowflake_layout({})",
                    spec.trim_end_matches('.')
                ));
            }
        }
        db.run(
            "SELECT timestamp_of(1, 'js53, epoch=0'), timestamp_of(1, 'js53, epoch=1420070400000'), timestamp_of(1, 'js53, epoch=1970-01-02'),
                    timestamp_of(1, 'twitter, shard=5, sequence=12'), nanoid(), nanoid(5, 'b-dc'), nanoid(5, 'a-b'), nanoid(5, '9-a'), nanoid(5, ' ab'), timestamp_of(repeat('0', 26))",
        );
    });
}

#[test]
fn a_random_uuid_is_no_new_row_and_a_ulid_may_be_in_lower_case() {
    in_both_editions(|_, db| {
        db.run("CREATE TABLE t AS SELECT gen_random_uuid() AS random, ulid() AS ulid FROM generate_series(1, 500)");
        let since = "now() - interval '1 min', 'infinity'";
        db.holds(&format!(
            "count(*) <= 1 FROM t WHERE created_between(random, {since})"
        ))
        .holds(&format!(
            "bool_and(ulid_between(ulid, {since}) AND ulid_between(lower(ulid), {since})) FROM t"
        ))
        .holds(
            "NOT bool_or(ulid_between(lower(ulid), '-infinity', now() - interval '1 min')) FROM t",
        )
        // A ULID that has the bits of version 4 by chance.
        .holds(&format!(
            "created_between(overlay(idgen_uuidv7()::text PLACING '4' FROM 15)::uuid, {since})"
        ));
    });
}

#[test]
fn the_decoders_of_prefixed_ids_skip_padding() {
    in_both_editions(|_, db| {
        db.holds(r"prefixed_id_decode('a', U&'\FEFF' || prefixed_id('a', 42) || E'\r\n') = 42")
            .holds(r"typeid_decode('a', ' ' || uuid_to_typeid('a', id) || E'\r') = id FROM gen_random_uuid() AS id")
            .holds("prefixed_id_decode('a', repeat(' ', 200000)) IS NULL");
    });
}

#[test]
fn a_guess_that_is_dated_years_ahead_is_refused_and_naming_the_format_reads_it() {
    in_both_editions(|_, db| {
        let report = db.fails("SELECT id_inspect('7203600082141184000')", "22P02");
        assert!(report.contains("Pass its format"), "{report}");
        db.holds("created_at > '2052-01-01' FROM id_inspect('7203600082141184000', 'idgen')");
    });
}
