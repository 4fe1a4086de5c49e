//! The processes that share one job, and the only ways in which they talk.
//!
//! Each rank must make the same calls here in the same order, so whatever decides between calls, such as
//! a clock or a count of rows, must first be agreed. A process on its own is a job of one rank, for which
//! these calls cost nothing. If a rank is lost, the transport ends the whole job, so talking cannot fail.

use std::ops::Range;
use std::panic::{Location, RefUnwindSafe};
use std::path::Path;
use std::time::Duration;

use bytemuck::Pod;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::base::checkpoint::{self, Checkpoint, Fingerprint, digest};
use crate::base::memory;
use crate::base::profile::Counter;
use crate::base::ranges::pieces;
use crate::{Error, Result};

/// A long list travels in messages of about this size, which stay in a processor's cache.
pub const MESSAGE_BYTES: usize = 1 << 20;

/// How long a rank that has failed waits for the others, which usually fail with it.
const PATIENCE: Duration = Duration::from_secs(3);

/// What a transport, such as MPI, has to offer. Several threads may call it, but one at a time.
pub trait Exchange: Sync + RefUnwindSafe {
    /// This process's number, from 0.
    fn rank(&self) -> usize;

    /// The number of processes.
    fn size(&self) -> usize;

    /// Combines all ranks' `numbers` place by place, with the same result on each.
    fn all_reduce(&self, numbers: &mut [f64], operation: Operation);

    /// Replaces `message` with that of the rank `root`.
    fn broadcast(&self, root: usize, message: &mut Vec<u8>);

    /// All ranks' messages in order, with this rank's own left empty. Unless they are `for_all`, only rank 0 gets any.
    fn gather(&self, message: &[u8], for_all: bool) -> Vec<Vec<u8>>;

    /// Sends some bytes to one rank, while it receives some from another. Each comes with its rank.
    fn swap(&self, sent: (&[u8], usize), received: (&mut [u8], usize));

    /// Sends a `note` to every other rank, without waiting for them.
    fn post(&self, note: usize);

    /// The next note that was posted to this rank, if one has come or if it `waits` for one.
    fn receive(&self, waits: bool) -> Option<usize>;

    /// Waits until all ranks have ended their work, whatever they are doing now. Says whether they did so
    /// within this rank's `patience`.
    fn meet(&self, patience: Option<Duration>) -> bool;
}

/// How the ranks' numbers are combined.
#[derive(Clone, Copy)]
pub enum Operation {
    /// Their sum.
    Sum,
    /// The largest.
    Max,
}

/// A value that can travel.
pub trait Wire: Serialize + DeserializeOwned {}
impl<T: Serialize + DeserializeOwned> Wire for T {}

/// Numbers that travel as their bytes, which is many times quicker than one by one.
#[derive(Default)]
pub struct Bulk<T>(pub Vec<T>);

impl<T: Pod> Serialize for Bulk<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(bytemuck::cast_slice(&self.0))
    }
}

impl<'de, T: Pod> Deserialize<'de> for Bulk<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let bytes = <&[u8]>::deserialize(deserializer)?.chunks_exact(size_of::<T>());
        Ok(Self(bytes.map(bytemuck::pod_read_unaligned).collect()))
    }
}

fn encode(value: &(impl Serialize + ?Sized)) -> Vec<u8> {
    postcard::to_stdvec(value).expect("numbers, text and lists of known length can be encoded")
}

fn decode<T: Wire>(message: &[u8]) -> T {
    postcard::from_bytes(message).expect("the ranks are in step")
}

