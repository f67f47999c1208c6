"""The report of each paper, and the overview of all claims."""

from collections.abc import Mapping, Sequence

import polars as pl

from flashlane.papers.authors import AUTHORS
from flashlane.papers.findings import Finding, Judgement, Swept, count_verdicts, tally
from flashlane.papers.paper import EXCERPTS, SUBSTITUTES, TODAY, Paper
from flashlane.papers.verdict import FAR, LITTLE, SIZE_TOLERANCE, Margin
from flashlane.report.kit import Block, Column, Details, Fact, Notice, Page, Section, Table
from flashlane.report.kit.page import Tone

_TONES: dict[str, Tone] = {"reproduced": "good", "direction": "fair", "not-reproduced": "bad"}
_ROWS_IN_SIGHT = 11
_VERDICT = Column("verdict", "Verdict", tones=_TONES)
_BESIDE = {
    AUTHORS.name: "By the author's rules",
    EXCERPTS.name: "On real excerpts",
    SUBSTITUTES.name: "On substitutes",
}
_RULE = (
    "A part of a claim is reproduced if its direction holds in every case, and each effect is "
    f"within {SIZE_TOLERANCE:.0%} of the published one. It is direction if the direction holds in "
    "more than half of the cases, and otherwise not-reproduced. A claim takes the verdict of its "
    f'weakest part. "Little" is within {LITTLE:.0%}, and "far" is over {FAR:g} times.'
)


def overview_page(findings: Sequence[Finding]) -> Page:
    sections = []
    for paper in dict.fromkeys(finding.paper for finding in findings):
        own = [finding for finding in findings if finding.paper == paper]
        figures = f"Its figures are in {paper}/report.html."
        sections.append(Section(paper, [*_verdicts(own), *_misses(own), figures]))
    return _page("The papers' claims", "", findings, [*sections, Section("The rule", [_RULE])])


def paper_page(paper: Paper, swept: Mapping[str, Swept], findings: Sequence[Finding]) -> Page:
    data = {name: it.runs for name, it in swept.items()}
    by_id = {finding.claim.id: finding for finding in findings}
    sections = [Section("Verdicts", [*_verdicts(findings), _RULE])]
    sections.append(Section("The causes of the misses", _misses(findings)))
    for exhibit in paper.exhibits:
        claims = [block for it in exhibit.claims for block in _claim(by_id[it])]
        sections.append(Section(exhibit.title, [*exhibit.draw(data), *claims]))
    studies: list[Block] = [
        "Each study file lies beside this report, with its runs in a folder of the same name.",
        *(Details(f"{name}.toml", it.plan.to_toml()) for name, it in swept.items()),
    ]
    sections += [Section("On today's chips", _today(findings)), Section("Studies", studies)]
    return _page(paper.title, paper.citation, findings, sections)


def _page(title: str, subtitle: str, findings: Sequence[Finding], sections: list[Section]) -> Page:
    counts = count_verdicts(findings)
    lead = "Of {} claims: {} reproduced, {} right in direction only, {} not reproduced.".format(
        len(findings), *counts.values()
    )
    notices = []
    if any(AUTHORS.name in it.alternatives for it in findings):
        lead += f" With {AUTHORS.title}: {tally(findings, AUTHORS.name)}."
        notices.append(
            "That simulator is SSDSim-Sharp, by the first author of the papers of 2014 and 2016. "
            "It dates from 2017, so nothing proves that they ran this very code."
        )
    if any(finding.judgement.uses_substitutes for finding in findings):
        notices.append(
            "Synthetic substitutes take the place of traces here. They match the published "
            "statistics, but a result on one is not a result on the trace."
        )
    if reduced := {finding.scale for finding in findings} - {"full"}:
        notices.append(
            f"The scale is {reduced.pop()}: workloads are shortened and drives shrunk, as the "
            "inputs of each claim say. --scale full runs the papers' sizes."
        )
    facts = [Fact(str(count), verdict) for verdict, count in counts.items()]
    return Page(title, lead, sections, subtitle, facts, [Notice(text) for text in notices])


