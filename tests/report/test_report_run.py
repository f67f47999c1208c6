import json
import os
from collections import defaultdict
from itertools import pairwise

import polars as pl
import pytest

import flashlane
from browser import column, opened, tooltip

SMALL = {"geometry.blocks_per_plane": 32, "geometry.pages_per_block": 16}
MIXED = "synthetic:requests=2000,reads=30%,size=8KiB,gap=2ms"
PARTS = ["queue", "link", "collection", "contention", "transfer", "cell"]
ONE_WRITE = pl.DataFrame({"arrival_ns": [0], "op": ["write"], "offset": [0], "size": [2048]})


@pytest.fixture(scope="module")
def aged(tmp_path_factory):
    """A run with collection: its folder and its result."""
    folder = tmp_path_factory.mktemp("run")
    drive = flashlane.device("ssd-mlc", SMALL | {"initial.state": "aged"})
    files = {"report": folder / "run.html", "timeline": folder / "run.json"}
    return folder, flashlane.run(MIXED, drive, requests=True, **files)


@pytest.fixture(scope="module")
def page(browser, aged):
    with opened(browser, aged[0] / "run.html") as drawn:
        yield drawn


def slices(path):
    """Each track's slices in nanoseconds, by the names of its group and itself."""
    events = json.loads(path.read_text())["traceEvents"]
    groups = {it["pid"]: it["args"]["name"] for it in events if it["name"] == "process_name"}
    names = {it["tid"]: it["args"]["name"] for it in events if it["name"] == "thread_name"}
    tracks = defaultdict(list)
    for it in events:
        if it["ph"] == "X":
            start_ns = round(it["ts"] * 1000)
            track = tracks[groups[it["pid"]], names[it["tid"]]]
            track.append((start_ns, start_ns + round(it["dur"] * 1000), it["name"], it["args"]))
    return tracks


def test_the_report_has_every_chart(page):
    charts = [chart.get_attribute("id") for chart in page.locator("figure.chart").all()]
    assert " ".join(charts) == (
        "breakdown latency-over-time latency-cdf throughput-over-time planes erases space "
        "amplification blocks"
    )
    assert "synthetic" in page.locator("header .notice").last.text_content()


def test_the_parts_are_those_of_the_request_log(page, aged):
    log = aged[1].requests.select(f"{part}_ns" for part in [*PARTS, "latency"])
    table = page.locator("table").first
    titles = table.locator("th").all_text_contents()[1:]
    shown = {title: column(table, title) for title in titles}
    assert log["collection_ns"].sum() > 0
    for name, rows in [("mean", log), ("slowest 1%", log.top_k(20, by="latency_ns"))]:
        row = column(table, "Requests").index(f"All requests, {name}")
        times_us = [float(shown[title][row].replace(",", "")) for title in titles]
        times_us[:2] = [sum(times_us[:2])]  # The log's `queue_ns` includes the controller.
        expected = [ns / 1000 for ns in rows.mean().row(0)]
        assert times_us[-1] == pytest.approx(expected[-1], rel=1e-3)
        assert times_us == pytest.approx(
            expected, abs=0.06 if name == "mean" else expected[-1] / 20
        )


def test_the_heat_map_places_a_write_on_its_plane(browser, tmp_path):
    # CWDP deals pages to 4 channels, then 4 chips, 2 dies and 2 planes: 1 + 2 x 4 + 0 x 16 + 32.
    write = ONE_WRITE.with_columns(offset=41 * 2048)
    flashlane.run(write, "hu2013", report=tmp_path / "one.html")
    with opened(browser, tmp_path / "one.html") as drawn:
        cells = drawn.locator("#planes .role-mark path")
        fills = cells.evaluate_all("cells => cells.map(cell => cell.getAttribute('fill'))")
        [busy] = [index for index, fill in enumerate(fills) if fills.count(fill) == 1]
        place = {"Channel": "1", "Chip": "2", "Die": "0", "Plane": "1"}
        assert tooltip(drawn, cells.nth(busy)) == place | {"Programs (pages)": "1"}


