use super::*;
use crate::pipeline::{Project, TUNE, step};

#[track_caller]
fn assert_refused(project: &Project, text: &str, place: &str, cause: &str, hint: &str) {
    let error = project.read(text).expect_err(text);
    assert!(error.message.contains(&format!("{place}: ")), "{text}\n{error:?}");
    assert!(error.message.contains(cause), "{text}\n{error:?}");
    assert!(error.hint.as_ref().is_some_and(|given| given.contains(hint)), "{text}\n{error:?}");
}

#[test]
fn a_bad_setting_is_refused_with_its_line() {
    let project = Project::new();
    std::os::unix::fs::symlink("incoming/late", project.folder.join("link")).unwrap();
    for (lines, cause, hint) in [
        ("\ninputs = 'incoming'", "unknown key", "did you mean \"input\"?"),
        ("\n[[steps]]", "unknown key", "did you mean \"step\"?"),
        ("\nrequire = 'f1 > 0'", "unknown key", "[[step]]"),
        ("\ninput = 'nowhere'", "nowhere as the input", "create it"),
        ("\ninput = 'study.toml'", "not a folder", "new files"),
        ("\ninput = ''", "is empty", "give a path"),
        ("\nevaluation = './nowhere'", "nowhere as the evaluation", "relative"),
        ("\nevaluation = 'a@b@c'", "cannot be a name", "@"),
        ("\nkeep_input = true", "no `input`", "drop"),
        ("input = '.'\nevaluation = 'holdout'", "overlap", "two folders"),
        ("input = 'incoming/late'\nevaluation = 'incoming'", "overlap", "two folders"),
        ("input = 'incoming'\nevaluation = 'link'", "overlap", "two folders"),
        ("[params]\nmodel = 'svm'", "kept for the folder", "rename"),
        ("[params]\nsizes = [1, 2]", "not a list", "quotes"),
        ("[params]\ninput = 'incoming'", "under [params]", "move it up"),
    ] {
        assert_refused(&project, &format!("{lines}\n{TUNE}"), "pipeline.toml line 2", cause, hint);
    }
}

#[test]
fn a_bad_step_is_refused_with_its_line() {
    let project = Project::new();
    let (first, second) = (step("a", "x"), step("b", "x"));
    let gate = "require = 'f1 > 0'\n";
    for (text, line, cause, hint) in [
        (String::new(), 1, "no steps", "[[step]]"),
        ("step = []".to_owned(), 1, "empty list", "at least one"),
        (format!("{first}[[step]]\nname = 'b'"), 4, "no `command`", "study ="),
        (first.repeat(2), 5, "two steps are named \"a\"", "rename"),
        (format!("{first}study = 'study.toml'"), 4, "both", "keep one"),
        (format!("{first}cpus = 2"), 4, "unknown key", "resources"),
        (format!("{first}resources = {{ cpu = 2 }}"), 4, "unknown key", "\"cpus\""),
        (format!("{first}keep_input = true"), 4, "unknown key", "move it up"),
        (step("a", "{training_data}"), 3, "{training_data}", "\"training_commit_data\""),
        (step("a", "--to={training_data}/a.csv"), 3, "{training_data}", "\"training_commit_data\""),
        (step("a", "{new_data}"), 3, "no `input`", "input ="),
        (step("a", "{evaluation_data}/a.csv"), 3, "no `evaluation`", "evaluation ="),
        (step("a", "{model}"), 3, "no model yet", "GRAVEN_OUTPUT"),
        (format!("{first}{gate}"), 4, "first step", "later step"),
        (format!("{first}{TUNE}{gate}"), 7, "study step", "later step"),
        (format!("{first}{second}{gate}{}{gate}", step("c", "x")), 11, "\"b\" has it", "every condition"),
        (format!("{first}{second}require = [\n'f1 > 0',\n'f1 is good']"), 9, "not a condition", ">="),
        (format!("{first}{second}require = 'f1 > current.f1'"), 7, "cannot score `current`", "{model}"),
        (format!("{TUNE}resources = {{ cpus = 2 }}"), 4, "no `resources`", "study's file"),
        (TUNE.replace("study.toml", "gone.toml"), 3, "gone.toml as the study", "relative"),
    ] {
        assert_refused(&project, &text, &format!("pipeline.toml line {line}"), cause, hint);
    }
}

#[test]
fn a_studys_commands_are_checked_like_a_steps() {
    let project = Project::new();
    for (argument, place, cause, hint) in [
        ("{new_dat}", "study.toml line 1", "{new_dat}", "\"new_data\""),
        ("{new_dat}/a.csv", "pipeline.toml line 3", "{new_dat}", "\"new_data\""),
        ("{new_data}", "pipeline.toml line 3", "no `input`", "input ="),
    ] {
        project.write("study.toml", &study_with("").replace("train", argument));
        assert_refused(&project, TUNE, place, cause, hint);
    }
}
