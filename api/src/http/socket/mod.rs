//! GraphQL over WebSocket: a socket's life, from signing in to closing.

mod conversation;
mod dialect;
mod operation;
mod watcher;

use std::sync::Arc;
use std::time::Duration;

use axum::extract::ws::{CloseFrame, Message, WebSocket, WebSocketUpgrade};
use axum::response::{IntoResponse, Response};
use graven_values::{Code, Error};
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use self::conversation::{Incoming, converse, receive, send};
use self::dialect::Dialect;
use self::operation::Member;
use self::watcher::Watcher;
use super::Shared;
use super::reply::Refusal;
use super::sign_in::{Caller, bearer};

const MAX_MESSAGE_BYTES: usize = 1 << 20;
const SIGN_IN_WITHIN: Duration = Duration::from_secs(5);
const CLOSE_WITHIN: Duration = Duration::from_secs(1);
const RETRY_EVERY: Duration = Duration::from_millis(200);
/// What a close frame has room for.
const MAX_REASON_BYTES: usize = 123;

/// What the sockets of one node share.
#[derive(Default)]
pub struct Sockets {
    watcher: Watcher,
    /// Each open socket holds a receiver.
    stopping: watch::Sender<bool>,
}

impl Sockets {
    /// Tells every client that the server is going away, and waits until they have been told.
    pub async fn close(&self) {
        self.stopping.send_replace(true);
        let _ = timeout(2 * CLOSE_WITHIN, self.stopping.closed()).await;
    }
}

/// Why a socket ends: a close code of RFC 6455 or of the protocol, and a reason.
struct Close(u16, String);

impl Close {
    fn new(code: u16, reason: impl ToString) -> Self {
        Self(code, reason.to_string())
    }
}

impl From<Error> for Close {
    fn from(error: Error) -> Self {
        let code = match error.code {
            Code::Unauthenticated | Code::Forbidden => 4403,
            Code::Unavailable => 1013,
            _ => 4500,
        };
        Self(code, error.message)
    }
}

pub fn accept(shared: Arc<Shared>, caller: Caller, upgrade: WebSocketUpgrade) -> Response {
    let offered = |dialect: &Dialect| upgrade.requested_protocols().any(|name| name == dialect.name());
    let Some(dialect) = Dialect::PREFERRED.into_iter().find(offered) else {
        let error =
            Error::invalid(format!("the socket must use the subprotocol {}", Dialect::Current.name()));
        return Refusal(error).into_response();
    };
    let upgrade = upgrade
        .protocols([dialect.name()])
        .max_message_size(MAX_MESSAGE_BYTES)
        .max_frame_size(MAX_MESSAGE_BYTES);
    upgrade.on_upgrade(async move |mut socket| {
        let mut stopping = shared.sockets.stopping.subscribe();
        let Close(code, mut reason) = tokio::select! {
            Err(close) = serve(&shared, caller, dialect, &mut socket) => close,
            _ = stopping.wait_for(|stopping| *stopping) => Close::new(1001, "the server is stopping"),
        };
        reason.truncate(reason.floor_char_boundary(MAX_REASON_BYTES));
        let farewell = async {
            let _ = socket.send(Message::Close(Some(CloseFrame { code, reason: reason.into() }))).await;
            // Hanging up on unread input resets the connection, which can lose the close frame.
            while let Some(Ok(_)) = socket.recv().await {}
        };
        let _ = timeout(CLOSE_WITHIN, farewell).await;
    })
}

async fn serve(
    shared: &Arc<Shared>,
    mut caller: Caller,
    dialect: Dialect,
    socket: &mut WebSocket,
) -> Result<std::convert::Infallible, Close> {
    let payload = timeout(SIGN_IN_WITHIN, greeting(socket)).await;
    let payload = payload.map_err(|_| Close::new(4408, "connection_init did not come in time"))??;
    caller.token = token_in(&payload).map(graven_app::Secret::presented).or(caller.token);
    let principal = caller.sign_in(shared).await.map_err(|denial| match denial.retry_after {
        Some(_) => Close(4429, denial.error.message),
        None => denial.error.into(),
    })?;
    send(socket, [json!({"type": "connection_ack"}).to_string()]).await?;

    let mut tip = shared.sockets.watcher.listen(&shared.app);
    let member =
        Member { shared: shared.clone(), caller: caller.clone(), principal, dialect, tip: tip.clone() };
    let mut conversation = std::pin::pin!(converse(socket, member));
    let mut checked = Default::default();
    loop {
        // The conversation stands still while the token is in doubt.
        checked = tokio::select! {
            biased;
            Ok(revoked) = async { tip.wait_for(|tip| tip.revoked != checked).await.map(|tip| tip.revoked) } => revoked,
            ended = &mut conversation => return ended,
        };
        while let Err(error) = caller.identify(shared).await {
            if error.code != Code::Unavailable {
                return Err(error.into());
            }
            sleep(RETRY_EVERY).await;
        }
    }
}

/// The payload of `connection_init`.
async fn greeting(socket: &mut WebSocket) -> Result<Value, Close> {
    loop {
        match receive(socket).await? {
            Incoming::ConnectionInit { payload } => return Ok(payload),
            Incoming::Ping {} => send(socket, [json!({"type": "pong"}).to_string()]).await?,
            Incoming::Pong {} => {}
            _ => return Err(Close::new(4401, "send connection_init first")),
        }
    }
}

/// The protocol leaves this open, so clients differ.
fn token_in(payload: &Value) -> Option<&str> {
    let places =
        ["/Authorization", "/authorization", "/token", "/headers/Authorization", "/headers/authorization"];
    let value = places.into_iter().find_map(|place| payload.pointer(place)?.as_str())?;
    Some(bearer(value).unwrap_or(value.trim()))
}
