//! The learnware market. A `market` token may make all of these calls but the admin's.

use std::collections::{BTreeMap, BTreeSet};

use graven_domain::gate::Condition;
use graven_domain::market::Packed;
use graven_domain::market::learnware::{Format, Listing};
use graven_domain::market::tags::Level;
use graven_domain::metric::Metrics;
use graven_values::{IslandId, Layout, LearnwareId, Name, Real, Result, Stored};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::wire::{FILES, PAGE_INFO};
use crate::{Client, wire};

const ISLAND: &str = "{ island: key layout scale topics require members }";

#[derive(Clone, Serialize, Deserialize)]
pub struct Island {
    pub island: IslandId,
    pub layout: Layout,
    /// A `graven_sketches::Scale`.
    #[serde(skip_serializing)]
    pub scale: Packed,
    /// Its founder's tags of what the data is about.
    pub topics: BTreeSet<Name>,
    pub require: Vec<Condition>,
    pub members: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Learnware {
    pub learnware: LearnwareId,
    #[serde(deserialize_with = "wire::key")]
    pub island: Option<IslandId>,
    /// NAME@VERSION, as it is known at its owner's.
    pub model: String,
    pub version: u32,
    pub description: String,
    pub tags: BTreeSet<Name>,
    #[serde(deserialize_with = "wire::lower")]
    pub format: Format,
    pub needs: Vec<String>,
    pub scores: Metrics,
    pub held_out: bool,
    /// `Client::restore` fetches them, unless it was withdrawn.
    pub files: Stored,
    pub replaced_by: Option<LearnwareId>,
    pub withdrawn: bool,
    pub publisher: String,
    pub published: Timestamp,
}

/// A learnware must have every tag, or one below it. Only a search by words looks at the text.
#[derive(Clone, Default, Serialize)]
pub struct Wanted {
    pub text: String,
    pub tags: Vec<Name>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Publication {
    pub listing: Listing,
    /// A `graven_sketches::Sketch`.
    pub sketch: Packed,
    /// The island to join. With none, `layout` founds one.
    pub island: Option<IslandId>,
    pub layout: Option<Layout>,
    /// With none, it replaces its publisher's learnware of the same `line` on that island, if any.
    pub replaces: Option<LearnwareId>,
}

#[derive(Deserialize)]
pub struct Published {
    pub learnware: Learnware,
    pub founded: bool,
    pub replaced: Option<LearnwareId>,
}

#[derive(Deserialize)]
pub struct Match {
    pub learnware: Learnware,
    /// From 0 to 1. Higher is better.
    pub score: Real,
}

#[derive(Deserialize)]
pub struct Share {
    pub learnware: Learnware,
    pub weight: f64,
}

#[derive(Deserialize)]
pub struct Found {
    pub results: Vec<Match>,
    pub mixture: Vec<Share>,
    pub good_fit: bool,
}

/// All that a market learns of a user's data from an anchor.
#[derive(Clone, Serialize)]
pub struct Tested {
    pub learnware: LearnwareId,
    /// Empty if it could not be run. The market steers by `error`, which is smaller for a better model.
    pub metrics: Metrics,
}

#[derive(Serialize, Deserialize)]
pub struct Tag {
    pub tag: Name,
    /// Absent for a tag that only owners have used.
    #[serde(deserialize_with = "wire::lower_some")]
    pub level: Option<String>,
    pub parent: Option<Name>,
    pub learnwares: u64,
}

fn fields() -> String {
    format!(
        "{{ learnware: key island {{ key }} model version description tags format needs scores held_out: heldOut
            files {FILES} replaced_by: replacedBy withdrawn publisher published }}"
    )
}

impl Client {
    /// Oldest first. Asking for them all says nothing about the user's data.
    pub fn islands(&self) -> Result<Vec<Island>> {
        let query = format!(
            "query($first: Int, $after: String) {{ islands(first: $first, after: $after) {{ {PAGE_INFO} nodes {ISLAND} }} }}"
        );
        self.all(&query, json!({}), "/islands")
    }

    pub fn island(&self, id: IslandId) -> Result<Island> {
        self.ask(
            &format!("query($key: String!) {{ island(key: $key) {ISLAND} }}"),
            json!({"key": id}),
            "/island",
        )
    }

    pub fn learnware(&self, id: LearnwareId) -> Result<Learnware> {
        let query = format!("query($key: String!) {{ learnware(key: $key) {} }}", fields());
        self.ask(&query, json!({"key": id}), "/learnware")
    }

