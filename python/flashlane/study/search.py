"""Which designs to run next, in a grid too large to run whole.

Each batch follows from the results so far and the seed alone. So a search that is run again asks
for the same designs, finds them stored, and goes on where it stopped.

It starts with the baseline and some random designs, and Optuna's tree-structured Parzen estimator
proposes the rest. It seeks the design that would rank first, and not every good trade-off. Keys
that make no working drive cost none of the budget.
"""

import math
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, IntDistribution
from optuna.trial import TrialState, create_trial

from flashlane.study.comparison import Comparison
from flashlane.study.designs import Point
from flashlane.study.results import StudyResults
from flashlane.study.values import magnitudes

# The sampler looks only at the order of the losses, so these need only exceed any design's.
_INFEASIBLE, _FAILED = 1e4, 1e6
_RANDOM_DESIGNS = 16
_NEAR_STEPS = 32
_MOST_REFUSALS = 50_000
"""The most refused designs in a row. Only a vast grid with almost no valid drive has so many."""


def losses(results: StudyResults) -> list[float]:
    """For each design: ranked ones by their objectives, then others by how near they came."""
    scope = Comparison(results).over()
    found = np.nan_to_num(_INFEASIBLE + np.log1p(scope.excess), nan=_FAILED, posinf=_FAILED)
    found[scope.ranked] = scope.losses()[scope.ranked]
    return [*map(float, found)]


class Search:
    """Optuna's tree-structured Parzen estimator, over the places on a grid's axes."""

    def __init__(
        self,
        axes: Sequence[Sequence[object]],
        seed: int,
        can_run: Callable[[Point], bool] = lambda _: True,
    ) -> None:
        self._seed, self._can_run = seed, can_run
        self.refused: set[Point] = set()
        self._size = math.prod(map(len, axes))
        self._orders: list[list[int]] = []
        """For each axis, its places in the order of their values."""
        self._space: dict[str, BaseDistribution] = {}
        for number, values in enumerate(axes):
            places = [*range(len(values))]
            if found := magnitudes(values):
                self._space[str(number)] = IntDistribution(0, places[-1])
            else:
                self._space[str(number)] = CategoricalDistribution(places)
            self._orders.append(sorted(places, key=found[0].__getitem__) if found else places)

    def propose(self, known: Mapping[Point, float], count: int) -> list[Point]:
        """Up to `count` points that can run, and are not among those whose losses are `known`."""
        draw = random.Random(f"{self._seed} {len(known)}")
        sampler = optuna.samplers.TPESampler(
            n_startup_trials=_RANDOM_DESIGNS, seed=draw.getrandbits(32)
        )
        points: list[Point] = []
        with _quiet():
            study = optuna.create_study(sampler=sampler)
            study.add_trials(
                create_trial(params=self._params(point), distributions=self._space, value=loss)
                for point, loss in known.items()
            )
            while len(points) < count:
                trial = study.ask(self._space)
                study.tell(trial, state=TrialState.FAIL)  # It has no loss yet to learn from.
                if (point := self._new_point(trial.params, [*known, *points], draw)) is None:
                    break
                points.append(point)
        return points

    def _new_point(
        self, params: dict[str, Any], taken: list[Point], draw: random.Random
    ) -> Point | None:
        most_refused = min(self._size - len(taken), len(self.refused) + _MOST_REFUSALS)
        candidates, old = self._candidates(params, taken, draw), set(taken)
        while len(self.refused) < most_refused:
            if (point := next(candidates)) not in old and point not in self.refused:
                if self._can_run(point):
                    return point
                self.refused.add(point)
        return None

    def _candidates(
        self, params: dict[str, Any], working: list[Point], draw: random.Random
    ) -> Iterator[Point]:
        """The sampler keeps coming back to the best points, so walk on from there to a new one."""
        steps = [params[name] for name in self._space]
        for _ in range(_NEAR_STEPS):
            yield tuple(map(list.__getitem__, self._orders, steps))
            axis = draw.randrange(len(steps))
            length = len(self._orders[axis])
            if isinstance(self._space[str(axis)], IntDistribution):
                steps[axis] = min(max(steps[axis] + draw.choice((-1, 1)), 0), length - 1)
            else:
                steps[axis] = draw.randrange(length)
        # Where few designs work, those that share values with a working one are the likeliest.
        while True:
            anywhere = tuple(map(draw.choice, self._orders))
            yield anywhere
            if working:
                yield tuple(map(draw.choice, zip(anywhere, draw.choice(working), strict=True)))

    def _params(self, point: Point) -> dict[str, int]:
        return dict(zip(self._space, map(list.index, self._orders, point), strict=True))


@contextmanager
def _quiet() -> Iterator[None]:
    level = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(level)
