//! A file from which a long job resumes.
//!
//! It maps the key of each piece of work, such as a pair of classes or a point of a search, to how far
//! that has come. It holds a magic number, a checksum, the job's fingerprint and that map.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hasher;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use postcard::ser_flavors::Flavor;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use twox_hash::XxHash64;

use crate::base::error::{bail, ensure};
use crate::base::output::OutputFile;
use crate::base::threads::lock;
use crate::{Error, Result};

const MAGIC: &[u8] = b"mercer checkpoint\n";

/// The progress of one job, in memory and in a file.
#[derive(Debug)]
pub struct Checkpoint {
    /// A copy that is kept only in memory has none.
    path: Option<PathBuf>,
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
    entries: Entries,
    /// The keys whose entries other ranks have yet to hear of.
    #[serde(skip)]
    news: BTreeSet<u64>,
}

/// The progress of each piece of work, by its key.
pub type Entries = BTreeMap<u64, Vec<u8>>;

/// What a job is about.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fingerprint {
    /// A [`digest`] of the rows and all that goes with them.
    pub data: u64,
    /// A [`digest`] of whatever else decides the result.
    pub options: u64,
}

/// A number that tells `value` from others. It is XXH64 of postcard's encoding, both of which are
/// specified, so it is the same under every compiler.
pub fn digest(value: impl Serialize) -> u64 {
    let digest = postcard::serialize_with_flavor(&value, Hashed(XxHash64::with_seed(0)));
    digest.expect("numbers, text and lists of known length can be encoded")
}

struct Hashed(XxHash64);

impl Flavor for Hashed {
    type Output = u64;

    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.try_extend(&[byte])
    }

    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        self.0.write(bytes);
        Ok(())
    }

    fn finalize(self) -> postcard::Result<u64> {
        Ok(self.0.finish())
    }
}

impl Checkpoint {
    /// The period from the moment that the job is told to stop.
    pub const STOPPING: u64 = u64::MAX;

    /// Goes on from the `entries` that were read. A save to `path` is due every so many `seconds`.
    pub fn new(
        path: Option<&Path>,
        fingerprint: Fingerprint,
        entries: Entries,
        seconds: f64,
    ) -> Self {
        Self {
            path: path.map(Path::to_owned),
            contents: Mutex::new(Contents { fingerprint, entries, news: BTreeSet::new() }),
            opened: Instant::now(),
            seconds,
            saved: AtomicU64::new(0),
            stop: Arc::default(),
        }
    }

    /// The number of pieces of work that have begun.
    pub fn pieces(&self) -> usize {
        lock(&self.contents).entries.len()
    }

    /// What was last put under `key`.
    pub fn get<T: DeserializeOwned>(&self, key: u64) -> Option<T> {
        postcard::from_bytes(lock(&self.contents).entries.get(&key)?).ok()
    }

    /// Notes `value` for the next [`save`](Self::save).
    pub fn put(&self, key: u64, value: &impl Serialize) {
        let bytes = postcard::to_stdvec(value).expect("progress is plain numbers");
        let mut contents = lock(&self.contents);
        contents.entries.insert(key, bytes);
        contents.news.insert(key);
    }

    /// What was put since this was last asked.
    pub fn take_news(&self) -> Entries {
        let Contents { entries, news, .. } = &mut *lock(&self.contents);
        std::mem::take(news).into_iter().map(|key| (key, entries[&key].clone())).collect()
    }

    /// Notes another rank's `news` for the next save.
    pub fn merge(&self, news: Entries) {
        lock(&self.contents).entries.extend(news);
    }

    /// Replaces the file, which stays whole if that fails.
    pub fn save(&self) -> Result<()> {
        let contents = lock(&self.contents);
        self.saved.store(self.period().min(Self::STOPPING - 1), Relaxed);
        let Some(path) = &self.path else { return Ok(()) };
        let body = postcard::to_stdvec(&*contents).expect("the contents are plain numbers");
        let mut file = OutputFile::create(path)?;
        [MAGIC, &crc32fast::hash(&body).to_le_bytes(), &body]
            .into_iter()
            .try_for_each(|part| file.write_all(part))
            .map_err(Error::io(path))?;
        file.commit()
    }

    /// Saves, unless that was done in this period.
    pub fn save_if_due(&self) -> Result<()> {
        if self.is_due() { self.save() } else { Ok(()) }
    }

    /// Whether the job was told to save and stop.
    pub fn is_stopping(&self) -> bool {
        self.stop.load(Relaxed)
    }

    /// How many intervals between saves have passed. From the moment that the job is told to stop, a save is
    /// always due.
    pub fn period(&self) -> u64 {
        match self.is_stopping() {
            true => Self::STOPPING,
            false => (self.opened.elapsed().as_secs_f64() / self.seconds).min(1e18) as u64,
        }
    }

    /// Whether the file has yet to be written in this period.
    pub fn is_due(&self) -> bool {
        self.period() != self.saved.load(Relaxed)
    }

    /// What a signal's handler sets, to have the job save and stop.
    pub fn stop_flag(&self) -> Arc<AtomicBool> {
        self.stop.clone()
    }
}

/// What the file at `path` holds of this job, which is nothing if there is no file.
pub(super) fn read(path: &Path, fingerprint: Fingerprint) -> Result<Entries> {
    let bytes = match std::fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        read => read.map_err(Error::io(path))?,
    };
    if bytes.is_empty() {
        return Ok(BTreeMap::new());
    }
    let (path, remedy) =
        (path.display(), "name another file for the checkpoint, or remove this one");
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
        found.fingerprint.options == fingerprint.options,
        InvalidOption,
        "the checkpoint {path} is of other options, or of another release; {remedy}"
    );
    ensure!(
        found.fingerprint.data == fingerprint.data,
        InvalidData,
        "the checkpoint {path} is of other data; {remedy}"
    );
    Ok(found.entries)
}

#[test]
fn a_digest_is_what_the_reference_xxh64_gives() {
    assert_eq!(digest(()), 0xef46_db37_51d8_e999);
    // The bytes 01 61 ac 02.
    assert_eq!(digest(("a", 300u64)), 0xa2c6_e37e_e642_d910);
}
