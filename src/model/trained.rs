//! The public face of a trained model.

use std::fmt;
use std::sync::Arc;

use ndarray::{Array2, ArrayView2, s};

use crate::base::error::{bail, ensure};
use crate::data::Data;
use crate::data::matrix::Storage;
use crate::data::schema::{Schema, TableSchema};
use crate::engine::{Overrides, Rung, Weights};
use crate::kernel::Kernel;
use crate::model::head::Decision;
use crate::model::parts::Parts;
use crate::model::report::{Report, RowReport};
use crate::model::scorers::Scorers;
use crate::{Machine, Result};

/// A trained machine. It owns its data and never changes; clones and threads share it.
#[derive(Clone)]
pub struct Model(Arc<SharedModel>);

struct SharedModel {
    parts: Parts,
    scorers: Scorers,
    /// What a model of weights shows as its support vectors.
    no_vectors: Data<'static>,
}

impl Model {
    /// A model of these parts, if they are finite and fit together.
    #[doc(hidden)]
    pub fn from_parts(mut parts: Parts) -> Result<Self> {
        parts.check()?;
        parts.decision = Decision::of(&parts)?;
        Ok(Self::trusting(parts))
    }

    fn trusting(parts: Parts) -> Self {
        Self::with_scorers(parts, Scorers::default())
    }

    fn with_scorers(parts: Parts, scorers: Scorers) -> Self {
        let no_vectors =
            Data::of(Storage::F64(Array2::zeros((0, parts.expansion.vectors.columns())).into()));
        Self(Arc::new(SharedModel { parts, scorers, no_vectors }))
    }

    /// This model, predicting in `f64` even where `f32` would be within its tolerance.
    #[doc(hidden)]
    pub fn exact(self) -> Self {
        self.with_overrides(Overrides { lowest: Rung::Double, policy: None })
    }

    /// This model, predicting only with the engines that `overrides` allow.
    #[doc(hidden)]
    pub fn with_overrides(self, overrides: Overrides) -> Self {
        Self::with_scorers(self.into_parts(), Scorers::new(overrides))
    }

    pub(super) fn scorers(&self) -> &Scorers {
        &self.0.scorers
    }

    #[doc(hidden)]
    pub fn parts(&self) -> &Parts {
        &self.0.parts
    }

    #[doc(hidden)]
    pub fn into_parts(self) -> Parts {
        Arc::try_unwrap(self.0).map_or_else(|shared| shared.parts.clone(), |owned| owned.parts)
    }

    /// The machine that was trained.
    pub fn machine(&self) -> Machine {
        self.parts().settings.machine()
    }

    /// The kernel, with every parameter filled in.
    pub fn kernel(&self) -> &Kernel {
        &self.parts().kernel
    }

    /// The options that were set for the fit, as names and values.
    pub fn options(&self) -> impl Iterator<Item = (&str, &str)> {
        self.parts().settings.chosen()
    }

    /// An option's value in the fit, set or by default.
    pub fn option(&self, name: &str) -> Option<&str> {
        self.parts().settings.text(name)
    }

    /// The classes' labels, rising. Empty unless the machine is a classifier.
    pub fn classes(&self) -> &[f64] {
        &self.parts().classes.labels
    }

    /// The classes' names, if the fit was given any.
    pub fn class_names(&self) -> Option<&[String]> {
        self.parts().classes.names.as_deref()
    }

    /// The targets' names, if each training row had several labels.
    pub fn target_names(&self) -> Option<&[String]> {
        Some(&self.parts().targets[..]).filter(|names| !names.is_empty())
    }

    /// The columns of the training data, which new rows must have too.
    pub fn columns(&self) -> usize {
        self.parts().shape.columns
    }

    /// The columns' names, if it has any. A table's text column is one for each level, as `name=level`.
    pub fn column_names(&self) -> Option<Vec<String>> {
        match self.schema() {
            Schema::Table(table) if table.is_named() => Some(table.titles()),
            _ => None,
        }
    }

    /// This model with a name for each column, by which the command line and R find them in a table.
    pub fn with_column_names(&self, names: &[String]) -> Result<Self> {
        let (given, columns) = (names.len(), self.columns());
        ensure!(
            given == columns,
            InvalidData,
            "the model has {columns} columns, but {given} names were given"
        );
        ensure!(names.iter().all(|name| !name.is_empty()), InvalidData, "a column's name is empty");
        if columns == 0 && self.kernel().takes_strings() {
            return Ok(self.clone());
        }
        let mut table = TableSchema::unnamed(columns)?.with_strings(self.string_column());
        for (feature, name) in table.features.iter_mut().zip(names) {
            feature.place.name.clone_from(name);
        }
        Ok(self.clone().with_schema(Schema::Table(table)))
    }