/// One rank's handle on its job.
#[derive(Clone, Copy, Default)]
pub struct Ranks(Option<&'static Job>);

struct Job {
    exchange: Box<dyn Exchange>,
    /// What this rank has sent. A message counts once, however many ranks receive it.
    bytes: Counter,
}

impl Ranks {
    /// The job of this process and no other.
    pub const ALONE: Self = Self(None);

    /// Joins a job for the rest of this process's life.
    pub fn join(exchange: impl Exchange + 'static) -> Self {
        let job = Job { exchange: Box::new(exchange), bytes: Counter::default() };
        Self((job.exchange.size() > 1).then(|| &*Box::leak(Box::new(job))))
    }

    /// This rank's number, from 0.
    pub fn rank(self) -> usize {
        self.0.map_or(0, |job| job.exchange.rank())
    }

    /// The number of ranks.
    pub fn size(self) -> usize {
        self.0.map_or(1, |job| job.exchange.size())
    }

    /// Whether there is no other rank.
    pub fn is_alone(self) -> bool {
        self.0.is_none()
    }

    /// Whether this is rank 0, which speaks, writes files and solves the working sets.
    pub fn is_leader(self) -> bool {
        self.rank() == 0
    }

    /// This rank's part of so many items, if each has about as many.
    pub fn part_of(self, len: usize) -> Range<usize> {
        let [start, end] = [0, 1].map(|edge| len * (self.rank() + edge) / self.size());
        start..end
    }

    /// The places of any list, if this is the leader, and otherwise none.
    pub fn all_if_leader(self) -> Range<usize> {
        0..if self.is_leader() { usize::MAX } else { 0 }
    }

    /// The bytes that all ranks together have sent so far.
    pub fn bytes(self) -> usize {
        self.count(self.0.map_or(0, |job| job.bytes.total() as usize))
    }

    pub(super) fn exchange(self) -> Option<&'static dyn Exchange> {
        self.0.map(|job| &*job.exchange)
    }

    /// The transport, for a step in which this rank sends so many `bytes`. A debug build first checks that
    /// all ranks have come to the same step, as they would otherwise hang.
    #[track_caller]
    fn step(self, bytes: usize) -> Option<&'static dyn Exchange> {
        let (job, place) = (self.0?, Location::caller());
        job.bytes.add(bytes);
        if cfg!(debug_assertions) {
            let tag = f64::from(digest((place.file(), place.line())) as u32);
            let mut tags = [tag, -tag];
            job.exchange.all_reduce(&mut tags, Operation::Max);
            assert!(tags == [tag, -tag], "{self:?} is out of step at {place}");
        }
        Some(&*job.exchange)
    }

    /// Replaces `numbers` with their sums over the ranks.
    #[track_caller]
    pub fn add_up(self, numbers: &mut [f64]) {
        if let Some(exchange) = self.step(size_of_val(numbers)) {
            exchange.all_reduce(numbers, Operation::Sum);
        }
    }

    /// The sums of a few numbers over the ranks.
    #[track_caller]
    pub fn sums<const N: usize>(self, mut own: [f64; N]) -> [f64; N] {
        self.add_up(&mut own);
        own
    }

    /// The sum of all ranks' numbers.
    #[track_caller]
    pub fn sum(self, own: f64) -> f64 {
        self.sums([own])[0]
    }

    /// The sum of all ranks' counts.
    #[track_caller]
    pub fn count(self, own: usize) -> usize {
        if self.is_alone() { own } else { self.sum(own as f64) as usize }
    }

    /// The largest that any rank has of each of a few numbers. Among several ranks, NaN counts as infinite.
    #[track_caller]
    pub fn maxima<const N: usize>(self, mut own: [f64; N]) -> [f64; N] {
        if let Some(exchange) = self.step(size_of_val(&own)) {
            own = own.map(|number| if number.is_nan() { f64::INFINITY } else { number });
            exchange.all_reduce(&mut own, Operation::Max);
        }
        own
    }

    /// The largest of all ranks' numbers.
    #[track_caller]
    pub fn max(self, own: f64) -> f64 {
        self.maxima([own])[0]
    }

    /// Whether this is so on any rank.
    #[track_caller]
    pub fn any(self, own: bool) -> bool {
        self.max(own.into()) > 0.0
    }

    /// Whether this is so on every rank.
    #[track_caller]
    pub fn all(self, own: bool) -> bool {
        !self.any(!own)
    }

    /// Every rank's value, in order.
    #[track_caller]
    pub fn gather<T: Wire>(self, own: T) -> Vec<T> {
        self.gather_for(own, true)
    }

    /// The same on the leader, and nothing on the others.
    #[track_caller]
    pub fn gather_to_leader<T: Wire>(self, own: T) -> Vec<T> {
        self.gather_for(own, false)
    }

    #[track_caller]
    fn gather_for<T: Wire>(self, own: T, for_all: bool) -> Vec<T> {
        if self.is_alone() {
            return vec![own];
        }
        let message = if for_all || !self.is_leader() { encode(&own) } else { Vec::new() };
        let (messages, mut own) = (self.gather_bytes(&message, for_all), Some(own));
        let read = |(rank, message): (usize, Vec<u8>)| {
            own.take_if(|_| rank == self.rank()).unwrap_or_else(|| decode(&message))
        };
        messages.into_iter().enumerate().map(read).collect()
    }

    /// Every other rank's `message`, in order, and an empty one for this rank. Unless they are `for_all`, only the leader gets any.
    #[track_caller]
    pub fn gather_bytes(self, message: &[u8], for_all: bool) -> Vec<Vec<u8>> {
        match self.step(message.len()) {
            Some(exchange) => exchange.gather(message, for_all),
            None => vec![Vec::new()],
        }
    }

    /// The value of the rank `root`, which alone has one.
    #[track_caller]
    fn broadcast<T: Wire>(self, root: usize, own: Option<T>) -> T {
        let mut message = own.iter().find(|_| !self.is_alone()).map_or_else(Vec::new, encode);
        self.step(message.len()).inspect(|exchange| exchange.broadcast(root, &mut message));
        own.unwrap_or_else(|| decode(&message))
    }

    /// The leader's value.
    #[track_caller]
    pub fn leaders<T: Wire>(self, own: T) -> T {
        self.broadcast(0, self.is_leader().then_some(own))
    }

    /// All ranks' values combined in order, with the same result on each. They may be large, as no more
    /// than three are held at once.
    #[track_caller]
    pub fn reduce<T: Wire>(self, own: T, mut combine: impl FnMut(T, T) -> Result<T>) -> Result<T> {
        let mut own = Some(own);
        let mut all = self.broadcast(0, own.take_if(|_| self.is_leader()));
        for root in 1..self.size() {
            all = combine(all, self.broadcast(root, own.take_if(|_| root == self.rank())))?;
        }
        Ok(all)
    }

    /// Has the leader `work` on all ranks' values. Returns its reply to this rank, and its outcome.
    #[track_caller]
    pub fn on_leader<T: Wire, R: Wire, O: Wire>(
        self,
        own: T,
        work: impl FnOnce(Vec<T>) -> Result<(Vec<R>, O)>,
    ) -> Result<(R, O)> {
        let parts = self.gather_to_leader(own);
        let (mut replies, outcome) =
            self.broadcast(0, self.is_leader().then(|| work(parts)).transpose()?);
        Ok((replies.swap_remove(self.rank()), outcome))
    }

    /// How many items each rank has for this one, which has so many for each of them.
    #[track_caller]
    pub fn counts_received(self, sent: &[usize]) -> Vec<usize> {
        let (mut received, ones) = (vec![0; self.size()], vec![1; self.size()]);
        self.all_to_all((sent, &ones), (&mut received, &ones));
        received
    }

    /// Gives each rank its run of the items that are `sent`, and fills `received` with a run from each. Both
    /// come with the lengths of their runs.
    #[track_caller]
    pub fn all_to_all<T: Pod>(self, sent: (&[T], &[usize]), received: (&mut [T], &[usize])) {
        let Some(exchange) = self.step(size_of_val(sent.0)) else {
            return received.0.copy_from_slice(sent.0);
        };
        let run = |lengths: &[usize], rank: usize| {
            let start: usize = lengths[..rank].iter().sum();
            start..start + lengths[rank]
        };
        for shift in 0..self.size() {
            let [to, from] =
                [shift, self.size() - shift].map(|by| (self.rank() + by) % self.size());
            let (out, into) = (&sent.0[run(sent.1, to)], &mut received.0[run(received.1, from)]);
            exchange.swap((bytemuck::cast_slice(out), to), (bytemuck::cast_slice_mut(into), from));
        }
    }

    /// Joins all ranks' lists in order, and shows this rank the places of that which are `wanted`. This
    /// rank's list has `len` items, of which `write` encodes some, at most a `batch`. `read` is given a
    /// message, and which of the items in it are wanted.
    #[track_caller]
    pub fn relay(
        self,
        [len, batch]: [usize; 2],
        wanted: Range<usize>,
        mut write: impl FnMut(Range<usize>, &mut Vec<u8>) -> Result<()>,
        mut read: impl FnMut(&[u8], Range<usize>) -> Result<()>,
    ) -> Result<()> {
        let (mut message, mut first) = (Vec::new(), 0);
        for (root, [len, batch]) in self.gather([len, batch]).into_iter().enumerate() {
            for items in pieces(0..len, batch.max(1)) {
                message.clear();
                if root == self.rank() {
                    write(items.clone(), &mut message)?;
                }
                self.step(message.len()).inspect(|exchange| exchange.broadcast(root, &mut message));
                let place = |at: usize| at.saturating_sub(first).min(items.len());
                if place(wanted.start) < place(wanted.end) {
                    read(&message, place(wanted.start)..place(wanted.end))?;
                }
                first += items.len();
            }
        }
        Ok(())
    }

    /// The `wanted` places of the list that all ranks' lists make together.
    #[track_caller]
    pub fn join_lists<T: Wire>(self, own: &[T], wanted: Range<usize>) -> Result<Vec<T>> {
        let mut kept = Vec::new();
        self.relay(
            [own.len(), MESSAGE_BYTES / size_of::<T>()],
            wanted,
            |items, message| memory::append(message, &encode(&own[items])),
            |message, items| {
                memory::reserve(&mut kept, items.len())?;
                kept.extend(decode::<Vec<T>>(message).drain(items));
                Ok(())
            },
        )?;
        Ok(kept)
    }

    /// All of that list.
    #[track_caller]
    pub fn concat<T: Wire>(self, own: Vec<T>) -> Result<Vec<T>> {
        if self.is_alone() { Ok(own) } else { self.join_lists(&own, 0..usize::MAX) }
    }

    /// This rank's `outcome`, unless any rank's is a failure. Then all have the first.
    #[track_caller]
    pub fn agree<T>(self, outcome: Result<T>) -> Result<T> {
        if self.is_alone() {
            return outcome;
        }
        let failures = self.gather(outcome.as_ref().err().map(SentError::of));
        match failures.into_iter().enumerate().find_map(|(rank, own)| Some((rank, own?))) {
            Some((rank, failure)) if rank != self.rank() => Err(failure.on(rank)),
            _ => outcome,
        }
    }

    /// Gives every rank what the checkpoint at `path` holds. A save is due every so many `seconds`. Only the
    /// leader touches the file, so a job can resume with any number of ranks.
    pub fn open_checkpoint(
        self,
        path: &Path,
        job: Fingerprint,
        seconds: f64,
    ) -> Result<Checkpoint> {
        let path = self.is_leader().then_some(path);
        let entries = self.agree(path.map(|path| checkpoint::read(path, job)).transpose())?;
        Ok(Checkpoint::new(path, job, self.leaders(entries.unwrap_or_default()), seconds))
    }

    /// Ends the job, which succeeds only if every rank's `outcome` did. If this rank has failed and the
    /// others go on without it, the result is `Err`, and the job must be aborted.
    pub fn finish(self, outcome: Result<()>) -> Result<Result<()>> {
        let have_met =
            self.exchange().is_none_or(|all| all.meet(outcome.is_err().then_some(PATIENCE)));
        match outcome {
            Err(error) if !have_met => Err(SentError::of(&error).on(self.rank())),
            outcome => Ok(self.agree(outcome)),
        }
    }
}

