use cqrs_es::test::TestFramework;
use graven_domain::metric::Segment;
use graven_domain::run::{Outcome, Run, RunCommand, RunEvent, Setup, Subject};
use graven_values::{Code, ExecutionId, Params, WorkerId};

const WORKER: WorkerId = WorkerId([1; 8]);

fn started() -> RunEvent {
    let subject = Subject::Step { execution: ExecutionId([1; 6]), name: "train".to_owned() };
    RunEvent::RunStarted { subject, params: Params::new(), worker: WORKER, setup: Setup::default() }
}

fn retried() -> Vec<RunEvent> {
    vec![
        started(),
        RunEvent::AttemptLost { attempt: 1, reason: String::new() },
        RunEvent::RunRetried { attempt: 2, worker: WORKER, setup: Setup::default() },
    ]
}

#[test]
fn a_lost_attempt_can_neither_report_nor_finish() {
    for history in [&retried()[..2], &retried()[..]] {
        let report = RunCommand::Report { attempt: 1, segments: vec![Segment::point("loss", 0, 1.0)] };
        for late in [
            report,
            RunCommand::Finish {
                attempt: 1,
                outcome: Outcome::Completed,
                files: None,
                process: None,
                time: None,
            },
        ] {
            let refused = TestFramework::<Run>::with(()).given(history.to_vec()).when(late).inspect_result();
            assert_eq!(refused.unwrap_err().code, Code::LeaseLost);
        }
    }
}

#[test]
fn a_late_expiry_does_not_touch_the_next_attempt() {
    TestFramework::<Run>::with(())
        .given(retried())
        .when(RunCommand::Expire { attempt: 1, reason: String::new() })
        .then_expect_events(vec![]);
}

#[test]
fn a_segment_needs_a_step_for_each_value() {
    let segment = Segment { steps: vec![], ..Segment::point("loss", 0, 1.0) };
    TestFramework::<Run>::with(())
        .given(vec![started()])
        .when(RunCommand::Report { attempt: 1, segments: vec![segment] })
        .then_expect_error_message("metric \"loss\" needs at least one value, and a step for each");
}
