//! Choosing pairs' working sets, and reading off the solution.

use std::hint::select_unpredictable;
use std::ops::Range;

use ndarray::{Array2, ArrayView2};
use qd::Quad;

use crate::Result;
use crate::base::memory;
use crate::base::ranks::Ranks;
use crate::base::simd::Real;
use crate::base::threads::{Pool, Work};
use crate::engine::{Block, Combination, Policy};
use crate::kernel::plain::exact;
use crate::solver::dual::{
    Budget, Dual, FEASIBILITY, Improvement, KernelRow, Objectives, State, Step, confine,
};
use crate::solver::linear::Linear;
use crate::solver::paired::smo::Smo;
use crate::solver::paired::variable::Variable;
use crate::solver::selection::{
    WorkingSet, best_first, largest, maximum, own_part, positions_of, positive_mean,
};

/// The variables in one task of a survey, and the work of looking at one.
const RUN: usize = 4096;
const LOOK: Work = 100;

pub struct Paired {
    /// Variable `t` belongs to row `t % rows`.
    variables: Vec<Variable>,
    pub(super) rows: usize,
    /// Where the second group starts.
    split: usize,
    /// What each group's variables must sum to. A restricted problem does not follow that.
    totals: [Quad; 2],
    /// Each variable's gradient if it can rise, and its negative gradient if it can fall; else −∞.
    pulls: [Vec<f64>; 2],
    /// For each group, the largest of each of those. Their sum is the group's violation.
    extremes: [[f64; 2]; 2],
    /// For each group, a guess at its multiplier that lies between those extremes.
    pub(super) middles: [f64; 2],
    working_set: WorkingSet,
    ranks: Ranks,
}

/// One rank's members of a working set, by group: their variables, each with its gradient.
type Members = [Vec<(Variable, f64)>; 2];

/// The sum of all `ranks`' numbers.
fn exact_sum(ranks: Ranks, own: Quad) -> Quad {
    if ranks.is_alone() {
        return own;
    }
    ranks
        .gather([own.0, own.1])
        .into_iter()
        .fold(Quad::ZERO, |sum, [high, low]| sum + Quad(high, low))
}

impl Paired {
    /// The second group, if there is one, has the variables from `split` on.
    pub fn new(variables: Vec<Variable>, rows: usize, split: Option<usize>, ranks: Ranks) -> Self {
        let new = Self::without_totals(split.unwrap_or(variables.len()), variables, rows, ranks);
        Self { totals: new.groups().map(|group| new.total(group)), ..new }
    }

    fn without_totals(split: usize, variables: Vec<Variable>, rows: usize, ranks: Ranks) -> Self {
        let (totals, extremes) = ([Quad::ZERO; 2], [[f64::NEG_INFINITY; 2]; 2]);
        let (pulls, middles, working_set) = Default::default();
        Self { variables, rows, split, totals, pulls, extremes, middles, working_set, ranks }
    }

    pub(in crate::solver) fn variables(&self) -> &[Variable] {
        &self.variables
    }

    /// Where the second group starts.
    pub(in crate::solver) fn split(&self) -> usize {
        self.split
    }

    /// Whether the loss has no corner.
    pub(in crate::solver) fn is_smooth(&self) -> bool {
        self.ranks.all(self.variables.iter().all(|v| v.ridge > 0.0 || v.lower == v.upper))
    }

    /// Each variable's gradient at the `scores` that were last surveyed, from the middle of its group's.
    pub(super) fn gradients(&self, scores: ArrayView2<'_, f64>) -> Result<Vec<f64>> {
        memory::collect(self.variables.iter().enumerate().map(|(t, variable)| {
            variable.gradient(scores[(0, self.row_of(t))])
                - self.middles[usize::from(t >= self.split)]
        }))
    }

    /// By how much each group's sum is too large.
    pub(in crate::solver) fn excesses(&self) -> [f64; 2] {
        [0, 1].map(|group| (self.total(self.groups()[group].clone()) - self.totals[group]).0)
    }

