//! Fits on the GPU reach the optimum, and keep every promise that those on the processor do.

use mercer::internal::{Overrides, Policy};
use mercer::{Folds, Model, Output};

use crate::cases::{Case, Route, sweep};
use crate::formulas::Formula::{self, *};
use crate::hard_data::Shape;
use crate::support::{Form, MACHINES, Set, assert_all_near, assert_warns, params, reloaded};
use crate::{cramp, forcing, formulas, kkt, lower_limits, optima};

fn fit(set: &Set, spec: &str, overrides: Overrides) -> Model {
    let params = params(&format!("{spec} device=gpu")).with_overrides(overrides);
    set.fit_on(&params, &set.data()).unwrap()
}

fn is_finished_by_the_processor(model: &Model) -> bool {
    model.report().warnings.iter().any(|warning| warning.contains("the processor finished"))
}

#[test]
fn objectives_and_scores_are_a_convex_solvers() {
    optima::check_cases("cases.json", |set, spec| {
        let model = fit(set, spec, forcing(lower_limits));
        // The tolerance is 1e-7, so refinement has to take the GPU beyond single precision. Only a problem that
        // outlasts its patience may be handed over.
        let is_hard = model.report().iterations > 300 * set.y.len() as u64;
        assert!(is_hard || !is_finished_by_the_processor(&model), "{spec}");
        model
    });
}

#[test]
fn every_machine_gets_to_its_optimum_on_the_gpu_itself() {
    let set = Set::blobs(240, 6, 3, 3).weighted(&[1.0, 0.5, 0.0, 2.0, 1.0]);
    let gram = formulas::rbf_gram(0.2, &set.x);
    for spec in MACHINES {
        let model = fit(&set, &format!("{spec} gamma=0.2"), forcing(cramp));
        kkt::verify(&model, &set, &gram);
        assert!(!is_finished_by_the_processor(&model), "{spec}");
    }
}

#[test]
fn neither_threads_nor_the_cache_nor_the_devices_memory_changes_a_bit() {
    let set = Set::blobs(450, 70, 3, 4);
    let bits = |options: &str, policy: fn(&mut Policy)| {
        fit(&set, &format!("c-svc C=3 {options}"), forcing(policy)).coefficients().to_owned()
    };
    let first = bits("threads=1 cache-mb=0", cramp);
    assert_eq!(first, bits("threads=3 cache-mb=0.15", cramp));
    let roomy = |policy: &mut Policy| {
        cramp(policy);
        (policy.gpu.resident_bytes, policy.gpu.submission_work) = (usize::MAX, 1 << 30);
    };
    assert_eq!(first, bits("threads=1", roomy));
}

#[test]
fn a_fit_that_the_processor_had_to_finish_says_so() {
    let set = Set::blobs(100, 4, 2, 5);
    let model = fit(&set, "c-svc gamma=0.2", forcing(|policy| policy.patience = 0));
    kkt::verify(&model, &set, &formulas::rbf_gram(0.2, &set.x));
    assert_warns(&model, "the processor finished");
}

#[test]
fn folds_and_calibration_agree_with_the_processors() {
    let set = Set::blobs(150, 5, 3, 6);
    let [cpu, gpu] = ["cpu", "gpu"].map(|device| {
        let params = params(&format!("c-svc calibration=platt tolerance=1e-5 device={device}"));
        let (data, folds) = (set.data(), Folds::Count(3));
        let validation =
            params.cross_validate(set.examples(params.machine(), &data), &folds).unwrap();
        validation.predictions(Output::Probabilities).unwrap().to_owned()
    });
    assert_all_near(&gpu, &cpu, 1e-3, "held-out probabilities");
}

#[test]
fn a_saved_model_forgets_its_device() {
    let model = fit(&Set::blobs(30, 2, 2, 7), "c-svc", Overrides::default());
    assert_eq!(
        (model.option("device"), reloaded(&model).option("device")),
        (Some("gpu"), Some("cpu"))
    );
}

/// The first built-in kernel in `formula`.
fn leaf(formula: Formula) -> Formula {
    match formula {
        Callback(gamma) => Rbf(gamma),
        Sum(parts) | Product(parts) => {
            leaf(parts.into_iter().find(|part| !matches!(part, Constant(_))).unwrap())
        }
        Normalized(inner) | OnColumns(inner, _) | OnMatrix(inner, _) => leaf(*inner),
        built_in => built_in,
    }
}

/// The nearest case that the GPU serves. A software device has time for only so many rows.
fn on_gpu((shape, case): (Shape, Case)) -> (Shape, Case) {
    const MOST_ROWS: usize = 260;
    let Case { mut sample, spec, formula, route } = case;
    sample.set = sample.set.select(&Vec::from_iter(0..sample.set.y.len().min(MOST_ROWS)));
    let route = if let Route::Rows(_) = route { route } else { Route::Rows(Form::RowMajor) };
    (shape, Case { sample, spec: spec + " device=gpu", formula: leaf(formula), route })
}

#[test]
fn the_sweep_of_hard_fits_keeps_every_promise() {
    sweep(|seed| on_gpu(Case::random(seed)), 0..12, cramp);
}

#[test]
fn so_does_the_sweep_of_the_further_kernels() {
    sweep(|seed| on_gpu(Case::further(seed)), 0..11, cramp);
}

#[test]
fn heavy_rows_at_their_bounds_do_not_blur_the_primal_objective() {
    let (_, case) = on_gpu(Case::random(47));
    let (model, findings) = case.run_with(forcing(cramp)).unwrap();
    kkt::assert_converged(&model, &findings);
}
