"""A ranking, in a sentence or two."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

Design = Mapping[str, Any]
_MOST_NAMED = 4


def recommend(overall: pl.DataFrame, by_class: Mapping[str, pl.DataFrame], baseline: str) -> str:
    """The frames are those of `Analysis`, whose first row is the best."""
    ranked = [it | {"design": _name(it["design"])} for it in overall.drop_nulls("rank").to_dicts()]
    baseline = _name(baseline)
    if not ranked:
        return "No design finished its runs with a request that took time, so there is no ranking."
    best, others = ranked[0], ranked[1:]
    if overall.height == 1:
        return f"The study has one design, {baseline}; add [vary] or [variants] to compare several."
    if not others:
        return f"{best['design']} is the only one of {overall.height:,} designs with a result."
    if all(_figures(other) == _figures(best) for other in others):
        return f"All {len(ranked):,} ranked designs perform the same on these workloads."

    verdict = f"ranks first of {len(ranked):,} designs"
    if best["design"] == baseline:
        first = f"The baseline, {baseline}, {verdict}."
    else:
        first = f"{best['design']} {verdict}: against {baseline} it has {_gains(best)}."
    return f"{first} {_alternative(best, others, by_class, baseline)}"


def _alternative(
    best: Design, others: Sequence[Design], by_class: Mapping[str, pl.DataFrame], baseline: str
) -> str:
    """The strongest reason to choose another design."""
    for name, ranking in by_class.items():
        ranks = {_name(label): rank for label, rank in ranking.select("design", "rank").rows()}
        if ranks[best["design"]]:
            return f"On {name} workloads, {next(iter(ranks))} does better."
    if ties := [other["design"] for other in others if _figures(other) == _figures(best)]:
        named = ties[:_MOST_NAMED]
        if len(ties) > len(named):
            named.append(f"{len(ties) - len(named):,} more")
        return f"It ties with {_listed(named)}."
    smaller = [it for it in others if it["optimal"] and it["mapping_bytes"] < best["mapping_bytes"]]
    rival = (smaller or others)[0]
    role = "For a smaller mapping table there is" if smaller else "Next comes"
    if rival["design"] == baseline:
        return f"{role} the baseline."
    return f"{role} {rival['design']}, with {_gains(rival)}."


def _name(label: str) -> str:
    """In a sentence, a label of several parts needs quotes."""
    return f'"{label}"' if "," in label else label


def _figures(design: Design) -> tuple[float | None, float | None]:
    return design["iops"], design["response_time"]


def _gains(design: Design) -> str:
    parts = []
    if design["iops"] is not None:
        parts.append(_change(design["iops"], "IOPS", "more", "fewer"))
    if design["response_time"] is not None:
        parts.append(_change(design["response_time"], "mean response time", "longer", "shorter"))
    parts.append(_change(design["mapping"], "mapping memory", "more", "less"))
    if design["wear"] is not None:
        parts.append(_change(design["wear"], "spread of wear", "wider", "narrower"))
    return _listed(parts)


def _change(ratio: float, figure: str, up: str, down: str) -> str:
    change = abs(ratio - 1)
    if change < 0.0005:
        return f"the same {figure}"
    if ratio >= 1.5:
        return f"{ratio:,.1f} times the {figure}"
    decimals = 0 if 0.095 <= change <= 0.99 else 1
    return f"{change:.{decimals}%} {up if ratio > 1 else down} {figure}"


def _listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
