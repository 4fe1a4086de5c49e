//! Fits against the optima that other programs found.

use crate::optima::check_cases;

#[test]
fn objectives_and_scores_are_a_convex_solvers() {
    check_cases("cases.json", |set, spec| set.fit(spec));
}

#[test]
fn scores_are_scikit_learns() {
    check_cases("scikit-learn.json", |set, spec| set.fit(spec));
}
