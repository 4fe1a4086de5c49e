//! The dual of every machine with an offset:
//!
//! ```text
//! maximise  Σ p_t β_t − ½ βᵀKβ − ½ Σ ρ_t β_t²   subject to  lower_t ≤ β_t ≤ upper_t
//! ```
//!
//! with the sum of the β in each of one or two groups held at its starting value. The variables are
//! signed, so labels appear only in p and the bounds. A row has one variable, or in regression two.

use std::hint::select_unpredictable;
use std::ops::Range;

use ndarray::{Array2, ArrayView2};
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::base::checkpoint::digest;
use crate::base::ranks::Ranks;
use crate::base::simd::Real;
use crate::base::threads::{Pool, Work};
use crate::kernel::gram::Block;
use crate::solver::selection::{
    WorkingSet, best_first, largest, maximum, positions_of, positive_mean,
};
use crate::solver::smo::Smo;
use crate::solver::{Change, Dual, Effort, KernelRow, Objectives, State, Step, confine};

/// The variables in one task of a survey, and the work of looking at one.
const RUN: usize = 4096;
const LOOK: Work = 100;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Variable {
    pub value: f64,
    pub lower: f64,
    pub upper: f64,
    /// p: the score that the variable's row aims at.
    pub aim: f64,
    /// ρ: the squared loss's addition to the kernel's diagonal.
    pub ridge: f64,
}

impl Variable {
    fn gradient(&self, score: f64) -> f64 {
        self.aim - score - self.ridge * self.value
    }

    pub fn is_free(&self) -> bool {
        self.lower < self.value && self.value < self.upper
    }

    /// The loss's argument, where the row's score with its offset is `score`.
    pub fn slack(&self, score: f64) -> f64 {
        let shortfall = self.aim - score;
        f64::max(
            if self.upper > 0.0 { shortfall } else { 0.0 },
            if self.lower < 0.0 { -shortfall } else { 0.0 },
        )
        .max(0.0)
    }

    /// The most that this variable alone could be worth there: its term of the primal objective.
    fn loss(&self, score: f64) -> f64 {
        let slack = self.slack(score);
        match self.ridge {
            _ if slack == 0.0 => 0.0,
            0.0 => slack * if self.aim > score { self.upper } else { -self.lower },
            ridge => slack * slack / (2.0 * ridge),
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Paired {
    /// Variable `t` belongs to row `t % rows`.
    variables: Vec<Variable>,
    rows: usize,
    /// Where the second group starts.
    split: usize,
    /// Each variable's gradient if it can rise, and its negative gradient if it can fall; else −∞.
    #[serde(skip)]
    pulls: [Vec<f64>; 2],
    /// For each group, the largest of each of those. Their sum is the group's violation.
    #[serde(skip)]
    extremes: [[f64; 2]; 2],
    /// For each group, a guess at its multiplier that lies between those extremes.
    middles: [f64; 2],
    #[serde(skip)]
    working_set: WorkingSet,
}

/// What a survey finds in one group.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Reading {
    extremes: [f64; 2],
    /// The sum of the gradients of a sample of the free variables, and their number.
    sum: f64,
    free: u32,
}

impl Reading {
    fn pool(self, other: Self) -> Self {
        let extremes = [0, 1].map(|side| self.extremes[side].max(other.extremes[side]));
        Self { extremes, sum: self.sum + other.sum, free: self.free + other.free }
    }

    /// The mean gradient of the free variables, or else the middle of the extremes.
    fn middle(self) -> f64 {
        match self.extremes {
            _ if self.free >= 4 => self.sum / f64::from(self.free),
            [rise, fall] if (rise - fall).is_finite() => (rise - fall) / 2.0,
            _ => 0.0,
        }
    }
}

impl Paired {
    /// The second group, if there is one, has the variables from `split` on.
    pub fn new(variables: Vec<Variable>, rows: usize, split: Option<usize>) -> Self {
        Self {
            split: split.unwrap_or(variables.len()),
            pulls: Default::default(),
            extremes: [[f64::NEG_INFINITY; 2]; 2],
            middles: [0.0; 2],
            working_set: WorkingSet::default(),
            variables,
            rows,
        }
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

    /// What the latest pulls say of `group`.
    fn reading(&self, group: Range<usize>) -> Reading {
        let sample = group.clone().step_by(1 + group.len() / 1024);
        let free = sample.filter(|&t| self.pulls[0][t] + self.pulls[1][t] == 0.0);
        let (sum, free) =
            free.fold((0.0, 0), |(sum, count), t| (sum + self.pulls[0][t], count + 1));
        Reading {
            extremes: self.pulls.each_ref().map(|pulls| maximum(&pulls[group.clone()])),
            sum,
            free,
        }
    }

    /// The variables of `rows`, rising.
    fn variables_of(&self, rows: &[usize]) -> impl Iterator<Item = usize> + use<> {
        let sides = (0..self.variables.len()).step_by(self.rows.max(1));
        sides
            .flat_map(|side| rows.iter().map(move |row| side + row))
            .collect::<Vec<_>>()
            .into_iter()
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
            match (least.is_finite(), most.is_finite()) {
                _ if weight > 0.0 => sum / weight,
                (true, true) => least / 2.0 + most / 2.0,
                (true, false) => least,
                (false, true) => most,
                (false, false) => 0.0,
            }
        })
    }

    pub fn objectives(&self, offsets: [f64; 2]) -> Objectives {
        let (mut norm_squared, mut linear, mut loss) = (0.0, 0.0, 0.0);
        for (_, group, variable, score) in self.variables() {
            norm_squared += variable.value * score;
            linear += variable.value * (variable.aim - variable.ridge * variable.value / 2.0);
            loss += variable.loss(score + offsets[group]) + variable.value * offsets[group];
        }
        Objectives {
            primal: norm_squared / 2.0 + loss,
            dual: linear - norm_squared / 2.0,
            norm_squared,
        }
    }
}

impl Dual for Paired {
    fn coefficients(&self) -> Array2<f64> {
        let mut sums = Array2::zeros((self.rows, 1));
        self.variables
            .iter()
            .enumerate()
            .for_each(|(t, variable)| sums[(self.row_of(t), 0)] += variable.value);
        sums
    }

