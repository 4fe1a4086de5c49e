//! Kernel PCA: the directions in feature space along which the rows vary most.
//!
//! ```text
//! maximise  Σ w_i ⟨v, φ(x_i) − m⟩²,   ‖v‖ = 1, and v orthogonal to the earlier directions
//! ```
//!
//! Here m is the rows' mean. With `s_i = √w_i` and `P = I − s sᵀ/‖s‖²`, each eigenpair (λ, u) of
//! `P diag(s) K diag(s) P` gives a maximum λ, at `v = Σ s_i u_i φ(x_i) / √λ`.

use ndarray::{Array1, Array2, ArrayView2, Axis, s};

use crate::base::error::ensure;
use crate::base::limits::MAX_DENSE_EIGEN_ROWS;
use crate::base::memory;
use crate::base::options::{self, Eigensolver};
use crate::base::threads::Pool;
use crate::engine::{Element, FloatTiler, Products, Rung, Tiler, Triangle};
use crate::machine::assembly::Fitted;
use crate::machine::training::Training;
use crate::model::{Head, Report};
use crate::solver::dense::check_finite;
use crate::solver::lanczos::{EigenProblem, Eigenpairs};
use crate::solver::{Goal, Stop};
use crate::{Error, Result};

/// An eigenvector errs by its residual over the gap to the next eigenvalue, so residuals are held to
/// this share of the tolerance.
const STRICTNESS: f64 = 1e-3;

/// Up to this many rows, the dense eigensolver is the quicker.
const FEW_ROWS: usize = 200;

/// The problem, with the weights summing to 1 and the kernel's values divided by `unit`. Its
/// eigenvalues are then at most about 1.
struct Pca<'a> {
    training: &'a Training<'a>,
    double: FloatTiler<f64>,
    /// s, by position among the rows.
    roots: Array1<f64>,
    unit: f64,
    wanted: EigenProblem,
}

struct Components {
    leading: Eigenpairs,
    /// Each row's mean kernel value with all the rows.
    means: Array1<f64>,
}

pub fn fit(training: &Training<'_>, pool: Pool<'_>) -> Result<Fitted> {
    let total: f64 = training.rows.iter().map(|&row| training.weights[row]).sum();
    let problem = Pca::new(training, total, pool)?;
    let Components { leading, means } = problem.solve(pool)?;
    let (asked, noise) = (problem.wanted.count, 10.0 * problem.wanted.noise);
    let count = leading.values.partition_point(|&value| value > noise);
    ensure!(
        count > 0,
        Numerical,
        "the rows do not vary in the kernel's feature space, so there is no component; check the kernel, or scale the data"
    );

    let mut report = training.outcome_report(leading.outcome);
    if count < asked {
        report.warnings.push(format!(
            "only {count} of the {asked} components are kept: along any other, the variance is lost in rounding or is negative"
        ));
    }
    if leading.least < -noise.max(1e-4 * leading.values[0]) {
        report.warnings.push(format!(
            "the kernel is not positive semi-definite: its centred matrix has an eigenvalue of {:.2e} or less, so explained variances are unreliable",
            leading.least * problem.unit * total
        ));
    }
    let variances =
        Array1::from_iter(leading.values[..count].iter().map(|value| value * problem.unit));
    let diagonal = problem.double.diagonal(&training.examples.data.pick(&training.rows)?, pool)?;
    let spread: f64 = diagonal
        .iter()
        .zip(&means)
        .zip(&problem.roots)
        .map(|((own, mean), root)| root * root * (own - mean))
        .sum();
    let sum = variances.sum() * total;
    let report = Report {
        eigenvalues: (&variances * total).to_vec(),
        explained_variance: (&variances / spread.max(variances.sum())).to_vec(),
        primal_objective: sum,
        dual_objective: sum,
        ..report
    };

    let mut coefficients = problem.coefficients(leading.vectors.slice(s![..count, ..]))?;
    for (mut column, variance) in coefficients.columns_mut().into_iter().zip(variances) {
        // The sign is that which makes the farthest training row's projection positive.
        let projections = column.iter().zip(&problem.roots).map(|(c, root)| c / (root * root));
        let farthest =
            projections.fold(0.0, |far: f64, next| if next.abs() > far.abs() { next } else { far });
        column *= farthest.signum() / variance.sqrt();
    }
    let offsets = (-means.dot(&coefficients)).to_vec();
    let expansion = training.expansion(memory::copied(&training.rows)?, coefficients, offsets)?;
    Ok(Fitted::new(expansion, Head::Projection, report))
}

impl<'a> Pca<'a> {
    fn new(training: &'a Training<'a>, total: f64, pool: Pool<'_>) -> Result<Self> {
        let Training { settings, rows, weights, .. } = training;
        let len = rows.len();
        ensure!(len > 1, InvalidData, "kernel-pca needs at least 2 rows, but there is one");
        let count = settings.get(options::COMPONENTS).unwrap_or(2.min(len - 1));
        ensure!(
            count < len,
            InvalidOption,
            "components is {count}, but {len} rows have at most {}",
            len - 1
        );
        let (goal, double) = (training.goal(len, 1.0), training.tiler::<f64>(pool)?);
        let wanted = EigenProblem {
            len,
            count,
            goal: Goal { tolerance: STRICTNESS * goal.tolerance, ..goal },
            noise: 8.0 * double.policy(Rung::Double).precision,
            seed: settings.get(options::SEED),
        };
        let roots = memory::collect(rows.iter().map(|&row| (weights[row] / total).sqrt()))?.into();
        let unit = if training.magnitude().is_normal() { training.magnitude() } else { 1.0 };
        Ok(Self { training, double, roots, unit, wanted })
    }

