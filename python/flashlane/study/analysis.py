"""Which design wins.

The method is that of section 5 of Tavakkol et al., "Performance Evaluation of Dynamic Page
Allocation Strategies in SSDs", ACM TOMPECS 1(2), 2016: divide each workload's results by the
baseline's, average those ratios over a class of workloads, and rank by Pareto fronts.
"""

import os
from dataclasses import dataclass

import polars as pl

from flashlane.diagnostics import Diagnostic, InputError
from flashlane.study.pareto import pareto_ranks
from flashlane.study.recommendation import recommend
from flashlane.study.results import StudyResults, load_results

OPTIMAL_RANKS = 2
"""The optimal set is the fronts of rank 0 and rank 1."""
_CRITERIA = {"iops": ("iops", "saturated"), "response_time": ("latency_us.all.mean", "timed")}


@dataclass(frozen=True, eq=False)
class Analysis:
    """A study's ranking. `overall` and each of `by_class` have a row a design, the best first:

    - `design`, and the study's design keys.
    - `iops` (saturated) and `response_time` (the mean, timed): the mean over the workloads of the
      ratio to the baseline. Null if the study lacks that mode.
    - `rank`, from 0, and `optimal`. A design with a failed run has null ratios and a null rank.
    - `mapping_bytes`, and `mapping`, its ratio to the baseline's.
    - `erase_std`, the standard deviation of block erase counts, and `wear`, its ratio to the
      baseline's, over the workloads on which the baseline's is above zero; null if there are none.
    """

    baseline: str
    """The study's baseline, unless it failed where another design did not."""
    criteria: list[str]
    """What the ranks rest on: `iops`, `response_time` or both."""
    overall: pl.DataFrame
    by_class: dict[str, pl.DataFrame]
    by_workload: pl.DataFrame
    """What is averaged: `workload`, `class`, `design`, and the figures above but for the ranks."""
    recommendation: str
    """A sentence or two of plain text. It holds users' names, so escape it in a page."""
    notes: list[Diagnostic]
    """What to know before trusting the ranking."""


def analyse(results: StudyResults) -> Analysis:
    """Ranks the designs of a study, over all its workloads and over each class."""
    baseline = _reference(results)
    criteria = [name for name, (_, mode) in _CRITERIA.items() if mode in results.modes]
    by_workload = _by_workload(results, criteria)
    designs = results.table.select("design", *results.design_keys).unique(maintain_order=True)
    overall = _ranking(by_workload, designs, criteria, baseline)
    by_class = {
        name: _ranking(by_workload.filter(pl.col("class") == name), designs, criteria, baseline)
        for name in dict.fromkeys(results.workload_classes.values())
    }
    advice = recommend(overall, by_class, baseline)
    notes = _notes(results, baseline, criteria)
    return Analysis(baseline, criteria, overall, by_class, by_workload, advice, notes)


def ranking(folder: str | os.PathLike[str], workload_class: str | None = None) -> pl.DataFrame:
    """A row for each design of the sweep in `folder`, the best first, as `Analysis` describes.

    It covers all workloads, or those of one class.
    """
    analysis = analyse(load_results(folder))
    if workload_class is None:
        return analysis.overall
    if workload_class not in analysis.by_class:
        classes = ", ".join(analysis.by_class)
        raise InputError(
            "unknown-class", f"the study has no class {workload_class!r}; it has {classes}"
        )
    return analysis.by_class[workload_class]


def normalise(results: StudyResults, column: str, mode: str | None = None) -> pl.DataFrame:
    """Any result against the baseline's: `workload`, `class`, `design`, `value` and `ratio`.

    `value` is the mean over the seeds, and null if any of them failed. `ratio` is null where the
    baseline's value is null or zero. The mode is timed unless the study has only saturated.
    """
    mode = mode or ("timed" if "timed" in results.modes else "saturated")
    figure = pl.col(column) if column in results.table.columns else pl.lit(None)
    runs = results.table.filter(mode=mode).with_columns(value=figure.cast(pl.Float64))
    means = runs.group_by("workload", "class", "design", maintain_order=True).agg(
        value=pl.when(pl.col("error").is_null().all()).then(pl.col("value").mean())
    )
    base = pl.col("value").filter(pl.col("design") == _reference(results)).first().over("workload")
    return means.with_columns(ratio=pl.when(base > 0).then(pl.col("value") / base))


