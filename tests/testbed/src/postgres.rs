//! A PostgreSQL server in a temporary folder.

use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use graven_values::LogId;
use tempfile::TempDir;

use crate::watchdog::Watchdog;

/// A server with default durability. It stops, and its files go, when this is dropped or the process ends.
pub struct Postgres {
    watchdog: Option<Watchdog>,
    site: Site,
    port: u16,
    password: String,
    settings: Vec<&'static str>,
    databases: AtomicU32,
}

impl Postgres {
    pub fn start() -> Self {
        Self::start_with(|_| Vec::new())
    }

    /// A server that also offers TLS, with a certificate and its key in PEM.
    pub fn start_with_tls(certificate: &str, key: &str) -> Self {
        Self::start_with(|site| {
            site.write("data/server.crt", certificate);
            site.write("data/server.key", key);
            vec!["--ssl=on"]
        })
    }

    /// The URL of a new, empty database.
    pub fn database(&self) -> String {
        let name = format!("test_{}", self.databases.fetch_add(1, Ordering::Relaxed));
        let mut createdb = self.site.command(self.site.programs.join("createdb"));
        createdb.args(["-h", "127.0.0.1", "-p", &self.port.to_string(), "-U", "graven", &name]);
        run(createdb.env("PGPASSWORD", &self.password));
        format!("postgres://graven:{}@127.0.0.1:{}/{name}", self.password, self.port)
    }

    /// Ends the server as a crash would, with no checkpoint. Its files stay.
    pub fn crash(&mut self) {
        self.watchdog.take().expect("the server is running").end_keeping_files();
    }

    /// Starts it again on the same port, and waits until it has recovered.
    pub fn recover(&mut self) {
        self.launch();
        assert!(self.becomes_ready(), "PostgreSQL did not recover:\n{}", self.site.read("log"));
    }

    fn start_with(prepare: impl Fn(&Site) -> Vec<&'static str>) -> Self {
        let mut log = String::new();
        // Another process may take the port between our choosing it and the server's binding it.
        for _ in 0..3 {
            let (site, password) = (Site::new(), LogId::random().to_string());
            site.write("password", &password);
            let mut initdb = site.command(site.programs.join("initdb"));
            initdb.args(["-D", "data", "-U", "graven", "-E", "UTF8", "--locale=C", "--no-sync"]);
            run(initdb.args(["--auth=password", "--pwfile=password"]));
            let settings = prepare(&site);
            let server = Self::on_free_port(site, password, settings);
            if server.becomes_ready() {
                return server;
            }
            log = server.site.read("log");
        }
        panic!("PostgreSQL did not start:\n{log}");
    }

    fn on_free_port(site: Site, password: String, settings: Vec<&'static str>) -> Self {
        let port =
            TcpListener::bind("127.0.0.1:0").and_then(|free| free.local_addr()).expect("a port").port();
        let mut server =
            Self { watchdog: None, site, port, password, settings, databases: AtomicU32::new(0) };
        server.launch();
        server
    }

    fn launch(&mut self) {
        let (site, port) = (&self.site, self.port);
        let arguments = ["-D", "data", "-h", "127.0.0.1", "-p", &port.to_string(), "-k", "", "-N", "400"];
        let (shell, program) = (site.command("/bin/sh"), site.programs.join("postgres"));
        let arguments = [&arguments, &self.settings[..]].concat();
        self.watchdog = Some(Watchdog::spawn(shell, site.folder.path(), "QUIT", &program, &arguments));
    }

    fn becomes_ready(&self) -> bool {
        let deadline = Instant::now() + Duration::from_secs(60);
        while Instant::now() < deadline && self.site.read("ended").is_empty() {
            if self.site.read("data/postmaster.pid").lines().any(|line| line.trim() == "ready") {
                return true;
            }
            thread::sleep(Duration::from_millis(10));
        }
        false
    }
}

/// The server's programs, its folder, and who runs it.
struct Site {
    programs: PathBuf,
    folder: TempDir,
    /// PostgreSQL refuses to run as root, so root runs it as this user and group.
    other_user: Option<(u32, u32)>,
}

impl Site {
    fn new() -> Self {
        let folder = TempDir::with_prefix("graven-postgres-").expect("a temporary folder");
        let is_root = folder.path().metadata().expect("the folder exists").uid() == 0;
        let id = |which| run(Command::new("id").args([which, "nobody"])).trim().parse().expect("a number");
        let site = Self { programs: programs(), folder, other_user: is_root.then(|| (id("-u"), id("-g"))) };
        site.keep_private(site.folder.path(), 0o700);
        site
    }

    fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(self.folder.path());
        if let Some((user, group)) = self.other_user {
            command.uid(user).gid(group);
        }
        command
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.folder.path().join(name)).unwrap_or_default()
    }

    fn write(&self, name: &str, text: &str) {
        let path = self.folder.path().join(name);
        fs::write(&path, text).expect("the folder is writable");
        self.keep_private(&path, 0o600);
    }

    fn keep_private(&self, path: &Path, mode: u32) {
        fs::set_permissions(path, fs::Permissions::from_mode(mode)).expect("the file is ours");
        if let Some((user, group)) = self.other_user {
            chown(path, Some(user), Some(group)).expect("root can give a file away");
        }
    }
}

/// The folder of the server's programs: by PATH, or else where Debian keeps the newest version.
fn programs() -> PathBuf {
    let mut debian: Vec<_> = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten().collect();
    debian.sort_by_key(|version| std::cmp::Reverse(version.file_name()));
    env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .chain(debian.iter().map(|version| version.path().join("bin")))
        .find_map(|folder| Some(folder.join("initdb").canonicalize().ok()?.parent()?.to_owned()))
        .expect(
            "these tests need the PostgreSQL server: install it with `apt-get install postgresql`, \
             `brew install postgresql` or `conda install postgresql`, and put its `initdb` on PATH",
        )
}

fn run(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|cause| panic!("cannot run {command:?}: {cause}"));
    assert!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}
