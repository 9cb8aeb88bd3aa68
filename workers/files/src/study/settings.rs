//! The keys of a study file that steer the search: objectives, samplers, pruning and stopping.

use graven_domain::declaration::{DEFAULT_SAMPLER, OWN_SAMPLER, StopRules};
use graven_domain::metric::{Objective, check_key};
use graven_domain::prune::Pruner;
use graven_samplers::sampler_name;
use graven_values::{Direction, Result};

use super::search::Search;
use crate::command::candidates;
use crate::item::{Item, Table};

const PRUNERS: &[&str] = &["median", "halving", "none", "asha", "successive_halving"];

pub(super) fn objectives(root: &Table) -> Result<Vec<Objective>> {
    let mut objectives: Vec<Objective> = Vec::new();
    for item in &root.items {
        let direction = match item.key {
            "minimize" => Direction::Minimize,
            "maximize" => Direction::Maximize,
            _ => continue,
        };
        for member in item.one_or_more()? {
            let metric = metric(member)?;
            if objectives.iter().any(|earlier| earlier.metric == metric) {
                return Err(member.place.refuse(format!("{metric:?} is an objective twice"), "keep one"));
            }
            objectives.push(Objective { metric, direction });
        }
    }
    if objectives.is_empty() {
        let hint = "add minimize = \"loss\" or maximize = \"accuracy\", above the file's first [table]";
        return Err(root.place.refuse("the study has no objective", hint));
    }
    Ok(objectives)
}

fn metric(item: Item) -> Result<String> {
    const HINT: &str = "name the metric as in `graven: loss=0.3`; several go in a list";
    let metric = item.text()?;
    check_key(metric).map_err(|error| item.place.mark(error.hint(HINT)))?;
    if metric.contains(|c: char| c == '=' || c.is_whitespace()) {
        return Err(item.place.refuse(format!("a command cannot report a metric named {metric:?}"), HINT));
    }
    Ok(metric.to_owned())
}

/// The samplers' names, and the command of the user's own.
pub(super) fn samplers(root: &Table) -> Result<(Vec<String>, Option<Vec<String>>)> {
    let Some(item) = root.get("sampler") else { return Ok((vec![DEFAULT_SAMPLER.to_owned()], None)) };
    let (mut names, mut own) = (Vec::new(), None);
    for member in item.one_or_more()? {
        let name = match member.as_table() {
            Some(table) => {
                table.only(&["command"])?;
                own = Some(table.need("command", "[\"python\", \"sampler.py\"]")?.command()?.arguments);
                OWN_SAMPLER.to_owned()
            }
            None => built_in_sampler(member)?.to_owned(),
        };
        if names.contains(&name) {
            return Err(member.place.refuse(format!("the sampler {name:?} is listed twice"), "keep one"));
        }
        names.push(name);
    }
    Ok((names, own))
}

fn built_in_sampler(item: Item) -> Result<&'static str> {
    match sampler_name(item.text()?).map_err(|error| item.place.mark(error))? {
        OWN_SAMPLER => {
            let hint = "write { command = [\"python\", \"sampler.py\"] }";
            Err(item.place.refuse("your own sampler needs its command", hint))
        }
        name => Ok(name),
    }
}

pub(super) fn pruner(item: Item, objectives: &[Objective]) -> Result<Option<Pruner>> {
    let table = item.as_table();
    let kind = table.as_ref().map_or(Ok(item), |table| {
        table.only(&["kind", "min_step", "reduction"]).and_then(|()| table.need("kind", "\"halving\""))
    })?;
    let [min_step, reduction] = ["min_step", "reduction"].map(|key| table.as_ref()?.get(key));
    let pruner = match (kind.word(PRUNERS)?, reduction) {
        ("none", _) => return Ok(None),
        ("median", Some(reduction)) => {
            return Err(reduction
                .place
                .refuse("the median pruner has no `reduction`", "drop it, or use \"halving\""));
        }
        ("median", None) => Pruner::Median { min_step: min_step.map_or(Ok(0), |step| step.at_least(0))? },
        _ => Pruner::Halving {
            min_step: min_step.map_or(Ok(1), |step| step.at_least(1))?,
            reduction: reduction.map_or(Ok(3), |reduction| reduction.between(2, 1000))?,
        },
    };
    if objectives.len() > 1 {
        let hint = "drop `pruner`, or keep one objective";
        return Err(item.place.refuse("a study with several objectives cannot be pruned", hint));
    }
    Ok(Some(pruner))
}

pub(super) fn stop(root: &Table, search: &Search) -> Result<StopRules> {
    let rules = root.read("stop", |item| {
        let table = item.table("{ trials = 100 }")?;
        Ok(StopRules {
            trials: table.read("trials", |trials| trials.at_least(1))?,
            seconds: table.read("duration", Item::seconds)?,
            target: table.read("target", Item::number)?,
        })
    })?;
    let rules = rules.unwrap_or_default();
    if rules == StopRules::default() && search.is_endless() {
        let hint = "under [stop], add trials = 100, duration = \"2h\" or target = 0.01";
        let place = root.get("stop").map_or(search.place, |item| item.place);
        return Err(place.refuse("the study would never end", hint));
    }
    Ok(rules)
}

pub(super) fn pick_after(root: &Table, search: &Search, stop: StopRules) -> Result<Option<u64>> {
    let Some(item) = root.get("pick_after") else {
        return Ok(stop
            .trials
            .map(|trials| trials / 2)
            .filter(|half| *half > 0 && search.candidates.len() > 1));
    };
    match item.as_flag() {
        Some(false) => Ok(None),
        Some(true) => {
            Err(item.place.refuse("`pick_after` cannot be true", "give a number of trials, or false"))
        }
        None if search.inline().is_some_and(|space| candidates(space).is_empty()) => Err(item
            .place
            .refuse("`pick_after` has no candidates to pick from", "drop it, or add [[candidate]] tables")),
        None => item.at_least(1).map(Some),
    }
}
