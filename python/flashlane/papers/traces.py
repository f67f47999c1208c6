"""The real traces in a folder, and the published workloads that they are.

A file under its usual name takes the name and class of its published workload, and of several such
files the first does. Any other is classed by its statistics. A substitute stays only if its class
has no real trace, or if a claim names it and no trace replaces it.
"""

import os
import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib.resources import files
from pathlib import Path
from typing import Any

from flashlane import InputError, _engine, device
from flashlane.core.simulation import DEFAULT_SEED
from flashlane.diagnostics import Diagnostic
from flashlane.study.document import Document, read_document
from flashlane.study.workloads import WorkloadEntry, open_entry, read_workloads

LIST_FILE = "traces.toml"

# How a trace's file name starts, and what the papers call it.
_USUAL_NAMES = {
    r"fin(ancial)?1": ["fin1"],
    r"fin(ancial)?2": ["fin2"],
    r"websearch\d?|wsrch": ["wsrch", "web"],
    r"exch(ange)?": ["exch", "ex"],
    r"developmenttoolsrelease|devtools|dtrs\w*": ["dev"],
    r"msnstoragefileserver|msn-?(be)?fs": ["msn-b", "msn"],
    r"msnstoragecfs|(msn-?)?cfs": ["msn-c"],
    r"radiusauthentication|rad-as|radius": ["rad", "radius"],
    r"livemapsbackend|livemapsbe|lm-?tbe": ["livemapsbe"],
    r"(w2k8\.)?tpc-?c": ["tpcc"],
    r"(w2k8\.)?tpc-?e": ["tpce"],
    r"(ssd-)?iozone": ["iozn"],
    r"(ssd-)?postmark": ["postm"],
    r"wdev-0": ["dev-0"],
    r"prxy-0": ["pxy-0"],
    r"ts-0": ["ts"],
}
# The other volumes of Microsoft Research Cambridge keep their names.
_VOLUME = re.compile(r"(hm|mds|prn|proj|src1|src2|stg|usr|web)-\d(?![a-z0-9])")
# A sound file that needs an option, which only `traces.toml` can give.
_UNSURE = {
    "implausible-size-unit",
    "implausible-time-unit",
    "sectors-look-like-bytes",
    "time-unit-assumed",
    "times-look-like-seconds",
}
# What the papers' simulators do with a trace.
_AS_PUBLISHED = {"disks": "overlay", "out_of_range": "wrap"}


@dataclass(frozen=True)
class Trace:
    name: str
    aliases: list[str]
    """Its names in the papers."""
    entry: dict[str, Any]
    """Its path and options, as a study lists them."""
    stats: dict[str, Any]


def find_traces(
    folder: str | os.PathLike[str], warn: Callable[[Diagnostic], object]
) -> list[Trace]:
    """The traces that `traces.toml` lists, or else every trace in or below the folder."""
    root = Path(folder).resolve()
    if not root.is_dir():
        raise InputError(
            "no-traces",
            f"{folder} is not a folder",
            "give --traces the folder that holds the traces",
        )
    is_listed = (root / LIST_FILE).exists()
    # A pattern is relative to its study, so the folder's own name needs no escaping.
    everything = Document({"workloads": ["**/*"]}, root / LIST_FILE)
    if not is_listed and not any(path.is_file() for path in root.rglob("[!.]*")):
        raise InputError(
            "no-traces",
            f"{folder} holds no files",
            "give --traces the folder that holds the traces",
        )
    traces = []
    for entry in read_workloads(read_document(root / LIST_FILE) if is_listed else everything):
        try:
            traces.append(_trace(entry, warn))
        except InputError as error:
            reason = error.diagnostic
            if not is_listed and reason.place == everything.place():  # That file does not exist.
                reason = reason.replace_parts(place=None)
            if is_listed or (_aliases(Path(entry.source).name) and reason.code not in _UNSURE):
                raise InputError(reason) from None
            warn(reason.after("left out: "))
    if not traces:
        raise InputError(
            "no-traces", f"no file in {folder} reads as a trace", "`flashlane trace info` says why"
        )
    return traces


def find_excerpts() -> list[Trace]:
    """Those of `excerpts.toml`, if FLASHLANE_TEST_DATA names a folder that has them all."""
    if not (folder := os.environ.get("FLASHLANE_TEST_DATA")):
        return []
    root = Path(folder, "traces").resolve()
    listed = tomllib.loads(files(__package__).joinpath("excerpts.toml").read_text(encoding="utf-8"))
    if not all((root / it["path"]).is_file() for it in listed["workloads"]):
        return []
    entries = read_workloads(Document(listed, root / LIST_FILE))
    return [_trace(entry, lambda _: None) for entry in entries]


def _trace(entry: WorkloadEntry, warn: Callable[[Diagnostic], object]) -> Trace:
    drive = device()
    options = {key: value for key, value in entry.options.items() if value is not None}
    options = _AS_PUBLISHED | options
    workload = open_entry(replace(entry, options=entry.options | options), drive, None).workload
    workload.check_times()
    for warning in workload.warnings:
        warn(warning)
    stats = _engine.trace_stats(workload, drive, DEFAULT_SEED, None)
    if stats["class"] is None:
        raise InputError("only-trims", f"{entry.source} has neither reads nor writes")
    stats["class"] = entry.given_class or stats["class"]
    aliases = _aliases(entry.name if entry.is_named else Path(entry.source).name)
    return Trace(entry.name, aliases, {"path": entry.source, **options}, stats)


def _aliases(file_name: str) -> list[str]:
    name = file_name.lower().replace("_", "-")
    for start, aliases in _USUAL_NAMES.items():
        if name in aliases or re.match(rf"({start})(?![a-z0-9])", name):
            return aliases
    return [volume[0]] if (volume := _VOLUME.match(name)) else []