    fn set_coefficients(&mut self, coefficients: ArrayView2<'_, f64>) {
        for (variable, &given) in self.variables.iter_mut().zip(coefficients.iter().cycle()) {
            variable.value = confine(given, variable.upper) - confine(-given, -variable.lower);
        }
    }

    fn largest_coefficient(&self) -> f64 {
        let size = |v: &Variable| if v.ridge > 0.0 { 1.0 / v.ridge } else { v.upper - v.lower };
        self.variables.iter().map(size).fold(0.0, f64::max)
    }

    fn survey(&mut self, scores: ArrayView2<'_, f64>, ranks: Ranks, pool: Pool<'_>) -> Result<f64> {
        let scores = scores.to_slice().expect("scores are contiguous");
        self.pulls.iter_mut().for_each(|pulls| pulls.resize(self.variables.len(), 0.0));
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
        let own = self.groups().map(|group| self.reading(group));
        let readings = ranks.reduce(own, |a, b| [a[0].pool(b[0]), a[1].pool(b[1])])?;
        (self.extremes, self.middles) =
            (readings.map(|all| all.extremes), readings.map(Reading::middle));
        Ok(self.extremes.iter().map(|[rise, fall]| rise + fall).fold(0.0, f64::max))
    }

    fn typical_violation(&self) -> f64 {
        positive_mean(
            self.groups()
                .into_iter()
                .zip(self.middles)
                .flat_map(|(group, middle)| self.violations(group, middle)),
        )
    }

    fn unsettled(&self, margin: f64) -> Vec<usize> {
        let mut unsettled = vec![false; self.rows];
        for (group, middle) in self.groups().into_iter().zip(self.middles) {
            for (t, violation) in group.clone().zip(self.violations(group, middle)) {
                unsettled[self.row_of(t)] |= violation >= -margin;
            }
        }
        positions_of(&unsettled)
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
            self.working_set.renew(size, size / 2, |t| self.variables[t].is_free(), violators, len);
        }
        Ok(self.working_set.members.iter().map(|&t| self.row_of(t)).collect())
    }

