//! Cross-validation, with the folds that LIBSVM would draw from `rand()`.

use mercer::Result;
use mercer::internal::memory;

use crate::classes::Classes;
use crate::console;
use crate::parameters::Parameters;
use crate::problem::Problem;
use crate::train;

/// Groups of rows, each of which is spread evenly over the folds.
pub struct Folds {
    groups: Vec<Vec<usize>>,
    count: usize,
}

impl Folds {
    /// Shuffles each group in turn, with one draw for each row.
    pub fn draw(mut groups: Vec<Vec<usize>>, count: usize) -> Self {
        for rows in &mut groups {
            for next in 0..rows.len() {
                // SAFETY: `rand` has no preconditions.
                let other = next + unsafe { libc::rand() } as usize % (rows.len() - next);
                rows.swap(next, other);
            }
        }
        Self { groups, count }
    }

    /// The rows that `fold` trains on, and those that are held out of it.
    pub fn split(&self, fold: usize) -> Result<(Vec<usize>, Vec<usize>)> {
        let others = (0..self.count).filter(|&other| other != fold);
        let training = memory::collect(others.flat_map(|other| self.rows(other)))?;
        Ok((training, memory::collect(self.rows(fold))?))
    }

    fn rows(&self, fold: usize) -> impl Iterator<Item = usize> {
        let start = |rows: &[usize], fold: usize| fold * rows.len() / self.count;
        self.groups
            .iter()
            .flat_map(move |rows| &rows[start(rows, fold)..start(rows, fold + 1)])
            .copied()
    }
}

/// What is predicted for each row by a model that was trained without its fold.
pub fn cross_validate(problem: &Problem, given: &Parameters, count: usize) -> Result<Vec<f64>> {
    let (len, classifies) = (problem.len(), given.machine.is_classifier());
    if count > len {
        console::warn(format_args!(
            "# folds ({count}) > # data ({len}). Will use # folds = # data instead (i.e., leave-one-out cross validation)"
        ));
    }
    let classes = classifies.then(|| Classes::of(&problem.labels)).transpose()?;
    let groups = match classes {
        Some(classes) if count < len => classes.members,
        _ => vec![memory::collect(0..len)?],
    };
    let folds = Folds::draw(groups, count.min(len));
    let mut predictions = memory::filled(0.0, len)?;
    for fold in 0..folds.count {
        let (training, held_out) = folds.split(fold)?;
        // A single row leaves its fold nothing to train on, and so its prediction stays 0.
        if training.is_empty() {
            continue;
        }
        let part = problem.part(&training)?;
        let predictor = train::train_regardless(&part, given)?.predictor(&part)?;
        let (decider, mut rows) = (predictor.decider(), held_out.iter());
        let mut probabilities = vec![0.0; predictor.labels.len()];
        predictor.for_each_row(
            &problem.rows_for(&held_out, &training)?,
            given.threads,
            |values| {
                let row = *rows.next().expect("there are values for each row");
                predictions[row] = match classifies {
                    true => decider.most_probable(values, &mut probabilities)?,
                    false => decider.label(values),
                };
                Ok(())
            },
        )?;
    }
    Ok(predictions)
}
