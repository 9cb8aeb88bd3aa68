//! Sends requests by either road, and reads their answers.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use graven_api::MAX_PAGE;
use graven_app::{App, Principal};
use graven_values::{Code, Error, OrFail, RequestId, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::embedded::Embedded;
use crate::http::{Remote, Retry};
use crate::wire::first_error;

#[derive(Clone)]
pub struct Client {
    pub(crate) road: Arc<Road>,
    correlation: Option<String>,
    stop: Option<Arc<AtomicBool>>,
}

pub(crate) enum Road {
    Local(Embedded),
    Remote(Remote),
}

/// A mutation's argument: its name, its GraphQL type and its value.
pub(crate) type Argument = (&'static str, &'static str, Value);

/// Which runs or models to list, and in what order.
#[derive(Default)]
pub struct Search {
    /// Conditions such as `lr < 0.1`.
    pub filters: Vec<String>,
    pub sort: Option<String>,
    pub reverse: bool,
    pub limit: Option<usize>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page<T> {
    nodes: Vec<T>,
    page_info: PageInfo,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PageInfo {
    has_next_page: bool,
    end_cursor: Option<String>,
}

impl Client {
    pub fn local(app: Arc<App>, principal: Principal) -> Self {
        Self { road: Arc::new(Road::Local(Embedded::new(app, principal))), correlation: None, stop: None }
    }

    pub fn remote(url: &str, token: Option<&str>) -> Result<Self> {
        Ok(Self { road: Arc::new(Road::Remote(Remote::new(url, token)?)), correlation: None, stop: None })
    }

    /// Like `remote`, but remembers the server's log in the user's state folder, and refuses it from then
    /// on if it was rewritten, rolled back or replaced.
    pub fn remembering(url: &str, token: Option<&str>) -> Result<Self> {
        Ok(Self {
            road: Arc::new(Road::Remote(Remote::new(url, token)?.remembering())),
            correlation: None,
            stop: None,
        })
    }

    /// Drops what is remembered of a server, and says whether there was anything. Sends no request.
    pub fn forget(url: &str) -> Result<bool> {
        Remote::new(url, None)?.memory.forget()
    }

    /// Waits for the requests under way, and closes the home's files and connections, so that the process
    /// can fork. Requests wait until `resume`.
    pub fn suspend(&self) {
        if let Road::Local(home) = &*self.road {
            home.suspend();
        }
    }

    pub fn resume(&self) {
        if let Road::Local(home) = &*self.road {
            home.resume();
        }
    }

    /// Where to keep what cannot be sent now.
    pub fn spool_folder(&self) -> std::io::Result<PathBuf> {
        match &*self.road {
            Road::Local(home) => Ok(home.storage.home.join("spool")),
            Road::Remote(_) => crate::memory::Memory::spool_folder(),
        }
    }

    /// A client whose events are recorded as part of one piece of work.
    #[must_use]
    pub fn about(&self, work: impl ToString) -> Self {
        Self { correlation: Some(work.to_string()), ..self.clone() }
    }

    /// A client that sends nothing more once the flag is set. For work that has nothing to tidy up.
    #[must_use]
    pub fn until(&self, stop: Arc<AtomicBool>) -> Self {
        Self { stop: Some(stop), ..self.clone() }
    }

    pub(crate) fn check_wanted(&self) -> Result<()> {
        let stopped = self.stop.as_ref().is_some_and(|stop| stop.load(Ordering::Relaxed));
        if stopped { Err(Error::new(Code::Interrupted, "interrupted")) } else { Ok(()) }
    }

    /// The `data` of any request. It is sent once, since it may be a mutation that has no key.
    pub fn graphql(&self, query: &str, variables: Value) -> Result<Value> {
        self.send(query, variables, Retry::Never)
    }

    fn send(&self, query: &str, variables: Value, retry: Retry) -> Result<Value> {
        self.check_wanted()?;
        let mut response = match &*self.road {
            Road::Remote(remote) => {
                remote.graphql(&json!({"query": query, "variables": variables}), retry)?
            }
            Road::Local(home) => {
                let request = async_graphql::Request::new(query)
                    .variables(async_graphql::Variables::from_json(variables));
                let response = home.request(|session| Ok(home.api.execute(session, request)))?;
                serde_json::to_value(response).or_fail(Code::Internal, "cannot read an answer")?
            }
        };
        first_error(&response).map_or_else(|| Ok(response["data"].take()), Err)
    }

    /// The part of the answer at `path`, a JSON pointer, for a request that is safe to repeat.
    pub(crate) fn ask<T: DeserializeOwned>(&self, query: &str, variables: Value, path: &str) -> Result<T> {
        let mut data = self.send(query, variables, Retry::WhileAway)?;
        let part = data.pointer_mut(path).map(Value::take).unwrap_or_default();
        serde_json::from_value(part).or_fail(Code::Unavailable, "cannot read the server's answer")
    }

    /// Runs one mutation, and reads the part at `path` of the `fields` of its answer. Over HTTP it gets
    /// a key, which makes it safe to repeat.
    pub(crate) fn write<T: DeserializeOwned>(
        &self,
        mutation: &str,
        arguments: impl IntoIterator<Item = Argument>,
        fields: &str,
        path: &str,
    ) -> Result<T> {
        let key = matches!(*self.road, Road::Remote(_)).then(RequestId::random);
        self.write_once(key, mutation, arguments, fields, path)
    }

    /// `write`, with the caller's idempotency key.
    pub(crate) fn write_once<T: DeserializeOwned>(
        &self,
        key: Option<RequestId>,
        mutation: &str,
        arguments: impl IntoIterator<Item = Argument>,
        fields: &str,
        path: &str,
    ) -> Result<T> {
        let options =
            ("options", "WriteOptions", json!({"idempotencyKey": key, "correlation": self.correlation}));
        let (mut declared, mut passed, mut variables) = (String::new(), String::new(), json!({}));
        for (name, kind, value) in arguments.into_iter().chain([options]) {
            declared += &format!("${name}: {kind} ");
            passed += &format!("{name}: ${name} ");
            variables[name] = value;
        }
        self.ask(
            &format!("mutation({declared}) {{ {mutation}({passed}) {fields} }}"),
            variables,
            &format!("/{mutation}{path}"),
        )
    }

    /// `write`, for a mutation whose answer is not needed.
    pub(crate) fn tell(&self, mutation: &str, arguments: impl IntoIterator<Item = Argument>) -> Result<()> {
        self.write::<serde::de::IgnoredAny>(mutation, arguments, "{ position }", "").map(drop)
    }

    /// Walks up to `limit` nodes of a connection whose query takes `$first` and `$after`, and selects
    /// `nodes` and `pageInfo`.
    pub(crate) fn pages<T: DeserializeOwned>(
        &self,
        (query, mut variables, path): (&str, Value, &str),
        mut limit: usize,
        mut take: impl FnMut(Vec<T>) -> Result<()>,
    ) -> Result<()> {
        loop {
            variables["first"] = limit.min(MAX_PAGE).into();
            let page: Page<T> = self.ask(query, variables.clone(), path)?;
            limit = limit.saturating_sub(page.nodes.len());
            take(page.nodes)?;
            if !page.page_info.has_next_page || limit == 0 {
                return Ok(());
            }
            variables["after"] = page.page_info.end_cursor.into();
        }
    }

    pub(crate) fn all<T: DeserializeOwned>(
        &self,
        query: &str,
        variables: Value,
        path: &str,
    ) -> Result<Vec<T>> {
        self.gather((query, variables, path), usize::MAX)
    }

    /// For a query that also takes `$filter`, `$search` and `$reverse`.
    pub(crate) fn search<T: DeserializeOwned>(
        &self,
        query: &str,
        filter: Value,
        search: &Search,
        path: &str,
    ) -> Result<Vec<T>> {
        let variables = json!({"filter": filter, "search": {"where": search.filters, "sort": search.sort}, "reverse": search.reverse});
        self.gather((query, variables, path), search.limit.unwrap_or(usize::MAX))
    }

    fn gather<T: DeserializeOwned>(&self, request: (&str, Value, &str), limit: usize) -> Result<Vec<T>> {
        let mut all = vec![];
        self.pages(request, limit, |nodes| {
            all.extend(nodes);
            Ok(())
        })?;
        Ok(all)
    }
}
