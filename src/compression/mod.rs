//! Compression: a model with fewer support vectors, whose scores are nearly the same.
//!
//! With y the model's own scores on some rows, and K the kernel between those and its support vectors, it
//! looks for the few columns S that make `‖y − K_S β − b‖²` least. They are chosen greedily on a sample of the
//! rows ([`pursuit`]), and β and b are then fitted to many more ([`regression`]).

mod pursuit;
mod regression;
mod scores;

use ndarray::Array2;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::base::error::ensure;
use crate::base::progress::Observer;
use crate::base::threads::Pool;
use crate::base::{memory, options};
use crate::engine::{Expansion, FloatTiler, Reference, pairs};
use crate::kernel::input::Input;
use crate::model::{Centring, Head, Parts, Precision, Report};
use crate::{Data, Model, Result};
use regression::{Constraint, Design, Regression};
use scores::ModelScores;

/// How many things of some kind serve to find each kept vector, and the fewest that are worth limiting.
struct SampleSize {
    per_vector: usize,
    at_least: usize,
}

/// The support vectors to choose among. The best of several is nearly as good as the best of all.
const CANDIDATES: SampleSize = SampleSize { per_vector: 6, at_least: 4096 };

/// The rows by which they are chosen. With fewer, the choice fits those rows and no others.
const CHOOSING_ROWS: SampleSize = SampleSize { per_vector: 8, at_least: 4096 };

/// The rows to which coefficients are fitted. Further rows would lower the squared error by under 1%.
const FITTING_ROWS: SampleSize = SampleSize { per_vector: 128, at_least: 1 << 16 };

/// With fewer rows than this for each kept vector, the error on them says little about new rows.
const FEWEST_ROWS_PER_VECTOR: usize = 3;

/// A pair of one-vs-one is fitted to the rows of its two classes, and to one other row for this many of those.
/// Its vote on other rows seldom changes a label, but should stay in range.
const OWN_ROWS_PER_OTHER: usize = 8;

/// However few rows its classes have, a pair has this many others.
const FEWEST_OTHER_ROWS: usize = 32;

/// The usual shares of the time: scoring the rows, choosing, fitting, and scoring again.
const SHARES: [f64; 4] = [0.3, 0.55, 0.1, 0.05];

impl SampleSize {
    fn of(&self, vectors: usize) -> usize {
        vectors.saturating_mul(self.per_vector).max(self.at_least)
    }
}

impl Model {
    /// A model with at most `support_vectors` of this one's, whose coefficients are fitted to this one's scores
    /// on `data`. Those rows need no labels, and should be like the ones to be predicted; the training rows will do.
    ///
    /// The result keeps the scaling, columns and calibration. Its report says that it is
    /// [approximate](Report::approximate), and [by how much](Report::compression). With 0 support vectors, a
    /// linear model keeps [only its weights](Self::without_support_vectors), which is exact.
    ///
    /// ```
    /// use mercer::{Data, Examples, Machine, Params};
    ///
    /// let x = ndarray::Array2::from_shape_fn((400, 1), |(row, _)| row as f64 / 100.0);
    /// let targets: Vec<f64> = (0..400).map(|row| x[(row, 0)].sin() + (row % 3) as f64).collect();
    /// let data = Data::dense(x.view())?;
    /// let model = Params::new(Machine::EpsilonSvr).fit(Examples::labelled(&data, &targets))?;
    /// let small = model.compress(&data, 10)?;
    /// assert!(model.support_indices().len() > 200 && small.support_indices().len() <= 10);
    /// assert!(small.report().compression.is_some_and(|found| found.score_max_error < 0.01));
    /// # Ok::<(), mercer::Error>(())
    /// ```
    pub fn compress(&self, data: &Data<'_>, support_vectors: usize) -> Result<Self> {
        self.compress_observed(data, support_vectors, None, None)
    }

