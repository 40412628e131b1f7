//! Calls with seeded arguments, for comparing the editions.

use rand::prelude::*;

/// Makes arguments: mostly valid ones and those at an edge, and now and then one that is damaged.
pub struct Maker(pub StdRng);

impl Maker {
    fn pick(&mut self, items: &[&str]) -> String {
        items.choose(&mut self.0).unwrap().to_string()
    }

    fn text(&mut self, valid: String) -> String {
        let mut characters: Vec<char> = valid.chars().collect();
        while self.0.random_ratio(1, 4) {
            let at = self.0.random_range(0..=characters.len());
            let stray: Vec<char> = " \t\n,=-+_:.{}()08azAIOUZné\u{a0}\u{feff}'\""
                .chars()
                .collect();
            if at < characters.len() && self.0.random() {
                characters.remove(at);
            }
            if self.0.random_ratio(2, 3) {
                characters.insert(at, *stray.choose(&mut self.0).unwrap());
            }
        }
        format!(
            "'{}'::text",
            String::from_iter(characters).replace('\'', "''")
        )
    }

    fn number(&mut self) -> String {
        let number: i64 = match self.0.random_range(0..10) {
            0 => *[-1, 0, 1, i64::MAX, i64::MIN].choose(&mut self.0).unwrap(),
            1 => (1 << self.0.random_range(0..63)) - self.0.random_range(0..2),
            _ => self.0.random_range(0..=i64::MAX) >> self.0.random_range(0..63),
        };
        format!("'{number}'::bigint")
    }

    fn time(&mut self) -> String {
        if self.0.random_ratio(1, 8) {
            let edges = [
                "infinity",
                "-infinity",
                "epoch",
                "2025-01-01",
                "2024-12-31 23:59:59.9999",
                "0044-03-15 BC",
                "10889-08-02 05:31:50.656",
                "294276-01-01",
            ];
            return format!("'{}'::timestamptz", self.pick(&edges));
        }
        let (days, micros) = (
            self.0.random_range(-2000..40_000),
            self.0.random_range(0..86_400_000_000_i64),
        );
        format!("timestamptz 'epoch' + interval '{days} days {micros} microseconds'")
    }

    fn layout(&mut self) -> String {
        let mut parts: Vec<String> = Vec::new();
        let epochs = [
            "2024-06-01",
            "2020-02-29T23:59:59.25Z",
            "2021-02-29",
            "1999-12-31 12:30+05:30",
            "20240601T1230",
            "1420070400000",
            "-1000",
            "0001-01-01",
            "9998-12-31T23:59:60-08",
            "2024-06-01T10:00:00.0001",
            "2020-01-01 00:00:00 UTC",
        ];
        parts.push(format!("epoch={}", self.pick(&epochs)));
        parts.push(format!(
            "unit={}",
            self.pick(&["1ms", "10ms", "7ms", "1s", "1000ms", "2s", "0ms"])
        ));
        parts.push(format!("time={}", self.0.random_range(25..50)));
        parts.push(format!(
            "shard={}",
            self.pick(&["0", "1", "5", "10", "13", "31", "32"])
        ));
        parts.push(format!(
            "sequence={}",
            self.pick(&["0", "1", "8", "10", "12", "31"])
        ));
        if self.0.random_ratio(1, 2) {
            parts.push(format!("node={}", self.pick(&["0", "1", "3", "5", "32"])));
        }
        parts.shuffle(&mut self.0);
        if self.0.random_ratio(3, 4) {
            parts.truncate(self.0.random_range(0..4));
            let presets = [
                "idgen",
                "routed",
                "instagram",
                "twitter",
                "Discord",
                "pgedge",
                "sonyflake",
                "sonyflake_v1",
                "sonyflake_v2",
                "mastodon",
                "js53",
            ];
            parts.insert(0, self.pick(&presets));
        }
        self.text(parts.join(", "))
    }

    fn hex(&mut self) -> String {
        let (version, variant) = (
            self.pick(&["1", "4", "6", "7", "7"]),
            self.pick(&["8", "b", "a", "c", "0"]),
        );
        let hex = format!("{:032x}", self.0.random::<u128>());
        format!(
            "{}-{}-{version}{}-{variant}{}-{}",
            &hex[..8],
            &hex[8..12],
            &hex[13..16],
            &hex[17..20],
            &hex[20..]
        )
    }

    fn ulid(&mut self) -> String {
        ulid::Ulid(self.0.random()).to_string()
    }

    fn typeid(&mut self) -> String {
        self.pick(&["user_", "a_b_", "", "x_"]) + &self.ulid().to_lowercase()
    }

    fn prefixed_id(&mut self) -> String {
        let digits = base62::encode(self.0.random::<u64>() >> self.0.random_range(0..12));
        format!(
            "{}_{digits:0>11}",
            self.pick(&["user", "a_b", "x", "message_a"])
        )
    }

