//! Format 1, which the first release wrote: fields without names, in postcard's encoding.
//!
//! The order and types of the reads here are that format, and are frozen. They decode numbers and text,
//! never a struct of the library's, so those structs are free to change.

use ndarray::Array2;
use serde::Deserialize;

use crate::base::memory;
use crate::calibration::{
    Calibrator, Curve, Fallback, Plateau, ScoreMap, Sigmoid, Softmax, Staircase,
};
use crate::data::Data;
use crate::data::classes::Classes;
use crate::data::scaling::{Affine, Scaling};
use crate::data::schema::{Feature, Place, Schema, TableSchema};
use crate::data::sparse::SparseRows;
use crate::model::format::decoded::{self, DecodeError, Decoded, damaged};
use crate::model::{
    Calibrated, Centroids, Expansion, Head, Parts, ProblemReport, Report, RowReport, Shape,
};

pub fn model(body: &[u8]) -> Decoded<Parts> {
    let body = &mut Fields(body);
    Ok(Parts {
        settings: decoded::settings(body.get()?, &body.list(Fields::get)?)?,
        kernel: decoded::kernel(body.get()?)?,
        scaling: body
            .optional(|body| body.list(Fields::column_map))?
            .map_or(Scaling::None, |columns| Scaling::Columns(std::sync::Arc::new(columns))),
        schema: body.schema()?,
        precision: Default::default(),
        imputation: Default::default(),
        targets: Vec::new(),
        residuals: Vec::new(),
        probes: Vec::new(),
        decision: Default::default(),
        shape: Shape { rows: body.int()?, columns: body.int()?, open_ended: body.get::<bool>()? },
        classes: Classes { labels: body.floats()?, names: body.optional(Fields::texts)? },
        expansion: Expansion {
            indices: body.ints()?,
            vectors: body.vectors()?,
            coefficients: body.matrix::<f64>()?,
            offsets: body.floats()?,
            class_starts: body.optional(Fields::ints)?,
        },
        head: body.head()?,
        calibration: body.optional(|body| {
            Ok(Calibrated {
                calibrator: body.calibrator()?,
                class_weights: body.floats()?,
                threshold: body.optional(Fields::float)?,
            })
        })?,
        report: body.report()?,
    })
}

pub fn calibrator(body: &[u8]) -> Decoded<Calibrator> {
    Fields(body).calibrator()
}

