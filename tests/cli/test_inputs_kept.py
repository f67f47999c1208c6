"""No command or call replaces a file that it reads."""

import os
import shutil

import pytest

import flashlane
from drives import PAGE
from pages import ROOT

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

TRACE = "arrival_ns,op,offset,size\n0,write,0,8192\n1000000,read,0,8192\n"
DRIVE = 'base = "ssd-mlc"\ngeometry.blocks_per_plane = 32\ngeometry.pages_per_block = 32\n'
FILES = {
    "t.csv": TRACE,
    "d.toml": DRIVE,
    "d.json": DRIVE,
    "mix.toml": '[tenants.a]\nworkload = "t.csv"\n[tenants.b]\nworkload = "job.fio"\n',
    "job.fio": "[job]\ninclude part.html\n",
    "part.html": "rw=write\nsize=64k\n",
    "replay.fio": "[job]\nread_iolog=fio.log\n",
    "fio.log": "fio version 2 iolog\ndisk add\ndisk open\ndisk write 0 8192\n",
    "table.json": "1",
    "helper.py": "",
    "plugin.py": "import helper; open('table.json').close()",
}


@pytest.fixture(autouse=True)
def unchanged_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    os.link("t.csv", "hard.csv")
    for link, target in {"soft.csv": "t.csv", "p.csv": "plugin.py", "h.csv": "helper.py"}.items():
        os.symlink(target, link)
    yield
    assert {name: (tmp_path / name).read_text() for name in FILES} == FILES
    assert not list(tmp_path.glob(".*.part"))


@pytest.mark.parametrize(
    "command",
    [
        "run mix.toml --requests t.csv",
        "run - --requests t.csv",
        "run /dev/stdin --requests hard.csv",
        "run t.csv --plugin plugin.py --requests p.csv",
        "run t.csv --plugin plugin.py --requests h.csv",
        "run t.csv --plugin plugin.py --timeline table.json",
        "trace convert mix.toml t.csv",
        "trace convert mix.toml job.fio",
        "trace convert replay.fio fio.log",
        "trace convert - t.csv",
        "trace convert t.csv d.toml --device d.toml",
    ],
)
def test_a_command_refuses(cli, command):
    with open("t.csv") as trace:
        assert "is an input" in cli(*command.split(), status=2, stdin=trace).stderr


@pytest.mark.parametrize(
    "output",
    [
        {"requests": "soft.csv"},
        {"requests": "hard.csv"},
        {"report": "part.html"},
        {"timeline": "d.json"},
    ],
)
def test_a_run_refuses(output):
    drive = flashlane.device(flashlane.device("d.json"), {"timing.read": "50us"})
    with pytest.raises(flashlane.InputError, match="is an input"):
        flashlane.run("mix.toml", drive, **output)


def test_a_run_spares_what_its_policy_reads():
    class Reader(flashlane.VictimPolicy):
        name = "reader"

        def __init__(self):
            open("table.json").close()

        def choose(self, blocks):
            return 0

    drive = flashlane.device("ssd-mlc", PAGE | {"gc.policy": "reader"})
    with pytest.raises(flashlane.InputError, match="is an input"):
        flashlane.run("t.csv", drive, timeline="table.json")


def test_a_sweep_refuses_before_it_runs(tmp_path):
    (tmp_path / "out/flashlane-store").mkdir(parents=True)
    os.symlink("../t.csv", "out/results.csv")
    with pytest.raises(flashlane.InputError, match="is an input"):
        flashlane.sweep({"workloads": "mix.toml", "device": "d.toml"}, "out")
    assert not list(tmp_path.glob("out/*/v1/*.json"))


@pytest.mark.parametrize("out", ["measured/common.inc", "measured/points.csv", "d.toml"])
def test_a_fit_refuses(tmp_path, out):
    shutil.copytree(ROOT / "tests/stored/v2/measured", "measured")
    (tmp_path / "measured/common.inc").write_text("direct=1\n")
    with open("measured/read.fio", "a") as job:
        job.write("include common.inc\n")
    (tmp_path / "d.toml").write_text('base = "nvme-tlc"')
    with pytest.raises(flashlane.InputError, match="is an input"):
        flashlane.fit("measured", out, base="d.toml", budget=1)
    (tmp_path / "d.toml").write_text(DRIVE)


def test_the_input_of_one_call_may_be_the_output_of_the_next():
    flashlane.run("t.csv", "d.toml", requests="log.csv")
    flashlane.run("log.csv", "d.toml")
    flashlane.run("synthetic:requests=5", "d.toml", requests="log.csv")
    assert flashlane.run("log.csv", "d.toml").summary["requests"]["total"] == 5
