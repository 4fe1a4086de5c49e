//! A paired dual under a linear kernel: the choice of a solver, and its coordinates.
//!
//! Coordinates move one at a time, so each group's sum goes into an augmented Lagrangian. The group's offset
//! follows its excess, as the weight of a constant column would, and absorbs that excess after each sweep.

use std::sync::Arc;

use ndarray::ArrayView2;

use crate::Result;
use crate::base::memory;
use crate::base::simd::inlined;
use crate::base::threads::{Pool, Work};
use crate::engine::{CompactRows, RowSpan, prefetch};
use crate::solver::dual::Dual;
use crate::solver::linear::coordinates::{CoordinateDual, descend};
use crate::solver::linear::replica::Replica;
use crate::solver::linear::{Linear, newton};
use crate::solver::paired::dual::Paired;
use crate::solver::paired::variable::Variable;

/// How many visits ahead a coordinate is asked for, and then its row.
const AHEAD: [usize; 2] = [12, 4];

/// The coordinates in one task of a survey.
const RUN: usize = 4096;

/// A variable, with all that a visit needs in one cache line.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Coordinate {
    /// Its aim is less its score at the start.
    variable: Variable,
    span: RowSpan,
    /// A step is this times the gradient.
    reach: f64,
}

/// A coordinate on its way to another rank: its variable, its reach and its group.
type CoordinateRecord = [f64; 7];

struct PairedCoordinates {
    rows: Arc<CompactRows>,
    coordinates: Vec<Coordinate>,
    split: usize,
    /// The change in the function since the start.
    weights: Vec<f64>,
    replica: Replica,
    /// What this rank has added to each group's sum, since the ranks last merged their steps.
    unmerged: [f64; 2],
    offsets: [f64; 2],
    /// By how much each group's sum is too large.
    excesses: [f64; 2],
    /// The square of that constant column, and the rows' mean square. Each of P ranks holds the offsets with
    /// that much, so that their steps together count as if it were P times less.
    penalty: f64,
    mean_square: f64,
    work: Work,
}

impl Paired {
    /// See [`Dual::approach_optimum`].
    pub(super) fn solve_linear(
        &mut self,
        scores: ArrayView2<'_, f64>,
        linear: &mut Linear<'_, '_, Self>,
    ) -> Result<()> {
        let (census, policy) = (linear.census(), linear.descent.policy.linear);
        let [of_descent, of_kernel] = linear.expected_passes(&census, self.largest_coefficient());
        let newton = newton::cost(self, linear.rows.width, &census).map(|work| work / census.pass);
        let newton =
            newton.filter(|&passes| passes as f64 <= policy.newton_allowance * of_kernel as f64);
        let budget = newton.unwrap_or(of_kernel);
        if newton.is_none() && of_descent > budget {
            return Ok(());
        }
        let mut gradients = self.gradients(scores)?;
        if of_descent <= budget {
            let penalty = policy.penalty * census.mean_square.max(f64::MIN_POSITIVE.sqrt());
            let spans = linear.spans.iter().cycle();
            let coordinates =
                self.variables().iter().zip(&gradients).zip(spans).map(|((v, gradient), &span)| {
                    Coordinate {
                        variable: Variable { aim: gradient + v.ridge * v.value, ..*v },
                        span,
                        reach: if v.ridge > 0.0 { 1.0 } else { policy.relaxation }
                            / (f64::from(span.square) + penalty + v.ridge),
                    }
                });
            let mut coordinates = PairedCoordinates {
                rows: linear.rows.clone(),
                coordinates: memory::collect(coordinates)?,
                split: self.split(),
                weights: linear.zero_weights(1)?,
                replica: Replica::new(self.ranks(), linear.rows.width)?,
                unmerged: [0.0; 2],
                offsets: [0.0; 2],
                excesses: self.excesses(),
                penalty,
                mean_square: census.mean_square,
                work: census.pass,
            };
            if descend(&mut coordinates, self, linear, budget)? || newton.is_none() {
                return Ok(());
            }
            // Newton's method goes on from a feasible point, to which the weights must be brought.
            let PairedCoordinates { rows, coordinates: all, weights, replica, .. } =
                &mut coordinates;
            for (coordinate, value) in all.iter_mut().zip(self.values()) {
                rows.add(
                    coordinate.span,
                    replica.factor * (value - coordinate.variable.value),
                    weights,
                );
                coordinate.variable.value = value;
            }
            if !self.ranks().is_alone() {
                coordinates.merge();
            }
            gradients.iter_mut().enumerate().for_each(|(t, to)| *to = coordinates.gradient(t));
        }
        newton::solve(self, gradients, linear, &census)
    }
}

