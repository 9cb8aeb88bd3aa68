//! A scratch working folder with a home in it, and commands run there.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use graven_testbed::{Bucket, Postgres, S3};
use serde_json::Value;
use tempfile::TempDir;

pub const PENGUINS: &str = include_str!("../../examples/penguins.csv");

static POSTGRES: LazyLock<Postgres> = LazyLock::new(Postgres::start);

pub struct Home {
    folder: TempDir,
    pub env: BTreeMap<&'static str, String>,
    bucket: Option<Bucket>,
}

pub struct Ran {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            status: output.status.code().unwrap_or(-1),
            out: text(output.stdout),
            err: text(output.stderr),
        }
    }
}

impl Ran {
    #[track_caller]
    pub fn exited(self, status: i32) -> Self {
        assert_eq!(self.status, status, "stdout: {}\nstderr: {}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|error| panic!("{error}: {}", self.out))
    }
}

impl Home {
    pub fn new() -> Self {
        let home = Self { folder: TempDir::new().unwrap(), env: BTreeMap::new(), bucket: None };
        fs::create_dir(home.path(".graven")).unwrap();
        home.write("penguins.csv", PENGUINS);
        home
    }

    pub fn on_postgres() -> Self {
        Self::new().with("GRAVEN_DATABASE_URL", POSTGRES.database())
    }

    pub fn on_s3() -> Self {
        Self::new().in_bucket(S3::shared().bucket())
    }

    pub fn in_bucket(mut self, bucket: Bucket) -> Self {
        self.env.extend(bucket.variables());
        self.env.insert("GRAVEN_BLOBS_URL", bucket.url());
        Self { bucket: Some(bucket), ..self }
    }

    pub fn bucket(&self) -> &Bucket {
        self.bucket.as_ref().expect("this home's blobs are on S3")
    }

    pub fn on_each_back_end() -> [Self; 2] {
        [Self::new(), Self::on_postgres()]
    }

    pub fn with(mut self, variable: &'static str, value: impl ToString) -> Self {
        self.env.insert(variable, value.to_string());
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    /// Any program, in the working folder and with this home's variables alone.
    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        for (name, _) in
            std::env::vars().filter(|(name, _)| name.starts_with("GRAVEN_") || name.starts_with("AWS_"))
        {
            command.env_remove(name);
        }
        command.env("XDG_STATE_HOME", self.path(".state"));
        command.current_dir(self.folder.path()).envs(&self.env);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// The words are split as a shell would.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_graven"));
        command.args(shlex::split(line).unwrap());
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        self.command(line).output().unwrap().into()
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        self.run(&format!("--json {line}")).exited(0).json()
    }

    #[track_caller]
    pub fn list(&self, line: &str) -> Vec<Value> {
        self.json(line).as_array().unwrap().clone()
    }

    /// The error's message and hint, as one text.
    #[track_caller]
    pub fn refusal(&self, line: &str, status: i32) -> String {
        let error = &self.run(&format!("--json {line}")).exited(status).json()["error"];
        assert!(error["code"].is_string(), "{error}");
        format!("{} | {}", error["message"].as_str().unwrap(), error["hint"].as_str().unwrap_or_default())
    }

    #[track_caller]
    pub fn query(&self, graphql: &str) -> Value {
        self.json(&format!("query {}", shlex::try_quote(graphql).unwrap()))["data"].take()
    }

    #[track_caller]
    pub fn fit(&self, more: &str) -> Value {
        self.json(&format!("fit penguins.csv --target species --trials 2 --budget 20s {more}"))
    }

    /// Writes `NAME.toml`, a study of a shell script that minimizes `v`. The script has each parameter
    /// in a variable, and `report EXPRESSION` reports an awk expression as `v`.
    pub fn study(&self, name: &str, script: &str, rest: &str) {
        let variables =
            r#"eval "$(echo "$GRAVEN_PARAMS" | tr -d '{}"' | tr ',:' '\n=' | sed 's/^[a-z]*\.//')""#;
        let report = r#"report() { awk "BEGIN { printf \"graven: v=%.17g\\n\", ($1) }"; }"#;
        self.write(&format!("code/{name}.sh"), format!("{variables}\n{report}\n{script}\n"));
        self.write(
            &format!("{name}.toml"),
            format!("command = ['sh', '{name}.sh']\ncode = 'code'\nminimize = 'v'\n{rest}"),
        );
    }

    #[track_caller]
    pub fn tune(&self, script: &str, rest: &str) -> Value {
        self.study("s", script, rest);
        self.json("tune s.toml")
    }

    pub fn trials(&self, study: &str) -> Vec<Value> {
        self.run(&format!("--json run list --study {study}")).json().as_array().cloned().unwrap_or_default()
    }

    pub fn count(&self, study: &str, status: &str) -> usize {
        self.trials(study).iter().filter(|trial| trial["status"] == status).count()
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    /// A command that runs beside the test, and does not outlive it.
    pub fn start(&self, line: &str) -> Running {
        Running(Some(self.command(line).spawn().unwrap()))
    }

    pub fn event_types(&self) -> Vec<String> {
        self.list("audit log").iter().map(|event| event["type"].as_str().unwrap().to_owned()).collect()
    }

    pub fn packs(&self) -> Vec<PathBuf> {
        files_in(&self.path(".graven/blobs/packs"))
    }

    /// Each pack's bytes by its id, from the folder or from S3.
    pub fn stored_packs(&self) -> BTreeMap<String, Vec<u8>> {
        let Some(bucket) = &self.bucket else {
            let id = |pack: &Path| pack.file_name().unwrap().to_str().unwrap().to_owned();
            return self.packs().iter().map(|pack| (id(pack), fs::read(pack).unwrap())).collect();
        };
        let pack = |(key, bytes): (String, _)| Some((key.strip_prefix("packs/")?.to_owned(), bytes));
        bucket.objects().into_iter().filter_map(pack).collect()
    }
}

pub struct Running(Option<Child>);

impl Running {
    pub fn signal(&self, name: &str) {
        signal(name, self.0.as_ref().unwrap().id());
    }

    pub fn wait(mut self) -> Ran {
        self.0.take().unwrap().wait_with_output().unwrap().into()
    }
}

/// Kills it with SIGKILL.
impl Drop for Running {
    fn drop(&mut self) {
        if let Some(mut process) = self.0.take() {
            let _ = process.kill();
            let _ = process.wait();
        }
    }
}

pub fn column(rows: &[Value], pointer: &str) -> Vec<Value> {
    rows.iter().map(|row| row.pointer(pointer).cloned().unwrap_or_default()).collect()
}

pub fn distinct(values: Vec<Value>) -> usize {
    values.iter().map(Value::to_string).collect::<BTreeSet<_>>().len()
}

pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let mut files: Vec<_> =
        fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    files
}

pub fn signal(name: &str, process: u32) {
    assert!(
        Command::new("kill").args([&format!("-{name}"), &process.to_string()]).status().unwrap().success()
    );
}

#[track_caller]
pub fn wait_until(what: &str, mut done: impl FnMut() -> bool) {
    let began = Instant::now();
    while !done() {
        assert!(began.elapsed() < Duration::from_secs(90), "waited in vain until {what}");
        std::thread::sleep(Duration::from_millis(100));
    }
}