    fn improve<T: Real>(
        &mut self,
        block: &mut Block<T>,
        scores: ArrayView2<'_, f64>,
        effort: Effort,
    ) -> Step {
        let members = &self.working_set.members;
        let mut variables: Vec<Variable> = members.iter().map(|&t| self.variables[t]).collect();
        let split = members.partition_point(|&t| t < self.split);
        // Gradients are taken from their group's middle, so that `T` need only hold the violation.
        let mut gradients = Vec::with_capacity(members.len());
        for (member, (&t, variable)) in members.iter().zip(&variables).enumerate() {
            gradients.push(
                variable.gradient(scores[(0, self.row_of(t))])
                    - self.middles[usize::from(member >= split)],
            );
        }
        let ridges = Vec::from_iter(variables.iter().map(|variable| variable.ridge));
        let iterations = block.with_ridge(&ridges, |block| {
            effort.arch.dispatch(Smo {
                block,
                variables: &mut variables,
                gradients: &gradients,
                split,
                effort,
            })
        });

        let mut moved: Vec<(usize, f64)> = Vec::new();
        for (&t, variable) in members.iter().zip(variables) {
            moved.push((self.row_of(t), variable.value - self.variables[t].value));
            self.variables[t] = variable;
        }
        let any_moved = moved.iter().any(|&(_, amount)| amount != 0.0);
        moved.sort_by_key(|&(row, _)| row);
        moved
            .dedup_by(|second, first| (first.0 == second.0).then(|| first.1 += second.1).is_some());
        let amounts = Array2::from_shape_fn((moved.len(), 1), |(i, _)| moved[i].1);
        Step {
            change: Change::non_zero(amounts.view(), |i| moved[i].0),
            iterations,
            moved: any_moved,
        }
    }

    fn restrict(&self, rows: &[usize]) -> Self {
        let split = self.variables_of(rows).filter(|&t| t < self.split).count();
        Self::new(
            self.variables_of(rows).map(|t| self.variables[t]).collect(),
            rows.len(),
            Some(split),
        )
    }

    fn absorb(&mut self, part: &Self, rows: &[usize]) {
        self.variables_of(rows)
            .zip(&part.variables)
            .for_each(|(t, variable)| self.variables[t] = *variable);
    }

    fn working_problem(&self) -> Self {
        let members = &self.working_set.members;
        let variables = members.iter().map(|&t| self.variables[t]).collect();
        let split = members.partition_point(|&t| t < self.split);
        Self { middles: self.middles, ..Self::new(variables, members.len(), Some(split)) }
    }

    fn accept(&mut self, working: &Self) {
        let members = self.working_set.members.iter().zip(&working.variables);
        members.for_each(|(&t, variable)| self.variables[t] = *variable);
    }

    fn join(parts: &[Self]) -> (Self, Vec<Vec<usize>>) {
        let (mut variables, mut places) = (Vec::new(), vec![Vec::new(); parts.len()]);
        for group in 0..2 {
            for (part, places) in parts.iter().zip(&mut places) {
                let given = &part.variables[part.groups()[group].clone()];
                places.extend(variables.len()..variables.len() + given.len());
                variables.extend_from_slice(given);
            }
        }
        let (rows, split) = (variables.len(), parts.iter().map(|part| part.split).sum());
        (Self { middles: parts[0].middles, ..Self::new(variables, rows, Some(split)) }, places)
    }

    fn digest(&self) -> u64 {
        let fixed = |v: &Variable| [v.lower, v.upper, v.aim, v.ridge].map(f64::to_bits);
        self.variables.iter().fold(self.split as u64, |before, v| digest((before, fixed(v))))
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
    }

    fn start_near(&mut self, other: &State<Self>) {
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
            if missing.abs() <= 64.0 * f64::EPSILON * size {
                continue;
            }
            // The group's sum is made up where that costs least.
            let pull = |t: usize| {
                self.variables[t].gradient(other.scores[(0, self.row_of(t))]) * missing.signum()
            };
            for t in best_first(Vec::from_iter(group.map(|t| (pull(t), t)))) {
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
    }
}
