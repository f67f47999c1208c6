"""The design calculators, against the figures of Hu et al. (2013) and Tavakkol et al. (2016)."""

import itertools
import json
import subprocess
import sys

import pytest

import flashlane
from flashlane.design import channels, map_size

# Hu's section 5.2: four channels of two chips, 30 ns a byte, 2 KiB pages.
EXAMPLE = {
    "timing.bus_rate": "33.333333MT/s",
    "geometry.oob_size": "0B",
    "geometry.chips_per_channel": 2,
}


def design(result, commands, bus_width=8):
    (found,) = (
        each
        for each in result["designs"]
        if (each["commands"], each["bus_width"]) == (commands, bus_width)
    )
    return found


def test_the_utilizations_and_chip_counts_of_hus_section_5_1():
    result = channels("hu2013")
    plain = design(result, "plain")
    assert plain["one_chip_utilization"] == pytest.approx({"read": 0.725, "write": 0.209}, abs=5e-4)
    assert plain["chips_to_fill"] == {"read": 2, "write": 5}
    assert design(result, "both")["one_chip_utilization"]["write"] == pytest.approx(0.691, abs=5e-4)
    assert design(result, "both")["one_chip_utilization"]["read"] == 1
    assert (plain["chips_per_channel"], plain["pins_per_channel"]) == (5, 23)
    assert (plain["cells"], plain["fits"]) == (None, None)


def test_hus_design_example():
    result = channels(flashlane.device("hu2013", EXAMPLE))
    built = result["as_built"]
    assert built["utilization"]["interleaved"]["write"] == pytest.approx(0.94, abs=5e-4)
    assert (built["pins_per_channel"], built["pins"]) == (17, 68)
    # 94% is not full: one chip uses 47%.
    assert design(result, "interleaved")["chips_to_fill"]["write"] == 3


def test_bit_extension_doubles_the_bandwidth_for_eight_pins_and_no_cells():
    narrow = flashlane.device("hu2013", EXAMPLE)
    wide = flashlane.device(narrow, {"timing.bus_width": 16, "geometry.page_size": "4KiB"})
    before, after = (channels(it, cells_per_channel=9)["as_built"] for it in (narrow, wide))
    assert before["peak_bytes_per_s"] == pytest.approx(4 / 30e-9)
    assert after["peak_bytes_per_s"] == pytest.approx(8 / 30e-9)
    assert (after["pins_per_channel"], after["cells"], before["cells"]) == (25, 36, 36)
    assert after["utilization"] == before["utilization"]


@pytest.mark.parametrize(
    ("budget", "fits"),
    [
        ({"pins": 152}, [True, True]),
        ({"pins": 151}, [False, True]),
        ({"pins": 115}, [False, False]),
        ({"pins": 600, "cells": 40_000}, [False, True]),
        ({"cells": 39_999}, [False, False]),
    ],
)
def test_hus_targets_against_a_budget(budget, fits):
    # 250 MB/s is 7.5 channels of 33.3 MB/s. One interleaving chip uses 47% of 8 bits, 26.6% of 16.
    result = channels(
        flashlane.device("hu2013", EXAMPLE),
        read_bandwidth="250MB/s",
        write_bandwidth=240e6,
        cells_per_channel=10_000,
        **budget,
    )
    rows = [design(result, "interleaved", width) for width in (8, 16)]
    assert [(it["channels"], it["chips_per_channel"]) for it in rows] == [(8, 3), (4, 4)]
    assert [(it["pins"], it["cells"]) for it in rows] == [(8 * 19, 80_000), (4 * 29, 40_000)]
    assert [it["fits"] for it in rows] == fits


def simulated_utilization(op, chips, dies, planes, keys):
    """Of one saturated channel with just these chips, dies and planes; and the calculator's."""
    drive = flashlane.device(
        "hu2013",
        {
            **({"commands.interleave": "independent"} if dies > 1 else {}),
            "allocation.strategy": "PDWC",
            "geometry.channels": 1,
            **keys,
            "geometry.chips_per_channel": chips,
            "geometry.dies_per_chip": dies,
            "geometry.planes_per_die": planes,
        },
    )
    reads = "100%" if op == "read" else "0%"
    workload = f"synthetic:requests=20000,reads={reads},size={2 * planes}KiB,addresses=sequential"
    summary = flashlane.run(workload, drive, mode="saturated").summary
    return summary["utilization"]["channel"], channels(drive)["as_built"]["utilization"]["both"][op]


@pytest.mark.parametrize(
    ("op", "chips", "dies", "planes", "keys", "published"),
    [
        ("read", 1, 1, 1, {}, 0.725),
        ("read", 2, 1, 1, {}, 1),
        ("write", 1, 1, 1, {}, 0.209),
        ("write", 5, 1, 1, {}, 1),
        ("write", 1, 2, 2, {}, 0.691),
        ("write", 2, 2, 1, EXAMPLE, 0.94),
    ],
)
def test_the_simulator_reaches_each_of_hus_figures(op, chips, dies, planes, keys, published):
    simulated, calculated = simulated_utilization(op, chips, dies, planes, keys)
    assert calculated == pytest.approx(published, abs=5e-4)
    assert simulated == pytest.approx(calculated, rel=0.01)


