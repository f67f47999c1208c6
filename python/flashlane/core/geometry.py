"""What the table `geometry` of a drive's keys comes to."""

import math
from collections.abc import Mapping
from typing import Any

_LEVELS = ("channels", "chips_per_channel", "dies_per_chip", "planes_per_die")


def shape(geometry: Mapping[str, Any]) -> str:
    """Channels, chips, dies and planes, as in `4 x 4 x 4 x 2`."""
    return " x ".join(str(geometry[level]) for level in _LEVELS)


def plane_count(geometry: Mapping[str, Any]) -> int:
    return math.prod(int(geometry[level]) for level in _LEVELS)
