"""The `workload.` keys of a study, which change its workloads as device keys change its drives."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from flashlane.diagnostics import Diagnostic, InputError
from flashlane.io.workload import TRACE_OPTIONS
from flashlane.study.designs import label_start
from flashlane.study.document import Document
from flashlane.study.values import WORKLOAD_PREFIX, Value, distinct, dotted, listed, value_text
from flashlane.study.workloads import WorkloadEntry


class WorkloadGrid:
    """Each workload is run with every combination of the varied values."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._set = {key: its[0] for key, its in self._read("set").items()}
        self.values = self._read("vary")
        self.size = math.prod(map(len, self.values.values()))

    def apply(self, entries: list[WorkloadEntry]) -> list[WorkloadEntry]:
        rows = [
            dict(zip(self.values, it, strict=True))
            for it in itertools.product(*self.values.values())
        ]
        return [self._changed(entry, row) for entry in entries for row in rows]

    def _changed(self, entry: WorkloadEntry, values: dict[str, Value]) -> WorkloadEntry:
        source, options = entry.source, dict(entry.options)
        for key, value in (self._set | values).items():
            name = key.removeprefix(WORKLOAD_PREFIX)
            if name in TRACE_OPTIONS:
                options[name] = value
            elif entry.is_generator:
                source = _with_setting(source, name, value_text(value))
            else:
                problem = f"{entry.name} is no generator, so {key} cannot change it"
                remedy = "its load is workload.speed, and its depth host.queue_depth"
                table = "vary" if key in values else "set"
                raise self._document.error(Diagnostic("not-generated", problem, remedy), table, key)
        labels = [label_start(key) + value_text(it) for key, it in values.items()]
        name = ", ".join([entry.name, *labels])
        return replace(
            entry, name=name, source=source, options=options, values=values, stem=entry.name
        )

    def _read(self, table: str) -> dict[str, list[Value]]:
        given = self._document.values.get(table)
        keys: dict[str, Any] = dotted(given) if isinstance(given, Mapping) else {}
        found = {key: listed(it) for key, it in keys.items() if key.startswith(WORKLOAD_PREFIX)}
        for key, values in found.items():
            with self._document.errors_at(table, key):
                if key.endswith("depth"):
                    problem = "the drive's queue sets the depth of a saturated run"
                    raise InputError("misplaced-key", problem, "use host.queue_depth")
                if table == "set" and len(values) > 1:
                    raise InputError(
                        "bad-study-value", f"{key} takes one value", "lists go under [vary]"
                    )
                if not all(isinstance(it, Value) for it in values):
                    raise InputError("bad-study-value", f"{key} takes a number, word or quantity")
                distinct(key, [*map(value_text, values)])
        return found


def _with_setting(generator: str, key: str, value: str) -> str:
    """The generator refuses a key that is given twice, so the old setting goes."""
    kind, _, text = generator.partition(":")
    kept = [it for it in text.split(",") if it.partition("=")[0].strip().lower() not in ("", key)]
    return f"{kind}:{','.join([*kept, f'{key}={value}'])}"
