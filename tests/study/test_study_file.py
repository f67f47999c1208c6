import codecs
import random
import re

import numpy as np
import pytest

from flashlane import InputError
from flashlane.diagnostics import Diagnostic, Setting
from flashlane.study.spec import read_study
from flashlane.study.values import in_study_words

WORKLOAD = 'workloads = ["like:tavakkol2016/fin1"]\n'
FULL = """\
# A comment that mentions vary and host.queue_depth.
device = "ssd-mlc"
workloads = [
  "traces/*.csv.gz",
  "like:tavakkol2016/fin1",
  { path = "dtrs.trace", name = "bâtir", time_unit = "us", class = "mine" },
]
modes = ["timed", "saturated"]
seeds = [1, 2]
limit = 100
baseline = { "allocation.strategy" = "cwdp" }

[set]
"host.queue_depth" = 16

[vary]
"allocation.strategy" = "all"
geometry.channels = [8, 4]

[variants.modern]
"commands.interleave" = "independent"
[variants.slc]
device = "ssd-slc"
"""


@pytest.fixture
def read(tmp_path):
    (tmp_path / "traces").mkdir()
    for name in ["traces/b.csv.gz", "traces/a.csv.gz", "dtrs.trace", "a.txt"]:
        (tmp_path / name).touch()

    def read(content):
        path = tmp_path / "study.toml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_study(path)

    return read


def test_variants_are_crossed_with_the_grid(read):
    study = read(FULL)
    assert [entry.name for entry in study.workloads] == [
        "a",
        "b",
        "like:tavakkol2016/fin1",
        "bâtir",
    ]
    assert (study.workloads[3].options["time_unit"], study.workloads[3].options["limit"]) == (
        "us",
        100,
    )
    assert len({design.device for design in study.designs}) == 2 * 65 * 2
    assert study.grid.keys == ["variant", "allocation.strategy", "geometry.channels"]
    drives = {design.label: design.device.to_dict() for design in study.designs}
    modern, slc = drives["modern, D, channels=8"], drives["slc, D, channels=8"]
    assert (modern["commands"]["interleave"], slc["commands"]["interleave"]) == (
        "independent",
        "batch",
    )
    assert modern["timing"] != slc["timing"]
    assert (slc["host"]["queue_depth"], slc["geometry"]["channels"]) == (16, 8)


def test_keys_that_the_baseline_leaves_open_stay_as_the_drive_has_them(read):
    assert read(FULL).baseline.label == "modern, CWDP, channels=4"
    vary = '[vary]\n"geometry.page_size" = ["4KiB", "16KiB"]\n'
    assert read(WORKLOAD + vary).baseline.label == "page_size=4KiB"
    baseline = "baseline = { geometry.page_size = 16384 }\n"
    assert read(WORKLOAD + baseline + vary).baseline.label == "page_size=16KiB"
    variants = 'baseline = { variant = "b" }\n[variants.a]\n[variants.b]\n'
    assert read(WORKLOAD + variants).baseline.label == "b"


@pytest.mark.parametrize(
    "content",
    [
        codecs.BOM_UTF8 + FULL.replace("\n", "\r\n").encode(),
        FULL.replace("\n", "\r").encode(),
        FULL.encode("utf-16"),
        codecs.BOM_UTF16_BE + FULL.encode("utf-16-be"),
        "# 75 µs\n".encode("cp1252") + FULL.encode(),
        FULL.replace(" = ", "\xa0=\xa0").encode(),
        FULL.replace('"traces/*.csv.gz"', "'traces\\*.csv.gz'").encode(),
    ],
    ids=["windows", "cr", "utf-16", "utf-16-be", "comment", "no-break-space", "backslash"],
)
def test_a_file_reads_the_same_however_it_was_saved(read, content):
    study, clean = read(content), read(FULL)
    assert study.designs == clean.designs
    assert [it.name for it in study.workloads] == [it.name for it in clean.workloads]


@pytest.mark.parametrize(
    ("encoding", "place"), [("cp1252", "toml, line 6"), ("utf-16-be", "toml:")]
)
def test_an_encoding_is_not_guessed(read, encoding, place):
    with pytest.raises(InputError, match=f"{place}.*save it as UTF-8"):
        read(FULL.encode(encoding))


def test_files_of_one_name_go_by_their_paths(read):
    study = read('workloads = ["a.txt", "traces/a.csv.gz"]')
    assert [entry.name for entry in study.workloads] == ["a.txt", "traces/a.csv.gz"]


