//! Finding a row by an ID that came from outside.

use super::in_both_editions;

#[test]
fn a_lookup_by_a_prefixed_id_uses_the_key_and_only_one_spelling_finds_the_row() {
    in_both_editions(|_, db| {
        db.run(
            "CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_next(), u uuid UNIQUE DEFAULT idgen_uuidv7());
             INSERT INTO t SELECT FROM generate_series(1, 2000); ANALYZE t",
        );
        for (column, encode, decode) in [
            ("id", "prefixed_id", "prefixed_id_decode"),
            ("u", "uuid_to_typeid", "typeid_decode"),
        ] {
            let id = db.text(&format!("SELECT {encode}('usr', {column}) FROM t LIMIT 1"));
            db.run(&format!(
                "DEALLOCATE ALL; PREPARE find AS SELECT count(*) FROM t WHERE {column} = {decode}('usr', $1)"
            ));
            for mode in ["force_generic_plan", "force_custom_plan"] {
                db.run(&format!("SET plan_cache_mode = {mode}"));
                let plan = db.text(&format!("EXPLAIN EXECUTE find('{id}')"));
                assert!(plan.contains("Index Cond"), "{plan}");
                assert_eq!(db.text(&format!("EXECUTE find('{id}')")), "1");
                for other in [
                    id.replace("usr", "org"),
                    id.replace("usr", "USR"),
                    id.replace("usr_", "usr_0"),
                    id.replace("usr_0", "usr_"),
                    id.replace("usr_", ""),
                    format!("\"{id}\""),
                ] {
                    assert_eq!(db.text(&format!("EXECUTE find('{other}')")), "0", "{other}");
                }
            }
        }
    });
}

#[test]
fn prefixed_ids_sort_as_their_numbers() {
    in_both_editions(|_, db| {
        db.holds(
            r#"array_agg(n ORDER BY prefixed_id('usr', n) COLLATE "C") = array_agg(n ORDER BY n)
               FROM generate_series(0, 10) AS power, generate_series(0, 9) AS step, int8((62::numeric ^ power) * step + power) AS n"#,
        );
    });
}

#[test]
fn a_collation_that_ignores_case_gives_no_row_a_second_spelling() {
    in_both_editions(|_, db| {
        db.run(
            "DO $$ BEGIN
                 IF EXISTS (SELECT FROM pg_collation WHERE collname = 'und-x-icu') THEN
                     CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level1', deterministic = false);
                 ELSE
                     CREATE COLLATION loose FROM \"POSIX\";
                 END IF;
             END $$",
        );
        db.holds(
            "prefixed_id_decode('usr', 'USR_00000000021' COLLATE loose) IS NULL
             AND prefixed_id_decode('usr', 'usr_0000000000a' COLLATE loose) = 36
             AND typeid_decode('usr', upper(typeid('usr')) COLLATE loose) IS NULL
             AND typeid_decode('usr', typeid('usr') COLLATE loose) IS NOT NULL
             AND id_is_valid(typeid('usr') COLLATE loose, 'typeid') AND id_is_valid('1' COLLATE loose, 'js53')
             AND (id_inspect('usr_0000000000a' COLLATE loose)).sequence = 36",
        );
    });
}
