use idgen_core::alphabet::BASE62;
use idgen_core::short_code::Cipher;
use idgen_core::typeid::{self, Prefix};
use idgen_core::uuid::{self, Order, Stamp};
use idgen_core::{base62, text_time, ulid};
use proptest::prelude::*;

use crate::{Utf8, alphabet, seeded, sqlstate};

/// The key of NIST's FF1 samples. The shorter keys are its first 16 and 24 bytes.
const NIST_KEY: [u128; 2] = [
    0x2b7e151628aed2a6abf7158809cf4f3c,
    0xef4359d8d580aa4f7f036d6f04fc6a94,
];

fn as_ulid(id: u128) -> String {
    let mut text = vec![0; ulid::LEN];
    ulid::encode(id, &mut text);
    String::from_utf8(text).unwrap()
}

fn as_typeid(prefix: &str, id: u128) -> String {
    let prefix = Prefix::new(prefix).unwrap();
    let mut text = vec![0; prefix.id_len()];
    prefix.encode(id, &mut text);
    String::from_utf8(text).unwrap()
}

#[test]
fn short_codes_match_the_nist_samples() {
    let key = NIST_KEY.map(u128::to_be_bytes).concat();
    for (key_len, code) in [(16, "2433477484"), (24, "2830668132"), (32, "6657667009")] {
        let cipher = Cipher::new(&key[..key_len], alphabet("0123456789")).unwrap();
        assert_eq!(cipher.encode(123_456_789, 10).unwrap(), code.as_bytes());
    }
}

#[test]
fn times_are_read_from_the_rfc_examples() {
    const AT_US: i64 = 1_645_557_742_000_000;
    for id in [
        0xc232ab00_9414_11ec_b3c8_9f6bdeced846,
        0x1ec9414c_232a_6b00_b3c8_9f6bdeced846,
        0x017f22e2_79b0_7cc3_98c4_dc0c0c07398f,
    ] {
        assert_eq!(uuid::time_us(id), Some(AT_US));
    }
    assert_eq!(uuid::time_us(0x919108f7_52d1_4320_9bac_f847db4148a8), None);
}

#[test]
fn uuids_keep_their_order_over_a_minute_and_follow_the_clock_beyond() {
    let order = Order::default();
    let first = order.next(|| Stamp::at(1_000_000, 0));
    assert!(order.next(|| Stamp::at(1_000_000 - 60, 0)) > first);
    assert_eq!(
        order.next(|| Stamp::at(1_000_000 - 61, 0)),
        Stamp::at(1_000_000 - 61, 0)
    );
}

#[test]
fn a_long_pause_is_not_taken_for_a_clock_step() {
    let (order, readings) = (Order::default(), std::cell::RefCell::new(vec![1000, 100]));
    let latest = order.next(|| Stamp::at(1000, 0));
    assert!(order.next(|| Stamp::at(readings.borrow_mut().pop().unwrap(), 0)) > latest);
}

