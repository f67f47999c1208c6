"""Inputs as people write them. A table beside them gives each one's command and right result."""

import json
import re
from functools import reduce

import pytest

pytestmark = pytest.mark.slow


def field(result, path):
    return reduce(lambda it, key: it[int(key) if key.isdigit() else key], path.split("."), result)


def holds(result, claim):
    path, relation, value = re.split("([=<])", claim)
    found = field(result, path)
    if isinstance(found, str):
        return found == value
    return found == pytest.approx(float(value)) if relation == "=" else found < float(value)


def test_every_input_gives_its_result(cli, samples):
    folder = samples / "field"
    _, *rows = (it.split("\t") for it in (folder / "CASES.tsv").read_text().splitlines())
    assert rows
    for name, command, expected, *_ in rows:
        args = [folder / name if it == "{}" else it for it in command.split()]
        done = cli(*args, status=2 if expected.startswith("exit 2") else 0)
        if expected.startswith(("exit 2", "warns")):
            assert expected.split()[-1] in done.stderr, name
        elif expected != "exit 0":
            result = json.loads(done.stdout)
            assert [it for it in expected.split(";") if not holds(result, it)] == [], name
