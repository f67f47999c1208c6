"""Whatever is public stays: public_names.toml lists the names that users may rely on."""

import inspect
import json
import tomllib
from pathlib import Path

import click
import pytest

import flashlane
from flashlane import _engine
from flashlane.cli import cli as program
from flashlane.core.nested import flatten
from flashlane.diagnostics import Place
from flashlane.fitting.twin import Twin
from flashlane.io.workload import TRACE_OPTIONS
from flashlane.sim.stepping import Completion, Location
from flashlane.study.values import STUDY_KEYS

PINNED = tomllib.loads((Path(__file__).parents[1] / "public_names.toml").read_text())
WORKLOAD = "synthetic:requests=100,span=1MiB"
SMALL = {"geometry.blocks_per_plane": 256}
MIX = Path(__file__).parents[1] / "stored/v2/mix.toml"

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def commands(command=program, path="flashlane"):
    context = click.Context(command)
    options = []
    for parameter in command.params:
        options += [flag for flag in parameter.opts if flag.startswith("--")]
        options += getattr(parameter.type, "choices", [])
    yield path, options
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            yield from commands(command.get_command(context, name), f"{path} {name}")


def fields(value):
    """Dotted names. Those of the objects in a list stand under the list's name."""
    if isinstance(value, list):
        return [name for item in value if isinstance(item, dict) for name in fields(item)]
    leaves = dict(flatten(value))
    lists = {key: item for key, item in leaves.items() if isinstance(item, list)}
    return [*leaves, *(f"{key}.{name}" for key, item in lists.items() for name in fields(item))]


def python_names():
    def members(thing):
        annotated = (inspect.get_annotations(it) for it in getattr(thing, "__mro__", []))
        names = set(dir(thing)).union(*annotated)
        return sorted(name for name in names if not name.startswith("_"))

    yield "flashlane", flashlane.__all__
    yield "flashlane.design", flashlane.design.__all__
    for module in (flashlane, flashlane.design):
        for name in module.__all__:
            if inspect.isfunction(thing := getattr(module, name)):
                yield f"{module.__name__}.{name}", list(inspect.signature(thing).parameters)
    policies = [getattr(flashlane, it) for it in flashlane.__all__ if it.endswith("Policy")]
    for kind in (flashlane.Device, flashlane.Result, flashlane.Simulation, *policies):
        yield f"flashlane.{kind.__name__}", members(kind)
    for kind in (flashlane.InputError, flashlane.SimulationError):
        yield f"flashlane.{kind.__name__}", members(kind("example", "it is wrong"))
    for method in ("__init__", "submit", "advance", "set_gc", "locate"):
        parameters = inspect.signature(getattr(flashlane.Simulation, method)).parameters
        yield f"flashlane.Simulation.{method}", list(parameters)
    # These have no public name, but users are handed them.
    for kind in (Completion, Location, Twin, Place, _engine.Blocks, _engine.Drive, _engine.Waiting):
        yield kind.__name__, members(kind)


def inputs():
    keys = fields(flashlane.device().to_dict())
    yield "presets", [name for name, _ in _engine.presets()]
    yield "stand-ins", [row["name"] for row in _engine.substitutes()]
    yield "trace options", list(TRACE_OPTIONS)
    yield "study keys", list(STUDY_KEYS)
    yield "device keys", keys
    for key in keys:
        if words := [it for it in _engine.key_values(key) if isinstance(it, str)]:
            yield key, words


def outputs(cli, serve, folder):
    def printed(command, *arguments):
        return fields(json.loads(cli(*command.split(), *arguments, "--json").stdout))

    optional = {"ftl.kind": "dftl", "buffer.size": "64KiB", "wear.erase_limit": 1000}
    timeline = folder / "timeline.json"
    runs = [
        flashlane.run(WORKLOAD, flashlane.device("hu2013", SMALL | optional), requests=True),
        flashlane.run(WORKLOAD, flashlane.device("vbp2014", {"ftl.kind": "vbp-fast"})),
        flashlane.run(WORKLOAD, "hu2013", steady_state=True, max_drive_writes=1e-4),
        flashlane.run(WORKLOAD, "hu2013", timeline=timeline),
        flashlane.run(MIX, MIX.with_name("device.toml"), alone=True),
        flashlane.run(MIX.with_name("zones.csv"), "zns"),
        flashlane.run(WORKLOAD, "client-tlc"),
    ]
    yield "run", [name for run in runs for name in fields(run.summary)]
    yield "request log", flashlane.run(MIX, requests=True).requests.columns
    yield "serve", fields(serve("--json").stop())
    yield "blocks", flashlane.Simulation(MIX.with_name("device.toml")).blocks().columns
    yield "timeline", fields(json.loads(timeline.read_text()))

    study = {"device": "hu2013", "workloads": [WORKLOAD], "vary": {"host.queue_depth": [1, 2]}}
    yield "sweep", flashlane.sweep(study, folder / "out", report=False).columns
    yield "ranking", flashlane.ranking(folder / "out").columns
    workloads = WORKLOAD, MIX, MIX.with_name("zones.csv")
    yield "trace info", [name for it in workloads for name in printed("trace info", it)]
    for command in ("device list", "design channels", "design map-size"):
        yield command, printed(command)


def lost(group, names):
    found = {heading: set(its) for heading, its in names}
    missing = {
        key: set(text.split()) - found.get(key, set()) for key, text in PINNED[group].items()
    }
    return {heading: its for heading, its in missing.items() if its}


def test_no_command_or_flag_is_lost():
    assert lost("commands", commands()) == {}


def test_no_python_name_is_lost_and_none_is_exported_unpinned():
    assert lost("python", python_names()) == {}
    assert set(dir(flashlane)) == set(PINNED["python"]["flashlane"].split())


def test_no_key_or_named_value_is_lost():
    assert lost("inputs", inputs()) == {}


def test_no_output_field_is_lost(cli, serve, tmp_path):
    assert lost("outputs", outputs(cli, serve, tmp_path)) == {}


def test_the_trace_options_are_the_engines():
    with pytest.raises(flashlane.InputError, match=f"not one of {', '.join(TRACE_OPTIONS)}$"):
        flashlane.run(WORKLOAD, zzz=1)


def test_commands_that_take_a_device_take_its_keys_too():
    for path, options in commands():
        assert "--device" not in options or "--set" in options, path
