use std::hint::black_box;

use crate::fixture::*;

const MIB: u64 = 1 << 20;

/// Holds that many MiB in one process, then reports and waits.
fn holder(mib: u64) -> String {
    format!(
        "dd if=/dev/zero bs={mib}M count=1 2>/dev/null | (head -c 1 > /dev/null; echo graven: held=1; sleep 600)"
    )
}

#[test]
fn the_peak_memory_is_the_commands_and_never_gravens() {
    if !is_copy() {
        return passes_with::<&str>([]);
    }
    let peak = run("dd if=/dev/zero of=/dev/null bs=80M count=1").usage.peak_memory_bytes;
    assert!((80 * MIB..100 * MIB).contains(&peak), "{peak}");
    let _graven = black_box(vec![1u8; 100 << 20]);
    let peak = run("sleep 0.1").usage.peak_memory_bytes;
    assert!(peak < 20 * MIB, "{peak}");
}

#[test]
fn memory_that_children_hold_at_once_adds_up() {
    let mut process = start(&format!("{0} & {0} & wait", holder(40)));
    let mut held = 0;
    while held < 2 {
        held += points(&process.poll(PATIENCE).segments, "held").len();
    }
    let peak = process.finish().unwrap().usage.peak_memory_bytes;
    assert!((80 * MIB..120 * MIB).contains(&peak), "{peak}");
}

#[test]
fn cpu_time_counts_children_whether_or_not_they_are_waited_for() {
    // It spins until the system has counted 20 ticks, which is 0.2 s, against it.
    let spin = r#"sh -c 'until read -r stat < /proc/$$/stat; set -- $stat; [ $((${14} + ${15})) -ge 20 ]; do :; done
                         echo; [ -z "$STAY" ] || exec sleep 600 >&- 2>&-'"#;
    let usage = run(&format!("{spin}; (STAY=1 {spin} &) | read -r _")).usage;
    assert!((0.39..0.59).contains(&usage.cpu_seconds), "{usage:?}");
    assert!(usage.seconds > 0.3 && usage.gpu.is_none(), "{usage:?}");
}

#[test]
fn endless_output_takes_bounded_memory() {
    if !is_copy() {
        return passes_with::<&str>([]);
    }
    let ended = run("head -c 100000000 /dev/zero; head -c 100000000 /dev/zero >&2");
    assert!(ended.output.len() <= 8 << 20 && ended.unread.first.is_none());
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let kib = status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap();
    assert!(kib.parse::<u64>().unwrap() < 60 << 10, "{kib}");
}
