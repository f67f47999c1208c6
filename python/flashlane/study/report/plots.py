"""The figures that the user asked for, and those that varied workloads call for."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import altair as alt
import polars as pl

from flashlane.diagnostics import InputError
from flashlane.report.kit import Axis, Block, Figure, Notice, bars, lines, with_whiskers
from flashlane.report.kit.page import Chart
from flashlane.report.kit.theme import PALETTE
from flashlane.study.designs import label_start
from flashlane.study.measures import Measure
from flashlane.study.plots import Against, Plot, Tail, read_plot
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


def chosen_plots(results: StudyResults, extra: Sequence[str]) -> list[Plot]:
    """Refuses an `extra` one that cannot be drawn."""
    keys, modes = [*results.design_keys, *results.workload_keys], results.modes
    texts = [*results.plots, *extra]
    for key in results.workload_keys if not results.plots else ():
        if key in _LOADS and "timed" in modes:
            texts += [f"latency_us.all.{it} vs arrivals.offered_iops" for it in ("mean", "p99")]
        elif key not in _LOADS:
            texts += [f"{it.measure.name} vs {key}" for it in results.question.objectives_in(modes)]
    plots = [read_plot(text, keys, modes) for text in dict.fromkeys(texts)]
    for plot in plots:
        if isinstance(plot, Tail) and plot.text in extra and (problem := _unknown(plot, results)):
            raise InputError("bad-plot", problem, "name it as the column `design` does")
    return plots


def plot_blocks(scopes: Scopes, plots: Sequence[Plot]) -> Iterator[Block]:
    for plot in plots:
        name = "-".join(plot.text.split())[:120]
        if isinstance(plot, Against):
            yield _against(scopes, plot, name)
        elif problem := _unknown(plot, scopes.results):
            yield Notice(f"There is no plot of {plot.text}, as {problem}.")
        else:
            yield from Distributions(scopes, plot.designs).tail_blocks(name, plot.op)


def _unknown(plot: Tail, results: StudyResults) -> str | None:
    missing = [it for it in plot.designs if it not in results.designs]
    return f"the study has no design {missing[0]!r:.80}" if missing else None


def _against(scopes: Scopes, plot: Against, name: str) -> Block:
    results = scopes.results
    keys = [*results.workload_keys, *results.design_keys]
    is_result = plot.across not in (*keys, "design", "workload")
    # Against a result, a curve follows the load, or else the first key that is left.
    followed = [it for it in (*_LOADS, _DEPTH, *keys) if it in keys and it != plot.by]
    along = next(iter(followed), "design") if is_result else plot.across
    measure = plot.measure
    if is_result and along == _DEPTH and "saturated" in results.modes:
        measure = Measure(measure.result, measure.given_mode or "saturated")
    mode = measure.mode(results.modes)

    runs = results.whole_runs.filter(mode=mode)
    figures = {"y": measure.result} | ({"x": plot.across} if is_result else {})
    if set(figures.values()) <= set(runs.columns):
        runs = runs.with_columns(**{it: pl.col(of).cast(pl.Float64) for it, of in figures.items()})
        runs = runs.drop_nulls([*figures])
    if not set(figures) <= set(runs.columns) or runs.is_empty():
        return Notice(f"There is no plot of {plot.text}, as no {mode} run has its results.")
    runs = runs.with_columns(step=_text(runs, along), **_groups(results, along, plot.by))
    runs, caption = _fewer(scopes, runs)
    y, y_title = in_round_units(plot.measure, runs["y"])
    rows = _means(runs.with_columns(y=y), [*figures], scopes.analysis.seeds)

    steps = rows["step"].unique(maintain_order=True).to_list()
    numbers, unit = magnitudes(steps) or ([], "")
    places = numbers or [*range(len(steps))]
    rows = rows.with_columns(
        place=pl.col("step").replace_strict(steps, places, return_dtype=pl.Float64)
    )
    views = ["workload", "setting"]
    y_axis = Axis("y", y_title, has_interval=scopes.analysis.seeds > 1)
    series = "series" if rows["series"].n_unique() > 1 else None
    across = Measure(plot.across).words if is_result else plot.across
    if is_result:
        x, x_title = in_round_units(Measure(plot.across), rows["x"])
        rows = rows.with_columns(x=x)
        chart: Chart = _curves(rows, Axis("x", x_title), y_axis.fitted(rows, views), series)
        caption += f" Each point is one value of {along}."
    elif numbers and plot.shape != "bars":
        x_axis = Axis("place", f"{along} ({unit})" if unit else along, zero=False)
        chart = _curves(rows, x_axis, y_axis.fitted(rows, views), series, ticks=numbers)
    else:
        rows = rows.sort("place", maintain_order=True)
        chart = _named_steps(rows, along, y_axis, series, as_curves=plot.shape == "curves")

    caption = f"From the {mode} runs.{caption}"
    if y_axis.has_interval:
        caption += f" Whiskers are 95% intervals over {scopes.analysis.seeds} seeds."
    if measure.unit == "µs" and "outrun" in rows.columns and (count := rows["outrun"].sum()):
        caption += (
            f" At {count:,} of {rows.height:,} points arrivals outran the drive, so latency there "
            "grows with the workload's length."
        )
    exported = pl.struct(views).rank("dense") <= _MOST_EXPORTED_VIEWS
    title = f"{plot.measure.heading} against {across}"
    return Figure(name, title, chart, rows, caption, views, exported)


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


def _fewer(scopes: Scopes, runs: pl.DataFrame) -> tuple[pl.DataFrame, str]:
    """As many curves as have colours, and as many bars as fit: those of the best designs."""
    order = pl.col("design").cast(pl.Enum(scopes.leaders(len(scopes.results.designs))))
    caption = ""
    for column, most, noun in [
        ("series", len(PALETTE), "series"),
        ("step", MOST_CHARTED_DESIGNS, "values"),
    ]:
        names = runs.sort(order, maintain_order=True)[column].unique(maintain_order=True)
        if len(names) > most:
            runs = runs.filter(pl.col(column).is_in(names.head(most).to_list()))
            caption += f" Shown: the {most} leading {noun} of {len(names):,}."
    return runs, caption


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


def _curves(
    rows: pl.DataFrame, x: Axis, y: Axis, series: str | None, ticks: Sequence[float] = ()
) -> alt.LayerChart:
    values = sorted(ticks)
    # Values that double from one to the next are evenly spaced only on a log scale.
    if len(values) > 2 and values[0] > 0 and values[-1] - values[-2] >= 4 * (values[1] - values[0]):
        x = x.logarithmic()
    if len(values) <= _MOST_TICKS:
        x = replace(x, ticks=tuple(values))
    return lines(rows, x, y, series, points=True, order="place", width=PLOT_WIDTH)


def _named_steps(
    rows: pl.DataFrame, key: str, y: Axis, series: str | None, as_curves: bool
) -> Chart:
    chart = bars(rows, "step", y, series, grouped=not as_curves, title=key)
    if as_curves:
        chart = chart.mark_line(point=True)
    return with_whiskers(chart, y)
