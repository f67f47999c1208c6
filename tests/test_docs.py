"""The examples on the pages about everyday use run as printed."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import flashlane

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page", ["README.md", "docs/commands.md", "docs/devices.md", "docs/reports.md"]
)
def test_commands_run(tmp_path, page):
    script = "".join(block for block in blocks(page, "sh") if block.startswith("flashlane "))
    assert script
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=os.environ | {"PATH": path}, check=True)


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_python_examples_run(tmp_path, page):
    script = "".join(blocks(page, "python"))
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)


def test_the_example_device_file_loads(tmp_path):
    (tmp_path / "drive.toml").write_text(blocks("docs/devices.md", "toml")[0])
    assert flashlane.device(tmp_path / "drive.toml").to_dict()["geometry"]["channels"] == 8


def test_every_field_of_the_result_is_explained():
    def names(table):
        for name, value in table.items():
            yield name
            if isinstance(value, dict) and name != "device":
                yield from names(value)

    keys = {"ftl.kind": "dftl", "buffer.size": "64KiB", "wear.erase_limit": 1000}
    with pytest.warns(UserWarning, match="no steady state"):
        result = flashlane.run(
            "synthetic:requests=100,reads=100%",
            flashlane.device("hu2013", keys),
            steady_state=True,
            requests=True,
        )
    page = (ROOT / "docs/results.md").read_text(encoding="utf-8")
    fields = {*names(result.summary), *result.requests.columns}
    assert {name for name in fields if not re.search(rf"[`.]{name}`", page)} == set()
