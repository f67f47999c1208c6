"""The initial state in plain words."""

from collections.abc import Mapping
from typing import Any


def describe_initial_state(device: Mapping[str, Any]) -> str:
    """What was on flash when the run began."""
    state, fill = device["initial"]["state"], device["initial"]["fill"]
    part = "the whole drive" if fill == 1 else f"the first {fill * 100:g}% of the drive"
    is_zoned = device["ftl"]["kind"] == "zoned"
    if state == "empty":
        meaning = "nothing had been written"
    elif state == "reads" and is_zoned:
        meaning = "the zones that the workload reads were full, and the others empty"
    elif state == "reads":
        meaning = "the drive held only what the workload reads, laid out in that order"
    elif state == "full" or is_zoned:
        meaning = f"{part} had been written once, in order"
    else:
        meaning = f"{part} had been overwritten at random until collection was steady"
    return f"{state}: {meaning}"
