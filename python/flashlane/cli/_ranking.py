"""The ranking of a study, for a terminal."""

import textwrap
from collections.abc import Callable
from typing import Any

import polars as pl

from flashlane.cli._output import format_bytes, headed_table
from flashlane.study.analysis import Analysis

_MOST_ROWS = 15
_MOST_NAMED = 8
_WIDTH = 100
_COLUMNS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "rank": ("rank", str),
    "design": ("design", str),
    "iops": ("IOPS", "{:,.3f}x".format),
    "response_time": ("response time", "{:,.3f}x".format),
    "mapping_bytes": ("mapping table", format_bytes),
    "wear": ("wear spread", "{:,.3f}x".format),
}


def format_ranking(analysis: Analysis) -> str:
    """The best designs and the baseline, each class's optimal set, and the recommendation."""
    blocks = []
    if analysis.overall["rank"].count() and analysis.overall.height > 1:
        blocks.append(_best(analysis))
        if len(analysis.by_class) > 1:
            rows = [(name, _optimal_set(frame)) for name, frame in analysis.by_class.items()]
            blocks.append(headed_table([("workload class", "optimal set"), *rows], "<<"))
    return "\n\n".join(
        [*blocks, textwrap.fill(analysis.recommendation, _WIDTH, break_on_hyphens=False)]
    )


def _best(analysis: Analysis) -> str:
    overall = analysis.overall
    names = [name for name in _COLUMNS if overall[name].count()]
    is_baseline = pl.col("design") == analysis.baseline
    shown = overall.filter((pl.int_range(pl.len()) < _MOST_ROWS) | is_baseline)
    rows = [[*(_COLUMNS[name][0] for name in names), ""]]
    for design in shown.iter_rows(named=True):
        cells = ["-" if design[it] is None else _COLUMNS[it][1](design[it]) for it in names]
        marks = {
            "optimal": design["optimal"],
            "baseline": design["design"] == analysis.baseline,
            "failed": design["rank"] is None,
        }
        rows.append([*cells, ", ".join(mark for mark, holds in marks.items() if holds)])
    text = headed_table(rows, "><".ljust(len(names), ">") + "<")
    return (
        f"{text}\n{shown.height} of {overall.height:,} designs; ratios are to {analysis.baseline}."
    )


def _optimal_set(ranking: pl.DataFrame) -> str:
    labels = ranking.filter("optimal")["design"].to_list()
    separator = "; " if any("," in label for label in labels) else ", "
    more = f" and {len(labels) - _MOST_NAMED:,} more" if len(labels) > _MOST_NAMED else ""
    return separator.join(labels[:_MOST_NAMED]) + more or "-"
