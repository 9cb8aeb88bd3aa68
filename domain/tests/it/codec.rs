use std::collections::BTreeSet;

use graven_domain::metric::Segment;
use graven_domain::run::RunEvent;
use graven_domain::{Event, Payload, Record};
use graven_values::{Real, Result};
use proptest::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

/// An event of every type and version, as logs hold them. Once released, a line never changes.
const FROZEN: &str = include_str!("events.jsonl");

#[test]
fn every_frozen_event_still_reads_and_every_type_has_one() {
    let records: Vec<Record> = FROZEN.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    for record in &records {
        Event::decode(record).unwrap_or_else(|error| panic!("{}: {error}", record.kind));
    }
    let frozen: BTreeSet<_> = records.iter().map(|record| record.kind.as_str()).collect();
    assert_eq!(frozen, Event::kinds().into_iter().collect());
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
enum Renamed {
    Paid { cents: i64 },
}

impl Payload for Renamed {
    fn kind(&self) -> &'static str {
        "Paid"
    }

    fn schema(_: &str) -> u32 {
        3
    }

    fn upcast(_: &str, schema: u32, data: Value) -> Result<Value> {
        Ok(if schema == 1 {
            json!({"euros": data["amount"]})
        } else {
            json!({"cents": data["euros"].as_i64().map(|euros| 100 * euros)})
        })
    }
}

#[test]
fn older_versions_are_upcast_step_by_step_and_newer_ones_refused() {
    let read = |schema, data: &str| {
        Renamed::decode("Paid", schema, &RawValue::from_string(data.to_owned()).unwrap())
    };
    for (schema, data) in [(1, r#"{"amount":2}"#), (2, r#"{"euros":2}"#), (3, r#"{"cents":200}"#)] {
        assert_eq!(read(schema, data), Ok(Renamed::Paid { cents: 200 }));
    }
    assert!(read(4, "{}").unwrap_err().message.contains("newer graven"));
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn any_float_and_any_name_survive(bits in prop::collection::vec(any::<u64>(), 1..20), key in any::<String>()) {
        let specials = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -0.0];
        let values: Vec<_> = bits.iter().map(|bits| f64::from_bits(*bits)).chain(specials).map(Real).collect();
        let segments = vec![Segment { key, steps: vec![0; values.len()], values }];
        let event = RunEvent::MetricReported { attempt: 1, segments };
        prop_assert_eq!(RunEvent::decode(event.kind(), 1, &event.encode()?)?, event);
    }
}
