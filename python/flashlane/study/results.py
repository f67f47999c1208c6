"""What a sweep left in its folder. Reading it needs neither the study file nor the traces."""

import io
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from flashlane.core.device import DEFAULT_PRESET, load_device
from flashlane.core.inputs import note_inputs
from flashlane.diagnostics import InputError
from flashlane.io.spreadsheet import spreadsheet_safe
from flashlane.study.drives import drive_columns, with_runs_share
from flashlane.study.gc_study import GcStudy
from flashlane.study.plots import GivenPlot
from flashlane.study.question import Question
from flashlane.study.store import Record, Store
from flashlane.study.wear import with_equal_wear

STEM = "workload.name"
"""The column that names a workload without its varied settings."""
_ABOUT = "flashlane.study"
_SCHEMA = 2
"""The version of the table and its metadata. A table that names none is of version 1."""


@dataclass(frozen=True, eq=False)
class StudyResults:
    """The runs of one study."""

    folder: Path
    name: str
    """The study file's name without its ending, or "study" for a dict."""
    table: pl.DataFrame
    """A row a run, as in results.parquet, in the study's order. docs/studies.md has the columns."""
    design_keys: list[str]
    """The columns that tell designs apart: `variant` if there are any, then the varied keys."""
    baseline: str
    """The label of the design that the others are measured against."""
    question: Question = field(default_factory=Question)
    workload_keys: Sequence[str] = ()
    """The columns of the varied workload settings."""
    plots: Sequence[GivenPlot] = ()
    space: int = 0
    """How many designs the study has. A search runs only some of them."""
    gc_study: GcStudy = field(default_factory=GcStudy)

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

    @property
    def whole_runs(self) -> pl.DataFrame:
        """The rows of the runs that neither failed nor, unless that is the question, wore out."""
        runs = self.table.filter(pl.col("error").is_null())
        if "lifetime.worn_out" not in runs.columns or self.question.is_about_lifetime:
            return runs
        return runs.filter(~pl.col("lifetime.worn_out").fill_null(False))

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
    note_inputs([store.table_path])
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
    schema = about.get("schema", 1)
    if schema > _SCHEMA:
        problem = f"a newer Flashlane wrote {store.folder}"
        raise InputError("newer-version", problem, "upgrade to use it")
    return StudyResults(
        store.folder,
        about["name"],
        _upgraded(table, store) if schema == 1 else table,
        about["design_keys"],
        about["baseline"],
        Question.from_json(about),
        about.get("workload_keys", ()),
        about.get("plots", ()),
        about.get("space", 0),
        GcStudy(**about.get("gc_study", {})),
    )


def _upgraded(table: pl.DataFrame, store: Store) -> pl.DataFrame:
    """Version 1 lacks the columns about each drive, but its runs hold the drive's keys."""
    finished = table.filter(pl.col("error").is_null()).unique("design", keep="first")
    drives = [
        {"design": design} | drive_columns(load_device(DEFAULT_PRESET, record["summary"]["device"]))
        for design, key in finished.select("design", "run.key").iter_rows()
        if (record := store.load(key))
    ]
    if not drives:
        return table
    table = table.join(pl.DataFrame(drives), on="design", how="left", maintain_order="left")
    return with_equal_wear(with_runs_share(table), store)


def save_results(results: StudyResults) -> None:
    """Writes the two tables for users, and a copy for `load_results` that their edits spare."""
    store = Store(results.folder)
    names = ("name", "design_keys", "baseline", "workload_keys", "plots", "space")
    about = {name: getattr(results, name) for name in names}
    about |= results.question.to_json() | {"gc_study": asdict(results.gc_study), "schema": _SCHEMA}
    parquet, csv = io.BytesIO(), io.BytesIO()
    results.table.write_parquet(parquet, metadata={_ABOUT: json.dumps(about)})
    spreadsheet_safe(results.table).write_csv(csv)
    if not store.table_path.exists() or store.table_path.read_bytes() != parquet.getvalue():
        (store.folder / "report.html").unlink(missing_ok=True)  # It shows an earlier study.
    store.write(
        {
            store.table_path: parquet.getvalue(),
            store.folder / "results.parquet": parquet.getvalue(),
            store.folder / "results.csv": csv.getvalue(),
        }
    )
