"""Usage: python -m mercer sklearn_suite.py

Runs scikit-learn's own tests of its SVMs, as installed, against the patch. Of those that fit one of
the five kernel classes, nine in ten must pass, and each failure must have its reason here.
"""

import sys
import tempfile
from collections import Counter

import pytest
import sklearn.svm
from sklearn.svm._base import BaseLibSVM

from mercer._kernel_svm import _KernelSVM

REASONS = {
    "test_probability_raises_futurewarning": "Mercer does not deprecate `probability`.",
    "test_svc_nusvc_probA_probB_deprecated": "Mercer does not deprecate `probA_` and `probB_`.",
    "test_tweak_params": "It sets the private `_dual_coef_`, which Mercer refuses.",
    "test_svc_raises_error_internal_representation": (
        "It damages the private `_n_support`, on which Mercer's predictions do not depend."
    ),
    "test_svr_errors": "Mercer refuses its 1 by 1 kernel matrix for two samples already in `fit`.",
    "test_svm_equivalence_sample_weight_C": (
        "It wants two fits at `tol=1e-3` to agree to 1e-7, and Mercer's take different steps."
    ),
    "test_n_iter_libsvm[42-4-NuSVC-ndarray]": (
        "A pair of its classes has no margin at this `nu`. Mercer says so, and scikit-learn "
        "returns coefficients that grow without bound as `tol` falls."
    ),
}


class Tally:
    """Notes each test's outcome, and whose `fit` it called."""

    def __init__(self):
        self.outcomes, self.callers, self.current = {}, {"ours": set(), "theirs": set()}, None
        self.watch(_KernelSVM, "_fit", "ours")
        self.watch(BaseLibSVM, "fit", "theirs")

    def watch(self, kind, method, whose):
        original = getattr(kind, method)

        def watched(*arguments, **keywords):
            self.callers[whose].add(self.current)
            return original(*arguments, **keywords)

        setattr(kind, method, watched)

    def pytest_runtest_setup(self, item):
        self.current = item.nodeid

    def pytest_runtest_logreport(self, report):
        if report.when == "call" or not report.passed:
            self.outcomes[report.nodeid] = report.outcome


def reason(test):
    name = test.split("::")[-1]
    return REASONS.get(name) or REASONS.get(name.split("[")[0])


def main():
    assert sklearn.svm.SVC.__module__ == "mercer.svm", "scikit-learn is not patched"
    tally = Tally()
    with tempfile.TemporaryDirectory() as root:
        modules = ["--pyargs", "sklearn.svm.tests.test_svm", "sklearn.svm.tests.test_sparse"]
        # This script gives the verdict, so pytest's own report is left out.
        plain = [
            "-c",
            "/dev/null",
            "--rootdir",
            root,
            "-p",
            "no:cacheprovider",
            "-p",
            "no:terminal",
        ]
        pytest.main([*plain, *modules], plugins=[tally])

    others = [test for test, outcome in tally.outcomes.items() if outcome != "passed"]
    for test in others:
        print(f"{test.split('::')[-1]}: {reason(test) or 'UNEXPLAINED'}")
    fitting = Counter(tally.outcomes[test] for test in tally.callers["ours"])
    print(
        f"scikit-learn {sklearn.__version__} has {len(tally.outcomes)} tests. {fitting.total()} "
        f"fit the five kernel classes, and {fitting['passed']} of those pass on Mercer."
    )
    assert not tally.callers["theirs"], "scikit-learn did some of the fits"
    assert all(map(reason, others)), "a test that does not pass has no reason"
    assert fitting["passed"] >= 0.9 * fitting.total() > 100


if __name__ == "__main__":
    sys.exit(main())
