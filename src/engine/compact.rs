//! The rows themselves in `f32`, for solvers that keep a linear function as weights.
//!
//! They only steer. The scores that count come from the rows as they were given, through
//! [`Weights`](super::Weights).

use std::sync::{Arc, Mutex};

use ndarray::linalg::general_mat_mul;
use ndarray::{ArrayViewMut2, s};
use pulp::Arch;

use crate::Result;
use crate::base::memory::{self, Buffer};
use crate::base::ranks::Ranks;
use crate::base::simd::{inlined, level};
use crate::base::threads::{Pool, Work, lock};
use crate::data::row::Values;
use crate::engine::float::{Lines, Origin, Overview, Space, total};
use crate::engine::reference::{Reference, Store};

/// With at least this share of values not 0, vector instructions repay storing the zeros.
const DENSE_FROM: f64 = 0.3;

/// Beyond these squared norms, coordinates come near the ends of `f32`'s range.
const RANGE: std::ops::Range<f64> = 1e-40..1e40;

/// Dense rows are padded to a multiple of this, and their products are summed in twice as many lanes.
const LANES: usize = 8;

/// The rows in one task of preparing them, and in one matrix product.
const RUN: usize = 256;

/// The work of reading a dense value and a sparse one from main memory, and of finding a row.
const COSTS: [Work; 3] = [6, 50, 300];

/// A linear kernel's rows, made compact when a solver first needs them.
pub struct LinearRows<'a> {
    store: &'a dyn Store,
    rows: Vec<usize>,
    /// The spaces about the rows' mean, and about the kernel's own origin.
    spaces: [Space; 2],
    compact: Mutex<Option<Arc<CompactRows>>>,
}

pub struct CompactRows {
    /// The length of a vector of weights.
    pub width: usize,
    /// The instruction set with which to work on them.
    pub arch: Arch,
    /// By row of the store.
    spans: Vec<RowSpan>,
    is_sparse: bool,
    /// Dense rows' values, or sparse rows' [`Entry`]s.
    numbers: Buffer<f32>,
}

/// Where a row's numbers are.
#[derive(Clone, Copy, Default)]
pub struct RowSpan {
    start: usize,
    len: u32,
    /// The row's squared norm.
    pub square: f32,
}

/// A slot, and the bits of its value.
type Entry = [u32; 2];

impl<'a> LinearRows<'a> {
    /// Those of `reference`, if its kernel is linear and its rows are within range.
    pub(super) fn new(reference: Reference<'_>, store: &'a dyn Store) -> Result<Option<Self>> {
        let Reference { kernel, statistics, scaling, rows, .. } = reference;
        if !kernel.is_linear() {
            return Ok(None);
        }
        let Overview { slots, per_row, variance, extreme, .. } = Overview::of(statistics, scaling)?;
        if !RANGE.contains(&variance) || !RANGE.contains(&extreme) {
            return Ok(None);
        }
        let space =
            |origin| Space::new(statistics, scaling, origin, per_row < DENSE_FROM * slots as f64);
        let spaces = [space(Origin::Mean)?, space(Origin::Scaled)?];
        Ok(Some(Self { store, rows: memory::copied(rows)?, spaces, compact: Mutex::default() }))
    }

    /// The rows, unless they would lose their sparsity. Problems that keep the sum of their coefficients
    /// are the same about any origin, and are easiest with the rows `centred`. A fit has only one kind.
    pub fn compact(&self, centred: bool, pool: Pool<'_>) -> Result<Option<Arc<CompactRows>>> {
        let (space, mut compact) = (&self.spaces[usize::from(!centred)], lock(&self.compact));
        if compact.is_none() && space.shifts.is_empty() {
            *compact = Some(CompactRows::new(space, self.store, &self.rows, pool)?.into());
        }
        Ok(compact.clone())
    }

    /// Frees their memory until they are needed again.
    pub fn release(&self) {
        *lock(&self.compact) = None;
    }
}

