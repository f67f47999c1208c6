"""A digest of a policy: its source, and the user's own code and values that it refers to."""

import functools
import hashlib
import inspect
import pickle
import site
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

_INSTALLED = (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())


def fingerprint(policy: type) -> str:
    """It is the same in every process, and whatever else the policy's file holds."""
    parts = list(_parts_of_class(policy, {id(policy)}))
    with suppress(OSError, TypeError, SyntaxError):  # A class typed at a prompt has only bytecode.
        parts.append(inspect.getsource(policy))
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def is_users(module_name: str) -> bool:
    """Whether a module is neither part of Python or of Flashlane, nor an installed package."""
    if module_name.partition(".")[0] in ("flashlane", *sys.stdlib_module_names):
        return False
    return not (getattr(sys.modules.get(module_name), "__file__", None) or "").startswith(
        _INSTALLED
    )


def _parts(value: Any, seen: set[int]) -> Iterator[object]:
    if isinstance(value, int | float | str | bytes | None):
        yield value
    elif id(value) in seen:
        yield "again"
    elif isinstance(value, set | frozenset):
        yield sorted(repr([*_parts(it, seen)]) for it in value)
    elif isinstance(value, list | tuple | dict):
        items = value.items() if isinstance(value, dict) else value
        inside = seen | {id(value)}
        yield [[*_parts(it, inside)] for it in items]
    elif isinstance(value, CodeType):
        yield from _parts((value.co_code, value.co_names, value.co_consts), seen)
    elif isinstance(value, ModuleType):
        file = getattr(value, "__file__", None)
        yield Path(file).read_bytes() if file and is_users(value.__name__) else value.__name__
    elif isinstance(value, type | FunctionType) and not is_users(value.__module__ or ""):
        yield value.__module__, value.__qualname__
        if hasattr(value, "__wrapped__"):
            yield from _parts(value.__wrapped__, seen)
    elif isinstance(value, type):
        yield from _parts_of_class(value, seen | {id(value)})
    else:
        yield from _parts(_contents(value), seen | {id(value)})


def _parts_of_class(cls: type, seen: set[int]) -> Iterator[object]:
    yield from _parts(cls.__bases__, seen)
    for name, member in vars(cls).items():
        # The rest of Python's own entries say where the class stands, or are caches.
        if callable(member) or not name.startswith(("__", "_abc_")):
            yield name
            yield from _parts(member, seen)


def _contents(value: Any) -> object:
    """What decides the behaviour of a function or of any other object."""
    if isinstance(value, FunctionType):
        names = sorted(_names_in(value.__code__) & value.__globals__.keys())
        used = {name: value.__globals__[name] for name in names}
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        return value.__code__, value.__defaults__, value.__kwdefaults__, cells, used
    if isinstance(value, property):
        return value.fget, value.fset
    if isinstance(value, functools.cached_property):
        return value.func
    if hasattr(value, "__wrapped__"):
        return value.__wrapped__
    if is_users(type(value).__module__) and hasattr(value, "__dict__"):
        return type(value), vars(value)
    with suppress(Exception):  # Such as an open file, which has no value to speak of.
        return pickle.dumps(value)
    return type(value).__qualname__


def _names_in(code: CodeType) -> set[str]:
    inner = (_names_in(it) for it in code.co_consts if isinstance(it, CodeType))
    return set(code.co_names).union(*inner)
