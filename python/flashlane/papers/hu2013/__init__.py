"""Hu et al., 2013: advanced commands, allocation, and the order of the levels of parallelism.

SSDsim leaves out some transfers, as claims.py says. With each one counted there, the slowest of the
orders S2 to S6 takes 1.06 times as long as the fastest, and not 2.1, on the first 4,000 requests of
`syn1`. That code may differ from what the authors ran.
"""

from flashlane.papers.hu2013.claims import CLAIMS, COUNTED
from flashlane.papers.hu2013.exhibits import EXHIBITS
from flashlane.papers.paper import Experiment, Paper, Reduction

PAPER = Paper(
    "hu2013",
    "Exploring and Exploiting the Multilevel Parallelism Inside SSDs for Improved Performance and "
    "Endurance",
    "Hu et al., IEEE Transactions on Computers 62(6), 2013",
    [
        Experiment(
            "commands",
            Reduction(15_000, 192, {"hu2013": {"blocks_per_plane": 256}}),
            needs=COUNTED,
            operations_per_page=5,
        ),
        Experiment("reads", Reduction(20_000, 256)),
        Experiment(
            "allocation",
            Reduction(40_000, 512, {"hu2013": {"blocks_per_plane": 128}}),
            operations_per_page=4,
        ),
        Experiment(
            "orders",
            Reduction(4000, 48, {"hu2013": {"blocks_per_plane": 64}}),
            operations_per_page=5,
        ),
        Experiment("channel", Reduction(), is_traced=False),
    ],
    CLAIMS,
    EXHIBITS,
)
