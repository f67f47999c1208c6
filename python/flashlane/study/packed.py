"""Workloads on their way to other processes."""

import os
import threading
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from flashlane import _engine
from flashlane._engine import Device, Workload
from flashlane.core.simulation import DEFAULT_SEED
from flashlane.diagnostics import InputError
from flashlane.io.workload import open_workload
from flashlane.study.workloads import OpenWorkload

_TRACE_NAME = "/trace.csv.zst"
_decoding = threading.Lock()


@dataclass
class PackedWorkload:
    """A workload in a form that travels. Each worker that gets it decodes it once."""

    source: str
    """A generator, or one of `files`."""
    options: dict[str, object]
    files: dict[str, bytes] = field(default_factory=dict, repr=False)
    """Files' contents, by absolute path. A worker recreates them below a folder of its own."""
    fingerprint: str | None = None
    _opened: Workload | None = None

    @classmethod
    def pack(cls, opened: OpenWorkload, device: Device) -> "PackedWorkload":
        entry = opened.entry
        if entry.is_generator:
            return cls(entry.source, entry.options)
        # A list of requests cannot hold tenants' QoS settings, say that it has no times, or be
        # tiled for each drive.
        workload = opened.workload
        is_list = workload.has_sound_times and not (workload.has_tenants or workload.is_tiled)
        if opened.files and not is_list:
            files = {os.path.abspath(it): Path(it).read_bytes() for it in opened.files}
            return cls(os.path.abspath(entry.source), entry.options, files, opened.fingerprint)
        # The requests as they are replayed, whatever files, format and options they came from.
        with TemporaryDirectory(prefix="flashlane-") as scratch:
            path = scratch + _TRACE_NAME
            _engine.write_trace(opened.workload, device, DEFAULT_SEED, path, "csv", "zst", None)
            options = {"out_of_range": entry.options["out_of_range"]}
            return cls(_TRACE_NAME, options, {_TRACE_NAME: Path(path).read_bytes()})

    def open(self) -> Workload:
        with _decoding:
            if self._opened is None:
                self._opened = self._decode()
            return self._opened

    def _decode(self) -> Workload:
        if not self.files:
            return open_workload(self.source, self.options)
        with TemporaryDirectory(prefix="flashlane-") as scratch:
            for name, content in self.files.items():
                Path(scratch + name).parent.mkdir(parents=True, exist_ok=True)
                Path(scratch + name).write_bytes(content)
            workload = open_workload(scratch + self.source, self.options)
        if self.fingerprint not in (None, workload.fingerprint()):
            problem = f"a worker reads other requests from {self.source}"
            raise InputError("workload-changed", problem, "leave its files alone during the sweep")
        return workload

    def __reduce__(self) -> tuple[object, ...]:
        return PackedWorkload, (self.source, self.options, self.files, self.fingerprint)

    def __sizeof__(self) -> int:
        return sum(map(len, self.files.values()))
