"""Putting Mercer's kernel SVMs in scikit-learn's place."""

import sklearn.svm

from mercer import svm

_NAMES = ("SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM")

_replaced: dict[str, type] = {}


def patch_sklearn() -> None:
    """Makes `sklearn.svm.SVC`, `NuSVC`, `SVR`, `NuSVR` and `OneClassSVM` Mercer's.

    Call it before those names are imported. The linear two are left alone, as their optimum
    differs. Nothing falls back to scikit-learn: what Mercer cannot honour is an error.
    """
    for name in _NAMES:
        _replaced.setdefault(name, getattr(sklearn.svm, name))
        setattr(sklearn.svm, name, getattr(svm, name))


def unpatch_sklearn() -> None:
    """Undoes `patch_sklearn`. Estimators that were made in between stay Mercer's."""
    while _replaced:
        setattr(sklearn.svm, *_replaced.popitem())
