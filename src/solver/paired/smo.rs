//! Sequential minimal optimisation of one working set, with the second-order choice of pairs of Fan,
//! Chen and Lin (JMLR 2005).
//!
//! A step is two vector passes. One applies the last step to the gradients and finds the variable
//! that most wants to rise; the other finds the partner with which it gains most. Bounds enter as
//! penalties of 0 or ∞, so neither pass branches.

use pulp::{Simd, WithSimd};

use crate::base::simd::{Real, Vector};
use crate::engine::Block;
use crate::solver::dual::Budget;
use crate::solver::paired::newton;
use crate::solver::paired::variable::Variable;

/// Improves `variables` in place, and returns the number of steps.
pub struct Smo<'a, T> {
    pub block: &'a Block<T>,
    pub variables: &'a mut [Variable],
    pub gradients: &'a [f64],
    /// Where the second group starts.
    pub split: usize,
    pub budget: Budget,
}

/// For one group, 0 where a variable can rise or fall, and ∞ where it cannot or is in another group.
struct Penalties<T> {
    rise: Vec<T>,
    fall: Vec<T>,
}

/// The largest value seen in each lane, and where.
struct ArgMax<S: Simd, T: Real> {
    values: Vector<S, T>,
    places: Vector<S, T>,
}

impl<S: Simd, T: Real> ArgMax<S, T> {
    #[inline(always)]
    fn above(simd: S, floor: f64) -> Self {
        Self { values: Vector::constant(simd, floor), places: Vector::constant(simd, -1.0) }
    }

    #[inline(always)]
    fn offer(&mut self, values: Vector<S, T>, places: Vector<S, T>) {
        self.places = values.if_greater(self.values, places, self.places);
        self.values = values.max(self.values);
    }

    #[inline(always)]
    fn winner(self, simd: S) -> Option<(usize, T)> {
        let value = self.values.largest();
        let place: f64 = Vector::splat(simd, value)
            .if_greater(self.values, Vector::constant(simd, -1.0), self.places)
            .largest()
            .into();
        (place >= 0.0).then_some((place as u32 as usize, value))
    }
}

