"""scikit-learn's SVC on its χ² kernel's Gram matrix. Usage: FOLDER SET C GAMMA CACHE_MB"""

import json
import sys
from pathlib import Path

from sklearn.metrics.pairwise import chi2_kernel
from sklearn.svm import SVC

from ..data import TOLERANCE, DataSet, Problem
from .job import Job


def main(folder: str, name: str, cost: str, gamma: str, cache_mb: str) -> None:
    data, problem = DataSet(name, Path(folder)), Problem(float(cost), float(gamma))
    x, y = data.rows("train").toarray(), data.labels("train")
    svc = SVC(C=problem.cost, kernel="precomputed", tol=TOLERANCE, cache_size=int(cache_mb))
    seconds, model = Job(data, problem, 1).time(
        lambda: svc.fit(chi2_kernel(x, gamma=problem.gamma), y)
    )
    across = chi2_kernel(data.rows("test").toarray(), x, gamma=problem.gamma)
    accuracy = model.score(across, data.labels("test"))
    print(json.dumps({"fit_seconds": seconds, "accuracy": accuracy}))


if __name__ == "__main__":
    main(*sys.argv[1:])
