"""The preconditioning in plain words."""

from collections.abc import Mapping
from typing import Any


def has_host_layer(device: Mapping[str, Any]) -> bool:
    """Whether a host layer hides the drive's zones. Older results lack the key."""
    return bool(device["ftl"]["kind"] == "zoned" and device["ftl"]["zoned"].get("host_layer"))


def describe_initial_state(device: Mapping[str, Any]) -> str:
    """What was done to the drive before the run."""
    state, fill = device["initial"]["state"], device["initial"]["fill"]
    part = "the whole drive" if fill == 1 else f"the first {fill * 100:g}% of the drive"
    is_zoned = device["ftl"]["kind"] == "zoned" and not has_host_layer(device)
    if state == "empty":
        meaning = "none, so every block was erased"
    elif state == "reads" and is_zoned:
        meaning = "only the zones that the workload reads were filled"
    elif state == "reads":
        meaning = "only the data that the workload reads was written"
    elif state == "full" or is_zoned:
        meaning = f"{part} was written once, in order"
    else:
        meaning = f"{part} was overwritten at random until GC was steady"
    return f"{meaning} (initial.state = {state})"
