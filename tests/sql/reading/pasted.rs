//! Input that is pasted, damaged, or probably not what was meant.

use harness::{Edition, Server};

use super::in_both_editions;

const KEY: &str = "decode('2b7e151628aed2a6abf7158809cf4f3c', 'hex')";
const UUID: &str = "017f22e2-79b0-7cc3-98c4-dc0c0c07398f";

#[test]
fn padding_around_an_id_changes_nothing() {
    in_both_editions(|edition, db| {
        let mut calls = vec![
            ("timestamp_of(@)".to_string(), "396089939999989777"),
            ("timestamp_of(@)".into(), UUID),
            ("timestamp_of(@)".into(), "user_01fwhe4ydgfk1shh6w1g60eecf"),
            ("ulid_to_uuid(@)".into(), "01ARYZ6S41TSV4RRFFQ69G5FAV"),
            ("id_inspect(@)".into(), "0ujtsYcgvSTl8PAuAdqWYSMnLOv"),
            ("id_inspect(@)".into(), "507f1f77bcf86cd799439011"),
            ("base62_decode(@)".into(), "AzL8"),
        ];
        if edition == Edition::Native {
            calls.push((format!("short_code_decode(@, {KEY})"), "abcdefg"));
            calls.push((format!("short_code_decode(@, {KEY}, 7)"), "abcdefg"));
        }
        for (call, id) in calls {
            let clean = db.text(&format!("SELECT {}", call.replace('@', &format!("'{id}'"))));
            for padding in [" ", "\r\n", "\t", "\u{feff}", "\u{a0}", "\u{200b}\u{200e} "] {
                let pasted = call.replace('@', &format!("'{padding}{id}{padding}'"));
                assert_eq!(db.text(&format!("SELECT {pasted}")), clean, "{pasted}");
            }
        }
    });
}

#[test]
fn an_id_is_read_as_shells_spreadsheets_and_data_frames_print_it() {
    in_both_editions(|_, db| {
        let number = "396089939999989777";
        for (printed, id) in [
            ("ObjectId(\"@\")", "507f1f77bcf86cd799439011"),
            ("UUID('@')", UUID),
            ("\"@\"", UUID),
            ("`@`", "usr_0cE1xvIfoZs"),
            ("ULID(@)", "01ARYZ6S41TSV4RRFFQ69G5FAV"),
            ("Long('@')", number),
            ("np.int64(@)", number),
            ("=\"@\"", number),
            ("'@", number),
            ("@n", number),
            ("@L", number),
        ] {
            let printed = printed.replace('@', id);
            db.holds(&format!("id_inspect($${printed}$$) = id_inspect('{id}')"));
            if id.len() != 24 {
                db.holds(&format!(
                    "timestamp_of($${printed}$$) = timestamp_of('{id}')"
                ));
            }
        }
        db.holds("(id_inspect('0123456789012345678901234n')).format = 'ulid'");
    });
}

