"""The data sets: the problem posed on each, and its files and arrays."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

TOLERANCE = 0.001
CACHE_MB = 1024
THREADS = 2


@dataclass(frozen=True)
class Problem:
    """`epsilon-svr` given an epsilon, else `c-svc`.

    The kernel is linear with no gamma, `(gamma x·z + 1)^degree` with a degree, and else RBF.
    """

    cost: float
    gamma: float | None
    epsilon: float | None = None
    degree: int | None = None

    def __str__(self) -> str:
        tube = "" if self.epsilon is None else f", epsilon {self.epsilon}"
        kernel = "linear" if self.gamma is None else f"gamma {self.gamma}"
        kernel += f", degree {self.degree}" if self.degree else ""
        return f"C {self.cost}, {kernel}{tube}"

    @property
    def libsvm_flags(self) -> str:
        kernel = "-t 0" if self.gamma is None else f"-g {self.gamma}"
        kernel += f" -t 1 -r 1 -d {self.degree}" if self.degree else ""
        tube = "" if self.epsilon is None else f" -s 3 -p {self.epsilon}"
        return f"-q -c {self.cost} {kernel} -e {TOLERANCE} -m {CACHE_MB}{tube}"


PROBLEMS = {
    "dna": Problem(8, 2**-6),
    "satimage": Problem(16, 1),
    "letter": Problem(16, 4),
    "letter-binary": Problem(16, 4),
    "shuttle": Problem(2048, 8),
    "a9a": Problem(1, 0.05),
    "fortunes": Problem(4, 0.5),
    "fashion-10k": Problem(10, 0.01),
    "shirt-20k": Problem(10, 0.01),
    "friedman": Problem(10, 0.5, epsilon=0.1),
}
TEN_SETS = tuple(PROBLEMS)
PROBLEMS |= {
    "embed-20k": Problem(10, 1),
    "embed-binary": Problem(10, 1),
    "embed-poly": Problem(10, 1, degree=3),
    "shirt-standard": Problem(10, 1 / 784),
    "sentences": Problem(2, 1),
    "noisy-50k": Problem(1, 1 / 18),
}
SIXTEEN_SETS = tuple(PROBLEMS)
REAL_VALUED_SETS = SIXTEEN_SETS[len(TEN_SETS) :]
PROBLEMS |= {
    "noisy-100k": Problem(1, 1 / 18),
    "noisy-200k": Problem(1, 1 / 18),
    "noisy-1m": Problem(1, 1 / 18),
    "fashion-60k": Problem(10, 0.01),
    "rare-events": Problem(10, 0.5),
    "large-c": Problem(10_000, 0.5),
    "fortunes-linear": Problem(1, None),
    "20-classes": Problem(10, 0.02),
    "100-classes": Problem(10, 0.02),
    "tiny-fits": Problem(16, 0.25),
}
CLASSIFICATION_SETS = tuple(name for name in TEN_SETS if PROBLEMS[name].epsilon is None)
SPARSE_SETS = ("a9a", "fortunes", "rare-events", "fortunes-linear", "sparse-500k")


@dataclass(frozen=True)
class DataSet:
    """A training file and a test file in LIBSVM's format, with their parsed arrays beside them."""

    name: str
    folder: Path

    @property
    def train(self) -> Path:
        return self.folder / f"{self.name}.train"

    @property
    def test(self) -> Path:
        return self.folder / f"{self.name}.test"

    @property
    def _arrays(self) -> Path:
        return self.folder / f"{self.name}.npz"

    def prepare(self, public: Path | None) -> bool:
        """Make whatever is missing or stale. False for a set that is not to be had."""
        # Imported here to keep scikit-learn and pandas out of the peers' peak memory.
        from sklearn.datasets import load_svmlight_files

        from . import sources

        files = [self.train, self.test]
        if not all(map(Path.exists, files)):
            self.folder.mkdir(parents=True, exist_ok=True)
            if self.name in sources.RECIPES:
                with suppress(sources.UnavailableError):
                    sources.build(self.name, self.folder)
            elif public:
                sources.copy_public(self.name, public, self.folder)
        if not all(map(Path.exists, files)):
            return False
        written = max(file.stat().st_mtime for file in files)
        if not self._arrays.exists() or self._arrays.stat().st_mtime < written:
            parsed = load_svmlight_files(files, zero_based=False)
            arrays: dict[str, Any] = {}
            for part, (x, y) in {"train": parsed[:2], "test": parsed[2:]}.items():
                arrays |= {
                    f"{part}_values": x.data,
                    f"{part}_columns": x.indices.astype(np.int32),
                    f"{part}_starts": x.indptr.astype(np.int32),
                    f"{part}_shape": x.shape,
                    f"{part}_labels": y,
                }
            with sources.whole_file(self._arrays) as out:
                np.savez(out, **arrays)
        return True

    def rows(self, part: Literal["train", "test"]) -> sparse.csr_matrix:
        with np.load(self._arrays) as arrays:
            csr = tuple(arrays[f"{part}_{key}"] for key in ("values", "columns", "starts"))
            return sparse.csr_matrix(csr, shape=tuple(arrays[f"{part}_shape"]))

    def labels(self, part: Literal["train", "test"]) -> NDArray[Any]:
        with np.load(self._arrays) as arrays:
            return np.asarray(arrays[f"{part}_labels"])

    @cached_property
    def density(self) -> float:
        """The share of the training values that are not zero."""
        x = self.rows("train")
        return float(x.nnz / np.prod(x.shape))

    @cached_property
    def megabytes(self) -> float:
        """The training values as f64. A sparse set's zeros do not count."""
        x = self.rows("train")
        return float(x.nnz if self.name in SPARSE_SETS else np.prod(x.shape)) * 8 / 2**20

    @property
    def stored_megabytes(self) -> float:
        """The same with a sparse set's 32-bit indices."""
        return self.megabytes * (1.5 if self.name in SPARSE_SETS else 1)
