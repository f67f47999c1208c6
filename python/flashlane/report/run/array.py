"""What each drive of an array did."""

from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from flashlane.core.geometry import describe_array
from flashlane.report.kit import Block, Column, Table

_COLUMNS = [
    Column("drive", "Drive", "d"),
    Column("reads", "Reads", ",d"),
    Column("writes", "Writes", ",d"),
    Column("mean", "Mean (µs)", ",.1f"),
    Column("p99", "99th percentile (µs)", ",.1f"),
    Column("amplification", "Write amplification", ",.2f"),
    Column("erases", "Erases", ",d"),
    Column("busy", "Dies busy", ".1%"),
    Column("energy", "Energy (J)", ",.3~r"),
]


def array_blocks(summary: Mapping[str, Any]) -> Iterator[Block]:
    if not (array := summary["array"]):
        return
    text = f"This is {describe_array(summary['device'])}."
    if redirected := array["redirected_reads"]:
        text += f" Reads that went round a drive in GC: {redirected:,}."
    channels = summary["device"]["geometry"]["channels"]
    yield f"{text} Below, channels are numbered on from drive to drive, {channels} to each."
    drives = [_row(number, it) for number, it in enumerate(array["drives"])]
    rows = pl.DataFrame(drives, infer_schema_length=None)
    columns = [it for it in _COLUMNS if rows[it.field].null_count() < rows.height]
    caption = "A drive's requests are those that the array sent it, copies and parity included."
    yield Table(rows.select(it.field for it in columns), columns, caption)


def _row(number: int, figures: Mapping[str, Any]) -> dict[str, Any]:
    latency = figures["latency_us"]["all"]
    return {
        "drive": number,
        "reads": figures["requests"]["reads"],
        "writes": figures["requests"]["writes"],
        "mean": latency["mean"],
        "p99": latency["p99"],
        "amplification": figures["write_amplification"],
        "erases": figures["flash"]["erases"],
        "busy": figures["utilization"]["die"],
        "energy": figures["energy"]["total_j"] or None,
    }
