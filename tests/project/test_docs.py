"""Every page's code runs as printed.

A page's `sh` and `python` blocks run in order, in one folder. A `toml` block that starts with
`# NAME.toml` is saved there, as is a `python` block that starts with `# NAME.py`, and
a `text` block straight after commands is what they print.
Replays and studies are cut short. What takes minutes or needs a cluster is only
checked against its program's options, as are the commands that the prose mentions.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from functools import cache
from itertools import dropwhile, pairwise
from pathlib import Path

import click
import polars as pl
import pytest

import flashlane
from flashlane.cli import cli
from pages import PAGES, ROOT, blocks, fenced, prose, text_of

TOO_SLOW = re.compile(
    r"^(make|cargo|pip|dask|python -m|\w+=|flashlane reproduce)|--cluster |gc_policies"
)
MENTION = re.compile(r"(\w+=\S+ )*(flashlane|make|cargo|pip|python -m) ")
STEADY = "--steady-state"
ENVIRONMENT = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}


def commands(script):
    lines = script.replace("\\\n", " ").splitlines()
    return [line for line in lines if line.strip() and not line.startswith("#")]


def with_one_seed(toml):
    keys = tomllib.loads(toml)
    return f"seeds = [1]\n{toml}" if "workloads" in keys and "seeds" not in keys else toml


def output_of(command, folder):
    done = subprocess.run(command, cwd=folder, env=ENVIRONMENT, capture_output=True, text=True)
    assert done.returncode == 0, f"{command}\n{done.stderr}"
    return done.stdout


@pytest.fixture(scope="module")
def follow(tmp_path_factory):
    """Follows a page, once. Gives its folder, and all that was printed."""

    @cache
    def follow(page):
        folder = tmp_path_factory.mktemp("page")
        shutil.copytree(ROOT / "examples", folder / "examples")
        shutil.copy(ROOT / "examples/ssdconfig.xml", folder)
        for study in folder.glob("examples/*.toml"):
            text = re.sub(r"limit = [\d_]+", "limit = 200", study.read_text())
            study.write_text(with_one_seed(text))
        printed = []
        for language, code in fenced(page):
            if language == "sh":
                quick = [line for line in commands(code) if not TOO_SLOW.search(line)]
                script = "\n".join(quick).replace(STEADY, f"{STEADY} --max-drive-writes 0.1")
                printed.append(output_of(["sh", "-ec", script], folder))
            elif language == "python" and "SLURMCluster" in code:
                compile(code, page, "exec")
            elif language == "python" and (name := re.match(r"# (\S+\.py)\n", code)):
                (folder / name[1]).write_text(code)
            elif language == "python":
                printed.append(output_of([sys.executable, "-c", code], folder))
            elif language == "toml" and (name := re.match(r"# (\S+\.toml)\n", code)):
                shows_ranking = "rank  design" in text_of(page)
                (folder / name[1]).write_text(code if shows_ranking else with_one_seed(code))
            elif language == "text" and f"```\n\n```text\n{code}" in text_of(page):
                assert not printed[-1] or code in printed[-1]
        return folder, printed

    return follow


@pytest.mark.parametrize("page", [page for page in PAGES if fenced(page)])
def test_a_page_can_be_followed(follow, page):
    follow(page)


def test_the_tutorials_find_what_they_say(follow):
    folder, printed = follow("docs/tutorials.md")
    assert flashlane.ranking(folder / "strategy")["design"][0] != "CWDP"
    assert pl.read_csv(folder / "strategy/results.csv")["gc.collections"].min() > 0
    assert pl.read_csv(folder / "channels/results.csv")["iops"].is_sorted()
    cheapest = flashlane.ranking(folder / "cheapest")
    best = cheapest.filter("tied").select("raw_flash_bytes", "commands.interleave").rows()
    assert (cheapest["rank"].count(), best) == (14, [(2**37, "independent")] * 2)

    worst = pl.read_csv(folder / "log.csv").sort("latency_ns").row(-1, named=True)
    assert worst["collection_ns"] > worst["latency_ns"] / 2
    events = json.loads((folder / "worst.json").read_text())["traceEvents"]
    assert any(event.get("cat") == "collection" for event in events)
    rows = re.findall(r"^  all .*", "".join(printed), re.MULTILINE)
    before, after = (float(row.split()[4].replace(",", "")) for row in rows)
    assert after < before / 2


def check_click(group, words):
    """The subcommands and options exist. Capitals stand for any."""
    context = click.Context(group)
    while isinstance(group, click.Group) and words and words[0].islower() and words[0][0] != "-":
        group = group.get_command(context, words.pop(0))
        assert group is not None
    known = {flag for option in group.params for flag in option.opts} | {"--help"}
    assert flags(words) <= known


def check_dask(words):
    from distributed.cli import dask_scheduler, dask_worker

    programs = {"scheduler": dask_scheduler.main, "worker": dask_worker.main}
    check_click(click.Group(commands=programs), words)


def check_make(words):
    makefile = text_of("Makefile")
    for word in words:
        name, is_variable, _ = word.partition("=")
        assert re.search(rf"\b{name}\b" if is_variable else rf"^{name}:", makefile, re.MULTILINE)


def check_cargo(words):
    assert words[0] in ("build", "test", "run", "bench")
    values = dict(pairwise(words))
    crate = ROOT / "crates" / values.get("-p", "").removeprefix("flashlane-")
    assert crate.is_dir()
    if "--test" in values:
        assert list(crate.glob(f"tests/{values['--test']}*"))
    if "--profile" in values:
        assert values["--profile"] in tomllib.loads(text_of("Cargo.toml"))["profile"]


def check_pip(words):
    extras = tomllib.loads(text_of("pyproject.toml"))["project"]["optional-dependencies"]
    assert words[0] == "install" and words[1] in [".", *(f".[{name}]" for name in extras)]


def check_module(words):
    assert words[0] == "-m"
    assert flags(words) <= flags(re.findall(r"--[\w-]+", help_of(words[1])))


@cache
def help_of(module):
    """A benchmark without options would run in full, so it is only imported."""
    path = ROOT / module.replace(".", "/")
    source = (path / "__main__.py" if path.is_dir() else path.with_suffix(".py")).read_text()
    arguments = ["-m", module, "--help"] if "parse_args" in source else ["-c", f"import {module}"]
    return output_of([sys.executable, *arguments], ROOT)


def flags(words):
    return {word.partition("=")[0] for word in words if word.startswith("--")}


CHECKS = {
    "flashlane": lambda words: check_click(cli, words),
    "dask": check_dask,
    "make": check_make,
    "cargo": check_cargo,
    "pip": check_pip,
    "python": check_module,
}


def commands_not_run():
    for page in PAGES:
        lines = [line for script in blocks(page, "sh") for line in commands(script)]
        yield from filter(TOO_SLOW.search, lines)
        yield from filter(MENTION.match, re.findall(r"`([^`]+)`", prose(page)))


@pytest.mark.parametrize("command", sorted(set(commands_not_run())))
def test_a_command_that_is_not_run_exists_with_its_options(command):
    words = shlex.split(command, comments=True)
    program, *arguments = dropwhile(lambda word: "=" in word, words)
    CHECKS[program](arguments)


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
    page = text_of("docs/results.md")
    fields = {*names(result.summary), *result.requests.columns}
    assert {name for name in fields if not re.search(rf"[`.]{name}`", page)} == set()


def test_the_slurm_recipe_uses_tls_and_keeps_both_dashboards_on_loopback():
    [recipe] = (it for it in blocks("docs/studies.md", "python") if "SLURMCluster" in it)
    assert "security=True" in recipe
    assert re.findall(r'dashboard.address"[:,] "(.*?):', recipe) == ["127.0.0.1"] * 2
