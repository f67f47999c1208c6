"""Options that several commands share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from flashlane._engine import Device
from flashlane.cli._output import print_warning
from flashlane.core.device import DEFAULT_PRESET
from flashlane.diagnostics import Diagnostic, Setting
from flashlane.io.workload import TRACE_OPTIONS

Command = TypeVar("Command", bound=Callable[..., Any])


def _key_values(_: object, __: object, pairs: tuple[str, ...]) -> dict[str, str]:
    for pair in pairs:
        if "=" not in pair:
            raise click.BadParameter(f"'{pair}' is not KEY=VALUE, such as geometry.channels=8")
    return dict(pair.split("=", 1) for pair in pairs)


def _quiet_dask(_: object, __: object, address: str | None) -> str | None:
    if address is not None:
        import logging

        logging.disable(logging.ERROR)  # Dask logs a traceback for what the sweep reports itself.
    return address


def _load_plugins(context: click.Context, _: object, paths: tuple[str, ...]) -> None:
    if not paths:
        return
    from flashlane.policy.base import REGISTERED
    from flashlane.policy.files import load_plugin

    for path in paths:
        load_plugin(path)
    context.meta["policy_keys"] = {name: it._key for name, it in REGISTERED.items()}
    if not REGISTERED:
        problem = f"there is no policy in {' or '.join(paths)}"
        print_warning(
            Diagnostic("no-policy", problem, 'give its class a name, as in name = "mine"')
        )


def warn_of_unused_plugins(drive: Device) -> None:
    """For a command that runs one drive. Loading a policy does not choose it."""
    keys = click.get_current_context().meta.get("policy_keys")
    if keys and not drive._plugins:
        name = [*keys][-1]
        problem = "the drive uses no policy that --plugin has loaded"
        print_warning(Diagnostic("plugin-unused", problem, "add ", Setting(keys[name], name)))


plugin_option = click.option(
    "--plugin",
    multiple=True,
    expose_value=False,
    metavar="FILE.py",
    callback=_load_plugins,
    help="Run this Python file first, for the policies that it defines. Repeatable.",
)

device_option = click.option(
    "--device",
    "device_source",
    default=DEFAULT_PRESET,
    show_default=True,
    metavar="PRESET|FILE",
    help="A preset, a TOML file, or a configuration of MQSim, SSDsim, SimpleSSD, FEMU or FlashSim.",
)

set_option = click.option(
    "--set",
    "overrides",
    multiple=True,
    metavar="KEY=VALUE",
    callback=_key_values,
    help="Change a device key, such as allocation.strategy=D. Repeatable.",
)

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")

check_option = click.option(
    "--check", is_flag=True, help="Verify every read and every flash command. Slower."
)

requests_option = click.option(
    "--requests", metavar="FILE", help="Write a row for each request: .csv or .parquet."
)

report_option = click.option(
    "--report", metavar="FILE.html", help="Write charts of latency, load, GC and wear."
)

out_option = click.option("--out", required=True, metavar="DIR", help="The folder for the results.")


jobs_option = click.option(
    "--jobs",
    type=click.IntRange(min=1),
    metavar="N",
    help="Runs at once.  [default: every core, within memory]",
)

cluster_option = click.option(
    "--cluster",
    metavar="ADDRESS",
    callback=_quiet_dask,
    help="Run on the Dask scheduler at this address.",
)


def trace_options(command: Command) -> Command:
    """Adds every trace option. The command takes them as `**options`, for `open_workload`."""
    for name, (metavar, text) in reversed(TRACE_OPTIONS.items()):
        command = click.option(f"--{name.replace('_', '-')}", metavar=metavar, help=text)(command)
    return command
