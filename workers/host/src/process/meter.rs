//! What a group uses. `wait4` is exact for the command and the children that it waited for. Samples
//! add the other children, and the memory that several hold at once. Each can only fall short, so
//! the larger counts. Memory is resident memory: a page that two processes share counts twice.

use std::collections::HashMap;
use std::process;
use std::sync::Arc;
use std::time::{Duration, Instant};

use graven_domain::job::{GpuUsage, Usage};

use crate::group::{Group, Reaped};
use crate::members::{self, Member};
use crate::slot::Gpus;

/// Samples come at doubling ages between these two paces, so that short trials have some too.
const FIRST_SAMPLE: Duration = Duration::from_millis(20);
const SLOWEST_PACE: Duration = Duration::from_secs(1);

pub struct Meter {
    sampled: Instant,
    due: Instant,
    /// By process, at the last sample.
    cpu_seconds: HashMap<i32, f64>,
    departed_cpu_seconds: f64,
    /// Of those who outlived the command, and so are not in its `wait4`.
    orphans_cpu_seconds: f64,
    peak_memory_bytes: u64,
    gpus: Option<Arc<Gpus>>,
    gpu: Option<GpuUsage>,
    gpu_seconds: f64,
}

impl Meter {
    pub fn new(group: &Group, gpus: Option<Arc<Gpus>>) -> Self {
        Self {
            sampled: group.started(),
            due: group.started() + FIRST_SAMPLE,
            cpu_seconds: HashMap::new(),
            departed_cpu_seconds: 0.0,
            orphans_cpu_seconds: 0.0,
            peak_memory_bytes: 0,
            gpus,
            gpu: None,
            gpu_seconds: 0.0,
        }
    }

    /// Returns when the next sample is due.
    pub fn sample_if_due(&mut self, group: &Group) -> Instant {
        if Instant::now() >= self.due {
            self.sample_processes(group);
            self.sample_gpus();
            self.due = Instant::now() + group.started().elapsed().min(SLOWEST_PACE);
        }
        self.due
    }

    /// Before the group is ended.
    pub fn sample_last(&mut self, group: &Group, command_exited: bool) {
        self.sample_processes(group);
        if command_exited {
            self.orphans_cpu_seconds = self.cpu_seconds.values().sum();
        }
        if self.gpu.is_none() {
            self.sample_gpus();
        }
    }

    fn sample_processes(&mut self, group: &Group) {
        let mut living: Vec<Member> = group.followers().unwrap_or_default();
        living.extend(members::measure(group.command_id()));
        let together = living.iter().map(|member| member.memory_bytes).sum();
        let peaks = living.iter().map(|member| member.peak_memory_bytes);
        self.peak_memory_bytes = peaks.fold(self.peak_memory_bytes.max(together), u64::max);
        let now: HashMap<_, _> = living.iter().map(|member| (member.pid, member.cpu_seconds)).collect();
        let departed = self.cpu_seconds.iter().filter(|(pid, _)| !now.contains_key(pid));
        self.departed_cpu_seconds += departed.map(|(_, seconds)| seconds).sum::<f64>();
        self.cpu_seconds = now;
    }

    /// A sample weighs as much as the time since the one before.
    fn sample_gpus(&mut self) {
        let Some(load) = self.gpus.as_ref().and_then(|gpus| gpus.load()) else { return };
        let weight = self.sampled.elapsed().as_secs_f64();
        self.sampled = Instant::now();
        self.gpu_seconds += weight;
        load.add_to(self.gpu.get_or_insert_default(), weight / self.gpu_seconds);
    }

    pub fn usage(&self, reaped: &Reaped) -> Usage {
        let waited = (reaped.usage.utime + reaped.usage.stime).as_secs_f64() + self.orphans_cpu_seconds;
        let sampled = self.departed_cpu_seconds + self.cpu_seconds.values().sum::<f64>();
        // Linux starts a child's peak at its parent's, so a peak within graven's says nothing.
        let inherited = members::measure(process::id().cast_signed()).map_or(0, |own| own.peak_memory_bytes);
        let peak = Some(reaped.usage.maxrss).filter(|peak| *peak > inherited + inherited / 16);
        Usage {
            seconds: reaped.lifetime.as_secs_f64(),
            cpu_seconds: waited.max(sampled),
            peak_memory_bytes: self.peak_memory_bytes.max(peak.unwrap_or(0)),
            gpu: self.gpu,
        }
    }
}
