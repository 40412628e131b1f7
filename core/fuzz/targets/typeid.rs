//! TypeIDs and their prefixes are accepted exactly as specified, and survive a round trip.
#![no_main]

use idgen_core::error::Code;
use idgen_core::typeid::{self, Prefix};
use idgen_fuzz::{check_error, check_position, is_prefix, number};

fn encode(prefix: &Prefix, id: u128) -> String {
    let mut out = vec![0; prefix.id_len()];
    prefix.encode(id, &mut out);
    String::from_utf8(out).unwrap()
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let decoded = typeid::decode(text);
    assert_eq!(decoded.clone().ok(), idgen_fuzz::typeid(text));
    match decoded {
        Ok((prefix, id)) => assert_eq!(encode(&Prefix::new(prefix).unwrap(), id), text),
        Err(error) => {
            check_error(text, &error, &[Code::MALFORMED]);
            check_position(text, &error);
        }
    }

    let prefix = Prefix::new(text);
    assert_eq!(prefix.is_ok(), is_prefix(text));
    match prefix {
        Ok(prefix) => assert_eq!(
            typeid::decode(&encode(&prefix, number(text))),
            Ok((text, number(text)))
        ),
        Err(error) => check_error(text, &error, &[Code::INVALID_ARGUMENT]),
    }
});
