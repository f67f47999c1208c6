"""The drives that a study compares: its variants, crossed with its grid."""

import itertools
import math
import os
import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from flashlane import _engine
from flashlane._engine import Device
from flashlane.core.device import DEFAULT_PRESET, load_device
from flashlane.diagnostics import Diagnostic, InputError, as_diagnostic
from flashlane.io.workload import TRACE_OPTIONS
from flashlane.study.document import Document
from flashlane.study.values import (
    STUDY_KEYS,
    WORKLOAD_PREFIX,
    Value,
    checked_name,
    distinct,
    dotted,
    listed,
    value_text,
)

Point = tuple[int, ...]
"""A design by its place on each axis of the grid."""
_SELF_EXPLANATORY = ("allocation.strategy", "ftl.kind")
_OBVIOUS_TABLES = re.compile(r"^(geometry|commands|host|workload)\.")


@dataclass(frozen=True, slots=True)
class Design:
    label: str
    variant: str | None
    values: dict[str, Value]
    """The values of the varied keys, as the study spells them."""
    device: Device


@dataclass(frozen=True)
class _Variant:
    base: Device
    keys: dict[str, Value]


class Grid:
    """The `device`, `set`, `vary`, `variants` and `baseline` of a study."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._base = self._device(document.values.get("device", DEFAULT_PRESET), "device")
        self._base_values = dotted(self._base.to_dict())
        self._set = self._settings(self._table("set"), "set")
        self._vary = {key: self._values(key, given) for key, given in self._table("vary").items()}
        self._variants = self._read_variants()
        self.axes: list[list[Any]] = [list(self._variants), *self._vary.values()]
        """The variants' names, then the values of each varied key."""
        self.values = self._vary
        self.size = math.prod(map(len, self.axes))
        self.keys = [*([] if None in self._variants else ["variant"]), *self._vary]

    @staticmethod
    def device_tables() -> list[str]:
        return list(load_device(DEFAULT_PRESET).to_dict())

    @property
    def differing_keys(self) -> list[str]:
        """The device keys in which some designs differ, whether by `vary` or by their variants."""
        variants = [
            dotted(it.base.to_dict()) | self._set | it.keys for it in self._variants.values()
        ]
        keys = dict.fromkeys(key for values in variants for key in values)
        differing = [key for key in keys if len({str(it.get(key)) for it in variants}) > 1]
        return [*dict.fromkeys([*differing, *(k for k, it in self._vary.items() if len(it) > 1)])]

    def designs(self) -> list[Design]:
        return [*map(self.design_at, itertools.product(*(range(len(it)) for it in self.axes)))]

    def design_at(self, point: Point) -> Design:
        name, *values = (axis[place] for axis, place in zip(self.axes, point, strict=True))
        return self._design(name, dict(zip(self._vary, values, strict=True)))

    def point_of(self, design: Design) -> Point:
        values = [design.variant, *design.values.values()]
        return tuple(axis.index(value) for axis, value in zip(self.axes, values, strict=True))

    def likely_baselines(self) -> list[Design]:
        """For a grid too large to list: each variant's design that is nearest to `baseline`."""
        wanted = {key: it for key, it in self._table("baseline").items() if key in self._vary}
        designs = []
        for name, variant in self._variants.items():
            with self._document.errors_at("baseline"):
                drive = load_device(variant.base, self._set | variant.keys | wanted)
            nearest = {
                key: next((it for it in values if _has(drive, key, it)), values[0])
                for key, values in self._vary.items()
            }
            designs.append(self._design(name, nearest))
        return designs

    def largest_from(self, design: Design) -> Design:
        """A design of great capacity, found by trying one axis at a time."""
        for axis, values in enumerate(self.axes):
            point = self.point_of(design)
            for place in range(len(values)):
                with suppress(InputError):
                    other = self.design_at((*point[:axis], place, *point[axis + 1 :]))
                    design = max(design, other, key=lambda it: room_of(it.device))
        return design

    def notes_and_warnings(
        self, designs: list[Design]
    ) -> tuple[list[Diagnostic], list[Diagnostic]]:
        """The notes and the warnings of all the drives, each once."""
        bases = [variant.base for variant in self._variants.values()]
        notes = [note for base in bases for note in base.notes]
        counts = Counter(warning for design in designs for warning in design.device.warnings)
        warnings = [warning for base in bases for warning in base.warnings if warning not in counts]
        for warning, count in counts.items():
            share = f"in {count:,} of {len(designs):,} designs, " if count < len(designs) else ""
            warnings.append(as_diagnostic(warning).after(share))
        for key in self._set.keys() & self._vary.keys():
            place = self._document.place("set", key)
            problem = f"{key} has no effect under [set], because it is varied"
            warnings.append(Diagnostic("no-effect", problem, place=place))
        return list(dict.fromkeys(notes)), list(dict.fromkeys(warnings))

    def baseline(self, designs: list[Design]) -> Design:
        """Of the designs that fit `baseline`, the first that is nearest the unvaried drive."""
        wanted = self._table("baseline")
        if "variant" in wanted:
            variant = wanted.pop("variant")
            designs = [design for design in designs if design.variant == variant]
            if not designs:
                problem = f"baseline: there is no variant {variant!r:.80}"
                message = Diagnostic("no-baseline", problem, "add it, or name another")
                raise self._document.error(message, "baseline", "variant")
        for key, value in self._settings(wanted, "baseline").items():
            designs = [design for design in designs if _has(design.device, key, value)]
            if not designs:
                problem = f"baseline: no design has {key} = {value}"
                message = Diagnostic("no-baseline", problem, "add that value under [vary]")
                raise self._document.error(message, "baseline", key)
        designs = [design for design in designs if design.variant == designs[0].variant]
        unvaried = dotted(self._variants[designs[0].variant].base.to_dict()) | self._set
        for key in self._vary:
            if key in unvaried:
                designs = [it for it in designs if _has(it.device, key, unvaried[key])] or designs
        return designs[0]

    def _design(self, name: str | None, values: dict[str, Value]) -> Design:
        variant = self._variants[name]
        parts = [
            *filter(None, [name]),
            *(label_start(key) + value_text(it) for key, it in values.items()),
        ]
        label = ", ".join(parts) or os.path.basename(variant.base.name)
        try:
            return Design(
                label, name, values, load_device(variant.base, self._set | variant.keys | values)
            )
        except InputError as error:
            place = ("vary",) if values else ("variants", name) if name else ("set",)
            message = error.diagnostic.after(f"the design {label}: ")
            raise self._document.error(message, *place) from None

    def _read_variants(self) -> dict[str | None, _Variant]:
        tables = self._document.values.get("variants", {})
        if not isinstance(tables, Mapping) or not all(
            isinstance(it, Mapping) for it in tables.values()
        ):
            problem = "write each variant as a table: [variants.NAME]"
            raise self._document.error(Diagnostic("bad-study-value", problem), "variants")
        variants: dict[str | None, _Variant] = {}
        for name, table in tables.items():
            with self._document.errors_at("variants", name):
                checked_name("a variant's name", name)
                keys = dotted(table)
            base = self._base
            if "device" in keys:
                base = self._device(keys.pop("device"), "variants", name, "device")
            for key in keys.keys() & self._vary.keys():
                problem = f"{key} is both varied and set by the variant {name}"
                message = Diagnostic("repeated-key", problem, "keep one")
                raise self._document.error(message, "variants", name, key)
            variants[name] = _Variant(base, self._settings(keys, "variants", name))
        return variants or {None: _Variant(self._base, {})}

    def _device(self, source: object, *place: str) -> Device:
        with self._document.errors_at(*place):
            if isinstance(source, Device):
                return source
            if not isinstance(source, str | os.PathLike):
                raise InputError(
                    "bad-study-value",
                    "device is one preset or file",
                    "each [variants.NAME] may name its own",
                )
            path = self._document.folder / os.path.expanduser(source)
            is_preset = str(source).lower() in dict(_engine.presets())
            # A mistyped preset is passed on as it is, so that the nearest is suggested.
            is_path = (
                os.path.exists(path) or os.path.exists(source) or path.suffix or "/" in str(source)
            )
            return load_device(path if is_path and not is_preset else source)

    def _table(self, name: str) -> dict[str, Any]:
        table = self._document.values.get(name, {})
        with self._document.errors_at(name):
            if not isinstance(table, Mapping):
                raise InputError(
                    "bad-study-value",
                    f'{name} is a table of keys, such as {{ "allocation.strategy" = "D" }}',
                )
            keys = dotted(table)
        if name in ("set", "vary"):
            return {key: it for key, it in keys.items() if not key.startswith(WORKLOAD_PREFIX)}
        return keys

    def _settings(self, table: Mapping[str, Any], *place: str) -> dict[str, Value]:
        for key, value in table.items():
            with self._document.errors_at(*place, key):
                _named_values(key)
                self._check(key, value)
        return dict(table)

    def _values(self, key: str, given: object) -> list[Value]:
        with self._document.errors_at("vary", key):
            named = _named_values(key)
            if isinstance(given, str) and given.lower() == "all":
                if not named:
                    raise InputError(
                        "no-named-values",
                        f'{key} has no named values for "all"',
                        "list the values to try",
                    )
                return list(named)
            values = listed(given)
            for value in values:
                self._check(key, value)
            distinct(key, [value_text(value) for value in values])
            return values

    def _check(self, key: str, value: object) -> None:
        if not isinstance(value, Value):
            raise InputError(
                "bad-study-value",
                f"{key} takes a number, word or quantity",
                "lists go under [vary]",
            )
        # The key is set back at once, so that only the value itself is judged. Rules that span
        # several keys are judged for each whole design.
        set_back = self._base_values.get(key, value)  # The base may lack a policy's parameter.
        self._base._with([(key, str(value)), (key, str(set_back))])


def room_of(device: Device) -> float:
    """The bytes of a workload that it can hold."""
    return math.inf if device._follows_workload else device.capacity_bytes


def _named_values(key: str) -> list[str | int | bool]:
    """Refuses a key that drives do not have."""
    if key.startswith(WORKLOAD_PREFIX):
        problem = f"{key} is no device key, so it is no part of a design"
        raise InputError("misplaced-key", problem, "put it under [set] or [vary]")
    if key in STUDY_KEYS or key in TRACE_OPTIONS:
        remedy = "move it above the first [table]"
        if key in TRACE_OPTIONS:
            remedy += f", or vary it as {WORKLOAD_PREFIX}{key}"
        raise InputError("misplaced-key", f"{key} is no device key", remedy)
    return _engine.key_values(key)


def _has(device: Device, key: str, value: Value) -> bool:
    """The engine judges, as `8KiB` is `8192` and `cwdp` is `CWDP`."""
    try:
        return load_device(device, {key: value}) == device
    except InputError:
        return False


def label_start(key: str) -> str:
    """What stands before a key's value in the label of a design."""
    return "" if key in _SELF_EXPLANATORY else _OBVIOUS_TABLES.sub("", key) + "="
