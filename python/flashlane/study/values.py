"""The keys of a study, and the shapes that their values take."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from itertools import islice
from typing import Any, TypeVar

from flashlane._engine import InputError
from flashlane.core.nested import flatten
from flashlane.io.workload import TRACE_OPTIONS

MAX_RUNS = 1_000_000
STUDY_KEYS = (
    "schema",
    "device",
    "workloads",
    "modes",
    "seeds",
    "steady_state",
    "max_drive_writes",
    "baseline",
    "set",
    "vary",
    "variants",
)
_MAX_NAME_CHARACTERS = 200

Item = TypeVar("Item", bound=Hashable)


def listed(value: object) -> list[Any]:
    """A list as it is, and one value as a list of one. From Python, any iterable is a list."""
    if not isinstance(value, Iterable) or isinstance(value, str | bytes | Mapping):
        return [value]
    items = list(islice(value, MAX_RUNS + 1))
    if len(items) > MAX_RUNS:
        raise InputError("this list is over the limit of a million runs; split the study")
    return [_plain(item) for item in items]


def _plain(value: Any) -> Any:
    """NumPy's numbers become Python's."""
    return value.tolist() if type(value).__module__ == "numpy" else value


def distinct(key: str, items: list[Item]) -> list[Item]:
    if not items:
        raise InputError(f"{key} is empty; list at least one value")
    [(commonest, count)] = Counter(items).most_common(1)
    if count > 1:
        raise InputError(f"{key} lists {commonest} more than once; keep one")
    return items


def checked_name(what: str, name: object) -> str:
    if not isinstance(name, str) or not name.strip():
        raise InputError(f"{what} is some text in quotes, not {name!r:.80}")
    if len(name) > _MAX_NAME_CHARACTERS or not name.replace("\xa0", " ").isprintable():
        raise InputError(f"{what} is one line of at most {_MAX_NAME_CHARACTERS} characters")
    return name


def dotted(table: Mapping[str, Any]) -> dict[str, Any]:
    """Nested tables as one, so that `gc.policy` means the same with and without quotes."""
    flat: dict[str, Any] = {}
    for key, value in flatten(table):
        if key in flat:
            raise InputError(f"{key} is set twice; keep one")
        flat[key] = _plain(value)
    return flat


def in_study_words(message: str) -> str:
    """The engine's advice names flags, such as `--time-unit us`. A study has `time_unit = "us"`."""
    message = re.sub(r"--set ([\w.-]+)=(\w+)", r'\1 = "\2" under [set]', message)
    message = re.sub(r"--mode (\w+)", r'modes = ["\1"]', message)
    message = message.replace("--steady-state", "steady_state = true")
    message = re.sub(
        r"(--[a-z-]+) (ns|us|ms|s|bytes|sectors|overlay|concat|wrap|error)\b", r'\1 = "\2"', message
    )
    for key in ("max_drive_writes", *TRACE_OPTIONS):
        message = re.sub(rf"--{key.replace('_', '-')}\b", key, message)
    return message