impl<T: Real> WithSimd for Smo<'_, T> {
    type Output = u64;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> u64 {
        let Self { block, variables, split, budget, .. } = self;
        let (len, lanes) = (variables.len(), Vector::<S, T>::LANES);
        let width = len.next_multiple_of(lanes);
        let padded_with = |pad: f64, value: &dyn Fn(usize) -> f64| -> Vec<T> {
            (0..width).map(|t| T::of(if t < len { value(t) } else { pad })).collect()
        };
        let mut gradients = padded_with(0.0, &|t| self.gradients[t]);
        let diagonal = padded_with(0.0, &|t| block.row(t)[t].into());
        let places = padded_with(0.0, &|t| t as f64);
        let mut groups: Vec<Penalties<T>> = (0..1 + usize::from(split < len))
            .map(|_| Penalties {
                rise: vec![T::of(f64::INFINITY); width],
                fall: vec![T::of(f64::INFINITY); width],
            })
            .collect();
        for (t, variable) in variables.iter().enumerate() {
            groups[usize::from(t >= split)].update(t, variable);
        }

        // The move still to be applied to the gradients: who rose, who fell, and by how much.
        let mut pending = (0, 0, T::default());
        let mut newton_at = 0;
        for iteration in 0..budget.iterations {
            let mut worst = None;
            let mut violation = budget.violation;
            for (group, penalties) in groups.iter().enumerate() {
                let (rose, fell, amount) =
                    (block.row(pending.0), block.row(pending.1), Vector::splat(simd, pending.2));
                pending.2 = T::default();
                let (mut rising, mut falling) = (
                    ArgMax::above(simd, f64::NEG_INFINITY),
                    Vector::constant(simd, f64::NEG_INFINITY),
                );
                let rows = rose.chunks_exact(lanes).zip(fell.chunks_exact(lanes));
                let bounds =
                    penalties.rise.chunks_exact(lanes).zip(penalties.fall.chunks_exact(lanes));
                for (((gradients, places), (rose, fell)), (rise, fall)) in gradients
                    .chunks_exact_mut(lanes)
                    .zip(places.chunks_exact(lanes))
                    .zip(rows)
                    .zip(bounds)
                {
                    let gradient = (Vector::load(simd, fell) - Vector::load(simd, rose))
                        .mul_add(amount, Vector::load(simd, gradients));
                    gradient.store(gradients);
                    rising.offer(gradient - Vector::load(simd, rise), Vector::load(simd, places));
                    falling = falling
                        .max(Vector::constant(simd, 0.0) - (gradient + Vector::load(simd, fall)));
                }
                if let Some((i, pull)) = rising.winner(simd)
                    && (pull + falling.largest()).into() > violation
                {
                    (worst, violation) = (Some((group, i)), (pull + falling.largest()).into());
                }
            }
            let Some((group, i)) = worst else { return iteration };
            if iteration % newton::PERIOD == newton::PERIOD - 1
                && newton::is_due(variables, iteration - newton_at)
            {
                newton::step(block, variables, &mut gradients, split);
                for (t, variable) in variables.iter().enumerate() {
                    groups[usize::from(t >= split)].update(t, variable);
                }
                newton_at = iteration;
                continue;
            }

            // Curvature below the rounding error is unknown, or negative if the kernel is not valid.
            let least_curvature =
                T::of((T::EPSILON * diagonal[i].into().abs()).max(if T::EPSILON < 1e-10 {
                    1e-250
                } else {
                    1e-25
                }));
            let mut partner = ArgMax::above(simd, -1.0);
            let columns = block.row(i).chunks_exact(lanes).zip(diagonal.chunks_exact(lanes));
            let (own_gradient, own_diagonal) =
                (Vector::splat(simd, gradients[i]), Vector::splat(simd, diagonal[i]));
            for (((gradients, places), (kernel, diagonal)), fall) in gradients
                .chunks_exact(lanes)
                .zip(places.chunks_exact(lanes))
                .zip(columns)
                .zip(groups[group].fall.chunks_exact(lanes))
            {
                let slope =
                    own_gradient - (Vector::load(simd, gradients) + Vector::load(simd, fall));
                let curvature = Vector::load(simd, kernel).mul_add(
                    Vector::constant(simd, -2.0),
                    own_diagonal + Vector::load(simd, diagonal),
                );
                let gain =
                    slope * slope.abs() / curvature.max(Vector::splat(simd, least_curvature));
                partner.offer(gain, Vector::load(simd, places));
            }
            let Some((j, _)) = partner.winner(simd).filter(|&(j, _)| gradients[j] < gradients[i])
            else {
                return iteration;
            };

            let curvature = diagonal[i].into() + diagonal[j].into() - 2.0 * block.row(i)[j].into();
            let wanted =
                (gradients[i] - gradients[j]).into() / curvature.max(least_curvature.into());
            pending = (i, j, T::of(transfer(variables, i, j, budget.relaxation * wanted)));
            groups[group].update(i, &variables[i]);
            groups[group].update(j, &variables[j]);
        }
        budget.iterations
    }
}

impl<T: Real> Penalties<T> {
    #[inline(always)]
    fn update(&mut self, t: usize, variable: &Variable) {
        let penalty = |allowed: bool| T::of(if allowed { 0.0 } else { f64::INFINITY });
        self.rise[t] = penalty(variable.value < variable.upper);
        self.fall[t] = penalty(variable.value > variable.lower);
    }
}

/// Raises variable `i` and lowers `j` by `wanted`, or as far as their bounds allow, and returns how far.
#[inline(always)]
fn transfer(variables: &mut [Variable], i: usize, j: usize, wanted: f64) -> f64 {
    let (rising, falling) = (variables[i], variables[j]);
    let rooms = [rising.upper - rising.value, falling.value - falling.lower];
    let amount = wanted.min(rooms[0]).min(rooms[1]);
    // A variable left within rounding of its bound would pass for a free one, and skew the offset.
    let reach = amount + 4.0 * f64::EPSILON * (amount + rising.value.abs() + falling.value.abs());
    variables[i].value = if reach >= rooms[0] { rising.upper } else { rising.value + amount };
    variables[j].value = if reach >= rooms[1] { falling.lower } else { falling.value - amount };
    amount
}
