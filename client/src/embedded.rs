//! The road to a home that this process has open.

use std::sync::Arc;

use graven_api::Api;
use graven_app::{App, Principal, Session, Storage};
use graven_values::Result;

use crate::Lock;

pub(crate) struct Embedded {
    pub api: Api,
    pub storage: Storage,
    principal: Principal,
    state: Lock<State>,
}

struct State {
    /// Opened again by the first request after a suspension.
    app: Option<Arc<App>>,
    requests: usize,
    suspended: bool,
}

struct Request<'a>(&'a Embedded);

impl Embedded {
    pub fn new(app: Arc<App>, principal: Principal) -> Self {
        let (storage, state) =
            (app.storage().clone(), State { app: Some(app), requests: 0, suspended: false });
        Self { api: Api::default(), storage, principal, state: Lock::new(state) }
    }

    pub fn request<T>(&self, work: impl FnOnce(Session) -> Result<T>) -> Result<T> {
        let mut state = self.state.lock_when(|state| !state.suspended);
        let app = state.app.take().map_or_else(|| App::open(&self.storage, &self.principal.actor), Ok)?;
        state.app = Some(app.clone());
        state.requests += 1;
        drop(state);
        let _request = Request(self);
        work(Session::new(app, self.principal.clone()))
    }

    pub fn suspend(&self) {
        self.state.lock().suspended = true;
        self.state.lock_when(|state| state.requests == 0).app = None;
    }

    pub fn resume(&self) {
        self.state.lock().suspended = false;
        self.state.announce();
    }
}

impl Drop for Request<'_> {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        state.requests -= 1;
        if state.suspended {
            self.0.state.announce();
        }
    }
}
