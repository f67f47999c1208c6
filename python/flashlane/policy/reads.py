"""The files that policies open or import while they load and run, such as a table of weights."""

import functools
import hashlib
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib.util import source_from_cache
from types import FrameType
from typing import Any

from flashlane.policy.installed import is_installed

PLUGIN_PREFIX = "_flashlane_plugin_"
"""Starts the name of the module that a `--plugin` file becomes."""
_SYSTEM = ("/dev/", "/proc/", "/sys/")

_read: dict[str, tuple[str, str | None]] = {}
"""Who last opened each file, and its digest then. What one run has read may serve the next."""


@functools.cache
def watch_reads(base: type) -> None:
    """From now on, hears what plug-ins and the methods of subclasses of `base` open."""
    sys.addaudithook(functools.partial(_hear, base))


def files_read(policies: Sequence[str] = ()) -> dict[str, str | None]:
    """Each file's digest: as one of these policies last read it, or else as it is now."""
    files = dict(_read).items()
    return {path: then if who in policies else digest_of(path) for path, (who, then) in files}


def digest_of(path: str) -> str | None:
    """None if there is no such file, which a policy may act on too."""
    with suppress(OSError):
        if os.path.isfile(path):
            status = os.stat(path)
            return _digest(path, status.st_size, status.st_ctime_ns)
    return None


@functools.cache
def _digest(path: str, *_version: int) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _hear(base: type, event: str, arguments: tuple[Any, ...]) -> None:
    if event != "open" or isinstance(arguments[0], int):
        return
    is_written = arguments[2] & (os.O_WRONLY | os.O_CREAT)
    if is_written or not (reader := _reader(sys._getframe().f_back, base)):
        return
    path = os.path.abspath(os.fsdecode(arguments[0]))
    with suppress(ValueError):
        path = source_from_cache(path)
    if not path.startswith(_SYSTEM) and not is_installed(path):
        _read[path] = reader, digest_of(path)


def _reader(frame: FrameType | None, base: type) -> str | None:
    """The name of the policy, or else of the plug-in, whose code is running."""
    reader = None
    while frame:
        if frame.f_code is _hear.__code__:  # Taking a digest opens the file too.
            return None
        names = frame.f_code.co_varnames[: frame.f_code.co_argcount]
        if names and issubclass(kind := type(frame.f_locals.get(names[0])), base):
            return str(getattr(kind, "name", ""))
        if (module := str(frame.f_globals.get("__name__"))).startswith(PLUGIN_PREFIX):
            reader = module
        frame = frame.f_back
    return reader