def _reference(results: StudyResults) -> str:
    failures = results.table.group_by("design", maintain_order=True).agg(pl.col("error").count())
    counts: dict[str, int] = dict(failures.iter_rows())
    return min(counts, key=lambda design: (counts[design], design != results.baseline))


def _by_workload(results: StudyResults, criteria: list[str]) -> pl.DataFrame:
    # At steady state, wear is what all rounds left, not just the last window.
    erases = "steady_state.erase_counts.std"
    wear = normalise(results, erases if erases in results.table.columns else "erase_counts.std")
    mapping = normalise(results, "mapping_table.bytes")
    frame = mapping.rename({"value": "mapping_bytes", "ratio": "mapping"})
    parts = [wear.rename({"value": "erase_std", "ratio": "wear"})]
    parts += [normalise(results, *_CRITERIA[name]).rename({"ratio": name}) for name in criteria]
    for part in parts:
        part = part.drop("class", "value", strict=False)
        frame = frame.join(part, on=["workload", "design"], how="left", maintain_order="left")
    absent = [pl.lit(None, pl.Float64).alias(name) for name in _CRITERIA if name not in criteria]
    return frame.with_columns(absent).select(
        "workload", "class", "design", *_CRITERIA, "mapping_bytes", "mapping", "erase_std", "wear"
    )


def _ranking(
    by_workload: pl.DataFrame, designs: pl.DataFrame, criteria: list[str], baseline: str
) -> pl.DataFrame:
    # Means compare only over the same workloads: those that the baseline finished.
    is_whole = pl.all_horizontal(pl.col(criteria).is_not_null())
    means = (
        by_workload.filter(is_whole.any().over("workload"))
        .group_by("design")
        .agg(
            *(pl.when(is_whole.all()).then(pl.col(name).mean()) for name in _CRITERIA),
            pl.col("mapping_bytes").mean().round().cast(pl.Int64),
            pl.col("mapping", "erase_std", "wear").mean(),
        )
    )
    frame = designs.join(means, on="design", how="left", maintain_order="left")
    iops, response_time = (pl.col(name).fill_null(1.0) for name in _CRITERIA)
    ranked = frame.filter(is_whole).select("design", -iops, response_time).rows()
    ranks = dict(
        zip((row[0] for row in ranked), pareto_ranks([row[1:] for row in ranked]), strict=True)
    )
    rank = pl.Series([ranks.get(design) for design in frame["design"]], dtype=pl.Int64)
    return frame.with_columns(rank=rank, optimal=(rank < OPTIMAL_RANKS).fill_null(False)).sort(
        "rank",
        response_time / iops,
        "mapping_bytes",
        pl.col("design") != baseline,
        nulls_last=True,
        maintain_order=True,
    )


def _notes(results: StudyResults, baseline: str, criteria: list[str]) -> list[Diagnostic]:
    table, notes = results.table, []
    if failed := table["error"].count():
        problem = (
            f"{failed:,} of {table.height:,} runs failed. A design is ranked only if it finished "
            "every workload that the baseline did."
        )
        notes.append(Diagnostic("runs-failed", problem))
    if baseline != results.baseline:
        problem = f"The baseline, {results.baseline}, has failed runs; {baseline} replaces it."
        notes.append(Diagnostic("baseline-replaced", problem))
    if len(criteria) == 1 and len(results.designs) > 1:
        used, lacking = ("IOPS", "timed") if "iops" in criteria else ("response time", "saturated")
        remedy = f'add "{lacking}" to modes for both.'
        notes.append(Diagnostic("one-criterion", f"Designs are ranked on {used} alone", remedy))
    if "steady_state.converged" in table.columns:
        unsettled = table["steady_state.converged"].not_().sum()
        if unsettled:
            problem = f"{unsettled:,} of {table.height:,} runs did not reach steady state."
            notes.append(Diagnostic("runs-unsettled", problem))
    return notes