impl PairedCoordinates {
    #[inline(always)]
    fn gradient(&self, t: usize) -> f64 {
        let Coordinate { variable, span, .. } = &self.coordinates[t];
        variable.gradient(
            self.rows.dot(*span, &self.weights) + self.offsets[usize::from(t >= self.split)],
        )
    }

    /// About what restoring the sums will do to the violation.
    fn imbalance(&self) -> f64 {
        (self.excesses[0].abs() + self.excesses[1].abs()) * self.mean_square
    }
}

/// How strongly a `variable` with this `gradient` is pulled up and down. It is −∞ if it cannot go there.
#[inline(always)]
fn pulls(variable: &Variable, gradient: f64) -> [f64; 2] {
    let select = |can: bool, pull| std::hint::select_unpredictable(can, pull, f64::NEG_INFINITY);
    [
        select(variable.value < variable.upper, gradient),
        select(variable.value > variable.lower, -gradient),
    ]
}

impl CoordinateDual<Paired> for PairedCoordinates {
    fn survey(&mut self, share: f64, pool: Pool<'_>) -> Result<(f64, Vec<u32>)> {
        let mut strongest = memory::filled(0.0, self.coordinates.len())?;
        let is_unmoved = self.weights.iter().all(|&weight| weight == 0.0);
        let runs = strongest.chunks_mut(RUN).enumerate();
        let extremes = pool.map(runs, self.work, |_, (), (run, strongest)| {
            let mut extremes = [[f64::NEG_INFINITY; 2]; 2];
            self.rows.arch.dispatch(inlined(
                #[inline(always)]
                || {
                    for (t, strongest) in (run * RUN..).zip(strongest) {
                        let (variable, group) =
                            (&self.coordinates[t].variable, usize::from(t >= self.split));
                        let gradient = if is_unmoved {
                            variable.gradient(self.offsets[group])
                        } else {
                            self.gradient(t)
                        };
                        let [rise, fall] = pulls(variable, gradient);
                        extremes[group] =
                            [extremes[group][0].max(rise), extremes[group][1].max(fall)];
                        *strongest = rise.max(fall);
                    }
                },
            ));
            Ok(extremes)
        })?;
        let most = |group: usize, way: usize| {
            let own = extremes.iter().map(|run| run[group][way]).fold(f64::NEG_INFINITY, f64::max);
            self.replica.ranks.max(own)
        };
        let violation =
            [0, 1].map(|group| most(group, 0) + most(group, 1)).into_iter().fold(0.0, f64::max)
                + self.imbalance();
        let unsettled = (0..).zip(strongest).filter(|&(_, pull)| pull >= -share * violation);
        Ok((violation, memory::collect(unsettled.map(|(t, _)| t))?))
    }

