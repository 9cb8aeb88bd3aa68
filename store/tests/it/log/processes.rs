//! Several processes on one log: starting together, and killed at any moment.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{env, thread};

use graven_domain::{Position, Record};
use graven_store::{Decision, Log};

use super::account::{add, adding, assert_sound, balance, keyed};
use super::site::Site;

contract!(many_processes_start_at_once_on_a_new_database, killed_writers_lose_and_double_nothing);

const PROCESSES: usize = 4;
const THREADS: usize = 8;

/// Runs this test program again, as `child`.
fn spawn(site: &Site, task: &str) -> Child {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", "log::processes::child", "--ignored", "--nocapture"]);
    command.env("LOG_LOCATION", site.location()).env("LOG_TASK", task);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap()
}

#[test]
#[ignore = "not a test: the process that the tests in this file start"]
fn child() {
    let (Ok(location), Ok(task)) = (env::var("LOG_LOCATION"), env::var("LOG_TASK")) else { return };
    let (site, wait_for_parent) =
        (Site::at(location), || std::io::stdin().read_to_end(&mut Vec::new()).unwrap());
    if task == "once" {
        wait_for_parent();
        add(&site.open(), "a", &[1]).unwrap();
        return;
    }
    if task == "server" {
        println!("\nfolder {}", Site::postgres().texts("SHOW data_directory")[0]);
        wait_for_parent();
        return;
    }
    let log = site.open();
    thread::scope(|scope| {
        for (writer, next) in task.split(' ').map(|resume| resume.split_once(':').unwrap()) {
            let (log, writer, next) = (&log, writer.parse().unwrap(), next.parse().unwrap());
            scope.spawn(move || write_forever(log, writer, next));
        }
        wait_for_parent();
        std::process::exit(1);
    });
}

fn write_forever(log: &Log, writer: usize, next: u64) {
    for turn in next.. {
        let both = move |decision: &mut Decision| {
            adding(&writer.to_string(), &[1])(decision)?;
            adding("all", &[1])(decision)
        };
        let appended = log.append(keyed(&writer.to_string(), &turn.to_string()), both);
        let appended = appended.unwrap_or_else(|error| {
            eprintln!("{error:?}");
            std::process::exit(1)
        });
        // One short write, which a kill cannot tear.
        let line = format!("\nack {writer} {turn} {}\n", appended.position);
        std::io::stdout().write_all(line.as_bytes()).unwrap();
    }
}

fn many_processes_start_at_once_on_a_new_database(site: &Site) {
    let mut children: Vec<_> = (0..32).map(|_| spawn(site, "once")).collect();
    children.iter_mut().for_each(|child| drop(child.stdin.take()));
    for child in children {
        assert!(child.wait_with_output().unwrap().status.success());
    }
    assert_sound(&site.open(), 32);
}

/// Runs 8 writers, kills them some time after they have got going, and does so 20 times. Each starts
/// again by repeating its last acknowledged append. Returns every `[writer, turn, position]` acknowledged.
fn kill_repeatedly(site: &Site, process: usize) -> Vec<[u64; 3]> {
    let mut acknowledged: Vec<[u64; 3]> = Vec::new();
    for round in 0..20 {
        let resume = |writer: usize| {
            let last = acknowledged.iter().rfind(|ack| ack[0] == writer as u64);
            format!("{writer}:{}", last.map_or(0, |ack| ack[1]))
        };
        let task: Vec<_> = (process * THREADS..(process + 1) * THREADS).map(resume).collect();
        let mut child = spawn(site, &task.join(" "));
        let mut acks = BufReader::new(child.stdout.take().unwrap()).lines().filter_map(|line| {
            let numbers: Vec<u64> =
                line.unwrap().strip_prefix("ack ")?.split(' ').map(|n| n.parse().unwrap()).collect();
            <[u64; 3]>::try_from(numbers).ok()
        });
        acknowledged.extend(acks.by_ref().take(3 * THREADS));
        thread::sleep(Duration::from_micros((round * PROCESSES + process) as u64 * 7919 % 20_000));
        child.kill().unwrap();
        assert_eq!(child.wait().unwrap().code(), None, "the writers ended by themselves");
        acknowledged.extend(acks);
    }
    acknowledged
}

fn killed_writers_lose_and_double_nothing(site: &Site) {
    let acknowledged: Vec<_> = thread::scope(|scope| {
        let killers: Vec<_> =
            (0..PROCESSES).map(|at| scope.spawn(move || kill_repeatedly(site, at))).collect();
        killers.into_iter().flat_map(|killer| killer.join().unwrap()).collect()
    });
    let log = site.open();
    // This takes the lock, so a commit that a killed writer had already sent has ended.
    let appends = balance(&log, "all") as u64;
    assert_sound(&log, 2 * appends);
    let records = log.read(Position(0), usize::MAX).unwrap();
    let mut ends = HashMap::new();
    for ([own, all], version) in records.as_chunks::<2>().0.iter().zip(1..) {
        assert_eq!((&*all.stream, all.version, all.causation), ("account/all", version, own.position));
        let Record { actor, key: Some(key), .. } = own else { panic!("an append was torn") };
        let (writer, turn): (u64, u64) = (actor.parse().unwrap(), key.parse().unwrap());
        assert_eq!(own.version, turn + 1, "writer {writer} lost or doubled an append");
        ends.insert((writer, turn), all.position.0);
    }
    assert!(acknowledged.len() >= 20 * PROCESSES * THREADS);
    for [writer, turn, position] in acknowledged {
        assert_eq!(ends.get(&(writer, turn)), Some(&position));
    }
}

#[test]
fn a_test_server_goes_when_its_process_is_killed() {
    let mut child = spawn(&Site::sqlite(), "server");
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let folder = lines.find_map(|line| line.unwrap().strip_prefix("folder ").map(PathBuf::from)).unwrap();
    assert!(folder.exists());
    child.kill().unwrap();
    child.wait().unwrap();
    // The folder is removed only once the server has ended.
    let is_gone = |_| {
        thread::sleep(Duration::from_millis(50));
        !folder.exists()
    };
    assert!((0..1200).any(is_gone));
}
