"""Writes the data sets in LIBSVM's format, as NAME.train and NAME.test.

They come from Debian's r-cran-mlbench (UCI's letter, shuttle, satimage and dna),
dataset-fashion-mnist and fortunes. Those that Debian lacks come from a folder of the user's.
"""

import gzip
import lzma
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import rdata
from numpy.typing import NDArray
from scipy import sparse
from sklearn.datasets import load_breast_cancer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

MLBENCH = Path("/usr/lib/R/site-library/mlbench/data")
FASHION = Path("/usr/share/datasets/fashion-mnist")
FORTUNES = Path("/usr/share/games/fortunes")
TOPICS = "art computers cookie definitions men-women people politics science songs-poems work"
SENTENCE_MODEL = "Xenova/all-MiniLM-L6-v2"
SENTENCE_FILES = ("onnx/model.onnx", "tokenizer.json")

# The names under which a public set's two parts are distributed.
PUBLIC_ENDINGS = {"train": (".train", ""), "test": (".test", ".t")}

Array = NDArray[Any]
Rows = tuple[Array, Array]
Split = tuple[Rows, Rows]


class UnavailableError(Exception):
    """A set needs something that is not to be had."""


def _split(x: Array, y: Array, n_train: int) -> Split:
    return (x[:n_train], y[:n_train]), (x[n_train:], y[n_train:])


def _scaled(x: Array, y: Array, n_train: int) -> Split:
    """Split, with the training part's ranges mapped to [-1, 1]."""
    low, high = x[:n_train].min(0), x[:n_train].max(0)
    return _split(2 * (x - low) / np.where(high > low, high - low, 1) - 1, y, n_train)


def _mlbench(name: str, target: str) -> Rows:
    # The files declare no encoding, which rdata warns of.
    with warnings.catch_warnings(action="ignore"):
        frame = rdata.read_rda(MLBENCH / f"{name}.rda")[name]
    y = frame.pop(target).cat.codes.to_numpy() + 1
    return frame.astype(float).to_numpy(), y


def _letter_binary() -> Split:
    x, y = _mlbench("LetterRecognition", "lettr")
    return _scaled(x, np.where(y <= 13, 1, -1), 15_000)


def _images(prefix: str, rows: int) -> Rows:
    def read(name: str, header: int) -> Array:
        return np.frombuffer(gzip.decompress((FASHION / name).read_bytes()), np.uint8, -1, header)

    x = read(f"{prefix}-images-idx3-ubyte.gz", 16).reshape(-1, 784)[:rows] / 255
    return x, read(f"{prefix}-labels-idx1-ubyte.gz", 8)[:rows]


def _fashion(
    n_train: int, positive: Sequence[int] = (), transform: Callable[[Array], Array] = lambda x: x
) -> Split:
    """All ten classes, or the `positive` ones against the rest."""
    parts = _images("train", n_train), _images("t10k", 10_000)
    x, y = (np.concatenate(both) for both in zip(*parts, strict=True))
    return _split(transform(x), np.where(np.isin(y, positive), 1, -1) if positive else y, n_train)


def _embedded(x: Array) -> Array:
    """Unit vectors of 512 real numbers, from one random layer."""
    layer = np.random.default_rng(0).standard_normal((x.shape[1], 512))
    return np.asarray(normalize(np.tanh((x - x.mean(0)) @ layer / 8)))


def _standardised(x: Array) -> Array:
    training = x[:-10_000]
    return np.asarray((x - training.mean(0)) / training.std(0).clip(1e-3))


def _sentences() -> Split:
    """Quotations as all-MiniLM-L6-v2 embeds them, by the initial of their file."""
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    try:
        files = [hf_hub_download(SENTENCE_MODEL, name) for name in SENTENCE_FILES]
    except OSError as error:
        raise UnavailableError(f"{SENTENCE_MODEL} cannot be downloaded") from error
    network, tokenizer = onnxruntime.InferenceSession(files[0]), Tokenizer.from_file(files[1])
    tokenizer.no_padding()

    def embed(text: str) -> Array:
        ids = np.array([tokenizer.encode(text).ids[:48]])
        inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        return np.asarray(network.run(None, inputs)[0][0].mean(0))

    topics = sorted(path for path in FORTUNES.iterdir() if not path.suffix and path.is_file())
    texts, numbers = _quotations(topics)
    x, y = (
        normalize([embed(text) for text in texts]),
        np.array([topic.name < "n" for topic in topics]),
    )
    signs = np.where(y[numbers], 1, -1)
    return (x[:12_000], signs[:12_000]), (x[-3_000:], signs[-3_000:])


