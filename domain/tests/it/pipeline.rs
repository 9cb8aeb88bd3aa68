use cqrs_es::Aggregate;
use cqrs_es::test::TestFramework;
use graven_domain::Payload;
use graven_domain::pipeline::{
    Execution, ExecutionCommand, ExecutionEvent, Keeps, PipelinePlan, Product, StepPlan,
};
use graven_values::{Params, Real, Result, RunId, WorkerId};

use crate::{name, stored};

fn trained() -> Vec<ExecutionEvent> {
    let gate = Some(vec!["accuracy >= 0.9".parse().unwrap()]);
    let steps = [("train", None), ("evaluate", gate)]
        .map(|(name, require)| StepPlan { name: name.to_owned(), require });
    let plan = PipelinePlan {
        name: name("p"),
        params: Params::new(),
        steps: steps.into(),
        keeps: Keeps::Training,
        file: Some("/p.toml".to_owned()),
        table: None,
    };
    let (run, files) = (RunId([1; 8]), stored("model", &[1]));
    vec![
        ExecutionEvent::ExecutionStarted { plan, worker: WorkerId([1; 8]), current: None, base: None },
        ExecutionEvent::StepStarted { name: "train".to_owned(), run, command: vec![], current: None },
        ExecutionEvent::StepCompleted {
            name: "train".to_owned(),
            model: Some(Product { run, files }),
            evaluation: None,
            commit: None,
        },
    ]
}

fn decide(history: &[ExecutionEvent], command: ExecutionCommand) -> Result<Vec<ExecutionEvent>> {
    TestFramework::<Execution>::with(()).given(history.to_vec()).when(command).inspect_result()
}

fn evaluated(accuracy: f64) -> Vec<ExecutionEvent> {
    let mut history = trained();
    history.push(ExecutionEvent::StepStarted {
        name: "evaluate".to_owned(),
        run: RunId([2; 8]),
        command: vec![],
        current: None,
    });
    let metrics = [("accuracy".to_owned(), Real(accuracy))].into();
    history.extend(
        decide(&history, ExecutionCommand::CompleteStep { metrics, files: None, data: None }).unwrap(),
    );
    history
}

#[test]
fn steps_run_in_order_and_nothing_passes_before_the_last() {
    let start = |name: &str| ExecutionCommand::StartStep {
        name: name.to_owned(),
        run: RunId([2; 8]),
        command: vec![],
        current: None,
    };
    assert!(
        decide(&trained(), start("train")).is_err() && decide(&trained()[..2], start("evaluate")).is_err()
    );
    assert!(decide(&trained(), start("evaluate")).is_ok());
    assert!(decide(&trained(), ExecutionCommand::Pass { current: None }).is_err());
}

#[test]
fn a_pass_names_the_model_that_was_tested() {
    let events = decide(&evaluated(0.9), ExecutionCommand::Pass { current: None }).unwrap();
    let [ExecutionEvent::EvaluationPassed { evaluation }] = &events[..] else { panic!("{events:?}") };
    assert_eq!(evaluation.model, Some(stored("model", &[]).root));
}

#[test]
fn a_missed_gate_ends_the_execution_for_good() {
    let history = evaluated(0.89);
    let last: Vec<_> = history[5..].iter().map(Payload::kind).collect();
    assert_eq!(last, ["EvaluationFailed", "ExecutionFinished"]);
    assert!(decide(&history, ExecutionCommand::Pass { current: None }).is_err());
}

#[test]
fn only_a_failed_execution_resumes_and_its_old_worker_is_fenced_off() {
    let resume = || ExecutionCommand::Resume { worker: WorkerId([2; 8]), current: None };
    assert!(decide(&trained(), resume()).is_err() && decide(&evaluated(0.1), resume()).is_err());
    let mut history = trained();
    history.extend(decide(&history, ExecutionCommand::Fail { reason: "killed".to_owned() }).unwrap());
    history.extend(decide(&history, resume()).unwrap());
    let mut execution = Execution::default();
    history.into_iter().for_each(|event| execution.apply(event));
    let progress = execution.progress().unwrap();
    assert_eq!([1, 2].map(|worker| progress.check_worker(WorkerId([worker; 8])).is_ok()), [false, true]);
    assert_eq!(progress.completed, 1);
}
