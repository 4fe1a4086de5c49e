"""The estimators with the library's own options, and their files."""

import subprocess
import sysconfig
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn.decomposition
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel

import mercer
from mercer import _library, _machines, svm

PROGRAM = Path(sysconfig.get_path("scripts"), "mercer")


def outputs(estimator, X):
    methods = ("predict", "decision_function", "predict_proba", "transform", "score_samples")
    return {name: getattr(estimator, name)(X) for name in methods if hasattr(estimator, name)}


def test_every_machine_has_an_estimator():
    assert set(_machines.CLASS_OF) == set(_library.texts(_library.lib.mercer_machine_names))


@pytest.mark.parametrize("machine", ["crammer-singer", "weston-watkins", "lee-lin-wahba"])
def test_a_multi_class_machine_is_its_expansion(machine, iris):
    X, y = iris
    fitted = mercer.KernelClassifier(machine=machine, gamma=0.5, C=10, tol=1e-8).fit(X, y)
    assert fitted.score(X, y) > 0.95
    assert_array_equal(fitted.support_vectors_, X[fitted.support_])
    expansion = rbf_kernel(X, fitted.support_vectors_, gamma=0.5) @ fitted.dual_coef_.T
    assert_allclose(fitted.decision_function(X), expansion + fitted.intercept_, atol=1e-7)


def test_weights_are_in_the_datas_own_units(iris):
    X, y = iris
    fitted = mercer.KernelRegressor(kernel="linear", scale="standard", tol=1e-8).fit(X, y)
    assert_allclose(fitted.predict(X), X @ fitted.coef_[0] + fitted.intercept_, atol=1e-7)
    assert not hasattr(mercer.KernelRegressor().fit(X, y), "coef_")


def test_kernel_pca_is_scikit_learns(iris):
    ours = mercer.KernelPCA(n_components=3, gamma=0.2).fit(iris[0])
    theirs = sklearn.decomposition.KernelPCA(3, kernel="rbf", gamma=0.2).fit(iris[0])
    assert_allclose(ours.eigenvalues_, theirs.eigenvalues_)
    assert_allclose(abs(ours.transform(iris[0])), abs(theirs.transform(iris[0])), atol=1e-8)
    assert 0.8 < ours.explained_variance_ratio_.sum() < 1


def test_a_density_integrates_to_one(rng):
    fitted = mercer.KernelDensity().fit(rng.normal(size=(300, 1)))
    grid = np.linspace(-8, 8, 1601)[:, None]
    assert np.exp(fitted.score_samples(grid)).sum() * 0.01 == pytest.approx(1)
    assert fitted.bandwidth_ > 0 and len(fitted.support_) < 100


def test_the_perceptron_counts_its_mistakes(iris):
    X, y = iris
    assert mercer.Perceptron().fit(X, y == 0).mistakes_[-1] == 0
    with pytest.warns(ConvergenceWarning):
        assert len(mercer.Perceptron(epochs=2).fit(X, y).mistakes_) == 2


def test_novelty_rejects_at_most_nu(iris):
    assert 0 < np.mean(mercer.NoveltyDetector(nu=0.1).fit_predict(iris[0]) == -1) <= 0.1


def test_a_warm_start_saves_steps(iris):
    estimator = mercer.KernelClassifier(C=10, tol=1e-8, warm_start=True)
    cold = estimator.fit(*iris).n_iter_
    assert estimator.fit(*iris).n_iter_ < cold / 4


def test_a_callable_takes_any_objects():
    def shared_letters(left, right):
        return [[len(set(a) & set(b)) for b in right] for a in left]

    fitted = mercer.KernelClassifier(kernel=shared_letters)
    fitted.fit(["cat", "cart", "dog", "gold"], ["a", "a", "o", "o"])
    assert list(fitted.predict(["tract", "old"])) == ["a", "o"]


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ({"nu": 0.1}, "c-svc has no option `nu`"),
        ({"degree": 2}, "has no degree"),
        ({"C": -1}, "C is `-1`"),
        ({"machine": "density"}, "machine is 'density'"),
        ({"options": {"shrinkin": False}}, "shrinking"),
        ({"options": {"tolerance": 1}}, "a parameter of its own"),
        ({"class_weight": {7: 2}}, r"class_weight names \[7\]"),
        ({"kernel": "rb\0f"}, "NUL"),
    ],
    ids=str,
)
def test_no_option_is_ignored(params, cause, iris):
    with pytest.raises(ValueError, match=cause):
        mercer.KernelClassifier(**params).fit(*iris)