def _noisy(n_train: int) -> Split:
    """18 normal columns, and labels so noisy that half the rows are support vectors."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal((n_train + 20_000, 18))
    rule = x[:, 0] * x[:, 1] + np.sin(2 * x[:, 2]) + (x[:, 3] ** 2 - 1) / 2 + 0.7 * x[:, 4]
    rule += 0.3 * x[:, 5:10].sum(1) + rng.standard_normal(len(x))
    return _split(x, np.where(rule > 0, 1, -1), n_train)


def _quotations(topics: Sequence[Path]) -> tuple[Sequence[str], Array]:
    """The texts in some files, shuffled, and the number of each one's file."""
    quotations = [
        (text, number)
        for number, topic in enumerate(topics)
        for text in topic.read_text("utf-8", errors="replace").split("\n%\n")
        if text.strip()
    ]
    order = np.random.default_rng(0).permutation(len(quotations))
    texts, numbers = zip(*(quotations[i] for i in order), strict=True)
    return texts, np.array(numbers)


def _fortunes() -> Split:
    """Tf-idf of short quotations, labelled by the file that holds them."""
    texts, numbers = _quotations([FORTUNES / topic for topic in TOPICS.split()])
    return _split(TfidfVectorizer().fit_transform(texts), numbers + 1, 6_500)


def _friedman() -> Split:
    """Friedman's first regression problem (Annals of Statistics, 1991)."""
    rng = np.random.default_rng(0)
    x = rng.random((30_000, 10))
    y = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2
    y += 10 * x[:, 3] + 5 * x[:, 4] + rng.standard_normal(len(x))
    return _scaled(x, y, 20_000)


def _rare_events() -> Split:
    """About 30 of a million features a row, drawn by Zipf's law, and 2% of the rows positive."""
    rng = np.random.default_rng(0)
    rows, columns, draws = 25_000, 1_000_000, 32
    ranks = (columns ** rng.random(rows * draws)).astype(int) - 1
    places = (np.arange(rows).repeat(draws), rng.permutation(columns)[ranks])
    x = normalize(sparse.csr_matrix((np.log(2.0 + ranks), places), shape=(rows, columns)))
    effects = rng.standard_normal(columns)[ranks] * (ranks < 300)
    risk = effects.reshape(rows, draws).sum(axis=1) + rng.standard_normal(rows)
    return _split(x, np.where(risk > np.quantile(risk, 0.98), 1, -1), 20_000)


def _many_texts() -> Split:
    """Unit rows of 50 words drawn by Zipf's law from 200,000, with a noisy linear rule."""
    rng = np.random.default_rng(0)
    rows, columns, draws = 510_000, 200_000, 50
    ranks = (columns ** rng.random(rows * draws)).astype(np.int32) - 1
    places = (np.arange(rows).repeat(draws), ranks)
    x = normalize(sparse.csr_matrix((np.log(2.0 + ranks), places), shape=(rows, columns)))
    rule = x @ rng.standard_normal(columns) + 0.3 * rng.standard_normal(rows)
    return _split(x, np.where(rule > np.median(rule), 1, -1), 500_000)


def _breast_cancer() -> Split:
    """UCI's Wisconsin set as scikit-learn has it, unscaled. All its rows are in both parts."""
    rows: Rows = load_breast_cancer(return_X_y=True)
    return rows, rows


def _large_c() -> Split:
    """A noisy boundary, which a large C follows with many free support vectors."""
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (10_000, 8))
    noisy = np.sin(np.pi * x).sum(axis=1) + rng.standard_normal(len(x))
    return _split(x, np.sign(noisy), 6_000)


def _clouds(classes: int, n_train: int, spread: float) -> Split:
    """Overlapping normal clouds, whose centres have this `spread`."""
    rng = np.random.default_rng(0)
    y = rng.integers(classes, size=n_train + 2_000)
    centres = spread * rng.standard_normal((classes, 20))
    return _split(centres[y] + rng.standard_normal((len(y), 20)), y, n_train)


