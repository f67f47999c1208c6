"""A study: what its file says, checked as a whole."""

import difflib
import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral

from flashlane.core.simulation import (
    DEFAULT_MAX_DRIVE_WRITES,
    DEFAULT_SEED,
    IDLE_MAX_DRIVE_WRITES,
    RunSettings,
)
from flashlane.diagnostics import Diagnostic, InputError
from flashlane.io.workload import TRACE_OPTIONS
from flashlane.study.designs import Design, Grid
from flashlane.study.document import Document, StudySource, read_document
from flashlane.study.plots import GivenPlot, read_plot
from flashlane.study.question import Question, read_question
from flashlane.study.values import MAX_RUNS, STUDY_KEYS, Value, distinct, in_study_words, listed
from flashlane.study.workload_keys import WorkloadGrid
from flashlane.study.workloads import WorkloadEntry, read_workloads

SCHEMA = 1
"""The version of the study file. One that names none is of version 1."""


@dataclass(frozen=True)
class SearchSettings:
    budget: int
    """The most designs to run."""
    batch: int = 8
    """The designs that are chosen, and run, together."""
    seed: int = DEFAULT_SEED


@dataclass(frozen=True)
class Study:
    name: str
    workloads: list[WorkloadEntry]
    settings: list[RunSettings]
    """One for each mode and seed."""
    names_seeds: bool
    """If it does not, the sweep adds seeds where they matter."""
    grid: Grid
    designs: list[Design]
    """Under a search, only the baseline is known beforehand."""
    baseline: Design
    workload_values: dict[str, list[Value]]
    question: Question
    search: SearchSettings | None
    plots: list[GivenPlot]
    notes: list[Diagnostic]
    warnings: list[Diagnostic]


def read_study(source: StudySource) -> Study:
    """Checks all but the contents of the traces, which are not opened here."""
    document = read_document(source)
    _check_schema(document)
    _check_keys(document)
    modes, seeds = _modes(document), _seeds(document)
    workloads = read_workloads(document)
    grid, workload_grid, search = Grid(document), WorkloadGrid(document), _search(document)
    counts = {
        "designs": min(grid.size, search.budget) if search else grid.size,
        "workloads": len(workloads) * workload_grid.size,
        "modes": len(modes),
        "seeds": len(seeds),
    }
    if math.prod(counts.values()) > MAX_RUNS:
        factors = " x ".join(f"{count:,} {noun}" for noun, count in counts.items() if count > 1)
        problem = f"{factors} is over the limit of a million runs"
        remedy = "lower the budget" if search else "split the study, or add [search]"
        raise document.error(Diagnostic("too-many-runs", problem, remedy))
    steady_state, max_drive_writes = _steady_state(document)
    duration, alone = _duration(document), _switch(document, "alone")
    fast_forward = _switch(document, "fast_forward")
    settings = [
        RunSettings(
            mode, seed, False, steady_state, max_drive_writes, duration, alone, fast_forward
        )
        for mode in modes
        for seed in seeds
    ]

    designs = [grid.baseline(grid.likely_baselines())] if search else grid.designs()
    notes, warnings = grid.notes_and_warnings(designs)
    if "max_drive_writes" in document.values and not (steady_state or fast_forward):
        place = document.place("max_drive_writes")
        warnings.append(in_study_words(IDLE_MAX_DRIVE_WRITES).within(place))
    return Study(
        name=document.path.stem if document.path else "study",
        workloads=workload_grid.apply(workloads),
        settings=settings,
        names_seeds="seeds" in document.values,
        grid=grid,
        designs=designs,
        baseline=grid.baseline(designs),
        workload_values=workload_grid.values,
        question=read_question(document, modes),
        search=search,
        plots=_plots(document, [*grid.keys, *workload_grid.values], modes),
        notes=notes,
        warnings=warnings,
    )


