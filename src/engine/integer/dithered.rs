//! The RBF and polynomial kernels among wide rows of real numbers, each rounded to 16-bit multiples of a
//! step of its own. Their products are then exact integer sums, of two coordinates to a lane.
//!
//! The values are those of slightly moved rows, so a solver still meets a convex problem.
//! [`displacement`](crate::engine::displacement) bounds what the moves do to a score.

use std::f64::consts::{E, LN_2, LOG2_E};

use pulp::{Simd, WithSimd};

use crate::Result;
use crate::base::memory::{self, Buffer};
use crate::base::simd::{PADDING, Real, inlined, level, padded};
use crate::base::threads::{Pool, Work};
use crate::data::Row;
use crate::engine::bound::{Envelope, RowError};
use crate::engine::displacement::Displacement;
use crate::engine::float::{Activation, Lines, Origin, Overview, Space, total};
use crate::engine::integer::packing::Packing;
use crate::engine::integer::quantizer::ROUNDER;
use crate::engine::peers::FOREIGN;
use crate::engine::reference::Reference;
use crate::engine::tiled::{Extent, TileBuffer, Tiler, Traits};
use crate::kernel::Node;
use crate::kernel::family::{Argument, Link};

/// The most steps in a row's norm, so that no product overflows.
const LONGEST: f64 = 46_340.0;
const _: () = assert!(LONGEST * LONGEST <= i32::MAX as f64);

/// With more columns, rounding would take up too much of that.
const MOST_SLOTS: usize = 1 << 16;

/// Rows whose norm is beyond this range would come near the ends of `f32`'s. A shorter one gets the step of
/// the shortest.
const NORMS: [f64; 2] = [1e-10, 1e4];

/// The typical row may move by this share of the rows' spread. Further, and refinement would be slow.
const FARTHEST: f64 = 2e-3;

/// The rows from which that is judged.
const SAMPLE: usize = 16;

/// The work of turning a product into a value.
const FINISH: Work = 14;

/// A value must cost at most this share of one in `f32`, as its errors need more rounds.
const WORTHWHILE: f64 = 0.8;

/// Up to this many words to a row, two strips of columns stay in L2 beside a batch of rows.
const SHORT_WORDS: usize = 256;

pub struct Dithered {
    space: Space,
    /// Coordinates are multiplied by this, so that the kernel is `2^(−‖x − z‖²/2)` or `(x·z + coef0)^degree`.
    unit: f64,
    activation: Activation,
    coef0: f64,
    packing: Packing,
    traits: Traits,
    /// The words in a row.
    len: usize,
    /// The number of the reference data's first row among all ranks'. Each rank rounds a row alike.
    first: usize,
    /// Those of the reference data's rows, and their heads.
    words: Buffer<i32>,
    heads: Vec<RoundedRow>,
}

/// All that is known of a rounded row but its levels.
#[derive(Clone, Copy, Default)]
struct RoundedRow {
    step: f32,
    /// What it adds to the kernel's argument.
    offset: f32,
    relative: f64,
    /// How far it moved, in the kernel's coordinates.
    miss: f64,
    displacement: Displacement,
}

/// The rows of a tile.
#[derive(Default)]
pub struct DitheredRows {
    heads: Vec<RoundedRow>,
    words: Vec<i32>,
    line: Lines<f64>,
}

/// The rows of a tile's columns.
pub struct DitheredStrips {
    steps: Buffer<f32>,
    offsets: Buffer<f32>,
    words: Buffer<i32>,
}

