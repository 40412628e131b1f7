//! A shard of an earlier release talks to a coordinator of this one.

use harness::{Release, Server};
use serde_json::Value;

use super::stored::start_empty;

/// A later release may add fields to an answer, and reword an error, but nothing else.
#[track_caller]
fn assert_has_all_of(found: &Value, recorded: &Value) {
    match recorded {
        Value::Object(fields) => {
            for (name, value) in fields {
                let found = found
                    .get(name)
                    .unwrap_or_else(|| panic!("{found} lacks {name}"));
                if ["message", "detail", "hint"].contains(&name.as_str()) {
                    assert!(found.is_string());
                } else {
                    assert_has_all_of(found, value);
                }
            }
        }
        Value::Array(items) => {
            assert_eq!(found.as_array().map(Vec::len), Some(items.len()), "{found}");
            for (at, item) in items.iter().enumerate() {
                assert_has_all_of(&found[at], item);
            }
        }
        _ => assert_eq!(found, recorded),
    }
}

#[test]
fn a_coordinator_answers_the_recorded_messages_of_each_release_as_it_did() {
    for release in Release::all() {
        let messages = release.read("messages.jsonl");
        let parse = |line: &str| serde_json::from_str(line).unwrap();
        let exchanges: Vec<Value> = messages.lines().map(parse).collect();
        let lease = |exchange: &Value| exchange["request"]["ask"]["lease"].clone();

        // The messages carry the time at which they were recorded.
        let server = start_empty(Server::builder().clock("+0"));
        let mut db = server.db();
        let clock_ms = exchanges
            .iter()
            .find_map(|it| lease(it)["clock_ms"].as_i64());
        server.set_clock(&db.text(&format!(
            "SELECT to_timestamp({} / 1000)::timestamp",
            clock_ms.unwrap()
        )));
        server.psql("postgres", &release.read("dump.sql"));

        let mut shard = server.connect("postgres", "app");
        let mut releases_seen = 0;
        for recorded in &exchanges {
            let call = format!(
                "CALL public._idgen_exchange('{}'::text, NULL::text)",
                recorded["request"]
            );
            let reply: Value = serde_json::from_str(&shard.text(&call)).unwrap();
            assert_has_all_of(&reply["answer"], &recorded["answer"]);
            let about = &reply["about"];
            assert!(
                about["instance"].is_u64() && about["clock_ms"].is_i64(),
                "{about}"
            );
            assert!(
                about["fsync"] == true && about["asynchronous_standby"] == false,
                "{about}"
            );
            if lease(recorded)["release"][0] == 5 {
                releases_seen += 1;
                db.holds(&format!(
                    "state = 'released' AND extract(epoch FROM watermark) * 1000 = {}
                     FROM idgen_leases WHERE shard_id = 5",
                    lease(recorded)["issued_through_ms"]
                ));
            }
        }
        assert_eq!(releases_seen, 1);
    }
}
