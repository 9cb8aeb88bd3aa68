use std::fs;
use std::time::Duration;

use graven_domain::declaration::{Settings, StopRules};
use graven_domain::job::{Code, Commands, Resources, WarmStart};
use graven_domain::metric::Objective;
use graven_domain::prune::Pruner;
use graven_files::duration;
use graven_values::Direction::{Maximize, Minimize};

use super::*;

const FULL: &str = r#"name = "Zoë's churn"
command = ["python", "train.py", "--lr", "{lr}"]   # no shell
minimize = "val_loss"
sampler = ["TPE", { command = ["./mine"] }]
pruner = "asha"
concurrency = 2
top = 3
seed = 1
data = "churn@main"
validation = "model:churn@2"
warm_start = "churn@production"
from_study = "earlier"
code = { git = "git@example.com:team/model.git", ref = "v1" }

[resources]
cpus = 1
gpus = 0
timeout = "1.5m"

[stop]
trials = 1e3
duration = "2h 30m"
target = 0

[space]
lr = { min = 1e-5, max = 1e-1, log = true }
"#;

#[test]
fn every_key_has_its_meaning() {
    let job = Job {
        commands: Commands::One(texts(&["python", "train.py", "--lr", "{lr}"])),
        code: Code::Git { url: "git@example.com:team/model.git".into(), reference: Some("v1".into()) },
        concurrency: 2,
        resources: Resources { cpus: Some(1), gpus: Some(0), seconds: Some(90.0) },
        warm_start: Some(WarmStart::Model("churn@production".into())),
        sampler: Some(texts(&["./mine"])),
    };
    let declaration = Declaration {
        objectives: vec![Objective { metric: "val_loss".into(), direction: Minimize }],
        space: SpaceChoice::Inline(space("lr = { min = 0.00001, max = 0.1, log = true }")),
        settings: Settings {
            samplers: texts(&["tpe", "command"]),
            seed: Some(1),
            pruner: Some(Pruner::Halving { min_step: 1, reduction: 3 }),
            stop: StopRules { trials: Some(1000), seconds: Some(9000.0), target: Some(0.0) },
            top: 3,
            pick_after: None,
            job: Some(job),
        },
        data: Some("churn@main".into()),
        validation: Some("model:churn@2".into()),
        from_study: Some("earlier".parse().unwrap()),
    };
    assert_eq!(read(FULL).unwrap(), StudyFile { name: "Zoë's churn".parse().unwrap(), declaration });
}

#[test]
fn a_file_reads_the_same_as_windows_saves_it() {
    let windows = format!("\u{feff}{}", FULL.replace('\n', "\r\n"));
    let wide: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [windows.as_bytes(), &wide] {
        assert_eq!(read_study(bytes, Path::new("study.toml")), read(FULL));
    }
    let error = read(&windows.replace("top = 3", "top = 0")).unwrap_err();
    assert_eq!(error.message, "study.toml line 7: `top` cannot be 0");
}

#[test]
fn what_is_left_out_has_its_default() {
    let StudyFile { name, declaration } = read(&study_with("")).unwrap();
    assert_eq!(&*name, "study");
    let here = Path::new(".").canonicalize().unwrap().to_str().unwrap().to_owned();
    let job = Job {
        commands: Commands::One(texts(&["train"])),
        code: Code::Folder { path: here },
        concurrency: 1,
        resources: Resources::default(),
        warm_start: None,
        sampler: None,
    };
    let stop = StopRules { trials: Some(9), ..StopRules::default() };
    assert_eq!(declaration.settings, Settings { stop, job: Some(job), ..Settings::default() });
}

#[test]
fn objectives_keep_the_order_written() {
    let text = format!("maximize = [\"f1\", \"auc\"]\n{HEAD}{TAIL}");
    let objectives = declared(&text).objectives;
    let objectives: Vec<_> = objectives.iter().map(|one| (&*one.metric, one.direction)).collect();
    assert_eq!(objectives, [("f1", Maximize), ("auc", Maximize), ("loss", Minimize)]);
}

#[test]
fn pruners_and_warm_starts_have_several_forms() {
    let pruner = |text: &str| declared(&study_with(&format!("pruner = {text}"))).settings.pruner;
    assert_eq!(pruner("'none'"), None);
    assert_eq!(pruner("'Median'"), Some(Pruner::Median { min_step: 0 }));
    assert_eq!(pruner("{ kind = 'median', min_step = 4 }"), Some(Pruner::Median { min_step: 4 }));
    let halving = pruner("{ kind = 'successive_halving', min_step = 2, reduction = 4 }");
    assert_eq!(halving, Some(Pruner::Halving { min_step: 2, reduction: 4 }));

    let starts =
        ["true", "'best'", "false"].map(|text| job(&study_with(&format!("warm_start = {text}"))).warm_start);
    assert_eq!(starts, [Some(WarmStart::Best), Some(WarmStart::Best), None]);
}

#[test]
fn a_finite_or_named_space_needs_no_stop_rule() {
    let finite = format!(
        "{HEAD}[space]\na = [1, 2]\nb = {{ min = 1, max = 4, type = 'int' }}\nc = {{ min = 0, max = 1, step = 0.5 }}"
    );
    assert_eq!(declared(&finite).settings.stop, StopRules::default());
    assert_eq!(declared(&format!("{HEAD}space = 'wide@2'")).space, SpaceChoice::Named("wide@2".into()));
}

#[test]
fn paths_start_at_the_file() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().canonicalize().unwrap();
    for name in ["studies", "src"] {
        fs::create_dir(root.join(name)).unwrap();
    }
    let code = |line: &str| {
        let study = read_study(study_with(line).as_bytes(), &root.join("studies/a.toml")).unwrap();
        study.declaration.settings.job.unwrap().code
    };
    let path = |name: &str| root.join(name).to_str().unwrap().to_owned();
    assert_eq!(code(""), Code::Folder { path: path("studies") });
    assert_eq!(code("code = '../src'"), Code::Folder { path: path("src") });
    assert_eq!(code("code = { git = '../src' }"), Code::Git { url: path("src"), reference: None });
}

#[test]
fn a_git_url_is_kept_unless_it_may_hold_a_secret() {
    let with = |url: &str| study_with(&format!("code = {{ git = '{url}' }}"));
    for url in
        ["https://example.com:8443/a.git", "ssh://git@example.com:22/a.git", "example.com:a", "file:///a@b"]
    {
        assert_eq!(job(&with(url)).code, Code::Git { url: url.into(), reference: None });
    }
    for url in [
        "https://me:hunter2@example.com/a.git",
        "https://hunter2@example.com/a.git",
        "HTTP://me:hunter2/#@example.com/a.git",
        "https://example.com/a.git?token=hunter2",
        "ssh://me:hunter2@example.com/a.git",
        "me:hunter2@example.com:a.git",
    ] {
        let error = read(&with(url)).unwrap_err();
        assert!(error.message.starts_with("study.toml line 3: the git URL may hold"), "{url}: {error}");
        assert!(!format!("{error:?}").contains("hunter2"));
    }
}

#[test]
fn durations_read_as_users_type_them() {
    for (text, seconds) in
        [("10s", 10.0), ("1.5m", 90.0), ("2h 30m", 9000.0), (" 0.25 ", 0.25), ("500ms", 0.5)]
    {
        assert_eq!(duration(text), Ok(Duration::from_secs_f64(seconds)));
    }
    for text in ["", "soon", "-1", "nan", "inf", "1e30", "2years"] {
        assert!(duration(text).unwrap_err().hint.is_some(), "{text}");
    }
}
