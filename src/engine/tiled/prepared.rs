//! A tiler together with its rows, and what all of a fit's problems share of them.

use std::sync::{Arc, Mutex, OnceLock};

use ndarray::Array2;

use crate::Result;
use crate::base::memory;
use crate::base::ranks::Ranks;
use crate::base::threads::{Pool, once};
use crate::engine::bound::RowError;
use crate::engine::peers::{FOREIGN, Peers};
use crate::engine::policy::{Policy, Rung};
use crate::engine::reference::{Reference, Store};
use crate::engine::tiled::classes::SharedClasses;
use crate::engine::tiled::product::Products;
use crate::engine::tiled::tiler::Tiler;
use crate::engine::weights::Frame;

pub struct Tiled<'a, K: Tiler> {
    pub(super) tiler: Arc<K>,
    pub(super) store: &'a dyn Store,
    pub(super) peers: Option<Peers>,
    pub(super) policy: Policy,
    /// If the kernel is the linear one, the frame in which its functions have weights in `f64`.
    pub(super) linear: Option<Frame>,
    /// The values in the reference data.
    pub(super) entries: usize,
    /// Whether the rows have strings. Its tiler then knows only the substrings of this rank's.
    pub(super) has_strings: bool,
    /// What the pairs of classes that are being solved share.
    pub(super) classes: Mutex<Option<Arc<SharedClasses<K>>>>,
    /// The reference rows.
    all: Vec<usize>,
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
            peers: Peers::of(reference.data, policy.rung < Rung::Double)?,
            policy,
            linear: (reference.kernel.is_linear() && policy.rung == Rung::Double)
                .then(|| Frame::new(reference.statistics, reference.scaling))
                .transpose()?,
            entries: reference.data.ranks().count(reference.data.entries()),
            has_strings: reference.data.has_strings(),
            all: memory::copied(reference.rows)?,
            classes: Mutex::default(),
            errors: OnceLock::new(),
            shared: OnceLock::new(),
        })
    }

    /// The ranks that hold the rows.
    pub(super) fn ranks(&self) -> Ranks {
        self.peers.as_ref().map_or(Ranks::ALONE, |peers| peers.ranks)
    }

    /// The errors of some `rows` of a `store`. A solver asks for those of reference rows again and again.
    pub(super) fn errors(
        &self,
        store: &dyn Store,
        rows: &[usize],
        pool: Pool<'_>,
    ) -> Result<Vec<RowError>> {
        let all = &self.all;
        let by_row = once(&self.errors, || {
            let mut by_row =
                memory::filled(RowError::default(), all.last().map_or(0, |last| last + 1))?;
            all.iter()
                .zip(self.tiler.errors(self.store, all, pool)?)
                .for_each(|(&row, error)| by_row[row] = error);
            Ok(by_row)
        })?;
        let foreign = memory::collect(rows.iter().copied().filter(|&row| row >= FOREIGN))?;
        let mut foreign = self.tiler.errors(store, &foreign, pool)?.into_iter();
        let error = |&row: &usize| by_row.get(row).copied().or_else(|| foreign.next());
        memory::collect(rows.iter().map(error).map(Option::unwrap_or_default))
    }

    /// The reference rows and their values, if a problem over `len` of them should share those.
    pub(super) fn shared(
        &self,
        len: usize,
        pool: Pool<'_>,
    ) -> Result<Option<SharedValues<'_, K::Real>>> {
        let all = &self.all[..];
        if len >= all.len() || all.len() > self.policy.shared_rows {
            return Ok(None);
        }
        let rows = || self.store.pick(all);
        Ok(Some((all, once(&self.shared, || self.tiler.matrix(&rows()?, &rows()?, pool))?)))
    }
}
