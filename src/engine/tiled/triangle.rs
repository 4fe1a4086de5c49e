//! The product of a whole kernel matrix with a few vectors, again and again, as an eigensolver needs it.
//!
//! The matrix is symmetric, so only the square blocks on and above its diagonal are computed, and each
//! serves its mirror image too. Blocks are kept for the next product as far as there is room. Several
//! ranks, each of which has all the rows, take some of the strips of blocks each.

use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis};
use pulp::{Simd, WithSimd};

use crate::Result;
use crate::base::memory::{self, Buffer};
use crate::base::ranges::pieces;
use crate::base::ranks::Ranks;
use crate::base::simd::{Real, Vector, padded};
use crate::base::threads::Pool;
use crate::data::Row;
use crate::engine::policy::Rung;
use crate::engine::tiled::product::{Panel, Products};
use crate::engine::tiled::tiler::{Extent, TILE_ROWS, TileBuffer, Tiler};

/// Vectors are multiplied in bundles of this many, which lie across the SIMD lanes.
pub const BUNDLE: usize = 16;

/// The least side of a block: enough to repay a task, and little enough to stay in L2.
const SIDE: usize = 256;

/// The rows of a block that are multiplied both ways while they are in L1, and the most terms that
/// are summed in one run.
const SLAB: usize = 32;

/// The sums that are built at once, each from the same loads.
const ABREAST: usize = 4;

/// One row's numbers in a bundle of vectors.
type Lanes<T> = [T; BUNDLE];

pub struct Triangle<'a, K: Tiler> {
    tiler: &'a K,
    rows: Vec<Row<'a>>,
    panel: Panel<K>,
    side: usize,
    ranks: Ranks,
    /// This rank's first blocks, strip by strip.
    kept: Buffer<K::Real>,
    /// Whether a product has filled those.
    is_filled: bool,
}

/// One thread's room for a block that is not kept, and for the sums of its columns.
#[derive(Default)]
struct BlockScratch<T> {
    tiles: TileBuffer<T>,
    block: Buffer<T>,
    sums: Vec<Lanes<T>>,
}

impl<'a, T: Real, K: Tiler<Real = T>> Triangle<'a, K> {
    /// The matrix among `rows`, which are the tiler's reference. It keeps at most `budget` bytes.
    pub fn new(
        tiler: &'a K,
        rows: Vec<Row<'a>>,
        budget: usize,
        ranks: Ranks,
        pool: Pool<'_>,
    ) -> Result<Self> {
        let side = SIDE.next_multiple_of(tiler.traits().width).min(padded(rows.len()));
        let strips = rows.len().div_ceil(side);
        let all = (0..strips).filter(|&strip| has_strip(ranks, strip)).map(|strip| strips - strip);
        let (all, room) = (all.sum::<usize>(), budget / (side * side * size_of::<T>()));
        // Keeping a part of cheap values would take all of the budget, and save little.
        let is_worth =
            !tiler.traits().adds_up && (all <= room || tiler.policy(Rung::Single).is_costly);
        let blocks = if is_worth { all.min(room) } else { 0 };
        let panel = tiler.panel(&rows, pool)?;
        // If the system refuses the memory, the values are computed each time.
        let kept = Buffer::zeroed(blocks * side * side).unwrap_or_default();
        Ok(Self { tiler, rows, panel, side, ranks, kept, is_filled: false })
    }

