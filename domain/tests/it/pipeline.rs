use cqrs_es::test::TestFramework;
use graven_domain::Payload;
use graven_domain::pipeline::{Execution, ExecutionCommand, ExecutionEvent, PipelinePlan, Product, StepPlan};
use graven_values::{Params, Real, Result, RunId, WorkerId};

use crate::{name, stored};

fn trained() -> Vec<ExecutionEvent> {
    let gate = Some(vec!["accuracy >= 0.9".parse().unwrap()]);
    let steps = [("train", None), ("evaluate", gate)]
        .map(|(name, require)| StepPlan { name: name.to_owned(), require });
    let plan = PipelinePlan { name: name("p"), params: Params::new(), steps: steps.into(), table: None };
    let (run, files) = (RunId([1; 8]), stored("model", &[1]));
    vec![
        ExecutionEvent::ExecutionStarted { plan, worker: WorkerId([1; 8]), current: None },
        ExecutionEvent::StepStarted { name: "train".to_owned(), run },
        ExecutionEvent::StepCompleted {
            name: "train".to_owned(),
            model: Some(Product { run, files }),
            evaluation: None,
        },
    ]
}

fn decide(history: &[ExecutionEvent], command: ExecutionCommand) -> Result<Vec<ExecutionEvent>> {
    TestFramework::<Execution>::with(()).given(history.to_vec()).when(command).inspect_result()
}

fn evaluated(accuracy: f64) -> Vec<ExecutionEvent> {
    let mut history = trained();
    history.push(ExecutionEvent::StepStarted { name: "evaluate".to_owned(), run: RunId([2; 8]) });
    let metrics = [("accuracy".to_owned(), Real(accuracy))].into();
    history.extend(decide(&history, ExecutionCommand::CompleteStep { metrics, files: None }).unwrap());
    history
}

#[test]
fn steps_run_in_order_and_nothing_passes_before_the_last() {
    let start = |name: &str| ExecutionCommand::StartStep { name: name.to_owned(), run: RunId([2; 8]) };
    assert!(
        decide(&trained(), start("train")).is_err() && decide(&trained()[..2], start("evaluate")).is_err()
    );
    assert!(decide(&trained(), start("evaluate")).is_ok());
    assert!(decide(&trained(), ExecutionCommand::Pass).is_err());
}

#[test]
fn a_pass_names_the_model_that_was_tested() {
    let events = decide(&evaluated(0.9), ExecutionCommand::Pass).unwrap();
    let [ExecutionEvent::EvaluationPassed { evaluation }] = &events[..] else { panic!("{events:?}") };
    assert_eq!(evaluation.model, stored("model", &[]).root);
}

#[test]
fn a_missed_gate_ends_the_execution_for_good() {
    let history = evaluated(0.89);
    let last: Vec<_> = history[5..].iter().map(Payload::kind).collect();
    assert_eq!(last, ["EvaluationFailed", "ExecutionFinished"]);
    assert!(decide(&history, ExecutionCommand::Pass).is_err());
}
