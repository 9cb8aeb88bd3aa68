use std::process::Command;
use std::{env, fs, thread};

use graven_domain::job::Resources;
use graven_host::{Allocator, Process, Slot};
use graven_values::{Code, Result};
use tempfile::TempDir;

use crate::fixture::*;

const VISIBLE: &str = "CUDA_VISIBLE_DEVICES";

fn allocator(cpus: Option<u32>, gpus: Option<u32>) -> Result<Allocator> {
    Allocator::new(&Resources { cpus, gpus, seconds: None })
}

fn gpus(count: u32) -> Allocator {
    allocator(None, Some(count)).unwrap()
}

fn variable(slot: &Slot, name: &str) -> String {
    text(&run_to_end(Process::spawn(shell(&format!("printf %s \"${{{name}-unset}}\"")), slot).unwrap()))
        .into()
}

/// A driver whose cards, and so whose locks, no other test has.
struct Machine {
    driver: TempDir,
    name: String,
}

impl Machine {
    fn new() -> Self {
        let driver = tempfile::tempdir().unwrap();
        write(driver.path(), &[("nvml.c", include_str!("nvml.c"))]);
        let arguments = ["-shared", "-fPIC", "nvml.c", "-o", "libnvidia-ml.so.1"];
        assert!(Command::new("cc").args(arguments).current_dir(&driver).status().unwrap().success());
        let name = driver.path().file_name().unwrap().to_str().unwrap()[1..].to_lowercase();
        Self { driver, name }
    }

    fn passes_with(&self, env: &[(&'static str, &str)]) {
        let own = [("LD_LIBRARY_PATH", self.driver.path().to_str().unwrap()), ("MACHINE", &self.name)];
        passes_with(own.iter().chain(env).copied());
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        for card in ["gpu-a", "gpu-b", "gpu-c", "mig"] {
            let _ = fs::remove_file(format!("/tmp/graven-gpu-{card}-{}.lock", self.name));
        }
    }
}

#[test]
fn cpus_set_the_capacity_and_the_thread_counts() {
    let present = thread::available_parallelism().unwrap().get();
    assert_eq!(allocator(None, None).unwrap().capacity(), None);
    assert_eq!(allocator(Some(present as u32), Some(0)).unwrap().capacity(), Some(1));
    let one = allocator(Some(1), None).unwrap();
    assert_eq!(one.capacity(), Some(present));
    let slot = one.try_slot().unwrap().unwrap();
    assert_eq!(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"].map(|name| variable(&slot, name)), ["1", "1"]);
    assert_eq!(variable(&slot, VISIBLE), env::var(VISIBLE).unwrap_or("unset".into()));
}

#[test]
fn more_than_the_machine_has_is_refused() {
    for (cpus, gpus, said) in
        [(Some(99_999), None, "99999 CPUs"), (Some(0), None, "0 CPUs"), (None, Some(999), "999 GPUs")]
    {
        let error = allocator(cpus, gpus).err().unwrap();
        assert!(error.code == Code::InvalidInput && error.message.contains(said), "{error}");
    }
}

#[test]
fn no_gpus_hides_them_all() {
    assert_eq!(gpus(0).capacity(), None);
    assert_eq!(variable(&gpus(0).try_slot().unwrap().unwrap(), VISIBLE), "");
}

#[test]
fn gpus_are_taken_all_or_none_and_come_back() {
    if !is_copy() {
        return Machine::new().passes_with(&[]);
    }
    let (pairs, singles) = (gpus(2), gpus(1));
    assert_eq!((pairs.capacity(), singles.capacity()), (Some(1), Some(3)));
    let pair = pairs.try_slot().unwrap().unwrap();
    assert_eq!(variable(&pair, VISIBLE), "0,1");
    assert!(pairs.try_slot().unwrap().is_none());
    let single = singles.try_slot().unwrap().unwrap();
    assert_eq!(variable(&single, VISIBLE), "2");
    let process = Process::spawn(shell("sleep 600"), &pair).unwrap();
    drop(pair);
    assert!(singles.try_slot().unwrap().is_none());
    let used = process.finish().unwrap().usage.gpu.unwrap();
    assert_eq!((used.mean_percent, used.peak_memory_bytes), (15.0, 3 << 30));
    assert!(pairs.try_slot().unwrap().is_some());
}

#[test]
fn a_card_has_one_lock_across_processes_under_any_name() {
    if !is_copy() {
        return Machine::new().passes_with(&[(VISIBLE, "1")]);
    }
    let slot = gpus(1).try_slot().unwrap();
    assert_eq!(slot.is_some(), env::var_os("SECOND").is_none());
    if slot.is_some() {
        for name in ["1".into(), "GPU-b".into(), format!("GPU-b-{}", env::var("MACHINE").unwrap())] {
            passes_with([(VISIBLE, name), ("SECOND", "1".into()), ("TMPDIR", "/elsewhere".into())]);
        }
    }
}

#[test]
fn the_visible_cards_are_read_as_cuda_reads_them() {
    if !is_copy() {
        let machine = Machine::new();
        let slice = format!("MIG-{}", machine.name);
        let lists = [("2, 0", "2,0"), ("0,GPU-a,GPU-c", "0,GPU-c"), ("1,-1,2", "1"), ("0,7,1", "0")];
        for (list, cards) in lists.into_iter().chain([(&*slice, &*slice), ("", ""), ("GPU-", "")]) {
            machine.passes_with(&[(VISIBLE, list), ("CARDS", cards)]);
        }
        return;
    }
    let cards = env::var("CARDS").unwrap();
    let count = cards.split_terminator(',').count() as u32;
    assert_eq!(variable(&gpus(count).try_slot().unwrap().unwrap(), VISIBLE), cards);
    assert!(allocator(None, Some(count + 1)).err().unwrap().message.contains(VISIBLE));
}

#[test]
fn without_a_driver_the_visible_cards_are_shared_out_and_have_no_usage() {
    if !is_copy() {
        let machine = Machine::new();
        write(machine.driver.path(), &[("libnvidia-ml.so.1", "")]);
        return machine.passes_with(&[(VISIBLE, &format!("GPU-a-{0},GPU-b-{0}", machine.name))]);
    }
    let slots = [(); 3].map(|()| gpus(1).try_slot().unwrap());
    let [Some(first), Some(second), None] = &slots else { panic!("two cards serve two trials") };
    assert_eq!([variable(first, VISIBLE), variable(second, VISIBLE)].join(","), env::var(VISIBLE).unwrap());
    assert_eq!(run_to_end(Process::spawn(shell("true"), first).unwrap()).usage.gpu, None);
}
