//! Which cursor a call gets.

use std::collections::HashSet;

use idgen_core::snowflake::cursor::PRESET_CURSORS;
use idgen_core::snowflake::{CursorMap, CursorPlace, Layout, PRESETS};

#[test]
fn every_origin_of_every_preset_has_a_place_of_its_own() {
    let mut places = HashSet::new();
    for (name, layout) in PRESETS {
        let map = CursorMap::of(&layout);
        for shard in 0..=layout.max_shard() {
            for node in 0..=layout.max_node() {
                let CursorPlace::Preset(index) = map.place(layout.origin(shard, node)) else {
                    panic!("{name} has its cursors in blocks");
                };
                assert!(map.preset_places().contains(&index) && index < PRESET_CURSORS);
                assert!(places.insert(index), "{name}, shard {shard}, node {node}");
            }
        }
    }
}

#[test]
fn layouts_that_write_the_same_bits_have_the_same_cursors_and_ceiling() {
    let custom = "epoch=2020-02-02, time=40, shard=9, sequence=7";
    for (one, other) in [
        ("idgen", "idgen, time=40"),
        ("twitter", "twitter, shard=6, node=4"),
        ("routed", "routed, shard=18, node=0"),
        (
            custom,
            "epoch=2020-02-02, time=39, node=2, shard=7, sequence=7",
        ),
    ] {
        let [one, other] = [one, other].map(|text| Layout::parse(text).unwrap());
        let origin = one.origin(3, 0);
        assert_eq!(
            CursorMap::of(&one).place(origin),
            CursorMap::of(&other).place(origin)
        );
        assert_eq!(one.shared_ceiling(), other.shared_ceiling());
    }
}
