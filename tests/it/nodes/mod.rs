//! Several servers on one PostgreSQL, while they and it are killed.

mod followers;
mod writers;

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::Ordering::SeqCst;
use std::thread::{self, sleep};

use graven_app::LEASE;
use graven_testbed::Postgres;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use self::followers::{Receiver, Subscriber};
use self::writers::{Ends, Load};
use crate::home::{Home, column, wait_until};
use crate::server::Server;

const NODES: usize = 3;
const WRITERS: u64 = 4;

/// What a load balancer knows: the nodes that are up, and a token for all of them.
struct Cluster {
    urls: Mutex<BTreeMap<usize, String>>,
    token: String,
}

impl Cluster {
    fn any(&self, rng: &mut StdRng) -> String {
        let urls = self.urls.lock().unwrap();
        urls.values().nth(rng.random_range(0..urls.len())).unwrap().clone()
    }

    fn crash(&self, number: usize, node: &mut Server, meanwhile: impl FnOnce()) {
        self.urls.lock().unwrap().remove(&number);
        node.crash(meanwhile);
        self.urls.lock().unwrap().insert(number, node.url.clone());
    }
}

/// Each node is killed twice, and the database twice. The load must move on between any two of these.
fn wreak_havoc(
    cluster: &Cluster,
    nodes: &mut [Server],
    database: &mut Postgres,
    load: &Load,
    receiver: &Receiver,
) {
    let mut rng = StdRng::seed_from_u64(6);
    for _ in 0..2 {
        let delivered = receiver.events().len();
        wait_until("some node sends webhooks", || receiver.events().len() > delivered);
        for (number, node) in nodes.iter_mut().enumerate() {
            load.wait_for_more(rng.random_range(10..40));
            cluster.crash(number, node, || load.wait_for_more(10));
        }
        load.wait_for_more(rng.random_range(10..40));
        database.crash();
        nodes.iter().for_each(|node| node.wait_for_readiness("database unavailable"));
        database.recover();
        nodes.iter().for_each(|node| node.wait_for_readiness("ok"));
    }
    load.wait_for_more(20);
}

/// The position of each write's event, by the write's number.
fn writes_among(events: &[Value]) -> Vec<(u64, u64)> {
    let write =
        |event: &Value| Some((event["data"]["space"][0]["max"].as_u64()?, event["position"].as_u64()?));
    events.iter().filter_map(write).collect()
}

#[test]
fn three_nodes_lose_and_repeat_nothing_while_they_and_the_database_are_killed() {
    let (mut database, shared, receiver) = (Postgres::start(), Home::new(), Receiver::start());
    let url = database.database();
    let home = || {
        Home::new()
            .with("GRAVEN_DATABASE_URL", &url)
            .with("GRAVEN_BLOBS_URL", format!("file://{}", shared.path("blobs").display()))
            .with("GRAVEN_SECRET_KEY_FILE", shared.path("secret.key").display())
            .with("GRAVEN_WEBHOOK_ALLOW", "127.0.0.1/32")
            .with("GRAVEN_SIGNING_KEY_FILE", shared.path("signing-key").display())
    };
    let mut nodes = thread::scope(|scope| {
        [(); NODES].map(|()| scope.spawn(|| Server::start(home()))).map(|node| node.join().unwrap())
    });
    let admin = home();
    admin.json(&format!("webhook add {} --events SpaceDefined", receiver.url));
    let cluster = Cluster {
        urls: Mutex::new(nodes.iter().map(|node| node.url.clone()).enumerate().collect()),
        token: nodes[0].user("ci", "write").env["GRAVEN_TOKEN"].clone(),
    };

    let (load, subscriber) = (Load::default(), Subscriber::default());
    let log = thread::scope(|scope| {
        let _ends = Ends(&subscriber.ended);
        scope.spawn(|| subscriber.follow(&cluster));
        thread::scope(|writers| {
            let _ends = load.start(writers, &cluster, WRITERS);
            wreak_havoc(&cluster, &mut nodes, &mut database, &load, &receiver);
        });
        let log = admin.list("audit log");
        wait_until("the subscriber has it all", || subscriber.events.lock().unwrap().len() >= log.len());
        log
    });

    let written = writes_among(&log);
    assert_eq!(written, load.acknowledged());
    assert!(load.retries() > 0 && subscriber.subscriptions.load(SeqCst) > 1, "the faults hit nothing");
    let subscribed = subscriber.events.into_inner().unwrap();
    assert_eq!(column(&subscribed[..log.len()], "/position"), column(&log, "/position"));
    assert_eq!(writes_among(&subscribed), written);
    wait_until("the last write is delivered", || writes_among(&receiver.events()).last() == written.last());
    let mut delivered = writes_among(&receiver.events());
    // A node that dies before it notes a delivery leaves that one to be sent again.
    delivered.dedup();
    assert_eq!(delivered, written);
    for node in &nodes {
        let through = Home::new().with("GRAVEN_URL", &node.url).with("GRAVEN_TOKEN", &node.token);
        assert_eq!(through.json("audit verify")["ok"], true);
        assert_eq!(through.json("audit replay")["differences"], json!([]));
    }
}

#[test]
fn a_trial_outlives_a_database_outage_that_is_longer_than_its_lease() {
    let mut database = Postgres::start();
    let server = Server::start(Home::new().with("GRAVEN_DATABASE_URL", database.database()));
    // This token is checked without the database, so the outage shows inside GraphQL's answers.
    let home = Home::new().with("GRAVEN_URL", &server.url).with("GRAVEN_TOKEN", &server.token);
    let script = "touch ../began; while [ ! -e ../go ]; do sleep 0.1; done; report $x";
    home.study("s", script, "stop.trials = 1\n[space]\nx = { min = 0.0, max = 1.0 }");
    let tune = home.start("--json tune s.toml");
    wait_until("its trial runs", || home.path("began").exists());
    database.crash();
    home.write("go", "");
    sleep(LEASE);
    // The server looks for silent workers before this one can speak.
    tune.signal("STOP");
    database.recover();
    sleep(LEASE / 4);
    tune.signal("CONT");
    tune.wait().exited(0);
    assert_eq!(column(&home.trials("s"), "/attempt"), [1]);
}
