"""Rewrites methods.json: scikit-learn's kernel PCA and LDA, and Clarabel's optimal densities."""

import json
from pathlib import Path
from typing import Any

import clarabel
import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.stats import norm
from sklearn.datasets import load_svmlight_files
from sklearn.decomposition import KernelPCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

Array = NDArray[np.float64]
HERE = Path(__file__).parent
KERNELS: dict[str, dict[str, Any]] = {
    "rbf(gamma=0.5)": {"kernel": "rbf", "gamma": 0.5},
    "linear": {"kernel": "linear"},
    "polynomial(gamma=0.2,degree=3,coef0=1)": {"kernel": "poly", "gamma": 0.2, "coef0": 1},
}
# So many of the training rows' projections are kept.
SHOWN = 12


def read(data: str) -> tuple[Array, Array, Array]:
    """The training rows, their labels, and the test rows."""
    if data == "waves":
        rows = np.sin(np.arange(412.0)[:, None] ** 1.5 * np.sqrt(np.arange(2.0, 7.0)))
        return rows[:400], np.zeros(400), rows[400:]
    x, y, test, _ = load_svmlight_files([HERE / f"{data}.train", HERE / f"{data}.test"])
    return x.toarray(), y, test.toarray()


def pca(data: str, kernel: str) -> dict[str, object]:
    x, _, test = read(data)
    model = KernelPCA(eigen_solver="dense", **KERNELS[kernel]).fit(x)
    return {
        **{"machine": "kernel-pca", "data": data, "kernel": kernel},
        "eigenvalues": model.eigenvalues_[:3].tolist(),
        "explained_variance": (model.eigenvalues_[:3] / model.eigenvalues_.sum()).tolist(),
        "train": model.transform(x[:SHOWN])[:, :3].round(8).tolist(),
        "test": model.transform(test)[:, :3].round(8).tolist(),
    }


def lda(data: str) -> dict[str, object]:
    x, y, test = read(data)
    model = LinearDiscriminantAnalysis(solver="eigen").fit(x, y)
    return {
        **{"machine": "kernel-lda", "data": data},
        "directions": model.scalings_.T[: len(model.classes_) - 1].round(8).tolist(),
        "explained_variance": model.explained_variance_ratio_.tolist(),
        "labels": model.predict(test).tolist(),
    }


def density(estimator: str, data: str, columns: int, bandwidth: float) -> dict[str, object]:
    """The optimum on the first columns, with cdf's default distance."""
    x = read(data)[0][:, :columns]
    n, differences = len(x), x[:, None] - x[None]
    overlaps = norm.pdf(differences, scale=np.sqrt(2) * bandwidth).prod(axis=2)
    sides, limits = [np.ones((1, n)), -np.eye(n)], [np.ones(1), np.zeros(n)]
    if estimator == "ise":
        quadratic = overlaps
        linear = -norm.pdf(differences, scale=bandwidth).prod(axis=2).mean(axis=1)
    else:
        quadratic, linear = 2 * overlaps, np.zeros(n)
        below = norm.cdf(differences, scale=bandwidth).prod(axis=2)
        empirical, distance = (differences >= 0).all(axis=2).mean(axis=1), 0.6 / np.sqrt(n)
        sides += [below, -below]
        limits += [distance + empirical, distance - empirical]
    matrix, settings = sparse.csc_matrix(np.vstack(sides)), clarabel.DefaultSettings()
    settings.verbose = False
    cones = [clarabel.ZeroConeT(1), clarabel.NonnegativeConeT(matrix.shape[0] - 1)]
    upper = sparse.csc_matrix(np.triu(quadratic))
    solver = clarabel.DefaultSolver(upper, linear, matrix, np.hstack(limits), cones, settings)
    solution = solver.solve()
    assert solution.status == clarabel.SolverStatus.Solved, (estimator, data, solution.status)
    case = {"machine": "density", "data": data, "estimator": estimator, "columns": columns}
    return {**case, "bandwidth": bandwidth, "objective": solution.obj_val}


if __name__ == "__main__":
    cases = [
        *(pca(data, kernel) for data in ("iris", "sonar", "waves") for kernel in KERNELS),
        *(lda(data) for data in ("iris", "glass", "sonar")),
        *(
            density(estimator, *problem)
            for estimator in ("ise", "cdf")
            for problem in [("glass", 1, 0.05), ("sonar", 1, 0.08), ("sonar", 2, 0.08)]
        ),
    ]
    (HERE / "methods.json").write_text("[\n" + ",\n".join(map(json.dumps, cases)) + "\n]\n")
