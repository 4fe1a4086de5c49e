"""Times small calls to one `libsvm.so`, of either layout. PyPI's wrapper only lays out the rows."""

import json
import sys
import time
from collections.abc import Callable
from ctypes import CDLL, byref, c_double, c_void_p
from pathlib import Path
from typing import Any, Literal

import numpy as np
from libsvm.svm import svm_parameter, svm_problem

from ..data import DataSet
from ..measure import best_of
from ..replacement import flags

ROWS = 100
# A timing is the mean over at least this long.
SECONDS = 0.1


def _some_rows(data: DataSet, part: Literal["train", "test"]) -> Any:
    labels = data.labels(part)
    chosen = np.linspace(0, len(labels) - 1, ROWS).astype(int)
    return svm_problem(labels[chosen], data.rows(part)[chosen])


def _mean_seconds(work: Callable[[], object]) -> float:
    started, calls = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - started) < SECONDS:
        work()
        calls += 1
    return elapsed / calls


def main(path: str, name: str, folder: str, model_file: str, repeats: str) -> None:
    library, data = CDLL(path), DataSet(name, Path(folder))
    library.svm_train.restype = library.svm_load_model.restype = c_void_p
    library.svm_predict.restype = c_double
    # A hook in Python would cost more than the fits, and this one of C's ignores its text as well.
    library.svm_set_print_string_function(CDLL(None).strlen)
    parameters = svm_parameter(flags(data))
    train, test = _some_rows(data, "train"), _some_rows(data, "test")
    model, rows = c_void_p(library.svm_load_model(model_file.encode())), test.x[:ROWS]
    if not model:
        raise SystemExit("the model did not load")

    def fit() -> None:
        if not (fitted := c_void_p(library.svm_train(byref(train), byref(parameters)))):
            raise SystemExit("svm_train failed")
        library.svm_free_and_destroy_model(byref(fitted))

    def predict() -> None:
        for row in rows:
            library.svm_predict(model, row)

    fit_seconds = best_of(int(repeats), lambda: _mean_seconds(fit))
    predict_seconds = best_of(int(repeats), lambda: _mean_seconds(predict)) / ROWS
    print(json.dumps({"fit_seconds": fit_seconds, "predict_seconds": predict_seconds}))


if __name__ == "__main__":
    main(*sys.argv[1:])
