"""The readable summary of a run."""

import re

import pytest


def test_a_collection_that_the_run_ends_in_is_shown(cli):
    # A superblock of this drive holds 1.6 GB, so these writes move only a part of the first.
    writes = "synthetic:requests=5000,reads=0%,size=4KiB,gap=50us"
    printed = cli("run", writes, "--device", "nvme-tlc", "--set", "initial.state=aged").stdout
    assert re.search(r"GC +[\d,]+ pages moved from its first victim", printed)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("", "the whole drive was written once, in order (initial.state = full)"),
        ("--set initial.fill=40%", "the first 40% of the drive"),
        ("--device nvme-qlc", "the whole drive was overwritten at random"),
        ("--device zns", "only the zones that the workload reads were filled"),
    ],
)
def test_a_run_says_what_state_the_drive_was_in(cli, options, words):
    printed = cli("run", "synthetic:requests=20,reads=100%", *options.split()).stdout
    assert f"Preconditioning  {words}" in printed


def test_the_drive_is_described_with_labels_and_units(cli):
    printed = cli("run", "synthetic:requests=20", "--device", "toy").stdout
    assert "2 channels x 2 chips x 1 die x 1 plane x 12 blocks x 4 pages of 4 KiB" in printed
    # 128 and 192 pages of 4,096 bytes.
    assert "524 kB for the host, 786 kB of flash, 50.0% over-provisioning" in printed
