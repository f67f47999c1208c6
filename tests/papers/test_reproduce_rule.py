"""The rule for verdicts, at its edges."""

import pytest

from flashlane.papers import verdict as rule
from flashlane.papers.verdict import CUT, MAJORITY, RATIO

GOOD, FAIR, BAD = rule.VERDICTS


def cases(*values):
    return {f"case {number}": value for number, value in enumerate(values)}


@pytest.mark.parametrize(
    ("values", "published", "expected"),
    [
        # 3x is an effect of 2, so 2.5x to 3.5x reproduces it.
        ([2.5, 3.5], [3], GOOD),
        ([2.49], [3], FAIR),
        ([3.51], [3], FAIR),
        ([1], [3], BAD),
        ([1.75, 4.75], [2, 4], GOOD),
        ([3, 4.76], [2, 4], FAIR),
        ([3, 3, 0.9], [2, 4], FAIR),
        ([3, 0.9], [2, 4], BAD),
        ([], [3], BAD),
    ],
)
def test_the_effect_must_be_within_a_quarter(values, published, expected):
    assert rule.sized("", cases(*values), RATIO, *published).verdict == expected


def test_up_to_is_compared_with_the_largest():
    part = rule.up_to("", {"a": -0.2, "b": 0.31}, CUT, 0.4)
    assert (part.published, part.measured, part.verdict) == ("up to 40%", "31% (b)", GOOD)
    assert rule.up_to("", {"a": 0.4, "b": 0.6}, CUT, 0.4).verdict == FAIR


def test_a_majority_has_its_direction_only_above_half():
    verdicts = [rule.sized("", cases(it), MAJORITY, 0.9).verdict for it in (0.7, 0.6, 0.5)]
    assert verdicts == [GOOD, FAIR, BAD]


def test_leaders_take_the_first_places_and_equals_share_one():
    scores = {"case": {"A": 3, "B": 2, "C": 2, "D": 1}}
    assert rule.lead("", scores, ["A", "C"], lowest=False).verdict == GOOD
    assert rule.lead("", scores, ["A", "B", "D"], lowest=False).verdict == FAIR
    part = rule.lead("", scores, ["B"], lowest=True)
    assert (part.measured, part.verdict) == ("case: B is 2nd (2), D first (1)", BAD)


def test_a_series_that_is_flat_or_rises_anywhere_does_not_fall():
    series = [[3, 3, 1], [2, 2, 2], [3, 1, 2]]
    assert [rule.falls("", {"": it}, RATIO).verdict for it in series] == [GOOD, BAD, BAD]


def test_a_claim_takes_its_weakest_part():
    assert rule.weakest([GOOD, FAIR, GOOD]) == FAIR
    assert rule.weakest([rule.exact("", "72.6%", "72.5%").verdict, FAIR]) == BAD
