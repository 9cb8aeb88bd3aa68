//! Writers that try one node after another, with the same key, until a write is acknowledged.

use std::sync::Mutex;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::thread::{Scope, sleep};
use std::time::{Duration, Instant};

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use reqwest::blocking::Client;
use serde_json::{Value, json};

use super::Cluster;
use crate::home::wait_until;
use crate::serving::http;

const DEFINE: &str = "mutation($name: String!, $parameters: JSON!, $key: String) {
    defineSpace(name: $name, parameters: $parameters, options: { idempotencyKey: $key }) { position } }";

#[derive(Default)]
pub struct Load {
    ended: AtomicBool,
    writes: AtomicU64,
    retries: AtomicU64,
    /// Each write's number, and the position that it was given.
    acknowledged: Mutex<Vec<(u64, u64)>>,
}

/// Sets the flag when dropped, so that a failed test leaves no thread running.
pub struct Ends<'a>(pub &'a AtomicBool);

impl Drop for Ends<'_> {
    fn drop(&mut self) {
        self.0.store(true, SeqCst);
    }
}

impl Load {
    pub fn start<'a>(&'a self, scope: &'a Scope<'a, '_>, cluster: &'a Cluster, writers: u64) -> Ends<'a> {
        for seed in 0..writers {
            scope.spawn(move || self.keep_writing(cluster, StdRng::seed_from_u64(seed)));
        }
        Ends(&self.ended)
    }

    pub fn wait_for_more(&self, writes: usize) {
        let count = || self.acknowledged.lock().unwrap().len();
        let goal = count() + writes;
        wait_until("more writes are acknowledged", || count() >= goal);
    }

    /// In the order of their positions.
    pub fn acknowledged(&self) -> Vec<(u64, u64)> {
        let mut writes = self.acknowledged.lock().unwrap().clone();
        writes.sort_by_key(|(_, position)| *position);
        writes
    }

    pub fn retries(&self) -> u64 {
        self.retries.load(SeqCst)
    }

    fn keep_writing(&self, cluster: &Cluster, mut rng: StdRng) {
        let (http, mut before) = (http(), None);
        while !self.ended.load(SeqCst) {
            let number = self.writes.fetch_add(1, SeqCst) + 1;
            let position = self.write(&http, cluster, number, &mut rng);
            self.acknowledged.lock().unwrap().push((number, position));
            // As if an earlier answer had been lost: few kills fall between a commit and its answer.
            if let Some((number, position)) = before.replace((number, position))
                && rng.random_bool(0.2)
            {
                assert_eq!(self.write(&http, cluster, number, &mut rng), position);
            }
        }
    }

    /// All writers redefine the same two spaces, so a write that took effect twice would leave two events.
    fn write(&self, http: &Client, cluster: &Cluster, number: u64, rng: &mut StdRng) -> u64 {
        let parameters = json!([{"name": "x", "type": "int", "min": 0, "max": number}]);
        let variables =
            json!({"name": format!("s{}", number % 2), "parameters": parameters, "key": number.to_string()});
        let (request, began) = (json!({"query": DEFINE, "variables": variables}), Instant::now());
        loop {
            let post = http.post(format!("{}/graphql", cluster.any(rng))).bearer_auth(&cluster.token);
            if let Ok(answer) = post.json(&request).send().and_then(|answer| answer.json::<Value>()) {
                match answer["data"]["defineSpace"]["position"].as_u64() {
                    Some(position) => return position,
                    None => assert_eq!(answer["errors"][0]["extensions"]["code"], "UNAVAILABLE", "{answer}"),
                }
            }
            assert!(began.elapsed() < Duration::from_secs(90), "no node took write {number}");
            self.retries.fetch_add(1, SeqCst);
            sleep(Duration::from_millis(50));
        }
    }
}
