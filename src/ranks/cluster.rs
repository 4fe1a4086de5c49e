//! Training rows that are dealt to the ranks in turn, and the steps of a fit that all ranks take together.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use crate::base::checkpoint::digest;
use crate::base::error::ensure;
use crate::base::memory;
use crate::base::threads::Pool;
use crate::data::examples::weighted_rows;
use crate::data::scaling::Scaling;
use crate::data::statistics::Statistics;
use crate::engine::{
    Backend, Combination, Engine, Ladder, Matrix, Overrides, Recipe, Reference, Rung, Scores, Store,
};
use crate::ranks::exchange::{Bulk, Ranks, out_of_step};
use crate::{Data, Examples, Kernel, Result, Row};

/// One rank's view of the rows.
pub struct Cluster<'a> {
    pub(super) ranks: Ranks,
    pub(super) data: &'a Data<'a>,
    /// By row: set once all ranks have been sent it, and then to a copy unless it is this rank's own. The
    /// same rows, the support vectors, are wanted again and again.
    copies: Vec<OnceLock<Option<Box<RowCopy>>>>,
    /// Whether any rank was told to save and stop.
    stop: Arc<AtomicBool>,
}

#[derive(Serialize, Deserialize)]
struct RowCopy {
    values: Bulk<f64>,
    /// Each value's column, unless the row is dense.
    columns: Option<Bulk<u32>>,
}

/// A step that the leader has all ranks take.
#[derive(Serialize, Deserialize)]
pub(super) enum Request {
    Statistics {
        weights: Bulk<f64>,
    },
    Ladder {
        kernel: Kernel,
        scaling: Scaling,
        statistics: Statistics,
        weights: Bulk<f64>,
    },
    Fetch {
        rows: Vec<usize>,
    },
    Score {
        is_plain: bool,
        support: SentCombination,
        targets: Vec<usize>,
    },
    /// The requests until the matching `Close` are about this matrix.
    Open {
        is_cheap: bool,
        rows: Vec<usize>,
        cache_words: usize,
    },
    Narrow {
        positions: Vec<usize>,
    },
    Add {
        change: SentCombination,
        has_bounds: bool,
    },
    Close,
    Finish {
        is_cancelled: bool,
    },
}

/// A [`Combination`] on its way: its rows, its outputs and its amounts.
#[derive(Serialize, Deserialize)]
pub(super) struct SentCombination(Vec<usize>, usize, Bulk<f64>);

impl SentCombination {
    pub fn of(Combination { rows, amounts }: &Combination) -> Result<Self> {
        Ok(Self(
            memory::copied(rows)?,
            amounts.ncols(),
            Bulk(memory::collect(amounts.iter().copied())?),
        ))
    }

    pub fn received(self) -> Result<Combination> {
        let amounts = ndarray::Array2::from_shape_vec((self.0.len(), self.1), self.2.0);
        Ok(Combination { rows: self.0, amounts: amounts.map_err(|_| out_of_step())? })
    }
}

impl Ranks {
    /// A number that tells `examples` from others, where each rank's data is its share of the rows.
    pub(crate) fn digest(self, examples: Examples<'_>) -> Result<u64> {
        let own = examples.digest_of_rows((0..examples.rows()).filter(|&row| self.has(row)));
        Ok(digest((self.reduce(own, u64::wrapping_add)?, examples.digest_beside_rows())))
    }
}

impl<'a> Cluster<'a> {
    /// The rows of `examples`, whose data is this rank's share. A rank that sets `stop` sets it for all.
    pub fn new(ranks: Ranks, examples: Examples<'a>, stop: Arc<AtomicBool>) -> Result<Self> {
        let (data, rows) = (examples.data, examples.rows());
        let seen = ranks.gather((rows, data.columns(), examples.digest_beside_rows()))?;
        ensure!(
            seen.iter().all(|own| *own == seen[0]),
            InvalidData,
            "the ranks have read different files"
        );
        Ok(Self { ranks, data, copies: memory::collect((0..rows).map(|_| OnceLock::new()))?, stop })
    }

    /// The leader's `request`.
    pub(super) fn announce(&self, request: Option<Request>) -> Result<Request> {
        let all = self.ranks.gather((request, self.stop.load(Relaxed)))?;
        self.stop.fetch_or(all.iter().any(|(_, stop)| *stop), Relaxed);
        all.into_iter().find_map(|(request, _)| request).ok_or_else(out_of_step)
    }

    /// Of something that all rows have, the part that is this rank's.
    fn own(&self, weights: &[f64]) -> Result<Vec<f64>> {
        memory::collect(weights.iter().copied().skip(self.ranks.rank()).step_by(self.ranks.size()))
    }

    pub(super) fn pooled_statistics(&self, weights: &[f64], pool: Pool<'_>) -> Result<Statistics> {
        let mut all =
            self.ranks.gather(self.data.statistics(&self.own(weights)?, pool)?)?.into_iter();
        let first = all.next().ok_or_else(out_of_step)?;
        all.try_fold(first, Statistics::merge)
    }

