"""Rewrites cases.json: the optima that CVXPY and Clarabel find for the primal problems."""

import json
from pathlib import Path

import cvxpy as cp
import numpy as np
from sklearn.datasets import load_svmlight_files
from sklearn.metrics.pairwise import rbf_kernel

HERE = Path(__file__).parent
ALL_IN_ONE = ("crammer-singer", "weston-watkins", "lee-lin-wahba")
MACHINES = {"iris": ALL_IN_ONE, "glass": ALL_IN_ONE, "sonar": ("c-svc", "l2-svc")}
# C, gamma, and the weights of the first classes.
SETTINGS = ((1.0, 0.5, ()), (100.0, 0.25, ()), (4.0, 1.0, (3.0, 0.25)))


def losses(machine: str, f: cp.Expression, own: np.ndarray) -> cp.Expression:
    """Each row's loss, given its scores and its class as a row of indicators."""
    if machine not in ALL_IN_ONE:
        hinges = cp.pos(1 - cp.multiply(own[:, 1] - own[:, 0], f[:, 0]))
        return hinges if machine == "c-svc" else cp.square(hinges) / 2
    if machine == "lee-lin-wahba":
        shortfalls = 1 / (own.shape[1] - 1) + f
    else:
        shortfalls = 1 + f - cp.sum(cp.multiply(own, f), axis=1, keepdims=True)
    hinges = cp.pos(cp.multiply(1 - own, shortfalls))
    return cp.max(hinges, axis=1) if machine == "crammer-singer" else cp.sum(hinges, axis=1)


def solve(data: str, machine: str, cost: float, gamma: float, weights: tuple[float, ...]) -> dict:
    """One case, in explicit features whose products are the kernel's values."""
    x, y, test, _ = load_svmlight_files([HERE / f"{data}.train", HERE / f"{data}.test"])
    labels = np.unique(y)
    own = (y[:, None] == labels).astype(float)
    costs = cost * own @ np.r_[weights, np.ones(len(labels) - len(weights))]
    values, vectors = np.linalg.eigh(rbf_kernel(x, gamma=gamma))
    kept = values > 1e-12 * values[-1]
    projection = vectors[:, kept] / np.sqrt(values[kept])

    w = cp.Variable((kept.sum(), len(labels) if machine in ALL_IN_ONE else 1))
    offset = 0 if machine in ALL_IN_ONE else cp.Variable()
    f, test_f = (rbf_kernel(rows, x, gamma=gamma) @ projection @ w + offset for rows in (x, test))
    problem = cp.Problem(
        cp.Minimize(cp.sum_squares(w) / 2 + costs @ losses(machine, f, own)),
        [cp.sum(w, axis=1) == 0] if machine == "lee-lin-wahba" else [],
    )
    problem.solve(cp.CLARABEL, tol_gap_abs=1e-10, tol_gap_rel=1e-10, tol_feas=1e-10)
    assert problem.status == cp.OPTIMAL, problem.status
    return {
        "data": data,
        "machine": machine,
        "C": cost,
        "gamma": gamma,
        "class_weights": {f"{labels[at]:g}": weight for at, weight in enumerate(weights)},
        "objective": float(f"{problem.value:.9g}"),
        "test_scores": test_f.value.round(6).tolist(),
    }


if __name__ == "__main__":
    cases = [
        json.dumps(solve(data, machine, *setting))
        for data, machines in MACHINES.items()
        for machine in machines
        for setting in SETTINGS
    ]
    (HERE / "cases.json").write_text("[\n" + ",\n".join(cases) + "\n]\n")
