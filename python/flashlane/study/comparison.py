"""The designs of a study side by side, over any set of its workloads."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from flashlane.study.measures import Measure
from flashlane.study.question import Constraint, Objective
from flashlane.study.results import StudyResults
from flashlane.study.samples import Samples
from flashlane.study.statistics import EXTREME, Estimate, Flags, Floats, estimate, half_widths
from flashlane.study.undecided import OUTRUN, TOO_SMALL, too_small


class Comparison:
    """What holds whichever workloads are chosen: the baseline, and what went wrong in each run."""

    def __init__(self, results: StudyResults) -> None:
        self.question = results.question
        self.samples = samples = Samples(results)
        self.objectives = self.question.objectives_in(results.modes)
        lacking = [it for it in self.objectives if np.isnan(samples.of(it.measure)).all()]
        may_drop = not self.question.objectives and lacking != self.objectives
        self.dropped = lacking if may_drop else []
        """A default objective that no run has a figure for. The other one ranks the designs."""
        self.objectives = [it for it in self.objectives if it not in self.dropped]
        measures = self.question.measures_in(results.modes)
        self.is_random = bool(samples.any_run("random").any())

        self.faults = {"a run failed": samples.any_run("error")}
        """By design and workload: what leaves a design without a rank."""
        self.caveats = {
            "it did not reach steady state": samples.any_run("steady_state.converged", False)
        }
        """Likewise, what marks it."""
        if not self.question.is_about_lifetime:
            self.faults["it wore out"] = samples.any_run("lifetime.worn_out")
        modes = [it.mode(results.modes) for it in measures]
        self.caveats[OUTRUN] = samples.any_run("arrivals.outran_drive", modes=modes)
        self.is_faulty: Flags = np.any([*self.faults.values()], axis=0)
        self.gc_study = results.gc_study
        self.is_too_small = too_small(self.gc_study, samples)
        """By workload. If the designs differ in nothing but GC, such a workload decides nothing."""
        self.is_undecided: Flags = self.is_too_small & self.gc_study.is_pure

        # Ratios need a baseline that finished, and whose figures can be divided by.
        means = [samples.of(it.measure).mean(axis=-1) for it in self.objectives]
        unusable = np.sum([~_is_divisor(it) for it in means], axis=(0, 2))
        is_other = np.array(samples.designs) != results.baseline
        self.baseline = int(np.lexsort([is_other, unusable, self.is_faulty.sum(axis=1)])[0])

    def over(self, workloads: Sequence[str] | None = None) -> "Scope":
        names = self.samples.workloads
        chosen = np.isin(names, names if workloads is None else workloads)
        # Means compare only over the same workloads: those that the baseline finished.
        finished = chosen & ~self.is_faulty[self.baseline]
        telling = finished & ~self.is_undecided
        used = next((it for it in (telling, finished) if it.any()), chosen)
        return Scope(self, np.flatnonzero(used), len(names) == chosen.sum())


@dataclass
class Scope:
    """A comparison over some workloads. Its arrays are by design."""

    comparison: Comparison
    workloads: np.ndarray
    is_whole_study: bool
    excluded: dict[int, str] = field(default_factory=dict)
    """Why a design has no rank."""
    caveats: dict[int, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        comparison = self.comparison
        for reasons, kinds in [
            (self.excluded, comparison.faults),
            (self.caveats, comparison.caveats),
        ]:
            for words, flags in kinds.items():
                for design, where in self._where(flags[:, self.workloads]):
                    reasons.setdefault(design, words + where)
        self.is_sound: Flags = np.logical_not(comparison.is_faulty[:, self.workloads].any(axis=1))
        if comparison.is_undecided[self.workloads].all():
            self.excluded = dict.fromkeys(range(len(self.is_sound)), TOO_SMALL) | self.excluded
        self.objectives: dict[Objective, Estimate] = {}
        """The objectives that these workloads have a result for."""
        for objective in comparison.objectives:
            if found := self.estimate(objective.measure):
                self.objectives[objective] = found
                self._exclude_for_lack(objective.measure, np.isnan(found.ratios))
        for objective in comparison.objectives:
            if objective not in self.objectives and (self.is_whole_study or not self.objectives):
                self._exclude_for_lack(objective.measure, self.is_sound)
        self.excess: Floats = np.zeros(len(self.is_sound))
        """How far each is beyond its constraints, in shares of their bounds, if that is known."""
        self.excess[list(self.excluded)] = np.nan
        for constraint in comparison.question.constraints:
            self._apply(constraint)
        self.ranked = np.setdiff1d(np.arange(len(self.is_sound)), list(self.excluded))

    def values(self, measure: Measure) -> Floats:
        """By design, workload and seed. It is NaN throughout for a design with a fault."""
        values = self.comparison.samples.of(measure)[:, self.workloads]
        return np.where(self.is_sound[:, None, None], values, np.nan)

    def applicable(self, measure: Measure) -> Floats:
        """`values`, without workloads that lack the result, as writes lack a read latency."""
        values = self.values(measure)
        return values[:, ~np.isnan(values.mean(axis=-1)).all(axis=0)]

    def estimate(self, measure: Measure, average: str | None = None) -> Estimate | None:
        values = self.applicable(measure)
        if not values.shape[1]:
            return None
        means, baseline = values.mean(axis=-1), self.comparison.baseline
        reference = values[baseline].copy()
        for workload in np.flatnonzero(~_is_divisor(means[baseline])):
            column = means[:, workload]
            if (column[~np.isnan(column)] == column[baseline]).all():  # All zero, or all infinite.
                values[~np.isnan(column), workload] = 1
            usable = column[_is_divisor(column)]
            reference[workload] = usable.mean() if usable.size else 1
        values = np.where(np.isinf(values), reference * EXTREME, values)
        return estimate(values, reference, average or self.comparison.question.average)

    def losses(self, average: str | None = None) -> Floats:
        """All objectives as one, each with the same weight: the logarithm of their product."""
        found = {it: self.estimate(it.measure, average) for it in self.objectives}
        terms = [it.sign * safe_log(its.ratios) for it, its in found.items() if its]
        return sum(terms, np.zeros(len(self.is_sound)))

    def _apply(self, constraint: Constraint) -> None:
        """Checks a constraint, which must hold on each workload for the mean over the seeds."""
        values = self.values(constraint.measure)
        means = values.mean(axis=-1)
        is_known = ~np.isnan(means)
        lacking = (~is_known & is_known.any(axis=0)).any(axis=1)
        lacking |= self.is_whole_study and not is_known.any()
        lacking |= self.comparison.samples.outrun(constraint.measure)[:, self.workloads].any(axis=1)
        self._exclude_for_lack(constraint.measure, lacking)
        self.excess[lacking] = np.nan
        is_broken = is_known & ~constraint.holds(means)
        beyond = np.where(is_broken, np.abs(means - constraint.bound), -1)
        self.excess += np.maximum(beyond.max(axis=1), 0) / (abs(constraint.bound) or 1)
        for design, where in self._where(is_broken):
            worst = constraint.measure.amount(means[design, beyond[design].argmax()])
            self.excluded.setdefault(design, f"it breaks {constraint}{where}, with {worst}")
        margins = half_widths(np.minimum(values, 1e100))
        is_close = ~(constraint.holds(means - margins) & constraint.holds(means + margins))
        for design, where in self._where(is_close & ~np.isnan(margins)):
            if design not in self.excluded:
                self.caveats.setdefault(design, f"it may meet {constraint} only by chance{where}")

    def _exclude_for_lack(self, measure: Measure, lacking: Flags) -> None:
        outrun = self.comparison.samples.outrun(measure)[:, self.workloads]
        for design, where in self._where(outrun & lacking[:, None]):
            self.excluded.setdefault(design, OUTRUN + where)
        reason = f"its runs have no {measure.name}"
        if measure.is_rate or "write_amplification" in measure.result:
            reason += ", which takes a longer workload"
        for design in np.flatnonzero(lacking).tolist():
            self.excluded.setdefault(design, reason)

    def _where(self, flags: Flags) -> Iterator[tuple[int, str]]:
        """Each design with a flag, and words that say on which workloads."""
        for design in np.flatnonzero(flags.any(axis=1)):
            places = self.workloads[flags[design]]
            where = f" on {self.comparison.samples.workloads[places[0]]}"
            if len(places) > 1:
                where = f" on {len(places):,} of {len(self.workloads):,} workloads"
            yield int(design), where if len(self.workloads) > 1 else ""


def safe_log(ratios: Floats) -> Floats:
    return np.log(np.maximum(ratios, 1 / EXTREME))


def _is_divisor(values: Floats) -> Flags:
    return np.isfinite(values) & (values > 0)
