"""The `flashlane` command: a module for each subcommand, and one place where errors end.

Start-up is a large share of a short run. So a subcommand's module is imported only when it is
used, and imports heavy libraries inside its functions.
"""

import gc
import io
import signal
import sys
from importlib import import_module
from typing import NoReturn

import click

from flashlane import InputError, SimulationError, __version__
from flashlane.cli._output import print_error
from flashlane.core.endings import SIGNALLED, unwind_on_endings
from flashlane.core.memory_cap import spare_address_space
from flashlane.diagnostics import FileError, printable
from flashlane.io.files import discard_output

# Each is the name of a module here, and of the command in it.
COMMANDS = [
    "run",
    "sweep",
    "report",
    "fit",
    "reproduce",
    "trace",
    "device",
    "design",
]

FAILED = 1
BAD_INPUT = 2


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        # For a name that is unknown, load them all, so that Click can suggest the nearest.
        for name in [cmd_name] if cmd_name in COMMANDS else COMMANDS:
            self.add_command(getattr(import_module(f"{__name__}.{name}"), name), name)
        return super().get_command(ctx, cmd_name)

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # The reader, such as `head`, has what it wanted.
            ctx.exit(_drop_output(0))


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="flashlane %(version)s")
def cli() -> None:
    """Simulate solid-state drives on block traces."""


def main() -> NoReturn:
    """Runs the command line and exits. With PYTHONDEVMODE=1, a fault shows its traceback."""
    unwind_on_endings()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    spare_address_space()
    status = _exit_status()
    gc.freeze()  # Spares Python its collections at exit, a tenth of a short run.
    sys.exit(status)


def _exit_status() -> int:
    try:
        status = cli.main(prog_name="flashlane", standalone_mode=False)
        return status if isinstance(status, int) else 0
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return error.exit_code
    except click.UsageError as error:
        click.UsageError(printable(error.format_message()), error.ctx).show()
        return error.exit_code
    except (click.Abort, KeyboardInterrupt):
        click.echo("interrupted", err=True)
        # Ctrl-C inside an `exec`, as when a dataclass is made, marks CPython to die of the signal
        # at exit, even if it was caught. The next `exec` clears the mark.
        exec("")
        return SIGNALLED + signal.SIGINT
    except SystemExit:
        raise
    except InputError as error:
        _show_users_traceback(error)
        return _fail(str(error), BAD_INPUT)
    except (SimulationError, FileError) as error:
        _show_users_traceback(error)
        return _fail(str(error), FAILED)
    except MemoryError:
        return _fail("out of memory", FAILED)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        return _drop_output(_fail(printable(f"{place}{error.strerror or error}"), FAILED))
    except BaseException as error:  # A Rust panic, here or in Polars, is no Exception.
        if sys.flags.dev_mode:
            raise
        return _fail(f"Flashlane met a fault of its own ({error!r}); please report it", FAILED)


def _show_users_traceback(error: InputError | SimulationError | FileError) -> None:
    if error.code in ("plugin-raised", "policy-raised"):
        from flashlane.policy.files import users_traceback

        click.echo(users_traceback(error), err=True)


def _fail(message: str, status: int) -> int:
    print_error(message)
    return status


def _drop_output(status: int) -> int:
    """Keeps Python from failing again when it flushes standard output at exit."""
    discard_output(1)
    return status
