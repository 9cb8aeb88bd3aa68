//! Who is in a process group and what they use. Only Linux tells.

pub struct Member {
    pub pid: i32,
    /// Its own, without its children's.
    pub cpu_seconds: f64,
    pub memory_bytes: u64,
    pub peak_memory_bytes: u64,
}

#[cfg(target_os = "linux")]
pub use linux::{followers, measure};

#[cfg(not(target_os = "linux"))]
pub fn followers(_founders: &[i32]) -> Option<Vec<Member>> {
    None
}

#[cfg(not(target_os = "linux"))]
pub fn measure(_pid: i32) -> Option<Member> {
    None
}

#[cfg(target_os = "linux")]
mod linux {
    use std::fs;

    use nix::unistd::{Pid, getpgid};
    use procfs::process::Process;

    use super::Member;

    /// The other living processes in the groups that these have founded.
    ///
    /// Asking each process for its group is far cheaper than reading its files, and this runs at
    /// the end of every trial.
    pub fn followers(founders: &[i32]) -> Option<Vec<Member>> {
        let members = fs::read_dir("/proc")
            .ok()?
            .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
            .filter(|pid| !founders.contains(pid))
            .filter(|pid| {
                getpgid(Some(Pid::from_raw(*pid))).is_ok_and(|group| founders.contains(&group.as_raw()))
            });
        Some(members.filter_map(measure).collect())
    }

    /// Nothing if the process has exited.
    pub fn measure(pid: i32) -> Option<Member> {
        let process = Process::new(pid).ok()?;
        let stat = process.stat().ok().filter(|stat| stat.state != 'Z' || stat.num_threads > 1)?;
        let (memory, peak) = process.status().map_or((None, None), |status| (status.vmrss, status.vmhwm));
        Some(Member {
            pid,
            cpu_seconds: (stat.utime + stat.stime) as f64 / procfs::ticks_per_second() as f64,
            memory_bytes: memory.unwrap_or(0) * 1024,
            peak_memory_bytes: peak.unwrap_or(0) * 1024,
        })
    }
}
