"""How often the ranking is wrong, on results whose truth is known. `pytest -s` prints the rates."""

import numpy as np
import pytest

from flashlane.study.analysis import Analysis
from flashlane.study.statistics import estimate, half_widths, tied_with
from studies import results_of

STUDIES = 300


def draw(random, truths, seeds, noise, workloads=2):
    """By design, workload and seed. A seed moves all designs by 10%, and each also by `noise`."""
    levels = np.geomspace(1, 100, workloads)[:, None] * random.lognormal(0, 0.1, (workloads, seeds))
    own = random.lognormal(0, np.reshape(noise, (-1, 1, 1)), (len(truths), workloads, seeds))
    return np.reshape(truths, (-1, 1, 1)) * levels * own


def ties(truths, seeds, noise, workloads=1):
    """The tie at the top, in each of many studies of two objectives. Only the first has a gap."""
    random = np.random.default_rng(seeds * len(truths))
    for _ in range(STUDIES):
        samples = [draw(random, it, seeds, noise, workloads) for it in (truths, [1] * len(truths))]
        found = [estimate(it, it[-1], "arithmetic") for it in samples]
        yield tied_with(int((found[0].ratios * found[1].ratios).argmin()), found)


@pytest.mark.slow
@pytest.mark.parametrize("seeds", [2, 3, 5, 10])
@pytest.mark.parametrize("designs", [2, 4, 65])
@pytest.mark.parametrize("noise", ["equal", "unequal", "one noisy design"])
def test_equal_designs_seldom_have_a_winner(designs, seeds, noise):
    spreads = {
        "equal": 0.03,
        "unequal": np.geomspace(0.1, 0.003, designs),
        "one noisy design": [0.1] + [0.001] * (designs - 1),
    }
    rate = np.mean([tied.sum() == 1 for tied in ties([1] * designs, seeds, spreads[noise])])
    print(f"false winners, {designs} designs, {seeds} seeds, {noise}: {rate:.1%}")
    assert rate <= 0.04


@pytest.mark.parametrize(
    ("designs", "seeds", "least"), [(2, 5, 0.9), (4, 5, 0.7), (4, 10, 0.99), (65, 10, 0.99)]
)
def test_a_gap_of_five_per_cent_is_found_through_noise_of_one(designs, seeds, least):
    found = ties([0.95] + [1] * (designs - 1), seeds, 0.01)
    rate = np.mean([tied[0] and tied.sum() == 1 for tied in found])
    print(f"gaps found, {designs} designs, {seeds} seeds: {rate:.1%}")
    assert rate >= least


@pytest.mark.parametrize("average", ["arithmetic", "geometric"])
@pytest.mark.parametrize("seeds", [2, 5])
def test_an_interval_holds_the_truth_nineteen_times_in_twenty(average, seeds):
    random, hits = np.random.default_rng(1), []
    for _ in range(2000):
        values = draw(random, [1, 1.5], seeds, 0.03)
        found = estimate(values, values[0], average)
        hits.append(abs(found.ratios[1] - 1.5) <= half_widths(found.deviations)[1])
    assert 0.935 <= np.mean(hits) <= 0.965


@pytest.mark.parametrize(("gap", "is_tied"), [(2.0, True), (2.1, False)])
def test_a_tie_ends_at_students_critical_value(gap, is_tied):
    # These differences have a deviation of 1, and t(4) at 1% is 4.604: 4.604 / 5**0.5 is 2.059.
    values = np.array([[[100.0] * 5], [100 + gap + np.array([-1, -1, 0, 1, 1])]])
    assert tied_with(0, [estimate(values, values[0], "arithmetic")])[1] == is_tied


def test_an_interval_is_students_on_the_paired_differences():
    # B less 1.1 times A is -1, 0, 1: a deviation of 1, over A's mean of 200. t(2) is 4.303.
    figures = {("r1", "A"): [(100, 1), (200, 1), (300, 1)]}
    figures[("r1", "B")] = [(109, 1), (220, 1), (331, 1)]
    best = Analysis(results_of(figures)).overall.filter(design="B")
    margin = 4.303 / 200 / 3**0.5
    expected = (1.1 - margin, 1.1, 1.1 + margin)
    assert best.select("iops_low", "iops", "iops_high").row(0) == pytest.approx(expected, abs=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(("gain", "least", "most"), [(1, 0, 5), (1.05, 45, 50)])
def test_the_recommendation_names_a_winner_as_often(gain, least, most):
    random, named = np.random.default_rng(1), 0
    for _ in range(50):
        iops, times = (draw(random, it, 5, 0.01) for it in ([1, 1, 1, gain], [1] * 4))
        figures = {
            (workload, design): [*zip(iops[d, w], times[d, w], strict=True)]
            for w, workload in enumerate(["r1", "r2"])
            for d, design in enumerate("ABCD")
        }
        named += "ranks first" in Analysis(results_of(figures)).recommendation
    assert least <= named <= most
