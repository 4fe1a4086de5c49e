//! An all-in-one machine under a linear kernel. A coordinate is all the variables of one row.

use ndarray::{Array2, ArrayView2, Axis};

use crate::Result;
use crate::base::memory;
use crate::base::simd::inlined;
use crate::base::threads::{Pool, Work};
use crate::engine::{CompactRows, RowSpan};
use crate::solver::dual::Dual;
use crate::solver::joint::problem::{Joint, Loss};
use crate::solver::joint::row_step;
use crate::solver::linear::Linear;
use crate::solver::linear::coordinates::{CoordinateDual, descend};

/// How many visits ahead a row is asked for.
const AHEAD: usize = 3;

/// The rows in one task of a survey.
const RUN: usize = 1024;

struct JointCoordinates<'a> {
    rows: &'a CompactRows,
    spans: &'a [RowSpan],
    dual: Joint,
    /// The scores at the start.
    start: ArrayView2<'a, f64>,
    /// The change in the functions since then, class by class.
    weights: Vec<f64>,
    /// Room for all the scores.
    scores: Array2<f64>,
    work: Work,
}

impl Joint {
    /// See [`Dual::approach_optimum`].
    pub(super) fn solve_linear(
        &mut self,
        scores: ArrayView2<'_, f64>,
        linear: &mut Linear<'_, '_, Self>,
    ) -> Result<()> {
        let census = linear.census();
        let [of_descent, of_kernel] = linear.expected_passes(&census, self.largest_coefficient());
        if of_descent > of_kernel {
            return Ok(());
        }
        let mut coordinates = JointCoordinates {
            rows: linear.rows,
            spans: linear.spans,
            dual: self.duplicate()?,
            start: scores.view(),
            weights: linear.zero_weights(scores.nrows())?,
            scores: memory::copied_matrix(scores)?,
            work: census.pass.saturating_mul(scores.nrows()),
        };
        descend(&mut coordinates, self, linear, of_kernel).map(drop)
    }
}

impl JointCoordinates<'_> {
    #[inline(always)]
    fn score(&self, class: usize, row: usize) -> f64 {
        let weights = &self.weights[class * self.rows.width..][..self.rows.width];
        self.start[(class, row)] + self.rows.dot(self.spans[row], weights)
    }
}

impl CoordinateDual<Joint> for JointCoordinates<'_> {
    fn survey(&mut self, share: f64, pool: Pool<'_>) -> Result<(f64, Vec<u32>)> {
        let mut scores = std::mem::take(&mut self.scores);
        let runs = scores.axis_chunks_iter_mut(Axis(1), RUN).enumerate();
        pool.for_each(runs, self.work, |_, (), (run, mut scores)| {
            self.rows.arch.dispatch(inlined(
                #[inline(always)]
                || {
                    for at in 0..scores.ncols() {
                        for class in 0..scores.nrows() {
                            scores[(class, at)] = self.score(class, run * RUN + at);
                        }
                    }
                },
            ));
            Ok(())
        })?;
        let violation = self.dual.survey(scores.view(), pool)?;
        self.scores = scores;
        let unsettled = self.dual.unsettled(share * violation)?;
        Ok((violation, memory::collect(unsettled.into_iter().map(|row| row as u32))?))
    }

    fn visit(&mut self, order: &[u32], margin: f64, kept: &mut Vec<u32>) -> (u64, f64) {
        let (rows, loss, count) = (self.rows, self.dual.loss, self.start.nrows());
        let ([mut scores, mut alphas, mut gradients], mut classes) =
            ([(); 3].map(|()| vec![0.0; count]), vec![0; count]);
        let (mut moved, mut worst) = (0, 0.0);
        rows.arch.dispatch(inlined(
            #[inline(always)]
            || {
                for (at, &index) in order.iter().enumerate() {
                    if let Some(&soon) = order.get(at + AHEAD) {
                        rows.prefetch(self.spans[soon as usize]);
                    }
                    let row = index as usize;
                    for (class, score) in scores.iter_mut().enumerate() {
                        *score = self.score(class, row);
                    }
                    let (dual, span) = (&mut self.dual, self.spans[row]);
                    let (own, base) = (dual.classes[row], dual.base(row, |class| scores[class]));
                    let violation = dual.row_violation(row, &scores);
                    if violation >= -margin {
                        kept.push(index);
                    }
                    if violation <= 0.0 {
                        continue;
                    }
                    (moved, worst) = (moved + 1, violation.max(worst));
                    let mut len = 0;
                    for (class, score) in scores.iter().enumerate() {
                        (classes[len], alphas[len], gradients[len]) =
                            (class, dual.alphas[(class, row)], score + (1.0 - base));
                        len += usize::from(
                            (class != own) & ((alphas[len] > 0.0) | (gradients[len] > 0.0)),
                        );
                    }
                    let (alphas, gradients) = (&mut alphas[..len], &mut gradients[..len]);
                    dual.alphas[(own, row)] = row_step::optimise(
                        loss,
                        count,
                        alphas,
                        gradients,
                        dual.costs[row],
                        span.square.into(),
                    );
                    let mut total = 0.0;
                    for (&class, &alpha) in classes.iter().zip(&*alphas) {
                        let step = alpha - std::mem::replace(&mut dual.alphas[(class, row)], alpha);
                        if step != 0.0 {
                            rows.add(
                                span,
                                -step,
                                &mut self.weights[class * rows.width..][..rows.width],
                            );
                        }
                        total += step;
                    }
                    if loss != Loss::LeeLinWahba {
                        rows.add(span, total, &mut self.weights[own * rows.width..][..rows.width]);
                    }
                }
            },
        ));
        (moved, worst)
    }

    fn write(&self, dual: &mut Joint) {
        dual.alphas.assign(&self.dual.alphas);
    }
}
