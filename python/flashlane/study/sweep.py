"""A sweep, from a study to its table."""

import os
import queue
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Any, Protocol

from flashlane.core.memory_cap import require_room_for_tables
from flashlane.core.simulation import Progress
from flashlane.diagnostics import Diagnostic, InputError
from flashlane.study.document import StudySource
from flashlane.study.local import LocalRunner, Outcome
from flashlane.study.progress import SweepProgress
from flashlane.study.report import write_study_report
from flashlane.study.runs import Run, plan
from flashlane.study.spec import Study, read_study
from flashlane.study.store import Store
from flashlane.study.values import in_study_words
from flashlane.study.workloads import OpenWorkload, open_entry

if TYPE_CHECKING:
    import polars as pl

    from flashlane.study.results import StudyResults

_POLL_S = 0.1


class Runner(Protocol):
    window: int
    """How many runs to keep submitted."""

    def submit(self, run: Run) -> Any:
        """Returns a future: anything with `add_done_callback`."""

    def outcome(self, future: Any) -> Outcome: ...

    def close(self) -> None:
        """Stops what has not finished."""


def sweep(
    study: StudySource,
    out: str | os.PathLike[str],
    *,
    jobs: int | None = None,
    cluster: object = None,
    report: bool = True,
    progress: bool = False,
) -> "pl.DataFrame":
    """Runs a study, given as a TOML file or a dict of the same keys, and returns a row a run.

    Results go to the folder `out`, and runs already stored there are not repeated. `jobs` limits
    the runs at once. `cluster` is a Dask client, or the address of a scheduler. `report=False`
    skips report.html, and `progress=True` shows the time left on standard error.

    Raises `InputError` for a bad study, before any run. A run that fails has its reason in the
    column `error`.
    """
    heard: list[Diagnostic] = []
    job = Sweep(study, out, jobs, cluster, note=lambda _: None, warn=heard.append)
    job.open_workloads()
    job.tell_diagnostics()
    for warning in heard:  # These are worth hearing before hours of runs.
        warnings.warn(warning, stacklevel=2)
    heard.clear()
    results = job.run(report=report, progress=progress)
    for warning in heard:
        warnings.warn(warning, stacklevel=2)
    return results.table


class Sweep:
    """The steps of a sweep, in order. The function and the command both take them."""

    def __init__(
        self,
        study: StudySource,
        out: str | os.PathLike[str],
        jobs: int | None,
        cluster: object,
        note: Callable[[Diagnostic], object],
        warn: Callable[[Diagnostic], object],
    ) -> None:
        if jobs is not None and (not isinstance(jobs, int) or jobs < 1):
            raise InputError("bad-jobs", f"jobs is a whole number above 0, not {jobs!r}")
        if not os.fspath(out):
            raise InputError("no-folder-named", "the folder of results has no name", "give one")
        require_room_for_tables("a sweep")
        self._study: Study = read_study(study)
        self._store = Store(out)
        self._store.check_ours()
        self._jobs, self._cluster = jobs, cluster
        self._note, self._warn = note, warn
        self._workloads: list[OpenWorkload] = []

    def open_workloads(self, progress: Progress | None = None) -> None:
        largest = max((it.device for it in self._study.designs), key=lambda it: it.capacity_bytes)
        self._workloads = [open_entry(it, largest, progress) for it in self._study.workloads]

    def tell_diagnostics(self) -> None:
        self._tell(self._study.notes, self._study.warnings)
        for opened in self._workloads:
            workload, about = opened.workload, opened.entry.about
            self._tell([*map(about, workload.notes)], [*map(about, workload.warnings)])

    def run(self, report: bool, progress: bool) -> "StudyResults":
        from flashlane.study.results import StudyResults, save_results
        from flashlane.study.table import TableBuilder

        study, store = self._study, self._store
        builder = TableBuilder(study)
        waiting = Diagnostic(
            "folder-busy", f"waiting for another sweep that is using {store.folder}"
        )
        with store.claim(on_wait=lambda: self._note(waiting)):
            missing = self._load_stored(builder.add)
            if missing:
                self._simulate(missing, builder.add, progress)
            results = StudyResults(
                store.folder, study.name, builder.table(), study.design_keys, study.baseline.label
            )
            self._tell(builder.examples("note"), builder.examples("warning"))
            save_results(results)
            if report:
                write_study_report(store.folder)
        return results

    def _load_stored(self, add: Callable[[Run, Outcome], object]) -> dict[str, list[Run]]:
        """Returns the other runs by key. Designs that come to the same drive share one."""
        missing: dict[str, list[Run]] = {}
        stored = 0
        for run in plan(self._study, self._workloads):
            if (record := self._store.load(run.key)) is None:
                missing.setdefault(run.key, []).append(run)
            else:
                add(run, record)
                stored += 1
        if stored:
            counts = f"runs already stored: {stored:,}; to simulate: {len(missing):,}"
            self._note(Diagnostic("runs-stored", counts))
        return missing

    def _simulate(
        self, missing: dict[str, list[Run]], add: Callable[[Run, Outcome], object], is_shown: bool
    ) -> None:
        runs = [same[0] for same in missing.values()]
        with (
            closing(SweepProgress(runs, is_shown)) as progress,
            closing(self._runner(progress)) as runner,
        ):
            for run, outcome in _completed(runner, runs, progress.show):
                if not isinstance(
                    outcome, Diagnostic
                ):  # A failed run is tried again by the next sweep.
                    self._store.save(run.key, outcome)
                progress.finish(run, has_failed=isinstance(outcome, Diagnostic))
                for same in missing[run.key]:
                    add(same, outcome)

    def _runner(self, progress: SweepProgress) -> Runner:
        if self._cluster is None:
            return LocalRunner(self._jobs, progress.advance)
        from flashlane.study.cluster import ClusterRunner

        return ClusterRunner(self._cluster, self._jobs)

    def _tell(self, notes: Sequence[Diagnostic], warnings: Sequence[Diagnostic]) -> None:
        for say, texts in [(self._note, notes), (self._warn, warnings)]:
            for text in map(in_study_words, texts):
                say(text)


def _completed(
    runner: Runner, runs: Sequence[Run], tick: Callable[[], object]
) -> Iterator[tuple[Run, Outcome]]:
    finished: queue.SimpleQueue[tuple[Run, Any]] = queue.SimpleQueue()

    def submit(run: Run) -> None:
        runner.submit(run).add_done_callback(lambda future: finished.put((run, future)))

    submitted = collected = 0
    while collected < len(runs):
        tick()
        may_submit = submitted < min(len(runs), collected + runner.window)
        if may_submit:
            submit(runs[submitted])
            submitted += 1
        try:
            run, future = finished.get(block=not may_submit, timeout=_POLL_S)
        except queue.Empty:
            continue
        collected += 1
        yield run, runner.outcome(future)
