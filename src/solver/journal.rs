//! A solver's entries in a checkpoint: for each of its problems, the variables that are not 0.
//!
//! Scores follow from the variables, and are computed again on resuming. So an entry is small, and says
//! nothing of engines, shrinking or ranks.

use std::collections::HashMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::base::checkpoint::{Checkpoint, digest};
use crate::base::memory;
use crate::base::ranks::{Partition, Ranks};
use crate::solver::dual::Dual;

#[derive(Clone)]
pub struct Journal<'a> {
    pub checkpoint: &'a Checkpoint,
    ranks: Ranks,
    /// The solver's rows, by their numbers among all ranks'.
    rows: Arc<Vec<u32>>,
}

/// A variable's row, and its place among that row's variables.
type VariableName = (u32, u32);

#[derive(Serialize, Deserialize)]
struct SavedPoint {
    values: Vec<(VariableName, f64)>,
    is_certified: bool,
}

impl<'a> Journal<'a> {
    pub fn new(checkpoint: &'a Checkpoint, partition: Partition, rows: &[usize]) -> Result<Self> {
        let rows = memory::collect(rows.iter().map(|row| (partition.first + row) as u32))?;
        Ok(Self { checkpoint, ranks: partition.ranks, rows: rows.into() })
    }

    /// In the order of [`Dual::values`], and without end.
    fn names(&self) -> impl Iterator<Item = VariableName> {
        let places = (0..).take_while(|_| !self.rows.is_empty());
        places.flat_map(|place| self.rows.iter().map(move |&row| (row, place)))
    }

    fn key(&self, dual: &impl Dual) -> u64 {
        let own = self.names().zip(dual.definition()).map(digest).fold(0, u64::wrapping_add);
        self.ranks.gather(own).into_iter().fold(0, u64::wrapping_add)
    }

    /// Notes the point of `dual` for the next save.
    pub fn record(&self, dual: &impl Dual, is_certified: bool) -> Result<()> {
        let mut values =
            memory::collect(self.names().zip(dual.values()).filter(|own| own.1 != 0.0))?;
        if !self.ranks.is_alone() {
            values = self.ranks.join_lists(&values, self.ranks.all_if_leader())?;
        }
        self.checkpoint.put(self.key(dual), &SavedPoint { values, is_certified });
        Ok(())
    }

    /// Notes a point on the way, and saves if that is due.
    pub fn save(&self, dual: &impl Dual) -> Result<()> {
        self.record(dual, false)?;
        self.checkpoint.save_if_due()
    }

    /// Moves `dual` to the point that was last recorded of it, if there is one. Says whether that had been
    /// certified.
    pub fn restore(&self, dual: &mut impl Dual) -> Result<bool> {
        let key = self.key(dual);
        let saved =
            self.ranks.is_leader().then(|| self.checkpoint.get::<SavedPoint>(key)).flatten();
        let Some(saved) = self.ranks.leaders(saved) else { return Ok(false) };
        let (mut values, rows) = (HashMap::new(), self.rows.iter());
        let own =
            rows.clone().min().copied().unwrap_or(u32::MAX)..=rows.max().copied().unwrap_or(0);
        for (name, value) in saved.values.into_iter().filter(|(name, _)| own.contains(&name.0)) {
            memory::reserve_entry(&mut values)?;
            values.insert(name, value);
        }
        for (value, name) in dual.values_mut().zip(self.names()) {
            *value = values.get(&name).copied().unwrap_or(0.0);
        }
        Ok(saved.is_certified)
    }
}
