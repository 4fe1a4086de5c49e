//! The RBF kernel among rows whose coordinates are small whole multiples of one step, as pixels, counts
//! and indicators are. Their distances are then integer sums, of 4 or 32 coordinates to a lane.

use std::borrow::Cow;
use std::f64::consts::{LN_2, LOG2_E};

use pulp::{Simd, WithSimd};

use crate::Result;
use crate::base::memory::{self, Buffer};
use crate::base::ranks::Ranks;
use crate::base::simd::{PADDING, Real, inlined, level, padded};
use crate::base::threads::{Pool, Work};
use crate::data::Row;
use crate::engine::bound::{Envelope, RowError};
use crate::engine::float::Activation;
use crate::engine::integer::packing::Packing;
use crate::engine::integer::quantizer::Quantizer;
use crate::engine::reference::Reference;
use crate::engine::tiled::{Extent, TileBuffer, Tiler, Traits};
use crate::kernel::{Map, Node};

/// The most columns. Products wrap on their way, but the squared distance that they come to must not.
const MOST_SLOTS: usize = 1 << 15;
const _: () = assert!(MOST_SLOTS * (u8::MAX as usize).pow(2) <= i32::MAX as usize);

/// The rows from which the step is guessed.
const SAMPLE: usize = 16;

/// The work of turning a product into a value.
const FINISH: Work = 14;

/// A record begins with a row's squared norm, its term as a tile's row, and the bits of its error.
const HEAD: usize = 3;

pub struct Lattice {
    quantizer: Quantizer,
    packing: Packing,
    traits: Traits,
    /// The kernel is 2 to the power of this times the squared distance in steps.
    gain: f64,
    /// For each row of the reference data: its head, and its words.
    records: Buffer<i32>,
    words: usize,
}

/// The rows of a tile.
#[derive(Default)]
pub struct LatticeRows {
    terms: Vec<i32>,
    errors: Vec<f32>,
    words: Vec<i32>,
    scratch: RecordScratch,
}

/// Room for the record of a row that is not a reference row, and for its levels.
type RecordScratch = (Vec<i32>, Vec<u8>);

/// The rows of a tile's columns.
pub struct Strips {
    norms: Buffer<i32>,
    words: Buffer<i32>,
}

impl Lattice {
    /// The lattice of the `reference` rows, if they have one on which a value costs less than `rival`.
    pub fn find(reference: Reference<'_>, rival: Work, pool: Pool<'_>) -> Result<Option<Self>> {
        let (mut node, mut scaling) = (reference.kernel.node(), Cow::Borrowed(reference.scaling));
        if let Node::Mapped(inner, Map::Columns(kept)) = node {
            (node, scaling) = (inner.node(), Cow::Owned(scaling.restricted(kept)));
        }
        let Node::Builtin(family, given) = node else { return Ok(None) };
        let slots = scaling.slots(&reference.statistics.slots)?;
        if !family.describe().suits_integers || slots.len() > MOST_SLOTS {
            return Ok(None);
        }
        let quantizer =
            Quantizer::find(&reference.spread(SAMPLE), slots, reference.statistics, &scaling);
        let lattice = quantizer.and_then(|quantizer| {
            let packing = Packing::best(quantizer.top, quantizer.len(), level())?;
            let words = packing.words(quantizer.len());
            let traits = Traits {
                cost: packing.cost(words) + FINISH,
                width: 2 * PADDING,
                arch: level(),
                envelope: Envelope::Value,
                cushion: 0.0,
                is_displaced: false,
                amplification: 2.0,
                adds_up: false,
                is_external: false,
                is_thread_safe: true,
            };
            let gain = -given.gamma? * LOG2_E * quantizer.step.powi(2);
            let records = Buffer::default();
            (traits.cost < rival && (1e-20..1e20).contains(&-gain)).then_some(Self {
                quantizer,
                packing,
                traits,
                gain,
                records,
                words,
            })
        });
        lattice.map_or(Ok(None), |lattice| lattice.filled(reference, pool))
    }

    /// This rank's lattice, if all `ranks` have found the same one but for rounding.
    pub fn common(ranks: Ranks, own: Option<Self>) -> Option<Self> {
        const ROUNDING: f64 = 1e-4;
        let step = own.as_ref().map_or(f64::INFINITY, |own| own.quantizer.step);
        let [most, least] = ranks.maxima([step, -step]);
        own.filter(|_| most <= -least * (1.0 + ROUNDING))
    }

    /// With the records of the `reference` rows, unless one is off the lattice or they are too large.
    fn filled(
        self,
        Reference { data, rows, .. }: Reference<'_>,
        pool: Pool<'_>,
    ) -> Result<Option<Self>> {
        const RUN: usize = 256;
        let width = HEAD + self.words;
        if data.rows() * width > data.entries().max(1 << 22) {
            return Ok(None);
        }
        let mut records = Buffer::<i32>::zeroed(data.rows() * width)?;
        let mut wanted = memory::filled(false, data.rows())?;
        rows.iter().for_each(|&row| wanted[row] = true);
        let runs = records.chunks_mut(RUN * width).enumerate();
        let fits =
            pool.map(runs, 100 * data.entries(), |_, levels: &mut Vec<u8>, (run, records)| {
                let mut records = (run * RUN..)
                    .zip(records.chunks_exact_mut(width))
                    .filter(|&(row, _)| wanted[row]);
                Ok(records.all(|(row, record)| self.write(data.row(row), record, levels)))
            })?;
        Ok(fits.into_iter().all(|fits| fits).then_some(Self { records, ..self }))
    }