    /// Takes each group's excess from its free variables, in proportion to how free they are, or if that is
    /// not enough, from all that have room.
    pub(in crate::solver) fn rebalance(&mut self) {
        for (group, excess) in self.groups().into_iter().zip(self.excesses()) {
            let variables = &mut self.variables[group];
            let room =
                |v: &Variable| if excess > 0.0 { v.value - v.lower } else { v.upper - v.value };
            let freedom = |v: &Variable| (v.value - v.lower).min(v.upper - v.value);
            let is_enough = self.ranks.sum(variables.iter().map(freedom).sum()) >= excess.abs();
            let share =
                |v: &Variable| if is_enough { freedom(v) } else { room(v).min(excess.abs()) };
            let factor = excess / self.ranks.sum(variables.iter().map(share).sum());
            for v in variables.iter_mut().filter(|_| factor.is_finite()) {
                v.value = (v.value - factor * share(v)).clamp(v.lower, v.upper);
            }
        }
    }

    fn total(&self, group: Range<usize>) -> Quad {
        let values = self.variables[group].iter().map(|variable| variable.value);
        // What each addition rounds off is summed apart, which is far quicker than adding in `Quad`.
        let (sum, rest) = values.fold((0.0, 0.0), |(sum, rest), value| {
            let new = sum + value;
            let taken = new - sum;
            (new, rest + ((sum - (new - taken)) + (value - taken)))
        });
        exact_sum(self.ranks, exact(sum) + exact(rest))
    }

    fn groups(&self) -> [Range<usize>; 2] {
        [0..self.split, self.split..self.variables.len()]
    }

    fn row_of(&self, variable: usize) -> usize {
        if variable < self.rows { variable } else { variable - self.rows }
    }

    /// How far each variable of `group` pulls away from its bounds, if the multiplier is `middle`.
    fn violations(&self, group: Range<usize>, middle: f64) -> impl Iterator<Item = f64> {
        let pulls = self.pulls[0][group.clone()].iter().zip(&self.pulls[1][group]);
        pulls.map(move |(rise, fall)| {
            select_unpredictable(rise - middle > fall + middle, rise - middle, fall + middle)
        })
    }

    /// A guess at each group's multiplier: the mean gradient of a sample of its free variables, or else the
    /// middle of its extremes.
    fn guess_middles(&self) -> [f64; 2] {
        let mut sums = self.groups().map(|group| {
            let sample = group.clone().step_by(1 + group.len() / 1024);
            let free = sample.filter(|&t| self.pulls[0][t] + self.pulls[1][t] == 0.0);
            free.fold([0.0; 2], |[sum, count], t| [sum + self.pulls[0][t], count + 1.0])
        });
        self.ranks.add_up(sums.as_flattened_mut());
        [0, 1].map(|group| match (sums[group], self.extremes[group]) {
            ([sum, count], _) if count >= 4.0 => sum / count,
            (_, [rise, fall]) if (rise - fall).is_finite() => (rise - fall) / 2.0,
            _ => 0.0,
        })
    }

    /// Improves the working set that has the members of all `parts`, whose values are in `block`.
    fn solve_members<T: Real>(
        parts: &[Members],
        block: &mut Block<T>,
        budget: Budget,
    ) -> Result<Improvement<Vec<f64>>> {
        // The block has them part by part, and the solve needs them group by group.
        let (mut order, mut start) = ([Vec::new(), Vec::new()], 0);
        for (group, members) in parts.iter().flat_map(|part| part.iter().enumerate()) {
            order[group].extend(start..start + members.len());
            start += members.len();
        }
        let (split, order) = (order[0].len(), order.concat());
        if !order.is_sorted() {
            block.reorder(&order)?;
        }
        let members =
            [0, 1].into_iter().flat_map(|group| parts.iter().flat_map(move |part| &part[group]));
        let (mut variables, gradients): (Vec<Variable>, Vec<f64>) =
            members.clone().copied().unzip();
        let ridges = Vec::from_iter(variables.iter().map(|variable| variable.ridge));
        let iterations = block.with_ridge(&ridges, |block| {
            block.arch.dispatch(Smo {
                block,
                variables: &mut variables,
                gradients: &gradients,
                split,
                budget,
            })
        });
        let moved = members.zip(&variables).any(|(old, new)| old.0.value != new.value);
        let mut values = vec![0.0; order.len()];
        order.iter().zip(variables).for_each(|(&place, variable)| values[place] = variable.value);
        let mut values = values.into_iter();
        let own = |part: &Members| values.by_ref().take(part[0].len() + part[1].len()).collect();
        Ok((parts.iter().map(own).collect(), (iterations, moved)))
    }

    /// The variables of `rows`, rising.
    fn variables_of<'a>(&self, rows: &'a [usize]) -> impl Iterator<Item = usize> + use<'a> {
        let sides = (0..self.variables.len()).step_by(self.rows.max(1));
        sides.flat_map(move |side| rows.iter().map(move |row| side + row))
    }
}

