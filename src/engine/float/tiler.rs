//! A kernel compiled to leaves, which produce values, and the algebra that combines them.

use std::marker::PhantomData;

use ndarray::{Array2, ArrayView2};

use crate::Result;
use crate::base::memory;
use crate::base::simd::{PADDING, level, padded};
use crate::base::threads::{Pool, Work};
use crate::data::scaling::Scaling;
use crate::data::statistics::{Slots, Summary};
use crate::data::{Data, Row};
use crate::engine::block::Element;
use crate::engine::bound::{Envelope, RowError};
use crate::engine::float::algebra::Algebra;
use crate::engine::float::alignments::Alignments;
use crate::engine::float::builtin::Builtin;
use crate::engine::float::leaf::{Leaf, LeafPanel, LeafRows, LeafScratch, RowView, ViewScratch};
use crate::engine::float::subsequences::SubsequenceWeights;
use crate::engine::float::substrings::Vocabulary;
use crate::engine::reference::Reference;
use crate::engine::tiled::{Extent, TileBuffer, Tiler, Traits};
use crate::kernel::callback::{Callback, Function};
use crate::kernel::features::Features;
use crate::kernel::strings::StringKernel;
use crate::kernel::{Family, Kernel, Map, Node, Parameters};

pub struct FloatTiler<T> {
    leaves: Vec<Leaf>,
    algebra: Algebra,
    traits: Traits,
    precision: PhantomData<T>,
}

/// The rows of tiles, as each leaf needs them.
#[derive(Default)]
pub struct FloatRows<T> {
    parts: Vec<LeafRows<T>>,
    scratch: LeafScratch,
}

/// Turns a kernel into leaves for tiles of `T`.
struct Compiler<'a, T> {
    reference: Reference<'a>,
    leaves: Vec<Leaf>,
    precision: PhantomData<T>,
}

impl<T: Element> FloatTiler<T> {
    pub fn new(reference: Reference<'_>, pool: Pool<'_>) -> Result<Self> {
        let kernel = reference.kernel;
        // Text can give a missing callback any width, for which no memory must be taken.
        kernel.check_callbacks()?;
        let mut compiler = Compiler::<T> { reference, leaves: Vec::new(), precision: PhantomData };
        let (algebra, leaves) = (compiler.compile(kernel, &[], pool)?, compiler.leaves);
        let builtins = || {
            leaves.iter().filter_map(|leaf| {
                if let Leaf::Builtin(builtin, _) = leaf { Some(builtin) } else { None }
            })
        };
        let is_positive = builtins().all(|builtin| builtin.is_of_distance())
            && !leaves.iter().any(|leaf| matches!(leaf, Leaf::Outer(_) | Leaf::Alignments(_)));
        let traits = Traits {
            cost: leaves.iter().map(Leaf::cost).sum::<Work>().max(1),
            width: leaves.iter().map(Leaf::tile_width).max().unwrap_or(PADDING),
            arch: level(),
            envelope: match (kernel.is_external(), is_positive) {
                (true, _) => Envelope::SignedValue,
                (false, true) => Envelope::Value,
                (false, false) => Envelope::Magnitudes,
            },
            cushion: 0.0,
            is_displaced: false,
            amplification: builtins().map(|builtin| builtin.amplification()).fold(1.0, f64::max),
            adds_up: matches!(algebra, Algebra::Leaf(_)) && builtins().any(|only| only.is_linear()),
            is_external: kernel.is_external(),
            is_thread_safe: kernel.is_thread_safe(),
        };
        Ok(Self { leaves, algebra, traits, precision: PhantomData })
    }

    /// Whether some leaf compares strings pair by pair, which costs the same in any precision.
    pub fn aligns_strings(&self) -> bool {
        self.leaves.iter().any(|leaf| matches!(leaf, Leaf::Alignments(_)))
    }

