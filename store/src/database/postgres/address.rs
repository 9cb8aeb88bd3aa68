//! What a PostgreSQL URL asks for. No message here repeats any part of it that could be the password.

use std::path::PathBuf;
use std::time::Duration;

use graven_values::{Error, Result};
use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::Host;

use super::tls::Trust;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// After this much silence from the server's machine, the connection counts as lost.
const SILENCE: Duration = Duration::from_secs(30);

pub(super) struct Address {
    pub config: Config,
    pub trust: Trust,
}

impl Address {
    pub fn parse(url: &str) -> Result<Self> {
        let (base, query) = url.split_once('?').unwrap_or((url, ""));
        // A stray `@` would make part of the password pass for the host, which messages show.
        if base.matches('@').count() > 1 || query.contains('@') {
            return Err(malformed());
        }
        let (options, trust) = take_trust(query);
        let url = if options.is_empty() { base.to_owned() } else { format!("{base}?{}", options.join("&")) };
        let mut config: Config = url.parse().map_err(|_| malformed())?;
        if config.get_hosts().is_empty() {
            return Err(malformed());
        }
        config.connect_timeout(config.get_connect_timeout().copied().unwrap_or(CONNECT_TIMEOUT));
        config.tcp_user_timeout(config.get_tcp_user_timeout().copied().unwrap_or(SILENCE));
        config.keepalives_idle(config.get_keepalives_idle().min(SILENCE / 2));
        config.keepalives_interval(config.get_keepalives_interval().unwrap_or(SILENCE / 6));
        config.application_name(config.get_application_name().unwrap_or("graven").to_owned());
        Ok(Self { config, trust })
    }

    /// How long connecting may take in all. The library's own time-out covers only opening the socket.
    pub fn patience(&self) -> Duration {
        let each = self.config.get_connect_timeout().unwrap_or(&CONNECT_TIMEOUT);
        each.saturating_mul(self.config.get_hosts().len() as u32)
    }

    /// The first host and port, for messages.
    pub fn server(&self) -> String {
        let port = self.config.get_ports().first().unwrap_or(&5432);
        match &self.config.get_hosts()[0] {
            Host::Tcp(host) => format!("{host}:{port}"),
            #[cfg(unix)]
            Host::Unix(folder) => format!("{}:{port}", folder.display()),
        }
    }
}

/// Splits off the options about certificates, which libpq knows and tokio-postgres does not.
fn take_trust(query: &str) -> (Vec<&str>, Trust) {
    let (mut options, mut verify, mut file) = (Vec::new(), false, None);
    for option in query.split('&').filter(|option| !option.is_empty()) {
        match option.split_once('=') {
            Some(("sslmode", "verify-ca" | "verify-full") | ("sslrootcert", "system")) => verify = true,
            Some(("sslrootcert", path)) => {
                file = Some(PathBuf::from(&*percent_decode_str(path).decode_utf8_lossy()));
            }
            _ => options.push(option),
        }
    }
    options.extend(verify.then_some("sslmode=require"));
    (options, file.map(Trust::File).unwrap_or(if verify { Trust::System } else { Trust::Anyone }))
}

fn malformed() -> Error {
    Error::invalid("the PostgreSQL URL is malformed, or has an option that graven does not know").hint(
        "write postgres://user:password@host:5432/database?sslmode=verify-full, \
         with %40 for an @ and %3F for a ? in the password",
    )
}
