"""The readable summary of a run."""

import re


def test_a_collection_that_the_run_ends_in_is_shown(cli):
    # A superblock of this drive holds 1.6 GB, so these writes move only a part of the first.
    writes = "synthetic:requests=5000,reads=0%,size=4KiB,gap=50us"
    printed = cli("run", writes, "--device", "nvme-tlc", "--set", "initial.state=aged").stdout
    assert re.search(r"Collection +[\d,]+ pages moved from its first victim", printed)
