"""The path of a fit, and `flashlane.fit`."""

import os
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any

from flashlane._engine import Device
from flashlane.core.arguments import as_overrides, as_path, wrong_type
from flashlane.core.device import DeviceSource
from flashlane.core.inputs import guarding_inputs, note_inputs
from flashlane.core.signals import unwinding_on_signals
from flashlane.core.simulation import DEFAULT_SEED, Progress, RunSettings
from flashlane.core.workers import Workers
from flashlane.diagnostics import Diagnostic, InputError, Place, Setting
from flashlane.fitting.clues import has_cache
from flashlane.fitting.datasheet import traits_of
from flashlane.fitting.inputs import read_base, read_folder, with_capacity
from flashlane.fitting.measurements import Measurements, Point
from flashlane.fitting.metrics import MEAN_POWER
from flashlane.fitting.objective import Objective
from flashlane.fitting.origins import key_origins
from flashlane.fitting.power import fit_power
from flashlane.fitting.runs import Summary, Window, figure
from flashlane.fitting.search import Search
from flashlane.fitting.space import Space, Values
from flashlane.fitting.stated import with_datasheet
from flashlane.fitting.trials import Trials
from flashlane.fitting.twin import DATASHEET_TOLERANCE, Twin
from flashlane.io.files import refuse_unwritable, write_together

DEFAULT_BUDGET = 360

FilePath = str | os.PathLike[str]


def fit(
    folder: FilePath,
    out: FilePath | None = None,
    *,
    base: DeviceSource | None = None,
    overrides: Mapping[str, object] | None = None,
    capacity: int | str | None = None,
    budget: int = DEFAULT_BUDGET,
    jobs: int | None = None,
    seed: int = DEFAULT_SEED,
    report: FilePath | None = None,
    progress: Progress | None = None,
) -> Twin:
    """Fits a drive to a folder of measurements. The options are those of `flashlane fit`.

    `overrides` maps the keys to hold fixed to their values. `progress` hears (phase, done, total).

    The result has `to_dict()` and `to_toml()`. Each of its `points` has `job`, `tenant`, `metric`,
    `use`, `measured`, `simulated` and `error`.
    """
    RunSettings(seed=seed)
    for name, count in [("budget", budget), ("jobs", 1 if jobs is None else jobs)]:
        if not isinstance(count, int) or count < 1:
            raise InputError(f"bad-{name}", (Setting(name), f" is 1 or more, not {count!r}"))
    out = None if out is None else as_path("out", out)
    report = None if report is None else as_path("report", report)
    if progress is not None and not callable(progress):
        raise wrong_type("progress", "a function of (phase, done, total)", progress)
    if base is not None and not isinstance(base, Device):
        base = as_path("base", base, "a preset, a path or a Device")
    if not isinstance(capacity, Real | str | None):
        raise wrong_type("capacity", 'a number of bytes, or a size such as "960GB"', capacity)
    overrides = as_overrides(overrides)
    tell = progress or (lambda *_: None)

    with guarding_inputs(), unwinding_on_signals(), ExitStack() as stack:
        path = Path(as_path("folder", folder))
        drive, given = read_base(base, overrides)
        data = read_folder(path, capacity, _warn, traits_of(drive).cache_bytes)
        data = with_capacity(data, None if base is None else drive)
        note_inputs(data.files)
        refuse_unwritable(it for it in (out, report) if it)
        seen = _without_power(data.for_fitting())
        space = Space(seen, drive, given)
        space.device(space.start)
        trials = Trials(space, seed, stack.enter_context(closing(Workers(jobs))))
        _check_points(data, trials)
        objective = Objective(seen, trials, lambda done: tell("fitting", min(done, budget), budget))
        search = Search(space, objective, budget, seed)
        has_few_figures = data.is_datasheet or seen.has_only_curves
        values = search.meet(DATASHEET_TOLERANCE / 3) if has_few_figures else search.run()
        fitted_powers = fit_power(data.for_fitting(), trials, values)
        runs = _test(data, trials, values, tell)
        points = [_compared(it, runs[it.job][0]) for it in data.points]
        windows = {name: window for name, (_, window) in runs.items()}
        curves = {
            name: (it.curve, runs[name][0]["curve"]) for name, it in data.jobs.items() if it.curve
        }
        method = [*_method(data, windows, objective.candidates, seed)]
        untried = sorted(space.choices[it].key for it in search.untried)
        if untried and not has_few_figures:
            method.append(f"The budget was too small to try each of {', '.join(untried)} alone.")
        origins = key_origins(space, values, search.felt, fitted_powers)
        drive, known = space.device(values), data.known
        twin = Twin(
            drive, known.model, known.source, points, origins, method, data.is_datasheet, curves
        )
        files: dict[FilePath, str | bytes] = {out: twin.to_toml()} if out else {}
        if report:
            from flashlane.fitting.report import fit_page
            from flashlane.report.kit.html import render

            files[report] = render(fit_page(twin))
        write_together(files)
    return twin


