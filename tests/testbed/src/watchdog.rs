//! A server's process, which ends however the process that started it ends.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

/// Runs the server until its input closes. Its output goes to `log`, and `ended` says that it has exited.
/// A file `strays` may name what it leaves outside its folder.
const SCRIPT: &str = r#"folder=$1; signal=$2; shift 2
{ "$@" & echo $! > pid; wait $!; echo > ended; } < /dev/null > log 2>&1 &
read -r keep
until [ -s pid ]; do sleep 1; done
[ -e ended ] || kill "-$signal" "$(cat pid)"
wait
[ ! -e strays ] || xargs rm -f < strays
if [ "$keep" ]; then rm -f pid ended; else rm -rf "$folder"; fi"#;

/// Dropping it ends the server with the signal, and deletes its folder.
pub struct Watchdog(Child);

impl Watchdog {
    /// `shell` is `/bin/sh`, as the user who runs the server.
    pub fn spawn(
        mut shell: Command,
        folder: &Path,
        signal: &str,
        program: &Path,
        arguments: &[&str],
    ) -> Self {
        shell.current_dir(folder).args(["-c", SCRIPT, "watchdog"]).arg(folder).arg(signal);
        // In a group of its own, it is left to clear up after Ctrl-C.
        shell.arg(program).args(arguments).process_group(0);
        Self(
            shell
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .expect("a shell starts"),
        )
    }

    pub fn end_keeping_files(mut self) {
        writeln!(self.0.stdin.as_mut().expect("it is piped"), "keep").expect("the watchdog listens");
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        // Waiting closes its input first.
        drop(self.0.wait());
    }
}
