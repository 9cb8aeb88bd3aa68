//! A `graven serve` process that ends with the test.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use serde_json::Value;

use crate::home::Home;

pub struct Server {
    pub home: Home,
    pub url: String,
    /// The sign-in link's.
    pub token: String,
    pub process: Child,
}

impl Server {
    pub fn start(home: Home) -> Self {
        let mut process =
            home.command("serve --json --listen 127.0.0.1:0").stderr(Stdio::inherit()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(process.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        let hello: Value = serde_json::from_str(&line).unwrap();
        let text = |field: &str| hello[field].as_str().unwrap_or_else(|| panic!("{line}")).to_owned();
        Self { url: text("url"), token: text("token"), home, process }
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