    /// An ID of any kind, as it may be pasted, and a format that is mostly its own.
    fn id_and_format(&mut self) -> (String, String) {
        let hex = self.hex();
        let number = self.0.random::<u64>() >> self.0.random_range(0..40);
        let random = base62::encode(self.0.random::<u128>() | 1 << 127);
        let kinds = [
            (hex.replace('-', ""), "uuid"),
            (format!("{{{hex}}}"), "uuidv4"),
            (format!("urn:uuid:{hex}"), "uuid"),
            (hex, "uuidv7"),
            (self.ulid(), "ULID"),
            (format!("acct_{}", self.ulid()), "ulid"),
            (self.typeid(), "typeid"),
            (self.prefixed_id(), "mastodon"),
            (number.to_string(), "js53, time=50"),
            (
                format!("{number:0width$}", width = self.0.random_range(23..33)),
                "idgen",
            ),
            (
                format!("{:024x}", self.0.random::<u128>() >> 32),
                "objectid",
            ),
            (format!("{random}abcde"), "ksuid"),
            (format!("{}_{}", &random[..9], &random[9..20]), "nanoid"),
            (format!("{:E}", number as f64).replace('E', "E+"), "idgen"),
            (
                format!("{number}{}", self.pick(&[".0", "n", "L"])),
                "twitter",
            ),
            (format!("{},{:03},000", number % 999, number % 997), "idgen"),
        ];
        let (mut id, mut format) = kinds.choose(&mut self.0).unwrap().clone();
        if self.0.random_ratio(1, 4) {
            format = kinds.choose(&mut self.0).unwrap().1;
        }
        if self.0.random_ratio(1, 6) {
            id = self
                .pick(&["\"@\"", "'@", "=\"@\"", "UUID('@')", "np.int64(@)"])
                .replace('@', &id);
        }
        (self.text(id), self.text(format.into()))
    }

    fn alphabet(&mut self) -> String {
        let alphabet = self.pick(&[
            "01",
            "abcdef",
            "0123456789abcdefghijklmnopqrstuvwxyz",
            "äöü漢",
            "hex",
            "x",
        ]);
        self.text(alphabet)
    }

    pub fn call(&mut self) -> String {
        let ids = self.pick(&[
            "0",
            "1",
            "2",
            "1000",
            "1e9",
            "1e300",
            "-1",
            "'NaN'",
            "'Infinity'",
            "4.5",
        ]);
        let len = self.pick(&["0", "1", "2", "8", "21", "200", "65536", "65537"]);
        match self.0.random_range(0..36) {
            0..=2 => format!("snowflake_layout({})", self.layout()),
            3 => format!(
                "{}({})",
                self.pick(&["shard_id_of", "node_of", "sequence_of", "timestamp_of"]),
                self.number()
            ),
            4 | 5 => format!(
                "{}({}, {})",
                self.pick(&["shard_id_of", "node_of", "sequence_of", "timestamp_of"]),
                self.number(),
                self.layout()
            ),
            6 => format!(
                "snowflake_make({}, {} % 40, {} % 300, {})",
                self.time(),
                self.number(),
                self.number(),
                self.layout()
            ),
            7 => format!("snowflake_min({}, {})", self.time(), self.layout()),
            8 => format!(
                "uuidv7_min({0}), ulid_min({0}), snowflake_min({0}), timestamp_of(uuidv7_at({0}))",
                self.time()
            ),
            9 => format!(
                "timestamp_of('{0}'::uuid), uuid_to_ulid('{0}'), created_between('{0}'::uuid, {1}, 'infinity')",
                self.hex(),
                self.time()
            ),
            10 | 11 | 20.. => {
                let (id, format) = self.id_and_format();
                match self.0.random_range(0..7) {
                    0 | 1 => format!("timestamp_of({id})"),
                    2 | 3 => format!("id_inspect({id})"),
                    4 => format!("id_is_valid({id}, {format})"),
                    _ => format!("id_inspect({id}, {format})"),
                }
            }
            18 => {
                let (prefix, id) = (self.pick(&["user", "a_b", "x"]), self.prefixed_id());
                format!(
                    "prefixed_id_decode({0}, {1}), prefixed_id({0}, {2})",
                    self.text(prefix),
                    self.text(id),
                    self.number()
                )
            }
            19 => {
                let (prefix, id) = (self.pick(&["user", "a_b", ""]), self.typeid());
                format!("typeid_decode({}, {})", self.text(prefix), self.text(id))
            }
            12 => {
                let ulid = self.ulid();
                format!("ulid_to_uuid({})", self.text(ulid))
            }
            13 => {
                let (typeid, prefix) = (self.typeid(), self.pick(&["user", "a_b", ""]));
                format!(
                    "typeid_to_uuid({0}), typeid_prefix({0}), uuid_to_typeid({1}, '{2}')",
                    self.text(typeid),
                    self.text(prefix),
                    self.hex()
                )
            }
            14 => {
                let code = base62::encode(self.0.random::<u64>() >> self.0.random_range(0..20));
                format!(
                    "base62_encode({}, {} % 14), base62_decode({})",
                    self.number(),
                    self.0.random_range(-1..30),
                    self.text(code)
                )
            }
            // With two bad arguments, either may be the one that is refused.
            15 if len == "0" => "nanoid(0)".into(),
            15 => format!("length(nanoid({len} % 1000, {}))", self.alphabet()),
            16 => format!(
                "to_char(nanoid_collision_probability({ids}, {len}, {}), '9.999999999EEEE')",
                self.alphabet()
            ),
            _ => format!(
                "nanoid_length_needed({ids}, {}, {})",
                self.pick(&["0", "1e-9", "0.01", "0.5", "1"]),
                self.alphabet()
            ),
        }
    }
}