#[test]
fn typeids_are_as_strict_as_their_specification() {
    let suffix = "01h455vb4pex5vsknk084sn02q";
    for prefix in [
        "User_",
        "user1_",
        "_",
        "_user_",
        "user__",
        " user_",
        "usér_",
        &format!("{}_", "a".repeat(64)),
    ] {
        assert_eq!(
            sqlstate(typeid::decode(&format!("{prefix}{suffix}"))),
            "22P02",
            "{prefix}"
        );
    }
    for bad in [
        &suffix[1..],
        &suffix.to_uppercase(),
        &suffix.replace('q', "u"),
        &suffix.replacen('0', "8", 1),
        &format!("{suffix} "),
        "",
    ] {
        assert_eq!(
            sqlstate(typeid::decode(&format!("user_{bad}"))),
            "22P02",
            "{bad}"
        );
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn ulids_agree_with_another_implementation(id: u128) {
        prop_assert_eq!(as_ulid(id), ::ulid::Ulid(id).to_string());
        prop_assert_eq!(ulid::decode(&format!(" {} ", as_ulid(id).to_lowercase())), Ok(id));
    }

    #[test]
    fn typeids_agree_with_another_implementation(id: u128, prefix in "[a-z]([a-z_]{0,61}[a-z])?") {
        let text = as_typeid(&prefix, id);
        prop_assert_eq!(&text, &format!("{prefix}_{}", ::ulid::Ulid(id).to_string().to_lowercase()));
        prop_assert_eq!(typeid::decode(&text), Ok((&*prefix, id)));
    }

    #[test]
    fn base62_agrees_with_another_implementation(n in 0..=i64::MAX, shift in 0_u32..63) {
        let code = String::from_utf8(base62::encode(n >> shift, 0).unwrap()).unwrap();
        prop_assert_eq!(&code, &::base62::encode((n >> shift) as u64));
        prop_assert_eq!(base62::decode(&code), Ok(n >> shift));
    }

    #[test]
    fn text_sorts_bytewise_as_its_number(a: u128, b: u128, shift in 65_u32..128) {
        prop_assert_eq!(as_ulid(a).cmp(&as_ulid(b)), a.cmp(&b));
        prop_assert_eq!(as_typeid("x", a).cmp(&as_typeid("x", b)), a.cmp(&b));
        let (a, b) = ((a >> shift) as i64, (b >> shift) as i64);
        prop_assert_eq!(base62::encode(a, 11).unwrap().cmp(&base62::encode(b, 11).unwrap()), a.cmp(&b));
    }

    #[test]
    fn a_uuidv7_holds_its_millisecond_and_sorts_by_its_stamp(s in 0_i64..1 << 36, nanos in 0_u32..999_000_000, step in 16_u32..1_000_000, random: u64) {
        let (early, late) = (uuid::v7(Stamp::at(s, nanos), u64::MAX), uuid::v7(Stamp::at(s, nanos + step + 16), random));
        let at_ms = s * 1000 + i64::from(nanos / 1_000_000);
        prop_assert_eq!(uuid::time_us(early), Some(at_ms * 1000));
        prop_assert!(uuid::v7_min(at_ms) <= early && early < uuid::v7_min(at_ms + 1) && early < late);
        prop_assert_eq!((early ^ uuid::v7(Stamp::at(s, nanos), 0)).count_ones(), 58);
    }

    #[test]
    fn a_whole_millisecond_is_not_rounded_down(s in 0_i64..1 << 36, ms in 0_u32..1000) {
        prop_assert_eq!(uuid::time_us(uuid::v7(Stamp::at(s, ms * 1_000_000), 0)), Some((s * 1000 + i64::from(ms)) * 1000));
    }

    #[test]
    fn short_codes_round_trip(n in 0..=i64::MAX, key: [u8; 32], len in 40..60, characters in prop::sample::select(vec!["abc", "αβγδε", BASE62])) {
        let cipher = Cipher::new(&key, alphabet(characters)).unwrap();
        prop_assert_eq!(cipher.decode(&cipher.encode(n, len).unwrap(), len, &Utf8), Ok(Some(n)));
    }

    #[test]
    fn any_text_gives_a_value_or_22p02_or_22003(text in "\\PC{0,40}|[0-9A-Za-z_ é]{24,28}|[a-z_]{0,3}[0-9a-z]{26}|[0-9]{17,27}|[0-9a-f-]{32,36}") {
        let cipher = Cipher::new(&[0; 16], alphabet(BASE62)).unwrap();
        let is_negative = text.trim().parse::<i64>().is_ok_and(|n| n < 0);
        let errors = [
            ulid::decode(&text).err(),
            typeid::decode(&text).err(),
            base62::decode(&text).err(),
            cipher.decode(text.as_bytes(), 7, &Utf8).err(),
            text_time::time_us(&text).err().filter(|_| !is_negative),
        ];
        for error in errors.into_iter().flatten() {
            prop_assert!([b"22P02", b"22003"].contains(&&error.code.0), "{error:?}");
        }
    }
}