def test_a_trace_named_as_markup_stays_text_at_steady_state(browser, cli, tmp_path):
    name = "<img src=x onerror=alert(1)>.csv"
    rows = (f"{n * 10**6},write,{n * 7919 % 4000 * 8192},8192" for n in range(4000))
    (tmp_path / name).write_text("\n".join(["arrival_ns,op,offset,size", *rows]))
    sets = [f"--set={key}={value}" for key, value in SMALL.items()]
    cli("run", name, *sets, "--steady-state", "--max-drive-writes=2", "--report", "r.html")
    with opened(browser, tmp_path / "r.html") as drawn:
        assert drawn.locator("h1").text_content() == name
        assert drawn.locator("#steady-state").count() == 1
        assert "synthetic" not in drawn.locator("header").text_content()


def test_a_report_and_a_timeline_leave_the_result_alone(aged):
    drive = flashlane.device("ssd-mlc", SMALL | {"initial.state": "aged"})
    assert flashlane.run(MIXED, drive).summary | {"run": 0} == aged[1].summary | {"run": 0}


def test_a_lone_write_is_a_slice_on_its_channel_and_one_on_its_die(tmp_path):
    flashlane.run(ONE_WRITE, "hu2013", timeline=tmp_path / "t.json")
    # 7 cycles and 2,112 bytes at 25 ns, then 200 us in the cell.
    assert {
        track: [it[:3] for it in found] for track, found in slices(tmp_path / "t.json").items()
    } == {
        ("Channel 0", "channel 0 bus"): [(0, 52_975, "program")],
        ("Channel 0", "chip 0 die 0"): [(0, 252_975, "program")],
    }


def test_the_timeline_has_every_program_and_no_overlap(aged):
    tracks = slices(aged[0] / "run.json")
    assert len(tracks) == 4 + 4 * 4 * 4
    for track in tracks.values():
        assert all(a[1] <= b[0] for a, b in pairwise(sorted(it[:2] for it in track)))
    programs = [it for track in tracks.values() for it in track if it[2].startswith("program")]
    assert sum(it[3].get("planes", 0) for it in programs) == aged[1].summary["flash"]["programs"]
    assert {it[2] for it in programs} == {"program", "program (collection)"}


def test_the_window_picks_the_commands_that_touch_it(cli, tmp_path):
    cli("run", MIXED, "--timeline", "t.json", "--timeline-window", "1s..1100ms")
    dies = [track for (_, name), track in slices(tmp_path / "t.json").items() if "die" in name]
    assert dies and all(it[1] >= 1e9 and it[0] < 1.1e9 for track in dies for it in track)
    late = cli("run", MIXED, "--timeline", "t.json", "--timeline-window", "1h..")
    assert "the timeline is empty" in late.stderr


@pytest.mark.slow
def test_a_cut_timeline_says_so(tmp_path):
    with pytest.warns(UserWarning, match="cut at .* after 250,000 commands"):
        flashlane.run(
            "synthetic:requests=130000,reads=100%,size=8KiB,span=1GiB", timeline=tmp_path / "t.json"
        )
    with open(tmp_path / "t.json") as file:
        assert json.loads(file.readline() + "]}")["otherData"]["cut_at_ns"] > 0
        file.seek(os.path.getsize(file.name) - 200)
        assert "timeline cut here" in file.read()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--report missing/r.html", "its folder does not exist"),
        ("--timeline .", "names a folder"),
        ("--report r.csv", "end the name in .html"),
        ("--timeline trace.json", "is an input of this run"),
        ("--report r.html --requests r.html", "two outputs"),
        ("--timeline-window 1s..2s", "needs --timeline"),
        ("--timeline t.json --timeline-window 2s", "START..END"),
        ("--timeline t.json --timeline-window 1..2s", "needs a unit"),
        ("--timeline t.json --timeline-window 2s..1s", "after the start"),
        ("--report r.html --timeline t.json", "trace.json"),
    ],
)
def test_a_refusal_comes_before_the_run_and_leaves_nothing(cli, tmp_path, options, message):
    (tmp_path / "trace.json").write_text("no trace")
    assert message in cli("run", "trace.json", *options.split(), status=2).stderr
    assert os.listdir(tmp_path) == ["trace.json"]


