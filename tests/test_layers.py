"""Imports run one way: down the tables of docs/architecture.md, and never in a circle.

This reads only source text, so it needs no built engine: `python tests/test_layers.py`.
"""

import re
import sys
import tomllib
from graphlib import CycleError, TopologicalSorter
from itertools import count
from pathlib import Path

import pytest

from imports import module_of, python_imports, rust_imports

ROOT = Path(__file__).parent.parent
PACKAGE = ROOT / "python/flashlane"
CRATES = sorted(path.parent.name for path in ROOT.glob("crates/*/Cargo.toml"))


def documented(folder):
    """The layers in a folder, lowest first."""
    page = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    return re.findall(rf"^\| `{folder}/([^`/]+)/?` \|", page, re.MULTILINE)


def upward(needs, order):
    return sorted(
        f"{layer} imports {needed}"
        for layer in needs
        for needed in needs[layer]
        if order.index(needed) > order.index(layer)
    )


def circle(needs):
    """One circle, as `a -> b -> a`, or None."""
    try:
        TopologicalSorter({it: sorted(needs[it]) for it in sorted(needs)}).prepare()
    except CycleError as error:
        return " -> ".join(reversed(error.args[1]))
    return None


def named(imports, root):
    return {
        file.relative_to(root).as_posix(): {it.relative_to(root).as_posix() for it in needed}
        for file, needed in imports.items()
    }


def python_layers(package):
    needs = {}
    for file, needed in named(python_imports(package), package).items():
        needs.setdefault(file.split("/")[0], set()).update(it.split("/")[0] for it in needed)
    return needs


def crate_layers(crates):
    def needed(table):
        for name, value in table.items():
            if name.endswith("dependencies"):
                yield from (it.partition("-")[2] for it in value if it.startswith("flashlane-"))
            elif isinstance(value, dict):
                yield from needed(value)

    manifests = crates.glob("*/Cargo.toml")
    return {it.parent.name: set(needed(tomllib.loads(it.read_text()))) for it in manifests}


def rust_circle(source):
    """A circle between files, or else between the folders and files that share a folder."""
    files = named(rust_imports(source), source)
    folders = {module_of(Path(file))[:-1] for file in files}

    def entry(file, depth):
        module = module_of(Path(file))[: depth + 1]
        return "/".join(module) + "/" if len(module) > depth and module in folders else file

    entries, causes = {}, {}
    for file, needed in files.items():
        for other in sorted(needed):
            ours, theirs = module_of(Path(file)), module_of(Path(other))
            depth = next(at for at in count(1) if ours[:at] != theirs[:at]) - 1
            start, end = entry(file, depth), entry(other, depth)
            entries.setdefault(start, set()).add(end)
            causes.setdefault(f" {start} -> {end} ", f"{file} imports {other}")
    if (found := circle(files)) or not (found := circle(entries)):
        return found
    return f"{found}, as {', '.join(it for step, it in causes.items() if step in f' {found} ')}"


def test_python_layers_import_only_lower_ones():
    needs, order = python_layers(PACKAGE), documented("python/flashlane")
    assert sorted(order) == sorted(needs), "docs/architecture.md must list each layer once"
    assert upward(needs, order) == []


def test_python_files_import_in_no_circle():
    found = circle(named(python_imports(PACKAGE), PACKAGE))
    assert not found, found


def test_crates_import_only_lower_ones():
    order = documented("crates")
    assert sorted(order) == CRATES, "docs/architecture.md must list each crate once"
    assert upward(crate_layers(ROOT / "crates"), order) == []


@pytest.mark.parametrize("crate", CRATES)
def test_a_crates_files_and_folders_import_in_no_circle(crate):
    found = rust_circle(ROOT / "crates" / crate / "src")
    assert not found, found


