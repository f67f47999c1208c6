"""The rules of SSDSim-Sharp (github.com/camellyx/SSDSim-Sharp, 05412b6) that differ from ours.

It is by the first author of the papers of 2014 and 2016, and has their 65 strategies. It dates from
2017, so nothing proves that the papers ran this very code. docs/claims.md cites its lines.
"""

from flashlane.papers.paper import Alternative

AUTHORS = Alternative(
    "authors",
    "the rules of the first author's simulator",
    {
        "initial.placement": "allocator",
        "scheduler.policy": "older-first",
        "scheduler.pair_reads": True,
    },
    {it: {"commands.multiplane_write": "off"} for it in ("F", "C", "W", "CW", "WC")},
)
