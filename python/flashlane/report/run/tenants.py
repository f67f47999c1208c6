"""What each tenant got from the drive."""

from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from flashlane.report.kit import Axis, Block, Column, Figure, Table, bars
from flashlane.report.kit.theme import BLUE, ORANGE

_CHARTED_TENANTS = 16
_STATISTICS = {"Mean": BLUE, "99th percentile": ORANGE}
_COLUMNS = [
    Column("tenant", "Tenant"),
    Column("requests", "Requests", ",d"),
    Column("iops", "IOPS", ",.0f"),
    Column("read", "Read (MB/s)", ",.1f"),
    Column("written", "Written (MB/s)", ",.1f"),
    Column("Mean", "Mean (µs)", ",.1f"),
    Column("99th percentile", "99th percentile (µs)", ",.1f"),
    Column("amplification", "Write amplification", ",.2f"),
    Column("energy", "Energy (J)", ",.3~r"),
    Column("slowdown", "Slowdown", ",.2f"),
]


def tenant_blocks(summary: Mapping[str, Any]) -> Iterator[Block]:
    if not summary["tenants"]:
        return
    tenants = summary["tenants"].items()
    rows = pl.DataFrame([_row(name, it) for name, it in tenants], infer_schema_length=None)
    columns = [it for it in _COLUMNS if rows[it.field].null_count() < rows.height]
    caption = "A tenant's latency runs from the submission of each request."
    if (fairness := summary["tenant_fairness"]) is not None:
        caption += (
            " Slowdown is its mean latency over that of a run alone. Fairness, the least slowdown"
            f" over the greatest, is {fairness:.2f}."
        )
    yield Table(rows.select(it.field for it in columns), columns, caption)

    measured = rows.drop_nulls("Mean")
    if measured.height > 1:
        charted = measured.sort("99th percentile", descending=True).head(_CHARTED_TENANTS)
        latencies = charted.unpivot(list(_STATISTICS), index="tenant", variable_name="statistic")
        latency = Axis("value", "Latency (µs)")
        chart = bars(latencies, "tenant", latency, "statistic", colours=_STATISTICS, sideways=True)
        caption = f"The {_CHARTED_TENANTS} slowest." if measured.height > _CHARTED_TENANTS else ""
        yield Figure("tenant-latency", "Latency by tenant", chart, latencies, caption)


def _row(name: str, figures: Mapping[str, Any]) -> dict[str, Any]:
    rates, latency = figures["throughput_bytes_per_s"], figures["latency_us"]["all"]
    return {
        "tenant": name,
        "requests": figures["requests"]["total"],
        "iops": figures["iops"],
        "read": rates["read"] and rates["read"] / 1e6,
        "written": rates["write"] and rates["write"] / 1e6,
        "Mean": latency["mean"],
        "99th percentile": latency["p99"],
        "amplification": figures["write_amplification"],
        "energy": figures["energy"]["total_j"] or None,
        "slowdown": figures["slowdown"],
    }
