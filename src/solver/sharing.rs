//! What the solver's ranks exchange.
//!
//! During a solve, a rank has the variables and scores of its own rows only. Each round it nominates its
//! share of the working set, the leader solves their small problem, and every rank applies the change to
//! its own scores. Between solves all ranks have the whole state, so that machines need not know of ranks.

use ndarray::{Array2, ArrayView2, Axis};

use crate::Result;
use crate::base::memory;
use crate::base::profile::Phase;
use crate::base::ranks::Ranks;
use crate::base::simd::Real;
use crate::base::threads::Pool;
use crate::data::store::Store;
use crate::kernel::gram::Gram;
use crate::solver::selection::columns_of;
use crate::solver::{Change, Dual, Effort, State, Step};

/// A rank with any rows nominates at least this many, so that its worst violators are among them.
const LEAST_NOMINEES: usize = 8;

/// Which rank has each of a problem's rows.
#[derive(Clone)]
pub struct Shares {
    pub ranks: Ranks,
    /// By rank: its rows' positions in the problem, rising.
    positions: Vec<Vec<usize>>,
}

impl Shares {
    /// Those of a problem over `rows` of `store`, unless there is only one rank.
    pub fn of(store: &Store<'_>, rows: &[usize]) -> Option<Self> {
        (!store.ranks.is_alone()).then(|| {
            let mut positions = vec![Vec::new(); store.ranks.size()];
            (0..rows.len()).for_each(|at| positions[store.owner(rows[at])].push(at));
            Self { ranks: store.ranks, positions }
        })
    }

    /// The problem's positions in the order of its matrix, which has each rank's rows together.
    pub fn order(&self) -> Vec<usize> {
        self.positions.concat()
    }

    pub fn own_scores(&self, scores: ArrayView2<'_, f64>) -> Array2<f64> {
        columns_of(scores, &self.positions[self.ranks.rank()])
    }

    pub fn own_dual<D: Dual>(&self, dual: &D) -> D {
        dual.restrict(&self.positions[self.ranks.rank()])
    }

    /// The whole problem's scores, from each rank's `own`.
    pub fn all_scores(&self, own: Array2<f64>) -> Result<Array2<f64>> {
        interleave(&self.ranks.gather(own)?, &self.positions)
    }

    /// Gives `whole` the variables of each rank's `own`.
    pub fn absorb<D: Dual>(&self, whole: &mut D, own: D) -> Result<()> {
        let parts = self.ranks.gather(own)?;
        parts.iter().zip(&self.positions).for_each(|(part, rows)| whole.absorb(part, rows));
        Ok(())
    }
}

/// The positions in `gram` of each rank's `rows`, which count among its own.
pub fn all_positions<T: Real>(gram: &Gram<'_, T>, rows: &[usize]) -> Result<Vec<usize>> {
    let own = Vec::from_iter(rows.iter().map(|row| gram.own().start + row));
    Ok(gram.ranks().gather(own)?.concat())
}

/// The change to all of `gram`'s rows, from each rank's change to its own.
pub fn whole_change<T: Real>(gram: &Gram<'_, T>, mut own: Change) -> Result<Change> {
    own.rows.iter_mut().for_each(|row| *row += gram.own().start);
    gram.ranks().reduce(own, |mut change, more| {
        change.rows.extend(more.rows);
        change.amounts.append(Axis(0), more.amounts.view()).expect("all have the same outputs");
        change
    })
}

/// One round's choice and improvement of a working set of about `size`, from all ranks' rows.
pub fn step_together<T: Real, D: Dual>(
    gram: &mut Gram<'_, T>,
    state: &mut State<D>,
    size: usize,
    effort: Effort,
    is_costly: bool,
    pool: Pool<'_>,
) -> Result<Step> {
    let (ranks, own) = (gram.ranks(), gram.own());
    let quota = (size * own.len()).div_ceil(gram.len()).max(LEAST_NOMINEES);
    let rows = pool.time(Phase::Choose, || state.dual.choose(quota, None, pool))?;
    let positions = Array2::from_shape_fn((1, rows.len()), |(_, at)| own.start + rows[at]);
    let nominees =
        (state.dual.working_problem(), columns_of(state.scores.view(), &rows), positions);
    let (parts, scores, positions): (Vec<D>, Vec<_>, Vec<_>) =
        ranks.gather(nominees)?.into_iter().collect();
    let (mut joined, places) = D::join(&parts);
    let (positions, _) = interleave(&positions, &places)?.into_raw_vec_and_offset();

    let block = pool.time(Phase::Block, || gram.leaders_block(&positions, is_costly, pool))?;
    // Processors round differently, so one rank's result has to stand for all.
    let improve = || {
        joined.choose(positions.len(), None, pool)?;
        let step = joined.improve(block, interleave(&scores, &places)?.view(), effort);
        Ok((joined, step))
    };
    let (joined, step) = pool.time(Phase::Improve, || ranks.decide(improve))?;
    state.dual.accept(&joined.restrict(&places[ranks.rank()]));

    // In regression, two members can be one row.
    let mut rows = Vec::from_iter(step.change.rows.iter().map(|&member| positions[member]));
    rows.sort_unstable();
    rows.dedup();
    let mut amounts = Array2::zeros((rows.len(), step.change.amounts.ncols()));
    for (&member, amount) in step.change.rows.iter().zip(step.change.amounts.outer_iter()) {
        let at = rows.partition_point(|&row| row < positions[member]);
        amounts.row_mut(at).scaled_add(1.0, &amount);
    }
    Ok(Step { change: Change { rows, amounts }, ..step })
}

/// One matrix, in which the columns of each of `parts` go to its `places`.
pub fn interleave<T: Copy + Default>(
    parts: &[Array2<T>],
    places: &[Vec<usize>],
) -> Result<Array2<T>> {
    let mut whole = memory::zeros(parts[0].nrows(), places.iter().map(Vec::len).sum())?;
    for (part, places) in parts.iter().zip(places) {
        for (mut line, given) in whole.outer_iter_mut().zip(part.outer_iter()) {
            places.iter().zip(given).for_each(|(&place, &value)| line[place] = value);
        }
    }
    Ok(whole)
}