    /// Each of `rows` with itself. Unlike a tile, this counts what new rows have and the reference rows lack.
    pub fn own_values(&self, rows: &[Row<'_>]) -> Result<Vec<f64>> {
        let mut scratch = LeafScratch::default();
        memory::try_collect(rows.iter().map(|&row| {
            self.algebra.diagonal(&mut |leaf| self.leaves[leaf].diagonal(row, &mut scratch))
        }))
    }
}

impl FloatTiler<f32> {
    /// Prepares for a solver, which loads the reference `data` again and again. Only one leaf is served,
    /// to bound the memory.
    pub fn keep_ready(&mut self, data: &Data<'_>, pool: Pool<'_>) -> Result<()> {
        match self.leaves.first_mut() {
            Some(Leaf::Builtin(builtin, RowView::Stored)) => builtin.keep_ready(data, pool),
            _ => Ok(()),
        }
    }
}

impl<T: Element> Compiler<'_, T> {
    /// Adds the leaves of `kernel`, which sees the rows through `maps`.
    fn compile(&mut self, kernel: &Kernel, maps: &[Map], pool: Pool<'_>) -> Result<Algebra> {
        let Reference { data, scaling, .. } = self.reference;
        let then = |map: &Map| [maps, std::slice::from_ref(map)].concat();
        let features = |maps: &[Map]| Features::new(scaling, data.columns(), maps);
        let mut all = |kernels: &[Kernel]| {
            kernels.iter().map(|kernel| self.compile(kernel, maps, pool)).collect::<Result<_>>()
        };
        let leaf = match kernel.node() {
            Node::Constant(value) => return Ok(Algebra::Constant(*value)),
            Node::Sum(terms) => return all(terms).map(Algebra::Sum),
            Node::Product(factors) => return all(factors).map(Algebra::Product),
            Node::Mapped(inner, map) => return self.compile(inner, &then(map), pool),
            Node::Quadratic(_, map) => return self.compile(&Kernel::linear(), &then(map), pool),
            Node::Builtin(Family::Cosine, _) => {
                return self.compile(&Kernel::linear().normalized()?, maps, pool);
            }
            Node::Strings(strings) => match strings.gapped_spectra() {
                Some(factors) => return self.spectra(strings, &factors, pool),
                None => match SubsequenceWeights::find(strings, self.reference, level())? {
                    Some(weights) => {
                        let (width, view) =
                            (weights.width(), RowView::Subsequences(weights.into()));
                        self.viewed(Family::Linear, Parameters::default(), (view, width), pool)?
                    }
                    None => Leaf::Alignments(Alignments::new(strings, self.reference, level())),
                },
            },
            Node::Normalized(inner) => {
                let inner = self.compile(inner, maps, pool)?;
                self.leaves.push(Leaf::InverseNorms(inner.clone()));
                return Ok(Algebra::Normalized(
                    [inner, Algebra::Leaf(self.leaves.len() - 1)].into(),
                ));
            }
            // However far apart two rows are, even if that overflows.
            Node::Builtin(family, Parameters { gamma: Some(0.0), .. })
                if family.describe().argument.is_distance() =>
            {
                return Ok(Algebra::Constant(1.0));
            }
            Node::Builtin(family, given) => self.builtin(*family, *given, maps, pool)?,
            Node::Precomputed => Leaf::Precomputed,
            Node::Callback(callback @ Callback { function, .. }) => match function {
                Function::Objects(_) => Leaf::Callback(callback.clone(), None),
                Function::Rows(_) => Leaf::Callback(callback.clone(), Some(features(maps)?)),
                Function::Outer(_) | Function::Features(_) => {
                    Leaf::Outer(features(&then(&Map::Callback(callback.clone(), 1)))?)
                }
            },
        };
        self.leaves.push(leaf);
        Ok(Algebra::Leaf(self.leaves.len() - 1))
    }

    /// Adds a leaf for each spectrum of `kernel`, which has these `factors` by its number of gaps.
    fn spectra(
        &mut self,
        kernel: &StringKernel,
        factors: &[f64],
        pool: Pool<'_>,
    ) -> Result<Algebra> {
        let mut terms = Vec::new();
        for (gaps, &factor) in factors.iter().enumerate() {
            let words = Vocabulary::new(kernel, gaps, self.reference, pool)?;
            let statistics = words.statistics(self.reference.rows)?;
            let (counts, width) = ((&statistics, &Scaling::None), statistics.slots.len());
            let linear =
                Builtin::new::<T>(Family::Linear, Parameters::default(), counts, width, level())?;
            let leaf = Algebra::Leaf(self.leaves.len());
            self.leaves.push(Leaf::Builtin(linear.into(), RowView::Words(words.into())));
            if factors == [1.0] {
                return Ok(leaf);
            }
            terms.push(Algebra::Product(vec![leaf, Algebra::Constant(factor)]));
        }
        Ok(Algebra::Sum(terms))
    }

