//! A `graven serve` process that ends with the test.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use serde_json::Value;

use crate::home::{Home, wait_until};
use crate::serving::http;

pub struct Server {
    pub home: Home,
    pub url: String,
    /// The sign-in link's.
    pub token: String,
    pub process: Child,
}

impl Server {
    pub fn start(home: Home) -> Self {
        Self::start_with(home, "", Stdio::inherit())
    }

    /// With more options, and the trace in the working folder's `trace`.
    pub fn traced(home: Home, options: &str) -> Self {
        let trace = File::create(home.path("trace")).unwrap();
        Self::start_with(home, options, trace.into())
    }

    /// Kills it with SIGKILL, and after `meanwhile` starts it on the same home and a new port.
    pub fn crash(&mut self, meanwhile: impl FnOnce()) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
        meanwhile();
        *self = Self::start(std::mem::replace(&mut self.home, Home::new()));
    }

    fn start_with(home: Home, options: &str, trace: Stdio) -> Self {
        let serve = format!("serve --json --listen 127.0.0.1:0 {options}");
        let mut process = home.command(&serve).stderr(trace).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(process.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        let hello: Value = serde_json::from_str(&line).unwrap();
        let text = |field: &str| hello[field].as_str().unwrap_or_else(|| panic!("{line}")).to_owned();
        Self { url: text("url"), token: text("token"), home, process }
    }

    /// Waits until `/readyz` says this, with the status that goes with it.
    #[track_caller]
    pub fn wait_for_readiness(&self, wanted: &str) {
        wait_until(wanted, || {
            let answer = http().get(format!("{}/readyz", self.url)).send().unwrap();
            answer.status().is_success() == (wanted == "ok") && answer.text().unwrap().trim() == wanted
        });
    }

    /// A working folder elsewhere, whose commands go to this server with a new token.
    pub fn user(&self, name: &str, role: &str) -> Home {
        let token = self.home.json(&format!("token create {name} --role {role}"))["token"].take();
        Home::new().with("GRAVEN_URL", &self.url).with("GRAVEN_TOKEN", token.as_str().unwrap())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
