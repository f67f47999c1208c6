"""Output files that appear whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from flashlane._engine import InputError


@contextmanager
def atomic_path(destination: str | os.PathLike[str]) -> Iterator[str]:
    """Yields a path to write to, which becomes `destination` if the block ends normally.

    A destination that cannot be written is refused on entry, so enter before any long work.
    """
    name = os.fspath(destination)
    if os.path.isdir(name) or not os.path.basename(name):
        raise InputError(f"cannot write '{name}': it names a folder; give a file name")
    if os.path.exists(name) and not os.path.isfile(name):
        yield name  # A pipe or a device cannot be replaced.
        return
    target = os.path.realpath(name)
    folder, base = os.path.split(target)
    draft = os.path.join(folder, f".{base[:40]}.{os.urandom(4).hex()}.part")
    try:
        _create(draft, target, name)
        yield draft
        os.replace(draft, target)
    finally:
        with suppress(OSError):
            os.unlink(draft)


def write_atomically(destination: str | os.PathLike[str], content: str | bytes) -> None:
    """Writes a whole file. Text is stored as UTF-8."""
    with atomic_path(destination) as draft, open(draft, "wb") as file:
        file.write(content.encode() if isinstance(content, str) else content)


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
