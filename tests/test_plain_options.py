"""A plain `flashlane run` is read without Click, and must be read as Click would."""

import random

import click

from flashlane.cli._option import read_plainly
from flashlane.cli._run import RUN_OPTIONS
from flashlane.cli.run import run

FLAGS = [it.flag for it in RUN_OPTIONS if it.flag != "--plugin"]
VALUES = ["", "-", "--", "7", " 1_0", "-1", "a=b=c", "a=d", "saturated", "Timed", "--json", "-h"]


def test_what_is_read_plainly_is_what_click_reads():
    rng, read = random.Random(1), 0
    for _ in range(4000):
        words = ["trace"]
        for _ in range(rng.randrange(4)):
            flag, value = rng.choice([*FLAGS, *["--set"] * 4, "--se"]), rng.choice(VALUES)
            place = rng.choice([0, len(words)])
            words[place:place] = rng.choice([[flag], [flag, value], [f"{flag}={value}"]])
        match read_plainly(RUN_OPTIONS, words):
            case [workload], values:
                read += 1
                try:
                    expected = run.make_context("run", [*words]).params
                except click.UsageError as error:
                    expected = error
                assert values | {"workload": workload} == expected, words
    assert read > 1500
