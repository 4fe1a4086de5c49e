//! Whether a model's parts fit together.

use crate::base::error::{Result, bail, ensure};
use crate::base::limits::MAX_DENSITY_COLUMNS;
use crate::base::settings::Settings;
use crate::data::schema::Schema;
use crate::kernel::input::Input;
use crate::kernel::{Defaults, Family};
use crate::model::head::{Head, Output};
use crate::model::parts::{Centring, Parts};

impl Parts {
    /// Checks all that prediction relies on. A checksum shows only that a file is as it was written.
    pub(super) fn check(&self) -> Result<()> {
        let Self { expansion, classes, shape, report, .. } = self;
        let finite = expansion
            .coefficients
            .iter()
            .chain(&expansion.offsets)
            .chain(&classes.labels)
            .all(|x| x.is_finite());
        ensure!(
            finite && report.is_finite(),
            Numerical,
            "the solution overflows; scale the data with the option `scale`, lower C, or check that the kernel is valid"
        );
        let input = Input::of(&self.kernel)?;
        let (count, functions) = (classes.len(), expansion.offsets.len());
        let vectors = &expansion.vectors;
        let checks = [
            (
                "support vectors",
                expansion.is_consistent()
                    && (report.weights_only
                        || expansion.indices.iter().all(|&row| row < shape.rows)),
            ),
            (
                "weights",
                !report.weights_only
                    || self.kernel.is_linear() && self.precision.centring.is_none(),
            ),
            (
                "columns",
                match input {
                    Input::Features => !vectors.is_objects() && vectors.columns() == shape.columns,
                    Input::Objects => vectors.is_objects(),
                    Input::KernelValues => {
                        vectors.is_objects()
                            && (0..vectors.rows()).all(|row| vectors.row(row).id < shape.columns)
                    }
                },
            ),
            (
                "kernel",
                self.kernel
                    .resolve(&Settings::default(), Defaults::fixed(f64::NAN))
                    .is_ok_and(|resolved| resolved.to_string() == self.kernel.to_string()),
            ),
            (
                "strings",
                vectors.has_strings() == self.kernel.takes_strings()
                    && (vectors.has_strings()
                        || !matches!(&self.schema, Schema::Table(table) if table.strings.is_some())),
            ),
            ("probes", self.probes.iter().all(|&(i, j, _)| i.max(j) < vectors.rows())),
            ("imputation", self.imputation.is_consistent()),
            (
                "targets",
                self.targets.is_empty()
                    || self.targets.len() == functions
                        && matches!(self.head, Head::Identity | Head::Signs),
            ),
            (
                "residuals",
                self.residuals.is_empty()
                    || self.head == Head::Identity
                        && self.residuals.len() == functions
                        && self
                            .residuals
                            .iter()
                            .flat_map(|of| &of.0)
                            .all(|(size, _)| (0.0..f64::MAX).contains(size)),
            ),
            ("scaling", self.scaling.is_consistent()),
            ("tolerance", self.precision.scale.is_none_or(|scale| scale > 0.0 && scale <= 1.0)),
            (
                "centring",
                self.precision.centring.as_ref().is_none_or(|Centring { centres, offsets }| {
                    offsets.len() == functions
                        && offsets.iter().all(|offset| offset.is_finite())
                        && centres.iter().all(|&(at, centre)| {
                            (at as usize) < shape.columns && centre.is_finite()
                        })
                }),
            ),
            ("schema", self.schema.is_consistent(shape.columns)),
            ("class names", classes.names.as_ref().is_none_or(|names| names.len() == count)),
            (
                "classes",
                match (&self.head, &expansion.class_starts) {
                    (Head::Votes { .. }, Some(starts)) => starts.len() == count + 1,
                    (Head::RankedVotes(ranks), Some(starts)) => {
                        starts.len() == count + 1 && ranks.len() == count
                    }
                    (Head::Argmax, None) => functions == count,
                    (Head::Signs, None) => {
                        functions == self.targets.len() && count == 2 && self.calibration.is_none()
                    }
                    (Head::Identity, None) => functions == self.targets.len().max(1) && count == 0,
                    (Head::Novelty, None) => functions == 1 && count == 0,
                    (Head::Projection, None) => count == 0,
                    (Head::Nearest(centroids), None) => centroids.suits(count, functions),
                    (Head::Density { log_factor }, None) => {
                        (functions, count) == (1, 0)
                            && log_factor.exp().is_finite()
                            && log_factor.is_finite()
                            && shape.columns <= MAX_DENSITY_COLUMNS
                            && matches!(self.kernel.as_builtin(), Some((Family::Rbf, _)))
                    }
                    _ => false,
                },
            ),
            (
                "calibration",
                self.calibration.as_ref().is_none_or(|with| {
                    let given = if with.calibrator.is_pairwise() {
                        Output::PairScores
                    } else {
                        Output::Scores
                    };
                    with.calibrator.is_consistent(count)
                        && self.width(given).is_ok_and(|width| width == with.calibrator.width())
                        && with.class_weights.len() == count
                }),
            ),
            (
                "report",
                report
                    .problems
                    .iter()
                    .flat_map(|problem| &problem.rows)
                    .all(|&(row, _)| row < shape.rows)
                    && (report.problems.is_empty() || !report.weights_only && !report.approximate),
            ),
        ];
        match checks.iter().find(|(_, holds)| !holds) {
            Some((part, _)) => bail!(InvalidModel, "its {part} and its other parts disagree"),
            None => Ok(()),
        }
    }
}
