//! The shaders' values and sums are within the errors that the engine declares.

use mercer::internal::{Expansion, Overrides, Parts};
use mercer::{Data, Model};
use ndarray::{Array1, Array2, s};
use rand::Rng;

use crate::formulas::{self, Formula};
use crate::support::{Set, params, reloaded, rng};
use crate::{cramp, forcing, lower_limits};

/// A model on the GPU whose function has these support `vectors` and `coefficients`.
fn function(formula: &Formula, vectors: &Array2<f64>, coefficients: &Array1<f64>) -> Model {
    let set = Set::new(vectors.clone(), &coefficients.to_vec());
    let params = params("epsilon-svr max-iterations=1").kernel(formula.kernel());
    let expansion = Expansion {
        indices: (0..vectors.nrows()).collect(),
        vectors: Data::dense(vectors.clone()).unwrap(),
        coefficients: coefficients.clone().insert_axis(ndarray::Axis(1)),
        offsets: vec![0.0],
        class_starts: None,
    };
    let parts = set.fit_on(&params, &set.data()).unwrap().into_parts();
    let model = Model::from_parts(Parts { expansion, precision: Default::default(), ..parts });
    model.unwrap().with_option("device", "gpu").unwrap()
}

#[test]
fn every_kernel_is_its_plain_formula_within_the_bound() {
    let mut rng = rng(0);
    // None is a whole number of tiles or of runs of columns.
    let shapes = [(67, 2, 65), (3, 131, 130), (129, 15, 7), (70, 16, 66), (150, 37, 191)];
    for (turn, kernel) in (0..17).flat_map(|kernel| [kernel; 2]).enumerate() {
        let (count, columns, new) = shapes[turn % shapes.len()];
        let gamma = [0.7, 20.0][turn % 2] / columns as f64;
        let all = formulas::built_in(gamma).into_iter().chain(formulas::further(gamma));
        let formula = all.into_iter().nth(kernel).unwrap();
        let least = if formula.is_for_counts() { 0.0 } else { -1.0 };
        let mut draw = |rows| {
            Array2::from_shape_simple_fn((rows, columns), || {
                f64::from(rng.random_bool(0.8)) * rng.random_range(least..1.5)
            })
        };
        // Only new rows use the last column. One of them is a support vector, one is nearly so, and one is 0.
        let (mut vectors, mut rows) = (draw(count), draw(new));
        vectors.column_mut(columns - 1).fill(0.0);
        rows.row_mut(0).assign(&vectors.row(count - 1));
        rows.row_mut(1).assign(&(&vectors.row(count - 1) * (1.0 + 1e-5)));
        rows.row_mut(2).fill(0.0);

        // A sum would let one value's error hide behind the others' bounds, so one check is of a single term.
        let one = Array1::from_shape_fn(count, |at| if at + 1 == count { -3.0 } else { 0.0 });
        let many = Array1::from_shape_fn(count, |at| (at as f64).sin() + 0.2);
        let gram = formula.gram(&rows, &vectors);
        for (coefficients, overrides) in [(one, Overrides::default()), (many, forcing(cramp))] {
            let model = function(&formula, &vectors, &coefficients).with_overrides(overrides);
            let [values, bounds] = model.gpu_estimates(&Data::dense(rows.view()).unwrap()).unwrap();
            let largest = gram.fold(1.0, |most: f64, value| most.max(value.abs()));
            let weight = coefficients.fold(0.0, |sum, c| sum + c.abs());
            for (row, truth) in gram.dot(&coefficients).indexed_iter() {
                let (error, bound) = ((values[row] - truth).abs(), bounds[row]);
                let what = format!("{formula:?}, {count} × {columns}, row {row}");
                assert!(error <= bound, "{what}: {error:e} > {bound:e}");
                assert!(bound <= 1e-3 * largest * weight, "{what}: {bound:e} says nothing");
            }
        }
    }
}

#[test]
fn every_head_gets_its_functions_and_the_processors_labels() {
    let (set, new) = (Set::blobs(200, 9, 5, 1), Set::blobs(300, 9, 5, 1));
    for spec in ["c-svc scale=standard", "l2-svc multiclass=one-vs-all", "crammer-singer"] {
        let model = set.fit(spec);
        let on_gpu = model.with_option("device", "gpu").unwrap().with_overrides(forcing(cramp));
        assert_eq!(new.labels(&on_gpu), new.labels(&model), "{spec}");
        let exact = model.exact();
        let truths = exact.pair_scores(&new.data()).or_else(|_| exact.scores(&new.data())).unwrap();
        let [values, bounds] = on_gpu.gpu_estimates(&new.data()).unwrap();
        assert_eq!(values.len(), truths.len());
        for ((value, bound), truth) in values.iter().zip(bounds).zip(truths) {
            assert!((value - truth).abs() <= bound && bound < 1e-2, "{spec}: {value} ± {bound}");
        }
    }
}

#[test]
fn a_rows_values_do_not_depend_on_its_batch_or_on_the_pieces() {
    let mut set = Set::blobs(300, 21, 2, 2);
    let model = set.fit("c-svc kernel=polynomial").with_option("device", "gpu").unwrap();
    let in_pieces = model.clone().with_overrides(forcing(lower_limits));
    let whole = model.gpu_estimates(&set.data()).unwrap();
    // A row that is beyond the shader has no bound, and so is left to the processor.
    set.x.row_mut(101).fill(1e40);
    let part = Data::dense(set.x.slice(s![101..200, ..])).unwrap();
    let [values, bounds] = in_pieces.gpu_estimates(&part).unwrap();
    assert_eq!((&values[1..], &bounds[1..]), (&whole[0][102..200], &whole[1][102..200]));
    assert_eq!(bounds[0], f64::INFINITY);
    assert_eq!(model.predict(&part).unwrap(), reloaded(&model).predict(&part).unwrap());
}
