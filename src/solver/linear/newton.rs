//! Newton's method on the primal of a [paired](crate::solver::paired) dual, for rows with few columns.
//!
//! A hinge has no curvature, so the dual gains a term `−½ Σ h_t (β_t − c_t)²` that holds it near a centre
//! c. That rounds each hinge's corner over a width `h_t (upper_t − lower_t)`, and makes the primal piecewise
//! quadratic, with
//!
//! ```text
//! β_t = clip((p_t − f(x_t) + h_t c_t) / (ρ_t + h_t))
//! ```
//!
//! Only the variables that are not clipped enter its Hessian. Once it is solved, the centre moves there and
//! the width shrinks. The added term then vanishes, so this is the proximal method of multipliers, and its
//! limit is the exact optimum.
//!
//! A step reads only the rows near their corners, and the Hessian and the gradient are corrected only for
//! those that cross one. The other rows catch up whenever the width changes. Ranks add up their corrections, and
//! so all have the whole gradient and Hessian.

use ndarray::{Array1, Array2, aview1, s};

use crate::Result;
use crate::base::memory;
use crate::base::profile::Phase;
use crate::base::ranks::Ranks;
use crate::base::simd::inlined;
use crate::base::threads::{Pool, Work};
use crate::engine::{CompactRows, RowSpan};
use crate::solver::dense::Symmetric;
use crate::solver::dual::Dual;
use crate::solver::linear::{Census, Linear};
use crate::solver::paired::{Paired, Variable};

/// The most columns. The Hessian takes their square in memory.
const MOST_COLUMNS: usize = 2048;

/// Rounding is taken to be what holds it back after this many steps.
const MOST_STEPS: usize = 400;

/// Or after the gradient has failed to fall this often, at the last width.
const MOST_STALLS: usize = 4;

/// The variables in one task of a pass.
const RUN: usize = 4096;

/// The most parts in which threads sum the Hessian, and the most numbers in all of them.
const PARTS: [usize; 2] = [32, 1 << 23];

/// A part should have this much work for each number in its Hessian.
const PART_WORK: Work = 1000;

/// One variable of the rounded problem.
#[derive(Clone, Copy)]
struct Term {
    /// The numerator above. It is followed from step to step, as it is far smaller than its own terms.
    residual: f64,
    /// `1 / (ρ + h)`
    slope: f64,
    lower: f64,
    upper: f64,
    /// What the latest direction takes from the residual.
    shift: f64,
    /// The variable's value, as the gradient has it.
    value: f64,
    /// Whether steps follow it. If not, its residual is stale, and its shift is 0.
    is_active: bool,
}

impl Term {
    /// The variable's value after a step of this `length`, and whether it is then free.
    #[inline(always)]
    fn after(&self, length: f64) -> (f64, bool) {
        let value = (self.residual - length * self.shift) * self.slope;
        let clipped = if value > self.upper { self.upper } else { value };
        let clipped = if clipped < self.lower { self.lower } else { clipped };
        (clipped, clipped == value)
    }

    fn has_moved(&self) -> bool {
        self.after(0.0).0 != self.value
    }

    /// Whether it would be free if its score moved by `reach`.
    fn is_within(&self, reach: f64) -> bool {
        let [low, high] = [-reach, reach].map(|reach| (self.residual + reach) * self.slope);
        low <= self.upper && high >= self.lower
    }
}

/// What some terms add to the gradient, to the Hessian, and to each group's count of free variables.
type Correction = (Vec<f64>, Array2<f64>, [isize; 2]);

struct Newton<'a> {
    rows: &'a CompactRows,
    spans: &'a [RowSpan],
    census: &'a Census,
    terms: Vec<Term>,
    active: usize,
    /// Where the second group starts.
    split: usize,
    /// The primal's negative gradient: by weight, and then for each group's offset.
    gradient: Vec<f64>,
    /// The lower triangle of the losses' Hessian, unless that must be summed afresh.
    hessian: Option<Array2<f64>>,
    /// How many variables of each group are in it.
    free: [isize; 2],
    /// The steps that the inactive terms have missed.
    missed: Vec<f64>,
    ranks: Ranks,
    pool: Pool<'a>,
}

