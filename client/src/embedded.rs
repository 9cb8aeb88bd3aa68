//! The road to a home that this process has open.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use graven_api::Api;
use graven_app::{App, Principal, Session, Storage};
use graven_values::Result;

pub(crate) struct Embedded {
    pub api: Api,
    pub storage: Storage,
    principal: Principal,
    state: Mutex<State>,
    changed: Condvar,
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
        Self { api: Api::default(), storage, principal, state: Mutex::new(state), changed: Condvar::new() }
    }

    pub fn request<T>(&self, work: impl FnOnce(Session) -> Result<T>) -> Result<T> {
        let mut state = self.wait_while(|state| state.suspended);
        let app = state.app.take().map_or_else(|| App::open(&self.storage, &self.principal.actor), Ok)?;
        state.app = Some(app.clone());
        state.requests += 1;
        drop(state);
        let _request = Request(self);
        work(Session::new(app, self.principal.clone()))
    }

    pub fn suspend(&self) {
        self.lock().suspended = true;
        self.wait_while(|state| state.requests > 0).app = None;
    }

    pub fn resume(&self) {
        self.lock().suspended = false;
        self.changed.notify_all();
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn wait_while(&self, holds: impl Fn(&mut State) -> bool) -> MutexGuard<'_, State> {
        self.changed.wait_while(self.lock(), holds).unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Request<'_> {
    fn drop(&mut self) {
        let mut state = self.0.lock();
        state.requests -= 1;
        if state.suspended {
            self.0.changed.notify_all();
        }
    }
}
