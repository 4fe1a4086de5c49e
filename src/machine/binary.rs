//! One of the binary problems to which a classifier is reduced.

/// One class against the rest of some rows.
#[derive(Clone, Copy)]
pub struct Binary<'a> {
    /// For a pair of classes, and for `nu-svc`, those of the class come last.
    pub rows: &'a [usize],
    pub positive: usize,
    /// The other class, if it is a pair.
    pub negative: Option<usize>,
    /// Its place among the problems.
    pub index: usize,
    /// Its share of the fit.
    pub share: f64,
}