/// About the work of solving `dual` over rows of this `width` and `census`, unless they are too wide.
pub fn cost(dual: &Paired, width: usize, census: &Census) -> Option<Work> {
    /// With a hinge and without: the usual steps, and how many passes and Hessians of all rows they come to.
    const USUAL: [[usize; 3]; 2] = [[50, 20, 3], [6, 7, 2]];
    let [steps, passes, squares] = USUAL[usize::from(dual.is_smooth())];
    (width <= MOST_COLUMNS)
        .then(|| steps * width.pow(3) + passes * census.pass + squares * census.squares)
}

/// Moves `dual`, whose variables have these `gradients`, towards its optimum.
pub fn solve(
    dual: &mut Paired,
    gradients: Vec<f64>,
    linear: &mut Linear<'_, '_, Paired>,
    census: &Census,
) -> Result<()> {
    let &mut Linear { rows, spans, violation, target, ref mut descent, save } = linear;
    let (pool, policy, size) = (descent.pool, descent.policy.linear, rows.width + 2);
    let (mut width, is_smooth, ranks) = (violation, dual.is_smooth(), dual.ranks());
    let terms = dual.variables().iter().zip(gradients).map(|(v, gradient)| {
        let (curvature, &Variable { lower, upper, value, .. }) = (v.ridge + hold(v, width), v);
        let (residual, slope) = (gradient + curvature * value, curvature.recip());
        Term { residual, slope, lower, upper, shift: 0.0, value, is_active: true }
    });
    let mut gradient = memory::filled(0.0, size)?;
    gradient[rows.width..].copy_from_slice(&dual.excesses());
    let mut newton = Newton {
        rows,
        spans,
        census,
        terms: memory::collect(terms)?,
        active: 0,
        split: dual.split(),
        gradient,
        hessian: None,
        free: [0; 2],
        missed: memory::filled(0.0, size)?,
        ranks,
        pool,
    };
    newton.choose(policy.reach * width);

    let (mut length, mut is_settled, mut least_drift, mut stalls) = (0.0, false, f64::INFINITY, 0);
    for _ in 0..MOST_STEPS {
        pool.time(Phase::Block, || newton.advance(std::mem::take(&mut length)))?;
        let drift = newton.drift();
        if std::mem::take(&mut is_settled) {
            let pulls = dual.variables().iter().zip(&newton.terms);
            let pull = pulls
                .map(|(v, term)| hold(v, width) * (term.value - v.value).abs())
                .fold(0.0, f64::max);
            let pull = ranks.max(pull);
            let must_narrow = 2.0 * pull > policy.last_aim * target;
            if !must_narrow {
                stalls += usize::from(drift >= least_drift);
                least_drift = least_drift.min(drift);
            }
            if must_narrow || 2.0 * (pull + drift) <= target || stalls >= MOST_STALLS {
                pool.time(Phase::Update, || newton.catch_up())?;
                if must_narrow {
                    newton.narrow(dual, [width, policy.narrowing * width]);
                    width *= policy.narrowing;
                } else if !ranks
                    .any(newton.terms.iter().any(|term| !term.is_active && term.has_moved()))
                {
                    break;
                }
                newton.choose(policy.reach * width);
                (least_drift, stalls) = (f64::INFINITY, 0);
                continue;
            }
        }
        descent.count(1, width);
        let save = || {
            let mut point = dual.duplicate()?;
            point.rebalance();
            save(&point)
        };
        if descent.must_stop(width.max(target), save)? {
            dual.rebalance();
            return Ok(());
        }
        let Some(direction) = ranks.leaders(pool.time(Phase::Improve, || newton.direction())?)
        else {
            break;
        };
        let reach = ranks.max(pool.time(Phase::Update, || newton.project(&direction, true))?);
        let is_exact;
        (length, is_exact) = pool.time(Phase::Choose, || newton.search(&direction))?;
        newton.foresee(&direction, length);
        is_settled = is_exact || is_smooth && length == 1.0 || reach <= policy.settled * width;
    }
    if ranks.all(newton.terms.iter().all(|term| term.value.is_finite())) {
        dual.values_mut().zip(&newton.terms).for_each(|(to, term)| *to = term.value);
    }
    dual.rebalance();
    Ok(())
}

