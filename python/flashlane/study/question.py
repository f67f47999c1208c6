"""What a study asks: its objectives, its constraints, and how it averages."""

import math
import operator
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from flashlane import _engine
from flashlane.diagnostics import InputError
from flashlane.study.document import Document
from flashlane.study.measures import IN_MODE, IOPS, RESPONSE_TIME, Measure
from flashlane.study.values import distinct, listed

AVERAGES = ("arithmetic", "geometric")
_RELATIONS: dict[str, Callable[[Any, float], Any]] = {
    "<=": operator.le,
    ">=": operator.ge,
    "<": operator.lt,
    ">": operator.gt,
}
_OBJECTIVE = re.compile(rf"(?P<direction>(?i:min|max))\s+(?P<result>.+?){IN_MODE}")
_CONSTRAINT = re.compile(
    rf"(?P<result>[^<>]+?){IN_MODE}\s*(?P<relation>[<>]=?)\s*(?P<bound>[^<>]+)"
)


@dataclass(frozen=True)
class Objective:
    measure: Measure
    is_maximised: bool

    @staticmethod
    def parse(text: object) -> "Objective":
        if not (found := _OBJECTIVE.fullmatch(str(text).strip())):
            remedy = 'write "min RESULT" or "max RESULT", such as "min latency_us.read.p99"'
            raise InputError("bad-objective", f"{text!r:.80} is no objective", remedy)
        measure = Measure(found["result"], found["mode"])
        return Objective(measure, found["direction"].lower() == "max")

    @property
    def sign(self) -> int:
        """The factor that makes lower better."""
        return -1 if self.is_maximised else 1

    def __str__(self) -> str:
        return f"{'max' if self.is_maximised else 'min'} {self.measure.name}"


@dataclass(frozen=True)
class Constraint:
    measure: Measure
    relation: str
    bound: float
    text: str

    @staticmethod
    def parse(text: object) -> "Constraint":
        written = str(text).strip()
        if not (found := _CONSTRAINT.fullmatch(written)):
            remedy = 'write a result, one of < <= > >=, and a number: "write_amplification < 3"'
            raise InputError("bad-constraint", f"{text!r:.80} is no constraint", remedy)
        measure = Measure(found["result"], found["mode"])
        return Constraint(measure, found["relation"], _bound(found["bound"], measure), written)

    def holds(self, values: Any) -> Any:
        return _RELATIONS[self.relation](values, self.bound)

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Question:
    objectives: tuple[Objective, ...] = ()
    """Empty for the paper's."""
    constraints: tuple[Constraint, ...] = ()
    average: str = AVERAGES[0]

    def objectives_in(self, modes: Sequence[str]) -> list[Objective]:
        papers = {"saturated": Objective(IOPS, True), "timed": Objective(RESPONSE_TIME, False)}
        return list(self.objectives) or [it for mode, it in papers.items() if mode in modes]

    def measures_in(self, modes: Sequence[str]) -> list[Measure]:
        asked: list[Objective | Constraint] = [*self.objectives_in(modes), *self.constraints]
        return list(dict.fromkeys(it.measure for it in asked))

    @property
    def is_about_lifetime(self) -> bool:
        """Then wearing out is what is measured, and no fault."""
        return any(it.result.startswith("lifetime.") for it in self.measures_in([]))

    def to_json(self) -> dict[str, Any]:
        """The study's own keys, which `from_json` takes."""
        lists = {"objectives": self.objectives, "constraints": self.constraints}
        return {key: [*map(str, its)] for key, its in lists.items()} | {"average": self.average}

    @staticmethod
    def from_json(stored: dict[str, Any]) -> "Question":
        return Question(
            tuple(map(Objective.parse, stored.get("objectives", []))),
            tuple(map(Constraint.parse, stored.get("constraints", []))),
            stored.get("average", AVERAGES[0]),
        )


def read_question(document: Document, modes: Sequence[str]) -> Question:
    def read(key: str, parse: Callable[[object], Any]) -> tuple[Any, ...]:
        items = []
        for text in listed(document.values.get(key, [])):
            with document.errors_at(key, text):
                items.append(parse(text))
                items[-1].measure.check(modes)
        return tuple(items)

    objectives = read("objectives", Objective.parse)
    if "objectives" in document.values:
        with document.errors_at("objectives"):
            distinct("objectives", [it.measure.name for it in objectives])
    average = str(document.values.get("average", AVERAGES[0])).strip().lower()
    with document.errors_at("average"):
        if average not in AVERAGES:
            raise InputError("bad-study-value", 'average is "arithmetic" or "geometric"')
    return Question(objectives, read("constraints", Constraint.parse), average)


def _bound(text: str, measure: Measure) -> float:
    """A number in the result's own unit, a percentage, or an amount with its unit."""
    with suppress(ValueError):
        if math.isfinite(number := float(text.removesuffix("%"))):
            return number / 100 if text.endswith("%") else number
    with suppress(InputError):
        if measure.unit == "µs":
            return _engine.parse_duration_ns(text) / 1e3
        if measure.unit in ("W", "J"):
            return _engine.parse_si(text, measure.unit)
        if measure.unit == "years":
            return _engine.parse_duration_ns(text) / _engine.parse_duration_ns("1y")
        if measure.unit.startswith("bytes"):
            return _engine.parse_bytes(text.removesuffix("/s"))
    example = {"µs": " or a time such as 1ms", "bytes": " or a size such as 900GB"}
    remedy = f"give a number{example.get(measure.unit, '')}"
    raise InputError("bad-constraint", f"{text!r:.80} is no bound for {measure.result}", remedy)
