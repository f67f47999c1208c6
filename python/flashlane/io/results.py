"""The result of a run, read back from a file."""

import json
from pathlib import Path
from typing import Any

from flashlane.diagnostics import InputError, Place
from flashlane.io.text import read_text

_SCHEMA = 1
_GROUPS = ("device", "requests", "latency_us")


def read_result(path: Path) -> dict[str, Any]:
    """Takes what `run --json` printed, or a run that a sweep stored."""
    remedy = "make it with flashlane run WORKLOAD --json > FILE"
    try:
        found = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        place = Place(str(path), "line", error.lineno)
        raise InputError("not-json", f"it is not JSON ({error.msg})", remedy, place=place) from None
    except RecursionError:
        found = None
    place = Place(str(path))
    result = found.get("summary", found) if isinstance(found, dict) else None
    schema = result.get("schema") if isinstance(result, dict) else None
    if isinstance(schema, int) and schema > _SCHEMA:
        problem = "a newer Flashlane wrote it"
        raise InputError("newer-version", problem, "upgrade to use it", place=place)
    if not isinstance(result, dict) or not all(isinstance(result.get(it), dict) for it in _GROUPS):
        raise InputError("not-a-result", "it is not the result of a run", remedy, place=place)
    return result
