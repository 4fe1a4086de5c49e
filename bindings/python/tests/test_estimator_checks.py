"""scikit-learn's checks of its conventions, with no excuse that its own namesakes lack."""

import pytest
from sklearn.base import BaseEstimator
from sklearn.utils._test_common.instance_generator import PER_ESTIMATOR_XFAIL_CHECKS
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    check_estimator,
    check_param_validation,
)

import mercer
from mercer import svm

EXCUSES = {kind.__name__: checks for kind, checks in PER_ESTIMATOR_XFAIL_CHECKS.items()}

# Two checks hold weights and repeated rows to the same scores within 1e-7, which asks for a fit at
# least that close to its optimum.
TIGHT = 1e-10

ESTIMATORS = [
    *(getattr(svm, name)() for name in svm.__all__),
    svm.SVC(kernel="precomputed"),
    svm.SVC(probability=True),
    svm.SVR(kernel="precomputed"),
    svm.LinearSVC(loss="hinge"),
    svm.LinearSVC(multi_class="crammer_singer"),
    *(
        mercer.KernelClassifier(machine=machine, tol=TIGHT)
        for machine in ("c-svc", "l2-svc", "crammer-singer", "weston-watkins", "lee-lin-wahba")
    ),
    mercer.KernelRegressor(tol=TIGHT),
    mercer.KernelRegressor(machine="nu-svr", tol=TIGHT),
    mercer.NoveltyDetector(tol=TIGHT),
    mercer.KernelPCA(),
    mercer.KernelLDA(),
    mercer.Perceptron(),
    mercer.KernelDensity(),
]

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_check_estimator(estimator):
    excuses = EXCUSES.get(type(estimator).__name__)
    results = check_estimator(estimator, expected_failed_checks=excuses)
    skipped = {result["check_name"] for result in results if result["status"] == "skipped"}
    # That one needs SciPy in its array API mode.
    assert skipped <= {"check_array_api_input"}
    assert len(results) > 40


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_feature_names_and_parameters_are_checked(estimator):
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)
    if type(estimator).__module__ == "mercer.svm":
        check_param_validation(type(estimator).__name__, estimator)


def test_every_estimator_is_checked():
    public = [getattr(module, name) for module in (mercer, svm) for name in module.__all__]
    kinds = {kind for kind in public if isinstance(kind, type) and issubclass(kind, BaseEstimator)}
    assert kinds == set(map(type, ESTIMATORS))
