//! The pipelines that a search may try, one for each learner, and the space that they make together.

use graven_values::{Error, Parameter, Params, Range, Result, Space, Value};

use super::names::{BOOSTING, ONE_HOT, SELECT, TARGET_ENCODE};
use super::pipeline::{Pipeline, Stage, find};
use super::settings::Settings;
use super::{Form, Operator, library};
use crate::Options;
use crate::features::Readers;

const LEARNER: &str = "learner";
pub(super) const CONSTANT: &str = "constant";
/// With more rows for each feature, selecting features is not worth tuning.
const ROWS_PER_FEATURE: usize = 10;

pub struct Menu {
    pipelines: Vec<Pipeline>,
    pub space: Space,
}

impl Menu {
    pub fn new(options: &Options, readers: &Readers, rows: usize) -> Result<Self> {
        let known = [library(), options.own.clone()].concat();
        let has_categories = readers.has_categories();
        let pipelines = match &options.pipeline {
            Some(_) if !options.operators.is_empty() => {
                return Err(Error::invalid("a pipeline names its own operators")
                    .hint("give --pipeline or --operators, not both"));
            }
            Some(text) => vec![Pipeline::parse(text, &known)?],
            None => {
                let wide = readers.width() * ROWS_PER_FEATURE > rows;
                formed(&known, &options.operators, has_categories, wide)?
            }
        };
        pipelines.iter().try_for_each(|pipeline| pipeline.check(has_categories))?;
        Ok(Self { space: space(&pipelines, has_categories)?, pipelines })
    }

    pub fn learners(&self) -> impl Iterator<Item = &str> {
        self.pipelines.iter().map(|pipeline| pipeline.learner.operator.name.as_str())
    }

    /// The learners that a user has brought.
    pub fn own(&self) -> impl Iterator<Item = &str> {
        let learners = self.pipelines.iter().map(|pipeline| &pipeline.learner.operator);
        learners.filter(|operator| operator.own.is_some()).map(|operator| operator.name.as_str())
    }

    pub fn constant() -> Params {
        [(LEARNER.to_owned(), CONSTANT.into())].into()
    }

    /// The learner's usual point, but for `wanted`. `None` if the learner may not be used.
    pub fn point(&self, learner: &str, wanted: &[(&str, Value)]) -> Option<Params> {
        let mut values = Params::from([(LEARNER.to_owned(), learner.into())]);
        for Stage { operator, .. } in self.pipeline(learner)?.stages() {
            values.extend(operator.usual.iter().map(|(name, value)| (key(operator, name), value.clone())));
        }
        values.extend(wanted.iter().map(|(name, value)| ((*name).to_owned(), value.clone())));
        values.retain(|name, _| self.space.get(name).is_some());
        self.space.conform(&values).ok()
    }

    /// `None` for the constant.
    pub fn settings(&self, params: &Params) -> Result<Option<Settings>> {
        let params = self.space.conform(params)?;
        let Some(mut pipeline) = self.pipeline(&params[LEARNER].to_string()).cloned() else {
            return Ok(None);
        };
        for Stage { operator, given } in pipeline.steps.iter_mut().chain([&mut pipeline.learner]) {
            for Parameter { name, .. } in operator.space.parameters() {
                given.extend(params.get(&key(operator, name)).map(|value| (name.clone(), value.clone())));
            }
        }
        Ok(Some(Settings::new(&pipeline)))
    }

    /// Whether any parameter is left to tune.
    pub fn is_tunable(&self) -> bool {
        self.space.parameters().len() > 1
    }

    fn pipeline(&self, learner: &str) -> Option<&Pipeline> {
        self.pipelines.iter().find(|pipeline| pipeline.learner.operator.name == learner)
    }
}

/// Where `allowed` names no learner, any may be used, and likewise for the steps before it.
fn formed(known: &[Operator], allowed: &[String], has_categories: bool, wide: bool) -> Result<Vec<Pipeline>> {
    let named = allowed.iter().map(|name| find(known, name.trim())).collect::<Result<Vec<_>>>()?;
    let is_named = |operator: &Operator| named.iter().any(|one| one.name == operator.name);
    let any_learner = !named.iter().any(|one| one.learns());
    let any_step = named.iter().all(|one| one.learns());
    let of_use = |step: &Operator| match step.name.as_str() {
        ONE_HOT | TARGET_ENCODE => has_categories,
        SELECT => wide || !any_step,
        _ => step.takes != Form::Table && !step.learns(),
    };
    let steps = known.iter().filter(|step| of_use(step) && (any_step || is_named(step))).map(Stage::tuned);
    let pipelines =
        known.iter().filter(|one| one.learns() && (any_learner || is_named(one))).map(|learner| {
            // Trees are blind to scale, and deal with gaps and categories themselves.
            let steps = steps.clone().filter(|step| match learner.takes {
                Form::Features => false,
                Form::Dense => step.operator.gives != Form::Scaled,
                _ => true,
            });
            Pipeline { steps: steps.collect(), learner: Stage::tuned(learner) }
        });
    Ok(pipelines.filter(|pipeline| !any_learner || pipeline.check(has_categories).is_ok()).collect())
}

/// Boosting fills most leaderboards, so its parameters go by their short names.
fn key(operator: &Operator, parameter: &str) -> String {
    if operator.name == BOOSTING { parameter.to_owned() } else { format!("{}.{parameter}", operator.name) }
}

fn space(pipelines: &[Pipeline], has_categories: bool) -> Result<Space> {
    let name = |pipeline: &Pipeline| Value::from(pipeline.learner.operator.name.as_str());
    let choices = pipelines.iter().map(name).chain([CONSTANT.into()]).collect();
    let mut parameters = vec![Parameter::new(LEARNER, Range::Choice { choices, ordered: false })];
    for pipeline in pipelines {
        for Stage { operator, given } in pipeline.stages() {
            let splits_sets = has_categories && pipeline.steps.is_empty();
            for parameter in operator.space.parameters() {
                let name_in_space = key(operator, &parameter.name);
                let (fixed, open): (Vec<_>, Vec<_>) =
                    parameter.when.iter().partition(|(parent, _)| given.contains_key(*parent));
                let ruled_out =
                    fixed.iter().any(|(parent, values)| !values.iter().any(|one| one.same(&given[*parent])));
                if given.contains_key(&parameter.name)
                    || ruled_out
                    || (name_in_space == "categories" && !splits_sets)
                {
                    continue;
                }
                let at =
                    parameters.iter().position(|known| known.name == name_in_space).unwrap_or_else(|| {
                        let when =
                            open.iter().map(|(parent, values)| (key(operator, parent), values.to_vec()));
                        let range = parameter.range.clone();
                        parameters.push(Parameter { name: name_in_space, range, when: when.collect() });
                        parameters.len() - 1
                    });
                parameters[at].when.entry(LEARNER.to_owned()).or_default().push(name(pipeline));
            }
        }
    }
    Ok(Space::new(parameters)?)
}
