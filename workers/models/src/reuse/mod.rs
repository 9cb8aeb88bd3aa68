//! Makes one ordinary model of learnwares: as they are, mixed, routed, or adapted to a user's labels.

mod choice;
mod composite;
mod folder;
mod method;
mod recipe;
mod router;

use std::path::{Path, PathBuf};

use graven_domain::metric::Metrics;
use graven_learners::Predictions;
use graven_learners::adapt::Evidence;
use graven_table::{Column, Table};
use graven_values::{Error, Layout, Result};

use crate::{Predictor, Trust};
use choice::Contest;
pub use composite::Composite;
pub use method::Method;
use recipe::Recipe;
use router::Router;

const MAX_MEMBERS: usize = 100;

#[derive(Clone, Debug)]
pub struct Member {
    /// The learnware's id.
    pub name: String,
    pub folder: PathBuf,
    pub weight: Option<f64>,
    pub sketch: Option<Vec<u8>>,
}

pub struct Request<'a> {
    pub members: Vec<Member>,
    /// The layout and the encoded scale of the members' island, if they share one.
    pub island: Option<(Layout, Vec<u8>)>,
    /// A table, and its target.
    pub labelled: Option<(&'a Table, &'a str)>,
    pub method: Option<Method>,
    pub trust: Trust,
    pub threads: usize,
    pub seed: u64,
}

#[derive(Clone, Debug)]
pub struct Reused {
    pub method: Method,
    /// Each with its cross-validated error.
    pub tried: Vec<(Method, f64)>,
    /// In the order of the request's members, summing to 1. One with none is not in the model.
    pub weights: Vec<f64>,
    /// Cross-validated; empty without labels.
    pub metrics: Metrics,
    pub notes: Vec<String>,
}

/// Fills the empty folder `to` with a model that needs nothing outside it.
pub fn reuse(request: &Request, to: &Path) -> Result<Reused> {
    let given = given_weights(&request.members)?;
    folder::check_empty(to)?;
    let open = |member: &Member| Predictor::open(&member.folder, request.trust).map_err(blame(&member.name));
    let predictors: Vec<_> = request.members.iter().map(open).collect::<Result<_>>()?;
    let weighted = given.is_some();
    let (recipe, mut reused, target) = match request.labelled {
        Some((table, target)) => {
            let target = table.column(target)?.name();
            let outputs = outputs(request, &predictors, table, target)?;
            let (recipe, reused) = Contest::new(request, given, table, target, &outputs)?.decide()?;
            (recipe, reused, Some(target))
        }
        None => {
            let recipe = unlabelled(request, given, &predictors)?;
            let mut reused = recipe.summary();
            let target = predictors[0].target();
            if predictors.iter().any(|other| other.target() != target) {
                reused.notes.push("the models name their targets differently".to_owned());
            }
            (recipe, reused, target)
        }
    };
    if weighted && request.members.len() > 1 && !matches!(reused.method, Method::Ensemble | Method::FineTune)
    {
        reused.notes.push(format!("the method {} does not use the given weights", reused.method));
    }
    folder::write(request, recipe, target, to)?;
    Ok(reused)
}

/// The weights of a mixture that predicts the target well: none negative, summing to 1, few above 0.
pub fn blend_weights(predictions: &[Predictions], table: &Table, target: &str) -> Result<Vec<f64>> {
    let evidence = Evidence::new(table, target, predictions)?;
    evidence.check_kinds()?;
    Ok(evidence.few_weights())
}

fn outputs(
    request: &Request,
    predictors: &[Predictor],
    table: &Table,
    target: &str,
) -> Result<Vec<Predictions>> {
    // A model that does not name its columns gets all that there are, so the labels are withheld.
    let others: Vec<_> = table.columns().iter().map(Column::name).filter(|name| *name != target).collect();
    if others.is_empty() {
        return Err(Error::invalid(format!("{} has no column besides {target:?}", table.name())));
    }
    let inputs = table.select(&others)?;
    let predict = |predictor: &Predictor| {
        if predictor.needs().iter().any(|need| table.column(need).is_ok_and(|column| column.name() == target))
        {
            return Err(Error::invalid(format!("the target {target:?} is one of the columns that it reads"))
                .hint("name another target, or reuse another model"));
        }
        predictor.predict(&inputs, request.threads)
    };
    let members = predictors.iter().zip(&request.members);
    members.map(|(predictor, member)| predict(predictor).map_err(blame(&member.name))).collect()
}

fn unlabelled(request: &Request, given: Option<Vec<f64>>, predictors: &[Predictor]) -> Result<Recipe> {
    let members = request.members.len();
    let method = request.method.unwrap_or(if members == 1 { Method::Single } else { Method::Ensemble });
    let labels = "give some labelled rows with --data TABLE --target COLUMN";
    match method {
        Method::Single if members == 1 => return Ok(Recipe::single(0, 1)),
        Method::Single => {
            return Err(Error::invalid(format!(
                "the method single needs labels to pick one of {members} models"
            ))
            .hint(format!("name one model, or {labels}")));
        }
        Method::FineTune | Method::Augment => {
            return Err(Error::invalid(format!("the method {method} needs labels")).hint(labels));
        }
        Method::Selector => drop(Router::of(request)?),
        Method::Ensemble => {}
    }
    check_one_kind(request, predictors)?;
    Ok(match given {
        Some(weights) if method == Method::Ensemble => Recipe::plain(method, weights),
        _ => Recipe::plain(method, vec![1.0 / members as f64; members]),
    })
}

fn check_one_kind(request: &Request, predictors: &[Predictor]) -> Result<()> {
    let first = |kind| predictors.iter().position(|predictor| predictor.classifies() == Some(kind));
    let (Some(classifier), Some(regressor)) = (first(true), first(false)) else { return Ok(()) };
    let [classifier, regressor] = [classifier, regressor].map(|at| &request.members[at].name);
    Err(Error::invalid(format!("{classifier} is a classifier and {regressor} is a regressor"))
        .hint("reuse models of one kind, or give labels and use the method augment"))
}

/// The members' weights scaled to sum to 1, if they have any.
fn given_weights(members: &[Member]) -> Result<Option<Vec<f64>>> {
    if !(1..=MAX_MEMBERS).contains(&members.len()) {
        return Err(Error::invalid(format!("reuse takes 1 to {MAX_MEMBERS} models, not {}", members.len())));
    }
    if members.iter().all(|member| member.weight.is_none()) {
        return Ok(None);
    }
    let weight = |Member { name, weight, .. }: &Member| match weight {
        Some(weight) if weight.is_finite() && *weight >= 0.0 => Ok(*weight),
        Some(weight) => {
            Err(Error::invalid(format!("the weight of {name} is {weight}")).hint("a weight is 0 or more"))
        }
        None => {
            Err(Error::invalid(format!("{name} has no weight")).hint("give every model a weight, or none"))
        }
    };
    let weights: Vec<f64> = members.iter().map(weight).collect::<Result<_>>()?;
    let total: f64 = weights.iter().sum();
    if !total.is_normal() {
        return Err(
            Error::invalid(format!("the weights sum to {total}")).hint("give shares, such as 0.7 and 0.3")
        );
    }
    Ok(Some(weights.iter().map(|weight| weight / total).collect()))
}

/// Says which member an error is about.
fn blame(name: &str) -> impl Fn(Error) -> Error {
    move |error| Error { message: format!("{name}: {}", error.message), ..error }
}
