"""Causes, intervals and channel sharing, on cases that can be worked by hand."""

import polars as pl
import pytest

import flashlane
from flashlane.papers.causes import find_cause
from flashlane.papers.contests import Contest, lead
from flashlane.papers.hu2013.channel_sharing import count_shared_pages
from flashlane.papers.paper import Alternative
from flashlane.papers.runs import IOPS, Runs
from flashlane.papers.verdict import VERDICTS, Part

GOOD, FAIR, BAD = VERDICTS
SUSPECTS = [Alternative("a", "change A"), Alternative("b", "change B")]


def parts(*verdicts):
    return [Part(f"part {number}", "", "", it) for number, it in enumerate(verdicts)]


@pytest.mark.parametrize(
    ("a", "b", "status", "variants", "words"),
    [
        ((FAIR, GOOD, GOOD), (GOOD, BAD, GOOD), "shown", ["a"], "appears with change A."),
        ((BAD, BAD, GOOD), (GOOD, BAD, GOOD), "partly-shown", ["b"], '"part 1" the cause is unk'),
        # A variant that loses a part which held has not brought the claim back.
        ((GOOD, GOOD, BAD), (BAD, BAD, GOOD), "partly-shown", ["a"], "No variant brings back"),
        ((BAD, BAD, GOOD), (BAD, BAD, GOOD), "unknown", [], "change A, nor with change B"),
    ],
)
def test_a_cause_is_shown_only_by_a_variant_that_has_the_claim(a, b, status, variants, words):
    cause = find_cause(parts(BAD, BAD, GOOD), SUSPECTS, {"a": parts(*a), "b": parts(*b)})
    assert (cause.status, cause.variants) == (status, variants)
    assert words in cause.text


def test_only_a_miss_has_a_cause_and_it_may_be_undecidable_or_untested():
    assert find_cause(parts(FAIR, GOOD), [], {}, "Cannot say.") is None
    assert find_cause(parts(BAD), [], {}, "Cannot say.").status == "undecidable"
    assert find_cause(parts(BAD), SUSPECTS[:1], {"a": parts(FAIR)}, "Cannot say.").status == "shown"
    assert "no variant tests one" in find_cause(parts(BAD), [], {}).text


def runs(**iops):
    return Runs(
        [
            {"design": design, "workload": "w", "mode": "saturated", "seed": seed, IOPS: value}
            for design, values in iops.items()
            for seed, value in enumerate(values)
        ]
    )


def test_a_leader_is_judged_on_the_mean_and_has_students_interval_against_the_best_rival():
    field = runs(base=[50, 50, 50], rival=[100, 100, 100], leader=[99, 102, 105])
    part = lead("", {"case": Contest(field, IOPS, "base")}, ["leader"], lowest=False)
    [margin] = part.margins
    assert (part.verdict, margin.rival) == (GOOD, "rival")
    half = 4.303 * 0.03 / 3**0.5
    assert (margin.low, margin.high) == pytest.approx((1.02 - half, 1.02 + half), abs=1e-4)


def test_noise_that_two_designs_share_cancels_and_one_seed_has_no_interval():
    field = runs(rival=[100, 200, 300], leader=[101, 202, 303])
    [margin] = Contest(field, IOPS).margin("", "leader", "rival")
    assert (margin.low, margin.high) == pytest.approx((1.01, 1.01))
    assert Contest(field.first_seed(), IOPS).margin("", "leader", "rival") == []


@pytest.mark.parametrize(("strategy", "shared"), [("CWDP", 0 + 2), ("WDPC", 2 + 5)])
def test_pages_of_a_read_that_share_a_channel(strategy, shared):
    """Reads of 3 and 6 pages, on four channels. WDPC keeps 16 pages in a row in one channel."""
    requests = pl.DataFrame(
        {
            "arrival_ns": [0, 1000, 2000],
            "op": ["read", "write", "read"],
            "offset": [0, 1 << 20, 8192],
            "size": [3 * 2048, 8 * 2048, 6 * 2048],
        }
    )
    drive = flashlane.device("hu2013", {"allocation.strategy": strategy})
    assert count_shared_pages(drive, requests, seed=1) == shared
