//! Choosing and improving the working sets of an all-in-one machine.

use std::hint::select_unpredictable as select;

use ndarray::{Array2, ArrayView2, s};
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::base::memory;
use crate::base::ranks::Ranks;
use crate::base::simd::{Real, level};
use crate::base::threads::Pool;
use crate::engine::{Block, Combination};
use crate::solver::dual::{
    Budget, Dual, FEASIBILITY, Improvement, KernelRow, State, Step, confine,
};
use crate::solver::joint::problem::{Joint, Loss, Measure, RUN};
use crate::solver::joint::sweeps::Sweeps;
use crate::solver::linear::Linear;
use crate::solver::selection::{
    WorkingSet, columns_of, largest, maximum, positions_of, positive_mean,
};

impl Joint {
    /// The few worst violators, and then `count` that are near the very worst. Neighbours undo each other's
    /// steps, so they settle in fewer rounds if they are solved together.
    fn neighbouring_violators(&self, count: usize, kernel: KernelRow<'_>) -> Result<Vec<usize>> {
        let mut rows = largest(&self.violations, count.div_ceil(10), 0.0);
        let own = maximum(&self.violations);
        let has_worst = own == self.ranks.max(own);
        let worst = rows.first().copied().filter(|_| has_worst);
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

    /// Improves the working set that has the members of all `parts`, whose values are in `block`.
    fn solve_members<T: Real>(
        loss: Loss,
        parts: Vec<JointMembers>,
        (block, budget): (&mut Block<T>, Budget),
        pool: Pool<'_>,
    ) -> Result<Improvement<Array2<f64>>> {
        let mut end = 0;
        let places = Vec::from_iter(parts.iter().map(|part| {
            end += part.classes.len();
            end - part.classes.len()..end
        }));
        let side_by_side = |of: fn(&JointMembers) -> ArrayView2<'_, f64>| -> Result<_> {
            let mut joined = memory::zeros(parts[0].alphas.nrows(), end)?;
            for (part, place) in parts.iter().zip(&places) {
                joined.slice_mut(s![.., place.clone()]).assign(&of(part));
            }
            Ok(joined)
        };
        let mut all = Self {
            loss,
            alphas: side_by_side(|part| part.alphas.view())?,
            classes: memory::concat(parts.iter().map(|part| &part.classes))?,
            costs: memory::concat(parts.iter().map(|part| &part.costs))?,
            violations: Vec::new(),
            working_set: WorkingSet::default(),
            ranks: Ranks::ALONE,
        };
        let (before, scores) = (all.coefficients()?, side_by_side(|part| part.scores.view())?);
        let iterations = Sweeps::new(&mut all, block, scores, budget)?.run(pool)?;
        let own =
            places.into_iter().map(|place| memory::copied_matrix(all.alphas.slice(s![.., place])));
        Ok((memory::try_collect(own)?, (iterations, all.coefficients()? != before)))
    }
}

/// One rank's members of a working set.
#[derive(Serialize, Deserialize)]
struct JointMembers {
    alphas: Array2<f64>,
    scores: Array2<f64>,
    classes: Vec<usize>,
    costs: Vec<f64>,
}

impl Dual for Joint {
    const KEEPS_SUM: bool = false;

    fn ranks(&self) -> Ranks {
        self.ranks
    }

    fn coefficients(&self) -> Result<Array2<f64>> {
        let mut all = memory::zeros(self.alphas.ncols(), self.alphas.nrows())?;
        for ((mut coefficients, alphas), &own) in
            all.outer_iter_mut().zip(self.alphas.columns()).zip(&self.classes)
        {
            coefficients -= &alphas;
            coefficients[own] = 0.0;
            if self.loss != Loss::LeeLinWahba {
                coefficients[own] -= coefficients.sum();
            }
        }
        Ok(all)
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
        self.ranks.max(maximum(&self.costs))
    }

    fn survey(&mut self, scores: ArrayView2<'_, f64>, pool: Pool<'_>) -> Result<f64> {
        let mut violations = std::mem::take(&mut self.violations);
        if violations.is_empty() {
            violations = memory::filled(0.0, self.classes.len())?;
        }
        let tasks = violations.chunks_mut(4 * RUN).enumerate();
        let measured = pool.for_each(tasks, 50 * scores.len(), |_, (), (task, violations)| {
            level().dispatch(Measure { dual: self, scores, first: task * 4 * RUN, violations });
            Ok(())
        });
        self.violations = violations;
        measured?;
        Ok(self.ranks.max(maximum(&self.violations).max(0.0)))
    }

