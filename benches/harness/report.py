"""Markdown tables, and the figures in their cells. A figure that is missing shows as a dash."""

from collections.abc import Iterable, Sequence
from statistics import geometric_mean

from .measure import Result

MISSING = "-"


def table(caption: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A caption and its table, padded to read well in a terminal too."""
    lines = [header, *rows]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    padded = ([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])] for line in lines)
    return "\n".join([caption, "", *(f"| {' | '.join(cells)} |" for cells in padded)])


def figure(value: float | None, form: str, unit: str = "") -> str:
    return MISSING if value is None else f"{value:{form}}{unit}"


def seconds(value: float | None) -> str:
    return figure(value, ".0f" if value and value >= 99.95 else "#.3g")


def times(value: float | None) -> str:
    return figure(value, ".2f", "x")


def verdict(holds: bool | None) -> str:
    return {None: MISSING, True: "yes", False: "NO"}[holds]


def score(result: Result) -> str:
    return figure(result.accuracy, ".3%") if result.mse is None else f"MSE {result.mse:.4f}"


def ratio(numerator: float | None, denominator: float | None) -> float | None:
    return numerator / denominator if numerator and denominator else None


def least(values: Iterable[float | None]) -> float | None:
    return min((value for value in values if value is not None), default=None)


def mean_ratio(ratios: Sequence[float | None]) -> str:
    """The geometric mean, marked if some of the ratios that belong in it are missing."""
    known = [value for value in ratios if value is not None]
    if not known:
        return MISSING
    partial = f" (only {len(known)} of {len(ratios)})" if len(known) < len(ratios) else ""
    return times(geometric_mean(known)) + partial
