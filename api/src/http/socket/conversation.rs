//! The messages of `graphql-transport-ws`: https://github.com/enisdenjo/graphql-ws/blob/master/PROTOCOL.md
//!
//! async-graphql's own loop has neither the `error` message nor the protocol's close codes, and lets
//! one busy subscription starve the others.

use std::collections::HashMap;
use std::convert::Infallible;
use std::time::Duration;

use axum::extract::ws::{Message, WebSocket};
use futures::stream::{AbortHandle, SelectAll, abortable};
use futures::{SinkExt, StreamExt};
use graven_values::Error;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Close;
use super::dialect::{Dialect, complete};
use super::operation::{Batch, Member};
use crate::graphql::failure;

const MAX_OPERATIONS: usize = 100;
/// Keeps proxies from dropping a quiet socket, and lets TCP find a peer that has vanished.
const PING_EVERY: Duration = Duration::from_secs(20);

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Incoming {
    ConnectionInit {
        #[serde(default)]
        payload: Value,
    },
    #[serde(alias = "start")]
    Subscribe {
        id: String,
        payload: Box<async_graphql::Request>,
    },
    #[serde(alias = "stop")]
    Complete {
        id: String,
    },
    ConnectionTerminate {},
    Ping {},
    Pong {},
}

pub async fn converse(socket: &mut WebSocket, member: Member) -> Result<Infallible, Close> {
    let (mut running, mut batches) = (HashMap::<String, AbortHandle>::new(), SelectAll::new());
    let mut pings = tokio::time::interval_at(tokio::time::Instant::now() + PING_EVERY, PING_EVERY);
    loop {
        tokio::select! {
            incoming = receive(socket) => match incoming? {
                Incoming::ConnectionInit { .. } => return Err(Close::new(4429, "connection_init came twice")),
                Incoming::Subscribe { id, .. } if running.contains_key(&id) => {
                    return Err(Close::new(4409, format!("the id {id} is in use")));
                }
                Incoming::Subscribe { id, .. } if running.len() >= MAX_OPERATIONS => {
                    let error = Error::invalid(format!("a socket runs at most {MAX_OPERATIONS} operations at once"));
                    send(socket, [member.dialect.error(&id, &failure(error))]).await?;
                }
                Incoming::Subscribe { id, payload } => {
                    let (operation, handle) = abortable(member.start(id.clone(), *payload));
                    running.insert(id, handle);
                    batches.push(operation);
                }
                Incoming::Complete { id } => {
                    let stopped = running.remove(&id).inspect(AbortHandle::abort).is_some();
                    send(socket, (stopped && member.dialect == Dialect::Older).then(|| complete(&id))).await?;
                }
                Incoming::ConnectionTerminate {} => return Err(Close::new(1000, "")),
                Incoming::Ping {} => send(socket, [json!({"type": "pong"}).to_string()]).await?,
                Incoming::Pong {} => {}
            },
            Some(Batch { messages, ends }) = batches.next() => {
                if let Some(id) = ends {
                    running.remove(&id);
                }
                send(socket, messages).await?;
            }
            _ = pings.tick() => socket.send(Message::Ping(Default::default())).await.map_err(broken)?,
        }
    }
}

/// Safe to cancel.
pub async fn receive(socket: &mut WebSocket) -> Result<Incoming, Close> {
    loop {
        match socket.recv().await.transpose().map_err(broken)? {
            None | Some(Message::Close(_)) => return Err(Close::new(1000, "")),
            Some(Message::Ping(_) | Message::Pong(_)) => {}
            Some(message) => {
                return serde_json::from_slice(&message.into_data()).map_err(|error| Close::new(4400, error));
            }
        }
    }
}

/// Waits for a slow reader, which in turn holds up its operations.
pub async fn send(socket: &mut WebSocket, messages: impl IntoIterator<Item = String>) -> Result<(), Close> {
    for message in messages {
        socket.feed(Message::text(message)).await.map_err(broken)?;
    }
    socket.flush().await.map_err(broken)
}

/// A peer that can still hear this has sent a frame that is malformed or too large.
fn broken(error: axum::Error) -> Close {
    Close::new(4400, error)
}
