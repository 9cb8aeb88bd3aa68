//! The road to a server.

use std::net::IpAddr;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use graven_blocks::{Bytes, Packs};
use graven_values::{Code, Error, OrFail, PackId, Result};
use reqwest::blocking::{Client, RequestBuilder};
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use reqwest::{StatusCode, Url};
use serde_json::{Value, json};

use crate::Lock;
use crate::memory::Memory;
use crate::wire::first_error;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// Long enough to verify or replay a large log.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(1800);
/// How long a server that has answered before may be away, as for a restart.
const PATIENCE: Duration = Duration::from_secs(30);
/// How long a command that has ended waits to learn where its writes left the log.
const LAST_LOOK: Duration = Duration::from_secs(2);
const RETRY_EVERY: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, PartialEq)]
pub enum Retry {
    Never,
    WhileAway,
}

pub struct Remote {
    http: Client,
    base: String,
    reached: AtomicBool,
    pub memory: Memory,
    remembers: bool,
    checked: Lock<bool>,
    wrote: AtomicBool,
}

impl Remote {
    pub fn new(url: &str, token: Option<&str>) -> Result<Self> {
        let plain = |url: &Url| {
            ["http", "https"].contains(&url.scheme()) && url.username().is_empty() && url.password().is_none()
        };
        // The text is not shown, since it may hold a password.
        let mut url = Url::parse(url).ok().filter(plain).ok_or_else(|| {
            Error::invalid("the server's URL is not valid")
                .hint("write it as http://127.0.0.1:7433, with no user or password")
        })?;
        let mut headers = HeaderMap::new();
        if let Some(token) = token {
            let value = HeaderValue::try_from(format!("Bearer {}", token.trim()));
            let mut value = value.or_fail(Code::InvalidInput, "GRAVEN_TOKEN is not a token")?;
            value.set_sensitive(true);
            headers.insert(AUTHORIZATION, value);
        }
        graven_app::install_tls();
        let mut http = Client::builder().default_headers(headers).redirect(reqwest::redirect::Policy::none());
        if url.scheme() == "http" {
            // Spares every command the loading of the system's certificates.
            http = http.tls_certs_only([]);
        }
        let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let on_loopback = host == "localhost" || host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback());
        if on_loopback {
            http = http.no_proxy();
        }
        let http = http.connect_timeout(CONNECT_TIMEOUT).timeout(ANSWER_TIMEOUT).build();
        // A pasted sign-in link has its token in the fragment, which must not reach a message.
        url.set_fragment(None);
        let base = url.as_str().trim_end_matches('/').trim_end_matches("/graphql").to_owned();
        Ok(Self {
            http: http.or_fail(Code::Unavailable, "cannot set up HTTP")?,
            memory: Memory::new(&base, on_loopback),
            base,
            remembers: false,
            checked: Lock::new(false),
            wrote: AtomicBool::new(false),
            reached: AtomicBool::new(false),
        })
    }

    pub fn remembering(mut self) -> Self {
        self.remembers = true;
        self
    }

    pub fn graphql(&self, request: &Value, retry: Retry) -> Result<Value> {
        self.check_log_once(retry)?;
        let may_write = request["query"].as_str().is_some_and(|query| query.contains("mutation"));
        self.wrote.fetch_or(may_write, Ordering::Relaxed);
        self.post(request, retry, ANSWER_TIMEOUT)
    }

    /// Nothing else is sent until the log has passed its check.
    fn check_log_once(&self, retry: Retry) -> Result<()> {
        let mut checked = self.checked.lock();
        if self.remembers && !*checked {
            self.memory.check(|request| self.post(request, retry, ANSWER_TIMEOUT))?;
            *checked = true;
        }
        Ok(())
    }

    fn post(&self, request: &Value, retry: Retry, timeout: Duration) -> Result<Value> {
        let post = || self.http.post(format!("{}/graphql", self.base)).json(request).timeout(timeout);
        // A database that goes away during a request shows as an error in a successful answer.
        self.call_and_read(retry, post, |body| {
            let answer = self.json(&body)?;
            first_error(&answer).filter(|error| error.code == Code::Unavailable).map_or(Ok(answer), Err)
        })
    }

    fn call(&self, retry: Retry, request: impl Fn() -> RequestBuilder) -> Result<Bytes> {
        self.check_log_once(retry)?;
        self.call_and_read(retry, request, Ok)
    }

    fn call_and_read<T>(
        &self,
        retry: Retry,
        request: impl Fn() -> RequestBuilder,
        read: impl Fn(Bytes) -> Result<T>,
    ) -> Result<T> {
        let began = Instant::now();
        loop {
            let answer = request().send().and_then(|response| Ok((response.status(), response.bytes()?)));
            let error = match answer {
                Ok((status, body)) if status.is_success() => match read(body) {
                    Ok(answer) => {
                        self.reached.store(true, Ordering::Relaxed);
                        return Ok(answer);
                    }
                    Err(error) => error,
                },
                Ok((status, body)) => self.refusal(status, &body),
                Err(error) => self.unreachable(&error),
            };
            let worth_it = retry == Retry::WhileAway
                && error.code == Code::Unavailable
                && self.reached.load(Ordering::Relaxed);
            if !worth_it || began.elapsed() > PATIENCE {
                self.reached.fetch_and(error.code != Code::Unavailable, Ordering::Relaxed);
                return Err(error);
            }
            std::thread::sleep(RETRY_EVERY);
        }
    }

    fn json(&self, body: &[u8]) -> Result<Value> {
        serde_json::from_slice(body).map_err(|_| self.stranger("something other than JSON"))
    }

    fn refusal(&self, status: StatusCode, body: &[u8]) -> Error {
        self.json(body).ok().and_then(|body| first_error(&body)).unwrap_or_else(|| self.stranger(status))
    }

    fn stranger(&self, answer: impl std::fmt::Display) -> Error {
        Error::unavailable(format!("{} answered {answer}", self.base))
            .hint("check that this is a graven server's URL")
    }

    fn unreachable(&self, error: &reqwest::Error) -> Error {
        let causes = std::iter::successors(Some(error as &dyn std::error::Error), |error| error.source());
        let cause = causes.last().map(ToString::to_string).unwrap_or_default();
        let hint = match cause.contains("certificate") {
            true => "use a host name that the certificate has; for a private authority, set SSL_CERT_FILE",
            false => "check --url or GRAVEN_URL, and that `graven serve` runs there",
        };
        Error::unavailable(format!("cannot reach {}: {cause}", self.base)).hint(hint)
    }

    fn pack_url(&self, id: PackId) -> String {
        format!("{}/packs/{id}", self.base)
    }
}

