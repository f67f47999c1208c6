"""A study's figures for each choice in the Workloads menu: all, a class, or one workload."""

from collections.abc import Mapping
from functools import cached_property

import polars as pl

from flashlane.report.kit.theme import BLUE, GREY, ORANGE
from flashlane.study.analysis import Analysis
from flashlane.study.results import StudyResults

MENU = "workloads"
ROLE_COLOURS = {"Optimal set": BLUE, "Baseline": ORANGE, "Other designs": GREY}
MOST_CHARTED_DESIGNS = 70
MOST_LISTED_DESIGNS = 2_000
MOST_EXPORTED_WORKLOADS = 8
# Past this many pairs of a design and a workload, the menu stops at classes.
_MOST_PAIRS = 5_000


class Scopes:
    def __init__(self, results: StudyResults, analysis: Analysis, is_for_paper: bool) -> None:
        self.is_for_paper = is_for_paper
        self.results = results
        self.analysis = analysis
        self.workloads = self._label_workloads()
        """Each workload's label in the menu."""
        classes = results.workload_classes
        self._groups: dict[str, tuple[list[str], pl.DataFrame]] = {}
        if len(classes) == 1:
            self._groups[next(iter(self.workloads.values()))] = list(classes), analysis.overall
            return
        self._groups[f"All {len(classes):,} workloads"] = list(classes), analysis.overall
        for name, ranking in analysis.by_class.items():
            members = [workload for workload in classes if classes[workload] == name]
            if 1 < len(members) < len(classes) or (len(members) == 1 and not self._has_singles):
                self._groups[f"Class: {name}"] = members, ranking

    @property
    def overall(self) -> str:
        return next(iter(self._groups))

    @property
    def exported(self) -> pl.Expr:
        """The choices that become files: a study of many workloads would make thousands."""
        few = len(self.workloads) <= MOST_EXPORTED_WORKLOADS
        return pl.col(MENU).is_in([*self._groups, *(self.workloads.values() if few else [])])

    @cached_property
    def rankings(self) -> pl.DataFrame:
        """For each choice, the rows of its ranking, with a `role`."""
        rankings = {label: ranking for label, (_, ranking) in self._groups.items()}
        if self._has_singles:
            rankings |= {it: self.analysis.ranking([name]) for name, it in self.workloads.items()}
        parts = [
            ranking.select(pl.lit(label).alias(MENU), pl.all(), has_tie=pl.col("tied").sum() > 1)
            for label, ranking in rankings.items()
        ]
        is_baseline = pl.col("design") == self.analysis.baseline
        optimal, baseline, other = map(pl.lit, ROLE_COLOURS)
        role = pl.when(is_baseline).then(baseline).when("optimal")
        rows = pl.concat(parts, how="vertical_relaxed").filter(
            is_baseline | (pl.int_range(pl.len()).over(MENU) < MOST_LISTED_DESIGNS)
        )
        return rows.with_columns(role=role.then(optimal).otherwise(other))

    def leaders(self, count: int) -> list[str]:
        """The baseline, the best design, those that the text names, and then the next best."""
        best = self.analysis.overall["design"].head(count).to_list()
        named = self.analysis.named
        return list(dict.fromkeys([self.analysis.baseline, *best[:1], *named, *best]))[:count]

    def charted(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The rows of as many designs as a bar chart can show, in the study's order."""
        leaders = set(self.leaders(MOST_CHARTED_DESIGNS))
        places = [design for design in self.results.designs if design in leaders]
        rows = rows.filter(pl.col("design").is_in(places))
        choices = pl.Enum(self.rankings[MENU].unique(maintain_order=True))
        order = [pl.col(MENU).cast(choices), pl.col("design").cast(pl.Enum(places))]
        return rows.sort(order, maintain_order=True)

    def means(self, columns: Mapping[str, str]) -> pl.DataFrame:
        """Results, under new names, averaged over the seeds and workloads of each choice and mode.

        A design that failed or wore out is left out, since its mean would be over other workloads.
        """
        table = self.results.table
        figures = [
            (pl.col(source) if source in table.columns else pl.lit(None))
            .cast(pl.Float64)
            .alias(name)
            for name, source in columns.items()
        ]
        runs = self.results.whole_runs.select("workload", "mode", "design", *figures)
        means = (
            self._members.join(runs, on="workload", maintain_order="left_right")
            .group_by(MENU, "mode", "design", maintain_order=True)
            .agg(pl.col(*columns).mean(), runs=pl.len())
            .filter(pl.col("runs") == pl.col("runs").max().over(MENU, "mode"))
        )
        rankings = self.rankings.select(MENU, "design", "role", pl.col(r"^average\..*$"))
        means = means.join(rankings, on=[MENU, "design"], maintain_order="left")
        # An objective has one figure on the whole page: the one that agrees with its ratio.
        for measure in (it.measure for it in self.analysis.objectives):
            is_its_mode = pl.col("mode") == measure.mode(self.results.modes)
            average = pl.when(is_its_mode).then(f"average.{measure.name}")
            names = [name for name, source in columns.items() if source == measure.result]
            means = means.with_columns(average.otherwise(name).alias(name) for name in names)
        return means.select(MENU, "mode", "design", *columns, "role")

    @cached_property
    def _has_singles(self) -> bool:
        pairs = len(self.workloads) * self.analysis.overall.height
        return len(self.workloads) > 1 and pairs <= _MOST_PAIRS

    @cached_property
    def _members(self) -> pl.DataFrame:
        pairs = [(label, name) for label, (names, _) in self._groups.items() for name in names]
        if self._has_singles:
            pairs += [(label, name) for name, label in self.workloads.items()]
        return pl.DataFrame(pairs, [MENU, "workload"], orient="row")

    def _label_workloads(self) -> dict[str, str]:
        rows = self.results.table.select("workload", "synthetic").unique(maintain_order=True)
        return {
            name: f"{name} (synthetic)" if is_synthetic and "synthetic" not in name else name
            for name, is_synthetic in rows.iter_rows()
        }
