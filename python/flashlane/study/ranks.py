"""A comparison as a table, with the best design first.

Designs that are tied with the leader share rank 0, and an edge that may be noise counts towards no
rank. Among tied designs, one without a caveat comes first, and then the one with the least raw
flash, the most capacity and the least DRAM.
"""

from typing import Any

import numpy as np
import polars as pl

from flashlane.study.comparison import Scope
from flashlane.study.measures import COSTS, IOPS, RESPONSE_TIME, Measure
from flashlane.study.pareto import pareto_ranks
from flashlane.study.statistics import (
    RISK,
    Estimate,
    Flags,
    Floats,
    half_widths,
    p_values,
    tied_with,
)
from flashlane.study.wear import EQUAL_WEAR

_MOST_TRADED = 32
"""The most designs of the first Pareto front that are each tested against the rest of it."""
_PAPERS = {"iops": (IOPS, "saturated"), "response_time": (RESPONSE_TIME, "timed")}


def ranking_table(scope: Scope, designs: pl.DataFrame) -> pl.DataFrame:
    """`designs` has a row for each, in the study's order. `ranking` lists the columns."""
    count, baseline = designs.height, scope.comparison.baseline
    ranks, tied = _ranks(scope)
    floats = _figures(scope)
    is_whole = pl.col("rank", "mapping_bytes", *COSTS)
    frame = designs.hstack([pl.Series(name, it, nan_to_null=True) for name, it in floats.items()])
    frame = frame.with_columns(
        rank=pl.Series(ranks, nan_to_null=True),
        optimal=ranks == 0,
        tied=tied,
        excluded=pl.Series([*map(scope.excluded.get, range(count))], dtype=pl.String),
        caveat=pl.Series([*map(scope.caveats.get, range(count))], dtype=pl.String),
    ).with_columns(is_whole.round().cast(pl.Int64))

    # The last key decides first. Within the tie, cost comes before differences that mean nothing.
    costs = [floats["mapping_bytes"], floats["dram_bytes"], -floats["capacity_bytes"]]
    costs = [np.nan_to_num(it) for it in (*costs, floats["raw_flash_bytes"])]
    is_marked = np.isin(np.arange(count), list(scope.caveats))
    keys = [np.arange(count) != baseline, *costs, scope.losses().round(12)]
    keys += [np.where(tied, it, 0) for it in (*costs, is_marked)]
    return frame[np.lexsort([*keys, ~tied, scope.excess, ranks])]


def _ranks(scope: Scope) -> tuple[Floats, Flags]:
    ranked, count = scope.ranked, len(scope.is_sound)
    ranks, tied = np.full(count, np.nan), np.zeros(count, dtype=bool)
    if ranked.size:
        leader = int(scope.losses()[ranked].argmin())
        found = {it: its.take(ranked) for it, its in scope.objectives.items()}
        tied[ranked] = tied_with(leader, [*found.values()])
        points = np.transpose([it.sign * its.ratios for it, its in found.items()])
        points = _without_noise(points, leader, [*found.values()])
        points[tied[ranked]] = points[leader]
        ranks[ranked] = pareto_ranks([*map(tuple, points.tolist())])
        order = np.argsort(scope.losses()[ranked], kind="stable")
        front = order[(ranks[ranked][order] == 0) & ~tied[ranked][order]]
        for place, design in enumerate(front[:_MOST_TRADED], 1):
            later = front[place:]
            fair = _without_noise(points, design, [*found.values()])[later]
            is_beaten = (fair >= points[design]).all(axis=1) & ~tied_with(
                design, [*found.values()]
            )[later]
            points[later[is_beaten]] = fair[is_beaten]
        ranks[ranked] = pareto_ranks([*map(tuple, points.tolist())])
        ranks[tied] = 0
    return ranks, tied


def _without_noise(points: Floats, rival: int, objectives: list[Estimate]) -> Floats:
    """An edge over a better design that may be noise earns no place on its front."""
    is_noise = np.transpose([p_values(rival, it) >= RISK for it in objectives])
    return np.where(is_noise, np.maximum(points, points[rival]), points)


def _figures(scope: Scope) -> dict[str, Floats]:
    comparison = scope.comparison
    samples, unknown = comparison.samples, np.full(len(scope.is_sound), np.nan)
    figures: dict[str, Any] = {}
    intervals = {}
    for name, (measure, mode) in _PAPERS.items():
        found = _ratios(scope, measure) if mode in samples.modes else [unknown] * 3
        figures[name], intervals[f"{name}_low"], intervals[f"{name}_high"] = found
    for size, ratio, result in [
        ("mapping_bytes", "mapping", "mapping_table.bytes"),
        ("erase_std", "wear", EQUAL_WEAR if EQUAL_WEAR in samples.table else "erase_counts.std"),
    ]:
        means = scope.values(Measure(result)).mean(axis=-1)
        bases = means[comparison.baseline]
        figures[size] = means.mean(axis=1)
        figures[ratio] = (
            (means[:, bases > 0] / bases[bases > 0]).mean(1) if any(bases > 0) else unknown
        )
    figures |= intervals
    for name in COSTS:
        figures[name] = np.fmax.reduce(samples.of(Measure(name)), axis=(1, 2))
    for measure in comparison.question.measures_in(samples.modes):
        values = scope.applicable(measure)
        figures[f"value.{measure.name}"] = values.mean(axis=(1, 2)) if values.size else unknown
    for objective in [*comparison.objectives, *comparison.dropped]:
        names = [f"{part}.{objective.measure.name}" for part in ("ratio", "low", "high")]
        figures |= zip(names, _ratios(scope, objective.measure), strict=True)
    for measure in comparison.question.measures_in(samples.modes):
        ratios = figures.get(f"ratio.{measure.name}")
        plain = figures[f"value.{measure.name}"]
        figures[f"average.{measure.name}"] = _average(scope, measure, ratios, plain)
    return figures


def _average(scope: Scope, measure: Measure, ratios: Floats | None, plain: Floats) -> Floats:
    """The mean over workloads that stands to the baseline's as the average ratio says.

    A plain mean does not, since it follows the workloads with the largest figures.
    """
    bases = scope.applicable(measure)[scope.comparison.baseline].mean(axis=-1)
    if ratios is None or len(bases) < 2 or not (np.isfinite(bases) & (bases > 0)).all():
        return plain
    is_geometric = scope.comparison.question.average == "geometric"
    return ratios * float(np.exp(np.log(bases).mean()) if is_geometric else 1 / (1 / bases).mean())


def _ratios(scope: Scope, measure: Measure) -> list[Floats]:
    """The mean ratio, and the ends of its interval."""
    if not (found := scope.estimate(measure)):
        return [np.full(len(scope.is_sound), np.nan)] * 3
    ratios, margins = found.ratios, half_widths(found.deviations)
    if scope.comparison.samples.seeds == 1 and not scope.comparison.is_random:
        margins = np.zeros_like(ratios)
    # What stood in for infinity and zero is not shown.
    means = scope.applicable(measure).mean(axis=-1)
    differs = means != means[scope.comparison.baseline]
    ratios = np.where((np.isinf(means) & differs).any(axis=1), np.inf, ratios)
    if scope.comparison.question.average == "geometric":
        is_zero = ((means == 0) & differs).any(axis=1)
        ratios, margins = np.where(is_zero, 0, ratios), np.where(is_zero, 0, margins)
    return [ratios, np.maximum(ratios - margins, 0), ratios + margins]
