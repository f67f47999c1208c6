"""Options that several commands share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from flashlane._device import DEFAULT_PRESET

Command = TypeVar("Command", bound=Callable[..., Any])


def _key_values(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    for pair in pairs:
        if "=" not in pair:
            raise click.BadParameter(f"'{pair}' is not KEY=VALUE, such as geometry.channels=8")
    return dict(pair.split("=", 1) for pair in pairs)


device_option = click.option(
    "--device",
    "device_source",
    default=DEFAULT_PRESET,
    show_default=True,
    metavar="PRESET|FILE",
    help="A preset, a TOML file, an SSDsim page.parameters or an MQSim ssdconfig.xml.",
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

# The engine checks the values, so that Python and study files get the same messages.
_TRACE_OPTIONS = [
    ("--format", "NAME", "The trace's format, if it is not detected."),
    ("--time-unit", "ns|us|ms|s", "The unit of the trace's times."),
    ("--offset-unit", "UNIT", "The unit of its offsets: bytes, sectors or a size."),
    ("--size-unit", "UNIT", "The unit of its sizes: bytes, sectors or a size."),
    ("--columns", "MAP", "Any other table: time=1,op=2,size=3,offset=4, from 0 or by name."),
    ("--read-op", "TEXT", "What marks a read in that table."),
    ("--write-op", "TEXT", "What marks a write in that table."),
    ("--disk", "N", "Keep only this disk's requests."),
    ("--disks", "overlay|concat", "Several disks share addresses (default), or lie end to end."),
    ("--out-of-range", "wrap|error", "Addresses past the drive's end wrap (default), or fail."),
    ("--limit", "N", "Keep only the first N requests."),
    ("--speed", "FACTOR", "Make requests arrive this many times faster."),
]


def trace_options(command: Command) -> Command:
    """Adds every trace option. The command takes them as `**options`, for `open_workload`."""
    for flag, metavar, text in reversed(_TRACE_OPTIONS):
        command = click.option(flag, metavar=metavar, help=text)(command)
    return command
