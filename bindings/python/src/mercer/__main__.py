"""`python -m mercer`: runs a script or a module with scikit-learn patched."""

import runpy
import sys
from argparse import REMAINDER, ArgumentParser
from pathlib import Path

from mercer import __version__, patch_sklearn


def _main() -> None:
    parser = ArgumentParser(
        prog="python -m mercer",
        usage="%(prog)s [-m] SCRIPT [ARGUMENT ...]",
        description="Runs a script with Mercer's kernel SVMs in the place of scikit-learn's.",
    )
    parser.add_argument("--version", action="version", version=f"mercer {__version__}")
    parser.add_argument("-m", action="store_true", help="SCRIPT is a module, as for python -m")
    parser.add_argument("command", nargs=REMAINDER, metavar="SCRIPT", help="and its arguments")
    arguments = parser.parse_args()
    if not arguments.command:
        parser.error("name a script to run")
    sys.argv[:] = arguments.command
    script = sys.argv[0]

    patch_sklearn()
    if arguments.m:
        runpy.run_module(script, run_name="__main__", alter_sys=True)
        return
    if not Path(script).exists():
        parser.error(f"there is no file {script}")
    # Python puts a script's folder first on the path, where it has now put the current one.
    if not (sys.flags.isolated or getattr(sys.flags, "safe_path", False)):
        sys.path[0] = str(Path(script).resolve().parent)
    runpy.run_path(script, run_name="__main__")


if __name__ == "__main__":
    _main()
