//! The RBF kernel among rows whose coordinates are small whole multiples of one step, as pixels, counts
//! and indicators are. Their distances are then integer sums, of 4 or 32 coordinates to a lane.

use std::ops::Range;

use pulp::{Arch, Simd, WithSimd};

use crate::Result;
use crate::base::memory::{self, Buffer};
use crate::base::simd::{Real, padded};
use crate::base::threads::{Pool, Work};
use crate::data::Row;
use crate::data::statistics::Slots;
use crate::kernel::evaluator::Reference;
use crate::kernel::integer_tile::{Packing, Products};
use crate::kernel::tile::Link;

/// A value may be this share of the widest column's span off the lattice, as one written with six digits
/// is. That is the order of `f32`'s own rounding, and the solver's final check measures both alike.
const SLACK: f64 = 1e-6;

/// With more columns than this, a squared distance could overflow.
const MOST_SLOTS: usize = 1 << 15;

/// The rows from which the step is guessed.
const SAMPLE: usize = 16;

pub struct Lattice {
    ruler: Ruler,
    top: u8,
    /// Each slot's level where a row omits it.
    zeros: Vec<u8>,
    packing: Packing,
    arch: Arch,
    /// The kernel is 2 to the power of this times the squared distance in steps.
    gain: f64,
    /// For each row of the reference data: its squared norm, its term as a tile's row, and its words.
    records: Buffer<i32>,
    words: usize,
}

/// The rows of a tile.
#[derive(Default)]
pub struct Lines {
    terms: Vec<i32>,
    words: Vec<i32>,
}

/// The rows of a tile's columns.
pub struct Strips {
    norms: Buffer<i32>,
    words: Buffer<i32>,
}

/// Takes each column's values to the range from 0 to at most 1.
struct Ruler {
    slots: Slots,
    /// By slot: the least value, and the factor.
    columns: Vec<(f64, f64)>,
    /// What 1 stands for, in scaled units.
    span: f64,
}

impl Ruler {
    fn of(Reference { statistics, scaling, .. }: Reference<'_>) -> Self {
        let slots = scaling.slots(&statistics.slots);
        let (mut columns, mut span) = (Vec::new(), 0.0);
        for column in (0..slots.len()).map(|slot| slots.column(slot)) {
            let range = statistics.column(column).map_or((0.0, 0.0), |all| (all.least, all.most));
            let factor = scaling.column(column).factor;
            span = f64::max(span, (range.1 - range.0) * factor);
            columns.push((range.0, factor));
        }
        columns.iter_mut().for_each(|(_, factor)| *factor /= span);
        Self { slots, columns, span }
    }

    /// The nearest of the levels from 0 to `top` to a `value` in `slot`, unless none is near.
    #[inline(always)]
    fn level(&self, slot: usize, value: f64, top: u8) -> Option<u8> {
        let (least, factor) = self.columns[slot];
        let place = (value - least) * factor * f64::from(top);
        let level = (place + 0.5) as u8;
        ((place - f64::from(level)).abs() <= SLACK * f64::from(top)).then_some(level)
    }

    /// Overwrites the `levels` of the slots that `row` has, and says whether all are on the lattice.
    fn measure(&self, row: Row<'_>, top: u8, levels: &mut [u8]) -> bool {
        let mut fits = true;
        row.for_each(|column, value| {
            if let Some(slot) = self.slots.slot(column) {
                let level = self.level(slot, value, top);
                (levels[slot], fits) = (level.unwrap_or(0), fits & level.is_some());
            }
        });
        fits
    }
}

impl Lattice {
    /// The lattice of the `reference` rows, if they have one on which a value costs less than `rival`.
    /// The kernel is 2 to the power of `rate` times the squared distance.
    pub fn find(
        reference: Reference<'_>,
        rate: f64,
        rival: Work,
        arch: Arch,
        pool: Pool<'_>,
    ) -> Result<Option<Self>> {
        if reference.statistics.slots.len() > MOST_SLOTS {
            return Ok(None);
        }
        let (ruler, ranks) = (Ruler::of(reference), reference.statistics.ranks);
        let Some((top, zeros)) = ranks.decide(|| Ok(find_levels(&ruler, reference)))? else {
            return Ok(None);
        };
        let gain = rate * (ruler.span / f64::from(top)).powi(2);
        let lattice = Packing::best(top, zeros.len(), arch).map(|packing| {
            let words = packing.words(zeros.len());
            Self { ruler, top, zeros, packing, arch, gain, records: Buffer::default(), words }
        });
        let lattice =
            lattice.filter(|lattice| lattice.cost() < rival && (1e-20..1e20).contains(&-gain));
        let lattice = lattice.map(|lattice| lattice.filled(reference, pool)).transpose()?.flatten();
        // A rank meets the others' rows too.
        let is_everywhere = ranks.reduce(lattice.is_some(), |a, b| a && b)?;
        Ok(lattice.filter(|_| is_everywhere))
    }

