//! Every machine with every kernel, form of data and route through the solver reaches the optimum.

use mercer::{Error, Machine};

use crate::formulas::{self, built_in};
use crate::kkt;
use crate::support::*;

const WEIGHTS: [f64; 11] = [1.0, 0.5, 2.0, 1.0, 0.0, 3.0, 1.0, 0.25, 1.0, 1.5, 1.0];

/// Fits every machine with every kernel `repeats` times, and verifies each fit. Forms and options take
/// turns, out of step with each other.
fn sweep(set: &Set, scale: &str, repeats: usize) {
    let extras = ["", "cache-mb=0.05", "shrinking=false", "cache-mb=0", "tolerance=1e-5"];
    let class_weights = ["", "class-weight=balanced", "class-weight=1=2.5"];
    let forms = Form::ALL.map(|form| form.of(&set.x));
    let x = formulas::scaled(set, scale);
    let gamma = formulas::default_gamma(&x, &set.weights);
    for (turn, formula) in built_in(gamma).into_iter().enumerate() {
        let (kernel, gram) = (formula.kernel().to_string().replace(' ', ""), formula.gram(&x, &x));
        for (at, spec) in MACHINES.iter().flat_map(|spec| vec![spec; repeats]).enumerate() {
            let machine = params(spec).machine();
            let weighs_classes = machine.is_classifier() && machine != Machine::NuSvc;
            let class_weight = if weighs_classes { class_weights[(turn + at / 2) % 3] } else { "" };
            let extra = extras[(turn + at) % extras.len()];
            let spec = format!("{spec} kernel={kernel} scale={scale} {extra} {class_weight}");
            let data = &forms[(turn + at) % forms.len()];
            println!("{spec}, {:?}", Form::ALL[(turn + at) % forms.len()]);
            // Without a valid kernel or a bound on α, and without a margin, there is no optimum.
            let may_fail = match machine {
                Machine::L2Svc => kernel.starts_with("sigmoid"),
                Machine::NuSvc => kernel.starts_with("sigmoid") || kernel == "linear",
                _ => false,
            };
            // Finding that out takes long, and a fit that is stopped sooner must still be honest.
            let is_capped = may_fail && set.y.len() > 1000;
            let cap = if is_capped { "max-iterations=50000" } else { "" };
            match set.fit_on(&params(&format!("{spec} {cap}")), data) {
                Err(Error::Numerical(_)) if may_fail => {}
                Ok(model) if is_capped => {
                    let findings = kkt::check_with_scores(&model, set, &gram, data);
                    assert!(findings.is_empty(), "{spec}: {findings}");
                }
                model => kkt::verify_with_scores(&model.unwrap(), set, &gram, data),
            }
        }
    }
}

#[test]
fn small_problems() {
    sweep(&Set::blobs(70, 5, 3, 1).thinned(0.7).weighted(&WEIGHTS), "none", 6);
}

#[test]
fn small_binary_problems() {
    sweep(&Set::blobs(45, 17, 2, 2), "none", 2);
}

#[test]
fn small_scaled_problems() {
    let mut set = Set::blobs(60, 6, 3, 3).thinned(0.5).weighted(&WEIGHTS);
    set.x.column_mut(0).fill(7.0);
    set.x.column_mut(1).mapv_inplace(|value| 1024.0 * value.abs());
    sweep(&set, "range", 3);
    sweep(&set, "standard", 3);
}

#[test]
fn many_narrow_rows() {
    sweep(&Set::blobs(1100, 7, 3, 4).weighted(&WEIGHTS), "range", 1);
}

#[test]
fn many_wide_rows() {
    let mut set = Set::blobs(600, 110, 2, 5).weighted(&WEIGHTS);
    set.x /= 8.0;
    sweep(&set, "none", 1);
}

#[test]
fn many_very_sparse_rows() {
    let mut set = Set::blobs(600, 250, 3, 6).thinned(0.015).weighted(&WEIGHTS);
    set.x /= 2.0;
    sweep(&set, "none", 1);
}

#[test]
fn the_default_gamma_follows_the_scaled_weighted_variances() {
    let set = Set::blobs(40, 4, 2, 7).thinned(0.6).weighted(&WEIGHTS);
    for scale in ["none", "range", "standard"] {
        let x = formulas::scaled(&set, scale);
        let gram = formulas::rbf_gram(formulas::default_gamma(&x, &set.weights), &x);
        for form in Form::ALL {
            let params = params(&format!("c-svc tolerance=1e-8 scale={scale}"));
            kkt::verify(&set.fit_on(&params, &form.of(&set.x)).unwrap(), &set, &gram);
        }
    }
}

#[test]
fn one_thread_and_two_give_the_same_bits() {
    let set = Set::blobs(1500, 64, 3, 8);
    for (spec, form) in MACHINES.iter().zip(Form::ALL.iter().cycle()) {
        let data = form.of(&set.x);
        let [one, two] =
            [1, 2].map(|n| set.fit_on(&params(&format!("{spec} threads={n}")), &data).unwrap());
        assert_eq!(one.support_indices(), two.support_indices(), "{spec}");
        assert_eq!(one.coefficients(), two.coefficients(), "{spec}");
        assert_eq!(one.offsets(), two.offsets(), "{spec}");
        assert_eq!(one.scores(&data).unwrap(), two.scores(&data).unwrap(), "{spec}");
    }
}

#[test]
fn the_order_of_rows_and_the_names_of_classes_change_nothing() {
    let set = Set::blobs(90, 3, 4, 9);
    let mut renamed = set.select(&(0..90).rev().collect::<Vec<_>>());
    renamed.y.iter_mut().for_each(|label| *label *= -0.5);
    for spec in classifiers() {
        let spec = format!("{spec} tolerance=1e-9");
        let mut scores = set.scores(&renamed.fit(&spec));
        scores.invert_axis(ndarray::Axis(1));
        assert_all_near(&scores, &set.scores(&set.fit(&spec)), 1e-5, &spec);
    }
}
