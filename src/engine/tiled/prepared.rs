//! A tiler together with its rows, and what all of a fit's problems share of them.

use std::sync::{Arc, Mutex, OnceLock};

use ndarray::Array2;

use crate::Result;
use crate::base::memory;
use crate::base::threads::{Pool, once};
use crate::engine::bound::RowError;
use crate::engine::policy::{Policy, Rung};
use crate::engine::reference::{Reference, Store};
use crate::engine::tiled::classes::SharedClasses;
use crate::engine::tiled::product::Products;
use crate::engine::tiled::tiler::Tiler;
use crate::engine::weights::Frame;

pub struct Tiled<'a, K: Tiler> {
    pub(super) tiler: Arc<K>,
    pub(super) store: &'a dyn Store,
    pub(super) policy: Policy,
    /// If the kernel is the linear one, the frame in which its functions have weights in `f64`.
    pub(super) linear: Option<Frame>,
    /// The values in the reference data.
    pub(super) entries: usize,
    /// What the pairs of classes that are being solved share.
    pub(super) classes: Mutex<Option<Arc<SharedClasses<K>>>>,
    /// The reference rows, if the store has no others.
    all: Option<Vec<usize>>,
    /// Their errors, by row.
    errors: OnceLock<Vec<RowError>>,
    /// The values among them, if they are few.
    shared: OnceLock<Array2<K::Real>>,
}

/// Some rows, rising, and the values among them.
type SharedValues<'a, T> = (&'a [usize], &'a Array2<T>);

impl<'a, K: Tiler> Tiled<'a, K> {
    pub fn new(
        tiler: K,
        policy: Policy,
        reference: Reference<'_>,
        store: &'a dyn Store,
    ) -> Result<Self> {
        Ok(Self {
            tiler: tiler.into(),
            store,
            policy,
            linear: (reference.kernel.is_linear() && policy.rung == Rung::Double)
                .then(|| Frame::new(reference.statistics, reference.scaling))
                .transpose()?,
            entries: reference.data.entries(),
            all: store
                .is_whole()
                .then(|| memory::collect(reference.rows.iter().copied()))
                .transpose()?,
            classes: Mutex::default(),
            errors: OnceLock::new(),
            shared: OnceLock::new(),
        })
    }

    /// The errors of some reference `rows`, which a solver asks for again and again.
    pub(super) fn errors(&self, rows: &[usize], pool: Pool<'_>) -> Result<Vec<RowError>> {
        let Some(all) = &self.all else {
            return self.tiler.errors(self.store, rows, pool);
        };
        let by_row = once(&self.errors, || {
            let mut by_row =
                memory::filled(RowError::default(), all.last().map_or(0, |last| last + 1))?;
            all.iter()
                .zip(self.tiler.errors(self.store, all, pool)?)
                .for_each(|(&row, error)| by_row[row] = error);
            Ok(by_row)
        })?;
        memory::collect(rows.iter().map(|&row| by_row[row]))
    }

    /// The reference rows and their values, if a problem over `len` of them should share those.
    pub(super) fn shared(
        &self,
        len: usize,
        pool: Pool<'_>,
    ) -> Result<Option<SharedValues<'_, K::Real>>> {
        let is_worth = |all: &&[usize]| len < all.len() && all.len() <= self.policy.shared_rows;
        let Some(all) = self.all.as_deref().filter(is_worth) else { return Ok(None) };
        let rows = || self.store.pick(all);
        Ok(Some((all, once(&self.shared, || self.tiler.matrix(&rows()?, &rows()?, pool))?)))
    }
}
