"""Orders a sweep's runs so that those which age alike share one aged drive.

Workloads, modes, times and the buffer do not change how a drive ages. The results are the same as
if each run had aged its own.
"""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from flashlane import _engine
from flashlane._engine import AgedDrive
from flashlane.study.runs import Run

Key = tuple[str, int]
_COPIES = 3
"""Memory is left for a shared drive, a run's copy of it, and the drive whose turn comes next."""


class SharedAgeing:
    """An aged drive takes memory from its first run until its last has ended."""

    def __init__(self, side_by_side: int, available_bytes: int | None) -> None:
        """Up to `side_by_side` drives take turns, so that no thread waits for another's ageing."""
        self._side_by_side, self._available_bytes = side_by_side, available_bytes
        self._drives: dict[Key, AgedDrive] = {}

    def order(self, runs: Sequence[Run], has_sequel: bool) -> Iterator[Run]:
        """With `has_sequel`, as in a search, the last drives are kept for the next call."""
        keys = _keys(runs)
        counts = Counter(keys)
        groups: dict[Key, list[Run]] = {key: [] for key in self._drives if key in counts}
        for run, key in zip(runs, keys, strict=True):
            if key and (counts[key] > 1 or has_sequel or key in groups) and self._room_for(run):
                groups.setdefault(key, []).append(run)
            else:
                yield run
        width = min((self._room_for(group[0]) for group in groups.values() if group), default=1)
        waiting = iter(groups)
        while turn := list(itertools.islice(waiting, width)):
            self._drives = {key: self._drives.get(key) or AgedDrive() for key in turn}
            for row in itertools.zip_longest(*(groups[key] for key in turn)):
                pairs = zip(row, self._drives.values(), strict=True)
                yield from (replace(run, aged_drive=drive) for run, drive in pairs if run)

    def _room_for(self, run: Run) -> int:
        """How many aged drives like this run's may be held at once."""
        if self._available_bytes is None:
            return self._side_by_side
        drive_bytes = _engine.estimate_bytes(run.design.device, run.workload.workload, True)
        return min(self._side_by_side, self._available_bytes // (_COPIES * drive_bytes))


def _keys(runs: Sequence[Run]) -> list[Key | None]:
    devices = {id(run.design): run.design.device for run in runs}
    texts = {design: _engine.ageing_key(device) for design, device in devices.items()}
    return [(text, run.settings.seed) if (text := texts[id(run.design)]) else None for run in runs]
