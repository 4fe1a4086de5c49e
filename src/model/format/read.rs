//! From format 2 to a model's parts.

use crate::base::error::Result;
use crate::base::limits::{MAX_CLASSES, MAX_COMPONENTS, MAX_TARGETS};
use crate::base::memory;
use crate::calibration::{
    Calibrator, Curve, Fallback, Plateau, ScoreMap, Sigmoid, Softmax, Staircase,
};
use crate::data::Data;
use crate::data::classes::Classes;
use crate::data::imputation::Imputation;
use crate::data::scaling::{Affine, Scaling};
use crate::data::schema::{Coding, Feature, Place, Schema, TableSchema};
use crate::data::sparse::SparseRows;
use crate::model::format::decoded::{self, Decoded, damaged, matrix};
use crate::model::format::sections::Sections;
use crate::model::format::wire::*;
use crate::model::{
    Calibrated, Centring, Centroids, Compression, Expansion, Head, Parts, Precision, ProblemReport,
    Report, Residuals, RowReport, Shape, linear,
};

pub fn model(file: &Sections<'_>) -> Decoded<Parts> {
    let saved: SavedModel<'_> = file.record("model")?;
    let (head, labels, weights_only) = (head(saved.head)?, saved.labels.0?, file.has("weights"));
    let report = if file.has("report") { report(file)? } else { Report::default() };
    let targets = list(file, "targets")?.owned()?;
    Ok(Parts {
        settings: decoded::settings(saved.machine, &saved.options.0?)?,
        kernel: decoded::kernel(&saved.kernel)?,
        scaling: scaling(file, ["scaled-columns", "scaling"])?,
        schema: with_codings(schema(file.record("schema")?)?, list(file, "codings")?)?,
        imputation: Imputation(match file.has("imputation") {
            true => Some(list(file, "imputation")?.0?.into()),
            false => None,
        }),
        residuals: list(file, "residuals")?.convert(|sizes: Items<_>| sizes.0.map(Residuals))?,
        probes: list(file, "probes")?.0?,
        decision: Default::default(),
        shape: Shape { rows: saved.rows, columns: saved.columns, open_ended: saved.open_ended },
        expansion: if weights_only {
            weights(file, &head, labels.len(), targets.len().min(MAX_TARGETS))?
        } else {
            expansion(file)?
        },
        classes: Classes { labels, names: saved.class_names.map(Items::owned).transpose()? },
        precision: Precision {
            scale: saved.score_scale,
            centring: match saved.centring {
                Some(SavedCentring { centres, offsets }) => {
                    Some(Centring { centres: centres.0?, offsets: offsets.0? })
                }
                None => None,
            },
        },
        head,
        targets,
        calibration: match saved.decision {
            Some(SavedDecision { class_weights, threshold }) => Some(Calibrated {
                calibrator: calibrator(file)?,
                class_weights: class_weights.0?,
                threshold,
            }),
            None => None,
        },
        report: Report { weights_only, ..report },
    })
}

/// A record that is a list, and is left out if that is empty.
fn list<'a, T: serde::Deserialize<'a>>(file: &Sections<'a>, tag: &str) -> Decoded<Items<T>> {
    if file.has(tag) { file.record(tag) } else { Ok(Items(Ok(Vec::new()))) }
}

fn with_codings(mut schema: Schema, codings: Items<SavedCoding<'_>>) -> Decoded<Schema> {
    for SavedCoding { feature, titles, entries } in codings.0? {
        let feature = if let Schema::Table(table) = &mut schema {
            table.features.get_mut(feature)
        } else {
            None
        };
        let feature = feature.ok_or_else(|| damaged("it codes a feature that it lacks"))?;
        feature.coding =
            Some(Coding { titles: titles.owned()?, entries: entries.convert(|row| row.0)? });
    }
    Ok(schema)
}

