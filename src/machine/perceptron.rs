//! The kernel perceptron: one function for each class, and no offsets.
//!
//! ```text
//! for each row in a seeded order, with v the best of the classes other than y_i:
//!     if f_y(x_i) ≤ f_v(x_i):   f_y += w_i k(x_i, ·),   f_v −= w_i k(x_i, ·)
//! ```
//!
//! The averaged model is the mean of the functions over all steps. Every row's scores are kept up to
//! date, so a kernel value is computed only for a mistake.

use ndarray::{Array2, ArrayView1};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use crate::Result;
use crate::base::memory;
use crate::base::options;
use crate::base::threads::Pool;
use crate::data::examples::weighted_rows;
use crate::engine::{AnyBlock, CacheMemory, Combination, Matrix};
use crate::machine::assembly::Fitted;
use crate::machine::labelled::Labelled;
use crate::machine::training::Training;
use crate::model::{Head, Report};
use crate::solver::columns_of;
use crate::solver::dense::check_finite;

/// The rows that are visited among themselves, before all scores are brought up to date.
const BATCH: usize = 128;

/// A perceptron in training. It counts rows by position.
struct Perceptron<'a> {
    matrix: Box<dyn Matrix<'a> + 'a>,
    class_of: Vec<usize>,
    weights: Vec<f64>,
    /// Classes × rows.
    scores: Array2<f64>,
    /// Rows × classes.
    coefficients: Array2<f64>,
    /// Each change to those, times the steps that came before it and so did without it.
    missed: Array2<f64>,
    steps: u64,
}

/// Fits the rows that have `weights`, which is this `share` of the whole fit.
pub fn fit(
    training: &Training<'_>,
    labelled: &Labelled,
    weights: &[f64],
    share: f64,
    pool: Pool<'_>,
) -> Result<Fitted> {
    let (settings, rows, mut memory) =
        (training.settings, weighted_rows(weights)?, CacheMemory::default());
    let (len, classes, epochs) =
        (rows.len(), labelled.classes.len(), settings.get(options::EPOCHS));
    let engine = training.ladder.double();
    let mut perceptron = Perceptron {
        matrix: engine.matrix(
            memory::copied(&rows)?,
            memory.room(engine.policy(), len, training.cache_bytes),
        )?,
        class_of: memory::collect(rows.iter().map(|&row| labelled.class_of[row]))?,
        weights: memory::collect(rows.iter().map(|&row| weights[row]))?,
        scores: memory::zeros(classes, len)?,
        coefficients: memory::zeros(len, classes)?,
        missed: memory::zeros(len, classes)?,
        steps: 0,
    };
    let (goal, planned) = (training.goal(len, share), epochs * len as u64);
    let (mut order, mut rng) =
        (memory::collect(0..len)?, ChaCha8Rng::seed_from_u64(settings.get(options::SEED)));
    let (mut mistakes, mut is_late) = (Vec::new(), false);
    while perceptron.steps < planned && mistakes.last() != Some(&0) && !is_late {
        order.shuffle(&mut rng);
        let mut count = 0;
        for batch in order.chunks(BATCH) {
            count += perceptron.visit(batch, pool)?;
            pool.monitor().advance(share * batch.len() as f64 / planned as f64);
            pool.poll()?;
            is_late = goal.is_late(pool) && perceptron.steps < planned;
            if is_late {
                break;
            }
        }
        check_finite(&perceptron.scores)?;
        pool.monitor().record(len as u64, count as f64 / len as f64);
        mistakes.push(count);
    }

    let Perceptron { mut coefficients, missed, steps, .. } = perceptron;
    if settings.get(options::AVERAGED) {
        // After an epoch without a mistake, the remaining ones would change nothing but the average.
        coefficients.scaled_add(-1.0 / if is_late { steps } else { planned } as f64, &missed);
    }
    pool.monitor().advance(share * (planned - steps) as f64 / planned as f64);
    let (epoch, last) = (mistakes.len(), mistakes[mistakes.len() - 1]);
    let warning = match is_late {
        true => Some(format!("the fit stopped at max-seconds, in epoch {epoch} of {epochs}; raise that limit")),
        false => (last > 0).then(|| format!(
            "the perceptron still erred on {last} of {len} rows in epoch {epoch}, its last; if the classes can be separated, more epochs will do it"
        )),
    };
    let report = Report {
        converged: warning.is_none(),
        kkt_violation: last as f64 / len as f64,
        iterations: steps,
        warnings: warning.into_iter().collect(),
        mistakes,
        ..Report::default()
    };
    let Combination { rows, amounts } =
        Combination::non_zero(coefficients.view(), |position| rows[position])?;
    Ok(Fitted::new(training.expansion(rows, amounts, vec![0.0; classes])?, Head::Argmax, report))
}

impl Perceptron<'_> {
    /// Visits the rows of `batch` in turn, and returns the number of mistakes.
    fn visit(&mut self, batch: &[usize], pool: Pool<'_>) -> Result<u64> {
        let first_step = self.steps;
        self.steps += batch.len() as u64;
        if batch.iter().all(|&row| rival(self.scores.column(row), self.class_of[row]).is_none()) {
            return Ok(0);
        }
        let AnyBlock::Double(block) = self.matrix.block(batch, pool)? else {
            unreachable!("the engine is in f64")
        };
        let mut scores = columns_of(self.scores.view(), batch)?;
        let mut changes = memory::zeros(batch.len(), scores.nrows())?;
        for (member, &row) in batch.iter().enumerate() {
            let own = self.class_of[row];
            let Some(rival) = rival(scores.column(member), own) else { continue };
            let values = ndarray::aview1(&block.row(member)[..batch.len()]);
            for (class, change) in [(own, self.weights[row]), (rival, -self.weights[row])] {
                scores.row_mut(class).scaled_add(change, &values);
                changes[(member, class)] = change;
                self.coefficients[(row, class)] += change;
                self.missed[(row, class)] += change * (first_step + member as u64) as f64;
            }
        }
        let change = Combination::non_zero(changes.view(), |member| batch[member])?;
        self.matrix.add(&change, self.scores.view_mut(), None, pool)?;
        Ok(change.rows.len() as u64)
    }
}

/// The best class other than a row's `own`, if it scores at least as well.
fn rival(scores: ArrayView1<'_, f64>, own: usize) -> Option<usize> {
    let others = (0..scores.len()).filter(|&class| class != own);
    let best =
        others.reduce(|best, class| if scores[class] > scores[best] { class } else { best })?;
    (scores[best] >= scores[own]).then_some(best)
}
