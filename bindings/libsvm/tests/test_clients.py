"""Unmodified clients, first on their own LIBSVM and then on ours, by each recipe in the guide."""

import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support import (
    HERE,
    INSTALLED,
    MERCER,
    OURS,
    PYPI,
    THEIRS,
    assert_alike,
    read,
    run,
    write,
    write_examples,
)

CLIENTS = HERE / "clients"
OLD, NEW = OURS[324].resolve(), OURS[337].resolve()
DEBIAN_PYTHON = [Path("/usr/bin/python3"), CLIENTS / "client.py", "svmutil"]
PYPI_PYTHON = [Path(sys.executable), CLIENTS / "client.py", "libsvm.svmutil"]
GRID = [sys.executable, "/usr/bin/svm-grid", "-log2c", "0,2,2", "-log2g", "-2,0,2", "-e", "1e-6"]
GRID += ["-gnuplot", "null", "-out", "null", "-svmtrain"]
LAUNCHER = [MERCER, "libsvm", "--"]

# LIBSVM saves eight digits, so a model that has all of these is one that our library wrote.
FINGERPRINT = "0.123456789012"


@pytest.fixture(autouse=True)
def data(in_an_empty_folder):
    write_examples()
    Path("train").write_text(read("train").replace("\n", f" 6:{FINGERPRINT}\n"))


def debian_programs(launcher, env):
    train = run(launcher, "/usr/bin/svm-train -q -e 1e-6 -b 1 -w3 2 train model", env=env)
    said = run(launcher, "/usr/bin/svm-predict -b 1 test model out", env=env)
    folds = run(launcher, "/usr/bin/svm-train -q -e 1e-6 -v 5 train", env=env)
    return train.stderr + said.stderr + said.stdout + read("out") + folds.stdout


def debian_python(launcher, env):
    return run(launcher, DEBIAN_PYTHON, env=env).stdout


def pypi_python(launcher, env):
    return run(launcher, PYPI_PYTHON, env=env).stdout


def perl(launcher, env):
    return run(launcher, "perl", CLIENTS / "client.pl", env=env).stderr


RECIPES = {
    "launcher": (LAUNCHER, {}),
    "audit": ([], {"LD_AUDIT": INSTALLED / "libsvm-audit.so"}),
    "path": ([], {"LD_LIBRARY_PATH": OLD.parent}),
    "preload": ([], {"LD_PRELOAD": OLD}),
    "new path": ([], {"LD_LIBRARY_PATH": NEW.parent}),
}
SERVED = {
    debian_programs: list(RECIPES),
    perl: list(RECIPES),
    debian_python: ["launcher", "audit", "path", "preload"],
    pypi_python: ["launcher", "audit"],
}


@pytest.mark.parametrize(("client", "recipe"), [(c, r) for c in SERVED for r in SERVED[c]])
def test_a_client_gets_the_same_results(client, recipe):
    expected = client([], {})
    assert FINGERPRINT not in read("model")
    assert_alike(client(*RECIPES[recipe]), expected)
    assert FINGERPRINT in read("model")


def test_pypis_library_can_be_replaced():
    expected = pypi_python([], {})
    shutil.copytree(PYPI, "libsvm")
    shutil.copy(NEW, Path("libsvm", THEIRS[337].name))
    assert_alike(pypi_python([], {"PYTHONPATH": Path.cwd()}), expected)
    assert FINGERPRINT in read("model")


def bound(function, log):
    """The libraries in which the loader found `function`, by its log of bindings."""
    text = "".join(path.read_text() for path in Path().glob(f"{log}.*"))
    return {Path(to).resolve() for to in re.findall(rf" to (\S+) .*symbol `{function}'", text)}


def test_e1071():
    run("Rscript", CLIENTS / "client.R")
    expected = read("out")
    traced = {"LD_PRELOAD": OLD, "LD_DEBUG": "bindings", "LD_DEBUG_OUTPUT": "trace"}
    run("Rscript", CLIENTS / "client.R", env=traced)
    assert_alike(read("out"), expected)
    assert bound("svm_train", "trace") == {OLD}


