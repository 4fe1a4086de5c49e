//! Functions as sums over support vectors.

use std::ops::Range;

use ndarray::{Array2, s};
use qd::Quad;

use crate::Result;
use crate::base::memory;
use crate::data::Data;
use crate::kernel::plain::exact;

/// The functions `f(x) = Σ_i B_i k(x_i, x) + b`.
#[derive(Clone)]
pub struct Expansion {
    /// Each support vector's training row.
    pub indices: Vec<usize>,
    /// The x_i, unscaled. For a precomputed kernel they are objects, numbered by training row.
    pub vectors: Data<'static>,
    /// B, with a row for each support vector.
    pub coefficients: Array2<f64>,
    /// b, for each function.
    pub offsets: Vec<f64>,
    /// For one-vs-one, where each class's support vectors start, and where the last end. There is then a
    /// function for each pair, but B has only a column for each other class.
    pub class_starts: Option<Vec<usize>>,
}

/// The pairs of one-vs-one, in order: (0, 1), (0, 2), …, (1, 2), ….
pub fn pairs(classes: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..classes).flat_map(move |first| (first + 1..classes).map(move |second| (first, second)))
}

impl Expansion {
    /// The support vectors, in runs whose columns of B belong to the same functions.
    pub(crate) fn segments(&self) -> Vec<Range<usize>> {
        match &self.class_starts {
            Some(starts) if starts.len() > 3 => {
                starts.windows(2).map(|span| span[0]..span[1]).collect()
            }
            _ => std::iter::once(0..self.indices.len()).collect(),
        }
    }

    /// The function that `column` of B belongs to, in `segment`.
    pub(crate) fn function(&self, segment: usize, column: usize) -> usize {
        let Some(classes) = self.class_starts.as_ref().map(|starts| starts.len() - 1) else {
            return column;
        };
        let (first, second) =
            if column < segment { (column, segment) } else { (segment, column + 1) };
        first * (2 * classes - first - 1) / 2 + (second - first - 1)
    }

    /// Every coefficient, between its function and its support vector.
    pub(crate) fn terms(&self) -> impl Iterator<Item = (usize, f64, usize)> {
        let vectors = self.segments().into_iter().enumerate();
        let vectors = vectors.flat_map(|(segment, all)| all.map(move |vector| (segment, vector)));
        vectors.flat_map(move |(segment, vector)| {
            let row = self.coefficients.row(vector).into_iter().enumerate();
            row.map(move |(column, &value)| (self.function(segment, column), value, vector))
        })
    }

    /// Makes each function's coefficients, which sum to 0 but for rounding, do so exactly if a change in
    /// their last digits can. Beside a huge offset, what is left over would tilt the function. The sorted
    /// `bounded` pairs of a function and a training row are at their bounds. Says whether all now do.
    pub(crate) fn balance(&mut self, bounded: &[(usize, usize)]) -> Result<bool> {
        /// No coefficient changes by more than this share of itself, if it is free and if it is not.
        const LARGEST_CHANGE: [f64; 2] = [1e-3, 5e-13];
        let mut terms = Vec::new();
        for (segment, vectors) in self.segments().into_iter().enumerate() {
            let all = self.coefficients.slice(s![vectors.clone(), ..]);
            for ((at, column), &value) in all.indexed_iter().filter(|term| *term.1 != 0.0) {
                let place = (vectors.start + at, column);
                memory::push(&mut terms, (self.function(segment, column), value.abs(), place))?;
            }
        }
        terms.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)).then(a.2.cmp(&b.2)));
        let mut is_balanced = true;
        for mut terms in terms.chunk_by(|a, b| a.0 == b.0) {
            let values = terms.iter().map(|term| exact(self.coefficients[term.2]));
            let mut sum = values.fold(Quad::ZERO, |sum, value| sum + value);
            // The smallest coefficient that can take the sum has the most digits to spare. What it cannot
            // hold goes on to a smaller one.
            while sum.0 != 0.0 {
                let can_take = |&(function, size, (at, _)): &(usize, f64, (usize, usize))| {
                    let is_bounded = bounded.binary_search(&(function, self.indices[at])).is_ok();
                    LARGEST_CHANGE[usize::from(is_bounded)] * size >= sum.0.abs()
                };
                let Some(at) = terms.iter().position(can_take) else { break };
                let place = terms[at].2;
                let before = self.coefficients[place];
                self.coefficients[place] -= sum.0;
                (sum, terms) = (sum + exact(self.coefficients[place] - before), &terms[..at]);
            }
            is_balanced &= sum.0 == 0.0;
        }
        Ok(is_balanced)
    }

    /// Whether the shapes agree.
    pub(crate) fn is_consistent(&self) -> bool {
        let (len, width) = self.coefficients.dim();
        let functions = match &self.class_starts {
            None => width,
            Some(starts)
                if starts.len() == width + 2
                    && starts[0] == 0
                    && starts.is_sorted()
                    && starts[width + 1] == len =>
            {
                width * (width + 1) / 2
            }
            Some(_) => return false,
        };
        width > 0
            && self.indices.len() == len
            && self.vectors.rows() == len
            && self.offsets.len() == functions
    }
}
