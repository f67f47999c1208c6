"""Results of studies that were never run, for tests of the analysis."""

from pathlib import Path

import polars as pl

from flashlane.study.question import Question
from flashlane.study.results import StudyResults

FAILED = None


def results_of(figures, modes=("timed", "saturated"), baseline="A", columns=None, **question):
    """From {(workload, design): [(IOPS, latency) or FAILED, for each seed]}.

    The class is the workload's first letter. The figure of the wrong mode is a decoy. `columns`
    gives further results, each as an expression.
    """
    rows = [
        {
            "workload": workload,
            "mode": mode,
            "seed": seed,
            "variant": design,
            "design": design,
            "class": workload[0],
            "error": None if pair else "worn out",
            "iops": pair and float(pair[0] if mode == "saturated" else 7),
            "latency_us.all.mean": pair and float(pair[1] if mode == "timed" else 7),
            "mapping_table.bytes": pair and (400 if design == "B" else 300),
            "erase_counts.std": pair and (0.0 if workload == "r1" else 1.0 + (design == "B")),
        }
        for (workload, design), seeds in figures.items()
        for seed, pair in enumerate(seeds)
        for mode in modes
    ]
    table = pl.DataFrame(rows, schema_overrides={"error": pl.String}).with_columns(**columns or {})
    return StudyResults(Path(), "study", table, ["variant"], baseline, Question.from_json(question))
