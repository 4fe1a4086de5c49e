//! Threads in the part of an MPI job's processes.

use std::sync::Mutex;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use mercer::internal::{Exchange, Operation, Ranks, share};
use mercer::{Model, Params, Result};

use crate::support::{Form, Set};

/// A rank that waits this long has been left by another.
const PATIENCE: Duration = Duration::from_secs(300);

struct Seat {
    rank: usize,
    /// By the other rank.
    out: Vec<Sender<Vec<u8>>>,
    into: Mutex<Vec<Receiver<Vec<u8>>>>,
    notes_out: Vec<Sender<usize>>,
    notes_in: Mutex<Receiver<usize>>,
}

impl Seat {
    fn take(&self, from: usize) -> Vec<u8> {
        self.into.lock().unwrap()[from].recv_timeout(PATIENCE).unwrap()
    }

    fn all_gather(&self, message: &[u8]) -> Vec<Vec<u8>> {
        self.out.iter().for_each(|to| to.send(message.to_vec()).unwrap());
        (0..self.size()).map(|from| self.take(from)).collect()
    }
}

impl Exchange for Seat {
    fn rank(&self) -> usize {
        self.rank
    }

    fn size(&self) -> usize {
        self.out.len()
    }

    fn all_reduce(&self, numbers: &mut [f64], operation: Operation) {
        let all = self.all_gather(&Vec::from_iter(numbers.iter().flat_map(|x| x.to_ne_bytes())));
        let combine = if let Operation::Sum = operation { |a, b| a + b } else { f64::max };
        for (at, number) in numbers.iter_mut().enumerate() {
            let parts = all.iter().map(|bytes| f64::from_ne_bytes(bytes.as_chunks().0[at]));
            *number = parts.reduce(combine).unwrap();
        }
    }

    fn broadcast(&self, root: usize, message: &mut Vec<u8>) {
        if root == self.rank {
            self.out.iter().for_each(|to| to.send(message.clone()).unwrap());
        }
        *message = self.take(root);
    }

    fn gather(&self, message: &[u8], for_all: bool) -> Vec<Vec<u8>> {
        let mut all = self.all_gather(message);
        all[self.rank].clear();
        if for_all || self.rank == 0 { all } else { Vec::new() }
    }

    fn swap(&self, (sent, to): (&[u8], usize), (received, from): (&mut [u8], usize)) {
        self.out[to].send(sent.to_vec()).unwrap();
        received.copy_from_slice(&self.take(from));
    }

    fn post(&self, note: usize) {
        let others = (0..self.size()).filter(|&rank| rank != self.rank);
        others.for_each(|rank| self.notes_out[rank].send(note).unwrap());
    }

    fn receive(&self, waits: bool) -> Option<usize> {
        let notes = self.notes_in.lock().unwrap();
        if waits { Some(notes.recv_timeout(PATIENCE).unwrap()) } else { notes.try_recv().ok() }
    }

    fn meet(&self, _: Option<Duration>) -> bool {
        !self.all_gather(&[]).is_empty()
    }
}

/// What `work` gives on each of so many ranks.
pub fn among<T: Send>(size: usize, work: impl Fn(Ranks) -> T + Sync) -> Vec<T> {
    let (notes_out, notes_in): (Vec<_>, Vec<_>) = (0..size).map(|_| channel()).unzip();
    let inboxes = (0..size).map(|_| (0..size).map(|_| channel()).unzip());
    let (senders, receivers): (Vec<Vec<_>>, Vec<Vec<_>>) = inboxes.unzip();
    let seats =
        receivers.into_iter().zip(notes_in).enumerate().map(|(rank, (into, notes_in))| Seat {
            rank,
            out: senders.iter().map(|inbox| inbox[rank].clone()).collect(),
            into: into.into(),
            notes_out: notes_out.clone(),
            notes_in: notes_in.into(),
        });
    std::thread::scope(|scope| {
        let work = &work;
        let threads = seats.map(Ranks::join).map(|ranks| scope.spawn(move || work(ranks)));
        Vec::from_iter(threads).into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

/// The leader's model, where three ranks hold the rows in this `form`. Their runs end at these `percents`.
pub fn fit_shared(set: &Set, params: &Params, form: Form, percents: [usize; 2]) -> Result<Model> {
    let edges = [0, percents[0], percents[1], 100].map(|percent| set.y.len() * percent / 100);
    let fit = |ranks: Ranks| {
        let own = set.select(&Vec::from_iter(edges[ranks.rank()]..edges[ranks.rank() + 1]));
        own.fit_on(params, &share(form.of(&own.x), ranks))
    };
    among(3, fit).swap_remove(0)
}
