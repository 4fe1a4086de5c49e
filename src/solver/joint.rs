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

use ndarray::{Array2, ArrayView2, Axis};
use pulp::{Simd, WithSimd};

use crate::base::simd::{Real, Vector, padded};
use crate::kernel::gram::Block;
use crate::solver::selection::{WorkingSet, largest, maximum, positions_of};
use crate::solver::{Change, Dual, Effort, Objectives, State, Step, row_step};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loss {
    CrammerSinger,
    WestonWatkins,
    LeeLinWahba,
}

#[derive(Clone)]
pub struct Joint {
    loss: Loss,
    /// The number of classes.
    width: usize,
    /// Rows × classes. Under Crammer–Singer, a row's own class holds the unspent part of its cost.
    alphas: Vec<f64>,
    classes: Vec<usize>,
    costs: Vec<f64>,
    /// Each row's violation. It is negative for a row that rests at its bounds with room to spare.
    violations: Vec<f64>,
    working_set: WorkingSet,
}

impl Loss {
    /// Turns a row's scores into the gradients of its variables.
    #[inline(always)]
    fn gradients(self, scores: &mut [f64], own: usize) {
        let base = match self {
            Self::LeeLinWahba => scores.iter().sum::<f64>() / scores.len() as f64,
            _ => scores[own],
        };
        scores.iter_mut().for_each(|score| *score += 1.0 - base);
        scores[own] = 0.0;
    }

    #[inline(always)]
    fn violation(self, alphas: &[f64], gradients: &[f64], own: usize, cost: f64) -> f64 {
        let larger = |a: f64, b: f64| if b > a { b } else { a };
        let when = |condition: bool, value: f64| {
            std::hint::select_unpredictable(condition, value, f64::NEG_INFINITY)
        };
        let mut pulls = [f64::NEG_INFINITY; 3];
        let mut spenders = 0;
        for (class, (&alpha, &gradient)) in alphas.iter().zip(gradients).enumerate() {
            let offered = match self {
                Self::CrammerSinger => [
                    when(alpha == 0.0, gradient),
                    when(alpha > 0.0, -gradient),
                    when(alpha > 0.0, gradient),
                ],
                _ => [
                    when((alpha < cost) & (class != own), gradient),
                    when(alpha > 0.0, -gradient),
                    f64::NEG_INFINITY,
                ],
            };
            pulls = [
                larger(pulls[0], offered[0]),
                larger(pulls[1], offered[1]),
                larger(pulls[2], offered[2]),
            ];
            spenders += usize::from(alpha > 0.0);
        }
        match self {
            // Cost moves from one class to another.
            Self::CrammerSinger => larger(pulls[0], when(spenders > 1, pulls[2])) + pulls[1],
            _ => larger(pulls[0], pulls[1]),
        }
    }

    #[inline(always)]
    fn coefficients(self, alphas: &[f64], own: usize, out: &mut [f64]) {
        out.iter_mut().zip(alphas).for_each(|(out, alpha)| *out = 0.0 - alpha);
        out[own] = 0.0;
        if self != Self::LeeLinWahba {
            out[own] -= out.iter().sum::<f64>();
        }
    }
}

impl Joint {
    /// Starts at 0, for rows of these `classes` and `costs`.
    pub fn new(
        loss: Loss,
        width: usize,
        classes: Vec<usize>,
        costs: Vec<f64>,
    ) -> crate::Result<Self> {
        let mut alphas = crate::base::memory::filled(0.0, classes.len() * width)?;
        if loss == Loss::CrammerSinger {
            alphas
                .chunks_exact_mut(width)
                .zip(classes.iter().zip(&costs))
                .for_each(|(alphas, (&own, &cost))| alphas[own] = cost);
        }
        Ok(Self {
            loss,
            width,
            alphas,
            violations: vec![0.0; classes.len()],
            classes,
            costs,
            working_set: WorkingSet::default(),
        })
    }

    fn alphas(&self, row: usize) -> &[f64] {
        &self.alphas[row * self.width..][..self.width]
    }

