//! A small aggregate for the tests, and short ways to use it.

use std::collections::BTreeMap;
use std::sync::mpsc;

use graven_domain::{Record, aggregate};
use graven_store::{Appended, Decision, Intent, Log, Pending};
use graven_values::{Error, Result};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

/// How often a memo with each text has been applied in this process, which shows reloads.
static APPLIED: Mutex<BTreeMap<String, usize>> = Mutex::new(BTreeMap::new());

#[derive(Default, Serialize, Deserialize)]
pub struct Account {
    pub balance: i64,
}

pub enum Command {
    /// An event for each amount. The balance may not end below zero.
    Add(Vec<i64>),
    Memo(String),
    /// Panics when the event has been half applied.
    Break,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
pub enum Event {
    Added { amount: i64 },
    Noted { text: String, about: u8 },
    Broke {},
}

impl Account {
    fn decide(&self, command: Command) -> Result<Vec<Event>> {
        match command {
            Command::Add(amounts) if self.balance + amounts.iter().sum::<i64>() < 0 => {
                Err(Error::conflict("overdrawn"))
            }
            Command::Add(amounts) => Ok(amounts.into_iter().map(|amount| Event::Added { amount }).collect()),
            Command::Memo(text) => Ok(vec![Event::Noted { text, about: 0 }]),
            Command::Break => Ok(vec![Event::Broke {}]),
        }
    }

    fn evolve(&mut self, event: Event) {
        match event {
            Event::Added { amount } => self.balance += amount,
            Event::Noted { text, .. } => *APPLIED.lock().entry(text).or_default() += 1,
            Event::Broke {} => {
                self.balance += 1000;
                panic!("broken on purpose");
            }
        }
    }
}

aggregate!(Account, stream: "account" / str, command: Command, event: Event);

pub fn times_applied(memo: &str) -> usize {
    APPLIED.lock()[memo]
}

pub fn by(actor: &str) -> Intent {
    Intent { actor: actor.into(), ..Intent::default() }
}

pub fn keyed(actor: &str, key: &str) -> Intent {
    Intent { key: Some(key.into()), ..by(actor) }
}

pub fn running(id: &str, command: Command) -> impl FnOnce(&mut Decision) -> Result<()> + Send + use<> {
    let id = id.to_owned();
    move |decision| decision.execute::<Account>(&id, command).map(drop)
}

pub fn adding(id: &str, amounts: &[i64]) -> impl FnOnce(&mut Decision) -> Result<()> + Send + use<> {
    running(id, Command::Add(amounts.to_vec()))
}

pub fn add(log: &Log, id: &str, amounts: &[i64]) -> Result<Appended> {
    log.append(by("ada"), adding(id, amounts))
}

/// The balance as the writer sees it.
pub fn balance(log: &Log, id: &str) -> i64 {
    let (id, (seen, see)) = (id.to_owned(), mpsc::channel());
    let look = move |decision: &mut Decision| {
        decision.state::<Account>(&id).map(|account| seen.send(account.balance).unwrap())
    };
    log.append(by("ada"), look).unwrap();
    see.recv().unwrap()
}

/// Holds the writer while `submit` runs, so that all it submits is committed together.
pub fn in_one_group<const N: usize>(
    log: &Log,
    submit: impl FnOnce() -> [Pending; N],
) -> [Result<Appended>; N] {
    let (gate, closed) = mpsc::channel();
    let held = log.submit(by("gate"), move |_| closed.recv().unwrap());
    let pending = submit();
    gate.send(Ok(())).unwrap();
    drop(held);
    pending.map(Pending::wait)
}

pub fn positions(records: &[Record]) -> Vec<u64> {
    records.iter().map(|record| record.position.0).collect()
}

pub fn assert_sound(log: &Log, events: u64) {
    let (verdict, head) = (log.verify().unwrap(), log.head().unwrap());
    assert_eq!((verdict.fault, verdict.events, verdict.root), (None, events, head.root));
    assert_eq!(head.size.0, events);
}
