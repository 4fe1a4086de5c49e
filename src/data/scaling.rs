//! Column scaling. It is never applied to the data: kernels fold it into their own arithmetic, so
//! sparse rows stay sparse.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::base::error::{bail, ensure};
use crate::base::memory;
use crate::base::options::{self, Scale};
use crate::base::settings::Settings;
use crate::data::statistics::{Column, Slots, Statistics};

/// `x ↦ (x − centre) · factor`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Affine {
    pub centre: f64,
    pub factor: f64,
}

impl Affine {
    pub const IDENTITY: Self = Self { centre: 0.0, factor: 1.0 };
    pub const DROPPED: Self = Self { centre: 0.0, factor: 0.0 };

    pub fn apply(self, value: f64) -> f64 {
        (value - self.centre) * self.factor
    }
}

/// A map for each column.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Scaling {
    /// Every column is left as it is.
    #[default]
    None,
    /// These columns, rising. Any other was constant in training, and maps to 0.
    Columns(Arc<Vec<(u32, Affine)>>),
    /// These columns, rising, are only moved. Any other is left as it is.
    Shifted(Arc<Vec<(u32, Affine)>>),
}

impl Scaling {
    /// The scaling that the option `scale` names.
    pub fn fit(method: Scale, statistics: &Statistics) -> Result<Self> {
        // A weight counts copies of its row, unless the weights are too small for that.
        let count = statistics.weight.max(statistics.rows as f64);
        let map = |c: &Column| match method {
            // Halving first keeps the largest numbers from overflowing.
            Scale::Range => Affine {
                centre: c.least / 2.0 + c.most / 2.0,
                factor: 1.0 / (c.most / 2.0 - c.least / 2.0),
            },
            Scale::MinMax => Affine { centre: c.least, factor: 1.0 / (c.most - c.least) },
            Scale::Standard => Affine { centre: c.mean, factor: 1.0 / c.variance.sqrt() },
            Scale::MaxAbs => Affine { centre: 0.0, factor: 1.0 / c.most.max(-c.least) },
            _ if c.least == c.most => Affine::IDENTITY,
            _ => Affine { centre: c.mean, factor: ((1.0 - 1.0 / count) / c.variance).sqrt() },
        };
        if method == Scale::None {
            return Ok(Self::None);
        }
        let is_kept = |c: &Column| c.least < c.most || method == Scale::Sample;
        let mut columns = Vec::new();
        for (slot, summary) in statistics.columns.iter().enumerate().filter(|(_, c)| is_kept(c)) {
            let (column, affine) = (statistics.slots.column(slot), map(summary));
            ensure!(
                affine.centre.is_finite() && affine.factor.is_normal(),
                Numerical,
                "column {column} (counting from 0) runs from {:e} to {:e}, which cannot be scaled in floating point",
                summary.least,
                summary.most
            );
            memory::push(&mut columns, (column as u32, affine))?;
        }
        Ok(Self::Columns(columns.into()))
    }

    /// This scaling, but for the columns of the option `unscaled`, in data of so many `columns`.
    pub fn sparing(self, settings: &Settings, columns: usize) -> Result<Self> {
        let spared = settings.get(options::UNSCALED);
        let Some(&last) = spared.iter().max() else { return Ok(self) };
        if self.keeps_others() {
            bail!(InvalidOption, "unscaled is set, but needs the option scale, such as standard");
        }
        ensure!(
            (last as usize) < columns,
            InvalidOption,
            "unscaled names column {}, but the data has {columns}",
            last + 1
        );
        let spared = spared.into_iter().map(|column| (column, Affine::IDENTITY));
        self.listed_with(spared).map(Self::Columns)
    }

    /// The [listed](Self::listed) maps, and `others` in place of any for the same columns.
    fn listed_with(
        &self,
        others: impl Iterator<Item = (u32, Affine)>,
    ) -> Result<Arc<Vec<(u32, Affine)>>> {
        let mut all = memory::collect(others.chain(self.listed().iter().copied()).enumerate())?;
        all.sort_unstable_by_key(|&(place, (column, _))| (column, place));
        all.dedup_by_key(|&mut (_, (column, _))| column);
        Ok(memory::collect(all.into_iter().map(|(_, map)| map))?.into())
    }

