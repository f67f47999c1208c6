"""`flashlane compare`."""

import re
from pathlib import Path

import click

from flashlane.cli._options import json_option
from flashlane.cli._output import headed_table, print_json, print_note, print_result, print_warning
from flashlane.diagnostics import printable
from flashlane.io.results import read_result
from flashlane.study.measures import Measure
from flashlane.study.pair import Change, Pair

_SCHEMA = 1
_MAIN_FIGURES = re.compile(
    r"requests\.total|latency_us\.(all\.mean|(read|write|flush)\.(mean|p99|p999))|iops"
    r"|throughput_bytes_per_s\..*|write_amplification|flash\.erases|gc\.moved_pages"
    r"|mapping_table\.bytes|energy\.(total_j|mean_power_w)|endurance\.dwpd|tenant_fairness"
    r"|tenants\..+\.(latency_us\.all\.(mean|p99)|iops|slowdown)"
)
_ABSENT = "-"


@click.command()
@click.argument("first", metavar="A.json")
@click.argument("second", metavar="B.json")
@click.option("--all", "shows_all", is_flag=True, help="Show every figure, not only the main ones.")
@json_option
def compare(first: str, second: str, shows_all: bool, as_json: bool) -> None:
    """Set the results of two runs side by side.

    Each file holds what `flashlane run --json` printed. Changes are those from A to B.
    """
    pair = Pair(read_result(Path(first)), read_result(Path(second)))
    warnings = [*pair.warnings()]
    if as_json:
        settings = {name: {"a": a, "b": b} for name, (a, b) in pair.settings.items()}
        figures = {name: it._asdict() for name, it in pair.figures.items()}
        print_json(
            {"schema": _SCHEMA, "settings": settings, "figures": figures, "warnings": warnings}
        )
    else:
        names = f"A  {printable(first)}\nB  {printable(second)}"
        print_result("\n\n".join([names, _settings(pair), _figures(pair, shows_all)]))
    for note in pair.notes():
        print_note(note)
    for warning in warnings:
        print_warning(warning)


def _settings(pair: Pair) -> str:
    rows = [(name, *map(_setting, values)) for name, values in pair.settings.items()]
    if not rows:
        return "The runs have the same settings."
    return headed_table([("setting", "A", "B"), *rows], "<<<")


def _setting(value: object) -> str:
    return _ABSENT if value is None else str(value).lower() if type(value) is bool else str(value)


def _figures(pair: Pair, shows_all: bool) -> str:
    rows = [("figure", "A", "B", "change")]
    for name, change in pair.figures.items():
        if shows_all or (_MAIN_FIGURES.fullmatch(name) and (change.a or change.b)):
            measure = Measure(name)
            a, b = (_ABSENT if it is None else measure.amount(it) for it in (change.a, change.b))
            rows.append((name if shows_all else measure.words, a, b, _change(change)))
    return headed_table(rows, "<>>>")


def _change(change: Change) -> str:
    if change.ratio is None:
        return _ABSENT
    return f"{change.ratio:,.2f}x" if change.ratio >= 2 else f"{change.ratio - 1:+.1%}"