impl Dithered {
    /// The engine for the `reference` rows, if it suits them and is well ahead of a `rival` in `f32`.
    pub fn find(reference: Reference<'_>, rival: Work, pool: Pool<'_>) -> Result<Option<Self>> {
        let (Reference { statistics, scaling, .. }, arch) = (reference, level());
        let (Node::Builtin(family, given), Some(packing)) =
            (reference.kernel.node(), Packing::of_shorts(arch))
        else {
            return Ok(None);
        };
        let (about, gamma) = (family.describe(), given.gamma.unwrap_or(1.0));
        let (activation, unit, origin, envelope) = match (about.argument, about.link) {
            (Argument::SquaredDistance, Link::Exp) => {
                (Activation::Exp2, (2.0 * gamma * LOG2_E).sqrt(), Origin::Mean, Envelope::Value)
            }
            (Argument::Product, Link::Power) => {
                let power = Activation::Power(given.degree.unwrap_or(1));
                (power, gamma.sqrt(), Origin::Scaled, Envelope::SignedValue)
            }
            _ => return Ok(None),
        };
        let Overview { slots, variance, .. } = Overview::of(statistics, scaling)?;
        let (len, coef0) = (slots.div_ceil(2), given.coef0.unwrap_or(0.0));
        let cost = packing.cost(len) + FINISH;
        // Without a feature space there is no norm with which to bound the errors.
        if !family.is_valid(given) || slots > MOST_SLOTS || cost as f64 > WORTHWHILE * rival as f64
        {
            return Ok(None);
        }
        let traits = Traits {
            cost,
            width: if len <= SHORT_WORDS { 2 * PADDING } else { PADDING },
            arch,
            envelope,
            cushion: if let Activation::Power(p) = activation { coef0.powi(p as i32) } else { 0.0 },
            is_displaced: true,
            amplification: 1.0,
            adds_up: false,
            is_external: false,
            is_thread_safe: true,
        };
        let (space, (words, heads)) =
            (Space::new(statistics, scaling, origin, false)?, Default::default());
        let first = reference.data.partition().first;
        let mut new =
            Self { space, unit, activation, coef0, packing, traits, len, first, words, heads };

        let mut sample = DitheredRows::default();
        new.load(&reference.spread(SAMPLE), &mut sample)?;
        let mean = |of: fn(&RoundedRow) -> f64| {
            sample.heads.iter().map(of).sum::<f64>() / sample.heads.len() as f64
        };
        let precision = mean(|head| head.displacement.range / head.displacement.magnitude) / 2.0;
        new.traits.amplification = precision / <f32 as Real>::EPSILON;
        let is_fine = mean(|head| head.miss) <= FARTHEST * unit * variance.sqrt()
            && new.policy(Default::default()).is_fine_enough();
        if is_fine { new.filled(reference, pool) } else { Ok(None) }
    }

    /// With the `reference` rows rounded, unless one is out of range.
    fn filled(
        self,
        Reference { data, rows, .. }: Reference<'_>,
        pool: Pool<'_>,
    ) -> Result<Option<Self>> {
        const RUN: usize = 256;
        let mut words = Buffer::zeroed(data.rows().saturating_mul(self.len))?;
        let mut heads = memory::filled(RoundedRow::default(), data.rows())?;
        let runs = words.chunks_mut(RUN * self.len).zip(heads.chunks_mut(RUN)).enumerate();
        pool.for_each(runs, 100 * data.entries(), |_, line, (run, (words, heads))| {
            let from = |first: usize| rows.partition_point(|&row| row < first);
            for &row in &rows[from(run * RUN)..from((run + 1) * RUN)] {
                let words = &mut words[row % RUN * self.len..][..self.len];
                heads[row % RUN] =
                    self.round(data.row(row), Some(self.first + row), line, words)?;
            }
            Ok(())
        })?;
        let is_in_range = heads.iter().all(|head| head.relative.is_finite());
        Ok(is_in_range.then_some(Self { words, heads, ..self }))
    }

    /// Writes the levels of `row` to `words`. They are the nearest, or given a `seed`, either neighbour
    /// at random. `line` is scratch.
    fn round(
        &self,
        row: Row<'_>,
        seed: Option<usize>,
        line: &mut Lines<f64>,
        words: &mut [i32],
    ) -> Result<RoundedRow> {
        line.clear();
        self.traits.arch.dispatch(inlined(
            #[inline(always)]
            || {
                let unseen = self.space.project(&row, line)?.squared;
                Ok(self.round_line(&mut line.values, unseen, seed, bytemuck::cast_slice_mut(words)))
            },
        ))
    }

