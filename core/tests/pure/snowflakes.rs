use idgen_core::error::Result;
use idgen_core::sequence::{Position, Sequence};
use idgen_core::snowflake::{Blocked, Ceiling, Cursor, Generator, Guard, Layout, Turns};
use proptest::prelude::*;

use crate::{seeded, sqlstate};

const NOW_MS: i64 = 1_782_907_200_345;

/// A number in memory, in place of a sequence.
pub struct Number<'a>(pub &'a mut i64);

impl Sequence for Number<'_> {
    fn update(&mut self, change: impl FnOnce(Position) -> Option<i64>) {
        *self.0 = change(Position {
            last_value: *self.0,
            is_called: true,
        })
        .unwrap_or(*self.0);
    }

    fn make_durable(&mut self) -> Result<()> {
        Ok(())
    }
}

fn layouts() -> impl Strategy<Value = Layout> {
    (
        -(1_i64 << 42)..1 << 42,
        1..=1000,
        1..=50,
        0..=31,
        0..=31,
        any::<bool>(),
    )
        .prop_filter_map(
            "too wide",
            |(epoch, unit, time, shard, sequence, is_shard_first)| {
                let (shard, sequence) = (format!("shard={shard}"), format!("sequence={sequence}"));
                let low = if is_shard_first {
                    [shard, sequence]
                } else {
                    [sequence, shard]
                }
                .join(",");
                Layout::parse(&format!("epoch={epoch}, unit={unit}ms, time={time}, {low}")).ok()
            },
        )
}

#[test]
fn known_ids_decode_in_their_layouts() {
    for (id, layout, fields) in [
        (396089939999989777, "idgen", (NOW_MS, 5000, 17)),
        (
            11637205501278089,
            "instagram",
            (1_315_607_284_721, 1341, 905),
        ),
        (175928847299117063, "discord", (1_462_015_105_796, 32, 7)),
    ] {
        let layout = Layout::parse(layout).unwrap();
        assert_eq!(
            (
                layout.time_ms_of(id).unwrap(),
                layout.shard_of(id).unwrap(),
                layout.sequence_of(id).unwrap()
            ),
            fields
        );
    }
}

#[test]
fn one_layout_has_many_spellings() {
    for text in [
        " Sony Flake ",
        "idgen, unit=10MS, time=39, sequence=8, shard=16",
        "epoch=2025-01-01, unit=10ms, time=39, sequence=8, shard=16",
        "sonyflake, epoch=2025-01-01 02:00:00+02:00",
        "sonyflake, epoch=2025-01-01t00:00z",
        "sonyflake, epoch=1735689600000, shard=16",
    ] {
        assert_eq!(Layout::parse(text).unwrap().name(), "sonyflake", "{text}");
    }
}

#[test]
fn a_bad_layout_names_its_field() {
    for (text, named) in [
        ("", "preset"),
        ("twiter", "twiter"),
        ("idgen, time=42", "65 bits"),
        ("idgen, unit=2s", "\"unit\""),
        ("idgen, unit=0ms", "\"unit\""),
        ("idgen, shard=32", "\"shard\""),
        ("idgen, shard=1, shard=2", "twice"),
        ("idgen, epoch=yesterday", "\"epoch\""),
        ("idgen, epoch=2025-02-30", "\"epoch\""),
        ("idgen, epoch=2025-01-01T00:00:00.0001", "\"epoch\""),
        ("idgen, epoch=2025-01-01T00:00[Asia/Tokyo]", "\"epoch\""),
        ("idgen, node=3", "\"node\""),
        ("time=41, shard=10, sequence=12", "\"epoch\" is missing"),
        ("epoch=0, unit=1s, time=60, shard=1, sequence=1", "\"time\""),
    ] {
        let error = Layout::parse(text).unwrap_err();
        assert!(error.message.contains(named), "{text}: {}", error.message);
        assert_eq!(sqlstate(Layout::parse(text)), "22023");
    }
}

