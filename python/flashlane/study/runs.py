"""The runs of a study, and the keys that they are stored under."""

import hashlib
import itertools
import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from flashlane import _engine
from flashlane.core.inputs import note_inputs
from flashlane.core.simulation import RunSettings
from flashlane.diagnostics import InputError
from flashlane.policy.base import REGISTERED
from flashlane.policy.fingerprint import Fingerprint
from flashlane.study.designs import Design
from flashlane.study.values import MAX_RUNS
from flashlane.study.workloads import OpenWorkload

ENGINE = f"{_engine.__version__}+{_engine.source_hash()}"


@dataclass(frozen=True, slots=True)
class Run:
    number: int
    """Orders the rows of the table."""
    key: str
    workload: OpenWorkload
    settings: RunSettings
    design: Design
    aged_drive: _engine.AgedDrive | None = None

    def __str__(self) -> str:
        mode, seed = self.settings.mode, self.settings.seed
        return f"{self.design.label} on {self.workload.entry.name} ({mode}, seed {seed})"


class Planner:
    """Gives runs their keys, and their places in the table: by workload, mode, seed and design."""

    def __init__(self, workloads: Sequence[OpenWorkload], modes: Sequence[str]) -> None:
        self._workloads, self._modes = workloads, modes
        self._designs: dict[str, int] = {}
        self._seeds: dict[int, int] = {}
        # Taken once, since a run may change a value that its policy reaches.
        self._policies: dict[str, Fingerprint] = {}

    def plan(self, designs: Sequence[Design], settings: Sequence[RunSettings]) -> Iterator[Run]:
        devices = [*map(self._device_text, designs)]
        places = [self._designs.setdefault(it.label, len(self._designs)) for it in designs]
        sized = [[_sized(it, workload) for it in designs] for workload in self._workloads]
        for (index, workload), each in itertools.product(enumerate(self._workloads), settings):
            seed = self._seeds.setdefault(each.seed, len(self._seeds))
            case = (index * len(self._modes) + self._modes.index(each.mode)) * MAX_RUNS + seed
            shared = f"{ENGINE} {workload.fingerprint} {json.dumps(vars(each))}"
            for design, device, place in zip(sized[index], devices, places, strict=True):
                key = _digest(f"{shared} {device}")
                yield Run(case * MAX_RUNS + place, key, workload, each, design)

    def _device_text(self, design: Design) -> str:
        for name in set(design.device._plugins) - self._policies.keys():
            self._policies[name] = Fingerprint(REGISTERED[name])
            note_inputs(self._policies[name].files)
        policies = [self._policies[name].digest for name in design.device._plugins]
        return _digest(design.device.to_toml() + "".join(policies))


def _sized(design: Design, opened: OpenWorkload) -> Design:
    """Under `ftl.capacity = "workload"`, each workload has a drive of its own."""
    if design.device._follows_workload:
        with suppress(InputError):  # The run then fails alone, with this error in its row.
            return replace(design, device=design.device._sized_for(opened.workload))
    return design


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]
