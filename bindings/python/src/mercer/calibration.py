"""Probabilities from anyone's scores, and how well calibrated probabilities are.

To calibrate a machine of Mercer's, give it the parameter `calibration` instead.
"""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array, column_or_1d

from mercer import _library
from mercer._base import warn
from mercer._data import as_vector, packed
from mercer._library import Floats, Handle, c_text, lib, pointer

__all__ = ["Calibrator", "brier_score", "expected_calibration_error", "log_loss"]


class Calibrator:
    """A map from scores to class probabilities, which is fitted as it is made.

    `scores` are those of samples that the scorer was not trained on. They have a column for each
    class, or for two classes just one, positive for the second. `y` gives each sample's class as
    its column, counting from 0.
    """

    def __init__(
        self,
        scores: ArrayLike,
        y: ArrayLike,
        *,
        method: Literal["platt", "temperature", "isotonic"] = "platt",
        sample_weight: ArrayLike | None = None,
    ) -> None:
        arguments = _arguments(_table(scores), y, sample_weight)
        fit = lib.mercer_calibrator_fit
        self._handle = _library.create("calibrator", fit, c_text(method), *arguments)
        warn(_library.texts(lib.mercer_calibrator_warnings, self._handle))

    def predict_proba(self, scores: ArrayLike) -> Floats:
        """Each sample's probability for each class."""
        table = _table(scores)
        shape = len(table), _library.count(lib.mercer_calibrator_classes, self._handle)
        arguments = self._handle, pointer(table), *table.shape
        return _library.filled(shape, lib.mercer_calibrator_probabilities, *arguments)

    def __getstate__(self) -> bytes:
        save = lib.mercer_calibrator_to_bytes
        return _library.array(save, self._handle, c_type="uint8_t").tobytes()

    def __setstate__(self, saved: bytes) -> None:
        load = lib.mercer_calibrator_from_bytes
        self._handle = _library.create("calibrator", load, saved, len(saved))


def log_loss(
    y: ArrayLike, probabilities: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """The mean of -ln p, where p is the probability in the column that `y` gives."""
    return _metric(b"log-loss", y, probabilities, sample_weight)


def brier_score(
    y: ArrayLike, probabilities: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """The mean squared distance from the truth: up to 1 for two classes, and up to 2 for more."""
    return _metric(b"brier-score", y, probabilities, sample_weight)


def expected_calibration_error(
    y: ArrayLike, probabilities: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """The mean gap between the top probability and how often its class is right, over 15 bins."""
    return _metric(b"expected-calibration-error", y, probabilities, sample_weight)


def _metric(name: bytes, y: ArrayLike, values: ArrayLike, weights: ArrayLike | None) -> float:
    arguments = _arguments(_table(values), y, weights)
    return _library.number(lib.mercer_probability_metric, name, *arguments)


def _table(values: ArrayLike) -> Floats:
    table = check_array(values, dtype=np.float64, ensure_2d=False)
    return packed(table.reshape(len(table), -1), np.float64)


def _arguments(table: Floats, y: ArrayLike, weights: ArrayLike | None) -> tuple[Handle, ...]:
    classes = column_or_1d(y)
    if classes.dtype.kind not in "biu" or len(classes) != len(table) or classes.min() < 0:
        raise ValueError(f"y must give each of the {len(table)} samples a whole number from 0 up.")
    weights = None if weights is None else as_vector(weights, "sample_weight", len(table))
    return (
        pointer(table),
        *table.shape,
        pointer(classes.astype(np.uintp), "size_t"),
        pointer(weights),
    )
