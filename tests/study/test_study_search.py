"""`[search]`. benchmarks/search.py measures how well it does on simulated drives."""

import itertools
import math

import pytest
from polars.testing import assert_frame_equal

import flashlane
from flashlane.study.search import Search

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

VARY = {
    "geometry.channels": [8, 1, 4, 2],
    "timing.read": ["20us", "50us", "0.1ms"],
    "host.queue_depth": [1, 4, 32],
    "allocation.strategy": ["CWDP", "D"],
}
STUDY = {
    "workloads": ["synthetic:requests=200,span=16MiB"],
    "modes": ["saturated"],
    "seeds": [1],
    "set": {"geometry.blocks_per_plane": 64},
    "vary": VARY,
}


def sweep(out, budget, **keys):
    return flashlane.sweep(STUDY | {"search": {"budget": budget}} | keys, out, report=False)


def test_a_tenth_of_2000_designs_comes_within_two_per_cent():
    axes = [[*range(10)], [*range(10)], [*range(5)], [*"abcd"]]

    def loss(point):
        """A bowl along a slanting valley, with a ripple. Its place depends on the named axis."""
        x, y, z, kind = point
        valley = (x - y - kind + 1) ** 2 / 40 + (x + y - 11) ** 2 / 90 + (z - 3) ** 2 / 25
        return 1 + valley + [0.12, 0.2, 0, 0.06][kind] + 0.03 * math.sin(7 * x + 3 * y + z) ** 2

    losses = [*map(loss, itertools.product(*(range(len(it)) for it in axes)))]
    good = 1.02 * min(losses)
    assert len(losses) == 2000 and sum(it <= good for it in losses) <= 3  # Chance finds 27%.
    hits = 0
    for seed in range(5):
        search, known = Search(axes, seed), {}
        while len(known) < 200 and min(known.values(), default=math.inf) > good:
            known |= {point: loss(point) for point in search.propose(known, 8)}
        hits += min(known.values()) <= good
    assert hits >= 4


def test_it_keeps_to_its_budget_and_a_larger_one_goes_on(tmp_path, cli):
    first = sweep(tmp_path / "out", 12)
    assert first["design"].n_unique() == first.height == 12
    assert first["design"][0] == "channels=4, timing.read=20us, queue_depth=32, CWDP"
    stored = {path: path.stat().st_mtime_ns for path in tmp_path.glob("out/*/v1/*.json")}
    more = sweep(tmp_path / "out", 28)
    assert_frame_equal(more.head(12), first)
    assert all(path.stat().st_mtime_ns == time for path, time in stored.items())
    study = STUDY | {"search": {"budget": 28}}
    assert_frame_equal(flashlane.sweep(study, tmp_path / "fresh", jobs=1), more)
    assert "The search ran 28 of 72 designs" in (tmp_path / "fresh/report.html").read_text()


def test_it_heeds_constraints_and_ends_when_the_space_does(tmp_path):
    question = {"constraints": ["raw_flash_bytes < 9GiB"]}
    assert sweep(tmp_path / "all", 1000, **question).height == 72
    table = sweep(tmp_path / "half", 40, **question)
    assert (table["geometry.channels"].tail(16) <= 2).mean() > 0.7
    best = [flashlane.ranking(tmp_path / name)["iops"][0] for name in ("all", "half")]
    assert best[1] > 0.98 * best[0]


def test_a_space_may_be_vast_and_hold_drives_that_cannot_work(tmp_path):
    vary = {"geometry.blocks_per_plane": [64, 2], "gc.choices": range(1, 4000)}
    vary |= {"host.queue_depth": range(1, 4000)}
    table = sweep(
        tmp_path, 10, vary=vary, set={"gc.policy": "d-choices", "geometry.blocks_per_plane": 64}
    )
    assert table["geometry.blocks_per_plane"].to_list() == [64] * 10


def test_it_spends_its_budget_where_one_design_in_two_hundred_can_run(tmp_path):
    vary = {"ftl.spare_factor": [0.2, *(it / 1e5 for it in range(1, 200))]}
    table = sweep(tmp_path, 30, vary=vary | {"host.queue_depth": range(1, 41)})
    assert table["ftl.spare_factor"].to_list() == [0.2] * 30


def test_it_finds_every_design_that_can_run_and_then_ends():
    search, known = Search([range(30)] * 2, 1, lambda it: it[0] * it[1] == 24), {}
    while points := search.propose(known, 3):
        known |= dict.fromkeys(points, 1.0)
    assert sorted(x for x, _ in known) == [1, 2, 3, 4, 6, 8, 12, 24]
