//! A fit against the clock.
//!
//! A solve that is cut off early, or a pair of classes that is never reached, leaves a poor model. So under
//! `max-seconds`, growing samples of the rows are fitted first, each sized by how long the last one took.
//! The last attempt is always the fit itself, from nothing, so a limit that is not met changes no bit.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::base::threads::Pool;
use crate::base::{memory, options};
use crate::machine::assembly::Fitted;
use crate::machine::training::{Stage, Training};
use crate::solver::Stop;
use crate::{Error, Machine, Model, Result};

/// The first sample, which any machine fits at once.
const FIRST_ROWS: usize = 128;

/// It may take so many seconds even if the limit has passed, as there must be some model.
const GRACE: f64 = 0.1;

/// Solvers stop between rounds. An attempt that overruns the limit by this share, and the grace, is dropped.
const OVERRUN: f64 = 0.1;

/// The largest sample is planned to take this share of the time that is left, as forecasts err.
const CAUTION: f64 = 0.9;

/// An exact solve is taken to cost at least and at most this many loose ones.
const EXACTNESS: [f64; 2] = [1.3, 10.0];

/// Less time than this says little about how time grows with the rows.
const MEASURABLE: f64 = 0.003;

/// Trains a model within `limit` seconds, by as many calls of `attempt` as they allow.
pub fn fit(
    training: &mut Training<'_>,
    limit: f64,
    pool: Pool<'_>,
    attempt: fn(&mut Training<'_>, Pool<'_>) -> Result<Fitted>,
) -> Result<Model> {
    let (machine, params, monitor) = (training.settings.machine(), training.params, pool.monitor());
    let (order, classes) = sampling_order(training)?;
    let (ranks, weights) = (training.ranks, memory::copied(&training.weights)?);
    let (all, most_classes) = (ranks.count(order.len()), ranks.max(classes as f64) as usize);
    let everyone = if ranks.is_alone() { params.dealers } else { ranks };
    let seconds = || everyone.max(monitor.seconds());
    // The perceptron learns row by row anyway, and a fit that goes on from another must not lose its place.
    let is_direct =
        machine == Machine::Perceptron || params.start.is_some() || params.checkpoint.is_some();
    let rows = if all <= 2 * FIRST_ROWS { all } else { FIRST_ROWS.max(most_classes) };
    let mut stage =
        (!is_direct && (rows < all || most_classes > 2)).then_some(Stage { rows, is_loose: false });
    // With a small C, a sample would hardly move the functions, so each of its rows stands for several.
    let most_factor = match options::C.is_for(machine) {
        true => (training.settings.get(options::C) * training.magnitude()).recip().max(1.0),
        false => 1.0,
    };
    let (mut best, mut forecast) = (None::<Model>, Forecast::default());
    loop {
        let rows = stage.map_or(all, |stage| stage.rows);
        training.rows = memory::copied(&order[..(rows * order.len()).div_ceil(all).max(classes)])?;
        training.rows.sort_unstable();
        training.weights.fill(0.0);
        let factor = (all as f64 / rows as f64).min(most_factor);
        training.rows.iter().for_each(|&row| training.weights[row] = factor * weights[row]);
        let began = seconds();
        let end = if best.is_none() && stage.is_some() { limit.max(began + GRACE) } else { limit };
        (training.stage, training.max_seconds) = (stage, Some(end));

        // No rank may leave a step that the others are taking with it.
        let timed = pool.until(
            (best.is_some() && everyone.is_alone()).then_some(limit * (1.0 + OVERRUN) + GRACE),
        );
        let result = monitor.muted_if(stage.is_some(), || attempt(training, timed));
        let (now, mut is_hard) = (seconds(), false);
        match result {
            Ok(mut fitted) => {
                let (report, is_late) = (&fitted.report, now >= end);
                let is_finished = !is_late || report.converged && fitted.calibration.is_none();
                let is_exact = Some(Stage { rows: all, is_loose: false });
                if is_finished && (stage.is_none() || stage == is_exact && report.converged) {
                    return training.model(fitted, pool);
                }
                // Binary problems that were not finished have fallen back on their earlier solutions.
                let is_usable = !training.earlier.is_empty()
                    || fitted.calibration.is_none()
                        && training
                            .is_good_enough(report.kkt_violation, fitted.scale.unwrap_or(1.0));
                is_hard = !report.converged;
                if is_finished || is_usable || best.is_none() {
                    stage.inspect(|stage| mark_as_sample(training, &mut fitted, *stage));
                    training.earlier = std::mem::take(&mut fitted.solutions);
                    best = Some(training.model(fitted, pool)?);
                }
            }
            // A sample may be degenerate where the whole is not.
            Err(Error::InvalidOption(_) | Error::InvalidData(_) | Error::Numerical(_))
                if stage.is_some() => {}
            // Time ran out, or with little of it left, the rows became too many for this machine.
            Err(error @ Error::Limit(_)) if now >= limit / 2.0 => return best.ok_or(error),
            Err(error) => return Err(error),
        }
        if let Some(model) = best.take_if(|_| stage.is_none() || now >= limit) {
            return Ok(model);
        }
        monitor.advance((now - began) / limit);
        stage = stage.and_then(|stage| {
            forecast.record(stage.rows, now - began);
            forecast.next(stage.is_loose || is_hard, all, limit - seconds())
        });
    }
}

