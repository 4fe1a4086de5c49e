//! Improving one working set of an all-in-one machine.
//!
//! Sweeps solve one violating row at a time, which quickly finds the variables that belong at their
//! bounds. They crawl when the kernel is ill-conditioned, so every few sweeps, conjugate gradients move
//! all the free variables at once.

use ndarray::Array2;
use pulp::{Simd, WithSimd};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use crate::Result;
use crate::base::memory;
use crate::base::simd::{Real, Vector, padded};
use crate::base::threads::Pool;
use crate::engine::Block;
use crate::solver::dual::Budget;
use crate::solver::joint::problem::{Joint, Loss, Measure};
use crate::solver::joint::{interior, row_step};

const SWEEPS_BETWEEN_CONJUGATE_STEPS: usize = 8;

/// A sweep looks at every row even if it moves few, so iterations alone do not bound a round's time.
const MOST_SWEEPS: usize = 1000;

pub struct Sweeps<'a, T> {
    dual: &'a mut Joint,
    block: &'a Block<T>,
    /// Classes × members, but for what is in `changes`.
    scores: Array2<f64>,
    /// The latest changes in the scores, class by class.
    changes: Vec<T>,
    /// Of `changes`. It is odd in cache lines, which spreads one member's over the cache's sets.
    stride: usize,
    budget: Budget,
    /// The rows moved so far, counting each time.
    iterations: u64,
}

/// The variables of one row that may move.
#[derive(Default)]
struct RowVariables {
    classes: Vec<usize>,
    alphas: Vec<f64>,
    gradients: Vec<f64>,
    amounts: Vec<f64>,
}

impl<'a, T: Real> Sweeps<'a, T> {
    pub fn new(
        dual: &'a mut Joint,
        block: &'a Block<T>,
        scores: Array2<f64>,
        budget: Budget,
    ) -> Result<Self> {
        let stride = padded(scores.ncols()) + 16;
        Ok(Self {
            changes: memory::filled(T::default(), scores.nrows() * stride)?,
            dual,
            block,
            scores,
            stride,
            budget,
            iterations: 0,
        })
    }

    /// Improves the dual in place, and returns the iterations that took.
    pub fn run(mut self, pool: Pool<'_>) -> Result<u64> {
        let (mut candidates, mut random) = (RowVariables::default(), ChaCha8Rng::seed_from_u64(0));
        let (mut violations, mut conjugate_from) = (vec![0.0; self.scores.ncols()], 0);
        let mut has_gone_inside = false;
        for sweep in 1..=MOST_SWEEPS {
            let (dual, scores) = (&*self.dual, self.scores.view());
            self.block.arch.dispatch(Measure {
                dual,
                scores,
                first: 0,
                violations: &mut violations,
            });
            let mut order = Vec::from_iter(
                (0..violations.len()).filter(|&row| violations[row] > self.budget.violation),
            );
            if order.is_empty() || self.is_spent() {
                break;
            }
            // A fixed order can be slower than a random one by a factor of the rows squared.
            order.shuffle(&mut random);
            order.truncate((self.budget.iterations - self.iterations) as usize);
            order.into_iter().for_each(|row| self.solve_row(row, &mut candidates));
            self.settle(1.0);
            if !has_gone_inside && interior::is_due(self.dual, self.budget, self.iterations) {
                has_gone_inside = true;
                interior::improve(
                    self.dual,
                    self.block,
                    &mut self.scores,
                    self.budget.violation,
                    pool,
                )?;
            }
            if sweep % SWEEPS_BETWEEN_CONJUGATE_STEPS == 0 && self.iterations >= conjugate_from {
                // Where bounds keep cutting them short, they must not take more than half of the work.
                let before = self.iterations;
                self.conjugate_gradients();
                conjugate_from = self.iterations + (self.iterations - before);
            }
        }
        Ok(self.iterations.min(self.budget.iterations))
    }

    fn is_spent(&self) -> bool {
        self.iterations >= self.budget.iterations
    }

    fn change(&self, class: usize, row: usize) -> f64 {
        self.changes[class * self.stride + row].into()
    }

    /// Solves for those of a row's variables that are positive or want to be.
    fn solve_row(&mut self, row: usize, candidates: &mut RowVariables) {
        let RowVariables { classes, alphas, gradients, amounts } = candidates;
        let (own, count) = (self.dual.classes[row], self.scores.nrows());
        let score = |class: usize| self.scores[(class, row)] + self.change(class, row);
        let base = self.dual.base(row, score);
        classes.resize(count, 0);
        [&mut *alphas, &mut *gradients].into_iter().for_each(|values| values.resize(count, 0.0));
        let mut len = 0;
        for class in 0..count {
            (classes[len], alphas[len], gradients[len]) =
                (class, self.dual.alphas[(class, row)], score(class) + (1.0 - base));
            len += usize::from((class != own) & ((alphas[len] > 0.0) | (gradients[len] > 0.0)));
        }
        amounts.clear();
        amounts.extend_from_slice(&alphas[..len]);
        let curvature = self.block.row(row)[row].into() / self.budget.relaxation;
        let unspent = row_step::optimise(
            self.dual.loss,
            count,
            &mut alphas[..len],
            &mut gradients[..len],
            self.dual.costs[row],
            curvature,
        );
        self.dual.alphas[(own, row)] = unspent;
        for ((&class, &alpha), amount) in classes.iter().zip(&*alphas).zip(&mut *amounts) {
            (self.dual.alphas[(class, row)], *amount) = (alpha, alpha - *amount);
        }
        self.spread(row, classes, amounts);
    }