def _search(document: Document) -> SearchSettings | None:
    if (table := document.values.get("search")) is None:
        return None
    if not isinstance(table, Mapping) or "budget" not in table:
        raise _bad_value(document, "search", "a table with the designs to try: budget = 200")
    for key, value in table.items():
        with document.errors_at("search", key):
            if key not in SearchSettings.__annotations__:
                remedy = "it takes budget, batch and seed"
                raise InputError("unknown-study-key", f"[search] has no key {key!r:.80}", remedy)
            least = 0 if key == "seed" else 1
            if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
                raise InputError("bad-study-value", f"{key} is a whole number from {least} up")
    return SearchSettings(**{key: int(value) for key, value in table.items()})


def _plots(document: Document, keys: list[str], modes: list[str]) -> list[GivenPlot]:
    given = document.values.get("plots", [])
    plots = [given] if isinstance(given, Mapping) else listed(given)
    for plot in plots:
        with document.errors_at("plots", plot.get("plot") if isinstance(plot, Mapping) else plot):
            read_plot(plot, keys, modes)
    return plots


def _check_schema(document: Document) -> None:
    if str(document.values.get("schema", SCHEMA)) != str(SCHEMA):
        problem = f"this Flashlane reads schema = {SCHEMA}"
        message = Diagnostic("newer-version", problem, "upgrade for a later one")
        raise document.error(message, "schema")


def _check_keys(document: Document) -> None:
    known = [*STUDY_KEYS, *TRACE_OPTIONS]
    for key in document.values:
        if key in known:
            continue
        if "." in str(key) or key in Grid.device_tables():
            remedy = "device and workload keys go under [set] or [vary]"
        elif near := difflib.get_close_matches(str(key).lower(), known, n=1):
            remedy = f"did you mean {near[0]}?"
        else:
            remedy = f"a study has {', '.join(STUDY_KEYS)} and the trace options"
        raise document.error(
            Diagnostic("unknown-study-key", f"unknown key {key!r:.80}", remedy), key
        )


def _modes(document: Document) -> list[str]:
    given = document.values.get("modes", "timed")
    with document.errors_at("modes"):
        modes = ["timed", "saturated"] if given == "all" else listed(given)
        return distinct("modes", [RunSettings(mode=str(it).strip().lower()).mode for it in modes])


def _seeds(document: Document) -> list[int]:
    given = document.values.get("seeds", [DEFAULT_SEED])
    seeds = listed(given)
    # `seeds = 3` might be three seeds or the third.
    if isinstance(given, int) or any(isinstance(seed, bool) for seed in seeds):
        raise _bad_value(document, "seeds", "a list of numbers, such as [1, 2, 3]")
    with document.errors_at("seeds"):
        return distinct("seeds", [int(RunSettings(seed=seed).seed) for seed in seeds])


def _steady_state(document: Document) -> tuple[bool, float]:
    wanted = document.values.get("steady_state", False)
    if not isinstance(wanted, bool):
        expected = "true or false; with true, the results hold the first round too"
        raise _bad_value(document, "steady_state", expected)
    cap = document.values.get("max_drive_writes", DEFAULT_MAX_DRIVE_WRITES)
    if isinstance(cap, bool) or not isinstance(cap, int | float):
        raise _bad_value(document, "max_drive_writes", "a number, such as 20")
    with document.errors_at("max_drive_writes"):
        return wanted, float(RunSettings(max_drive_writes=cap).max_drive_writes)


def _duration(document: Document) -> str | None:
    duration: str | None = document.values.get("duration")
    with document.errors_at("duration"):
        RunSettings(duration=duration)
    return duration


def _switch(document: Document, key: str) -> bool:
    if not isinstance(wanted := document.values.get(key, False), bool):
        raise _bad_value(document, key, "true or false")
    return wanted


def _bad_value(document: Document, key: str, expected: str) -> InputError:
    return document.error(Diagnostic("bad-study-value", f"{key} is {expected}"), key)
