"""The `svm` suite as an SVG chart. To redraw it: `python -m harness.chart RESULTS.json`."""

import json
import sys
from collections.abc import Mapping, Sequence
from math import ceil, floor, log10
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from .data import PROBLEMS, SIXTEEN_SETS
from .mercer import options_for, settings_for
from .report import least, ratio

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = {"Mercer": "#0072b2", "oneDAL": "#e69f00", "LIBSVM": "#999999"}
PANELS = {"fit_seconds": "Fitting, in seconds", "predict_seconds": "Predicting, in seconds"}
LEFT, TOP, ROW, PLOT, GAP = 110, 64, 24, 290, 80

# By set, and then by program.
Seconds = Mapping[str, Mapping[str, float]]


def _add(parent: Element, tag: str, text: str | None = None, **attributes: str | float) -> None:
    shown = {
        key.replace("_", "-"): value if isinstance(value, str) else f"{value:.4g}"
        for key, value in attributes.items()
    }
    SubElement(parent, tag, shown).text = text


def _seconds(results: Sequence[Mapping[str, Any]], field: str) -> Seconds:
    found: dict[str, dict[str, float]] = {}
    for name in SIXTEEN_SETS:
        settings = (settings_for(options_for(PROBLEMS[name])), str(PROBLEMS[name]))
        for result in results:
            is_wanted = result["program"] in COLOURS and result["settings"] in settings
            if is_wanted and result["data"] == name and result[field]:
                found.setdefault(name, {})[result["program"]] = result[field]
    return found


def _panel(svg: Element, left: float, title: str, seconds: Seconds) -> None:
    powers = [log10(value) for row in seconds.values() for value in row.values()]
    first, last = floor(min(powers)), ceil(max(powers) + 0.01)
    bottom = TOP + ROW * len(seconds)

    def place(value: float) -> float:
        return left + PLOT * (log10(value) - first) / (last - first)

    _add(svg, "text", title, x=left, y=TOP - 12, font_weight="bold")
    _add(svg, "text", "Fastest peer / Mercer", x=left + PLOT + 52, y=TOP - 12, text_anchor="end")
    for tick in (10.0**power for power in range(first, last + 1)):
        _add(svg, "line", x1=place(tick), x2=place(tick), y1=TOP, y2=bottom, stroke="#e5e5e5")
        _add(svg, "text", f"{tick:g}", x=place(tick), y=bottom + 16, text_anchor="middle")
    for number, row in enumerate(seconds.values()):
        y, ends = TOP + ROW * (number + 0.5), [place(end(row.values())) for end in (min, max)]
        _add(svg, "line", x1=ends[0], x2=ends[1], y1=y, y2=y, stroke="#cccccc")
        for program in filter(row.__contains__, reversed(COLOURS)):
            _add(svg, "circle", cx=place(row[program]), cy=y, r=5, fill=COLOURS[program])
        if lead := ratio(least(map(row.get, ("oneDAL", "LIBSVM"))), row.get("Mercer")):
            _add(svg, "text", f"{lead:.1f}x", x=left + PLOT + 52, y=y + 4, text_anchor="end")


def draw(results: Sequence[Mapping[str, Any]]) -> str | None:
    """The chart, if the results have anything to put in it."""
    names = list(_seconds(results, "fit_seconds"))
    if not names:
        return None
    width, height = LEFT + len(PANELS) * (PLOT + GAP), TOP + ROW * len(names) + 30
    frame = {"xmlns": "http://www.w3.org/2000/svg", "viewBox": f"0 0 {width} {height}"}
    svg = Element("svg", frame | {"font-family": "sans-serif", "font-size": "12"})
    _add(svg, "title", "Seconds to fit and to predict, on a logarithmic scale")
    _add(svg, "rect", width=width, height=height, fill="white")
    for number, (program, colour) in enumerate(COLOURS.items()):
        _add(svg, "circle", cx=LEFT + 5 + 90 * number, cy=18, r=5, fill=colour)
        _add(svg, "text", program, x=LEFT + 15 + 90 * number, y=22)
    for number, name in enumerate(names):
        _add(svg, "text", name, x=LEFT - 14, y=TOP + ROW * (number + 0.5) + 4, text_anchor="end")
    for number, (field, title) in enumerate(PANELS.items()):
        _panel(svg, LEFT + number * (PLOT + GAP), title, _seconds(results, field))
    indent(svg)
    return tostring(svg, encoding="unicode") + "\n"


if __name__ == "__main__":
    chart = draw(json.loads(Path(sys.argv[1]).read_text())["results"])
    sys.stdout.write(chart or sys.exit(f"{sys.argv[1]} has no results of the `svm` suite"))
