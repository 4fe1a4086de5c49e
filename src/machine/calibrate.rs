//! Calibrating a classifier on its held-out scores.

use ndarray::Array2;

use crate::Result;
use crate::base::threads::Pool;
use crate::base::{memory, options};
use crate::calibration::{Calibration, Calibrator, Sample};
use crate::machine::held_out::{CalibrationFolds, HeldOut};
use crate::machine::labelled::Labelled;
use crate::machine::reduction::Reduction;
use crate::machine::training::Training;
use crate::model::{Calibrated, Output, pairs};

/// Held-out rows are copied in parts of this many, to be scored by a whole model.
const ROWS_AT_ONCE: usize = 4096;

/// Calibrates on what each task's folds gave, and says what was amiss.
pub fn fit(
    training: &Training<'_>,
    labelled: &Labelled,
    is_pairwise: bool,
    folds: &CalibrationFolds,
    tasks: Vec<HeldOut>,
    pool: Pool<'_>,
) -> Result<(Calibrated, Vec<String>)> {
    // Every rank fits the calibrator to all ranks' scores.
    let (count, ranks) = (labelled.classes.len(), training.ranks);
    let calibrator = if is_pairwise && folds.method != Calibration::Temperature {
        let sample = |(task, (_, second)): (&HeldOut, (usize, usize))| {
            let scored = task.rows.iter().zip(&task.scores).filter(|(_, score)| score.is_finite());
            Ok(Sample {
                scores: ranks.concat(memory::collect(scored.clone().map(|(_, &score)| score))?)?,
                positive: ranks.concat(memory::collect(
                    scored.clone().map(|(&row, _)| labelled.class_of[row] == second),
                )?)?,
                weights: ranks
                    .concat(memory::collect(scored.map(|(&row, _)| training.weights[row]))?)?,
            })
        };
        Calibrator::fit_pairs(
            folds.method,
            count,
            &memory::try_collect::<_, crate::Error>(tasks.iter().zip(pairs(count)).map(sample))?,
            pool,
        )?
    } else {
        let scores = if folds.keeps_solutions {
            voted_scores(training, labelled, folds, &tasks, pool)?
        } else {
            side_by_side(&tasks, labelled.class_of.len())?
        };
        let is_scored = |&row: &usize| scores.row(row).iter().all(|score| score.is_finite());
        let rows = memory::collect(training.rows.iter().copied().filter(is_scored))?;
        let classes =
            ranks.concat(memory::collect(rows.iter().map(|&row| labelled.class_of[row]))?)?;
        let weights =
            ranks.concat(memory::collect(rows.iter().map(|&row| training.weights[row]))?)?;
        let kept = ranks
            .concat(memory::collect(rows.iter().flat_map(|&row| scores.row(row)).copied())?)?;
        let kept = Array2::from_shape_vec((classes.len(), scores.ncols()), kept)
            .expect("each row has every score");
        Calibrator::fit_classes(folds.method, kept.view(), &classes, &weights, pool)?
    };
    let mut warnings = calibrator.warnings().to_vec();
    if tasks.iter().any(|task| !task.converged) {
        warnings.push(
            "some of calibration's folds did not converge, so the probabilities are less reliable"
                .to_owned(),
        );
    }
    let (class_weights, threshold) =
        (labelled.class_weights.clone(), training.settings.get(options::THRESHOLD));
    let calibrator = calibrator.with_class_weights(&class_weights);
    Ok((Calibrated { calibrator, class_weights, threshold }, warnings))
}

/// The tasks' scores as training rows × functions.
fn side_by_side(tasks: &[HeldOut], rows: usize) -> Result<Array2<f64>> {
    let width = tasks[0].scores.ncols();
    let mut scores = memory::zeros(rows, tasks.len() * width)?;
    for (index, task) in tasks.iter().enumerate() {
        task.scores.indexed_iter().for_each(|((position, function), &score)| {
            scores[(task.rows[position], index * width + function)] = score
        });
    }
    Ok(scores)
}

/// Each row's class scores from all the pairs of its fold, as training rows × classes.
fn voted_scores(
    training: &Training<'_>,
    labelled: &Labelled,
    folds: &CalibrationFolds,
    tasks: &[HeldOut],
    pool: Pool<'_>,
) -> Result<Array2<f64>> {
    let count = labelled.classes.len();
    let mut scores = memory::zeros(labelled.class_of.len(), count)?;
    scores.fill(f64::NAN);
    for fold in 0..folds.count {
        let Some(solutions) =
            tasks.iter().map(|task| task.solutions[fold].as_ref()).collect::<Option<Vec<_>>>()
        else {
            continue;
        };
        let model = training
            .model(training.classifier(labelled, Some(Reduction::OneVsOne), &solutions)?, pool)?;
        let model = training.leaders_model(model)?;
        for rows in folds.scored_rows(training, fold)?.chunks(ROWS_AT_ONCE) {
            let (data, mut values) =
                (training.examples.data.select(rows)?, memory::filled(0.0, rows.len() * count)?);
            model.evaluate_rows(&data, &|row| row, &[Output::Scores], &mut values, pool)?;
            for (&row, values) in rows.iter().zip(values.chunks_exact(count)) {
                scores.row_mut(row).assign(&ndarray::aview1(values));
            }
        }
    }
    Ok(scores)
}
