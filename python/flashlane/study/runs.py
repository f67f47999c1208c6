"""The runs of a study, and the keys that they are stored under."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from flashlane import _engine
from flashlane.core.simulation import RunSettings
from flashlane.study.designs import Design
from flashlane.study.spec import Study
from flashlane.study.workloads import OpenWorkload

ENGINE = f"{_engine.__version__}+{_engine.source_hash()}"


@dataclass(frozen=True, slots=True)
class Run:
    number: int
    """Its row in the table."""
    key: str
    workload: OpenWorkload
    settings: RunSettings
    design: Design

    def __str__(self) -> str:
        mode, seed = self.settings.mode, self.settings.seed
        return f"{self.design.label} on {self.workload.entry.name} ({mode}, seed {seed})"


def plan(study: Study, workloads: Sequence[OpenWorkload]) -> Iterator[Run]:
    devices = [_digest(design.device.to_toml()) for design in study.designs]
    number = 0
    for workload in workloads:
        for settings in study.settings:
            cap = settings.max_drive_writes if settings.steady_state else None
            shared = f"{ENGINE} {workload.fingerprint} {settings.mode} {settings.seed} {cap}"
            for design, device in zip(study.designs, devices, strict=True):
                yield Run(number, _digest(f"{shared} {device}"), workload, settings, design)
                number += 1


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]
