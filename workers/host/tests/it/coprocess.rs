use std::env;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use graven_host::Coprocess;
use graven_values::{Code, Result};
use serde::de::DeserializeOwned;

use crate::fixture::*;

fn spawn(script: &str) -> Coprocess {
    Coprocess::spawn(&strings(&["sh", "-c", script]), &env::temp_dir()).unwrap()
}

fn receive<T: DeserializeOwned>(program: &mut Coprocess) -> Result<T> {
    program.receive(PATIENCE, &AtomicBool::new(false))
}

#[test]
fn large_messages_pass_both_ways_beside_a_flood_on_stderr() {
    let mut echo = spawn("seq 200000 >&2; cat");
    let messages = ["a\nb".repeat(300_000), "c".repeat(1_000_000), String::new()];
    for message in &messages {
        echo.send(message).unwrap();
    }
    for message in &messages {
        assert_eq!(&receive::<String>(&mut echo).unwrap(), message);
    }
}

#[test]
fn blank_lines_and_line_endings_do_not_matter() {
    let mut program = spawn(r"printf '\r\n 1\r\n\n2'");
    assert_eq!([(); 2].map(|()| receive::<u8>(&mut program).unwrap()), [1, 2]);
}

#[test]
fn a_fault_is_told_with_the_end_of_stderr_and_stays() {
    for (script, said) in [
        ("exit 3", "exited with status 3 before it answered"),
        ("sleep 600 & exit 3", "exited with status 3 before it answered"),
        ("kill -9 $$", "was ended by signal 9"),
        ("echo thinking; echo 1; cat", "printed `thinking`, which is not the answer expected"),
        ("tr '\\0' x < /dev/zero", "a line of more than 16 MiB"),
    ] {
        let mut program = spawn(&format!("echo $((6 * 7)) >&2; {script}"));
        program.send(&"x".repeat(200_000)).unwrap();
        let error = receive::<u8>(&mut program).unwrap_err();
        assert!(error.message.contains(said) && error.message.ends_with("stderr ends:\n42"), "{error}");
        assert_eq!((receive::<u8>(&mut program), program.send(&1)), (Err(error.clone()), Err(error)));
    }
}

#[test]
fn waiting_ends_at_the_time_out_or_when_cancelled() {
    for script in ["cat", "yes ''", "yes >&2"] {
        let error =
            spawn(script).receive::<u8>(Duration::from_millis(20), &AtomicBool::new(false)).unwrap_err();
        assert!(error.message.contains("did not answer within 20ms"), "{error}");
    }
    let error = spawn("cat").receive::<u8>(Duration::MAX, &AtomicBool::new(true)).unwrap_err();
    assert_eq!(error.code, Code::Interrupted);
}

#[test]
fn dropping_it_ends_its_group() {
    let mut program = spawn("sleep 600 & echo $!; wait");
    let pid: i32 = receive(&mut program).unwrap();
    assert!(is_alive(pid));
    drop(program);
    assert!(!is_alive(pid));
}
