//! Every layout that parses can be written and read again, and its arithmetic holds to its ends.
#![no_main]

use idgen_core::{error::Code, snowflake::Layout};
use idgen_fuzz::{check_error, number};

/// `make` writes node 0.
fn node_mask(layout: &Layout) -> i64 {
    layout.origin(0, layout.max_node())
}

fn check_ends(layout: &Layout) {
    let (first_ms, end_ms) = (layout.epoch_ms(), layout.ends_at_ms());
    let max_sequence = (1 << layout.bits()[2]) - 1;
    assert!(first_ms < end_ms && end_ms.checked_mul(1000).is_some());
    assert!(layout.ids_per_second() > 0);
    assert_eq!(layout.make(first_ms, 0, 0), Ok(0));
    assert_eq!(layout.first_id_from(i64::MIN), Some(0));
    assert_eq!(layout.first_id_from(end_ms * 1000), None);
    assert_eq!(layout.last_id_until(first_ms * 1000 - 1), None);
    assert_eq!(layout.last_id_until(i64::MAX), Some(layout.max_id()));
    assert_eq!(
        layout.make(end_ms - 1, layout.max_shard(), max_sequence),
        Ok(layout.max_id() & !node_mask(layout))
    );
    for outside_ms in [i64::MIN, first_ms - 1, end_ms, i64::MAX] {
        assert_eq!(
            layout.make(outside_ms, 0, 0).unwrap_err().code,
            Code::TIME_OUT_OF_RANGE
        );
        assert_eq!(
            layout.min_id(outside_ms),
            if outside_ms < first_ms {
                0
            } else {
                layout.max_id()
            }
        );
    }
    for (shard, sequence) in [
        (-1, 0),
        (0, -1),
        (layout.max_shard() + 1, 0),
        (0, max_sequence + 1),
    ] {
        assert_eq!(
            layout.make(first_ms, shard, sequence).unwrap_err().code,
            Code::INVALID_ARGUMENT
        );
    }
    assert_eq!(layout.ceiling_ms(i64::MIN), first_ms);
    assert_eq!(layout.ceiling_ms(i64::MAX), end_ms - layout.unit_ms());
}

fn check_fields(layout: &Layout, id: i64) {
    let time_ms = layout.time_ms_of(id).unwrap();
    let (shard, sequence) = (
        layout.shard_of(id).unwrap(),
        layout.sequence_of(id).unwrap(),
    );
    assert_eq!(
        layout.make(
            time_ms + layout.unit_ms() - 1,
            shard.into(),
            sequence.into()
        ),
        Ok(id & !node_mask(layout))
    );
    assert_eq!(layout.make(time_ms, 0, 0), Ok(layout.min_id(time_ms)));
    assert_eq!(layout.ceiling_ms(id), time_ms);
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let (Some(_), Ok(layout)) = (Layout::likely_mistake(text), Layout::parse(text)) {
        assert!((1..100_000_000_000).contains(&layout.epoch_ms()) || text.contains(','));
    }
    match Layout::parse(text) {
        Ok(layout) => {
            for same in [
                layout.to_string(),
                layout.name(),
                format!(" {} ", text.to_ascii_uppercase()),
            ] {
                assert_eq!(Layout::parse(&same), Ok(layout), "{same}");
            }
            check_ends(&layout);
            check_fields(&layout, number(text) as i64 & layout.max_id());
        }
        Err(error) => check_error(text, &error, &[Code::INVALID_ARGUMENT]),
    }
});
