"""A shipped study file, made into the study that is run: at a scale, on the traces at hand.

Quick scale keeps each drive's parallelism, except that `vbp2014` has 8 chips a channel. Its replays
stop after four drive-writes, often before they have settled. Full scale reaches the steady states
of `tavakkol2016` by fast-forward, but times every round for the claims on wear and on a replay's
course. The variants are reduced at both scales.
"""

import itertools
import json
import tomllib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.resources import files
from typing import Any

from flashlane import _engine, device
from flashlane.papers.paper import Alternative, Experiment, Paper, Reduction
from flashlane.papers.traces import Trace
from flashlane.papers.workloads import Workload, choose_workloads

_STRATEGY = "allocation.strategy"
_INTERLEAVE = "commands.interleave"


@dataclass(frozen=True)
class Scale:
    name: str
    reduction: Callable[[Experiment], Reduction]


FULL = Scale("full", lambda _: Reduction())
QUICK = Scale("quick", lambda experiment: experiment.quick)
SCALES = {scale.name: scale for scale in (QUICK, FULL)}


@dataclass(frozen=True)
class Plan:
    """One sweep."""

    experiment: Experiment
    alternative: Alternative | None
    purpose: str
    """The comment that heads the shipped file."""
    study: dict[str, Any]
    workloads: list[Workload]
    reductions: list[str]
    """How it is smaller than the paper's, in words. Empty at the paper's size."""
    extends: bool = False
    """It only adds seeds, and leaves out the first, which the paper's set-up has run."""

    @property
    def name(self) -> str:
        return "-".join(it.name for it in (self.experiment, self.alternative) if it)

    def to_toml(self) -> str:
        changes = [f"Changed: {self.alternative.title}."] if self.alternative else []
        changes += [f"Reduced: {it}." for it in self.reductions]
        changes += ["`flashlane reproduce` writes this file anew each time, so change a copy."]
        lines = [*(f"# {line}" for line in [*self.purpose.splitlines(), "", *changes]), ""]
        for key, value in sorted(self.study.items(), key=lambda it: isinstance(it[1], dict)):
            if isinstance(value, dict):
                lines += ["", f"[{key}]", *(f"{_toml(k)} = {_toml(v)}" for k, v in value.items())]
            elif key == "workloads":
                lines += ["workloads = [", *(f"  {_toml(it)}," for it in value), "]"]
            else:
                lines.append(f"{key} = {_toml(value)}")
        return "".join(f"{line.rstrip()}\n" for line in lines)


def plans(paper: Paper, scale: Scale, traces: Sequence[Trace]) -> Iterator[Plan]:
    for experiment in paper.experiments:
        package = files(f"flashlane.papers.{paper.name}")
        text = package.joinpath(f"{experiment.name}.toml").read_text(encoding="utf-8")
        heading = itertools.takewhile(lambda line: line.startswith("#"), text.splitlines())
        purpose = "\n".join(line.lstrip("# ") for line in heading)
        for alternative in [None, *paper.alternatives(experiment)]:
            if alternative and alternative.on_excerpts and not alternative.traces:
                continue
            reduction = scale.reduction(experiment)
            if scale is FULL and alternative:
                reduction = experiment.full_variants
            if alternative:
                reduction = replace(reduction, **alternative.reduction)
            study = tomllib.loads(text)
            study.setdefault("seeds", [1])
            real = traces if not alternative or alternative.traces is None else alternative.traces
            needs = () if alternative and alternative.on_excerpts else experiment.needs
            workloads = choose_workloads(study["workloads"], needs, reduction, real)
            if alternative:
                workloads = [_swapped(it, alternative.generators) for it in workloads]
            reductions = _reduce(study, workloads, reduction)
            if alternative:
                _alter(study, alternative)
            if alternative and alternative.drives:
                reductions.append(f"only on {', '.join(alternative.drives)}")
            if alternative and alternative.designs:
                reductions.append(f"only the designs {', '.join(alternative.designs)}")
            extends = _only_adds_seeds(alternative) and reduction == scale.reduction(experiment)
            if extends:
                study["seeds"] = study["seeds"][1:]
            yield Plan(experiment, alternative, purpose, study, workloads, reductions, extends)


