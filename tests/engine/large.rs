//! Fits large enough for the routes that small ones never take, under the checker.

use crate::cases::{Case, Route};
use crate::formulas::Formula::{self, *};
use crate::hard_data::Shape;
use crate::support::{Form, params, rng};

fn verify(shape: Shape, size: (usize, usize), form: Form, formula: Formula, spec: &str) {
    let classes = match params(spec).machine() {
        machine if !machine.is_classifier() => 0,
        _ if spec.contains("svc") => 2,
        _ => 3,
    };
    let sample = shape.sample(size, classes, 0.02, &mut rng(size.0 as u64));
    Case { sample, spec: spec.to_owned(), formula, route: Route::Rows(form) }.verify();
}

#[test]
fn cheap_values_are_not_cached_and_a_sample_is_solved_first() {
    verify(Shape::Plain, (20_000, 3), Form::RowMajor, Rbf(0.5), "c-svc C=30");
    verify(Shape::HeavyTails, (5000, 3), Form::Csc, Rbf(0.05), "nu-svr nu=0.1");
    verify(Shape::Duplicates, (8000, 4), Form::RowMajor, Rbf(0.5), "one-class nu=0.05");
}

#[test]
fn contradictions_among_many_rows_with_and_without_shrinking() {
    for spec in ["c-svc C=1000", "l2-svc C=1000 shrinking=false"] {
        verify(Shape::NearDuplicates, (6000, 2), Form::RowMajor, Rbf(128.0), spec);
    }
}

#[test]
fn costly_values_overflow_the_cache() {
    let kernel = Polynomial { gamma: 0.01, degree: 2, coef0: 1.0 };
    verify(Shape::Plain, (4000, 60), Form::RowMajor, kernel, "epsilon-svr epsilon=0.6 cache-mb=2");
    let kernel = Sum(Box::new([Callback(0.5), Linear]));
    verify(Shape::Plain, (4000, 3), Form::Csr, kernel, "nu-svc nu=0.1 scale=range cache-mb=1");
}

#[test]
fn a_linear_kernel() {
    verify(Shape::Plain, (12_000, 5), Form::RowMajor, Linear, "epsilon-svr C=0.1 epsilon=0.45");
    verify(Shape::Offsets, (5000, 4), Form::Csr, Linear, "c-svc C=0.1");
}

#[test]
fn lattices() {
    let kernel = OnColumns(Box::new(Rbf(0.01)), (0..48).collect());
    verify(Shape::Bits, (4000, 64), Form::Csr, kernel, "epsilon-svr C=10 epsilon=0.5");
    verify(Shape::Bits, (4500, 64), Form::RowMajor, Rbf(0.02), "nu-svc nu=0.15");
    verify(Shape::RoundedBytes, (4000, 48), Form::RowMajor, Rbf(0.03), "c-svc C=10");
}

#[test]
fn sparse_rows() {
    verify(Shape::Sparse, (4000, 600), Form::Wide, Rbf(0.1), "epsilon-svr C=10 epsilon=0.6");
}

#[test]
fn all_in_one_machines() {
    verify(Shape::Plain, (5000, 2), Form::RowMajor, Rbf(1.0), "crammer-singer C=10");
    verify(Shape::LoneOutlier, (4000, 2), Form::Csr, Rbf(1.0), "weston-watkins C=10");
    verify(Shape::Plain, (4000, 2), Form::RowMajor, Rbf(1.0), "lee-lin-wahba C=10");
}