    /// Whether the row has a variable strictly between its bounds.
    fn is_free(&self, row: usize) -> bool {
        match self.loss {
            Loss::CrammerSinger => {
                self.alphas(row).iter().filter(|&&alpha| alpha > 0.0).count() > 1
            }
            _ => self.alphas(row).iter().any(|&alpha| alpha > 0.0 && alpha < self.costs[row]),
        }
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
        self.scores.columns().into_iter().enumerate().map(move |(row, scores)| {
            let (own, alphas, mut gradients) =
                (dual.classes[row], dual.alphas(row), scores.to_vec());
            let best = (0..dual.width)
                .fold(0, |best, class| if scores[class] > scores[best] { class } else { best });
            let lead = (0..dual.width)
                .filter(|&class| class != best)
                .map(|class| scores[best] - scores[class])
                .fold(f64::INFINITY, f64::min);
            dual.loss.gradients(&mut gradients, own);
            let (loss, is_bounded) = match dual.loss {
                Loss::CrammerSinger => (maximum(&gradients), alphas[own] == 0.0),
                _ => (
                    gradients.iter().map(|gradient| gradient.max(0.0)).sum(),
                    alphas.contains(&dual.costs[row]),
                ),
            };
            let alpha =
                (0..dual.width).filter(|&class| class != own).map(|class| alphas[class]).sum();
            RowSummary { alpha, loss, is_bounded, is_correct: best == own, lead }
        })
    }

    pub fn objectives(&self) -> Objectives {
        let mut norm_squared = 0.0;
        for (coefficients, scores) in
            self.dual.coefficients().outer_iter().zip(self.scores.columns())
        {
            let centre = if self.dual.loss == Loss::LeeLinWahba {
                scores.sum() / scores.len() as f64
            } else {
                0.0
            };
            norm_squared += coefficients.dot(&scores) - centre * coefficients.sum();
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
        let mut all = vec![0.0; self.alphas.len()];
        for (row, out) in all.chunks_exact_mut(self.width).enumerate() {
            self.loss.coefficients(self.alphas(row), self.classes[row], out);
        }
        Array2::from_shape_vec((self.classes.len(), self.width), all)
            .expect("there is one for each variable")
    }

    fn largest_coefficient(&self) -> f64 {
        maximum(&self.costs)
    }

    fn survey(&mut self, scores: ArrayView2<'_, f64>) -> f64 {
        let mut gradients = vec![0.0; self.width];
        for (row, scores) in scores.axis_iter(Axis(1)).enumerate() {
            let (own, cost) = (self.classes[row], self.costs[row]);
            gradients.iter_mut().zip(scores).for_each(|(gradient, &score)| *gradient = score);
            self.loss.gradients(&mut gradients, own);
            self.violations[row] = self.loss.violation(self.alphas(row), &gradients, own, cost);
        }
        maximum(&self.violations).max(0.0)
    }

    fn unsettled(&self, margin: f64) -> Vec<usize> {
        positions_of(
            &self.violations.iter().map(|&violation| violation >= -margin).collect::<Vec<_>>(),
        )
    }

    fn choose(&mut self, size: usize) -> Vec<usize> {
        let mut working_set = std::mem::take(&mut self.working_set);
        if self.classes.len() <= size {
            working_set.take_all(self.classes.len());
        } else {
            let violators = largest(&self.violations, size, 0.0);
            working_set.renew(
                size,
                |row| self.is_free(row),
                violators.into_iter(),
                self.classes.len(),
            );
        }
        self.working_set = working_set;
        self.working_set.members.clone()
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
        let scores = Array2::from_shape_fn((members.len(), self.width), |(member, class)| {
            scores[(class, members[member])]
        });
        let iterations =
            effort.arch.dispatch(Sweeps { dual: &mut part, block, scores: scores.view(), effort });
        self.absorb(&part, &members);
        let change =
            Change::non_zero((part.coefficients() - before).view(), |member| members[member]);
        Step { moved: !change.rows.is_empty(), change, iterations }
    }

    fn restrict(&self, rows: &[usize]) -> Self {
        Self {
            alphas: rows.iter().flat_map(|&row| self.alphas(row)).copied().collect(),
            classes: rows.iter().map(|&row| self.classes[row]).collect(),
            costs: rows.iter().map(|&row| self.costs[row]).collect(),
            violations: vec![0.0; rows.len()],
            working_set: WorkingSet::default(),
            ..*self
        }
    }

    fn absorb(&mut self, part: &Self, rows: &[usize]) {
        for (i, &row) in rows.iter().enumerate() {
            self.alphas[row * self.width..][..self.width].copy_from_slice(part.alphas(i));
        }
    }

    fn raise_costs(&mut self, factor: f64, stretch: f64) {
        let rows = self.alphas.chunks_exact_mut(self.width).zip(&self.classes);
        for ((alphas, &own), cost) in rows.zip(&mut self.costs) {
            alphas.iter_mut().for_each(|alpha| *alpha *= stretch);
            if self.loss == Loss::CrammerSinger {
                alphas[own] += *cost * (factor - stretch);
            }
            *cost *= factor;
        }
    }

    fn start_near(&mut self, other: &State<Self>) {
        for (row, alphas) in self
            .alphas
            .chunks_exact_mut(self.width)
            .enumerate()
            .filter(|&(row, _)| other.dual.costs[row] > 0.0)
        {
            // Each variable keeps its share of the cost, so that one at its bound stays there.
            let (old, new) = (other.dual.costs[row], self.costs[row]);
            alphas.iter_mut().zip(other.dual.alphas(row)).for_each(|(alpha, &given)| {
                *alpha = if old == new { given } else { given / old * new }
            });
        }
    }
}

/// Sweeps over a working set, solving each row that violates, and returns the number solved.
struct Sweeps<'a, T> {
    dual: &'a mut Joint,
    block: &'a Block<T>,
    /// Members × classes, before the sweeps.
    scores: ArrayView2<'a, f64>,
    effort: Effort,
}

