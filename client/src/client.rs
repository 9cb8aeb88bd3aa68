//! Sends requests by either road, and reads their answers.

use std::sync::Arc;

use graven_api::{Api, MAX_PAGE};
use graven_app::{App, Principal, Session};
use graven_values::{Code, OrFail, RequestId, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::http::{Remote, Retry};
use crate::wire::first_error;

#[derive(Clone)]
pub struct Client {
    pub(crate) road: Arc<Road>,
    correlation: Option<String>,
}

pub(crate) enum Road {
    Local { app: Arc<App>, api: Api, principal: Principal },
    Remote(Remote),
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
        Self { road: Arc::new(Road::Local { app, api: Api::default(), principal }), correlation: None }
    }

    pub fn remote(url: &str, token: Option<&str>) -> Result<Self> {
        Ok(Self { road: Arc::new(Road::Remote(Remote::new(url, token)?)), correlation: None })
    }

    /// A client whose events are recorded as part of one piece of work.
    #[must_use]
    pub fn about(&self, work: impl ToString) -> Self {
        Self { correlation: Some(work.to_string()), ..self.clone() }
    }

    /// The `data` of any request. It is sent once, since it may be a mutation that has no key.
    pub fn graphql(&self, query: &str, variables: Value) -> Result<Value> {
        self.send(query, variables, Retry::Never)
    }

    fn send(&self, query: &str, variables: Value, retry: Retry) -> Result<Value> {
        let mut response = match &*self.road {
            Road::Remote(remote) => {
                remote.graphql(&json!({"query": query, "variables": variables}), retry)?
            }
            Road::Local { app, api, principal } => {
                let request = async_graphql::Request::new(query)
                    .variables(async_graphql::Variables::from_json(variables));
                let response = api.execute(Session::new(app.clone(), principal.clone()), request);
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

    /// Runs a mutation that takes `$options`. Over HTTP it gets a key, which makes it safe to repeat.
    pub(crate) fn write<T: DeserializeOwned>(
        &self,
        mutation: &str,
        mut variables: Value,
        path: &str,
    ) -> Result<T> {
        let key = matches!(*self.road, Road::Remote(_)).then(RequestId::random);
        variables["options"] = json!({"idempotencyKey": key, "correlation": self.correlation});
        self.ask(mutation, variables, path)
    }

    /// `write`, for a mutation whose answer is not needed.
    pub(crate) fn tell(&self, mutation: &str, variables: Value) -> Result<()> {
        self.write::<serde::de::IgnoredAny>(mutation, variables, "").map(drop)
    }

    /// Walks a connection whose query takes `$first` and `$after` and selects `nodes` and `pageInfo`.
    pub(crate) fn pages<T: DeserializeOwned>(
        &self,
        query: &str,
        mut variables: Value,
        path: &str,
        mut take: impl FnMut(Vec<T>) -> Result<()>,
    ) -> Result<()> {
        variables["first"] = MAX_PAGE.into();
        loop {
            let page: Page<T> = self.ask(query, variables.clone(), path)?;
            take(page.nodes)?;
            if !page.page_info.has_next_page {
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
        let mut all = vec![];
        self.pages(query, variables, path, |nodes| {
            all.extend(nodes);
            Ok(())
        })?;
        Ok(all)
    }
}
