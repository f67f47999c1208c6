import random

import polars as pl
import pytest

from flashlane.study.analysis import Analysis
from flashlane.study.pareto import pareto_ranks
from studies import FAILED, results_of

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


@pytest.mark.parametrize("axes", [1, 2, 3])
@pytest.mark.parametrize("values", [2, 5, 1000])
def test_pareto_ranks_match_brute_force(values, axes):
    draw = random.Random(values).randrange
    for _ in range(40):
        points = [tuple(draw(values) for _ in range(axes)) for _ in range(draw(40))]
        assert pareto_ranks(points) == brute_force_ranks(points)


def test_a_study_is_ranked_on_high_iops_and_low_response_time():
    draw = random.Random(1).randint
    figures = {("r1", f"d{n}"): [(draw(1, 12), draw(1, 12))] for n in range(65)}
    overall = Analysis(results_of(figures, baseline="d0")).overall
    expected = brute_force_ranks([(-iops, time) for [(iops, time)] in figures.values()])
    assert dict(overall.select("design", "rank").rows()) == {
        f"d{n}": rank for n, rank in enumerate(expected)
    }


def test_ratios_are_taken_by_workload_and_then_averaged():
    analysis = Analysis(results_of(FIGURES))
    assert analysis.by_class["r"].select("design", "iops", "response_time", "optimal").rows() == [
        ("B", 2.0, pytest.approx(0.6), True),
        ("C", 1.5, pytest.approx(0.9), False),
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
    assert Analysis(results).overall.filter(design="B")["response_time"].item() == 0.5


@pytest.mark.parametrize(("mode", "absent"), [("timed", "iops"), ("saturated", "response_time")])
def test_one_mode_ranks_on_its_own_criterion(mode, absent):
    analysis = Analysis(results_of(FIGURES, modes=[mode]))
    assert analysis.overall.select("design", "rank").rows() == [("B", 0), ("C", 1), ("A", 2)]
    assert analysis.overall[absent].count() == 0
    assert "alone" in analysis.notes[0]


def test_a_design_gains_nothing_by_failing():
    analysis = Analysis(results_of(FIGURES | {("r2", "B"): [FAILED]}))
    assert analysis.overall.select("design", "rank").rows() == [("C", 0), ("A", 1), ("B", None)]
    assert analysis.by_class["w"]["rank"].count() == 3


def test_a_failed_baseline_is_replaced():
    analysis = Analysis(results_of(FIGURES | {("r2", "A"): [FAILED]}))
    assert analysis.baseline == "B"
    assert "B replaces it" in analysis.notes[1]


def test_a_workload_that_always_fails_is_left_out():
    figures = FIGURES | {("w1", design): [FAILED] for design in "ABC"}
    assert Analysis(results_of(figures)).overall["iops"].to_list() == [2.0, 1.5, 1.0]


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
    assert words in Analysis(results_of(figures)).recommendation


def of_design(**values):
    return pl.col("design").replace_strict(values, default=None)


def test_the_geometric_mean_and_another_baseline_are_named_when_they_disagree():
    figures = {("r1", "A"): [(10, 1)], ("r1", "B"): [(20, 1)]}
    figures |= {("r2", "A"): [(10, 1)], ("r2", "B"): [(4, 1)]}
    analysis = Analysis(results_of(figures, modes=["saturated"]))
    assert analysis.overall.select("design", "iops").row(0) == ("B", pytest.approx(1.2))
    assert [caveat.problem for caveat in analysis.caveats] == [
        "The winner depends on the baseline: with B as the baseline, A wins",
        "The winner depends on the average: by the geometric mean, A wins.",
    ]
    geometric = Analysis(results_of(figures, modes=["saturated"], average="geometric")).overall
    assert geometric.select("design", "iops").row(1) == ("B", pytest.approx(0.8**0.5))
    assert Analysis(results_of(FIGURES)).caveats == []


@pytest.mark.parametrize("is_random", [False, True])
def test_one_seed_is_doubted_only_if_something_is_random(is_random):
    analysis = Analysis(results_of(FIGURES, columns={"random": pl.lit(is_random)}))
    assert [caveat.code for caveat in analysis.caveats] == ["one-seed"] * is_random
    iops, low = analysis.overall.select("iops", "iops_low").row(0)
    assert low == (None if is_random else iops)


def test_a_design_that_arrivals_outran_is_not_ranked_on_its_latency():
    columns = {"arrivals.outran_drive": of_design(A=True, B=False, C=False)}
    analysis = Analysis(results_of(FIGURES, columns=columns))
    assert analysis.overall["excluded"].to_list()[1:] == [
        None,
        "arrivals outran it on 3 of 3 workloads",
    ]
    assert analysis.baseline == "B"
    on_iops = Analysis(results_of(FIGURES, columns=columns, objectives=["max iops"]))
    assert on_iops.overall["rank"].count() == 3


def test_an_unsettled_run_cannot_win_unmarked():
    words = "it did not reach steady state on 3 of 3 workloads"
    columns = {"steady_state.converged": of_design(A=True, B=False, C=True)}
    analysis = Analysis(results_of(FIGURES, columns=columns))
    assert analysis.overall["caveat"].to_list() == [words, None, None]
    assert f"Take care with B: {words}." in analysis.recommendation


def test_wearing_out_loses_the_rank_unless_lifetime_is_the_question():
    columns = {"lifetime.worn_out": of_design(A=True, B=True, C=False)}
    analysis = Analysis(results_of(FIGURES, columns=columns))
    assert analysis.overall["rank"].to_list() == [0, None, None] and analysis.baseline == "C"
    columns["lifetime.host_bytes_written"] = of_design(A=1, B=3, C=2)
    asked = results_of(FIGURES, columns=columns, objectives=["max lifetime.host_bytes_written"])
    assert Analysis(asked).overall["design"].to_list() == ["B", "C", "A"]


@pytest.mark.parametrize(
    ("cost", "values"),
    [("raw_flash_bytes", (9, 2)), ("capacity_bytes", (2, 9)), ("dram_bytes", (9, 2))],
)
def test_the_cheapest_of_a_tie_comes_first_though_noise_favours_the_other(cost, values):
    figures = {("r1", "A"): [(10, 5), (12, 5), (9, 5)], ("r1", "C"): [(11, 5), (9, 5), (10, 5)]}
    columns = {cost: of_design(A=values[0], C=values[1])}
    analysis = Analysis(results_of(figures, columns=columns))
    assert analysis.overall.select("design", "rank", "tied").rows() == [
        ("C", 0, True),
        ("A", 0, True),
    ]
    assert "The cheapest is C" in analysis.recommendation


@pytest.mark.parametrize("average", ["arithmetic", "geometric"])
@pytest.mark.parametrize("baseline", ["A", "B"])
def test_a_latency_of_zero_is_the_best_whoever_has_it(baseline, average):
    figures = {("r1", "A"): [(1, 0)], ("r1", "B"): [(1, 4)], ("r1", "C"): [(1, 8)]}
    figures |= {("r2", design): [(1, 0)] for design in "ABC"}
    overall = Analysis(results_of(figures, baseline=baseline, average=average)).overall
    assert overall.select("design", "rank").rows() == [("A", 0), ("B", 1), ("C", 2)]


def test_a_constraint_holds_on_every_workload_and_not_just_on_average():
    analysis = Analysis(results_of(FIGURES, constraints=["latency_us.all.mean < 80us"]))
    assert analysis.overall.select("design", "excluded").rows()[:2] == [
        ("B", None),
        ("C", "it breaks latency_us.all.mean < 80us on r2, with 100 us"),
    ]
    assert analysis.by_class["w"]["rank"].count() == 3
    none = Analysis(results_of(FIGURES, constraints=["latency_us.all.mean < 60"]))
    assert none.recommendation.startswith("No design has a rank. The nearest is B, but it breaks")


def test_an_edge_that_may_be_noise_earns_no_place_on_the_front():
    figures = {
        ("r1", "A"): [(20, 10), (20, 12), (20, 11)],
        ("r1", "B"): [(10, 11), (10, 10), (10, 11)],
    }
    assert Analysis(results_of(figures)).overall["rank"].to_list() == [0, 1]


def test_an_edge_that_may_be_noise_over_another_of_the_front_earns_none_either():
    figures = {
        ("r1", "A"): [(100, 20), (100, 20), (100, 20)],
        ("r1", "B"): [(50, 11.1), (50, 10.9), (50, 11.1)],
        ("r1", "C"): [(10, 10.9), (10, 11.1), (10, 10.9)],
    }
    overall = Analysis(results_of(figures)).overall
    assert overall.select("design", "optimal").rows() == [("A", True), ("B", True), ("C", False)]


@pytest.mark.parametrize(
    ("average", "shown", "words"),
    [("arithmetic", (1.12, 1.6), "30% shorter"), ("geometric", (1.6**0.5, 2), "37% shorter")],
)
def test_the_figures_beside_a_ratio_have_that_ratio(average, shown, words):
    # Of 1 and 4, weighted by 1 and 1/4, the mean is 1.6. Of 1 and 1.6, it is 1.12.
    figures = {("r1", "A"): [(1, 1)], ("r1", "B"): [(1, 1)]}
    figures |= {("r2", "A"): [(1, 4)], ("r2", "B"): [(1, 1.6)]}
    analysis = Analysis(results_of(figures, average=average))
    assert tuple(analysis.overall["average.latency_us.all.mean"]) == pytest.approx(shown)
    assert words in analysis.recommendation


def test_runs_too_short_for_iops_are_ranked_on_what_they_have():
    columns = {"iops": pl.lit(None, pl.Float64)}
    analysis = Analysis(results_of(FIGURES, columns=columns))
    assert analysis.overall["design"].to_list() == ["B", "C", "A"]
    assert [it.code for it in analysis.caveats] == ["objective-left-out"]
    alone = Analysis(results_of(FIGURES, modes=["saturated"], columns=columns))
    assert alone.overall["rank"].count() == 0 and "longer workload" in alone.recommendation


def test_a_constraint_that_is_met_within_the_noise_is_marked():
    figures = {("r1", "A"): [(1, 8), (1, 10), (1, 11)], ("r1", "B"): [(1, 5), (1, 5), (1, 6)]}
    overall = Analysis(results_of(figures, constraints=["latency_us.all.mean <= 10"])).overall
    assert dict(overall.select("design", "caveat").rows()) == {
        "A": "it may meet latency_us.all.mean <= 10 only by chance",
        "B": None,
    }


def test_a_tenants_result_counts_on_the_workloads_that_have_it():
    name = "tenants.db.latency_us.read.p99"
    columns = {name: pl.when(pl.col("workload") == "w1").then(of_design(A=10, B=20, C=5))}
    analysis = Analysis(results_of(FIGURES, columns=columns, objectives=[f"min {name}"]))
    assert analysis.overall.select("design", f"value.{name}", f"ratio.{name}").row(0) == (
        "C",
        5,
        0.5,
    )
    assert "50% shorter p99 read latency of db" in analysis.recommendation
    mistyped = Analysis(results_of(FIGURES, columns=columns, objectives=[f"min {name}x"]))
    assert mistyped.overall["rank"].count() == 0 and f"did you mean {name}?" in mistyped.notes[0]
