"""The tables of docs/architecture.md give the layers in the order in which imports run.

import-linter holds the Python to its order, in `make lint`. Cargo refuses a circle of crates.
"""

import re
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[2]


def documented(folder):
    """The layers in a folder, lowest first."""
    page = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    return re.findall(rf"^\| `{folder}/([^`/]+)/?` \|", page, re.MULTILINE)


def read_toml(path):
    return tomllib.loads(path.read_text(encoding="utf-8"))


def test_the_python_layers_are_those_that_import_linter_checks():
    contract = read_toml(ROOT / "pyproject.toml")["tool"]["importlinter"]["contracts"][0]
    # The binding and the package itself are no modules of the package to import-linter.
    layers = [
        it for it in documented("python/flashlane") if it not in ("_engine.pyi", "__init__.py")
    ]
    assert contract["layers"] == [it.removesuffix(".py") for it in reversed(layers)]


def test_crates_depend_only_on_lower_ones():
    order = documented("crates")
    assert sorted(order) == sorted(it.parent.name for it in ROOT.glob("crates/*/Cargo.toml"))
    for place, crate in enumerate(order):
        manifest = read_toml(ROOT / "crates" / crate / "Cargo.toml")
        needed = manifest["dependencies"] | manifest.get("dev-dependencies", {})
        assert not needed.keys() & {f"flashlane-{it}" for it in order[place:]}, crate
