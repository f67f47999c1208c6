"""The kinds of figure that several papers have."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import altair as alt
import polars as pl

from flashlane.papers.runs import IOPS, OVERLOADED, RESPONSE, Runs, request_bytes
from flashlane.report.kit import Axis, Figure, bar_panels, lines
from flashlane.report.kit.charts import base
from flashlane.report.kit.theme import HALF_WIDTH, INK


def frame(rows: Iterable[Mapping[str, Any]]) -> pl.DataFrame:
    return pl.DataFrame(list(rows), infer_schema_length=None)


def workload_bars(
    name: str,
    title: str,
    runs: Runs,
    figures: Mapping[str, str],
    designs: Sequence[str],
    baseline: str | None = None,
    caption: str = "",
) -> Figure:
    """A panel for each of `figures`, by its title: a group for each workload, a bar a design."""
    cells: dict[tuple[str, str], dict[str, float]] = {}
    for number, figure in enumerate(figures.values()):
        for design in designs:
            found = (
                runs.ratios(figure, design, baseline) if baseline else runs.values(figure, design)
            )
            for workload, value in found.items():
                cells.setdefault((workload, design), {})[f"value_{number}"] = float(value)
    fields = {f"value_{number}": label for number, label in enumerate(figures)}
    rows = pl.DataFrame(
        [{"workload": key[0], "design": key[1], **values} for key, values in cells.items()],
        {"workload": pl.String, "design": pl.String} | dict.fromkeys(fields, pl.Float64),
    )
    axes = [
        Axis(field, f"{label} (ratio)" if baseline else label, origin=1 if baseline else None)
        for field, label in fields.items()
    ]
    chart = bar_panels(rows, "workload", [axis.fitted(rows) for axis in axes], "design")
    if baseline:
        caption = f"Ratios to {baseline}. {caption}"
    overloading = runs.where("design", *designs, baseline).where(OVERLOADED, True)
    if overloading.rows and any(it.startswith("latency_us") for it in figures.values()):
        names = ", ".join(overloading.distinct("workload"))
        caption += f" Arrivals outran some design on {names}: there, time measures a backlog."
    return Figure(name, title, chart, rows, caption.strip())


def size_curves(name: str, runs: Runs, by_authors: Runs, baseline: str) -> list[Figure]:
    """IOPS and response time against request size: a figure for each drive."""
    size = Axis("size", "Request size (KiB, log scale)", log=True)
    gain = Axis("iops", f"IOPS over {baseline}'s", zero=False)
    time = Axis("response", f"Response time over {baseline}'s", zero=False)
    figures = []
    for drive in runs.distinct("drive"):
        points = []
        for rules, group in (
            (rules, group)
            for rules, it in [("ours", runs), ("the first author's", by_authors)]
            for group in it.where("drive", drive).by("workload").values()
        ):
            iops, response = (group.means(it, baseline) for it in (IOPS, RESPONSE))
            overloaded = group.where(OVERLOADED, True).distinct("design")
            points += [
                {
                    "rules": rules,
                    "mix": group.rows[0]["class"],
                    "size": request_bytes(group.rows[0]) / 1024,
                    "strategy": design,
                    "iops": iops[design],
                    "response": response[design],
                    "overloaded": design in overloaded,
                }
                for design in iops
            ]
        rows = frame(points)
        left, right = (
            lines(rows, size, y, "strategy", points=True, width=HALF_WIDTH) for y in (gain, time)
        )
        rings = base().mark_point(size=130, color=INK, strokeWidth=1).encode(size.x(), time.y())
        shown = alt.when("datum.overloaded").then(alt.value(1)).otherwise(alt.value(0))
        right.layer.insert(1, rings.encode(opacity=shown))
        caption = (
            "A ring marks a run whose arrivals outran the drive. A size with any ring is judged on "
            "IOPS alone."
        )
        chart = alt.HConcatChart(hconcat=[left, right], spacing=32)
        title = f"{drive}: IOPS and response time by request size"
        figures.append(
            Figure(f"{name}-{drive.lower()}", title, chart, rows, caption, ["mix", "rules"])
        )
    return figures
