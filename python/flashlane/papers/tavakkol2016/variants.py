"""The variants of the 2016 paper's experiments."""

from dataclasses import replace
from itertools import permutations

from flashlane.papers.paper import TODAY, Alternative

_FREEST = ["F", *("".join(it) for n in (1, 2) for it in permutations("CWDP", n))]
_WITH_FREE_WAY = ["F", *("".join(it) for n in (1, 2, 3) for it in permutations("CDP", n))]

TODAY_LEADERS = replace(
    TODAY,
    designs=["CWDP", "DPWC", "PDWC", "CWD", "CD", "DC", "DW", "CP", "PD", "C", "W", "D", "P", "F"],
)
TODAY_FREEST = replace(TODAY, designs=["CWDP", "D", "P", "F"])
SEEDS = Alternative(
    "seeds",
    "three seeds, among CWDP and the strategies of degree 2 to 4",
    designs=["CWDP", *_FREEST],
    study={"seeds": [1, 2, 3]},
)
PLANE_LAST = Alternative(
    "plane-last",
    "the plane last in priority (CDWP), among the strategies that this changes",
    {"allocation.priority": "CDWP"},
    designs=_WITH_FREE_WAY,
    study={"modes": ["timed"]},
)
PLANE_LAST_F = Alternative(
    "plane-last-f", "the plane last in F's priority alone", {"allocation.priority": "CDWP"}, ["F"]
)
SINGLE_PLANE_READS = Alternative(
    "single-plane-reads",
    "no multi-plane reads, which never fire in SSDsim",
    {"commands.multiplane_read": False},
    designs=["CWDP", "DPWC", "PDWC", "D", "F"],
    study={"modes": ["timed"]},
)
NEW_DRIVE = Alternative(
    "new",
    "a drive that does not collect",
    {"initial.state": "reads"},
)
