"""What a sweep left in its folder. Reading it needs neither the study file nor the traces."""

import io
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from flashlane.diagnostics import InputError
from flashlane.study.store import Record, Store

_ABOUT = "flashlane.study"
# A spreadsheet takes a cell that starts with one of these for a formula.
_FORMULA_START = r"^([=+\-@\t\r])"


@dataclass(frozen=True, eq=False)
class StudyResults:
    """The runs of one study."""

    folder: Path
    name: str
    """The study file's name without its ending, or "study" for a dict."""
    table: pl.DataFrame
    """A row a run, as in results.parquet, in the study's order.

    The columns are `workload`, `mode`, `seed`, `variant` (null without variants), each varied key,
    `design` (a label for the variant and those keys), `class`, `synthetic`, `error` (null unless
    the run failed), `warnings`, each result under its dotted name, and `run.key`. A result that no
    run has, such as `steady_state.rounds` in a study without steady state, has no column.
    """
    design_keys: list[str]
    """The columns that tell designs apart: `variant` if there are any, then the varied keys."""
    baseline: str
    """The label of the design that the others are measured against."""

    @property
    def designs(self) -> list[str]:
        """The labels, in the study's order."""
        return self.table["design"].unique(maintain_order=True).to_list()

    @property
    def modes(self) -> list[str]:
        return self.table["mode"].unique(maintain_order=True).to_list()

    @property
    def workload_classes(self) -> dict[str, str]:
        """Each workload's class, by its name, in the study's order."""
        return dict(self.table.select("workload", "class").unique(maintain_order=True).iter_rows())

    def stored(self, row: Mapping[str, Any] | int) -> Record:
        """All of one run: `summary` (as `run --json` prints it), `detail`, `notes` and `warnings`.

        `row` is a row of `table`, as a dict or by its number. A run that failed has none of this.
        """
        cells = self.table.row(row, named=True) if isinstance(row, int) else row
        if cells["error"] is not None:
            raise InputError(
                "run-failed", f"this run failed, and so has no results: {cells['error']}"
            )
        record = Store(self.folder).load(cells["run.key"])
        if record is None:
            raise InputError(
                "run-lost", f"a run stored in {self.folder} is lost", "run the sweep again"
            )
        return record


def load_results(folder: str | os.PathLike[str]) -> StudyResults:
    """The results of the last sweep that ended in `folder`, whichever engine ran it."""
    store = Store(folder)
    if not store.exists():
        raise InputError(
            "no-sweep", f"{store.folder} holds no sweep", "give the --out folder of one"
        )
    store.check_version()
    try:
        content = store.table_path.read_bytes()
        about = json.loads(pl.read_parquet_metadata(io.BytesIO(content))[_ABOUT])
        table = pl.read_parquet(io.BytesIO(content))
    except FileNotFoundError:
        raise InputError(
            "sweep-unfinished", f"the sweep in {store.folder} has not ended", "run it to resume"
        ) from None
    except (pl.exceptions.PolarsError, KeyError, ValueError):
        raise InputError(
            "sweep-damaged", f"{store.table_path} is damaged", "run the sweep again"
        ) from None
    return StudyResults(store.folder, about["name"], table, about["design_keys"], about["baseline"])


def save_results(results: StudyResults) -> None:
    """Writes the two tables for users, and a copy for `load_results` that their edits spare."""
    store = Store(results.folder)
    about = {"name": results.name, "design_keys": results.design_keys, "baseline": results.baseline}
    parquet, csv = io.BytesIO(), io.BytesIO()
    results.table.write_parquet(parquet, metadata={_ABOUT: json.dumps(about)})
    results.table.with_columns(pl.col(pl.String).str.replace(_FORMULA_START, "'$1")).write_csv(csv)
    if not store.table_path.exists() or store.table_path.read_bytes() != parquet.getvalue():
        (store.folder / "report.html").unlink(missing_ok=True)  # It shows an earlier study.
    store.write(
        {
            store.table_path: parquet.getvalue(),
            store.folder / "results.parquet": parquet.getvalue(),
            store.folder / "results.csv": csv.getvalue(),
        }
    )
