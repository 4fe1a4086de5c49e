//! Ranges of rows or columns.

use std::ops::Range;

/// Cuts `range` into pieces of at most `step`.
pub fn pieces(
    range: Range<usize>,
    step: usize,
) -> impl ExactSizeIterator<Item = Range<usize>> + Clone {
    range.clone().step_by(step).map(move |start| start..range.end.min(start + step))
}
