"""Files of policies, as `--plugin` names them, and the tracebacks of their code."""

import os
import sys
import traceback
import types
from pathlib import Path

from flashlane.diagnostics import InputError, Place

_PACKAGE = str(Path(__file__).parents[1]) + os.sep


def load_plugin(path: str) -> None:
    """Runs a file as a module. Like a script, it can import the files beside it."""
    try:
        source = Path(path).read_bytes()
    except OSError as error:
        problem = f"cannot read the plug-in {path}: {error.strerror}"
        raise InputError("unreadable-file", problem, "check its path and permissions") from None
    module = types.ModuleType(f"_flashlane_plugin_{len(sys.modules)}")
    module.__file__ = os.path.abspath(path)
    sys.modules[module.__name__] = module
    sys.path.append(os.path.dirname(module.__file__))
    try:
        # Not imported, as cached bytecode can miss an edit that is made within the same second.
        exec(compile(source, module.__file__, "exec", dont_inherit=True), vars(module))
    except InputError as error:
        raise InputError(error.diagnostic.within(Place(path))) from None
    except Exception as error:
        problem = f"the plug-in raised {type(error).__name__}: {error}"
        raise InputError("plugin-raised", problem, place=Place(path)) from error


def users_traceback(error: BaseException) -> str:
    """Of the exception that caused this error, without Flashlane's own frames."""
    if error.__cause__ is None:
        return ""
    shown = traceback.TracebackException.from_exception(error.__cause__)
    shown.stack[:] = [it for it in shown.stack if not it.filename.startswith(_PACKAGE)]
    return "".join(shown.format()).rstrip()
