//! What a kernel is: the built-in formulas, and the rules that make new kernels from old.

use std::sync::Arc;

use nalgebra::DMatrix;
use ndarray::{Array2, ArrayView2};

use crate::Result;
use crate::base::error::{bail, ensure};
use crate::base::limits::{MAX_COLUMNS, MAX_KERNEL_DEPTH, MAX_KERNEL_PARTS};
use crate::kernel::callback::Callback;
use crate::kernel::family::{Argument, Family, Link, Parameters};
use crate::kernel::strings::StringKernel;

/// A kernel function. It never changes, and clones share it.
///
/// Build one with the functions here, or parse an expression. Parameters that an expression leaves
/// out come from the fit's options.
///
/// ```
/// use mercer::Kernel;
///
/// let typed: Kernel = "0.7*rbf(gamma=2) + polynomial(gamma=1, degree=2, coef0=1)".parse()?;
/// let built = Kernel::rbf(2.0)?.scaled(0.7)?.plus(&Kernel::polynomial(1.0, 2, 1.0)?)?;
/// assert_eq!(typed.to_string(), built.to_string());
/// # Ok::<(), mercer::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Kernel {
    pub(super) node: Arc<Node>,
    depth: usize,
    parts: usize,
}

#[derive(Clone, Debug)]
pub enum Node {
    Builtin(Family, Parameters),
    Strings(StringKernel),
    Constant(f64),
    Precomputed,
    /// `xᵀBz`: the matrix B, and a map whose linear kernel that is.
    Quadratic(Arc<Array2<f64>>, Map),
    Callback(Callback),
    Sum(Vec<Kernel>),
    Product(Vec<Kernel>),
    Normalized(Kernel),
    Mapped(Kernel, Map),
}

/// A feature map φ, as in `k(φ(x), φ(z))`.
#[derive(Clone, Debug)]
pub enum Map {
    Columns(Arc<[usize]>),
    /// New features × old features.
    Matrix(Arc<Array2<f64>>),
    /// A callback that writes this many features.
    Callback(Callback, usize),
}

impl Kernel {
    /// `x·z`
    pub fn linear() -> Self {
        Self::leaf(Node::Builtin(Family::Linear, Parameters::default()))
    }

    /// `(γ x·z + coef0)^degree`
    pub fn polynomial(gamma: f64, degree: u32, coef0: f64) -> Result<Self> {
        Self::builtin(Family::Polynomial, &[gamma, degree.into(), coef0])
    }

    /// `tanh(γ x·z + coef0)`, which is not always a valid kernel.
    pub fn sigmoid(gamma: f64, coef0: f64) -> Result<Self> {
        Self::builtin(Family::Sigmoid, &[gamma, coef0])
    }

    /// `exp(−γ‖x−z‖²)`
    pub fn rbf(gamma: f64) -> Result<Self> {
        Self::builtin(Family::Rbf, &[gamma])
    }

    /// `exp(−γ‖x−z‖₁)`. For the Euclidean norm, parse `laplacian(norm=2)`.
    pub fn laplacian(gamma: f64) -> Result<Self> {
        Self::builtin(Family::Laplacian, &[gamma])
    }

    /// The same value, 0 or more, for every pair.
    pub fn constant(value: f64) -> Result<Self> {
        ensure!(
            value.is_finite() && value >= 0.0,
            InvalidOption,
            "a kernel's constant or factor is {value} but must be a finite number, 0 or more"
        );
        Ok(Self::leaf(Node::Constant(value)))
    }

    /// The data holds the kernel's values, with a column for each training row.
    pub fn precomputed() -> Self {
        Self::leaf(Node::Precomputed)
    }

    /// `xᵀBz`, for a symmetric, positive semi-definite `matrix` B.
    pub fn quadratic(matrix: ArrayView2<'_, f64>) -> Result<Self> {
        check_matrix(matrix)?;
        let (size, columns) = matrix.dim();
        ensure!(
            size == columns,
            InvalidOption,
            "the matrix of a quadratic kernel is {size} × {columns} but must be square"
        );
        let largest = matrix.fold(f64::MIN_POSITIVE, |largest, b| largest.max(b.abs()));
        if let Some(((i, j), b)) =
            matrix.indexed_iter().find(|&((i, j), b)| (b - matrix[(j, i)]).abs() > 1e-9 * largest)
        {
            bail!(
                InvalidOption,
                "the matrix of a quadratic kernel is not symmetric: it has {b} at ({i}, {j}) and {} at ({j}, {i})",
                matrix[(j, i)]
            );
        }
        let eigen = DMatrix::from_fn(size, size, |i, j| matrix[(i, j)] / largest).symmetric_eigen();
        let least = eigen.eigenvalues.min();
        ensure!(
            least >= -1e-9,
            InvalidOption,
            "the matrix of a quadratic kernel is not positive semi-definite: it has the eigenvalue {:e}",
            least * largest
        );
        let root = |(i, j): (usize, usize)| {
            (eigen.eigenvalues[i].max(0.0) * largest).sqrt() * eigen.eigenvectors[(j, i)]
        };
        let map = Map::Matrix(Array2::from_shape_fn((size, size), root).into());
        Ok(Self::leaf(Node::Quadratic(matrix.to_owned().into(), map)))
    }

