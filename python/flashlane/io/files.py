"""Output files that appear whole or not at all."""

import errno
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress

from flashlane.core.inputs import claiming_output
from flashlane.core.signals import unwinding_on_signals
from flashlane.diagnostics import Diagnostic, FileError, InputError

FilePath = str | os.PathLike[str]

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def atomic_path(destination: FilePath) -> Iterator[str]:
    """Yields a path to write to, which becomes `destination` if the block ends normally.

    A destination that cannot be written is refused on entry, so enter before any long work.
    """
    name = os.fspath(destination)
    if os.path.isdir(name) or not os.path.basename(name):
        raise InputError(
            "output-is-folder", f"cannot write '{name}': it names a folder", "give a file name"
        )
    if os.path.exists(name) and not os.path.isfile(name):
        with naming_failures(name):
            yield name  # A pipe or a device cannot be replaced.
        return
    target = os.path.realpath(name)
    folder, base = os.path.split(target)
    draft = os.path.join(folder, f".{base[:40]}.{os.urandom(4).hex()}.part")
    with claiming_output(name), unwinding_on_signals():
        try:
            _create(draft, target, name)
            with naming_failures(name):
                yield draft
            os.replace(draft, target)
        finally:
            with suppress(OSError):
                os.unlink(draft)


def refuse_unwritable(destinations: Iterable[FilePath]) -> None:
    """Checks the outputs before long work, without leaving drafts that a kill would strand."""

    class Tried(Exception):
        """Discards the drafts."""

    with suppress(Tried), ExitStack() as drafts:
        for destination in destinations:
            drafts.enter_context(atomic_path(destination))
        raise Tried


def write_atomically(destination: FilePath, content: str | bytes) -> None:
    """Writes a whole file. Text is stored as UTF-8."""
    write_together({destination: content})


def write_together(files: Mapping[FilePath, str | bytes]) -> None:
    """No file is replaced until all are written."""
    with ExitStack() as drafts:
        for destination, content in files.items():
            with open(drafts.enter_context(atomic_path(destination)), "wb") as file:
                file.write(content.encode() if isinstance(content, str) else content)


@contextmanager
def naming_failures(destination: object) -> Iterator[None]:
    """Says which file found no room, by the name that the user gave and not its draft's."""
    try:
        yield
    except FileError:
        raise
    except OSError as error:
        number = error.errno
        if number == errno.EPIPE:
            raise BrokenPipeError(number, os.strerror(number)) from None
        if number is None or number not in _NO_ROOM:
            raise
        problem = f"cannot write {destination}: {os.strerror(number)}"
        raise FileError(Diagnostic("no-room", problem, "make room"), number, destination) from error


def discard_output(descriptor: int) -> None:
    """Silences a stream that nobody reads, so that later writes and Python's exit succeed."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)


def _create(draft: str, target: str, name: str) -> None:
    """Makes the empty draft, with the permissions of the file that it will replace."""
    try:
        try:
            mode = os.stat(target).st_mode & 0o777
        except FileNotFoundError:
            mode = 0o666
        else:
            if not os.access(target, os.W_OK):
                raise InputError("output-read-only", f"cannot write {name}: it is read-only")
        os.close(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode))
    except FileNotFoundError:
        raise InputError(
            "output-folder-missing", f"cannot write {name}: its folder does not exist", "create it"
        ) from None
    except OSError as error:
        raise InputError("cannot-write", f"cannot write {name}: {error.strerror}") from None
