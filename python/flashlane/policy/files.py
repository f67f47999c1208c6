"""Files of policies, as `--plugin` names them, and the tracebacks of their code."""

import os
import sys
import traceback
import types
from pathlib import Path

from flashlane._engine import Device
from flashlane.core.inputs import note_inputs
from flashlane.diagnostics import InputError, Place
from flashlane.policy.base import REGISTERED, Policy
from flashlane.policy.fingerprint import Fingerprint
from flashlane.policy.reads import PLUGIN_PREFIX, files_read, watch_reads

_PACKAGE = str(Path(__file__).parents[1]) + os.sep


def load_plugin(path: str) -> None:
    """Runs a file as a module. Like a script, it can import the files beside it."""
    try:
        source = Path(path).read_bytes()
    except OSError as error:
        problem = f"cannot read the plug-in {path}: {error.strerror}"
        raise InputError("unreadable-file", problem, "check its path and permissions") from None
    module = types.ModuleType(f"{PLUGIN_PREFIX}{len(sys.modules)}")
    module.__file__ = os.path.abspath(path)
    sys.modules[module.__name__] = module
    sys.path.append(os.path.dirname(module.__file__))
    sys.dont_write_bytecode = True  # Cached bytecode misses an edit within the same second.
    watch_reads(Policy)
    try:
        exec(compile(source, module.__file__, "exec", dont_inherit=True), vars(module))
    except InputError as error:
        raise InputError(error.diagnostic.within(Place(path))) from None
    except Exception as error:
        problem = f"the plug-in raised {type(error).__name__}: {error}"
        raise InputError("plugin-raised", problem, place=Place(path)) from error
    note_inputs([path, *files_read()])


def files_of_policies(drive: Device) -> list[str]:
    """The source files of a drive's policies, and what policies have read so far."""
    sources = [file for name in drive._plugins for file in Fingerprint(REGISTERED[name]).files]
    return [*sources, *files_read()]


def users_traceback(error: BaseException) -> str:
    """The traceback of the exception that caused this error, without Flashlane's own frames."""
    if error.__cause__ is None:
        return ""
    shown = traceback.TracebackException.from_exception(error.__cause__)
    shown.stack[:] = [it for it in shown.stack if not it.filename.startswith(_PACKAGE)]
    return "".join(shown.format()).rstrip()
