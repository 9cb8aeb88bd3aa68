//! A log that an older program wrote, read by one whose events have changed.

use std::sync::mpsc;

use cqrs_es::event_sink::EventSink;
use cqrs_es::{Aggregate, DomainEvent};
use graven_domain::{Decide, Payload, Position, Record};
use graven_store::{Decision, Log};
use graven_values::{Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::account::{add, assert_sound, by};
use super::site::Site;

contract!(an_older_event_is_upcast_on_every_road_and_stays_as_written);

/// `Account`, after it has come to count in cents.
#[derive(Default, Serialize, Deserialize)]
struct Cents(i64);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Event {
    Added { cents: i64 },
}

impl Payload for Event {
    fn kind(&self) -> &'static str {
        "Added"
    }

    fn schema(_: &str) -> u32 {
        2
    }

    fn upcast(_: &str, _: u32, data: Value) -> Result<Value> {
        Ok(json!({"cents": data["amount"].as_i64().map(|amount| 100 * amount)}))
    }
}

impl DomainEvent for Event {
    fn event_type(&self) -> String {
        self.kind().to_owned()
    }

    fn event_version(&self) -> String {
        Self::schema(self.kind()).to_string()
    }
}

impl Aggregate for Cents {
    const TYPE: &'static str = "account";
    type Command = i64;
    type Event = Event;
    type Error = Error;
    type Services = ();

    async fn handle(&mut self, cents: i64, _: &(), sink: &EventSink<Self>) -> Result<()> {
        sink.write(Event::Added { cents }, self).await;
        Ok(())
    }

    fn apply(&mut self, Event::Added { cents }: Event) {
        self.0 += cents;
    }
}

impl Decide for Cents {
    type Id = str;
}

/// As the writer sees it.
fn cents(log: &Log) -> i64 {
    let (seen, see) = mpsc::channel();
    let look = move |tx: &mut Decision| tx.state::<Cents>("a").map(|state| seen.send(state.0).unwrap());
    log.append(by("ada"), look).unwrap();
    see.recv().unwrap()
}

fn an_older_event_is_upcast_on_every_road_and_stays_as_written(site: &Site) {
    let older = site.open();
    add(&older, "a", &[2]).unwrap();
    let newer = site.open();
    assert_eq!(cents(&newer), 200);
    // The newer writer has the state by now, and follows this event into it.
    add(&older, "a", &[3]).unwrap();
    let written = site.bodies();
    newer.append(by("ada"), |tx| tx.execute::<Cents>("a", 7).map(drop)).unwrap();
    assert_eq!((cents(&newer), cents(&site.open())), (507, 507));

    let read = |record: &Record| (record.schema, record.decode::<Event>().unwrap());
    let wanted = [(1, 200), (1, 300), (2, 7)].map(|(schema, cents)| (schema, Event::Added { cents }));
    for records in [
        newer.read(Position(0), 10),
        newer.read_at(&[1, 2, 3].map(Position)),
        newer.read_stream("account/a", 0, 10),
    ] {
        assert_eq!(Vec::from_iter(records.unwrap().iter().map(read)), wanted);
    }
    assert_eq!(site.bodies()[..2], written);
    assert!(add(&older, "a", &[1]).unwrap_err().message.contains("newer graven"));
    assert_sound(&newer, 3);
}
