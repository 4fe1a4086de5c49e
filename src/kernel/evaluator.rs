//! The block interface: any kernel, fitted to some reference rows, fills tiles of values.
//!
//! A tile's rows are [`Loaded`], which is cheap, and its columns come from a [`Panel`], which is
//! packed once and used many times.

use ndarray::{Array2, ArrayView2};
use pulp::Arch;

use crate::Result;
use crate::base::memory::Buffer;
use crate::base::simd::{PADDING, Real, padded};
use crate::base::threads::{Pool, Work};
use crate::data::scaling::Scaling;
use crate::data::statistics::{Slots, Statistics, Summary};
use crate::data::{Data, Row};
use crate::kernel::builtin::Builtin;
use crate::kernel::callback::{Callback, Function};
use crate::kernel::definition::{Family, Kernel, Map, Node, Parameters};
use crate::kernel::features::{FeatureScratch, Features};
use crate::kernel::formula::Formula;
use crate::kernel::lattice::Lattice;
pub use crate::kernel::leaf::Extent;
use crate::kernel::leaf::{Leaf, LeafPanel, Prepared, Scratch};

/// The usual rows in a tile: a multiple of the register tile's, and few enough to stay in L1.
pub const TILE_ROWS: usize = 24;

/// Among up to this many rows, single precision would save less than checking it costs.
pub const SMALL: usize = 128;

/// The rows that a kernel is fitted to: the training rows, or a model's support vectors. They decide
/// how values are computed, and so their rounding, but never what they are.
#[derive(Clone, Copy)]
pub struct Reference<'a> {
    pub data: &'a Data<'a>,
    pub rows: &'a [usize],
    pub statistics: &'a Statistics,
    pub scaling: &'a Scaling,
}

pub struct Evaluator {
    leaves: Vec<Leaf>,
    formula: Formula,
    /// By row of the reference data: how large its terms are, and so its rounding errors.
    sizes: Vec<f32>,
    amplification: f64,
    thread_safe: bool,
    /// A quicker way to `f32` values between two reference rows.
    shortcut: Option<Box<Self>>,
    pub arch: Arch,
}

/// The rows of tiles.
#[derive(Default)]
pub struct Loaded<T> {
    parts: Vec<Prepared<T>>,
    scratch: Scratch,
}

/// The columns of tiles.
pub struct Panel<T> {
    parts: Vec<LeafPanel<T>>,
    pub len: usize,
}

/// One thread's room for a tile and its intermediate values.
#[derive(Default)]
pub struct Tiles<T> {
    stack: Buffer<T>,
    values: Vec<f64>,
}

impl Evaluator {
    /// Fits `kernel`, whose parameters must all be resolved, to `reference`.
    pub fn new(kernel: &Kernel, reference: Reference<'_>, pool: Pool<'_>) -> Result<Self> {
        Self::with_arch(kernel, reference, crate::base::simd::level(), pool)
    }

    pub fn with_arch(
        kernel: &Kernel,
        reference: Reference<'_>,
        arch: Arch,
        pool: Pool<'_>,
    ) -> Result<Self> {
        // Text can give a missing callback any width, for which no memory must be taken.
        kernel.check_callbacks()?;
        let mut evaluator = Self {
            leaves: Vec::new(),
            formula: Formula::Constant(0.0),
            sizes: vec![0.0; reference.data.rows()],
            amplification: 1.0,
            thread_safe: kernel.is_thread_safe(),
            shortcut: None,
            arch,
        };
        evaluator.formula = evaluator.compile(kernel, &[], reference, evaluator.pool(pool))?;
        Ok(evaluator)
    }

    /// Adds the leaves of `kernel`, which sees the rows through `maps`.
    fn compile(
        &mut self,
        kernel: &Kernel,
        maps: &[Map],
        reference: Reference<'_>,
        pool: Pool<'_>,
    ) -> Result<Formula> {
        let then = |map: &Map| [maps, std::slice::from_ref(map)].concat();
        let features =
            |maps: &[Map]| Features::new(reference.scaling, reference.data.columns(), maps);
        let mut all = |kernels: &[Kernel]| {
            kernels
                .iter()
                .map(|kernel| self.compile(kernel, maps, reference, pool))
                .collect::<Result<_>>()
        };
        let leaf = match &*kernel.node {
            Node::Constant(value) => return Ok(Formula::Constant(*value)),
            Node::Sum(terms) => return all(terms).map(Formula::Sum),
            Node::Product(factors) => return all(factors).map(Formula::Product),
            Node::Mapped(inner, map) => return self.compile(inner, &then(map), reference, pool),
            Node::Quadratic(_, map) => {
                return self.compile(&Kernel::linear(), &then(map), reference, pool);
            }
            Node::Normalized(inner) => {
                let inner = self.compile(inner, maps, reference, pool)?;
                self.leaves.push(Leaf::InverseNorms(inner.clone()));
                return Ok(Formula::Normalized(
                    [inner, Formula::Leaf(self.leaves.len() - 1)].into(),
                ));
            }
            Node::Builtin(family, given) => {
                self.compile_builtin(*family, *given, maps, reference, pool)?
            }
            Node::Precomputed => Leaf::Precomputed,
            Node::Callback(callback @ Callback { function, .. }) => match function {
                Function::Objects(_) => Leaf::Callback(function.clone(), None),
                Function::Rows(_) => Leaf::Callback(function.clone(), Some(features(maps)?)),
                _ => Leaf::Outer(features(&then(&Map::Callback(callback.clone(), 1)))?),
            },
        };
        self.leaves.push(leaf);
        Ok(Formula::Leaf(self.leaves.len() - 1))
    }

