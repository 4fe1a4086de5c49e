//! The variables of an all-in-one machine, their violations, and what a solution comes to.

use std::hint::select_unpredictable as select;

use ndarray::{Array2, ArrayView1, ArrayView2};
use pulp::{Simd, WithSimd};

use crate::Result;
use crate::base::memory;
use crate::base::ranges::pieces;
use crate::base::ranks::Ranks;
use crate::solver::dual::{Objectives, State};
use crate::solver::selection::WorkingSet;

/// The rows that are measured together.
pub(super) const RUN: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loss {
    CrammerSinger,
    WestonWatkins,
    LeeLinWahba,
}

pub struct Joint {
    pub(super) loss: Loss,
    /// Classes × rows. Under Crammer–Singer, a row's own class holds the unspent part of its cost.
    pub(super) alphas: Array2<f64>,
    pub(super) classes: Vec<usize>,
    pub(super) costs: Vec<f64>,
    /// Each row's violation. It is negative for a row that rests at its bounds with room to spare.
    pub(super) violations: Vec<f64>,
    pub(super) working_set: WorkingSet,
    pub(super) ranks: Ranks,
}

impl Joint {
    /// Starts at 0, for rows of these `classes`, of which there are `count`, and these `costs`.
    pub fn new(
        loss: Loss,
        count: usize,
        classes: Vec<usize>,
        costs: Vec<f64>,
        ranks: Ranks,
    ) -> Result<Self> {
        let mut alphas = memory::zeros(count, classes.len())?;
        if loss == Loss::CrammerSinger {
            classes.iter().enumerate().for_each(|(row, &own)| alphas[(own, row)] = costs[row]);
        }
        Ok(Self {
            loss,
            alphas,
            violations: Vec::new(),
            classes,
            costs,
            working_set: WorkingSet::default(),
            ranks,
        })
    }

    /// The bound that a variable of `row` meets by rising. Crammer–Singer's meet another's 0 first.
    pub(super) fn cap(&self, row: usize) -> f64 {
        if self.loss == Loss::CrammerSinger { f64::INFINITY } else { self.costs[row] }
    }

    /// The classes in which `row` has a variable strictly between its bounds.
    pub(super) fn free_classes(&self, row: usize) -> impl Iterator<Item = usize> + Clone {
        (0..self.alphas.nrows()).filter(move |&class| {
            self.alphas[(class, row)] > 0.0 && self.alphas[(class, row)] < self.cap(row)
        })
    }

    /// Whether `row` can move without leaving a bound. Under Crammer–Singer that takes two variables.
    pub(super) fn is_free(&self, row: usize) -> bool {
        self.free_classes(row).nth(usize::from(self.loss == Loss::CrammerSinger)).is_some()
    }

    /// What the gradients of `row` are measured from, given its `score` for each class.
    #[inline(always)]
    pub(super) fn base(&self, row: usize, score: impl Fn(usize) -> f64) -> f64 {
        match self.loss {
            Loss::LeeLinWahba => {
                (0..self.alphas.nrows()).map(score).sum::<f64>() / self.alphas.nrows() as f64
            }
            _ => score(self.classes[row]),
        }
    }

    /// The loss of `row` at these `scores`, were its margin wider by `extra`.
    fn loss(&self, row: usize, scores: ArrayView1<'_, f64>, extra: f64) -> f64 {
        let margin = 1.0 - self.base(row, |class| scores[class]) + extra;
        let others = (0..scores.len()).filter(|&class| class != self.classes[row]);
        let hinges = others.map(|class| (scores[class] + margin).max(0.0));
        if self.loss == Loss::CrammerSinger { hinges.fold(0.0, f64::max) } else { hinges.sum() }
    }

    /// The violation of one `row` at these `scores`.
    #[inline(always)]
    pub(super) fn row_violation(&self, row: usize, scores: &[f64]) -> f64 {
        let (own, margin) = (self.classes[row], 1.0 - self.base(row, |class| scores[class]));
        let ([mut rise, mut fall, mut free], mut positives) = ([f64::NEG_INFINITY; 3], 0);
        let is_simplex = self.loss == Loss::CrammerSinger;
        for (class, score) in
            scores.iter().enumerate().filter(|&(class, _)| is_simplex || class != own)
        {
            let (alpha, gradient) =
                (self.alphas[(class, row)], if class == own { 0.0 } else { score + margin });
            if alpha > 0.0 {
                (fall, positives) = (fall.max(-gradient), positives + 1);
                free = if alpha < self.cap(row) { free.max(gradient) } else { free };
            } else if self.costs[row] > 0.0 {
                rise = rise.max(gradient);
            }
        }
        match is_simplex {
            true if positives > 1 => rise.max(free) + fall,
            true => rise + fall,
            false => rise.max(free).max(fall),
        }
    }