    fn row_violations(&self) -> Result<Vec<f64>> {
        memory::collect(self.violations.iter().copied())
    }

    fn typical_violation(&self) -> f64 {
        positive_mean(self.ranks, self.violations.iter().copied())
    }

    fn unsettled(&self, margin: f64) -> Result<Vec<usize>> {
        positions_of(self.violations.iter().map(|&violation| violation >= -margin))
    }

    fn choose(
        &mut self,
        size: usize,
        kernel: Option<KernelRow<'_>>,
        _: Pool<'_>,
    ) -> Result<Vec<usize>> {
        let (mut working_set, len) = (std::mem::take(&mut self.working_set), self.classes.len());
        if self.ranks.all(len <= size) {
            working_set.take_all(len);
        } else {
            let (most_kept, violators) = match kernel {
                Some(kernel) => (size / 4, self.neighbouring_violators(size, kernel)?),
                None => (size / 2, largest(&self.violations, size, 0.0)),
            };
            working_set.renew(
                size,
                most_kept,
                |row| self.is_free(row),
                violators.into_iter(),
                len,
            )?;
        }
        self.working_set = working_set;
        Ok(self.working_set.members.clone())
    }

    fn improve<T: Real>(
        &mut self,
        block: &mut Block<T>,
        scores: ArrayView2<'_, f64>,
        budget: Budget,
        pool: Pool<'_>,
    ) -> Result<Step> {
        let members = std::mem::take(&mut self.working_set.members);
        let mut part = self.restrict(&members)?;
        let before = part.coefficients()?;
        let own = JointMembers {
            alphas: std::mem::take(&mut part.alphas),
            scores: columns_of(scores, &members)?,
            classes: part.classes.clone(),
            costs: part.costs.clone(),
        };
        let solve = |parts| Self::solve_members(self.loss, parts, (block, budget), pool);
        let (alphas, (iterations, moved)) = self.ranks.on_leader(own, solve)?;
        part.alphas = alphas;
        self.absorb(&part, &members);
        let change = Combination::non_zero((part.coefficients()? - before).view(), |member| {
            members[member]
        })?;
        Ok(Step { moved, change, iterations })
    }

    fn approach_optimum(
        &mut self,
        scores: ArrayView2<'_, f64>,
        linear: &mut Linear<'_, '_, Self>,
    ) -> Result<()> {
        self.solve_linear(scores, linear)
    }

    fn restore_constraints(&mut self) -> bool {
        let rows = self.alphas.columns_mut().into_iter().zip(&self.costs);
        let holds = rows.fold(true, |holds, (mut alphas, &cost)| {
            let total = if self.loss == Loss::CrammerSinger { alphas.sum() } else { cost };
            if (total - cost).abs() > FEASIBILITY * cost {
                alphas *= cost / total;
            }
            holds && alphas.iter().all(|alpha| (0.0..=cost * (1.0 + FEASIBILITY)).contains(alpha))
        });
        self.ranks.all(holds)
    }

    fn restrict(&self, rows: &[usize]) -> Result<Self> {
        Ok(Self {
            loss: self.loss,
            alphas: columns_of(self.alphas.view(), rows)?,
            classes: memory::collect(rows.iter().map(|&row| self.classes[row]))?,
            costs: memory::collect(rows.iter().map(|&row| self.costs[row]))?,
            violations: Vec::new(),
            working_set: WorkingSet::default(),
            ranks: self.ranks,
        })
    }

    fn duplicate(&self) -> Result<Self> {
        self.restrict(&memory::collect(0..self.classes.len())?)
    }

    fn absorb(&mut self, part: &Self, rows: &[usize]) {
        for (mut alphas, given) in self.alphas.outer_iter_mut().zip(part.alphas.outer_iter()) {
            rows.iter().zip(given).for_each(|(&row, &given)| alphas[row] = given);
        }
    }

    fn definition(&self) -> impl Iterator<Item = [f64; 4]> {
        self.classes.iter().zip(&self.costs).map(|(&class, &cost)| [class as f64, cost, 0.0, 0.0])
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

    fn start_near(&mut self, other: &State<Self>) -> Result<()> {
        for ((class, row), alpha) in
            self.alphas.indexed_iter_mut().filter(|((_, row), _)| other.dual.costs[*row] > 0.0)
        {
            // Each variable keeps its share of the cost, so that one at its bound stays there.
            let (given, old, new) =
                (other.dual.alphas[(class, row)], other.dual.costs[row], self.costs[row]);
            *alpha = if old == new { given } else { given / old * new };
        }
        Ok(())
    }
}
