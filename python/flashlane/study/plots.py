"""The figures that a user asks for, each in a line such as `iops vs geometry.channels`.

A table with that line as its `plot` also gives the figure a style:

- `name` names its files, and `x_label` and `y_label` its axes. For several results, `y_label` is
  a list.
- `log` is "x", "y", "xy" or false. By default the figures decide.
- `relative` divides each figure by the baseline's on the same workload.
- `grey` uses shades, dashes and shapes in place of colours.
- `labels` renames designs, values and workloads, as in `{ "gc.policy=fifo" = "FIFO" }`.

A point is the mean over the seeds, and its whisker the 95% interval. Nothing else is averaged, so
the other keys and the workloads go into menus.
"""

import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from flashlane.diagnostics import InputError
from flashlane.study.measures import IN_MODE, Measure

GivenPlot = str | Mapping[str, Any]

_AGAINST = re.compile(
    rf"(?P<results>.+?)\s+vs\s+(?P<across>.+?)(?:\s+by\s+(?P<by>\S+))?{IN_MODE}"
    r"(?:\s+as\s+(?P<shape>bars|curves))?"
)
_TAIL = re.compile(r"tail(?:\s+of\s+(?P<op>read|write)s)?(?:\s+for\s+(?P<designs>.+))?")
_LOG_AXES = {"x": "x", "y": "y", "xy": "xy", True: "y", False: ""}
_OPTIONS = {
    "plot": ((str,), "text"),
    "name": ((str,), "text"),
    "log": ((str, bool), '"x", "y", "xy" or false'),
    "relative": ((bool,), "true or false"),
    "grey": ((bool,), "true or false"),
    "x_label": ((str,), "text"),
    "y_label": ((str, list), "text, or a list with a text for each result"),
    "labels": ((Mapping,), 'a table of new names, such as { CWDP = "static" }'),
}
_LONGEST_NAME = 120


@dataclass(frozen=True)
class Style:
    name: str
    """That of its file."""
    log: str | None = None
    """The logarithmic axes, of x and y. With `None` the figures decide."""
    is_relative: bool = False
    is_grey: bool = False
    x_label: str | None = None
    y_labels: tuple[str, ...] = ()
    labels: Mapping[str, str] = field(default_factory=dict)

    def relabelled(self, name: str) -> str:
        """A label replaces a whole name, or one of the parts between its commas."""
        parts = (self.labels.get(it, it) for it in name.split(", "))
        return self.labels.get(name, ", ".join(parts))


@dataclass(frozen=True)
class Against:
    """Results, each in a panel, against a varied key or against another result."""

    text: str
    style: Style
    measures: tuple[Measure, ...]
    across: str
    by: str | None = None
    shape: str | None = None


@dataclass(frozen=True)
class Tail:
    """The distribution of latency: of all requests, reads or writes."""

    text: str
    style: Style
    op: str
    designs: tuple[str, ...]


Plot = Against | Tail


def read_plot(given: object, keys: Sequence[str], modes: Sequence[str]) -> Plot:
    """`keys` are those that the study varies."""
    options = _options(given)
    text = options["plot"].strip()
    if found := _TAIL.fullmatch(text):
        if options.get("relative") or options.get("log", "xy") != "xy":
            problem = "a tail has two logarithmic axes, and is not relative"
            raise InputError("bad-plot", problem, "leave out log and relative")
        designs = filter(None, map(str.strip, (found["designs"] or "").split(";")))
        return Tail(text, _style(options, 1), found["op"] or "all", tuple(designs))
    if not (found := _AGAINST.fullmatch(text)):
        remedy = 'write "RESULT vs KEY", with "by KEY" for several curves, or "tail of reads"'
        raise InputError("bad-plot", f"{text!r:.80} is no plot", remedy)
    results = dict.fromkeys(re.split(r"\s+and\s+", found["results"]))
    measures = tuple(Measure(it, found["mode"]) for it in results)
    for measure in measures:
        measure.check(modes)
    across, by = found["across"], found["by"]
    known = [*keys, "design", "workload"]
    remedy = f"choose from {', '.join(known)}"
    if by not in (None, *known) or by == across:
        raise InputError("bad-plot", f"{by!r:.80} is no other key that the study varies", remedy)
    if across not in known:
        try:
            Measure(across).check(modes)
        except InputError:
            problem = f"{across!r:.80} is neither a result nor a key that the study varies"
            raise InputError("bad-plot", problem, remedy) from None
        if found["shape"] == "bars":
            raise InputError("bad-plot", f"bars stand on a key, and {across} is a result", remedy)
    return Against(text, _style(options, len(measures)), measures, across, by, found["shape"])


def _options(given: object) -> Mapping[str, Any]:
    """On the command line, a table is text in TOML's braces."""
    if isinstance(given, str) and given.lstrip().startswith("{"):
        try:
            given = tomllib.loads(f"table = {given}")["table"]
        except tomllib.TOMLDecodeError:
            remedy = 'write it as in { plot = "iops vs design", grey = true }'
            raise InputError("bad-plot", f"{given!r:.80} is no TOML table", remedy) from None
    if not isinstance(given, Mapping):
        return {"plot": str(given)}
    for key, value in given.items():
        if key not in _OPTIONS:
            remedy = f"it takes {', '.join(_OPTIONS)}"
            raise InputError("bad-plot", f"a plot has no key {key!r:.80}", remedy)
        if not isinstance(value, _OPTIONS[key][0]):
            raise _bad_option(key)
    if "plot" not in given:
        remedy = 'add a key such as plot = "iops vs design"'
        raise InputError("bad-plot", "a plot's table does not say what to draw", remedy)
    return given


def _style(options: Mapping[str, Any], panels: int) -> Style:
    y_labels, labels = options.get("y_label", []), options.get("labels", {})
    y_labels = [y_labels] if isinstance(y_labels, str) else y_labels
    if options.get("log", False) not in _LOG_AXES:
        raise _bad_option("log")
    if len(y_labels) not in (0, panels) or not all(isinstance(it, str) for it in y_labels):
        raise _bad_option("y_label")
    if not all(isinstance(it, str) for it in labels.values()):
        raise InputError(_bad_option("labels").diagnostic.after("with each old name in quotes, "))
    if len({*labels.values()}) < len(labels):
        raise InputError("bad-plot", "two of a plot's labels are the same", "make them differ")
    name = options.get("name", options["plot"])
    if not any(map(str.isalnum, name)) and "name" in options:
        raise InputError("bad-plot", "a plot's name needs a letter or a digit")
    return Style(
        "-".join(name.split())[:_LONGEST_NAME],
        _LOG_AXES[options["log"]] if "log" in options else None,
        options.get("relative", False),
        options.get("grey", False),
        options.get("x_label"),
        tuple(y_labels),
        {str(old): new for old, new in labels.items()},
    )


def _bad_option(key: str) -> InputError:
    return InputError("bad-plot", f"a plot's {key} is {_OPTIONS[key][1]}")
