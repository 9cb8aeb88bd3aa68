//! Where a command works: in a home folder, or against a server.

use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;
use std::{env, fs};

use graven_app::{App, Principal, Storage};
use graven_client::Client;
use graven_client::folder::HOME;
use graven_values::{Code, OrFail, Result};
use graven_workers::Stop;
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::output::{Output, note};

#[derive(clap::Args)]
#[command(next_help_heading = "Everywhere")]
pub struct Place {
    /// The folder that holds graven's state [env: GRAVEN_HOME] [default: the nearest .graven]
    #[arg(long, global = true, value_name = "DIR")]
    pub home: Option<PathBuf>,
    /// Work against this server, with the token in GRAVEN_TOKEN [env: GRAVEN_URL]
    #[arg(long, global = true)]
    pub url: Option<String>,
    /// In place of GRAVEN_TOKEN.
    #[arg(skip)]
    pub token: Option<String>,
}

pub struct Context {
    pub place: Place,
    pub output: Output,
    pub started: Instant,
}

/// An empty variable counts as unset.
fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

pub fn nearest_home(folder: &Path) -> Option<PathBuf> {
    folder.ancestors().map(|above| above.join(HOME)).find(|home| home.is_dir())
}

pub fn user() -> Principal {
    Principal::local(&whoami::username().unwrap_or_else(|_| "unknown".to_owned()))
}

impl Deref for Context {
    type Target = Place;

    fn deref(&self) -> &Place {
        &self.place
    }
}

impl Place {
    pub fn client(&self) -> Result<Client> {
        self.client_near(Path::new("."))
    }

    /// With no home named, looks for one from `folder` upwards.
    pub fn client_near(&self, folder: &Path) -> Result<Client> {
        let client = match self.server_url() {
            Some(url) => {
                Client::remembering(&url, self.token.clone().or_else(|| variable("GRAVEN_TOKEN")).as_deref())?
            }
            None => Client::local(self.app_near(folder)?, user()),
        };
        // The caller's own request will say so if the server is away.
        if let Err(error) = graven_workers::script::send_spooled(&client)
            && error.code != Code::Unavailable
        {
            tracing::warn!("what a script spooled is not sent yet: {error}");
        }
        Ok(client)
    }

    /// A flag beats a variable, so --home beats GRAVEN_URL.
    pub fn server_url(&self) -> Option<String> {
        self.url.clone().or_else(|| variable("GRAVEN_URL").filter(|_| self.home.is_none()))
    }

    /// Someone else's market and its URL, if one is named. It never gets the token for `--url`.
    pub fn other_market(&self, url: Option<String>) -> Result<Option<(String, Client)>> {
        let Some(url) = url.or_else(|| variable("GRAVEN_MARKET_URL")) else { return Ok(None) };
        let market = Client::remembering(&url, variable("GRAVEN_MARKET_TOKEN").as_deref())?;
        // A pasted sign-in link has its token in the fragment.
        Ok(Some((url.split('#').next().unwrap_or_default().to_owned(), market)))
    }

    pub fn app_near(&self, folder: &Path) -> Result<Arc<App>> {
        App::open(&self.storage(folder)?, &user().actor)
    }

    pub fn storage(&self, folder: &Path) -> Result<Storage> {
        let (database_url, blobs_url) = (variable("GRAVEN_DATABASE_URL"), variable("GRAVEN_BLOBS_URL"));
        Ok(Storage { home: self.find_home(folder)?, database_url, blobs_url })
    }

    pub fn named_home(&self) -> Option<PathBuf> {
        self.home
            .clone()
            .or_else(|| env::var_os("GRAVEN_HOME").filter(|home| !home.is_empty()).map(PathBuf::from))
    }

    fn find_home(&self, folder: &Path) -> Result<PathBuf> {
        let doing = "cannot find the working folder";
        let home = match self.named_home() {
            Some(home) => std::path::absolute(home).or_fail(Code::InvalidInput, doing)?,
            None => {
                let folder = fs::canonicalize(folder).or_fail(Code::InvalidInput, doing)?;
                nearest_home(&folder).unwrap_or_else(|| folder.join(HOME))
            }
        };
        if !home.is_dir() {
            fs::create_dir_all(&home)
                .and_then(|()| fs::write(home.join(".gitignore"), "*\n"))
                .or_fail(Code::InvalidInput, format_args!("cannot make a home at {}", home.display()))
                .map_err(|error| error.hint("name a writable folder with --home"))?;
            note(format!("made a new home at {}", home.display()));
        }
        Ok(home)
    }
}

/// The first Ctrl-C or SIGTERM asks the work to stop. A second one ends the process at once.
pub fn stop_on_signal() -> Result<Stop> {
    let stop = Stop::default();
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_shutdown(signal, 130, stop.0.clone())
            .and_then(|_| signal_hook::flag::register(signal, stop.0.clone()))
            .or_fail(Code::Internal, "cannot catch Ctrl-C")?;
    }
    Ok(stop)
}
