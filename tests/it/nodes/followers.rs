//! The two ways to follow the log from outside: a subscription, and a webhook's receiver.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{io, thread};

use rand::SeedableRng;
use rand::rngs::StdRng;
use serde_json::{Value, json};
use tungstenite::{ClientRequestBuilder, Message};

use super::Cluster;

#[derive(Default)]
pub struct Subscriber {
    pub ended: AtomicBool,
    pub events: Mutex<Vec<Value>>,
    pub subscriptions: AtomicUsize,
}

impl Subscriber {
    /// Whenever its subscription ends, it goes to any node and asks for what follows its last event.
    pub fn follow(&self, cluster: &Cluster) {
        let mut rng = StdRng::seed_from_u64(100);
        while !self.ended.load(SeqCst) {
            let _broken = self.subscribe(&cluster.any(&mut rng), &cluster.token);
            thread::sleep(Duration::from_millis(50));
        }
    }

    fn subscribe(&self, url: &str, token: &str) -> Result<(), Box<dyn std::error::Error>> {
        let address = url.trim_start_matches("http://");
        let request = ClientRequestBuilder::new(format!("ws://{address}/graphql").parse()?);
        let (mut socket, _) = tungstenite::client(
            request.with_sub_protocol("graphql-transport-ws"),
            TcpStream::connect(address)?,
        )?;
        let text = |message: Value| Message::text(message.to_string());
        socket.send(text(
            json!({"type": "connection_init", "payload": {"Authorization": format!("Bearer {token}")}}),
        ))?;
        socket.get_ref().set_read_timeout(Some(Duration::from_millis(100)))?;
        while !self.ended.load(SeqCst) {
            let mut message: Value = match socket.read() {
                Ok(Message::Text(message)) => serde_json::from_str(&message)?,
                Err(tungstenite::Error::Io(cause)) if cause.kind() == io::ErrorKind::WouldBlock => continue,
                other => other.map(|_| json!({"type": "ping"}))?,
            };
            let mut events = self.events.lock().unwrap();
            match (message["payload"]["data"]["events"].take(), message["type"].as_str()) {
                (event @ Value::Object(_), _) => events.push(event),
                (_, Some("connection_ack")) => {
                    let after = events.last().map_or(json!(0), |event| event["position"].clone());
                    let query = format!("subscription {{ events(after: {after}) {{ position data }} }}");
                    socket
                        .send(text(json!({"id": "1", "type": "subscribe", "payload": {"query": query}})))?;
                    self.subscriptions.fetch_add(1, SeqCst);
                }
                (_, Some("ping")) => {}
                _ => break,
            }
        }
        Ok(())
    }
}

pub struct Receiver {
    pub url: String,
    events: Arc<Mutex<Vec<Value>>>,
}

impl Receiver {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let receiver =
            Self { url: format!("http://{}/", listener.local_addr().unwrap()), events: Arc::default() };
        let events = receiver.events.clone();
        thread::spawn(move || listener.incoming().for_each(|stream| drop(receive(stream, &events))));
        receiver
    }

    pub fn events(&self) -> Vec<Value> {
        self.events.lock().unwrap().clone()
    }
}

/// Fails if the sender dies in the middle.
fn receive(stream: io::Result<TcpStream>, events: &Mutex<Vec<Value>>) -> io::Result<()> {
    let (mut stream, mut length) = (BufReader::new(stream?), 0);
    for line in stream.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()) {
        length = line.strip_prefix("content-length: ").and_then(|bytes| bytes.parse().ok()).unwrap_or(length);
    }
    let mut body: Value = serde_json::from_reader(stream.by_ref().take(length))?;
    events.lock().unwrap().push(body["data"].take());
    stream.get_mut().write_all(b"HTTP/1.1 204 No Content\r\nconnection: close\r\n\r\n")
}
