//! Kernel LDA (Mika et al. 1999): the directions in feature space that best tell the classes apart.
//!
//! ```text
//! maximise  αᵀMα / αᵀ(N + μI)α,   μ = regularization · trace(N) / n
//! ```
//!
//! A row is known by its kernel values with the n rows of a basis, by default all of them. M and N are
//! the scatter of those values between and within the classes. With `M = BBᵀ` and `N + μI = LLᵀ`, the
//! directions come from the eigenvectors of `(L⁻¹B)ᵀ L⁻¹B`, which has only a row for each class.
//!
//! The projections have variance 1 within the classes, and a row goes to the class whose mean is
//! nearest, allowing for the classes' sizes.

use ndarray::{Array1, Array2, Axis, s};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use crate::base::error::{bail, ensure};
use crate::base::limits::{MAX_BASIS_ROWS, MAX_COMPONENTS};
use crate::base::memory;
use crate::base::options;
use crate::base::threads::Pool;
use crate::data::Row;
use crate::data::examples::weighted_rows;
use crate::engine::{FloatTiler, Products, Rung, Tiler};
use crate::machine::assembly::Fitted;
use crate::machine::labelled::Labelled;
use crate::machine::training::Training;
use crate::model::{Centroids, Head, Report};
use crate::solver::dense::{Symmetric, check_finite, eigenpairs};
use crate::{Error, Result};

/// The rows whose kernel values are held at once.
const BATCH: usize = 512;

/// A scatter below this share of another is taken for rounding.
const NEGLIGIBLE: f64 = 1e-13;

/// The rows of a fit, as kernel values with the basis.
struct BasisValues<'a> {
    training: &'a Training<'a>,
    tiler: FloatTiler<f64>,
    class_of: &'a [usize],
    /// By training row.
    weights: &'a [f64],
    rows: Vec<usize>,
    basis: Vec<Row<'a>>,
    /// A row of weight w stands for w copies, so as a column it is multiplied by √w.
    roots: Array1<f64>,
}

/// Fits the rows that have `weights`, which is this `share` of the whole fit.
pub fn fit(
    training: &Training<'_>,
    labelled: &Labelled,
    weights: &[f64],
    share: f64,
    pool: Pool<'_>,
) -> Result<Fitted> {
    let (settings, classes) = (training.settings, labelled.classes.len());
    ensure!(
        classes <= MAX_COMPONENTS,
        Limit,
        "{classes} classes are too many for kernel-lda, whose limit is {MAX_COMPONENTS}"
    );
    let asked = settings.get(options::COMPONENTS);
    if let Some(asked) = asked.filter(|&asked| asked >= classes) {
        bail!(
            InvalidOption,
            "components is {asked}, but {classes} classes have at most {}",
            classes - 1
        );
    }
    let rows = weighted_rows(weights)?;
    let basis = choose_basis(training, &rows)?;
    let features = BasisValues {
        training,
        tiler: training.tiler(pool)?,
        class_of: &labelled.class_of,
        weights,
        roots: basis.iter().map(|&row| weights[row].sqrt()).collect(),
        basis: training.examples.data.pick(&basis)?,
        rows,
    };

    let mut sizes = Array1::zeros(classes);
    features.rows.iter().for_each(|&row| sizes[labelled.class_of[row]] += weights[row]);
    let total: f64 = sizes.sum();
    let means = features.class_means(&sizes, pool)?;
    // The sums and products below each make a matrix of that size.
    let expect_copies = || memory::expect::<f64>(4 * means.len());
    expect_copies()?;
    let mean = sizes.dot(&means) / total;
    let apart = &means - &mean;
    let mut between = (&apart * &features.roots).reversed_axes() * sizes.sqrt();
    let between_trace = between.pow2().sum();

    let mut within = features.scatter(&means, 0.7 * share, pool)?;
    let mut trace: f64 = within.diagonal().map(|entry| *entry).sum();
    check_finite(&[trace, between_trace])?;
    let size = total * (&mean * &features.roots).pow2().sum();
    ensure!(
        between_trace > size * (8.0 * features.tiler.policy(Rung::Double).precision).powi(2),
        Numerical,
        "the classes have the same mean in the kernel's feature space, so no direction separates them; try another kernel"
    );
    let mut warnings = Vec::new();
    if trace <= NEGLIGIBLE * between_trace {
        warnings.push("the scatter within the classes is singular, as each class's rows are all alike; only the distances between the classes are used".to_owned());
        trace = between_trace;
    }
    let regularization = settings.get(options::REGULARIZATION);
    let ridge = regularization * trace / features.roots.pow2().sum();
    within.diagonal().for_each(|entry| *entry += ridge);
    let Some(factor) = within.factor(0.3 * share, pool)? else {
        bail!(
            Numerical,
            "the scatter within the classes is singular, and a regularization of {regularization:e} is too little to mend that; raise it"
        );
    };

    expect_copies()?;
    factor.forward(&mut between, pool)?;
    let (mut ratios, mixtures) = eigenpairs(between.t().dot(&between).view())?;
    let (all, found) = (
        ratios.iter().sum::<f64>(),
        ratios.partition_point(|&ratio| ratio > NEGLIGIBLE * ratios[0]),
    );
    let count = found.min(asked.unwrap_or(classes - 1));
    ensure!(
        count > 0,
        Numerical,
        "a regularization of {regularization:e} leaves no direction; lower it"
    );
    if let Some(asked) = asked.filter(|&asked| count < asked) {
        warnings.push(format!(
            "only {count} of the {asked} components are kept, as the classes' means differ along no other"
        ));
    }
    ratios.truncate(count);
    let mut coefficients = between.dot(&mixtures.slice(s![..count, ..]).t());
    factor.backward(&mut coefficients, pool)?;
    for (mut column, ratio) in coefficients.columns_mut().into_iter().zip(&ratios) {
        column *= &features.roots;
        // The sign is that which makes the farthest class's mean positive.
        let farthest = apart
            .dot(&column)
            .fold(0.0, |far: f64, &next| if next.abs() > far.abs() { next } else { far });
        column *= farthest.signum() * (total / ratio).sqrt();
    }

    let head = Head::Nearest(Centroids::new(apart.dot(&coefficients), &(sizes / total)));
    let offsets = (-mean.dot(&coefficients)).to_vec();
    let sum = ratios.iter().sum();
    let report = Report {
        converged: true,
        primal_objective: sum,
        dual_objective: sum,
        explained_variance: ratios.iter().map(|ratio| ratio / all.max(sum)).collect(),
        eigenvalues: ratios,
        warnings,
        ..Report::default()
    };
    Ok(Fitted::new(training.expansion(basis, coefficients, offsets)?, head, report))
}

