//! `graven serve`

use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use graven_api::{Server, ServerOptions, Tls};
use graven_app::Secret;
use graven_values::{Error, Result};
use serde_json::json;

use super::Answer;
use crate::context::{Context, stop_on_signal, user};

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, default_value = "127.0.0.1:7433", value_name = "HOST:PORT")]
    listen: String,
    /// Also answer to this host name, as behind a proxy; may be repeated
    #[arg(long, value_name = "NAME")]
    allow_host: Vec<String>,
    /// Serve HTTPS with the certificate chain in this PEM file
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's private key, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// When told to stop, fail /readyz but go on serving for this long, until a load balancer has noticed
    #[arg(long, default_value = "0s", value_name = "TIME", value_parser = humantime::parse_duration)]
    drain: Duration,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Answer> {
        if context.place.url.is_some() {
            return Err(Error::invalid("a server cannot work against another")
                .hint("use --listen for its own address"));
        }
        let (stop, secret) = (stop_on_signal()?, Secret::generate()?);
        let tls = self.tls_cert.zip(self.tls_key).map(|(cert, key)| Tls::load(&cert, &key)).transpose()?;
        let scheme = if tls.is_some() { "https" } else { "http" };
        let options = ServerOptions {
            listen: self.listen,
            allowed_hosts: self.allow_host,
            owner: user(),
            tls,
            drain: self.drain,
        };
        let app = context.app_near(Path::new("."))?;
        let server = Server::bind(app.clone(), options, &secret)?;
        let _webhooks = graven_workers::webhook::Sender::start(app)?;
        let mut address = server.address();
        if address.ip().is_unspecified() {
            address.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        let (url, token) = (format!("{scheme}://{address}"), secret.reveal());
        let sign_in = format!("{url}/#token={token}");
        context.output.show(&json!({"url": url, "token": token, "sign_in": sign_in}), |_| {
            format!("Serving on {url}\nSign in as admin, until this server stops: {sign_in}")
        })?;
        server.run(move || stop.wanted()).map(|()| Answer::Yes)
    }
}
