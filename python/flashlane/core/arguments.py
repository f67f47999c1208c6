"""The types of the arguments that programs pass, which nothing else has checked."""

import os
from collections.abc import Mapping
from numbers import Real

from flashlane.diagnostics import InputError


def wrong_type(name: str, expected: str, value: object) -> InputError:
    return InputError("wrong-type", f"{name} is {expected}, not {value!r:.80}")


def as_flag(name: str, value: object) -> bool:
    """NumPy's booleans, 0, 1 and `None` serve too. Text does not, since `"false"` is true."""
    is_scalar = isinstance(value, Real) or getattr(value, "shape", None) == ()
    if value is None or (is_scalar and value in (0, 1)):
        return bool(value)
    raise wrong_type(name, "True or False", value)


def as_path(name: str, value: object, expected: str = "a path") -> str:
    path = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(path, str):
        raise wrong_type(name, expected, value)
    return path


def as_overrides(value: object) -> Mapping[str, object]:
    if value is not None and not isinstance(value, Mapping):
        raise wrong_type("overrides", 'a dict, such as {"gc.policy": "fifo"}', value)
    return value or {}
