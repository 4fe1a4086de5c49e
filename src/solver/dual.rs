//! What the solver asks of a dual problem.

use ndarray::{Array2, ArrayView2};

use crate::Result;
use crate::base::error::ensure;
use crate::base::profile::Phase;
use crate::base::ranks::Ranks;
use crate::base::simd::Real;
use crate::base::threads::Pool;
use crate::engine::{Block, Combination, Matrix, Policy};
use crate::solver::linear::Linear;
use crate::solver::ranked::Ranked;

/// A concave quadratic to maximise. It meets the kernel only through the scores `Bᵀ K`, where the
/// coefficients B, rows × outputs, are linear in its variables. Scores are outputs × rows.
pub trait Dual: Ranked + Sized {
    /// Whether the coefficients keep their sum, so that a linear kernel's origin is of no account.
    const KEEPS_SUM: bool;

    /// The ranks that have the other variables. Whatever is said of the whole problem is about theirs too.
    fn ranks(&self) -> Ranks;

    /// B.
    fn coefficients(&self) -> Result<Array2<f64>>;

    /// Moves each variable as near to giving these coefficients as its bounds allow. A sum that must be
    /// kept is left to [`start_near`](Self::start_near).
    fn set_coefficients(&mut self, coefficients: ArrayView2<'_, f64>);

    /// About how large a coefficient can become.
    fn largest_coefficient(&self) -> f64;

    /// Measures the KKT violation, and prepares the four calls that follow.
    fn survey(&mut self, scores: ArrayView2<'_, f64>, pool: Pool<'_>) -> Result<f64>;

    /// A number for each row, of which the violation is the largest. It is negative for a row that rests at
    /// its bounds with room to spare, and errs by at most twice as much as the row's scores do.
    fn row_violations(&self) -> Result<Vec<f64>>;

    /// The mean violation of the variables that violate: about how far scores are still to move.
    fn typical_violation(&self) -> f64;

    /// The rows, rising, that are not at least `margin` away from violating.
    fn unsettled(&self, margin: f64) -> Result<Vec<usize>>;

    /// Chooses a working set of at most `size` members, and returns each member's row.
    fn choose(
        &mut self,
        size: usize,
        kernel: Option<KernelRow<'_>>,
        pool: Pool<'_>,
    ) -> Result<Vec<usize>>;

    /// Improves the working set, whose kernel values are in `block`.
    fn improve<T: Real>(
        &mut self,
        block: &mut Block<T>,
        scores: ArrayView2<'_, f64>,
        budget: Budget,
        pool: Pool<'_>,
    ) -> Result<Step>;

    /// Under a linear kernel, moves from a point that has just been surveyed to one near the optimum.
    fn approach_optimum(
        &mut self,
        scores: ArrayView2<'_, f64>,
        linear: &mut Linear<'_, '_, Self>,
    ) -> Result<()>;

    /// Removes what rounding has done to the constraints, and says whether they then hold.
    fn restore_constraints(&mut self) -> bool;

    /// If most of the variables that are not 0 are at their bounds, as `policy` has it, moves every variable
    /// to the bound that `scores` point to. It then returns the rows, rising, that are nearest the margin.
    fn snap_to_bounds(
        &mut self,
        _scores: ArrayView2<'_, f64>,
        _policy: &Policy,
    ) -> Result<Option<Vec<usize>>> {
        Ok(None)
    }

    /// The problem in which only `rows` may move.
    fn restrict(&self, rows: &[usize]) -> Result<Self>;

    fn duplicate(&self) -> Result<Self>;

    /// Takes back the variables of the problem that was [restricted](Self::restrict) to `rows`.
    fn absorb(&mut self, part: &Self, rows: &[usize]);

    /// For each variable or each row, what tells this problem from others over the same rows.
    fn definition(&self) -> impl Iterator<Item = [f64; 4]>;

    /// Every variable's value: first one for each row, and then any others likewise.
    fn values(&self) -> impl Iterator<Item = f64>;

    /// The same, to be set to a feasible point.
    fn values_mut(&mut self) -> impl Iterator<Item = &mut f64>;

    /// Moves to a feasible point near that of `other`: the same rows, with other bounds.
    fn start_near(&mut self, other: &State<Self>) -> Result<()>;

    /// Multiplies every cost by `factor`, and every variable by `stretch`, which is at most that.
    fn raise_costs(&mut self, factor: f64, stretch: f64);
}

/// Gives one row's kernel values with all rows, where that is cheap. Only one rank need name the row.
pub type KernelRow<'a> = &'a mut dyn FnMut(Option<usize>) -> Result<Vec<f64>>;

/// A feasible point, and its scores.
pub struct State<D> {
    pub dual: D,
    pub scores: Array2<f64>,
    /// The most by which each row's scores can err. It is empty if that is not followed.
    pub bounds: Vec<f64>,
    /// For one output: ‖w‖² as it has been followed since the scores were last corrected, if it has.
    pub norm_squared: Option<Estimate>,
}

/// A number, and the most by which it can err.
#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    pub value: f64,
    pub error: f64,
}

