//! The processes that share one job, and the only way in which they talk.
//!
//! Each rank must make the same calls here in the same order, from one
//! thread, and whatever decides between calls, such as a clock, must first be agreed. A process on its
//! own is a job of one rank, for which these calls cost nothing.

use std::panic::Location;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use bytemuck::Pod;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::base::checkpoint::digest;
use crate::base::profile::Counter;
use crate::{Error, Result};

/// What a transport, such as MPI, has to offer.
pub trait Exchange: Sync {
    /// This process's number, from 0.
    fn rank(&self) -> usize;

    /// The number of processes.
    fn size(&self) -> usize;

    /// Gives `message` to all ranks, and returns theirs in order.
    fn all_gather(&self, message: &[u8]) -> Vec<Vec<u8>>;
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

/// One rank's handle on its job.
#[derive(Clone, Copy, Default)]
pub struct Ranks(Option<&'static Job>);

struct Job {
    exchange: Box<dyn Exchange>,
    /// Whether all ranks know of a failure, and so talk no more.
    has_failed: AtomicBool,

    bytes: Counter,
}

/// A message starts with the tag of the place that sent it, or with this and then a failure.
const FAILURE: u32 = 0;

fn tag_of(place: &Location<'_>) -> u32 {
    digest((place.file(), place.line())) as u32 | 1
}

impl Ranks {
    /// The job of this process and no other.
    pub const ALONE: Self = Self(None);

    /// Joins a job for the rest of this process's life.
    pub fn join(exchange: impl Exchange + 'static) -> Self {
        Self((exchange.size() > 1).then(|| {
            &*Box::leak(Box::new(Job {
                exchange: Box::new(exchange),
                has_failed: AtomicBool::new(false),

                bytes: Counter::default(),
            }))
        }))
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

    /// Whether this is the rank that speaks, writes files and keeps the time.
    pub fn is_leader(self) -> bool {
        self.rank() == 0
    }

    /// Whether this rank has item `index` of things that are dealt out in turn.
    pub fn has(self, index: usize) -> bool {
        self.is_alone() || index % self.size() == self.rank()
    }

    /// The bytes that all ranks together have sent so far, which each of them receives.
    pub fn bytes(self) -> u64 {
        self.0.map_or(0, |job| job.bytes.total())
    }

    /// Every rank's value, in order.
    #[track_caller]
    pub fn gather<T: Wire>(self, own: T) -> Result<Vec<T>> {
        let Some(job) = self.0 else { return Ok(vec![own]) };
        let messages = job.send(tag_of(Location::caller()), &own)?;
        let mut own = Some(own);
        let read = |(rank, message): (usize, Vec<u8>)| match own.take_if(|_| rank == self.rank()) {
            Some(own) => Ok(own),
            None => postcard::from_bytes(&message[size_of::<u32>()..]).map_err(|_| out_of_step()),
        };
        messages.into_iter().enumerate().map(read).collect()
    }

    /// All ranks' values combined, with the same result on each.
    #[track_caller]
    pub fn reduce<T: Wire>(self, own: T, combine: impl FnMut(T, T) -> T) -> Result<T> {
        if self.is_alone() {
            return Ok(own);
        }
        self.gather(own)?.into_iter().reduce(combine).ok_or_else(out_of_step)
    }

    /// What the leader makes. No other rank calls `make`.
    #[track_caller]
    pub fn decide<T: Wire>(self, make: impl FnOnce() -> Result<T>) -> Result<T> {
        let own = self.is_leader().then(make).transpose()?;
        self.reduce(own, Option::or)?.ok_or_else(out_of_step)
    }

    /// Ends the job, which succeeds only if every rank's `outcome` did. A rank that fails alone comes
    /// here while the others are in some exchange, and that then fails with its error.
    pub fn finish(self, outcome: Result<()>) -> Result<()> {
        let Some(job) = self.0.filter(|job| !job.has_failed.load(Relaxed)) else { return outcome };
        match outcome {
            Ok(()) => job.send(u32::MAX, &()).map(drop),
            Err(error) => {
                let is_misuse = matches!(error, Error::InvalidOption(_));
                drop(job.send(FAILURE, &(error.to_string(), is_misuse)));
                Err(error)
            }
        }
    }
}

impl Job {
    fn send(&self, sent: u32, value: &impl Serialize) -> Result<Vec<Vec<u8>>> {
        if self.has_failed.load(Relaxed) {
            return Err(out_of_step());
        }
        let tag = sent.to_le_bytes();
        let message = postcard::to_io(value, tag.to_vec()).map_err(|_| out_of_step())?;
        let messages = self.exchange.all_gather(&message);

        self.bytes.add(messages.iter().map(Vec::len).sum());
        if sent != FAILURE && messages.iter().all(|message| message.starts_with(&tag)) {
            return Ok(messages);
        }
        self.has_failed.store(true, Relaxed);
        let failure = messages.iter().enumerate().find_map(|(rank, message)| {
            let told = message.strip_prefix(&FAILURE.to_le_bytes())?;
            Some((rank, postcard::from_bytes::<(String, bool)>(told).ok()?))
        });
        Err(match failure {
            Some((rank, (cause, true))) => Error::InvalidOption(format!("rank {rank}: {cause}")),
            Some((rank, (cause, false))) => Error::InvalidData(format!("rank {rank}: {cause}")),
            None => out_of_step(),
        })
    }
}

pub(super) fn out_of_step() -> Error {
    let cause =
        "the ranks are out of step; all must run one version, with the same flags and files";
    Error::InvalidData(cause.to_owned())
}

impl std::fmt::Debug for Ranks {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "rank {} of {}", self.rank(), self.size())
    }
}
