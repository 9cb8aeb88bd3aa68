//! Fits the methods on a user's labels, and picks one by cross-validation.

use graven_domain::metric::Metrics;
use graven_learners::Predictions;
use graven_learners::adapt::{Evidence, Start, mix, rows_of, splice};
use graven_table::Table;
use graven_values::{Error, Result};

use super::{Method, Recipe, Request, Reused, Router};
use crate::score;

/// A simpler method is kept unless the best one leads it by this many standard errors.
const LEAD: f64 = 0.25;
/// On few rows the standard error is itself a guess, so the lead grows by this much over the rows.
const LEAD_ON_ONE_ROW: f64 = 8.0;
/// Fewer labels than this say little about a model's error.
const FEW_LABELS: usize = 30;

pub struct Contest<'a> {
    request: &'a Request<'a>,
    given: Option<Vec<f64>>,
    table: &'a Table,
    target: &'a str,
    outputs: &'a [Predictions],
    evidence: Evidence<'a>,
    /// The member that the selector sends each row to.
    routes: Result<Vec<usize>>,
}

struct Outcome {
    method: Method,
    losses: Vec<f64>,
    metrics: Metrics,
}

impl<'a> Contest<'a> {
    pub fn new(
        request: &'a Request,
        given: Option<Vec<f64>>,
        table: &'a Table,
        target: &'a str,
        outputs: &'a [Predictions],
    ) -> Result<Self> {
        let evidence = Evidence::new(table, target, outputs)?;
        let routes = match request.method {
            None | Some(Method::Selector) => Router::of(request).and_then(|router| router.route(table)),
            Some(_) => Ok(Vec::new()),
        };
        Ok(Self { request, given, table, target, outputs, evidence, routes })
    }

    pub fn decide(&self) -> Result<(Recipe, Reused)> {
        let (rows, mut notes) = (self.evidence.rows(), Vec::new());
        let methods = self.entrants(&mut notes)?;
        let mut outcomes = Vec::new();
        if rows.len() > 1 {
            outcomes = methods.iter().map(|method| self.validate(*method)).collect::<Result<_>>()?;
        }
        let winner = winner(&outcomes);
        let recipe =
            self.fit(winner.map_or(methods[0], |winner| winner.method), rows, self.request.threads)?;
        if let unlabelled @ 1.. = self.table.rows() - rows.len() {
            notes.push(format!("rows without a label were left out: {unlabelled}"));
        }
        if rows.len() < FEW_LABELS {
            notes.push(format!("with fewer than {FEW_LABELS} labels, measured errors are rough"));
        }
        let error = |outcome: &Outcome| Some((outcome.method, outcome.metrics.get("error")?.0));
        let mut reused = recipe.summary();
        reused.tried = outcomes.iter().filter_map(error).collect();
        reused.metrics = winner.map(|winner| winner.metrics.clone()).unwrap_or_default();
        reused.notes.extend(notes);
        Ok((recipe, reused))
    }

    /// At least one method, the simplest first.
    fn entrants(&self, notes: &mut Vec<String>) -> Result<Vec<Method>> {
        if let Some(method) = self.request.method {
            return self.check(method).map(|()| vec![method]);
        }
        let needs_several = |method: &Method| matches!(method, Method::Ensemble | Method::Selector);
        let (mut methods, mut refusal) = (Vec::new(), None);
        for method in
            Method::ALL.into_iter().filter(|method| self.outputs.len() > 1 || !needs_several(method))
        {
            match self.check(method) {
                Ok(()) => methods.push(method),
                Err(error) => {
                    notes.push(format!("{method} was not tried: {error}"));
                    refusal = Some(error);
                }
            }
        }
        refusal.filter(|_| methods.is_empty()).map_or(Ok(methods), Err)
    }

    fn check(&self, method: Method) -> Result<()> {
        if method != Method::Augment {
            self.evidence.check_kinds()?;
        }
        match method {
            Method::Single | Method::Ensemble => Ok(()),
            Method::Selector => self.routes.as_ref().map(drop).map_err(Error::clone),
            Method::FineTune | Method::Augment => self.evidence.check_learnable(),
        }
    }

    fn validate(&self, method: Method) -> Result<Outcome> {
        let folds =
            self.evidence.cross_validate(self.request.seed, self.request.threads, |fold, threads| {
                self.predict(&self.fit(method, &fold.training, threads)?, &fold.validation)
            })?;
        let (mut rows, mut parts) = (Vec::new(), Vec::new());
        for (fold, predictions) in folds {
            parts.push(((rows.len() as u32..).take(fold.validation.len()).collect(), predictions));
            rows.extend(fold.validation);
        }
        let predictions = splice(&parts)?;
        let metrics = score(&predictions, &self.table.take(&rows), self.target)?;
        Ok(Outcome { method, losses: self.evidence.losses(&predictions, &rows), metrics })
    }

    /// Looks at the labels of these rows alone.
    fn fit(&self, method: Method, rows: &[u32], threads: usize) -> Result<Recipe> {
        let (evidence, seed, members) = (&self.evidence, self.request.seed, self.outputs.len());
        let equal = vec![1.0 / members as f64; members];
        let start = match method {
            Method::Single => return Ok(Recipe::single(evidence.best(rows), members)),
            Method::Ensemble => {
                let weights = self.given.clone().unwrap_or_else(|| evidence.weights(rows, seed));
                return Ok(Recipe::plain(method, weights));
            }
            Method::Selector => return Ok(Recipe::plain(method, equal)),
            Method::FineTune => Start::Mixture(self.given.as_deref()),
            Method::Augment => Start::Scratch,
        };
        let (correction, notes) = evidence.correct(start, rows, seed, threads)?;
        let weights = correction.weights().map_or(equal, <[f64]>::to_vec);
        Ok(Recipe { method, weights, correction: Some(correction), notes })
    }

    fn predict(&self, recipe: &Recipe, rows: &[u32]) -> Result<Predictions> {
        let outputs: Vec<_> = self.outputs.iter().map(|output| rows_of(output, rows)).collect();
        match (&recipe.correction, &self.routes) {
            (Some(correction), _) => correction.predict(&self.table.take(rows), &outputs, 1),
            (None, Ok(routes)) if recipe.method == Method::Selector => {
                let routes: Vec<usize> = rows.iter().map(|row| routes[*row as usize]).collect();
                Router::follow(&routes, outputs.len(), |member, rows| Ok(rows_of(&outputs[member], rows)))
            }
            (None, _) => mix(&outputs, &recipe.weights),
        }
    }
}

/// The simplest method that the best does not clearly beat on the same rows, after the
/// one-standard-error rule of Breiman et al. (1984).
fn winner(outcomes: &[Outcome]) -> Option<&Outcome> {
    let total = |outcome: &Outcome| outcome.losses.iter().sum::<f64>();
    let best = outcomes.iter().min_by(|a, b| total(a).total_cmp(&total(b)))?;
    let rows = best.losses.len() as f64;
    let holds_its_own = |outcome: &&Outcome| {
        let gap = (total(outcome) - total(best)) / rows;
        let squares: f64 = outcome.losses.iter().zip(&best.losses).map(|(a, b)| (a - b - gap).powi(2)).sum();
        gap <= (LEAD + LEAD_ON_ONE_ROW / rows) * (squares / (rows - 1.0) / rows).sqrt()
    };
    outcomes.iter().find(holds_its_own).or(Some(best))
}
