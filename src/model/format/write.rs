//! From a model's parts to format 2.

use crate::base::error::Result;
use crate::base::options::DEVICE;
use crate::calibration::{
    Calibrator, Curve, Fallback, Plateau, ScoreMap, Sigmoid, Softmax, Staircase,
};
use crate::data::Data;
use crate::data::classes::Classes;
use crate::data::matrix::Storage;
use crate::data::scaling::Scaling;
use crate::data::schema::{Coding, Feature, Place, Schema, TableSchema};
use crate::model::format::sections::FileContents;
use crate::model::format::wire::*;
use crate::model::{
    Calibrated, Centring, Centroids, Expansion, Head, Parts, ProblemReport, Report, Shape,
};

pub fn model<'a>(parts: &'a Parts, contents: &mut FileContents<'a>) -> Result<()> {
    let Parts { settings, kernel, shape, classes, calibration, .. } = parts;
    let (&Shape { rows, columns, open_ended }, Classes { labels, names }) = (shape, classes);
    let decision =
        calibration.as_ref().map(|Calibrated { calibrator: _, class_weights, threshold }| {
            Items::copied(class_weights)
                .map(|class_weights| SavedDecision { class_weights, threshold: *threshold })
        });
    let model = SavedModel {
        machine: settings.machine().name(),
        // The machine that opens the model may have no GPU.
        options: Items::of(settings.chosen().filter(|option| option.0 != DEVICE.name), Ok)?,
        kernel: kernel.to_string().into(),
        rows,
        columns,
        open_ended,
        labels: Items::copied(labels)?,
        class_names: names.as_deref().map(Items::borrowed).transpose()?,
        head: head(&parts.head)?,
        decision: decision.transpose()?,
        score_scale: parts.precision.scale,
        centring: match &parts.precision.centring {
            Some(Centring { centres, offsets }) => Some(SavedCentring {
                centres: Items::copied(centres)?,
                offsets: Items::copied(offsets)?,
            }),
            None => None,
        },
    };
    contents.record("model", model)?;
    contents.record("schema", schema(&parts.schema)?)?;
    additions(parts, contents)?;
    scaling(&parts.scaling, ["scaled-columns", "scaling"], contents);
    contents.floats("offsets", parts.expansion.offsets.iter());
    if parts.report.weights_only {
        let vectors = vectors(&parts.expansion.vectors, contents);
        contents.record("weights", SavedWeights { vectors })?;
    } else {
        expansion(&parts.expansion, contents)?;
    }
    calibration.iter().try_for_each(|with| calibrator(&with.calibrator, contents))?;
    report(&parts.report, contents)
}

/// The sections that most models do without.
fn additions<'a>(parts: &'a Parts, contents: &mut FileContents<'a>) -> Result<()> {
    let features = if let Schema::Table(table) = &parts.schema { &table.features[..] } else { &[] };
    let mut coded = features
        .iter()
        .enumerate()
        .filter_map(|(at, feature)| Some((at, feature.coding.as_ref()?)))
        .peekable();
    if coded.peek().is_some() {
        let coding = |(feature, Coding { titles, entries }): (usize, &'a Coding)| {
            Ok(SavedCoding {
                feature,
                titles: Items::borrowed(titles)?,
                entries: Items::of(entries, Items::copied)?,
            })
        };
        contents.record("codings", Items::of(coded, coding)?)?;
    }
    if let Some(fills) = &parts.imputation.0 {
        contents.record("imputation", &fills[..])?;
    }
    if let Some(strings) = &parts.expansion.vectors.2 {
        contents.record("strings", Items::of(strings.iter(), Ok)?)?;
    }
    if !parts.probes.is_empty() {
        contents.record("probes", &parts.probes)?;
    }
    if !parts.targets.is_empty() {
        contents.record("targets", &parts.targets)?;
    }
    if !parts.residuals.is_empty() {
        contents.record("residuals", Items::of(&parts.residuals, |sizes| Ok(&sizes.0))?)?;
    }
    Ok(())
}

