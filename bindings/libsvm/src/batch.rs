//! Decision values for many rows at once, from the engine.

use mercer::internal::libsvm::{LibsvmModel, Probability, functions};
use mercer::internal::memory;
use mercer::{Data, Machine, Model, Output, Result};

use crate::decision::Decider;

pub struct BatchPredictor {
    pub machine: Machine,
    /// Empty unless the machine classifies.
    pub labels: Vec<i32>,
    pub probability: Probability,
    /// Its classes are the positions in `labels`. A single class needs none.
    pub engine: Option<Model>,
}

impl BatchPredictor {
    /// Precomputed rows must have a column for each serial number, up to the largest in `file`.
    pub fn new(mut file: LibsvmModel) -> Result<Self> {
        let (machine, probability) = (file.machine, std::mem::take(&mut file.probability));
        let positions = (0..).take(file.labels.len()).collect();
        let labels = std::mem::replace(&mut file.labels, positions);
        let engine = (labels.len() != 1).then(|| file.into_model()).transpose()?;
        Ok(Self { machine, labels, probability, engine: engine.map(Model::exact) })
    }

    pub fn decider(&self) -> Decider<'_> {
        let Probability { a, b, marks } = &self.probability;
        let sigmoids = a.as_deref().zip(b.as_deref());
        Decider { machine: self.machine, labels: &self.labels, sigmoids, marks: marks.as_deref() }
    }

    /// Gives `take` each row's decision values, in order.
    pub fn for_each_row(
        &self,
        data: &Data<'_>,
        threads: Option<usize>,
        mut take: impl FnMut(&[f64]) -> Result<()>,
    ) -> Result<()> {
        const VALUES_AT_ONCE: usize = 1 << 19;
        let Some(engine) = &self.engine else {
            return (0..data.rows()).try_for_each(|_| take(&[]));
        };
        let width = functions(self.machine, self.labels.len());
        let step = (VALUES_AT_ONCE / width).max(16);
        let output = if self.machine.is_classifier() { Output::PairScores } else { Output::Scores };
        let mut values = memory::filled(0.0, data.rows().min(step) * width)?;
        for start in (0..data.rows()).step_by(step) {
            let rows = memory::collect((start..data.rows()).take(step))?;
            let part = (rows.len() < data.rows()).then(|| data.select(&rows)).transpose()?;
            let values = &mut values[..rows.len() * width];
            engine.evaluate(part.as_ref().unwrap_or(data), output, threads, None, values)?;
            if self.machine.is_classifier() {
                values.iter_mut().for_each(|value| *value = -*value);
            }
            values.chunks_exact(width).try_for_each(&mut take)?;
        }
        Ok(())
    }
}
