use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use graven_domain::job::Commands;
use graven_files::{EvaluationData, Folder, PipelineFile, Work, fill_command, read_pipeline};
use tempfile::TempDir;

use super::*;

/// A folder `reviews` that holds `incoming`, `holdout` and a `study.toml`.
pub struct Project {
    pub folder: PathBuf,
    _parent: TempDir,
}

impl Project {
    pub fn new() -> Self {
        let parent = TempDir::new().unwrap();
        let folder = parent.path().canonicalize().unwrap().join("reviews");
        for name in ["incoming/late", "holdout"] {
            fs::create_dir_all(folder.join(name)).unwrap();
        }
        let project = Self { folder, _parent: parent };
        project.write("study.toml", &study_with(""));
        project
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.folder.join(name), text).unwrap();
    }

    pub fn read(&self, text: &str) -> Result<PipelineFile> {
        self.read_set(text, &[])
    }

    pub fn read_set(&self, text: &str, set: &[&str]) -> Result<PipelineFile> {
        self.write("pipeline.toml", text);
        read_pipeline(text.as_bytes(), &self.folder.join("pipeline.toml"), &texts(set))
    }
}

/// Three lines.
pub fn step(name: &str, argument: &str) -> String {
    format!("[[step]]\nname = '{name}'\ncommand = ['run', '{argument}']\n")
}

/// Three lines.
pub const TUNE: &str = "[[step]]\nname = 'tune'\nstudy = 'study.toml'\n";

#[test]
fn every_key_is_read() {
    let project = Project::new();
    let head = "input = 'incoming/'\nevaluation = './holdout'\nkeep_input = true\nparams = { words = 3 }\n";
    let tail = "require = 'f1 > current.f1'\nresources = { cpus = 2, timeout = '1m' }";
    let text = format!("{head}{}{}{tail}", step("a", "{new_data}"), step("b", "{model}"));
    let pipeline = project.read(&text).unwrap();
    assert_eq!((&*pipeline.name, &pipeline.folder, pipeline.keep_input), ("reviews", &project.folder, true));
    assert_eq!(pipeline.input, Some(project.folder.join("incoming")));
    assert_eq!(pipeline.evaluation, Some(EvaluationData::Folder(project.folder.join("holdout"))));
    assert_eq!(pipeline.params, params([("words", Value::Int(3))]));
    let [first, second] = &pipeline.steps[..] else { panic!("{pipeline:?}") };
    assert_eq!((&first.work, &first.require), (&Work::Command(texts(&["run", "{new_data}"])), &None));
    assert_eq!(second.require, Some(vec!["f1 > current.f1".parse().unwrap()]));
    assert_eq!((second.resources.cpus, second.resources.seconds), (Some(2), Some(60.0)));
}

#[test]
fn evaluation_data_is_a_path_if_it_exists_and_else_a_version() {
    let project = Project::new();
    project.write("rows.csv", "y\n1\n");
    let read = |text| project.read(&format!("evaluation = '{text}'\n{TUNE}")).unwrap().evaluation.unwrap();
    assert_eq!(read("rows.csv"), EvaluationData::Folder(project.folder.join("rows.csv")));
    for version in ["golden", "holdout@main", "model:churn@3"] {
        assert_eq!(read(version), EvaluationData::Version(version.to_owned()));
    }
}

#[test]
fn a_pipeline_is_versioned_only_if_its_training_folder_would_be_filled_in() {
    let project = Project::new();
    for (argument, versioned) in [
        ("{training_commit_data}", true),
        ("--rows={training_commit_data}/a.csv", true),
        ("${training_commit_data}", false),
        ("training_commit_data", false),
    ] {
        assert_eq!(project.read(&step("a", argument)).unwrap().is_versioned(), versioned, "{argument}");
    }
    assert!(project.read(TUNE).unwrap().is_versioned());
    project.write("study.toml", &study_with("data = 'other'"));
    assert!(!project.read(TUNE).unwrap().is_versioned());
}

#[test]
fn with_no_gate_the_last_command_that_names_the_model_evaluates() {
    let project = Project::new();
    let evaluating = |text: &str| {
        project.read(text).unwrap().steps.iter().map(|step| step.require.is_some()).collect::<Vec<_>>()
    };
    let (start, end) = (step("a", "x") + &step("b", "{model}"), step("c", "{model}") + &step("d", "x"));
    assert_eq!(evaluating(&format!("{start}{end}")), [false, false, true, false]);
    assert_eq!(evaluating(&format!("{start}require = 'f1 > 0'\n{end}")), [false, true, false, false]);
    project.write("study.toml", &study_with("").replace("\"train\"", "'train', '{model}'"));
    assert_eq!(evaluating(&format!("{start}{TUNE}")), [false, true, false]);
}

#[test]
fn an_override_has_the_declared_type() {
    let project = Project::new();
    let text = format!("params = {{ words = 3, rate = 0.5, tag = 'a', fast = false }}\n{TUNE}");
    let set = ["words=9", "words = 4", "rate=1", "tag=007=x", "fast=True"];
    let expected =
        [("words", 4.into()), ("rate", 1.0.into()), ("tag", "007=x".into()), ("fast", Value::Bool(true))];
    assert_eq!(project.read_set(&text, &set).unwrap().params, params(expected));
    for (set, hint) in [
        ("word=4", "did you mean \"words\"?"),
        ("words=2.5", "an integer"),
        ("rate=nan", "a number"),
        ("fast=2", "true or false"),
        ("words", "NAME=VALUE"),
    ] {
        assert!(project.read_set(&text, &[set]).unwrap_err().hint.unwrap().contains(hint), "{set}");
    }
}

#[test]
fn a_command_is_filled_in_one_pass() {
    let folders = BTreeMap::from([(Folder::Model, PathBuf::from("/a b/{tag}"))]);
    let template = texts(&["{tag}", "--from={model}/m.json", "${tag}"]);
    let filled = fill_command(&template, &params([("tag", "{model}".into())]), &folders);
    assert_eq!(filled, ["{model}", "--from=/a b/{tag}/m.json", "${tag}"]);
}

#[test]
fn a_study_gets_the_pipelines_placeholders_except_those_that_it_hides() {
    let project = Project::new();
    let command = "command = ['{new_data}', '{words}', '{model}', '{x}']";
    let rest = format!("minimize = 'loss'\n{TAIL}model = ['a', 'b']\n[[candidate]]\nname = 'one'");
    project.write("study.toml", &format!("{command}\n{rest}"));
    let pipeline =
        project.read(&format!("input = 'incoming'\nparams = {{ words = 3, x = 7 }}\n{TUNE}")).unwrap();
    let step = &pipeline.steps[0];
    assert_eq!(Folder::ALL.map(|folder| step.names(folder)), [true, true, false, false]);
    let Work::Study(study) = &step.work else { panic!("{step:?}") };
    let folders = Folder::ALL.map(|folder| (folder, PathBuf::from(format!("/{folder}")))).into();
    let commands = study.filled(&pipeline.params, &folders).declaration.settings.job.unwrap().commands;
    let expected = texts(&["/new_data", "3", "{model}", "{x}"]);
    assert_eq!(commands, Commands::ByCandidate([("one".to_owned(), expected)].into()));
}
