"""Strings as data, and the kernels of histograms beside scikit-learn's."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn.svm
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.gaussian_process.kernels import Matern
from sklearn.metrics import pairwise
from sklearn.model_selection import cross_val_score

import mercer
from mercer import Kernel, KernelClassifier

RANDOM = np.random.default_rng(0)
LABELS = np.arange(80) % 2
SEQUENCES = [
    "".join(RANDOM.choice(list("ACGT"), 30)) + ("GATTACAGAT" if label else "") for label in LABELS
]
COUNTS = RANDOM.poisson(0.8, (40, 30)).astype(float)
SUMS = COUNTS.sum(axis=1)
SPECTRUM = "normalized(spectrum(length=4))"


@pytest.mark.parametrize(
    ("kernel", "expected"),
    [
        (Kernel("chi2", gamma=0.3), pairwise.chi2_kernel(COUNTS, gamma=0.3)),
        (
            Kernel("additive_chi2"),
            (pairwise.additive_chi2_kernel(COUNTS) + SUMS + SUMS[:, None]) / 2,
        ),
        (Kernel("cosine"), pairwise.cosine_similarity(COUNTS)),
        *(
            (Kernel("matern", gamma=0.25, nu=nu), Matern(4, nu=nu)(COUNTS))
            for nu in (0.5, 1.5, 2.5)
        ),
    ],
    ids=lambda value: str(value) if isinstance(value, Kernel) else "",
)
def test_a_kernel_is_scikit_learns(kernel, expected):
    assert_allclose(kernel(COUNTS), expected, rtol=1e-12)
    assert_allclose(kernel(sparse.csr_array(COUNTS)), expected, rtol=1e-12)
    assert kernel.check(COUNTS).valid


def test_tanimoto_is_jaccards_index():
    expected = 1 - pairwise.pairwise_distances(COUNTS > 0, metric="jaccard")
    assert_allclose(Kernel("tanimoto")(COUNTS > 0), expected, atol=1e-14)


def test_a_spectrum_is_the_linear_kernel_of_counts():
    counter = CountVectorizer(analyzer="char", ngram_range=(3, 3), lowercase=False)
    counts = counter.fit_transform(SEQUENCES)
    kernel = Kernel("spectrum", length=3)
    assert_array_equal(kernel(SEQUENCES), (counts @ counts.T).toarray())
    theirs = sklearn.svm.SVC(kernel="linear", tol=1e-8).fit(counts, LABELS)
    ours = mercer.svm.SVC(kernel=kernel, tol=1e-8).fit(SEQUENCES, LABELS)
    assert_allclose(ours.decision_function(SEQUENCES), theirs.decision_function(counts), atol=1e-4)
    assert Kernel("spectrum", length=1, ignore_case=True)(["äÄ"]) == 4


@pytest.mark.parametrize("form", [list, np.array, pd.Series, pl.Series])
def test_a_model_holds_its_strings(form, tmp_path):
    model = KernelClassifier(kernel=SPECTRUM).fit(form(SEQUENCES), LABELS)
    assert model.support_strings_ == [SEQUENCES[row] for row in model.support_]
    model.save(tmp_path / "model")
    for copy in (mercer.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(copy.decision_function(SEQUENCES), model.decision_function(SEQUENCES))


def test_searches_take_strings():
    assert cross_val_score(KernelClassifier(kernel=SPECTRUM), SEQUENCES, LABELS).mean() > 0.9
    grid = {"kernel": [SPECTRUM, "normalized(mismatch)"]}
    assert mercer.tune(KernelClassifier(), SEQUENCES, LABELS, param_grid=grid).best_score > 0.9


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_strings_stand_beside_other_columns(frame, tmp_path):
    table = frame({"lab": ["a", "b"] * 40, "seq": SEQUENCES, "depth": RANDOM.normal(size=80)})
    model = KernelClassifier(kernel=f"{SPECTRUM} + rbf", strings="seq").fit(table, LABELS)
    model.save(tmp_path / "model")
    scores = mercer.load(tmp_path / "model").decision_function(table[["depth", "seq", "lab"]])
    assert_array_equal(scores, model.decision_function(table))
    with pytest.raises(ValueError, match="2 columns of text"):
        KernelClassifier(kernel=SPECTRUM).fit(table, LABELS)
    with pytest.raises(ValueError, match="no column 'seq'"):
        model.predict(table[["depth", "lab"]])


def test_mistakes_are_named():
    with pytest.raises(ValueError, match="does not see them"):
        KernelClassifier().fit(SEQUENCES, LABELS)
    with pytest.raises(ValueError, match="sample 1 is None"):
        Kernel("spectrum")(["a", None])
    with pytest.raises(ValueError, match="single string"):
        Kernel("spectrum")("ACGT")
    with pytest.raises(ValueError, match="row 1, column 0"):
        Kernel("chi2")([[1, 2], [-1, 0]])
