"""The readable summary of a run."""

import re

import pytest


def test_a_collection_that_the_run_ends_in_is_shown(cli):
    # A superblock of this drive holds 1.6 GB, so these writes move only a part of the first.
    writes = "synthetic:requests=5000,reads=0%,size=4KiB,gap=50us"
    printed = cli("run", writes, "--device", "nvme-tlc", "--set", "initial.state=aged").stdout
    assert re.search(r"Collection +[\d,]+ pages moved from its first victim", printed)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("", "full: the whole drive had been written once"),
        ("--set initial.fill=40%", "full: the first 40% of the drive"),
        ("--device nvme-qlc", "aged: the whole drive had been overwritten at random"),
        ("--device zns", "reads: the zones that the workload reads were full"),
    ],
)
def test_a_run_says_what_state_the_drive_was_in(cli, options, words):
    printed = cli("run", "synthetic:requests=20,reads=100%", *options.split()).stdout
    assert f"Initial state  {words}" in printed