/// All of `rows`, or as many as the option `basis` allows, at random.
fn choose_basis(training: &Training<'_>, rows: &[usize]) -> Result<Vec<usize>> {
    let len = training.settings.get(options::BASIS).unwrap_or(rows.len()).min(rows.len());
    ensure!(len <= MAX_BASIS_ROWS, Limit, "{}", too_large(len));
    let (mut all, mut rng) =
        (memory::copied(rows)?, ChaCha8Rng::seed_from_u64(training.settings.get(options::SEED)));
    let mut basis = all.partial_shuffle(&mut rng, len).0.to_vec();
    basis.sort_unstable();
    Ok(basis)
}

fn too_large(len: usize) -> String {
    format!(
        "kernel-lda over {len} rows needs {:.0} MB of memory for its scatter matrix, which is too much; set the option basis to fewer rows, such as {}, for a low-rank basis (its limit is {MAX_BASIS_ROWS})",
        4.0 * (len as f64).powi(2) / f64::from(1 << 20),
        (len / 4).clamp(1, 2000)
    )
}

impl BasisValues<'_> {
    /// Classes × basis, given the classes' total weights.
    fn class_means(&self, sizes: &Array1<f64>, pool: Pool<'_>) -> Result<Array2<f64>> {
        let data = self.training.examples.data;
        let mut shares = memory::zeros(self.rows.len(), sizes.len())?;
        for (position, &row) in self.rows.iter().enumerate() {
            shares[(position, self.class_of[row])] = self.weights[row] / sizes[self.class_of[row]];
        }
        self.tiler.product(
            (&data.pick(&self.rows)?, shares.view().into()),
            &self.basis,
            false,
            pool,
        )
    }

    /// N, about the classes' `means`. Finding it is this `share` of the fit.
    fn scatter(&self, means: &Array2<f64>, share: f64, pool: Pool<'_>) -> Result<Symmetric> {
        let data = self.training.examples.data;
        let len = self.basis.len();
        let mut scatter = Symmetric::zeros(len).map_err(|_| Error::Limit(too_large(len)))?;
        for rows in self.rows.chunks(BATCH) {
            let mut values = self.tiler.matrix(&data.pick(rows)?, &self.basis, pool)?;
            for (mut values, &row) in values.axis_iter_mut(Axis(0)).zip(rows) {
                values -= &means.row(self.class_of[row]);
                values *= &(&self.roots * self.weights[row].sqrt());
            }
            scatter.add_squares(values.view(), pool)?;
            pool.monitor().advance(share * rows.len() as f64 / self.rows.len() as f64);
        }
        Ok(scatter)
    }
}
