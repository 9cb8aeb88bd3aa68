//! Stands between commands and a test's own server, and keeps all that passes.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::thread;

use graven_blocks::{Bytes, Packs, recover};
use graven_values::{Error, PackId, Result};

/// A request or an answer.
#[derive(Clone)]
pub struct Message {
    pub head: String,
    pub body: Vec<u8>,
}

pub struct Proxy {
    pub url: String,
    passed: Arc<Mutex<Vec<Message>>>,
}

impl Proxy {
    pub fn before(server: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy =
            Self { url: format!("http://{}", listener.local_addr().unwrap()), passed: Arc::default() };
        let (server, passed) = (server.trim_start_matches("http://").to_owned(), proxy.passed.clone());
        thread::spawn(move || {
            for near in listener.incoming().flatten() {
                let far = TcpStream::connect(&server).unwrap();
                for (from, to) in [(&near, &far), (&far, &near)] {
                    let (from, to, passed) =
                        (from.try_clone().unwrap(), to.try_clone().unwrap(), passed.clone());
                    thread::spawn(move || relay(from, to, &passed));
                }
            }
        });
        proxy
    }

    /// What has passed, in either direction, since the last call.
    pub fn take(&self) -> Vec<Message> {
        std::mem::take(&mut self.passed.lock().unwrap())
    }
}

/// A message is kept before it is passed on, so none can arrive unrecorded.
fn relay(from: TcpStream, mut to: TcpStream, passed: &Mutex<Vec<Message>>) {
    let mut from = BufReader::new(from);
    while let Some(message) = read(&mut from) {
        passed.lock().unwrap().push(message.clone());
        if to.write_all(&[message.head.as_bytes(), &message.body].concat()).is_err() {
            break;
        }
    }
    let _ = to.shutdown(std::net::Shutdown::Both);
}

fn read(from: &mut impl BufRead) -> Option<Message> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        from.read_line(&mut head).ok().filter(|read| *read > 0)?;
    }
    let lower = head.to_lowercase();
    assert!(!lower.contains("transfer-encoding:") && !lower.contains("content-encoding:"), "{head}");
    let length = lower.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = Vec::new();
    from.take(length.unwrap_or(0)).read_to_end(&mut body).ok()?;
    Some(Message { head, body })
}

/// The packs that were uploaded.
struct Uploads(BTreeMap<PackId, Bytes>);

impl Packs for Uploads {
    fn put(&self, _: PackId, _: Bytes) -> Result<()> {
        Err(Error::internal("a recording cannot be added to"))
    }

    fn read(&self, id: PackId, range: Range<u64>) -> Result<Bytes> {
        Ok(self.0[&id].slice(range.start as usize..range.end as usize))
    }

    fn size(&self, id: PackId) -> Result<u64> {
        Ok(self.0[&id].len() as u64)
    }
}

/// The content of every block of every pack that was uploaded, whether or not a tree names it.
pub fn uploaded_blocks(messages: &[Message]) -> Vec<Vec<u8>> {
    let pack = |message: &Message| {
        let id = message.head.strip_prefix("PUT /packs/")?.split(' ').next()?;
        Some((id.parse().unwrap(), Bytes::from(message.body.clone())))
    };
    let uploads = Uploads(messages.iter().filter_map(pack).collect());
    let mut blocks = Vec::new();
    recover(&uploads, &Vec::from_iter(uploads.0.keys().copied()), |block| blocks.push(block.to_vec()))
        .unwrap();
    blocks
}
