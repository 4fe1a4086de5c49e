//! A checkpoint that ranks share. Only the leader touches the file, so a job can resume with any number
//! of ranks.

use std::path::Path;

use crate::Result;
use crate::base::checkpoint::{self, Checkpoint, Fingerprint};
use crate::ranks::exchange::Ranks;

impl Ranks {
    /// Gives every rank what the file at `path` holds. A save is due every so many `seconds`.
    pub fn open_checkpoint(
        self,
        path: &Path,
        job: Fingerprint,
        seconds: f64,
    ) -> Result<Checkpoint> {
        let entries = self.decide(|| checkpoint::read(path, job))?;
        Ok(Checkpoint::new(self.is_leader().then_some(path), job, entries, seconds))
    }
}
