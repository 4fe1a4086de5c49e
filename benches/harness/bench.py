"""One run of the benchmark: what the user chose, and every measurement taken so far."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from . import mercer, peers
from .data import THREADS, DataSet, Problem
from .measure import MeasurementError, Result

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

    def record(self, subject: Subject, measure: Callable[[], Result]) -> Result:
        """Measure a subject once a run, however many suites ask for it."""
        if subject not in self.results:
            print(f"{subject.data}: {subject.program} {subject.settings}", file=sys.stderr)
            try:
                self.results[subject] = measure()
            except MeasurementError as error:
                print(f"  failed: {error}", file=sys.stderr)
                self.results[subject] = Result(error=str(error))
        return self.results[subject]

    def mercer(self, data: DataSet, options: Sequence[str], threads: int = THREADS) -> Result:
        if (program := self.program) is None:
            return ABSENT
        return self.record(
            Subject("Mercer", data.name, f"{' '.join(options)} --threads {threads}"),
            lambda: mercer.measure(program, data, options, threads, self.repeats),
        )

    def libsvm(self, data: DataSet, problem: Problem, probabilities: bool = False) -> Result:
        settings = f"{problem}, -b {probabilities:d}"
        return self._peer(
            "libsvm",
            data,
            settings,
            lambda: peers.libsvm(data, problem, self.repeats, probabilities),
        )

    def onedal(self, data: DataSet, problem: Problem) -> Result:
        return self._peer(
            "onedal", data, str(problem), lambda: peers.onedal(data, problem, self.repeats)
        )

    def kernlab(self, data: DataSet, problem: Problem, machine: str) -> Result:
        settings = f"{problem}, {machine}"
        return self._peer(
            "kernlab", data, settings, lambda: peers.kernlab(data, problem, self.repeats, machine)
        )

    def _peer(
        self, name: str, data: DataSet, settings: str, measure: Callable[[], Result]
    ) -> Result:
        if name not in self.peers:
            return ABSENT
        return self.record(Subject(peers.TITLES[name], data.name, settings), measure)
