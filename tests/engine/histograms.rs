//! The kernels of counts, and the others that came with them: their formulas, their domain and their scaling.

use mercer::{Data, Examples, Folds, Kernel, Row, Search};
use ndarray::array;

use crate::formulas::{self, Formula, further};
use crate::kkt;
use crate::support::*;

const FOR_COUNTS: [&str; 5] = ["chi2", "additive_chi2", "intersection", "hellinger", "tanimoto"];

/// Values of 0 or more, of which about this `share` are not 0.
fn counts(rows: usize, columns: usize, share: f64, seed: u64) -> Set {
    let mut set = Set::blobs(rows, columns, 3, seed).thinned(share);
    set.x.mapv_inplace(f64::abs);
    set
}

#[test]
fn values_follow_the_formulas_in_every_form() {
    // Some rows of the last are empty, and new rows use columns that the others do not.
    for (columns, share) in [(5, 1.0), (130, 0.7), (60, 0.2), (5000, 0.001)] {
        let (left, right) = (counts(23, columns, share, 1).x, counts(70, columns, share, 2).x);
        let left = left.slice_move(ndarray::s![.., ..;-1]);
        for formula in further(0.05) {
            let (kernel, expected) = (formula.kernel(), formula.gram(&left, &right));
            let (expression, size) =
                (kernel.to_string(), expected.fold(1.0, |most: f64, x| most.max(*x)));
            assert_eq!(expression.parse::<Kernel>().unwrap().to_string(), expression);
            for (a, b) in [(Form::RowMajor, Form::Single), (Form::Csr, Form::Csc)] {
                let found = kernel.gram(&a.of(&left), &b.of(&right)).unwrap();
                assert_all_near(
                    &found,
                    &expected,
                    1e-13 * size,
                    &format!("{expression} on {columns}"),
                );
            }
            assert!(kernel.check(&Form::Csr.of(&right)).unwrap().is_valid(), "{expression}");
            let normalized = Formula::Normalized(formula.into());
            let found =
                normalized.kernel().gram(&Form::Csr.of(&left), &Form::Csr.of(&right)).unwrap();
            assert_all_near(&found, &normalized.gram(&left, &right), 1e-13, &expression);
        }
    }
}

#[test]
fn values_are_those_of_other_programs() {
    let data = Data::dense(array![[1.0, 0.0, 2.0], [3.0, 0.0, 0.5]]).unwrap();
    for (expression, expected) in [
        // scikit-learn's chi2_kernel and Matern(length_scale=2), and kernlab's anovadot.
        ("chi2(gamma=0.5)", 0.38674102345450123),
        ("matern(gamma=0.5, nu=0.5)", 0.2865047968601901),
        ("matern(gamma=0.5)", 0.3631677653854019),
        ("matern(gamma=0.5, nu=2.5)", 0.39105622951932223),
        ("anova(gamma=0.5)", 1.4599877505949626),
        ("anova(gamma=0.5, degree=3)", 3.112057668161875),
    ] {
        let found = expression.parse::<Kernel>().unwrap().gram(&data, &data).unwrap();
        assert_near(found[(0, 1)], expected, 1e-14, expression);
    }
}

#[test]
fn fits_reach_the_optimum_with_each_scaling() {
    let set = counts(160, 6, 0.9, 3).weighted(&[1.0, 0.0, 2.0]);
    let moved = Set { x: &set.x + &array![0.0, 5.0, -3.0, 0.0, 0.0, 0.0], ..set.clone() };
    for (turn, formula) in further(0.5).into_iter().enumerate() {
        for (at, (set, scale)) in [(&set, "none"), (&moved, "min-max")].into_iter().enumerate() {
            let (x, data) = (formulas::scaled(set, scale), Form::ALL[(turn + at) % 2].of(&set.x));
            let spec = ["c-svc", "epsilon-svr", "crammer-singer", "one-class"][(turn + 2 * at) % 4];
            let params = params(&format!("{spec} scale={scale}")).kernel(formula.kernel());
            let model = reloaded(&set.fit_on(&params, &data).unwrap());
            kkt::verify_with_scores(&model, set, &formula.gram(&x, &x), &data);
        }
    }
}

