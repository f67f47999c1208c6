"""The figures that a user asks for."""

import json
import re
import warnings
from dataclasses import replace

import altair as alt
import polars as pl
import pytest

import flashlane
from browser import opened
from flashlane.report.kit import Notice, write_figures
from flashlane.report.kit.theme import specification
from flashlane.study.report import write_study_report
from flashlane.study.report.page import paper_page, study_page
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


@pytest.mark.slow
def test_the_command_writes_a_plot_with_its_data(cli, tmp_path):
    study = {"workloads": "synthetic:requests=50", "vary": {"geometry.channels": [1, 2]}}
    table = flashlane.sweep(study | {"seeds": [1]}, tmp_path / "out", report=False)
    cli("report", "out", "--figures", "pdf", "--plot", "duration_s vs geometry.channels")
    stem = tmp_path / "out/figures/duration-s-vs-geometry-channels"
    assert pl.read_csv(f"{stem}.csv")["y"].to_list() == table["duration_s"].to_list()
    assert sorted(stem.parent.iterdir()) == [stem.with_suffix(".csv"), stem.with_suffix(".pdf")]
    for plot, words in [("iops vs size", "choose from geometry.channels"), ("tail for x", "'x'")]:
        assert words in cli("report", "out", "--plot", plot, status=2).stderr


def test_a_relative_plot_divides_by_the_baseline_on_the_same_workload(results):
    [figure] = blocks(results, {"plot": "iops and duration_s vs design", "relative": True})[:1]
    rows = figure.rows.filter(result="iops", series="w, speed=4")
    runs = results.table.filter(workload="w, speed=4", mode="saturated")
    means = dict(runs.group_by("design").agg(pl.mean("iops")).iter_rows())
    expected = [means[design] / means[results.baseline] for design in rows["step"]]
    assert rows["y"].to_list() == pytest.approx(expected)
    assert rows.filter(step=results.baseline).select("y_low", "y_high").row(0) == (1, 1)
    assert set(figure.rows["result"]) == {"iops", "duration_s"}


@pytest.mark.parametrize("plot", [*PLOTS[:2], PLOTS[4], PLOTS[6]])
def test_a_style_gives_labels_a_log_axis_and_no_colour(results, plot, tmp_path):
    style = {"log": "xy", "grey": True, "x_label": "Across", "y_label": "Up", "name": "Mine"}
    style |= {"plot": plot, "labels": {"D": "dynamic"}}
    page = paper_page(results, [style], [])
    assert '"type": "log"' in json.dumps(specification(next(page.figures()).chart))
    svg = write_figures(page, tmp_path, "svg")[0].read_text()
    assert all(f">{it}" in svg for it in ("Up<", "dynamic"))
    assert ">Across<" in svg or plot == PLOTS[4]  # Bars on their side have no title there.
    # Text and rules keep the theme's ink, which is close to grey.
    colours = [bytes.fromhex(it) for it in re.findall(r'"#([0-9a-f]{6})"', svg)]
    assert max(max(it) - min(it) for it in colours) < 32
    assert all(it.name.startswith("mine") for it in tmp_path.iterdir())


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"gray": True}, "it takes plot, name"),
        ({"log": "z"}, '"x", "y"'),
        ({"y_label": ["a", "b"]}, "for each result"),
        ({"labels": {"D": "x", "CWDP": "x"}}, "the same"),
        ({"plot": "tail", "relative": True}, "not relative"),
    ],
)
def test_a_bad_style_is_refused(results, keys, words):
    with pytest.raises(flashlane.InputError, match=words):
        blocks(results, {"plot": PLOTS[0]} | keys)


@pytest.mark.slow
def test_figures_are_those_asked_for_or_else_the_studys_own_or_else_all(results):
    def names(study_plots, plots=(), charts=()):
        page = paper_page(replace(results, plots=study_plots), plots, charts)
        return {it.name for it in page.figures()}

    assert names(["tail"]) == {"tail"}
    assert names(["tail"], ['{ plot = "iops vs design", name = "x" }']) == {"x"}
    assert names(["tail"], charts=["pareto"]) == {"pareto"}
    assert names([]) > {"pareto", "performance"}
    with pytest.raises(flashlane.InputError, match="choose from ranking"):
        names([], charts=["paretto"])
