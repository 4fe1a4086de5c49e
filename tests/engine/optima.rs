//! The optima that a convex solver and scikit-learn found.

use mercer::Model;
use ndarray::Array2;
use serde_json::Value;

use crate::functions::is_pairwise;
use crate::support::*;
use crate::{formulas, kkt};

/// Checks the cases in `file`, with the models that `fit` makes of some rows and options.
pub fn check_cases(file: &str, fit: impl Fn(&Set, &str) -> Model) {
    let cases: Vec<Value> = serde_json::from_str(&oracle_file(file)).unwrap();
    assert_eq!(cases.len(), 24);
    for case in cases {
        let mut spec = format!("{} tolerance=1e-7", case["machine"].as_str().unwrap());
        for name in ["C", "nu", "epsilon", "gamma"].into_iter().filter(|name| !case[name].is_null())
        {
            spec += &format!(" {name}={}", case[name]);
        }
        for (label, weight) in case["class_weights"].as_object().into_iter().flatten() {
            spec += &format!(" class-weight={label}={weight}");
        }
        let data = case["data"].as_str().unwrap();
        let weights: &[f64] = if case["weighted"] == true { &[1.0, 2.0, 3.0] } else { &[1.0] };
        let train = Set::read(&format!("{data}.train")).weighted(weights);
        let test = Set::read(&format!("{data}.test"));

        let model = fit(&train, &spec);
        kkt::verify(&model, &train, &formulas::rbf_gram(case["gamma"].as_f64().unwrap(), &train.x));
        if let Some(objective) = case["objective"].as_f64() {
            assert_near(model.report().primal_objective, objective, 1e-5 * objective, &spec);
            assert_near(model.report().dual_objective, objective, 1e-5 * objective, &spec);
        }
        let scores = match is_pairwise(&model) {
            true => model.pair_scores(&test.data()).unwrap(),
            false => test.scores(&model),
        };
        let expected: Vec<Vec<f64>> = serde_json::from_value(case["test_scores"].clone()).unwrap();
        let expected =
            Array2::from_shape_fn((expected.len(), expected[0].len()), |(i, j)| expected[i][j]);
        assert_all_near(&scores, &expected, 1e-3, &format!("{data}: {spec}"));
    }
}