    /// As [`compress`](Self::compress). `threads` is by default every available core. `observer` is called about
    /// every 100 ms on this thread, and can cancel.
    pub fn compress_observed(
        &self,
        data: &Data<'_>,
        support_vectors: usize,
        threads: Option<usize>,
        observer: Option<Observer<'_>>,
    ) -> Result<Self> {
        let (budget, had) = (support_vectors, self.support_indices().len());
        ensure!(
            budget > 0 || self.kernel().is_linear(),
            InvalidOption,
            "only a linear model can do without support vectors, and this one's kernel is `{}`; say how many of its {had} to keep",
            self.kernel()
        );
        let data = &*self.conform(data)?;
        ensure!(data.rows() > 0, InvalidData, "there are no rows to compare the scores on");
        let work = (had + 100).saturating_mul(data.entries() + 100 * data.rows());
        Pool::run(threads, work, observer, |pool| {
            let pool = pool.parallel_if(self.kernel().is_thread_safe());
            let mut random = ChaCha8Rng::seed_from_u64(self.parts().settings.get(options::SEED));
            pool.monitor().weigh_fits(SHARES[0]);
            let least = CHOOSING_ROWS.of(budget.min(had));
            let scores = ModelScores::new(self, data, least, &mut random, pool)?;
            let small = match budget {
                0 => self.without_support_vectors()?,
                _ if budget >= had => self.clone(),
                _ => {
                    let candidates = candidates(&self.parts().expansion, budget, &mut random)?;
                    reduced(self.parts(), &scores, &candidates, budget, pool)?
                }
            };
            pool.monitor().weigh_fits(SHARES[3]);
            let compression = scores.compare(&small, pool)?;
            let mut parts = small.into_parts();
            parts.report.compression = Some(compression);
            Self::from_parts(parts)
        })
    }
}

/// The support vectors to choose among, rising. Where they are too many, those with large coefficients are
/// the likelier to be drawn.
fn candidates(expansion: &Expansion, budget: usize, random: &mut impl Rng) -> Result<Vec<usize>> {
    let sizes =
        expansion.coefficients.outer_iter().map(|row| row.fold(0.0, |sum, c| sum + c.abs()));
    let mut drawn = memory::collect(sizes.map(|size| random.random::<f64>() / size).zip(0..))?;
    drawn.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    let mut kept = memory::collect(drawn.iter().take(CANDIDATES.of(budget)).map(|draw| draw.1))?;
    kept.sort_unstable();
    Ok(kept)
}

/// The model of `parts` on at most `budget` of the `candidates`.
fn reduced(
    parts: &Parts,
    scores: &ModelScores<'_>,
    candidates: &[usize],
    budget: usize,
    pool: Pool<'_>,
) -> Result<Model> {
    let Parts { kernel, expansion, .. } = parts;
    // Other kernels are the same about other centres only if the coefficients sum to 0, as these will not.
    let centres = parts.precision.centring.as_ref().filter(|_| kernel.is_stationary());
    let centres = centres.map_or(&[][..], |centring| &centring.centres);
    let (vectors, all) = (&expansion.vectors, memory::collect(0..expansion.indices.len())?);
    let reference = Reference {
        kernel,
        data: vectors,
        rows: &all,
        statistics: &Input::of(kernel)?.statistics(vectors, &all, None)?,
        scaling: &parts.scaling.centred(centres)?,
    };
    let constraint = match parts.head {
        Head::Novelty => Constraint::SameOffset,
        Head::Density { .. } => Constraint::Mixture,
        _ => Constraint::None,
    };
    let design = Design { tiler: FloatTiler::new(reference, pool)?, expansion, scores, constraint };

    pool.monitor().weigh_fits(SHARES[1]);
    let choosing = regressions(&design, candidates, CHOOSING_ROWS.of(budget))?;
    let chosen = pursuit::choose(&choosing, budget, pool)?;
    pool.monitor().weigh_fits(SHARES[2]);
    let expansion = fitted(&design, chosen, pool)?;

    let centring = (!centres.is_empty())
        .then(|| Centring { centres: centres.to_vec(), offsets: expansion.offsets.clone() });
    let small = Parts {
        precision: Precision { scale: parts.precision.scale, centring },
        report: report(&parts.report, expansion.indices.len(), scores.len()),
        ..parts.with_expansion(expansion)
    };
    Model::from_parts(small.probed()?)
}

