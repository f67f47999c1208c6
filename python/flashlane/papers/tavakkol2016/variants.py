"""The variants of the 2016 paper's experiments."""

from dataclasses import replace
from itertools import permutations

from flashlane.papers.authors import AUTHORS
from flashlane.papers.paper import EXCERPTS, TODAY, Alternative

FREEST = ["CWDP", "D", "P", "F"]
_DEGREE_3 = [*FREEST, "C", "W"]
_LEADERS = [*_DEGREE_3, "DPWC", "PDWC", "PDC", "CD", "PD"]
_DYNAMIC = ["F", *("".join(it) for n in (1, 2, 3) for it in permutations("CWDP", n))]

TODAY_LEADERS = replace(TODAY, designs=_LEADERS)
TODAY_FREEST = replace(TODAY, designs=FREEST)
EXCERPT_LEADERS = replace(EXCERPTS, designs=_LEADERS)
EXCERPT_FREEST = replace(EXCERPTS, designs=FREEST)
SEEDS = Alternative(
    "seeds",
    "three seeds, among CWDP and the strategies of degree 3 and 4",
    designs=_DEGREE_3,
    study={"seeds": [1, 2, 3]},
)
# A few thousand requests leave each plane so few operations that chance decides their deviation.
LONGER = Alternative(
    "longer",
    "runs of 20,000 requests, among CWDP and nine of the fairest strategies",
    designs=[*_DEGREE_3, "CW", "WC", "CD", "DC"],
    study={"modes": ["timed"]},
    reduction={"requests": 20_000, "volume_mib": 960},
)
AUTHORS_ON_EXCERPTS = replace(
    AUTHORS,
    name="authors-excerpts",
    title=f"{AUTHORS.title}, on real excerpts",
    designs=_DYNAMIC,
    study={"modes": ["timed"]},
    on_excerpts=True,
)
# The paper states no queue depth. We take 32 on MLC, the most that SATA allows, and 256 on SLC.
DEPTH = Alternative(
    "depth-100",
    "a queue depth of 100, the default of the first author's simulator",
    {"host.queue_depth": 100},
    designs=FREEST,
    study={"modes": ["saturated"]},
)
AUTHORS_AT_DEPTH = replace(
    AUTHORS,
    name="authors-depth-100",
    title=f"{AUTHORS.title} and its queue depth of 100",
    keys={**AUTHORS.keys, **DEPTH.keys},
    study={"modes": ["saturated"], "seeds": [1]},
)
# Section 3 also says that "the first 1 - Sf fraction of plane blocks will be written".
FULL_DRIVE = Alternative(
    "full", "a drive that starts full", {"initial.state": "full"}, designs=FREEST
)


def on_exchange(*variants: Alternative) -> list[Alternative]:
    """For the replays that time every round, which are dear."""
    return [replace(it, reduction={"workloads": ["exch"]}) for it in variants]
