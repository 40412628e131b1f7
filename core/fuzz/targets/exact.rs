//! The decoders that never fail, and `id_is_valid`, take exactly what the plain readings take.
#![no_main]

use idgen_core::inspect::{Format, inspect};
use idgen_core::snowflake::Layout;
use idgen_core::validity::is_valid;
use idgen_core::{prefixed, typeid};
use idgen_fuzz::{base32, number, uuid};

fn check_prefixed(text: &str) {
    let prefix = text.rsplit_once('_').map_or("", |(prefix, _)| prefix);
    let decoded = prefixed::Prefix::new(prefix)
        .ok()
        .and_then(|it| it.decode(text.as_bytes()));
    assert_eq!(decoded, idgen_fuzz::prefixed(text).map(|(_, id)| id));
    let decoded = typeid::Prefix::new(prefix)
        .ok()
        .and_then(|it| it.decode(text.as_bytes()));
    assert_eq!(decoded, idgen_fuzz::typeid(text).map(|(_, id)| id));

    if let Ok(prefix) = prefixed::Prefix::new(text) {
        let id = number(text) as i64 & i64::MAX;
        let mut out = vec![0; prefix.id_len()];
        prefix.encode(prefixed::check_id(id).unwrap(), &mut out);
        assert_eq!(
            idgen_fuzz::prefixed(str::from_utf8(&out).unwrap()),
            Some((text, id))
        );
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    check_prefixed(text);
    let groups: Vec<usize> = text.split('-').map(str::len).collect();
    let is_uuid = groups == [8, 4, 4, 4, 12] && uuid(text).is_some();
    let is_read = |format: Format| inspect(text, Some(format)).is_ok();
    let is_bare = text.bytes().all(|byte| byte.is_ascii_alphanumeric());
    let is_decimal = text
        .parse::<i64>()
        .is_ok_and(|id| id >= 0 && id.to_string() == text);
    for (format, expected) in [
        (Format::Uuid, is_uuid),
        (
            Format::UuidOfVersion(7),
            is_uuid && is_read(Format::UuidOfVersion(7)),
        ),
        (Format::Ulid, base32(&text.to_ascii_lowercase()).is_some()),
        (Format::TypeId, idgen_fuzz::typeid(text).is_some()),
        (Format::Ksuid, is_bare && is_read(Format::Ksuid)),
        (Format::ObjectId, is_bare && is_read(Format::ObjectId)),
        (Format::Snowflake(Layout::DEFAULT), is_decimal),
    ] {
        assert_eq!(is_valid(text.as_bytes(), &format), expected, "{format:?}");
    }
});
