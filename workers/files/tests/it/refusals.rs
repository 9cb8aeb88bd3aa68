use graven_values::Code;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::*;

#[track_caller]
pub fn assert_refused(text: &str, line: usize, cause: &str, hint: &str) {
    let error = read(text).expect_err(text);
    assert_eq!(error.code, Code::InvalidInput);
    assert!(error.message.starts_with(&format!("study.toml line {line}: ")), "{text}\n{error:?}");
    assert!(error.message.contains(cause), "{text}\n{error:?}");
    assert!(error.hint.as_ref().is_some_and(|given| given.contains(hint)), "{text}\n{error:?}");
}

#[test]
fn a_bad_setting_is_refused_with_its_line() {
    for (line, cause, hint) in [
        ("concurency = 2", "unknown key \"concurency\"", "did you mean \"concurrency\"?"),
        ("trials = 2", "unknown key \"trials\"", "under [stop]"),
        ("resources = { cpu = 1 }", "unknown key \"cpu\" in `resources`", "\"cpus\""),
        ("resources = { time = 5, timeout = 6 }", "a second time", "keep one"),
        ("resources = { time = 'soon' }", "not a duration", "10s"),
        ("resources = { time = 0 }", "cannot be 0", "leave it out"),
        ("resources = 4", "takes a table, not an integer", "cpus"),
        ("concurrency = 1025", "cannot be 1025", "from 1 to 1024"),
        ("top = '3'", "takes a number, not text", "no quotes"),
        ("top = 2.5", "takes an integer", "whole"),
        ("seed = -1", "cannot be -1", "0 or more"),
        ("seed = 99999999999999999999", "too large", "64 bits"),
        ("name = 'a@b'", "cannot be a name", "@"),
        ("data = 'a@b@c'", "cannot be a name", "@"),
        ("warm_start = ''", "cannot be a name", "1 to 200"),
        ("maximize = 'loss'", "an objective twice", "keep one"),
        ("maximize = []", "empty list", "at least one"),
        ("maximize = 'f1, auc'", "cannot report", "list"),
        ("sampler = ['auto', 'tpee']", "no sampler \"tpee\"", "did you mean \"tpe\"?"),
        ("sampler = 'command'", "needs its command", "{ command"),
        ("sampler = [{ command = ['a'] }, { command = ['b'] }]", "listed twice", "keep one"),
        ("sampler = { comand = ['a'] }", "unknown key", "\"command\""),
        ("pruner = 'medain'", "cannot be \"medain\"", "\"median\""),
        ("pruner = { kind = 'median', reduction = 2 }", "no `reduction`", "halving"),
        ("pruner = { kind = 'halving', reduction = 1 }", "cannot be 1", "from 2"),
        ("pruner = 'median'\nmaximize = 'f1'", "several objectives", "drop"),
        ("pick_after = 5", "no candidates", "[[candidate]]"),
        ("code = 'nowhere'", "cannot use the folder", "relative"),
        ("code = 'Cargo.toml'", "it is a file", "folder"),
        ("code = 'https://example.com/a.git'", "a URL", "git ="),
        ("code = { git = '.', ref = '--all' }", "begin with", "ref ="),
        ("code = { git = '.', branch = 'main' }", "unknown key", "\"ref\""),
        ("top\u{a0}= 3", "not valid TOML", "no-break"),
        ("```toml", "not valid TOML", "Markdown"),
        ("name = churn", "not valid TOML", "quotes"),
        ("minimize = 'again'", "duplicate key", "once"),
        (r#"code = "C:\my\code""#, "not valid TOML", "single quotes"),
    ] {
        assert_refused(&study_with(line), 3, cause, hint);
    }
}

#[test]
fn a_bad_parameter_is_refused_with_its_line() {
    for (line, cause, hint) in [
        ("y = { min = 2, max = 1 }", "parameter \"y\": min (2) is above max (1)", "swap"),
        ("y = { min = -1.0, max = 1.0, log = true }", "above 0", "drop `log`"),
        ("y = { min = 1, max = 5, step = 0 }", "step must be above 0", "step = 2"),
        ("y = { min = 1, max = inf }", "not finite", "finite"),
        ("y = { min = 1.5, max = 3, type = 'int' }", "`min` takes an integer", "whole"),
        ("y = { min = 1, max = 3, type = 'integer' }", "cannot be", "\"int\""),
        ("concurrency = 4", "under [space]", "move it up"),
        ("y = { min = 1 }", "`y` has no `max`", "max = "),
        ("y = { low = 1, high = 2 }", "unknown key \"low\" in `y`", "`min` and `max`"),
        ("y = { choises = [1] }", "unknown key", "did you mean \"choices\"?"),
        ("y = { choices = [1], log = true }", "does not go with", "drop"),
        ("y = { choices = 'a, b' }", "takes a list", "["),
        ("y = { min = 1, max = 2, ordered = true }", "needs `choices`", "drop"),
        ("y = [1, 1.0]", "listed twice", "choices"),
        ("y = [[64, 64], [128]]", "not a list", "quotes"),
        ("y = 2024-01-02", "not a date", "quotes"),
        ("net.depth = { min = 1, max = 2 }", "unknown key", "\"net.depth\""),
        ("y = { choices = [1], when = 'x' }", "takes a table", "when = {"),
        ("y = { choices = [1], when = { xx = 1 } }", "not in the space", "\"x\""),
        ("y = { choices = [1], when = { x = 2 } }", "never is", "`when`"),
        ("y = { choices = [1], when = { y = 1 } }", "cycle", "unconditional"),
        (
            "y = { choices = [1], when = { z = 1 } }\nz = { choices = [1], when = { y = 1 } }",
            "cycle",
            "unconditional",
        ),
    ] {
        assert_refused(&format!("{HEAD}{TAIL}{line}"), 7, cause, hint);
    }
}

#[test]
fn a_bad_command_is_refused_with_the_line_of_its_argument() {
    for (command, line, cause, hint) in [
        ("'python train.py'", 1, "takes a list of arguments, not text", "[\"python\", \"train.py\"]"),
        ("[]", 1, "names no program", "python"),
        ("['train',\n'--epochs',\n10]", 3, "not an integer", "quotes"),
        ("['train',\n'{xx}']", 2, "{xx}", "did you mean \"x\"?"),
        ("['train',\n'{x}',\n'--rate={rate}']", 3, "{rate}", "\"x\""),
    ] {
        assert_refused(&format!("command = {command}\nminimize = 'loss'\n{TAIL}"), line, cause, hint);
    }
}

#[test]
fn what_is_missing_or_misplaced_is_named() {
    assert_refused(&format!("minimize = 'loss'\n{TAIL}"), 1, "no `command`", "command = [");
    assert_refused(&format!("command = ['a']\n{TAIL}"), 1, "no objective", "minimize =");
    assert_refused(&format!("command = ['a']\nminimise = 'loss'\n{TAIL}"), 2, "unknown key", "\"minimize\"");
    assert_refused(HEAD, 1, "no parameter", "[space]");
    assert_refused(&format!("{HEAD}[space]\nx = {{ min = 0, max = 1 }}"), 3, "never end", "[stop]");
    assert_refused(&format!("{HEAD}[stop]\ntrials = 1\nseed = 1"), 5, "\"seed\" in `stop`", "move it up");
    assert_refused(&format!("{HEAD}space = 'wide@latest'"), 3, "a number", "NAME@3");
}

#[test]
fn a_file_that_is_no_study_is_refused() {
    let refusal = |bytes: &[u8]| read_study(bytes, Path::new("study.toml")).unwrap_err().message;
    assert_eq!(refusal(b"top = 1\nname = 'Zo\xeb'"), "study.toml line 2: the text is not UTF-8");
    assert_eq!(refusal(&vec![b' '; (1 << 20) + 1]), "study.toml is larger than 1 MiB");
    assert!(refusal(format!("x = {}", "[".repeat(100_000)).as_bytes()).contains("not valid TOML"));
}

const KEYS: &[&str] = &[
    "name",
    "maximize",
    "sampler",
    "pruner",
    "pruner.kind",
    "top",
    "seed",
    "code",
    "code.git",
    "data",
    "warm_start",
    "candidate",
    "pick_after",
    "resources",
    "resources.time",
    "stop",
    "stop.duration",
    "stop.target",
    "space",
    "space.y",
    "space.y.choices",
    "space.x.step",
    "space.x.when",
    "space.x.when.y",
];
const VALUES: &[&str] = &[
    "0",
    "-1",
    "3",
    "0.5",
    "nan",
    "1e999",
    "true",
    "''",
    "'median'",
    "'é'",
    "[]",
    "[1, 'a']",
    "[[]]",
    "{}",
    "[{}]",
    "{ name = 1 }",
    "[{ name = 'a' }]",
    "12:30:00",
    "'",
    "{",
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_refusal_has_a_line_and_a_hint(lines in prop::collection::vec((select(KEYS), select(VALUES)), 1..3)) {
        let lines: String = lines.iter().map(|(key, value)| format!("{key} = {value}\n")).collect();
        if let Err(error) = read(&format!("{HEAD}stop.trials = 9\nspace.x.min = 1\nspace.x.max = 5\n{lines}")) {
            prop_assert!(error.message.starts_with("study.toml line ") && error.hint.is_some(), "{error:?}");
        }
    }
}