impl<T: Real> WithSimd for Sweeps<'_, T> {
    type Output = u64;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> u64 {
        let Self { dual, block, scores, effort } = self;
        let (len, width, lanes) = (dual.classes.len(), dual.width, Vector::<S, T>::LANES);
        // The change in the scores, class by class. The odd stride spreads one row's over the cache's sets.
        let stride = padded(len) + 16;
        let mut changes = vec![T::default(); width * stride];
        let [mut gradients, mut before, mut after] = [(); 3].map(|()| vec![0.0; width]);
        let mut iterations = 0;
        loop {
            let swept_from = iterations;
            for (row, alphas) in dual.alphas.chunks_exact_mut(width).enumerate() {
                let (own, cost) = (dual.classes[row], dual.costs[row]);
                for ((gradient, score), changes) in
                    gradients.iter_mut().zip(scores.row(row)).zip(changes.chunks_exact(stride))
                {
                    *gradient = score + changes[row].into();
                }
                dual.loss.gradients(&mut gradients, own);
                if dual.loss.violation(alphas, &gradients, own, cost) <= effort.violation {
                    continue;
                }
                dual.loss.coefficients(alphas, own, &mut before);
                row_step::optimise(
                    dual.loss,
                    alphas,
                    &mut gradients,
                    own,
                    cost,
                    block.row(row)[row].into(),
                );
                dual.loss.coefficients(alphas, own, &mut after);
                for (class, changes) in changes
                    .chunks_exact_mut(stride)
                    .enumerate()
                    .filter(|&(class, _)| after[class] != before[class])
                {
                    let amount = Vector::constant(simd, after[class] - before[class]);
                    for (changes, kernel) in
                        changes.chunks_exact_mut(lanes).zip(block.row(row).chunks_exact(lanes))
                    {
                        amount
                            .mul_add(
                                Vector::<S, T>::load(simd, kernel),
                                Vector::load(simd, changes),
                            )
                            .store(changes);
                    }
                }
                iterations += 1;
                if iterations == effort.iterations {
                    return iterations;
                }
            }
            if iterations == swept_from {
                return iterations;
            }
        }
    }
}
