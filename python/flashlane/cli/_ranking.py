"""The ranking of a study, for a terminal."""

import math
import textwrap
from collections.abc import Callable, Mapping
from typing import Any

import polars as pl

from flashlane.cli._output import headed_table
from flashlane.core.amounts import format_bytes
from flashlane.diagnostics import printable
from flashlane.study.analysis import Analysis
from flashlane.study.measures import COSTS, Measure

Design = Mapping[str, Any]
_MOST_ROWS = 15
_MOST_NAMED = 8
_WIDTH = 100
_WEAR_SPREAD = "The wear spread is the standard deviation of the blocks' erase counts."


def format_ranking(analysis: Analysis) -> str:
    """The best designs and the baseline, each class's optimal set, and the recommendation."""
    blocks = []
    if analysis.overall.height > 1:
        blocks.append(_best(analysis))
        if len(analysis.by_class) > 1 and analysis.overall["rank"].count():
            rows = [(name, _optimal_set(frame)) for name, frame in analysis.by_class.items()]
            blocks.append(headed_table([("workload class", "optimal set"), *rows], "<<"))
    paragraphs = map(printable, [analysis.recommendation, *analysis.caveats])
    return "\n\n".join(
        [*blocks, *(textwrap.fill(it, _WIDTH, break_on_hyphens=False) for it in paragraphs)]
    )


def _best(analysis: Analysis) -> str:
    overall = analysis.overall
    is_shown = (pl.int_range(pl.len()) < _MOST_ROWS) | (pl.col("design") == analysis.baseline)
    shown = overall.filter(is_shown).to_dicts()
    columns = {title: [*map(cell, shown)] for title, cell in _columns(analysis).items()}
    columns = {
        title: cells for title, cells in columns.items() if title == "rank" or set(cells) != {"-"}
    }
    columns[""] = [", ".join(analysis.marks(design)) for design in shown]
    rows = [[*columns], *zip(*columns.values(), strict=True)]
    text = headed_table(rows, "><".ljust(len(columns) - 1, ">") + "<")
    intervals = ", with 95% intervals" if any("+-" in "".join(row) for row in rows) else ""
    wear = f"\n{_WEAR_SPREAD}" if "wear spread" in columns else ""
    count = f"{len(shown)} of {overall.height:,} designs"
    return f"{text}\n{count}; ratios are to {printable(analysis.baseline)}{intervals}.{wear}"


def _columns(analysis: Analysis) -> dict[str, Callable[[Design], str]]:
    def cell(name: str, show: Callable[[Any], str]) -> Callable[[Design], str]:
        return lambda design: "-" if design[name] is None else show(design[name])

    def ratio(measure: Measure) -> Callable[[Design], str]:
        return lambda design: _ratio(*(design[f"{it}.{measure.name}"] for it in ("ratio", "high")))

    columns = {"rank": cell("rank", str), "design": cell("design", str)}
    for measure in analysis.asked:
        columns[measure.words] = cell(f"average.{measure.name}", measure.amount)
    for measure in (it.measure for it in analysis.objectives if it.measure.result not in COSTS):
        title = f"{measure.words} ratio" if analysis.asked else measure.words.removeprefix("mean ")
        columns[title] = ratio(measure)
    for cost in analysis.differing_costs:
        columns.setdefault(cost.words, cell(cost.result, format_bytes))
    columns["mapping table"] = cell("mapping_bytes", format_bytes)
    return columns | {"wear spread": cell("wear", "{:,.3f}x".format)}


def _ratio(ratio: float | None, high: float | None) -> str:
    if ratio is None or math.isinf(ratio):
        return "-" if ratio is None else "unbounded"
    return f"{ratio:,.3f}x" + (f" +-{high - ratio:,.3f}" if high and high > ratio else "")


def _optimal_set(ranking: pl.DataFrame) -> str:
    labels = ranking.filter("optimal")["design"].to_list()
    separator = "; " if any("," in label for label in labels) else ", "
    more = f" and {len(labels) - _MOST_NAMED:,} more" if len(labels) > _MOST_NAMED else ""
    return separator.join(labels[:_MOST_NAMED]) + more or "-"
