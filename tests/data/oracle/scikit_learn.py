"""Rewrites scikit-learn.json: scikit-learn's scores for the four machines that cases.json lacks."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import load_svmlight_files
from sklearn.svm import SVR, NuSVC, NuSVR, OneClassSVM

HERE = Path(__file__).parent
MACHINES: dict[str, tuple[Any, dict[str, float]]] = {
    "nu-svc": (NuSVC, {"nu": 0.15, "gamma": 2.0}),
    "epsilon-svr": (SVR, {"C": 4.0, "epsilon": 0.2, "gamma": 0.5}),
    "nu-svr": (NuSVR, {"C": 2.0, "nu": 0.4, "gamma": 0.5}),
    "one-class": (OneClassSVM, {"nu": 0.3, "gamma": 0.5}),
}


def solve(data: str, machine: str, weighted: bool) -> dict[str, object]:
    """One case. Regression predicts the label, and weighted rows weigh 1, 2, 3, 1, 2, ..."""
    x, y, test, _ = load_svmlight_files([HERE / f"{data}.train", HERE / f"{data}.test"])
    estimator, options = MACHINES[machine]
    model = estimator(tol=1e-9, **options)
    if machine == "nu-svc":
        model.set_params(decision_function_shape="ovo")
    model.fit(x.toarray(), y, sample_weight=1.0 + np.arange(len(y)) % 3 if weighted else None)
    score = model.predict if machine.endswith("svr") else model.decision_function
    scores = score(test.toarray()).reshape(test.shape[0], -1)
    if scores.shape[1] > 1:
        # With more than two classes, scikit-learn's scores are positive for a pair's first.
        scores = -scores
    case = {"data": data, "machine": machine, "weighted": weighted, **options}
    return {**case, "test_scores": scores.round(5).tolist()}


if __name__ == "__main__":
    cases = [
        json.dumps(solve(data, machine, weighted))
        for data in ("iris", "glass", "sonar")
        for machine in MACHINES
        for weighted in (False, True)
    ]
    (HERE / "scikit-learn.json").write_text("[\n" + ",\n".join(cases) + "\n]\n")