impl CompactRows {
    fn new(space: &Space, store: &dyn Store, rows: &[usize], pool: Pool<'_>) -> Result<Self> {
        let (width, is_sparse, arch) = (space.len().next_multiple_of(LANES), space.sparse, level());
        let mut spans = memory::filled(RowSpan::default(), rows.last().map_or(0, |last| last + 1))?;
        let mut end = 0;
        for &row in rows {
            let given = store.row(row);
            let len = match given.values {
                _ if !is_sparse => width,
                Values::F64(_) | Values::F32(_) => {
                    let mut used = space.moved();
                    given.for_each(|_, value| used += usize::from(value != 0.0));
                    2 * used
                }
                _ => 2 * (given.entries() + space.moved()),
            };
            spans[row] = RowSpan { start: end, len: len as u32, square: 0.0 };
            end += len;
        }
        let mut numbers = Buffer::zeroed(end)?;
        let mut rest = &mut numbers[..];
        let runs = spans.chunks_mut(RUN).enumerate().map(|(run, spans)| {
            let len = spans.iter().map(|span| span.len as usize).sum();
            (run * RUN, spans, rest.split_off_mut(..len).unwrap_or_default())
        });
        pool.for_each(runs, 100 * end, |_, line: &mut Lines<f32>, (first, spans, mut numbers)| {
            arch.dispatch(inlined(
                #[inline(always)]
                || {
                    for (row, span) in (first..).zip(spans).filter(|(_, span)| span.len > 0) {
                        let room = numbers.split_off_mut(..span.len as usize).unwrap_or_default();
                        line.clear();
                        space.project(&store.row(row), line)?;
                        span.square = total(&line.values, |x| x * x) as f32;
                        if is_sparse {
                            let entries = bytemuck::cast_slice_mut::<_, Entry>(room).iter_mut();
                            for (entry, (&slot, &value)) in
                                entries.zip(line.slots.iter().zip(&line.values))
                            {
                                *entry = [slot, value.to_bits()];
                            }
                            span.len = 2 * line.values.len() as u32;
                        } else {
                            room[..line.values.len()].copy_from_slice(&line.values);
                        }
                    }
                    Ok(())
                },
            ))
        })?;
        Ok(Self { width, arch, spans, is_sparse, numbers })
    }

    /// The rows that all `ranks` send this one, in order. It sends them those at `spans`. The `counts` are of
    /// the rows that go to each rank, and of those that come from each.
    pub fn exchanged(
        &self,
        spans: &[RowSpan],
        ranks: Ranks,
        counts: [&[usize]; 2],
    ) -> Result<Self> {
        let sent = memory::collect(spans.iter().map(|span| [span.len, span.square.to_bits()]))?;
        let mut heads = memory::filled([0; 2], counts[1].iter().sum())?;
        ranks.all_to_all((&sent, counts[0]), (&mut heads, counts[1]));
        let [out, into] = [(&sent, counts[0]), (&heads, counts[1])].map(|(heads, counts)| {
            let mut lengths = heads.iter().map(|head| head[0] as usize);
            Vec::from_iter(counts.iter().map(|&count| lengths.by_ref().take(count).sum::<usize>()))
        });
        let (mut sent, mut end) = (Buffer::zeroed(out.iter().sum())?, 0);
        for &span in spans {
            sent[end..][..span.len as usize].copy_from_slice(self.numbers(span));
            end += span.len as usize;
        }
        let (mut numbers, mut end) = (Buffer::zeroed(into.iter().sum())?, 0);
        ranks.all_to_all((&sent, &out), (&mut numbers, &into));
        let spans = memory::collect(heads.into_iter().map(|[len, square]| {
            end += len as usize;
            RowSpan { start: end - len as usize, len, square: f32::from_bits(square) }
        }))?;
        Ok(Self { spans, numbers, ..*self })
    }

    pub fn span(&self, row: usize) -> RowSpan {
        self.spans[row]
    }

    /// The work of a row's product with some weights, and of its product with itself.
    pub fn costs(&self, span: RowSpan) -> [Work; 2] {
        match span.len as usize {
            len if self.is_sparse => [len / 2 * COSTS[1] + COSTS[2], len * len / 8 * COSTS[1]],
            len => [len * COSTS[0] + COSTS[2], 2 * len * len],
        }
    }

    #[inline(always)]
    fn numbers(&self, span: RowSpan) -> &[f32] {
        &self.numbers[span.start..][..span.len as usize]
    }

    /// Asks for a row that will soon be read.
    #[inline(always)]
    pub fn prefetch(&self, span: RowSpan) {
        /// The processor follows a longer row by itself, once it has seen so many cache lines.
        const MOST_LINES: usize = 40;
        let numbers = self.numbers(span);
        numbers.iter().step_by(16).take(MOST_LINES).chain(numbers.last()).for_each(prefetch);
    }

