"""The folder of a sweep.

`flashlane-store/v1/KEY.json` holds one run: its `key`, its `summary`, the `detail` for charts, its
`notes`, `warnings` and `diagnostics`, and the `policy_files` that a policy in Python read. The last
field, `crc32`, checks the bytes before it. Reports are drawn from `table.parquet` beside it, whose
metadata names the baseline, the varied keys, the question and the plots.

A second sweep into one folder waits for the first. Failed and damaged runs are repeated.
"""

import json
import os
import warnings
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from flashlane.diagnostics import Diagnostic, FileError, InputError, as_diagnostic
from flashlane.io.files import FilePath, write_together

VERSION = 1
STORE = "flashlane-store"
"""The subfolder whose presence marks a folder as ours. Making it is atomic."""
_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini", "lost+found"}
_DIAGNOSTICS = ("notes", "warnings")
_SUMMARY_PARTS = ("schema", "run", "device", "requests", "latency_us")

Record = dict[str, Any]
"""One finished run: its `summary`, `detail`, `notes` and `warnings`."""


class Store:
    """Finished runs by their keys, and the table of the last sweep that ended."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder)
        self._root = self.folder / STORE
        self._runs = self._root / f"v{VERSION}"
        self.table_path = self._runs / "table.parquet"
        self.damaged: set[str] = set()
        """The keys of the runs that `load` has found damaged."""

    def exists(self) -> bool:
        return self._root.is_dir()

    def check_version(self) -> None:
        versions = [path.name[1:] for path in self._root.glob("v*")]
        if any(version.isdecimal() and int(version) > VERSION for version in versions):
            raise InputError(
                "newer-version", f"a newer Flashlane wrote {self.folder}", "upgrade to use it"
            )

    def check_ours(self) -> None:
        """Refuses a folder that holds anything but a sweep's results."""
        try:
            names = set(os.listdir(self.folder)) - _LITTER
        except FileNotFoundError:
            return
        except OSError as error:
            raise self._unusable(error) from None
        if names and not self.exists():
            raise InputError(
                "foreign-folder",
                f"{self.folder} holds files that no sweep wrote, such as {min(names)}",
                "give a new or empty folder",
            )
        self.check_version()

    @contextmanager
    def claim(self, on_wait: Callable[[], object]) -> Iterator[None]:
        """Makes the folder, and keeps other sweeps out of it. A killed sweep lets go at once."""
        with warnings.catch_warnings(action="ignore"):  # It warns if it has only soft locks.
            from filelock import FileLock, SoftFileLock, Timeout

        self.check_ours()
        lock_path = self._root / "lock"
        try:
            self._runs.mkdir(parents=True, exist_ok=True)
            lock_path.touch()
        except OSError as error:
            raise self._unusable(error) from None
        # A soft lock would outlive a sweep that was killed.
        if FileLock is SoftFileLock:
            yield
            return
        lock = FileLock(lock_path, fallback_to_soft=False)
        try:
            # Some network file systems have no locks. Each file is still written atomically.
            with suppress(OSError):
                try:
                    lock.acquire(blocking=False)
                except Timeout:
                    on_wait()
                    lock.acquire()
                self._remove_drafts()
            yield
        finally:
            lock.release()

    def load(self, key: str) -> Record | None:
        """None if the run is not stored, or if its file was damaged, as by a power cut."""
        try:
            return _decode(self._path(key).read_bytes(), key)
        except FileNotFoundError:
            return None
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            self.damaged.add(key)
            return None

    def save(self, key: str, record: Record) -> None:
        values = {kind: [it.to_json() for it in record[kind]] for kind in _DIAGNOSTICS}
        stored = {"key": key} | record | {"diagnostics": values}
        start = json.dumps(stored, separators=(",", ":")).encode().removesuffix(b"}")
        self.write({self._path(key): start + _ending(start)})

    def write(self, files: Mapping[FilePath, str | bytes]) -> None:
        try:
            write_together(files)
        except (OSError, InputError) as error:
            remedy = "Finished runs are kept, and the same command resumes"
            failure = Diagnostic(getattr(error, "code", "cannot-write"), str(error), remedy)
            where = (error.errno, error.filename) if isinstance(error, OSError) else (None, None)
            raise FileError(failure, *where) from None

    def _path(self, key: str) -> Path:
        return self._runs / f"{key}.json"

    def _remove_drafts(self) -> None:
        """Only a sweep that was killed leaves any."""
        for draft in [*self._runs.glob(".*.part"), *self.folder.glob(".results.*.part")]:
            draft.unlink()

    def _unusable(self, error: OSError) -> InputError:
        return InputError(
            "unusable-folder",
            f"cannot use {self.folder} as the folder of results: {error.strerror}",
        )


def _ending(start: bytes) -> bytes:
    """The last field of a stored run, which checks every byte before it."""
    return b',"crc32":"%08x"}' % zlib.crc32(start)


def _decode(content: bytes, key: str) -> Record:
    record: Record = json.loads(content)
    start = content[: -len(_ending(b""))]
    if record.pop("crc32", None) is None:  # The first release wrote no checksum.
        is_whole = record["detail"] and all(record["summary"][it] for it in _SUMMARY_PARTS)
    else:
        is_whole = content == start + _ending(start)
    if not is_whole or record.pop("key") != key:
        raise ValueError("the run is damaged")
    values = record.pop("diagnostics", {})
    for kind in _DIAGNOSTICS:
        stored = [Diagnostic.from_json(it) for it in values.get(kind, [])]
        record[kind] = stored or [as_diagnostic(it) for it in record[kind]]
    return record