def test_e1071_completes_whatever_libsvm_does():
    scores = []
    for env in ({}, {"LD_PRELOAD": OLD}):
        done = run("Rscript", CLIENTS / "grid.R", env=env)
        lines = (line.split("\t") for line in read("out").splitlines())
        scores.append({name: float(score) for name, score in lines if score != "NA"})
    expected, found = scores
    assert "no margin" in done.stderr and "nu is infeasible" in done.stderr
    assert len(expected) > 300
    assert not expected.keys() - found.keys()
    excesses = []
    for name, error in expected.items():
        if re.search("one-classification|sigmoid", name):
            continue  # Those depend on scores of about 0, and on local optima.
        if "probability" in name:
            # The folds are from another generator, and with them LIBSVM's own error can double.
            excesses.append(found[name] - error)
        elif "nu-classification" in name:
            # Without a margin, LIBSVM's error is a matter of luck, and often far higher.
            assert found[name] < error + 0.1, name
        else:
            assert found[name] == pytest.approx(error, abs=0.015), name
    assert sum(excesses) / len(excesses) < 0.01


def test_grid_py():
    expected = run(GRID, "/usr/bin/svm-train train").stdout.splitlines()[-1]
    assert run(GRID, INSTALLED / "bin/svm-train", "train").stdout.splitlines()[-1] == expected
    write("log", "")
    audited = RECIPES["audit"][1] | {"MERCER_LIBSVM_LOG": "log"}
    assert run(GRID, "/usr/bin/svm-train train", env=audited).stdout.splitlines()[-1] == expected
    assert read("log").count(str(OLD)) == 4


@pytest.mark.parametrize("version", OURS)
def test_a_c_client_is_clean_under_valgrind(version):
    folder = OURS[version].parent
    flags = "-std=c99 -g -Wall -Wextra -Wpedantic -Werror -pthread"
    run("cc", flags, CLIENTS / "client.c", "-I", folder, "-L", folder, "-lsvm -lm -o client")
    run("c++ -fsyntax-only -Wall -Wextra -Werror -x c++", folder / "svm.h")
    run("localedef --inputfile=de_DE --charmap=UTF-8 ./de_DE.UTF-8")
    env = {"LD_LIBRARY_PATH": folder, "LOCPATH": Path.cwd(), "LC_ALL": "de_DE.UTF-8"}
    valgrind = "valgrind --quiet --error-exitcode=99 --leak-check=full --fair-sched=yes"
    assert "Total nSV" in run(valgrind, "./client", env=env).stdout


def test_the_launcher_tells_layouts_of_one_name_apart():
    Path("libsvm.so.3").symlink_to(THEIRS[337])
    code = "import ctypes; ctypes.CDLL('libsvm.so.3'); print(open('/proc/self/maps').read())"
    for folder, expected in (("nowhere", OLD), (Path.cwd(), NEW)):
        maps = run(LAUNCHER, [sys.executable, "-c", code], env={"LD_LIBRARY_PATH": folder}).stdout
        assert set(re.findall(r"\S*(?:libsvm\.so|clib\.)\S*", maps)) == {str(expected)}


WEIGHTS_FORK = """int libsvm_version = 320; class QMatrix;
struct Solver { struct SolutionInfo; void Solve(SOLVE); }; void Solver::Solve(SOLVE) {}
""".replace(
    "SOLVE",
    "int, const QMatrix&, const double*, const signed char*, double*, const double*, double, "
    "SolutionInfo*, int",
)
DENSE_FORK = """int libsvm_version = 320; struct svm_node; struct svm_parameter;
struct Kernel { Kernel(int, svm_node*, const svm_parameter&); };
Kernel::Kernel(int, svm_node*, const svm_parameter&) {}
"""


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("int libsvm_version = 316;", "its version is 316"),
        ("", "no libsvm_version"),
        (WEIGHTS_FORK, "instance weights"),
        (DENSE_FORK, "dense rows"),
    ],
    ids=["old", "unnumbered", "weights", "dense"],
)
def test_the_launcher_never_guesses(source, cause):
    write("fake.cpp", source + 'extern "C" void svm_train() {}')
    run("c++ -shared -fPIC fake.cpp -o libsvm.so.3")
    done = run(LAUNCHER, "/usr/bin/svm-train train", env={"LD_LIBRARY_PATH": "."}, status=1)
    assert cause in done.stderr
    assert not Path("train.model").exists()


def test_the_launcher_stands_for_its_command():
    done = run(LAUNCHER, ["sh", "-c", "cat; exit 7"], input="text", status=7)
    assert done.stdout == "text"
    assert "did not run on Mercer" in done.stderr
    assert "No such file" in run(LAUNCHER, "./nothing", status=1).stderr
    script = "trap 'exit 9' TERM; sleep 0.2; echo ready; while :; do sleep 0.05; done"
    with subprocess.Popen([*LAUNCHER, "sh", "-c", script], stdout=subprocess.PIPE) as launcher:
        launcher.stdout.readline()
        launcher.send_signal(signal.SIGTERM)
        assert launcher.wait(10) == 9
