//! Which engines suit a kernel and its rows, cheapest first.

use std::sync::Arc;

use crate::Result;
use crate::base::ranks::Partition;
use crate::base::threads::Pool;
use crate::data::Data;
use crate::data::examples::weighted_rows;
use crate::data::scaling::Scaling;
use crate::data::statistics::Statistics;
use crate::engine::bound::Envelope;
use crate::engine::compact::LinearRows;
use crate::engine::float::FloatTiler;
use crate::engine::gpu;
use crate::engine::integer::{Dithered, Lattice};
use crate::engine::merged::{Merged, originals};
use crate::engine::plain::PlainEngine;
use crate::engine::policy::{Overrides, Rung};
use crate::engine::reference::{Reference, Store};
use crate::engine::seam::Engine;
use crate::engine::tiled::{Products, Tiled, Tiler};
use crate::engine::values::{Inspection, inspect};
use crate::kernel::Kernel;

/// A new engine is compared with the plain formula on the pairs of this many rows with as many others.
const CHECKED_ROWS: usize = 2;

/// The engines of one fit.
pub struct Ladder<'a> {
    /// At most one below `f64`, and then those above.
    pub engines: Vec<Box<dyn Engine + 'a>>,
    /// The rows for the solvers of a linear kernel.
    pub linear: Option<LinearRows<'a>>,
    pub inspection: Inspection,
    /// Where the rows lie, if other ranks hold some. All ranks then have the same rungs and policies.
    pub partition: Partition,
}

/// What decides a fit's engines, beside its rows.
#[derive(Clone, Copy)]
pub struct Recipe<'a> {
    pub kernel: &'a Kernel,
    pub scaling: &'a Scaling,
    pub statistics: &'a Statistics,
    /// Every row's weight. The engines are for those whose weight is not 0.
    pub weights: &'a [f64],
    pub overrides: Overrides,
}

impl<'a> Ladder<'a> {
    pub fn of(data: &'a Data<'a>, recipe: Recipe<'_>, pool: Pool<'_>) -> Result<Self> {
        let Recipe { kernel, scaling, statistics, weights, overrides } = recipe;
        let reference =
            Reference { kernel, data, rows: &weighted_rows(weights)?, statistics, scaling };
        Self::new(reference, data, overrides, pool)
    }

    pub fn new(
        reference: Reference<'_>,
        store: &'a dyn Store,
        overrides: Overrides,
        pool: Pool<'_>,
    ) -> Result<Self> {
        let double = FloatTiler::<f64>::new(reference, pool)?;
        let partition = reference.data.partition();
        let mut inspection = partition.ranks.agree(inspect(&double, reference, pool))?;
        inspection.magnitude = partition.ranks.max(inspection.magnitude);
        let (rows, policy) =
            (reference.statistics.rows, double.policy(Rung::Double).with(overrides));
        let gpu = (overrides.lowest == Rung::Gpu)
            .then(|| gpu::engine(reference, store, overrides, pool))
            .transpose()?;
        let is_large = |least: usize| gpu.is_none() && rows > least;
        let linear =
            if is_large(policy.linear.rows) { LinearRows::new(reference, store)? } else { None };
        let mut engines = Vec::new();
        if is_large(policy.small_rows) {
            let purpose = if linear.is_some() { Purpose::Standby } else { Purpose::Fitting };
            engines.extend(cheapest(reference, store, overrides, purpose, pool)?);
        }
        engines.extend(checked(double, Rung::Double, reference, store, overrides, pool)?);
        engines.push(Box::new(PlainEngine::new(reference, store, overrides)?));
        let has_values = !reference.kernel.is_external() && !reference.kernel.has_callbacks();
        if has_values
            && linear.is_none()
            && partition.ranks.is_alone()
            && rows >= policy.merged_rows
            && let Some(originals) = originals(reference, pool)?.map(Arc::new)
        {
            let merged = |engine| Box::new(Merged { engine, originals: originals.clone() }) as _;
            engines = engines.into_iter().map(merged).collect();
        }
        // Merging would bring every row's scores to the processor in every round.
        engines.splice(..0, gpu);
        Ok(Self { engines, linear, inspection, partition })
    }

    /// The cheapest engine whose values are `f64`.
    pub fn double(&self) -> &dyn Engine {
        let is_double = |engine: &&dyn Engine| engine.policy().rung >= Rung::Double;
        self.engines.iter().map(|engine| &**engine).find(is_double).unwrap_or(self.plain())
    }

    pub fn plain(&self) -> &dyn Engine {
        &*self.engines[self.engines.len() - 1]
    }
}

