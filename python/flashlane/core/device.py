"""Drives, from presets and files."""

import os
import warnings
from collections.abc import Mapping

from flashlane._engine import Device, presets
from flashlane.core.arguments import as_overrides, as_path
from flashlane.core.inputs import note_inputs
from flashlane.core.nested import flatten
from flashlane.diagnostics import InputError

DEFAULT_PRESET = "ssd-mlc"
_SOURCES = "a preset, a path or a Device"
_PRESETS = dict(presets())

DeviceSource = str | os.PathLike[str] | Device


def device(
    source: DeviceSource = DEFAULT_PRESET, overrides: Mapping[str, object] | None = None
) -> Device:
    """A drive from a preset, a file or another drive, with some keys changed.

    `overrides` maps keys to values as a device file has them: `{"timing.read": "50us"}`.
    """
    drive = load_device(source, overrides)
    for warning in drive.warnings:
        warnings.warn(warning, stacklevel=2)
    return drive


def load_device(source: DeviceSource, overrides: Mapping[str, object] | None = None) -> Device:
    """Loads a drive as `device` does, but leaves it to the caller to show the warnings."""
    pairs = [(key, str(value)) for key, value in flatten(as_overrides(overrides))]
    name = source.name if isinstance(source, Device) else as_path("device", source, _SOURCES)
    if name.lower() not in _PRESETS:
        note_inputs([name])
    if isinstance(source, Device):
        # A policy's class may have been defined again since, as it is in a notebook.
        return source._with(pairs) if pairs or source._plugins else source
    try:
        return Device._load(name, pairs)
    except UnicodeEncodeError as error:
        raise InputError(
            "not-utf-8", f"{error.object!a} is not valid UTF-8", "rename or retype it"
        ) from None