def _warn(warning: Diagnostic) -> None:
    warnings.warn(warning, stacklevel=4)


def _without_power(data: Measurements) -> Measurements:
    """What tells the drive's speed, which is fitted before its power."""
    speed = replace(data, points=[it for it in data.points if it.metric != MEAN_POWER])
    if speed.points:
        return speed.for_fitting()
    if not with_datasheet(speed).points:
        problem = "the fit rows have only power, which does not tell how fast the drive is"
        raise InputError("no-points", problem, "add each job's iops or throughput")
    return speed


def _check_points(data: Measurements, trials: Trials) -> None:
    """Every job runs, and makes the kind of request that its rows are about."""
    start = trials.space.start
    trials.each(lambda job: trials.pilot(start, job), [*data.jobs.values()], int)
    for point in data.points:
        if point.tenant and point.metric == MEAN_POWER:
            problem = f"'{point.tenant}' has no power of its own"
            remedy = "leave the tenant of that row empty"
            raise InputError("unknown-metric", problem, remedy, place=Place(point.job))
        sections = data.jobs[point.job].sections
        own = [it for name, it in sections.items() if point.tenant in ("", name)]
        for op, makes in [
            ("read", any(it.reads for it in own)),
            ("write", any(it.writes for it in own)),
        ]:
            if op in point.metric and not makes:
                problem = f"it makes no {op}s, so it has no {point.metric}"
                raise InputError("unknown-metric", problem, "drop that row", place=Place(point.job))


def _test(
    data: Measurements, trials: Trials, values: Values, tell: Callable[[str, int, int], object]
) -> dict[str, tuple[Summary, Window]]:
    jobs = [*data.jobs.values()]
    return trials.each(
        lambda job: trials.thorough(values, job, len(jobs)),
        jobs,
        lambda done: tell("testing", done, len(jobs)),
    )


def _compared(point: Point, summary: Summary) -> dict[str, Any]:
    simulated = figure(summary, point.tenant, point.metric)
    error = (simulated or 0) / point.measured - 1
    return point._asdict() | {"simulated": simulated, "error": error}


def _method(
    data: Measurements, windows: Mapping[str, Window], candidates: int, seed: int
) -> Iterator[str]:
    yield f"The search tried {candidates:,} drives on the fit rows, with seed {seed}."
    if data.is_datasheet:
        yield "There are no measurements, so the datasheet was fitted, by `flashlane bench`."
        if has_cache(data.known) and not data.known.slc_cache_bytes:
            yield "Its random writes are too fast for a steady state, so it has an SLC cache."
        return
    if curves := [name for name, it in data.jobs.items() if it.curve]:
        yield (
            "Curves were taken to come from sequential writes of 1 MiB at depth 32 after a rest, "
            "and a long one ran on a copy of the drive with smaller blocks: "
            f"{', '.join(f'{it} on a drive {data.jobs[it].fill:.0%} full' for it in curves)}."
        )
        data = replace(data, jobs={name: it for name, it in data.jobs.items() if not it.curve})
        windows = {name: windows[name] for name in data.jobs}
    if lengths := [it.runtime_s for it in windows.values() if not it.wordlines]:
        yield (
            f"Jobs ran on the whole drive, initially {data.known.initial}, for {min(lengths):.2g} "
            f"to {max(lengths):.2g} s of simulated time after a ramp that is left out. Addresses "
            "were drawn with replacement."
        )
    known = data.known
    if not known.zones and any(it.is_long(known.capacity_bytes) for it in data.jobs.values()):
        yield (
            "Jobs that overwrite the drive started in their steady state: the drawn aged state "
            "for random writes, and a full drive for sequential ones."
        )
    if shrunk := [name for name, it in windows.items() if it.wordlines]:
        yield (
            "Uneven writes were settled for about two drive-writes on a copy with the same dies "
            f"and smaller blocks: {', '.join(shrunk)}."
        )
    if trimmed := [it.name for it in data.jobs.values() if it.fill < 1]:
        yield f"A trim of the drive's end became initial.fill: {', '.join(trimmed)}."
