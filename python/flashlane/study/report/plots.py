"""The figures that the user asked for, and those that varied workloads call for."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import NamedTuple

import altair as alt
import polars as pl

from flashlane.diagnostics import InputError
from flashlane.report.kit import Axis, Block, Figure, Notice, bars, in_grey, lines, with_whiskers
from flashlane.report.kit.page import Chart
from flashlane.report.kit.theme import PALETTE
from flashlane.report.wording import TIMES
from flashlane.study.designs import label_start
from flashlane.study.measures import Measure
from flashlane.study.plots import Against, GivenPlot, Plot, Style, Tail, read_plot
from flashlane.study.report.distributions import PLOT_WIDTH, Distributions
from flashlane.study.report.scopes import MOST_CHARTED_DESIGNS, Scopes
from flashlane.study.report.trade_offs import in_round_units
from flashlane.study.results import STEM, StudyResults
from flashlane.study.statistics import margin_factor
from flashlane.study.values import magnitudes

_LOADS = ("workload.speed", "workload.gap")
_DEPTH = "host.queue_depth"
_MOST_EXPORTED_VIEWS = 16
_MOST_TICKS = 10
_VIEWS = ["workload", "setting"]
_NAMED = ["step", "series"]


def chosen_plots(results: StudyResults, extra: Sequence[GivenPlot]) -> list[Plot]:
    """Refuses an `extra` one that cannot be drawn."""
    modes, texts = results.modes, []
    for key in results.workload_keys if not results.plots else ():
        if key in _LOADS and "timed" in modes:
            texts += [f"latency_us.all.{it} vs arrivals.offered_iops" for it in ("mean", "p99")]
        elif key not in _LOADS:
            texts += [f"{it.measure.name} vs {key}" for it in results.question.objectives_in(modes)]
    added = read_plots(results, extra)
    for plot in added:
        if isinstance(plot, Tail) and (problem := _unknown(plot, results)):
            raise InputError("bad-plot", problem, "name it as the column `design` does")
    plots = [*read_plots(results, results.plots), *added, *read_plots(results, texts)]
    # A name stands for one file, so a plot on the command line replaces the study's own.
    return [*{plot.style.name: plot for plot in plots}.values()]


def read_plots(results: StudyResults, given: Sequence[GivenPlot]) -> list[Plot]:
    keys = [*results.design_keys, *results.workload_keys]
    return [read_plot(it, keys, results.modes) for it in given]


def plot_blocks(scopes: Scopes, plots: Sequence[Plot]) -> Iterator[Block]:
    for plot in plots:
        if isinstance(plot, Against):
            yield from _against(scopes, plot)
        elif problem := _unknown(plot, scopes.results):
            yield Notice(f"There is no plot of {plot.text}, as {problem}.")
        else:
            yield from Distributions(scopes, plot.designs).tail_blocks(plot.op, plot.style)


def _unknown(plot: Tail, results: StudyResults) -> str | None:
    missing = [it for it in plot.designs if it not in results.designs]
    return f"the study has no design {missing[0]!r:.80}" if missing else None


class _Panel(NamedTuple):
    chart: alt.Chart | alt.LayerChart
    rows: pl.DataFrame
    sentences: list[str]
    """Those of its caption."""


def _against(scopes: Scopes, plot: Against) -> Iterator[Block]:
    panels = {}
    for measure, label in zip_longest(plot.measures, plot.style.y_labels):
        if isinstance(found := _panel(scopes, plot, measure, label), Notice):
            yield found
        else:
            panels[measure] = found
    if not panels:
        return
    chart: Chart
    chart, rows, _ = next(iter(panels.values()))
    if len(panels) > 1:
        parts = [its.rows.with_columns(result=pl.lit(it.result)) for it, its in panels.items()]
        rows = pl.concat(parts, how="diagonal")
        charts = [
            its.chart.transform_filter(alt.FieldEqualPredicate(field="result", equal=it.result))
            for it, its in panels.items()
        ]
        chart = alt.VConcatChart(vconcat=charts, spacing=24)
    caption = " ".join(dict.fromkeys(it for panel in panels.values() for it in panel.sentences))
    across = Measure(plot.across).words if "x" in rows.columns else plot.across
    first, *others = panels
    title = " and ".join([first.heading, *(it.words for it in others)]) + f" against {across}"
    exported = pl.struct(_VIEWS).rank("dense") <= _MOST_EXPORTED_VIEWS
    yield Figure(plot.style.name, title, chart, rows, caption, _VIEWS, exported)


def _panel(scopes: Scopes, plot: Against, asked: Measure, label: str | None) -> _Panel | Notice:
    results, style, seeds = scopes.results, plot.style, scopes.analysis.seeds
    keys = [*results.workload_keys, *results.design_keys]
    is_result = plot.across not in (*keys, "design", "workload")
    # Against a result, a curve follows the load, or else the first key that is left.
    followed = [it for it in (*_LOADS, _DEPTH, *keys) if it in keys and it != plot.by]
    along = next(iter(followed), "design") if is_result else plot.across
    measure = asked
    if is_result and along == _DEPTH and "saturated" in results.modes:
        measure = Measure(measure.result, measure.given_mode or "saturated")
    mode = measure.mode(results.modes)

    runs = results.whole_runs.filter(mode=mode)
    figures = {"y": measure.result} | ({"x": plot.across} if is_result else {})
    runs, sentences = _plotted(runs, figures, style, scopes.analysis.baseline)
    if runs.is_empty():
        lack = f"no {mode} run has a figure of {asked.result} that it could show"
        return Notice(f"There is no plot of {plot.text}, as {lack}.")
    runs = runs.with_columns(step=_text(runs, along), **_groups(results, along, plot.by))
    runs, shown = _fewer(scopes, runs)
    runs, unused = _relabelled(runs, style)
    y, y_title = runs["y"], asked.title(f"{TIMES} baseline")
    if not style.is_relative:
        y, y_title = in_round_units(asked, y)
    rows = _means(runs.with_columns(y=y), [*figures], seeds)

    y_axis = Axis("y", y_title, has_interval=seeds > 1)
    if style.is_relative:
        y_axis = replace(y_axis, reference=1, origin=1 if "y" in (style.log or "") else None)
    rows, chart = _chart(rows, plot, along, y_axis, label)

    sentences = [f"From the {mode} runs.", *sentences, *shown, *unused]
    if is_result:
        sentences.append(f"Each point is one value of {along}.")
    if y_axis.has_interval:
        sentences.append(f"Whiskers are 95% intervals over {seeds} seeds.")
    if measure.unit == "µs" and "outrun" in rows.columns and (count := rows["outrun"].sum()):
        sentences.append(
            f"At {count:,} of {rows.height:,} points arrivals outran the drive, so latency there "
            "grows with the workload's length."
        )
    return _Panel(in_grey(chart) if style.is_grey else chart, rows, sentences)


def _plotted(
    runs: pl.DataFrame, figures: dict[str, str], style: Style, baseline: str
) -> tuple[pl.DataFrame, list[str]]:
    """The runs that have a place in the plot, with their figures as `x` and `y`."""
    if not set(figures.values()) <= set(runs.columns):
        return runs.clear(), []
    runs = runs.with_columns(**{it: pl.col(of).cast(pl.Float64) for it, of in figures.items()})
    runs, sentences = runs.drop_nulls([*figures]), []
    count = runs.height
    if style.is_relative:
        runs = _relative(runs, baseline, Measure(figures["y"]))
        sentences.append(f"Figures are divided by those of {baseline} on the same workload.")
    for axis in {*figures} & {*(style.log or "")}:
        runs = runs.filter(pl.col(axis).mean().over("workload", "design") > 0)
    if runs.height < count:
        sentences.append("Points that have no ratio, or no place on a log scale, are left out.")
    return runs, sentences


def _relative(runs: pl.DataFrame, baseline: str, measure: Measure) -> pl.DataFrame:
    """The seeds' mean is the ratio of the means, and their spread is what pairing leaves."""
    bases = runs.filter(design=baseline)
    if measure.includes_queueing and "arrivals.outran_drive" in runs.columns:
        bases = bases.filter(~pl.col("arrivals.outran_drive").any().over("workload"))
    bases = bases.select("workload", "seed", base="y")
    runs = runs.join(bases, on=["workload", "seed"], maintain_order="left")
    mean, base = (pl.col(it).mean().over("workload", "design") for it in ("y", "base"))
    ratio = mean / base
    return runs.filter(base > 0).with_columns(
        y=ratio + (pl.col("y") - ratio * pl.col("base")) / base
    )


