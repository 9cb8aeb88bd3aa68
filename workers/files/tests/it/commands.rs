use graven_domain::job::Commands;
use graven_files::{check_commands, command_for};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const SPACE: &str =
    "lr = { min = 0, max = 1 }\nnote = ['a', 'b']\nx = { choices = [1], when = { note = 'b' } }";

/// For a trial in which `x` does not apply.
fn filled(template: &[&str], note: &str) -> Vec<String> {
    let given = params([("lr", Value::Float(0.1 + 0.2)), ("note", note.into())]);
    let (arguments, seen) = command_for(&Commands::One(texts(template)), &given, &space(SPACE)).unwrap();
    assert_eq!(seen, given);
    arguments
}

#[test]
fn a_value_stays_within_its_argument() {
    for note in ["; rm x", "{lr}", "{x}", "$(id) 'a' \"b\"", ""] {
        assert_eq!(filled(&["run", "{note}", "<{note}>"], note), ["run", note, &format!("<{note}>")]);
    }
}

#[test]
fn only_parameters_are_replaced() {
    let kept = [
        "awk",
        "{print $1}",
        "${lr}",
        "${HOME}",
        "{}",
        "{0}",
        "f'{loss:.3f}'",
        "{a..z}",
        "{lr",
        "}{",
        "a/{b}",
    ];
    assert_eq!(filled(&kept, "a"), kept);
    let json = filled(&["run", "{\"lr\": {lr}, \"n\": {\"v\": \"{note}{note}\"}}"], "$");
    assert_eq!(json[1], "{\"lr\": 0.30000000000000004, \"n\": {\"v\": \"$$\"}}");
}

#[test]
fn an_option_that_does_not_apply_is_left_out() {
    let cases: [(&[&str], &[&str]); 8] = [
        (&["run", "-v", "--x={x}", "end"], &["run", "-v", "end"]),
        (&["run", "--x", "{x}", "-x", "{x}", "end"], &["run", "end"]),
        (&["run", "-v", "--x", "{x}", "{x}"], &["run", "-v", ""]),
        (&["run", "--n={note}", "{x}"], &["run", "--n=-n", ""]),
        (&["run", "{note}", "{x}"], &["run", "-n", ""]),
        (&["run", "--", "{x}", "-1", "{x}"], &["run", "--", "", "-1", ""]),
        (&["run", "--out", "a{x}.log"], &["run", "--out", "a.log"]),
        (&["run", "--out=a{x}"], &["run", "--out=a"]),
    ];
    for (template, arguments) in cases {
        assert_eq!(filled(template, "-n"), arguments);
    }
}

#[test]
fn a_mistyped_placeholder_never_runs() {
    let space = space(SPACE);
    for argument in ["{notes}", "--note={notes}"] {
        let commands = Commands::One(texts(&["run", argument]));
        let error = check_commands(&commands, &space).unwrap_err();
        assert_eq!(error.hint.as_deref(), Some("did you mean \"note\"?"));
        assert_eq!(command_for(&commands, &Params::new(), &space), Err(error));
    }
    assert_eq!(check_commands(&Commands::One(texts(&["run", "{x}"])), &space), Ok(()));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_value_arrives_unchanged(note in r"(\{lr\}|\{x\}|[-{}$= ]|.){0,8}") {
        let expected = ["run", "--note", &note, &format!("--note={note}{note}")];
        prop_assert_eq!(filled(&["run", "--note", "{note}", "--note={note}{note}"], &note), expected);
    }
}
