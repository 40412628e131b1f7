//! How the pool's sequences hold ceilings and layouts.

use idgen_core::snowflake::{Encoding, Label, Layout};
use proptest::prelude::*;

use crate::seeded;

fn layouts() -> impl Strategy<Value = Layout> {
    (
        200_000_000_000..1_800_000_000_000_i64,
        1..=1000_u32,
        20..=35_u32,
        0..=13_u32,
        0..=15_u32,
    )
        .prop_map(|(epoch, unit, time, shard, sequence)| {
            let text = format!(
                "epoch={epoch}, unit={unit}ms, time={time}, shard={shard}, sequence={sequence}"
            );
            Layout::parse(&text).unwrap()
        })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_ceiling_comes_back_no_lower_and_in_its_time_unit(layout in layouts(), id: i64, margin in 0..1_000_000_i64) {
        let (encoding, id) = (Encoding::Pooled(layout), id & layout.max_id());
        let stored = encoding.encode(id);
        let found = encoding.decode(if stored < 0 { stored + margin } else { stored });
        prop_assert!(found >= id);
        prop_assert_eq!(layout.ceiling_ms(found), layout.ceiling_ms(id));
        prop_assert_eq!(encoding.decode(id), id);
    }

    #[test]
    fn a_time_comes_back_in_either_form(bits in 0..54_u32, ms: i64) {
        let ms = ms & ((1 << bits) - 1);
        prop_assert_eq!(Encoding::Time.decode(Encoding::Time.encode(ms)), ms);
        prop_assert_eq!(Encoding::Time.decode(ms), ms);
    }

    #[test]
    fn a_label_with_a_margin_is_no_layouts(layout in layouts(), margin in 1..1_000_000_000_i64) {
        let label = Label::of(&layout);
        prop_assert_eq!(label.layout(), Some(layout));
        prop_assert_eq!(Label { fields: layout.packed_fields(), ..label }.layout(), Some(layout));
        for (epoch_ms, fields) in [(label.epoch_ms + margin, label.fields + margin), (label.epoch_ms + margin, label.fields), (margin, margin)] {
            prop_assert_eq!(Label { epoch_ms, fields }.layout(), None);
        }
    }
}