    /// `vectorsᵀ · K`, as vectors × rows, for `vectors` that are columns.
    pub fn times(&mut self, vectors: ArrayView2<'_, f64>, pool: Pool<'_>) -> Result<Array2<f64>> {
        let (tiler, side, (len, count)) = (self.tiler, self.side, vectors.dim());
        let mut products = memory::zeros(count, len)?;
        if tiler.traits().adds_up {
            // That sums the rows first, and needs few of the values.
            tiler.add(&self.rows, vectors.into(), &self.panel, products.view_mut(), pool)?;
            return Ok(products);
        }
        // By strip, then by bundle, then by row. The padding is 0.
        let (strips, per_strip) = (len.div_ceil(side), count.div_ceil(BUNDLE) * side);
        let mut bundled = memory::filled([T::default(); BUNDLE], strips * per_strip)?;
        for ((row, vector), &value) in vectors.indexed_iter() {
            let place = row / side * per_strip + vector / BUNDLE * side + row % side;
            bundled[place][vector % BUNDLE] = T::of(value);
        }
        let (rows, panel, is_filled) = (&self.rows, &self.panel, self.is_filled);
        let (mut kept, mut loaded) =
            (self.kept.chunks_exact_mut(side * side), K::Loaded::default());

        let own = rows.chunks(side).enumerate().filter(|strip| has_strip(self.ranks, strip.0));
        for (strip, originals) in own {
            let homes = Vec::from_iter((strip..strips).map(|_| kept.next()));
            if !is_filled || homes.iter().any(Option::is_none) {
                tiler.load(originals, &mut loaded)?;
            }
            let of_strip = |strip: usize| &bundled[strip * per_strip..][..per_strip];
            let mut onwards = products.slice_axis_mut(Axis(1), (strip * side..).into());
            let work = homes.len() * side * (side * tiler.traits().cost + 2 * BUNDLE * per_strip);
            let tasks = homes.into_iter().zip(onwards.axis_chunks_iter_mut(Axis(1), side));
            let task = |pool: Pool<'_>, scratch: &mut BlockScratch<T>, (offset, (home, out))| {
                let (home, out): (Option<&mut [T]>, ArrayViewMut2<'_, f64>) = (home, out);
                let (is_ready, across): (_, usize) = (is_filled && home.is_some(), strip + offset);
                let block = match home {
                    Some(home) => home,
                    None => scratch.block.grow_to(side * side).map(|()| &mut *scratch.block)?,
                };
                if !is_ready {
                    let columns = across * side..across * side + out.ncols();
                    let extent = Extent { originals, rows: 0..originals.len(), columns };
                    let sides = (&loaded, panel);
                    fill(tiler, sides, extent, (block, side), &mut scratch.tiles, pool)?;
                }
                let mut row_sums = vec![[T::default(); BUNDLE]; per_strip];
                scratch.sums.clear();
                // A block on the diagonal is its own mirror image.
                scratch.sums.resize(if offset == 0 { 0 } else { per_strip }, Default::default());
                tiler.traits().arch.dispatch(Multiply {
                    block,
                    side,
                    shape: [originals.len(), out.ncols()],
                    vectors: [of_strip(strip), of_strip(across)],
                    sums: [&mut row_sums, &mut scratch.sums],
                });
                add(&scratch.sums, side, out);
                Ok(row_sums)
            };
            // The blocks' sums are added in their order, whichever threads made them.
            let mut totals = vec![[0.0; BUNDLE]; per_strip];
            for sums in tiler.restrain(pool).map(tasks.enumerate(), work, task)? {
                let pairs = totals.as_flattened_mut().iter_mut().zip(sums.as_flattened());
                pairs.for_each(|(total, &sum)| *total += sum.into());
            }
            add::<f64>(&totals, side, onwards.slice_axis_mut(Axis(1), (..originals.len()).into()));
        }
        self.is_filled = true;
        self.ranks.add_up(products.as_slice_mut().expect("it is row-major"));
        Ok(products)
    }
}

/// Whether `strip` is this rank's. Strips shorten, so they are dealt forth and back.
fn has_strip(ranks: Ranks, strip: usize) -> bool {
    let place = strip % (2 * ranks.size());
    place.min(2 * ranks.size() - 1 - place) == ranks.rank()
}

/// Writes the values of `extent` to a `block` whose rows are `side` apart.
fn fill<K: Tiler>(
    tiler: &K,
    sides: (&K::Loaded, &Panel<K>),
    Extent { originals, rows, columns: all }: Extent<'_>,
    (block, side): (&mut [K::Real], usize),
    tiles: &mut TileBuffer<K::Real>,
    pool: Pool<'_>,
) -> Result<()> {
    pool.monitor().profile.kernel_values.add(rows.len() * all.len());
    for columns in pieces(all.clone(), tiler.traits().width) {
        let (first, stride) = (columns.start - all.start, padded(columns.len()));
        for rows in pieces(rows.clone(), TILE_ROWS) {
            let lines = block.chunks_exact_mut(side).skip(rows.start);
            let extent = Extent { originals, rows, columns: columns.clone() };
            let tile = tiler.tile(sides, extent, tiles)?;
            for (line, values) in lines.zip(tile.chunks_exact(stride)) {
                line[first..first + stride].copy_from_slice(values);
            }
            tiler.between_tiles(pool)?;
        }
    }
    Ok(())
}

