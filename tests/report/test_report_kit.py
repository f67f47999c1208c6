import polars as pl
import pytest

from browser import choose, column, opened, tooltip
from flashlane.report.kit import (
    Axis,
    Column,
    Details,
    Fact,
    Figure,
    Notice,
    Page,
    Section,
    Table,
    bar_panels,
    bars,
    lines,
    write_figures,
    write_page,
)
from flashlane.report.kit.scatter import with_labels

MARKUP = "</script><img src=x onerror=alert(1)><!--"
ROWS = pl.DataFrame(
    {
        "mode": ["timed"] * 4 + ["../saturated"] * 2,
        "name": [MARKUP, "=1+1", "disk 10", "disk 9", "a", "b"],
        "size": [1, 2, 3, 4, 1, 2],
        "time": [1000.0, 9.5, float("nan"), 20.0, 1.0, 2.0],
    }
)
SIZE, TIME = Axis("size", "Size (KiB)"), Axis("time", "Time (µs)")


@pytest.fixture(scope="module")
def page():
    curve = lines(ROWS, SIZE, TIME, "mode")
    panels = bar_panels(ROWS, "name", [SIZE, TIME], "mode")
    blocks = [
        MARKUP,
        Details(MARKUP, MARKUP),
        Table(ROWS, caption=MARKUP, views=["mode"]),
        Figure("bars", MARKUP, bars(ROWS, "name", TIME), ROWS, MARKUP, views=["mode"]),
        Figure("lines", "Lines", curve, ROWS),
        Figure("panels", "Panels", panels, ROWS),
    ]
    sections = [Section(MARKUP, blocks), Section("Empty", [])]
    return Page(MARKUP, MARKUP, sections, MARKUP, [Fact(MARKUP, MARKUP)], [Notice(MARKUP)])


@pytest.fixture(scope="module")
def shown(browser, page, tmp_path_factory):
    path = tmp_path_factory.mktemp("kit") / "page.html"
    write_page(page, path)
    with opened(browser, path) as drawn:
        yield drawn


def test_text_stays_text(shown):
    assert shown.locator("h1").text_content() == MARKUP
    assert shown.locator("h2").all_text_contents() == [MARKUP]
    assert MARKUP in shown.locator("#bars svg text").all_text_contents()
    first_bar = shown.locator("#bars .role-mark path").first
    assert tooltip(shown, first_bar) == {"Name": MARKUP, "Time (µs)": "1,000"}
    assert shown.locator("img").count() == 0


def test_tables_sort_by_value_with_gaps_last(shown):
    table = shown.locator("table").first
    table.get_by_role("button", name="time").click()
    assert column(table, "time") == ["9.5", "20", "1,000", "\N{EN DASH}"]
    table.get_by_role("button", name="time").click()
    assert column(table, "time") == ["1,000", "20", "9.5", "\N{EN DASH}"]
    table.get_by_role("button", name="name").click()
    assert column(table, "name")[2:] == ["disk 9", "disk 10"]


def test_panels_stay_in_line_past_a_missing_value(shown):
    marks = shown.locator("#panels .role-mark").all()
    sizes, times = ([bar.bounding_box()["y"] for bar in it.locator("path").all()] for it in marks)
    assert times == sizes[:2] + sizes[3:]


def test_menus_of_one_name_move_together(shown):
    choose(shown, "mode", "../saturated")
    assert column(shown.locator("table").first, "name") == ["a", "b"]
    assert shown.locator("#bars .role-mark path").count() == 2
    choose(shown, "mode", "timed")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("suffix", "start"), [("pdf", b"%PDF"), ("svg", b"<svg"), ("png", b"\x89PNG")]
)
def test_each_view_is_exported_inside_the_folder(page, tmp_path, suffix, start):
    written = write_figures(page, tmp_path / "figures", suffix)
    assert [path.stem for path in written] == ["bars-timed", "bars-saturated", "lines", "panels"]
    data = [path.with_suffix(".csv") for path in written]
    assert sorted(written + data) == sorted((tmp_path / "figures").iterdir())
    assert pl.read_csv(data[0])["name"].to_list()[:2] == [MARKUP, "'=1+1"]
    assert all(path.read_bytes().startswith(start) for path in written)


@pytest.mark.slow
def test_a_figure_is_one_column_wide_or_two_if_it_is_crowded(tmp_path):
    many = pl.DataFrame({"name": [f"disk {n}" for n in range(60)], "size": range(60)})
    figures = [
        Figure(name, "", bars(rows, "name", SIZE), rows)
        for name, rows in [("few", many.head(5)), ("many", many)]
    ]
    page = Page("", "", [Section("", figures)])
    svgs, pdfs = (write_figures(page, tmp_path, suffix) for suffix in ("svg", "pdf"))
    for svg, pdf, points in zip(svgs, pdfs, (240, 504), strict=True):
        assert f'width="{points}pt"' in svg.read_text()
        assert f"/MediaBox [0 0 {points} ".encode() in pdf.read_bytes()


def test_a_table_becomes_latex_whose_text_stays_text(tmp_path):
    rows = pl.DataFrame({"name": ["[a_b] & 5% \\input{x}", None], "time": [12345.6, 0.012345]})
    table = Table(rows, [Column("name", "Name"), Column("time", "Time (µs)", ",.3r")], name="t")
    [path] = write_figures(Page("", "", [Section("", [table])]), tmp_path, "pdf")
    assert path.read_text().splitlines()[3:8] == [
        r"Name & Time \\",
        r" & ($\mu$s) \\",
        r"\midrule",
        r"{[}a\_b] \& 5\% \textbackslash{}input\{x\} & 12,300 \\",
        r"-- & 0.0123 \\",
    ]


def test_a_needed_label_is_placed_however_crowded_its_point():
    rows = pl.DataFrame({"name": [f"design {n}" for n in range(12)], "size": 1, "time": 1.0})
    needed = pl.int_range(pl.len()) < 10
    placed = with_labels(rows, pl.col("name"), SIZE, TIME, (300, 200), needed)
    assert placed["label"].to_list() == ["design 0 +2", *rows["name"][1:10], None, None]
    assert placed.head(10).select("across", "down").is_unique().all()
