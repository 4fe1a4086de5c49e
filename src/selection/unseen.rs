//! Judging a trained model on rows that it has not seen.

use ndarray::{Array2, Axis};

use crate::base::error::ensure;
use crate::base::memory;
use crate::base::settings::exact_text;
use crate::data::examples::weighted_rows;
use crate::selection::truth::Truth;
use crate::selection::validation::{Validation, judged_outputs};
use crate::{Examples, Model, Observer, Output, Result};

impl Model {
    /// Predicts `examples`, and compares with their labels. The result has every metric of
    /// [cross-validation](crate::Params::cross_validate), as if the rows were its only fold.
    ///
    /// If the examples name their classes, those are matched with the model's by name. A label that is no
    /// class of the model counts as wrong.
    ///
    /// ```
    /// # use mercer::{Data, Examples, Machine, Metric, Params};
    /// # let data = Data::dense(ndarray::array![[-2.0], [-1.0], [1.0], [2.0]])?;
    /// # let model = Params::new(Machine::CSvc).fit(Examples::labelled(&data, &[0.0, 0.0, 1.0, 1.0]))?;
    /// let test = Data::dense(ndarray::array![[-1.5], [0.5], [3.0]])?;
    /// let validation = model.validate(Examples::labelled(&test, &[0.0, 1.0, 1.0]))?;
    /// assert_eq!(validation.score(Metric::Auc)?, 1.0);
    /// # Ok::<(), mercer::Error>(())
    /// ```
    pub fn validate(&self, examples: Examples<'_>) -> Result<Validation> {
        self.validate_observed(examples, None, None)
    }

    /// As [`validate`](Self::validate), with `threads` and an `observer` as in [`evaluate`](Self::evaluate).
    pub fn validate_observed(
        &self,
        examples: Examples<'_>,
        threads: Option<usize>,
        observer: Option<Observer<'_>>,
    ) -> Result<Validation> {
        let (truth, warnings) = truth_for(self, examples)?;
        let outputs = judged_outputs(&self.parts().settings, self.parts().calibration.is_some())?;
        let mut all = memory::zeros(examples.rows(), self.total_width(&outputs)?)?;
        let out = all.as_slice_mut().unwrap_or_default();
        self.evaluate_several(examples.data, &outputs, threads, observer, out)?;
        Validation::of_model(self, truth, &outputs, &all, warnings)
    }
}

impl Validation {
    /// That of `model`, whose `outputs` for the rows of `truth` lie side by side in `all`.
    pub(crate) fn of_model(
        model: &Model,
        truth: Truth,
        outputs: &[Output],
        all: &Array2<f64>,
        warnings: Vec<String>,
    ) -> Result<Self> {
        let (mut rest, mut tables) = (all.view(), Vec::new());
        for &output in outputs {
            let table;
            (table, rest) = rest.split_at(Axis(1), model.width(output)?);
            tables.push((
                output,
                truth.align(memory::copied_matrix(table)?, output, &model.parts().classes)?,
            ));
        }
        Ok(Self {
            settings: model.parts().settings.clone(),
            folds: vec![weighted_rows(&truth.weights)?],
            repeats: 1,
            converged: model.report().converged,
            truth,
            tables,
            warnings,
        })
    }
}

/// What `model` should answer for `examples`, and a warning if some of their classes are not its own.
pub fn truth_for(model: &Model, examples: Examples<'_>) -> Result<(Truth, Vec<String>)> {
    examples.check()?;
    let (parts, machine) = (model.parts(), model.machine());
    let (given, expected) = (examples.targets(), parts.targets.len().max(1));
    ensure!(
        given == expected || examples.labels.is_none(),
        InvalidData,
        "the model has {expected} targets, but each row has {given} labels"
    );
    let Some(labels) = examples.labels.filter(|_| machine.is_classifier()) else {
        return Ok((
            Truth::among(parts.classes.clone(), machine, &parts.settings, examples)?,
            Vec::new(),
        ));
    };
    let name = |label: f64| examples.class_names.and_then(|names| names.get(label as usize));
    let class = |label: f64| match name(label) {
        Some(name) => parts.classes.named(name),
        None => parts.classes.position(label),
    };
    let own = labels
        .iter()
        .map(|&label| class(label).map_or(f64::INFINITY, |at| parts.classes.labels[at]));
    let own = memory::collect(own)?;
    let mut unknown = labels.iter().zip(&own).filter(|(_, own)| own.is_infinite());
    let warning = unknown.next().map(|(&label, _)| {
        let example = name(label).cloned().unwrap_or_else(|| exact_text(label));
        parts.classes.explain_unknown(1 + unknown.count(), &example)
    });
    let examples = Examples { labels: Some(&own), ..examples };
    Ok((
        Truth::among(parts.classes.clone(), machine, &parts.settings, examples)?,
        Vec::from_iter(warning),
    ))
}
