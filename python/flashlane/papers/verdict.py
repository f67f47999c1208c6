"""The rule that turns measurements into verdicts.

A claim has parts, and takes the verdict of its weakest. A part has cases, such as workloads.

- `reproduced`: the direction holds in every case. If a size is published, each effect (a ratio
  less 1, or a cut) is within 25% of it, or of the nearer end of its range.
- `direction`: the direction holds in more than half of the cases.
- `not-reproduced`: otherwise, or if no run gives the figure.

"Up to" is compared with our largest, and exact figures must hold to their last digit. "Little" and
"no cost" are within 5%, and "far" is over 1.5x. The n strategies that "lead" must take the first n
places, however narrowly. Intervals have no say in a verdict.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

Verdict: TypeAlias = Literal["reproduced", "direction", "not-reproduced"]
VERDICTS: tuple[Verdict, ...] = ("reproduced", "direction", "not-reproduced")

SIZE_TOLERANCE = 0.25
LITTLE = 0.05
"""What "the same", "little" and "no cost" allow, and what "much" must exceed."""
FAR = 1.5
"""The least ratio that is "far" more."""

Cases: TypeAlias = Mapping[str, float]
"""A measurement in each case, such as on each workload."""


@dataclass(frozen=True)
class Margin:
    """A design's figure over a rival's, and its 95% interval over the seeds."""

    case: str
    design: str
    rival: str
    ratio: float
    low: float
    high: float


@dataclass(frozen=True)
class Part:
    """One statement of a claim, judged."""

    what: str
    published: str
    measured: str
    verdict: Verdict
    margins: Sequence[Margin] = ()
    """Margins to show beside the verdict. They do not affect it."""


@dataclass(frozen=True)
class Unit:
    """How a figure is printed, and how large an effect it stands for."""

    show: Callable[[float], str]
    effect: Callable[[float], float] = float
    least_effect: float = 0.0
    """The direction holds above this."""


def _number(value: float) -> str:
    """Three digits, and more for a ratio that would otherwise read as 1."""
    if value >= 100:
        return f"{value:,.0f}"
    return f"{value:.{5 if abs(value - 1) < 0.005 else 3}g}"


RATIO = Unit(lambda it: f"{_number(it)}x", lambda it: it - 1)
CUT = Unit(lambda it: f"{it:.1%}" if abs(it) < 0.1 else f"{it:.0%}")
MAJORITY = Unit(CUT.show, least_effect=0.5)
NUMBER = Unit(_number)


def weakest(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=VERDICTS.index)


def sized(what: str, cases: Cases, unit: Unit, low: float, high: float | None = None) -> Part:
    """A published figure, or a range from `low` to `high`, that every case should meet."""
    published = unit.show(low) if high is None else f"{unit.show(low)} to {unit.show(high)}"
    ends = unit.effect(low), unit.effect(low if high is None else high)
    least, most = ends[0] * (1 - SIZE_TOLERANCE), ends[1] * (1 + SIZE_TOLERANCE)
    effects = [unit.effect(value) for value in cases.values()]
    verdict = _by_count([effect > unit.least_effect for effect in effects])
    if verdict == "reproduced" and not all(least <= effect <= most for effect in effects):
        verdict = "direction"
    return Part(what, published, _listed(cases, unit), verdict)


def up_to(what: str, cases: Cases, unit: Unit, published: float) -> Part:
    """A published maximum, which our largest should meet."""
    largest = dict(sorted(cases.items(), key=lambda case: -case[1])[:1])
    part = sized(what, largest, unit, published)
    return replace(part, published=f"up to {part.published}")


def exact(what: str, measured: str, published: str) -> Part:
    """Both are printed to the published figure's last digit."""
    verdict: Verdict = "reproduced" if measured == published else "not-reproduced"
    return Part(what, published, measured, verdict)


def holds(
    what: str, cases: Cases, unit: Unit, published: str, test: Callable[[float], bool]
) -> Part:
    """A statement without a size, tested in each case."""
    outcomes = [test(value) for value in cases.values()]
    return Part(what, published, _tally(outcomes) + _listed(cases, unit), _by_count(outcomes))


def below(what: str, cases: Cases, limit: float = 1.0) -> Part:
    return holds(what, cases, RATIO, f"below {limit:g}x", lambda ratio: ratio < limit)


def above(what: str, cases: Cases, limit: float = 1.0) -> Part:
    return holds(what, cases, RATIO, f"above {limit:g}x", lambda ratio: ratio > limit)


def unchanged(what: str, cases: Cases) -> Part:
    return holds(what, cases, RATIO, f"within {LITTLE:.0%}", lambda it: abs(it - 1) <= LITTLE)


def falls(what: str, series: Mapping[str, Sequence[float]], unit: Unit) -> Part:
    """Each series should never rise, and end lower than it began."""
    outcomes = [list(it) == sorted(it, reverse=True) and it[-1] < it[0] for it in series.values()]
    shown = "; ".join(f"{case}: {', '.join(map(unit.show, it))}" for case, it in series.items())
    return Part(what, "falls", _tally(outcomes) + shown, _by_count(outcomes))


def lead(what: str, scores: Mapping[str, Cases], leaders: Sequence[str], *, lowest: bool) -> Part:
    """In each case, the n `leaders` should take the first n places. Equals share a place."""
    sign = 1 if lowest else -1
    outcomes, shown = [], []
    for case, score in scores.items():
        if not all(leader in score for leader in leaders):
            continue
        places = {
            leader: 1 + sum(sign * other < sign * score[leader] for other in score.values())
            for leader in leaders
        }
        outcomes += [place <= len(leaders) for place in places.values()]
        text = ", ".join(f"{it} is {_nth(n)} ({score[it]:.4g})" for it, n in places.items())
        best = min(score, key=lambda name: sign * score[name])
        if min(places.values()) > 1:
            text += f", {best} first ({score[best]:.4g})"
        shown.append(f"{case}: {text}")
    published = f"{', '.join(leaders)} first"
    return Part(what, published, "; ".join(shown) or NO_CASE, _by_count(outcomes))


def cuts(ratios: Cases) -> dict[str, float]:
    return {case: 1 - ratio for case, ratio in ratios.items()}


def labelled(groups: Mapping[str, Cases]) -> dict[str, float]:
    """The cases of several groups as one set."""
    return {f"{group} {case}": it for group, cases in groups.items() for case, it in cases.items()}


NO_CASE = "no run gives this figure"
_MOST_LISTED = 8


def _by_count(outcomes: Sequence[bool]) -> Verdict:
    if outcomes and all(outcomes):
        return "reproduced"
    return "direction" if 2 * sum(outcomes) > len(outcomes) else "not-reproduced"


def _tally(outcomes: Sequence[bool]) -> str:
    return f"holds in {sum(outcomes)} of {len(outcomes)}: " if len(outcomes) > 1 else ""


def _listed(cases: Cases, unit: Unit) -> str:
    shown = [f"{unit.show(value)} ({case})" for case, value in cases.items()]
    if len(cases) <= _MOST_LISTED:
        return ", ".join(shown) or NO_CASE
    values = list(cases.values())
    return f"{shown[values.index(min(values))]} to {shown[values.index(max(values))]}"


def _nth(place: int) -> str:
    suffixes = {} if place % 100 // 10 == 1 else {1: "st", 2: "nd", 3: "rd"}
    return f"{place}{suffixes.get(place % 10, 'th')}"
