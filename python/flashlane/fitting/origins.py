"""Which keys a twin's device file holds, and where each came from."""

import json
import tomllib
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from flashlane._engine import Device
from flashlane.core.device import load_device
from flashlane.core.nested import flatten
from flashlane.diagnostics import InputError
from flashlane.fitting.knobs import CHOICES, KNOBS
from flashlane.fitting.space import Space, Values

# Keys that follow from what is known of the drive.
_FROM_FACTS = [
    "ftl.kind",
    "initial.state",
    "initial.fill",
    "ftl.zoned.max_open",
    "ftl.zoned.max_active",
]


def key_origins(space: Space, values: Values, felt: set[str], powers: set[str]) -> dict[str, str]:
    """`felt` names the knobs and choices on which some fitted figure depends, and
    `powers` such keys of the table `power`.
    """
    keys, searched = space.keys(values), KNOBS | CHOICES
    fitted = {searched[name].key for name in felt} | powers
    if "spare" in felt:
        fitted.add("geometry.blocks_per_plane")
    given = {*space.given, *(key for key in _FROM_FACTS if key in keys)}
    origins = dict.fromkeys(fitted, "fitted") | dict.fromkeys(given, "given")
    return {key: origins.get(key, "undetermined") for key in _needed(space.device(values), keys)}


def _needed(drive: Device, wanted: Mapping[str, Any]) -> list[str]:
    """Leaves out defaults, so that a key which is `auto` stays so in a study of the twin."""
    # The engine puts a comment after each key that has no effect.
    lines = [it for it in drive.to_toml().splitlines() if "#" not in it]
    effective = dict(flatten(tomllib.loads("\n".join(lines))))
    kept = [*effective]
    with TemporaryDirectory(prefix="flashlane-") as folder:
        file = Path(folder, "twin.toml")
        for key in (it for it in effective if it not in wanted):
            rest = [it for it in kept if it != key]
            file.write_text("".join(f"{it} = {json.dumps(effective[it])}\n" for it in rest))
            try:
                if effective.items() <= _items(load_device(file)):
                    kept = rest
            except InputError:  # The key has no default.
                continue
    return kept


def _items(drive: Device) -> Any:
    return dict(flatten(drive.to_dict())).items()
