//! The duals of the all-in-one machines, which have a variable `a_iv ≥ 0` for each row and wrong class,
//! no offsets, and a margin of 1.
//!
//! | Loss | Bound | Gradient | Coefficients |
//! |---|---|---|---|
//! | Crammer–Singer | `Σ_v a_iv ≤ C_i` | `1 + f_v − f_y` | `−a_iv`, and `Σ_v a_iv` for the row's class |
//! | Weston–Watkins | `a_iv ≤ C_i` | `1 + f_v − f_y` | the same |
//! | Lee–Lin–Wahba | `a_iv ≤ C_i` | `1 + f_v − mean(f)` | `−a_iv` |
//!
//! Lee–Lin–Wahba's scores are centred only when read, so that a step changes few of them.

use std::hint::select_unpredictable as select;

use ndarray::{Array2, ArrayView2};
use pulp::{Simd, WithSimd};
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::base::checkpoint::digest;
use crate::base::memory;
use crate::base::ranges::pieces;
use crate::base::ranks::Ranks;
use crate::base::simd::{Real, level};
use crate::base::threads::Pool;
use crate::kernel::gram::Block;
use crate::solver::selection::{
    WorkingSet, columns_of, largest, maximum, positions_of, positive_mean,
};
use crate::solver::sweeps::Sweeps;
use crate::solver::{Change, Dual, Effort, KernelRow, Objectives, State, Step, confine};