impl std::fmt::Debug for Ranks {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "rank {} of {}", self.rank(), self.size())
    }
}

/// As much of an error as decides a program's message and status.
#[derive(Serialize, Deserialize)]
enum SentError {
    Cancelled,
    Misuse(String),
    Other(String),
}

impl SentError {
    fn of(error: &Error) -> Self {
        match error {
            Error::Cancelled => Self::Cancelled,
            Error::InvalidOption(_) => Self::Misuse(error.to_string()),
            _ => Self::Other(error.to_string()),
        }
    }

    fn on(self, rank: usize) -> Error {
        match self {
            Self::Cancelled => Error::Cancelled,
            Self::Misuse(cause) => Error::InvalidOption(format!("rank {rank}: {cause}")),
            Self::Other(cause) => Error::InvalidData(format!("rank {rank}: {cause}")),
        }
    }
}

/// Where one rank's rows lie among those of all ranks, which hold one run of them each, in order.
#[derive(Clone, Copy, Debug, Default)]
pub struct Partition {
    /// The ranks that hold the rows.
    pub ranks: Ranks,
    /// The number of this rank's first row.
    pub first: usize,
    /// The rows of all ranks.
    pub rows: usize,
    /// The most that copies of other ranks' rows may take.
    pub copy_bytes: usize,
}

impl Partition {
    /// That in which this rank has so many `rows`.
    #[track_caller]
    pub fn of(ranks: Ranks, rows: usize) -> Self {
        let all = ranks.gather(rows);
        let first = all[..ranks.rank()].iter().sum();
        Self { ranks, first, rows: all.iter().sum(), copy_bytes: 0 }
    }
}
