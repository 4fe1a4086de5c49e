"""LIBLINEAR with `-B 1`. `train` is timed on rows that are already in its own form.

It is timed twice: at its defaults, and with the solver and the loosest tolerance that bring its
primal objective near its own optimum soonest.
"""

import json
import multiprocessing
import sys
from dataclasses import dataclass
from math import inf
from pathlib import Path
from time import perf_counter

import numpy as np
from liblinear.liblinear import liblinear, parameter, problem, toPyModel

from ..data import DataSet
from ..measure import best_of

LIMIT_SECONDS = 20.0
NEAR = 1e-4
TOLERANCES = (3, 2, 1, 0.5, 0.3, 0.2, 0.1, 0.05, 0.03, 0.02, 0.01, 0.005, 2e-3, 1e-3, 3e-4, 1e-4)
# By whether the hinge is squared: its solvers, the default first; and how to find the optimum.
SOLVERS = {False: (3,), True: (1, 2)}
TIGHT = {False: "-s 3 -e 0.0001", True: "-s 2 -e 0.000001"}


@dataclass(frozen=True)
class Trial:
    """It has no objective if it met the time limit."""

    seconds: float = LIMIT_SECONDS
    objective: float = inf


class Contestant:
    def __init__(self, data: DataSet, squared: bool) -> None:
        self.x, self.y, self.squared = data.rows("train"), data.labels("train"), squared
        self.rows = problem(self.y, self.x, bias=1)
        # `l2-svc` has half of C where LIBLINEAR has C.
        self.cost = 0.5 if squared else 1.0

    def _train(self, flags: str) -> Trial:
        parameters = parameter(f"-q -c {self.cost} {flags}")
        liblinear.set_print_string_function(parameters.print_func)
        start = perf_counter()
        model = toPyModel(liblinear.train(self.rows, parameters))
        seconds, labels = perf_counter() - start, model.get_labels()
        positives = np.array(labels if len(labels) > 2 else labels[:1])
        w = np.ctypeslib.as_array(model.w, (self.x.shape[1] + 1, len(positives)))
        signs = np.where(self.y[:, None] == positives, 1, -1)
        hinges = (1 - signs * (self.x @ w[:-1] + w[-1])).clip(0)
        return Trial(seconds, (w**2).sum() / 2 + self.cost * (hinges ** (1 + self.squared)).sum())

    def train(self, flags: str) -> Trial:
        """In a forked process, as only that can be stopped."""
        receiver, sender = multiprocessing.Pipe(duplex=False)
        fork = multiprocessing.get_context("fork")
        child = fork.Process(target=lambda: sender.send(self._train(flags)))
        child.start()
        trial: Trial = receiver.recv() if receiver.poll(LIMIT_SECONDS) else Trial()
        child.kill()
        child.join()
        return trial

    def time(self, flags: str, repeats: int) -> float:
        return best_of(repeats, lambda: self.train(flags).seconds)

    def loosest(self, solver: int, optimum: float, rival_seconds: float) -> str | None:
        """The flags with which a solver comes near the optimum, unless it is too slow for that."""
        # The primal solver's tolerance is a share of its first gradient.
        for tolerance in (each for each in TOLERANCES if solver != 2 or each < 1):
            flags = f"-s {solver} -e {tolerance}"
            trial = self.train(flags)
            if trial.objective <= (1 + NEAR) * optimum:
                return flags
            if trial.seconds >= min(LIMIT_SECONDS, 2 * rival_seconds):
                break
        return None


def main(name: str, folder: str, loss: str, ceiling: str, repeats: str) -> None:
    """The optimum is known to be at most `ceiling`."""
    contestant = Contestant(DataSet(name, Path(folder)), squared=loss == "l2-svc")
    solvers = SOLVERS[contestant.squared]
    optimum = min(float(ceiling), contestant.train(TIGHT[contestant.squared]).objective)
    best, note = LIMIT_SECONDS, "never gets there"
    for solver in reversed(solvers):
        if flags := contestant.loosest(solver, optimum, best):
            best, note = min((best, note), (contestant.time(flags, int(repeats)), flags))
    default = contestant.time(f"-s {solvers[0]}", int(repeats))
    print(json.dumps({"fit_seconds": best, "default_seconds": default, "note": note}))


if __name__ == "__main__":
    main(*sys.argv[1:])
