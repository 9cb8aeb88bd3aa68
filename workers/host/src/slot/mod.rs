//! A trial's share of this machine.

mod cards;
mod lock;

use std::num::NonZero;
use std::sync::Arc;
use std::thread;

use graven_domain::job::Resources;
use graven_values::{Error, Result};

pub(crate) use self::cards::Cards;
pub(crate) use self::cards::Gpus;
use self::cards::VISIBLE_DEVICES;

/// What numerical libraries read to size their thread pools.
const THREAD_COUNTS: [&str; 13] = [
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "RAYON_NUM_THREADS",
    "POLARS_MAX_THREADS",
    "JULIA_NUM_THREADS",
    "TF_NUM_INTRAOP_THREADS",
    "LOKY_MAX_CPU_COUNT",
    "GOMAXPROCS",
];

/// Hands out slots for trials that each need the same resources.
pub struct Allocator {
    cpus: Option<usize>,
    gpus: Option<usize>,
    cards: Cards,
    capacity: Option<usize>,
}

/// Dropping it frees its GPUs. The default slot limits nothing.
#[derive(Default)]
pub struct Slot {
    env: Vec<(&'static str, String)>,
    gpus: Option<Arc<Gpus>>,
}

impl Allocator {
    pub fn new(resources: &Resources) -> Result<Self> {
        let [cpus, gpus] = [resources.cpus, resources.gpus].map(|count| count.map(|count| count as usize));
        let by_cpus = cpus.map(fit_by_cpus).transpose()?;
        let wanted = gpus.filter(|gpus| *gpus > 0);
        let cards = wanted.map(Cards::at_least).transpose()?.unwrap_or_default();
        let capacity = by_cpus.into_iter().chain(wanted.map(|gpus| cards.count() / gpus)).min();
        Ok(Self { cpus, gpus, cards, capacity })
    }

    /// How many such trials fit at once on this machine, if they ask for anything.
    pub fn capacity(&self) -> Option<usize> {
        self.capacity
    }

    /// Nothing while the GPUs are taken. CPUs are not counted out: keep within [`Self::capacity`].
    pub fn try_slot(&self) -> Result<Option<Slot>> {
        let mut slot = Slot::default();
        if let Some(cpus) = self.cpus {
            slot.env.extend(THREAD_COUNTS.map(|name| (name, cpus.to_string())));
        }
        if let Some(count) = self.gpus {
            let Some(gpus) = self.cards.try_take(count)? else { return Ok(None) };
            // CUDA counts from the fastest card, unless it is told to count as NVML and the locks do.
            slot.env.extend([(VISIBLE_DEVICES, gpus.names()), ("CUDA_DEVICE_ORDER", "PCI_BUS_ID".into())]);
            slot.gpus = (count > 0).then(|| Arc::new(gpus));
        }
        Ok(Some(slot))
    }
}

fn fit_by_cpus(wanted: usize) -> Result<usize> {
    let present = thread::available_parallelism().map_or(1, NonZero::get);
    match present.checked_div(wanted) {
        None => Err(Error::invalid("a trial cannot run on 0 CPUs").hint("leave cpus out to set no limit")),
        Some(0) => {
            Err(Error::invalid(format!("a trial asks for {wanted} CPUs, but this machine has {present}"))
                .hint("lower cpus under [resources]"))
        }
        Some(trials) => Ok(trials),
    }
}

impl Slot {
    pub(crate) fn env(&self) -> impl Iterator<Item = (&str, &str)> {
        self.env.iter().map(|(name, value)| (*name, value.as_str()))
    }

    pub(crate) fn gpus(&self) -> Option<Arc<Gpus>> {
        self.gpus.clone()
    }
}
