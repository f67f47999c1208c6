"""The figures that a user asks for."""

import warnings

import altair as alt
import polars as pl
import pytest

import flashlane
from browser import opened
from flashlane.report.kit import Notice
from flashlane.report.kit.theme import specification
from flashlane.study.report import write_study_report
from flashlane.study.report.page import study_page
from flashlane.study.results import load_results

PLOTS = [
    "iops vs buffer.size",
    "iops vs allocation.strategy by buffer.size",
    "latency_us.all.mean vs workload.speed by allocation.strategy as bars",
    "latency_us.all.p99 vs iops by design",
    "flash.programs vs design by workload in saturated as curves",
    "iops vs workload",
    "tail of writes for D, buffer.size=0B; CWDP, buffer.size=0B",
]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plots")
    study = {
        "workloads": [{"path": "synthetic:requests=2000,reads=0%,span=64MiB", "name": "w"}],
        "modes": "all",
        "seeds": [1, 2, 3],
        "vary": {
            "allocation.strategy": ["CWDP", "D"],
            "buffer.size": ["1MiB", "0B", "256KiB"],
            "workload.speed": [1, 4],
        },
    }
    with warnings.catch_warnings(action="ignore"):
        flashlane.sweep(study, folder, report=False)
    return load_results(folder)


def blocks(results, *plots):
    return next(it.blocks for it in study_page(results, plots).sections if it.title == "Plots")


def test_a_varied_load_is_plotted_unasked(results):
    titles = [figure.title for figure in blocks(results)]
    assert titles == ["Mean response time against offered load", "p99 latency against offered load"]


def test_a_point_is_the_mean_of_its_seeds_with_students_interval(results):
    rows = blocks(results, PLOTS[0])[0].rows.filter(workload="w, speed=1", series="D")
    assert rows.select("step", "place").rows() == [("1MiB", 1024), ("0B", 0), ("256KiB", 256)]
    runs = results.table.filter(workload="w, speed=1", design="D, buffer.size=1MiB")
    iops = runs.filter(mode="saturated")["iops"]
    margin = 4.303 * iops.std() / 3**0.5
    expected = (iops.mean() - margin, iops.mean(), iops.mean() + margin)
    assert margin > 0 and rows.select("y_low", "y", "y_high").row(0) == pytest.approx(
        expected, 1e-4
    )


def test_every_form_is_drawn(results, browser):
    figures = blocks(results, *PLOTS)[: len(PLOTS)]
    for figure in figures:
        alt.Root.validate(specification(figure.chart))
    assert figures[-1].rows["design"].n_unique() == 2
    with opened(browser, write_study_report(results.folder, plots=PLOTS)) as page:
        assert page.locator("section", has_text="Plots").locator("figure").count() == len(PLOTS) + 2


def test_what_does_not_apply_is_said_and_not_drawn(results):
    absent = blocks(results, "latency_us.read.p99 vs buffer.size", "tail of reads")[:2]
    assert [type(it) for it in absent] == [Notice, Notice]
    for figure in study_page(results).figures():
        assert "read" not in str(specification(figure.chart)).lower(), figure.name


def test_the_command_writes_a_plot_with_its_data(cli, tmp_path):
    study = {"workloads": "synthetic:requests=50", "vary": {"geometry.channels": [1, 2]}}
    table = flashlane.sweep(study | {"seeds": [1]}, tmp_path / "out", report=False)
    cli("report", "out", "--figures", "pdf", "--plot", "duration_s vs geometry.channels")
    stem = tmp_path / "out/figures/duration-s-vs-geometry-channels"
    assert pl.read_csv(f"{stem}.csv")["y"].to_list() == table["duration_s"].to_list()
    assert sorted(stem.parent.iterdir()) == [stem.with_suffix(".csv"), stem.with_suffix(".pdf")]
    for plot, words in [("iops vs size", "choose from geometry.channels"), ("tail for x", "'x'")]:
        assert words in cli("report", "out", "--plot", plot, status=2).stderr