/// The h of a `variable` whose corner is rounded over this `width`. One that cannot move may have any.
fn hold(variable: &Variable, width: f64) -> f64 {
    if variable.lower < variable.upper { width / (variable.upper - variable.lower) } else { 1.0 }
}

/// The row and the group of variable `t`, where the second group starts at `split`.
#[inline(always)]
fn place(spans: &[RowSpan], split: usize, t: usize) -> (RowSpan, usize) {
    (spans[if t < spans.len() { t } else { t - spans.len() }], usize::from(t >= split))
}

impl Newton<'_> {
    /// The share of `work` on all terms that is for this rank's active ones.
    fn share(&self, work: Work) -> Work {
        work / self.ranks.size() / self.terms.len().max(1) * self.active
    }

    /// How far the scores that steer are from those that the variables give.
    fn drift(&self) -> f64 {
        let (weights, offsets) = self.gradient.split_at(self.rows.width);
        (weights.iter().map(|g| g * g).sum::<f64>() * self.census.largest_square).sqrt()
            + (offsets[0].abs() + offsets[1].abs()) * self.census.largest_square
    }

    /// Makes those terms active that are within `reach` of their corners, or have passed them.
    fn choose(&mut self, reach: f64) {
        (self.active, self.hessian, self.free) = (0, None, [0; 2]);
        for term in &mut self.terms {
            term.is_active = (term.lower < term.upper) & (term.is_within(reach) | term.has_moved());
            term.shift = 0.0;
            self.active += usize::from(term.is_active);
        }
    }

    /// Brings the inactive terms' residuals up to date.
    fn catch_up(&mut self) -> Result<()> {
        if self.active < self.terms.len() {
            self.project(&memory::copied(&self.missed)?, false)?;
        }
        self.missed.fill(0.0);
        Ok(())
    }

    /// Moves the centre, which is the point of `dual`, to the terms' values, and changes their width.
    fn narrow(&mut self, dual: &mut Paired, widths: [f64; 2]) {
        for (v, term) in dual.variables().iter().zip(&mut self.terms) {
            let [old, new] = widths.map(|width| hold(v, width));
            term.residual += new * term.value - old * v.value;
            term.slope = (v.ridge + new).recip();
        }
        dual.values_mut().zip(&self.terms).for_each(|(to, term)| *to = term.value);
    }

    /// Changes the gradient as a step of this `length` would, if no variable were to cross a corner.
    fn foresee(&mut self, direction: &[f64], length: f64) {
        for (at, line) in self.hessian.iter().flat_map(|hessian| hessian.outer_iter()).enumerate() {
            let (step, own) = (length * direction[at], line[at] + f64::from(at < self.rows.width));
            let before = line.slice(s![..at]);
            self.gradient.iter_mut().zip(before).for_each(|(g, curvature)| *g -= curvature * step);
            self.gradient[at] -= own * step + length * before.dot(&aview1(&direction[..at]));
            self.missed[at] += step;
        }
    }

    /// Takes a step of this `length`, and corrects the gradient and the Hessian for the corners crossed.
    fn advance(&mut self, length: f64) -> Result<()> {
        /// After the first step at a width, about one active variable in this many crosses a corner.
        const CROSSING: usize = 4;
        let (rows, width, size) = (self.rows, self.rows.width, self.gradient.len());
        let is_fresh = self.hessian.is_none();
        let work = self.share(self.census.squares + self.census.pass)
            / if is_fresh { 1 } else { CROSSING };
        let most = (PARTS[1] / size.pow(2)).min(self.terms.len() / RUN).clamp(1, PARTS[0]);
        let len = self.terms.len().div_ceil((work / (PART_WORK * size.pow(2))).clamp(1, most));
        let mut terms = std::mem::take(&mut self.terms);
        let mut parts = self.pool.map(
            terms.chunks_mut(len.max(1)).enumerate(),
            work,
            |_, crossed: &mut Vec<_>, (part, terms)| {
                let (mut gradient, mut hessian) =
                    (memory::filled(0.0, size)?, memory::zeros(size, size)?);
                let (_, borders) =
                    hessian.as_slice_mut().unwrap_or_default().split_at_mut(width * size);
                let mut freed = [0; 2];
                crossed.clear();
                memory::reserve(crossed, terms.len())?;
                rows.arch.dispatch(inlined(
                    #[inline(always)]
                    || {
                        for (t, term) in
                            (part * len..).zip(terms).filter(|(_, term)| term.is_active)
                        {
                            let (was_free, (new, is_free)) =
                                (!is_fresh & term.after(0.0).1, term.after(length));
                            let old = std::mem::replace(&mut term.value, new);
                            term.residual -= length * term.shift;
                            if was_free == is_free && (is_free || new == old) {
                                continue;
                            }
                            let (span, group) = place(self.spans, self.split, t);
                            let surprise =
                                new - old + f64::from(was_free) * length * term.shift * term.slope;
                            rows.add(span, surprise, &mut gradient);
                            gradient[width + group] += surprise;
                            if was_free != is_free {
                                let slope = if is_free { term.slope } else { -term.slope };
                                rows.add(span, slope, &mut borders[group * size..]);
                                borders[group * size + width + group] += slope;
                                freed[group] += if is_free { 1 } else { -1 };
                                crossed.push((span, slope));
                            }
                        }
                    },
                ));
                rows.add_squares(crossed, hessian.slice_mut(s![..width, ..width]))?;
                Ok((gradient, hessian, freed))
            },
        )?;
        self.terms = terms;
        if !self.ranks.is_alone() {
            parts = vec![self.add_up(parts)?];
        }
        for (gradient, hessian, freed) in parts {
            self.free = [0, 1].map(|group| self.free[group] + freed[group]);
            self.gradient.iter_mut().zip(gradient).for_each(|(sum, more)| *sum += more);
            self.hessian =
                Some(self.hessian.take().into_iter().fold(hessian, |sum, more| sum + more));
        }
        Ok(())
    }

    /// The sum of these `parts`, and of the other ranks'.
    fn add_up(&self, parts: Vec<Correction>) -> Result<Correction> {
        let size = self.gradient.len();
        let (mut gradient, mut hessian, mut freed) =
            (Array1::zeros(size), memory::zeros(size, size)?, [0.0; 2]);
        for part in parts {
            (gradient, hessian) = (gradient + aview1(&part.0), hessian + part.1);
            freed = [0, 1].map(|group| freed[group] + part.2[group] as f64);
        }
        let mut gradient = gradient.to_vec();
        self.ranks.add_up(&mut gradient);
        self.ranks.add_up(hessian.as_slice_mut().unwrap_or_default());
        Ok((gradient, hessian, self.ranks.sums(freed).map(|count| count as isize)))
    }

    /// The Newton direction, unless rounding hides it.
    fn direction(&self) -> Result<Option<Vec<f64>>> {
        /// The diagonal is raised by this share, which is more than its sums err.
        const DAMPING: f64 = 1e-11;
        let mut matrix = Symmetric::zeros(self.gradient.len())?;
        self.hessian.iter().for_each(|hessian| matrix.add(hessian.view()));
        for (at, own) in matrix.diagonal().enumerate() {
            *own += match at < self.rows.width {
                true => 1.0 + DAMPING * own.abs(),
                // A group with no free variable still needs some curvature.
                false if self.free[at - self.rows.width] == 0 => self.census.mean_square.recip(),
                false => DAMPING * *own,
            };
        }
        let Some(factor) = matrix.factor(0.0, self.pool)? else { return Ok(None) };
        let mut direction = aview1(&self.gradient).insert_axis(ndarray::Axis(1)).to_owned();
        factor.forward(&mut direction, self.pool)?;
        factor.backward(&mut direction, self.pool)?;
        Ok(direction
            .iter()
            .all(|step| step.is_finite())
            .then(|| direction.into_raw_vec_and_offset().0))
    }

    /// Finds what `direction` does to the score of each active term, and returns the most that it does to
    /// any. Or if it is not `for_active` terms, moves the others by it.
    fn project(&mut self, direction: &[f64], for_active: bool) -> Result<f64> {
        let (rows, mut terms) = (self.rows, std::mem::take(&mut self.terms));
        let runs = terms.chunks_mut(RUN).enumerate();
        let reaches = self.pool.map(runs, self.census.pass, |_, (), (run, terms)| {
            Ok(rows.arch.dispatch(inlined(
                #[inline(always)]
                || {
                    let mut reach = 0.0;
                    for (t, term) in
                        (run * RUN..).zip(terms).filter(|(_, term)| term.is_active == for_active)
                    {
                        let (span, group) = place(self.spans, self.split, t);
                        let shift = rows.dot(span, direction) + direction[rows.width + group];
                        reach = if shift.abs() > reach { shift.abs() } else { reach };
                        if for_active { term.shift = shift } else { term.residual -= shift }
                    }
                    reach
                },
            )))
        })?;
        self.terms = terms;
        Ok(reaches.into_iter().fold(0.0, f64::max))
    }

    /// About the best length of a step along `direction`, and whether that reaches the optimum, as it does
    /// if the same variables stay free. It is the root of a rising, piecewise linear slope.
    fn search(&self, direction: &[f64]) -> Result<(f64, bool)> {
        /// A length is good enough once the slope has fallen to this share.
        const FLAT: f64 = 0.1;
        const MOST_TRIALS: usize = 40;
        let fall: f64 = self.gradient.iter().zip(direction).map(|(g, step)| g * step).sum();
        let square: f64 = direction[..self.rows.width].iter().map(|step| step * step).sum();
        let (mut length, mut bracket) = (1.0, [0.0, f64::INFINITY]);
        for trial in 0..MOST_TRIALS {
            let parts =
                self.pool.map(self.terms.chunks(RUN), 100 * self.terms.len(), |_, (), terms| {
                    let (mut slope, mut curvature, mut is_same) = (0.0, 0.0, true);
                    for term in terms.iter().filter(|term| term.is_active) {
                        let ((old, was_free), (new, is_free)) =
                            (term.after(0.0), term.after(length));
                        slope += (old - new) * term.shift;
                        curvature += f64::from(is_free) * term.slope * term.shift * term.shift;
                        is_same &= (was_free & is_free) | (old == new);
                    }
                    Ok((slope, curvature, is_same))
                })?;
            // The norm's own terms count once.
            let norm = [length * square - fall, square]
                .map(|term| term * f64::from(self.ranks.is_leader()));
            let add = |[a, b, c]: [f64; 3], part: (f64, f64, bool)| {
                [a + part.0, b + part.1, c + f64::from(!part.2)]
            };
            let [slope, curvature, crossings] =
                self.ranks.sums(parts.into_iter().fold([norm[0], norm[1], 0.0], add));
            if slope.abs() <= FLAT * fall || !slope.is_finite() || fall <= 0.0 {
                return Ok((length, trial == 0 && crossings == 0.0));
            }
            bracket[usize::from(slope > 0.0)] = length;
            length = match length - slope / curvature {
                next if bracket[0] < next && next < bracket[1] => next,
                _ if bracket[1].is_infinite() => 4.0 * length,
                _ if bracket[0] == 0.0 => length / 8.0,
                _ => (bracket[0] * bracket[1]).sqrt(),
            };
        }
        Ok((bracket[0], false))
    }
}
