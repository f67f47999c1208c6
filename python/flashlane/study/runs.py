"""The runs of a study, and the keys that they are stored under."""

import hashlib
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from flashlane import _engine
from flashlane.core.simulation import RunSettings
from flashlane.policy.base import REGISTERED
from flashlane.policy.fingerprint import fingerprint
from flashlane.study.designs import Design
from flashlane.study.spec import Study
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


def plan(
    study: Study, workloads: Sequence[OpenWorkload], designs: Sequence[Design], earlier: int = 0
) -> Iterator[Run]:
    """The runs of `designs`, which follow that many `earlier` ones."""
    names = {name for design in designs for name in design.device._plugins}
    sources = {name: fingerprint(REGISTERED[name]) for name in names}
    devices = [
        _digest(it.device.to_toml() + "".join(sources[name] for name in it.device._plugins))
        for it in designs
    ]
    for case, (workload, settings) in enumerate(itertools.product(workloads, study.settings)):
        cap = settings.max_drive_writes if settings.steady_state else None
        shared = f"{ENGINE} {workload.fingerprint} {settings.mode} {settings.seed} {cap}"
        if settings.fast_forward:
            shared += " fast-forward"
        if settings.duration_ns or settings.alone:
            shared += f" {settings.duration_ns} {settings.alone}"
        pairs = zip(designs, devices, strict=True)
        for number, (design, device) in enumerate(pairs, case * MAX_RUNS + earlier):
            yield Run(number, _digest(f"{shared} {device}"), workload, settings, design)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]
