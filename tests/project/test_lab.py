"""The lab's answers are what its commands show."""

import re

import pytest

import flashlane
from films import film_of, last_tables, played, sentences
from following import follow
from pages import text_of

LAB = text_of("docs/lab.md")
ANSWERS = {int(number): text for number, text in re.findall(r"^(\d+)\. (.*)", LAB, re.MULTILINE)}

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def film(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    follow(LAB, folder)
    return lambda question: film_of(folder / f"{question}.html")


def says(question, *phrases):
    assert [it for it in phrases if it not in ANSWERS[question]] == []


def waf(film):
    counters = last_tables(film)["counters"]
    return counters["programmed"] / counters["written"]


def latencies_us(film):
    times = [step["time_ns"] for step in film["steps"]]
    return [(times[it["until"]] - times[it["from"]]) // 1000 for it in film["requests"]]


def over_provisioning(film):
    return f"{len(film['tables']['states']) / film['shape']['logical_pages'] - 1:.0%}"


def test_writes(film):
    says(1, f"= {over_provisioning(film(2))}")
    [program] = sentences(film(2), "program")
    assert re.match(r"Die 1 programs .* block 8, page 0\..* block 0, page 1 becomes", program)
    says(2, "die 1, block 8, page 0", "Block 0, page 1", f"{latencies_us(film(2))[0]} µs")
    assert latencies_us(film(3))[::2] == [600] * 3
    assert re.findall(r"([\d,]+) µs", ANSWERS[3]) == [
        f"{it:,}" for it in latencies_us(film(3))[1::2]
    ]


def test_garbage_collection(film):
    [(step, done)] = [
        (step, tables["counters"]["requests"])
        for step, tables in played(film(4))
        if step["kind"] == "victim"
    ]
    assert done == 8 and re.search("down to 8 free pages.* chooses block 1 ", step["text"])
    assert sentences(film(4), "move")[-1].startswith("GC moves logical page 28 ")
    says(4, "eighth", "block 1,", "page 28")
    says(5, f"= {waf(film(4)):.2f}.", f"takes {latencies_us(film(4))[8]:,} µs.")
    assert re.search("block 0 .* 2 valid pages", sentences(film(6), "victim")[0])
    says(6, f"= {waf(film(6)):.2f}.")


def test_workloads(film):
    says(7, f"is {waf(film(7)):g},")
    late = [re.search(r"(\d|no) valid", it)[1] for it in sentences(film(8), "victim")[-100:]]
    valid = sum(int(it.replace("no", "0")) for it in late) / len(late)
    assert 4 / (4 - valid) == pytest.approx(waf(film(8)), rel=0.1)
    says(8, f"*v* is about {valid:.0f},", f"WAF is about {waf(film(8)):.0f}.")
    says(9, f"With {over_provisioning(film(9))},", f"about {waf(film(9)):.1f}.")


def test_wear(film, tmp_path):
    wear = last_tables(film(10))["wear"]
    assert [block % 12 for block in range(48) if not wear[block]] == [*range(1, 8)] * 4
    says(10, "Blocks 1 to 7")
    workload = re.search(r"\S+span=64KiB", LAB)[0]
    drive = flashlane.device("toy", {"wear.static_threshold": 2})
    flashlane.run(workload, drive, animation=tmp_path / "levelled.html")
    levelled = film_of(tmp_path / "levelled.html")
    assert min(last_tables(levelled)["wear"]) > 0 and waf(levelled) > waf(film(10))
