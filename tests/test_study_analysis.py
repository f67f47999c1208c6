import random
from pathlib import Path

import polars as pl
import pytest

from flashlane.study.analysis import analyse, normalise
from flashlane.study.pareto import pareto_ranks
from flashlane.study.results import StudyResults

FAILED = None


def results_of(figures, modes=("timed", "saturated"), baseline="A"):
    """From {(workload, design): [(IOPS, latency) or FAILED, for each seed]}.

    The class is the workload's first letter. The figure of the wrong mode is a decoy.
    """
    rows = [
        {
            "workload": workload,
            "mode": mode,
            "seed": seed,
            "variant": design,
            "design": design,
            "class": workload[0],
            "error": None if pair else "worn out",
            "iops": pair and float(pair[0] if mode == "saturated" else 7),
            "latency_us.all.mean": pair and float(pair[1] if mode == "timed" else 7),
            "mapping_table.bytes": pair and (400 if design == "B" else 300),
            "erase_counts.std": pair and (0.0 if workload == "r1" else 1.0 + (design == "B")),
        }
        for (workload, design), seeds in figures.items()
        for seed, pair in enumerate(seeds)
        for mode in modes
    ]
    table = pl.DataFrame(rows, schema_overrides={"error": pl.String})
    return StudyResults(Path(), "study", table, ["variant"], baseline)


FIGURES = {
    ("r1", "A"): [(100, 10)],
    ("r1", "B"): [(300, 5)],
    ("r1", "C"): [(200, 8)],
    ("r2", "A"): [(1000, 100)],
    ("r2", "B"): [(1000, 70)],
    ("r2", "C"): [(1000, 100)],
    ("w1", "A"): [(10, 50)],
    ("w1", "B"): [(20, 30)],
    ("w1", "C"): [(21, 30)],
}


def brute_force_ranks(points):
    ranks, left, rank = {}, set(range(len(points))), 0
    while left:
        front = {
            i
            for i in left
            if not any(
                points[j] != points[i]
                and all(a <= b for a, b in zip(points[j], points[i], strict=True))
                for j in left
            )
        }
        ranks |= dict.fromkeys(front, rank)
        left, rank = left - front, rank + 1
    return [ranks[i] for i in range(len(points))]


@pytest.mark.parametrize("values", [2, 5, 1000])
def test_pareto_ranks_match_brute_force(values):
    draw = random.Random(values).randrange
    for _ in range(100):
        points = [(draw(values), draw(values)) for _ in range(draw(40))]
        assert pareto_ranks(points) == brute_force_ranks(points)


def test_a_study_is_ranked_on_high_iops_and_low_response_time():
    draw = random.Random(1).randint
    figures = {("r1", f"d{n}"): [(draw(1, 12), draw(1, 12))] for n in range(65)}
    overall = analyse(results_of(figures, baseline="d0")).overall
    expected = brute_force_ranks([(-iops, time) for [(iops, time)] in figures.values()])
    assert dict(overall.select("design", "rank").rows()) == {
        f"d{n}": rank for n, rank in enumerate(expected)
    }


def test_ratios_are_taken_by_workload_and_then_averaged():
    analysis = analyse(results_of(FIGURES))
    assert analysis.by_class["r"].select("design", "iops", "response_time", "optimal").rows() == [
        ("B", 2.0, pytest.approx(0.6), True),
        ("C", 1.5, pytest.approx(0.9), True),
        ("A", 1.0, 1.0, False),
    ]
    assert analysis.by_class["w"]["design"].to_list() == ["C", "B", "A"]
    assert analysis.recommendation == (
        "B ranks first of 3 designs: against A it has 2.0 times the IOPS, 40% shorter mean "
        "response time, 33% more mapping memory and 2.0 times the spread of wear. "
        "On w workloads, C does better."
    )
    assert analysis.notes == []


def test_seeds_are_averaged_before_the_ratio():
    results = results_of({("r1", "A"): [(1, 10), (1, 30)], ("r1", "B"): [(1, 10), (1, 10)]})
    assert normalise(results, "latency_us.all.mean").select("value", "ratio").rows() == [
        (20, 1),
        (10, 0.5),
    ]


@pytest.mark.parametrize(("mode", "absent"), [("timed", "iops"), ("saturated", "response_time")])
def test_one_mode_ranks_on_its_own_criterion(mode, absent):
    analysis = analyse(results_of(FIGURES, modes=[mode]))
    assert analysis.overall.select("design", "rank").rows() == [("B", 0), ("C", 1), ("A", 2)]
    assert analysis.overall[absent].count() == 0
    assert "alone" in analysis.notes[0]


def test_a_design_gains_nothing_by_failing():
    analysis = analyse(results_of(FIGURES | {("r2", "B"): [FAILED]}))
    assert analysis.overall.select("design", "rank").rows() == [("C", 0), ("A", 1), ("B", None)]
    assert analysis.by_class["w"]["rank"].count() == 3


def test_a_failed_baseline_is_replaced():
    analysis = analyse(results_of(FIGURES | {("r2", "A"): [FAILED]}))
    assert analysis.baseline == "B"
    assert "B replaces it" in analysis.notes[1]


def test_a_workload_that_always_fails_is_left_out():
    figures = FIGURES | {("w1", design): [FAILED] for design in "ABC"}
    assert analyse(results_of(figures)).overall["iops"].to_list() == [2.0, 1.5, 1.0]


@pytest.mark.parametrize(
    ("designs", "words"),
    [
        ({"A": (1, 1)}, "one design"),
        ({"A": FAILED, "B": FAILED}, "No design finished"),
        ({"A": (1, 1), "B": FAILED}, "A is the only one"),
        ({"A": (1, 1), "B": (1, 1)}, "perform the same"),
        ({"A": (2, 1), "C": (1, 1)}, "The baseline, A, ranks first of 2 designs. Next comes C"),
        ({"A": (1, 1), "x, y": (2, 1)}, '"x, y" ranks first'),
        ({"A": (1, 1), "B": (2, 1), "C": (2, 1)}, "It ties with B."),
        ({"A": (1, 1), "B": (3, 1), "C": (2, 1)}, "For a smaller mapping table there is C"),
    ],
)
def test_the_recommendation_fits_the_study(designs, words):
    figures = {("r1", design): [pair] for design, pair in designs.items()}
    assert words in analyse(results_of(figures)).recommendation
