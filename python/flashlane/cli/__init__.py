"""The `flashlane` command: a module for each subcommand, and one place where errors end.

Start-up is a large share of a short run. So each subcommand is imported only when it is used, and
imports heavy libraries inside its functions.
"""

import gc
import io
import signal
import sys
from typing import NoReturn

from flashlane import InputError, SimulationError
from flashlane.cli._group import cli as cli
from flashlane.cli._group import run_command
from flashlane.cli._output import print_aside, print_error
from flashlane.core.inputs import guarding_inputs
from flashlane.core.memory_cap import spare_address_space
from flashlane.core.signals import SIGNALLED, unwind_on_signals
from flashlane.diagnostics import FileError, printable
from flashlane.io.files import discard_output

FAILED = 1
BAD_INPUT = 2


def main() -> NoReturn:
    """Runs the command line and exits. With PYTHONDEVMODE=1, a fault shows its traceback."""
    unwind_on_signals()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    spare_address_space()
    status = _exit_status()
    gc.freeze()  # Spares Python its collections at exit, a tenth of a short run.
    sys.exit(status)


def _exit_status() -> int:
    try:
        with guarding_inputs():
            return run_command()
    except BrokenPipeError:  # The reader, such as `head`, has what it wanted.
        return _drop_output(0)
    except KeyboardInterrupt:
        print_aside("interrupted")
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

        print_aside(users_traceback(error))


def _fail(message: str, status: int) -> int:
    print_error(message)
    return status


def _drop_output(status: int) -> int:
    """Keeps Python from failing again when it flushes standard output at exit."""
    discard_output(1)
    return status