def _verdicts(findings: Sequence[Finding]) -> list[Table]:
    """A long table scrolls, and no verdict should be out of sight."""
    beside = [name for name in _BESIDE if any(name in it.alternatives for it in findings)]
    rows = [
        [it.claim.id, it.claim.text, it.scale, it.judgement.verdict]
        + [it.alternatives[name].verdict if name in it.alternatives else "" for name in beside]
        for it in findings
    ]
    columns = [
        Column("id", "Claim"),
        Column("text", "In short"),
        Column("scale", "Scale"),
        _VERDICT,
        *(Column(name, _BESIDE[name], tones=_TONES) for name in beside),
    ]
    starts = range(0, len(rows), _ROWS_IN_SIGHT)
    return [_table(rows[start : start + _ROWS_IN_SIGHT], columns) for start in starts]


def _misses(findings: Sequence[Finding]) -> list[Block]:
    return [f"{it.claim.id}. {cause.text}" for it in findings if (cause := it.cause)]


def _claim(finding: Finding) -> list[Block]:
    claim, own, cause = finding.claim, finding.judgement, finding.cause
    blocks: list[Block] = [
        Notice(f"{claim.id}. {claim.text}: {own.verdict}.", _TONES[own.verdict]),
        *_parts(own),
        *([Notice(cause.text, "plain")] if cause else []),
    ]
    for alternative in claim.variants:
        if alternative.name != TODAY.name:
            other = finding.alternatives[alternative.name]
            blocks += [f"For comparison, {claim.id} with {alternative.title}: {other.verdict}."]
            blocks += _parts(other)
    return blocks


def _parts(judgement: Judgement) -> list[Block]:
    rows = [(it.what, it.published, it.measured, it.verdict) for it in judgement.parts]
    columns = [Column("what", "Measure"), Column("published", "Published"), Column("ours", "Ours")]
    blocks: list[Block] = [_table(rows, [*columns, _VERDICT], f"Inputs: {judgement.inputs}.")]
    lines = [
        "\n".join([part.what, *map(_margin, part.margins)])
        for part in judgement.parts
        if part.margins
    ]
    if lines:
        blocks.append(Details("Margins, with 95% intervals over the seeds", "\n\n".join(lines)))
    return blocks


def _margin(it: Margin) -> str:
    ratio, low, high = (f"{value - 1:+.2%}" for value in (it.ratio, it.low, it.high))
    caveat = ", which the seeds cannot tell from none" if it.low <= 1 <= it.high else ""
    return f"  {it.case}: {it.design} against {it.rival}, {ratio} ({low} to {high}){caveat}"


def _today(findings: Sequence[Finding]) -> list[Block]:
    pairs = {
        it.claim.id: (it.judgement, it.alternatives[TODAY.name])
        for it in findings
        if TODAY.name in it.alternatives
    }
    if not pairs:
        return []
    outcomes = {
        (True, True): "Hold, at least in direction, on both",
        (True, False): "Lost on today's chips",
        (False, True): "Hold only on today's chips",
        (False, False): "Hold on neither",
    }
    groups: dict[str, list[str]] = {text: [] for text in outcomes.values()}
    for claim, (then, now) in pairs.items():
        stands = then.verdict != "not-reproduced", now.verdict != "not-reproduced"
        groups[outcomes[stands]].append(claim)
    rows = [
        (claim, old.what, old.verdict, new.verdict, new.measured)
        for claim, (then, now) in pairs.items()
        for old, new in zip(then.parts, now.parts, strict=True)
    ]
    columns = [
        Column("id", "Claim"),
        Column("what", "Measure"),
        Column("then", "Paper's chips", tones=_TONES),
        Column("now", "Today's chips", tones=_TONES),
        Column("ours", "Ours, on today's"),
    ]
    return [
        "Which conclusions survive when dies work independently, and a multi-plane command needs "
        "no common block? The experiments ran again on such chips, as the studies named -today, "
        "and were judged by the same rule. They have one seed, and the largest keep only the "
        "designs that matter most, as their study files say.",
        Notice(
            " ".join(f"{it}: {', '.join(ids) or 'none'}." for it, ids in groups.items()), "plain"
        ),
        _table(rows, columns),
    ]


def _table(rows: Sequence[Sequence[str]], columns: list[Column], caption: str = "") -> Table:
    return Table(pl.DataFrame(rows, [it.field for it in columns], orient="row"), columns, caption)
