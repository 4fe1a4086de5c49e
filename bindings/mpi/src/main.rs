//! `mercer-mpi`: the command line, with MPI as the exchange between its ranks.

use std::process::ExitCode;

use mercer::internal::{Exchange, Ranks, cli, default_threads};
use mpi::datatype::PartitionMut;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives};
use mpi::{Count, Threading};
use nix::unistd::{SysconfVar, sysconf};

struct World {
    rank: usize,
    size: usize,
}

impl Exchange for World {
    fn rank(&self) -> usize {
        self.rank
    }

    fn size(&self) -> usize {
        self.size
    }

    fn all_gather(&self, message: &[u8]) -> Vec<Vec<u8>> {
        let (world, mut lengths) = (SimpleCommunicator::world(), vec![0; self.size]);
        world.all_gather_into(&message.len(), &mut lengths[..]);
        let mut messages = Vec::from_iter(lengths.iter().map(|&len| Vec::with_capacity(len)));
        // MPI counts in 32 bits, so long messages go in pieces.
        let piece = Count::MAX as usize / self.size;
        for start in (0..lengths.iter().copied().max().unwrap_or(0)).step_by(piece) {
            let span = |len: usize| start.min(len)..(start + piece).min(len);
            let (mut counts, mut starts, mut total) = (Vec::new(), Vec::new(), 0);
            for &len in &lengths {
                starts.push(total as Count);
                counts.push(span(len).len() as Count);
                total += span(len).len();
            }
            let mut received = vec![0u8; total];
            let mut parts = PartitionMut::new(&mut received[..], &counts[..], &starts[..]);
            world.all_gather_varcount_into(&message[span(message.len())], &mut parts);
            for (message, (&start, &count)) in messages.iter_mut().zip(starts.iter().zip(&counts)) {
                message.extend_from_slice(&received[start as usize..][..count as usize]);
            }
        }
        messages
    }
}

fn main() -> ExitCode {
    // Only this thread calls MPI, and it finishes with MPI when this is dropped.
    let Some((universe, granted)) = mpi::initialize_with_threading(Threading::Funneled) else {
        eprintln!("error: MPI could not be started");
        return ExitCode::FAILURE;
    };
    let world = universe.world();
    // Ranks that are not bound to cores of their own would each take the whole node.
    let neighbours = world.split_shared(world.rank()).size() as usize;
    let cores =
        sysconf(SysconfVar::_NPROCESSORS_ONLN).ok().flatten().map_or(1, |cores| cores as usize);
    let threads = default_threads().min(cores / neighbours).max(1);
    let threads = if granted == Threading::Single { 1 } else { threads };
    let ranks = Ranks::join(World { rank: world.rank() as usize, size: world.size() as usize });
    cli::join(ranks);
    cli::main_shared(threads)
}
