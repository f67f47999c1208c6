"""The report of a study."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from flashlane.core.amounts import counted
from flashlane.diagnostics import InputError
from flashlane.report.kit import Block, Column, Fact, Figure, Notice, Page, Section, Table
from flashlane.report.wording import TIMES, device_details, synthetic_notice
from flashlane.study.analysis import Analysis
from flashlane.study.plots import GivenPlot
from flashlane.study.report.causes import cause_blocks, upkeep_blocks
from flashlane.study.report.distributions import Distributions
from flashlane.study.report.plots import chosen_plots, plot_blocks, read_plots
from flashlane.study.report.ranking import ranking_blocks
from flashlane.study.report.scopes import MOST_CHARTED_DESIGNS, MOST_LISTED_DESIGNS, Scopes
from flashlane.study.report.trade_offs import trade_off_blocks
from flashlane.study.results import StudyResults

_ALL = "all"
_MOST_PROBLEMS = 500
_LONGEST_HEADLINE = 12


def study_page(
    results: StudyResults, plots: Sequence[GivenPlot] = (), is_for_paper: bool = False
) -> Page:
    """`plots` come on top of the study's own. On paper, labels are placed for a narrow figure."""
    chosen, analysis = chosen_plots(results, plots), Analysis(results)
    sections = []
    if results.table["error"].null_count():
        scopes = Scopes(results, analysis, is_for_paper)
        distributions = Distributions(scopes)
        sections = [
            Section("Ranking", [*ranking_blocks(scopes)]),
            Section("Plots", [*plot_blocks(scopes, chosen)]),
            Section("Trade-offs", [*trade_off_blocks(scopes)]),
            Section("Inside the flash", [*cause_blocks(scopes)]),
            Section("Latency", [*distributions.latency_blocks()]),
            Section("Steady state", [*distributions.steady_blocks()]),
            Section("Wear and merges", [*upkeep_blocks(scopes)]),
        ]
    sections += [
        Section("Failed runs", [*_problems(results, "error", "Reason")]),
        Section("Warnings", [*_problems(results, "warnings", "Warning")]),
        Section("What ran", [*_setup(results, analysis)]),
    ]
    sizes = [
        counted(len(results.designs), "design"),
        counted(len(results.workload_classes), "workload"),
        " and ".join(results.modes),
        counted(results.table.height, "run"),
    ]
    title = "Study" if results.name == "study" else f"Study: {results.name}"
    facts, notices = [*_facts(analysis)], [*_notices(results, analysis)]
    return Page(
        title,
        analysis.recommendation,
        sections,
        " · ".join(sizes),
        facts,
        notices,
    )


def paper_page(results: StudyResults, plots: Sequence[str], charts: Sequence[str]) -> Page:
    """A page of only the figures and tables that were asked for."""
    page = study_page(results, plots, is_for_paper=True)
    blocks = [it for section in page.sections for it in section.blocks]
    named = {it.name: it for it in blocks if isinstance(it, Figure | Table) and it.name}
    if unknown := [it for it in charts if it not in (*named, _ALL)]:
        problem = f"this report has no chart {unknown[0]!r:.80}"
        raise InputError("unknown-chart", problem, f"choose from {', '.join([*named, _ALL])}")
    asked = read_plots(results, plots if plots or charts else results.plots)
    if _ALL in charts or not (asked or charts):
        return page
    if lacking := [it for it in asked if it.style.name not in named]:
        problem = f"the runs have nothing to show in the plot {lacking[0].text!r:.80}"
        if plots or len(lacking) == len(asked):
            raise InputError("empty-plot", problem, "report.html says why")
    wanted = {*charts, *(it.style.name for it in asked)}
    return replace(page, sections=[Section("", [named[it] for it in named if it in wanted])])


