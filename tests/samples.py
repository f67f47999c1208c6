"""Writes a small sample of each format that Flashlane's commands write.

At a release, run `python tests/samples.py tests/stored/vN/written`.
"""

import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

STORED = Path(__file__).parent / "stored"
RUN = "run v1/trace.csv --device v1/device.toml"
# Each command, by the file that it writes or prints. It runs beside copies of v1 and v2.
COMMANDS = {
    "device.toml": "device show v1/device.toml",
    "run.json": f"{RUN} --json --requests out/log.csv --timeline out/timeline.json",
    "mix.json": "run v2/mix.toml --device v2/device.toml --json --requests out/log.parquet",
    "trace.csv": "trace convert v1/trace.csv out/trace.csv",
    "trace-info.json": "trace info v1/trace.csv --json",
    "channels.json": "design channels --device hu2013 --json",
    "map-size.json": "design map-size --device hu2013 --json",
    "swept": "sweep v2/study.toml --out out/swept --no-report --jobs 1",
    "fit.json": "fit v2/measured --budget 1 --out out/twin.toml --json",
    "bench.json": "bench --device v2/device.toml --json",
    "compare.json": "compare v2/written/run.json out/run.json --json",
}


def write_samples(destination):
    with TemporaryDirectory() as folder:
        shutil.copytree(STORED, folder, dirs_exist_ok=True)
        (out := Path(folder, "out")).mkdir()
        for name, command in COMMANDS.items():
            words = [sys.executable, "-m", "flashlane", *command.split()]
            printed = subprocess.check_output(words, cwd=folder)
            if not (out / name).exists():
                (out / name).write_bytes(printed)
        shutil.copytree(out, destination, ignore=shutil.ignore_patterns(".*", "lock", "*.lock"))


def fields(value, path=""):
    """The path and type of everything in a JSON value. The names of variants are not fields."""
    if path.endswith(".alternatives"):
        return fields([*value.values()], f"{path}.*")
    if isinstance(value, dict):
        return {it for key, item in value.items() for it in fields(item, f"{path}.{key}")}
    if isinstance(value, list):
        return {it for item in value for it in fields(item, f"{path}[]")}
    return set() if value is None else {(path, type(value))}


if __name__ == "__main__":
    write_samples(Path(sys.argv[1]))