impl State<Paired> {
    /// Each variable with its row, its group, and its row's score without the offset.
    pub fn variables(&self) -> impl Iterator<Item = (usize, usize, &Variable, f64)> {
        self.dual.variables.iter().enumerate().map(|(t, variable)| {
            let row = self.dual.row_of(t);
            (row, usize::from(t >= self.dual.split), variable, self.scores[(0, row)])
        })
    }

    /// Each group's Lagrange multiplier: the mean gradient of its free variables or, with none, the
    /// middle of the interval that the others allow.
    pub fn offsets(&self) -> [f64; 2] {
        [0, 1].map(|group| {
            let (mut sum, mut weight, mut least, mut most) =
                (0.0, 0.0, f64::NEG_INFINITY, f64::INFINITY);
            for (.., variable, score) in self.variables().filter(|entry| entry.1 == group) {
                let gradient = variable.gradient(score);
                if variable.is_free() {
                    (sum, weight) = (sum + gradient, weight + 1.0);
                } else if variable.value < variable.upper {
                    least = least.max(gradient);
                } else if variable.value > variable.lower {
                    most = most.min(gradient);
                }
            }
            let [sum, weight] = self.dual.ranks.sums([sum, weight]);
            let [least, most] = self.dual.ranks.maxima([least, -most]);
            let most = -most;
            match (least.is_finite(), most.is_finite()) {
                _ if weight > 0.0 => sum / weight,
                (true, true) => least / 2.0 + most / 2.0,
                (true, false) => least,
                (false, true) => most,
                (false, false) => 0.0,
            }
        })
    }

    /// The multiplier from which the first group's worst violators, on either side, are equally far.
    pub fn midpoint(&self) -> f64 {
        match self.dual.extremes[0] {
            [rise, fall] if (rise - fall).is_finite() => (rise - fall) / 2.0,
            _ => self.offsets()[0],
        }
    }

    pub fn objectives(&self, offsets: [f64; 2]) -> Objectives {
        let ([mut norm_squared, mut linear, mut loss], mut errors) = ([Quad::ZERO; 3], [0.0; 2]);
        for (row, group, variable, score) in self.variables() {
            let (at, bound) = (score + offsets[group], self.bounds[row]);
            let own = variable.loss(at);
            errors[1] += variable.loss(at - bound).max(variable.loss(at + bound)) - own;
            if variable.value != 0.0 || own != 0.0 {
                norm_squared += exact(variable.value) * exact(score);
                linear +=
                    exact(variable.value * (variable.aim - variable.ridge * variable.value / 2.0));
                loss += exact(own + variable.value * offsets[group]);
                // The aim and those products were rounded.
                errors[0] += 4.0
                    * f64::EPSILON
                    * variable.value.abs()
                    * (variable.aim.abs() + offsets[group].abs());
            }
        }
        let (firsts, seconds) = self.dual.variables.split_at(self.dual.rows);
        let mut of_scores = 0.0;
        for (row, (first, bound)) in firsts.iter().zip(&self.bounds).enumerate() {
            let coefficient = first.value + seconds.get(row).map_or(0.0, |second| second.value);
            of_scores += if coefficient == 0.0 { 0.0 } else { coefficient.abs() * bound };
        }
        let ranks = self.dual.ranks;
        [norm_squared, linear, loss] =
            [norm_squared, linear, loss].map(|own| exact_sum(ranks, own));
        [errors[0], errors[1], of_scores] = ranks.sums([errors[0], errors[1], of_scores]);
        if let Some(followed) = self.norm_squared.filter(|followed| followed.error < of_scores) {
            (norm_squared, of_scores) = (exact(followed.value), followed.error);
        }
        errors[0] += of_scores;
        let half = norm_squared * exact(0.5);
        Objectives {
            primal: (half + loss).0,
            dual: (linear - half).0,
            norm_squared: norm_squared.0,
        }
        .widened(errors)
    }
}

impl Dual for Paired {
    const KEEPS_SUM: bool = true;

    fn ranks(&self) -> Ranks {
        self.ranks
    }

    fn coefficients(&self) -> Result<Array2<f64>> {
        let mut sums = memory::zeros(self.rows, 1)?;
        self.variables
            .iter()
            .enumerate()
            .for_each(|(t, variable)| sums[(self.row_of(t), 0)] += variable.value);
        Ok(sums)
    }

