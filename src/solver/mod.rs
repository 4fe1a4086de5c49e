//! The dual solver.
//!
//! There is one algorithm. Each round chooses a few hundred rows that violate the optimality
//! conditions, solves their small problem loosely, and then updates every row's scores at once
//! ([`descent`]). Two kinds of [`Dual`] plug into it: [`Paired`], whose variables move in pairs to keep
//! their sum, and [`Joint`], whose variables move a row at a time. [`Solver`] chooses the precision
//! of the kernel's values, and checks in `f64` that it did no harm. Several ranks can run it together,
//! each on its own rows ([`sharing`]).
//!
//! The machines that are not SVMs have solvers of their own: [`lanczos`], [`dense`] and [`band`].

pub mod band;
mod certify;
pub mod dense;
mod descent;
mod joint;
mod journal;
pub mod lanczos;
mod newton;
mod paired;
mod row_step;
mod selection;
mod sharing;
mod smo;
mod sweeps;

use ndarray::{Array2, ArrayView2};
use serde::{Deserialize, Serialize};

pub use certify::{Goal, Outcome, Solver, Stop};
pub use joint::{Joint, Loss};
pub use paired::{Paired, Variable};

use crate::Result;
use crate::base::ranks::{Ranks, Wire};
use crate::base::simd::Real;
use crate::base::threads::Pool;
use crate::kernel::gram::Block;

/// A concave quadratic to maximise. It meets the kernel only through the scores `Bᵀ K`, where the
/// coefficients B, rows × outputs, are linear in its variables. Scores are outputs × rows.
pub trait Dual: Clone + Wire {
    /// B.
    fn coefficients(&self) -> Array2<f64>;

    /// Moves each variable as near to giving these coefficients as its bounds allow. A sum that must be
    /// kept is left to [`start_near`](Self::start_near).
    fn set_coefficients(&mut self, coefficients: ArrayView2<'_, f64>);

    /// About how large a coefficient can become.
    fn largest_coefficient(&self) -> f64;

    /// Measures the KKT violation over the rows of all `ranks`, and prepares
    /// [`unsettled`](Self::unsettled) and [`choose`](Self::choose).
    fn survey(&mut self, scores: ArrayView2<'_, f64>, ranks: Ranks, pool: Pool<'_>) -> Result<f64>;

    /// The mean violation of the variables that violate: about how far scores are still to move.
    fn typical_violation(&self) -> f64;

    /// The rows, rising, that are not at least `margin` away from violating.
    fn unsettled(&self, margin: f64) -> Vec<usize>;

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
        effort: Effort,
    ) -> Step;

    /// The problem in which only `rows` may move.
    fn restrict(&self, rows: &[usize]) -> Self;

    /// Takes back the variables of the problem that was [restricted](Self::restrict) to `rows`.
    fn absorb(&mut self, part: &Self, rows: &[usize]);

    /// The problem in which only the working set may move, with a row for each member.
    fn working_problem(&self) -> Self;

    /// Takes back the variables of the [working problem](Self::working_problem).
    fn accept(&mut self, working: &Self);

    /// One problem from several working problems, and where the rows of each are in it.
    fn join(parts: &[Self]) -> (Self, Vec<Vec<usize>>);

    /// A number that tells this problem from others over the same rows, at whatever point it is.
    fn digest(&self) -> u64;

    /// Every variable's value.
    fn values(&self) -> impl Iterator<Item = f64>;

    /// The same, to be set to a feasible point.
    fn values_mut(&mut self) -> impl Iterator<Item = &mut f64>;

    /// Moves to a feasible point near that of `other`: the same rows, with other bounds.
    fn start_near(&mut self, other: &State<Self>);

    /// Multiplies every cost by `factor`, and every variable by `stretch`, which is at most that.
    fn raise_costs(&mut self, factor: f64, stretch: f64);
}

/// Gives one row's kernel values with all rows, where that is cheap.
pub type KernelRow<'a> = &'a mut dyn FnMut(usize) -> Result<Vec<f64>>;

/// A feasible point, and its scores.
#[derive(Clone)]
pub struct State<D> {
    pub dual: D,
    pub scores: Array2<f64>,
}

/// How to improve a working set, and when to stop.
#[derive(Clone, Copy)]
pub struct Effort {
    pub violation: f64,
    pub iterations: u64,
    /// Each step goes this many times as far as would be best were nothing else to move.
    pub relaxation: f64,
    pub arch: pulp::Arch,
}

/// What improving a working set did.
#[derive(Serialize, Deserialize)]
pub struct Step {
    pub change: Change,
    pub iterations: u64,
    /// Whether any variable moved. Two of one row can move and leave its coefficient unchanged.
    pub moved: bool,
}

/// The rows whose coefficients changed, and by how much.
#[derive(Serialize, Deserialize)]
pub struct Change {
    pub rows: Vec<usize>,
    pub amounts: Array2<f64>,
}

impl Change {
    /// The non-zero rows of `amounts`, whose row `i` is about row `row_of(i)`.
    pub fn non_zero(amounts: ArrayView2<'_, f64>, row_of: impl Fn(usize) -> usize) -> Self {
        let (mut rows, mut kept) = (Vec::new(), Vec::new());
        for (i, amounts) in
            amounts.outer_iter().enumerate().filter(|(_, row)| row.iter().any(|&x| x != 0.0))
        {
            rows.push(row_of(i));
            kept.extend(amounts);
        }
        let amounts = Array2::from_shape_vec((rows.len(), amounts.ncols()), kept)
            .expect("whole rows were kept");
        Self { rows, amounts }
    }
}

/// Both objectives at a point. They meet at the optimum.
#[derive(Clone, Copy, Debug)]
pub struct Objectives {
    pub primal: f64,
    pub dual: f64,
    /// ‖w‖², summed over the outputs.
    pub norm_squared: f64,
}

/// `value`, between 0 and `bound`. What is within rounding of the bound must not pass for free.
fn confine(value: f64, bound: f64) -> f64 {
    if value >= bound * (1.0 - 1e-13) { bound } else { value.max(0.0) }
}
