"""A model's file as a fitted estimator."""

import os
from typing import Any

import numpy as np

from mercer._kernel import Kernel
from mercer._labels import Classes
from mercer._library import create, flag, lib, texts
from mercer._machines import CLASS_OF, option_of
from mercer._model import Model, Path, c_path
from mercer._params import in_pairs, option_value


def load(path: Path, *, kernel: Kernel | None = None) -> Any:
    """Opens a model that any of Mercer's languages saved, or one of LIBSVM's or LIBLINEAR's.

    The result is a fitted `KernelClassifier`, `KernelPCA` or whichever serves its machine, with
    the fit's options as its parameters. A file cannot hold a kernel's functions, so give `kernel`
    if it had any, built as it was for the fit.
    """
    os.stat(path)  # noqa: PTH116  # For Python's own FileNotFoundError and its like.
    handle = create("model", lib.mercer_model_load, c_path(path))
    if flag(lib.mercer_model_needs_kernel, handle) != (kernel is not None):
        raise ValueError(
            "The model's kernel calls a function, which its file cannot hold: give it as `kernel`."
            if kernel is None
            else "The model has its own kernel, so `kernel` must be None."
        )
    model = Model(handle, kernel)
    estimator = CLASS_OF[model.machine]()
    if len(model.labels):
        estimator._classes = _classes(model)
    estimator.set_params(**_parameters(model, estimator))
    estimator.n_features_in_ = len(model.feature_names) or model.columns
    if model.feature_names:
        estimator.feature_names_in_ = np.array(model.feature_names, dtype=object)
    estimator._adopt(model, None)
    return estimator


def _classes(model: Model) -> Classes:
    labels = model.labels
    if names := texts(lib.mercer_model_class_names, model.handle):
        return Classes(np.array(names), labels)
    are_whole = np.abs(labels).max() < 2**63 and (labels == labels.round()).all()
    return Classes(labels.astype(np.int64) if are_whole else labels, labels)


def _parameters(model: Model, estimator: Any) -> dict[str, Any]:
    """The parameters with which `estimator` would fit as the model was fitted."""
    parameter_of = {option_of(name): name for name in estimator.get_params()}
    found: dict[str, Any] = {"machine": model.machine} if "machine" in parameter_of else {}
    for name, words in in_pairs(texts(lib.mercer_model_options, model.handle)):
        if name == "class-weight" and name not in parameter_of:
            found.setdefault("options", {}).setdefault(name, []).append(words)
        elif name == "class-weight" and words != "balanced":
            label, weight = words.rsplit("=", 1)
            key = label if estimator._classes.values.dtype.kind == "U" else float(label)
            if isinstance(found.setdefault("class_weight", {}), dict):
                found["class_weight"][key] = float(weight)
        elif (
            name == "positive-class"
            and len(model.labels)
            and estimator._classes.values.dtype.kind != "U"
        ):
            found["positive_class"] = float(words)
        elif name in parameter_of:
            found[parameter_of[name]] = option_value(name, words)
        else:
            found.setdefault("options", {})[name] = option_value(name, words)
    if model.string_column is not None:
        found["strings"] = model.string_column
    if model.kernel is not None:
        found["kernel"] = model.kernel
    return found
