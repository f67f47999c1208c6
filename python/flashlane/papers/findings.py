"""Claims, judged on the runs.

claims.json lists an object for each claim:

- `schema`, `id`, `paper`, `claim` and `scale` say which it is.
- `published`, `measured`, `inputs` and `verdict` are text.
- Each of its `parts` has `what`, `published`, `measured`, `verdict` and `margins`. A margin has
  `case`, `design`, `rival`, `ratio`, `low` and `high`.
- `alternatives` has the `title` and the last five fields under each variant's name.
- `cause` is null, or for a miss has a `status` (shown, partly-shown, undecidable or unknown), a
  `text` and its `variants`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from flashlane.papers.causes import Cause, find_cause
from flashlane.papers.paper import Alternative, Claim, Paper
from flashlane.papers.runs import OVERLOADED, Runs
from flashlane.papers.studies import Plan
from flashlane.papers.verdict import VERDICTS, Part, Verdict, weakest

SCHEMA = 1
"""The version of each claim in claims.json. A new field leaves it as it is."""
_MOST_NAMED = 12
_SUBSTITUTES = "synthetic substitutes"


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
    def uses_substitutes(self) -> bool:
        return _SUBSTITUTES in self.inputs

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

    @property
    def cause(self) -> Cause | None:
        parts = {name: it.parts for name, it in self.alternatives.items()}
        undecidable = self.claim.undecidable if self.judgement.uses_substitutes else ""
        cause = find_cause(self.judgement.parts, self.claim.suspects, parts, undecidable)
        return cause and replace(cause, text=f"{cause.text} {self.claim.remark}".strip())

    def to_json(self) -> dict[str, Any]:
        claim, cause = self.claim, self.cause
        return {
            "schema": SCHEMA,
            "id": claim.id,
            "paper": self.paper,
            "claim": claim.text,
            "scale": self.scale,
            **self.judgement.to_json(),
            "cause": asdict(cause) if cause else None,
            "alternatives": {
                it.name: {"title": it.title} | self.alternatives[it.name].to_json()
                for it in claim.variants
            },
        }


def judge(paper: Paper, swept: Mapping[str, Swept], scale: str) -> list[Finding]:
    """`swept` is by the name of the plan."""
    findings = []
    for claim in paper.claims:
        if claim.experiment is None:
            judgement = Judgement(claim.measure(Runs([])), "the presets, at the paper's size")
            findings.append(Finding(paper.name, claim, "full", judgement, {}))
            continue
        own = swept[claim.experiment]
        others = {it.name: _judge(claim, _altered(own, swept, it)) for it in claim.variants}
        its_scale = scale if own.plan.reductions else "full"
        findings.append(Finding(paper.name, claim, its_scale, _judge(claim, own), others))
    return findings


def count_verdicts(findings: Sequence[Finding], variant: str = "") -> dict[Verdict, int]:
    """Under a variant, a claim that it does not touch keeps its own verdict."""
    verdicts = [it.alternatives.get(variant, it.judgement).verdict for it in findings]
    return {verdict: verdicts.count(verdict) for verdict in VERDICTS}


def tally(findings: Sequence[Finding], variant: str = "") -> str:
    return ", ".join(f"{count} {it}" for it, count in count_verdicts(findings, variant).items())


def _altered(own: Swept, swept: Mapping[str, Swept], alternative: Alternative) -> Swept:
    if alternative.reread:
        return Swept(own.plan, alternative.reread(own.runs))
    other = swept[f"{own.plan.name}-{alternative.name}"]
    if other.plan.extends:
        same = own.runs.where("design", *alternative.designs)
        return Swept(other.plan, Runs(same.rows + other.runs.rows))
    return other


def _judge(claim: Claim, swept: Swept) -> Judgement:
    return Judgement(claim.measure(swept.runs), _inputs(swept))


def _inputs(swept: Swept) -> str:
    groups: dict[str, list[str]] = {}
    for workload in swept.plan.workloads:
        kind = "real traces"
        if workload.entry["path"].startswith(("like:", "synthetic:")):
            kind = _SUBSTITUTES if workload.is_substitute else "generated workloads"
        groups.setdefault(kind, []).append(workload.name)
    said = [
        f"{kind} ({', '.join(names) if len(names) <= _MOST_NAMED else len(names)})"
        for kind, names in groups.items()
    ]
    study = swept.plan.study
    replay = ", then replay" if study.get("steady_state") else ""
    replay += ", fast-forwarded" if study.get("fast_forward") else ""
    said.append(f"initial state {study['set']['initial.state']}{replay}")
    said += swept.plan.reductions or ["at the paper's size"]
    if (seeds := len(swept.runs.distinct("seed"))) > 1:
        said.append(f"the mean of {seeds} seeds")
    rows = swept.runs.rows
    if count := sum(bool(row.get(OVERLOADED)) for row in rows):
        timed = len(swept.runs.where("mode", "timed").rows)
        said.append(f"arrivals outran the drive in {count:,} of {timed:,} timed runs")
    if count := sum(row.get("steady_state.converged") is False for row in rows):
        said.append(f"{count:,} of {len(rows):,} replays stopped before they settled")
    if count := sum(bool(row.get("fallbacks.merges_to_pblocks")) for row in rows):
        said.append(f"VBP-FAST ran out of VBlocks in {count:,} runs")
    return "; ".join(said)
