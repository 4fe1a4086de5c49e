"""Scores worked out in f64 from what a program returns, outside its timing and its process."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .data import DataSet


def log_loss(data: DataSet, probabilities: NDArray[Any]) -> float:
    """Mean test loss of probabilities whose columns are in the order of the sorted labels."""
    truth = data.labels("test")
    columns = np.searchsorted(np.unique(data.labels("train")), truth)
    return float(-np.log(probabilities[np.arange(len(truth)), columns].clip(1e-15)).mean())
