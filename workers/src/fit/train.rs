//! The training step: each of the learner's trials is a trial of a study in the log.

use graven_client::run::RunEnd;
use graven_client::trial::{Next, TrialRequest};
use graven_domain::declaration::{Declaration, Settings, SpaceChoice};
use graven_domain::metric::{Objective, Segment};
use graven_domain::run::Outcome;
use graven_learners::{Proposal, Score, Search};
use graven_values::{Name, Result};

use super::{Fit, Progress};
use crate::execution::Driver;

pub const SAMPLER: &str = "tpe";

impl Fit {
    /// Returns how many trials were completed.
    pub(super) fn tune(
        &self,
        driver: &Driver,
        study: &Name,
        search: &mut Search,
        show: impl Fn(Progress),
    ) -> Result<u64> {
        let (client, metric) = (&driver.client, self.problem.metric());
        let (samplers, seed) = (vec![SAMPLER.to_owned()], Some(self.request.options.seed));
        let declaration = Declaration {
            objectives: vec![Objective { metric: metric.to_string(), direction: metric.direction() }],
            space: SpaceChoice::Inline(self.problem.space()),
            settings: Settings { samplers, seed, top: self.request.top, ..Settings::default() },
            data: None,
            validation: None,
            from_study: None,
        };
        client.open_study(study, &declaration, Some(driver.id))?;
        let mut progress = Progress::default();
        while let Some(proposal) = search.next() {
            driver.stop.check()?;
            let params = match proposal {
                Proposal::Fixed(params) => Some(params),
                Proposal::Sampled => None,
            };
            let request = TrialRequest { params, ..TrialRequest::default() };
            let Next::Run(trial) = client.start_trial(study, driver.lease.worker(), &request)? else { break };
            let score = search.run(&trial.params)?;
            driver.stop.check()?;
            if let Some(Score { value, .. }) = score {
                let leads = progress
                    .best
                    .is_none_or(|best| metric.direction().loss(value) < metric.direction().loss(best));
                progress = Progress {
                    trials: progress.trials + 1,
                    best: if leads { Some(value) } else { progress.best },
                };
                show(progress);
            }
            client.finish_run(trial.attempt, &end_of(score, &metric.to_string()))?;
        }
        driver.stop.check()?;
        client.finish_study(study, "the search is over")?;
        Ok(progress.trials)
    }
}

fn end_of(score: Option<Score>, metric: &str) -> RunEnd {
    let Some(Score { value, extra }) = score else {
        return Outcome::Stopped { reason: "the budget ran out".to_owned() }.into();
    };
    let points = extra.iter().map(|(key, value)| (key.as_str(), *value)).chain([(metric, value)]);
    RunEnd {
        segments: points.map(|(key, value)| Segment::point(key, 0, value)).collect(),
        ..Outcome::Completed.into()
    }
}
