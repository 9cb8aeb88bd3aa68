//! Sends a server's webhooks. One thread claims the endpoints, keeps their claims and watches the log;
//! each endpoint has a courier thread, so that none waits for another.

mod courier;
mod post;
mod schedule;

use std::collections::BTreeMap;
use std::env;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use graven_app::App;
use graven_app::webhook::{Outbox, Reach};
use graven_domain::Position;
use graven_values::{Code, Error, OrFail, Result, WebhookId};
use parking_lot::Mutex;

use self::courier::Courier;
use self::schedule::Schedule;
use crate::Stop;

/// How long a dead node keeps its endpoints.
const TERM: Duration = Duration::from_secs(5);
const EXTEND_EVERY: Duration = Duration::from_secs(1);
const CLAIM_EVERY: Duration = Duration::from_millis(250);
const WATCH_EVERY: Duration = Duration::from_millis(25);
/// How long a server that is stopping waits for the deliveries under way.
const GRACE: Duration = Duration::from_secs(2);

/// Sends until it is dropped.
pub struct Sender {
    stop: Stop,
    thread: Option<JoinHandle<()>>,
}

impl Sender {
    pub fn start(app: Arc<App>) -> Result<Self> {
        let variable = |name| env::var(name).unwrap_or_default();
        let reach: Reach = variable("GRAVEN_WEBHOOK_ALLOW").parse()?;
        let schedule = variable("GRAVEN_WEBHOOK_RETRIES").parse()?;
        app.send_webhooks_within(reach.clone());
        let stop = Stop::default();
        let dispatcher =
            Dispatcher { app, reach, schedule, stop: stop.clone(), turns: BTreeMap::new(), end: Position(0) };
        Ok(Self { stop, thread: Some(spawn(move || dispatcher.run())?) })
    }
}

impl Drop for Sender {
    fn drop(&mut self) {
        self.stop.0.store(true, Ordering::Relaxed);
        if let Some(thread) = self.thread.take() {
            thread.thread().unpark();
            let _ = thread.join();
        }
    }
}

/// This node's turn at one webhook.
struct Turn {
    outbox: Outbox,
    /// Taken before the database was asked, so the turn ends here no later than it does there.
    extended: Mutex<Instant>,
    stop: Stop,
}

impl Turn {
    fn goes_on(&self) -> bool {
        !self.stop.wanted() && self.extended.lock().elapsed() < TERM
    }

    fn extend(&self) -> Result<()> {
        let now = Instant::now();
        if self.extended.lock().elapsed() < EXTEND_EVERY {
            return Ok(());
        }
        match self.outbox.extend(TERM)? {
            true => *self.extended.lock() = now,
            false => self.stop.0.store(true, Ordering::Relaxed),
        }
        Ok(())
    }
}

struct Dispatcher {
    app: Arc<App>,
    reach: Reach,
    schedule: Schedule,
    stop: Stop,
    turns: BTreeMap<WebhookId, (Arc<Turn>, JoinHandle<()>)>,
    /// Of the log, when the couriers were last woken.
    end: Position,
}

impl Dispatcher {
    fn run(mut self) {
        let (mut next_claim, mut trouble) = (Instant::now(), None::<Error>);
        while !self.stop.wanted() {
            if next_claim <= Instant::now() {
                let failure = self.keep_and_claim().err();
                if let Some(error) = failure.as_ref().filter(|_| failure != trouble) {
                    tracing::warn!("cannot send webhooks: {error}");
                }
                (next_claim, trouble) = (Instant::now() + CLAIM_EVERY, failure);
            }
            self.wake_couriers();
            thread::park_timeout(if self.turns.is_empty() { CLAIM_EVERY } else { WATCH_EVERY });
        }
        self.finish();
    }

    fn keep_and_claim(&mut self) -> Result<()> {
        self.turns.retain(|_, (_, courier)| !courier.is_finished());
        self.turns.values().try_for_each(|(turn, _)| turn.extend())?;
        // One endpoint's trouble must not keep the rest from being claimed.
        self.app.webhook_ids()?.into_iter().map(|id| self.claim(id)).fold(Ok(()), Result::and)
    }

    fn claim(&mut self, id: WebhookId) -> Result<()> {
        if self.turns.contains_key(&id) {
            return Ok(());
        }
        let extended = Mutex::new(Instant::now());
        let Some(outbox) = self.app.claim_webhook(id, TERM)? else { return Ok(()) };
        let turn = Arc::new(Turn { outbox, extended, stop: Stop::default() });
        let (held, reach, schedule) = (turn.clone(), self.reach.clone(), self.schedule.clone());
        let courier = spawn(move || {
            // After a failure the claim is left to run out, which spaces the attempts.
            let ended = Courier::new(&held, reach, schedule).and_then(Courier::run);
            match ended.and_then(|()| held.outbox.release()) {
                Err(error) if error.code != Code::LeaseLost => tracing::warn!("webhook {id} pauses: {error}"),
                _ => {}
            }
        })?;
        self.turns.insert(id, (turn, courier));
        Ok(())
    }

    /// A database that is away is reported by `keep_and_claim`.
    fn wake_couriers(&mut self) {
        if !self.turns.is_empty()
            && let Ok(end) = self.app.last_position()
            && end != self.end
        {
            self.end = end;
            self.turns.values().for_each(|(_, courier)| courier.thread().unpark());
        }
    }

    fn finish(self) {
        for (turn, courier) in self.turns.values() {
            turn.stop.0.store(true, Ordering::Relaxed);
            courier.thread().unpark();
        }
        let began = Instant::now();
        while began.elapsed() < GRACE && self.turns.values().any(|(_, courier)| !courier.is_finished()) {
            thread::sleep(WATCH_EVERY);
        }
    }
}

fn spawn(work: impl FnOnce() + Send + 'static) -> Result<JoinHandle<()>> {
    thread::Builder::new()
        .name("webhooks".to_owned())
        .spawn(work)
        .or_fail(Code::Unavailable, "cannot start a thread")
}
