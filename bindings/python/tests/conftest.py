import numpy as np
import pytest
from sklearn.datasets import load_iris


@pytest.fixture
def iris():
    return load_iris(return_X_y=True)


@pytest.fixture
def rng():
    return np.random.default_rng(0)
