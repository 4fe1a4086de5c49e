//! The sweep of [`cases`](crate::cases), on the processor.

use mercer::internal::Policy;

use crate::cases::{Case, Route, sweep};
use crate::support::Form;

/// Has a few hundred rows meet the engines and solvers that are meant for thousands.
fn as_if_large(policy: &mut Policy) {
    (policy.dithered_rows, policy.merged_rows) = (0, 0);
    (policy.linear.rows, policy.sampled_rows) = (32, 200);
    policy.linear.kernel_passes = [300.0, 0.0];
}

#[test]
fn hard_fits_keep_every_promise() {
    sweep(Case::random, 0..150, as_if_large);
}

#[test]
fn so_do_those_with_the_further_kernels() {
    sweep(Case::further, 0..44, as_if_large);
}

#[test]
fn so_do_those_that_ranks_share() {
    let draw = |seed: u64| {
        let (shape, case) = if seed % 5 == 4 { Case::further(seed) } else { Case::random(seed) };
        let is_sparse = matches!(case.route, Route::Rows(Form::Csr | Form::Csc | Form::Wide));
        let form = if is_sparse { Form::Csr } else { Form::RowMajor };
        let percents = [[33, 66], [0, 50], [90, 99]][seed as usize % 3];
        (shape, Case { route: Route::Shared(form, percents), ..case })
    };
    sweep(draw, 0..40, as_if_large);
}
