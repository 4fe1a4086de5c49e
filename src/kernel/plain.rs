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
use crate::kernel::family::{Argument, Link, Parameters};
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
            Node::Builtin(family, given) => {
                let (argument, link) = (family.describe().argument, family.describe().link);
                let left = self.coordinates(left, maps, argument)?;
                let right = self.coordinates(right, maps, argument)?;
                Ok(Array2::from_shape_fn(shape, |(i, j)| {
                    apply(link, given, sum(argument, &left[i], &right[j]))
                }))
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
                callback.function.fill([(&ids[0], &left), (&ids[1], &right)], &mut values)?;
                Ok(Array2::from_shape_fn(shape, |(i, j)| exact(values[i * shape[1] + j])))
            }
            Node::Callback(outer) => {
                self.part(&Kernel::linear(), &then(&Map::Callback(outer.clone(), 1)), sides)
            }
        }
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
        argument: Argument,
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
        let centred = scaling.listed().iter().filter(|_| argument == Argument::Product);
        let centred = centred.filter(|(_, map)| map.centre != 0.0);
        let of = |row: &Row<'_>| {
            let mut all: Coordinates =
                memory::with_capacity(row.entries() + centred.clone().count())?;
            row.for_each(|column, value| {
                let map = scaling.column(column);
                let centre = if argument == Argument::Product { map.centre } else { 0.0 };
                let scaled = || (column, (exact(value) - exact(centre)) * exact(map.factor));
                all.extend((value != 0.0 && map.factor != 0.0).then(scaled));
            });
            for &(column, map) in centred.clone().filter(|(at, _)| row.get(*at as usize) == 0.0) {
                all.push((column as usize, exact(-map.centre) * exact(map.factor)));
            }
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

/// The `argument` of two rows.
fn sum(argument: Argument, left: &Coordinates, right: &Coordinates) -> Quad {
    let (mut left, mut right, mut sum) =
        (left.iter().peekable(), right.iter().peekable(), Quad::ZERO);
    while let Some(column) = left.peek().into_iter().chain(right.peek()).map(|entry| entry.0).min()
    {
        let [a, b] = [&mut left, &mut right].map(|side| {
            side.next_if(|entry| entry.0 == column).map_or(Quad::ZERO, |entry| entry.1)
        });
        sum += match argument {
            Argument::Product => a * b,
            Argument::SquaredDistance => (a - b) * (a - b),
            Argument::AbsoluteDistance => (a - b).abs(),
        };
    }
    sum
}

fn apply(link: Link, given: &Parameters, sum: Quad) -> Quad {
    let (gamma, coef0) = (exact(given.gamma.unwrap_or(1.0)), exact(given.coef0.unwrap_or(0.0)));
    // Overflow leaves NaN in a double-double, and here it can only be that of a huge distance.
    let decay = |rate: Quad| {
        if rate.is_finite() { (-rate).exp() } else { exact(f64::from(gamma.0 == 0.0)) }
    };
    match link {
        Link::Identity => sum,
        Link::Power => {
            let (base, degree) = (gamma * sum + coef0, given.degree.unwrap_or(1));
            (0..u32::BITS - degree.leading_zeros()).rev().fold(Quad::ONE, |power, bit| {
                power * power * if degree >> bit & 1 == 1 { base } else { Quad::ONE }
            })
        }
        Link::Tanh => {
            let argument = gamma * sum + coef0;
            let decay = (exact(-2.0) * argument.abs()).exp();
            exact(argument.0.signum()) * (Quad::ONE - decay) / (Quad::ONE + decay)
        }
        Link::Exp => decay(gamma * sum),
        Link::ExpOfRoot => decay(gamma * if sum.0 == 0.0 { sum } else { sum.sqrt() }),
    }
}
