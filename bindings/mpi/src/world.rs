//! The library's steps among ranks, in MPI's calls.

use std::time::{Duration, Instant};

use mercer::internal::{Exchange, Operation};
use mpi::collective::SystemOperation;
use mpi::datatype::PartitionMut;
use mpi::request::WaitGuard;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives, Destination, Root, Source};
use mpi::{Count, Tag};

/// MPI counts in 32 bits, so longer messages go in pieces of at most this many items.
const PIECE: usize = 1 << 30;

/// What a message between two ranks is.
const NOTE: Tag = 1;
const SWAP: Tag = 2;

/// How often a rank that has ended its work looks whether the others have.
const GLANCE: Duration = Duration::from_millis(1);

pub struct World {
    rank: usize,
    size: usize,
    /// Where ranks meet at the end, which one may reach while the others are in some other step.
    exit: SimpleCommunicator,
}

// SAFETY: a communicator is only a handle, and MPI is asked to let any one thread at a time use those.
unsafe impl Sync for World {}

fn all() -> SimpleCommunicator {
    SimpleCommunicator::world()
}

impl World {
    pub fn new() -> Self {
        Self { rank: all().rank() as usize, size: all().size() as usize, exit: all().duplicate() }
    }
}

impl Exchange for World {
    fn rank(&self) -> usize {
        self.rank
    }

    fn size(&self) -> usize {
        self.size
    }

    fn all_reduce(&self, numbers: &mut [f64], operation: Operation) {
        let operation = match operation {
            Operation::Sum => SystemOperation::sum(),
            Operation::Max => SystemOperation::max(),
        };
        for numbers in numbers.chunks_mut(PIECE) {
            all().all_reduce_into(&numbers.to_vec()[..], numbers, operation);
        }
    }

    fn broadcast(&self, root: usize, message: &mut Vec<u8>) {
        let (world, mut len) = (all(), message.len());
        let root = world.process_at_rank(root as Count);
        root.broadcast_into(&mut len);
        message.resize(len, 0);
        message.chunks_mut(PIECE).for_each(|piece| root.broadcast_into(piece));
    }

    fn gather(&self, message: &[u8], for_all: bool) -> Vec<Vec<u8>> {
        let (world, mut lengths) = (all(), vec![0; self.size]);
        world.all_gather_into(&message.len(), &mut lengths[..]);
        let (leader, piece) = (world.process_at_rank(0), PIECE / self.size);
        let mut messages = vec![Vec::new(); if for_all || self.rank == 0 { self.size } else { 0 }];
        for start in (0..lengths.iter().copied().max().unwrap_or(0)).step_by(piece) {
            let span = |len: usize| start.min(len)..(start + piece).min(len);
            let own = &message[span(message.len())];
            if messages.is_empty() {
                leader.gather_varcount_into(own);
                continue;
            }
            let (mut counts, mut starts, mut total) = (Vec::new(), Vec::new(), 0);
            for &len in &lengths {
                starts.push(total as Count);
                counts.push(span(len).len() as Count);
                total += span(len).len();
            }
            let mut received = vec![0u8; total];
            let mut parts = PartitionMut::new(&mut received[..], &counts[..], &starts[..]);
            match for_all {
                true => world.all_gather_varcount_into(own, &mut parts),
                false => leader.gather_varcount_into_root(own, &mut parts),
            }
            for (rank, message) in messages.iter_mut().enumerate().filter(|own| own.0 != self.rank)
            {
                message
                    .extend_from_slice(&received[starts[rank] as usize..][..counts[rank] as usize]);
            }
        }
        messages
    }

    fn swap(&self, (sent, to): (&[u8], usize), (received, from): (&mut [u8], usize)) {
        let world = all();
        let [to, from] = [to, from].map(|rank| world.process_at_rank(rank as Count));
        mpi::request::scope(|scope| {
            let send = |piece| WaitGuard::from(to.immediate_send_with_tag(scope, piece, SWAP));
            let _sending = Vec::from_iter(sent.chunks(PIECE).map(send));
            for piece in received.chunks_mut(PIECE) {
                from.receive_into_with_tag(piece, SWAP);
            }
        });
    }

    fn post(&self, note: usize) {
        for rank in (0..self.size).filter(|&rank| rank != self.rank) {
            all().process_at_rank(rank as Count).buffered_send_with_tag(&note, NOTE);
        }
    }

    fn receive(&self, waits: bool) -> Option<usize> {
        let world = all();
        // A probe that finds nothing takes in what has arrived, which only the next one sees.
        let has_come = (0..2).any(|_| world.any_process().immediate_probe_with_tag(NOTE).is_some());
        (waits || has_come).then(|| world.any_process().receive_with_tag(NOTE).0)
    }

    fn meet(&self, patience: Option<Duration>) -> bool {
        let (began, mut meeting) = (Instant::now(), self.exit.immediate_barrier());
        while let Err(waiting) = meeting.test() {
            if patience.is_some_and(|patience| began.elapsed() > patience) {
                // A request that is dropped unfinished would panic.
                std::mem::forget(waiting);
                return false;
            }
            meeting = waiting;
            std::thread::sleep(GLANCE);
        }
        true
    }
}