    /// Writes the `record` of `row`, and says whether that is on the lattice. `levels` is scratch.
    fn write(&self, row: Row<'_>, record: &mut [i32], levels: &mut Vec<u8>) -> bool {
        let miss = self.quantizer.quantize(row, levels);
        self.traits.arch.dispatch(inlined(
            #[inline(always)]
            || {
                record[0] = levels.iter().map(|&level| i32::from(level).pow(2)).sum();
                record[1] = record[0].wrapping_sub(self.packing.shortfall(levels).wrapping_mul(2));
                self.packing.pack(levels, &mut record[HEAD..]);
            },
        ));
        let error = miss
            .map_or(f32::INFINITY, |miss| (self.relative_error(record[0], miss) as f32).next_up());
        record[2] = error.to_bits() as i32;
        miss.is_some()
    }

    /// The error that a row brings, whose levels have this squared `norm` and `miss` it by so many steps.
    fn relative_error(&self, norm: i32, miss: f64) -> f64 {
        // Past the bias the value is 0, and no two rows are further apart than the lattice's corners.
        let (gain, top) = (-self.gain, f64::from(self.quantizer.top));
        let farthest = (f32::BIAS / gain).min(top * top * self.quantizer.len() as f64).sqrt();
        let of_rounding_the_row = 2.0 * gain * miss * (farthest + miss);
        // Levels are not negative, so a squared distance is at most the sum of the squared norms. It, the
        // gain and their product are rounded, and `2^t` a few times more.
        let roundings = 3.0 * LN_2 * (gain * f64::from(norm)).min(f32::BIAS) + 4.0;
        LN_2 * of_rounding_the_row + roundings * <f32 as Real>::EPSILON / 2.0
    }

    fn record<'a>(&'a self, row: Row<'_>, (record, levels): &'a mut RecordScratch) -> &'a [i32] {
        let width = HEAD + self.words;
        if row.is_reference {
            return &self.records[row.id * width..][..width];
        }
        record.resize(width, 0);
        self.write(row, record, levels);
        record
    }
}

impl Tiler for Lattice {
    type Real = f32;
    type Loaded = LatticeRows;
    type Packed = Strips;

    fn traits(&self) -> &Traits {
        &self.traits
    }

    fn load(&self, rows: &[Row<'_>], loaded: &mut LatticeRows) -> Result<()> {
        let LatticeRows { terms, errors, words, scratch } = loaded;
        terms.clear();
        errors.clear();
        words.clear();
        memory::reserve(words, 2 * rows.len() * self.words)?;
        for &row in rows {
            let record = self.record(row, scratch);
            terms.push(record[1]);
            errors.push(f32::from_bits(record[2] as u32));
            self.packing.as_row(&record[HEAD..], words);
        }
        Ok(())
    }

    fn error(&self, loaded: &LatticeRows, row: usize) -> RowError {
        RowError { magnitude: 1.0, relative: loaded.errors[row].into() }
    }

    fn pack(&self, rows: &[Row<'_>], pool: Pool<'_>) -> Result<Strips> {
        let (width, len) = (self.packing.strip_width(), padded(rows.len()));
        let (mut norms, mut words) = (Buffer::zeroed(len)?, Buffer::zeroed(len * self.words)?);
        let strips = words
            .chunks_mut(width * self.words)
            .zip(norms.chunks_mut(width))
            .zip(rows.chunks(width));
        pool.for_each(strips, 20 * len * self.words, |_, scratch, ((strip, norms), rows)| {
            for (place, &row) in rows.iter().enumerate() {
                let record = self.record(row, scratch);
                norms[place] = record[0];
                for (packed, &word) in strip.chunks_exact_mut(width).zip(&record[HEAD..]) {
                    packed[place] = self.packing.as_column(word);
                }
            }
            Ok(())
        })?;
        Ok(Strips { norms, words })
    }

    fn fill<'t>(
        &self,
        (lines, strips): (&LatticeRows, &Strips),
        extent: Extent<'_>,
        buffer: &'t mut TileBuffer<f32>,
    ) -> Result<&'t mut [f32]> {
        let sides =
            [(&*lines.words, lines.words.len() / lines.terms.len()), (&*strips.words, self.words)];
        let tile = self.packing.fill(self.traits.arch, sides, &extent, &mut buffer.tiles)?;
        let Extent { rows, columns, .. } = extent;
        let stride = padded(columns.len());
        let (terms, norms) = (&lines.terms[rows], &strips.norms[columns.start..][..stride]);
        self.traits.arch.dispatch(RbfOfProducts { gain: self.gain as f32, terms, norms, tile });
        Ok(tile)
    }
}

/// Turns a tile of products, which are the bits of its numbers, into the kernel's values.
struct RbfOfProducts<'a> {
    gain: f32,
    terms: &'a [i32],
    norms: &'a [i32],
    tile: &'a mut [f32],
}

impl WithSimd for RbfOfProducts<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { gain, terms, norms, tile } = self;
        for (own, line) in terms.iter().zip(tile.chunks_exact_mut(norms.len())) {
            for (value, norm) in line.iter_mut().zip(norms) {
                let squared =
                    own.wrapping_add(*norm).wrapping_sub((value.to_bits() as i32).wrapping_mul(2));
                *value = gain * squared as f32;
            }
        }
        Activation::Exp2.apply(simd, tile);
    }
}
