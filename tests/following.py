"""Follows a page of the manual, as a reader would.

The page's `sh` and `python` blocks run in order, in one folder. A `toml` block that starts with
`# NAME.toml` is saved there, as is a `python` block that starts with `# NAME.py`. Every other
`python` block must print something, and so must an `sh` block that runs flashlane. A `text` block
straight after either shows whole lines that it prints, in their order. A `console` block is not
run. Replays and studies are cut short.
"""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

from pages import FENCE, ROOT

TOO_SLOW = re.compile(
    r"^(make|cargo|pip|dask|python -m|\w+=|flashlane reproduce)|--cluster |gc_policies"
)
STEADY = "--steady-state"
ENVIRONMENT = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
# The trace that the reader downloads, and its substitute where the real samples are missing.
TRACE = Path("traces/mqsim-ascii/tpcc-small.trace")
SUBSTITUTE = "synthetic:requests=7000,reads=63%,gap=20us,span=100GiB"


def commands(script):
    lines = script.replace("\\\n", " ").splitlines()
    return [line for line in lines if line.strip() and not line.startswith("#")]


def output_of(command, folder):
    done = subprocess.run(command, cwd=folder, env=ENVIRONMENT, capture_output=True, text=True)
    assert done.returncode == 0, f"{command}\n{done.stderr}"
    return done


def with_one_seed(toml):
    keys = tomllib.loads(toml)
    return f"seeds = [1]\n{toml}" if "workloads" in keys and "seeds" not in keys else toml


def copy_examples(folder):
    shutil.copytree(ROOT / "examples", folder / "examples")
    shutil.copy(ROOT / "examples/ssdconfig.xml", folder)
    for study in folder.glob("examples/*.toml"):
        text = re.sub(r"limit = [\d_]+", "limit = 200", study.read_text())
        study.write_text(with_one_seed(text))


def provide_trace(folder):
    """Whether it is the real one, whose figures the page shows."""
    if samples := os.environ.get("FLASHLANE_TEST_DATA"):
        shutil.copy(samples / TRACE, folder)
    else:
        output_of(["flashlane", "trace", "convert", SUBSTITUTE, TRACE.name], folder)
    return bool(samples)


def run_block(language, code, folder):
    """Returns what the block printed on standard output."""
    if language == "sh":
        quick = [line for line in commands(code) if not TOO_SLOW.search(line)]
        script = "\n".join(quick).replace(STEADY, f"{STEADY} --max-drive-writes 0.1")
        done = output_of(["sh", "-ec", script], folder)
        assert done.stdout or done.stderr or "flashlane " not in script, f"{code}prints nothing"
        return done.stdout
    if language == "python" and "SLURMCluster" in code:
        compile(code, "example", "exec")
    elif language == "python":
        printed = output_of([sys.executable, "-c", code], folder).stdout
        assert printed.strip(), f"{code}prints nothing"
        return printed
    return ""


def check_shown(shown, printed):
    remaining = map(str.rstrip, printed.splitlines())
    for line in filter(None, shown.splitlines()):
        assert line in remaining, f"the example does not print\n{line}\nbut\n{printed}"


def follow(text, folder):
    copy_examples(folder)
    has_real_inputs = f"run {TRACE.name}" not in text or provide_trace(folder)
    printed = ""
    for block in FENCE.finditer(text):
        language, code = block.groups()
        if language == "text" and text.endswith("```\n\n", 0, block.start()):
            if has_real_inputs:
                check_shown(code, printed)
        elif name := re.match(r"# (\S+\.(py|toml))\n", code):
            is_whole = language == "python" or "rank  design" in text
            (folder / name[1]).write_text(code if is_whole else with_one_seed(code))
        else:
            printed = run_block(language, code, folder)