    fn set_coefficients(&mut self, coefficients: ArrayView2<'_, f64>) {
        for (variable, &given) in self.variables.iter_mut().zip(coefficients.iter().cycle()) {
            variable.value = confine(given, variable.upper) - confine(-given, -variable.lower);
        }
    }

    fn largest_coefficient(&self) -> f64 {
        let size = |v: &Variable| if v.ridge > 0.0 { 1.0 / v.ridge } else { v.upper - v.lower };
        self.ranks.max(self.variables.iter().map(size).fold(0.0, f64::max))
    }

    fn survey(&mut self, scores: ArrayView2<'_, f64>, pool: Pool<'_>) -> Result<f64> {
        let scores = scores.to_slice().expect("scores are contiguous");
        for pulls in self.pulls.iter_mut().filter(|pulls| pulls.is_empty()) {
            *pulls = memory::filled(0.0, self.variables.len())?;
        }
        let ([rise, fall], side) = (&mut self.pulls, self.rows.max(1));
        let sides =
            self.variables.chunks(side).zip(rise.chunks_mut(side).zip(fall.chunks_mut(side)));
        let runs = sides.flat_map(|(variables, (rise, fall))| {
            variables
                .chunks(RUN)
                .zip(scores.chunks(RUN))
                .zip(rise.chunks_mut(RUN).zip(fall.chunks_mut(RUN)))
        });
        let work = LOOK * self.variables.len();
        pool.for_each(
            Vec::from_iter(runs).into_iter(),
            work,
            |_, (), ((variables, scores), (rise, fall))| {
                for ((variable, &score), (rise, fall)) in
                    variables.iter().zip(scores).zip(rise.iter_mut().zip(fall))
                {
                    let gradient = variable.gradient(score);
                    *rise = select_unpredictable(
                        variable.value < variable.upper,
                        gradient,
                        f64::NEG_INFINITY,
                    );
                    *fall = select_unpredictable(
                        variable.value > variable.lower,
                        -gradient,
                        f64::NEG_INFINITY,
                    );
                }
                Ok(())
            },
        )?;
        let [[a, b], [c, d]] = self
            .groups()
            .map(|group| self.pulls.each_ref().map(|pulls| maximum(&pulls[group.clone()])));
        let [a, b, c, d] = self.ranks.maxima([a, b, c, d]);
        self.extremes = [[a, b], [c, d]];
        self.middles = self.guess_middles();
        Ok(self.extremes.iter().map(|[rise, fall]| rise + fall).fold(0.0, f64::max))
    }

    fn row_violations(&self) -> Result<Vec<f64>> {
        let mut by_row = memory::filled(f64::NEG_INFINITY, self.rows)?;
        for (group, [rise, fall]) in self.groups().into_iter().zip(self.extremes) {
            // From this middle, the worst violator on each side has half of the group's violation.
            let own = group.clone().zip(self.violations(group, (rise - fall) / 2.0));
            for (t, violation) in own.filter(|_| (rise + fall).is_finite()) {
                by_row[self.row_of(t)] = by_row[self.row_of(t)].max(2.0 * violation);
            }
        }
        Ok(by_row)
    }

    fn typical_violation(&self) -> f64 {
        positive_mean(
            self.ranks,
            self.groups()
                .into_iter()
                .zip(self.middles)
                .flat_map(|(group, middle)| self.violations(group, middle)),
        )
    }

    fn unsettled(&self, margin: f64) -> Result<Vec<usize>> {
        let mut unsettled = memory::filled(false, self.rows)?;
        for (group, middle) in self.groups().into_iter().zip(self.middles) {
            for (t, violation) in group.clone().zip(self.violations(group, middle)) {
                unsettled[self.row_of(t)] |= violation >= -margin;
            }
        }
        positions_of(unsettled.into_iter())
    }

    fn choose(
        &mut self,
        size: usize,
        _: Option<KernelRow<'_>>,
        pool: Pool<'_>,
    ) -> Result<Vec<usize>> {
        let len = self.variables.len();
        if self.rows <= size {
            self.working_set.take_all(len);
        } else {
            // The worst in each direction and each group take turns.
            let share = if self.split < len { size / 3 } else { size * 2 / 3 };
            let count = if self.split < len { 4 } else { 2 };
            let queues = pool.map(0..count, LOOK * (len + 20 * size), |_, (), queue| {
                let (group, direction) = (self.groups()[queue / 2].clone(), queue % 2);
                let floor = -self.extremes[queue / 2][1 - direction];
                Ok((group.start, largest(&self.pulls[direction][group], share, floor)))
            })?;
            let violators = (0..share).flat_map(|rank| {
                queues.iter().filter_map(move |(start, worst)| Some(start + worst.get(rank)?))
            });
            self.working_set.renew(
                size,
                size / 2,
                |t| self.variables[t].is_free(),
                violators,
                len,
            )?;
        }
        Ok(self.working_set.members.iter().map(|&t| self.row_of(t)).collect())
    }

