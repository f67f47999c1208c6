"""Workloads on their way to other processes."""

import os
import threading
from tempfile import TemporaryDirectory

from flashlane import _engine
from flashlane._engine import Device, Workload
from flashlane.core.simulation import DEFAULT_SEED
from flashlane.io.workload import open_workload
from flashlane.study.workloads import OpenWorkload

_TRACE_NAME = "trace.csv.zst"
_decoding = threading.Lock()


class PackedWorkload:
    """A workload in a form that travels. Each worker that gets it decodes it once."""

    def __init__(self, content: str | bytes, options: dict[str, object]) -> None:
        self._content = content
        self._options = options
        self._opened: Workload | None = None

    @classmethod
    def pack(cls, opened: OpenWorkload, device: Device) -> "PackedWorkload":
        entry = opened.entry
        if opened.workload.is_generated:
            return cls(entry.source, entry.options)
        # The requests as they are replayed, whatever files, format and options they came from.
        with TemporaryDirectory(prefix="flashlane-") as scratch:
            path = os.path.join(scratch, _TRACE_NAME)
            _engine.write_trace(opened.workload, device, DEFAULT_SEED, path, "csv", "zst", None)
            with open(path, "rb") as file:
                return cls(file.read(), {"out_of_range": entry.options["out_of_range"]})

    def open(self) -> Workload:
        with _decoding:
            if self._opened is None:
                self._opened = self._decode()
            return self._opened

    def _decode(self) -> Workload:
        if isinstance(self._content, str):
            return open_workload(self._content, self._options)
        with TemporaryDirectory(prefix="flashlane-") as scratch:
            path = os.path.join(scratch, _TRACE_NAME)
            with open(path, "wb") as file:
                file.write(self._content)
            return open_workload(path, self._options)

    def __reduce__(self) -> tuple[object, ...]:
        return PackedWorkload, (self._content, self._options)

    def __sizeof__(self) -> int:
        return len(self._content)
