"""What a measurement holds, how it is repeated, and the process that it runs in."""

import os
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

# Work that takes longer than this is timed once: its noise is small beside it.
REPEAT_UNDER_SECONDS = 3.0


class MeasurementError(Exception):
    """A program could not be measured. The run goes on, and the report gives the cause."""


@dataclass(frozen=True)
class Result:
    """One program's figures on one problem. Those that it cannot give are None."""

    fit_seconds: float | None = None
    predict_seconds: float | None = None
    slow_predict_seconds: float | None = None
    read_seconds: float | None = None
    peak_mb: float | None = None
    dual_objective: float | None = None
    kkt_violation: float | None = None
    converged: bool | None = None
    support_vectors: int | None = None
    accuracy: float | None = None
    mse: float | None = None
    log_loss: float | None = None
    validation_score: float | None = None
    kernel_values: int | None = None
    phase_seconds: Mapping[str, float] | None = None
    serial_share: float | None = None
    warnings: Sequence[str] = ()
    error: str | None = None


def best_of(repeats: int, timed: Callable[[], float]) -> float:
    """The least of the seconds that `timed` returns. This one rule serves every program."""
    best = timed()
    for _ in range(repeats - 1 if best < REPEAT_UNDER_SECONDS else 0):
        best = min(best, timed())
    return best


@dataclass(frozen=True)
class Finished:
    stdout: str
    peak_mb: float


def run(command: Sequence[object], threads: int) -> Finished:
    """Run a command to its end, with its OpenMP and BLAS on `threads` threads."""
    environment = os.environ | {
        f"{library}_NUM_THREADS": str(threads) for library in ("OMP", "MKL", "OPENBLAS")
    }
    environment["LC_ALL"] = "C.UTF-8"  # Some of the output is parsed.
    # A forced core type can deny OpenBLAS the machine's vector instructions.
    environment.pop("OPENBLAS_CORETYPE", None)
    with tempfile.TemporaryDirectory() as scratch:
        # A child's ru_maxrss starts from its parent's, so the small GNU time calls wait4 for us.
        peak = Path(scratch, "peak")
        wrapped = ["time", "--format=%M", f"--output={peak}", *map(str, command)]
        child = subprocess.run(wrapped, env=environment, capture_output=True, text=True)
        if child.returncode != 0:
            cause = child.stderr.strip().splitlines()[-3:] or peak.read_text().splitlines()[:1]
            raise MeasurementError(" ".join(line.strip() for line in cause))
        return Finished(child.stdout, int(peak.read_text()) / 1024)
