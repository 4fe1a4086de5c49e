"""scikit-learn's kernel PCA. Usage: FOLDER SET GAMMA COMPONENTS SOLVER REPEATS"""

import json
import sys
from pathlib import Path

from sklearn.decomposition import KernelPCA

from ..data import DataSet, Problem
from .job import Job


def main(folder: str, name: str, gamma: str, components: str, solver: str, repeats: str) -> None:
    job = Job(DataSet(name, Path(folder)), Problem(0, float(gamma)), int(repeats))
    x = job.data.rows("train").toarray()
    pca = KernelPCA(
        int(components), kernel="rbf", gamma=job.problem.gamma, eigen_solver=solver, random_state=0
    )
    seconds, model = job.time(lambda: pca.fit(x))
    print(json.dumps({"fit_seconds": seconds, "dual_objective": model.eigenvalues_.sum()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
