//! This machine's GPUs: which there are, taking some, and how busy those are.

use std::env;
use std::sync::Arc;

use graven_domain::job::GpuUsage;
use graven_values::{Error, Result};
use nvml_wrapper::Nvml;

use super::lock::Lock;

pub const VISIBLE_DEVICES: &str = "CUDA_VISIBLE_DEVICES";

#[derive(Clone)]
struct Card {
    /// As `CUDA_VISIBLE_DEVICES` takes it.
    name: String,
    /// The UUID where NVML knows it, so that a card has one lock under all of its names.
    id: String,
}

#[derive(Default)]
pub struct Cards {
    nvml: Option<Arc<Nvml>>,
    cards: Vec<Card>,
}

/// The cards that one trial holds.
pub struct Gpus {
    nvml: Option<Arc<Nvml>>,
    held: Vec<(Card, Lock)>,
}

pub struct Load {
    /// The mean over the cards.
    pub percent: f64,
    pub memory_bytes: u64,
}

impl Cards {
    pub fn at_least(wanted: usize) -> Result<Self> {
        let nvml = Nvml::init();
        let installed = nvml.as_ref().ok().map(installed);
        let visible = env::var_os(VISIBLE_DEVICES).map(|list| list.to_string_lossy().into_owned());
        let cards = match &visible {
            Some(list) => named(list, installed.as_deref()),
            None => installed.unwrap_or_default(),
        };
        if cards.len() >= wanted {
            return Ok(Self { nvml: nvml.ok().map(Arc::new), cards });
        }
        let found = match (visible, nvml) {
            (Some(list), _) => format!("{VISIBLE_DEVICES}={list:?} leaves {}", cards.len()),
            (None, Ok(_)) => format!("this machine has {}", cards.len()),
            (None, Err(cause)) => format!("no NVIDIA driver answers on this machine ({cause})"),
        };
        let plural = if wanted == 1 { "" } else { "s" };
        Err(Error::invalid(format!("a trial asks for {wanted} GPU{plural}, but {found}"))
            .hint(format!("lower gpus under [resources], or list the cards in {VISIBLE_DEVICES}")))
    }

    pub fn count(&self) -> usize {
        self.cards.len()
    }

    pub fn load(&self) -> Option<Load> {
        load(self.nvml.as_ref()?, self.cards.iter())
    }

    /// All or none, so that two takers cannot each hold a part and wait for the rest.
    pub fn try_take(&self, wanted: usize) -> Result<Option<Gpus>> {
        let mut held = Vec::new();
        for (index, card) in self.cards.iter().enumerate() {
            let missing = wanted - held.len();
            if missing == 0 || missing > self.cards.len() - index {
                break;
            }
            held.extend(Lock::try_take(&card.id)?.map(|lock| (card.clone(), lock)));
        }
        Ok((held.len() == wanted).then(|| Gpus { nvml: self.nvml.clone(), held }))
    }
}

/// Those that we may use.
fn installed(nvml: &Nvml) -> Vec<Card> {
    let card = |index: u32| {
        let id = nvml.device_by_index(index).and_then(|device| device.uuid()).ok()?;
        Some(Card { name: index.to_string(), id })
    };
    (0..nvml.device_count().unwrap_or(0)).filter_map(card).collect()
}

/// As in CUDA, the list ends at the first entry that names no card, such as `-1`.
fn named(list: &str, installed: Option<&[Card]>) -> Vec<Card> {
    let mut cards: Vec<Card> = Vec::new();
    for name in list.split(',').map(str::trim) {
        let Some(id) = identify(name, installed) else { break };
        if cards.iter().all(|card| card.id != id) {
            cards.push(Card { name: name.to_owned(), id });
        }
    }
    cards
}

/// A name is an index, the start of a UUID, or the UUID of a MIG slice, which is a card of its own.
fn identify(name: &str, installed: Option<&[Card]>) -> Option<String> {
    let index = name.parse::<u32>().ok().map(|index| index.to_string());
    if index.is_none() && !name.starts_with("GPU-") {
        return name.starts_with("MIG-").then(|| name.to_owned());
    }
    let name = index.as_deref().unwrap_or(name);
    let Some(installed) = installed else { return Some(name.to_owned()) };
    let starts_id = |id: &str| id.get(..name.len()).is_some_and(|start| start.eq_ignore_ascii_case(name));
    let mut matches = installed.iter().filter(|card| card.name == name || starts_id(&card.id));
    matches.next().filter(|_| matches.next().is_none()).map(|card| card.id.clone())
}

impl Gpus {
    pub fn names(&self) -> String {
        self.held.iter().map(|(card, _)| card.name.as_str()).collect::<Vec<_>>().join(",")
    }

    pub fn load(&self) -> Option<Load> {
        load(self.nvml.as_ref()?, self.held.iter().map(|(card, _)| card))
    }
}

fn load<'a>(nvml: &Nvml, cards: impl ExactSizeIterator<Item = &'a Card>) -> Option<Load> {
    let (mut load, count) = (Load { percent: 0.0, memory_bytes: 0 }, cards.len() as f64);
    for card in cards {
        let device = nvml.device_by_uuid(card.id.as_str()).ok()?;
        load.percent += f64::from(device.utilization_rates().ok()?.gpu) / count;
        load.memory_bytes += device.memory_info().ok()?.used;
    }
    Some(load)
}

impl Load {
    /// Adds this sample to a running mean, in which it has this share.
    pub fn add_to(&self, usage: &mut GpuUsage, share: f64) {
        usage.mean_percent += (self.percent - usage.mean_percent) * share;
        usage.peak_memory_bytes = usage.peak_memory_bytes.max(self.memory_bytes);
    }
}
