"""What describes a paper: its experiments, its claims, and the exhibits of its report."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import Any, TypeAlias

from flashlane.papers.runs import Runs
from flashlane.papers.traces import Trace
from flashlane.papers.verdict import Part
from flashlane.report.kit import Block

Data: TypeAlias = Mapping[str, Runs]
"""The runs of each experiment, by its name."""
Keys: TypeAlias = Mapping[str, str | bool | float]


@dataclass(frozen=True)
class Reduction:
    """How a scale makes an experiment smaller than its study file. By default, not at all."""

    requests: int | None = None
    volume_mib: int | None = None
    """Shortens workloads of large requests further, to about this much data."""
    geometry: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    """Keys of the geometry table, for each preset."""
    span_mib: int | None = None
    """Confines the substitutes, so that they leave a shrunk drive mostly empty, as a whole one."""
    workloads: Sequence[str] = ()
    """The only ones to run, by name."""
    max_drive_writes: float | None = None
    shortens_erases: bool = False
    """A smaller block erases in proportion sooner, or erases would swamp a replay."""
    seeds: int | None = None
    """Short runs are noisy, so they may take more seeds than the study has."""


@dataclass(frozen=True)
class Alternative:
    """A variant of the paper's set-up, under which its claims are judged again."""

    name: str
    title: str
    """The words that complete "The claim appears with"."""
    keys: Keys = field(default_factory=dict)
    """Device keys."""
    design_keys: Mapping[str, Keys] = field(default_factory=dict)
    """Further keys for some strategies."""
    drives: Sequence[str] = ()
    """The only drives that it runs on."""
    reduction: Mapping[str, Any] = field(default_factory=dict)
    """Fields of the scale's reduction that it changes."""
    designs: Sequence[str] = ()
    """The only designs that it compares."""
    study: Mapping[str, Any] = field(default_factory=dict)
    """Keys of the study, such as `seeds`."""
    generators: Mapping[str, str] = field(default_factory=dict)
    """What runs in place of a substitute, by its name. A real trace stays."""
    traces: Sequence[Trace] | None = None
    """What runs in place of the command's traces. If it is empty, the substitutes do."""
    on_excerpts: bool = False
    """It runs only if the real excerpts are at hand, and then on those alone."""
    reread: Callable[[Runs], Runs] | None = None
    """It runs nothing, and reads the runs of the paper's set-up in this other way."""


TODAY = Alternative(
    "today",
    "today's chips",
    {"commands.interleave": "independent", "commands.multiplane_same_block": False},
    study={"seeds": [1]},
)
EXCERPTS = Alternative("excerpts", "real excerpts in place of the substitutes", on_excerpts=True)
SUBSTITUTES = Alternative("substitutes", "substitutes in place of the real traces", traces=())


@dataclass(frozen=True)
class Experiment:
    name: str
    """Its study file is NAME.toml, in the paper's package."""
    quick: Reduction
    needs: Sequence[str] = ()
    """Workloads that claims or figures name. Only a trace of that name displaces the substitute."""
    operations_per_page: float = 1.5
    """Flash operations for each page that the host touches, roughly: for the estimate of time."""
    full_variants: Reduction = Reduction()
    """How the variants are reduced at full scale."""
    is_traced: bool = True
    """Whether real traces can take the place of its workloads."""
    alternatives: Sequence[Alternative] = ()
    """The alternatives that only exhibits use."""


@dataclass(frozen=True)
class Claim:
    id: str
    text: str
    experiment: str | None
    """None if it needs only the design calculators."""
    measure: Callable[[Runs], list[Part]]
    alternatives: Sequence[Alternative] = (TODAY,)
    suspects: Sequence[Alternative] = ()
    """Variants that each test a cause for which the claim might be missed."""
    undecidable: str = ""
    """Why a miss on substitutes says nothing about the paper, if it does not."""
    remark: str = ""
    """What was found about a miss in another program, which no variant can show."""

    @property
    def variants(self) -> list[Alternative]:
        return [*self.alternatives, *self.suspects]


@dataclass(frozen=True)
class Exhibit:
    """The counterpart of some of the paper's figures or tables, and the claims that rest on it."""

    title: str
    claims: Sequence[str]
    draw: Callable[[Data], Sequence[Block]]


@dataclass(frozen=True)
class Paper:
    name: str
    title: str
    citation: str
    experiments: Sequence[Experiment]
    claims: Sequence[Claim]
    exhibits: Sequence[Exhibit]

    def alternatives(self, experiment: Experiment) -> list[Alternative]:
        claims = [claim for claim in self.claims if claim.experiment == experiment.name]
        variants = [*experiment.alternatives, *(it for claim in claims for it in claim.variants)]
        return list({it.name: it for it in variants if not it.reread}.values())

    def given(self, traces: Sequence[Trace], excerpts: Sequence[Trace]) -> "Paper":
        """Real traces give the verdicts if there are any. Excerpts never do."""
        traced = [it.name for it in self.experiments if it.is_traced and traces]

        def at_hand(variants: Sequence[Alternative]) -> list[Alternative]:
            return [
                replace(it, traces=excerpts) if it.on_excerpts else it
                for it in variants
                if not it.on_excerpts or (excerpts and not traces)
            ]

        claims = [
            replace(
                it,
                alternatives=at_hand(it.alternatives) + [SUBSTITUTES] * (it.experiment in traced),
                suspects=at_hand(it.suspects),
            )
            for it in self.claims
        ]
        return replace(self, claims=claims)


def load_paper(name: str) -> Paper:
    paper: Paper = import_module(f"flashlane.papers.{name}").PAPER
    return paper