    /// Writes the `violations` of the rows from `first` on. The loops run across rows, so that they compile
    /// to vector code.
    #[inline(always)]
    fn measure(&self, scores: ArrayView2<'_, f64>, first: usize, violations: &mut [f64]) {
        const NONE: f64 = f64::NEG_INFINITY;
        let larger = |a: f64, b: f64| select(b > a, b, a);
        let (count, len) = self.alphas.dim();
        let [alphas, scores] =
            [self.alphas.as_slice(), scores.as_slice()].map(|all| all.expect("both are row-major"));
        for (rows, violations) in pieces(first..len, RUN).zip(violations.chunks_mut(RUN)) {
            let (owns, costs, run) =
                (&self.classes[rows.clone()], &self.costs[rows.clone()], rows.len().min(RUN));
            let mut bases = [0.0; RUN];
            if self.loss == Loss::LeeLinWahba {
                for scores in scores.chunks_exact(len) {
                    bases
                        .iter_mut()
                        .zip(&scores[rows.clone()])
                        .for_each(|(base, score)| *base += score * (1.0 / count as f64));
                }
            } else {
                rows.clone()
                    .zip(owns)
                    .zip(&mut bases)
                    .for_each(|((row, own), base)| *base = scores[own * len + row]);
            }
            // The strongest pull on a variable to rise and to fall. Under Crammer–Singer, cost moves from
            // one class to another, so a row's only positive variable cannot do both.
            let ([mut rise, mut fall, mut rise_if_many], mut positives) =
                ([[NONE; RUN]; 3], [0.0; RUN]);
            for (class, (alphas, scores)) in
                alphas.chunks_exact(len).zip(scores.chunks_exact(len)).enumerate()
            {
                let (alphas, scores) = (&alphas[rows.start..][..run], &scores[rows.start..][..run]);
                let (owns, costs) = (&owns[..run], &costs[..run]);
                if self.loss == Loss::CrammerSinger {
                    for i in 0..run {
                        let (gradient, is_positive) = (
                            select(owns[i] == class, 0.0, scores[i] + (1.0 - bases[i])),
                            alphas[i] > 0.0,
                        );
                        rise[i] = larger(rise[i], select(is_positive, NONE, gradient));
                        fall[i] = larger(fall[i], select(is_positive, -gradient, NONE));
                        rise_if_many[i] = larger(rise_if_many[i], gradient);
                        positives[i] += select(is_positive, 1.0, 0.0);
                    }
                } else {
                    for i in 0..run {
                        let gradient = scores[i] + (1.0 - bases[i]);
                        rise[i] = larger(
                            rise[i],
                            select((alphas[i] < costs[i]) & (owns[i] != class), gradient, NONE),
                        );
                        fall[i] = larger(fall[i], select(alphas[i] > 0.0, -gradient, NONE));
                    }
                }
            }
            for (i, violation) in violations.iter_mut().enumerate() {
                *violation = match self.loss {
                    Loss::CrammerSinger => {
                        select(positives[i] > 1.0, rise_if_many[i], rise[i]) + fall[i]
                    }
                    _ => larger(rise[i], fall[i]),
                };
            }
        }
    }
}

/// [`Joint::measure`], compiled for each instruction set.
pub(super) struct Measure<'a, 'b> {
    pub dual: &'a Joint,
    pub scores: ArrayView2<'b, f64>,
    pub first: usize,
    pub violations: &'a mut [f64],
}

impl WithSimd for Measure<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        self.dual.measure(self.scores, self.first, self.violations);
    }
}

/// What became of one row.
pub struct RowSummary {
    /// The sum of its variables.
    pub alpha: f64,
    pub loss: f64,
    /// Whether a bound holds it back.
    pub is_bounded: bool,
    /// Whether its own class has the best score.
    pub is_correct: bool,
    /// The lead of its best score over the next.
    pub lead: f64,
}

impl State<Joint> {
    pub fn rows(&self) -> impl Iterator<Item = RowSummary> {
        let dual = &self.dual;
        self.scores.columns().into_iter().zip(dual.alphas.columns()).enumerate().map(
            move |(row, (scores, alphas))| {
                let (own, loss) = (dual.classes[row], dual.loss(row, scores, 0.0));
                let others = |but: usize| (0..scores.len()).filter(move |&class| class != but);
                let best = others(0)
                    .fold(0, |best, class| if scores[class] > scores[best] { class } else { best });
                let is_bounded = match dual.loss {
                    Loss::CrammerSinger => alphas[own] == 0.0,
                    _ => alphas.iter().any(|&alpha| alpha == dual.costs[row]),
                };
                let lead = others(best)
                    .map(|class| scores[best] - scores[class])
                    .fold(f64::INFINITY, f64::min);
                RowSummary {
                    alpha: others(own).map(|class| alphas[class]).sum(),
                    loss,
                    is_bounded,
                    is_correct: best == own,
                    lead,
                }
            },
        )
    }

    /// Given the dual's `coefficients`.
    pub fn objectives(&self, coefficients: ArrayView2<'_, f64>) -> Objectives {
        let (dual, mut errors) = (&self.dual, [0.0; 2]);
        let (mut norm_squared, mut loss, mut linear) = (0.0, 0.0, 0.0);
        for (row, (summary, coefficients)) in self.rows().zip(coefficients.outer_iter()).enumerate()
        {
            let (scores, bound, cost) =
                (self.scores.column(row), self.bounds[row], dual.costs[row]);
            // Centring changes nothing for the losses whose coefficients sum to 0.
            norm_squared +=
                coefficients.dot(&scores) - coefficients.sum() * scores.sum() / scores.len() as f64;
            errors[0] += 2.0 * summary.alpha * bound;
            errors[1] += cost * (dual.loss(row, scores, 2.0 * bound) - summary.loss);
            (loss, linear) = (loss + cost * summary.loss, linear + summary.alpha);
        }
        [norm_squared, loss, linear] = dual.ranks.sums([norm_squared, loss, linear]);
        Objectives {
            primal: norm_squared / 2.0 + loss,
            dual: linear - norm_squared / 2.0,
            norm_squared,
        }
        .widened(dual.ranks.sums(errors))
    }
}
