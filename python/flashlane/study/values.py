"""The keys of a study, and the shapes that their values take."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import islice
from typing import Any, TypeVar

from flashlane.core.nested import flatten
from flashlane.diagnostics import Diagnostic, InputError, Setting, as_diagnostic, as_flag
from flashlane.io.workload import TRACE_OPTIONS

MAX_RUNS = 1_000_000
STUDY_KEYS = (
    "schema",
    "device",
    "workloads",
    "modes",
    "seeds",
    "steady_state",
    "fast_forward",
    "max_drive_writes",
    "duration",
    "alone",
    "baseline",
    "set",
    "vary",
    "variants",
    "objectives",
    "constraints",
    "average",
    "search",
    "plots",
)
WORKLOAD_PREFIX = "workload."
"""Starts the keys under [set] and [vary] that change the workloads and not the drive."""
Value = str | int | float | bool
_MAX_NAME_CHARACTERS = 200
_QUANTITY = re.compile(r"(\d*\.?\d+(?:e[-+]?\d+)?)\s*([A-Za-zµ%/]*)")
_BYTES = {"": 1, "B": 1, "kB": 1e3, "KB": 1e3, "MB": 1e6, "GB": 1e9, "TB": 1e12}
_SCALES: list[dict[str, float]] = [
    _BYTES | {"KiB": 2**10, "MiB": 2**20, "GiB": 2**30, "TiB": 2**40},
    {
        "": 1,
        "ns": 1,
        "us": 1e3,
        "µs": 1e3,
        "ms": 1e6,
        "s": 1e9,
        "min": 6e10,
        "h": 3.6e12,
        "d": 8.64e13,
        "y": 3.1536e16,
    },
    {"": 1, "uW": 1, "mW": 1e3, "W": 1e6},
    {"": 1, "fJ": 1, "pJ": 1e3, "nJ": 1e6, "uJ": 1e9, "µJ": 1e9, "mJ": 1e12, "J": 1e15},
    {"": 1, "%": 0.01},
    {"": 1, "MB/s": 1e6, "GB/s": 1e9},
    {"": 1, "MT/s": 1e6, "GT/s": 1e9},
]

Item = TypeVar("Item", bound=Hashable)


def listed(value: object) -> list[Any]:
    """A list as it is, and one value as a list of one. From Python, any iterable is a list."""
    if not isinstance(value, Iterable) or isinstance(value, str | bytes | Mapping):
        return [value]
    items = list(islice(value, MAX_RUNS + 1))
    if len(items) > MAX_RUNS:
        raise InputError(
            "too-many-runs", "this list is over the limit of a million runs", "split the study"
        )
    return [_plain(item) for item in items]


def _plain(value: Any) -> Any:
    """NumPy's numbers become Python's."""
    return value.tolist() if type(value).__module__ == "numpy" else value


def distinct(key: str, items: list[Item]) -> list[Item]:
    if not items:
        raise InputError("empty-list", f"{key} is empty", "list at least one value")
    [(commonest, count)] = Counter(items).most_common(1)
    if count > 1:
        raise InputError("repeated-value", f"{key} lists {commonest} more than once", "keep one")
    return items


def checked_name(what: str, name: object) -> str:
    if not isinstance(name, str) or not name.strip():
        raise InputError("bad-name", f"{what} is some text in quotes, not {name!r:.80}")
    if len(name) > _MAX_NAME_CHARACTERS or not name.replace("\xa0", " ").isprintable():
        raise InputError(
            "bad-name", f"{what} is one line of at most {_MAX_NAME_CHARACTERS} characters"
        )
    return name


def dotted(table: Mapping[str, Any]) -> dict[str, Any]:
    """Nested tables as one, so that `gc.policy` means the same with and without quotes."""
    flat: dict[str, Any] = {}
    for key, value in flatten(table):
        if key in flat:
            raise InputError("repeated-key", f"{key} is set twice", "keep one")
        flat[key] = _plain(value)
    return flat


def value_text(value: Value) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def magnitudes(values: Sequence[object]) -> tuple[list[float], str] | None:
    """The values as numbers of one unit, and that unit, if all are numbers or quantities."""
    found = [_QUANTITY.fullmatch(str(value).strip()) for value in values]
    pairs = [(float(it[1]), it[2]) for it in found if it]
    units = {unit for _, unit in pairs}
    if len(pairs) < len(values):
        return None
    if len(units) == 1:
        return [number for number, _ in pairs], units.pop()
    for scale in _SCALES:
        if units <= scale.keys():
            least = min(
                (it for number, it in pairs if number and it), key=scale.__getitem__, default=""
            )
            return [number * scale[unit] / scale[least] for number, unit in pairs], least
    return None


def in_study_words(message: str) -> Diagnostic:
    """Where the command line has `--time-unit us`, a study has `time_unit = "us"`."""
    return as_diagnostic(message).replace_parts(spell=_as_study_key)


def _as_study_key(setting: Setting) -> str:
    key, value = setting
    if key in ("steady_state", "fast_forward", "alone"):
        return f"{key} = true"
    if key == "mode":
        return "modes" if value is None else f'modes = ["{value}"]'
    if not (setting.is_device_key or key in STUDY_KEYS or key in TRACE_OPTIONS):
        return as_flag(setting)
    if value is None:
        return key
    return f'{key} = "{value}"{" under [set]" if setting.is_device_key else ""}'
