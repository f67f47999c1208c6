"""He et al., 2014: VBP-FAST."""

from flashlane.papers.he2014.claims import CLAIMS
from flashlane.papers.he2014.exhibits import EXHIBITS
from flashlane.papers.paper import Experiment, Paper, Reduction

PAPER = Paper(
    "he2014",
    "Improving Hybrid FTL by Fully Exploiting Internal SSD Parallelism with Virtual Blocks",
    "He et al., ACM TACO 11(4), 2014",
    [
        Experiment(
            "ftls",
            Reduction(
                30_000,
                1024,
                {"vbp2014": {"chips_per_channel": 8, "blocks_per_plane": 128}},
                span_mib=512,
            ),
            needs=["fin1"],
            operations_per_page=10,
        )
    ],
    CLAIMS,
    EXHIBITS,
)