    fn visit(&mut self, order: &[u32], margin: f64, kept: &mut Vec<u32>) -> (u64, f64) {
        let (rows, mut moved, mut worst) = (self.rows.clone(), 0, 0.0);
        let (factor, damping) = (self.replica.factor, self.replica.factor.recip());
        rows.arch.dispatch(inlined(
            #[inline(always)]
            || {
                for (at, &index) in order.iter().enumerate() {
                    if let Some(&later) = order.get(at + AHEAD[0]) {
                        prefetch(&self.coordinates[later as usize]);
                    }
                    if let Some(&soon) = order.get(at + AHEAD[1]) {
                        rows.prefetch(self.coordinates[soon as usize].span);
                    }
                    let t = index as usize;
                    let (gradient, group) = (self.gradient(t), usize::from(t >= self.split));
                    let Coordinate { variable, span, reach } = &mut self.coordinates[t];
                    let [rise, fall] = pulls(variable, gradient);
                    let pull = if rise > fall { rise } else { fall };
                    if pull >= -margin {
                        kept.push(index);
                    }
                    if pull > 0.0 {
                        let value = (variable.value + damping * *reach * gradient)
                            .max(variable.lower)
                            .min(variable.upper);
                        let step = value - std::mem::replace(&mut variable.value, value);
                        rows.add(*span, factor * step, &mut self.weights);
                        self.offsets[group] += self.penalty * step;
                        self.unmerged[group] += step;
                        self.excesses[group] += step;
                        (moved, worst) = (moved + 1, if pull > worst { pull } else { worst });
                    }
                }
            },
        ));
        // A violation has two sides.
        (moved, 2.0 * worst)
    }

    fn merge(&mut self) {
        let own = std::mem::take(&mut self.unmerged);
        let all = self.replica.ranks.sums(own);
        for group in 0..2 {
            self.offsets[group] +=
                self.penalty * (all[group] / self.replica.ranks.size() as f64 - own[group]);
            self.excesses[group] += all[group] - own[group];
        }
        // Each rank has rounded these in its own way.
        (self.offsets, self.excesses) = self.replica.ranks.leaders((self.offsets, self.excesses));
        self.replica.merge(&mut self.weights);
    }

    fn end_sweep(&mut self) -> f64 {
        let penalty = self.penalty / self.replica.ranks.size() as f64;
        self.offsets = [0, 1].map(|group| self.offsets[group] + penalty * self.excesses[group]);
        self.imbalance()
    }

    fn write(&self, dual: &mut Paired) {
        dual.values_mut().zip(&self.coordinates).for_each(|(to, own)| *to = own.variable.value);
        dual.rebalance();
    }

    fn rows(&self) -> &CompactRows {
        &self.rows
    }

    fn span(&self, index: u32) -> RowSpan {
        self.coordinates[index as usize].span
    }

    fn record_len(&self) -> usize {
        size_of::<CoordinateRecord>() / size_of::<f64>()
    }

    fn export(&self, index: u32, records: &mut Vec<f64>) {
        let Coordinate { variable: v, reach, .. } = self.coordinates[index as usize];
        let group = f64::from(index as usize >= self.split);
        let record: CoordinateRecord = [v.value, v.lower, v.upper, v.aim, v.ridge, reach, group];
        records.extend(record);
    }

    fn with_coordinates(
        &self,
        rows: Arc<CompactRows>,
        records: &[f64],
    ) -> Result<(Self, Vec<u32>)> {
        let records: &[CoordinateRecord] = records.as_chunks().0;
        let (mut coordinates, mut split) = (memory::with_capacity(records.len())?, 0);
        let mut indices = memory::filled(0, records.len())?;
        for wanted in [0.0, 1.0] {
            split = coordinates.len();
            for (at, &[value, lower, upper, aim, ridge, reach, group]) in records.iter().enumerate()
            {
                if group == wanted {
                    indices[at] = coordinates.len() as u32;
                    let variable = Variable { value, lower, upper, aim, ridge };
                    coordinates.push(Coordinate { variable, span: rows.span(at), reach });
                }
            }
        }
        let (weights, replica) = (memory::copied(&self.weights)?, self.replica.clone());
        Ok((Self { rows, coordinates, split, weights, replica, ..*self }, indices))
    }

    fn take_back<'r>(&mut self, guests: Self, records: impl Iterator<Item = (u32, &'r [f64])>) {
        let (rows, coordinates) = (self.rows.clone(), std::mem::take(&mut self.coordinates));
        *self = Self { rows, coordinates, split: self.split, ..guests };
        records.for_each(|(index, record)| {
            self.coordinates[index as usize].variable.value = record[0]
        });
    }
}
