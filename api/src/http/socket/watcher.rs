//! Notices new events, whichever process wrote them, once for all the sockets of a node. It polls:
//! PostgreSQL's NOTIFY makes all writers queue, and SQLite has nothing of the kind.

use std::sync::{Arc, Once};
use std::time::Duration;

use graven_app::{App, Tip};
use tokio::sync::{Notify, watch};

use crate::http::reply::blocking;

const LOOK_EVERY: Duration = Duration::from_millis(20);
const RETRY_EVERY: Duration = Duration::from_millis(200);

pub struct Watcher {
    tip: watch::Sender<Tip>,
    wanted: Arc<Notify>,
    started: Once,
}

impl Default for Watcher {
    fn default() -> Self {
        Self { tip: watch::Sender::default(), wanted: Arc::default(), started: Once::new() }
    }
}

impl Watcher {
    /// The log is watched for as long as a receiver lives.
    pub fn listen(&self, app: &Arc<App>) -> watch::Receiver<Tip> {
        let tip = self.tip.subscribe();
        self.started
            .call_once(|| drop(tokio::spawn(look(app.clone(), self.tip.clone(), self.wanted.clone()))));
        self.wanted.notify_one();
        tip
    }
}

async fn look(app: Arc<App>, tip: watch::Sender<Tip>, wanted: Arc<Notify>) {
    let mut failing = false;
    loop {
        while tip.is_closed() {
            wanted.notified().await;
        }
        let (app, known) = (app.clone(), *tip.borrow());
        let found = blocking(move || app.tip(known)).await;
        match &found {
            Ok(now) if *now != known => tip.send_modify(|tip| *tip = *now),
            Err(refusal) if !failing => tracing::warn!("cannot watch the log: {}", refusal.0),
            _ => {}
        }
        failing = found.is_err();
        tokio::time::sleep(if failing { RETRY_EVERY } else { LOOK_EVERY }).await;
    }
}