    /// A `graven_sketches::Sketch`.
    pub fn sketch(&self, id: LearnwareId) -> Result<Packed> {
        self.ask(
            "query($key: String!) { learnware(key: $key) { sketch } }",
            json!({"key": id}),
            "/learnware/sketch",
        )
    }

    /// In one request. One that has been withdrawn has none.
    pub fn sketches(&self, ids: &[LearnwareId]) -> Result<BTreeMap<LearnwareId, Packed>> {
        #[derive(Deserialize)]
        struct Sketched {
            key: LearnwareId,
            sketch: Option<Packed>,
        }
        let fields: String =
            ids.iter().map(|id| format!("of{id}: learnware(key: \"{id}\") {{ key sketch }} ")).collect();
        let all: BTreeMap<String, Sketched> = if ids.is_empty() {
            BTreeMap::new()
        } else {
            self.ask(&format!("{{ {fields} }}"), json!({}), "")?
        };
        Ok(all.into_values().filter_map(|one| Some((one.key, one.sketch?))).collect())
    }

    /// The listing's files must have been stored through this client, in packs of their own. A model
    /// that fails the market's check gives `Code::Rejected`.
    pub fn publish(&self, publication: &Publication) -> Result<Published> {
        let fields = format!("{{ founded replaced learnware {} }}", fields());
        self.write("publishLearnware", [("publication", "Publication!", json!(publication))], &fields, "")
    }

    pub fn withdraw(&self, id: LearnwareId, reason: Option<&str>) -> Result<()> {
        self.tell(
            "withdrawLearnware",
            [("learnware", "String!", json!(id)), ("reason", "String", json!(reason))],
        )
    }

    /// By tags and text, best first, on one island or on all. With neither, by the owners' scores.
    pub fn search_by_words(&self, wanted: &Wanted, island: Option<IslandId>, n: u32) -> Result<Vec<Match>> {
        let query = format!(
            "query($wanted: Wanted!, $island: String, $n: Int!) {{
                searchByWords(wanted: $wanted, island: $island, n: $n) {{ score learnware {} }} }}",
            fields()
        );
        self.ask(&query, json!({"wanted": wanted, "island": island, "n": n}), "/searchByWords")
    }

    /// The market uses the sketch and stores nothing.
    pub fn search_by_sketch(
        &self,
        wanted: &Wanted,
        island: IslandId,
        sketch: &Packed,
        n: u32,
    ) -> Result<Found> {
        let query = format!(
            "query($wanted: Wanted!, $island: String!, $sketch: String!, $n: Int!) {{
                searchBySketch(wanted: $wanted, island: $island, sketch: $sketch, n: $n) {{
                    good_fit: goodFit results {{ score learnware {0} }} mixture {{ weight learnware {0} }} }} }}",
            fields()
        );
        self.ask(
            &query,
            json!({"wanted": wanted, "island": island, "sketch": sketch, "n": n}),
            "/searchBySketch",
        )
    }

    /// Up to `n` learnwares to test next: with none tested, the island's anchors. The market stores nothing.
    pub fn anchors(
        &self,
        wanted: &Wanted,
        island: IslandId,
        tested: &[Tested],
        n: u32,
    ) -> Result<Vec<Learnware>> {
        let query = format!(
            "query($wanted: Wanted!, $island: String!, $tested: [Tested!]!, $n: Int!) {{
                anchors(wanted: $wanted, island: $island, tested: $tested, n: $n) {} }}",
            fields()
        );
        self.ask(&query, json!({"wanted": wanted, "island": island, "tested": tested, "n": n}), "/anchors")
    }

    pub fn tags(&self) -> Result<Vec<Tag>> {
        self.ask("{ tags { tag level parent learnwares } }", json!({}), "/tags")
    }

    /// For an admin.
    pub fn define_tag(&self, tag: &Name, level: Option<Level>, parent: Option<&Name>) -> Result<()> {
        let level = ("level", "TagLevel", json!(level.map(wire::upper)));
        self.tell("defineTag", [("tag", "String!", json!(tag)), level, ("parent", "String", json!(parent))])
    }

    /// For an admin.
    pub fn remove_tag(&self, tag: &Name) -> Result<()> {
        self.tell("removeTag", [("tag", "String!", json!(tag))])
    }

    /// For an admin. It holds for what is published from now on.
    pub fn set_threshold(&self, island: IslandId, require: &[Condition]) -> Result<()> {
        self.tell(
            "setThreshold",
            [("island", "String!", json!(island)), ("require", "[String!]!", json!(require))],
        )
    }
}
