//! The part of a file's rows that a reader keeps.

/// Every `step`-th row, from row `first`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RowShare {
    /// The first row to keep, counting from 0. It is less than `step`.
    pub first: usize,
    /// The distance from one kept row to the next.
    pub step: usize,
}

impl RowShare {
    /// Every row.
    pub const ALL: Self = Self { first: 0, step: 1 };

    /// Whether `row` is kept.
    pub fn has(self, row: usize) -> bool {
        self == Self::ALL || row % self.step == self.first
    }
}

impl Default for RowShare {
    fn default() -> Self {
        Self::ALL
    }
}
