"""`flashlane reproduce`, from the study files to the reports."""

import json
import os
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

import flashlane
from flashlane import InputError, SimulationError
from flashlane.core.inputs import refuse_input
from flashlane.diagnostics import Diagnostic
from flashlane.io.files import write_atomically
from flashlane.papers.cost import core_seconds
from flashlane.papers.findings import Finding, Swept, judge
from flashlane.papers.pages import overview_page, paper_page
from flashlane.papers.paper import load_paper
from flashlane.papers.runs import Runs
from flashlane.papers.studies import Plan, Scale, plans
from flashlane.papers.traces import Trace
from flashlane.report.kit import write_page
from flashlane.study.progress import rough_duration

_MARKER = ".flashlane-reproduce"


def check_folder(out: Path) -> None:
    """Refuses a folder in which `reproduce` might replace somebody's files."""
    try:
        names = [name for name in os.listdir(out) if not name.startswith(".")]
    except FileNotFoundError:
        return
    except OSError as error:
        raise InputError(
            "unusable-folder", f"cannot use {out} as the folder of results: {error.strerror}"
        ) from None
    if names and not (out / _MARKER).exists():
        raise InputError(
            "foreign-folder",
            f"{out} holds files that `reproduce` did not write, such as {min(names)}",
            "give a new or empty folder",
        )


def reproduce(
    names: Sequence[str],
    out: Path,
    scale: Scale,
    traces: Sequence[Trace] = (),
    *,
    excerpts: Sequence[Trace] = (),
    jobs: int | None = None,
    cluster: str | None = None,
    note: Callable[[Diagnostic], object],
) -> list[Finding]:
    papers = [load_paper(name).given(traces, excerpts) for name in names]
    planned = {paper.name: list(plans(paper, scale, traces)) for paper in papers}
    total_s = sum(core_seconds(plan) for each in planned.values() for plan in each)
    estimate = (
        f"at {scale.name} scale this takes roughly {rough_duration(total_s)} of one core's time, "
        "shared among the cores. Runs that are stored already are not repeated"
    )
    note(Diagnostic("time-estimate", estimate))
    _write_studies(out, planned)

    findings = []
    for paper in papers:
        swept = {}
        for plan in planned[paper.name]:
            reduced = "; ".join(plan.reductions) or "at the paper's size"
            note(Diagnostic("experiment-size", f"{paper.name}/{plan.name}: {reduced}"))
            swept[plan.name] = Swept(plan, _sweep(out / paper.name / plan.name, jobs, cluster))
        found = judge(paper, swept, scale.name)
        write_page(paper_page(paper, swept, found), out / paper.name / "report.html")
        findings += found
    claims = json.dumps([finding.to_json() for finding in findings], indent=2)
    write_atomically(out / "claims.json", claims + "\n")
    write_page(overview_page(findings), out / "report.html")
    return findings


def _write_studies(out: Path, planned: dict[str, list[Plan]]) -> None:
    check_folder(out)
    try:
        out.mkdir(parents=True, exist_ok=True)
        (out / _MARKER).touch()
        for paper in planned:
            (out / paper).mkdir(exist_ok=True)
    except OSError as error:
        raise InputError(
            "unusable-folder", f"cannot use {out} as the folder of results: {error.strerror}"
        ) from None
    # Earlier verdicts must not stand beside studies that they did not come from.
    for stale in ["claims.json", "report.html", *(f"{paper}/report.html" for paper in planned)]:
        refuse_input(out / stale)
        (out / stale).unlink(missing_ok=True)
    for paper, each in planned.items():
        for plan in each:
            write_atomically(out / paper / f"{plan.name}.toml", plan.to_toml())


def _sweep(folder: Path, jobs: int | None, cluster: str | None) -> Runs:
    with warnings.catch_warnings():
        # Each run's warnings are in its row, and those that bear on a claim are among its inputs.
        warnings.simplefilter("ignore", UserWarning)
        study = folder.with_suffix(".toml")
        table = flashlane.sweep(
            study, folder, jobs=jobs, cluster=cluster, report=False, progress=True
        )
    if errors := table["error"].drop_nulls().to_list():
        raise SimulationError(
            "runs-failed",
            f"{len(errors):,} runs of {study} failed, so its claims have no verdict. "
            f"The first: {errors[0]}",
        )
    return Runs.load(folder)