    fn improve<T: Real>(
        &mut self,
        block: &mut Block<T>,
        scores: ArrayView2<'_, f64>,
        budget: Budget,
        _: Pool<'_>,
    ) -> Result<Step> {
        let members = &self.working_set.members;
        // Gradients are taken from their group's middle, so that `T` need only hold the violation.
        let mut own = Members::default();
        for &t in members {
            let (variable, group) = (self.variables[t], usize::from(t >= self.split));
            let gradient = variable.gradient(scores[(0, self.row_of(t))]) - self.middles[group];
            own[group].push((variable, gradient));
        }
        let (values, (iterations, any_moved)) =
            self.ranks.on_leader(own, |parts| Self::solve_members(&parts, block, budget))?;

        let mut moved: Vec<(usize, f64)> = Vec::new();
        for (&t, value) in members.iter().zip(values) {
            moved.push((self.row_of(t), value - self.variables[t].value));
            self.variables[t].value = value;
        }
        moved.sort_by_key(|&(row, _)| row);
        moved
            .dedup_by(|second, first| (first.0 == second.0).then(|| first.1 += second.1).is_some());
        let amounts = Array2::from_shape_fn((moved.len(), 1), |(i, _)| moved[i].1);
        let change = Combination::non_zero(amounts.view(), |i| moved[i].0)?;
        Ok(Step { change, iterations, moved: any_moved })
    }

    fn approach_optimum(
        &mut self,
        scores: ArrayView2<'_, f64>,
        linear: &mut Linear<'_, '_, Self>,
    ) -> Result<()> {
        // The next survey makes them again.
        self.pulls = Default::default();
        self.solve_linear(scores, linear)
    }

    fn restore_constraints(&mut self) -> bool {
        self.groups().into_iter().zip(self.totals).all(|(group, total)| {
            // The smallest free variable has the most digits to spare.
            let missing = (total - self.total(group.clone())).0;
            let has_room = |v: &&mut Variable| {
                (v.value - v.lower).min(v.upper - v.value) > 2.0 * missing.abs()
            };
            let free = self.variables[group.clone()].iter_mut().filter(has_room);
            let smallest = free.min_by(|a, b| a.value.abs().total_cmp(&b.value.abs()));
            let sizes =
                self.ranks.gather(smallest.as_ref().map_or(f64::INFINITY, |v| v.value.abs()));
            let owner = (0..sizes.len()).min_by(|&a, &b| sizes[a].total_cmp(&sizes[b]));
            if let Some(smallest) = smallest.filter(|_| owner == Some(self.ranks.rank())) {
                smallest.value += missing;
            }
            let variables = &self.variables[group.clone()];
            let size = self.ranks.sum(variables.iter().map(|variable| variable.value.abs()).sum());
            self.ranks.all(variables.iter().all(|v| (v.lower..=v.upper).contains(&v.value)))
                && (total - self.total(group)).0.abs() <= FEASIBILITY * size
        })
    }