impl<D> State<D> {
    pub(super) fn new(dual: D, scores: Array2<f64>, bounds: Vec<f64>) -> Self {
        Self { dual, scores, bounds, norm_squared: None }
    }

    /// Brings the scores up to date with `change`.
    pub(super) fn apply(
        &mut self,
        matrix: &mut dyn Matrix<'_>,
        change: &Combination,
        pool: Pool<'_>,
    ) -> Result<()> {
        if change.rows.is_empty() && !matrix.is_shared() {
            return Ok(());
        }
        let bounds = Some(&mut self.bounds[..]).filter(|bounds| !bounds.is_empty());
        pool.time(Phase::Update, || matrix.add(change, self.scores.view_mut(), bounds, pool))
    }

    /// Takes the scores of `rows`, and their bounds, from a `part` that has only those.
    pub(super) fn take_scores<P>(&mut self, part: &State<P>, rows: &[usize]) {
        for (mut scores, given) in self.scores.outer_iter_mut().zip(part.scores.outer_iter()) {
            rows.iter().zip(given).for_each(|(&row, &given)| scores[row] = given);
        }
        rows.iter().zip(&part.bounds).for_each(|(&row, &given)| self.bounds[row] = given);
    }
}

impl<D: Dual> State<D> {
    /// About the largest score's size, unless it is so large that its square would overflow.
    pub fn largest_score(&self) -> Result<f64> {
        // Non-negative numbers order as the top halves of their bits do, with NaN above all.
        let top =
            self.scores.fold(0, |top: i32, score| top.max((score.abs().to_bits() >> 32) as i32));
        let largest = self.dual.ranks().max(f64::from_bits((top as u64) << 32));
        ensure!(
            largest < 1e150,
            Numerical,
            "the scores overflow; scale the data with the option `scale`, lower C, or check that the kernel is valid"
        );
        Ok(largest)
    }
}

/// How to improve a working set, and when to stop.
#[derive(Clone, Copy)]
pub struct Budget {
    pub violation: f64,
    pub iterations: u64,
    /// Each step goes this many times as far as would be best were nothing else to move.
    pub relaxation: f64,
    /// Whether the working set has all the rows that may move.
    pub is_complete: bool,
}

/// What the leader makes of a working set: each rank's new variables, and then the iterations and whether
/// anything moved.
pub(super) type Improvement<V> = (Vec<V>, (u64, bool));

/// What improving a working set did.
pub struct Step {
    pub change: Combination,
    pub iterations: u64,
    /// Whether any variable moved. Two of one row can move and leave its coefficient unchanged.
    pub moved: bool,
}

/// Both objectives at a point. They meet at the optimum.
#[derive(Clone, Copy, Debug)]
pub struct Objectives {
    pub primal: f64,
    pub dual: f64,
    /// ‖w‖², summed over the outputs.
    pub norm_squared: f64,
}

impl Objectives {
    /// These objectives, which came from inexact scores, moved apart so that they enclose the optimum.
    /// ‖w‖² can be off by the first of `errors`, and the loss by the second.
    pub(super) fn widened(self, errors: [f64; 2]) -> Self {
        let [of_norm, of_loss] = errors.map(|error| if error.is_finite() { error } else { 0.0 });
        Self {
            primal: self.primal + of_norm / 2.0 + of_loss,
            dual: self.dual - of_norm / 2.0,
            ..self
        }
    }
}

/// A constraint holds if it is off by at most this share of its terms' sizes.
pub(super) const FEASIBILITY: f64 = 1e-11;

/// `value`, between 0 and `bound`. What is within rounding of the bound must not pass for free.
pub(super) fn confine(value: f64, bound: f64) -> f64 {
    if value >= bound * (1.0 - 1e-13) { bound } else { value.max(0.0) }
}
