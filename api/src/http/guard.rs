//! Who may call: a token always, and never a page from another site.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderName, Uri, header};
use axum::middleware::Next;
use axum::response::Response;
use graven_values::{Code, Error, Result};

use super::Shared;
use super::reply::Reply;
use super::sign_in::{Caller, Denial};

pub fn text(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

pub async fn authenticate(
    State(shared): State<Arc<Shared>>,
    caller: Caller,
    mut request: Request,
    next: Next,
) -> Result<Response, Denial> {
    let principal = caller.sign_in(&shared).await?;
    request.extensions_mut().insert(principal);
    Ok(next.run(request).await)
}

pub async fn check_origin(
    State(shared): State<Arc<Shared>>,
    request: Request,
    next: Next,
) -> Reply<Response> {
    check_site(&shared, request.headers())?;
    Ok(next.run(request).await)
}

pub fn check_site(shared: &Shared, headers: &HeaderMap) -> Result<()> {
    let (host, origin) = (text(headers, header::HOST).unwrap_or_default(), text(headers, header::ORIGIN));
    admit(host, origin, shared.address.ip().is_loopback(), &shared.options.allowed_hosts)
}

/// A server on loopback answers only to loopback's names, which defeats DNS rebinding.
fn admit(host: &str, origin: Option<&str>, on_loopback: bool, allowed: &[String]) -> Result<()> {
    let is_allowed = |name: &str| allowed.iter().any(|one| one.eq_ignore_ascii_case(name));
    let is_loopback = |name: &str| {
        name.eq_ignore_ascii_case("localhost")
            || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
    };
    let called = host
        .parse::<Authority>()
        .ok()
        .filter(|called| !on_loopback || is_loopback(called.host()) || is_allowed(called.host()));
    let called = called.ok_or_else(|| {
        Error::new(Code::Forbidden, format!("this server does not answer to the host {host:?}"))
            .hint("start it with --allow-host if a proxy stands before it")
    })?;
    let Some(origin) = origin else { return Ok(()) };
    let page = origin
        .parse::<Uri>()
        .ok()
        .filter(|page| page.scheme().is_some())
        .and_then(|page| page.authority().cloned());
    match page {
        Some(page) if page == called || is_allowed(page.host()) => Ok(()),
        _ => Err(Error::new(Code::Forbidden, format!("a page from {origin:?} may not call this server"))),
    }
}

#[cfg(test)]
mod tests {
    use super::admit;

    #[test]
    fn a_loopback_server_answers_to_loopback_and_allowed_names_alone() {
        let allowed = ["ml.example.org".to_owned()];
        for host in ["127.0.0.1:7433", "localhost:7433", "LOCALHOST", "[::1]:7433", "ml.example.org"] {
            assert!(admit(host, None, true, &allowed).is_ok(), "{host}");
        }
        for host in ["", "other.example", "localhost.other.example:7433", "127.0.0.1.other.example"] {
            assert!(admit(host, None, true, &allowed).is_err(), "{host}");
        }
        assert!(admit("other.example", None, false, &[]).is_ok());
    }

    #[test]
    fn only_the_servers_own_pages_may_call_it() {
        assert!(admit("localhost:7433", Some("http://localhost:7433"), true, &[]).is_ok());
        for origin in ["http://localhost:8888", "https://other.example", "null", ""] {
            assert!(admit("localhost:7433", Some(origin), true, &[]).is_err(), "{origin}");
            assert!(admit("localhost:7433", Some(origin), false, &[]).is_err(), "{origin}");
        }
    }
}
