"""The workloads of a study: found, named, and then decoded once."""

import difflib
import glob
import os
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from flashlane import _engine
from flashlane._engine import Device, Workload
from flashlane.core.simulation import DEFAULT_SEED, Progress
from flashlane.diagnostics import Diagnostic, InputError
from flashlane.io.workload import TRACE_OPTIONS, open_with_files
from flashlane.study.document import Document
from flashlane.study.values import Value, checked_name, listed

_GENERATORS = ("synthetic:", "like:")
_ENTRY_KEYS = ("path", "name", "class", *TRACE_OPTIONS)
_EXTENSIONS = re.compile(r"(?<=.)(\.[a-z][a-z0-9]*)?(\.(gz|bz2|xz|zst))?$", re.IGNORECASE)
# blktrace writes a file for each processor, and the reader takes them all, given any one.
_PER_PROCESSOR = re.compile(r"(?<=\.blktrace)\.\d+$")


@dataclass(frozen=True, eq=False)
class WorkloadEntry:
    name: str
    source: Any
    """A file, a generator or a data frame."""
    options: dict[str, object]
    given_class: str | None
    document: Document
    written: str
    """How the study spells it."""
    is_named: bool
    values: dict[str, Value] = field(default_factory=dict)
    """The values of the varied workload keys."""
    stem: str = ""
    """The workload's name without the varied values."""

    @property
    def is_generator(self) -> bool:
        return isinstance(self.source, str) and self.source.startswith(_GENERATORS)

    def about(self, message: Diagnostic) -> Diagnostic:
        """The message with this workload's name in front, unless its place already names it."""
        is_own_file = _is_file(self.source) and not self.is_named
        if message.place and (is_own_file or message.place.file == self.name):
            return message
        return message.after(f"{self.name}: ")


@dataclass(frozen=True, eq=False)
class OpenWorkload:
    entry: WorkloadEntry
    workload: Workload
    fingerprint: str
    workload_class: str
    files: list[str]


def read_workloads(document: Document) -> list[WorkloadEntry]:
    given = document.values.get("workloads", [])
    items = [given] if _is_frame(given) else listed(given)
    if not items:
        remedy = (
            'above the first [table], add a line such as workloads = ["like:tavakkol2016/fin1"]'
        )
        missing = Diagnostic("no-workloads", "there are no workloads", remedy)
        raise document.error(missing, "workloads")
    entries = [
        entry for number, item in enumerate(items, 1) for entry in _entries(document, item, number)
    ]
    # Files of one name, in several folders or formats, go by their paths.
    counts = Counter(entry.name for entry in entries)
    entries = [
        replace(entry, name=_printable(os.path.relpath(entry.source, document.folder)))
        if counts[entry.name] > 1 and not entry.is_named and _is_file(entry.source)
        else entry
        for entry in entries
    ]
    [(name, count)] = Counter(entry.name for entry in entries).most_common(1)
    if count > 1:
        remedy = 'keep one, or give each a name = "..."'
        message = Diagnostic("repeated-name", f"{count} workloads are called {name}", remedy)
        repeated = [entry for entry in entries if entry.name == name]
        raise document.error(message, "workloads", repeated[-1].written)
    return entries


def open_entry(entry: WorkloadEntry, largest: Device, progress: Progress | None) -> OpenWorkload:
    """Refuses a workload that cannot be read, or that does not fit even the `largest` drive."""
    with entry.document.errors_at("workloads", entry.written):
        workload, files = open_with_files(entry.source, entry.options, progress)
        largest = largest._sized_for(workload)
        _engine.check_fits(largest, workload)
        found = entry.given_class or _published_class(entry.source)
        found = found or ("tenants" if workload.has_tenants else None)
        found = found or _engine.trace_stats(workload, largest, DEFAULT_SEED, progress)["class"]
    return OpenWorkload(entry, workload, workload.fingerprint(), found or "trims only", files)


def _entries(document: Document, item: object, number: int) -> list[WorkloadEntry]:
    table = dict(item) if isinstance(item, Mapping) else {"path": item}
    source: Any = table.get("path")
    is_text = isinstance(source, str | os.PathLike)
    written = os.fspath(source) if is_text else ""
    with document.errors_at("workloads", written):
        for key in table.keys() - set(_ENTRY_KEYS):
            near = difflib.get_close_matches(str(key), _ENTRY_KEYS, n=1)
            remedy = f"did you mean {near[0]}?" if near else f"it takes {', '.join(_ENTRY_KEYS)}"
            raise InputError(
                "unknown-study-key",
                f"workload {number} has an unknown key {key!r:.80}",
                remedy,
            )
        if not written and not _is_frame(source):
            raise InputError(
                "workload-unnamed",
                f"workload {number} names nothing",
                'write "FILE" or { path = "FILE" }',
            )
        name, given_class = (
            checked_name(f"a workload's {key}", table[key]) if key in table else None
            for key in ("name", "class")
        )
        if not is_text:
            sources = {f"frame {number}": source}
        elif written.startswith(_GENERATORS):
            sources = {written: written}
        else:
            sources = {path: path for path in _files(document, written)}
        if name and len(sources) > 1:
            raise InputError(
                "name-for-many-files",
                f"{written} matches {len(sources)} files, so it cannot have one name",
            )
    options = {key: table.get(key, document.values.get(key)) for key in TRACE_OPTIONS}
    return [
        WorkloadEntry(
            name or _name(text, found), found, options, given_class, document, written, bool(name)
        )
        for text, found in sources.items()
    ]


def _files(document: Document, pattern: str) -> list[str]:
    if pattern == "-" or "\0" in pattern:
        raise InputError(
            "study-needs-files",
            "a sweep reads its traces from files, so that it can resume",
            "name one",
        )
    for spelling in map(os.path.expanduser, [pattern, pattern.replace("\\", "/")]):
        if os.path.exists(path := document.folder / spelling):
            return [os.fspath(path)]
        matches = glob.glob(spelling, root_dir=document.folder, recursive=True)
        paths = sorted(filter(os.path.isfile, (os.fspath(document.folder / it) for it in matches)))
        if paths:
            return sorted({_PER_PROCESSOR.sub("", path): path for path in paths[::-1]}.values())
    start = "the study file" if document.path else "the current folder"
    raise InputError(
        "no-file-matches", f"no file matches {pattern}", f"paths are relative to {start}"
    )


def _is_frame(source: object) -> bool:
    return hasattr(source, "columns")


def _is_file(source: object) -> bool:
    return isinstance(source, str) and not source.startswith(_GENERATORS)


def _name(text: str, source: object) -> str:
    return _printable(_EXTENSIONS.sub("", os.path.basename(text)) if _is_file(source) else text)


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def _published_class(source: object) -> str | None:
    """A substitute keeps its paper's class if only its length or pace was changed."""
    found = isinstance(source, str) and re.fullmatch(
        r"like:([^,]+)(,\s*(requests|gap)=[^,]*)*", source
    )
    if not found:
        return None
    classes = {row["name"]: row["class"] for row in _engine.substitutes()}
    return classes.get(found[1].strip())