    fn compile_builtin(
        &mut self,
        family: Family,
        given: Parameters,
        maps: &[Map],
        reference: Reference<'_>,
        pool: Pool<'_>,
    ) -> Result<Leaf> {
        let Reference { data, rows, mut statistics, mut scaling } = reference;
        let (restricted, mapped, mut features);
        features = None;
        match maps {
            [] => {}
            // A choice of columns is only a scaling, and so keeps sparse rows sparse.
            [map @ Map::Columns(columns)] => {
                map.output_width(data.columns())?;
                restricted = scaling.restricted(columns);
                scaling = &restricted;
            }
            _ => {
                let features = features.insert(Features::new(scaling, data.columns(), maps)?);
                let (mut summary, mut scratch) =
                    (Summary::new(Slots::All(features.width()))?, FeatureScratch::default());
                for &row in rows {
                    summary.add(Row::dense(features.of(data.row(row), &mut scratch)?), 1.0);
                    pool.poll()?;
                }
                mapped = summary.finish().pooled(statistics.ranks)?;
                (statistics, scaling) = (&mapped, &Scaling::None);
            }
        }
        let fitted = |largest_size| {
            Builtin::new(family, given, statistics, scaling, largest_size, self.arch)
        };
        let mut leaf = Leaf::Builtin(fitted(0.0).into(), features);
        let sizes = pool.map(rows.chunks(256), data.entries() * 50, |_, scratch, rows| {
            rows.iter().map(|&row| leaf.size(data.row(row), scratch)).collect::<Result<Vec<_>>>()
        })?;
        let mut largest = 0.0;
        for (&row, size) in rows.iter().zip(sizes.into_iter().flatten()) {
            self.sizes[row] += size as f32;
            largest = size.max(largest);
        }
        let largest = statistics.ranks.reduce(largest, f64::max)?;
        if let Leaf::Builtin(builtin, _) = &mut leaf {
            builtin.refit(largest, fitted);
            self.amplification = self.amplification.max(builtin.amplification(largest));
        }
        Ok(leaf)
    }

    /// Prepares for a solver, which loads the `reference` rows again and again. Only one leaf is served,
    /// to bound the memory.
    pub fn make_ready(&mut self, reference: Reference<'_>, pool: Pool<'_>) -> Result<()> {
        let is_only = self.leaves.len() == 1;
        let Some(Leaf::Builtin(builtin, None)) = self.leaves.first_mut() else { return Ok(()) };
        let lattice = match builtin.rbf_rate() {
            Some(rate) if is_only && reference.statistics.rows > SMALL => {
                Lattice::find(reference, rate, builtin.cost(), self.arch, pool)?
            }
            _ => None,
        };
        let Some(lattice) = lattice else { return builtin.make_ready(reference.data, pool) };
        self.shortcut = Some(Box::new(Self {
            leaves: vec![Leaf::Lattice(lattice.into())],
            formula: self.formula.clone(),
            sizes: Vec::new(),
            shortcut: None,
            ..*self
        }));
        Ok(())
    }

    /// The quickest evaluator of values in precision `T` between two reference rows.
    pub fn among_reference<T: Real>(&self) -> &Self {
        self.shortcut.as_deref().filter(|_| size_of::<T>() == size_of::<f32>()).unwrap_or(self)
    }

    /// Whether values come from the caller, so that their cost is only a guess.
    pub fn is_external(&self) -> bool {
        self.leaves.iter().any(|leaf| matches!(leaf, Leaf::Callback(..) | Leaf::Precomputed))
    }

