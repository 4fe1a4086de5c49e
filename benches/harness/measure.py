"""What a measurement holds, how it is repeated, and the process that it runs in."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

# Work that takes longer than this is timed once: its noise is small beside it.
REPEAT_UNDER_SECONDS = 3.0
# Other work may take this share of a core, and the system's count of it may be off by this much.
CROWDED_SHARE, TICKS_SECONDS = 0.1, 0.1


class MeasurementError(Exception):
    """A program could not be measured. The run goes on, and the report gives the cause."""


@dataclass(frozen=True)
class Result:
    """One program's figures on one problem. Those that it cannot give are None."""

    fit_seconds: float | None = None
    default_seconds: float | None = None
    predict_seconds: float | None = None
    slow_predict_seconds: float | None = None
    read_seconds: float | None = None
    peak_mb: float | None = None
    primal_objective: float | None = None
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
    traffic: Mapping[str, int] | None = None
    note: str | None = None
    warnings: Sequence[str] = ()
    error: str | None = None


def best_of(repeats: int, timed: Callable[[], float]) -> float:
    """The least of the seconds that `timed` returns. This one rule serves every program."""
    best = timed()
    for _ in range(repeats - 1 if best < REPEAT_UNDER_SECONDS else 0):
        best = min(best, timed())
    return best


def _others_seconds() -> float:
    """The processor time so far of all but this process and its finished children."""
    user, nice, system = Path("/proc/stat").read_text().split()[1:4]
    return (int(user) + int(nice) + int(system)) / os.sysconf("SC_CLK_TCK") - sum(os.times()[:4])


def watched(measure: Callable[[], Result], threads: int) -> Result:
    """The result, with a warning if other work took part of the cores that it needed.

    OpenMP's threads spin while they wait for each other, so that slows LIBSVM many times over.
    """
    began, before = time.perf_counter(), _others_seconds()
    result = measure()
    taken, elapsed = _others_seconds() - before, time.perf_counter() - began
    spare = max((os.cpu_count() or 1) - threads, 0)
    if taken <= (spare + CROWDED_SHARE) * elapsed + TICKS_SECONDS:
        return result
    warning = f"other work took {taken / elapsed:.1f} cores, so its times are too long"
    return replace(result, warnings=[*result.warnings, warning])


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
