"""Which designs to run next, in a grid too large to run whole.

Each batch follows from the results so far and the seed alone. So a search that is run again asks
for the same designs, finds them stored, and goes on where it stopped.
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
_INFEASIBLE, FAILED = 1e4, 1e6
_RANDOM_DESIGNS = 16


def losses(results: StudyResults) -> list[float]:
    """For each design: ranked ones by their objectives, then others by how near they came."""
    scope = Comparison(results).over()
    found = np.nan_to_num(_INFEASIBLE + np.log1p(scope.excess), nan=FAILED, posinf=FAILED)
    found[scope.ranked] = scope.losses()[scope.ranked]
    return [*map(float, found)]


class Search:
    """Optuna's tree-structured Parzen estimator, over the places on a grid's axes."""

    def __init__(self, axes: Sequence[Sequence[object]], seed: int) -> None:
        self._seed = seed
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
        """Up to `count` points that are not among those whose losses are `known`."""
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
            while len(points) < min(count, self._size - len(known)):
                trial = study.ask(self._space)
                study.tell(trial, state=TrialState.FAIL)  # It has no loss yet to learn from.
                points.append(
                    self._nearest(
                        trial.params, lambda it: it not in known and it not in points, draw
                    )
                )
        return points

    def _nearest(
        self, params: dict[str, Any], is_new: Callable[[Point], bool], draw: random.Random
    ) -> Point:
        """The sampler keeps coming back to the best points, so walk on from there to a new one."""
        steps = [params[name] for name in self._space]
        while not is_new(point := tuple(map(list.__getitem__, self._orders, steps))):
            axis = draw.randrange(len(steps))
            length = len(self._orders[axis])
            if isinstance(self._space[str(axis)], IntDistribution):
                steps[axis] = min(max(steps[axis] + draw.choice((-1, 1)), 0), length - 1)
            else:
                steps[axis] = draw.randrange(length)
        return point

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