    /// The same for a row's coordinates, beside which it has so much `unseen` squared norm.
    #[inline(always)]
    fn round_line(
        &self,
        line: &mut [f64],
        unseen: f64,
        seed: Option<usize>,
        levels: &mut [i16],
    ) -> RoundedRow {
        let (norm, unseen) =
            (self.unit * total(line, |x| x * x).sqrt(), self.unit.powi(2) * unseen);
        levels.fill(0);
        if !(0.0..=NORMS[1]).contains(&(norm + unseen.sqrt())) {
            return RoundedRow { relative: f64::INFINITY, ..RoundedRow::default() };
        }
        // Non-negative numbers order as their bits do.
        let largest = f64::from_bits(line.iter().fold(0, |most, x| most.max(x.abs().to_bits())));
        let step = (norm.max(NORMS[0]) / (LONGEST - 1.0 - (line.len() as f64).sqrt()))
            .max(self.unit * largest / f64::from(i16::MAX - 2)) as f32;
        let (factor, amplitude) = (self.unit / f64::from(step), f64::from(seed.is_some()));
        let stream = mix(seed.unwrap_or(0) as u32);
        for (slot, (x, level)) in (0u32..).zip(line.iter_mut().zip(&mut *levels)) {
            let noise = mix(stream ^ slot.wrapping_mul(0x9E37_79B9)) as i32;
            let (place, dither) = (*x * factor, f64::from(noise) / f64::from(u32::MAX));
            let rounded = (place + amplitude * dither) + ROUNDER;
            (*level, *x) = (rounded.to_bits() as i16, place - (rounded - ROUNDER));
        }
        let squares =
            levels.iter().fold(0i32, |sum, &level| sum.wrapping_add(i32::from(level).pow(2)));
        let miss = f64::from(step) * (total(line, |x| x * x).sqrt() + 1e-6);
        self.head(step, f64::from(step).powi(2) * f64::from(squares), unseen, miss)
    }

    /// The head of a row that has this `squared` norm once it has been moved by `miss`.
    fn head(&self, step: f32, squared: f64, unseen: f64, miss: f64) -> RoundedRow {
        // The slope bounds the derivative of the map to feature space. The next two bound the first and
        // second derivatives of a value with a row of magnitude 1.
        let (offset, roundings, magnitude, [slope, gradient, curvature]) = match self.activation {
            Activation::Power(degree) => {
                let (p, root) =
                    (f64::from(degree), ((squared.sqrt() + miss).powi(2) + self.coef0).sqrt());
                let slope = p * root.powf(p - 1.0);
                // The argument t errs by `4|t| + 5 coef0` roundings, and the power adds p more.
                (self.coef0 / 2.0, 5.0 * p, root.powf(p), [slope, slope, slope * (p - 1.0) / root])
            }
            _ => {
                // The argument errs by six roundings of each row's size, and `2^t` by a few more.
                let size = (squared + unseen) / 2.0;
                (-size, 6.0 * LN_2 * size + 4.0, 1.0, [LN_2.sqrt(), (LN_2 / E).sqrt(), LN_2])
            }
        };
        let displacement = Displacement {
            magnitude,
            distance: slope * miss,
            range: gradient * f64::from(step),
            remainder: curvature * miss * miss / 2.0,
        };
        let relative = roundings * <f32 as Real>::EPSILON / 2.0;
        RoundedRow { step, offset: offset as f32, relative, miss, displacement }
    }
}

/// A hash in which every bit depends on every other.
#[inline(always)]
fn mix(bits: u32) -> u32 {
    let bits = (bits ^ bits >> 16).wrapping_mul(0x7FEB_352D);
    let bits = (bits ^ bits >> 15).wrapping_mul(0x846C_A68B);
    bits ^ bits >> 16
}

impl Tiler for Dithered {
    type Real = f32;
    type Loaded = DitheredRows;
    type Packed = DitheredStrips;

