"""Ratios to a baseline, their intervals, and which designs the seeds cannot tell apart.

A seed is the unit of replication. Runs of one seed share their requests and their ageing, across
designs and across workloads, so only different seeds are taken to be independent.
"""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Flags: TypeAlias = NDArray[np.bool_]

ERROR_RATE = 0.05
RESOLUTION = 0.001
"""Percentiles are only this exact, so a smaller difference tells no designs apart."""
EXTREME = 1e9
"""Stands in for the ratio of a run that took no time, so that sums and logarithms stay finite."""


@dataclass(frozen=True)
class Estimate:
    """Each design's average ratio to the baseline."""

    ratios: Floats
    deviations: Floats
    """By design and seed: how far that seed pulls the ratio, to first order (the delta method)."""

    def take(self, designs: Any) -> "Estimate":
        return Estimate(self.ratios[designs], self.deviations[designs])


def estimate(values: Floats, reference: Floats, average: str) -> Estimate:
    """`values` are by design, workload and seed, and the baseline's are `reference`."""
    scale = reference.mean(axis=-1, keepdims=True)
    scaled = values / scale
    ratios = scaled.mean(axis=-1, keepdims=True)
    deviations = scaled - ratios * (reference / scale)
    if average == "arithmetic":
        return Estimate(ratios.mean(axis=1)[:, 0], deviations.mean(axis=1))
    ratios = np.maximum(ratios, 1 / EXTREME)
    means = np.exp(np.log(ratios).mean(axis=1))
    return Estimate(means[:, 0], means * (deviations / ratios).mean(axis=1))


def margin_factor(seeds: int) -> float:
    """Turns the standard deviation over seeds into half of Student's 95% interval of their mean."""
    if seeds < 2:
        return np.nan
    from scipy.special import stdtrit

    return float(stdtrit(seeds - 1, 1 - ERROR_RATE / 2) / seeds**0.5)


def half_widths(samples: Floats) -> Floats:
    """Of the intervals of the means along the last axis. NaN with one seed."""
    seeds = samples.shape[-1]
    widths: Floats = samples.std(axis=-1, ddof=min(1, seeds - 1)) * margin_factor(seeds)
    return widths


def differ(ratios: Floats, other: float) -> Flags:
    return np.abs(ratios - other) > RESOLUTION * np.maximum(ratios, other)


def tied_with(leader: int, objectives: list[Estimate]) -> Flags:
    """The designs that differ from the leader in no objective, itself among them.

    Many designs and objectives give noise many chances, so Bonferroni's correction is applied over
    the objectives and Holm's over the designs.
    """
    chances = np.min([p_values(leader, it) for it in objectives], axis=0) * len(objectives)
    order = np.argsort(chances, kind="stable")
    order = order[order != leader]
    is_clear = chances[order] * np.arange(len(order), 0, -1) < ERROR_RATE
    tied = np.ones(len(chances), dtype=bool)
    tied[order[np.logical_and.accumulate(is_clear)]] = False
    return tied


def p_values(leader: int, found: Estimate) -> Floats:
    """Two-sided, for each design's difference from the leader, paired by seed."""
    ratios, seeds = found.ratios, found.deviations.shape[1]
    is_apart = differ(ratios, ratios[leader])
    if seeds < 2:
        return np.where(is_apart, 0.0, 1.0)
    from scipy.special import stdtr

    def test(variances: Floats, freedom: float) -> Floats:
        errors = np.sqrt(variances / seeds) + 1e-100
        chances: Floats = 2 * stdtr(freedom, -np.abs(ratios - ratios[leader]) / errors)
        return chances

    own = (found.deviations - found.deviations[leader]).var(axis=1, ddof=1)
    chances = test(own, seeds - 1)
    # Two or three seeds say little about one pair's noise, but all designs together say much. This
    # second test never takes the noise for less than the pair shows, and the two share the risk.
    relative = found.deviations / np.maximum(ratios, 1 / EXTREME)[:, None]
    relative = np.unique(relative.round(12), axis=0)  # Designs that run alike count once.
    if len(relative) > 2:
        squares = np.square(relative - relative.mean(axis=0)).sum(axis=1) + 1e-100
        pooled = squares.sum() / ((len(relative) - 1) * (seeds - 1))
        # Satterthwaite's count: where a few designs make most of the noise, only those count.
        designs = min(len(relative) - 1, squares.sum() ** 2 / np.square(squares).sum())
        variances = np.maximum(own, pooled * (ratios**2 + ratios[leader] ** 2))
        chances = 2 * np.minimum(chances, test(variances, designs * (seeds - 1)))
    return np.where(is_apart, chances, 1.0)
