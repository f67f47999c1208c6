"""Every experiment at a tiny scale, from the shipped study files to the reports."""

import json
import re
import shutil
import tomllib
from importlib.resources import files
from pathlib import Path

import pytest
from click.testing import CliRunner

from browser import opened
from flashlane.cli import cli as command_line
from flashlane.papers import NAMES
from flashlane.papers.cost import core_seconds
from flashlane.papers.paper import Reduction, load_paper
from flashlane.papers.reproducing import reproduce
from flashlane.papers.runs import IOPS, RESPONSE, Runs, stored
from flashlane.papers.studies import FULL, QUICK, SCALES, Scale, plans
from flashlane.papers.traces import find_excerpts, find_traces
from flashlane.papers.verdict import VERDICTS, weakest
from flashlane.study.spec import read_study
from samples import STORED, fields

pytestmark = pytest.mark.slow

IDS = [
    f"{it}{n + 1}" for it, count in zip("TSHV", (17, 3, 12, 5), strict=True) for n in range(count)
]


def small(blocks, pages):
    keys = {"chips_per_channel": 2, "blocks_per_plane": blocks, "pages_per_block": pages}
    return {"ssd-mlc": keys, "ssd-slc": keys | {"channels": 2}}


SIZES = ["r30-512B", "r30-64KiB", "r70-512B", "r70-64KiB"]
HU = {"hu2013": {"blocks_per_plane": 32, "pages_per_block": 16}}
HE = {"vbp2014": {"chips_per_channel": 1, "blocks_per_plane": 128, "pages_per_block": 16}}
TLC = {"nvme-tlc": {"chips_per_channel": 1, "blocks_per_plane": 64, "pages_per_block": 12}}
TINY = {
    "strategies": Reduction(200, 8, small(32, 16), workloads=["msn-b", "postm", "fin1", "web-0"]),
    "steady": Reduction(1000, 16, small(32, 4), 16, ["msn-b", "exch"], 2),
    "replay": Reduction(1000, 16, small(32, 4), 16, ["exch", "prn-0"], 2),
    "micro": Reduction(200, 4, small(32, 4), None, SIZES, 2, True, 3),
    "averages": Reduction(200, 4, small(32, 4), None, ["r30-8KiB", "r70-8KiB"], 2, True, 3),
    "tlc": Reduction(300, 8, TLC, workloads=["exch"]),
    "order": Reduction(100, None, small(32, 16), workloads=["r30-32KiB"]),
    "sizes": Reduction(200, None, small(32, 16), workloads=SIZES),
    "commands": Reduction(500, None, HU, workloads=["dev", "ex", "msn"]),
    "reads": Reduction(500, None, HU, workloads=["fin1", "web"]),
    "allocation": Reduction(500, None, HU, workloads=["ex", "fin1"]),
    "orders": Reduction(300, None, HU, workloads=["msn", "syn1"]),
    "channel": Reduction(),
    "ftls": Reduction(1000, 16, HE, span_mib=2),
}
SCALE = Scale("tiny", lambda experiment: TINY[experiment.name])


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reproduced")
    reproduce(NAMES, folder, SCALE, note=lambda _: None)
    return folder


def claims(folder):
    return {claim["id"]: claim for claim in json.loads((folder / "claims.json").read_text())}


def test_every_claim_is_measured_and_judged(out):
    found = claims(out)
    assert list(found) == IDS
    for claim in found.values():
        assert claim["published"] and claim["measured"] and claim["inputs"]
        assert claim["verdict"] in {part["verdict"] for part in claim["parts"]}
    assert "synthetic substitutes (dev, ex, msn)" in found["H1"]["inputs"]
    assert "the first 500 requests" in found["H1"]["inputs"]
    beside = [name for name, claim in found.items() if "authors" in claim["alternatives"]]
    assert beside == [it for it in IDS if it[0] in "TS" and it != "T1"]


@pytest.mark.parametrize("release", ["v1", "v2"])
def test_no_field_of_a_stored_claims_file_is_lost(out, release):
    sample = claims(STORED / release)
    assert {claim["schema"] for claim in [*sample.values(), *claims(out).values()]} == {1}
    assert fields([*sample.values()]) <= fields([*claims(out).values()])


def test_every_miss_and_nothing_else_has_a_cause(out):
    for claim in claims(out).values():
        assert (claim["cause"] is not None) == (claim["verdict"] == "not-reproduced")
        if claim["cause"] and claim["cause"]["status"] == "shown":
            verdicts = [claim["alternatives"][it]["verdict"] for it in claim["cause"]["variants"]]
            assert verdicts and "not-reproduced" not in verdicts


