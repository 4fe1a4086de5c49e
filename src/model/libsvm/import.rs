//! From LIBSVM's model to ours.

use super::{KernelType, LibsvmModel, Probability};
use crate::base::memory;
use crate::base::settings::Settings;
use crate::calibration::Calibrator;
use crate::data::classes::Classes;
use crate::data::scaling::Scaling;
use crate::data::schema::Schema;
use crate::data::sparse::SparseRows;
use crate::model::{Calibrated, Expansion, Head, Parts, Report, Shape};
use crate::{Data, Machine, Model, Result};

impl LibsvmModel {
    /// A model that predicts the same, with its classes in label order. The file does not record the
    /// training rows, so they are taken to be the support vectors.
    pub fn into_model(self) -> Result<Model> {
        let mut ranks: Vec<usize> = (0..self.labels.len()).collect();
        ranks.sort_by_key(|&class| self.labels[class]);
        let sorted = self.reordered(&ranks)?;
        let (vectors, indices, schema, shape) = sorted.rows()?;
        let Self { machine, kernel, labels, counts, rho, probability, coefficients, .. } = sorted;

        let sign = if machine.is_classifier() { -1.0 } else { 1.0 };
        // An infinite offset only fixes a function's sign, and sums of this one do not overflow.
        let finite =
            |rho: f64| if rho.is_finite() { rho } else { rho.signum() * f64::from(f32::MAX) };
        let mut expansion = Expansion {
            indices,
            vectors,
            coefficients: coefficients.mapv_into(|coefficient| sign * coefficient + 0.0),
            offsets: memory::collect(rho.iter().map(|&rho| -sign * finite(rho)))?,
            class_starts: None,
        };
        let head = match labels.len() {
            0 if machine == Machine::OneClass => Head::Novelty,
            0 => Head::Identity,
            1 => {
                expansion.coefficients = memory::zeros(shape.rows, 1)?;
                expansion.offsets = vec![0.0];
                Head::Argmax
            }
            classes => {
                let starts = (0..=classes).map(|class| counts[..class].iter().sum());
                expansion.class_starts = Some(starts.collect());
                Head::RankedVotes(ranks)
            }
        };
        let mut report = Report { support_vectors: expansion.indices.len(), ..Report::default() };
        let calibration = calibration(machine, labels.len(), probability, &mut report.warnings);
        Model::from_parts(Parts {
            imputation: Default::default(),
            targets: Vec::new(),
            residuals: Vec::new(),
            probes: Vec::new(),
            decision: Default::default(),
            settings: Settings::new(machine),
            kernel: kernel.kernel()?,
            scaling: Scaling::None,
            schema,
            shape,
            classes: Classes { labels: labels.into_iter().map(f64::from).collect(), names: None },
            expansion,
            precision: Default::default(),
            head,
            calibration,
            report,
        })
    }

    /// The support vectors, their training rows, and what those rows were like.
    fn rows(&self) -> Result<(Data<'static>, Vec<usize>, Schema, Shape)> {
        let len = self.vectors.len();
        if self.kernel.kind == KernelType::Precomputed {
            let rows = memory::collect(self.serials().map(|serial| serial as usize - 1))?;
            let columns = rows.iter().max().map_or(0, |last| last + 1);
            let shape = Shape { rows: columns, columns, open_ended: true };
            return Ok((Data::objects(rows.iter().copied())?, rows, Schema::Unnamed, shape));
        }
        let first_index =
            u32::from((0..len).all(|row| self.vectors.row(row).0.first() != Some(&0)));
        let (mut vectors, mut columns) = (SparseRows::new(0), Vec::new());
        for (indices, values) in (0..len).map(|row| self.vectors.row(row)) {
            columns.clear();
            memory::reserve(&mut columns, indices.len())?;
            columns.extend(indices.iter().map(|index| index - first_index));
            vectors.push(&columns, values)?;
        }
        let shape = Shape { rows: len, columns: vectors.width(), open_ended: true };
        Ok((
            Data::open_ended(vectors)?,
            memory::collect(0..len)?,
            Schema::Sparse { first_index },
            shape,
        ))
    }
}

fn calibration(
    machine: Machine,
    classes: usize,
    probability: Probability,
    warnings: &mut Vec<String>,
) -> Option<Calibrated> {
    let (Some(a), Some(b), 2..) = (&probability.a, &probability.b, classes) else {
        if !machine.is_classifier() && (probability.a.is_some() || probability.marks.is_some()) {
            warnings.push(format!("only svm-predict gives the probabilities of {machine}"));
        }
        return None;
    };
    if a.iter().any(|&a| a > 0.0) {
        warnings.push(
            "a positive probA makes a class less likely as its score rises; such a pair gets a constant probability".to_owned(),
        );
    }
    let lines = a.iter().zip(b).map(|(a, &b)| [-a, b]);
    Some(Calibrated {
        calibrator: Calibrator::of_pair_lines(classes, lines),
        class_weights: vec![1.0; classes],
        threshold: None,
    })
}
