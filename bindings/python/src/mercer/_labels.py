"""Classes of any type, as the numbers and names that a model and its file keep."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mercer._library import Floats

# Every whole number up to this is exact in a double.
_EXACT = 2**53


@dataclass(frozen=True)
class Classes:
    """The user's classes in sorted order, and the library's rising label for each.

    Numbers are their own labels, so that other languages predict the same ones from the model's
    file. Anything else is labelled by its position, and named.
    """

    values: NDArray[Any]
    labels: Floats
    names: list[str] | None = None

    @staticmethod
    def of(values: NDArray[Any]) -> "Classes":
        if values.dtype.kind in "biuf" and max(-int(values[0]), int(values[-1])) <= _EXACT:
            return Classes(values, values.astype(np.float64))
        labels = np.arange(len(values), dtype=np.float64)
        return Classes(values, labels, [str(value) for value in values])

    def only(self, labels: Floats) -> "Classes":
        """The classes that have these labels."""
        return Classes(self.decode(labels), labels, self.names)

    def decode(self, labels: Floats) -> NDArray[Any]:
        return self.values[self.labels.searchsorted(labels)]

    def encode(self, y: NDArray[Any]) -> Floats:
        if (unknown := np.setdiff1d(y, self.values)).size:
            raise ValueError(f"y has the class {unknown[0]}, which the model has not.")
        order = self.values.argsort()
        return self.labels[order[self.values.searchsorted(y, sorter=order)]]

    def text(self, value: object) -> str:
        """What the library calls the class that has this value."""
        if value not in (known := self.values.tolist()):
            raise ValueError(f"positive_class is {value!r}, but the classes are {known}.")
        at = known.index(value)
        return (
            str(value)
            if self.names or self.values.dtype.kind == "U"
            else repr(float(self.labels[at]))
        )

    def weights(self, given: Mapping[Any, float]) -> Floats:
        """Each class's weight, which is 1 unless it is given."""
        known = self.values.tolist()
        # A fold may lack some class. So as in scikit-learn, a further key is refused only where it
        # could be a misspelling.
        unknown = [key for key in given if key not in known]
        if unknown and any(value not in given for value in known):
            raise ValueError(f"class_weight names {unknown}, but the classes are {known}.")
        return np.array([given.get(value, 1) for value in known], dtype=np.float64)

    def weight_options(self, weights: Floats) -> list[str]:
        """Each class's weight, as values of the option `class-weight`."""
        pairs = zip(self.names or self.labels.tolist(), weights.tolist(), strict=True)
        return [f"{name}={weight}" for name, weight in pairs if weight != 1]