def test_close_orders_have_intervals_from_three_seeds(out):
    found = claims(out)
    judged = [found[it] for it in ("T14", "T16", "T17", "S1", "S2", "S3", "H9", "H10")]
    for claim in judged + [found[it]["alternatives"]["seeds"] for it in ("T2", "T4", "T10")]:
        margins = [it for part in claim["parts"] for it in part["margins"]]
        assert "the mean of 3 seeds" in claim["inputs"]
        assert any(it["low"] < it["ratio"] < it["high"] for it in margins)


def test_the_tlc_rivals_have_equal_flash_and_spare(out):
    page, superblock = (
        Runs.load(out / "tavakkol2016" / it).rows[0] for it in ("tlc", "tlc-superblock")
    )
    assert page["raw_flash_bytes"] == superblock["raw_flash_bytes"]
    assert page["capacity_bytes"] == pytest.approx(superblock["capacity_bytes"], rel=1e-4)
    kinds = [stored(it)["summary"]["device"]["ftl"]["kind"] for it in (page, superblock)]
    assert kinds == ["page", "superblock"]


def test_wear_is_judged_on_replays_that_time_every_round(out):
    replayed, forwarded = (Runs.load(out / "tavakkol2016" / it).rows for it in ("replay", "steady"))
    assert all(it["steady_state.timed_rounds"] == it["steady_state.rounds"] for it in replayed)
    # Fast-forward times the first round and the last six, so only longer replays skip any.
    longer = [it for it in forwarded if it["steady_state.rounds"] > 7]
    assert longer
    assert all(it["steady_state.timed_rounds"] < it["steady_state.rounds"] for it in longer)
    assert ["fast-forwarded" in claims(out)[it]["inputs"] for it in ("T11", "T13")] == [True, False]


def test_the_readme_counts_the_verdicts_in_the_docs():
    root = Path(__file__).parents[2]
    verdicts = (root / "docs/claims.md").read_text().partition("\n## Verdicts")[2].split("\n## ")[0]
    # Each verdict has a heading, and a row or an item starts with its claims.
    listed = [
        ", ".join(re.findall(r"^[-|] ([TSHV]\d[\w, ]*?)(?::| \|)", it, re.MULTILINE)).split(", ")
        for it in verdicts.split("\n### ")[1:]
    ]
    assert sorted(claim for claims in listed for claim in claims) == sorted(IDS)
    good, fair, bad = map(len, listed)
    readme = " ".join((root / "README.md").read_text().split())
    assert re.search(
        rf"\b{good} of their {len(IDS)} .*? {fair} hold in direction only, and {bad} ", readme
    )


def test_figures_that_no_scale_changes_are_reproduced(out):
    for name in ("T1", "H11"):
        assert (claims(out)[name]["verdict"], claims(out)[name]["scale"]) == ("reproduced", "full")


def test_a_study_as_written_gives_the_same_table_by_itself(out, tmp_path, cli):
    cli("sweep", out / "hu2013/reads.toml", "--out", "again", "--no-report")
    again, first = (it / "results.csv" for it in (tmp_path / "again", out / "hu2013/reads"))
    assert again.read_bytes() == first.read_bytes()


def test_the_alternatives_change_the_drive(out):
    def devices(study):
        rows = Runs.load(out / study).rows
        return {row["design"]: stored(row)["summary"]["device"]["commands"] for row in rows}

    today = devices("hu2013/commands-today")
    assert [today[it]["interleave"] for it in ("basic", "interleave")] == ["off", "independent"]
    assert not any(it["multiplane_same_block"] for it in today.values())
    authors = devices("tavakkol2016/strategies-authors")
    unpaired = {name for name, it in authors.items() if it["multiplane_write"] == "off"}
    assert (len(authors), unpaired) == (65, {"F", "C", "W", "CW", "WC"})
    assert {it["multiplane_write"] for it in devices("tavakkol2014/order-authors").values()} == {
        "off"
    }


def test_only_the_authors_rules_keep_reads_from_being_of_both_kinds(out):
    found = claims(out)["T15"]
    assert (found["verdict"], found["cause"]["variants"]) == ("not-reproduced", ["authors"])


def test_replays_repeat_one_trace_and_shrink_erases_with_their_blocks(out):
    for study in ("steady", "replay", "micro", "averages"):
        ran = tomllib.loads((out / f"tavakkol2016/{study}.toml").read_text())
        assert ran["steady_state"]
        assert all("rounds=identical" in it["path"] for it in ran["workloads"])
    # A block of 256 pages takes 5 ms, and this one has 4.
    assert ran["variants"]["MLC, F"]["timing.erase"] == "78us"


def test_a_two_page_read_gains_what_the_timing_diagram_says(out):
    """Of 2 x (0.175 + 20 + 52.8) us, a multi-plane read saves one sensing of 20 us."""
    assert claims(out)["H3"]["parts"][0]["measured"].startswith(f"{20 / 145.95:.0%}")