    /// The columns that have a map of their own.
    pub fn listed(&self) -> &[(u32, Affine)] {
        match self {
            Self::None => &[],
            Self::Columns(columns) | Self::Shifted(columns) => columns,
        }
    }

    /// Whether the other columns are left as they are, and not dropped.
    pub fn keeps_others(&self) -> bool {
        !matches!(self, Self::Columns(_))
    }

    /// The map of one column.
    pub fn column(&self, column: usize) -> Affine {
        let other = if self.keeps_others() { Affine::IDENTITY } else { Affine::DROPPED };
        let found = self.listed().binary_search_by_key(&column, |&(column, _)| column as usize);
        found.map_or(other, |at| self.listed()[at].1)
    }

    /// The means of the columns that this scaling leaves far from 0 for their spread. A product of such
    /// rows spends its digits on what they have in common.
    pub fn far_centres(&self, statistics: &Statistics) -> Result<Vec<(u32, f64)>> {
        /// At this many standard deviations, a product loses two digits.
        const FAR: f64 = 10.0;
        let far = statistics.columns.iter().enumerate().filter_map(|(slot, summary)| {
            let column = statistics.slots.column(slot);
            let Affine { centre, factor } = self.column(column);
            let is_far = (summary.mean - centre).abs() > FAR * summary.variance.sqrt();
            (is_far && factor != 0.0 && summary.mean.is_finite())
                .then_some((column as u32, summary.mean))
        });
        memory::collect(far)
    }

    /// This scaling with other `centres` for some columns.
    pub fn centred(&self, centres: &[(u32, f64)]) -> Result<Self> {
        let moved =
            centres.iter().map(|&(at, centre)| (at, Affine { centre, ..self.column(at as usize) }));
        match self {
            _ if centres.is_empty() => Ok(self.clone()),
            Self::Columns(_) => self.listed_with(moved).map(Self::Columns),
            Self::None | Self::Shifted(_) => self.listed_with(moved).map(Self::Shifted),
        }
    }

    /// Slots for the columns that matter after scaling, given those that some rows `used`.
    pub fn slots(&self, used: &Slots) -> Result<Slots> {
        let listed = self.listed().iter().map(|&(column, _)| column);
        Ok(match (self, used) {
            (Self::Shifted(_), Slots::Used(used)) => {
                let mut all = memory::collect(used.iter().copied().chain(listed))?;
                all.sort_unstable();
                all.dedup();
                Slots::Used(all.into())
            }
            (Self::None | Self::Shifted(_), _) => used.clone(),
            (Self::Columns(kept), Slots::All(width)) if 2 * kept.len() > *width => used.clone(),
            (Self::Columns(_), _) => Slots::Used(memory::collect(listed)?.into()),
        })
    }

    /// This scaling with all but the `kept` columns dropped.
    pub fn restricted(&self, kept: &[usize]) -> Self {
        let mut columns: Vec<_> =
            kept.iter().map(|&column| (column as u32, self.column(column))).collect();
        columns.sort_unstable_by_key(|&(column, _)| column);
        Self::Columns(columns.into())
    }

    /// 1 over the sum of the scaled columns' variances, or 1 if they are all constant.
    pub fn default_gamma(&self, statistics: &Statistics) -> f64 {
        let deviation = |(slot, column): (usize, &Column)| {
            column.variance.sqrt() * self.column(statistics.slots.column(slot)).factor
        };
        let total: f64 = statistics.columns.iter().enumerate().map(deviation).map(|d| d * d).sum();
        let is_constant = statistics.columns.iter().all(|column| column.least == column.most);
        if is_constant { 1.0 } else { 1.0 / total }
    }

    /// Whether the invariants hold, which after loading is not known.
    pub fn is_consistent(&self) -> bool {
        let columns = self.listed();
        columns.is_sorted_by(|a, b| a.0 < b.0)
            && columns.iter().all(|(_, map)| map.centre.is_finite() && map.factor.is_finite())
    }
}