def _sequences() -> Split:
    """Rows of 100 letters from 1 to 4. Half have a motif of 12 somewhere, with a tenth changed."""
    rng = np.random.default_rng(0)
    x, y, motif = (
        rng.integers(1, 5, (2_500, 100)),
        rng.integers(2, size=2_500),
        rng.integers(1, 5, 12),
    )
    for row in np.flatnonzero(y):
        start = rng.integers(x.shape[1] - len(motif) + 1)
        place = x[row, start : start + len(motif)]
        place[:] = np.where(rng.random(len(motif)) < 0.1, place, motif)
    return _split(x, y, 2_000)


def _histograms() -> Split:
    """The shares of 256 words in 500 draws from mixtures of topics, which differ by class."""
    rng = np.random.default_rng(0)
    topics, y = rng.dirichlet(np.full(256, 0.3), 20), rng.integers(2, size=12_000)
    preferences = rng.uniform(0.5, 1.5, (2, len(topics)))
    mixtures = normalize(rng.gamma(preferences[y]), norm="l1")
    return _split(rng.multinomial(500, mixtures @ topics) / 500, y, 10_000)


RECIPES: dict[str, Callable[[], Split]] = {
    "dna": lambda: _split(*_mlbench("DNA", "Class"), 2_000),
    "satimage": lambda: _scaled(*_mlbench("Satellite", "classes"), 4_435),
    "letter": lambda: _scaled(*_mlbench("LetterRecognition", "lettr"), 15_000),
    "letter-binary": _letter_binary,
    "shuttle": lambda: _scaled(*_mlbench("Shuttle", "Class"), 43_500),
    "fortunes": _fortunes,
    "fashion-10k": partial(_fashion, 10_000),
    "fashion-60k": partial(_fashion, 60_000),
    "shirt-20k": partial(_fashion, 20_000, [6]),
    "friedman": _friedman,
    "embed-20k": partial(_fashion, 20_000, (), _embedded),
    "embed-binary": partial(_fashion, 30_000, [0, 2, 4], _embedded),
    "embed-poly": partial(_fashion, 30_000, [0, 2, 4], _embedded),
    "shirt-standard": partial(_fashion, 20_000, [6], _standardised),
    "sentences": _sentences,
    "noisy-50k": partial(_noisy, 50_000),
    "noisy-100k": partial(_noisy, 100_000),
    "noisy-200k": partial(_noisy, 200_000),
    "noisy-1m": partial(_noisy, 1_000_000),
    "rare-events": _rare_events,
    "sparse-500k": _many_texts,
    "breast-cancer": _breast_cancer,
    "large-c": _large_c,
    "fortunes-linear": _fortunes,
    "20-classes": partial(_clouds, 20, 120_000, 0.5),
    "100-classes": partial(_clouds, 100, 10_000, 1),
    "clouds-1m": partial(_clouds, 2, 1_000_000, 1),
    "tiny-fits": _letter_binary,
    "sequences": _sequences,
    "histograms": _histograms,
}


@contextmanager
def whole_file(path: Path) -> Iterator[BinaryIO]:
    """Write a file that appears only once complete, as later runs trust what they find."""
    unfinished = path.with_name(f"{path.name}.part")
    with unfinished.open("wb") as out:
        yield out
    unfinished.replace(path)


def _write(path: Path, x: Array, y: Array) -> None:
    rows = sparse.csr_array(x).sorted_indices()
    with whole_file(path) as out:
        for label, start, end in zip(y, rows.indptr[:-1], rows.indptr[1:], strict=True):
            columns, values = rows.indices[start:end].tolist(), rows.data[start:end].tolist()
            cells = " ".join(f"{j + 1}:{v:.6g}" for j, v in zip(columns, values, strict=True))
            out.write(f"{label:.6g} {cells}\n".encode())


def build(name: str, folder: Path) -> None:
    """Write a set that has a recipe."""
    for part, (x, y) in zip(("train", "test"), RECIPES[name](), strict=True):
        _write(folder / f"{name}.{part}", x, y)


def copy_public(name: str, public: Path, folder: Path) -> None:
    """Copy the parts of a set that `public` holds, plain or packed with xz."""
    for part, endings in PUBLIC_ENDINGS.items():
        files = (public / f"{name}{end}{packed}" for end in endings for packed in ("", ".xz"))
        if source := next(filter(Path.is_file, files), None):
            data = source.read_bytes()
            with whole_file(folder / f"{name}.{part}") as out:
                out.write(lzma.decompress(data) if source.suffix == ".xz" else data)