    /// With the records of the `reference` rows, unless one is off the lattice or they are too large.
    fn filled(
        self,
        Reference { data, rows, .. }: Reference<'_>,
        pool: Pool<'_>,
    ) -> Result<Option<Self>> {
        let (words, len) = (self.words, data.rows() * (2 + self.words));
        if len > data.entries().max(1 << 22) {
            return Ok(None);
        }
        let (mut records, mut wanted) =
            (Buffer::<i32>::zeroed(len)?, memory::filled(false, data.rows())?);
        rows.iter().for_each(|&row| wanted[row] = true);
        const RUN: usize = 256;
        let runs = records.chunks_mut(RUN * (2 + words)).enumerate();
        let fits =
            pool.map(runs, 100 * data.entries(), |_, levels: &mut Vec<u8>, (run, records)| {
                let records = (run * RUN..).zip(records.chunks_exact_mut(2 + words));
                let mut records = records.filter(|&(row, _)| wanted[row]);
                Ok(records.all(|(row, record)| self.write(data.row(row), record, levels)))
            })?;
        Ok(fits.into_iter().all(|fits| fits).then_some(Self { records, ..self }))
    }

    /// Writes the `record` of `row`, and says whether that is on the lattice. `levels` is scratch.
    fn write(&self, row: Row<'_>, record: &mut [i32], levels: &mut Vec<u8>) -> bool {
        levels.clone_from(&self.zeros);
        let fits = self.ruler.measure(row, self.top, levels);
        record[0] = levels.iter().map(|&level| i32::from(level).pow(2)).sum();
        record[1] = record[0].wrapping_sub(self.packing.shortfall(levels).wrapping_mul(2));
        self.packing.pack(levels, &mut record[2..]);
        fits
    }

    /// Shows `visit` the record of each of `rows`, which are some rank's reference rows.
    fn for_each_record(&self, rows: &[Row<'_>], mut visit: impl FnMut(usize, &[i32])) {
        let (width, mut guest, mut levels) = (2 + self.words, Vec::new(), Vec::new());
        for (place, &row) in rows.iter().enumerate() {
            if row.is_reference {
                visit(place, &self.records[row.id * width..][..width]);
            } else {
                guest.resize(width, 0);
                self.write(row, &mut guest, &mut levels);
                visit(place, &guest);
            }
        }
    }

    /// Replaces `lines` with `rows`.
    pub fn load(&self, rows: &[Row<'_>], lines: &mut Lines) {
        lines.terms.clear();
        lines.words.clear();
        self.for_each_record(rows, |_, record| {
            lines.terms.push(record[1]);
            self.packing.as_row(&record[2..], &mut lines.words);
        });
    }

    /// The work of one value.
    pub fn cost(&self) -> Work {
        self.packing.cost(self.words) + 14
    }

    pub fn pack(&self, rows: &[Row<'_>], pool: Pool<'_>) -> Result<Strips> {
        let (width, len) = (self.packing.strip_width(), padded(rows.len()));
        let (mut norms, mut words) = (Buffer::zeroed(len)?, Buffer::zeroed(len * self.words)?);
        let strips = words.chunks_mut(width * self.words).zip(norms.chunks_mut(width));
        pool.for_each(
            strips.zip(rows.chunks(width)),
            20 * len * self.words,
            |_, (), ((strip, norms), rows)| {
                self.for_each_record(rows, |place, record| {
                    norms[place] = record[0];
                    for (packed, &word) in strip.chunks_exact_mut(width).zip(&record[2..]) {
                        packed[place] = self.packing.as_column(word);
                    }
                });
                Ok(())
            },
        )?;
        Ok(Strips { norms, words })
    }

    /// Fills `out` with the values of `rows` of the loaded `lines` against `columns` of `strips`.
    pub fn fill<T: Real>(
        &self,
        lines: &Lines,
        rows: Range<usize>,
        strips: &Strips,
        columns: Range<usize>,
        out: &mut [T],
        scratch: &mut Vec<f64>,
    ) {
        let (stride, width) = (padded(columns.len()), lines.words.len() / lines.terms.len());
        scratch.resize(rows.len() * stride / 2, 0.0);
        let products = bytemuck::cast_slice_mut(scratch);
        self.packing.multiply(
            self.arch,
            Products {
                row: |row| &lines.words[(rows.start + row) * width..][..width],
                rows: rows.len(),
                strips: &strips.words[columns.start * self.words..][..stride * self.words],
                out: products,
            },
        );
        let norms = &strips.norms[columns.start..][..stride];
        self.arch.dispatch(Finish {
            gain: self.gain,
            terms: &lines.terms[rows],
            norms,
            products,
            out,
        });
    }
}

/// The fewest levels above 0 that hold some of the rows, and each slot's level where a row omits it.
fn find_levels(ruler: &Ruler, reference: Reference<'_>) -> Option<(u8, Vec<u8>)> {
    let Reference { data, rows, statistics, .. } = reference;
    let (sample, slots) =
        (rows.iter().step_by(rows.len().div_ceil(SAMPLE).max(1)), ruler.slots.len());
    let mut levels = vec![0; slots];
    let top = (1..=u8::MAX)
        .find(|&top| sample.clone().all(|&row| ruler.measure(data.row(row), top, &mut levels)))?;
    let zero = |slot| {
        let is_full = statistics
            .column(ruler.slots.column(slot))
            .is_some_and(|all| all.non_zeros == statistics.rows);
        ruler.level(slot, 0.0, top).or(is_full.then_some(0))
    };
    Some((top, (0..slots).map(zero).collect::<Option<_>>()?))
}

/// Turns products into the kernel's values.
struct Finish<'a, T> {
    gain: f64,
    terms: &'a [i32],
    norms: &'a [i32],
    products: &'a [i32],
    out: &'a mut [T],
}

impl<T: Real> WithSimd for Finish<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { gain, terms, norms, products, out } = self;
        let (gain, out) = (T::of(gain), &mut out[..products.len()]);
        let lines = out.chunks_exact_mut(norms.len()).zip(products.chunks_exact(norms.len()));
        for (own, (out, products)) in terms.iter().zip(lines) {
            for ((out, product), norm) in out.iter_mut().zip(products).zip(norms) {
                let squared = own.wrapping_add(*norm).wrapping_sub(product.wrapping_mul(2));
                *out = gain * T::of(squared.into());
            }
        }
        Link::Exp2.apply(simd, out);
    }
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;

