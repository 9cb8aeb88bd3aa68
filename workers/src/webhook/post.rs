//! One signed request, as the Standard Webhooks specification has it.

use std::error::Error as Cause;
use std::io::{self, Read};
use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use graven_app::webhook::{Endpoint, Reach};
use graven_domain::Record;
use graven_values::{Code, Error, OrFail, Result, WebhookId};
use jiff::Timestamp;
use reqwest::blocking::{Client, Response};
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::redirect::Policy;
use reqwest::{StatusCode, Url};
use serde_json::json;
use standardwebhooks::{HEADER_WEBHOOK_ID, HEADER_WEBHOOK_SIGNATURE, HEADER_WEBHOOK_TIMESTAMP, Webhook};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// For the whole exchange, with the answer's body.
const TIMEOUT: Duration = Duration::from_secs(15);
const MAX_ANSWER_BYTES: u64 = 64 << 10;

pub struct Answer {
    pub status: StatusCode,
    pub retry_after: Option<Duration>,
}

impl Answer {
    pub fn refusal(&self) -> Option<Error> {
        let error = Error::new(Code::Rejected, format!("the endpoint answered {}", self.status));
        match self.status {
            status if status.is_success() => None,
            status if status.is_redirection() => {
                Some(error.hint("redirects are not followed, so add a webhook with the final URL"))
            }
            _ => Some(error),
        }
    }
}

/// One endpoint's connection.
pub struct Post {
    http: Client,
    reach: Reach,
}

impl Post {
    pub fn new(reach: Reach) -> Result<Self> {
        graven_app::install_tls();
        let http = Client::builder()
            .no_proxy()
            .redirect(Policy::none())
            .dns_resolver(Arc::new(Resolver(reach.clone())))
            .connect_timeout(CONNECT_TIMEOUT)
            .user_agent(concat!("graven/", env!("CARGO_PKG_VERSION")))
            .build();
        Ok(Self { http: http.map_err(explain)?, reach })
    }

    pub fn send(&self, webhook: WebhookId, endpoint: &Endpoint, record: &Record) -> Result<Answer> {
        let url = Url::parse(&endpoint.url).or_fail(Code::Corrupt, "cannot read the webhook's URL")?;
        // An address in the URL never reaches the resolver.
        self.reach.check_literal(&url)?;
        let (id, now, body) = (format!("msg_{webhook}_{}", record.position), Timestamp::now(), body(record));
        let sign = |secret| Webhook::new(secret)?.sign(&id, now.as_second(), body.as_bytes());
        let signatures: Result<Vec<_>, _> = endpoint.secrets(now).map(sign).collect();
        let request = (self.http.post(url).timeout(TIMEOUT))
            .header(CONTENT_TYPE, "application/json")
            .header(HEADER_WEBHOOK_ID, &id)
            .header(HEADER_WEBHOOK_TIMESTAMP, now.as_second())
            .header(HEADER_WEBHOOK_SIGNATURE, signatures.or_fail(Code::Internal, "cannot sign")?.join(" "));
        let response = request.body(body).send().map_err(explain)?;
        let answer = Answer { status: response.status(), retry_after: retry_after(&response) };
        // Read only so that the connection can be used again. The status alone counts.
        let _ = io::copy(&mut response.take(MAX_ANSWER_BYTES), &mut io::sink());
        Ok(answer)
    }
}

fn body(record: &Record) -> String {
    let Record { position, stream, version, kind, schema, time, actor, correlation, causation, data, .. } =
        record;
    let event = json!({
        "position": position, "stream": stream, "version": version, "schema": schema, "actor": actor,
        "correlation": correlation, "causation": causation, "data": data,
    });
    json!({"type": kind, "timestamp": time, "data": event}).to_string()
}

/// Seconds or a date, by RFC 9110.
fn retry_after(response: &Response) -> Option<Duration> {
    let text = response.headers().get(RETRY_AFTER)?.to_str().ok()?;
    text.parse().map(Duration::from_secs).ok().or_else(|| {
        let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok()?;
        date.duration_since(Timestamp::now()).try_into().ok()
    })
}

/// The innermost cause, which says most. The URL is left out.
fn explain(error: reqwest::Error) -> Error {
    if error.is_timeout() {
        return Error::unavailable("the endpoint did not answer in time");
    }
    let error = error.without_url();
    let mut cause: &(dyn Cause + 'static) = &error;
    while let Some(deeper) = cause.source() {
        cause = deeper;
    }
    let ours = cause.downcast_ref::<Error>().cloned();
    ours.unwrap_or_else(|| Error::unavailable(format!("cannot reach the endpoint: {cause}")))
}

/// The client connects to the addresses that this returns, so none can change after its check.
struct Resolver(Reach);

impl Resolver {
    fn permitted(&self, host: &str) -> Result<Vec<SocketAddr>> {
        let found =
            (host, 0).to_socket_addrs().or_fail(Code::Unavailable, format_args!("cannot find {host}"))?;
        let (permitted, refused): (Vec<_>, Vec<_>) = found.partition(|one| self.0.check(one.ip()).is_ok());
        match refused.iter().min() {
            Some(one) if permitted.is_empty() => self.0.check(one.ip()).map(|()| permitted),
            _ => Ok(permitted),
        }
    }
}

impl Resolve for Resolver {
    /// Blocks the client's thread, which serves this endpoint alone.
    fn resolve(&self, name: Name) -> Resolving {
        let found = self.permitted(name.as_str());
        Box::pin(async move { Ok(Box::new(found?.into_iter()) as Addrs) })
    }
}
