//! The ways to reuse learnwares.

use std::str::FromStr;

use graven_values::{Error, Result};
use serde::{Deserialize, Serialize};
use strum::VariantNames;

/// From the simplest to the most flexible.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::VariantNames)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Method {
    Single,
    Ensemble,
    Selector,
    FineTune,
    Augment,
}

impl Method {
    pub const ALL: [Self; 5] = [Self::Single, Self::Ensemble, Self::Selector, Self::FineTune, Self::Augment];
}

impl FromStr for Method {
    type Err = Error;

    fn from_str(typed: &str) -> Result<Self> {
        Ok(match typed.to_lowercase().replace(['-', '_', ' '], "").as_str() {
            "single" | "direct" | "asis" | "best" => Self::Single,
            "ensemble" | "weightedensemble" | "weighted" | "average" | "averaging" | "mixture" => {
                Self::Ensemble
            }
            "selector" | "select" | "jobselector" | "router" | "route" => Self::Selector,
            "finetune" | "finetuning" | "finetuned" => Self::FineTune,
            "augment" | "augmentation" | "featureaugment" | "featureaugmentation" => Self::Augment,
            _ => {
                return Err(Error::invalid(format!("{typed:?} is not a method of reuse"))
                    .suggest(typed, Self::VARIANTS));
            }
        })
    }
}