fn head(saved: SavedHead) -> Decoded<Head> {
    Ok(match saved {
        SavedHead::Votes { as_libsvm } => Head::Votes { as_libsvm },
        SavedHead::RankedVotes { ranks } => Head::RankedVotes(ranks.0?),
        SavedHead::Argmax => Head::Argmax,
        SavedHead::Signs => Head::Signs,
        SavedHead::Identity => Head::Identity,
        SavedHead::Novelty => Head::Novelty,
        SavedHead::Projection => Head::Projection,
        SavedHead::Nearest { components, means, biases } => {
            let biases = biases.0?;
            Head::Nearest(Centroids { means: matrix(biases.len(), components, means.0?)?, biases })
        }
        SavedHead::Density { log_factor } => Head::Density { log_factor },
    })
}

fn schema(saved: SavedSchema<'_>) -> Result<Schema> {
    let feature = |SavedColumn { name, position, levels }| {
        Ok(Feature {
            place: Place { name: memory::string(name)?, position },
            levels: levels.owned()?,
            coding: None,
        })
    };
    Ok(match saved {
        SavedSchema::Memory => Schema::Unnamed,
        SavedSchema::Sparse { first_index } => Schema::Sparse { first_index },
        SavedSchema::Precomputed { serials } => Schema::Gram { serials: serials.0? },
        SavedSchema::Table {
            width,
            features,
            label,
            na_values,
            skipped_rows,
            more_labels,
            strings,
        } => {
            let labels =
                label.into_iter().chain(more_labels.map_or(Ok(Vec::new()), |more| more.0)?);
            Schema::Table(TableSchema {
                width,
                features: features.convert(feature)?,
                labels: memory::try_collect(
                    labels.map(|label| feature(label).map(|label| label.place)),
                )?,
                strings: strings
                    .map(|column| feature(*column))
                    .transpose()?
                    .map(|column| column.place),
                na_values: na_values.owned()?,
                skipped: skipped_rows.0?,
            })
        }
    })
}

fn scaling(file: &Sections<'_>, [columns, maps]: [&str; 2]) -> Decoded<Scaling> {
    if !file.has(columns) && !file.has(maps) {
        return Ok(Scaling::None);
    }
    let columns = file.array(columns, u32::from_le_bytes)?;
    let maps = matrix(columns.len(), 2, file.floats(maps)?)?;
    let maps = maps.outer_iter().map(|map| Affine { centre: map[0], factor: map[1] });
    Ok(Scaling::Columns(memory::collect(columns.into_iter().zip(maps))?.into()))
}

fn expansion(file: &Sections<'_>) -> Decoded<Expansion> {
    let saved: SavedExpansion = file.record("expansion")?;
    let indices = file.indices("support-rows")?;
    let rows = indices.len();
    Ok(Expansion {
        indices,
        vectors: vectors(file, saved.vectors, rows)?,
        coefficients: matrix(rows, saved.coefficient_columns, file.floats("coefficients")?)?,
        offsets: file.floats("offsets")?,
        class_starts: saved.class_starts.map(|starts| starts.0).transpose()?,
    })
}

fn weights(file: &Sections<'_>, head: &Head, classes: usize, targets: usize) -> Decoded<Expansion> {
    let (saved, intercepts): (SavedWeights, _) = (file.record("weights")?, file.floats("offsets")?);
    let pairwise = matches!(head, Head::Votes { .. } | Head::RankedVotes(_)).then_some(classes);
    // The expansion's memory grows with the square of these.
    if classes > MAX_CLASSES
        || pairwise.is_none() && intercepts.len() > classes.max(targets).max(MAX_COMPONENTS)
    {
        return Err(damaged("it has weights for too many functions"));
    }
    Ok(linear::of_weights(vectors(file, saved.vectors, intercepts.len())?, intercepts, pairwise)?)
}