#[test]
fn a_negative_value_is_refused_with_its_row() {
    let (set, mut spoiled) = (counts(200, 4, 0.8, 4), counts(200, 4, 0.8, 4));
    (spoiled.x[(137, 2)], spoiled.x[(190, 0)]) = (-1e-60, -1.0);
    for name in FOR_COUNTS {
        let (spec, words) = (format!("c-svc kernel={name}"), ["row 137, column 2", name]);
        let model = set.fit(&spec);
        for data in [Form::RowMajor, Form::Csr].map(|form| form.of(&spoiled.x)) {
            assert_refused(set.fit_on(&params(&spec), &data), &words);
            assert_refused(model.predict(&data.select(&Vec::from_iter(0..150)).unwrap()), &words);
        }
        assert_refused(
            model.predictor().unwrap().predict(Row::dense(&[0.0, -1.0, 0.0, 0.0])),
            &["column 1"],
        );
        assert_refused(set.try_fit(&format!("{spec} scale=standard")), &["min-max", name]);
        spoiled.fit(&format!("c-svc kernel=on_columns({name},[2,4])+rbf"));
        assert_refused(
            set.try_fit(&format!("c-svc kernel=on_matrix({name},[[1,-1,0,0]])")),
            &["row", name],
        );
    }
}

#[test]
fn a_cosine_ignores_lengths_beyond_single_precision() {
    let (set, mut stretched) = (counts(200, 6, 1.0, 7), counts(200, 6, 1.0, 7));
    for (at, mut row) in stretched.x.rows_mut().into_iter().enumerate() {
        row *= [1.0, 1e-25, 1e25, 1e-20][at % 4];
    }
    let scores = |set: &Set| set.fit("c-svc kernel=cosine tolerance=1e-8").scores(&set.data());
    assert_all_near(&scores(&stretched).unwrap(), &scores(&set).unwrap(), 1e-5, "stretched");
}

#[test]
fn units_beyond_single_precision_leave_a_default_gamma_the_same_model() {
    let (set, mut tiny) = (counts(200, 6, 1.0, 8), counts(200, 6, 1.0, 8));
    tiny.x *= 1e-45;
    for name in ["anova", "chi2", "matern"] {
        let spec = format!("c-svc kernel={name} tolerance=1e-8");
        let scores = |set: &Set| set.fit(&spec).scores(&set.data()).unwrap();
        assert_all_near(&scores(&tiny), &scores(&set), 1e-4, name);
    }
}

#[test]
fn under_min_max_a_new_value_below_the_least_counts_as_that() {
    let set = Set::line(&[-2.0, -1.0, 2.0, 3.0], &[0.0, 0.0, 1.0, 1.0]);
    let model = set.fit("c-svc kernel=hellinger scale=min-max");
    assert_eq!(Vec::from_iter(model.scaling()), [(-2.0, 0.2)]);
    let scores = model.scores(&Data::dense(column(&[-2.0, -7.0])).unwrap()).unwrap();
    assert_eq!(scores[(0, 0)], scores[(1, 0)]);
}

#[test]
fn the_automatic_search_gives_them_no_negative_values() {
    for (set, scales) in
        [(counts(60, 4, 1.0, 5), &["none", "max-abs"][..]), (Set::blobs(60, 4, 2, 5), &["min-max"])]
    {
        for name in ["chi2", "intersection"] {
            let (search, data) = (Search::new(params(&format!("c-svc kernel={name}"))), set.data());
            for trial in
                search.run(Examples::labelled(&data, &set.y), &Folds::Count(3)).unwrap().trials
            {
                assert_eq!(trial.error, None);
                assert!(scales.contains(&trial.params.option("scale").unwrap()));
            }
        }
    }
}

#[test]
fn a_default_gamma_suits_the_units_of_the_rows() {
    let set = counts(50, 8, 0.9, 6);
    let [data, larger] = [1.0, 64.0].map(|unit| Data::dense(&set.x * unit).unwrap());
    for kernel in ["chi2", "matern", "anova"].map(|name| name.parse::<Kernel>().unwrap()) {
        let gram = kernel.gram(&data, &data).unwrap();
        assert_all_near(&kernel.gram(&larger, &larger).unwrap(), &gram, 1e-12, "in other units");
        assert!((0.2..0.7).contains(&(gram.mean().unwrap() / gram[(0, 0)])), "{kernel}");
    }
    assert!(set.fit("c-svc kernel=anova").kernel().to_string().ends_with("degree=1)"));
    assert!(set.fit("c-svc kernel=anova degree=2").kernel().to_string().ends_with("degree=2)"));
}