    /// Solves with `f32` values where they may do. Values in `f64` then measure every row's residual, and go
    /// on if need be.
    fn solve(&self, pool: Pool<'_>) -> Result<Components> {
        let wanted @ EigenProblem { len, goal, .. } = self.wanted;
        let is_dense = match self.training.settings.get(options::EIGENSOLVER) {
            Eigensolver::Auto => len <= FEW_ROWS,
            Eigensolver::Dense => true,
            Eigensolver::Iterative => false,
        };
        if is_dense {
            ensure!(
                len <= MAX_DENSE_EIGEN_ROWS,
                Limit,
                "{len} rows are too many for the dense eigensolver, whose limit is {MAX_DENSE_EIGEN_ROWS}; set eigensolver to iterative"
            );
            return self.solve_in(&self.double, wanted, None, pool);
        }
        let nothing = Array2::zeros((0, len));
        let single = self.training.tiler::<f32>(pool)?;
        let may_be_single = len > FEW_ROWS
            && single.policy(Rung::Single).is_fine_enough()
            && (1e-12..1e12).contains(&self.unit)
            && goal.tolerance > f32::EPSILON.into();
        if !may_be_single {
            return self.solve_in(&self.double, wanted, Some(nothing.view()), pool);
        }
        let rough = EigenProblem {
            goal: Goal { tolerance: 0.7 * goal.tolerance, share: 0.9, ..goal },
            // Independent errors add up as a root of their number.
            noise: f64::from(f32::EPSILON) / (len as f64).sqrt(),
            ..wanted
        };
        let single = self.solve_in(&single, rough, Some(nothing.view()), pool)?;
        let Eigenpairs { outcome, vectors, .. } = &single.leading;
        if matches!(outcome.stop, Some(Stop::Seconds | Stop::Iterations)) {
            return Ok(single);
        }
        let max_iterations = goal.max_iterations.saturating_sub(outcome.iterations);
        let exact = EigenProblem { goal: Goal { share: 0.1, max_iterations, ..goal }, ..wanted };
        let mut double = self.solve_in(&self.double, exact, Some(vectors.view()), pool)?;
        double.leading.outcome.iterations += outcome.iterations;
        Ok(double)
    }

    /// Iterates from `guess`, or without one, uses the dense eigensolver.
    fn solve_in<T: Element>(
        &self,
        tiler: &FloatTiler<T>,
        wanted: EigenProblem,
        guess: Option<ArrayView2<'_, f64>>,
        pool: Pool<'_>,
    ) -> Result<Components> {
        // The eigensolver's vectors come out of the cache's budget.
        let budget = self.training.cache_bytes.saturating_sub(wanted.bytes());
        // Vectors that are only to be checked need too few passes to repay keeping values.
        let budget = if guess.is_some_and(|guess| guess.nrows() > 0) { 0 } else { budget };
        let rows = self.training.examples.data.pick(&self.training.rows)?;
        let ranks = self.training.params.dealers;
        let mut matrix = Triangle::new(tiler, rows, budget, ranks, pool)?;
        let mut times_kernel = |coefficients: Array2<f64>| {
            let sums = matrix.times(coefficients.view(), pool)?;
            check_finite(&sums).map(|()| sums)
        };
        let means = times_kernel(
            memory::copied_matrix(self.roots.view().insert_axis(Axis(1)))?
                .mapv_into(|root| root * root),
        )?
        .remove_axis(Axis(0));
        // Only the leader runs the eigensolver, and it tells the others what to multiply.
        let next = |coefficients: Option<Array2<f64>>| ranks.leaders(coefficients);
        if !ranks.is_leader() {
            while let Some(coefficients) = next(None) {
                times_kernel(coefficients)?;
            }
        }
        let mut product = |vectors: ArrayView2<'_, f64>| {
            let coefficients = next(Some(self.coefficients(vectors)?));
            let mut sums = times_kernel(coefficients.unwrap_or_default())?;
            for mut row in sums.outer_iter_mut() {
                row.zip_mut_with(&self.roots, |sum, root| *sum *= root / self.unit);
                let mean = row.dot(&self.roots);
                row.scaled_add(-mean, &self.roots);
            }
            Ok(sums)
        };
        let leading = ranks.is_leader().then(|| {
            let leading = match guess {
                Some(guess) => wanted.by_iteration(&mut product, guess, pool)?,
                None => wanted.by_whole_matrix(&mut product, pool)?,
            };
            next(None);
            Ok::<_, Error>(leading)
        });
        let leading = ranks.leaders(leading.transpose()?).expect("the leader has solved it");
        Ok(Components { leading, means })
    }

    /// `diag(s) P u` for each of `vectors`, as rows × vectors.
    fn coefficients(&self, vectors: ArrayView2<'_, f64>) -> Result<Array2<f64>> {
        let (means, mut all) = (vectors.dot(&self.roots), memory::copied_matrix(vectors.t())?);
        for (mut row, root) in all.outer_iter_mut().zip(&self.roots) {
            row.zip_mut_with(&means, |value, mean| *value = root * (*value - mean * root));
        }
        Ok(all)
    }
}
