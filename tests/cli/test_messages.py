"""What messages say to the case at hand, and that no file or name can steer a terminal with one."""

import re

import pytest

import flashlane

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ODD = "a\x1b]0;x\x07\r\n\x9bb"
CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]|^\\x9bb", re.MULTILINE)
SHORT = "synthetic:requests=20"
SMALL = {"geometry.blocks_per_plane": 64, "geometry.pages_per_block": 16}
IN_TOML = "a\\u001b]0;x\\u0007\\r\\n\\u009bb"
FILES = {
    "trace": "time_us,op,offset,size\n0,read,0,512\n900,write,0,512\n",
    "drive": 'base = "hu2013"\n',
    "key": f'base = "hu2013"\n"{IN_TOML}" = 1\n',
    "base": f'base = "{IN_TOML}"\n',
    "mix": f'[tenants."{IN_TOML}"]\nworkload = "{IN_TOML}"\n',
    "fio": "[a\x1b]0;x\x07]\nsize=64k\nrw=read\n\x9b=1\n",
    "ssdsim": "channel number = 1;\n\x1b]0;x\x07 = 1\ndie number = \x07;\n",
    "names": f'workloads = [{{ path = "{SHORT}", name = "{IN_TOML}" }}]\n',
    "study": f'workloads = ["{IN_TOML}trace"]\n[variants.a]\ndevice = "{IN_TOML}drive"\n'
    '[variants.b]\n"host.queue_depth" = 2\n',
    "varied": f'workloads = ["{SHORT}"]\n[vary]\ndevice = ["ssd-slc", "{IN_TOML}drive"]\n',
}


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ("run @trace --device @drive", 0),
        ("run @mix", 2),
        ("trace info @fio", None),
        ("device show @key", 2),
        ("device show @base", 2),
        ("device show @ssdsim", 2),
        ("device show @absent", 2),
        ("sweep @study --out @out --no-report", 0),
        ("sweep @varied --out @out --no-report", None),
        ("sweep @names --out @out", 2),
        ("report @absent", 2),
        ("run @trace --requests @absent/log.csv", 2),
        ("run @trace --set @=@", 2),
        ("run @trace @", 2),
        ("run @trace --@", 2),
    ],
)
def test_no_control_character_is_printed(tmp_path, monkeypatch, capfd, command, status):
    from flashlane.cli import _exit_status

    for name, text in FILES.items():
        (tmp_path / (ODD + name)).write_text(text)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        "sys.argv", ["flashlane", *(it.replace("@", ODD) for it in command.split())]
    )
    assert _exit_status() in ([0, 2] if status is None else [status])
    printed = "".join(capfd.readouterr())
    assert printed and not CONTROL.search(printed), printed


def advice(messages, code):
    return next(it.settings for it in messages if it.code == code)


def test_an_aged_drive_is_not_told_to_become_aged():
    reads = "synthetic:requests=50,reads=100%"
    for state, is_told in [("reads", True), ("aged", False)]:
        drive = flashlane.device("hu2013", SMALL | {"initial.state": state})
        told = [it.settings for it in flashlane.run(reads, drive).notes if it.code == "no-gc"]
        assert told == [{"initial.state": "aged"}] * is_told
        steady = flashlane.run(reads, drive, steady_state=True)
        assert ("initial.state" in advice(steady.warnings, "unsettled-few-writes")) == is_told


def test_writers_on_a_new_drive_are_told_of_the_steady_state(tmp_path):
    writes = "synthetic:requests=50,reads=0%"
    (tmp_path / "mix.toml").write_text(f'[tenants.a]\nworkload = "{writes}"\n')
    for workload in (writes, tmp_path / "mix.toml"):
        told = advice(flashlane.run(workload).notes, "no-gc")
        assert told == {"initial.state": "aged", "steady_state": None}


def test_arrivals_that_outrun_the_drive_cast_doubt_on_a_guessed_unit_of_time(tmp_path):
    trace = tmp_path / "trace"
    trace.write_text("".join(f"{n * 15000} 0 {n * 8} 8 0\n" for n in range(2000)))
    for options, is_doubted in [({}, True), ({"time_unit": "ns"}, False)]:
        warnings = flashlane.run(trace, "hu2013", **options).warnings
        assert ("time_unit" in advice(warnings, "arrivals-outran-drive")) == is_doubted


def test_a_run_that_moved_data_is_not_told_that_collection_never_started():
    drive = flashlane.device("nvme-tlc", {"initial.state": "aged"})
    result = flashlane.run("synthetic:requests=20000,reads=0%,size=4KiB", drive)
    assert result.summary["gc"]["moved_pages"] > 0 == result.summary["flash"]["erases"]
    assert [it.code for it in result.notes if it.code.startswith("no-")] == ["no-erase"]
