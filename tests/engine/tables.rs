//! Missing cells, tables that are matched by name, and searches with kernels that need positive values.

use mercer::{Data, Examples, Folds, Kernel, Machine, Output, Row, Search, Table, Threading};
use ndarray::{Array2, array};

use crate::support::{Set, assert_all_near, assert_refused, params, reloaded};

const NAN: f64 = f64::NAN;

#[test]
fn a_weight_counts_as_copies_in_a_fill() {
    let x = array![
        [1.0, 0.0, NAN],
        [2.0, 0.0, NAN],
        [NAN, 4.0, NAN],
        [7.0, NAN, NAN],
        [90.0, 90.0, 1.0]
    ];
    assert_refused(Data::dense(x.view()), &["not a finite number"]);
    let (data, labels) = (Data::dense_with_missing(x.view()).unwrap(), [0.0, 1.0, 0.0, 1.0, 0.0]);
    let examples = Examples::labelled(&data, &labels).weights(&[1.0, 1.0, 2.0, 2.0, 0.0]);
    assert_refused(params("c-svc").fit(examples), &["column 2", "impute"]);
    for (method, expected) in [("mean", [4.25, 2.0, 0.0]), ("median", [4.5, 2.0, 0.0])] {
        let model = reloaded(&params(&format!("c-svc impute={method}")).fit(examples).unwrap());
        assert!(model.imputed_values().unwrap().eq(expected), "{method}");
        let (mut predictor, mut alone) = (model.predictor().unwrap(), [0.0]);
        predictor.evaluate(Row::dense(x.row(2)), Output::Scores, &mut alone).unwrap();
        assert_eq!(alone[0], model.scores(&data).unwrap()[(2, 0)]);
    }
    assert_refused(Kernel::linear().gram(&data, &data), &["missing"]);
    assert_refused(Data::dense_with_missing(array![[f64::INFINITY]]), &["inf"]);
}

#[test]
fn a_fold_learns_its_fills_without_its_own_rows() {
    let mut set = Set::blobs(60, 3, 2, 1);
    set.x.iter_mut().step_by(4).for_each(|cell| *cell = NAN);
    let (data, spec) = (
        Data::dense_with_missing(set.x.view()).unwrap(),
        params("c-svc impute=median tolerance=1e-9"),
    );
    let (examples, folds) =
        (Examples::labelled(&data, &set.y), Folds::Given((0..60).map(|row| row / 20).collect()));
    let validation = spec.cross_validate(examples, &folds).unwrap();
    let (seen, unseen) = (set.select(&Vec::from_iter(20..60)), set.select(&Vec::from_iter(0..20)));
    let [train, test] =
        [&seen, &unseen].map(|part| Data::dense_with_missing(part.x.view()).unwrap());
    let expected = spec.fit(Examples::labelled(&train, &seen.y)).unwrap().scores(&test).unwrap();
    let found =
        validation.predictions(Output::Scores).unwrap().slice(ndarray::s![..20, ..]).to_owned();
    assert_all_near(&found, &expected, 1e-6, "the first fold");
    // Points that differ only in C take another path to the same predictions.
    let search = Search::new(spec).metric(mercer::Metric::Auc).grid("C", [1, 4]).unwrap();
    assert_eq!(
        search.run(examples, &folds).unwrap().trials[0].score,
        validation.score(mercer::Metric::Auc).unwrap()
    );
}