/// One engine for a model's support vectors, if it suits them. Any processor's `rung` below `f64` asks for
/// the cheapest, which may depend on whether the model `has_norm`: a bound on its functions' norms.
pub fn engine<'a>(
    rung: Rung,
    has_norm: bool,
    reference: Reference<'a>,
    overrides: Overrides,
    pool: Pool<'_>,
) -> Result<Option<Box<dyn Engine + 'a>>> {
    let store = reference.data;
    match rung {
        Rung::Gpu => gpu::engine(reference, store, overrides, pool).map(Some),
        Rung::Integer | Rung::Dithered | Rung::Single => {
            cheapest(reference, store, overrides, Purpose::Scoring { has_norm }, pool)
        }
        Rung::Double => checked(
            FloatTiler::<f64>::new(reference, pool)?,
            rung,
            reference,
            store,
            overrides,
            pool,
        ),
        Rung::Plain => Ok(Some(Box::new(PlainEngine::new(reference, store, overrides)?))),
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Fitting,
    /// Fitting what the linear solvers leave, which is too seldom to prepare any rows for.
    Standby,
    Scoring {
        has_norm: bool,
    },
}

/// The cheapest engine below `f64` that suits.
fn cheapest<'a>(
    reference: Reference<'_>,
    store: &'a dyn Store,
    overrides: Overrides,
    purpose: Purpose,
    pool: Pool<'_>,
) -> Result<Option<Box<dyn Engine + 'a>>> {
    // Values that the caller computes cost the same in any precision.
    if overrides.lowest > Rung::Single || reference.kernel.is_external() {
        return Ok(None);
    }
    let mut single = FloatTiler::<f32>::new(reference, pool)?;
    let ranks = reference.data.ranks();
    let policy = ranks.leaders(single.policy(Rung::Single)).with(overrides);
    if overrides.lowest == Rung::Integer
        && reference.statistics.rows > policy.small_rows
        && let Some(lattice) = Lattice::common(ranks, Lattice::find(reference, policy.cost, pool)?)
    {
        return checked(lattice, Rung::Integer, reference, store, overrides, pool);
    }
    if !policy.is_fine_enough() || ranks.any(single.aligns_strings()) {
        return Ok(None);
    }
    let may_displace = match purpose {
        Purpose::Fitting => ranks.count(reference.rows.len()) >= policy.dithered_rows,
        Purpose::Standby => false,
        Purpose::Scoring { has_norm } => has_norm && reference.rows.len() > policy.small_rows,
    };
    if overrides.lowest <= Rung::Dithered
        && may_displace
        && let found = Dithered::find(reference, policy.cost, pool)?
        && ranks.all(found.is_some())
        && let Some(dithered) = found
    {
        return checked(dithered, Rung::Dithered, reference, store, overrides, pool);
    }
    if purpose == Purpose::Fitting {
        single.keep_ready(reference.data, pool)?;
    }
    checked(single, Rung::Single, reference, store, overrides, pool)
}

/// The engine of `tiler`, unless a few of its values are further from the plain formula's than it
/// declares. No bound on rounding would show a mistake in how it prepares the rows.
fn checked<'a, K: Tiler>(
    tiler: K,
    rung: Rung,
    reference: Reference<'_>,
    store: &'a dyn Store,
    overrides: Overrides,
    pool: Pool<'_>,
) -> Result<Option<Box<dyn Engine + 'a>>> {
    if rung < overrides.lowest {
        return Ok(None);
    }
    let (ranks, rows, mut is_wrong) =
        (reference.data.ranks(), reference.spread(2 * CHECKED_ROWS), false);
    let (left, right) = rows.split_at(rows.len() / 2);
    if !left.is_empty() && !reference.kernel.is_external() {
        let (values, truths) =
            (tiler.matrix(left, right, pool)?, reference.plain().values(left, right)?);
        let mut loaded = K::Loaded::default();
        tiler.load(&rows, &mut loaded)?;
        is_wrong = values.indexed_iter().any(|((i, j), &value)| {
            let ([a, b], value) =
                ([i, left.len() + j].map(|row| tiler.error(&loaded, row)), value.into());
            let envelope = match tiler.traits().envelope {
                Envelope::Value | Envelope::SignedValue => value.abs(),
                Envelope::Magnitudes => a.magnitude * b.magnitude,
            };
            let [of_a, of_b] = [i, left.len() + j].map(|row| tiler.displacement(&loaded, row));
            let bound = (a.share() + b.share()) * (envelope + tiler.traits().cushion)
                + (of_a.distance * of_b.magnitude + of_b.distance * of_a.magnitude)
                + f64::from(f32::MIN_POSITIVE).sqrt();
            value.is_finite() && (value - truths[(i, j)].0).abs() > bound
        });
        // A caller's features may differ from one call to the next.
        let is_ours = !reference.kernel.has_callbacks();
        debug_assert!(!(is_wrong && is_ours), "{rung:?} gives {values:?} for {truths:?}");
    }
    if ranks.any(is_wrong) {
        return Ok(None);
    }
    let policy = ranks.leaders(tiler.policy(rung)).with(overrides);
    Ok(Some(Box::new(Tiled::new(tiler, policy, reference, store)?)))
}