#[test]
fn an_empty_guard_issues_nothing() {
    let layout = &Layout::DEFAULT;
    let generator = Generator {
        layout,
        turns: Turns::Even,
        origin: 0,
        cursor: &Cursor::default(),
        shared: Ceiling {
            guard: &Guard::default(),
            layout,
        },
        own: None,
    };
    assert!(matches!(
        generator.take(NOW_MS, 1000, 0, None),
        Err(Blocked::Unreserved { .. })
    ));
}

#[test]
fn a_rewind_leaves_an_ordinary_lead_alone() {
    let (guard, layout, mut stored) = (&Guard::default(), &Layout::DEFAULT, 0);
    let ceiling = Ceiling { guard, layout };
    for (lead_ms, expected_ms) in [(900, NOW_MS + 900), (3_600_000, NOW_MS)] {
        let past = layout.min_id(NOW_MS + lead_ms);
        ceiling.advance(Number(&mut stored), past).unwrap();
        let old_ms = ceiling.rewind(Number(&mut stored), NOW_MS, || NOW_MS);
        assert_eq!(old_ms, Ok(NOW_MS + lead_ms));
        assert_eq!(guard.floor_ms(), expected_ms + 1);
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_canonical_form_parses_back(layout in layouts()) {
        prop_assert_eq!(Layout::parse(&layout.to_string()), Ok(layout));
    }

    #[test]
    fn every_id_is_made_again_from_its_fields(layout in layouts(), bits: i64) {
        let id = bits & layout.max_id();
        let (at_ms, shard, sequence) = (layout.time_ms_of(id).unwrap(), layout.shard_of(id).unwrap(), layout.sequence_of(id).unwrap());
        prop_assert_eq!(layout.make(at_ms, shard.into(), sequence.into()), Ok(id));
        prop_assert!(layout.min_id(at_ms) <= id && id <= layout.min_id(at_ms + layout.unit_ms()));
    }

    #[test]
    fn bounds_rise_with_time_and_stay_in_the_layout(layout in layouts(), a: i64, b: i64, shift in 0_u32..40) {
        let (early, late) = (layout.min_id((a >> shift).min(b >> shift)), layout.min_id((a >> shift).max(b >> shift)));
        prop_assert!(0 <= early && early <= late && late <= layout.max_id());
    }

    #[test]
    fn any_text_is_a_layout_or_22023(text in "((idgen|js53|epoch|unit|time|shard|sequence|ms|s|T|Z|[0-9]{1,4}|[-=,:+ .é]))*") {
        if let Err(error) = Layout::parse(&text) {
            prop_assert_eq!(sqlstate::<()>(Err(error)), "22023");
        }
    }
}

#[test]
fn a_mark_is_read_back_and_is_written_as_users_dumps_have_it() {
    use idgen_core::snowflake::Mark;
    let widest = "epoch=9998-12-31, unit=1s, time=1, sequence=31, shard=31";
    let earliest = "epoch=0001-01-01, time=45, shard=0, sequence=0";
    for text in ["idgen", "sonyflake", "js53", widest, earliest] {
        let layout = Layout::parse(text).unwrap();
        for shard in [None, Some(0), Some(layout.max_shard() as i32)] {
            let (min, max) = Mark { layout, shard }.bounds();
            assert_eq!(Mark::from_bounds(min, max), Some(Mark { layout, shard }));
            assert!(min < 0 && max >= Mark::LOWEST_MAX_VALUE);
            assert_eq!(Mark::from_bounds(min, i64::MAX), None);
        }
    }
    for min in [i64::MIN, i64::MIN + 1, -1, 0, 1] {
        assert_eq!(Mark::from_bounds(min, i64::MAX - 1), None);
    }
    let js53 = Mark {
        layout: Layout::parse("js53").unwrap(),
        shard: Some(3),
    };
    assert_eq!(
        js53.bounds(),
        (-4_611_686_018_964_472_144, 9_223_308_165_568_375_806)
    );
}

#[test]
fn a_time_before_the_epoch_points_at_the_recipe_for_backfilling() {
    let hint = |unix_ms: i64| {
        Layout::DEFAULT
            .make(unix_ms, 0, 0)
            .unwrap_err()
            .hint
            .clone()
    };
    assert!(hint(0).contains("Backfilling from created_at"));
    assert_eq!(hint(NOW_MS * 10), "");
}