/// The rows that are measured together.
const RUN: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Loss {
    CrammerSinger,
    WestonWatkins,
    LeeLinWahba,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Joint {
    pub(super) loss: Loss,
    /// Classes × rows. Under Crammer–Singer, a row's own class holds the unspent part of its cost.
    pub(super) alphas: Array2<f64>,
    pub(super) classes: Vec<usize>,
    pub(super) costs: Vec<f64>,
    /// Each row's violation. It is negative for a row that rests at its bounds with room to spare.
    #[serde(skip)]
    violations: Vec<f64>,
    #[serde(skip)]
    working_set: WorkingSet,
}

impl Joint {
    /// Starts at 0, for rows of these `classes`, of which there are `count`, and these `costs`.
    pub fn new(loss: Loss, count: usize, classes: Vec<usize>, costs: Vec<f64>) -> Result<Self> {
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

    /// The few worst violators, and then `count` that are near the very worst. Neighbours undo each other's
    /// steps, so they settle in fewer rounds if they are solved together.
    fn neighbouring_violators(&self, count: usize, kernel: KernelRow<'_>) -> Result<Vec<usize>> {
        let mut rows = largest(&self.violations, count.div_ceil(10), 0.0);
        let Some(&worst) = rows.first() else { return Ok(rows) };
        let (mut merits, slight) = (kernel(worst)?, 0.1 * self.typical_violation());
        let least = merits.iter().copied().fold(f64::INFINITY, f64::min);
        for (merit, &violation) in merits.iter_mut().zip(&self.violations) {
            // Among rows too far to tell apart, the violation alone decides.
            let closeness = *merit - least + 1e-30;
            *merit = select(violation > 0.0, closeness * (violation + slight), 0.0);
        }
        rows.extend(largest(&merits, count, 0.0));
        Ok(rows)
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
                let (own, base) = (dual.classes[row], dual.base(row, |class| scores[class]));
                let others = |but: usize| (0..scores.len()).filter(move |&class| class != but);
                let best = others(0)
                    .fold(0, |best, class| if scores[class] > scores[best] { class } else { best });
                let hinges = others(own).map(|class| (scores[class] + (1.0 - base)).max(0.0));
                let (loss, is_bounded) = match dual.loss {
                    Loss::CrammerSinger => (hinges.fold(0.0, f64::max), alphas[own] == 0.0),
                    _ => (hinges.sum(), alphas.iter().any(|&alpha| alpha == dual.costs[row])),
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

    pub fn objectives(&self) -> Objectives {
        let mut norm_squared = 0.0;
        for (coefficients, scores) in
            self.dual.coefficients().outer_iter().zip(self.scores.columns())
        {
            // Centring changes nothing for the losses whose coefficients sum to 0.
            norm_squared +=
                coefficients.dot(&scores) - coefficients.sum() * scores.sum() / scores.len() as f64;
        }
        let (mut loss, mut linear) = (0.0, 0.0);
        for (row, cost) in self.rows().zip(&self.dual.costs) {
            loss += cost * row.loss;
            linear += row.alpha;
        }
        Objectives {
            primal: norm_squared / 2.0 + loss,
            dual: linear - norm_squared / 2.0,
            norm_squared,
        }
    }
}

impl Dual for Joint {
    fn coefficients(&self) -> Array2<f64> {
        let mut all = Array2::zeros(self.alphas.t().raw_dim());
        for ((mut coefficients, alphas), &own) in
            all.outer_iter_mut().zip(self.alphas.columns()).zip(&self.classes)
        {
            coefficients -= &alphas;
            coefficients[own] = 0.0;
            if self.loss != Loss::LeeLinWahba {
                coefficients[own] -= coefficients.sum();
            }
        }
        all
    }

    fn set_coefficients(&mut self, coefficients: ArrayView2<'_, f64>) {
        let rows = self.alphas.columns_mut().into_iter().zip(coefficients.outer_iter());
        for ((mut alphas, given), (&own, &cost)) in rows.zip(self.classes.iter().zip(&self.costs)) {
            // Lee–Lin–Wahba's may have been centred.
            let base = if self.loss == Loss::LeeLinWahba { given[own] } else { 0.0 };
            alphas.zip_mut_with(&given, |alpha, given| *alpha = confine(base - given, cost));
            alphas[own] = 0.0;
            if self.loss == Loss::CrammerSinger {
                let total = alphas.sum();
                if total > cost {
                    alphas *= cost / total;
                }
                alphas[own] = cost - confine(total, cost);
            }
        }
    }

    fn largest_coefficient(&self) -> f64 {
        maximum(&self.costs)
    }

    fn survey(&mut self, scores: ArrayView2<'_, f64>, ranks: Ranks, pool: Pool<'_>) -> Result<f64> {
        let mut violations = std::mem::take(&mut self.violations);
        violations.resize(self.classes.len(), 0.0);
        let tasks = violations.chunks_mut(4 * RUN).enumerate();
        let measured = pool.for_each(tasks, 50 * scores.len(), |_, (), (task, violations)| {
            level().dispatch(Measure { dual: self, scores, first: task * 4 * RUN, violations });
            Ok(())
        });
        self.violations = violations;
        measured?;
        ranks.reduce(maximum(&self.violations).max(0.0), f64::max)
    }

    fn typical_violation(&self) -> f64 {
        positive_mean(self.violations.iter().copied())
    }

    fn unsettled(&self, margin: f64) -> Vec<usize> {
        positions_of(
            &self.violations.iter().map(|&violation| violation >= -margin).collect::<Vec<_>>(),
        )
    }

    fn choose(
        &mut self,
        size: usize,
        kernel: Option<KernelRow<'_>>,
        _: Pool<'_>,
    ) -> Result<Vec<usize>> {
        let (mut working_set, len) = (std::mem::take(&mut self.working_set), self.classes.len());
        if len <= size {
            working_set.take_all(len);
        } else {
            let (most_kept, violators) = match kernel {
                Some(kernel) => (size / 4, self.neighbouring_violators(size, kernel)?),
                None => (size / 2, largest(&self.violations, size, 0.0)),
            };
            working_set.renew(size, most_kept, |row| self.is_free(row), violators.into_iter(), len);
        }
        self.working_set = working_set;
        Ok(self.working_set.members.clone())
    }

    fn improve<T: Real>(
        &mut self,
        block: &mut Block<T>,
        scores: ArrayView2<'_, f64>,
        effort: Effort,
    ) -> Step {
        let members = std::mem::take(&mut self.working_set.members);
        let mut part = self.restrict(&members);
        let before = part.coefficients();
        let iterations = Sweeps::new(&mut part, block, columns_of(scores, &members), effort).run();
        self.absorb(&part, &members);
        let change =
            Change::non_zero((part.coefficients() - before).view(), |member| members[member]);
        Step { moved: !change.rows.is_empty(), change, iterations }
    }

    fn restrict(&self, rows: &[usize]) -> Self {
        Self {
            loss: self.loss,
            alphas: columns_of(self.alphas.view(), rows),
            classes: rows.iter().map(|&row| self.classes[row]).collect(),
            costs: rows.iter().map(|&row| self.costs[row]).collect(),
            violations: Vec::new(),
            working_set: WorkingSet::default(),
        }
    }

    fn absorb(&mut self, part: &Self, rows: &[usize]) {
        for (mut alphas, given) in self.alphas.outer_iter_mut().zip(part.alphas.outer_iter()) {
            rows.iter().zip(given).for_each(|(&row, &given)| alphas[row] = given);
        }
    }

    fn working_problem(&self) -> Self {
        self.restrict(&self.working_set.members)
    }

    fn accept(&mut self, working: &Self) {
        let members = std::mem::take(&mut self.working_set.members);
        self.absorb(working, &members);
    }

    fn join(parts: &[Self]) -> (Self, Vec<Vec<usize>>) {
        let (mut joined, mut places) = (parts[0].restrict(&[]), Vec::new());
        for part in parts {
            places.push(Vec::from_iter((joined.classes.len()..).take(part.classes.len())));
            joined.classes.extend(&part.classes);
            joined.costs.extend(&part.costs);
        }
        joined.alphas = Array2::zeros((joined.alphas.nrows(), joined.classes.len()));
        parts.iter().zip(&places).for_each(|(part, rows)| joined.absorb(part, rows));
        (joined, places)
    }

    fn digest(&self) -> u64 {
        digest((&self.classes, bytemuck::cast_slice::<_, u64>(&self.costs)))
    }

    fn values(&self) -> impl Iterator<Item = f64> {
        self.alphas.iter().copied()
    }

    fn values_mut(&mut self) -> impl Iterator<Item = &mut f64> {
        self.alphas.iter_mut()
    }

    fn raise_costs(&mut self, factor: f64, stretch: f64) {
        let rows = self.alphas.columns_mut().into_iter().zip(&self.classes);
        for ((mut alphas, &own), cost) in rows.zip(&mut self.costs) {
            alphas *= stretch;
            if self.loss == Loss::CrammerSinger {
                alphas[own] += *cost * (factor - stretch);
            }
            *cost *= factor;
        }
    }

    fn start_near(&mut self, other: &State<Self>) {
        for ((class, row), alpha) in
            self.alphas.indexed_iter_mut().filter(|((_, row), _)| other.dual.costs[*row] > 0.0)
        {
            // Each variable keeps its share of the cost, so that one at its bound stays there.
            let (given, old, new) =
                (other.dual.alphas[(class, row)], other.dual.costs[row], self.costs[row]);
            *alpha = if old == new { given } else { given / old * new };
        }
    }
}