    /// `x · weights`
    #[inline(always)]
    pub fn dot(&self, span: RowSpan, weights: &[f64]) -> f64 {
        if self.is_sparse {
            let term = |entry: &Entry| value(entry) * weights[entry[0] as usize];
            let (fours, rest) =
                bytemuck::cast_slice::<_, Entry>(self.numbers(span)).as_chunks::<4>();
            let mut sums = [0.0; 2];
            for [a, b, c, d] in fours {
                sums = [sums[0] + (term(a) + term(b)), sums[1] + (term(c) + term(d))];
            }
            return rest.iter().fold(sums[0] + sums[1], |sum, entry| sum + term(entry));
        }
        #[inline(always)]
        fn add<const N: usize>(sums: &mut [f64; N], values: &[f32], weights: &[f64]) {
            for (values, weights) in
                values.as_chunks::<N>().0.iter().zip(weights.as_chunks::<N>().0)
            {
                for lane in 0..N {
                    sums[lane] += f64::from(values[lane]) * weights[lane];
                }
            }
        }
        let (values, mut wide) = (self.numbers(span), [0.0; 2 * LANES]);
        add(&mut wide, values, weights);
        let mut sums: [f64; LANES] = std::array::from_fn(|lane| wide[lane] + wide[LANES + lane]);
        let done = values.len() - values.len() % (2 * LANES);
        add(&mut sums, &values[done..], &weights[done..]);
        let [a, b, c, d, e, f, g, h] = sums;
        ((a + e) + (c + g)) + ((b + f) + (d + h))
    }

    /// `weights += amount · x`
    #[inline(always)]
    pub fn add(&self, span: RowSpan, amount: f64, weights: &mut [f64]) {
        if self.is_sparse {
            for entry in bytemuck::cast_slice::<_, Entry>(self.numbers(span)) {
                weights[entry[0] as usize] += amount * value(entry);
            }
            return;
        }
        let values = self.numbers(span).as_chunks::<LANES>().0;
        for (weights, values) in weights.as_chunks_mut::<LANES>().0.iter_mut().zip(values) {
            *weights = std::array::from_fn(|lane| weights[lane] + amount * f64::from(values[lane]));
        }
    }

    /// Adds `amount · x xᵀ` for each of `terms` to at least the lower triangle of `matrix`.
    pub fn add_squares(
        &self,
        terms: &[(RowSpan, f64)],
        mut matrix: ArrayViewMut2<'_, f64>,
    ) -> Result<()> {
        if self.is_sparse {
            for &(span, amount) in terms {
                let entries = bytemuck::cast_slice::<_, Entry>(self.numbers(span));
                for (at, own) in entries.iter().enumerate() {
                    let line = matrix.row_mut(own[0] as usize).into_slice().unwrap_or_default();
                    let amount = amount * value(own);
                    for other in &entries[..=at] {
                        line[other[0] as usize] += amount * value(other);
                    }
                }
            }
            return Ok(());
        }
        let room = || memory::zeros::<f64>(terms.len().min(RUN), self.width);
        let mut blocks = [room()?, room()?];
        for terms in terms.chunks(RUN) {
            let [plain, weighted] = blocks
                .each_mut()
                .map(|block| block.as_slice_mut().unwrap_or_default().chunks_exact_mut(self.width));
            self.arch.dispatch(inlined(
                #[inline(always)]
                || {
                    for ((plain, weighted), &(span, amount)) in plain.zip(weighted).zip(terms) {
                        let rooms = plain
                            .as_chunks_mut::<LANES>()
                            .0
                            .iter_mut()
                            .zip(weighted.as_chunks_mut::<LANES>().0);
                        for ((plain, weighted), values) in
                            rooms.zip(self.numbers(span).as_chunks::<LANES>().0)
                        {
                            *plain = values.map(f64::from);
                            *weighted = plain.map(|x| amount * x);
                        }
                    }
                },
            ));
            let [plain, weighted] =
                blocks.each_ref().map(|block| block.slice(s![..terms.len(), ..]));
            general_mat_mul(1.0, &weighted.t(), &plain, 1.0, &mut matrix);
        }
        Ok(())
    }
}

#[inline(always)]
fn value(entry: &Entry) -> f64 {
    f32::from_bits(entry[1]).into()
}

/// Asks for the cache line of an `item` that will soon be read.
#[inline(always)]
#[allow(unsafe_code)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub fn prefetch<T>(item: &T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has the instruction, which is only a hint about a valid address.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(item).cast());
    }
}
