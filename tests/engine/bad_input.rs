//! Bad input gets an error that names the cause.

use mercer::{Data, Examples, Kernel, Output, Row};
use ndarray::{Array2, array};

use crate::formulas;
use crate::support::*;

fn good() -> Set {
    Set::blobs(20, 3, 2, 60)
}

#[test]
fn rows_labels_and_weights() {
    assert_refused(Data::dense(array![[0.0, 1.0], [2.0, f64::NAN]]), &["row 1", "column 1", "NaN"]);
    assert_refused(Data::csr(3, &[0, 2], &[1, 1], &[1.0, 2.0]), &["row 0", "index 1"]);
    assert_refused(Data::csr(3, &[0, 1], &[3], &[1.0]), &["3"]);
    let changed = |change: fn(&mut Set)| {
        let mut set = good();
        change(&mut set);
        set.try_fit("c-svc")
    };
    assert_refused(changed(|set| set.y[4] = f64::INFINITY), &["row 4", "inf"]);
    assert_refused(changed(|set| set.y.truncate(19)), &["20 rows", "19 labels"]);
    assert_refused(changed(|set| set.weights[7] = -1.0), &["row 7", "-1"]);
    assert_refused(changed(|set| set.weights.fill(0.0)), &["weight 0"]);
    assert_refused(changed(|set| set.weights = set.y.clone()), &["two classes"]);
    assert_refused(changed(|set| *set = set.select(&[])), &["no rows"]);
    assert_refused(params("c-svc").fit(Examples::unlabelled(&good().data())), &["labels"]);
    for spec in classifiers() {
        assert_refused(
            Set::line(&[1.0, 2.0], &[5.0, 5.0]).try_fit(spec),
            &["class 5", "two classes"],
        );
    }
}

#[test]
fn too_many_classes() {
    for (classes, limit) in [(47_000, "10000"), (2_001, "2000")] {
        let numbers: Vec<f64> = (0..classes).map(f64::from).collect();
        assert_refused(Set::line(&numbers, &numbers).try_fit("c-svc"), &[limit]);
    }
}

#[test]
fn options_that_are_wrong_or_would_be_ignored() {
    for (spec, words) in [
        ("c-svm", &["c-svm", "c-svc"][..]),
        ("c-svc gama=1", &["gama", "gamma"]),
        ("c-svc C=0", &["C", "above 0"]),
        ("c-svc C=nan", &["C", "nan"]),
        ("c-svc C=1,5", &["1,5"]),
        ("c-svc nu=0.5", &["nu", "nu-svc"]),
        ("nu-svc nu=1.5", &["at most 1"]),
        ("nu-svc nu=0.95", &["0.95", "0.8"]),
        ("c-svc kernel=linear gamma=1", &["gamma"]),
        ("c-svc degree=2", &["degree"]),
        ("c-svc gamma=1 sigma=1", &["gamma", "sigma"]),
        ("c-svc class-weight=9=2", &["9"]),
        ("c-svc class-weight=1=-2", &["-2"]),
        ("c-svc threshold=0.3", &["threshold", "calibration"]),
        ("c-svc calibration-folds=3", &["calibration-folds"]),
        ("c-svc multiclass=one-vs-all vote-ties=first", &["vote-ties"]),
        ("crammer-singer multiclass=one-vs-all", &["multiclass"]),
        ("epsilon-svr calibration=platt", &["calibration"]),
    ] {
        assert_refused(good().try_fit(spec), words);
    }
    let three = Set::blobs(20, 3, 3, 61);
    assert_refused(three.try_fit("c-svc calibration=platt threshold=0.3"), &["threshold", "two"]);
}

#[test]
fn kernel_expressions() {
    for (text, words) in [
        ("rbf + lineer", &["position 7", "linear"][..]),
        ("rbf(gama=1)", &["position 5", "gamma"]),
        ("rbf(gamma=1", &["position 12"]),
        ("rbf - linear", &["position 5"]),
        ("-1*rbf", &["-1"]),
        ("", &["position 1"]),
        ("quadratic([[1, 2], [2, 1]])", &["positive semi-definite"]),
        (&"(".repeat(100_000), &["limit"]),
    ] {
        assert_refused(text.parse::<Kernel>(), words);
    }
    assert_refused(good().try_fit("c-svc kernel=on_columns(rbf,[4])"), &["3"]);
    assert_refused(good().try_fit("c-svc kernel=on_matrix(rbf,[[1,2]])"), &["2", "3"]);
    assert_refused(good().fit_on(&params("c-svc"), &Data::objects(0..20).unwrap()), &["objects"]);
}

#[test]
fn precomputed_matrices() {
    let set = good();
    let gram = formulas::rbf_gram(1.0, &set.x);
    let fit = |x: &Array2<f64>, more: &str| {
        Set::new(x.clone(), &set.y).try_fit(&format!("c-svc kernel=precomputed {more}"))
    };
    assert_refused(fit(&set.x, ""), &["20", "3"]);
    assert_refused(fit(&gram, "scale=range"), &["scale"]);
    assert_refused(fit(&gram, "").unwrap().predict(&set.data()), &["20", "3"]);
    let mut lopsided = gram.clone();
    lopsided[[11, 6]] += 0.5;
    assert_refused(fit(&lopsided, ""), &["symmetric", "11", "6"]);
}

#[test]
fn predictions() {
    let set = good();
    for kernel in ["rbf", "linear"] {
        let model = set.fit(&format!("c-svc kernel={kernel}"));
        assert_refused(model.predict(&Set::blobs(5, 4, 2, 0).data()), &["4", "3"]);
        assert_refused(model.predict(&Data::objects(0..2).unwrap()), &["objects"]);
        assert_refused(model.probabilities(&set.data()), &["calibration"]);
        assert_refused(
            model.evaluate(&set.data(), Output::Labels, None, None, &mut [0.0; 19]),
            &["19", "20"],
        );
        assert!(set.select(&[]).labels(&model).is_empty());
        let mut predictor = model.predictor().unwrap();
        assert_refused(predictor.predict(Row::dense(&[1.0, 2.0])), &["2", "3"]);
        assert_refused(predictor.predict(Row::dense(&[1.0, f64::NAN, 2.0])), &["NaN"]);
        assert_refused(predictor.predict(Row::sparse(&[1, 1], &[1.0, 2.0])), &["repeats"]);
        assert_refused(predictor.predict(Row::sparse(&[1], &[1.0, 2.0])), &["2 values"]);
        let wide = Data::csr_f32(9, &[0, 1], &[8], &[1.0]).unwrap();
        assert_refused(predictor.predict(wide.row(0)), &["column 8", "3 columns"]);
        assert_eq!(predictor.predict(Row::dense(set.x.row(0))).unwrap(), set.labels(&model)[0]);
    }
}
