//! A file from which a long job resumes.
//!
//! It maps the key of each piece of work, such as a pair of classes or a point of a search, to how far
//! that has come. It holds a magic number, a checksum, the job's fingerprint and that map. Only the
//! leader touches the file, so a job can resume with any number of ranks.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use serde::{Deserialize, Serialize};

use crate::base::error::{bail, ensure};
use crate::base::output::OutputFile;
use crate::base::ranks::{Ranks, Wire};
use crate::base::threads::lock;
use crate::{Error, Result};

const MAGIC: &[u8] = b"mercer checkpoint\n";

/// The progress of one job, in memory and in a file.
#[derive(Debug)]
pub struct Checkpoint {
    path: PathBuf,
    is_writer: bool,
    contents: Mutex<Contents>,
    opened: Instant,
    seconds: f64,
    /// The [period](Self::period) in which the file was last written.
    saved: AtomicU64,
    stop: Arc<AtomicBool>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Contents {
    fingerprint: Fingerprint,
    entries: BTreeMap<u64, Vec<u8>>,
}

/// What a job is about.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fingerprint {
    /// A [`digest`] of the rows and all that goes with them.
    pub data: u64,
    /// A [`digest`] of whatever else decides the result.
    pub options: u64,
}

/// A number that tells `value` from others, within one release.
pub fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl Checkpoint {
    /// The period from the moment that the job is told to stop.
    pub const STOPPING: u64 = u64::MAX;

    /// Reads the file at `path`, if there is one. It is due to be saved after every so many `seconds`.
    pub fn open(path: &Path, fingerprint: Fingerprint, seconds: f64, ranks: Ranks) -> Result<Self> {
        let entries = ranks.decide(|| read(path, fingerprint))?;
        Ok(Self {
            path: path.to_owned(),
            is_writer: ranks.is_leader(),
            contents: Mutex::new(Contents { fingerprint, entries }),
            opened: Instant::now(),
            seconds,
            saved: AtomicU64::new(0),
            stop: Arc::default(),
        })
    }

    /// The number of pieces of work that have begun.
    pub fn pieces(&self) -> usize {
        lock(&self.contents).entries.len()
    }

    /// What was last put under `key`.
    pub fn get<T: Wire>(&self, key: u64) -> Option<T> {
        postcard::from_bytes(lock(&self.contents).entries.get(&key)?).ok()
    }

    /// Notes `value` for the next [`save`](Self::save).
    pub fn put(&self, key: u64, value: &impl Wire) {
        let bytes = postcard::to_stdvec(value).expect("progress is plain numbers");
        lock(&self.contents).entries.insert(key, bytes);
    }

    /// Replaces the file, which stays whole if that fails.
    pub fn save(&self) -> Result<()> {
        let contents = lock(&self.contents);
        self.saved.store(self.period().min(Self::STOPPING - 1), Relaxed);
        if !self.is_writer {
            return Ok(());
        }
        let body = postcard::to_stdvec(&*contents).expect("the contents are plain numbers");
        let mut file = OutputFile::create(&self.path)?;
        [MAGIC, &crc32fast::hash(&body).to_le_bytes(), &body]
            .into_iter()
            .try_for_each(|part| file.write_all(part))
            .map_err(Error::io(&self.path))?;
        file.commit()
    }

    /// How many intervals between saves have passed. Work should save when this differs from the period
    /// that it saw last, and at [`STOPPING`](Self::STOPPING) then end as cancelled.
    pub fn period(&self) -> u64 {
        match self.stop.load(Relaxed) {
            true => Self::STOPPING,
            false => (self.opened.elapsed().as_secs_f64() / self.seconds).min(1e18) as u64,
        }
    }

    /// The period that new work starts from.
    pub fn saved_period(&self) -> u64 {
        self.saved.load(Relaxed)
    }

    /// What a signal's handler sets, to have the job save and stop.
    pub fn stop_flag(&self) -> Arc<AtomicBool> {
        self.stop.clone()
    }
}

fn read(path: &Path, fingerprint: Fingerprint) -> Result<BTreeMap<u64, Vec<u8>>> {
    let bytes = match std::fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        read => read.map_err(Error::io(path))?,
    };
    if bytes.is_empty() {
        return Ok(BTreeMap::new());
    }
    let (path, remedy) = (path.display(), "remove it, or give --checkpoint another file");
    let Some(rest) = bytes.strip_prefix(MAGIC) else {
        bail!(InvalidData, "{path} is not a checkpoint; {remedy}");
    };
    let body = rest
        .split_first_chunk()
        .filter(|(checksum, body)| u32::from_le_bytes(**checksum) == crc32fast::hash(body));
    let Some(Ok::<Contents, _>(found)) = body.map(|(_, body)| postcard::from_bytes(body)) else {
        bail!(InvalidData, "the checkpoint {path} is damaged; {remedy}");
    };
    ensure!(
        found.fingerprint.data == fingerprint.data,
        InvalidData,
        "the checkpoint {path} is of other data; {remedy}"
    );
    ensure!(
        found.fingerprint.options == fingerprint.options,
        InvalidOption,
        "the checkpoint {path} is of other options, or of another release; {remedy}"
    );
    Ok(found.entries)
}