    /// Adds to `changes` what these `amounts` in a row's variables for these `classes` do to the scores.
    fn spread(&mut self, row: usize, classes: &[usize], amounts: &[f64]) {
        let own = self.dual.classes[row];
        let wrong = classes
            .iter()
            .zip(amounts)
            .filter(|&(&class, _)| class != own)
            .map(|(&class, &amount)| (class, -amount));
        let total = (self.dual.loss != Loss::LeeLinWahba)
            .then(|| (own, -wrong.clone().map(|term| term.1).sum::<f64>()));
        for (class, amount) in wrong.chain(total).filter(|term| term.1 != 0.0) {
            let changes = &mut self.changes[class * self.stride..][..self.stride];
            self.block.arch.dispatch(AddMultiple(changes, T::of(amount), self.block.row(row)));
        }
        self.iterations += 1;
    }

    /// Adds `changes`, times `factor`, to the scores, and clears them.
    fn settle(&mut self, factor: f64) {
        let len = self.scores.ncols();
        let scores = self.scores.as_slice_mut().expect("scores are row-major");
        for (scores, changes) in
            scores.chunks_exact_mut(len).zip(self.changes.chunks_exact(self.stride))
        {
            scores
                .iter_mut()
                .zip(changes)
                .for_each(|(score, &change)| *score += factor * change.into());
        }
        self.changes.fill(T::default());
    }

    /// Maximises over the free variables, until one of them reaches a bound.
    fn conjugate_gradients(&mut self) {
        // The free variables' classes, and each row's span among them.
        let (mut classes, mut spans) = (Vec::new(), Vec::new());
        for row in (0..self.scores.ncols()).filter(|&row| self.dual.is_free(row)) {
            let start = classes.len();
            classes.extend(self.dual.free_classes(row));
            spans.push((row, start..classes.len()));
        }
        let variables: Vec<(usize, usize)> = spans
            .iter()
            .flat_map(|(row, span)| classes[span.clone()].iter().map(|&class| (class, *row)))
            .collect();
        let [mut residuals, mut directions, mut bends] = [(); 3].map(|()| vec![0.0; classes.len()]);
        let mut last_norm = f64::INFINITY;
        while !self.is_spent() {
            for (row, span) in &spans {
                self.along_face(
                    *row,
                    &classes[span.clone()],
                    |class| self.scores[(class, *row)],
                    1.0,
                    &mut residuals[span.clone()],
                );
            }
            if residuals.iter().all(|residual| residual.abs() <= self.budget.violation / 2.0) {
                return;
            }
            let norm = dot(&residuals, &residuals);
            let memory = norm / std::mem::replace(&mut last_norm, norm);
            directions
                .iter_mut()
                .zip(&residuals)
                .for_each(|(direction, residual)| *direction = residual + memory * *direction);
            spans.iter().for_each(|(row, span)| {
                self.spread(*row, &classes[span.clone()], &directions[span.clone()])
            });
            for (row, span) in &spans {
                self.along_face(
                    *row,
                    &classes[span.clone()],
                    |class| self.change(class, *row),
                    0.0,
                    &mut bends[span.clone()],
                );
            }

            let room = variables
                .iter()
                .zip(&directions)
                .map(|(&at, &direction)| self.room(at, direction))
                .fold(f64::INFINITY, f64::min);
            let (slope, curvature) = (dot(&residuals, &directions), -dot(&bends, &directions));
            let step = if slope > 0.0 { room.min(slope / curvature.max(0.0)) } else { 0.0 };
            self.settle(step);
            for (&at, &direction) in variables.iter().zip(&directions) {
                let moved = if self.room(at, direction) <= step {
                    direction * f64::INFINITY
                } else {
                    self.dual.alphas[at] + step * direction
                };
                self.dual.alphas[at] = moved.clamp(0.0, self.dual.cap(at.1));
            }
            if step == room || step == 0.0 {
                return;
            }
        }
    }

    /// The gradients of a row's free variables, in these `classes`, within the row's constraint. With a
    /// `margin` of 0, it turns a change in the scores into the change in those gradients.
    fn along_face(
        &self,
        row: usize,
        classes: &[usize],
        score: impl Fn(usize) -> f64,
        margin: f64,
        gradients: &mut [f64],
    ) {
        let (own, base) = (self.dual.classes[row], self.dual.base(row, &score));
        gradients.iter_mut().zip(classes).for_each(|(gradient, &class)| {
            *gradient = if class == own { 0.0 } else { score(class) + (margin - base) }
        });
        if self.dual.loss == Loss::CrammerSinger {
            let mean = gradients.iter().sum::<f64>() / gradients.len() as f64;
            gradients.iter_mut().for_each(|gradient| *gradient -= mean);
        }
    }

    /// The step along `direction` at which the variable `at` a class and row meets its bound.
    fn room(&self, at: (usize, usize), direction: f64) -> f64 {
        let distance = if direction < 0.0 {
            self.dual.alphas[at]
        } else {
            self.dual.cap(at.1) - self.dual.alphas[at]
        };
        if direction == 0.0 { f64::INFINITY } else { distance / direction.abs() }
    }
}

/// Adds a multiple of a padded row to another.
struct AddMultiple<'a, T>(&'a mut [T], T, &'a [T]);

impl<T: Real> WithSimd for AddMultiple<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let (lanes, factor) = (Vector::<S, T>::LANES, Vector::splat(simd, self.1));
        for (to, from) in self.0.chunks_exact_mut(lanes).zip(self.2.chunks_exact(lanes)) {
            factor.mul_add(Vector::load(simd, from), Vector::load(simd, to)).store(to);
        }
    }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    ndarray::aview1(a).dot(&ndarray::aview1(b))
}
