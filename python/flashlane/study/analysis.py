"""Which design wins.

The method is that of section 5 of Tavakkol et al., "Performance Evaluation of Dynamic Page
Allocation Strategies in SSDs", ACM TOMPECS 1(2), 2016: divide each workload's results by the
baseline's, average those ratios over a class of workloads, and rank by Pareto fronts. To that come
the study's own objectives and constraints, and ties where the seeds show only noise.

The paper's optimal set takes in rank 1, which in a small study may be the worst design. Ours is
rank 0. If the baseline fails, wears out or has a figure of zero, the design with the fewest such
cases takes its place.
"""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from flashlane.core.arguments import as_path, wrong_type
from flashlane.diagnostics import InputError
from flashlane.study.caveats import caveats, no_winner, notes
from flashlane.study.comparison import Comparison
from flashlane.study.measures import COSTS, Measure
from flashlane.study.question import Constraint, Objective
from flashlane.study.ranks import ranking_table
from flashlane.study.recommendation import Adviser, Names
from flashlane.study.results import StudyResults, load_results


class Analysis:
    """A study's ranking. `overall` and each of `by_class` have a row a design, the best first.

    The function `ranking` describes their columns.
    """

    def __init__(self, results: StudyResults) -> None:
        self._comparison = comparison = Comparison(results)
        self._designs = results.table.select("design", *results.design_keys).unique(
            maintain_order=True
        )
        self.baseline: str = self._designs["design"][comparison.baseline]
        """The study's baseline, unless it gives no ratios where another design does."""
        self.objectives = comparison.objectives
        question = results.question
        given: list[Objective | Constraint] = [*question.objectives, *question.constraints]
        self.asked = list(dict.fromkeys(it.measure for it in given))
        """The results that the study itself names."""
        self.seeds = comparison.samples.seeds

        scope = comparison.over()
        self.overall = ranking_table(scope, self._designs)
        classes = results.workload_classes
        self.by_class = {
            kind: self.ranking([name for name in classes if classes[name] == kind])
            for kind in dict.fromkeys(classes.values())
        }
        names = Names()
        baseline = self.overall.row(by_predicate=pl.col("design") == self.baseline, named=True)
        adviser = Adviser(
            self.overall,
            self.by_class,
            baseline,
            self.objectives,
            bool(question.constraints),
            names,
        )
        self.recommendation = no_winner(scope) or adviser.recommendation()
        """A few sentences of plain text. They hold users' names, so escape them in a page."""
        self.caveats = [*caveats(scope, self.overall, names)]
        """Warnings that the winner could change. They are shown with the recommendation."""
        self.named = names.used
        """The designs that those two speak of."""
        self.notes = [*notes(results, comparison)]

    @property
    def differing_costs(self) -> list[Measure]:
        """The costs to show beside the designs. The mapping table is always shown anyway."""
        buffers = self.overall.with_columns(pl.col("dram_bytes") - pl.col("mapping_bytes"))
        return [Measure(it) for it in COSTS if buffers[it].drop_nulls().n_unique() > 1]

    def marks(self, design: Mapping[str, Any]) -> list[str]:
        """What to say beside a row of `overall`."""
        has_tie = self.overall["tied"].sum() > 1
        marks = {
            "tied" if has_tie and design["tied"] else "optimal": design["optimal"],
            "baseline": design["design"] == self.baseline,
            f"no rank: {design['excluded']}": design["excluded"],
            design["caveat"]: design["caveat"] and not design["excluded"],
        }
        return [mark for mark, holds in marks.items() if holds]

    def ranking(self, workloads: Sequence[str]) -> pl.DataFrame:
        return ranking_table(self._comparison.over(workloads), self._designs)


def ranking(folder: str | os.PathLike[str], workload_class: str | None = None) -> pl.DataFrame:
    """A row for each design of the sweep in `folder`, the best first.

    It covers all workloads, or those of one class. The columns are these:

    - `design`, `variant` if the study has any, and each varied device key.
    - `rank` is the Pareto rank, and `optimal` says whether it is 0. `tied` is true where a design
      cannot be told from the leader, so there is a clear winner if only the first row has it.
    - `excluded` says why it has no rank, and `caveat` is a remark on its rank.
    - `ratio.RESULT` is an objective's average ratio to the baseline, and `low.RESULT` and
      `high.RESULT` are its 95% interval, which is null with one seed if anything is random.
    - `value.RESULT` is the plain mean of an objective or a constraint. `average.RESULT` is what
      reports show: for an objective, the mean that agrees with its ratio.
    - `iops` and `response_time` are such ratios whatever the objectives are, each with a `_low`
      and a `_high`. They are null if the study lacks that mode.
    - `capacity_bytes`, `raw_flash_bytes`, `dram_bytes` and `mapping_bytes` are its costs.
      `erase_std` is the spread of its erase counts. `mapping` and `wear` are the last two as
      ratios to the baseline's.
    """
    if not isinstance(workload_class, str | None):
        raise wrong_type("workload_class", "the name of a class", workload_class)
    analysis = Analysis(load_results(as_path("folder", folder)))
    if workload_class is None:
        return analysis.overall
    if workload_class not in analysis.by_class:
        classes = ", ".join(analysis.by_class)
        raise InputError(
            "unknown-class", f"the study has no class {workload_class!r}; it has {classes}"
        )
    return analysis.by_class[workload_class]
