"""The pool of threads on which sweeps and fits do their runs. The engine holds no GIL."""

from concurrent.futures import CancelledError, ThreadPoolExecutor

from flashlane._engine import usable_cores


class Workers(ThreadPoolExecutor):
    """A pool whose shutdown also stops the runs that have started, at their next progress call."""

    def __init__(self, jobs: int | None) -> None:
        self.count = jobs or usable_cores()
        self._is_closed = False
        super().__init__(self.count, "flashlane")

    def stop_if_closed(self, *_progress: object) -> None:
        if self._is_closed:
            raise CancelledError

    def close(self) -> None:
        self._is_closed = True
        self.shutdown(cancel_futures=True)
