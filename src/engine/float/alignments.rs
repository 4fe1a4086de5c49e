//! The string kernels that are computed from each pair of strings, letter against letter.
//!
//! They count in whole numbers or sum in `f64`, whatever the precision of the tile.

use std::ops::Range;

use pulp::{Arch, Simd, WithSimd};

use crate::Result;
use crate::base::limits::MAX_MISMATCHES;
use crate::base::memory;
use crate::base::simd::{Vector, inlined};
use crate::base::threads::Work;
use crate::data::Row;
use crate::engine::bound::{ROUNDOFF, RowError};
use crate::engine::reference::Reference;
use crate::kernel::memo::{PairOrder, RowKey, row_key};
use crate::kernel::strings::{StringFamily, StringKernel};

/// The vectors of pairs that go through a table in step, to hide the latency along its rows.
const VECTORS: usize = 2;

/// The work of one cell of a pair's table.
const CELL: Work = 10;

pub struct Alignments {
    kernel: StringKernel,
    /// What a pair of substrings counts, by the letters in which they differ.
    weights: Vec<f64>,
    /// The typical string's bytes.
    typical: usize,
    arch: Arch,
}

/// Some rows' strings, as a kernel spells them.
#[derive(Default)]
pub struct EncodedStrings {
    letters: Vec<u32>,
    spans: Vec<Range<usize>>,
    keys: Vec<RowKey>,
    /// Each one's value with itself.
    own: Vec<f64>,
}

type Pair<'a> = [&'a [u32]; 2];

impl EncodedStrings {
    fn get(&self, row: usize) -> &[u32] {
        &self.letters[self.spans[row].clone()]
    }
}

impl Alignments {
    pub fn new(kernel: &StringKernel, reference: Reference<'_>, arch: Arch) -> Self {
        let strings = reference.data.2.as_deref();
        Self {
            kernel: kernel.clone(),
            weights: kernel.pair_weights().iter().map(|weight| weight.0).collect(),
            typical: strings.map_or(0, |all| all.bytes() / all.len().max(1)),
            arch,
        }
    }

    /// The work of one value.
    pub fn cost(&self) -> Work {
        let letters = self.typical + 1;
        let cells = match self.kernel.family {
            StringFamily::WeightedDegree => 4 * letters,
            _ => letters.saturating_mul(letters).saturating_mul(self.kernel.length),
        };
        // Sums and products of costs must not overflow, and nothing is gained by knowing more.
        cells.min(1 << 24) * CELL
    }