fn vectors(file: &Sections<'_>, form: SavedVectors, rows: usize) -> Decoded<Data<'static>> {
    let vectors = match form {
        SavedVectors::F64 { columns } => {
            Data::dense(matrix(rows, columns, file.floats("vectors")?)?)
        }
        SavedVectors::F32 { columns } => {
            Data::dense_f32(matrix(rows, columns, file.array("vectors", f32::from_le_bytes)?)?)
        }
        SavedVectors::Sparse { columns, open_ended } => {
            let starts = file.indices("vector-starts")?;
            let used = file.array("vector-columns", u32::from_le_bytes)?;
            Data::sparse(
                SparseRows::checked(columns, starts, used, file.floats("vectors")?)?,
                open_ended,
            )
        }
        SavedVectors::Objects => Data::objects(file.indices("vectors")?),
    };
    Ok(match file.has("strings") {
        true => vectors?.with_strings(list::<&str>(file, "strings")?.0?)?,
        false => vectors?,
    })
}

pub fn calibrator(file: &Sections<'_>) -> Decoded<Calibrator> {
    let saved: SavedCalibrator<'_> = file.record("calibrator")?;
    Ok(Calibrator {
        classes: saved.classes,
        width: saved.scores,
        map: match saved.map {
            SavedMap::Classes(curves) => ScoreMap::Classes(curves.convert(curve)?),
            SavedMap::Pairs(curves) => ScoreMap::Pairs(curves.convert(curve)?),
            SavedMap::Temperature(temperature) => ScoreMap::Softmax(Softmax { temperature }),
        },
        fallback: match saved.fallback {
            Some(SavedFallback { margins, class_weights }) => {
                Some(Fallback { margins: margins.0?, class_weights: class_weights.0? })
            }
            None => None,
        },
        warnings: saved.warnings.owned()?,
    })
}

fn curve(saved: SavedCurve) -> Result<Curve> {
    Ok(match saved {
        SavedCurve::Flat(prior) => Curve::Flat(prior),
        SavedCurve::Sigmoid([centre, spread, slope, intercept]) => {
            Curve::Sigmoid(Sigmoid { centre, spread, slope, intercept })
        }
        SavedCurve::Staircase(steps) => Curve::Staircase(Staircase(
            steps.convert(|[from, to, height]| Ok(Plateau { from, to, height }))?,
        )),
    })
}

fn report(file: &Sections<'_>) -> Decoded<Report> {
    let saved: SavedReport<'_> = file.record("report")?;
    let (rows, statuses) =
        (file.indices("report-rows")?, file.array("report-statuses", u8::from_le_bytes)?);
    let (alphas, slacks) = (file.floats("report-alphas")?, file.floats("report-slacks")?);
    let timings =
        file.has("timings").then(|| file.record::<SavedTimings>("timings")).transpose()?;
    let problems = saved.problems.0?;
    let count = problems.iter().fold(0, |count: usize, problem| count.saturating_add(problem.rows));
    if [rows.len(), statuses.len(), alphas.len(), slacks.len()] != [count; 4] {
        return Err(damaged("its report's arrays differ in length"));
    }
    let mut rows = (0..count).map(|at| -> Decoded<_> {
        let status = decoded::row_status(statuses[at].into())?;
        Ok((rows[at], RowReport { alpha: alphas[at], slack: slacks[at], status }))
    });
    let problem = |saved: SavedProblem| -> Decoded<_> {
        Ok(ProblemReport {
            iterations: saved.iterations,
            primal_objective: saved.primal_objective,
            dual_objective: saved.dual_objective,
            margin: saved.margin,
            support_vectors: saved.support_vectors,
            bounded: saved.bounded,
            rho_or_epsilon: saved.rho_or_epsilon,
            rows: memory::try_collect(rows.by_ref().take(saved.rows))?,
        })
    };
    Ok(Report {
        converged: saved.converged,
        kkt_violation: saved.kkt_violation,
        primal_objective: saved.primal_objective,
        dual_objective: saved.dual_objective,
        support_vectors: saved.support_vectors,
        iterations: saved.iterations,
        fit_seconds: timings.map_or(0.0, |timings| timings.fit_seconds),
        warnings: saved.warnings.owned()?,
        tied_share: saved.tied_share,
        eigenvalues: saved.eigenvalues.0?,
        explained_variance: saved.explained_variance.0?,
        mistakes: saved.mistakes.0?,
        bandwidth: saved.bandwidth,
        problems: memory::try_collect(problems.into_iter().map(problem))?,
        weights_only: false,
        approximate: saved.approximate,
        compression: saved.compression.map(|found| Compression {
            original_support_vectors: found.original_support_vectors,
            compared_rows: found.compared_rows,
            changed_label_share: found.changed_labels,
            score_rms_error: found.score_rms_error,
            score_max_error: found.score_max_error,
        }),
    })
}