    /// `self + other`
    pub fn plus(&self, other: &Self) -> Result<Self> {
        let terms = |kernel: &Self| match &*kernel.node {
            Node::Sum(terms) => terms.clone(),
            _ => vec![kernel.clone()],
        };
        Self::new(Node::Sum([terms(self), terms(other)].concat()))
    }

    /// `self · other`
    pub fn times(&self, other: &Self) -> Result<Self> {
        let factors = |kernel: &Self| match &*kernel.node {
            Node::Product(factors) => factors.clone(),
            _ => vec![kernel.clone()],
        };
        Self::new(Node::Product([factors(self), factors(other)].concat()))
    }

    /// `factor · self`, for a factor of 0 or more.
    pub fn scaled(&self, factor: f64) -> Result<Self> {
        Self::constant(factor)?.times(self)
    }

    /// `k(x, z) / √(k(x, x) k(z, z))`, and 0 where either of those is 0.
    pub fn normalized(&self) -> Result<Self> {
        Self::new(Node::Normalized(self.clone()))
    }

    /// This kernel on some of the columns, counting from 0.
    pub fn on_columns(&self, columns: &[usize]) -> Result<Self> {
        let mut sorted = columns.to_vec();
        sorted.sort_unstable();
        ensure!(!sorted.is_empty(), InvalidOption, "a kernel's choice of columns is empty");
        ensure!(
            sorted.is_sorted_by(|a, b| a < b),
            InvalidOption,
            "a kernel's choice of columns repeats one"
        );
        ensure!(
            sorted[sorted.len() - 1] < MAX_COLUMNS,
            Limit,
            "a kernel chooses a column past the limit of {MAX_COLUMNS}"
        );
        Self::new(Node::Mapped(self.clone(), Map::Columns(columns.into())))
    }

    /// `k(Ax, Az)`, for a `matrix` A with a row for each new feature.
    pub fn on_matrix(&self, matrix: ArrayView2<'_, f64>) -> Result<Self> {
        check_matrix(matrix)?;
        Self::new(Node::Mapped(
            self.clone(),
            Map::Matrix(matrix.as_standard_layout().into_owned().into()),
        ))
    }

    /// Whether the kernel is known to be universal: able to approximate any continuous function on
    /// a compact set.
    pub fn is_universal(&self) -> bool {
        let is_positive =
            |kernel: &Self| matches!(*kernel.node, Node::Constant(value) if value > 0.0);
        match &*self.node {
            Node::Builtin(family, given) => {
                family.describe().is_universal && given.gamma != Some(0.0)
            }
            Node::Sum(terms) => terms.iter().any(Self::is_universal) && self.is_known_valid(),
            Node::Product(factors) => {
                factors.iter().any(Self::is_universal)
                    && factors.iter().all(|k| k.is_universal() || is_positive(k))
            }
            Node::Normalized(inner) => inner.is_universal(),
            _ => false,
        }
    }

    /// Whether the kernel is positive semi-definite by construction.
    pub(crate) fn is_known_valid(&self) -> bool {
        !self.contains(&|node| match node {
            Node::Builtin(family, given) => !family.is_valid(given),
            Node::Callback(callback) => callback.is_pairwise(),
            Node::Precomputed => true,
            _ => false,
        })
    }

    /// The formula, if the kernel is a built-in one alone.
    pub(crate) fn as_builtin(&self) -> Option<(Family, Parameters)> {
        if let Node::Builtin(family, given) = *self.node { Some((family, given)) } else { None }
    }

    pub(crate) fn node(&self) -> &Node {
        &self.node
    }

    /// Whether the caller computes any of the values.
    pub(crate) fn is_external(&self) -> bool {
        self.is_precomputed()
            || self.contains(&|node| matches!(node, Node::Callback(found) if found.is_pairwise()))
    }

    /// Whether moving all rows alike adds only `g(x) + g(z)` to the kernel, for some g. Functions whose
    /// coefficients sum to 0 then change only by a constant.
    pub(crate) fn absorbs_shifts(&self) -> bool {
        let is_constant = |kernel: &&Self| matches!(*kernel.node, Node::Constant(_));
        match &*self.node {
            _ if self.is_stationary() => true,
            Node::Builtin(family, given) => match family.describe().link {
                Link::Identity => family.describe().argument == Argument::Product,
                Link::Power => given.degree.is_some_and(|degree| degree <= 1),
                _ => false,
            },
            Node::Quadratic(..) => true,
            Node::Mapped(inner, Map::Columns(_) | Map::Matrix(_)) => inner.absorbs_shifts(),
            Node::Sum(terms) => terms.iter().all(Self::absorbs_shifts),
            Node::Product(factors) => {
                factors.iter().filter(is_constant).count() + 1 == factors.len()
                    && factors.iter().all(Self::absorbs_shifts)
            }
            _ => false,
        }
    }

