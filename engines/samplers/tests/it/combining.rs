//! Naming samplers, sharing trials out among them, and a user's own.

use graven_samplers::{Next, Outcome, Suggestion, sampler_name, samplers};
use graven_values::Direction::Minimize;
use graven_values::{Parameter, Params, Range, Value};

use crate::learning::{bowl, cube, median};
use crate::study::{Study, int, loss, number, space};

fn share(study: &Study, sampler: &str) -> f64 {
    let own = study.choosers.iter().filter(|chooser| chooser.starts_with(sampler));
    own.count() as f64 / study.choosers.len() as f64
}

fn offer(value: impl Into<Value>) -> Params {
    [("n".to_owned(), value.into())].into()
}

#[test]
fn names_are_read_as_users_write_them() {
    let typed = ["CMA-ES", "NSGA-II", "nsga2", "SMAC", "rl", "qmc", "random_forest", "Command"];
    let meant = ["cmaes", "evolution", "evolution", "forest", "policy", "sobol", "forest", "command"];
    assert_eq!(typed.map(|name| sampler_name(name).unwrap()), meant);
    samplers().for_each(|name| assert_eq!(sampler_name(&name.to_uppercase()), Ok(name)));
    let trials = |sampler| Study::new(&cube(2), sampler, 1).run(20, |params| loss(bowl(params))).trials;
    assert_eq!(trials("TPE+tpe"), trials("tpe"));
}

#[test]
fn the_sampler_that_improves_gets_most_trials_but_not_all() {
    let objective = |params: &Params| vec![bowl(params), bowl(params) + number(params, "x0")];
    for directions in [&[Minimize][..], &[Minimize, Minimize]] {
        for pair in ["random+tpe", "tpe+random"] {
            let share = median(|seed| {
                let outcome =
                    |params: &Params| Outcome::Completed(objective(params)[..directions.len()].into());
                share(&Study::towards(directions, &cube(6), pair, seed).run(150, outcome), "tpe")
            });
            assert!((0.7..0.95).contains(&share), "{pair}: {share}");
        }
    }
}

#[test]
fn a_users_sampler_is_asked_checked_and_kept_from_repeating() {
    let mut study = Study::new(&space([int("n", 0, 1)]), "command", 1);
    let tried =
        |n: i64, sampler: &str| Ok(Next::Try(Suggestion { params: offer(n), sampler: sampler.into() }));
    assert_eq!(study.tuner.suggest(None), Ok(Next::NeedsOffer));
    assert_eq!(study.tuner.suggest(Some(&offer(7))).unwrap_err().message, "n = 7 is outside the space");
    assert_eq!(study.tuner.suggest(Some(&offer(1.0))), tried(1, "command"));
    study.begin(offer(1));
    assert_eq!(study.tuner.suggest(Some(&offer(1))), tried(0, "command/random"));
    study.begin(offer(0));
    assert_eq!(study.tuner.suggest(None), Ok(Next::Exhausted));
}

#[test]
fn an_offered_float_keeps_its_digits_and_is_known_again() {
    let rate = Parameter::new("n", Range::Float { min: 1e-5, max: 7.0, log: true, step: None });
    let mut tuner = Study::new(&space([rate]), "command", 1).tuner;
    for own in (1..2000).map(|count| offer(f64::from(count) / 300.0)) {
        for repeat in [false, true] {
            let Ok(Next::Try(next)) = tuner.suggest(Some(&own)) else { panic!("there was an offer") };
            assert_eq!(next.params != own, repeat, "{own:?}");
            tuner.begin(&next.params, &next.sampler);
        }
    }
}

#[test]
fn a_users_sampler_earns_its_share_like_any_other() {
    let mut tuner = Study::new(&space([int("n", 0, 1_000_000)]), "random+command", 1).tuner;
    let mut offers = 0;
    for trial in 0..100 {
        let (asked, own) = (tuner.suggest(None).unwrap(), offer(100 - offers));
        let Next::Try(next) = tuner.suggest(Some(&own)).unwrap() else { panic!("there was an offer") };
        assert_eq!(asked == Next::NeedsOffer, next.params == own);
        offers += i64::from(next.params == own);
        tuner.begin(&next.params, &next.sampler);
        tuner.end(trial, loss(number(&next.params, "n")));
    }
    assert!((80..97).contains(&offers), "{offers}");
}