    /// Replaces what is `encoded` with `rows`.
    pub fn load(&self, rows: &[Row<'_>], encoded: &mut EncodedStrings) -> Result<()> {
        *encoded = EncodedStrings::default();
        for (at, row) in rows.iter().enumerate() {
            let start = encoded.letters.len();
            self.kernel.spell(row.string.unwrap_or_default(), &mut encoded.letters)?;
            memory::push(&mut encoded.spans, start..encoded.letters.len())?;
            let (key, mut own) = (row_key(bytemuck::cast_slice(encoded.get(at))), [0.0]);
            memory::push(&mut encoded.keys, key)?;
            self.fill([(encoded, at..at + 1), (encoded, at..at + 1)], &mut own)?;
            memory::push(&mut encoded.own, own[0])?;
        }
        Ok(())
    }

    /// `k(x, x)`.
    pub fn own(&self, row: Row<'_>) -> Result<f64> {
        let mut encoded = EncodedStrings::default();
        self.load(&[row], &mut encoded).map(|()| encoded.own[0])
    }

    /// All terms are positive, so a value errs by a share of itself. The longest chain of roundings is
    /// that of subsequences, with up to three for each letter.
    pub fn error(&self, encoded: &EncodedStrings, row: usize) -> RowError {
        let roundings = 3 * encoded.spans[row].len() + 4 * self.kernel.length + 4;
        RowError { magnitude: encoded.own[row].sqrt(), relative: roundings as f64 * ROUNDOFF }
    }

    /// Writes the values between some rows on each of two `sides`, row after row.
    pub fn fill(&self, sides: [(&EncodedStrings, Range<usize>); 2], out: &mut [f64]) -> Result<()> {
        let [(left, rows), (right, columns)] = sides;
        let string = |at: usize| match at.checked_sub(rows.len()) {
            None => left.get(rows.start + at),
            Some(at) => right.get(columns.start + at),
        };
        let mut compute = |[rows, columns]: [&[usize]; 2], out: &mut [f64]| {
            let pairs = rows.iter().flat_map(|&i| columns.iter().map(move |&j| [i, j].map(string)));
            self.values(&memory::collect(pairs)?, out)
        };
        let Some(memo) = self.kernel.memo.upgrade() else {
            let all = Vec::from_iter(0..rows.len() + columns.len());
            return compute(all.split_at(rows.len()).into(), out);
        };
        let keys = [&left.keys[rows.clone()], &right.keys[columns.clone()]];
        memo.fill((keys, PairOrder::AsAsked), out, &mut compute)
    }

    /// Each is exactly the same either way round.
    fn values(&self, pairs: &[Pair<'_>], out: &mut [f64]) -> Result<()> {
        let (length, each) = (self.kernel.length, out.iter_mut().zip(pairs));
        match self.kernel.family {
            StringFamily::WeightedDegree => {
                each.for_each(|(out, &pair)| *out = weighted_degree(pair, length));
            }
            StringFamily::Spectrum | StringFamily::Mismatch { .. } => {
                let mut apart = Vec::new();
                for (out, &[x, z]) in each {
                    apart.clear();
                    memory::reserve(&mut apart, x.len() + z.len())?;
                    apart.resize(x.len() + z.len(), 0);
                    *out = self.arch.dispatch(inlined(
                        #[inline(always)]
                        || mismatches([x, z], (length, &self.weights), &mut apart),
                    ));
                }
            }
            StringFamily::Subsequence { decay } => {
                self.arch.dispatch(Subsequences { pairs, length, decay, out })?;
            }
        }
        Ok(())
    }
}

/// A run of r equal letters ends one equal substring of each length up to r.
fn weighted_degree([x, z]: Pair<'_>, degree: usize) -> f64 {
    let (mut run, mut sum) = (0, 0);
    for (a, b) in x.iter().zip(z) {
        run = (run + 1).min(degree) * usize::from(a == b);
        sum += run * (2 * degree + 1 - run);
    }
    sum as f64 / (degree * (degree + 1)) as f64
}

/// Slides a window of this `length` along every diagonal of the pair's table at once. `apart` starts as
/// zeros, and has for each diagonal the letters in the window that differ.
#[inline(always)]
fn mismatches([x, z]: Pair<'_>, (length, weights): (usize, &[f64]), apart: &mut [u8]) -> f64 {
    /// So many bytes can be counted in one.
    const COUNTED: usize = 224;
    if x.len().min(z.len()) < length {
        return 0.0;
    }
    let mut pairs = [0u64; 2 * MAX_MISMATCHES + 1];
    for (at, &letter) in x.iter().enumerate() {
        let apart = &mut apart[x.len() - at..][..z.len()];
        apart.iter_mut().zip(z).for_each(|(to, &other)| *to += u8::from(other != letter));
        if let Some(first) = (at + 1).checked_sub(length) {
            let (whole, leaving) = (&mut apart[length - 1..], x[first]);
            for part in whole.chunks(COUNTED) {
                for (letters, pairs) in (0u8..).zip(&mut pairs[..weights.len()]) {
                    let count = |count: u8, &own| count.wrapping_add(u8::from(own == letters));
                    *pairs += u64::from(part.iter().fold(0, count));
                }
            }
            whole.iter_mut().zip(z).for_each(|(to, &other)| *to -= u8::from(other != leaving));
        }
    }
    weights.iter().zip(pairs).map(|(weight, pairs)| weight * pairs as f64).sum()
}

/// Lodhi's recursion, with a pair in each lane. The decay of the matched letters is left to the end.
struct Subsequences<'a> {
    pairs: &'a [Pair<'a>],
    length: usize,
    decay: f64,
    out: &'a mut [f64],
}

