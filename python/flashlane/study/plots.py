"""The figures that a user asks for, each in a line such as `iops vs geometry.channels`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from flashlane.diagnostics import InputError
from flashlane.study.measures import IN_MODE, Measure

_AGAINST = re.compile(
    rf"(?P<result>.+?)\s+vs\s+(?P<across>.+?)(?:\s+by\s+(?P<by>\S+))?{IN_MODE}"
    r"(?:\s+as\s+(?P<shape>bars|curves))?"
)
_TAIL = re.compile(r"tail(?:\s+of\s+(?P<op>read|write)s)?(?:\s+for\s+(?P<designs>.+))?")


@dataclass(frozen=True)
class Against:
    """A result against a varied key, or against another result."""

    text: str
    measure: Measure
    across: str
    by: str | None = None
    shape: str | None = None


@dataclass(frozen=True)
class Tail:
    """The distribution of latency: of all requests, reads or writes."""

    text: str
    op: str
    designs: tuple[str, ...]


Plot = Against | Tail


def read_plot(given: object, keys: Sequence[str], modes: Sequence[str]) -> Plot:
    """`keys` are those that the study varies."""
    text = str(given).strip()
    if found := _TAIL.fullmatch(text):
        designs = filter(None, map(str.strip, (found["designs"] or "").split(";")))
        return Tail(text, found["op"] or "all", tuple(designs))
    if not (found := _AGAINST.fullmatch(text)):
        remedy = 'write "RESULT vs KEY", with "by KEY" for several curves, or "tail of reads"'
        raise InputError("bad-plot", f"{text!r:.80} is no plot", remedy)
    measure = Measure(found["result"], found["mode"])
    measure.check(modes)
    across, by = found["across"], found["by"]
    known = [*keys, "design", "workload"]
    remedy = f"choose from {', '.join(known)}"
    if by not in (None, *known) or by == across:
        raise InputError("bad-plot", f"{by!r:.80} is no other key that the study varies", remedy)
    if across not in known:
        try:
            Measure(across).check(modes)
        except InputError:
            problem = f"{across!r:.80} is neither a result nor a key that the study varies"
            raise InputError("bad-plot", problem, remedy) from None
        if found["shape"] == "bars":
            raise InputError("bad-plot", f"bars stand on a key, and {across} is a result", remedy)
    return Against(text, measure, across, by, found["shape"])
