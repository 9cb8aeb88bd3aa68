//! What a pipeline with all its parameters asks for.

use super::Form;
use super::names::*;
use super::pipeline::{Pipeline, Stage};
use crate::booster::{Boosting, Growth};
use crate::learner::{Bagging, Learner, Shape};
use crate::prepare::{Recipe, Scaling, Step};

pub const MAX_LEARNING_RATE: f64 = 0.5;

#[derive(Clone, Debug)]
pub struct Settings {
    /// The learner's.
    pub name: String,
    /// The pipeline, written out.
    pub text: String,
    pub recipe: Recipe,
    pub learner: Learner,
}

impl Settings {
    pub(super) fn new(pipeline: &Pipeline) -> Self {
        let steps: Vec<Step> = pipeline.steps.iter().filter_map(Stage::step).collect();
        let (last, learner) = (&pipeline.learner, pipeline.learner.learner());
        let sets = matches!(learner, Learner::Boosting(boosting) if boosting.growth != Growth::Symmetric)
            && last.text("categories") == "sets"
            && steps.is_empty();
        let has = |name| pipeline.steps.iter().any(|stage| stage.operator.name == name);
        let takes_codes = last.operator.takes == Form::Features;
        let means = has(TARGET_ENCODE) || (takes_codes && !has(ONE_HOT));
        let recipe = Recipe { sets, means, steps, takes_codes };
        Self { name: last.operator.name.clone(), text: pipeline.to_string(), recipe, learner }
    }
}

impl Stage {
    fn number(&self, name: &str) -> f64 {
        self.given.get(name).and_then(|value| value.number()).unwrap_or_default()
    }

    fn count(&self, name: &str) -> usize {
        self.number(name) as usize
    }

    fn text(&self, name: &str) -> String {
        self.given.get(name).map(ToString::to_string).unwrap_or_default()
    }

    /// `None` for what the readers or the means do.
    fn step(&self) -> Option<Step> {
        Some(match self.operator.name.as_str() {
            ONE_HOT => Step::OneHot { levels: self.count("levels") },
            IMPUTE => Step::Impute,
            CLIP => Step::Clip { deviations: self.number("deviations") },
            SELECT => Step::Select { share: self.number("share") },
            SCALE => Step::Scale(self.text("method").parse().unwrap_or(Scaling::Standard)),
            _ => return None,
        })
    }

    fn learner(&self) -> Learner {
        if let Some(own) = self.operator.own.clone() {
            return Learner::Own(own, self.given.clone());
        }
        match self.operator.name.as_str() {
            BOOSTING => Learner::Boosting(Boosting {
                growth: self.text("growth").parse().unwrap_or(Growth::LeafWise),
                learning_rate: self.number("learning_rate"),
                leaves: self.count("leaves"),
                min_leaf: self.number("min_leaf"),
                l2: self.number("l2"),
                row_share: self.number("row_share"),
                column_share: self.number("column_share"),
            }),
            name @ (RANDOM_FOREST | EXTRA_TREES) => Learner::Forest(Bagging {
                random_thresholds: name == EXTRA_TREES,
                trees: self.count("trees"),
                min_leaf: self.count("min_leaf"),
                column_share: self.number("column_share"),
            }),
            LINEAR => Learner::Linear { l2: self.number("l2") },
            NEIGHBOURS => Learner::Neighbours { k: self.count("k") },
            _ => Learner::Network(Shape {
                width: self.count("width"),
                layers: self.count("layers"),
                learning_rate: self.number("learning_rate") as f32,
                decay: self.number("decay") as f32,
            }),
        }
    }
}
