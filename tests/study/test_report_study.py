import csv
import re
import warnings
from itertools import pairwise

import altair as alt
import pytest

import flashlane
from browser import choose, column, opened, tooltip
from flashlane.report.kit.theme import specification
from flashlane.study.analysis import Analysis
from flashlane.study.report.page import study_page
from flashlane.study.results import load_results

TINY = {"geometry.blocks_per_plane": 16, "geometry.pages_per_block": 4, "ftl.spare_factor": 0.35}
WRITES = "synthetic:requests=1500,reads=30%,size=16KiB,gap=2ms"
READS = "synthetic:requests=300,reads=100%,size=64KiB,gap=1ms"
SCRIPT = "<script>alert(1)</script>"
IOPS = "IOPS (\N{MULTIPLICATION SIGN} baseline)"


def sweep(folder, **study):
    with warnings.catch_warnings(action="ignore"):
        return flashlane.sweep({"set": TINY, "workloads": [WRITES], "seeds": [1]} | study, folder)


@pytest.fixture(scope="module")
def strategies(tmp_path_factory):
    """All 65 strategies on an aged drive: the folder and the table."""
    folder = tmp_path_factory.mktemp("strategies")
    return folder, sweep(
        folder,
        set=TINY | {"initial.state": "aged"},
        workloads=[{"path": WRITES, "name": SCRIPT}, {"path": READS, "name": "=1+1"}],
        modes=["timed", "saturated"],
        vary={"allocation.strategy": "all"},
    )


@pytest.fixture(scope="module")
def page(browser, strategies):
    with opened(browser, strategies[0] / "report.html") as drawn:
        yield drawn


def charts(page):
    return [chart.get_attribute("id") for chart in page.locator("figure.chart").all()]


def test_it_opens_with_the_recommendation_and_has_the_charts_that_have_data(page):
    best = column(page.locator("table").first, "Design")[0]
    assert page.locator(".lead").text_content().startswith(f"{best} ranks first of 65 designs")
    assert " ".join(charts(page)) == (
        "pareto performance mapping-table wear-trade-off waiting fairness operation-mix "
        "latency-cdf wear amplification"
    )


def test_every_axis_has_a_unit_and_every_strategy_a_label_of_its_own(page):
    for title in page.locator(".role-axis-title text").all_text_contents():
        assert title == "Design" or re.search(r"\(.+\)$", title), title
    names = page.locator("#fairness .role-axis-label").first.locator("text")
    boxes = names.evaluate_all("all => all.map(it => it.getBoundingClientRect().toJSON())")
    assert len(boxes) == 65
    assert page.locator("#fairness .role-mark path").first.bounding_box()["width"] > 8
    assert min(box["width"] for box in boxes) >= 11
    assert all(b["x"] - a["x"] >= 12 for a, b in pairwise(boxes))


def test_the_bars_are_the_tables_ratios_and_named_points_have_labels(page, strategies):
    analysis = Analysis(load_results(strategies[0]))
    designs = (
        page.locator("#performance .role-axis-label").first.locator("text").all_text_contents()
    )
    iops, times = (
        it.locator("path").evaluate_all("all => all.map(it => it.getBBox().height)")
        for it in page.locator("#performance .mark-rect.role-mark").all()
    )
    for design in analysis.overall.iter_rows(named=True):
        own, usual = designs.index(design["design"]), designs.index("CWDP")
        assert iops[own] / iops[usual] == pytest.approx(design["iops"], rel=0.01)
        assert times[own] / times[usual] == pytest.approx(design["response_time"], rel=0.01)
    for chart in ("pareto", "mapping-table", "wear-trade-off"):
        labels = page.locator(f"#{chart} .role-mark text").all_text_contents()
        assert set(analysis.named) <= {label.split(" +")[0] for label in labels}


def test_the_table_sorts(page):
    table = page.locator("table").first
    for descending in (False, True):
        table.locator("th", has_text=IOPS).click()
        ratios = [float(text) for text in column(table, IOPS)]
        assert len(set(ratios)) > 10
        assert ratios == sorted(ratios, reverse=descending)


def test_a_workloads_figures_are_those_of_its_runs(page, strategies):
    def result(name, design, mode):
        return strategies[1].filter(workload=SCRIPT, design=design, mode=mode)[name].item()

    choose(page, "workloads", f"{SCRIPT} (synthetic)")
    table = page.locator("table").first
    ratios = dict(zip(column(table, "Design"), column(table, IOPS), strict=True))
    expected = result("iops", "D", "saturated") / result("iops", "CWDP", "saturated")
    assert float(ratios["D"]) == pytest.approx(expected, abs=0.0006)

    choose(page, "mode", "saturated")
    shown = tooltip(page, page.locator("#fairness .role-mark path").first)
    spread = result("fairness.read_std", shown["Design"], "saturated")
    assert float(shown["Std. dev. of reads (pages)"]) == pytest.approx(spread, rel=1e-3)


def test_names_stay_text_in_the_page_and_the_csv(page, strategies):
    assert column(page.locator("main table").last, "Workload") == [SCRIPT, "=1+1"]
    with open(strategies[0] / "results.csv", newline="") as file:
        assert {row["workload"] for row in csv.DictReader(file)} == {SCRIPT, "'=1+1"}


@pytest.mark.slow
def test_the_specifications_are_valid_vega_lite(strategies):
    for figure in study_page(load_results(strategies[0])).figures():
        alt.Root.validate(specification(figure.chart))


def test_merges_steady_state_and_failures_are_shown(browser, tmp_path):
    variants = {
        "constructor": {},
        SCRIPT: {"ftl.kind": "fast"},
        "too small": {"geometry.channels": 1},
    }
    workload = {"path": f"{WRITES},span=20MiB", "out_of_range": "error"}
    table = sweep(tmp_path, variants=variants, workloads=[workload], steady_state=True)
    [reason] = table["error"].drop_nulls().unique()
    with opened(browser, tmp_path / "report.html") as drawn:
        assert {"merges", "steady-state"} <= set(charts(drawn))
        assert "runs failed" in drawn.locator("header").text_content()
        assert column(drawn.locator("section", has_text="Failed runs").last, "Reason") == [reason]
        assert column(drawn.locator("table").first, "Role")[-1] == "not ranked"


@pytest.mark.parametrize(
    "study",
    [
        {"modes": ["saturated"]},
        {
            "workloads": [READS],
            "modes": ["timed"],
            "seeds": [1, 2],
            "vary": {"host.queue_depth": [64, 128]},
        },
    ],
    ids=["one design", "equal designs"],
)
def test_plain_studies_have_a_report(browser, tmp_path, study):
    sweep(tmp_path, **study)
    with opened(browser, tmp_path / "report.html") as drawn:
        assert "latency-cdf" in charts(drawn) and "pareto" not in charts(drawn)


@pytest.mark.slow
def test_the_command_redraws_and_writes_figures(cli, tmp_path):
    trace = tmp_path / "trace.csv"
    trace.write_text("arrival_ns,op,offset,size\n0,write,0,65536\n1000,read,0,8192\n")
    sweep(tmp_path / "out", workloads=[trace], modes=["timed"], vary={"geometry.channels": [2, 4]})
    report = tmp_path / "out/report.html"
    first = report.read_bytes()
    report.unlink()
    trace.unlink()
    cli("report", "out", "--figures", "svg")
    assert report.read_bytes() == first
    assert b"is synthetic" not in first
    assert "Program wait (µs" in (tmp_path / "out/figures/waiting.svg").read_text("utf-8")
    assert "holds no sweep" in cli("report", ".", status=2).stderr