def _only_adds_seeds(alternative: Alternative | None) -> bool:
    return alternative is not None and not alternative.keys and [*alternative.study] == ["seeds"]


def _swapped(workload: Workload, generators: Mapping[str, str]) -> Workload:
    if not workload.is_substitute or workload.name not in generators:
        return workload
    return replace(workload, entry=workload.entry | {"path": generators[workload.name]})


def _reduce(study: dict[str, Any], workloads: list[Workload], reduction: Reduction) -> list[str]:
    said = []
    if reduction.workloads:
        said.append(f"{len(workloads)} workloads in place of {len(study['workloads'])}")
    study["workloads"] = [it.entry for it in workloads]
    if limits := [it.requests for it in workloads if "limit" in it.entry]:
        counts = " to ".join(f"{it:,}" for it in sorted({min(limits), max(limits)}))
        said.append(f"the first {counts} requests")
    for preset, geometry in reduction.geometry.items():
        tables = [it for it in study.get("variants", {}).values() if it.get("device") == preset]
        if study.get("device") == preset:
            tables.append(study.setdefault("set", {}))
        for table in tables:
            table |= {f"geometry.{key}": count for key, count in geometry.items()}
        sizes = ", ".join(f"{key} = {count}" for key, count in geometry.items())
        if reduction.shortens_erases:
            erase = _shortened_erase(preset, geometry["pages_per_block"])
            sizes += f", timing.erase = {erase}"
            for table in tables:
                table["timing.erase"] = erase
        said += [f"{preset} with {sizes}"] if tables else []
    if reduction.span_mib and any(it.is_substitute for it in workloads):
        said.append(f"substitutes confined to {reduction.span_mib} MiB")
    if study.get("steady_state") and reduction.max_drive_writes:
        study["max_drive_writes"] = reduction.max_drive_writes
        said.append(f"replay stopped at {reduction.max_drive_writes:g} drive-writes")
    if reduction.seeds:
        study["seeds"] = list(range(1, reduction.seeds + 1))
    return said


def _shortened_erase(preset: str, pages_per_block: int) -> str:
    keys: dict[str, Any] = device(preset).to_dict()
    erase_ns = _engine.parse_duration_ns(keys["timing"]["erase"])
    return f"{erase_ns * pages_per_block // keys['geometry']['pages_per_block'] // 1000}us"


def _alter(study: dict[str, Any], alternative: Alternative) -> None:
    """A design that does without interleaving still does; any other takes the new keys."""
    study |= alternative.study
    common = study.setdefault("set", {})
    for table in [common, *study.get("variants", {}).values()]:
        for key, value in alternative.keys.items():
            is_off = key == _INTERLEAVE and table.get(key) == "off"
            if (table is common or key in table) and not is_off:
                table[key] = value
    if _STRATEGY in common and alternative.design_keys:  # Its designs all have one strategy.
        common |= alternative.design_keys.get(common[_STRATEGY], {})
    elif alternative.designs or alternative.drives or alternative.design_keys:
        study["variants"] = {
            name: keys | alternative.design_keys.get(design, {})
            for name, keys in _each_design(study).items()
            for drive, _, design in [name.rpartition(", ")]
            if design in (alternative.designs or [design])
            and drive in (alternative.drives or [drive])
        }
        study.pop("vary", None)


def _each_design(study: dict[str, Any]) -> dict[str, Any]:
    """The study's variants, with one for each strategy if it varies those."""
    variants: dict[str, Any] = study.get("variants", {"": {}})
    if not (varied := study.get("vary", {}).get(_STRATEGY)):
        return variants
    return {
        f"{name}, {strategy}".removeprefix(", "): keys | {_STRATEGY: strategy}
        for name, keys in variants.items()
        for strategy in (_engine.key_values(_STRATEGY) if varied == "all" else varied)
    }


def _toml(value: object) -> str:
    if isinstance(value, Mapping):
        pairs = (f"{k if k.isidentifier() else _toml(k)} = {_toml(v)}" for k, v in value.items())
        return f"{{ {', '.join(pairs)} }}" if value else "{}"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
