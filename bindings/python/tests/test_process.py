"""Living in a Python process: signals, the GIL, output, and limits on threads."""

import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import mercer
from mercer.svm import SVC, SVR

rng = np.random.default_rng(0)
# Fitting this noise takes minutes.
X, y = rng.normal(size=(60_000, 40)), rng.integers(2, size=60_000)


@contextmanager
def interrupted(after):
    """Sends Ctrl-C from another thread, which could not run if the GIL were held."""
    sent = []

    def send():
        sent.append(time.perf_counter())
        signal.raise_signal(signal.SIGINT)

    # A shell starts background jobs with the signal ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(after, send)
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            yield
        assert time.perf_counter() - sent[0] < 0.5
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, before)


def slow_prediction():
    fitted = SVR().fit(X[:4000], y[:4000] * 1.0)
    many = np.tile(X.astype(np.float32), (40, 1))
    return lambda: fitted.predict(many)


CALLS = {
    "fit": lambda: lambda: SVC(C=100).fit(X, y),
    "predict": slow_prediction,
    "tune": lambda: lambda: mercer.tune(mercer.KernelClassifier(), X, y),
    "cross_validate": lambda: lambda: mercer.cross_validate(mercer.KernelClassifier(), X, y),
    "callback": lambda: lambda: SVC(kernel=mercer.Kernel.over_rows(np.inner)).fit(X, y),
}


@pytest.mark.parametrize("call", CALLS)
def test_ctrl_c(call, iris):
    run = CALLS[call]()
    with interrupted(after=0.5):
        run()
    assert SVC().fit(*iris).score(*iris) > 0.95


def test_verbose_shows_progress_and_silence_is_the_default(capfd, iris):
    SVC().fit(*iris)
    assert capfd.readouterr() == ("", "")
    SVC(verbose=True).fit(*iris)
    assert capfd.readouterr().out.startswith("[SVC] Converged in ")
    with interrupted(after=0.8):
        SVC(verbose=True).fit(X, y)
    assert "KKT violation" in capfd.readouterr().out


def test_a_model_may_be_freed_after_cffi_has_closed_the_library():
    script = (
        "from mercer import _library, svm\n"
        "fitted = svm.SVC().fit([[0], [1]], [0, 1])\n"
        "_library.ffi.dlclose(_library.lib)\n"
        "del fitted\n"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


lists_threads = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has /proc/self/task")


def most_threads(estimator):
    """The most that work on a fit at once, with the calling thread."""
    counts, is_done = [], threading.Event()

    def watch():
        while not is_done.wait(0.005):
            names = []
            for path in Path("/proc/self/task").glob("*/comm"):
                try:
                    names.append(path.read_text())
                except OSError:
                    continue
            counts.append(1 + names.count("mercer-worker\n"))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        estimator.fit(X[:4000], y[:4000])
    finally:
        is_done.set()
        watcher.join()
    return max(counts)


def test_threadpoolctl_finds_the_library():
    assert "mercer" in [library["internal_api"] for library in threadpool_info()]


@lists_threads
def test_threadpoolctl_limits_the_threads():
    unlimited = most_threads(SVC())
    with threadpool_limits(3):
        assert most_threads(SVC()) == 3
        with threadpool_limits(1, user_api="openmp"):
            assert most_threads(SVC()) == 1
            assert most_threads(mercer.KernelClassifier(n_jobs=2)) == 2
        assert most_threads(mercer.KernelClassifier(n_jobs=-2)) == 2
    assert most_threads(SVC()) == unlimited


@lists_threads
def test_omp_num_threads_limits_the_threads(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert most_threads(SVC()) == most_threads(mercer.KernelClassifier(n_jobs=-1)) == 1