def _relabelled(runs: pl.DataFrame, style: Style) -> tuple[pl.DataFrame, list[str]]:
    names = {name for column in _NAMED for name in runs[column].unique()}
    known = names | {part for name in names for part in name.split(", ")}
    unused = [f"No name in the plot is {it!r:.80}." for it in style.labels if it not in known]
    changed = {name: style.relabelled(name) for name in names}
    return runs.with_columns(pl.col(_NAMED).replace(changed)), unused


def _chart(
    rows: pl.DataFrame, plot: Against, along: str, y: Axis, y_label: str | None
) -> tuple[pl.DataFrame, alt.Chart | alt.LayerChart]:
    style, steps = plot.style, rows["step"].unique(maintain_order=True).to_list()
    numbers, unit = magnitudes(steps) or ([], "")
    places = numbers or [*range(len(steps))]
    rows = rows.with_columns(
        place=pl.col("step").replace_strict(steps, places, return_dtype=pl.Float64)
    )
    series = "series" if rows["series"].n_unique() > 1 else None
    has_curves = "x" in rows.columns or (numbers and plot.shape != "bars")
    if style.log is None and has_curves:
        y = y.fitted(rows, _VIEWS)
    y = _styled(y, "y" in (style.log or ""), y_label)
    if not has_curves:
        rows = rows.sort("place", maintain_order=True)
        title = along if style.x_label is None else style.x_label
        return rows, _named_steps(rows, title, y, series, as_curves=plot.shape == "curves")

    is_log = "x" in (style.log or "")
    if "x" in rows.columns:
        values, title = in_round_units(Measure(plot.across), rows["x"])
        rows, x = rows.with_columns(x=values), Axis("x", title)
    else:
        ticks = sorted(it for it in numbers if it > 0 or not is_log)
        rows = rows.filter(pl.col("place").is_in([*map(float, ticks)]))
        x = Axis("place", f"{along} ({unit})" if unit else along, zero=False)
        x = replace(x, ticks=tuple(ticks)) if len(ticks) <= _MOST_TICKS else x
        is_log |= style.log in (None, "y") and _is_geometric(ticks)
    x = _styled(x, is_log, style.x_label)
    return rows, lines(rows, x, y, series, points=True, order="place", width=PLOT_WIDTH)