fn head(head: &Head) -> Result<SavedHead> {
    Ok(match *head {
        Head::Votes { as_libsvm } => SavedHead::Votes { as_libsvm },
        Head::RankedVotes(ref ranks) => SavedHead::RankedVotes { ranks: Items::copied(ranks)? },
        Head::Argmax => SavedHead::Argmax,
        Head::Signs => SavedHead::Signs,
        Head::Identity => SavedHead::Identity,
        Head::Novelty => SavedHead::Novelty,
        Head::Projection => SavedHead::Projection,
        Head::Nearest(Centroids { ref means, ref biases }) => SavedHead::Nearest {
            components: means.ncols(),
            means: Items::copied(means)?,
            biases: Items::copied(biases)?,
        },
        Head::Density { log_factor } => SavedHead::Density { log_factor },
    })
}

fn schema(schema: &Schema) -> Result<SavedSchema<'_>> {
    fn column<'a>(
        Place { name, position }: &'a Place,
        levels: &'a [String],
    ) -> Result<SavedColumn<'a>> {
        Ok(SavedColumn { name, position: *position, levels: Items::borrowed(levels)? })
    }
    Ok(match schema {
        Schema::Unnamed => SavedSchema::Memory,
        &Schema::Sparse { first_index } => SavedSchema::Sparse { first_index },
        Schema::Gram { serials } => SavedSchema::Precomputed { serials: Items::copied(serials)? },
        Schema::Table(TableSchema { width, features, strings, labels, na_values, skipped }) => {
            SavedSchema::Table {
                width: *width,
                features: Items::of(features, |Feature { place, levels, .. }| {
                    column(place, levels)
                })?,
                label: labels.first().map(|place| column(place, &[])).transpose()?,
                more_labels: (labels.len() > 1)
                    .then(|| Items::of(&labels[1..], |place| column(place, &[])))
                    .transpose()?,
                strings: strings
                    .as_ref()
                    .map(|place| column(place, &[]).map(Box::new))
                    .transpose()?,
                na_values: Items::borrowed(na_values)?,
                skipped_rows: Items::copied(skipped)?,
            }
        }
    })
}

fn scaling<'a>(
    scaling: &'a Scaling,
    [columns, maps]: [&'static str; 2],
    contents: &mut FileContents<'a>,
) {
    let Scaling::Columns(kept) = scaling else { return };
    contents.array(columns, kept.len(), kept.iter().map(|(column, _)| column.to_le_bytes()));
    let numbers = kept.iter().flat_map(|(_, map)| [map.centre, map.factor]);
    contents.array(maps, 2 * kept.len(), numbers.map(f64::to_le_bytes));
}

fn expansion<'a>(expansion: &'a Expansion, contents: &mut FileContents<'a>) -> Result<()> {
    let Expansion { indices, coefficients, class_starts, .. } = expansion;
    contents.indices("support-rows", indices);
    contents.floats("coefficients", coefficients.iter());
    let vectors = vectors(&expansion.vectors, contents);
    let class_starts = class_starts.as_ref().map(Items::copied).transpose()?;
    contents.record(
        "expansion",
        SavedExpansion { vectors, coefficient_columns: coefficients.ncols(), class_starts },
    )
}

fn vectors<'a>(vectors: &'a Data<'static>, contents: &mut FileContents<'a>) -> SavedVectors {
    let columns = vectors.columns();
    match &vectors.0 {
        Storage::F64(matrix) => {
            contents.floats("vectors", matrix.iter());
            SavedVectors::F64 { columns }
        }
        Storage::F32(matrix) => {
            contents.array("vectors", matrix.len(), matrix.iter().map(|value| value.to_le_bytes()));
            SavedVectors::F32 { columns }
        }
        Storage::Sparse { rows, open } => {
            let (starts, used, values) = rows.arrays();
            contents.floats("vectors", values.iter());
            contents.indices("vector-starts", starts);
            contents.array(
                "vector-columns",
                used.len(),
                used.iter().map(|column| column.to_le_bytes()),
            );
            SavedVectors::Sparse { columns, open_ended: *open }
        }
        Storage::SparseF32(_) => unreachable!("support vectors are a selection of rows"),
        Storage::Objects(numbers) => {
            contents.indices("vectors", numbers);
            SavedVectors::Objects
        }
    }
}

