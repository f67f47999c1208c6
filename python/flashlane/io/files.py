"""Output files that appear whole or not at all."""

import errno
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext, suppress

from flashlane._engine import InputError

Place = str | os.PathLike[str]

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def atomic_path(destination: Place) -> Iterator[str]:
    """Yields a path to write to, which becomes `destination` if the block ends normally.

    A destination that cannot be written is refused on entry, so enter before any long work.
    """
    name = os.fspath(destination)
    if os.path.isdir(name) or not os.path.basename(name):
        raise InputError(f"cannot write '{name}': it names a folder; give a file name")
    if os.path.exists(name) and not os.path.isfile(name):
        with naming_failures(name):
            yield name  # A pipe or a device cannot be replaced.
        return
    target = os.path.realpath(name)
    folder, base = os.path.split(target)
    draft = os.path.join(folder, f".{base[:40]}.{os.urandom(4).hex()}.part")
    try:
        _create(draft, target, name)
        with naming_failures(name):
            yield draft
        os.replace(draft, target)
    finally:
        with suppress(OSError):
            os.unlink(draft)


def write_atomically(destination: Place, content: str | bytes) -> None:
    """Writes a whole file. Text is stored as UTF-8."""
    write_together({destination: content})


def write_together(files: Mapping[Place, str | bytes]) -> None:
    """No file is replaced until all are written."""
    with ExitStack() as drafts:
        for destination, content in files.items():
            with open(drafts.enter_context(atomic_path(destination)), "wb") as file:
                file.write(content.encode() if isinstance(content, str) else content)


@contextmanager
def scratch_csv(beside: str | None = None) -> Iterator[str]:
    """A temporary file: on the disk of the draft that it will become, or else in TMPDIR."""
    from tempfile import TemporaryDirectory

    folder = os.path.dirname(beside) if beside and os.path.isfile(beside) else None
    with TemporaryDirectory(prefix=".flashlane-", dir=folder) as scratch:
        path = os.path.join(scratch, "requests.csv")
        with nullcontext() if beside else naming_failures(path):
            yield path


@contextmanager
def naming_failures(destination: object) -> Iterator[None]:
    """Says which file found no room, whether Python, the engine or Polars was writing it."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        from_rust = re.search(r"\(os error (\d+)\)", str(error))
        number = int(from_rust[1]) if from_rust else getattr(error, "errno", None)
        if number == errno.EPIPE:
            raise BrokenPipeError(number, os.strerror(number)) from None
        if number not in _NO_ROOM:
            raise
        raise OSError(f"cannot write {destination}: {os.strerror(number)}; make room") from error


def refuse_clashes(outputs: Iterable[object], inputs: Iterable[object]) -> None:
    """No output may replace an input, or another output."""
    files = [it for it in inputs if isinstance(it, str | os.PathLike) and os.path.isfile(it)]
    seen = set()
    for output in (it for it in outputs if isinstance(it, str | os.PathLike)):
        if os.path.exists(output) and any(os.path.samefile(it, output) for it in files):
            raise InputError(f"{output} is an input of this run; write to another name")
        if (path := os.path.realpath(output)) in seen:
            raise InputError(f"{output} is named for two outputs; give each its own file")
        seen.add(path)


def discard_output(descriptor: int) -> None:
    """For a stream that nobody reads any more, so that later writes and Python's exit succeed."""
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
                raise InputError(f"cannot write {name}: it is read-only")
        os.close(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode))
    except FileNotFoundError:
        raise InputError(f"cannot write {name}: its folder does not exist; create it") from None
    except OSError as error:
        raise InputError(f"cannot write {name}: {error.strerror}") from None
