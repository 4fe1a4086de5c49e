import pickle
import subprocess
import sys

import pytest
import sklearn.svm

import mercer

FIVE = {"SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM"}


def replaced():
    kinds = {name: getattr(sklearn.svm, name) for name in sklearn.svm.__all__}
    return {name for name, kind in kinds.items() if kind.__module__ == "mercer.svm"}


@pytest.fixture
def patched():
    mercer.patch_sklearn()
    yield
    mercer.unpatch_sklearn()


def test_patching_twice_is_undone_at_once(patched):
    mercer.patch_sklearn()
    assert replaced() == FIVE
    mercer.unpatch_sklearn()
    assert replaced() == set()


def test_estimators_from_before_the_patch_still_pickle(iris, request):
    theirs = sklearn.svm.SVC().fit(*iris)
    request.getfixturevalue("patched")
    assert type(pickle.loads(pickle.dumps(theirs))) is type(theirs) is not sklearn.svm.SVC


def test_a_result_that_may_differ_is_not_given_in_silence(patched, iris):
    with pytest.warns(UserWarning, match="local optima"):
        sklearn.svm.SVC(kernel="sigmoid", gamma=1e-3).fit(*iris)


def python_m_mercer(*arguments, cwd):
    command = [sys.executable, "-m", "mercer", *arguments]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True)


@pytest.mark.parametrize("command", [["work/script.py"], ["-m", "work.script"]])
def test_running_a_script(command, tmp_path):
    (tmp_path / "work").mkdir()
    (tmp_path / "work/sibling.py").write_text("")
    (tmp_path / "work/script.py").write_text(
        "import sys\n"
        "from sklearn.svm import SVC\n"
        f"import {'work.' * (len(command) - 1)}sibling\n"
        "print(__name__, sys.argv[1:], SVC().fit([[0], [1]], [0, 1]).report_.converged)\n"
        "sys.exit(3)\n"
    )
    finished = python_m_mercer(*command, "-m", "--help", cwd=tmp_path)
    assert (finished.returncode, finished.stdout) == (3, "__main__ ['-m', '--help'] True\n")


def test_a_missing_script_is_named(tmp_path):
    finished = python_m_mercer("absent.py", cwd=tmp_path)
    assert finished.returncode == 2
    assert "there is no file absent.py" in finished.stderr
