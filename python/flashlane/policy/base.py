"""What every policy has: a name, parameters, random numbers and statistics."""

import inspect
import json
import math
import numbers
import re
import zlib
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

from flashlane import _engine
from flashlane.diagnostics import InputError
from flashlane.policy.reads import watch_reads

if TYPE_CHECKING:
    import numpy as np

REGISTERED: dict[str, type["Policy"]] = {}
"""The latest class of each name."""


class Policy:
    """A subclass with a `name` is registered. Each run makes its own instance.

    The arguments of `__init__` and annotated attributes are its parameters, which the keys
    `policy.NAME.PARAMETER` set. Each needs a default that is a flag, a number or text.
    """

    name: ClassVar[str]
    logical_pages: int
    """How many logical pages the drive has. It is set before `__init__` runs."""
    _seed: int
    _key: ClassVar[str]
    _required: ClassVar[tuple[str, ...]]

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            register(cls)

    @cached_property
    def rng(self) -> "np.random.Generator":
        """Random numbers that depend on the run's seed alone."""
        import numpy as np

        return np.random.default_rng([self._seed, zlib.crc32(self._key.encode())])

    def on_start(self) -> None:
        """Called when the drive has been filled and aged, before the first request."""

    def statistics(self) -> Mapping[str, object]:
        """Numbers by name, which results hold under `policy.NAME`."""
        return {}

    def memory_bytes(self) -> float:
        """The controller's memory that the policy would take in a real drive.

        It is asked when the run ends. Results hold it as `policy.NAME.memory_bytes`, and a study
        adds it to `dram_bytes`.
        """
        return 0

    def _defines(self, method: str) -> bool:
        """Whether the user's classes have a method, in place of the default."""
        owner = next(it for it in type(self).__mro__ if method in vars(it))
        return not owner.__module__.startswith("flashlane.policy.")

    @classmethod
    def _create(
        cls, parameters: dict[str, object], facts: dict[str, int], logical_pages: int, seed: int
    ) -> Self:
        self = cls.__new__(cls)
        self.logical_pages, self._seed = logical_pages, seed
        vars(self).update(facts)
        taken = inspect.signature(cls.__init__).parameters
        vars(self).update({name: it for name, it in parameters.items() if name not in taken})
        cls.__init__(self, **{name: it for name, it in parameters.items() if name in taken})
        return self

    def _statistics_as_json(self) -> str:
        return json.dumps({str(name): _figure(name, it) for name, it in self.statistics().items()})

    @classmethod
    def _has_analytic_model(cls) -> bool:
        return True


def _figure(name: str, value: object) -> float | None:
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real):
        return float(value) if math.isfinite(value) else None
    if value is not None:
        raise TypeError(f"the statistic {name} is {value!r:.80}, which is no number")
    return None


def register(cls: type[Policy]) -> None:
    """Makes a class a value of its key, in place of any earlier class of that name."""
    name = cls.name
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z][\w-]{0,63}", name, re.ASCII):
        raise _bad(cls, f"has the name {name!r:.80}", "use a letter, then letters, digits, - or _")
    if _is_built_in(cls._key, name):
        raise _bad(cls, f"has the name {name}, which {cls._key} has built in", "choose another")
    for other in REGISTERED.values():
        is_same = (other.name, other._key) == (name, cls._key)
        if other.name.lower() == name.lower() and not is_same:
            problem = f"has the name of {other.__qualname__}, a value of {other._key}"
            raise _bad(cls, problem, "choose another")
    for method in cls._required:
        if getattr(getattr(cls, method), "__isabstractmethod__", False):
            raise _bad(cls, f"has no method {method}", "define it")
    defaults = _defaults(cls)
    streams = defaults.get("streams", getattr(cls, "streams", None))
    if cls._key != "gc.placement":
        streams = 0
    elif not isinstance(streams, int) or not 1 <= streams <= 255:
        raise _bad(cls, f"has {streams!r:.80} streams", "set `streams` to a number from 1 to 255")
    drawn = cls._has_analytic_model()
    _engine.register_policy(cls, name, cls._key, json.dumps(defaults), streams, drawn)
    REGISTERED[name] = cls
    watch_reads(Policy)


def _is_built_in(key: str, name: str) -> bool:
    is_alias = key == "allocation.strategy" and re.fullmatch("[sS][1-6]", name)
    taken = {"all", "auto", *(str(it).lower() for it in _engine.key_values(key))}
    return bool(is_alias) or name.lower() in taken


def _defaults(cls: type[Policy]) -> dict[str, Any]:
    # A dataclass gets its `__init__` only after it has been registered, so fields count too.
    declared = {
        name: (getattr(cls, name), kind)
        for base in reversed(cls.__mro__)
        for name, kind in inspect.get_annotations(base).items()
        if isinstance(vars(base).get(name), int | float | str)
        and not name.startswith("_")
        and name not in ("name", "equivalent_choices")
        and "ClassVar" not in str(kind)
    }
    for name, it in list(inspect.signature(cls.__init__).parameters.items())[1:]:
        if it.kind not in (it.VAR_POSITIONAL, it.VAR_KEYWORD):
            declared[name] = it.default, it.annotation
    defaults = {}
    for name, (default, kind) in declared.items():
        if not (
            math.isfinite(default) if isinstance(default, int | float) else isinstance(default, str)
        ):
            remedy = "give it a default that is a flag, a finite number or text"
            raise _bad(cls, f"has the parameter {name}", remedy)
        defaults[name] = float(default) if kind in (float, "float") else default
    return defaults


def _bad(cls: type, problem: str, remedy: str) -> InputError:
    return InputError("bad-policy", f"the policy {cls.__qualname__} {problem}", remedy)
