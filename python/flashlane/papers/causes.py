"""Why a claim is not reproduced, as far as the variants that were run can say."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from flashlane.papers.paper import Alternative
from flashlane.papers.verdict import Part

_MISSED = "not-reproduced"


@dataclass(frozen=True)
class Cause:
    status: Literal["shown", "partly-shown", "undecidable", "unknown"]
    text: str
    variants: list[str]
    """The variants that bring back the claim, or else a part of it."""


def find_cause(
    own: Sequence[Part],
    suspects: Sequence[Alternative],
    parts: Mapping[str, Sequence[Part]],
    undecidable: str = "",
) -> Cause | None:
    """`parts` has the claim under each suspect, by name. None if the claim is no miss."""
    missed = [number for number, part in enumerate(own) if part.verdict == _MISSED]
    if not missed:
        return None
    whole = [it for it in suspects if all(part.verdict != _MISSED for part in parts[it.name])]
    restoring = {
        number: [it for it in suspects if parts[it.name][number].verdict != _MISSED]
        for number in missed
    }
    names = [it.name for it in whole or suspects if any(it in each for each in restoring.values())]
    if whole:
        text = f"The claim appears with {_titles(whole, 'or')}."
    elif names:
        text = "No variant brings back the whole claim. " + " ".join(
            f'"{own[number].what}" appears with {_titles(each, "or")}.'
            if each
            else f'For "{own[number].what}" the cause is unknown.'
            for number, each in restoring.items()
        )
    elif suspects:
        text = f"The cause is unknown. The claim does not appear with {_titles(suspects, 'nor')}."
    else:
        text = "The cause is unknown, and no variant tests one."
    if undecidable and not whole:
        return Cause("undecidable", f"{undecidable} {text}", names)
    return Cause("shown" if whole else "partly-shown" if names else "unknown", text, names)


def _titles(alternatives: Sequence[Alternative], joint: str) -> str:
    return f", {joint} with ".join(it.title for it in alternatives)
