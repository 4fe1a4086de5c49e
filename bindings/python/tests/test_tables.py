"""Tables with text and missing cells, beside the pipelines that scikit-learn needs for them."""

import pickle
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics, svm
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.inspection import permutation_importance
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.multioutput import MultiOutputClassifier, MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import mercer

DATA = Path(__file__).parents[3] / "examples/data"
TRAIN, TEST = (pd.read_csv(DATA / f"loans-{part}.csv") for part in ("train", "test"))
X, X_NEW = (rows.drop(columns=["id", "outcome"]) for rows in (TRAIN, TEST))
OPTIONS = {"impute": "median", "scale": "standard", "gamma": 0.05, "tol": 1e-8}


def pipeline(strategy="median"):
    words = (OneHotEncoder(sparse_output=False), ["job", "branch"])
    columns = make_column_transformer(words, remainder=SimpleImputer(strategy=strategy))
    return make_pipeline(columns, StandardScaler(), svm.SVC(gamma=0.05, tol=1e-8))


@pytest.fixture(scope="module")
def fitted():
    return mercer.KernelClassifier(positive_class="bad", **OPTIONS).fit(X, TRAIN.outcome)


@pytest.mark.parametrize("strategy", ["mean", "median"])
def test_each_fold_imputes_and_encodes_as_a_pipeline_does(strategy):
    ours = mercer.KernelClassifier(**(OPTIONS | {"impute": strategy}))
    found = mercer.cross_validate(ours, X, TRAIN.outcome, cv=KFold(3))
    expected = cross_val_predict(
        pipeline(strategy), X, TRAIN.outcome, cv=KFold(3), method="decision_function"
    )
    assert_allclose(found.decision_values, expected, atol=1e-4)


def test_a_table_is_found_by_names_in_either_library(fitted, tmp_path):
    expected = pipeline().fit(X, TRAIN.outcome).decision_function(X_NEW)
    fitted.save(tmp_path / "m")
    polars = pl.read_csv(DATA / "loans-test.csv", null_values="NA")
    for estimator in (fitted, pickle.loads(pickle.dumps(fitted)), mercer.load(tmp_path / "m")):
        for frame in (TEST.iloc[:, ::-1], TEST.astype({"job": "category"}), polars):
            assert_allclose(estimator.decision_function(frame), expected, atol=1e-4)
    with pytest.raises(ValueError, match="the level `pilot`"):
        fitted.predict(TEST.assign(job="pilot"))
    with pytest.raises(ValueError, match="impute"):
        mercer.KernelClassifier().fit(X, TRAIN.outcome)


def test_metrics_and_curves_are_scikit_learns(fitted):
    strict = fitted.with_option("score_threshold", -0.5)
    found, is_bad = mercer.validate(strict, TEST, TEST.outcome), TEST.outcome == "bad"
    scores = -fitted.decision_function(TEST)
    assert_array_equal(found.predictions == "bad", scores >= -0.5)
    assert_array_equal(found.confusion, metrics.confusion_matrix(TEST.outcome, found.predictions))
    assert_allclose(found.scores["f1"], metrics.f1_score(is_bad, scores >= -0.5))
    assert_allclose(
        found.scores["average_precision"], metrics.average_precision_score(is_bad, scores)
    )
    rates, recalls, _ = metrics.roc_curve(is_bad, scores, drop_intermediate=False)
    assert_allclose(
        [found.curve["false_positive_rate"], found.curve["recall"]], [rates[1:], recalls[1:]]
    )
    assert (found.positive_class, strict.score_threshold, fitted.score_threshold) == (
        "bad",
        -0.5,
        None,
    )


def test_importance_is_scikit_learns_within_its_noise(fitted):
    found = mercer.importance(fitted, X_NEW, TEST.outcome, metric="auc", repeats=30)
    peer = permutation_importance(
        fitted, X_NEW, TEST.outcome, scoring="roc_auc", n_repeats=10, random_state=0
    )
    places = [list(X.columns).index(name) for name in found.features]
    assert (
        abs(found.importances - peer.importances_mean[places]) < found.standard_errors + 0.005
    ).all()


def test_a_search_nests_and_chooses_a_threshold():
    estimator = mercer.KernelClassifier(scale="standard", class_weight={"bad": 5})
    grid = {"impute": ["mean", "median"]}
    found = mercer.tune(
        estimator,
        X,
        TRAIN.outcome,
        grid,
        metric="cost",
        outer_folds=3,
        repeats=2,
        search_threshold=True,
    )
    assert found.best_score < found.outer_score < (TRAIN.outcome == "good").mean()
    assert found.best_estimator.score_threshold == found.best_params["score_threshold"]
    assert len(found.trials[0].fold_scores) == 10


def test_anomalies_are_judged_by_labels():
    rows = np.random.default_rng(0).normal(size=(200, 2))
    marks = np.arange(200) % 20 == 0
    rows[marks] *= 8
    found = mercer.cross_validate(mercer.NoveltyDetector(nu=0.1), rows, marks)
    assert_allclose(found.scores["auc"], metrics.roc_auc_score(marks, -found.decision_values))
    tuned = mercer.tune(mercer.KernelDensity(), rows[~marks])
    assert tuned.metric == "log_density"
    assert mercer.validate(tuned.best_estimator, rows, marks).scores["auc"] > 0.9


def test_several_targets_are_scikit_learns_separate_fits():
    rows = np.random.default_rng(0).normal(size=(100, 3))
    targets = np.sin(rows[:, :2]) + rows[:, 2:]
    options = {"gamma": 0.5, "tol": 1e-8}
    ours = mercer.KernelRegressor(interval=0.9, **options).fit(rows, targets)
    expected = MultiOutputRegressor(svm.SVR(**options)).fit(rows, targets).predict(rows)
    assert_allclose(ours.predict(rows), expected, atol=1e-5)
    assert_allclose(ours.predict_interval(rows).mean(axis=2), expected, atol=1e-5)
    labels = (targets > 0).astype(int)
    expected = cross_val_predict(
        MultiOutputClassifier(svm.SVC(**options)), rows, labels, cv=KFold(4)
    )
    found = mercer.cross_validate(mercer.KernelClassifier(**options), rows, labels, cv=KFold(4))
    assert_array_equal(found.predictions, expected)
    assert_allclose(found.scores["f1"], metrics.f1_score(labels, expected, average="macro"))


@pytest.mark.parametrize("dtype", [object, "str", "string", "category"])
def test_a_missing_label_is_named(fitted, dtype):
    labels = TRAIN.outcome.astype(dtype).mask(TRAIN.index == 7)
    with pytest.raises(ValueError, match="missing label at position 7"):
        mercer.KernelClassifier(**OPTIONS).fit(X, labels)
    with pytest.raises(ValueError, match="missing label at position 7"):
        mercer.validate(fitted, X, labels)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_column_of_dates_is_named(frame):
    rows = frame({"age": [30, 40], "opened": [datetime(2020, 1, 1), datetime(2021, 1, 1)]})
    with pytest.raises(TypeError, match="column 'opened' is of type"):
        mercer.KernelClassifier().fit(rows, [0, 1])


def test_a_search_prints_without_its_trials():
    grid = {"C": np.logspace(-2, 0, 20).tolist()}
    printed = repr(mercer.tune(mercer.KernelClassifier(**OPTIONS), X, TRAIN.outcome, grid, cv=2))
    assert "best_params" in printed
    assert len(printed) < 1000
