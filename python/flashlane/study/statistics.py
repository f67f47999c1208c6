"""Ratios to a baseline, their intervals, and which designs the seeds cannot tell apart.

A seed is the unit of replication. Runs of one seed share their requests and their ageing, across
designs and across workloads, so only different seeds are taken to be independent.

An interval comes from Student's t distribution. A design differs from the leader if some objective
differs by over 0.1% in a paired t-test, at a risk of 1% after Benjamini and Hochberg's adjustment.
That risk is below the intervals' 5% because the leader is picked after the runs, and because a
sweep may look three times.
"""

import warnings
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Flags: TypeAlias = NDArray[np.bool_]

ERROR_RATE = 0.05
"""One less the confidence level of an interval."""
RISK = 0.01
"""The significance level. It is low, as the leader is picked after the runs, perhaps repeatedly."""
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
    """Half-widths of the confidence intervals of the last axis's means. NaN with one seed."""
    seeds = samples.shape[-1]
    widths: Floats = samples.std(axis=-1, ddof=min(1, seeds - 1)) * margin_factor(seeds)
    return widths


def differ(ratios: Floats, other: float) -> Flags:
    return np.abs(ratios - other) > RESOLUTION * np.maximum(ratios, other)


def tied_with(leader: int, objectives: list[Estimate]) -> Flags:
    """The designs that differ from the leader in no objective, itself among them.

    Many designs and objectives give noise many chances, which Benjamini and Hochberg's method
    allows for.
    """
    chances = np.array([p_values(leader, it) for it in objectives])
    others = np.arange(chances.shape[1]) != leader
    if objectives[0].deviations.shape[1] > 1 and others.any():
        from scipy.stats import false_discovery_control

        adjusted = false_discovery_control(chances[:, others], axis=None)
        chances[:, others] = np.reshape(adjusted, (len(objectives), -1))
    tied: Flags = np.all(chances >= RISK, axis=0)
    return tied


def p_values(leader: int, found: Estimate) -> Floats:
    """Two-sided, for each design's difference from the leader, paired by seed."""
    is_apart = differ(found.ratios, found.ratios[leader])
    if found.deviations.shape[1] < 2:
        return np.where(is_apart, 0.0, 1.0)
    from scipy.stats import ttest_rel

    samples = found.ratios[:, None] + found.deviations
    # SciPy warns of a difference that is the same under every seed, and rightly gives it zero.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        chances = ttest_rel(samples, samples[[leader]], axis=1).pvalue
    return np.where(is_apart, chances, 1.0)
