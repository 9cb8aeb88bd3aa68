use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::time::Duration;
use std::{env, fs};

use graven_domain::job::Exit;
use graven_host::{Launch, Process, Slot};
use graven_values::Code;
use rustix::process::{Pid, Signal, kill_process};
use tempfile::tempdir;

use crate::fixture::*;

fn launch(folder: &Path, command: &[&str]) -> Launch {
    Launch { command: strings(command), folder: folder.to_owned(), ..Launch::default() }
}

/// A shell writes them: a file that this process had open for writing might still be busy.
fn scripts(script: &str) -> tempfile::TempDir {
    let folder = tempdir().unwrap();
    let launch = Launch { folder: folder.path().to_owned(), ..shell(script) };
    assert_eq!(run_to_end(Process::spawn(launch, &Slot::default()).unwrap()).exit, Exit::Status(0));
    folder
}

fn first_pid(process: &mut Process) -> i32 {
    points(&process.poll(PATIENCE).segments, "pid")[0].1 as i32
}

#[test]
fn a_relative_program_runs_in_its_folder_with_its_arguments_whole() {
    let folder = scripts(r#"printf '#!/bin/sh\ncat; ls; printf "<%%s>" "$@"' > train.sh; chmod +x train.sh"#);
    let launch = launch(folder.path(), &["./train.sh", "; rm x", "$HOME", ""]);
    let ended = run_to_end(Process::spawn(launch, &Slot::default()).unwrap());
    assert_eq!(text(&ended), "train.sh\n<; rm x><$HOME><>");
    assert_eq!((ended.exit, ended.timed_out, ended.last_error_line), (Exit::Status(0), false, None));
}

#[test]
fn the_environment_is_set_and_unset() {
    let mut launch = shell("echo $GRAVEN_PARAMS ${HOME-unset} $PYTHONUNBUFFERED");
    launch.env = vec![("GRAVEN_PARAMS".into(), Some("{}".into())), ("HOME".into(), None)];
    let unbuffered = env::var("PYTHONUNBUFFERED").unwrap_or("1".into());
    let ended = run_to_end(Process::spawn(launch, &Slot::default()).unwrap());
    assert_eq!(text(&ended).trim(), format!("{{}} unset {unbuffered}").trim());
}

#[test]
fn a_program_that_cannot_start_is_refused_with_the_cause() {
    let folder = scripts(
        r"echo ls > plain.sh; echo ls > bare.sh; printf '#!/bin/sh\r\nls\r\n' > crlf.sh
          echo '#!/no/python' > lost.py; chmod +x bare.sh crlf.sh lost.py; mkdir src",
    );
    for (command, said) in [
        (&[][..], "names no program"),
        (&["no-such-trainer"], "no such program on PATH"),
        (&["./gone.sh"], "\"./gone.sh\": there is no such file"),
        (&["python train.py"], "each argument apart"),
        (&["./plain.sh --lr 1"], "each argument apart"),
        (&["plain.sh"], "write \"./plain.sh\""),
        (&["./plain.sh"], "chmod +x ./plain.sh"),
        (&["./bare.sh"], "#! line"),
        (&["./crlf.sh"], "Windows line endings"),
        (&["./lost.py"], "interpreter is missing (/no/python)"),
        (&["./src"], "it is a folder"),
        (&["ls", "a\0b"], "nul byte"),
    ] {
        let error = Process::spawn(launch(folder.path(), command), &Slot::default()).err().unwrap();
        assert_eq!(error.code, Code::InvalidInput);
        assert!(format!("{error} {}", error.hint.as_deref().unwrap_or("")).contains(said), "{error:?}");
    }
    let error = Process::spawn(launch(&folder.path().join("gone"), &["ls"]), &Slot::default()).err().unwrap();
    assert!(error.message.contains("there is no folder"), "{error}");
}

#[test]
fn a_failure_keeps_its_status_and_its_error() {
    assert_eq!(run("kill -9 $$").exit, Exit::Signal(9));
    for (stderr, error) in [
        (r"Traceback:\n  File x\n\033[31mValueError: no\033[0m\n\ngraven: a=1\n", "ValueError: no"),
        (r"Error in f() : no\nCalls: g -> f\nExecution halted\n", "Error in f() : no"),
        (r"java.lang.Error: no\r\n\tat A.main(A.java:1)\r\n", "java.lang.Error: no"),
    ] {
        let ended = run(&format!("printf '{stderr}' >&2; echo bye; exit 3"));
        assert_eq!((ended.exit, ended.last_error_line.as_deref()), (Exit::Status(3), Some(error)));
    }
}

#[test]
fn reports_and_output_arrive_while_the_command_runs() {
    let mut process = start("echo hello; echo graven: loss=1; sleep 600");
    let polled = process.poll(Duration::MAX);
    assert_eq!((points(&polled.segments, "loss"), polled.over), (vec![(0, 1.0)], false));
    assert_eq!(process.tail(), "hello\ngraven: loss=1\n");
    assert!(!process.poll(Duration::from_millis(1)).over);
    assert_eq!(process.finish().unwrap().exit, Exit::Signal(15));
}

#[test]
fn the_time_limit_holds_without_polling() {
    let time_limit = Some(Duration::from_secs(1));
    let mut process =
        Process::spawn(Launch { time_limit, ..shell("echo graven: pid=$$; sleep 600") }, &Slot::default())
            .unwrap();
    let pid = first_pid(&mut process);
    eventually(|| !is_alive(pid));
    let ended = run_to_end(process);
    assert!(ended.timed_out && ended.usage.seconds >= 1.0);
}

#[test]
fn a_stopped_command_may_clean_up_and_print_on_its_way_out() {
    let mut process =
        start("trap 'seq 100000; exit 7' TERM; echo graven: pid=$$; kill -STOP $$; sleep 600 & wait");
    let pid = first_pid(&mut process);
    eventually(|| fs::read_to_string(format!("/proc/{pid}/stat")).unwrap().contains(") T "));
    let ended = process.finish().unwrap();
    assert_eq!(ended.exit, Exit::Status(7));
    assert!(text(&ended).ends_with("\n100000\n"));
}

#[test]
fn dropping_kills_those_who_ignore_sigterm() {
    let mut process = start("trap '' TERM; sleep 600 & echo graven: pid=$!; wait");
    let pid = first_pid(&mut process);
    drop(process);
    assert!(!is_alive(pid));
}

#[test]
fn children_left_behind_get_their_grace_and_are_ended() {
    let folder = scripts(
        "(trap 'sleep 0.2; echo saved > saved; exit' TERM; sleep 600 & echo $! > pid; wait) > /dev/null 2>&1 &
         until [ -s pid ]; do sleep 0.01; done; sleep 0.1",
    );
    assert!(!is_alive(fs::read_to_string(folder.path().join("pid")).unwrap()));
    assert!(folder.path().join("saved").exists());
}

#[test]
fn reports_that_pass_through_a_child_after_the_exit_are_kept() {
    let ended = run("echo graven: loss=2; (sleep 0.02; echo graven: loss=1) &");
    assert_eq!(points(&ended.segments, "loss"), [(0, 2.0), (1, 1.0)]);
}

#[test]
fn an_escaped_daemon_that_holds_the_pipes_does_not_hold_the_trial() {
    let mut process = start("setsid sh -c 'echo graven: pid=$$; exec sleep 600' & wait");
    let pid = first_pid(&mut process);
    process.finish().unwrap();
    assert!(is_alive(pid));
    kill_process(Pid::from_raw(pid).unwrap(), Signal::KILL).unwrap();
    assert_eq!(run("setsid yes & sleep 0.1").exit, Exit::Status(0));
}

#[test]
fn a_command_that_founds_its_own_group_is_ended_with_it() {
    for wrapper in ["timeout 600", "setsid"] {
        let mut process = start(&format!("exec {wrapper} sh -c 'sleep 600 & echo graven: pid=$!; wait'"));
        let pid = first_pid(&mut process);
        drop(process);
        assert!(!is_alive(pid));
    }
}

/// The command itself kills graven, as early as it can.
#[test]
fn the_group_dies_with_graven() {
    if is_copy() {
        run(&env::var("SCRIPT").unwrap());
        return;
    }
    let script = r#"trap "" TERM; sleep 600 & echo $! > "$FOLDER/pid"; kill -9 $PPID; wait"#;
    let wrapped = format!("sleep 0.5; exec setsid sh -c '{script}'");
    let folders = [script; 10].into_iter().chain([&*wrapped]).map(|script| {
        let folder = tempdir().unwrap();
        let graven = copy_of_this_test().env("FOLDER", folder.path()).env("SCRIPT", script).output();
        assert_eq!(graven.unwrap().status.signal(), Some(9));
        folder
    });
    for folder in folders.collect::<Vec<_>>() {
        eventually(|| !is_alive(fs::read_to_string(folder.path().join("pid")).unwrap()));
    }
}

#[test]
fn long_output_keeps_its_start_and_end_and_says_what_is_cut() {
    let process = start("printf first; yes € | tr -d '\\n' | head -c 21000000; echo graven: loss=1");
    eventually(|| process.tail().ends_with("loss=1\n"));
    assert!((65_530..=65_536).contains(&process.tail().len()) && process.tail().starts_with('€'));
    let ended = run_to_end(process);
    let (start, rest) = text(&ended).split_once("\n[").unwrap();
    let (cut, end) = rest.split_once(" bytes of output are left out here]\n").unwrap();
    assert!(
        start.starts_with("first€") && end.ends_with("€graven: loss=1\n") && ended.output.len() <= 8 << 20
    );
    assert_eq!(start.len() + cut.parse::<usize>().unwrap() + end.len(), 21_000_020);
    assert_eq!((points(&ended.segments, "loss"), ended.unread.first), (vec![(0, 1.0)], None));
}
