//! One operation on a socket. Resolvers block, so it is polled on a thread that may; but a
//! subscription that waits for events, or for its reader, holds no thread.

use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

use async_graphql::parser::types::OperationType;
use async_graphql::{Request, Response};
use futures::stream::{self, BoxStream, StreamExt};
use graven_app::{Principal, Tip};
use tokio::sync::{Notify, watch};

use super::dialect::{Dialect, complete};
use crate::graphql::{failure, operation_type, refusal};
use crate::http::Shared;
use crate::http::reply::blocking;
use crate::http::sign_in::Caller;

const BATCH_BYTES: usize = 64 << 10;

/// Whoever has signed in on a socket.
#[derive(Clone)]
pub struct Member {
    pub shared: Arc<Shared>,
    pub caller: Caller,
    pub principal: Principal,
    pub dialect: Dialect,
    pub tip: watch::Receiver<Tip>,
}

pub struct Batch {
    pub messages: Vec<String>,
    /// The operation's id, if these are its last messages.
    pub ends: Option<String>,
}

/// `Err` ends the operation with the protocol's `error` message.
type Outcomes = BoxStream<'static, Result<Response, Response>>;

impl Member {
    pub fn start(&self, id: String, request: Request) -> BoxStream<'static, Batch> {
        let member = self.clone();
        let outcomes = stream::once(async move { member.run(request) }).flatten().boxed();
        let operation = Operation { id, dialect: self.dialect, outcomes, woken: Arc::default() };
        stream::unfold(Some(operation), |operation| async { Some(operation?.next().await) }).boxed()
    }

    #[allow(clippy::result_large_err, reason = "either side is a response")]
    fn run(self, mut request: Request) -> Outcomes {
        let Self { shared, caller, principal, tip, .. } = self;
        if operation_type(&mut request) == Some(OperationType::Subscription) {
            let responses = shared.api.subscribe(shared.session(principal), request, tip);
            return responses
                .map(|response| if response.is_ok() { Ok(response) } else { Err(response) })
                .boxed();
        }
        // The token is checked again, as for each request over HTTP.
        let execute = |principal| shared.api.execute(shared.session(principal), request);
        let response = caller.principal(&shared).map_or_else(failure, execute);
        stream::iter([if refusal(&response).is_none() { Ok(response) } else { Err(response) }]).boxed()
    }
}

struct Operation {
    id: String,
    dialect: Dialect,
    outcomes: Outcomes,
    woken: Arc<Woken>,
}

#[derive(Default)]
struct Woken(Notify);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.notify_one();
    }
}

impl Operation {
    /// The next messages, and the operation if it goes on.
    async fn next(mut self) -> (Batch, Option<Self>) {
        loop {
            let (id, dialect) = (self.id.clone(), self.dialect);
            match blocking(move || Ok((self.ready(), self))).await {
                Err(refusal) => {
                    return (
                        Batch { messages: vec![dialect.error(&id, &failure(refusal.0))], ends: Some(id) },
                        None,
                    );
                }
                Ok((batch, _)) if batch.ends.is_some() => return (batch, None),
                Ok((batch, operation)) if !batch.messages.is_empty() => return (batch, Some(operation)),
                Ok((_, operation)) => self = operation,
            }
            self.woken.0.notified().await;
        }
    }

    /// Blocks.
    fn ready(&mut self) -> Batch {
        let (id, waker) = (&self.id, Waker::from(self.woken.clone()));
        let (mut batch, mut bytes) = (Batch { messages: vec![], ends: None }, 0);
        while bytes < BATCH_BYTES && batch.ends.is_none() {
            let (message, last) = match self.outcomes.poll_next_unpin(&mut Context::from_waker(&waker)) {
                Poll::Pending => break,
                Poll::Ready(None) => (complete(id), true),
                Poll::Ready(Some(Err(response))) => (self.dialect.error(id, &response), true),
                Poll::Ready(Some(Ok(response))) => (self.dialect.next(id, response), false),
            };
            bytes += message.len();
            batch.messages.push(message);
            batch.ends = last.then(|| id.clone());
        }
        batch
    }
}
