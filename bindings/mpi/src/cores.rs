//! How many of a node's cores each of its ranks uses.

use mercer::internal::default_threads;
use nix::unistd::{SysconfVar, sysconf};

/// The threads for the rank in this `place` among so many `neighbours` on its node.
pub fn take_share(place: usize, neighbours: usize) -> usize {
    #[cfg(target_os = "linux")]
    if is_bound_by_default() {
        // If the system refuses, the rank keeps its core.
        let _ = spread_out(place, neighbours);
    }
    #[cfg(not(target_os = "linux"))]
    let _ = place;
    // Ranks that are not bound to cores of their own would each take the whole node.
    let cores = sysconf(SysconfVar::_NPROCESSORS_ONLN).ok().flatten().unwrap_or(1) as usize;
    default_threads().min(cores / neighbours).max(1)
}

/// Whether Open MPI has bound this rank without being asked to. It gives each of one or two ranks a single
/// core, however many there are.
#[cfg(target_os = "linux")]
fn is_bound_by_default() -> bool {
    let is_set = |name: &str| std::env::var_os(format!("OMPI_MCA_{name}")).is_some();
    let requests = [
        "hwloc_base_binding_policy",
        "rmaps_base_mapping_policy",
        "orte_rankfile",
        "hwloc_base_cpu_set",
        "hwloc_base_cpu_list",
    ];
    is_set("orte_bound_at_launch") && !requests.into_iter().any(is_set)
}

/// Moves this rank to its own run of the cores that its launcher may use.
#[cfg(target_os = "linux")]
fn spread_out(place: usize, neighbours: usize) -> nix::Result<()> {
    use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
    use nix::unistd::Pid;

    let allowed = sched_getaffinity(Pid::parent())?;
    let cores =
        Vec::from_iter((0..CpuSet::count()).filter(|&core| allowed.is_set(core) == Ok(true)));
    let [start, end] = [place, place + 1].map(|edge| cores.len() * edge / neighbours);
    let mut own = CpuSet::new();
    cores[start..end].iter().try_for_each(|&core| own.set(core))?;
    sched_setaffinity(Pid::from_raw(0), &own)
}
