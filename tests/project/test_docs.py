"""Every page's code runs, and prints what the page says. tests/following.py has the rules.

What takes minutes or needs a cluster is only checked against its program's options, as are the
commands that the prose mentions.
"""

import re
import shlex
import sys
import tomllib
from functools import cache
from itertools import dropwhile, pairwise

import click
import polars as pl
import pytest

import flashlane
from flashlane.cli import cli
from following import TOO_SLOW, commands, follow, output_of
from pages import PAGES, ROOT, blocks, fenced, prose, text_of

MENTION = re.compile(r"(\w+=\S+ )*(flashlane|make|cargo|pip|python -m) ")


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if fenced(page)])
def test_a_page_can_be_followed(page, tmp_path):
    follow(text_of(page), tmp_path)
    if page in FINDINGS:
        FINDINGS[page](tmp_path)


def check_tutorials(folder):
    assert flashlane.ranking(folder / "strategy")["design"][0] != "CWDP"
    assert pl.read_csv(folder / "strategy/results.csv")["gc.collections"].min() > 0
    assert pl.read_csv(folder / "channels/results.csv")["iops"].is_sorted()

    mix = (folder / "shared.toml").read_text().replace("db]", "db]\nchannels = [0, 1]")
    (folder / "apart.toml").write_text(f"{mix}channels = [2, 3]")
    drive = flashlane.device(folder / "small.toml", {"host.fetch_size": 16})
    apart = flashlane.run(folder / "apart.toml", drive, duration="1s", alone=True).summary
    assert apart["tenants"]["db"]["slowdown"] == pytest.approx(1, abs=0.005)


def check_studies(folder):
    cheapest = flashlane.ranking(folder / "cheapest")
    best = cheapest.filter("tied").select("raw_flash_bytes", "commands.interleave").rows()
    assert (cheapest["rank"].count(), best) == (14, [(2**37, "independent")] * 2)


def check_drives(folder):
    assert flashlane.device(folder / "drive.toml").to_dict()["geometry"]["channels"] == 4


# What a page's prose says of the files that its examples leave.
FINDINGS = {
    "docs/tutorials.md": check_tutorials,
    "docs/studies.md": check_studies,
    "docs/drives.md": check_drives,
}


@pytest.mark.parametrize(
    ("language", "code", "shown", "problem"),
    [
        ("python", "result = 1", None, "prints nothing"),
        ("sh", "flashlane --version > version.txt", None, "prints nothing"),
        ("sh", "true", "1", "does not print"),
        ("sh", "make demo", "1", "does not print"),
        ("sh", "echo 10", "1", "does not print"),
        ("sh", "echo 2; echo 1", "1\n2", "does not print"),
    ],
)
def test_an_example_that_does_not_show_its_result_fails(language, code, shown, problem, tmp_path):
    page = f"```{language}\n{code}\n```\n" + (f"\n```text\n{shown}\n```\n" if shown else "")
    with pytest.raises(AssertionError, match=problem):
        follow(page, tmp_path)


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
    return output_of([sys.executable, *arguments], ROOT).stdout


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
