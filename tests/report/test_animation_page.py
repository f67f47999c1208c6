"""An animation's page, in a real browser."""

import pytest

import flashlane
from browser import opened
from films import film_of, played

WORKLOAD = "synthetic:requests=80,reads=20%,trims=5%,size=4KiB,gap=2ms"
SHOWN = """() => ({
    states: [...document.querySelectorAll("#flash .slot")].map((it) => it.classList[1]),
    lpns: [...document.querySelectorAll("#flash .slot")].map((it) => it.textContent),
    wear: [...document.querySelectorAll(".wear")].map((it) => Number(it.textContent)),
    map: [...document.querySelectorAll(".entry span")].map((it) => it.textContent),
    sentence: document.getElementById("sentence").textContent,
})"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """The page's path, and the run's summary."""
    path = tmp_path_factory.mktemp("animation") / "run.html"
    return path, flashlane.run(WORKLOAD, "toy", animation=path).summary


@pytest.fixture
def page(browser, run):
    with opened(browser, run[0]) as it:
        yield it


def position(page):
    return int(page.input_value("#scrubber"))


def expected(film, number):
    step, tables = next(it for index, it in enumerate(played(film)) if index == number)
    places = [it if it is None else f"{it // 48}.{it // 4 % 12}.{it % 4}" for it in tables["map"]]
    return {
        "states": tables["states"],
        "lpns": ["" if it is None else str(it) for it in tables["lpns"]],
        "wear": tables["wear"],
        "map": [it or "\N{EN DASH}" for it in places],
        "sentence": step["text"],
    }


def test_scrubbing_either_way_draws_that_steps_drive(page, run):
    film = film_of(run[0])
    last = len(film["steps"]) - 1
    for number in (last, 3, last - 20, last // 2, 0):
        page.fill("#scrubber", str(number))
        assert page.evaluate(SHOWN) == expected(film, number)


def test_the_counters_end_at_the_result(page, run):
    page.keyboard.press("End")
    summary = run[1]
    shown = [page.inner_text(it) for it in ("#programmed", "#moved", "#erases", "#waf")]
    counts = summary["flash"]["programs"], summary["gc"]["moved_pages"], summary["flash"]["erases"]
    assert shown == [*map(str, counts), f"{summary['write_amplification']:.2f}"]
    assert page.inner_text("#requests") == "80 / 80"


def test_buttons_and_keys_step_and_find_gc(page, run):
    victims = [at for at, it in enumerate(film_of(run[0])["steps"]) if it["kind"] == "victim"]
    presses = [("ArrowLeft", 0), ("ArrowRight", 1), ("#forward", 2), ("#back", 1)]
    presses += [("#next-gc", victims[0]), ("g", victims[1]), ("Shift+G", victims[0])]
    for control, step in presses:
        (page.click if control[0] == "#" else page.keyboard.press)(control)
        assert position(page) == step
    assert page.locator(".block.victim").count() == 1
    assert "GC starts" in page.inner_text("#sentence")
    page.keyboard.press("Home")
    assert position(page) == 0


def test_it_plays_until_it_is_paused_or_ends(page):
    page.clock.install()
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 60)
    page.click("#play")
    page.clock.run_for(3000)
    page.keyboard.press("Space")
    page.clock.run_for(3000)
    assert (position(page), page.inner_text("#play")) == (4, "Play")
    page.select_option("#speed", "200")
    page.click("#play")
    page.clock.run_for(5000)
    assert (page.inner_text("#kind"), page.inner_text("#play")) == ("End", "Play")


def test_dies_are_seen_to_work_side_by_side(browser, tmp_path):
    trace = tmp_path / "two.csv"
    trace.write_text("arrival_ns,op,offset_bytes,size_bytes\n0,write,4096,8192\n")
    flashlane.run(trace, "toy", animation=tmp_path / "two.html")
    with opened(browser, tmp_path / "two.html") as page:
        page.fill("#scrubber", "3")
        statuses = page.locator(".status").all_text_contents()
        assert statuses == ["idle", "programming", "programming", "idle"]
        assert page.locator("#queue li").all_text_contents() == ["1: write 1 and 2"]


@pytest.mark.parametrize("width", [360, 800, 1920])
def test_nothing_is_wider_than_the_window_or_cut_off(page, width):
    page.set_viewport_size({"width": width, "height": 900})
    page.keyboard.press("g")
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert page.evaluate(
        """[...document.querySelectorAll("#sentence, .slot, .entry, #counters div")].every((it) =>
            it.scrollWidth <= it.clientWidth + 1 && it.scrollHeight <= it.clientHeight + 1)"""
    )


def test_users_text_stays_text(browser, tmp_path):
    name = "<img src=x onerror=alert(1)>{{7}}&amp;"
    trace, drive = tmp_path / f"{name}.csv", tmp_path / f"{name}.toml"
    trace.write_text("arrival_ns,op,offset_bytes,size_bytes\n0,read,0,4096\n")
    drive.write_text(flashlane.device("toy").to_toml())
    flashlane.run(trace, drive, animation=tmp_path / "run.html")
    with opened(browser, tmp_path / "run.html") as page:
        assert page.inner_text("#workload") == trace.name and name in page.inner_text("h1")
        assert page.locator("img").count() == 0