    fn snap_to_bounds(
        &mut self,
        scores: ArrayView2<'_, f64>,
        policy: &Policy,
    ) -> Result<Option<Vec<usize>>> {
        let count = |is: fn(&&Variable) -> bool| self.variables.iter().filter(is).count() as f64;
        let (free, used) = (count(|v| v.is_free()), count(|v| v.value != 0.0));
        let is_boxed = self.variables.iter().all(|v| (v.upper - v.lower).is_finite());
        let [all_free, all_used] = self.ranks.sums([free, used]);
        if self.ranks.any(!is_boxed || self.split < self.variables.len())
            || all_free >= (1.0 - policy.bounded_share) * all_used
        {
            return Ok(None);
        }
        // Variables rise from their lower bounds in the order of their gradients, until the sum is kept.
        let movable = self.variables.iter().enumerate().filter(|(_, v)| v.lower < v.upper);
        let mut order =
            memory::collect(movable.map(|(t, v)| (v.gradient(scores[(0, self.row_of(t))]), t)))?;
        order.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        let heights = self.variables.iter().map(|v| exact(v.value) - exact(v.lower));
        let (mut left, mut edge) = (heights.fold(Quad::ZERO, |sum, height| sum + height), 0);
        if !self.ranks.is_alone() {
            let items = order
                .iter()
                .map(|&(pull, t)| [pull, self.variables[t].upper - self.variables[t].lower]);
            left = exact(own_part(self.ranks, items, exact_sum(self.ranks, left).0)?);
        }
        for &(_, t) in &order {
            let variable = &mut self.variables[t];
            variable.value = (left + exact(variable.lower)).0.clamp(variable.lower, variable.upper);
            left -= exact(variable.value) - exact(variable.lower);
            edge += usize::from(variable.value == variable.upper);
        }
        let used = self.variables.iter().filter(|v| v.value != 0.0).count() as f64;
        let reach = ((policy.band[0] * used + policy.band[1] * free) / 2.0) as usize;
        let mut is_near = memory::filled(false, self.rows)?;
        let near = &order[edge.saturating_sub(reach)..order.len().min(edge + reach + 1)];
        near.iter().for_each(|&(_, t)| is_near[self.row_of(t)] = true);
        positions_of(is_near.into_iter()).map(Some)
    }

    fn restrict(&self, rows: &[usize]) -> Result<Self> {
        let split = self.variables_of(rows).filter(|&t| t < self.split).count();
        let mut variables =
            memory::with_capacity(rows.len() * (self.variables.len() / self.rows.max(1)))?;
        variables.extend(self.variables_of(rows).map(|t| self.variables[t]));
        Ok(Self::without_totals(split, variables, rows.len(), self.ranks))
    }

    fn duplicate(&self) -> Result<Self> {
        let variables = memory::collect(self.variables.iter().copied())?;
        Ok(Self {
            totals: self.totals,
            ..Self::without_totals(self.split, variables, self.rows, self.ranks)
        })
    }

    fn absorb(&mut self, part: &Self, rows: &[usize]) {
        self.variables_of(rows)
            .zip(&part.variables)
            .for_each(|(t, variable)| self.variables[t] = *variable);
    }

    fn definition(&self) -> impl Iterator<Item = [f64; 4]> {
        self.variables.iter().map(|v| [v.lower, v.upper, v.aim, v.ridge])
    }

    fn values(&self) -> impl Iterator<Item = f64> {
        self.variables.iter().map(|variable| variable.value)
    }

    fn values_mut(&mut self) -> impl Iterator<Item = &mut f64> {
        self.variables.iter_mut().map(|variable| &mut variable.value)
    }

    fn raise_costs(&mut self, factor: f64, stretch: f64) {
        for Variable { value, lower, upper, ridge, .. } in &mut self.variables {
            (*value, *ridge) = (*value * stretch, *ridge / factor);
            (*lower, *upper) = (*lower * factor, *upper * factor);
        }
        self.totals = self.totals.map(|total| total * exact(stretch));
    }

    fn start_near(&mut self, other: &State<Self>) -> Result<()> {
        for group in self.groups() {
            let mut missing = 0.0;
            for (variable, given) in
                self.variables[group.clone()].iter_mut().zip(&other.dual.variables[group.clone()])
            {
                let value = given.value.clamp(variable.lower, variable.upper);
                missing += variable.value - value;
                variable.value = value;
            }
            let size: f64 = self.variables[group.clone()].iter().map(|v| v.value.abs()).sum();
            let [mut missing, size] = self.ranks.sums([missing, size]);
            if missing.abs() <= 64.0 * f64::EPSILON * size {
                continue;
            }
            // The group's sum is made up where that costs least.
            let sign = missing.signum();
            let pull =
                |t: usize| self.variables[t].gradient(other.scores[(0, self.row_of(t))]) * sign;
            if !self.ranks.is_alone() {
                let room =
                    |v: Variable| ((v.value + missing).clamp(v.lower, v.upper) - v.value).abs();
                let items = group.clone().map(|t| [pull(t), room(self.variables[t])]);
                missing = sign * own_part(self.ranks, items, missing.abs())?;
            }
            for t in best_first(memory::collect(group.map(|t| (pull(t), t)))?) {
                let variable = &mut self.variables[t];
                let value = (variable.value + missing).clamp(variable.lower, variable.upper);
                let done = value == variable.value + missing;
                missing -= value - variable.value;
                variable.value = value;
                if done {
                    break;
                }
            }
        }
        Ok(())
    }
}
