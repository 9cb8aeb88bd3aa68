//! Scripts, folders, repositories and processes for the tests to work on.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use graven_domain::job::Code;
use graven_domain::metric::Segment;
use graven_host::{Checkout, Ended, Launch, Process, Slot};

/// Longer than anything that should happen takes.
pub const PATIENCE: Duration = Duration::from_secs(60);
const COPY: &str = "GRAVEN_TEST_COPY";

pub fn strings(words: &[&str]) -> Vec<String> {
    words.iter().map(|word| word.to_string()).collect()
}

pub fn shell(script: &str) -> Launch {
    Launch { command: strings(&["sh", "-c", script]), folder: env::temp_dir(), ..Launch::default() }
}

pub fn start(script: &str) -> Process {
    Process::spawn(shell(script), &Slot::default()).unwrap()
}

/// With the polled segments put back.
pub fn run_to_end(mut process: Process) -> Ended {
    let mut segments: Vec<Segment> = Vec::new();
    loop {
        let polled = process.poll(PATIENCE);
        assert!(polled.over || !polled.segments.is_empty(), "the command never ended");
        segments.extend(polled.segments);
        if polled.over {
            let mut ended = process.finish().unwrap();
            ended.segments.splice(..0, segments);
            return ended;
        }
    }
}

pub fn run(script: &str) -> Ended {
    run_to_end(start(script))
}

pub fn text(ended: &Ended) -> &str {
    str::from_utf8(&ended.output).unwrap()
}

pub fn points(segments: &[Segment], key: &str) -> Vec<(i64, f64)> {
    let segments = segments.iter().filter(|segment| segment.key == key);
    segments.flat_map(|segment| segment.steps.iter().zip(&segment.values)).map(|(s, v)| (*s, v.0)).collect()
}

pub fn eventually(mut holds: impl FnMut() -> bool) {
    let since = Instant::now();
    while !holds() {
        assert!(since.elapsed() < PATIENCE, "it never came true");
        thread::sleep(Duration::from_millis(10));
    }
}

pub fn is_alive(pid: impl ToString) -> bool {
    let stat = fs::read_to_string(format!("/proc/{}/stat", pid.to_string().trim()));
    stat.is_ok_and(|stat| !stat.contains(") Z ") && !stat.contains(") X "))
}

/// Whether this is the process that [`copy_of_this_test`] started.
pub fn is_copy() -> bool {
    env::var_os(COPY).is_some()
}

/// For a test that needs its own environment, or a second graven.
pub fn copy_of_this_test() -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", thread::current().name().unwrap()]).env(COPY, "1");
    command
}

pub fn passes_with<V: AsRef<OsStr>>(env: impl IntoIterator<Item = (&'static str, V)>) {
    let output = copy_of_this_test().env_remove("CUDA_VISIBLE_DEVICES").envs(env).output().unwrap();
    let stdout = String::from_utf8_lossy(&output.stdout);
    assert!(stdout.contains("ok. 1 passed"), "{stdout}");
}

pub fn write(folder: &Path, files: &[(&str, &str)]) {
    for (path, content) in files {
        fs::create_dir_all(folder.join(path).parent().unwrap()).unwrap();
        fs::write(folder.join(path), content).unwrap();
    }
}

pub fn git(folder: &Path, arguments: &str) -> String {
    let mut git = Command::new("git");
    git.current_dir(folder).env("GIT_CONFIG_GLOBAL", "/dev/null");
    git.args(["-c", "user.name=test", "-c", "user.email=test@example.invalid"]);
    let output = git.args(arguments.split(' ')).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

/// Returns the commit's id.
pub fn commit(folder: &Path, files: &[(&str, &str)]) -> String {
    write(folder, files);
    if !folder.join(".git").exists() {
        git(folder, "init --initial-branch=main");
    }
    git(folder, "add --all");
    git(folder, "commit --message=work");
    git(folder, "rev-parse HEAD")
}

pub fn open(folder: &Path) -> Checkout {
    Checkout::open(&Code::Folder { path: folder.to_str().unwrap().to_owned() }).unwrap()
}