@pytest.mark.parametrize("op", ["read", "write"])
@pytest.mark.parametrize("bus_width", [8, 16])
def test_the_simulator_agrees_on_every_small_channel(op, bus_width):
    for shape in itertools.product((1, 2, 3), (1, 2), (1, 2)):
        simulated, calculated = simulated_utilization(op, *shape, {"timing.bus_width": bus_width})
        assert simulated == pytest.approx(calculated, rel=0.01), shape


def test_batched_dies_fall_short_of_the_formula():
    # Four transfers of 52.8 us, then one program of 200 us before the chip takes more.
    simulated, _ = simulated_utilization("write", 1, 2, 2, {"commands.interleave": "batch"})
    assert simulated == pytest.approx(211.2 / 411.2, rel=0.01)


def test_a_target_that_is_met_exactly_needs_no_spare_channel():
    def count(rate):
        return design(channels("ssd-mlc", write_bandwidth=rate), "plain")["channels"]

    assert (count("600MB/s"), count(600_000_001)) == (3, 4)


def test_a_read_target_alone_does_not_pay_for_writes():
    assert design(channels("hu2013", read_bandwidth="1GB/s"), "plain")["chips_per_channel"] == 2


@pytest.mark.parametrize(
    ("goals", "message"),
    [
        ({"read_bandwidth": "250"}, "such as 250MB/s"),
        ({"read_bandwidth": "250Mb/s"}, "such as 250MB/s"),
        ({"write_bandwidth": "0MB/s"}, "write bandwidth.*above 0"),
        ({"write_bandwidth": float("nan")}, "above 0"),
        ({"write_bandwidth": "2XB/s"}, "write bandwidth: '2XB' is not a size"),
        ({"pins": -1}, "pins: -1"),
        ({"cells": 100}, "cells per channel"),
    ],
)
def test_bad_goals_are_refused(goals, message):
    with pytest.raises(flashlane.InputError, match=message):
        channels(**goals)


# Table V, by dynamic levels: none; C, W, D, P; CW, CD, CP, WD, WP, DP; CWD, CWP, CDP, WDP; all.
# Its 258 and 344 MB assume 704 GB; 700 GB gives 256 and 342.
@pytest.mark.parametrize(
    ("preset", "bits", "bit_increases", "megabytes"),
    [
        (
            "ssd-mlc",
            19,
            [0, 11, 11, 11, 5, 21, 21, 16, 21, 16, 16, 32, 26, 26, 26, 37],
            [176] * 11 + [234, 176, 176, 176, 234],
        ),
        (
            "ssd-slc",
            18,
            [0, 17, 17, 11, 6, 33, 28, 22, 28, 22, 17, 44, 39, 33, 33, 50],
            [256] * 11 + [342, 342, 256, 256, 342],
        ),
    ],
)
def test_table_v(preset, bits, bit_increases, megabytes):
    tables = map_size(preset)["tables"]
    assert tables[0]["entry_bits"] == bits
    assert [round(100 * it["bit_increase"]) for it in tables] == bit_increases
    assert [round(it["bytes"] / 1e6) for it in tables] == megabytes
    assert [len(it["strategies"]) for it in tables] == [24] + [6] * 4 + [2] * 6 + [1] * 5
    assert [it["strategies"] for it in tables[11:]] == [["P"], ["D"], ["W"], ["C"], ["F"]]
    assert tables[-1]["byte_increase"] == pytest.approx(1 / 3)


def test_the_commands_print_what_python_returns(cli):
    flags = ["--device", "hu2013", "--write-bandwidth", "240MB/s", "--pins", 150]
    expected = channels("hu2013", write_bandwidth="240MB/s", pins=150)
    assert json.loads(cli("design", "channels", *flags, "--json").stdout) == expected
    words = " ".join(cli("design", "channels", *flags).stdout.split())
    assert "8-bit plain 72.5% / 20.9% 2 / 5 7 x 5 272 MB/s 161 no" in words

    wider = ["--set", "geometry.channels=8"]
    expected = map_size(flashlane.device("ssd-mlc", {"geometry.channels": 8}))
    assert json.loads(cli("design", "map-size", *wider, "--json").stdout) == expected
    words = " ".join(cli("design", "map-size").stdout.split())
    assert "channel, chip, die P 25 +32% 234 MB +33%" in words
    assert "250MB/s" in cli("design", "channels", "--read-bandwidth", "fast", status=2).stderr


def test_a_plain_import_reaches_the_calculators():
    code = "import flashlane; flashlane.design.map_size()"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