    /// The name of the table's column that its strings came from, if it has one.
    pub fn string_column(&self) -> Option<&str> {
        if let Schema::Table(table) = self.schema() { table.strings_name() } else { None }
    }

    /// The rows of the training data.
    pub fn training_rows(&self) -> usize {
        self.parts().shape.rows
    }

    /// Each support vector's training row. For one-vs-one they are grouped by class.
    pub fn support_indices(&self) -> &[usize] {
        if self.report().weights_only { &[] } else { &self.parts().expansion.indices }
    }

    /// The support vectors, unscaled and with any [strings](Data::string). For a precomputed kernel they have no columns.
    pub fn support_vectors(&self) -> &Data<'static> {
        if self.report().weights_only {
            &self.0.no_vectors
        } else {
            &self.parts().expansion.vectors
        }
    }

    /// The support vectors in each class, if they are grouped by class.
    pub fn support_counts(&self) -> Option<Vec<usize>> {
        let starts = self.parts().expansion.class_starts.as_ref()?;
        let kept = self.support_indices().len();
        Some(starts.windows(2).map(|span| (span[1] - span[0]).min(kept)).collect())
    }

    /// A row for each support vector, and a column for each function.
    ///
    /// One-vs-one has instead a column for each class other than the support vector's own, in order:
    /// its coefficient in the pair with that class.
    pub fn coefficients(&self) -> ArrayView2<'_, f64> {
        self.parts().expansion.coefficients.slice(s![..self.support_indices().len(), ..])
    }

    /// Each function's constant term. One-vs-one's pairs run (0, 1), (0, 2), …, (1, 2), ….
    pub fn offsets(&self) -> &[f64] {
        &self.parts().expansion.offsets
    }

    /// For a linear kernel, the weights (functions × columns) and intercepts with which
    /// `f(x) = weights · x + intercept` for unscaled rows.
    pub fn weights(&self) -> Result<(Array2<f64>, Vec<f64>)> {
        self.compact_weights()?.into_dense(self.columns())
    }

    /// As [`weights`](Self::weights), in memory that follows the columns in use.
    #[doc(hidden)]
    pub fn compact_weights(&self) -> Result<Weights> {
        self.parts().check_has_weights()?;
        let (scaling, offsets) = self.parts().centred()?;
        Weights::of(&self.parts().expansion, &scaling, offsets)
    }

    /// Each column's centre and factor: the kernel sees `(x − centre) · factor`.
    pub fn scaling(&self) -> impl ExactSizeIterator<Item = (f64, f64)> {
        let maps = (0..self.columns()).map(|column| self.parts().scaling.column(column));
        maps.map(|map| (map.centre, map.factor))
    }

    /// How the fit went.
    pub fn report(&self) -> &Report {
        &self.parts().report
    }

    /// What became of each training row in one of the report's [problems](Report::problems).
    pub fn row_reports(&self, problem: usize) -> Result<Vec<RowReport>> {
        let problems = &self.report().problems;
        let Some(problem) = problems.get(problem) else {
            bail!(
                Unsupported,
                "there is no problem {problem}: the fit solved {} (counting from 0)",
                problems.len()
            );
        };
        let mut all = crate::base::memory::filled(RowReport::default(), self.training_rows())?;
        problem.rows.iter().for_each(|&(row, report)| all[row] = report);
        Ok(all)
    }

    /// Whether the model was loaded without its kernel's callbacks, and so cannot predict until
    /// [`with_kernel`](Self::with_kernel) gives them back.
    pub fn needs_kernel(&self) -> bool {
        self.kernel().lacks_callbacks()
    }

    /// This model with the callbacks of `kernel`, which must be the kernel that it was trained with.
    /// They are called on a few support vectors, and refused unless they give the values that they gave then.
    pub fn with_kernel(&self, kernel: &Kernel) -> Result<Self> {
        let parts =
            Parts { kernel: self.kernel().with_callbacks_of(kernel)?, ..self.parts().clone() };
        parts.check_probes().map(|()| Self::trusting(parts))
    }

    #[doc(hidden)]
    pub fn schema(&self) -> &Schema {
        &self.parts().schema
    }

    #[doc(hidden)]
    pub fn with_schema(self, schema: Schema) -> Self {
        Self::trusting(Parts { schema, ..self.into_parts() })
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Model")
            .field("machine", &self.machine())
            .field("kernel", &format_args!("{}", self.kernel()))
            .field("classes", &self.classes())
            .field("support_vectors", &self.support_indices().len())
            .finish_non_exhaustive()
    }
}
