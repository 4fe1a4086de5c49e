//! The least that an engine on the processor must do: fill a tile of values, and declare their errors.

use std::ops::Range;

use ndarray::{Array2, ArrayView2};
use pulp::Arch;

use crate::Result;
use crate::base::memory::Buffer;
use crate::base::simd::Real;
use crate::base::threads::{Pool, Work};
use crate::data::Row;
use crate::engine::block::Element;
use crate::engine::bound::{Envelope, RowError};
use crate::engine::displacement::Displacement;
use crate::engine::policy::{Policy, Rung};

/// The usual rows in a tile: a multiple of the register tile's, and few enough to stay in L1.
pub const TILE_ROWS: usize = 24;

/// Fills tiles of one kernel's values. A value depends only on its two rows, never on its place in a
/// tile. That is what makes results independent of threads, batches and the cache.
pub trait Tiler: Send + Sync + 'static {
    type Real: Element;
    /// The rows of tiles, which are cheap to load.
    type Loaded: Default + Send + Sync;
    /// The columns of tiles, which are packed once and used many times.
    type Packed: Send + Sync;

    fn traits(&self) -> &Traits;

    /// Replaces what is `loaded` with `rows`.
    fn load(&self, rows: &[Row<'_>], loaded: &mut Self::Loaded) -> Result<()>;

    /// What a loaded `row` brings to the error of its values, as a tile's row or as its column.
    fn error(&self, loaded: &Self::Loaded, row: usize) -> RowError;

    /// How a loaded `row` was moved, if rows [are displaced](Traits::is_displaced).
    fn displacement(&self, _loaded: &Self::Loaded, _row: usize) -> Displacement {
        Displacement::default()
    }

    /// The same for a `row` of the reference data.
    fn reference_displacement(&self, _row: usize) -> Displacement {
        Displacement::default()
    }

    fn pack(&self, rows: &[Row<'_>], pool: Pool<'_>) -> Result<Self::Packed>;

    /// Computes a tile, whose rows are padded with any numbers.
    fn fill<'t>(
        &self,
        sides: (&Self::Loaded, &Self::Packed),
        extent: Extent<'_>,
        buffer: &'t mut TileBuffer<Self::Real>,
    ) -> Result<&'t mut [Self::Real]>;

    /// Makes room for any one row, so that loading it and filling its tiles allocates nothing. The default
    /// serves where all loaded rows are of one size.
    fn reserve(
        &self,
        loaded: &mut Self::Loaded,
        buffer: &mut TileBuffer<Self::Real>,
    ) -> Result<()> {
        self.load(&[Row::sparse(&[], &[])], loaded)?;
        buffer.tiles.grow_to(self.traits().width)
    }

    /// If values add up, replaces the `loaded` rows with a few sums of them, and returns the
    /// coefficients with which those stand for `coefficients`.
    fn collapse(
        &self,
        _loaded: &mut Self::Loaded,
        _coefficients: ArrayView2<'_, f64>,
    ) -> Option<Array2<f64>> {
        None
    }

    fn policy(&self, rung: Rung) -> Policy {
        let traits = self.traits();
        let precision = traits.amplification * Self::Real::EPSILON;
        let policy = Policy::for_processor(rung, traits.cost, traits.adds_up, precision);
        let gathers = policy.gathers || traits.is_external;
        Policy { is_concurrent: traits.is_thread_safe, gathers, ..policy }
    }
}

/// What the shared loops need to know of a [`Tiler`].
#[derive(Clone, Copy)]
pub struct Traits {
    /// The work of one value.
    pub cost: Work,
    /// The columns in a tile.
    pub width: usize,
    pub arch: Arch,
    pub envelope: Envelope,
    /// What is added to the envelope, where terms inside a value may cancel.
    pub cushion: f64,
    /// Whether the values are those of slightly moved rows. The declared errors leave that out.
    pub is_displaced: bool,
    /// About how many roundings' worth of error the worst reference rows' values have.
    pub amplification: f64,
    /// Whether a sum of values is the value of a sum of rows.
    pub adds_up: bool,
    /// Whether values come from the caller, so that their cost is only a guess.
    pub is_external: bool,
    pub is_thread_safe: bool,
}

/// Which tile to fill.
#[derive(Clone)]
pub struct Extent<'a> {
    /// The loaded rows as they were given, of which the tile has `rows`.
    pub originals: &'a [Row<'a>],
    pub rows: Range<usize>,
    /// It starts at a multiple of the tiles' width.
    pub columns: Range<usize>,
}

/// One thread's room for a tile and its intermediate values.
#[derive(Default)]
pub struct TileBuffer<T> {
    pub tiles: Buffer<T>,
    pub scratch: Vec<f64>,
}