    /// Whether a sum of values is the value of a sum of rows.
    pub fn is_linear(&self) -> bool {
        matches!((&self.formula, &self.leaves[..]), (Formula::Leaf(_), [Leaf::Builtin(builtin, _)]) if builtin.is_linear())
    }

    /// For a [linear](Self::is_linear) kernel, replaces the `loaded` rows with a few sums of them, and
    /// returns the coefficients with which those stand for `coefficients`.
    pub fn collapse<T: Real>(
        &self,
        loaded: &mut Loaded<T>,
        coefficients: ArrayView2<'_, f64>,
    ) -> Option<Array2<f64>> {
        (self.is_linear() && coefficients.nrows() > 2 * (coefficients.ncols() + 1))
            .then(|| loaded.parts[0].lines.collapse(coefficients))
    }

    /// `pool`, kept to one thread if the kernel demands that.
    pub fn pool<'a>(&self, pool: Pool<'a>) -> Pool<'a> {
        pool.parallel_if(self.thread_safe)
    }

    /// The work of one value.
    pub fn cost(&self) -> Work {
        self.leaves.iter().map(Leaf::cost).sum::<Work>().max(1)
    }

    /// The columns in a tile.
    pub fn tile_width(&self) -> usize {
        self.leaves.iter().map(Leaf::tile_width).max().unwrap_or(PADDING)
    }

    /// A cautious estimate of the relative error of a value in precision `T`.
    pub fn relative_error<T: Real>(&self) -> f64 {
        self.amplification * T::EPSILON
    }

    /// Up to `count` positions in `rows`, by which to judge rounding errors: a quarter are the rows
    /// with the largest terms, and the rest are evenly spread.
    pub fn probes(&self, rows: &[usize], count: usize) -> Vec<usize> {
        let mut probes: Vec<usize> = (0..rows.len()).collect();
        if rows.len() > count {
            let (extreme, spread) = (count / 4, count - count / 4);
            probes.select_nth_unstable_by(extreme, |&a, &b| {
                self.sizes[rows[b]].total_cmp(&self.sizes[rows[a]])
            });
            probes.truncate(extreme);
            probes.extend((0..spread).map(|probe| probe * rows.len() / spread));
            probes.sort_unstable();
            probes.dedup();
        }
        probes
    }

    /// Room for any one row, so that loading it and filling its tiles allocates nothing.
    pub fn room_for_a_row<T: Real>(&self) -> Result<(Loaded<T>, Tiles<T>)> {
        let mut loaded = Loaded::default();
        loaded.parts.resize_with(self.leaves.len(), Prepared::default);
        self.leaves
            .iter()
            .zip(&mut loaded.parts)
            .try_for_each(|(leaf, part)| leaf.reserve(part, &mut loaded.scratch))?;
        let stack = Buffer::zeroed(self.tile_width() * self.formula.depth())?;
        Ok((loaded, Tiles { stack, values: Vec::new() }))
    }

    /// Replaces what is `loaded` with `rows`.
    pub fn load<T: Real>(&self, rows: &[Row<'_>], loaded: &mut Loaded<T>) -> Result<()> {
        loaded.parts.resize_with(self.leaves.len(), Prepared::default);
        self.leaves
            .iter()
            .zip(&mut loaded.parts)
            .try_for_each(|(leaf, part)| leaf.load(&self.leaves, rows, part, &mut loaded.scratch))
    }

    pub fn pack<T: Real>(&self, rows: &[Row<'_>], pool: Pool<'_>) -> Result<Panel<T>> {
        let parts = self.leaves.iter().map(|leaf| leaf.pack(&self.leaves, rows, self.pool(pool)));
        Ok(Panel { parts: parts.collect::<Result<_>>()?, len: rows.len() })
    }

    /// Computes a tile. Each of its rows is padded with zeros.
    pub fn fill<'t, T: Real>(
        &self,
        loaded: &Loaded<T>,
        panel: &Panel<T>,
        extent: Extent<'_>,
        tiles: &'t mut Tiles<T>,
    ) -> Result<&'t [T]> {
        let (width, stride) = (extent.columns.len(), padded(extent.columns.len()));
        let len = extent.rows.len() * stride;
        tiles.stack.grow_to(len * self.formula.depth())?;
        let mut leaf = |leaf: usize, out: &mut [T]| {
            self.leaves[leaf].fill(
                &loaded.parts[leaf],
                &panel.parts[leaf],
                extent.clone(),
                out,
                &mut tiles.values,
            )
        };
        self.formula.fill(self.arch, &mut tiles.stack, len, &mut leaf)?;
        let tile = &mut tiles.stack[..len];
        if width < stride {
            tile.chunks_exact_mut(stride).for_each(|row| row[width..].fill(T::default()));
        }
        Ok(tile)
    }
}