impl WithSimd for Subsequences<'_> {
    type Output = Result<()>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Result<()> {
        let (lanes, matched) = (Vector::<S, f64>::LANES, self.decay.powi(2 * self.length as i32));
        let (width, mut sides, mut open) = (VECTORS * lanes, [Vec::new(), Vec::new()], Vec::new());
        let [zero, decay] = [Vector::constant(simd, 0.0), Vector::constant(simd, self.decay)];
        for (pairs, out) in self.pairs.chunks(width).zip(self.out.chunks_mut(width)) {
            interleave(pairs, width, &mut sides)?;
            // For each number of letters and each letter of z: the common subsequences that end before
            // that, and before this letter of x, decayed up to there.
            let ([x, z], mut sums) = (&sides, [zero; VECTORS]);
            refill(&mut open, (self.length + 1).saturating_mul(z.len()), 0.0)?;
            open[..z.len()].fill(1.0);
            for letters in x.chunks_exact(width).take_while(|_| !z.is_empty()) {
                let (mut own, mut ending) = ([zero; VECTORS], [zero; VECTORS]);
                for (v, own) in own.iter_mut().enumerate() {
                    *own = Vector::load(simd, &letters[v * lanes..]);
                }
                let (shorter, mut longer) = open.split_at_mut(self.length * z.len());
                for (level, shorter) in shorter.chunks_exact_mut(z.len()).enumerate().rev() {
                    let cells = z.chunks_exact(width).zip(shorter.chunks_exact(width));
                    if level + 1 == self.length {
                        for (others, shorter) in cells {
                            for v in 0..VECTORS {
                                ending[v] =
                                    ending[v] + extended(simd, own[v], [others, shorter], v);
                            }
                        }
                        for v in 0..VECTORS {
                            sums[v] = sums[v] + ending[v];
                        }
                    } else {
                        ending = [zero; VECTORS];
                        for ((others, shorter), next) in
                            cells.zip(longer[width..].chunks_exact_mut(width))
                        {
                            for v in 0..VECTORS {
                                let new = extended(simd, own[v], [others, shorter], v);
                                ending[v] = decay.mul_add(ending[v], new);
                                let next = &mut next[v * lanes..];
                                decay.mul_add(Vector::load(simd, next), ending[v]).store(next);
                            }
                        }
                    }
                    longer = shorter;
                }
            }
            let sums = sums.iter().flat_map(Vector::lanes);
            out.iter_mut().zip(sums).for_each(|(out, sum)| *out = sum * matched);
        }
        Ok(())
    }
}

/// In vector `v` of a cell, the `shorter` subsequences that a `letter` extends, where it equals the `others`.
#[inline(always)]
fn extended<S: Simd>(
    simd: S,
    letter: Vector<S, f64>,
    [others, shorter]: [&[f64]; 2],
    v: usize,
) -> Vector<S, f64> {
    let at = v * Vector::<S, f64>::LANES;
    Vector::load(simd, &shorter[at..]).where_equal(letter, Vector::load(simd, &others[at..]))
}

/// Writes each side's letters by position and then by pair, for `width` pairs. Past its end, a string has
/// a letter that equals no other. A pair is put in order, so that it rounds alike either way round.
fn interleave(pairs: &[Pair<'_>], width: usize, sides: &mut [Vec<f64>; 2]) -> Result<()> {
    for (side, (letters, padding)) in sides.iter_mut().zip([-1.0, -2.0]).enumerate() {
        let strings = pairs.iter().map(|pair| pair[side ^ usize::from(pair[0] > pair[1])]);
        refill(letters, width * strings.clone().map(<[_]>::len).max().unwrap_or(0), padding)?;
        for (lane, string) in strings.enumerate() {
            let places = letters.iter_mut().skip(lane).step_by(width);
            places.zip(string).for_each(|(to, &letter)| *to = letter.into());
        }
    }
    Ok(())
}

fn refill(values: &mut Vec<f64>, len: usize, value: f64) -> Result<()> {
    values.clear();
    memory::reserve(values, len).map(|()| values.resize(len, value))
}
