//! Layouts that have a node.

use idgen_core::snowflake::{CursorMap, Layout, Mark};
use proptest::prelude::*;

use crate::seeded;

/// The three fields below the time, in any order, each with its width.
fn low_fields() -> impl Strategy<Value = Vec<(&'static str, u32)>> {
    (0..=9_u32, 0..=9_u32, 0..=9_u32)
        .prop_map(|(shard, node, sequence)| {
            vec![("shard", shard), ("node", node), ("sequence", sequence)]
        })
        .prop_shuffle()
}

fn layout_of(fields: &[(&str, u32)]) -> Layout {
    let written: Vec<String> = fields
        .iter()
        .map(|(name, bits)| format!("{name}={bits}"))
        .collect();
    Layout::parse(&format!(
        "epoch=2020-01-01, time=36, {}",
        written.join(", ")
    ))
    .unwrap()
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_fields_lie_in_the_order_written(fields in low_fields(), random: i64) {
        let layout = layout_of(&fields);
        let id = random & layout.max_id();
        let (mut rest, mut values) = (id, std::collections::HashMap::new());
        for (name, bits) in fields.iter().rev() {
            values.insert(*name, rest & ((1 << bits) - 1));
            rest >>= bits;
        }
        prop_assert_eq!(layout.time_ms_of(id).unwrap(), layout.epoch_ms() + rest);
        prop_assert_eq!(i64::from(layout.shard_of(id).unwrap()), values["shard"]);
        prop_assert_eq!(i64::from(layout.sequence_of(id).unwrap()), values["sequence"]);
        prop_assert_eq!(i64::from(layout.node_of(id).unwrap_or(0)), values["node"]);
        let tick = (rest << layout.bits()[2] | values["sequence"]) as u64;
        prop_assert_eq!(layout.id(tick, 0) | layout.origin(values["shard"], values["node"]), id);
    }

    #[test]
    fn two_origins_have_one_cursor_only_if_they_are_equal(fields in low_fields(), random: [i64; 2], mask: i64) {
        let layout = layout_of(&fields);
        let [one, other] = [random[0], random[0] ^ random[1] & mask & mask >> 7]
            .map(|bits| layout.origin(bits & layout.max_shard(), bits >> 32 & layout.max_node()));
        let map = CursorMap::of(&layout);
        prop_assert_eq!(map.place(one) == map.place(other), one == other);
    }

    #[test]
    fn the_place_of_a_field_with_no_bits_makes_no_other_layout(mut fields in low_fields()) {
        let layout = layout_of(&fields);
        fields.sort_by_key(|(_, bits)| *bits == 0);
        prop_assert_eq!(layout_of(&fields), layout);
    }

    #[test]
    fn each_stored_form_gives_the_layout_back(fields in low_fields()) {
        let layout = layout_of(&fields);
        prop_assert_eq!(Layout::parse(&layout.to_string()), Ok(layout));
        let mark = Mark { layout, shard: Some(layout.max_shard() as i32) };
        let (min_value, max_value) = mark.bounds();
        prop_assert_eq!(Mark::from_bounds(min_value, max_value), Some(mark));
    }
}

#[test]
fn overrides_share_out_the_places_of_the_fields_that_they_name() {
    for (text, low_fields) in [
        ("routed", "shard=13, node=5, sequence=5"),
        ("routed, node=7, shard=11", "node=7, shard=11, sequence=5"),
        ("routed, sequence=3, node=7", "shard=13, sequence=3, node=7"),
        ("twitter, shard=6, node=4", "shard=6, node=4, sequence=12"),
        ("sonyflake, node=1", "sequence=8, node=1, shard=16"),
    ] {
        let spec = Layout::parse(text).unwrap().to_string();
        assert!(spec.ends_with(low_fields), "{text} is {spec}");
    }
    assert_eq!(
        Layout::parse("routed, node=0, sequence=10"),
        Ok(Layout::DEFAULT)
    );
}
