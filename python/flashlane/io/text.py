"""Text and TOML that users write. The engine decodes and parses them, as it does device files."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from flashlane import _engine
from flashlane.core.inputs import note_inputs
from flashlane.diagnostics import InputError, Place

_CURLY_QUOTES = set("\u2018\u2019\u201c\u201d")
_UNDECODED = "\ufffd"


@dataclass(frozen=True)
class TomlFile:
    path: Path
    text: str
    values: Mapping[str, Any]
    offsets: list[tuple[list[str], int]]
    """The path to each key and string, and the byte at which it starts, in the file's order."""

    def place(self, *words: object) -> Place:
        """The first line whose path has most of `words`: keys, or a key's string, outermost first.

        A key may be dotted. Without a match for the first word, the place is the whole file.
        """
        wanted = [part for word in words for part in str(word).split(".")]

        def matches(path: list[str]) -> int:
            rest, count = ".".join(path).split("."), 0
            for part in wanted if rest[:1] == wanted[:1] else ():
                if part in rest:
                    rest, count = rest[rest.index(part) + 1 :], count + 1
            return count

        path, offset = max(self.offsets, key=lambda entry: matches(entry[0]), default=([], 0))
        return _line(self.path, self.text, offset) if matches(path) else Place(str(self.path))


def read_text(path: Path) -> str:
    note_inputs([path])
    try:
        return _engine.decode_text(str(Place(str(path))), path.read_bytes())
    except OSError as error:
        raise InputError("unreadable-file", f"cannot read {path}: {error.strerror}") from None


def parse_toml(path: Path, text: str) -> TomlFile:
    try:
        values, offsets = _engine.parse_toml(text)
    except ValueError as error:
        raise _syntax_error(path, text.rstrip(), *error.args) from None
    for names, offset in offsets:
        if _UNDECODED in names[-1]:
            place = _line(path, text, offset)
            raise InputError("not-utf-8", "it is not UTF-8 text", "save it as UTF-8", place=place)
    return TomlFile(path, text, values, offsets)


def _line(path: Path, text: str, offset: int) -> Place:
    return Place(str(path), "line", 1 + text.encode().count(b"\n", 0, offset))


def _syntax_error(path: Path, text: str, problem: str, offset: int) -> InputError:
    line = text.split("\n")[text.encode().count(b"\n", 0, offset)].strip()
    if "duplicate" in problem or "extend" in problem:
        remedy = "give each key and table once"
    elif _CURLY_QUOTES & set(line):
        remedy = "use plain quotes"
    elif "\\" in line:
        remedy = "write paths with /, or in 'single quotes'"
    elif any(word in problem for word in ("unclosed", "comma", "basic string", "literal string,")):
        remedy = "look for a missing comma, quote or bracket, here or above"
    else:
        remedy = 'write key = value, with words and quantities in quotes, such as "75us"'
    shown = "".join(filter(str.isprintable, line[:80]))
    place = _line(path, text, offset)
    return InputError("not-toml", f"`{shown}` is not TOML ({problem})", remedy, place=place)
