//! Filling missing numbers with a value that was learnt for each column.

use std::borrow::Cow;
use std::sync::Arc;

use crate::Result;
use crate::base::error::{bail, ensure};
use crate::base::memory;
use crate::base::options::{self, Impute};
use crate::base::settings::Settings;
use crate::data::examples::{Examples, weighted_rows};
use crate::data::statistics::Slots;
use crate::data::{Data, Row};

/// The columns whose fill is not 0, rising, and their fills. Without any list, a missing cell is an error.
#[derive(Clone, Debug, Default)]
pub struct Imputation(pub Option<Arc<Vec<(u32, f64)>>>);

/// What one column has in the rows that count.
#[derive(Clone, Default)]
struct ObservedCells {
    /// Each value that is not 0, and its weight.
    values: Vec<(f64, f64)>,
    missing_weight: f64,
    missing_rows: usize,
}

impl Imputation {
    /// What the option `impute` learns from the rows of `examples` that have weight. A column with no value
    /// there is filled with 0.
    pub fn fit(settings: &Settings, examples: Examples<'_>) -> Result<Self> {
        let (data, method) = (examples.data, settings.get(options::IMPUTE));
        if method == Impute::None {
            if let Some(column) = data.incomplete_column() {
                bail!(
                    InvalidData,
                    "{column} has a missing cell; to fill those, set the option impute to mean or median"
                );
            }
            return Ok(Self::default());
        }
        examples.check()?;
        let weights = examples.all_weights()?;
        let rows = weighted_rows(&weights)?;
        let slots = Slots::of(data, &rows)?;
        let (mut columns, mut outcome) =
            (memory::filled(ObservedCells::default(), slots.len())?, Ok(()));
        for &row in &rows {
            data.row(row).for_each(|column, value| {
                match slots.slot(column).map(|slot| &mut columns[slot]) {
                    Some(column) if value.is_nan() => {
                        column.missing_weight += weights[row];
                        column.missing_rows += 1;
                    }
                    Some(column) if value != 0.0 && outcome.is_ok() => {
                        outcome = memory::push(&mut column.values, (value, weights[row]));
                    }
                    _ => {}
                }
            });
        }
        outcome?;
        let (total, mut fills) = (rows.iter().map(|&row| weights[row]).sum::<f64>(), Vec::new());
        for (slot, ObservedCells { mut values, missing_weight, missing_rows }) in
            columns.into_iter().enumerate()
        {
            if values.is_empty() {
                continue;
            }
            if values.len() + missing_rows < rows.len() {
                let others = missing_weight + values.iter().map(|value| value.1).sum::<f64>();
                memory::push(&mut values, (0.0, (total - others).max(0.0)))?;
            }
            let fill = if method == Impute::Mean { mean(&values) } else { median(&mut values) };
            if fill != 0.0 {
                memory::push(&mut fills, (slots.column(slot) as u32, fill))?;
            }
        }
        Ok(Self(Some(fills.into())))
    }

    /// Whether missing cells are filled.
    pub fn is_on(&self) -> bool {
        self.0.is_some()
    }

    /// `value`, or if it is missing the fill for its `column`.
    pub fn apply(&self, column: usize, value: f64) -> f64 {
        let Some(fills) = self.0.as_ref().filter(|_| value.is_nan()) else { return value };
        fills.binary_search_by_key(&column, |fill| fill.0 as usize).map_or(0.0, |at| fills[at].1)
    }

    /// `data` with no cell missing.
    pub fn fill<'a>(&self, data: &'a Data<'a>) -> Result<Cow<'a, Data<'a>>> {
        if data.has_missing() { self.filled(data).map(Cow::Owned) } else { Ok(Cow::Borrowed(data)) }
    }

    /// A copy of `data`, which has missing cells, with those filled.
    pub fn filled(&self, data: &Data<'_>) -> Result<Data<'static>> {
        ensure!(
            self.is_on(),
            InvalidData,
            "{} has a missing cell, but the model was trained without the option impute",
            data.incomplete_column().unwrap_or_default()
        );
        data.rebuilt(|row, entries| {
            data.row(row)
                .for_each(|column, value| entries.push((column as u32, self.apply(column, value))));
        })
    }

    /// `row` with its missing cells filled, for which it may be copied to `room`.
    pub fn fill_row<'a>(&self, row: Row<'a>, room: &'a mut Vec<f64>) -> Result<Row<'a>> {
        if !self.is_on() {
            return Ok(row);
        }
        room.clear();
        memory::reserve(room, row.entries())?;
        row.for_each(|column, value| room.push(self.apply(column, value)));
        let filled = match row.columns() {
            Some(columns) => Row::sparse(columns, room),
            None => Row::dense(&room[..]),
        };
        Ok(Row { values: filled.values, ..row })
    }

    /// Whether the invariants hold, which after loading is not known.
    pub fn is_consistent(&self) -> bool {
        self.0.iter().all(|fills| {
            fills.is_sorted_by(|a, b| a.0 < b.0) && fills.iter().all(|fill| fill.1.is_finite())
        })
    }
}

fn mean(values: &[(f64, f64)]) -> f64 {
    let total: f64 = values.iter().map(|value| value.1).sum();
    let least = values.iter().map(|value| value.0).fold(f64::INFINITY, f64::min);
    let most = values.iter().map(|value| value.0).fold(least, f64::max);
    // A constant column must stay exactly constant, or scaling would blow up the rounding.
    values.iter().map(|(value, weight)| value * (weight / total)).sum::<f64>().clamp(least, most)
}

/// The middle of the weight. Where that falls between two values, it is their mean.
fn median(values: &mut [(f64, f64)]) -> f64 {
    values.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
    let half = values.iter().map(|value| value.1).sum::<f64>() / 2.0;
    let rounding = half * f64::EPSILON * values.len() as f64;
    let first_past = |mark: f64| {
        let mut below = 0.0;
        let passes = |(_, weight): &&(f64, f64)| {
            below += weight;
            below > mark
        };
        values.iter().find(passes).map_or(0.0, |value| value.0)
    };
    first_past(half - rounding).midpoint(first_past(half + rounding))
}
