//! A bare `graphql-transport-ws` client, which shows every message and close code.

use std::net::TcpStream;
use std::time::Duration;

use serde_json::{Value, json};
use tungstenite::{ClientRequestBuilder, HandshakeError, Message, WebSocket};

use crate::server::Server;

pub struct Socket(WebSocket<TcpStream>);

impl Socket {
    /// The error is the status that refused the upgrade.
    pub fn open(server: &Server, headers: &[(&str, &str)]) -> Result<Self, u16> {
        let address = server.url.trim_start_matches("http://");
        let stream = TcpStream::connect(address).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(90))).unwrap();
        let request = ClientRequestBuilder::new(format!("ws://{address}/graphql").parse().unwrap())
            .with_sub_protocol("graphql-transport-ws");
        let request =
            headers.iter().fold(request, |request, (name, value)| request.with_header(*name, *value));
        match tungstenite::client(request, stream) {
            Ok((socket, _)) => Ok(Self(socket)),
            Err(HandshakeError::Failure(tungstenite::Error::Http(answer))) => Err(answer.status().as_u16()),
            Err(error) => panic!("{error}"),
        }
    }

    pub fn greeting(server: &Server, payload: Value) -> Self {
        let mut socket = Self::open(server, &[]).unwrap();
        socket.send(json!({"type": "connection_init", "payload": payload}));
        socket
    }

    pub fn signed_in(server: &Server, token: &str) -> Self {
        let mut socket = Self::greeting(server, json!({"token": token}));
        assert_eq!(socket.next()["type"], "connection_ack");
        socket
    }

    pub fn send(&mut self, message: Value) {
        // The server may hang up on a message before it has all been sent; the next read shows why.
        let _ = self.0.send(Message::text(message.to_string()));
    }

    pub fn start(&mut self, id: &str, query: &str) {
        self.send(json!({"type": "subscribe", "id": id, "payload": {"query": query}}));
    }

    /// The next message, or `{"closed": CODE}`. A server that only pings fails the test.
    #[track_caller]
    pub fn next(&mut self) -> Value {
        for _ in 0..4 {
            match self.0.read().unwrap() {
                Message::Text(text) => return serde_json::from_str(&text).unwrap(),
                Message::Close(frame) => return json!({"closed": frame.map(|frame| u16::from(frame.code))}),
                _ => {}
            }
        }
        panic!("no message came");
    }

    /// The positions of the next events.
    #[track_caller]
    pub fn positions(&mut self, count: usize) -> Vec<u64> {
        let position = |message: Value| {
            message["payload"]["data"]["events"]["position"].as_u64().unwrap_or_else(|| panic!("{message}"))
        };
        (0..count).map(|_| position(self.next())).collect()
    }
}
