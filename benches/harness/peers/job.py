"""What passes between the harness and a Python peer's process."""

import pickle
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter
from typing import Any, TypeVar

from numpy.typing import NDArray

from ..data import DataSet, Problem
from ..measure import best_of

T = TypeVar("T")


@dataclass(frozen=True)
class Job:
    data: DataSet
    problem: Problem
    repeats: int
    dense: bool = False
    probabilities: bool = False

    def time(self, work: Callable[[], T]) -> tuple[float, T]:
        """The best seconds of `work`, and what it last returned."""
        kept: list[T] = []

        def timed() -> float:
            kept.clear()  # Two models at once would add to the peak memory.
            start = perf_counter()
            kept.append(work())
            return perf_counter() - start

        return best_of(self.repeats, timed), kept[0]


@dataclass(frozen=True)
class Outcome:
    """Timings, test predictions, and the solution as `optimality.dual_objective` takes it."""

    fit_seconds: float
    predict_seconds: float
    predictions: NDArray[Any]
    support: NDArray[Any]
    coefficients: NDArray[Any]
    classes: NDArray[Any]
    probabilities: NDArray[Any] | None = None


def serve(peer: Callable[[Job], Outcome]) -> None:
    """Replace the job in the file that the command line names with its outcome."""
    exchange = Path(sys.argv[1])
    exchange.write_bytes(pickle.dumps(peer(pickle.loads(exchange.read_bytes()))))