def verdict(paper, name, runs):
    [claim] = [claim for claim in load_paper(paper).claims if claim.id == name]
    return weakest(part.verdict for part in claim.measure(runs))


def scaled(runs, figure, design, factor, baseline):
    """The same runs, but `design` has `factor` times the baseline's figure."""
    bases = {
        (row["drive"], row["workload"], row["mode"], row["seed"]): row[figure]
        for row in runs.where("design", baseline).rows
    }
    changed = [
        row | {figure: factor * bases[row["drive"], row["workload"], row["mode"], row["seed"]]}
        for row in runs.where("design", design).rows
    ]
    return Runs(runs.without("design", design).rows + changed)


@pytest.mark.parametrize(
    ("study", "name", "figure", "design", "baseline", "verdicts"),
    [
        ("he2014/ftls", "V3", RESPONSE, "FAST", "VBP-FAST", {1.67: 0, 3: 1, 1.1: 1, 0.9: 2}),
        ("hu2013/commands", "H4", RESPONSE, "interleave", "basic", {1.01: 2}),
        ("tavakkol2014/sizes", "S2", IOPS, "D", "CWDP", {100: 0, 0.9: 2}),
    ],
)
def test_a_verdict_flips_when_its_data_does(out, study, name, figure, design, baseline, verdicts):
    runs = Runs.load(out / study)
    for factor, expected in verdicts.items():
        changed = scaled(runs, figure, design, factor, baseline)
        assert verdict(study.split("/")[0], name, changed) == VERDICTS[expected], factor


@pytest.mark.parametrize(
    ("paper", "figures", "tables"),
    [
        (
            "tavakkol2016",
            range(5, 14),
            ["Table IV", "Table V:", "Tables VI and VII", "Figure 14", "TLC"],
        ),
        ("tavakkol2014", [2], ["today's chips"]),
        ("hu2013", [8, 10, 11, 12, 13, 15, 17, 18, 19], ["Table 5", "today's chips"]),
        ("he2014", range(10, 15), ["stronger rivals"]),
    ],
)
def test_a_report_draws_every_figure_and_claim(out, browser, paper, figures, tables):
    with opened(browser, out / paper / "report.html") as page:
        names = [it.get_attribute("id") for it in page.locator("figure.chart").all()]
        headings = " ".join(page.locator("h2").all_text_contents())
        notices = " ".join(page.locator(".notice").all_text_contents())
    assert {int(re.search(r"\d+", name)[0]) for name in names} == set(figures)
    assert all(title in headings for title in tables)
    for claim in claims(out).values():
        if claim["paper"] == paper:
            assert f"{claim['id']}. {claim['claim']}: {claim['verdict']}." in notices


@pytest.mark.parametrize("name", NAMES)
def test_full_scale_is_the_shipped_study_and_quick_is_cheaper(name):
    paper = load_paper(name)
    full, quick = (list(plans(paper, scale, [])) for scale in (FULL, QUICK))
    for plan in full + quick:
        assert tomllib.loads(plan.to_toml()) == plan.study
    for plan in full:
        if plan.alternative is None:
            assert not plan.reductions
            shipped = read_study(files(f"flashlane.papers.{name}") / f"{plan.name}.toml")
            planned = read_study(plan.study)
            assert planned.designs == shipped.designs
            assert [*map(vars, planned.settings)] == [*map(vars, shipped.settings)]
            assert [it.source for it in planned.workloads] == [
                it.source for it in shipped.workloads
            ]
    assert sum(map(core_seconds, quick)) < sum(map(core_seconds, full)) / 5


def write_trace(path, op, size):
    """In the format of Microsoft Research Cambridge."""
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = (
        f"{128166372000000000 + n * 90000},hm,0,{op},{n % 7 * size},{size},9\n" for n in range(60)
    )
    path.write_text("".join(rows))


def workloads(paper, experiment, traces, scale=FULL):
    [plan] = [it for it in plans(load_paper(paper), scale, traces) if it.name == experiment]
    return {it["name"]: it for it in plan.study["workloads"]}


def test_traces_take_the_place_of_substitutes(tmp_path):
    folder = tmp_path / "traces [1]"
    write_trace(folder / "msr/prxy_0.csv", "Read", 4096)
    write_trace(folder / 'my "disk".csv', "Read", 65536)
    (folder / "README.txt").write_text("These are traces.\n")
    heard = []
    found = workloads("tavakkol2016", "steady", find_traces(folder, heard.append))

    assert len(heard) == 1 and "README.txt" in heard[0]
    assert found["pxy-0"]["path"].endswith("prxy_0.csv")
    assert found["pxy-0"]["class"] == "write-dominant small-sized"  # The paper's, not its own.
    assert found['my "disk"']["class"] == "read-dominant large-sized"
    assert "postm" not in found and "hm-0" not in found  # Their classes have real traces.
    assert all(found[it]["path"].startswith("like:") for it in ("tpcc", "iozn"))
    named = workloads("tavakkol2016", "replay", find_traces(folder, heard.append))
    assert named["exch"]["path"].startswith("like:")  # T12 names it.


