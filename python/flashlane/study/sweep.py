"""A sweep, from a study to its table."""

import os
import warnings
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import TYPE_CHECKING

from flashlane.core.arguments import as_flag, as_path
from flashlane.core.inputs import guarding_inputs, refuse_input
from flashlane.core.memory_cap import require_room_for_tables
from flashlane.core.simulation import Progress, RunSettings
from flashlane.diagnostics import Diagnostic, InputError
from flashlane.study.batches import Batches
from flashlane.study.designs import Design, Point, room_of
from flashlane.study.document import StudySource
from flashlane.study.gc_study import GcStudy
from flashlane.study.report import write_study_report
from flashlane.study.runs import Planner
from flashlane.study.spec import SearchSettings, Study, read_study
from flashlane.study.store import Store
from flashlane.study.values import in_study_words
from flashlane.study.workloads import OpenWorkload, open_entry

if TYPE_CHECKING:
    import polars as pl

    from flashlane.study.results import StudyResults
    from flashlane.study.table import TableBuilder

_OUTPUTS = ("results.csv", "results.parquet", "report.html")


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

    The rows are those of the seeds that the study names, or else of seed 1. The seeds that the
    sweep adds for its ranking are in the folder's results.csv and results.parquet.

    Beside the columns in docs/studies.md, `schema`, `run.version` and `run.key` give the version
    of the figures, that of Flashlane, and the name of the stored run. If workload keys vary,
    `workload.name` is the workload's name without them. In a dict, a `device` may be a `Device`,
    and a workload's `path` may be a data frame.

    Raises `InputError` for a bad study, before any run. A run that fails has its reason in the
    column `error`.
    """
    report, progress = as_flag("report", report), as_flag("progress", progress)
    heard: list[Diagnostic] = []

    def hear(warning: Diagnostic) -> None:
        if warning.code == "no-workers":  # The end of the sweep may never come.
            warnings.warn(warning, stacklevel=1)
        else:
            heard.append(warning)

    with guarding_inputs():
        job = Sweep(study, out, jobs, cluster, note=lambda _: None, warn=hear)
        job.open_workloads()
        job.tell_diagnostics()
        for warning in heard:  # These are worth hearing before hours of runs.
            warnings.warn(warning, stacklevel=2)
        heard.clear()
        table = job.run(report=report, progress=progress).table
    for warning in heard:
        warnings.warn(warning, stacklevel=2)
    return table.filter(table["seed"].is_in(job.own_seeds))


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
        if not as_path("out", out):
            raise InputError("no-folder-named", "the folder of results has no name", "give one")
        require_room_for_tables("a sweep")
        self._study: Study = read_study(study)
        self._gc_study = GcStudy.of(self._study)
        self._store = Store(out)
        self._store.check_ours()
        self._jobs, self._cluster = jobs, cluster
        self._note, self._warn = note, warn
        self._workloads: list[OpenWorkload] = []

    @property
    def own_seeds(self) -> list[int]:
        return [it.seed for it in self._study.settings]

    def open_workloads(self, progress: Progress | None = None) -> None:
        study = self._study
        designs = [study.grid.largest_from(study.baseline)] if study.search else study.designs
        largest = max((it.device for it in designs), key=room_of)
        self._workloads = [open_entry(it, largest, progress) for it in self._study.workloads]

    def tell_diagnostics(self) -> None:
        self._tell(self._study.notes, self._study.warnings)
        for opened in self._workloads:
            workload, about = opened.workload, opened.entry.about
            self._tell([*map(about, workload.notes)], [*map(about, workload.warnings)])

    def run(self, report: bool, progress: bool) -> "StudyResults":
        from flashlane.study.results import save_results
        from flashlane.study.table import TableBuilder
        from flashlane.study.wear import with_equal_wear

        study, store = self._study, self._store
        for name in _OUTPUTS:
            refuse_input(store.folder / name)
        builder = TableBuilder(study)
        waiting = Diagnostic(
            "folder-busy", f"waiting for another sweep that is using {store.folder}"
        )
        with store.claim(on_wait=lambda: self._note(waiting)):
            with closing(
                Batches(store, builder.add, self._jobs, self._cluster, progress, self._warn)
            ) as batches:
                self._simulate(batches, builder)
            results = self._results(with_equal_wear(builder.table(), store))
            self._tell(builder.examples("note"), builder.examples("warning"))
            save_results(results)
            if report:
                write_study_report(store.folder)
        return results

    def _simulate(self, batches: Batches, builder: "TableBuilder") -> None:
        from flashlane.study.seeds import first_settings, further_settings

        study = self._study
        planner = Planner(self._workloads, [*dict.fromkeys(it.mode for it in study.settings)])
        designs, settings = study.designs, first_settings(study, self._workloads)
        missing = batches.load(planner.plan(designs, settings))
        if study.search:
            batches.simulate(missing, min(study.search.budget, study.grid.size))
            designs = self._search(study.search, planner, settings, batches, builder)
        else:
            self._tell_stored(batches.stored, f"to simulate: {len(missing):,}")
            batches.simulate(missing)
        while more := further_settings(study, self._results(builder.table())):
            batches.simulate(batches.load(planner.plan(designs, more)))

    def _search(
        self,
        settings: SearchSettings,
        planner: Planner,
        run_settings: list[RunSettings],
        batches: Batches,
        builder: "TableBuilder",
    ) -> list[Design]:
        from flashlane.study.search import Search, losses

        study, grid = self._study, self._study.grid
        designs = {grid.point_of(study.baseline): study.baseline}
        refusals: list[Diagnostic] = []

        def can_run(point: Point) -> bool:
            try:
                grid.design_at(point)
            except InputError as error:
                refusals[:] = refusals or [error.diagnostic]
                return False
            return True

        search, budget = Search(grid.axes, settings.seed, can_run), min(settings.budget, grid.size)
        while (left := budget - len(designs)) > 0:
            known = dict(zip(designs, losses(self._results(builder.table())), strict=True))
            new = {it: grid.design_at(it) for it in search.propose(known, settings.batch)[:left]}
            if not new:
                break
            runs = planner.plan([*new.values()], run_settings)
            batches.simulate(batches.load(runs), left / len(new))
            designs |= new
        self._tell_stored(batches.stored, f"simulated: {batches.simulated:,}")
        _, warnings = grid.notes_and_warnings([*designs.values()])
        told = {it.problem for it in study.warnings}
        lead = f"the search passed over {len(search.refused):,} designs that cannot run, such as "
        examples = [it.after(lead) for it in refusals]
        self._tell(examples, [it for it in warnings if it.problem not in told])
        if len(designs) < budget and len(designs) + len(search.refused) < grid.size:
            problem = f"the search found only {len(designs):,} designs that can run"
            remedy = "take the values that cannot work out of [vary]"
            self._warn(Diagnostic("search-gave-up", problem, remedy))
        return [*designs.values()]

    def _results(self, table: "pl.DataFrame") -> "StudyResults":
        from flashlane.study.results import StudyResults

        study = self._study
        return StudyResults(
            self._store.folder,
            study.name,
            table,
            study.grid.keys,
            study.baseline.label,
            study.question,
            list(study.workload_values),
            study.plots,
            study.grid.size,
            self._gc_study,
        )

    def _tell_stored(self, count: int, rest: str) -> None:
        if damaged := len(self._store.damaged):
            problem = f"stored runs that were damaged, and are run again: {damaged:,}"
            self._note(Diagnostic("runs-damaged", problem))
        if count:
            self._note(Diagnostic("runs-stored", f"runs already stored: {count:,}; {rest}"))

    def _tell(self, notes: Sequence[Diagnostic], warnings: Sequence[Diagnostic]) -> None:
        for say, texts in [(self._note, notes), (self._warn, warnings)]:
            for text in map(in_study_words, texts):
                say(text)