    fn traits(&self) -> &Traits {
        &self.traits
    }

    fn load(&self, rows: &[Row<'_>], loaded: &mut DitheredRows) -> Result<()> {
        let DitheredRows { heads, words, line } = loaded;
        heads.clear();
        words.clear();
        memory::reserve(words, rows.len() * self.len)?;
        for &row in rows {
            let start = words.len();
            heads.push(if row.is_reference {
                words.extend_from_slice(&self.words[row.id * self.len..][..self.len]);
                self.heads[row.id]
            } else {
                words.resize(start + self.len, 0);
                self.round(row, row.id.checked_sub(FOREIGN), line, &mut words[start..])?
            });
        }
        Ok(())
    }

    fn error(&self, loaded: &DitheredRows, row: usize) -> RowError {
        let RoundedRow { relative, displacement, .. } = loaded.heads[row];
        RowError { magnitude: displacement.magnitude, relative }
    }

    fn displacement(&self, loaded: &DitheredRows, row: usize) -> Displacement {
        loaded.heads[row].displacement
    }

    fn reference_displacement(&self, row: usize) -> Displacement {
        self.heads[row].displacement
    }

    fn pack(&self, rows: &[Row<'_>], pool: Pool<'_>) -> Result<DitheredStrips> {
        let (width, len) = (self.packing.strip_width(), padded(rows.len()));
        let (mut steps, mut offsets) = (Buffer::zeroed(len)?, Buffer::zeroed(len)?);
        let mut words = Buffer::zeroed(len * self.len)?;
        let numbers = steps.chunks_mut(width).zip(offsets.chunks_mut(width));
        let strips = rows.chunks(width).zip(words.chunks_mut(width * self.len)).zip(numbers);
        pool.for_each(
            strips,
            40 * len * self.len,
            |_, loaded, ((rows, strip), (steps, offsets))| {
                self.load(rows, loaded)?;
                for (place, head) in loaded.heads.iter().enumerate() {
                    (steps[place], offsets[place]) = (head.step, head.offset);
                }
                for (word, packed) in strip.chunks_exact_mut(width).enumerate() {
                    let lines = loaded.words.chunks_exact(self.len);
                    packed.iter_mut().zip(lines).for_each(|(to, line)| *to = line[word]);
                }
                Ok(())
            },
        )?;
        Ok(DitheredStrips { steps, offsets, words })
    }

    fn fill<'t>(
        &self,
        (lines, strips): (&DitheredRows, &DitheredStrips),
        extent: Extent<'_>,
        buffer: &'t mut TileBuffer<f32>,
    ) -> Result<&'t mut [f32]> {
        let sides = [(&*lines.words, self.len), (&*strips.words, self.len)];
        let tile = self.packing.fill(self.traits.arch, sides, &extent, &mut buffer.tiles)?;
        let Extent { rows, columns, .. } = extent;
        let stride = padded(columns.len());
        let [steps, offsets] =
            [&strips.steps, &strips.offsets].map(|all| &all[columns.start..][..stride]);
        let (activation, heads) = (self.activation, &lines.heads[rows]);
        self.traits.arch.dispatch(Activate { activation, heads, steps, offsets, tile });
        Ok(tile)
    }
}

/// Turns a tile of products, which are the bits of its numbers, into the kernel's values.
struct Activate<'a> {
    activation: Activation,
    heads: &'a [RoundedRow],
    steps: &'a [f32],
    offsets: &'a [f32],
    tile: &'a mut [f32],
}

impl WithSimd for Activate<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { activation, heads, steps, offsets, tile } = self;
        for (own, line) in heads.iter().zip(tile.chunks_exact_mut(steps.len())) {
            for ((value, step), offset) in line.iter_mut().zip(steps).zip(offsets) {
                // Only processors that fuse this get here.
                *value =
                    (value.to_bits() as i32 as f32).mul_add(own.step * step, own.offset + offset);
            }
        }
        activation.apply(simd, tile);
    }
}