def test_a_quick_replay_leaves_out_a_trace_that_would_never_fill_the_drive(tmp_path):
    write_trace(tmp_path / "Financial2.csv", "Read", 4096)
    write_trace(tmp_path / "Financial1.csv", "Write", 4096)
    traces = find_traces(tmp_path, pytest.fail)
    assert {"fin1", "fin2"} <= workloads("tavakkol2016", "strategies", traces, QUICK).keys()
    replayed = workloads("tavakkol2016", "steady", traces, QUICK)
    assert "fin2" not in replayed and {"fin1", "msn-b"} <= replayed.keys()


def test_vbp_fast_has_its_virtual_blocks(out):
    runs = Runs.load(out / "he2014/ftls")
    assert min(runs.values("merges.full", "VBP-FAST").values()) > 0
    assert set(runs.values("fallbacks.merges_to_pblocks", "VBP-FAST").values()) == {0}


def test_a_list_names_traces_and_gives_their_options(tmp_path):
    write_trace(tmp_path / "a.csv", "Write", 4096)
    write_trace(tmp_path / "unlisted.csv", "Write", 4096)
    (tmp_path / "traces.toml").write_text('workloads = [{path = "a.csv", name = "ex", speed = 2}]')
    traces = find_traces(tmp_path, pytest.fail)
    assert len(traces) == 1
    assert workloads("hu2013", "commands", traces)["ex"]["speed"] == 2
    assert workloads("tavakkol2016", "steady", traces)["exch"]["path"].endswith("a.csv")


def test_traces_that_only_read_or_only_write_are_judged(tmp_path):
    write_trace(tmp_path / "traces/Financial1.csv", "Write", 4096)
    write_trace(tmp_path / "traces/reads.csv", "Read", 65536)
    traces = find_traces(tmp_path / "traces", pytest.fail)
    reproduce(["hu2013", "he2014"], tmp_path / "out", SCALE, traces, note=lambda _: None)
    found = claims(tmp_path / "out")
    assert found["V3"]["inputs"].startswith(
        "real traces (fin1, reads); synthetic substitutes (msn)"
    )
    assert found["V1"]["parts"][1]["measured"] == "no run gives this figure"
    assert found["V3"]["alternatives"]["substitutes"]["inputs"].startswith("synthetic substitutes")
    assert "substitutes" not in found["H11"]["alternatives"]


def test_real_excerpts_stand_beside_the_verdicts_and_do_not_give_them(out, tmp_path, samples):
    reproduce(["he2014"], tmp_path, SCALE, excerpts=find_excerpts(), note=lambda _: None)
    found = claims(tmp_path)["V1"]
    assert found["parts"] == claims(out)["V1"]["parts"]
    inputs = found["alternatives"]["excerpts"]["inputs"]
    assert inputs.startswith("real traces (") and "substitutes" not in inputs


def test_a_folder_without_the_excerpts_gives_none(tmp_path, monkeypatch):
    monkeypatch.setenv("FLASHLANE_TEST_DATA", str(tmp_path))
    assert find_excerpts() == []


def test_the_command_prints_its_estimate_and_the_verdicts(tmp_path, monkeypatch):
    monkeypatch.setitem(SCALES, "full", SCALE)
    shutil.copy(STORED / "v1/claims.json", tmp_path)  # As the first release left its folder.
    (tmp_path / ".flashlane-reproduce").touch()
    arguments = ["reproduce", "tavakkol2014", "--out", str(tmp_path), "--scale", "full"]
    done = CliRunner().invoke(command_line, arguments, catch_exceptions=False)
    assert "of one core's time" in done.stderr
    shown = [line.split()[:2] for line in done.stdout.splitlines()[:3]]
    assert shown == [[name, claim["verdict"]] for name, claim in claims(tmp_path).items()]


def test_bad_folders_are_refused_before_any_work(tmp_path, cli):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/claims.json").write_text("mine")
    assert "new or empty folder" in cli("reproduce", "all", "--out", "mine", status=2).stderr
    assert (tmp_path / "mine/claims.json").read_text() == "mine"

    (tmp_path / "damaged").mkdir()
    (tmp_path / "damaged/hm_0.csv").write_text("<html>Not found</html>")
    for folder, message in [("no", "not a folder"), ("mine", "no file in"), ("damaged", "hm_0")]:
        done = cli("reproduce", "all", "--out", "new", "--traces", folder, status=2)
        assert message in done.stderr.splitlines()[-1]
    assert not (tmp_path / "new").exists()
