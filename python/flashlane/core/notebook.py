"""How drives and results look in a notebook."""

from collections.abc import Iterable, Mapping
from html import escape
from typing import Any

from flashlane._engine import Device
from flashlane.core.amounts import format_bytes
from flashlane.core.geometry import describe_array, describe_geometry
from flashlane.core.initial_state import describe_initial_state
from flashlane.core.nested import flatten

_PERCENTILES = ("mean", "p50", "p99", "max")


def device_html(device: Device) -> str:
    keys = device.to_dict()
    geometry, gc = keys["geometry"], keys["gc"]
    rows = [
        ("capacity", format_bytes(device.capacity_bytes)),
        *([("array", describe_array(keys))] if keys["array"]["drives"] > 1 else []),
        ("geometry", describe_geometry(geometry)),
        ("FTL", keys["ftl"]["kind"]),
        ("GC policy", gc["policy"]),
        ("preconditioning", describe_initial_state(keys)),
    ]
    return f"<b>{escape(device.name)}</b>{_table(rows)}{_folded('Every key', keys)}"


def result_html(summary: Mapping[str, Any], warnings: Iterable[str]) -> str:
    totals = [
        ("requests", summary["requests"]["total"]),
        ("IOPS", summary["iops"]),
        ("write amplification", summary["write_amplification"]),
        ("erases", summary["flash"]["erases"]),
        *flatten(summary.get("policy", {})),
    ]
    latencies = [
        (op, *(it[name] for name in _PERCENTILES))
        for op, it in summary["latency_us"].items()
        if it and it["mean"] is not None
    ]
    figures = {name: it for name, it in summary.items() if name != "device"}
    return "".join(
        [
            *(f"<p><b>Warning:</b> {escape(it)}</p>" for it in warnings),
            _table(totals),
            _table(latencies, ("latency (µs)", *_PERCENTILES)),
            _folded("Every figure", figures),
        ]
    )


def _folded(title: str, values: Mapping[str, Any]) -> str:
    return f"<details><summary>{title}</summary>{_table(flatten(values))}</details>"


def _table(rows: Iterable[tuple[object, ...]], headings: Iterable[str] = ()) -> str:
    head = "".join(f"<th>{it}</th>" for it in headings)
    body = "".join(
        f'<tr><th style="text-align:left">{_text(name)}</th>'
        + "".join(f'<td style="text-align:right">{_text(it)}</td>' for it in values)
        + "</tr>"
        for name, *values in rows
    )
    return f"<table><thead>{head and f'<tr>{head}</tr>'}</thead><tbody>{body}</tbody></table>"


def _text(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "-" if value is None else escape(str(value))
    return f"{value:,.0f}" if isinstance(value, int) or abs(value) >= 1000 else f"{value:.4g}"
