"""Which designs lead: the table, and each design against the baseline."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from flashlane.report.kit import Block, Column, Figure, Table, bar_panels
from flashlane.report.kit.page import Tone
from flashlane.report.wording import TIMES
from flashlane.study.measures import COSTS, IOPS, RESPONSE_TIME, Measure
from flashlane.study.report.scopes import MENU, ROLE_COLOURS, Scopes
from flashlane.study.report.trade_offs import MAPPING, front_blocks, in_round_units, objective_axes

_TONES: dict[str, Tone] = {
    "tied": "good",
    "optimal set": "good",
    "baseline": "fair",
    "not ranked": "bad",
    "see remark": "bad",
}
_USUAL = {
    IOPS: Column("usual_iops", "IOPS (requests/s)", ",.0f", "Saturated"),
    RESPONSE_TIME: Column("mean", "Mean latency (µs)", ",.0f"),
    Measure("latency_us.all.p99"): Column("p99", "p99 latency (µs)", ",.0f"),
    Measure("write_amplification"): Column("waf", "Write amp. (flash/host)", ",.2f"),
}


def ranking_blocks(scopes: Scopes) -> Iterator[Block]:
    yield _table(scopes)
    yield from _remarks(scopes)
    ranked = scopes.rankings.drop_nulls("rank")
    if ranked["design"].n_unique() > 1:
        yield from front_blocks(scopes)
        yield from _gains(scopes, scopes.charted(ranked))


def _remarks(scopes: Scopes) -> Iterator[Table]:
    remark = pl.coalesce(
        pl.lit("No rank, as ") + pl.col("excluded"), "Take care: " + pl.col("caveat")
    )
    rows = scopes.rankings.select(MENU, "design", remark=remark).drop_nulls()
    if not rows.is_empty():
        columns = [Column("design", "Design"), Column("remark", "Remark")]
        yield Table(rows, columns, "", [MENU], "remarks", scopes.exported)


def _gains(scopes: Scopes, ranked: pl.DataFrame) -> Iterator[Figure]:
    """The bars are the ratios of the table, so a lower figure has a shorter bar."""
    rows, axes = ranked.select(MENU, "design", "role"), []
    for objective, axis in objective_axes(scopes).items():
        name = objective.measure.name
        ratio, low, high = (ranked[f"{part}.{name}"] for part in ("ratio", "low", "high"))
        better = "higher" if objective.is_maximised else "lower"
        title = f"{axis.title[:-1]}; {better} is better)"
        for ending, values in {"": ratio, "_low": low, "_high": high}.items():
            finite = pl.when(values.is_finite()).then(values)
            rows = rows.with_columns(finite.alias(axis.field + ending))
        if rows[axis.field].count():
            has_interval = scopes.analysis.seeds > 1 and rows[f"{axis.field}_high"].count() > 0
            axes.append(replace(axis, title=title, has_interval=has_interval, reference=1))
    caption = "The dashed line is the baseline."
    if scopes.analysis.seeds > 1:
        caption += " Whiskers are 95% intervals."
    if any(rows[axis.field].has_nulls() for axis in axes):
        caption += " A design that took no time has no bar."
    if axes:
        chart = bar_panels(rows, "design", axes, "role", grouped=False, colours=ROLE_COLOURS)
        title = "Each design against the baseline"
        yield Figure("performance", title, chart, rows, caption, [MENU], scopes.exported)


def _table(scopes: Scopes) -> Table:
    analysis, modes = scopes.analysis, scopes.results.modes
    role = (
        pl.when(pl.col("rank").is_null())
        .then(pl.lit("not ranked"))
        .when(pl.col("caveat").is_not_null())
        .then(pl.lit("see remark"))
        .when(pl.col("tied") & pl.col("has_tie"))
        .then(pl.lit("tied"))
        .otherwise(pl.col("role").str.to_lowercase().replace("other designs", ""))
    )
    rows = scopes.rankings.with_columns(role=role)
    columns = [
        Column("rank", "Rank", "d", "Its Pareto front; no design beats one of rank 0"),
        Column("design", "Design"),
        Column("role", "Role", tones=_TONES),
    ]
    for objective, axis in objective_axes(scopes).items():
        if objective.measure.result not in COSTS:
            ratio, high = (pl.col(f"{it}.{objective.measure.name}") for it in ("ratio", "high"))
            margin = pl.when(ratio.is_finite() & (analysis.seeds > 1)).then(high - ratio)
            rows = rows.with_columns(ratio.alias(axis.field), margin.alias(f"{axis.field}_margin"))
            columns.append(Column(axis.field, axis.title, ",.3f"))
            columns.append(Column(f"{axis.field}_margin", "± (95%)", ",.3f", "From the seeds"))
    sources = {it: f"average.{it.name}" for it in analysis.asked}
    sources |= {it: it.result for it in analysis.differing_costs}
    for measure, source in sources.items():
        values, title = in_round_units(measure, rows[source])
        rows = rows.with_columns(values.alias(measure.name))
        columns.append(Column(measure.name, title, ",.3r" if "byte" in measure.unit else ",.4~r"))

    usual = {it: column for it, column in _USUAL.items() if it not in analysis.asked}
    means = scopes.means({column.field: it.result for it, column in usual.items()})
    for measure, column in usual.items():
        if (not measure.is_rate or "saturated" in modes) and not scopes.is_for_paper:
            part = means.filter(mode=measure.mode(modes)).select(MENU, "design", column.field)
            rows = rows.join(part, on=[MENU, "design"], how="left", maintain_order="left")
            columns.append(column)
    values, title = in_round_units(MAPPING, rows["mapping_bytes"])
    rows = rows.with_columns(mapping_size=values)
    wear = "Standard deviation of erase counts, at equal host writes"
    columns += [
        Column("mapping_size", title, ",.3r"),
        Column("wear", f"Wear ({TIMES} baseline)", ",.2f", wear),
    ]
    caption = (
        f"Ratios are to the baseline ({analysis.baseline}), workload by workload, and then "
        f"averaged by the {scopes.results.question.average} mean. Click a heading to sort."
    )
    if len(scopes.workloads) > 1:
        caption += (
            " An objective's figure is its ratio times a mean of the baseline's, in which every "
            "workload counts alike. The other figures are plain means."
        )
    columns = [column for column in columns if column.field == "rank" or rows[column.field].count()]
    rows = rows[[MENU, *(column.field for column in columns)]]
    return Table(rows, columns, caption, [MENU], "ranking", scopes.exported)
