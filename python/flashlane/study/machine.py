"""Shares this machine's memory among the runs of a sweep."""

import math
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

_MEMORY_SHARE = 0.9


class MemoryGate:
    """Lets runs in, in turn, while their estimates fit together. One alone always gets in."""

    def __init__(self, available_bytes: int | None) -> None:
        self._budget_bytes = (
            math.inf if available_bytes is None else available_bytes * _MEMORY_SHARE
        )
        self._used_bytes = 0
        self._waiting: deque[object] = deque()
        self._changed = threading.Condition()

    @contextmanager
    def admit(self, needed_bytes: int) -> Iterator[None]:
        tag = object()

        def may_enter() -> bool:
            fits = self._used_bytes == 0 or self._used_bytes + needed_bytes <= self._budget_bytes
            return fits and self._waiting[0] is tag

        with self._changed:
            self._waiting.append(tag)
            self._changed.wait_for(may_enter)
            self._waiting.popleft()
            self._used_bytes += needed_bytes
            self._changed.notify_all()
        try:
            yield
        finally:
            with self._changed:
                self._used_bytes -= needed_bytes
                self._changed.notify_all()
