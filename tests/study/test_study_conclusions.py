"""Small studies that once misled. The first line of each file says what it should conclude."""

import warnings

import pytest

import flashlane
from browser import column, opened
from flashlane.study.analysis import Analysis
from flashlane.study.results import load_results

pytestmark = pytest.mark.slow


@pytest.fixture
def conclude(samples, browser, tmp_path):
    """Gives the ranking, the report's opening, and a function for the columns of its table."""

    def conclude(name):
        with warnings.catch_warnings(action="ignore"):
            flashlane.sweep(samples / f"studies/{name}.toml", tmp_path)
        with opened(browser, tmp_path / "report.html") as page:
            table = page.locator("table").first
            titles = table.locator("th").all_text_contents()
            shown = {title: column(table, title) for title in titles}
            labels = page.locator("#capacity .role-mark text").all_text_contents()
            opening = page.locator("header").text_content()
        assert not labels or set(Analysis(load_results(tmp_path)).named) <= set(labels)
        return flashlane.ranking(tmp_path), opening, shown

    return conclude


def test_the_winner_depends_on_the_baseline(conclude):
    ranking, opening, _ = conclude("baseline-flips")
    assert ranking["design"][0] == "b"
    assert "depends on the baseline: with b as the baseline, a wins" in opening


def test_capacity_is_a_cost(conclude):
    ranking, opening, shown = conclude("capacity")
    assert ranking["capacity_bytes"][-1] / ranking["capacity_bytes"][0] == pytest.approx(9, 1e-3)
    assert "89% less capacity" in opening and "holds only 13.4 MB of 121 MB" in opening
    assert shown["Capacity (MB)"] == ["13.4", "67.1", "121"]


def test_the_cheaper_of_a_tie_is_first(conclude):
    ranking, opening, _ = conclude("costlier-tie")
    assert ranking.select("buffer.size", "tied").rows() == [("1MiB", True), ("1GiB", True)]
    assert "The cheapest is buffer.size=1MiB, with the least DRAM" in opening


def test_noise_is_a_tie(conclude):
    ranking, opening, shown = conclude("noise")
    assert ranking["tied"].all() and shown["Role"] == ["tied"] * 4
    assert "All 4 ranked designs are tied" in opening and "ranks first" not in opening


def test_a_drive_that_wore_out_is_excluded(conclude):
    ranking, opening, _ = conclude("worn-out")
    assert ranking.select("design", "rank", "excluded").rows() == [
        ("wear.erase_limit=off", 0, None),
        ("wear.erase_limit=1", None, "it wore out"),
    ]
    assert "wear.erase_limit=1 has no rank, as it wore out" in opening


def test_zero_latency_is_no_failure(conclude):
    ranking, opening, _ = conclude("zero-latency")
    best = ranking.select("buffer.size", "rank", "response_time", "excluded").row(0)
    assert best == ("64MiB", 0, 0, None) and "fail" not in opening
