use graven_domain::job::Commands;
use graven_files::{check_commands, command_for, write_space};

use super::refusals::assert_refused;
use super::*;

const STUDY: &str = r#"command = ["train", "{candidate}", "--mode={mode}", "--depth", "{depth}", "--c={c}"]
minimize = "loss"
stop.trials = 41
space.mode = ["a", "b"]

[[candidate]]
name = "forest"
space.depth = { min = 1, max = 9, type = "int", when = { mode = "a" } }

[[candidate]]
name = "svm"
command = ["svm", "--mode={mode}", "--c={c}"]
space.c = { choices = [1, 10], when = { mode = "rbf" } }
space.mode = ["linear", "rbf"]

[[candidate]]
name = "constant"
"#;

#[test]
fn candidates_become_one_conditional_space() {
    let expected = r#"[space]
candidate = { choices = ["forest", "svm", "constant"] }
mode = { choices = ["a", "b"] }
"forest.depth" = { min = 1, max = 9, type = "int", when = { candidate = "forest", mode = "a" } }
"svm.mode" = { choices = ["linear", "rbf"], when = { candidate = "svm" } }
"svm.c" = { choices = [1, 10], when = { candidate = "svm", "svm.mode" = "rbf" } }
"#;
    assert_eq!(write_space(&inline_space(STUDY)), expected);
    assert_eq!(space(STUDY), inline_space(STUDY));
}

#[test]
fn a_command_gets_its_own_parameters_under_their_short_names() {
    let (commands, space) = (job(STUDY).commands, inline_space(STUDY));
    assert_eq!(check_commands(&commands, &space), Ok(()));

    let svm =
        [("candidate", "svm".into()), ("mode", "a".into()), ("svm.mode", "rbf".into()), ("svm.c", 10.into())];
    let seen = params([("candidate", "svm".into()), ("mode", "rbf".into()), ("c", 10.into())]);
    assert_eq!(
        command_for(&commands, &params(svm), &space),
        Ok((texts(&["svm", "--mode=rbf", "--c=10"]), seen))
    );

    let forest = params([("candidate", "forest".into()), ("mode", "a".into()), ("forest.depth", 3.into())]);
    let shared =
        Commands::One(texts(&["train", "{candidate}", "--mode={mode}", "--depth", "{depth}", "--c={c}"]));
    for commands in [&commands, &shared] {
        let (arguments, _) = command_for(commands, &forest, &space).unwrap();
        assert_eq!(arguments, ["train", "forest", "--mode=a", "--depth", "3"]);
    }
}

#[test]
fn commands_are_checked_against_an_edited_space() {
    let commands = job(STUDY).commands;
    let check = |text| check_commands(&commands, &space(text)).map_err(|error| error.message);
    assert_eq!(check("candidate = ['constant']\nmode = 'a'"), Ok(()));
    assert!(check("candidate = ['constant']").unwrap_err().contains("{mode}"));
    assert!(check("candidate = ['tree']").unwrap_err().contains("\"tree\" has no command"));
    assert!(check("mode = 'a'").unwrap_err().contains("there is no \"candidate\""));
}

#[test]
fn the_best_candidate_is_picked_half_way() {
    let pick_after = |line: &str| declared(&format!("{line}\n{STUDY}")).settings.pick_after;
    assert_eq!(["", "pick_after = 7", "pick_after = false"].map(pick_after), [Some(20), Some(7), None]);
    assert_eq!(declared(&format!("{HEAD}{TAIL}[[candidate]]\nname = 'only'")).settings.pick_after, None);
}

#[test]
fn a_bad_candidate_is_refused_with_its_line() {
    for (lines, line, cause, hint) in [
        ("[[candidate]]\ncommand = ['a']", 18, "no `name`", "name ="),
        ("[[candidate]]\nname = 'svm'", 19, "two candidates", "rename"),
        ("[[candidate]]\nname = 'v1.2'", 19, "a dot", "-"),
        ("comand = ['a']", 18, "unknown key", "\"command\""),
        ("command = ['a', '{depth}']", 18, "{depth}", "\"mode\""),
        ("space = 'wide@1'", 18, "takes a table", "no candidates"),
        ("space.x = { min = 2, max = 1 }", 18, "\"constant.x\": min", "swap"),
        ("space.x = { choices = [1], when = { depth = 1 } }", 18, "not in the space", ""),
        ("space.x = { choices = [1], when = { candidate = 'svm' } }", 18, "depend on", "[space]"),
    ] {
        assert_refused(&format!("{STUDY}{lines}"), line, cause, hint);
    }
    assert_refused(&format!("space.'svm.x' = 1\n{STUDY}"), 1, "kept for the candidates", "rename");
    assert_refused(
        &STUDY.replacen("command", "# command", 1),
        7,
        "\"forest\" has no `command`",
        "top of the file",
    );
    assert_refused(&format!("{HEAD}[candidate]\nname = 'a'"), 3, "list of tables", "[[candidate]]");
}
