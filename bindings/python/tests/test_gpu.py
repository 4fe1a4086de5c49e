"""The parameter `device`, on Mesa's software device."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_iris

import mercer

X, y = load_iris(return_X_y=True)


def fitted_on_gpu():
    with pytest.warns(UserWarning, match="a software device"):
        return mercer.KernelClassifier(device="gpu").fit(X, y)


def test_the_gpu_finds_the_processors_optimum():
    gpu, cpu = fitted_on_gpu(), mercer.KernelClassifier().fit(X, y)
    assert gpu.report_.dual_objective == pytest.approx(cpu.report_.dual_objective, rel=1e-5)
    np.testing.assert_array_equal(gpu.predict(X), cpu.predict(X))


def test_prediction_follows_the_parameter(monkeypatch, tmp_path):
    fitted = fitted_on_gpu()
    labels, copy = fitted.predict(X), pickle.loads(pickle.dumps(fitted))
    fitted.save(tmp_path / "model")
    monkeypatch.setenv("VK_ICD_FILENAMES", "/dev/null")
    np.testing.assert_array_equal(mercer.load(tmp_path / "model").predict(X), labels)
    with pytest.raises(mercer.MercerError, match="no GPU was found"):
        copy.predict(X)
    np.testing.assert_array_equal(copy.set_params(device="cpu").predict(X), labels)


def test_no_thread_of_the_drivers_outlives_a_call():
    before = set(Path("/proc/self/task").iterdir())
    fitted_on_gpu().predict(X)
    assert set(Path("/proc/self/task").iterdir()) <= before
