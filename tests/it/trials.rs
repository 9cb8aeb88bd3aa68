//! A trial's process: what it is given, and what is kept of it.

use std::fs;
use std::process::Command;

use serde_json::json;

use crate::home::{Home, Ran, column, wait_until};

const ONE: &str = "[space]\nx = [1]";

fn is_alive(pid: &str) -> bool {
    let state = Command::new("ps").args(["-o", "stat=", "-p", pid.trim()]).output().unwrap().stdout;
    !state.is_empty() && !String::from_utf8_lossy(&state).trim().starts_with('Z')
}

/// The study's only trial.
fn shown(home: &Home) -> serde_json::Value {
    home.json(&format!("run show {}", home.trials("s")[0]["run"]))
}

#[test]
fn a_value_reaches_the_command_as_one_argument() {
    let home = Home::new();
    home.write("x", "");
    home.write("keep.sh", "printf '%s|' \"$#\" \"$@\" \"$GRAVEN_PARAMS\" > got; echo graven: v=1");
    home.write("s.toml", "command = ['sh', 'keep.sh', '{a}', '--b={b}']\nminimize = 'v'\n[space]\na = ['; rm x']\nb = ['$(rm x) {a}']");
    home.json("tune s.toml");
    assert_eq!(home.read("got"), r#"2|; rm x|--b=$(rm x) {a}|{"a":"; rm x","b":"$(rm x) {a}"}|"#);
    assert!(home.path("x").exists());
}

#[test]
fn output_exit_status_curves_and_use_are_kept() {
    let home = Home::new();
    let script = "echo hello; echo warning >&2; awk 'BEGIN { for (i = 0; i < 50000; i++) print \"graven: v=\" 1 / (i + 1) }'; sleep 0.2; exit 4";
    home.study("s", script, ONE);
    home.run("tune s.toml").exited(1);
    let run = shown(&home);
    assert_eq!(
        (&run["reason"], &run["process"]["exit_status"]),
        (&json!("it exited with status 4"), &json!(4))
    );
    let used = |what: &str| run["process"][what].as_f64().unwrap();
    assert!(used("seconds") >= 0.2 && used("cpu_seconds") > 0.0 && used("peak_memory_bytes") > 0.0, "{run}");
    let logs = home.run(&format!("run logs {}", run["run"])).exited(0).out;
    assert!(logs.contains("hello\n") && logs.contains("warning\n") && logs.lines().count() == 50_002);
    let curve = home.query(&format!("{{ run(key: {}) {{ series(key: \"v\") {{ steps }} }} }}", run["run"]));
    assert_eq!(curve["run"]["series"]["steps"], json!((0..50_000).collect::<Vec<_>>()));
    assert!(!home.json("audit log").to_string().contains("warning"));
}

#[test]
fn each_way_of_failing_has_its_reason() {
    for (script, rest, reason) in [
        ("echo graven: loss=1", "", "never reported v, only loss"),
        ("report 1; kill -9 $$", "", "signal 9"),
        ("report 1; echo graven: v=0,5", "", "comma in its number"),
        ("trap 'exit 0' TERM; report 1; sleep 60 & wait", "resources.time = '300ms'", "time limit"),
        ("mkfifo $GRAVEN_OUTPUT/pipe; report 1", "", "pipe"),
    ] {
        let home = Home::new();
        home.study("s", &format!("echo begun; {script}"), &format!("{rest}\n{ONE}"));
        let failure = home.run("--json tune s.toml").exited(1).json()["failure"].take();
        assert!(failure["reason"].as_str().unwrap().contains(reason), "{failure}");
        assert!(failure["output"].as_str().unwrap().contains("begun"), "{failure}");
    }
    let home = Home::new();
    home.write("s.toml", format!("command = ['no-such-program']\nminimize = 'v'\n{ONE}"));
    assert!(home.run("tune s.toml").exited(1).err.contains("no-such-program"));
    assert_eq!(Home::new().tune("echo graven: starting; report 1", ONE)["completed"], 1);
}

#[test]
fn however_a_trial_is_cut_off_its_children_end_too() {
    for way in ["stop", "INT", "KILL"] {
        let home = Home::new();
        home.study("s", "echo working; sleep 300 & echo $! > ../child; wait", ONE);
        let tune = home.start("tune s.toml");
        wait_until("the live output shows", || {
            home.count("s", "running") == 1 && shown(&home)["output_tail"] == "working"
        });
        match way {
            "stop" => drop(home.json("study stop s")),
            signal => tune.signal(signal),
        }
        let ran = tune.wait();
        wait_until("the child has ended", || !is_alive(&home.read("child")));
        match way {
            "stop" => assert_eq!(home.count("s", "stopped"), 1),
            "INT" => assert!(
                ran.exited(130).err.contains("graven study resume") && home.count("s", "waiting") == 1
            ),
            _ => wait_until("its lease has run out", || home.count("s", "waiting") == 1),
        }
        home.study("s", "report 1", ONE);
        assert_eq!(home.json("study resume s")["trials"], 1, "{way}");
    }
}

#[test]
fn a_gpu_serves_one_trial_at_a_time_across_homes() {
    let (meeting, gpus) = (Home::new(), format!("GPU-a{0},GPU-b{0}", std::process::id()));
    let card = format!("{}/$CUDA_VISIBLE_DEVICES", meeting.path("").display());
    let script = format!(
        "mkdir {card} || exit 1; sleep 0.1; rmdir {card}; echo $CUDA_VISIBLE_DEVICES; report $OMP_NUM_THREADS"
    );
    let homes = [(); 2].map(|()| Home::new().with("CUDA_VISIBLE_DEVICES", &gpus));
    homes.iter().for_each(|home| {
        home.study(
            "s",
            &script,
            "concurrency = 4\nresources = { gpus = 1, cpus = 1 }\n[space]\nx = [1, 2, 3, 4, 5, 6]",
        )
    });
    for tune in homes.each_ref().map(|home| home.start("--json tune s.toml")) {
        let report = tune.wait().exited(0).json();
        assert_eq!((&report["completed"], &report["best"]["value"]), (&json!(6), &json!(1.0)));
    }
    assert!(
        gpus.split(',')
            .any(|gpu| shown(&homes[0])["output_tail"].as_str().unwrap().starts_with(&format!("{gpu}\n")))
    );
    homes[0].study("more", &script, &format!("resources.gpus = 3\n{ONE}"));
    assert!(homes[0].refusal("tune more.toml", 2).contains("GPU"));
}

fn git(home: &Home, line: &str) -> String {
    let mut command = home.program("git");
    command
        .args(["-C", "code", "-c", "user.name=Test", "-c", "user.email=test@example.org"])
        .args(line.split(' '));
    Ran::from(command.output().unwrap()).exited(0).out.trim().to_owned()
}

#[test]
fn the_source_that_ran_is_stored_with_its_commit() {
    let home = Home::new();
    home.study("s", "report 1", ONE);
    home.write("code/.gitignore", "ignored.txt\n");
    ["init -q", "add .", "commit -qm first", "tag first"].iter().for_each(|line| drop(git(&home, line)));
    for (name, size) in [("ignored.txt", 1), (".env", 1), ("large.bin", 2 << 20), ("new.txt", 1)] {
        home.write(&format!("code/{name}"), vec![b'x'; size]);
    }
    // The first trial edits the script, as a user might while the study runs.
    let script = "report 2; sed 's/report 2/report 3/' s.sh > ../next; mv ../next s.sh";
    home.tune(script, "[space]\nx = [1, 2]");
    for (trial, value) in home.trials("s").iter().zip([2, 3]) {
        assert_eq!(
            (&trial["source"]["commit"], &trial["source"]["edited"]),
            (&json!(git(&home, "rev-parse HEAD")), &json!(true))
        );
        home.json(&format!("run source {} ran{value}", trial["run"]));
        let mut names: Vec<_> = fs::read_dir(home.path(&format!("ran{value}")))
            .unwrap()
            .map(|entry| entry.unwrap().file_name())
            .collect();
        names.sort();
        assert_eq!(names, ["new.txt", "s.sh"]);
        assert!(
            trial["metrics"]["v"] == f64::from(value)
                && home.read(&format!("ran{value}/s.sh")).contains(&format!("\nreport {value};"))
        );
    }
    let url = format!("file://{}", home.path("code").display());
    home.write(
        "old.toml",
        format!("command = ['sh', 's.sh']\nminimize = 'v'\ncode = {{ git = '{url}', ref = 'first' }}\n{ONE}"),
    );
    assert_eq!(home.json("tune old.toml")["best"]["value"], 1.0);
    assert_eq!(column(&home.trials("old"), "/source/edited"), [false]);
}

#[test]
fn a_study_stays_on_the_data_that_it_began_with() {
    let home = Home::new();
    let commit = |rows: &str| {
        home.write("rows/n", rows);
        home.json("data commit rows rows")
    };
    let rest = |trials| format!("data = 'rows'\nstop.trials = {trials}\n[space]\nx = [1, 2, 3]");
    assert_eq!((&commit("5")["changed"], &commit("5")["changed"]), (&json!(true), &json!(false)));
    home.tune("report $(cat $GRAVEN_DATA/n)", &rest(1));
    let newer = commit("6")["commit"].take();
    home.tune("report $(cat $GRAVEN_DATA/n)", &rest(2));
    assert_eq!(column(&home.trials("s"), "/metrics/v"), [5.0, 5.0]);
    home.write(
        "s.toml",
        home.read("s.toml").replace("'rows'", &format!("'rows@{}'", newer.as_str().unwrap())),
    );
    assert!(home.refusal("tune s.toml", 2).contains("other training data"));
}

#[test]
fn a_trial_that_changes_its_data_fails_and_spoils_no_other() {
    let home = Home::new();
    home.write("rows/n", "5");
    home.json("data commit rows rows");
    let script = "touch $GRAVEN_DATA/cache; [ $GRAVEN_TRIAL != 1 ] || echo 0 >> $GRAVEN_DATA/n; report $(cat $GRAVEN_DATA/n)";
    home.tune(script, "data = 'rows'\n[space]\nx = [1, 2, 3]");
    let trials = home.trials("s");
    assert_eq!(column(&trials, "/status"), ["completed", "failed", "completed"]);
    assert!(
        trials[1]["reason"].as_str().unwrap().contains("n of its data was changed")
            && trials[2]["metrics"]["v"] == 5.0
    );
}

#[test]
fn a_trial_is_given_no_credentials() {
    let server = crate::server::Server::start(Home::new());
    for (home, secret) in
        [(server.user("ada", "write"), "GRAVEN_TOKEN"), (Home::on_postgres(), "GRAVEN_DATABASE_URL")]
    {
        home.tune("env; report 1", ONE);
        let printed = home.run(&format!("run logs {}", shown(&home)["run"])).exited(0).out;
        assert!(printed.contains("GRAVEN_PARAMS") && !printed.contains(&home.env[secret]));
    }
}
