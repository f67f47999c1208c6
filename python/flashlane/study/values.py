"""The keys of a study, and the shapes that their values take."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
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


def in_study_words(message: str) -> Diagnostic:
    """Where the command line has `--time-unit us`, a study has `time_unit = "us"`."""
    return as_diagnostic(message).replace_parts(spell=_as_study_key)


def _as_study_key(setting: Setting) -> str:
    key, value = setting
    if key == "steady_state":
        return "steady_state = true"
    if key == "mode":
        return "modes" if value is None else f'modes = ["{value}"]'
    if not (setting.is_device_key or key in STUDY_KEYS or key in TRACE_OPTIONS):
        return as_flag(setting)
    if value is None:
        return key
    return f'{key} = "{value}"{" under [set]" if setting.is_device_key else ""}'