    /// The engines for this rank's rows.
    pub(super) fn own_ladder(&self, recipe: Recipe<'_>, pool: Pool<'_>) -> Result<Ladder<'_>> {
        let Recipe { kernel, scaling, statistics, weights, overrides } = recipe;
        let rows = &weighted_rows(&self.own(weights)?)?;
        let reference = Reference { kernel, data: self.data, rows, statistics, scaling };
        let mut ladder = Ladder::new(reference, self, overrides, pool)?;
        let is_on_lattice = ladder.engines[0].policy().rung == Rung::Integer;
        let all = self.ranks.gather((is_on_lattice, ladder.inspection.magnitude))?;
        // A rank meets the others' rows too.
        if is_on_lattice && all.iter().any(|(is_on_lattice, _)| !is_on_lattice) {
            ladder = Ladder::new(
                reference,
                self,
                Overrides { lowest: Rung::Single, ..overrides },
                pool,
            )?;
        }
        ladder.inspection.magnitude = all.iter().map(|rank| rank.1).fold(0.0, f64::max);
        Ok(ladder)
    }

    pub(super) fn lacks(&self, row: usize) -> bool {
        self.copies[row].get().is_none()
    }

    /// Brings `rows` to every rank.
    pub(super) fn fetch(&self, rows: impl Iterator<Item = usize>) -> Result<()> {
        /// Bounds the size of a message.
        const ROWS_AT_ONCE: usize = 1024;
        let mut missing = memory::collect(rows.filter(|&row| self.lacks(row)))?;
        missing.sort_unstable();
        missing.dedup();
        for rows in missing.chunks(ROWS_AT_ONCE) {
            let own =
                rows.iter().filter(|&&row| self.holds(row)).map(|&row| RowCopy::of(self.row(row)));
            let parts = self.ranks.gather(memory::try_collect(own)?)?;
            let mut parts = Vec::from_iter(parts.into_iter().map(Vec::into_iter));
            for &row in rows {
                let copy = parts[row % self.ranks.size()].next().ok_or_else(out_of_step)?;
                self.copies[row].get_or_init(|| (!self.holds(row)).then(|| copy.into()));
            }
        }
        Ok(())
    }

    /// What `change` does to the scores of all `rows` of a `matrix`.
    pub(super) fn add<'m>(
        &self,
        (matrix, rows): (&mut (impl Matrix<'m> + ?Sized), &[usize]),
        change: &Combination,
        has_bounds: bool,
        pool: Pool<'_>,
    ) -> Result<Scores> {
        self.fetch(change.rows.iter().map(|&position| rows[position]))?;
        let held = rows.iter().filter(|&&row| self.holds(row)).count();
        let mut own = Scores::zeros(change.amounts.ncols(), held)?;
        matrix.add(change, own.values.view_mut(), has_bounds.then_some(&mut own.bounds), pool)?;
        self.interleave(own, [has_bounds, false], rows)
    }

    pub(super) fn score(
        &self,
        engine: &dyn Engine,
        support: &Combination,
        targets: &[usize],
        pool: Pool<'_>,
    ) -> Result<Scores> {
        self.fetch(support.rows.iter().copied())?;
        let own = memory::collect(targets.iter().copied().filter(|&row| self.holds(row)))?;
        self.interleave(engine.score(support, &own, pool)?, [true; 2], targets)
    }

    /// The scores of `rows`, from each rank's `own`. Their bounds and masses are sent if `wanted`.
    fn interleave(&self, own: Scores, wanted: [bool; 2], rows: &[usize]) -> Result<Scores> {
        let mut all = Scores::zeros(own.values.nrows(), rows.len())?;
        let extras = [own.bounds, own.masses].into_iter().zip(wanted).filter(|extra| extra.1);
        let sent = memory::collect(own.values.into_iter().chain(extras.flat_map(|extra| extra.0)))?;
        let parts = self.ranks.gather(Bulk(sent))?;
        let mut parts = Vec::from_iter(parts.iter().map(|part| part.0.iter()));
        let extras = [&mut all.bounds[..], &mut all.masses[..]]
            .into_iter()
            .zip(wanted)
            .filter(|extra| extra.1);
        let lines = all.values.outer_iter_mut().filter_map(|line| line.into_slice());
        for line in lines.chain(extras.map(|extra| extra.0)) {
            for (to, row) in line.iter_mut().zip(rows) {
                *to = *parts[row % self.ranks.size()].next().ok_or_else(out_of_step)?;
            }
        }
        Ok(all)
    }
}

impl Store for Cluster<'_> {
    fn row(&self, row: usize) -> Row<'_> {
        if self.holds(row) {
            return Store::row(self.data, row / self.ranks.size());
        }
        let copy =
            self.copies[row].get().and_then(Option::as_ref).expect("a row is fetched before use");
        let Bulk(values) = &copy.values;
        Row {
            id: row,
            ..copy
                .columns
                .as_ref()
                .map_or(Row::dense(values), |columns| Row::sparse(&columns.0, values))
        }
    }

    fn holds(&self, row: usize) -> bool {
        self.ranks.has(row)
    }

    fn is_whole(&self) -> bool {
        false
    }
}

impl RowCopy {
    fn of(row: Row<'_>) -> Result<Self> {
        let mut values = memory::with_capacity(row.entries())?;
        row.for_each(|_, value| values.push(value));
        let columns = row.columns().map(memory::copied).transpose()?.map(Bulk);
        Ok(Self { values: Bulk(values), columns })
    }
}