/// Without a last look, a server could drop what this client wrote and go unnoticed.
impl Drop for Remote {
    fn drop(&mut self) {
        if self.remembers
            && *self.wrote.get_mut()
            && *self.reached.get_mut()
            && let Err(error) = self.memory.check(|request| self.post(request, Retry::Never, LAST_LOOK))
            && error.code == Code::Corrupt
        {
            tracing::warn!("{error}");
        }
    }
}

impl Packs for Remote {
    fn put(&self, id: PackId, bytes: Bytes) -> Result<()> {
        self.call(Retry::WhileAway, || self.http.put(self.pack_url(id)).body(bytes.clone())).map(drop)
    }

    fn read(&self, id: PackId, Range { start, end }: Range<u64>) -> Result<Bytes> {
        self.call(Retry::WhileAway, || {
            self.http.get(format!("{}?start={start}&end={end}", self.pack_url(id)))
        })
    }

    fn size(&self, id: PackId) -> Result<u64> {
        let answer = self.json(&self.call(Retry::WhileAway, || self.http.get(self.pack_url(id)))?)?;
        answer["bytes"].as_u64().ok_or_else(|| self.stranger("with no size"))
    }

    fn moved(&self, id: PackId) -> Result<Vec<PackId>> {
        let request =
            json!({"query": "query($pack: String!) { movedPack(pack: $pack) }", "variables": {"pack": id}});
        let mut answer = self.graphql(&request, Retry::WhileAway)?;
        first_error(&answer).map_or(Ok(()), Err)?;
        let packs = answer.pointer_mut("/data/movedPack").map(Value::take).unwrap_or_default();
        serde_json::from_value(packs).map_err(|_| self.stranger("with no packs"))
    }
}