def test_a_device_file_is_relative_to_the_study(read, tmp_path):
    (tmp_path / "drive.toml").write_text('base = "ssd-mlc"\n[geometry]\nchannels = 3\n')
    [design] = read(f'device = "drive.toml"\n{WORKLOAD}').designs
    assert (design.label, design.device.to_dict()["geometry"]["channels"]) == ("drive.toml", 3)


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("mode = 'timed'", 2, "did you mean modes?"),
        ("modes = ['fast']", 2, "timed or saturated"),
        ("modes = []", 2, "is empty"),
        ("seeds = 3", 2, "a list"),
        ("seeds = [1, 1]", 2, "more than once"),
        ("seeds = [-1]", 2, "whole number"),
        ("steady_state = 'yes'", 2, "true or false"),
        ("max_drive_writes = nan", 2, "above 0"),
        ("device = 'ssd-mlk'", 2, "did you mean ssd-mlc?"),
        ("device = ['ssd-mlc', 'ssd-slc']", 2, "[variants.NAME]"),
        ("[geometry]\nchannels = 2", 2, "under [set] or [vary]"),
        ("[set]\nseeds = [1]", 3, "above the first [table]"),
        ("[set]\ngeometry.channels = [1, 2]", 3, "lists go under [vary]"),
        ("[set]\ntiming.read = 75us", 3, "in quotes"),
        ("[set]\ntiming.read = \u201c75us\u201d", 3, "plain quotes"),
        ("[set]\ngc.policy = 'greedy'\n'gc.policy' = 'fifo'", 2, "set twice"),
        (
            "[vary]\n# geometry.chanels\ngeometry.chanels = [2]",
            4,
            "did you mean geometry.channels?",
        ),
        ("[vary]\n'geometry.channels' = 'all'", 3, "list the values"),
        ("[vary]\n'geometry.channels' = [4, 0]", 3, "from 1 to 64"),
        ("[vary]\n'geometry.channels' = [4, 4]", 3, "more than once"),
        ("[vary]\ngeometry.blocks_per_plane = [64, 16777216]", 2, "blocks_per_plane=16777216"),
        ("[variants.a]\ndevice = 'ssd-slc'\n[variants.device]\ndevice = 'x'", 5, "preset"),
        ("[variants.vary]\ngc.choices = 2\n[vary]\nhost.queue_depth = [0]", 5, "from 1"),
        ("seeds = [1,\n2\n", 3, "missing comma, quote or bracket"),
        ("limit = 1\nlimit = 2", 3, "each key and table once"),
        ("baseline = { allocation.strategy = 'D' }", 2, "add that value under [vary]"),
        ("baseline = { variant = 'x' }", 2, "no variant"),
        ("baseline = 'CWDP'", 2, "a table of keys"),
        ("[variants]\n'gc.policy' = 'greedy'", 2, "[variants.NAME]"),
        ("[vary]\ngc.choices = [2]\n[variants.a]\ngc.choices = 3", 5, "both varied and set"),
    ],
)
def test_a_mistake_is_named_with_its_line_and_remedy(read, text, line, words):
    with pytest.raises(InputError) as refusal:
        read(WORKLOAD + text)
    assert f"study.toml, line {line}: " in str(refusal.value)
    assert words in str(refusal.value)


@pytest.mark.parametrize(
    ("workloads", "words"),
    [
        ("[]", "no workloads"),
        ("['nothing/*.csv']", "no file matches nothing/"),
        ("['-']", "from files"),
        ("[3]", "names nothing"),
        ("[{ path = 'a.txt', timeunit = 'us' }]", "did you mean time_unit"),
        ("[{ path = 'traces/*', name = 'x' }]", "matches 2 files"),
        ("['a.txt', 'a.txt']", "give each a name"),
        ('[{ path = "a.txt", name = "a\\nb" }]', "one line"),
    ],
)
def test_a_bad_workload_is_refused(read, workloads, words):
    with pytest.raises(InputError, match=words):
        read(f"workloads = {workloads}")


def test_the_limits_are_named(read):
    with pytest.raises(InputError, match="1 MiB"):
        read(WORKLOAD + "#" * 2**20)
    values = list(range(1, 65))
    grid = f"allocation.strategy = 'all'\ngc.choices = {values}\nhost.queue_depth = {values}"
    with pytest.raises(
        InputError, match="266,240 designs x 4 seeds is over the limit of a million"
    ):
        read(f"{WORKLOAD}seeds = [1, 2, 3, 4]\n[vary]\n{grid}")


def test_a_dict_may_hold_ranges_and_numpy_numbers():
    study = {"workloads": "synthetic:requests=1", "set": {"host.queue_depth": np.int64(2)}}
    designs = read_study(study | {"vary": {"geometry.channels": 2 ** np.arange(2)}}).designs
    assert [design.label for design in designs] == ["channels=1", "channels=2"]
    with pytest.raises(InputError, match="a million runs"):
        read_study(study | {"seeds": range(10**12)})


def test_a_key_without_effect_is_warned_of_once(read):
    [warning] = read(f"{WORKLOAD}[set]\ngc.choices = 9\n[vary]\nhost.queue_depth = [1, 2]").warnings
    assert warning.startswith("gc.choices has no effect")


def test_advice_is_spelt_as_a_study_has_it():
    advice = Diagnostic(
        "example",
        "it is odd",
        *("give ", Setting("time_unit", "us"), " or ", Setting("disk")),
        *("; add ", Setting("initial.state", "aged"), " or ", Setting("steady_state")),
    )
    assert in_study_words(advice) == (
        'it is odd; give time_unit = "us" or disk; add initial.state = "aged" under [set] '
        "or steady_state = true"
    )


def test_a_damaged_study_is_read_or_refused_by_name(read):
    splinters = ["", "0", "-1", "1e400", "9" * 30, "nan", "true", "[]", "{}", "[[", "]", '"', "."]
    splinters += ["\n", "=", ",", "é", "\0", "\\u001b", "1979-05-27", '""', "*", "/"]
    rng, accepted = random.Random(1), 0
    small = FULL.replace('"all"', '["cwdp", "F"]')
    pieces = re.findall(r'"[^"\n]*"|[\w.]+|\s+|.', small)
    for _ in range(600):
        damaged = list(pieces if rng.random() < 0.7 else small)
        damaged[rng.randrange(len(damaged))] = rng.choice([*splinters, rng.choice(pieces)])
        try:
            read("".join(damaged))
        except InputError as error:
            assert "study.toml" in str(error) and str(error).isprintable(), "".join(damaged)
        else:
            accepted += 1
    assert 20 < accepted < 400
