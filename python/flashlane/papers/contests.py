"""Parts of claims that order close designs, with the interval of each margin over the seeds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from flashlane.papers import verdict as rule
from flashlane.papers.runs import Runs
from flashlane.papers.verdict import Cases, Margin, Part
from flashlane.study.statistics import estimate, half_widths


@dataclass(frozen=True)
class Contest:
    """Designs scored by the mean over workloads of a figure, or of its ratio to the baseline's."""

    runs: Runs
    figure: str
    baseline: str | None = None

    def scores(self) -> dict[str, float]:
        return self.runs.means(self.figure, self.baseline)

    def margins(self, case: str, leaders: Sequence[str], *, lowest: bool) -> list[Margin]:
        """Each leader's margin over the best of the other designs."""
        scores = self.scores()
        others = [it for it in scores if it not in leaders]
        if not others:
            return []
        rival = (min if lowest else max)(others, key=scores.__getitem__)
        return [it for leader in leaders for it in self.margin(case, leader, rival)]

    def margin(self, case: str, design: str, rival: str) -> list[Margin]:
        """Paired by seed, as a study's ranking is. With one seed there is none."""
        names = [design, rival, *([self.baseline] if self.baseline else [])]
        samples = [self.runs.samples(self.figure, it) for it in names]
        seeds = len(self.runs.distinct("seed"))
        workloads = [
            workload
            for workload, base in samples[-1].items()
            if all(len(it.get(workload, ())) == seeds for it in samples)
            and (any(base) or not self.baseline)
        ]
        if seeds < 2 or not workloads:
            return []
        values = np.array([[it[workload] for workload in workloads] for it in samples], float)
        reference = values[-1] if self.baseline else np.ones_like(values[-1])
        found = estimate(values[:2], reference, "arithmetic")
        own, other = map(float, found.ratios)
        if not other:
            return []
        ratio = own / other
        half = float(half_widths((found.deviations[0] - ratio * found.deviations[1]) / other))
        return [Margin(case, design, rival, ratio, ratio - half, ratio + half)]


def lead(
    what: str, contests: Mapping[str, Contest], leaders: Sequence[str], *, lowest: bool
) -> Part:
    scores = {case: contest.scores() for case, contest in contests.items()}
    margins = [
        margin
        for case, contest in contests.items()
        for margin in contest.margins(case, leaders, lowest=lowest)
    ]
    return replace(rule.lead(what, scores, leaders, lowest=lowest), margins=margins)


def pair(
    test: Callable[[str, Cases], Part], what: str, runs: Runs, figure: str, design: str, rival: str
) -> Part:
    """A design's figure over its rival's, tested on each workload."""
    margins = [
        margin
        for workload, group in runs.by("workload").items()
        for margin in Contest(group, figure, rival).margin(workload, design, rival)
    ]
    return replace(test(what, runs.ratios(figure, design, rival)), margins=margins)
