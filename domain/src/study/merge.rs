//! Takes over what changed in a study's file. The rest stays as it is now, so that running the file
//! again does not undo the edits made to the study since.

use graven_values::Space;
use serde::{Deserialize, Serialize};

use crate::declaration::{Settings, StopRules};

/// The editable part of a study, as its file last gave it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Declared {
    pub space: Space,
    pub settings: Settings,
}

fn pick<T: Clone + PartialEq>(old: &T, new: &T, now: &T) -> T {
    if old == new { now } else { new }.clone()
}

impl Declared {
    pub fn merge_settings(&self, new: &Settings, now: &Settings) -> Settings {
        let old = &self.settings;
        Settings {
            samplers: pick(&old.samplers, &new.samplers, &now.samplers),
            seed: pick(&old.seed, &new.seed, &now.seed),
            pruner: pick(&old.pruner, &new.pruner, &now.pruner),
            stop: StopRules {
                trials: pick(&old.stop.trials, &new.stop.trials, &now.stop.trials),
                seconds: pick(&old.stop.seconds, &new.stop.seconds, &now.stop.seconds),
                target: pick(&old.stop.target, &new.stop.target, &now.stop.target),
            },
            top: pick(&old.top, &new.top, &now.top),
            pick_after: pick(&old.pick_after, &new.pick_after, &now.pick_after),
            job: new.job.clone(),
        }
    }

    /// Parameter by parameter. Where the file changes a parameter that others depend on, or the two
    /// cannot be reconciled, the file has its way with those too.
    pub fn merge_space(&self, new: &Space, now: &Space) -> Space {
        if self.space == *new {
            return now.clone();
        }
        let changed = |name: &str| self.space.get(name) != new.get(name);
        let from_file = new.parameters().iter().filter_map(|own| {
            let renewed = changed(&own.name)
                || (now.get(&own.name).is_none() && own.when.keys().any(|parent| changed(parent)));
            if renewed { Some(own) } else { now.get(&own.name) }
        });
        let added_since =
            now.parameters().iter().filter(|own| new.get(&own.name).is_none() && !changed(&own.name));
        Space::new(from_file.chain(added_since).cloned().collect()).unwrap_or_else(|_| new.clone())
    }
}
