"""Searches for the drive that is nearest to the measurements.

Figures change smoothly with times and rates, so damped least squares settles those knobs in few
runs. Optuna proposes layouts of the flash, and then each choice is tried against its neighbours.
A proposal is judged only after the knobs have been turned to suit it. Batches do not depend on
the number of threads, so neither does the result.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import optuna
from scipy.optimize import lsq_linear

from flashlane.fitting.knobs import LAYOUT
from flashlane.fitting.objective import MISSING, Objective, Vector
from flashlane.fitting.space import Space, Values

# Steps are in the logarithm of a knob.
_PROBES, _LONGEST_STEP = (0.12, -0.12, 0.2, -0.06, 0.06, -0.2), 0.9
_DAMPINGS = (0.01, 0.04, 0.12, 0.4)
_POLISH_DAMPINGS = (0.05, 0.15, 0.08)
_PULL_TO_START = 0.008
_LAYOUT_BATCHES, _LAYOUT_BATCH = 2, 4
_OPENING_ROUNDS = 3
# A change must lower the loss to this share. A rare mechanism must also gain an error of 4%.
_CLEAR_GAIN, _CLEAR_LOSS = 0.97, 0.04**2
_LEAST_EFFECT, _LEAST_SLOPE = 0.02, 0.04
_ROUNDS_PER_FULL_PROBE = 3


class Candidate(NamedTuple):
    values: Values
    errors: Vector
    loss: float


class Search:
    def __init__(self, space: Space, objective: Objective, budget: int, seed: int) -> None:
        self._space, self._objective, self._budget, self._seed = space, objective, budget, seed
        self._names = [*space.knobs]
        self._start = self._logs(space.start)
        self._bounds = np.log([[it.low, it.high] for it in space.knobs.values()]).reshape(-1, 2).T
        self._slopes: Vector | None = None
        self._effects: Vector = np.zeros(len(self._names))
        self._rounds = 0
        self.felt: set[str] = set()
        """The knobs and choices on which some fitted figure was seen to depend."""
        self.untried = set(space.choices)
        """The choices that have never been changed alone."""
        self.best = self._judge([space.start])[0]

    def run(self) -> Values:
        if not self._names and not self._space.choices:
            return self.best.values
        self._open()
        if self._left() > self._round_cost():
            self._calibrate()
        self._turn_knobs()
        self._try_layouts()
        self._turn_knobs()
        closing = 3 * self._round_cost() + 4
        while self._left() > closing + 3 * self._round_cost():
            self._try_neighbours()
            self._turn_knobs()
            self._turn_knobs()
        if self._left() > 2 * self._round_cost():
            self._calibrate()
        while self._names and self._left() >= self._round_cost() + len(_POLISH_DAMPINGS) + 1:
            self._turn_knobs()
        self._polish()
        return self.best.values

    def meet(self, tolerance: float) -> Values:
        """For a few figures that many drives can give: stops at the first that is this close."""
        self._turn_knobs()
        while self._left() > self._round_cost():
            self._calibrate()
            if np.abs(self.best.errors).max() < tolerance:
                break
            before = self.best.loss
            self._turn_knobs()
            if self.best.loss > 0.8 * before:
                self._try_neighbours()
        return self.best.values

    def _open(self) -> None:
        """Settles the knobs from the start, and again under each option that needs other knobs."""
        self._settle(self._space.start)
        for name, choice in self._space.choices.items():
            for option in choice.options[1:] if choice.suits else ():
                if self._left() < 2 * _OPENING_ROUNDS * self._round_cost():
                    return
                usual = (self.best, self._slopes, self._effects, self.felt)
                self._settle(self._changed(self._space.start, {name: option}))
                self.untried.discard(name)
                if self.best.loss < usual[0].loss - _CLEAR_LOSS:
                    self.felt.add(name)
                else:
                    self.best, self._slopes, self._effects, self.felt = usual

    def _settle(self, values: Values) -> None:
        self.best, self._slopes, self._rounds = self._judge([values])[0], None, 0
        self.felt = self.felt - set(self._names)
        for _ in range(_OPENING_ROUNDS):
            self._turn_knobs()

    def _left(self) -> int:
        return self._budget - self._objective.candidates

    def _round_cost(self) -> int:
        return len(self._names) + len(_DAMPINGS)

    def _calibrate(self) -> None:
        self._objective.calibrate(self.best.values)
        self.best = self._judge([self.best.values])[0]

    def _polish(self) -> None:
        """Last steps that thorough runs judge, since the best of many short runs was also lucky."""
        if self._rounds <= _OPENING_ROUNDS:
            return
        self._calibrate()
        for damping in _POLISH_DAMPINGS:
            values = self._step(self.best, damping)
            self._objective.calibrate(values)
            self.best = min(self.best, *self._judge([values]), key=lambda it: it.loss)

    def _turn_knobs(self) -> None:
        """One step of Levenberg and Marquardt's method."""
        if self._left() < self._round_cost() or not self._names:
            return
        best, here = self.best, self._logs(self.best.values)
        # A limit may bind on one side only, and a round that repeats a probe learns nothing.
        self._rounds += 1
        probe = _PROBES[self._rounds % len(_PROBES)]
        is_inside = (self._bounds[0] <= here + probe) & (here + probe <= self._bounds[1])
        probes = np.where(is_inside, probe, -probe)
        # A knob that has had no effect is probed only now and then.
        probes_all = self._rounds <= 2 or self._rounds % _ROUNDS_PER_FULL_PROBE == 0
        probed = np.flatnonzero(probes_all | (self._effects > _LEAST_SLOPE))
        tried = self._judge([self._at(best.values, here + it) for it in np.diag(probes)[probed]])
        slopes = np.zeros((len(best.errors), len(here))) if self._slopes is None else self._slopes
        for knob, candidate in zip(probed, tried, strict=True):
            change = candidate.errors - best.errors
            slope = np.where(np.abs(change) > MISSING / 2, 0, change) / probes[knob]
            slopes[:, knob] = (slope + slopes[:, knob]) / 2 if self._rounds > 4 else slope
        self._slopes = slopes
        tried += self._judge([self._step(best, damping) for damping in _DAMPINGS])
        self.best = min([best, *tried], key=lambda it: it.loss)
        effects = np.abs(slopes * self._objective.weights(best.errors)[:, None]).max(axis=0)
        self._effects = np.maximum(effects, self._effects / 4)
        self.felt -= set(self._names)
        self.felt |= {it for it, size in zip(self._names, effects, strict=True) if size > 0.05}

    def _step(self, origin: Candidate, damping: float) -> Values:
        if self._slopes is None:
            return origin.values
        here, weights = self._logs(origin.values), self._objective.weights(origin.errors)
        unit = np.eye(len(here))
        matrix = np.vstack([self._slopes * weights[:, None], _PULL_TO_START * unit, damping * unit])
        pull = _PULL_TO_START * (self._start - here)
        target = np.concatenate([-origin.errors * weights, pull, np.zeros(len(here))])
        low, high = np.clip(self._bounds - here, -_LONGEST_STEP, _LONGEST_STEP)
        return self._at(origin.values, here + lsq_linear(matrix, target, (low, high), "bvls").x)

    def _suited(self, changes: Sequence[dict[str, Any]]) -> list[Candidate]:
        """The best drive with each of these changes, after two steps along the known slopes."""
        found = self._judge([{**self.best.values, **it} for it in changes])
        for change, candidate in zip(changes, found, strict=True):
            effects = (candidate.errors - self.best.errors) * self._objective.weights(
                self.best.errors
            )
            if len(change) == 1:
                self.untried -= change.keys()
                if np.abs(effects).max() > _LEAST_EFFECT:
                    self.felt |= change.keys()
        for damping in (0.04, 0.08):
            stepped = self._judge([self._step(it, damping) for it in found])
            found = [min(pair, key=lambda it: it.loss) for pair in zip(found, stepped, strict=True)]
        return found

    def _changed(self, values: Values, change: Mapping[str, Any]) -> Values:
        """A drive with other choices, and with the knobs that go with those."""
        logs = self._logs(values)
        for name, option in change.items():
            choice = self._space.choices[name]
            steps = choice.options.index(option) - choice.options.index(values[name])
            logs += [steps * math.log(choice.suits.get(it, 1)) for it in self._names]
        return self._at({**values, **change}, np.clip(logs, *self._bounds))

    def _try_layouts(self) -> None:
        options = {
            it: self._space.choices[it].options for it in LAYOUT if it in self._space.choices
        }
        if not options:
            return
        places: dict[str, Any] = {
            name: optuna.distributions.IntDistribution(0, len(it) - 1)
            for name, it in options.items()
        }
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        try:
            sampler = optuna.samplers.TPESampler(n_startup_trials=4, seed=self._seed % 2**32)
            study = optuna.create_study(sampler=sampler)
            found = []
            for _ in range(min(_LAYOUT_BATCHES, self._left() // (6 * _LAYOUT_BATCH))):
                trials = [study.ask(places) for _ in range(_LAYOUT_BATCH)]
                changes = [{n: options[n][at] for n, at in it.params.items()} for it in trials]
                for trial, candidate in zip(trials, self._suited(changes), strict=True):
                    study.tell(trial, candidate.loss)
                    found.append(candidate)
        finally:
            optuna.logging.set_verbosity(verbosity)
        self._adopt(found)

    def _try_neighbours(self) -> None:
        changes = [*self._neighbours()][: self._left() // 4]
        found = self._suited(changes)
        origin = self.best
        self._adopt(found)
        # Changes that each helped may help together.
        gains = sorted(zip(found, changes, strict=True), key=lambda it: it[0].loss)
        for candidate, change in gains[1:4]:
            if candidate.loss < _CLEAR_GAIN * origin.loss:
                self._adopt(self._suited([change]))

    def _neighbours(self) -> Iterator[dict[str, Any]]:
        beside: dict[tuple[str, int], dict[str, Any]] = {}
        for name, choice in self._space.choices.items():
            at = choice.options.index(self.best.values[name])
            for side in () if choice.suits else (-1, 1):
                if 0 <= at + side < len(choice.options):
                    beside[name, side] = {name: choice.options[at + side]}
        yield from beside.values()
        # These keep the number of dies, or of planes that read at once.
        for first, second in [("channels", "chips"), ("chips", "read_groups")]:
            for side in (-1, 1):
                if (first, side) in beside and (second, -side) in beside:
                    yield beside[first, side] | beside[second, -side]

    def _adopt(self, found: Sequence[Candidate]) -> None:
        winner = min(found, key=lambda it: it.loss, default=self.best)
        if winner.loss < _CLEAR_GAIN * self.best.loss:
            self.best = winner

    def _judge(self, candidates: Sequence[Values]) -> list[Candidate]:
        judged = []
        for values, errors in zip(candidates, self._objective.errors(candidates), strict=True):
            strain = float(np.sum((_PULL_TO_START * (self._logs(values) - self._start)) ** 2))
            judged.append(Candidate(values, errors, self._objective.loss(errors) + strain))
        return judged

    def _logs(self, values: Values) -> Vector:
        return np.array([math.log(values[name]) for name in self._names], dtype=float)

    def _at(self, values: Values, logs: Vector) -> Values:
        turned = (float(f"{math.exp(it):.4g}") for it in logs)
        return {**values, **dict(zip(self._names, turned, strict=True))}
