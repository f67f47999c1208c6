"""A digest of a policy: its source, and all the code and values that it can reach."""

import copyreg
import dis
import functools
import hashlib
import inspect
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from flashlane.policy.installed import is_users


class Fingerprint:
    """`digest` is the same in every process, and whatever else the policy's file holds."""

    def __init__(self, policy: type) -> None:
        self.modules: set[str] = set()
        """The user's own that the policy reaches."""
        self._hash = hashlib.sha256()
        # Each value is kept, so that no later one gets its id.
        self._seen: dict[int, tuple[int, object]] = {id(policy): (0, policy)}
        self._add((sys.version, _package_version("numpy"), self._of_class(policy)))
        with suppress(OSError, TypeError, SyntaxError):  # A class typed at a prompt has no source.
            self._add(inspect.getsource(policy))
        self.digest = self._hash.hexdigest()

    @property
    def files(self) -> list[str]:
        files = (getattr(sys.modules.get(it), "__file__", None) for it in self.modules)
        return [*filter(None, files)]

    def _add(self, root: object) -> None:
        waiting = [root]
        while waiting:
            value = waiting.pop()
            if isinstance(value, int | float | str | bytes | None):
                text = value if isinstance(value, bytes) else ascii(value).encode()
                self._hash.update(b"%d:%b" % (len(text), text))
            elif type(value) is tuple:
                waiting += [*value, f"{len(value)} items"]
            elif id(value) in self._seen:
                waiting.append(("again", self._seen[id(value)][0]))
            else:
                if not isinstance(value, CodeType | frozenset):  # Python shares those at will.
                    self._seen[id(value)] = len(self._seen), value
                waiting.append(self._contents(value))

    def _contents(self, value: Any) -> object:
        """What decides the behaviour of a value."""
        if isinstance(value, set | frozenset):
            return tuple(sorted(value, key=repr))
        if isinstance(value, CodeType):
            return value.co_code, value.co_names, value.co_consts
        if isinstance(value, ModuleType):
            return self._of_module(value)
        if isinstance(value, type | FunctionType) and not is_users(value.__module__ or ""):
            version = _package_version(value.__module__)
            return value.__module__, value.__qualname__, version, vars(value).get("__wrapped__")
        if isinstance(value, type):
            return self._of_class(value)
        if isinstance(value, FunctionType):
            return self._of_function(value)
        if isinstance(value, property):
            return value.fget, value.fset
        if isinstance(value, functools.cached_property):
            return value.func
        with suppress(Exception):  # Such as an open file, which has no value to speak of.
            if hasattr(value, "__wrapped__"):
                return value.__wrapped__
            return _as_pickled(value)
        return type(value), getattr(value, "__dict__", None)

    def _of_module(self, module: ModuleType) -> object:
        if not is_users(name := module.__name__):
            return name, _package_version(name)
        self.modules.add(name)
        source = b""
        with suppress(OSError):
            source = Path(vars(module).get("__file__") or "").read_bytes()
        return source, tuple(it for it in vars(module).items() if not it[0].startswith("__"))

    def _of_class(self, cls: type) -> object:
        self.modules |= {*filter(is_users, [cls.__module__])}
        # The rest of Python's own entries say where the class stands, or are caches.
        members = tuple(
            (name, member)
            for name, member in vars(cls).items()
            if callable(member) or not name.startswith(("__", "_abc_"))
        )
        return cls.__bases__, members

    def _of_function(self, function: FunctionType) -> object:
        self.modules.add(function.__module__)
        codes, scope = [*_nested(function.__code__)], function.__globals__
        names = {name for code in codes for name in code.co_names}
        used = [(name, scope[name]) for name in sorted(names & scope.keys())]
        if names & {"environ", "getenv"}:
            texts = [it for code in codes for it in code.co_consts] + [it for _, it in used]
            used += [(it, os.environ[it]) for it in texts if type(it) is str and it in os.environ]
        imported = tuple(it for code in codes for it in _imports(code, scope))
        cells = tuple(cell.cell_contents for cell in function.__closure__ or ())
        defaults = function.__defaults__, function.__kwdefaults__
        return function.__code__, defaults, cells, tuple(used), imported


def _as_pickled(value: Any) -> object:
    """The parts that `pickle` would store, with functions and classes whole and not by name."""
    if value is os.environ:  # Only the variables that a function names count.
        return "environ"
    reducer = copyreg.dispatch_table.get(type(value))
    parts = reducer(value) if reducer else value.__reduce_ex__(4)
    if isinstance(parts, str):
        return parts, _package_version(getattr(value, "__module__", None) or "builtins")
    return tuple(tuple(it) if isinstance(it, Iterator) else it for it in parts)


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _imports(code: CodeType, scope: dict[str, Any]) -> Iterator[ModuleType]:
    """The modules of the import statements inside a function."""
    steps = [it for it in dis.get_instructions(code) if it.opname != "EXTENDED_ARG"]
    for level, names, step in zip(steps, steps[1:], steps[2:], strict=False):
        if step.opname == "IMPORT_NAME":
            with suppress(Exception):  # The run will meet the same error, and report it.
                yield __import__(step.argval, scope, None, names.argval, level.argval)


@functools.cache
def _package_version(module_name: str) -> str:
    """Identifies an installed package by its files, as one version may be installed anew."""
    name = module_name.partition(".")[0]
    if name in ("flashlane", *sys.stdlib_module_names):
        return ""
    package = __import__(name)
    files = [it for folder in getattr(package, "__path__", []) for it in Path(folder).rglob("*.py")]
    digest = hashlib.sha256(str(getattr(package, "__version__", "")).encode())
    for file in sorted(files) or filter(None, [getattr(package, "__file__", None)]):
        digest.update(Path(file).read_bytes())
    return digest.hexdigest()