def plant(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


@pytest.mark.parametrize(
    "line",
    [
        "import kit.high.b",
        "from kit.high import b",
        "from kit.high.b import thing",
        "from ..high import b",
        "def late():\n    from kit.high.b import thing",
    ],
)
def test_a_planted_python_import_is_found(tmp_path, line):
    package = plant(tmp_path / "kit", {"low/a.py": line, "high/b.py": "from kit.low import a"})
    assert upward(python_layers(package), ["low", "high"]) == ["low imports high"]
    assert circle(named(python_imports(package), package)) == "high/b.py -> low/a.py -> high/b.py"


@pytest.mark.parametrize("table", ["dependencies", "dev-dependencies", "target.x.dependencies"])
def test_a_planted_crate_dependency_is_found(tmp_path, table):
    manifest = f"[{table}]\nflashlane-high.workspace = true\nserde = '1'"
    plant(tmp_path, {"low/Cargo.toml": manifest, "high/Cargo.toml": ""})
    assert upward(crate_layers(tmp_path), ["low", "high"]) == ["low imports high"]
    assert upward(crate_layers(tmp_path), ["high", "low"]) == []


TWO_FILES = {
    "lib.rs": "mod a; mod b; pub use a::A; pub use b::{B as Renamed, *};",
    "b.rs": "use crate::A; pub struct B(A); pub const fn make() {}",
}


@pytest.mark.parametrize(
    "code",
    [
        "use crate::b::B;",
        "use super::{b::{self, B as Other}};",
        "use crate::Renamed;",
        "use crate::make;",
        "use crate::b::*;",
        "use crate::b; fn f() { b::make() }",
        'fn f() { let quote = \'"\'; crate::b::make(); let text = ""; }',
        "fn f<'a>(it: &'static super::b::B) {}",
        "pub use crate::b::B; fn f(it: B) {}",
        "mod inner { use super::super::b::B; }",
        "#[cfg(test)] fn t() {} use crate::b::B;",
        "struct S { #[cfg(test)] seen: u8, it: crate::b::B }",
    ],
)
def test_a_planted_circle_of_rust_files_is_found(tmp_path, code):
    source = plant(tmp_path, TWO_FILES | {"a.rs": f"pub struct A; {code}"})
    assert rust_circle(source) == "a.rs -> b.rs -> a.rs"


@pytest.mark.parametrize(
    "code",
    [
        "pub use crate::b::B;",
        "pub(crate) use crate::b::B;",
        '/// See [`crate::b::B`].\nconst TEXT: &str = r#"a " crate::b::B"#;',
        "#[cfg(test)] mod tests { use crate::b::B; }",
        "#[cfg(test)] impl<X, Y> From<crate::b::B> for A {}",
        "#[cfg(test)] mod tests;",
        "use other_crate::b::B;",
    ],
)
def test_what_is_no_import_makes_no_circle(tmp_path, code):
    files = {"a.rs": f"pub struct A; {code}"}
    if code.endswith("mod tests;"):
        files["a/tests.rs"] = "use crate::b::B;"
    assert rust_circle(plant(tmp_path, TWO_FILES | files)) is None


@pytest.mark.parametrize(
    "use",
    [
        "mod child; fn f() { child::make() }",
        "macro_rules! all { ($($it:ident,)*) => { $(mod $it; $it::make();)* } } all! { child, }",
    ],
)
def test_a_planted_circle_of_parent_and_child_is_found(tmp_path, use):
    files = {"lib.rs": f"pub struct Top; {use}", "child.rs": "use super::Top; pub fn make() {}"}
    assert rust_circle(plant(tmp_path, files)) == "child.rs -> lib.rs -> child.rs"


def test_a_planted_circle_of_rust_folders_is_found(tmp_path):
    files = {
        "lib.rs": "mod x; mod y;",
        "x/mod.rs": "mod high; mod low; pub use low::Low;",
        "x/high.rs": "use crate::y::Middle;",
        "x/low.rs": "pub struct Low;",
        "y.rs": "use crate::x::Low; pub struct Middle;",
    }
    assert rust_circle(plant(tmp_path, files)) == (
        "x/ -> y.rs -> x/, as x/high.rs imports y.rs, y.rs imports x/low.rs"
    )


if __name__ == "__main__":
    sys.exit(pytest.main([__file__, "--noconftest", *sys.argv[1:]]))
