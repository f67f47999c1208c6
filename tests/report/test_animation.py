"""An animation shows what the engine did, and refuses what it cannot show."""

import re

import pytest

import flashlane
from films import film_of, last_tables, sentences
from flashlane.report.animation import page

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

MIXED = "synthetic:requests=150,reads=25%,trims=5%,size=4KiB:60%+12KiB:30%+2KiB:10%,gap=2ms"
LOGS = "ftl.random_logs=4 ftl.sequential_logs=1"
SUPERBLOCK = "ftl.kind=superblock buffer.size=256KiB geometry.blocks_per_plane=16"
PLANES = "geometry.planes_per_die=2"
DRIVES = {
    "page": "",
    "dynamic": f"allocation.strategy=F gc.preemptible=true gc.threshold=25% {PLANES}",
    "copyback": f"commands.copyback=blind commands.multiplane_write=blind {PLANES}",
    "levelled": "wear.static_threshold=1 geometry.bad_blocks=5% commands.suspend=all",
    "buffered": "buffer.size=32KiB",
    "dftl": "ftl.kind=dftl ftl.dftl.cache_size=128B",
    "block": "ftl.kind=block",
    **{kind: f"ftl.kind={kind} {LOGS}" for kind in ("bast", "fast", "kast", "vbp-fast")},
    "superblock": SUPERBLOCK,
    "units": f"{SUPERBLOCK} geometry.page_size=8KiB geometry.pages_per_wordline=2 {PLANES}",
    "parity": f"{SUPERBLOCK} ftl.superblock.parity=true ftl.spare_factor=0.6",
    "slc": f"{SUPERBLOCK} geometry.pages_per_wordline=2 slc.size=64KiB ftl.spare_factor=0.5",
    "zoned": "ftl.kind=zoned buffer.size=64KiB",
}


def toy(settings=""):
    return flashlane.device("toy", dict(it.split("=") for it in settings.split()))


@pytest.fixture
def animate(tmp_path, monkeypatch):
    """Gives a run's summary, the film in its page, and the engine's recording."""
    recordings, write = [], page.animation_page
    monkeypatch.setattr(page, "animation_page", lambda *it: recordings.append(it[0]) or write(*it))

    def run(workload, drive, **options):
        result = flashlane.run(workload, drive, animation=tmp_path / "run.html", **options)
        return result.summary, film_of(tmp_path / "run.html"), recordings[-1]

    return run


def check_rules_of_flash(film):
    """Pages are programmed only when free, and freed only by an erase. The map stays whole."""
    states, time_ns = film["tables"]["states"].copy(), 0
    for step in film["steps"]:
        assert step["time_ns"] >= time_ns and re.fullmatch(r"[A-Z].*\.", step["text"])
        time_ns = step["time_ns"]
        for table, slot, state in step.get("changes", []):
            if table == "states":
                assert (state == "free") == (step["kind"] == "erased"), step
                assert state != "valid" or states[slot] == "free", step
                states[slot] = state
        if step["kind"] in ("program", "move") and " reads " not in step["text"]:
            assert {it[1] for it in step["changes"] if it[0] == "states"} >= set(step["slots"])
    tables = last_tables(film)
    valid = {slot: tables["lpns"][slot] for slot, it in enumerate(states) if it == "valid"}
    assert valid == {slot: lpn for lpn, slot in enumerate(tables["map"]) if slot is not None}


