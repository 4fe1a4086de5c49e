//! The size of a kernel's feature space.

use crate::Result;
use crate::base::settings::Settings;
use crate::kernel::callback::Function;
use crate::kernel::defaults::Defaults;
use crate::kernel::definition::{Kernel, Node};
use crate::kernel::family::Family;

/// A space of functions.
#[derive(Clone, Copy)]
struct FunctionSpace {
    dimension: f64,
    /// Whether the constants are known to be among them, so that an offset adds nothing.
    has_constants: bool,
}

impl FunctionSpace {
    const ZERO: Self = Self::without_constants(0.0);
    const CONSTANTS: Self = Self { dimension: 1.0, has_constants: true };

    const fn without_constants(dimension: f64) -> Self {
        Self { dimension, has_constants: false }
    }

    fn plus(self, other: Self) -> Self {
        let shared = f64::from(self.has_constants && other.has_constants);
        Self {
            dimension: self.dimension + other.dimension - shared,
            has_constants: self.has_constants || other.has_constants,
        }
    }

    fn times(self, other: Self) -> Self {
        if self.dimension == 0.0 || other.dimension == 0.0 {
            return Self::ZERO;
        }
        Self {
            dimension: self.dimension * other.dimension,
            has_constants: self.has_constants && other.has_constants,
        }
    }
}

impl Kernel {
    /// The VC dimension of this kernel's two-class machines, with an offset, on rows of so many
    /// `columns`. It is infinite for RBF and Laplacian kernels, and `None` where it is not known: for
    /// sigmoid, string, precomputed and most callback kernels. For a composite kernel it is an upper bound.
    ///
    /// ```
    /// use mercer::Kernel;
    ///
    /// assert_eq!(Kernel::linear().vc_dimension(2)?, Some(3.0));
    /// assert_eq!(Kernel::polynomial(1.0, 2, 1.0)?.vc_dimension(2)?, Some(6.0));
    /// # Ok::<(), mercer::Error>(())
    /// ```
    pub fn vc_dimension(&self, columns: usize) -> Result<Option<f64>> {
        let span = self.resolve(&Settings::default(), Defaults::fixed(1.0))?.span(columns)?;
        Ok(span.map(|span| span.plus(FunctionSpace::CONSTANTS).dimension))
    }

    /// The functions `Σ a_i k(x_i, ·)`, or a space that holds them.
    fn span(&self, columns: usize) -> Result<Option<FunctionSpace>> {
        let all = |parts: &[Self]| -> Result<Option<Vec<FunctionSpace>>> {
            parts.iter().map(|part| part.span(columns)).collect()
        };
        Ok(match &*self.node {
            Node::Builtin(family, given) => {
                let (degree, coef0) = (given.degree.unwrap_or(0), given.coef0.unwrap_or(0.0));
                let columns = if given.gamma == Some(0.0) { 0 } else { columns };
                match family {
                    Family::Sigmoid => None,
                    Family::Linear | Family::Cosine | Family::Hellinger => {
                        Some(FunctionSpace::without_constants(columns as f64))
                    }
                    Family::Polynomial => Some(FunctionSpace {
                        // A constant term acts as one more column.
                        dimension: monomials(columns as f64 + f64::from(coef0 != 0.0), degree),
                        has_constants: coef0 != 0.0 || degree == 0,
                    }),
                    _ if columns == 0 => Some(FunctionSpace::CONSTANTS),
                    Family::Anova if degree == 0 => Some(FunctionSpace::CONSTANTS),
                    _ => Some(FunctionSpace::without_constants(f64::INFINITY)),
                }
            }
            Node::Constant(value) => {
                Some(if *value > 0.0 { FunctionSpace::CONSTANTS } else { FunctionSpace::ZERO })
            }
            Node::Quadratic(_, map) => {
                Some(FunctionSpace::without_constants(map.output_width(columns)? as f64))
            }
            Node::Callback(callback) if matches!(callback.function, Function::Outer(_)) => {
                Some(FunctionSpace::without_constants(1.0))
            }
            Node::Callback(_) | Node::Precomputed | Node::Strings(_) => None,
            Node::Sum(terms) => {
                all(terms)?.and_then(|all| all.into_iter().reduce(FunctionSpace::plus))
            }
            Node::Product(factors) => {
                all(factors)?.and_then(|all| all.into_iter().reduce(FunctionSpace::times))
            }
            Node::Normalized(inner) => {
                inner.span(columns)?.map(|span| FunctionSpace::without_constants(span.dimension))
            }
            Node::Mapped(inner, map) => inner.span(map.output_width(columns)?)?,
        })
    }

    /// An upper bound on α, where covering a compact set in this kernel's metric takes about `ε^−α`
    /// balls of radius ε. It is `None` if some part of the kernel is not a continuous formula of numbers.
    pub(crate) fn largest_covering_exponent(&self, columns: usize) -> Option<f64> {
        let is_unknown = self.contains(&|node| match node {
            Node::Builtin(family, _) => matches!(family, Family::Cosine | Family::Tanimoto),
            _ => matches!(node, Node::Callback(_) | Node::Precomputed | Node::Strings(_)),
        });
        // The metric of these is about the square root of the distance.
        let is_rough = self.contains(&|node| {
            use Family::*;
            matches!(
                node,
                Node::Builtin(Laplacian | EuclideanLaplacian | Matern(0) | Intersection, _)
            )
        });
        (!is_unknown).then_some(columns as f64 * if is_rough { 2.0 } else { 1.0 })
    }

    /// Whether a built-in part of the kernel often has no feature space at all.
    pub(crate) fn is_suspect(&self) -> bool {
        self.contains(
            &|node| matches!(node, Node::Builtin(family, given) if !family.is_valid(given)),
        )
    }
}

/// The monomials of exactly this `degree` in so many `variables`: `C(variables + degree − 1, degree)`.
fn monomials(variables: f64, degree: u32) -> f64 {
    (0..degree).map(f64::from).fold(1.0, |count, below| count * (variables + below) / (below + 1.0))
}