    /// Whether the kernel depends only on the difference of its rows.
    pub(crate) fn is_stationary(&self) -> bool {
        !self.contains(&|node| match node {
            Node::Builtin(family, _) => !family.describe().argument.is_stationary(),
            Node::Precomputed | Node::Quadratic(..) | Node::Callback(_) => true,
            Node::Mapped(_, map) => matches!(map, Map::Callback(..)),
            Node::Strings(_) | Node::Constant(_) => false,
            Node::Sum(_) | Node::Product(_) | Node::Normalized(_) => false,
        })
    }

    /// Whether it multiplies the rows by a matrix, which loses the digits that an offset takes.
    pub(crate) fn mixes_columns(&self) -> bool {
        self.contains(&|node| matches!(node, Node::Mapped(_, Map::Matrix(_))))
    }

    pub(crate) fn is_linear(&self) -> bool {
        matches!(*self.node, Node::Builtin(Family::Linear, _))
    }

    pub(crate) fn is_precomputed(&self) -> bool {
        self.contains(&|node| matches!(node, Node::Precomputed))
    }

    /// Whether some part of it compares [strings](crate::Data::strings).
    pub fn takes_strings(&self) -> bool {
        self.contains(&|node| matches!(node, Node::Strings(_)))
    }

    /// Whether some part of it tells a letter in lower case from the same in upper case.
    #[cfg(feature = "cli")]
    pub(crate) fn minds_case(&self) -> bool {
        self.contains(&|node| matches!(node, Node::Strings(kernel) if !kernel.ignore_case))
    }

    /// Whether some part of it takes only values of 0 or more.
    pub(crate) fn takes_counts(&self) -> bool {
        self.contains(
            &|node| matches!(node, Node::Builtin(family, _) if family.describe().is_for_counts),
        )
    }

    fn builtin(family: Family, values: &[f64]) -> Result<Self> {
        let mut given = Parameters::default();
        (family.describe().parameters)
            .iter()
            .zip(values)
            .try_for_each(|(name, &value)| given.set(name, value))?;
        Ok(Self::leaf(Node::Builtin(family, given)))
    }

    pub(super) fn leaf(node: Node) -> Self {
        Self { node: node.into(), depth: 1, parts: 1 }
    }

    /// The limits here bound every recursion over a kernel.
    pub(super) fn new(node: Node) -> Result<Self> {
        if let Node::Mapped(inner, _) = &node {
            ensure!(
                !inner.takes_strings(),
                InvalidOption,
                "a string kernel sees no columns, so none can be chosen or mapped for it; add it outside"
            );
        }
        let depth = 1 + node.children().iter().map(|child| child.depth).max().unwrap_or(0);
        let parts = 1 + node.children().iter().map(|child| child.parts).sum::<usize>();
        ensure!(
            depth <= MAX_KERNEL_DEPTH,
            Limit,
            "the kernel is nested more than {MAX_KERNEL_DEPTH} deep, which is the limit"
        );
        ensure!(
            parts <= MAX_KERNEL_PARTS,
            Limit,
            "the kernel has more than {MAX_KERNEL_PARTS} parts, which is the limit"
        );
        Ok(Self { node: node.into(), depth, parts })
    }

    pub(super) fn contains(&self, test: &dyn Fn(&Node) -> bool) -> bool {
        self.find(&|node| test(node).then_some(())).is_some()
    }

    /// The first thing that `pick` finds in a node, from left to right.
    pub(crate) fn find<T>(&self, pick: &dyn Fn(&Node) -> Option<T>) -> Option<T> {
        pick(&self.node).or_else(|| self.node.children().iter().find_map(|child| child.find(pick)))
    }

    /// A copy in which `edit` has seen every node, from left to right.
    pub(super) fn rewrite(&self, edit: &mut dyn FnMut(&mut Node) -> Result<()>) -> Result<Self> {
        let mut node = Node::clone(&self.node);
        match &mut node {
            Node::Sum(children) | Node::Product(children) => {
                *children =
                    children.iter().map(|child| child.rewrite(edit)).collect::<Result<_>>()?;
            }
            Node::Normalized(child) | Node::Mapped(child, _) => *child = child.rewrite(edit)?,
            _ => {}
        }
        edit(&mut node)?;
        Self::new(node)
    }
}

impl Node {
    fn children(&self) -> &[Kernel] {
        match self {
            Self::Sum(children) | Self::Product(children) => children,
            Self::Normalized(child) | Self::Mapped(child, _) => std::slice::from_ref(child),
            _ => &[],
        }
    }
}

fn check_matrix(matrix: ArrayView2<'_, f64>) -> Result<()> {
    ensure!(!matrix.is_empty(), InvalidOption, "a kernel's matrix is empty");
    match matrix.indexed_iter().find(|(_, value)| !value.is_finite()) {
        Some((at, value)) => bail!(
            InvalidOption,
            "a kernel's matrix has {value} at {at:?}, which is not a finite number"
        ),
        None => Ok(()),
    }
}
