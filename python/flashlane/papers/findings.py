"""Claims, judged on the runs."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from flashlane.papers.paper import Alternative, Claim, Paper
from flashlane.papers.runs import OVERLOADED, Runs
from flashlane.papers.studies import Plan
from flashlane.papers.verdict import VERDICTS, Part, Verdict, weakest

_MOST_NAMED = 12
_STAND_INS = "synthetic stand-ins"


@dataclass(frozen=True)
class Swept:
    plan: Plan
    runs: Runs


@dataclass(frozen=True)
class Judgement:
    parts: list[Part]
    inputs: str

    @property
    def verdict(self) -> Verdict:
        return weakest(part.verdict for part in self.parts)

    @property
    def uses_stand_ins(self) -> bool:
        return _STAND_INS in self.inputs

    def to_json(self) -> dict[str, Any]:
        return {
            "published": " | ".join(f"{part.what}: {part.published}" for part in self.parts),
            "measured": " | ".join(f"{part.what}: {part.measured}" for part in self.parts),
            "inputs": self.inputs,
            "verdict": self.verdict,
            "parts": [asdict(part) for part in self.parts],
        }


@dataclass(frozen=True)
class Finding:
    paper: str
    claim: Claim
    scale: str
    judgement: Judgement
    alternatives: dict[str, Judgement]
    """By the alternative's name."""

    def to_json(self) -> dict[str, Any]:
        about = {"schema": 1, "id": self.claim.id, "paper": self.paper, "claim": self.claim.text}
        others = {name: it.to_json() for name, it in self.alternatives.items()}
        return about | {"scale": self.scale} | self.judgement.to_json() | {"alternatives": others}


def judge(paper: Paper, swept: Mapping[str, Swept], scale: str) -> list[Finding]:
    """`swept` is by the name of the plan."""
    findings = []
    for claim in paper.claims:
        if claim.experiment is None:
            judgement = Judgement(claim.measure(Runs([])), "the presets, at the paper's size")
            findings.append(Finding(paper.name, claim, "full", judgement, {}))
            continue
        own = swept[claim.experiment]
        others = {
            it.name: _judge(claim, _altered(own, swept[f"{claim.experiment}-{it.name}"], it))
            for it in claim.alternatives
        }
        its_scale = scale if own.plan.reductions else "full"
        findings.append(Finding(paper.name, claim, its_scale, _judge(claim, own), others))
    return findings


def count_verdicts(findings: Sequence[Finding]) -> dict[Verdict, int]:
    verdicts = [finding.judgement.verdict for finding in findings]
    return {verdict: verdicts.count(verdict) for verdict in VERDICTS}


def _altered(own: Swept, other: Swept, alternative: Alternative) -> Swept:
    if alternative.replaces is None:
        return other
    rest = own.runs.without("design", alternative.replaces)
    return Swept(other.plan, Runs(rest.rows + other.runs.rows))


def _judge(claim: Claim, swept: Swept) -> Judgement:
    return Judgement(claim.measure(swept.runs), _inputs(swept))


def _inputs(swept: Swept) -> str:
    groups: dict[str, list[str]] = {}
    for workload in swept.plan.workloads:
        kind = "real traces"
        if workload.entry["path"].startswith(("like:", "synthetic:")):
            kind = _STAND_INS if workload.stands_in else "generated workloads"
        groups.setdefault(kind, []).append(workload.name)
    said = [
        f"{kind} ({', '.join(names) if len(names) <= _MOST_NAMED else len(names)})"
        for kind, names in groups.items()
    ]
    study = swept.plan.study
    replay = ", then replay" if study.get("steady_state") else ""
    said.append(f"initial state {study['set']['initial.state']}{replay}")
    said += swept.plan.reductions or ["at the paper's size"]
    rows = swept.runs.rows
    if count := sum(bool(row.get(OVERLOADED)) for row in rows):
        timed = len(swept.runs.where("mode", "timed").rows)
        said.append(f"arrivals outran the drive in {count:,} of {timed:,} timed runs")
    if count := sum(row.get("steady_state.converged") is False for row in rows):
        said.append(f"{count:,} of {len(rows):,} replays stopped before they settled")
    if count := sum(bool(row.get("fallbacks.merges_to_pblocks")) for row in rows):
        said.append(f"VBP-FAST ran out of VBlocks in {count:,} runs")
    return "; ".join(said)