pub fn calibrator<'a>(calibrator: &'a Calibrator, contents: &mut FileContents<'a>) -> Result<()> {
    let Calibrator { classes, width, map, fallback, warnings } = calibrator;
    let map = match map {
        ScoreMap::Classes(curves) => SavedMap::Classes(Items::of(curves, curve)?),
        ScoreMap::Pairs(curves) => SavedMap::Pairs(Items::of(curves, curve)?),
        &ScoreMap::Softmax(Softmax { temperature }) => SavedMap::Temperature(temperature),
    };
    let fallback = match fallback {
        Some(Fallback { margins, class_weights }) => Some(SavedFallback {
            margins: Items::copied(margins)?,
            class_weights: Items::copied(class_weights)?,
        }),
        None => None,
    };
    let warnings = Items::borrowed(warnings)?;
    contents.record(
        "calibrator",
        SavedCalibrator { classes: *classes, scores: *width, map, fallback, warnings },
    )
}

fn curve(curve: &Curve) -> Result<SavedCurve> {
    Ok(match *curve {
        Curve::Flat(prior) => SavedCurve::Flat(prior),
        Curve::Sigmoid(Sigmoid { centre, spread, slope, intercept }) => {
            SavedCurve::Sigmoid([centre, spread, slope, intercept])
        }
        Curve::Staircase(Staircase(ref steps)) => {
            SavedCurve::Staircase(Items::of(steps, |&Plateau { from, to, height }| {
                Ok([from, to, height])
            })?)
        }
    })
}

fn report<'a>(report: &'a Report, contents: &mut FileContents<'a>) -> Result<()> {
    let problem = |problem: &ProblemReport| {
        Ok(SavedProblem {
            iterations: problem.iterations,
            primal_objective: problem.primal_objective,
            dual_objective: problem.dual_objective,
            margin: problem.margin,
            support_vectors: problem.support_vectors,
            bounded: problem.bounded,
            rho_or_epsilon: problem.rho_or_epsilon,
            rows: problem.rows.len(),
        })
    };
    let saved = SavedReport {
        converged: report.converged,
        kkt_violation: report.kkt_violation,
        primal_objective: report.primal_objective,
        dual_objective: report.dual_objective,
        support_vectors: report.support_vectors,
        iterations: report.iterations,
        warnings: Items::borrowed(&report.warnings)?,
        tied_share: report.tied_share,
        eigenvalues: Items::copied(&report.eigenvalues)?,
        explained_variance: Items::copied(&report.explained_variance)?,
        mistakes: Items::copied(&report.mistakes)?,
        bandwidth: report.bandwidth,
        problems: Items::of(&report.problems, problem)?,
        approximate: report.approximate,
        compression: report.compression.map(|found| SavedCompression {
            original_support_vectors: found.original_support_vectors,
            compared_rows: found.compared_rows,
            changed_labels: found.changed_label_share,
            score_rms_error: found.score_rms_error,
            score_max_error: found.score_max_error,
        }),
    };
    contents.record("report", saved)?;
    let count = report.problems.iter().map(|problem| problem.rows.len()).sum();
    let rows = || report.problems.iter().flat_map(|problem| &problem.rows);
    contents.array("report-rows", count, rows().map(|&(row, _)| (row as u64).to_le_bytes()));
    contents.array("report-alphas", count, rows().map(|(_, row)| row.alpha.to_le_bytes()));
    contents.array("report-slacks", count, rows().map(|(_, row)| row.slack.to_le_bytes()));
    contents.array("report-statuses", count, rows().map(|(_, row)| [row.status as u8]));
    contents.record("timings", SavedTimings { fit_seconds: report.fit_seconds })
}
