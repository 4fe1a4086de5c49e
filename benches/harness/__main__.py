"""The command line: runs the chosen suites, prints Markdown, and saves the raw figures."""

import json
import shutil
import sys
import tempfile
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path

from . import chart, machine, peers
from .bench import Bench
from .data import CACHE_MB, THREADS, TOLERANCE
from .measure import REPEAT_UNDER_SECONDS
from .suites import Suite, discover

TARGET = Path(__file__).resolve().parents[2] / "target"


def _names_among(known: Collection[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        names = text.split(",")
        if unknown := [name for name in names if name not in known]:
            raise ArgumentTypeError(f"{unknown[0]!r} is not one of {', '.join(known)}")
        return names

    return parse


def _arguments(suites: Mapping[str, Suite]) -> Namespace:
    usual = [name for name, suite in suites.items() if suite.by_default]
    sets = dict.fromkeys(name for suite in suites.values() for name in suite.sets)
    parser = ArgumentParser(prog="benches/run", description="Time Mercer beside its peers.")
    add = parser.add_argument
    add("--suite", action="append", choices=suites, help=f"repeatable ({', '.join(usual)})")
    add("--sets", type=_names_among(sets), metavar="A,B", help=f"among {', '.join(sets)} (all)")
    add(
        "--peers",
        type=_names_among([*peers.TITLES, "none"]),
        default=list(peers.TITLES),
        metavar="A,B",
        help=f"among {', '.join(peers.TITLES)}, or none (all)",
    )
    add("--repeats", type=int, default=3, metavar="N", help="timings of each short run (3)")
    add("--public", type=Path, metavar="DIR", help="holds a9a.train and a9a.test, plain or .xz")
    for flag, metavar, default, purpose in (
        ("--data", "DIR", "bench/data", "where the sets are built"),
        ("--json", "FILE", "bench/results.json", "for the raw figures"),
        ("--mercer", "PATH", "release/mercer", "the program"),
    ):
        note = f"{purpose} (target/{default})"
        add(flag, type=Path, default=TARGET / default, metavar=metavar, help=note)
    add(
        "--reuse-peers", type=Path, metavar="FILE", help="take their figures from an earlier --json"
    )
    add("--peers-only", action="store_true", help="leave Mercer out")

    arguments = parser.parse_args()
    arguments.suite = list(dict.fromkeys(arguments.suite or usual))
    arguments.mercer = None if arguments.peers_only else arguments.mercer.absolute()
    if arguments.mercer and not shutil.which(arguments.mercer):
        parser.error(f"{arguments.mercer} is not a program: run `cargo build --release`")
    if arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    if arguments.public and not arguments.public.is_dir():
        parser.error(f"--public: {arguments.public} is not a folder")
    for name in arguments.sets or ():
        if not any(name in suites[chosen].sets for chosen in arguments.suite):
            parser.error(f"--sets: {name} is in none of the suites {', '.join(arguments.suite)}")
    return arguments


def _notes(bench: Bench) -> Iterator[str]:
    for name in sorted(bench.left_out):
        if name == "sentences":
            yield f"{name} is left out, as the model that embeds them could not be downloaded."
        else:
            yield f"{name} is left out: give `--public` a folder with {name}.train and {name}.test."
    for subject, result in bench.results.items():
        who = f"{subject.program} on {subject.data} (`{subject.settings}`)"
        if result.error is not None:
            yield f"{who} FAILED: {result.error}"
        if result.converged is False:
            yield f"{who} DID NOT CONVERGE, so its ratios do not count."
        yield from (f"{who} warned: {warning}" for warning in result.warnings)


def main(scratch: Path) -> int:
    suites = discover()
    arguments = _arguments(suites)
    bench = Bench(
        program=arguments.mercer,
        peers=arguments.peers,
        chosen_sets=arguments.sets,
        folder=arguments.data,
        public=arguments.public,
        repeats=arguments.repeats,
        scratch=scratch,
        saved=arguments.json,
    )
    bench.about = machine.describe(bench) | {
        "Settings": f"RBF kernel, tolerance {TOLERANCE}, {CACHE_MB} MB cache, {THREADS} threads",
        "Timing": f"data already in memory; the best of {bench.repeats}, "
        f"or one run if it takes over {REPEAT_UNDER_SECONDS:g} s",
    }
    if arguments.reuse_peers:
        bench.reuse_peers(json.loads(arguments.reuse_peers.read_text())["results"])
        bench.about["Peers"] = f"{len(bench.results)} of their results are from an earlier run"
    print("# Benchmark\n", *(f"- {key}: {value}" for key, value in bench.about.items()), sep="\n")
    arguments.json.parent.mkdir(parents=True, exist_ok=True)
    for suite in map(suites.__getitem__, arguments.suite):
        if sets := list(bench.sets(suite.sets)):
            print(f"\n## {suite.title}", *suite.run(bench, sets), sep="\n\n", flush=True)
    print(f"The raw figures are in {arguments.json}", file=sys.stderr)
    if drawing := chart.draw(bench.raw()):
        arguments.json.with_suffix(".svg").write_text(drawing)
    if notes := [f"- {note}" for note in _notes(bench)]:
        print("\n## Notes\n", *notes, sep="\n")
    return any(r.error is not None or r.converged is False for r in bench.results.values())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(main(Path(folder)))