def _styled(axis: Axis, is_log: bool, label: str | None) -> Axis:
    axis = axis.logarithmic() if is_log else axis
    return axis if label is None else replace(axis, title=label)


def _is_geometric(values: Sequence[float]) -> bool:
    """Values that double from one to the next are evenly spaced only on a log scale."""
    return (
        len(values) > 2 and values[0] > 0 and values[-1] - values[-2] >= 4 * (values[1] - values[0])
    )


def _groups(results: StudyResults, along: str, by: str | None) -> dict[str, pl.Expr]:
    """Nothing but seeds is averaged: each other key tells curves apart, or goes into a menu."""

    runs = results.table

    def label(keys: Sequence[str]) -> pl.Expr:
        parts = [
            pl.lit(label_start(key) if "." in key and key != STEM else "") + _text(runs, key)
            for key in keys
        ]
        return pl.concat_str(parts, separator=", ") if parts else pl.lit("")

    def left(whole: str, keys: Sequence[str]) -> list[str]:
        return [] if whole == along else [it for it in keys if it not in (along, by)]

    named = [STEM, *results.workload_keys] if results.workload_keys else ["workload"]
    groups = {"design": left("design", results.design_keys), "workload": left("workload", named)}
    if by == "workload" and not results.workload_keys:
        groups["workload"] = [by]
    if by in (None, *groups):
        series = groups.pop(by or ("design" if groups["design"] else "workload"))
    else:
        series = [str(by)]
    menus = {"workload": groups.get("workload", []), "setting": groups.get("design", [])}
    return {name: label(keys) for name, keys in (menus | {"series": series}).items()}


def _text(runs: pl.DataFrame, key: str) -> pl.Expr:
    text = pl.col(key).cast(pl.String)
    return text.str.strip_suffix(".0") if runs[key].dtype.is_float() else text


def _fewer(scopes: Scopes, runs: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """As many curves as have colours, and as many bars as fit: those of the best designs."""
    order = pl.col("design").cast(pl.Enum(scopes.leaders(len(scopes.results.designs))))
    sentences = []
    for column, most, noun in [
        ("series", len(PALETTE), "series"),
        ("step", MOST_CHARTED_DESIGNS, "values"),
    ]:
        names = runs.sort(order, maintain_order=True)[column].unique(maintain_order=True)
        if len(names) > most:
            runs = runs.filter(pl.col(column).is_in(names.head(most).to_list()))
            sentences.append(f"Shown: the {most} leading {noun} of {len(names):,}.")
    return runs, sentences


def _means(runs: pl.DataFrame, figures: list[str], seeds: int) -> pl.DataFrame:
    """A point that lacks a seed is left out, as its mean would not pair with the others."""
    outrun = [
        pl.col(it).any().alias("outrun")
        for it in ["arrivals.outran_drive"]
        if it in runs and runs[it].count()
    ]
    margin = pl.col("y").std() * margin_factor(seeds)
    rows = runs.group_by("workload", "setting", "series", "step", maintain_order=True).agg(
        pl.col(figures).mean(), *outrun, margin=margin, seeds=pl.len()
    )
    ends = {
        "y_low": (pl.col("y") - pl.col("margin")).clip(0),
        "y_high": pl.col("y") + pl.col("margin"),
    }
    return rows.filter(pl.col("seeds") == pl.col("seeds").max()).with_columns(**ends).drop("margin")


def _named_steps(
    rows: pl.DataFrame, key: str, y: Axis, series: str | None, as_curves: bool
) -> alt.Chart | alt.LayerChart:
    chart = bars(rows, "step", y, series, grouped=not as_curves, title=key)
    if as_curves:
        chart = chart.mark_line(point=True)
    return with_whiskers(chart, y)
