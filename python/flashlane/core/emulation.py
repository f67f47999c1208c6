"""A result's `emulation`, in words."""

from collections.abc import Mapping
from typing import Any


def describe_emulation(emulation: Mapping[str, Any]) -> str:
    """Follows the word "served"."""
    if emulation["clock"] == "none":
        return "without a clock"
    slowdown = emulation["slowdown"]
    pace = "in real time" if slowdown == 1 else f"{slowdown:g} times slower than real time"
    if emulation["late_share"] is None:
        return pace
    share, mean_us = emulation["late_share"], emulation["mean_lateness_us"]
    return f"{pace}: {share:.1%} of the replies were late, mean lateness {mean_us:,.1f} us"
