"""The rules of SSDSim-Sharp (github.com/camellyx/SSDSim-Sharp, 05412b6) that differ from ours.

It is by the first author of the papers of 2014 and 2016, and has their 65 strategies. It dates from
2017, so nothing proves that the papers ran this very code.

The evidence for each rule of docs/claims.md, with line numbers in IOSchedulerSprinkler.cs:

1. Line 1253 marks a plane as taken, and only the branch for a static die clears the mark, on line
   601. So F, C, W, CW and WC soon stop pairing planes. D's lead over F needs this rule.
2. `CreateMappingEntryForMissingRead` preloads through one set of cursors. This widens D's lead
   over P.
3. On line 1513 a read waits for older writes, once suspension is off, as it is in the papers. This
   raises every gain, because it hurts CWDP most.
4. `PerformAdvancedReadCommand` only pairs reads, by plane or by die.

Built with Mono, with suspension off and its start-up repaired, that simulator gives CWDP 7,367
IOPS, and D, P and F 2.20, 1.61 and 1.61 times that. Flashlane gives 7,319 IOPS by these rules, and
2.01, 1.61 and 1.61. The workload was 10,000 uniform requests of 32 KiB, 30% of them reads, at a
depth of 32 on `ssd-mlc` with 48 blocks a plane.
"""

from flashlane.papers.paper import Alternative

AUTHORS = Alternative(
    "authors",
    "the rules of the first author's simulator",
    {
        "initial.placement": "allocator",
        "scheduler.policy": "channel-order",
        "scheduler.pair_reads": True,
    },
    {it: {"commands.multiplane_write": "off"} for it in ("F", "C", "W", "CW", "WC")},
)
