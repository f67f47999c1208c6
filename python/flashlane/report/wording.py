"""Numbers and settings as a report's text gives them."""

import json
from collections.abc import Mapping
from typing import Any

from flashlane.core.nested import flatten
from flashlane.report.kit import Details, Notice

TIMES = "\N{MULTIPLICATION SIGN}"


def number(value: float) -> str:
    """Some three digits, and never an exponent."""
    if abs(value) >= 100 or value == 0:
        return f"{value:,.0f}"
    return f"{value:.3g}" if abs(value) >= 0.001 else f"{value:.6f}"


def duration(microseconds: float) -> str:
    size, unit = (
        (1e6, "s") if microseconds >= 1e6 else (1e3, "ms") if microseconds >= 1e3 else (1, "µs")
    )
    return f"{number(microseconds / size)} {unit}"


def synthetic_notice(count: int, workloads: int) -> Notice:
    if count < workloads:
        which = f"{count:,} of the {workloads:,} workloads {'is' if count == 1 else 'are'}"
    else:
        which = "The workload is" if count == 1 else "The workloads are"
    return Notice(f"{which} synthetic: generated, not recorded from a real system.", "plain")


def device_details(summary: str, device: Mapping[str, Any]) -> Details:
    """Every key of a drive, as TOML."""
    lines = [f"{key} = {json.dumps(value)}" for key, value in flatten(device) if value is not None]
    return Details(summary, "\n".join(lines))
