//! An endpoint on loopback that keeps what it is sent, and answers as its test says.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use serde::Serialize;
use serde_json::Value;

use crate::home::wait_until;

#[derive(Clone, Serialize)]
pub struct Request {
    pub path: String,
    pub headers: BTreeMap<String, String>,
    pub body: String,
}

impl Request {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }

    /// The name of the token whose event this is.
    pub fn name(&self) -> String {
        self.json()["data"]["stream"].as_str().unwrap().trim_start_matches("token/").to_owned()
    }
}

/// Gives a status and any headers, or nothing to leave the request hanging.
type Rule = Box<dyn FnMut(&Request) -> Option<String> + Send>;

pub struct Receiver {
    pub port: u16,
    state: Arc<Mutex<(Rule, Vec<Request>)>>,
}

impl Receiver {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let state = Arc::new(Mutex::new((Box::new(|_: &Request| Some("200 OK".to_owned())) as Rule, vec![])));
        let (port, shared) = (listener.local_addr().unwrap().port(), state.clone());
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (state, mut stream) = (shared.clone(), BufReader::new(stream));
                thread::spawn(move || {
                    while let Some(request) = read(&mut stream) {
                        let (rule, seen) = &mut *state.lock().unwrap();
                        if let Some(head) = rule(&request) {
                            let answer = format!("HTTP/1.1 {head}\r\ncontent-length: 0\r\n\r\n");
                            let _ = stream.get_mut().write_all(answer.as_bytes());
                        }
                        seen.push(request);
                    }
                });
            }
        });
        Self { port, state }
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/hook", self.port)
    }

    pub fn answer(&self, rule: impl FnMut(&Request) -> Option<String> + Send + 'static) {
        self.state.lock().unwrap().0 = Box::new(rule);
    }

    pub fn always(&self, head: &str) {
        let head = head.to_owned();
        self.answer(move |_| Some(head.clone()));
    }

    pub fn requests(&self) -> Vec<Request> {
        self.state.lock().unwrap().1.clone()
    }

    pub fn names(&self) -> Vec<String> {
        self.requests().iter().map(Request::name).collect()
    }

    /// The names so far, once the latest is this one.
    #[track_caller]
    pub fn until(&self, name: &str) -> Vec<String> {
        wait_until(&format!("{name} arrives"), || self.names().last().is_some_and(|last| last == name));
        self.names()
    }
}

fn read(stream: &mut BufReader<TcpStream>) -> Option<Request> {
    let mut lines = stream.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let path = lines.next()?.split(' ').nth(1)?.to_owned();
    let header =
        |line: String| line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.to_owned()));
    let headers: BTreeMap<_, _> = lines.filter_map(header).collect();
    let mut body = vec![0; headers.get("content-length")?.parse().ok()?];
    stream.read_exact(&mut body).ok()?;
    Some(Request { path, headers, body: String::from_utf8(body).ok()? })
}