def check_against_engine(summary, film, recording):
    tables, units = last_tables(film), film["shape"]["units_per_page"]
    counters, flash, keys = tables["counters"], summary["flash"], summary["device"]
    assert counters["requests"] == summary["requests"]["total"]
    assert counters["programmed"] == flash["programs"] * units
    read = [it["slots"] for it in film["steps"] if re.match(r"Die \d+ reads", it["text"])]
    assert sum(map(len, read)) == (flash["reads"] - flash["copybacks"]) * units
    assert counters["erases"] == flash["erases"]
    assert tables["wear"] == recording["last_wear"]
    on_flash = [lpn for lpn in range(len(recording["last_map"])) if not tables["waiting"][lpn]]
    pages = [None if slot is None else slot // units for slot in tables["map"]]
    if keys["ftl"]["kind"] in ("superblock", "zoned"):
        # The FTL's map also points at what GC has put in a program unit that is still in memory.
        pairs = ((lpn, recording["last_map"][lpn]) for lpn in on_flash)
        on_flash = [
            lpn for lpn, at in pairs if at is None or tables["states"][at * units] != "free"
        ]
    assert [pages[lpn] for lpn in on_flash] == [recording["last_map"][lpn] for lpn in on_flash]
    if keys["buffer"]["size"] == "0B":
        assert not any(tables["waiting"])
        if summary["write_amplification"] is not None:
            waf = counters["programmed"] / counters["written"]
            assert waf == pytest.approx(summary["write_amplification"])
    if keys["ftl"]["kind"] in ("page", "dftl"):
        causes = flash["programs_by_cause"]
        assert counters["moved"] == causes["collection"] + causes["wear"] + causes["reclaim"]
        victims = [it for it in sentences(film, "victim") if "GC starts" in it]
        assert len(victims) == summary["gc"]["collections"]
        assert not any("memory" in it for it in sentences(film, "erase"))
    return len(on_flash)


@pytest.mark.parametrize("state", ["empty", "reads", "full", "aged"])
@pytest.mark.parametrize("name", DRIVES)
def test_the_steps_lead_to_the_result_and_to_the_drives_last_state(animate, name, state):
    drive = toy(f"{DRIVES[name]} initial.state={state}")
    workload = "synthetic:requests=300,reads=25%,size=4KiB" if name == "zoned" else MIXED
    summary, film, recording = animate(workload, drive)
    check_rules_of_flash(film)
    assert check_against_engine(summary, film, recording) > 0.8 * film["shape"]["logical_pages"]
    assert summary | {"run": 0} == flashlane.run(workload, drive).summary | {"run": 0}
    if state == "aged":
        assert any(step.get("starts_gc") for step in film["steps"])


def test_checked_and_saturated_runs_and_tenants_are_shown(animate, tmp_path):
    mix = tmp_path / "mix.toml"
    tenant = 'workload = "synthetic:requests=60,size=4KiB,reads=20%"'
    mix.write_text(f"[tenants.a]\n{tenant}\n[tenants.b]\n{tenant}\n")
    for workload, options in [
        (MIXED, {"check": True, "mode": "saturated"}),
        (mix, {"alone": True}),
    ]:
        found = animate(workload, toy(), **options)
        check_rules_of_flash(found[1])
        check_against_engine(*found)


def test_a_run_that_its_duration_ends_is_shown_up_to_then(animate):
    summary, film, _ = animate("synthetic:requests=1000000,size=4KiB", toy(), duration="80ms")
    assert film["steps"][-1]["time_ns"] == 80e6
    assert last_tables(film)["counters"]["requests"] == summary["requests"]["total"]


def test_blocks_that_wear_out_are_marked(animate):
    drive = toy("wear.erase_limit=3 ftl.spare_factor=0.6")
    summary, film, _ = animate("synthetic:requests=900,reads=0%,size=4KiB,gap=5ms", drive)
    assert last_tables(film)["marks"].count("bad") == summary["lifetime"]["retired_blocks"] > 0


@pytest.mark.parametrize(
    ("workload", "options", "words"),
    [
        ("synthetic:requests=9", "--device nvme-tlc", "Use --device toy"),
        ("synthetic:requests=9", "--set geometry.blocks_per_plane=257", "this drive has 4,112"),
        ("synthetic:size=4KiB", "", "this workload has 100,000. Keep its start with --limit 500"),
        ("synthetic:size=4KiB", "--duration 100s", "Keep its start with --limit"),
        ("synthetic:requests=9", "--steady-state", "add --set initial.state=aged"),
        ("synthetic:requests=9", "--fast-forward", "replays of --fast-forward"),
    ],
)
def test_what_cannot_be_drawn_is_refused_with_the_remedy(cli, tmp_path, workload, options, words):
    arguments = ["--device", "toy", *options.split(), "--animation", "a.html"]
    assert words in cli("run", workload, *arguments, status=2).stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "settings",
    [
        f"{SUPERBLOCK} ftl.superblock.map_cache=4KiB ftl.spare_factor=0.7",
        f"{DRIVES['zoned']} buffer.protected=false",
        "array.drives=2",
        f"{DRIVES['zoned']} ftl.zoned.host_layer=true ftl.zoned.host_spare=0.6",
    ],
)
def test_the_remedy_for_a_feature_that_cannot_be_drawn_works(animate, settings):
    workload = "synthetic:requests=20,size=4KiB"
    with pytest.raises(flashlane.InputError, match="cannot draw") as refusal:
        animate(workload, toy(settings))
    remedy = " ".join(f"{key}={value}" for key, value in refusal.value.settings.items())
    check_against_engine(*animate(workload, toy(f"{settings} {remedy}")))


@pytest.mark.slow
def test_the_limit_that_is_suggested_for_few_large_requests_fits(animate):
    workload = "synthetic:requests=2000,reads=100%,size=256KiB,gap=10ms"
    with pytest.raises(flashlane.InputError, match="pages and flash commands") as refusal:
        animate(workload, toy())
    summary, _, _ = animate(workload, toy(), limit=refusal.value.settings["limit"])
    assert summary["requests"]["total"] > 250
