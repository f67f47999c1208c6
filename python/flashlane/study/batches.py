"""Gets the outcomes of runs: from the store, or else by simulating and storing them."""

import queue
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol

from flashlane import _engine
from flashlane.core.inputs import note_inputs
from flashlane.diagnostics import Diagnostic
from flashlane.io.workload import option_texts
from flashlane.policy.reads import digest_of, files_read
from flashlane.study.ageing import SharedAgeing
from flashlane.study.local import Outcome
from flashlane.study.processes import MixedRunner
from flashlane.study.progress import SweepProgress
from flashlane.study.runs import Run
from flashlane.study.store import Record, Store

_POLL_S = 0.1


class Runner(Protocol):
    window: int
    """How many runs to keep submitted."""

    def submit(self, run: Run) -> Any:
        """Returns a future: anything with `add_done_callback`."""

    def outcome(self, future: Any) -> Outcome: ...

    def watch(self) -> None:
        """Called often while runs are awaited, to tell the user if they cannot start."""

    def close(self) -> None:
        """Stops what has not finished."""


class Batches:
    """`add` hears of every run. Threads or a cluster are taken when needed, and then kept."""

    def __init__(
        self,
        store: Store,
        add: Callable[[Run, Outcome], object],
        jobs: int | None,
        cluster: object,
        is_shown: bool,
        warn: Callable[[Diagnostic], object],
    ) -> None:
        self._store, self._add = store, add
        self._jobs, self._cluster, self._warn = jobs, cluster, warn
        self._progress = SweepProgress(is_shown)
        self._runner: Runner | None = None
        is_local = cluster is None
        threads = jobs or _engine.usable_cores() if is_local else 1
        self._ageing = SharedAgeing(threads, _engine.available_bytes() if is_local else None)
        self.stored = self.simulated = 0

    def load(self, runs: Iterable[Run]) -> dict[str, list[Run]]:
        """Returns those that are not stored, by key. Designs that come to one drive share one."""
        missing: dict[str, list[Run]] = {}
        for run in runs:
            if (record := self._store.load(run.key)) is None or _is_stale(record):
                missing.setdefault(run.key, []).append(run)
            else:
                self._add(run, record)
                self.stored += 1
        return missing

    def simulate(self, missing: dict[str, list[Run]], batches_left: float = 1) -> None:
        if not (runs := [same[0] for same in missing.values()]):
            return
        self._progress.expect(runs, batches_left)
        self._runner = self._runner or self._start()
        ordered = self._ageing.order(runs, has_sequel=batches_left > 1)
        for run, outcome in _outcomes(self._runner, ordered, len(runs), self._progress.show):
            if not isinstance(outcome, Diagnostic):  # The next sweep tries a failed run again.
                entry = run.workload.entry
                about = {"workload": entry.name, "trace_options": option_texts(entry.options)}
                outcome["summary"]["run"] |= about
                if "policy_files" in outcome:  # A worker does not see what loading a policy read.
                    outcome["policy_files"] = files_read() | outcome["policy_files"]
                    note_inputs(outcome["policy_files"])
                self._store.save(run.key, outcome)
            self._progress.finish(run, has_failed=isinstance(outcome, Diagnostic))
            self.simulated += 1
            for same in missing[run.key]:
                self._add(same, outcome)

    def close(self) -> None:
        try:
            if self._runner:
                self._runner.close()
        finally:
            self._progress.close()

    def _start(self) -> Runner:
        if self._cluster is None:
            return MixedRunner(self._jobs, self._progress.advance)
        from flashlane.study.cluster import ClusterRunner

        return ClusterRunner(self._cluster, self._jobs, self._warn)


def _is_stale(record: Record) -> bool:
    files = record.get("policy_files", {})
    note_inputs(files)
    return any(digest_of(path) != digest for path, digest in files.items())


def _outcomes(
    runner: Runner, runs: Iterator[Run], count: int, tick: Callable[[], object]
) -> Iterator[tuple[Run, Outcome]]:
    """A run that kills a worker takes its neighbours with it, so each of them is tried alone."""
    suspects = []
    for run, outcome in _completed(runner, runs, count, runner.window, tick):
        if isinstance(outcome, Diagnostic) and outcome.code == "worker-died" and count > 1:
            suspects.append(run)
        else:
            yield run, outcome
    yield from _completed(runner, iter(suspects), len(suspects), 1, tick)


def _completed(
    runner: Runner, runs: Iterator[Run], count: int, window: int, tick: Callable[[], object]
) -> Iterator[tuple[Run, Outcome]]:
    finished: queue.SimpleQueue[tuple[Run, Any]] = queue.SimpleQueue()

    def submit(run: Run) -> None:
        runner.submit(run).add_done_callback(lambda future: finished.put((run, future)))

    submitted = collected = 0
    while collected < count:
        tick()
        may_submit = submitted < min(count, collected + window)
        if may_submit:
            submit(next(runs))
            submitted += 1
        try:
            run, future = finished.get(block=not may_submit, timeout=_POLL_S)
        except queue.Empty:
            runner.watch()
            continue
        collected += 1
        yield run, runner.outcome(future)