/// The regressions of the model's functions on some of its `vectors`, which rise, over at most so many `rows`.
/// One-vs-one has one for each pair, as that may use only the vectors of its two classes.
fn regressions<'a>(
    design: &'a Design<'a>,
    vectors: &[usize],
    rows: usize,
) -> Result<Vec<Regression<'a>>> {
    let (Design { expansion, scores, .. }, rows) = (design, rows.min(design.scores.len()));
    let segments = expansion.segments();
    if segments.len() == 1 {
        let (rows, vectors) = (memory::collect(0..rows)?, memory::copied(vectors)?);
        return Ok(vec![Regression {
            design,
            rows,
            vectors,
            functions: 0..expansion.offsets.len(),
        }]);
    }
    let mut members = memory::filled(Vec::new(), segments.len())?;
    (0..rows).try_for_each(|row| memory::push(&mut members[scores.class(row)], row))?;
    let of_class = |class: usize| {
        let [start, end] = [segments[class].start, segments[class].end]
            .map(|bound| vectors.partition_point(|&vector| vector < bound));
        &vectors[start..end]
    };
    memory::try_collect(pairs(segments.len()).enumerate().map(|(function, (first, second))| {
        let own = members[first].iter().chain(&members[second]).copied();
        let count = (members[first].len() + members[second].len()) / OWN_ROWS_PER_OTHER;
        let others = (0..rows).filter(|&row| ![first, second].contains(&scores.class(row)));
        Ok(Regression {
            design,
            rows: memory::collect(own.chain(others.take(count.max(FEWEST_OTHER_ROWS))))?,
            vectors: memory::collect(of_class(first).iter().chain(of_class(second)).copied())?,
            functions: function..function + 1,
        })
    }))
}

/// The model's functions on the `chosen` vectors, which rise, or on those of them that a mixture can use.
fn fitted(design: &Design<'_>, mut chosen: Vec<usize>, pool: Pool<'_>) -> Result<Expansion> {
    let rows = FITTING_ROWS.of(chosen.len());
    loop {
        let mut small = least_squares(design, &chosen, rows, pool)?;
        if design.constraint != Constraint::Mixture {
            return Ok(small);
        }
        ensure!(!chosen.is_empty(), InvalidData, "the density is 0 at all of these rows");
        if small.coefficients.iter().all(|&weight| weight > 0.0) {
            small.coefficients *= design.expansion.coefficients.sum() / small.coefficients.sum();
            return Ok(small);
        }
        let mut weights = small.coefficients.iter();
        chosen.retain(|_| weights.next().is_some_and(|&weight| weight > 0.0));
    }
}

fn least_squares(
    design: &Design<'_>,
    chosen: &[usize],
    rows: usize,
    pool: Pool<'_>,
) -> Result<Expansion> {
    let (all, regressions) = (design.expansion, regressions(design, chosen, rows)?);
    let share = 1.0 / regressions.len() as f64;
    let work = regressions.iter().map(Regression::work).fold(0, usize::saturating_add);
    let solutions = pool.map(regressions.iter(), work, |pool, (), one| one.solve(share, pool))?;

    let place = |vector: usize| chosen.partition_point(|&other| other < vector);
    let mut coefficients: Array2<f64> = memory::zeros(chosen.len(), all.coefficients.ncols())?;
    let mut offsets = memory::with_capacity(all.offsets.len())?;
    let mut pairs = pairs(all.segments().len());
    for (regression, (found, constants)) in regressions.iter().zip(solutions) {
        let pair = pairs.next().zip(all.class_starts.as_ref());
        for (&vector, found) in regression.vectors.iter().zip(found.outer_iter()) {
            let mut row = coefficients.row_mut(place(vector));
            match pair {
                Some(((first, second), starts)) => {
                    row[if vector < starts[second] { second - 1 } else { first }] = found[0]
                }
                None => row.assign(&found),
            }
        }
        offsets.extend(constants);
    }
    let starts = all.class_starts.as_ref();
    Ok(Expansion {
        indices: memory::collect(chosen.iter().map(|&vector| all.indices[vector]))?,
        vectors: all.vectors.select(chosen)?,
        coefficients,
        offsets,
        class_starts: starts.map(|starts| starts.iter().map(|&start| place(start)).collect()),
    })
}

/// What still holds of the `original` report, once so many `vectors` were fitted to so many `rows`.
fn report(original: &Report, vectors: usize, rows: usize) -> Report {
    let Report { mut warnings, eigenvalues, explained_variance, bandwidth, .. } =
        original.without_problems();
    if rows < FEWEST_ROWS_PER_VECTOR * vectors {
        warnings.push(format!(
            "{vectors} support vectors were fitted to only {rows} rows, so new rows may err far more than those did"
        ));
    }
    Report {
        approximate: true,
        support_vectors: vectors,
        warnings,
        eigenvalues,
        explained_variance,
        bandwidth,
        ..Report::default()
    }
}