#[test]
fn a_refusal_names_its_cause_in_characters_that_can_be_seen() {
    in_both_editions(|_, db| {
        for (id, cause) in [
            (
                UUID[..35].to_string(),
                "length is 32 hexadecimal digits, not 31",
            ),
            (UUID[1..].into(), "length is 32 hexadecimal digits, not 31"),
            (format!("{UUID},"), r#""," at position 37"#),
            (format!("{{{UUID}}},"), r#""," at position 39"#),
            (format!("{{{UUID}"), "braces are a pair"),
            (format!("URN:UUID:{UUID},"), r#""," at position 46"#),
            (format!("\"{UUID}"), r#"""" at position 1"#),
            (UUID.replace("2-7", "-27"), "hyphens follow groups of four"),
            (UUID.replace('-', "\u{2011}"), "U+2011"),
            (
                "396089939\u{200b}999989777".into(),
                r#""<U+200B>" at position 10"#,
            ),
            ("396\u{a0}089".into(), r#""396<U+00A0>089""#),
            ("396,089,939,999,989,000".into(), "separators of thousands"),
            ("396_089_939_999_989_000".into(), "separators of thousands"),
            ("396089939999989760.0".into(), "floating-point"),
            (
                "np.float64(3.9608993999998976e+17)".into(),
                "digits were lost",
            ),
            ("V1StGXR8_Z5jdHi6B-myT".into(), "may be a NanoID"),
            ("V1StGXR8aZ5jdHi6BamyT".into(), "may be a NanoID"),
            (
                "V1StGXR8aZ5j".into(),
                "A NanoID or a short code holds no time",
            ),
            (
                "usr_0cE1xvIfoZ".into(),
                "Expected 11 characters of base 62, found 10",
            ),
            ("usr_zcE1xvIfoZs".into(), "too large"),
            (
                "01ARYZ6S41TSV4RRFFQ69G5FAV;".into(),
                r#"";" at position 27"#,
            ),
            ("01ARYZ6S41TSV4RRFFQ69G5FA".into(), "25 characters"),
            ("5.24184E+17".into(), "digits were lost"),
            ("5,24184e+17".into(), "digits were lost"),
        ] {
            for function in ["timestamp_of", "id_inspect"] {
                let report = db.fails(&format!("SELECT {function}('{id}')"), "22P02");
                assert!(report.contains(cause), "{report}");
            }
        }
        for (call, sqlstate, cause) in [
            (
                "id_inspect('5.24184E+17', 'twitter')",
                "22P02",
                "digits were lost",
            ),
            ("id_inspect('18446744073709551615')", "22003", "too large"),
            (
                "timestamp_of('507f1f77bcf86cd799439011')",
                "22P02",
                "HINT: Read those with id_inspect()",
            ),
            (
                "timestamp_of('0ujtsYcgvSTl8PAuAdqWYSMnLOv')",
                "22P02",
                "HINT: Read those with id_inspect()",
            ),
            (
                "snowflake_layout('js53, epoch= 1 May 2020')",
                "22023",
                r#"not "1 May 2020""#,
            ),
            (
                "id_inspect('00000000396089939999989777')",
                "22P02",
                "ulid and snowflake",
            ),
            (
                "id_inspect('000000396089939999989777')",
                "22P02",
                "objectid and snowflake",
            ),
            (
                "typeid_prefix('\u{feff}a_01fwhe4ydgfk1shh6w1g60eecf')",
                "22P02",
                r#""<U+FEFF>" at position 1"#,
            ),
            (
                "base62_decode('a\u{1}b')",
                "22P02",
                r#""<U+0001>" at position 2"#,
            ),
            ("snowflake_layout('\u{feff}js53')", "22023", "<U+FEFF>js53"),
            ("nanoid(5, 'a-zA-Z')", "22023", "no ranges"),
        ] {
            let report = db.fails(&format!("SELECT {call}"), sqlstate);
            assert!(report.contains(cause), "{report}");
        }
    });
}

#[test]
fn a_short_code_is_checked_against_its_length_and_keeps_padding_that_its_alphabet_has() {
    let server = Server::shard(1);
    let mut db = server.db();
    let code = db.text(&format!("SELECT short_code(42, {KEY})"));
    db.holds(&format!(
        "short_code_decode('{code}', {KEY}, len => 7) = 42"
    ));
    db.fails(
        &format!("SELECT short_code_decode('{}', {KEY})", &code[3..]),
        "22P02",
    );
    let report = db.fails(
        &format!("SELECT short_code_decode('{}', {KEY}, 7)", &code[1..]),
        "22P02",
    );
    assert!(
        report.contains("Expected 7 characters, found 6"),
        "{report}"
    );
    db.fails(
        &format!("SELECT short_code_decode('{code}', {KEY}, 0)"),
        "22023",
    );
    db.holds(&format!(
        "bool_and(short_code_decode(short_code(n, {KEY}, 20, ' x') || E'\\n', {KEY}, 20, ' x') = n) FROM generate_series(1, 50) AS n"
    ));
    // An untyped third argument is still the alphabet.
    db.run(&format!(
        "PREPARE decode AS SELECT short_code_decode($1, {KEY}, $2)"
    ));
    assert_eq!(
        db.text(&format!("EXECUTE decode('{code}', id_alphabet('base62'))")),
        "42"
    );
}

#[test]
fn the_ranges_of_uuids_and_ulids_use_the_index_and_are_estimated_well() {
    in_both_editions(|_, db| {
        db.run(
            r#"CREATE TABLE t (u uuid UNIQUE, text text COLLATE "C" UNIQUE);
               INSERT INTO t SELECT u, uuid_to_ulid(u) FROM generate_series(1, 2000) AS n, uuidv7_at(now() - n * interval '1 hour') AS u;
               INSERT INTO t (u) SELECT gen_random_uuid() FROM generate_series(1, 100); ANALYZE t; SET enable_seqscan = off"#,
        );
        for call in ["uuidv7_between(u", "ulid_between(text"] {
            let query = format!("FROM t WHERE {call}, now() - interval '500.5 hours', 'infinity')");
            db.holds(&format!("count(*) = 500 {query}"));
            let plan = db.text(&format!("EXPLAIN SELECT {query}"));
            let estimate: u32 = plan
                .split("rows=")
                .nth(1)
                .unwrap()
                .split(' ')
                .next()
                .unwrap()
                .parse()
                .unwrap();
            assert!(
                plan.contains("Index Cond") && (400..700).contains(&estimate),
                "{plan}"
            );
        }
    });
}

#[test]
fn the_check_finds_the_ulids_that_ulid_between_cannot_find_quickly() {
    in_both_editions(|_, db| {
        db.run(
            r#"CREATE TABLE t (a char(26) COLLATE "C" DEFAULT ulid(), b varchar(26) DEFAULT lower(ulid()),
                               c text COLLATE "C" DEFAULT ulid(), d text DEFAULT 'acct_' || ulid(),
                               e varchar(14) COLLATE "C" DEFAULT prefixed_id('usr', snowflake_next()),
                               f text DEFAULT prefixed_id('usr_', snowflake_next()))"#,
        );
        db.finds(&[
            "error|public.t.e|type character varying(14) is too short",
            "error|public.t.f|its default can only fail: invalid prefix",
            "warning|public.t.a|ulid_between() cannot use an index on type character(26)",
        ]);
    });
}