@pytest.mark.parametrize("preemptible", [False, True])
def test_every_collection_that_starts_is_finished(tmp_path, preemptible):
    shape = {"channels": 2, "planes_per_die": 1, "blocks_per_plane": 16, "pages_per_block": 16}
    keys = {"geometry": shape, "initial.state": "aged", "gc.preemptible": preemptible}
    keys |= {"ftl.spare_factor": 0.4, "gc.threshold": 0.25}  # Above the floor, where GC can yield.
    path = tmp_path / "run.json"
    writes = "synthetic:requests=1000,reads=0%,size=2KiB"
    drive = flashlane.device("hu2013", keys)
    result = flashlane.run(writes, drive, mode="saturated", timeline=path)
    started, finished = set(), 0
    for event in json.loads(path.read_text())["traceEvents"]:
        block = event["tid"], event["args"].get("block")
        if block[1] is not None and event["name"] == "read (collection)":
            started.add(block)
        elif block[1] is not None and event["name"] == "erase (collection)":
            started.discard(block)
            finished += 1
    assert not started and finished == result.summary["gc"]["collections"] > 100


def test_the_view_inside_has_the_streams_and_only_what_applies(browser, tmp_path):
    def inside(workload, drive):
        flashlane.run(workload, drive, mode="saturated", report=tmp_path / "run.html")
        with opened(browser, tmp_path / "run.html") as page:
            figures = page.locator("section", has_text="Inside the drive").locator("figure").all()
            legend = ".role-legend-label text"
            return {
                it.get_attribute("id"): it.locator(legend).all_text_contents() for it in figures
            }

    keys = {"geometry.channels": 2, "geometry.chips_per_channel": 1, "ftl.spare_factor": 0.3}
    keys |= {"geometry.blocks_per_plane": 64, "geometry.pages_per_block": 12}
    keys |= {"ftl.superblock.parity": False, "gc.placement": "sepbit", "initial.state": "aged"}
    writes = "synthetic:requests=60000,reads=0%,size=4KiB,addresses=zipf:0.9"
    shown = inside(writes, flashlane.device("nvme-tlc", keys))
    assert [*shown] == ["space", "amplification", "streams", "blocks"]
    assert shown["streams"] == ["stream 0", "stream 1"]
    assert shown["amplification"][:2] == ["host", "collection"]
    assert inside("synthetic:requests=100,reads=100%", "ssd-mlc") == {}


def test_the_timeline_shows_suspensions_and_keeps_read_groups_apart(tmp_path):
    drive = flashlane.device("nvme-tlc", {"initial.state": "aged"})
    workload = "synthetic:requests=6000,reads=70%,size=4KiB,gap=3us"
    summary = flashlane.run(workload, drive, timeline=tmp_path / "t.json").summary
    events = json.loads((tmp_path / "t.json").read_text())["traceEvents"]
    names = {it["tid"]: it["args"]["name"] for it in events if it["name"] == "thread_name"}
    slices = sorted(
        (it["tid"], it["ts"], it["dur"], it["name"]) for it in events if it["ph"] == "X"
    )
    stops = [it for it in slices if it[3].startswith("suspend") and "die" in names[it[0]]]
    assert len(stops) == sum(summary["suspensions"].values()) > 0
    assert {names[it[0]] for it in slices} >= {"chip 0 die 0", "chip 0 die 0 (2)"}
    for (track, start, length, _), (next_track, next_start, *_) in pairwise(slices):
        assert track != next_track or start + length <= next_start + 1e-6


def test_throughput_over_time_adds_up_to_what_the_host_moved(aged):
    _, result = aged
    stretches = pl.DataFrame(result._profile["throughput"])
    for op in ("read", "write"):
        moved = stretches.filter(op=op).select(pl.col("bytes_per_s").dot("length_s")).item()
        assert moved == pytest.approx(result.summary["requests"][f"{op}_bytes"])
    assert "Throughput over time" in (aged[0] / "run.html").read_text()
