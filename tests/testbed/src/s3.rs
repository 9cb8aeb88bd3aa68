//! A SeaweedFS server, which speaks S3, in a temporary folder.

use std::collections::BTreeSet;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use graven_values::LogId;
use tempfile::TempDir;

use crate::Bucket;
use crate::bucket::ACCESS_KEY;
use crate::watchdog::Watchdog;

/// Each of the server's ports has a second one, this much higher.
const SECOND_PORT: u16 = 10_000;

/// It stops, and its files go, when this is dropped or the process ends.
pub struct S3 {
    watchdog: Mutex<Option<Watchdog>>,
    folder: TempDir,
    /// The master's, the volume server's, the filer's and S3's.
    ports: Vec<u16>,
    secret: String,
}

impl S3 {
    /// The one server of this process. A test that stops the service starts its own.
    pub fn shared() -> &'static Self {
        static SHARED: LazyLock<S3> = LazyLock::new(S3::start);
        &SHARED
    }

    pub fn start() -> Self {
        let mut log = String::new();
        // Another process may take a port between our choosing it and the server's binding it.
        for _ in 0..3 {
            let folder = TempDir::with_prefix("graven-s3-").expect("a temporary folder");
            let secret = LogId::random().to_string();
            let keys = format!(
                r#"{{"identities": [{{"name": "graven", "actions": ["Admin", "Read", "Write", "List"],
                "credentials": [{{"accessKey": "{ACCESS_KEY}", "secretKey": "{secret}"}}]}}]}}"#
            );
            fs::write(folder.path().join("keys.json"), keys).expect("the folder is writable");
            let server = Self { watchdog: Mutex::default(), folder, ports: free_ports(), secret };
            match server.launch() {
                Ok(()) => return server,
                Err(output) => log = output,
            }
        }
        panic!("SeaweedFS did not start:\n{log}");
    }

    /// A new, empty prefix. They share one real bucket, because each takes volumes of its own.
    pub fn bucket(&self) -> Bucket {
        Bucket::new(self.ports[3], &self.secret, LogId::random().to_string())
    }

    /// Kills the service, as a crash would. Its files stay.
    pub fn stop(&self) {
        self.watchdog.lock().expect("no test panicked").take().expect("it runs").end_keeping_files();
    }

    /// Starts a stopped service on the same ports, and returns once it serves.
    pub fn start_again(&self) {
        self.launch().unwrap_or_else(|log| panic!("SeaweedFS did not start again:\n{log}"));
    }

    fn launch(&self) -> Result<(), String> {
        let parts = || ["master", "volume", "filer", "s3"].iter().zip(&self.ports);
        let ports: Vec<_> = parts().map(|(part, port)| format!("-{part}.port={port}")).collect();
        // No flag moves these sockets.
        let strays =
            parts().map(|(part, port)| format!("/tmp/seaweedfs-{part}-grpc-{}.sock\n", port + SECOND_PORT));
        fs::write(self.folder.path().join("strays"), strays.collect::<String>())
            .expect("the folder is writable");
        // With its default election, the master takes over ten seconds to lead.
        let fixed = "server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false \
            -master.raftHashicorp -master.electionTimeout=500ms \
            -master.volumeSizeLimitMB=256 -volume.max=32 -volume.minFreeSpace=100MiB \
            -filer.localSocket=filer.sock -s3.localSocket=s3.sock -s3 -s3.port.iceberg=0 -s3.config=keys.json";
        let arguments: Vec<_> = fixed.split_whitespace().chain(ports.iter().map(String::as_str)).collect();
        let (folder, mut shell) = (self.folder.path(), Command::new("/bin/sh"));
        shell.env_clear().env("PATH", "/usr/bin:/bin").env("HOME", folder).env("TMPDIR", folder);
        let mut watchdog = self.watchdog.lock().expect("no test panicked");
        assert!(watchdog.is_none(), "it runs already");
        *watchdog = Some(Watchdog::spawn(shell, folder, "KILL", &program(), &arguments));
        let (probe, deadline) = (self.bucket(), Instant::now() + Duration::from_secs(90));
        while Instant::now() < deadline && !folder.join("ended").exists() {
            // The first put also makes the bucket.
            if probe.try_put("probe", b"ready").is_ok() {
                return Ok(());
            }
            thread::sleep(Duration::from_millis(50));
        }
        Err(fs::read_to_string(folder.join("log")).unwrap_or_default())
    }
}

/// Below those that the system hands out, so that none is taken while the service is stopped.
fn free_ports() -> Vec<u16> {
    static GIVEN: Mutex<BTreeSet<u16>> = Mutex::new(BTreeSet::new());
    let is_free = |port| TcpListener::bind(("127.0.0.1", port)).is_ok();
    std::iter::repeat_with(|| rand::random_range(12_000..12_000 + SECOND_PORT))
        .filter(|&port| GIVEN.lock().expect("no test panicked").insert(port))
        .filter(|&port| is_free(port) && is_free(port + SECOND_PORT))
        .take(4)
        .collect()
}

/// By PATH, or else where `test.sh` installs it.
fn program() -> PathBuf {
    let project = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let target = project.join(env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()));
    env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .chain([target.join("tools/seaweedfs/bin")])
        .find_map(|folder| folder.join("weed").canonicalize().ok())
        .expect(
            "the S3 tests need SeaweedFS: run ./test.sh, or install it with `conda install -c conda-forge \
             seaweedfs` and put its `weed` on PATH",
        )
}
