//! Lists of labels before a row's pairs, such as `1,3`, as in LIBSVM's multi-label files.

use crate::Result;
use crate::base::error::ensure;
use crate::base::limits::MAX_TARGETS;
use crate::base::memory;
use crate::base::ranks::Ranks;

/// Some rows' lists: each row's first label, which is NaN if it has none, and then any others with their rows.
#[derive(Clone, Copy)]
pub struct LabelLists<'a>(pub &'a [f64], pub &'a [(usize, f64)]);

impl LabelLists<'_> {
    fn entries(self) -> impl Iterator<Item = (usize, f64)> {
        let all = self.0.iter().copied().enumerate().chain(self.1.iter().copied());
        all.filter(|entry| !entry.1.is_nan()).map(|(row, label)| (row, label + 0.0))
    }

    /// The labels that occur on any of the `ranks`, rising.
    pub fn distinct(self, ranks: Ranks) -> Result<Vec<f64>> {
        let distinct = |mut labels: Vec<f64>| {
            labels.sort_unstable_by(f64::total_cmp);
            labels.dedup();
            labels
        };
        let own = distinct(memory::collect(self.entries().map(|entry| entry.1))?);
        let labels = distinct(ranks.concat(own)?);
        ensure!(
            labels.len() <= MAX_TARGETS,
            Limit,
            "the lists have {} different labels, but the limit is {MAX_TARGETS}",
            labels.len()
        );
        Ok(labels)
    }

    /// Rows × `targets`, with 1 where the row lists that label and 0 where it does not. If no row has a label,
    /// all are NaN.
    pub fn indicators(self, targets: &[f64]) -> Result<Vec<f64>> {
        let absent = if self.entries().next().is_some() { 0.0 } else { f64::NAN };
        let mut table = memory::filled(absent, self.0.len().saturating_mul(targets.len()))?;
        for (row, label) in self.entries() {
            if let Ok(target) = targets.binary_search_by(|target| target.total_cmp(&label)) {
                table[row * targets.len() + target] = 1.0;
            }
        }
        Ok(table)
    }
}
