"""What the package needs of the system, and what it says of itself."""

import ast
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions

from pages import ROOT, text_of

PROJECT = tomllib.loads(text_of("pyproject.toml"))["project"]
UNIX_MODULES = {"fcntl", "grp", "pwd", "resource", "termios"}
# `signal` takes its names from `_signal`. Windows has only these.
WITHOUT_UNIX = f"""
import _signal, os, sys
kept = "SIGABRT SIGFPE SIGILL SIGINT SIGSEGV SIGTERM SIG_DFL SIG_IGN".split()
for name in dir(_signal):
    if name.startswith("SIG") and name not in kept:
        delattr(_signal, name)
for name in ("fork", "getuid", "killpg", "sched_getaffinity"):
    delattr(os, name)
sys.modules.pop("signal", None)
sys.modules.update(dict.fromkeys({UNIX_MODULES}))
"""


def without_unix(code, folder):
    command = [sys.executable, "-c", WITHOUT_UNIX + code]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_every_module_imports_without_what_only_unix_has(tmp_path):
    # Dask sees that this is Linux, and so asks for them itself.
    code = """
import importlib, pkgutil, flashlane
for module in pkgutil.walk_packages(flashlane.__path__, "flashlane."):
    if module.name not in ("flashlane.__main__", "flashlane.study.cluster"):
        print(importlib.import_module(module.name).__name__)
"""
    assert "flashlane.study.store" in without_unix(code, tmp_path).split()


def test_a_run_and_a_sweep_work_without_it(tmp_path):
    code = """
import flashlane
del sys.modules["resource"]  # It is asked for only where sys.platform says Linux, as it does here.
workload = "synthetic:requests=10"
flashlane.run(workload, requests="log.csv")
print(flashlane.sweep({"workloads": [workload]}, "out", report=False)["requests.total"].item())
"""
    assert without_unix(code, tmp_path) == "10\n"
    assert len((tmp_path / "log.csv").read_text().splitlines()) == 11


def name_of(requirement):
    return re.match(r"[\w-]+", requirement)[0].lower().replace("_", "-")


def test_the_dependencies_are_what_is_imported_and_each_is_pinned_for_development():
    imported = set()
    for path in (ROOT / "python").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                imported |= {it.name.partition(".")[0] for it in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module.partition(".")[0])
    imported -= {*sys.stdlib_module_names, "flashlane", "distributed"}
    providers = packages_distributions()
    declared = set(map(name_of, PROJECT["dependencies"]))
    assert {name_of(providers[it][0]) for it in imported} == declared - {"pyarrow"}  # For pandas.
    pins = re.findall(r"^\S+==", text_of("requirements-dev.txt"), re.MULTILINE)
    assert declared <= set(map(name_of, pins))
