//! From LIBLINEAR's model to ours.

use super::LiblinearModel;
use crate::base::memory;
use crate::base::settings::Settings;
use crate::data::classes::Classes;
use crate::data::scaling::Scaling;
use crate::data::schema::Schema;
use crate::data::sparse::SparseRows;
use crate::model::{Head, Parts, Report, Shape, linear};
use crate::{Kernel, Machine, Model, Result};

impl LiblinearModel {
    /// A model of weights that predicts the same, with its classes in label order.
    pub fn into_model(self) -> Result<Model> {
        let Self { machine, labels, .. } = &self;
        let mut ranks: Vec<usize> = (0..labels.len()).collect();
        ranks.sort_by_key(|&class| labels[class]);
        let classes = ranks.iter().map(|&class| f64::from(labels[class])).collect();
        let mut settings = Settings::new(*machine);
        // Each of our functions is one of the file's, with a sign.
        let towards = |rank: usize| (0, if rank == 0 { 1.0 } else { -1.0 });
        let (head, functions) = match (labels.len(), machine) {
            (0, Machine::OneClass) => (Head::Novelty, vec![(0, 1.0)]),
            (0, _) => (Head::Identity, vec![(0, 1.0)]),
            (2, Machine::CrammerSinger) => {
                (Head::Argmax, vec![towards(ranks[0]), towards(ranks[1])])
            }
            (2, _) => (Head::RankedVotes(ranks.clone()), vec![towards(ranks[1])]),
            _ => (Head::Argmax, ranks.iter().map(|&rank| (rank, 1.0)).collect()),
        };
        let (weights, mut intercepts) = self.signed(&functions)?;
        if head == Head::Argmax {
            keep_ties(&mut intercepts, &ranks);
        }
        if labels.len() > 2 && machine.is_binary_classifier() {
            settings.set("multiclass", "one-vs-all")?;
        }
        let pairwise = matches!(head, Head::RankedVotes(_)).then_some(2);
        Model::from_parts(Parts {
            imputation: Default::default(),
            targets: Vec::new(),
            residuals: Vec::new(),
            probes: Vec::new(),
            decision: Default::default(),
            settings,
            kernel: Kernel::linear(),
            scaling: Scaling::None,
            schema: Schema::Sparse { first_index: 1 },
            shape: Shape { rows: 0, columns: weights.width(), open_ended: true },
            classes: Classes { labels: classes, names: None },
            expansion: linear::of_weights(linear::smallest_form(weights)?, intercepts, pairwise)?,
            precision: Default::default(),
            head,
            calibration: None,
            report: Report { weights_only: true, ..Report::default() },
        })
    }

    /// The weights and intercepts of some `functions`, each with a sign.
    fn signed(&self, functions: &[(usize, f64)]) -> Result<(SparseRows<'static>, Vec<f64>)> {
        let mut weights = SparseRows::new(self.weights.width());
        for &(function, sign) in functions {
            let (columns, values) = self.weights.row(function);
            weights.push(columns, &memory::collect(values.iter().map(|value| sign * value))?)?;
        }
        let intercepts = functions.iter().map(|&(at, sign)| sign * self.intercepts[at] + 0.0);
        Ok((weights, memory::collect(intercepts)?))
    }
}

/// Without a bias, a row of unknown features scores 0 for every class. LIBLINEAR then goes by the classes'
/// `ranks` in its file, and we by their labels. Intercepts too small to change any other score keep its choice.
fn keep_ties(intercepts: &mut [f64], ranks: &[usize]) {
    let mut places = ranks.to_vec();
    if let [first, second] = &mut places[..] {
        // Of two classes, it is the second that wins at 0.
        std::mem::swap(first, second);
    }
    if !places.is_sorted() {
        let nudged = intercepts.iter_mut().zip(places);
        nudged.for_each(|(intercept, place)| *intercept -= place as f64 * f64::MIN_POSITIVE);
    }
}
