"""Kernel machines: exact, fast support vector machines and their relatives.

`mercer.svm` takes the place of `sklearn.svm`, and `patch_sklearn` does so with no change of code.
The estimators here reach every machine and option of the library.
"""

from mercer import bounds, calibration, svm
from mercer._compression import compress
from mercer._importance import Importance, importance, validate
from mercer._kernel import Covering, Kernel, KernelCheck
from mercer._library import VERSION as _VERSION
from mercer._library import MercerError
from mercer._loading import load
from mercer._machines import (
    KernelClassifier,
    KernelDensity,
    KernelLDA,
    KernelPCA,
    KernelRegressor,
    NoveltyDetector,
    Perceptron,
)
from mercer._model import Report
from mercer._patch import patch_sklearn, unpatch_sklearn
from mercer._selection import Trial, Tuning, Validation, cross_validate, tune

__version__: str = _VERSION

__all__ = [
    "Covering",
    "Importance",
    "Kernel",
    "KernelCheck",
    "KernelClassifier",
    "KernelDensity",
    "KernelLDA",
    "KernelPCA",
    "KernelRegressor",
    "MercerError",
    "NoveltyDetector",
    "Perceptron",
    "Report",
    "Trial",
    "Tuning",
    "Validation",
    "bounds",
    "calibration",
    "compress",
    "cross_validate",
    "importance",
    "load",
    "patch_sklearn",
    "svm",
    "tune",
    "unpatch_sklearn",
    "validate",
]
