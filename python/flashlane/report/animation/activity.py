"""When each die is busy, and with what."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

_OPERATIONS = {"data out": "read", "retry": "read", "data in": "program"}


class Stretch(NamedTuple):
    """A stretch of one command on its die. It has the channel until `channel_end_ns`."""

    die: int
    operation: str
    is_background: bool
    start_ns: int
    channel_end_ns: int
    end_ns: int
    command: int
    """Its place among the recorded commands."""


def stretches(commands: Iterable[Mapping[str, Any]]) -> tuple[list[Stretch], dict[int, int]]:
    """Also returns when each erase ends, by its place among the commands."""
    found: list[Stretch] = []
    erase_ends: dict[int, int] = {}
    # For each die: its last program or erase, and where in `found` the last stretch of that is.
    suspendable: dict[int, tuple[int, int]] = {}
    for number, command in enumerate(commands):
        name, die, start_ns = command["name"], command["die"], command["start_ns"]
        operation, first = _OPERATIONS.get(name, name), number
        if name in ("suspend", "resume"):
            first, last = suspendable[die]
            operation = found[last].operation
            if name == "suspend":
                found[last] = found[last]._replace(end_ns=min(found[last].end_ns, start_ns))
                erase_ends.pop(first, None)
                continue
        if name in ("program", "erase", "copyback", "resume"):
            suspendable[die] = first, len(found)
        if operation == "erase":
            erase_ends[first] = command["end_ns"]
        is_background = command["parts"][0]["cause"] not in ("host", "map")
        times = start_ns, command["channel_end_ns"], command["end_ns"]
        found.append(Stretch(die, operation, is_background, *times, number))
    return found, erase_ends
