use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use graven_learners::{Proposal, Search};
use graven_values::{Code, Params, Value};

use crate::fixtures::*;

fn fixed(search: &mut Search) -> Params {
    match search.next() {
        Some(Proposal::Fixed(params)) => params,
        other => panic!("{other:?}"),
    }
}

#[test]
fn with_no_time_the_model_is_a_constant() {
    let table = sums(500, 1);
    let problem = problem(&table);
    let fit = drive(&problem, Search::new(&problem, Instant::now(), None, Arc::default()));
    assert_eq!(fit.scores.len(), 1);
    assert!(fit.tested.is_constant() && fit.refitted.is_none());
    assert!(score(&fit.tested, &table, "r2").abs() < 0.01);
}

#[test]
fn a_trial_that_is_stopped_has_no_score_and_earlier_ones_stand() {
    let problem = problem(&sums(500, 1));
    let cancel = Arc::new(AtomicBool::new(false));
    let mut search = Search::new(&problem, ample(), None, cancel.clone());
    for _ in 0..2 {
        let params = fixed(&mut search);
        assert!(search.run(&params).unwrap().is_some());
    }
    let params = fixed(&mut search);
    cancel.store(true, Ordering::Relaxed);
    assert_eq!(search.run(&params).unwrap(), None);
    assert_eq!(search.next(), None);
    assert!(score(&search.finish().unwrap(), problem.held_out(), "r2") > 0.95);
    assert!(search.refit().unwrap().is_none());
}

#[test]
fn a_single_trial_is_a_booster() {
    let fit = fit(&problem(&sums(200, 1)), 1);
    assert!(fit.scores.len() == 1 && !fit.tested.is_constant());
}

#[test]
fn the_search_ends_by_itself_long_before_an_ample_deadline() {
    let problem = problem(&sums(20, 1));
    let trials = drive(&problem, Search::new(&problem, ample(), None, Arc::default())).scores.len();
    assert_eq!(trials, 20);
}

#[test]
fn a_point_outside_the_space_is_refused() {
    let problem = problem(&sums(200, 1));
    let mut search = Search::new(&problem, ample(), Some(1), Arc::default());
    let mut params = fixed(&mut search);
    params.insert("leaves".into(), Value::Int(0));
    assert!(search.run(&params).unwrap_err().message.contains("leaves"));
    assert_eq!(search.run(&Params::new()).unwrap_err().code, Code::InvalidInput);
}