/// The fields that are yet to be read.
struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    /// A value that takes no memory of its own.
    fn get<T: Deserialize<'a> + Copy>(&mut self) -> Decoded<T> {
        let (value, rest) = postcard::take_from_bytes(self.0).map_err(damaged)?;
        self.0 = rest;
        Ok(value)
    }

    fn int(&mut self) -> Decoded<usize> {
        self.get()
    }

    fn float(&mut self) -> Decoded<f64> {
        self.get()
    }

    fn optional<T>(&mut self, item: impl FnOnce(&mut Self) -> Decoded<T>) -> Decoded<Option<T>> {
        self.get::<bool>()?.then(|| item(self)).transpose()
    }

    fn list<T>(&mut self, item: impl Fn(&mut Self) -> Decoded<T>) -> Decoded<Vec<T>> {
        let count = self.int()?;
        // Every item takes a byte, so the memory that is asked for follows the file's size.
        if count > self.0.len() {
            return Err(damaged("a list runs past the end"));
        }
        memory::try_collect((0..count).map(|_| item(self)))
    }

    fn numbers<T: Deserialize<'a> + Copy>(&mut self) -> Decoded<Vec<T>> {
        self.list(Self::get)
    }

    fn ints(&mut self) -> Decoded<Vec<usize>> {
        self.numbers()
    }

    fn floats(&mut self) -> Decoded<Vec<f64>> {
        self.numbers()
    }

    fn text(&mut self) -> Decoded<String> {
        Ok(memory::string(self.get()?)?)
    }

    fn texts(&mut self) -> Decoded<Vec<String>> {
        self.list(Self::text)
    }

    fn matrix<T: Deserialize<'a> + Copy>(&mut self) -> Decoded<Array2<T>> {
        let (1u8, rows, columns) = self.get()? else { return Err(unknown("matrix")) };
        decoded::matrix(rows, columns, self.numbers()?)
    }

    fn column_map(&mut self) -> Decoded<(u32, Affine)> {
        Ok((self.get::<u32>()?, Affine { centre: self.float()?, factor: self.float()? }))
    }

    fn schema(&mut self) -> Decoded<Schema> {
        Ok(match self.get::<u32>()? {
            0 => Schema::Unnamed,
            1 => Schema::Sparse { first_index: self.get::<u32>()? },
            2 => Schema::Gram { serials: self.numbers::<u32>()? },
            3 => Schema::Table(TableSchema {
                strings: None,
                width: self.int()?,
                features: self.list(|body| {
                    Ok(Feature { place: body.place()?, levels: body.texts()?, coding: None })
                })?,
                labels: Vec::from_iter(self.optional(Self::place)?),
                na_values: self.texts()?,
                skipped: self.ints()?,
            }),
            _ => return Err(unknown("schema")),
        })
    }

    fn place(&mut self) -> Decoded<Place> {
        Ok(Place { name: self.text()?, position: self.int()? })
    }

    fn vectors(&mut self) -> Decoded<Data<'static>> {
        Ok(match self.get::<u32>()? {
            0 => Data::dense(self.matrix::<f64>()?)?,
            1 => Data::dense_f32(self.matrix::<f32>()?)?,
            2 => {
                let (starts, columns, values) =
                    (self.ints()?, self.numbers::<u32>()?, self.floats()?);
                Data::sparse(
                    SparseRows::checked(self.int()?, starts, columns, values)?,
                    self.get()?,
                )?
            }
            3 => Data::objects(self.ints()?)?,
            _ => return Err(unknown("support vectors")),
        })
    }

    fn head(&mut self) -> Decoded<Head> {
        Ok(match self.get::<u32>()? {
            0 => Head::Votes { as_libsvm: self.get::<bool>()? },
            1 => Head::Argmax,
            2 => Head::Identity,
            3 => Head::Novelty,
            4 => Head::RankedVotes(self.ints()?),
            5 => Head::Projection,
            6 => Head::Nearest(Centroids { means: self.matrix::<f64>()?, biases: self.floats()? }),
            7 => Head::Density { log_factor: self.float()? },
            _ => return Err(unknown("head")),
        })
    }

    fn calibrator(&mut self) -> Decoded<Calibrator> {
        Ok(Calibrator {
            classes: self.int()?,
            width: self.int()?,
            map: match self.get::<u32>()? {
                0 => ScoreMap::Classes(self.list(Self::curve)?),
                1 => ScoreMap::Pairs(self.list(Self::curve)?),
                2 => ScoreMap::Softmax(Softmax { temperature: self.float()? }),
                _ => return Err(unknown("calibration")),
            },
            fallback: self.optional(|body| {
                Ok(Fallback {
                    margins: body.numbers::<Option<f64>>()?,
                    class_weights: body.floats()?,
                })
            })?,
            warnings: self.texts()?,
        })
    }

    fn curve(&mut self) -> Decoded<Curve> {
        Ok(match self.get::<u32>()? {
            0 => Curve::Flat(self.float()?),
            1 => {
                let [centre, spread, slope, intercept] = self.get::<[f64; 4]>()?;
                Curve::Sigmoid(Sigmoid { centre, spread, slope, intercept })
            }
            2 => Curve::Staircase(Staircase(self.list(|body| {
                Ok(Plateau { from: body.float()?, to: body.float()?, height: body.float()? })
            })?)),
            _ => return Err(unknown("curve")),
        })
    }

    fn report(&mut self) -> Decoded<Report> {
        Ok(Report {
            converged: self.get::<bool>()?,
            kkt_violation: self.float()?,
            primal_objective: self.float()?,
            dual_objective: self.float()?,
            support_vectors: self.int()?,
            iterations: self.get::<u64>()?,
            fit_seconds: self.float()?,
            warnings: self.texts()?,
            tied_share: self.optional(Fields::float)?,
            eigenvalues: self.floats()?,
            explained_variance: self.floats()?,
            mistakes: self.numbers::<u64>()?,
            bandwidth: self.optional(Fields::float)?,
            problems: self.list(Self::problem)?,
            ..Report::default()
        })
    }

    fn problem(&mut self) -> Decoded<ProblemReport> {
        Ok(ProblemReport {
            iterations: self.get::<u64>()?,
            primal_objective: self.float()?,
            dual_objective: self.float()?,
            margin: self.float()?,
            support_vectors: self.int()?,
            bounded: self.int()?,
            rho_or_epsilon: self.float()?,
            rows: self.list(|body| {
                let (row, alpha, slack, status) = body.get::<(usize, f64, f64, usize)>()?;
                Ok((row, RowReport { alpha, slack, status: decoded::row_status(status)? }))
            })?,
        })
    }
}

fn unknown(part: &str) -> DecodeError {
    damaged(format_args!("format 1 has no such kind of {part}"))
}