/// Has `fitted` say that it is no more than this `stage`.
fn mark_as_sample(training: &Training<'_>, fitted: &mut Fitted, stage: Stage) {
    let (report, mut fewest) = (&mut fitted.report, stage.rows);
    for solution in &mut fitted.solutions {
        let rows =
            if let Some(Stop::Sample(rows)) = solution.outcome.stop { rows } else { stage.rows };
        (solution.outcome.stop, fewest) = (Some(Stop::Sample(rows)), fewest.min(rows));
    }
    report.converged = false;
    report.warnings.retain(|warning| !warning.starts_with("the fit stopped at"));
    report.warnings.insert(0, training.explain(Stop::Sample(fewest), report.kkt_violation));
}

/// The rows in a random order, in which any start has a classifier's classes in proportion; and the
/// number of those classes, whose first rows lead.
fn sampling_order(training: &Training<'_>) -> Result<(Vec<usize>, usize)> {
    let labels = training.examples.labels.filter(|_| training.settings.machine().is_classifier());
    let mut rng = ChaCha8Rng::seed_from_u64(training.settings.get(options::SEED));
    let entry = |&row: &usize| (labels.map_or(0.0, |labels| labels[row]), rng.random::<u64>(), row);
    let (mut entries, mut classes) = (memory::collect(training.rows.iter().map(entry))?, 0);
    let sort = |entries: &mut [(f64, u64, usize)]| {
        entries.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    };
    sort(&mut entries);
    for class in entries.chunk_by_mut(|a, b| a.0 == b.0) {
        let len = class.len() as f64;
        class.iter_mut().enumerate().for_each(|(rank, entry)| entry.0 = rank as f64 / len);
        classes += 1;
    }
    sort(&mut entries);
    Ok((memory::collect(entries.iter().map(|entry| entry.2))?, classes))
}

/// How long a fit takes, taken to be a power of its rows.
#[derive(Default)]
struct Forecast {
    rows: f64,
    seconds: f64,
    exponent: f64,
}

impl Forecast {
    fn record(&mut self, rows: usize, seconds: f64) {
        /// Time grows faster as fixed costs fade and the cache fills.
        const STEEPENING: f64 = 0.2;
        let (rows, seconds) = (rows as f64, seconds.max(1e-6));
        let exponent = match self.seconds > MEASURABLE {
            true => ((seconds / self.seconds).ln() / (rows / self.rows).ln() + STEEPENING)
                .clamp(1.4, 3.0),
            false => 2.0,
        };
        *self = Self { rows, seconds, exponent };
    }

    /// The next sample of `all` the rows, with so many seconds `left`, or `None` for the fit itself.
    fn next(&self, is_loose: bool, all: usize, left: f64) -> Option<Stage> {
        let (whole, left) = (all as f64 / self.rows, left.max(0.0));
        // Beginning the whole fit in vain wastes all the time that is left, so this forecast is a gloomy one.
        let exponent = self.exponent.max(if whole > 16.0 { 2.5 } else { 2.0 });
        let exactness = if is_loose { EXACTNESS[1] } else { 1.0 };
        if whole <= 1.0 || exactness * self.seconds * whole.powf(exponent) <= left {
            return None;
        }
        let seconds = self.seconds / if is_loose { 1.0 } else { EXACTNESS[0] };
        // The last two samples are solved loosely, which costs less accuracy than fewer rows would.
        let (growth, is_loose) = match (CAUTION * left / seconds).powf(self.exponent.recip()) {
            12.0.. => (4.0, is_loose),
            reach @ 4.5.. if reach < whole => (reach / 2.5, true),
            reach if reach >= whole.min(1.1) => (reach, true),
            // What is left can still better some pairs of classes.
            _ => (whole, true),
        };
        Some(Stage { rows: ((growth * self.rows).ceil() as usize).min(all), is_loose })
    }
}
