"""Why designs differ: what happened inside the flash."""

from collections.abc import Iterator, Mapping

import polars as pl

from flashlane.report.kit import Axis, Block, Column, Figure, Table, bar_panels, bars
from flashlane.report.kit.page import Chart
from flashlane.report.kit.theme import BLUE, GREY, ORANGE, SKY, VERMILION
from flashlane.report.wording import TIMES
from flashlane.study.report.scopes import MENU, ROLE_COLOURS, Scopes
from flashlane.study.wear import EQUAL_WEAR

# Each maps results to the titles of their axes.
_WAITS = {"wait_us.read": "Read wait (µs)", "wait_us.program": "Program wait (µs)"}
_FAIRNESS = {
    "fairness.read_std": "Std. dev. of reads (pages)",
    "fairness.program_std": "Std. dev. of programs (pages)",
}
_WEAR = {
    "erase_counts.std": "Std. dev. over blocks (erases)",
    "erase_counts.range": "Range over blocks (erases)",
    "erase_counts.plane_std": "Std. dev. over planes (erases)",
}
_MIX = {"plain": "Plain", "interleaved": "Interleaved", "multiplane": "Multi-plane", "both": "Both"}
_MERGES = {"switch": "Switch", "partial": "Partial", "full": "Full"}
# Results for the table that sets the best design beside the baseline, with a factor for the unit.
_CONTRASTS = {
    "wait_us.read": ("Mean wait of a read (µs)", 1),
    "wait_us.program": ("Mean wait of a program (µs)", 1),
    "fairness.read_std": ("Standard deviation of reads over planes (pages)", 1),
    "fairness.program_std": ("Standard deviation of programs over planes (pages)", 1),
    "operation_mix.program.plain": ("Programs neither interleaved nor multi-plane (%)", 100),
    "utilization.channel": ("Time that a channel is busy (%)", 100),
    "utilization.die": ("Time that a die is busy (%)", 100),
    "write_amplification": ("Write amplification (flash/host)", 1),
    "flash.erases": ("Erases (blocks)", 1),
    "merges.full": ("Full merges", 1),
}


def cause_blocks(scopes: Scopes) -> Iterator[Block]:
    yield from _contrast(scopes)
    caption = "The mean time from reaching the scheduler until the command starts."
    yield from _panels(scopes, "waiting", "Waiting times", _WAITS, caption, may_be_log=True)
    caption = "How unevenly the work falls on the planes. Zero is perfectly fair."
    yield from _panels(scopes, "fairness", "Fairness", _FAIRNESS, caption)
    yield from _operation_mix(scopes)


def upkeep_blocks(scopes: Scopes) -> Iterator[Block]:
    wear, caption = _WEAR, "Less is better: even wear makes a drive last longer."
    if EQUAL_WEAR in scopes.results.table.columns:
        wear = {EQUAL_WEAR: _WEAR["erase_counts.std"]}
        caption += " Every design is taken after the same amount of host writes."
    if figures := list(_panels(scopes, "wear", "Spread of erase counts", wear, caption)):
        yield from figures
        amplification = {"write_amplification": "Write amplification (flash/host)"}
        yield from _panels(scopes, "amplification", "Write amplification", amplification, "")
    yield from _merges(scopes)


def _contrast(scopes: Scopes) -> Iterator[Table]:
    if len(pair := scopes.leaders(2)) < 2:
        return
    means = scopes.means({source: source for source in _CONTRASTS})
    sides = [
        means.filter(design=design).unpivot(list(_CONTRASTS), index=[MENU, "mode"], value_name=side)
        for design, side in zip(pair, ["baseline", "rival"], strict=True)
    ]
    source, baseline, rival = pl.col("variable"), pl.col("baseline"), pl.col("rival")
    factor = source.replace_strict({name: factor for name, (_, factor) in _CONTRASTS.items()})
    rows = sides[0].join(sides[1], on=[MENU, "mode", "variable"], maintain_order="left")
    rows = rows.filter(baseline + rival > 0).with_columns(
        source.replace({name: title for name, (title, _) in _CONTRASTS.items()}),
        baseline * factor,
        rival * factor,
        ratio=pl.when(baseline > 0).then(rival / baseline),
    )
    columns = [
        Column("variable", "Figure"),
        Column("baseline", f"{pair[0]} (baseline)", ",.3~r"),
        Column("rival", pair[1], ",.3~r"),
        Column("ratio", f"Ratio ({TIMES} baseline)", ",.3r"),
    ]
    if not rows.is_empty():
        caption = "The baseline beside the best of the other designs."
        yield Table(rows, columns, caption, [MENU, "mode"], "contrast", scopes.exported)


def _panels(
    scopes: Scopes,
    name: str,
    title: str,
    sources: Mapping[str, str],
    caption: str,
    may_be_log: bool = False,
) -> Iterator[Figure]:
    """A bar chart for each of these results that is ever above zero."""
    fields = {source.replace(".", "_"): source for source in sources}
    rows = scopes.charted(scopes.means(fields))
    axes = [Axis(field, sources[source]) for field, source in fields.items() if rows[field].sum()]
    if axes:
        axes = [axis.fitted(rows, [MENU, "mode"]) if may_be_log else axis for axis in axes]
        chart = bar_panels(rows, "design", axes, "role", grouped=False, colours=ROLE_COLOURS)
        yield _figure(scopes, name, title, chart, rows, caption)


def _operation_mix(scopes: Scopes) -> Iterator[Figure]:
    parts = []
    for kind, label in _MIX.items():
        shares = scopes.means({op: f"operation_mix.{op}.{kind}" for op in ("read", "program")})
        parts.append(shares.drop("role").with_columns(command=pl.lit(label)))
    rows = scopes.charted(pl.concat(parts))
    axes = [
        Axis(op, f"Share of {op}s (%)", ".1%") for op in ("read", "program") if rows[op].count()
    ]
    if axes:
        colours = [GREY, SKY, ORANGE, BLUE]
        chart = bar_panels(rows, "design", axes, "command", stacked=True, colours=colours)
        caption = "The share of pages that moved in each kind of command. Plain ones work alone."
        yield _figure(scopes, "operation-mix", "Operation mix", chart, rows, caption)


def _merges(scopes: Scopes) -> Iterator[Figure]:
    means = scopes.means({label: f"merges.{kind}" for kind, label in _MERGES.items()})
    index = [MENU, "mode", "design"]
    rows = means.unpivot(list(_MERGES.values()), index=index, variable_name="merge")
    rows = scopes.charted(rows.filter(pl.col("value").sum().over("design") > 0))
    if not rows.is_empty():
        count, colours = Axis("value", "Merges (count)"), [BLUE, ORANGE, VERMILION]
        chart = bars(rows, "design", count, "merge", stacked=True, colours=colours)
        caption = (
            "A switch merge copies nothing, a partial one some pages, a full one whole blocks."
        )
        yield _figure(scopes, "merges", "Merges", chart, rows, caption)


def _figure(
    scopes: Scopes, name: str, title: str, chart: Chart, rows: pl.DataFrame, caption: str
) -> Figure:
    return Figure(name, title, chart, rows, caption, [MENU, "mode"], scopes.exported)
