"""Pareto ranks."""

from bisect import bisect_right
from collections.abc import Sequence

Point = tuple[float, ...]


def pareto_ranks(costs: Sequence[Point]) -> list[int]:
    """Each point's rank, where lower is better on every axis. Equal points share a rank.

    Rank 0 is the points that no other beats; rank 1 is the same once those are removed; and so on.
    """
    points = sorted(set(costs))
    found = _in_space(points) if points and len(points[0]) > 2 else _in_plane(points)
    ranks = dict(zip(points, found, strict=True))
    return [ranks[point] for point in costs]


def _in_plane(points: list[Point]) -> list[int]:
    # In sorted order, a point is beaten by just the earlier ones that are no higher on the last
    # axis. So each front needs only its lowest there, and those rise from front to front.
    ranks = []
    lowest: list[float] = []
    for point in points:
        ranks.append(rank := bisect_right(lowest, point[-1]))
        lowest[rank : rank + 1] = [point[-1]]
    return ranks


def _in_space(points: list[Point]) -> list[int]:
    import numpy as np

    costs, ranks = np.array(points), np.zeros(len(points), dtype=int)
    for index, point in enumerate(costs):
        ranks[index] = ranks[:index][(costs[:index] <= point).all(axis=1)].max(initial=-1) + 1
    return [*map(int, ranks)]
