"""Intel's oneDAL through scikit-learn-intelex, on f32 data."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearnex.svm import SVC, SVR

from ..data import CACHE_MB, THREADS, TOLERANCE
from .job import Job, Outcome, serve

WARM_UP_ROWS = 200


def measure(job: Job) -> Outcome:
    data, problem = job.data, job.problem
    x, test = data.rows("train").astype(np.float32), data.rows("test").astype(np.float32)
    if job.dense:
        x, test = x.toarray(), test.toarray()
    y = data.labels("train").astype(np.float32)
    settings: dict[str, object] = {"C": problem.cost, "gamma": problem.gamma, "tol": TOLERANCE}
    if problem.degree:
        settings |= {"kernel": "poly", "coef0": 1, "degree": problem.degree}
    settings |= {"cache_size": CACHE_MB, "n_jobs": THREADS}

    def fit(x: Any, y: Any) -> Any:
        if problem.epsilon is None:
            return SVC(**settings).fit(x, y)
        return SVR(epsilon=problem.epsilon, **settings).fit(x, y)

    # The first calls load libraries and start threads.
    fit(x[:WARM_UP_ROWS], np.arange(WARM_UP_ROWS) % 3).predict(test[:WARM_UP_ROWS])
    fit_seconds, model = job.time(lambda: fit(x, y))
    # A model that holds a oneDAL estimator also predicts with it.
    if not hasattr(model, "_onedal_estimator"):
        raise SystemExit("scikit-learn-intelex fell back to scikit-learn's solver")
    predict_seconds, predictions = job.time(lambda: model.predict(test))
    coefficients = model.dual_coef_
    return Outcome(
        fit_seconds,
        predict_seconds,
        predictions,
        support=model.support_,
        coefficients=coefficients.toarray() if sparse.issparse(coefficients) else coefficients,
        classes=np.unique(y),
    )


if __name__ == "__main__":
    serve(measure)
