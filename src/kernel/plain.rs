//! Any kernel's values straight from its formula, in double-double arithmetic of about 31 digits.
//!
//! This is far too slow to fit with. It shares no preparation with the fast engines, so it is what
//! they are checked against, and it has the last word where their error bounds are too wide.

use std::borrow::Cow;

use ndarray::{Array2, Zip};
use qd::Quad;

use crate::Result;
use crate::base::memory;
use crate::data::Row;
use crate::data::scaling::Scaling;
use crate::kernel::callback::Function;
use crate::kernel::definition::{Kernel, Map, Node};
use crate::kernel::family::{Argument, Description, Family, Link, Parameters};
use crate::kernel::features::{FeatureScratch, Features};

/// A kernel over scaled rows of so many columns.
#[derive(Clone)]
pub struct PlainKernel {
    pub kernel: Kernel,
    pub scaling: Scaling,
    pub columns: usize,
}

/// A row's coordinates that are not 0, by rising column.
type Coordinates = Vec<(usize, Quad)>;

impl PlainKernel {
    /// `K(left, right)`.
    pub fn values(&self, left: &[Row<'_>], right: &[Row<'_>]) -> Result<Array2<Quad>> {
        self.part(&self.kernel, &[], [left, right])
    }

    /// The values of a `part` of the kernel, which sees the rows through `maps`.
    fn part(&self, part: &Kernel, maps: &[Map], sides: [&[Row<'_>]; 2]) -> Result<Array2<Quad>> {
        let ([left, right], shape) = (sides, sides.map(<[_]>::len));
        let then = |map: &Map| [maps, std::slice::from_ref(map)].concat();
        let fold = |parts: &[Kernel], start: Quad, combine: fn(Quad, Quad) -> Quad| {
            parts.iter().try_fold(Array2::from_elem(shape, start), |all, part| {
                let values = self.part(part, maps, sides)?;
                Ok(Zip::from(&all).and(&values).map_collect(|&a, &b| combine(a, b)))
            })
        };
        match part.node() {
            Node::Constant(value) => Ok(Array2::from_elem(shape, exact(*value))),
            Node::Sum(terms) => fold(terms, Quad::ZERO, |a, b| a + b),
            Node::Product(factors) => fold(factors, Quad::ONE, |a, b| a * b),
            Node::Mapped(inner, map) => self.part(inner, &then(map), sides),
            Node::Quadratic(_, map) => self.part(&Kernel::linear(), &then(map), sides),
            Node::Normalized(inner) => {
                let inverse_norm = |row: &Row<'_>| {
                    let squared = self.part(inner, maps, [&[*row]; 2])?[(0, 0)];
                    Ok(if squared.0 > 0.0 { squared.sqrt().recip() } else { Quad::ZERO })
                };
                let of = |rows: &[Row<'_>]| rows.iter().map(inverse_norm).collect();
                let (left, right): (Result<Vec<_>>, Result<Vec<_>>) = (of(left), of(right));
                let (left, right, values) = (left?, right?, self.part(inner, maps, sides)?);
                Ok(Array2::from_shape_fn(shape, |(i, j)| values[(i, j)] * left[i] * right[j]))
            }
            Node::Builtin(family, given) => self.builtin(*family, given, maps, sides),
            Node::Strings(kernel) => {
                let spell = |row: &Row<'_>| {
                    let mut letters = Vec::new();
                    kernel.spell(row.string.unwrap_or_default(), &mut letters).map(|()| letters)
                };
                let [left, right] = sides.map(|rows| memory::try_collect(rows.iter().map(spell)));
                let (left, right, mut values) =
                    (left?, right?, Array2::from_elem(shape, Quad::ZERO));
                for ((i, j), value) in values.indexed_iter_mut() {
                    *value = kernel.plain(&left[i], &right[j])?;
                }
                Ok(values)
            }
            Node::Precomputed => {
                Ok(Array2::from_shape_fn(shape, |(i, j)| exact(left[i].get(right[j].id))))
            }
            Node::Callback(callback) if callback.is_pairwise() => {
                let has_features = matches!(callback.function, Function::Rows(_));
                let features = |rows| match has_features {
                    true => self.features(rows, maps).map(|rows| rows.concat()),
                    false => Ok(Vec::new()),
                };
                let ids = sides.map(|rows| Vec::from_iter(rows.iter().map(|row| row.id)));
                let (left, right) = (features(left)?, features(right)?);
                let mut values = vec![f64::NAN; shape[0] * shape[1]];
                callback.fill([(&ids[0], &left), (&ids[1], &right)], &mut values)?;
                Ok(Array2::from_shape_fn(shape, |(i, j)| exact(values[i * shape[1] + j])))
            }
            Node::Callback(outer) => {
                self.part(&Kernel::linear(), &then(&Map::Callback(outer.clone(), 1)), sides)
            }
        }
    }

    fn builtin(
        &self,
        family: Family,
        given: &Parameters,
        maps: &[Map],
        [left, right]: [&[Row<'_>]; 2],
    ) -> Result<Array2<Quad>> {
        let (about, gamma) = (family.describe(), exact(given.gamma.unwrap_or(1.0)));
        let (left, right) =
            (self.coordinates(left, maps, about)?, self.coordinates(right, maps, about)?);
        let width = maps.iter().try_fold(self.columns, |width, map| map.output_width(width))?;
        let sum = |x, z| sum(about.argument, (gamma, width), x, z);
        Ok(Array2::from_shape_fn((left.len(), right.len()), |(i, j)| {
            let (x, z) = (&left[i], &right[j]);
            apply(about.link, given, sum(x, z), || [sum(x, x), sum(z, z)])
        }))
    }

    fn features(&self, rows: &[Row<'_>], maps: &[Map]) -> Result<Vec<Vec<f64>>> {
        let features = Features::new(&self.scaling, self.columns, maps)?;
        let mut scratch = FeatureScratch::default();
        rows.iter().map(|&row| Ok(features.of(row, &mut scratch)?.to_vec())).collect()
    }

    fn coordinates(
        &self,
        rows: &[Row<'_>],
        maps: &[Map],
        Description { argument, is_for_counts, .. }: Description,
    ) -> Result<Vec<Coordinates>> {
        let scaling = match maps {
            [] => Cow::Borrowed(&self.scaling),
            [Map::Columns(kept)] => Cow::Owned(self.scaling.restricted(kept)),
            _ => {
                let listed = |row: Vec<f64>| row.into_iter().map(exact).enumerate().collect();
                return Ok(self.features(rows, maps)?.into_iter().map(listed).collect());
            }
        };
        // A distance is the same from any centre, and without one a sparse row stays sparse.
        let centred = scaling.listed().iter().filter(|_| !argument.is_stationary());
        let centred = centred.filter(|(_, map)| map.centre != 0.0);
        let of = |row: &Row<'_>| {
            let mut all: Coordinates =
                memory::with_capacity(row.entries() + centred.clone().count())?;
            row.for_each(|column, value| {
                let map = scaling.column(column);
                let centre = if argument.is_stationary() { 0.0 } else { map.centre };
                let scaled = || (column, (exact(value) - exact(centre)) * exact(map.factor));
                all.extend((value != 0.0 && map.factor != 0.0).then(scaled));
            });
            for &(column, map) in centred.clone().filter(|(at, _)| row.get(*at as usize) == 0.0) {
                all.push((column as usize, exact(-map.centre) * exact(map.factor)));
            }
            // Only a new row can be below the least value that scaling has seen.
            all.retain(|(_, value)| !is_for_counts || value.0 > 0.0);
            // A sum over all the columns is over those of the training rows.
            all.retain(|&(column, _)| argument != Argument::Gaussian || column < self.columns);
            all.sort_unstable_by_key(|&(column, _)| column);
            Ok(all)
        };
        rows.iter().map(of).collect()
    }
}

/// `value`, with room for twice the digits.
pub fn exact(value: f64) -> Quad {
    Quad::from_f64(value)
}

/// The `argument` of two rows, for a kernel with this `gamma` that sees so many columns.
fn sum(
    argument: Argument,
    (gamma, width): (Quad, usize),
    left: &Coordinates,
    right: &Coordinates,
) -> Quad {
    let (mut left, mut right) = (left.iter().peekable(), right.iter().peekable());
    let (mut sum, mut both_zero) = (Quad::ZERO, width as f64);
    while let Some(column) = left.peek().into_iter().chain(right.peek()).map(|entry| entry.0).min()
    {
        let [a, b] = [&mut left, &mut right].map(|side| {
            side.next_if(|entry| entry.0 == column).map_or(Quad::ZERO, |entry| entry.1)
        });
        sum += match argument {
            Argument::Product => a * b,
            Argument::SquaredDistance => (a - b) * (a - b),
            Argument::AbsoluteDistance => (a - b).abs(),
            Argument::ChiSquaredDistance => ratio(a - b, a + b) * (a - b),
            Argument::HarmonicMean => ratio(a + a, a + b) * b,
            Argument::GeometricMean => root(a) * root(b),
            Argument::Minimum if (a - b).0 < 0.0 => a,
            Argument::Minimum => b,
            Argument::Gaussian => decay(gamma, (a - b) * (a - b)),
        };
        both_zero -= 1.0;
    }
    if argument == Argument::Gaussian { sum + exact(both_zero) } else { sum }
}

/// A quotient, in which 0/0 is 0.
fn ratio(above: Quad, below: Quad) -> Quad {
    if below.0 == 0.0 { Quad::ZERO } else { above / below }
}

fn root(value: Quad) -> Quad {
    if value.0 == 0.0 { value } else { value.sqrt() }
}

/// `exp(−γ·distance)`. Overflow leaves NaN in a double-double, and here it can only be that of a huge distance.
fn decay(gamma: Quad, distance: Quad) -> Quad {
    let rate = gamma * distance;
    if rate.is_finite() { (-rate).exp() } else { exact(f64::from(gamma.0 == 0.0)) }
}

/// The `link` of the `sum` of two rows, which have their `own` sums with themselves.
fn apply(link: Link, given: &Parameters, sum: Quad, own: impl Fn() -> [Quad; 2]) -> Quad {
    let (gamma, coef0) = (exact(given.gamma.unwrap_or(1.0)), exact(given.coef0.unwrap_or(0.0)));
    let power = |base: Quad| {
        let degree = given.degree.unwrap_or(1);
        (0..u32::BITS - degree.leading_zeros()).rev().fold(Quad::ONE, |power, bit| {
            power * power * if degree >> bit & 1 == 1 { base } else { Quad::ONE }
        })
    };
    match link {
        Link::Identity => sum,
        Link::Power => power(gamma * sum + coef0),
        Link::BarePower => power(sum),
        Link::Cosine => own().into_iter().map(root).fold(sum, ratio),
        Link::Tanimoto => ratio(sum, own().into_iter().fold(-sum, |all, own| all + own)),
        Link::Tanh => {
            let argument = gamma * sum + coef0;
            let decay = (exact(-2.0) * argument.abs()).exp();
            exact(argument.0.signum()) * (Quad::ONE - decay) / (Quad::ONE + decay)
        }
        Link::Exp => decay(gamma, sum),
        Link::ExpOfRoot(order) => {
            let distance = root(exact(f64::from(2 * order + 1)) * sum);
            let (value, r) = (decay(gamma, distance), gamma * distance);
            match order {
                1 if r.is_finite() => value * (Quad::ONE + r),
                2 if r.is_finite() => value * (Quad::ONE + r) + value * r * r / exact(3.0),
                _ => value,
            }
        }
    }
}
