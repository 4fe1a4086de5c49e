"""How many threads a call may use: `n_jobs`, threadpoolctl's limit, or the library's choice."""

import os

import joblib
import threadpoolctl

from mercer._library import VERSION


def _unlimited() -> int:
    """What the library chooses: the cores that are available, capped by `OMP_NUM_THREADS`."""
    cores = int(joblib.cpu_count())
    cap = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    return min(cores, int(cap) or cores) if cap.isdecimal() else cores


class _Controller(threadpoolctl.LibController):
    # Mercer has its own threads, but whoever limits OpenMP's means them too.
    user_api = "openmp"
    internal_api = "mercer"
    filename_prefixes = ("libmercer", "mercer")
    check_symbols = ("mercer_version",)

    limit: int | None = None

    def get_num_threads(self) -> int:
        return _Controller.limit or _unlimited()

    def set_num_threads(self, num_threads: int) -> None:
        # threadpoolctl ends a limit by setting the number that it found before.
        _Controller.limit = None if num_threads == _unlimited() else max(num_threads, 1)

    def get_version(self) -> str:
        return VERSION


threadpoolctl.register(_Controller)


def threads(n_jobs: int | None = None) -> int | None:
    """The number to ask for, or None to leave it to the library. -1 is all, as in joblib."""
    if n_jobs is None:
        return _Controller.limit
    if n_jobs < 0:
        return max((_Controller.limit or _unlimited()) + 1 + n_jobs, 1)
    return n_jobs
