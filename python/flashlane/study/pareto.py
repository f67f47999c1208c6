"""Pareto ranks on two criteria."""

from bisect import bisect_right
from collections.abc import Sequence


def pareto_ranks(costs: Sequence[tuple[float, float]]) -> list[int]:
    """Each point's rank, where lower is better on both axes. Equal points share a rank.

    Rank 0 is the points that no other beats; rank 1 is the same once those are removed; and so on.
    """
    ranks = {}
    # In sorted order, a point is beaten by just the earlier ones that are no higher on the second
    # axis. So each front needs only its lowest there, and those rise from front to front.
    lowest: list[float] = []
    for point in sorted(set(costs)):
        rank = ranks[point] = bisect_right(lowest, point[1])
        lowest[rank : rank + 1] = [point[1]]
    return [ranks[point] for point in costs]