#[test]
fn a_table_is_matched_by_names_and_levels() {
    let table = |columns: &[(&str, &[&str])]| {
        let add =
            |table: Table, &(name, words): &(&str, &[&str])| table.categories(name, words).unwrap();
        Data::table(columns.iter().fold(Table::default(), add)).unwrap()
    };
    let train = Table::default().numbers("x", [1.0, 2.0, NAN, 6.0]).unwrap();
    let train = Data::table(train.categories("hue", ["red", "", "blue", "red"]).unwrap()).unwrap();
    let examples = Examples::labelled(&train, &[0.0, 1.0, 1.0, 0.0]);
    assert_refused(params("c-svc").fit(examples), &["`x`", "impute"]);
    let model = reloaded(&params("c-svc impute=mean").fit(examples).unwrap());
    assert_eq!(
        (model.features(), model.feature_levels(1)),
        (2, &["", "blue", "red"].map(String::from)[..])
    );

    let expected = model
        .scores(&Data::dense(array![[3.0, 0.0, 0.0, 1.0], [6.0, 1.0, 0.0, 0.0]]).unwrap())
        .unwrap();
    let shuffled = table(&[("id", &["a", "b"]), ("Hue", &[" red", "NA"]), ("x", &["?", "6"])]);
    let expanded = table(&[
        ("hue=red", &["1", "0"]),
        ("hue=blue", &["0", "0"]),
        ("hue=", &["0", "1"]),
        ("x", &["3", "6"]),
    ]);
    for data in [shuffled, expanded] {
        assert_all_near(&model.scores(&data).unwrap(), &expected, 1e-12, "scores");
    }
    assert_refused(model.predict(&table(&[("x", &["1"]), ("hue", &["rex"])])), &["`rex`", "`red`"]);
    assert_refused(model.predict(&table(&[("x", &["1"])])), &["`hue`"]);
    assert_refused(
        model.predict(&table(&[("x", &["one"]), ("hue", &["red"])])),
        &["`one`", "numbers"],
    );

    // A caller's own coding, such as R's contrasts.
    let coded = Data::dense(array![[0.0, 0.0, 1.0], [1.0, 0.0, 2.0], [0.0, 1.0, 3.0]]).unwrap();
    let model = params("epsilon-svr").fit(Examples::labelled(&coded, &[1.0, 5.0, 2.0])).unwrap();
    let named = model.with_column_names(&["hueb", "huea", "x"].map(String::from)).unwrap();
    let (levels, coding) =
        (["c", "b", "a"].map(String::from), array![[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]]);
    assert_refused(named.with_levels(2, "hue", &levels, coding.view()), &["no 2 columns"]);
    let described = reloaded(&named.with_levels(0, "hue", &levels, coding.view()).unwrap());
    let words = table(&[("x", &["1", "2", "3"]), ("hue", &["c", "b", "a"])]);
    assert_eq!(described.predict(&words).unwrap(), model.predict(&coded).unwrap());
    assert_eq!(described.column_names(), named.column_names());
}

/// The kernel `exp(−Σ term)`.
fn of_histograms(term: fn(f64, f64) -> f64) -> Kernel {
    Kernel::over_rows(Threading::Any, move |left, right, mut out| {
        out.assign(&Array2::from_shape_fn((left.nrows(), right.nrows()), |(i, j)| {
            (-left.row(i).iter().zip(right.row(j)).map(|(&a, &b)| term(a, b)).sum::<f64>()).exp()
        }));
        Ok(())
    })
}

#[test]
fn a_search_keeps_histograms_positive_and_outlives_a_failing_point() {
    let mut set = Set::blobs(60, 3, 2, 1);
    let hellinger = of_histograms(|a, b| (a.sqrt() - b.sqrt()).powi(2));
    let search = |set: &Set, search: Search| {
        search.run(set.examples(Machine::CSvc, &set.data()), &Folds::default()).unwrap()
    };
    // Where the data itself has negative values, only the points that see them fail.
    let kernels = Search::new(params("c-svc")).kernels([hellinger.clone(), Kernel::linear()]);
    for tuning in [search(&set, kernels.clone()), search(&set, kernels.search_rest())] {
        assert!(tuning.trials[0].error.is_some() && tuning.best().score > 0.6);
        assert!(tuning.warnings.iter().any(|warning| warning.contains("failed")));
    }
    set.x.mapv_inplace(f64::exp);
    set.x.column_mut(0).mapv_inplace(|value| 50.0 * value);
    let tuning = search(&set, Search::new(params("c-svc").kernel(hellinger)));
    assert!(tuning.trials.iter().all(|trial| trial.error.is_none()) && tuning.best().score > 0.6);
    assert!(tuning.trials.iter().any(|trial| trial.params.option("scale") == Some("max-abs")));
}

#[test]
fn a_new_positive_class_changes_no_label() {
    let set = Set::blobs(80, 3, 2, 1);
    for spec in [
        "c-svc score-threshold=0.4",
        "crammer-singer score-threshold=-0.3",
        "kernel-lda score-threshold=1",
        "c-svc calibration=platt threshold=0.8",
    ] {
        let model = set.fit(spec);
        let flipped = reloaded(&model.with_option("positive-class", "0").unwrap());
        assert_eq!(set.labels(&flipped), set.labels(&model), "{spec}");
        assert_ne!(
            set.labels(&model.with_option("score-threshold", "0").unwrap()),
            set.labels(&model),
            "{spec}"
        );
    }
    assert_refused(set.fit("c-svc").with_option("C", "2"), &["new fit"]);
    assert_refused(
        set.try_fit("c-svc calibration=platt threshold=0.5 score-threshold=0"),
        &["choose one"],
    );
}