def _facts(analysis: Analysis) -> Iterator[Fact]:
    best = analysis.overall.row(0, named=True)
    is_alone = analysis.overall["tied"].sum() == 1
    if not is_alone or (best["design"] == analysis.baseline and not analysis.asked):
        return
    if len(best["design"]) <= _LONGEST_HEADLINE:
        yield Fact(best["design"], "ranks first")
    for measure in dict.fromkeys([*analysis.asked, *analysis.differing_costs]):
        if (value := best.get(f"average.{measure.name}", best.get(measure.result))) is not None:
            yield Fact(
                measure.amount(value) if math.isfinite(value) else "unbounded", measure.words
            )
    labels = {
        "iops": "IOPS",
        "response_time": "response time",
        "mapping": "mapping table",
        "wear": "spread of wear",
    }
    for name, label in labels.items() if not analysis.asked else ():
        if best[name] is not None and math.isfinite(best[name]):
            yield Fact(f"{best[name]:,.2f}{TIMES}", f"the baseline's {label}")


def _notices(results: StudyResults, analysis: Analysis) -> Iterator[Notice]:
    table = results.table
    yield from (Notice(caveat, "bad") for caveat in analysis.caveats)
    yield from map(Notice, analysis.notes)
    if warned := table.filter(pl.col("warnings") != "").height:
        yield Notice(f"Warnings came with {counted(warned, 'run')}; they are listed near the end.")
    if synthetic := table.filter("synthetic")["workload"].n_unique():
        yield synthetic_notice(synthetic, len(results.workload_classes))
    if (designs := len(results.designs)) > MOST_CHARTED_DESIGNS:
        text = f"Bar charts show the baseline and the best designs, {MOST_CHARTED_DESIGNS} in all"
        if designs > MOST_LISTED_DESIGNS:
            text += f", and the table the best {MOST_LISTED_DESIGNS:,}"
        yield Notice(f"{text}. Every run is in results.csv.", "plain")


def _problems(results: StudyResults, column: str, title: str) -> Iterator[Block]:
    """A row for each sort of message, whatever its numbers, with the first run that had it."""
    runs = results.table.filter(pl.col(column) != "")
    if runs.is_empty():
        return
    first = pl.format("{} on {}, {}", "design", "workload", "mode").first()
    sort = pl.col(column).str.replace_all(r"[\d.,]+", "").alias("sort")
    rows = runs.group_by(sort, maintain_order=True).agg(
        pl.first(column), runs=pl.len(), first=first
    )
    columns = [
        Column(column, title),
        Column("runs", "Runs", ",d"),
        Column("first", "The first of them"),
    ]
    caption = f"Each run's own is in the {column} column of results.csv."
    if rows.height > _MOST_PROBLEMS:
        caption = f"These are the first {_MOST_PROBLEMS} of {rows.height:,}. {caption}"
    yield Table(rows.head(_MOST_PROBLEMS), columns, caption)


def _setup(results: StudyResults, analysis: Analysis) -> Iterator[Block]:
    table = results.table
    if results.design_keys:
        keys = ", ".join(results.design_keys)
        yield f"The designs differ in {keys}. The baseline is {analysis.baseline}."
    origin = pl.when(pl.first("synthetic")).then(pl.lit("synthetic")).otherwise(pl.lit("trace"))
    rows = table.group_by("workload", maintain_order=True).agg(
        pl.first("class"), origin=origin, runs=pl.len(), failed=pl.col("error").count()
    )
    columns = [
        Column("workload", "Workload"),
        Column("origin", "Origin", tones={"synthetic": "plain"}),
        Column("class", "Class"),
        Column("runs", "Runs", ",d"),
        Column("failed", "Failed", ",d"),
    ]
    yield Table(rows.head(MOST_LISTED_DESIGNS), columns)
    finished = table.filter(pl.col("error").is_null(), design=analysis.baseline)
    if not finished.is_empty():
        record = results.stored(finished.row(0, named=True))
        yield device_details("The baseline's drive", record["summary"]["device"])
