"""A run's energy and power, its bit errors, and the lifetime that it projects."""

from collections.abc import Iterator, Mapping
from typing import Any

import altair as alt
import polars as pl

from flashlane import _engine
from flashlane.core.amounts import counted, format_bytes, format_energy
from flashlane.report.kit import Axis, Block, Figure, bars
from flashlane.report.kit.charts import base, colour, label_tooltip
from flashlane.report.kit.theme import (
    BLUE,
    GREEN,
    GREY,
    HEIGHT,
    INK,
    PURPLE,
    SKY,
    VERMILION,
    WIDTH,
)
from flashlane.report.run.latency import time_unit
from flashlane.report.wording import duration

# After the first, in the order of `PowerOverTime` in the sim crate.
_USES = {
    "Idle": GREY,
    "Reads": GREEN,
    "Programs": BLUE,
    "Erases": VERMILION,
    "Channels": SKY,
    "Link and commands": PURPLE,
}
_CAUSES = {"collection": "GC", "wear": "Wear levelling", "reclaim": "Reclaim and refresh"}
_LIFE = "Projected from this run's writes, if the blocks in use wear evenly"


def energy_blocks(summary: Mapping[str, Any], detail: Mapping[str, Any]) -> Iterator[Block]:
    energy = summary["energy"]
    if not energy["total_j"]:
        return
    text = f"The run took {format_energy(energy['total_j'])}"
    if energy["per_request_j"] is not None:
        text += f", which is {format_energy(energy['per_request_j'])} a request"
    if energy["mean_power_w"] is not None:
        text += f", at a mean power of {energy['mean_power_w']:.3g} W"
    yield f"{text}."
    rows = pl.DataFrame(
        {"cause": _CAUSES.get(name, name.title()), "energy": joules}
        for name, joules in energy["by_cause"].items()
        if joules
    )
    chart = bars(rows, "cause", Axis("energy", "Energy (J)"), sideways=True)
    caption = "The host's share is its reads and programs, the link and the commands."
    yield Figure("energy-by-cause", "Energy by cause", chart, rows, caption)
    if detail.get("power") and detail["power"]["watts"]:
        yield _power_figure(detail["power"], summary["device"])


def _power_figure(course: Mapping[str, Any], device: Mapping[str, Any]) -> Figure:
    keys, drives = device["power"], device["array"]["drives"]
    stretch_s, idle_w = course["stretch_s"], drives * _engine.parse_si(keys["idle"], "W")
    unit_s, unit = time_unit(stretch_s * len(course["watts"]))
    rows = pl.DataFrame(
        {"time": number * stretch_s / unit_s, "use": use, "layer": layer, "power": watts}
        for number, working_w in enumerate(course["watts"])
        for layer, (use, watts) in enumerate(zip(_USES, [idle_w, *working_w], strict=True))
    ).filter(pl.col("power").sum().over("use") > 0)
    time, power = Axis("time", f"Time ({unit})"), Axis("power", "Power (W)")
    areas = base().mark_area(interpolate="step-after")
    layers = [
        areas.encode(
            time.x(nice=False),
            power.y().stack("zero"),
            colour(rows, "use", _USES),
            order="layer:Q",
            tooltip=[label_tooltip("use"), time.tooltip(), power.tooltip()],
        )
    ]
    caption = f"Each step is the mean over {duration(stretch_s * 1e6)}."
    if keys["cap"] != "off":
        line = base().mark_rule(color=INK, strokeDash=[4, 3]).transform_aggregate(rows="count()")
        layers.append(line.encode(y=alt.datum(drives * _engine.parse_si(keys["cap"], "W"))))
        caption += " The dashed line is the cap" + (
            " of all drives together." if drives > 1 else "."
        )
    chart = alt.LayerChart(layer=layers, width=WIDTH, height=HEIGHT)
    return Figure("power-over-time", "Power over time", chart, rows, caption)


def reliability_blocks(summary: Mapping[str, Any]) -> Iterator[Block]:
    media, life = summary["media"], summary["endurance"]
    if life["tbw_bytes"] is not None:
        cycles = summary["device"]["wear"]["rated_cycles"]
        years = "" if life["years"] is None else f", or {life['years']:,.3g} years at this rate"
        yield (
            f"{_LIFE} for {cycles:,} cycles, the drive takes {format_bytes(life['tbw_bytes'])}. "
            f"That is {life['dwpd']:.3g} drive writes per day over five years{years}."
        )
    if media["reclaimed_blocks"]:
        yield f"Read reclaim and refresh moved {counted(media['reclaimed_blocks'], 'block')}."
    if media["mean_rber"] is None:
        return
    yield (
        f"The pages that were read had a mean raw bit error rate of {media['mean_rber']:.2e}. "
        f"They took {media['retries']:,} retries in all."
    )
    # With no retries allowed, a read fails without being retried.
    troubled = max(media["retried_reads"], media["failed_reads"])
    if troubled:
        counts = {
            "At once": max(summary["flash"]["reads"] - troubled, 0),
            "After retries": troubled - media["failed_reads"],
            "Not at all": media["failed_reads"],
        }
        rows = pl.DataFrame({"decoded": list(counts), "reads": list(counts.values())})
        chart = bars(rows, "decoded", Axis("reads", "Page reads", ",d"), sideways=True)
        caption = "A page that does not decode is rebuilt from parity, if the drive has any."
        yield Figure("read-retries", "How page reads decoded", chart, rows, caption)