/// Adds one strip's `sums`, by bundle and then by row, to `products`, which are vectors × its rows.
fn add<T: Real>(sums: &[Lanes<T>], side: usize, mut products: ArrayViewMut2<'_, f64>) {
    let bundles = sums.chunks(side).flat_map(|sums| (0..BUNDLE).map(move |lane| (sums, lane)));
    for (products, (sums, lane)) in products.outer_iter_mut().zip(bundles) {
        let products = products.into_slice().expect("rows are contiguous");
        products.iter_mut().zip(sums).for_each(|(product, sums)| *product += sums[lane].into());
    }
}

/// Adds a block's products to the sums of its rows and, unless there are none, to those of its columns.
/// Past the matrix's edge a block may hold stale values, which meet only the vectors' padding.
struct Multiply<'a, T> {
    block: &'a [T],
    side: usize,
    /// The rows and columns that are within the matrix.
    shape: [usize; 2],
    /// At its rows and at its columns, each by bundle.
    vectors: [&'a [Lanes<T>]; 2],
    sums: [&'a mut [Lanes<T>]; 2],
}

impl<T: Real> WithSimd for Multiply<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        if Vector::<S, T>::LANES < BUNDLE { self.run::<S, 2>(simd) } else { self.run::<S, 1>(simd) }
    }
}

impl<T: Real> Multiply<'_, T> {
    /// With `N` registers to each sum.
    #[inline(always)]
    fn run<S: Simd, const N: usize>(self, simd: S) {
        let Self {
            block,
            side,
            shape: [height, width],
            vectors: [at_rows, at_columns],
            sums: [of_rows, of_columns],
        } = self;
        let width = width.next_multiple_of(SLAB);
        for (top, slab) in (0..height).step_by(SLAB).zip(block.chunks_exact(SLAB * side)) {
            for bundle in (0..of_rows.len()).step_by(side) {
                let (sums, _) = of_rows[bundle + top..][..SLAB].as_chunks_mut();
                let (runs, _) = at_columns[bundle..][..width].as_chunks::<SLAB>();
                for (sums, rows) in sums.iter_mut().zip(slab.chunks_exact(ABREAST * side)) {
                    for (run, factors) in runs.iter().enumerate() {
                        let [a, b, c, d] = [0, 1, 2, 3].map(|row| row * side + run * SLAB);
                        let (a, b) = (&rows[a..][..SLAB], &rows[b..][..SLAB]);
                        let (c, d) = (&rows[c..][..SLAB], &rows[d..][..SLAB]);
                        accumulate::<S, T, N>(simd, factors, |j| [a[j], b[j], c[j], d[j]], sums);
                    }
                }
                let Some(sums) = of_columns.get_mut(bundle..bundle + width) else { continue };
                let factors =
                    at_rows[bundle + top..].first_chunk().expect("strips are whole slabs");
                for (column, sums) in (0..).step_by(ABREAST).zip(sums.as_chunks_mut().0) {
                    let values = |i: usize| {
                        *slab[i * side + column..].first_chunk().expect("rows are whole groups")
                    };
                    accumulate::<S, T, N>(simd, factors, values, sums);
                }
            }
        }
    }
}

/// `sums[s] += Σ_t values(t)[s] · factors[t]`
#[inline(always)]
fn accumulate<S: Simd, T: Real, const N: usize>(
    simd: S,
    factors: &[Lanes<T>; SLAB],
    values: impl Fn(usize) -> [T; ABREAST],
    sums: &mut [Lanes<T>; ABREAST],
) {
    let lanes = Vector::<S, T>::LANES;
    for part in 0..BUNDLE / (N * lanes) {
        let first = part * N * lanes;
        let mut totals = [[Vector::constant(simd, 0.0); N]; ABREAST];
        for (term, factors) in factors.iter().enumerate() {
            let values = values(term);
            for (totals, &value) in totals.iter_mut().zip(&values) {
                let value = Vector::splat(simd, value);
                for (v, total) in totals.iter_mut().enumerate() {
                    *total =
                        value.mul_add(Vector::load(simd, &factors[first + v * lanes..]), *total);
                }
            }
        }
        for (sums, totals) in sums.iter_mut().zip(&totals) {
            for (v, &total) in totals.iter().enumerate() {
                let sums = &mut sums[first + v * lanes..];
                (Vector::load(simd, sums) + total).store(sums);
            }
        }
    }
}
