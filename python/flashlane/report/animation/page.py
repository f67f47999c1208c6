"""An animation as one HTML file that needs no network."""

from collections.abc import Mapping
from importlib.resources import files
from typing import Any

import jinja2

from flashlane._engine import __version__
from flashlane.core.geometry import describe_geometry
from flashlane.report.animation.replay import Replay

_MOST_NUMBERED_SLOTS = 600
"""More would not fit on a screen with their numbers."""


def animation_page(
    recording: Mapping[str, Any], summary: Mapping[str, Any], drive_name: str, workload_name: str
) -> bytes:
    replay, device = Replay(recording, summary), summary["device"]
    stretches = [
        [*stretch[:-1], replay.command_steps.get(stretch.command, 0)]
        for stretch in sorted(replay.stretches, key=lambda it: it.start_ns)
    ]
    film = {
        "shape": vars(replay.shape),
        "tables": replay.picture.first_tables,
        "steps": replay.steps,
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
        is_dense=replay.shape.blocks * replay.shape.block_slots > _MOST_NUMBERED_SLOTS,
        film=film,
        version=__version__,
        style=_asset("page.css"),
        script=_asset("page.js"),
    )
    return text.encode(errors="replace")  # A file's name need not be valid Unicode.


def _asset(name: str) -> str:
    return files("flashlane.report.animation").joinpath(name).read_text(encoding="utf-8")
