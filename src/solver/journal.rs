//! A solver's entries in a checkpoint: for each of its problems, the variables that are not 0.
//!
//! Scores follow from the variables, and are computed again on resuming. So an entry is small, and says
//! nothing of engines or shrinking.

use crate::Result;
use crate::base::checkpoint::{Checkpoint, digest};
use crate::base::memory;
use crate::solver::dual::Dual;

#[derive(Clone, Copy)]
pub struct Journal<'a> {
    pub checkpoint: &'a Checkpoint,
    /// A digest of the solver's rows.
    rows: u64,
}

impl<'a> Journal<'a> {
    pub fn new(checkpoint: &'a Checkpoint, rows: &[usize]) -> Self {
        Self { checkpoint, rows: digest(rows) }
    }

    fn key(&self, dual: &impl Dual) -> u64 {
        digest((self.rows, dual.digest()))
    }

    /// Notes the point of `dual` for the next save.
    pub fn record(&self, dual: &impl Dual) -> Result<()> {
        let entry = memory::collect(dual.values().enumerate().filter(|&(_, value)| value != 0.0))?;
        self.checkpoint.put(self.key(dual), &entry);
        Ok(())
    }

    pub fn save(&self, dual: &impl Dual) -> Result<()> {
        self.record(dual)?;
        self.checkpoint.save()
    }

    /// Moves `dual` to the point that was last recorded of it, if there is one.
    pub fn restore(&self, dual: &mut impl Dual) {
        let Some(entry) = self.checkpoint.get::<Vec<(usize, f64)>>(self.key(dual)) else { return };
        let mut entry = entry.into_iter().peekable();
        for (index, value) in dual.values_mut().enumerate() {
            *value = entry.next_if(|saved| saved.0 == index).map_or(0.0, |saved| saved.1);
        }
    }
}
