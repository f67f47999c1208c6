"""An animation as one HTML file that needs no network."""

from collections.abc import Mapping
from importlib.resources import files
from typing import Any

import jinja2

from flashlane._engine import __version__
from flashlane.core.geometry import describe_geometry
from flashlane.core.initial_state import describe_initial_state
from flashlane.report.animation.replay import Replay


def animation_page(
    recording: Mapping[str, Any], device: Mapping[str, Any], drive_name: str, workload_name: str
) -> bytes:
    replay = Replay(recording, device)
    opening = (
        f"Preconditioning: {describe_initial_state(device)}. "
        "Press Play, or go forward one step at a time."
    )
    stretches = [
        [*stretch[:-1], replay.command_steps.get(stretch.command, 0)]
        for stretch in sorted(replay.stretches, key=lambda it: it.start_ns)
    ]
    film = {
        "shape": vars(replay.shape),
        "tables": replay.picture.first_tables,
        "steps": [{"time_ns": 0, "kind": "start", "text": opening}, *replay.steps],
        "stretches": stretches,
        "requests": [{"number": it + 1, **replay.requests[it]} for it in sorted(replay.requests)],
    }
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    text = environment.from_string(_asset("page.html")).render(
        drive=drive_name,
        workload=workload_name,
        geometry=describe_geometry(device["geometry"]),
        ftl=device["ftl"]["kind"],
        shape=replay.shape,
        has_map_pages=len(replay.picture.map) > replay.shape.logical_pages,
        has_bad_blocks="bad" in replay.picture.marks,
        film=film,
        version=__version__,
        style=_asset("page.css"),
        script=_asset("page.js"),
    )
    return text.encode(errors="replace")  # A file's name need not be valid Unicode.


def _asset(name: str) -> str:
    return files("flashlane.report.animation").joinpath(name).read_text(encoding="utf-8")
