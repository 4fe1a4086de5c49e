"""Support vector machines, in place of those in `sklearn.svm`."""

from mercer._kernel_svm import SVC, SVR, NuSVC, NuSVR, OneClassSVM
from mercer._linear_svm import LinearSVC, LinearSVR

__all__ = ["SVC", "SVR", "LinearSVC", "LinearSVR", "NuSVC", "NuSVR", "OneClassSVM"]
