"""One run of the benchmark: what the user chose, and every measurement taken so far."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from math import inf
from pathlib import Path
from typing import Any

from . import mercer, optimality, peers
from .data import THREADS, DataSet, Problem
from .measure import MeasurementError, Result, watched

ABSENT = Result()


@dataclass(frozen=True)
class Subject:
    """What a measurement is of."""

    program: str
    data: str
    settings: str


@dataclass
class Bench:
    """Suites measure through this. A program that the user left out gives `ABSENT`."""

    program: Path | None
    peers: Sequence[str]
    chosen_sets: Sequence[str] | None
    folder: Path
    public: Path | None
    repeats: int
    scratch: Path
    saved: Path
    about: dict[str, str] = field(default_factory=dict)
    results: dict[Subject, Result] = field(default_factory=dict)
    left_out: set[str] = field(default_factory=set)

    def sets(self, names: Iterable[str]) -> Iterator[DataSet]:
        """Those of a suite's sets that the user chose and that can be had, built if need be."""
        for name in names:
            if self.chosen_sets is None or name in self.chosen_sets:
                data = DataSet(name, self.folder)
                if data.prepare(self.public):
                    yield data
                else:
                    self.left_out.add(name)

    def record(
        self, subject: Subject, measure: Callable[[], Result], cores: int = THREADS
    ) -> Result:
        """Measure a subject that needs so many `cores`, once however many suites ask for it."""
        if subject not in self.results:
            print(f"{subject.data}: {subject.program} {subject.settings}", file=sys.stderr)
            try:
                self.results[subject] = watched(measure, cores)
            except MeasurementError as error:
                print(f"  failed: {error}", file=sys.stderr)
                self.results[subject] = Result(error=str(error))
            about = {"about": self.about, "results": self.raw()}
            self.saved.write_text(json.dumps(about, indent=1) + "\n")
        return self.results[subject]

    def raw(self) -> list[dict[str, Any]]:
        return [asdict(subject) | asdict(result) for subject, result in self.results.items()]

    def reuse_peers(self, raw: Iterable[Mapping[str, Any]]) -> None:
        """Take what the chosen peers measured in an earlier run as measured."""
        titles = [peers.TITLES.get(name) for name in self.peers]
        for row in map(dict, raw):
            subject = Subject(*(row.pop(key.name) for key in fields(Subject)))
            if subject.program in titles and row["error"] is None:
                self.results[subject] = Result(**row)

    def mercer(self, data: DataSet, options: Sequence[str], threads: int = THREADS) -> Result:
        if (program := self.program) is None:
            return ABSENT
        model = self._model_path(data, options, threads)
        return self.record(
            Subject("Mercer", data.name, mercer.settings_for(options, threads)),
            lambda: mercer.measure(program, data, options, model, threads, self.repeats),
        )

    def model(self, data: DataSet, options: Sequence[str]) -> Path | None:
        """The model of Mercer's timed fit, if there is one."""
        is_fitted = self.mercer(data, options).fit_seconds is not None
        return self._model_path(data, options, THREADS) if is_fitted else None

    def _model_path(self, data: DataSet, options: Sequence[str], threads: int) -> Path:
        return self.scratch / f"{data.name}{hash((*options, threads))}.model"

    def study(
        self, task: str, data: DataSet, problem: Problem, measure: Callable[[Path, Path], Result]
    ) -> Result:
        """A further measurement of Mercer, given the program and its model for `problem`."""
        program, model = self.program, self.model(data, mercer.options_for(problem))
        if program is None or model is None:
            return ABSENT
        subject = Subject("Mercer", data.name, f"{task}: {problem}")
        return self.record(subject, lambda: measure(program, model))

    def check(self, data: DataSet, problem: Problem) -> Result:
        """The KKT violation of Mercer's model, by a checker that shares no code with it."""

        def measure(program: Path, model: Path) -> Result:
            return Result(kkt_violation=optimality.kkt_violation(program, model, data, problem))

        return self.study("check", data, problem, measure)

    def libsvm(self, data: DataSet, problem: Problem, probabilities: bool = False) -> Result:
        # Only the log loss of a fit with probabilities is shown, so once is enough.
        settings, repeats = (
            (f"{problem}, -b 1", 1) if probabilities else (str(problem), self.repeats)
        )
        return self.peer(
            "libsvm",
            data,
            settings,
            lambda: peers.libsvm(data, problem, repeats, probabilities),
        )

    def liblinear(self, data: DataSet, machine: str, ceiling: float | None) -> Result:
        return self.peer(
            "liblinear",
            data,
            machine,
            lambda: peers.liblinear(data, machine, ceiling or inf, self.repeats),
        )

    def onedal(self, data: DataSet, problem: Problem) -> Result:
        return self.peer(
            "onedal", data, str(problem), lambda: peers.onedal(data, problem, self.repeats)
        )

    def kernlab(self, data: DataSet, problem: Problem, machine: str) -> Result:
        settings = f"{problem}, {machine}"
        return self.peer(
            "kernlab", data, settings, lambda: peers.kernlab(data, problem, self.repeats, machine)
        )

    def kernel_pca(self, data: DataSet, gamma: float, components: int, solver: str) -> Result:
        return self.peer(
            "sklearn",
            data,
            f"{components} components, gamma {gamma}, {solver}",
            lambda: peers.kernel_pca(data, gamma, components, solver, self.repeats),
        )

    def peer(
        self, name: str, data: DataSet, settings: str, measure: Callable[[], Result]
    ) -> Result:
        if name not in self.peers:
            return ABSENT
        return self.record(Subject(peers.TITLES[name], data.name, settings), measure)
