"""A ranking, in a few sentences."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from flashlane.study.measures import Measure
from flashlane.study.question import Objective
from flashlane.study.statistics import RESOLUTION

Design = Mapping[str, Any]
_MOST_NAMED = 4
WIDE_TIE = 0.03
"""Designs that differ by this much may well differ in truth."""
_CHEAPER = {
    "raw_flash_bytes": "the least flash",
    "capacity_bytes": "the most capacity",
    "dram_bytes": "the least DRAM",
}


class Names:
    """Puts designs into sentences, and remembers which, so that charts can label them."""

    def __init__(self) -> None:
        self.used: list[str] = []

    def __call__(self, label: str) -> str:
        if label not in self.used:
            self.used.append(label)
        return f'"{label}"' if "," in label else label

    def several(self, designs: Sequence[Design]) -> str:
        named = [self(it["design"]) for it in designs[:_MOST_NAMED]]
        more = len(designs) - len(named)
        return _listed([*named, f"{more:,} more"] if more else named)


@dataclass(frozen=True)
class Adviser:
    """The frames are those of `Analysis`, whose first row is the best."""

    overall: pl.DataFrame
    by_class: Mapping[str, pl.DataFrame]
    baseline: Design
    objectives: Sequence[Objective]
    has_constraints: bool
    names: Names

    def recommendation(self) -> str:
        ranked = self.overall.drop_nulls("rank").to_dicts()
        unranked = self.overall.filter(pl.col("rank").is_null()).to_dicts()
        if not ranked:
            first = unranked[0]
            if self.overall.height == 1 or first["excluded"].startswith("a run failed"):
                return f"No design finished with a rank, as {first['excluded']}."
            name = self.names(first["design"])
            return f"No design has a rank. The nearest is {name}, but {first['excluded']}."
        best = ranked[0]
        name = self.names(best["design"])
        if self.overall.height == 1:
            sentences = [
                f"The study has one design, {name}; add [vary] or [variants] to compare several."
            ]
        elif len(ranked) == 1:
            has = "that meets the constraints" if self.has_constraints else "with a result"
            sentences = [f"{name} is the only one of {self.overall.height:,} designs {has}."]
        else:
            sentences = [*self._verdict(ranked)]
            others = [it for it in ranked if not it["tied"]]
            is_alone = len(others) == len(ranked) - 1
            sentences += [*self._capacity(ranked)] or self._alternative(best, others, is_alone)
        if best["caveat"]:
            sentences.append(f"Take care with {name}: {best['caveat']}.")
        if len(unranked) == 1:
            [only] = unranked
            sentences.append(f"{self.names(only['design'])} has no rank, as {only['excluded']}.")
        elif unranked:
            sentences.append(f"{len(unranked):,} other designs have no rank.")
        return " ".join(sentences)

    def _verdict(self, ranked: Sequence[Design]) -> Iterator[str]:
        best, name = ranked[0], self.names(ranked[0]["design"])
        tied = [it for it in ranked if it["tied"]]
        gap = widest_gap(tied, self.objectives)
        is_baseline = best["design"] == self.baseline["design"]
        count = f"{len(ranked):,} designs"
        count += " that meet the constraints" if self.has_constraints else ""
        if gap > 2 * RESOLUTION or len(tied) == len(ranked):
            who = (
                "Both ranked designs" if len(ranked) == 2 else f"All {len(ranked):,} ranked designs"
            )
            if gap <= 2 * RESOLUTION:
                yield f"{who} perform the same on these workloads: they are tied."
            else:
                yield (
                    f"{who} are tied"
                    if len(tied) == len(ranked)
                    else f"{self.names.several(tied)} are tied at the top of {count}"
                ) + (
                    f": the seeds cannot tell their differences, of up to {gap:.1%} of the larger "
                    "figure, from noise."
                )
                if gap > WIDE_TIE:
                    yield "More seeds may part them."
            yield from self._cheapest(tied)
            if not any(it["design"] == self.baseline["design"] for it in tied):
                yield f"Against {self._baseline_name}, {name} has {self._gains(best)}."
            return
        if is_baseline:
            yield f"The baseline, {name}, ranks first of {count}."
        else:
            gains = self._gains(best)
            yield f"{name} ranks first of {count}: against {self._baseline_name} it has {gains}."
        if len(tied) > 1:
            yield f"It ties with {self.names.several(tied[1:])}."
            yield from self._cheapest(tied)

    @property
    def _baseline_name(self) -> str:
        return self.names(self.baseline["design"])

    def _cheapest(self, tied: Sequence[Design]) -> Iterator[str]:
        if any(it["caveat"] for it in tied) and not all(it["caveat"] for it in tied):
            tied = [it for it in tied if not it["caveat"]]
        for cost, words in _CHEAPER.items():
            if len({it[cost] for it in tied}) > 1:
                amount = Measure(cost).amount(tied[0][cost])
                yield f"The cheapest is {self.names(tied[0]['design'])}, with {words} ({amount})."
                return

    def _alternative(self, best: Design, others: Sequence[Design], is_alone: bool) -> Iterator[str]:
        """The strongest reason to choose another design."""
        for kind, ranking in self.by_class.items():
            if ranking.filter(design=best["design"])["rank"].item():
                yield f"On {kind} workloads, {self.names(ranking['design'][0])} does better."
                return
        smaller = [
            it for it in others if it["rank"] <= 1 and it["mapping_bytes"] < best["mapping_bytes"]
        ]
        traded = [it for it in others if it["rank"] == 0]
        if not (is_alone or traded):
            return
        role, rival = "Next comes", others[0]
        if traded:
            role, rival = "For another balance of the objectives there is", traded[0]
        elif smaller and smaller[0]["capacity_bytes"] == best["capacity_bytes"]:
            role, rival = "For a smaller mapping table there is", smaller[0]
        if rival["design"] == self.baseline["design"]:
            yield f"{role} the baseline."
        else:
            name, gains = self.names(rival["design"]), self._gains(rival)
            yield f"{role} {name}: against {self._baseline_name} it has {gains}."

    def _capacity(self, ranked: Sequence[Design]) -> Iterator[str]:
        """A drive that holds less has an easier job, unless the study has asked for a small one."""
        own, usual = ranked[0]["capacity_bytes"], self.baseline["capacity_bytes"]
        asked = {it.measure.result for it in self.objectives} & {
            "capacity_bytes",
            "raw_flash_bytes",
        }
        if own and usual and own < usual * (1 - RESOLUTION) and not asked:
            amounts = [Measure("capacity_bytes").amount(it) for it in (own, usual)]
            text = f"But {self.names(ranked[0]['design'])} holds only {' of '.join(amounts)}"
            whole = [it for it in ranked if it["capacity_bytes"] >= usual]
            if whole:
                text += f"; at the baseline's capacity, {self.names(whole[0]['design'])} is best"
            yield f"{text}."

    def _gains(self, design: Design) -> str:
        asked = [it.measure for it in self.objectives]
        parts = [_change(design[f"ratio.{it.name}"], it) for it in asked]
        for cost in map(Measure, ["capacity_bytes", "raw_flash_bytes"]):
            own, usual = design[cost.result], self.baseline[cost.result]
            if own != usual and cost not in asked:
                parts.append(_change(own / usual, cost))
        if design["mapping"] is not None and Measure("mapping_table.bytes") not in asked:
            parts.append(_worded(design["mapping"], "mapping memory", "more", "less"))
        if design["wear"] is not None:
            parts.append(_worded(design["wear"], "spread of wear", "wider", "narrower"))
        return _listed(list(dict.fromkeys(parts)))


def widest_gap(designs: Sequence[Design], objectives: Sequence[Objective]) -> float:
    """Their largest difference in an objective, as a share of the larger figure."""
    columns = [[it[f"ratio.{goal.measure.name}"] for it in designs] for goal in objectives]
    return max((1 - min(it) / max(it) for it in columns if len(set(it)) > 1), default=0.0)


def _change(ratio: float, measure: Measure) -> str:
    words = {
        "µs": ("longer", "shorter"),
        "bytes": ("more", "less"),
        "requests/s": ("more", "fewer"),
    }
    return _worded(ratio, measure.words, *words.get(measure.unit, ("higher", "lower")))


def _worded(ratio: float, figure: str, up: str, down: str) -> str:
    change = abs(ratio - 1)
    if change < 0.0005:
        return f"the same {figure}"
    if ratio == 0 or math.isinf(ratio):
        return f"{'zero' if ratio == 0 else 'unbounded'} {figure}"
    if ratio >= 1.5:
        return f"{ratio:,.1f} times the {figure}"
    decimals = 0 if 0.095 <= change <= 0.99 else 1
    return f"{change:.{decimals}%} {up if ratio > 1 else down} {figure}"


def _listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