    fn builtin(
        &self,
        family: Family,
        given: Parameters,
        maps: &[Map],
        pool: Pool<'_>,
    ) -> Result<Leaf> {
        let Reference { data, rows, statistics, scaling, .. } = self.reference;
        let fitted = |statistics, scaling, width| {
            Builtin::new::<T>(family, given, (statistics, scaling), width, level())
        };
        let stored = |builtin: Builtin| {
            // Threads would find any row, and this finds the first.
            if statistics.columns.iter().any(|column| column.least < 0.0)
                && family.describe().is_for_counts
            {
                rows.iter().try_for_each(|&row| builtin.check_domain(&data.row(row)))?;
            }
            Ok(Leaf::Builtin(builtin.into(), RowView::Stored))
        };
        match maps {
            [] => stored(fitted(statistics, scaling, data.columns())?),
            // A choice of columns is only a scaling, and so keeps sparse rows sparse.
            [map @ Map::Columns(columns)] => {
                let width = map.output_width(data.columns())?;
                stored(fitted(statistics, &scaling.restricted(columns), width)?)
            }
            _ => {
                let features = Features::new(scaling, data.columns(), maps)?;
                let width = features.width();
                self.viewed(family, given, (RowView::Features(features), width), pool)
            }
        }
    }

    /// A built-in kernel on the dense rows of this `width` that a `view` gives.
    fn viewed(
        &self,
        family: Family,
        given: Parameters,
        (view, width): (RowView, usize),
        pool: Pool<'_>,
    ) -> Result<Leaf> {
        let (mut summary, mut scratch) = (Summary::new(Slots::All(width))?, ViewScratch::default());
        for &row in self.reference.rows {
            summary.add(view.of(self.reference.data.row(row), &mut scratch)?, 1.0);
            pool.poll()?;
        }
        let seen = (&summary.finish()?, &Scaling::None);
        Ok(Leaf::Builtin(Builtin::new::<T>(family, given, seen, width, level())?.into(), view))
    }
}

impl<T: Element> Tiler for FloatTiler<T> {
    type Real = T;
    type Loaded = FloatRows<T>;
    type Packed = Vec<LeafPanel<T>>;

    fn traits(&self) -> &Traits {
        &self.traits
    }

    fn load(&self, rows: &[Row<'_>], loaded: &mut FloatRows<T>) -> Result<()> {
        loaded.parts.resize_with(self.leaves.len(), LeafRows::default);
        let mut parts = self.leaves.iter().zip(&mut loaded.parts);
        parts.try_for_each(|(leaf, part)| leaf.load(&self.leaves, rows, part, &mut loaded.scratch))
    }

    fn error(&self, loaded: &FloatRows<T>, row: usize) -> RowError {
        self.algebra
            .error(T::EPSILON / 2.0, &|leaf| self.leaves[leaf].error(&loaded.parts[leaf], row))
    }

    fn pack(&self, rows: &[Row<'_>], pool: Pool<'_>) -> Result<Self::Packed> {
        let pool = pool.parallel_if(self.traits.is_thread_safe);
        self.leaves.iter().map(|leaf| leaf.pack(&self.leaves, rows, pool)).collect()
    }

    fn fill<'t>(
        &self,
        (loaded, packed): (&FloatRows<T>, &Self::Packed),
        extent: Extent<'_>,
        TileBuffer { tiles, scratch }: &'t mut TileBuffer<T>,
    ) -> Result<&'t mut [T]> {
        let len = extent.rows.len() * padded(extent.columns.len());
        tiles.grow_to(len * self.algebra.depth())?;
        self.algebra.fill(self.traits.arch, tiles, len, &mut |leaf, out| {
            self.leaves[leaf].fill(&loaded.parts[leaf], &packed[leaf], extent.clone(), out, scratch)
        })?;
        Ok(&mut tiles[..len])
    }

    fn reserve(&self, loaded: &mut FloatRows<T>, buffer: &mut TileBuffer<T>) -> Result<()> {
        loaded.parts.resize_with(self.leaves.len(), LeafRows::default);
        for (leaf, part) in self.leaves.iter().zip(&mut loaded.parts) {
            leaf.reserve(part, &mut loaded.scratch)?;
        }
        buffer.tiles.grow_to(self.traits.width * self.algebra.depth())
    }

    fn collapse(
        &self,
        loaded: &mut FloatRows<T>,
        coefficients: ArrayView2<'_, f64>,
    ) -> Option<Array2<f64>> {
        (self.traits.adds_up && coefficients.nrows() > 2 * (coefficients.ncols() + 1))
            .then(|| loaded.parts[0].lines.collapse(coefficients))
    }
}
