//! Kernel PCA.

use ndarray::{Array2, Axis, s};

use super::{matrix, numbers, references};
use crate::support::*;

/// A training set and a test set. The waves are enough rows for single precision.
fn read(name: &str) -> [Set; 2] {
    let wave =
        |row: usize, column: usize| ((row as f64).powf(1.5) * (column as f64 + 2.0).sqrt()).sin();
    match name {
        "waves" => [(0, 400), (400, 12)].map(|(first, rows)| {
            Set::new(
                Array2::from_shape_fn((rows, 5), |(i, j)| wave(first + i, j)),
                &vec![0.0; rows],
            )
        }),
        _ => ["train", "test"].map(|part| Set::read(&format!("{name}.{part}"))),
    }
}

#[test]
fn both_eigensolvers_give_scikit_learns_projections() {
    for case in references("kernel-pca") {
        let [train, test] = read(case["data"].as_str().unwrap());
        for solver in ["dense", "iterative"] {
            let kernel = case["kernel"].as_str().unwrap();
            let model =
                train.fit(&format!("kernel-pca components=3 kernel={kernel} eigensolver={solver}"));
            let (report, name) = (model.report(), describe(&model));
            assert!(report.converged && report.warnings.is_empty(), "{name}: {report:?}");
            assert_eq!(report.iterations > 1, solver == "iterative", "{name}");
            for (set, part) in [(&train, "train"), (&test, "test")] {
                let expected = matrix(&case[part]);
                let found = model.transform(&set.data()).unwrap();
                // The rule for signs is scikit-learn's too.
                assert_all_near(
                    &found.slice(s![..expected.nrows(), ..]).to_owned(),
                    &expected,
                    1e-5,
                    &name,
                );
            }
            for (found, key) in [
                (&report.eigenvalues, "eigenvalues"),
                (&report.explained_variance, "explained_variance"),
            ] {
                let expected = column(&numbers(&case[key]));
                assert_all_near(&column(found), &expected, 1e-6 * expected[(0, 0)], &name);
            }
        }
    }
}

#[test]
fn many_components_agree_across_restarts_and_caches() {
    let set = Set::blobs(330, 70, 3, 10);
    let expected = set.scores(&set.fit("kernel-pca components=55 gamma=0.02 eigensolver=dense"));
    for cache in ["0", "1.5", "100"] {
        let model = set.fit(&format!("kernel-pca components=55 gamma=0.02 cache-mb={cache}"));
        assert_all_near(&set.scores(&model), &expected, 1e-5, cache);
    }
}

#[test]
fn components_of_several_blocks_are_eigenvectors_of_the_plain_matrix() {
    let set = Set::blobs(601, 70, 3, 2).thinned(0.3);
    let gram = crate::formulas::rbf_gram(0.03, &set.x);
    let means = gram.mean_axis(Axis(0)).unwrap();
    let centred = &gram - &means - means.view().insert_axis(Axis(1)) + means.mean().unwrap();
    let spec = "kernel-pca components=17 gamma=0.03";
    for (options, form) in [("tolerance=1e-3", Form::RowMajor), ("tolerance=1e-7", Form::Csr)] {
        // The caches hold no block, some, and all.
        let [none, some, all] = [0, 2, 100].map(|cache| {
            let params = params(&format!("{spec} {options} cache-mb={cache}"));
            set.fit_on(&params, &form.of(&set.x)).unwrap()
        });
        assert!(none.coefficients() == all.coefficients() && some.offsets() == all.offsets());
        let stretched = &all.coefficients() * &ndarray::aview1(&all.report().eigenvalues);
        assert_all_near(&centred.dot(&all.coefficients()), &stretched, 1e-6, options);
    }
}

#[test]
fn a_far_origin_moves_no_projection() {
    let mut set = Set::blobs(300, 4, 3, 11);
    let expected = set.scores(&set.fit("kernel-pca kernel=linear"));
    set.x += 300.0;
    assert_all_near(&set.scores(&set.fit("kernel-pca kernel=linear")), &expected, 1e-5, "shifted");
}

#[test]
fn what_is_not_there_is_refused_or_warned_of() {
    for rows in [40, 300] {
        let set = Set::blobs(rows, 2, 3, 12);
        let model = set.fit("kernel-pca kernel=linear components=5");
        assert_warns(&model, "only 2 of the 5");
        assert_near(model.report().explained_variance.iter().sum(), 1.0, 1e-9, "all the variance");
        assert_warns(
            &set.fit("kernel-pca kernel=sigmoid gamma=2 coef0=-1"),
            "not positive semi-definite",
        );
        assert_eq!(set.scores(&set.fit("kernel-pca gamma=1e9 components=7")).ncols(), 7);
        assert_refused(set.try_fit(&format!("kernel-pca components={rows}")), &["at most"]);
        assert_refused(set.select(&vec![3; rows]).try_fit("kernel-pca"), &["do not vary"]);
    }
    assert_refused(Set::line(&[1.0], &[0.0]).try_fit("kernel-pca"), &["at least 2 rows"]);
    assert_refused(
        Set::blobs(2001, 2, 2, 0).try_fit("kernel-pca eigensolver=dense"),
        &["2000", "iterative"],
    );
}

#[test]
fn a_limit_leaves_a_usable_model() {
    let set = Set::blobs(300, 8, 3, 13);
    for (limit, value) in [("max-iterations", "2"), ("max-seconds", "1e-300")] {
        let model = set.fit(&format!("kernel-pca {limit}={value}"));
        assert!(!model.report().converged && model.report().iterations <= 2);
        assert_warns(&model, limit);
        assert!(set.scores(&model).iter().all(|score| score.is_finite()));
    }
}