@pytest.mark.parametrize(
    "estimator",
    [
        mercer.KernelClassifier(calibration="platt", class_weight={"b": 2.0}, scale="range", C=3.0),
        mercer.KernelClassifier(machine="nu-svc", nu=0.2, options={"vote-ties": "first"}),
        mercer.KernelClassifier(machine="weston-watkins", class_weight="balanced"),
        mercer.KernelRegressor(machine="nu-svr", kernel="polynomial", degree=2),
        mercer.NoveltyDetector(nu=0.2),
        mercer.KernelPCA(n_components=3),
        mercer.KernelLDA(options={"class-weight": ["a=2"]}),
        mercer.Perceptron(averaged=False, gamma=20.0, epochs=50),
        mercer.KernelDensity(bandwidth=0.5),
    ],
    ids=repr,
)
def test_a_file_gives_the_estimator_back(estimator, iris, tmp_path):
    X, y = iris
    y = y if isinstance(estimator, mercer.KernelRegressor) else np.array(list("abc"))[y]
    estimator.fit(X, y).save(tmp_path / "model")
    loaded = mercer.load(tmp_path / "model")
    assert type(loaded) is type(estimator)
    assert loaded.get_params() == estimator.get_params()
    for other in (loaded, clone(loaded).fit(X, y)):
        np.testing.assert_equal(outputs(other, X), outputs(estimator, X))


def test_the_program_finds_a_models_columns_by_name(iris, tmp_path):
    X = pd.DataFrame(iris[0], columns=list("abcd"))
    fitted = svm.SVC().fit(X, np.array(["x", "y", "z"])[iris[1]])
    fitted.save(tmp_path / "model")
    X[list("dcba")].to_csv(tmp_path / "rows.csv", index=False)
    command = [PROGRAM, "predict", "model", "rows.csv"]
    printed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert printed.stdout.split() == list(fitted.predict(X))
    assert list(mercer.load(tmp_path / "model").feature_names_in_) == list("abcd")


def test_libsvms_format(iris, tmp_path):
    X, y = iris
    fitted = svm.SVC().fit(X, 10 - y)
    fitted.save(tmp_path / "model", format="libsvm")
    assert (tmp_path / "model").read_text().startswith("svm_type c_svc")
    assert_array_equal(mercer.load(tmp_path / "model").predict(X), fitted.predict(X))


def test_a_file_needs_its_kernels_function_again(iris, tmp_path):
    fitted = svm.SVC(kernel=mercer.Kernel.over_rows(rbf_kernel)).fit(*iris)
    fitted.save(tmp_path / "model")
    with pytest.raises(ValueError, match="give it as `kernel`"):
        mercer.load(tmp_path / "model")
    loaded = mercer.load(tmp_path / "model", kernel=mercer.Kernel.over_rows(rbf_kernel))
    assert_array_equal(loaded.predict(iris[0]), fitted.predict(iris[0]))


def test_errors_of_files(iris, tmp_path):
    with pytest.raises(FileNotFoundError):
        mercer.load(tmp_path / "absent")
    with pytest.raises(OSError, match="absent"):
        svm.SVC().fit(*iris).save(tmp_path / "absent/model")
    (tmp_path / "text").write_text("not a model")
    with pytest.raises(mercer.MercerError, match="model"):
        mercer.load(tmp_path / "text")
    with pytest.raises(ValueError, match="format is 'onnx'"):
        svm.SVC().fit(*iris).save(tmp_path / "model", format="onnx")