    use crate::base::simd::available_levels;
    use crate::base::threads::Pool;
    use crate::data::scaling::Scaling;
    use crate::data::statistics::Statistics;
    use crate::kernel::evaluator::{Evaluator, Reference};
    use crate::kernel::integer_tile::Packing;
    use crate::{Data, Kernel};

    /// Compares the values among the rows of `x` with the formula's. Says whether a lattice gave them.
    fn compare(x: &Array2<f64>, arch: pulp::Arch) -> bool {
        let (data, rows) = (Data::dense(x.view()).unwrap(), Vec::from_iter(0..x.nrows()));
        let statistics = Statistics::of(&data, &rows, None).unwrap();
        let reference = Reference {
            data: &data,
            rows: &rows,
            statistics: &statistics,
            scaling: &Scaling::None,
        };
        let gamma = 1.0 / x.ncols() as f64;
        let kernel: Kernel = format!("rbf(gamma={gamma})").parse().unwrap();
        Pool::run(None, 0, None, |pool| {
            let mut evaluator = Evaluator::with_arch(&kernel, reference, arch, pool)?;
            evaluator.make_ready(reference, pool)?;
            let (quick, rows) = (evaluator.among_reference::<f32>(), data.pick(&rows));
            let mut values = Array2::<f32>::zeros((rows.len(), rows.len()));
            let mut lines =
                Vec::from_iter(values.outer_iter_mut().filter_map(|row| row.into_slice()));
            quick.fill_rows(&rows, &quick.pack(&rows, pool)?, &mut lines, pool)?;
            for ((i, j), &value) in values.indexed_iter() {
                let expected = (-gamma * (&x.row(i) - &x.row(j)).pow2().sum()).exp();
                assert!(
                    (f64::from(value) - expected).abs() < 1e-6,
                    "{arch:?}: {value} for {expected}"
                );
            }
            Ok(!std::ptr::eq(quick, &evaluator))
        })
        .unwrap()
    }

    #[test]
    fn every_packing_agrees_with_the_formula() {
        // The longer rows of bits are the longest whose counts fit in bytes, and one more.
        let shapes = [(1, 101), (1, 992), (1, 993), (2, 101), (255, 101)];
        for (arch, (top, len)) in
            available_levels().into_iter().flat_map(|arch| shapes.map(|shape| (arch, shape)))
        {
            let level = |i: usize, j: usize| {
                let mixed = (i * 7919 + j * 104_729 + i * j * j) % 1009 % (top + 1);
                if i == 7 { top as f64 } else { mixed as f64 }
            };
            let mut x = Array2::from_shape_fn((131, len), |(i, j)| {
                level(i, j) / top as f64 - (j % 3) as f64
            });
            assert_eq!(
                compare(&x, arch),
                Packing::best(top as u8, len, arch).is_some(),
                "{arch:?} {top}"
            );
            // One value off the lattice, in a row that is not sampled.
            x[(1, 5)] += 1e-4;
            assert!(!compare(&x, arch));
        }
    }
}
