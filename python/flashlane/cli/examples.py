"""`flashlane examples`."""

import shlex
from pathlib import Path

import click

from flashlane.diagnostics import InputError, printable
from flashlane.io.files import write_together

# In the repository, this is a link to the folder of that name at the top.
_SHIPPED = Path(__file__).parents[1] / "examples"


@click.command()
@click.argument("folder", metavar="[DIR]", default="examples", type=click.Path(path_type=Path))
def examples(folder: Path) -> None:
    """Copy the example studies and scripts to a folder.

    DIR is ./examples unless you give another. No file is replaced.
    """
    files = {
        folder / path.relative_to(_SHIPPED): path.read_bytes()
        for path in sorted(_SHIPPED.rglob("*"))
        if path.is_file() and path.parent.name != "__pycache__"
    }
    for path, content in files.items():
        if path.exists() and not (path.is_file() and path.read_bytes() == content):
            problem = f"{path} exists, and differs from the example"
            raise InputError("output-exists", problem, "give another folder")
    try:
        for path in files:
            path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError("unusable-folder", f"cannot write to {folder}: {error.strerror}") from None
    write_together({path: content for path, content in files.items() if not path.exists()})
    study = printable(str(folder / "strategies.toml"))
    click.echo(f"The examples are in {printable(str(folder))}. To run a first study:")
    click.echo(f"  flashlane sweep {shlex.quote(study)} --out results/strategies")
