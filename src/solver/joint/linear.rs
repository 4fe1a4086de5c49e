//! An all-in-one machine under a linear kernel. A coordinate is all the variables of one row.

use std::sync::Arc;

use ndarray::{Array2, ArrayView2, Axis, aview1, s};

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
use crate::solver::linear::replica::Replica;

/// How many visits ahead a row is asked for.
const AHEAD: usize = 3;

/// The rows in one task of a survey.
const RUN: usize = 1024;

struct JointCoordinates {
    rows: Arc<CompactRows>,
    spans: Vec<RowSpan>,
    dual: Joint,
    /// The scores at the start.
    start: Array2<f64>,
    /// The change in the functions since then, class by class.
    weights: Vec<f64>,
    replica: Replica,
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
            rows: linear.rows.clone(),
            spans: memory::copied(linear.spans)?,
            dual: self.duplicate()?,
            start: memory::copied_matrix(scores)?,
            weights: linear.zero_weights(scores.nrows())?,
            replica: Replica::new(self.ranks, scores.nrows() * linear.rows.width)?,
            scores: memory::copied_matrix(scores)?,
            work: census.pass.saturating_mul(scores.nrows()),
        };
        descend(&mut coordinates, self, linear, of_kernel).map(drop)
    }
}

impl JointCoordinates {
    #[inline(always)]
    fn score(&self, class: usize, row: usize) -> f64 {
        let weights = &self.weights[class * self.rows.width..][..self.rows.width];
        self.start[(class, row)] + self.rows.dot(self.spans[row], weights)
    }
}

impl CoordinateDual<Joint> for JointCoordinates {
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
        let (rows, loss, count) = (self.rows.clone(), self.dual.loss, self.start.nrows());
        let ([mut scores, mut alphas, mut gradients], mut classes) =
            ([(); 3].map(|()| vec![0.0; count]), vec![0; count]);
        let (mut moved, mut worst, factor) = (0, 0.0, self.replica.factor);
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
                        factor * f64::from(span.square),
                    );
                    let mut total = 0.0;
                    for (&class, &alpha) in classes.iter().zip(&*alphas) {
                        let step = alpha - std::mem::replace(&mut dual.alphas[(class, row)], alpha);
                        if step != 0.0 {
                            rows.add(
                                span,
                                -factor * step,
                                &mut self.weights[class * rows.width..][..rows.width],
                            );
                        }
                        total += step;
                    }
                    if loss != Loss::LeeLinWahba {
                        rows.add(
                            span,
                            factor * total,
                            &mut self.weights[own * rows.width..][..rows.width],
                        );
                    }
                }
            },
        ));
        (moved, worst)
    }

    fn merge(&mut self) {
        self.replica.merge(&mut self.weights);
    }

    fn write(&self, dual: &mut Joint) {
        dual.alphas.assign(&self.dual.alphas);
    }

    fn rows(&self) -> &CompactRows {
        &self.rows
    }

    fn span(&self, index: u32) -> RowSpan {
        self.spans[index as usize]
    }

    /// A row's variables, its scores at the start, its class and its cost.
    fn record_len(&self) -> usize {
        2 * self.start.nrows() + 2
    }

    fn export(&self, index: u32, records: &mut Vec<f64>) {
        let (Self { dual, start, .. }, row) = (self, index as usize);
        records.extend(dual.alphas.column(row).iter().chain(start.column(row)));
        records.extend([dual.classes[row] as f64, dual.costs[row]]);
    }

    fn with_coordinates(
        &self,
        rows: Arc<CompactRows>,
        records: &[f64],
    ) -> Result<(Self, Vec<u32>)> {
        let (count, len) = (self.start.nrows(), records.len() / self.record_len());
        let records = ArrayView2::from_shape((len, self.record_len()), records);
        let fields = records.expect("the records are whole").reversed_axes();
        let classes = memory::collect(fields.row(2 * count).iter().map(|&class| class as usize))?;
        let costs = memory::collect(fields.row(2 * count + 1).iter().copied())?;
        let mut dual = Joint::new(self.dual.loss, count, classes, costs, self.dual.ranks)?;
        dual.alphas.assign(&fields.slice(s![..count, ..]));
        let guests = Self {
            spans: memory::collect((0..len).map(|row| rows.span(row)))?,
            rows,
            dual,
            start: memory::copied_matrix(fields.slice(s![count..2 * count, ..]))?,
            weights: memory::copied(&self.weights)?,
            replica: self.replica.clone(),
            scores: Array2::default((0, 0)),
            work: self.work,
        };
        Ok((guests, memory::collect(0..len as u32)?))
    }

    fn take_back<'r>(&mut self, guests: Self, records: impl Iterator<Item = (u32, &'r [f64])>) {
        (self.weights, self.replica) = (guests.weights, guests.replica);
        for (row, record) in records {
            self.dual
                .alphas
                .column_mut(row as usize)
                .assign(&aview1(&record[..self.start.nrows()]));
        }
    }
}
