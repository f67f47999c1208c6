"""Tells the user's own code from that of Python and of installed packages."""

import functools
import os
import site
import sys
import sysconfig
from pathlib import Path

_FOLDERS: tuple[str | Path, ...] = (
    sysconfig.get_path("stdlib"),
    site.getusersitepackages(),
    *site.getsitepackages(),
    Path(__file__).parents[1],
)


def is_users(module_name: str) -> bool:
    if module_name.partition(".")[0] in ("flashlane", *sys.stdlib_module_names):
        return False
    file = getattr(sys.modules.get(module_name), "__file__", None)
    return not (file and is_installed(file))


def is_installed(file: str) -> bool:
    folders: list[str | Path] = [
        *_FOLDERS,
        *(it for entry in sys.path for it in _packages_in(entry)),
    ]
    return any(map(Path(file).absolute().is_relative_to, folders))


@functools.cache
def _packages_in(folder: str) -> set[Path]:
    """What an installer put there, as `pip install --target` does in a folder for PYTHONPATH."""
    if folder in _FOLDERS:
        return set()
    records = Path(folder).glob("*.dist-info/RECORD")
    lines = (line for it in records for line in it.read_text(errors="replace").splitlines())
    names = {line.partition(",")[0].partition("/")[0] for line in lines}
    return {Path(os.path.abspath(folder), name) for name in names - {"", "..", "__pycache__"}}
