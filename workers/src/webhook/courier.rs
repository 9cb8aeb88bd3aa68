//! Takes one endpoint through the log, in order. The cursor is saved after each delivery, so a crash
//! repeats one event at most.

use std::thread;
use std::time::{Duration, Instant};

use graven_app::webhook::{Delivery, DeliveryHistory, DeliveryOutcome, Orders, Progress, Reach, Retry};
use graven_domain::{Position, Record};
use graven_values::Result;
use jiff::Timestamp;
use reqwest::StatusCode;

use super::Turn;
use super::post::{Answer, Post};
use super::schedule::Schedule;

const BATCH: usize = 256;
/// How long a courier goes on, busy or idle, before it looks for new orders and saves its history.
const ROUND: Duration = Duration::from_millis(250);

pub struct Courier<'a> {
    turn: &'a Turn,
    post: Post,
    schedule: Schedule,
    progress: Progress,
    history: DeliveryHistory,
    /// Whether a save would store anything new, and when the last one was.
    unsaved: bool,
    saved: Instant,
}

impl<'a> Courier<'a> {
    pub(super) fn new(turn: &'a Turn, reach: Reach, schedule: Schedule) -> Result<Self> {
        let (post, (progress, history)) = (Post::new(reach)?, turn.outbox.load()?);
        Ok(Self { turn, post, schedule, progress, history, unsaved: false, saved: Instant::now() })
    }

    pub fn run(mut self) -> Result<()> {
        let outbox = &self.turn.outbox;
        while self.turn.goes_on() {
            let wait = self.wait();
            let records = if wait.is_zero() { outbox.events(self.progress.cursor, BATCH)? } else { vec![] };
            // Read after the events, so that none goes out under orders older than itself.
            let Some(orders) = outbox.orders()? else { break };
            if let Some(position) = outbox.asked_again()?.pop_first() {
                self.send_again(&orders, position)?;
            } else if records.is_empty() {
                thread::park_timeout(if wait.is_zero() { ROUND } else { wait.min(ROUND) });
            } else {
                self.send_in_order(&orders, &records)?;
            }
            if self.saved.elapsed() >= ROUND {
                self.save()?;
            }
        }
        self.save()
    }

    fn wait(&self) -> Duration {
        let left = |retry: Retry| retry.at.duration_since(Timestamp::now()).try_into().ok();
        self.progress.retry.and_then(left).unwrap_or_default()
    }

    fn send_in_order(&mut self, orders: &Orders, records: &[Record]) -> Result<()> {
        let began = Instant::now();
        for record in records {
            if !orders.interest.covers(record) {
                (self.progress.cursor, self.unsaved) = (record.position, true);
            } else if !self.turn.goes_on() || !self.send_next(orders, record)? || began.elapsed() >= ROUND {
                break;
            }
        }
        Ok(())
    }

    /// Sends the event after the cursor, and says whether it was delivered.
    fn send_next(&mut self, orders: &Orders, record: &Record) -> Result<bool> {
        let failures = self.progress.retry.map_or(0, |retry| retry.failures);
        let (mut delivery, asked) = self.attempt(orders, record, failures + 1);
        let passed = Progress { cursor: record.position, retry: None };
        match (delivery.outcome, self.schedule.wait(failures, asked)) {
            (DeliveryOutcome::Delivered, _) => self.progress = passed,
            (DeliveryOutcome::Gone, _) => self.progress.retry = None,
            (_, Some(wait)) => {
                self.progress.retry = Some(Retry { failures: failures + 1, at: Timestamp::now() + wait });
            }
            (_, None) => (self.progress, delivery.outcome) = (passed, DeliveryOutcome::Parked),
        }
        let delivered = delivery.outcome == DeliveryOutcome::Delivered;
        self.settle(delivery).map(|()| delivered)
    }

    /// One attempt, out of order. An event that fails it is parked.
    fn send_again(&mut self, orders: &Orders, position: Position) -> Result<()> {
        if position > self.progress.cursor {
            self.progress.retry = self.progress.retry.map(|retry| Retry { at: Timestamp::now(), ..retry });
        } else if let Some(record) = self.turn.outbox.events(Position(position.0.saturating_sub(1)), 1)?.pop()
        {
            let (mut delivery, _) = self.attempt(orders, &record, 1);
            if delivery.outcome == DeliveryOutcome::Failed {
                delivery.outcome = DeliveryOutcome::Parked;
            }
            self.settle(delivery)?;
        }
        self.turn.outbox.sent_again(position)
    }

    /// Also returns how long the endpoint asks to be left alone.
    fn attempt(&self, orders: &Orders, record: &Record, attempt: u32) -> (Delivery, Option<Duration>) {
        let time = Timestamp::now();
        let answer = self.post.send(self.turn.outbox.id, &orders.endpoint, record);
        let error = answer.as_ref().map_or_else(|error| Some(error.clone()), Answer::refusal);
        let (status, asked) = answer.map_or((None, None), |answer| (Some(answer.status), answer.retry_after));
        let outcome = match (&error, status) {
            (None, _) => DeliveryOutcome::Delivered,
            (_, Some(StatusCode::GONE)) => DeliveryOutcome::Gone,
            _ => DeliveryOutcome::Failed,
        };
        let (position, kind, status) =
            (record.position, record.kind.clone(), status.map(|code| code.as_u16()));
        (Delivery { position, kind, time, attempt, outcome, status, error }, asked)
    }

    fn settle(&mut self, delivery: Delivery) -> Result<()> {
        let outcome = delivery.outcome;
        self.history.record(delivery);
        self.unsaved = true;
        match outcome {
            DeliveryOutcome::Delivered => self.turn.outbox.save_progress(&self.progress),
            DeliveryOutcome::Failed | DeliveryOutcome::Parked => self.save(),
            DeliveryOutcome::Gone => {
                self.save()?;
                self.turn.outbox.disable(format!("the endpoint answered {}", StatusCode::GONE))
            }
        }
    }

    /// The history goes first, so that the cursor never passes a parked event that is not listed.
    fn save(&mut self) -> Result<()> {
        if self.unsaved {
            self.turn.outbox.save_history(&self.history)?;
            self.turn.outbox.save_progress(&self.progress)?;
        }
        (self.unsaved, self.saved) = (false, Instant::now());
        Ok(())
    }
}
