"""A study's TOML, however an editor saved it, and the places in it that messages name."""

import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from flashlane.core.inputs import note_inputs
from flashlane.diagnostics import Diagnostic, InputError, Place
from flashlane.study.values import in_study_words

StudySource = str | os.PathLike[str] | Mapping[str, Any]
MAX_BYTES = 1 << 20


@dataclass(frozen=True)
class Document:
    values: Mapping[str, Any]
    path: Path | None = None
    text: str = ""

    @property
    def folder(self) -> Path:
        """What paths in it are relative to."""
        return self.path.parent if self.path else Path()

    def place(self, *words: object) -> Place:
        """The file, and the line reached by finding each of these keys or values in turn."""
        if self.path is None:
            return Place("the study")
        # tomllib keeps no positions. Comments go, so that nothing is found in them.
        code = re.sub(r"""("[^"\n]*"|'[^'\n]*')|#.*""", r"\1", self.text)
        position = 0
        for word in words:
            for part in str(word).split("."):
                pattern = re.compile(rf"(?<![\w-]){re.escape(part)}(?![\w-])")
                if part and (found := pattern.search(code, position)):
                    position = found.end()
        line = code.count("\n", 0, position) + 1
        return Place(str(self.path), "line", line) if position else Place(str(self.path))

    def error(self, diagnostic: Diagnostic, *words: object) -> InputError:
        return InputError(in_study_words(diagnostic).within(self.place(*words)))

    @contextmanager
    def errors_at(self, *words: object) -> Iterator[None]:
        """Puts a place before the message of any `InputError` inside."""
        try:
            yield
        except InputError as error:
            raise self.error(error.diagnostic, *words) from None


def read_document(source: StudySource) -> Document:
    if isinstance(source, Mapping):
        return Document(source)
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            "bad-study", f"a study is a file name or a dict, not a {type(source).__name__}"
        )
    path = Path(source)
    note_inputs([path])
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(
            "cannot-read-study", f"cannot read the study file {path}: {error.strerror}"
        ) from None
    if len(content) > MAX_BYTES:
        raise InputError(
            "study-too-large",
            f"{path} is larger than 1 MiB, the limit for a study file",
            "is it a trace?",
        )
    text = _decode(content)
    if "\0" in text:
        raise InputError(
            "study-not-text", f"{path} is not text", "a study file is TOML, uncompressed"
        )
    try:
        return Document(tomllib.loads(text), path, text)
    except ValueError as error:
        raise _syntax_error(path, text, str(error)) from None
    except RecursionError:
        raise InputError(
            "study-too-deep", f"{path} is nested far too deeply for a study file"
        ) from None


def _decode(content: bytes) -> str:
    if content.startswith(b"\xff\xfe") or content[1:2] == b"\0":
        text = content.decode("utf-16-le", "replace")
    elif content.startswith((b"\xfe\xff", b"\0")):
        text = content.decode("utf-16-be", "replace")
    else:
        try:
            text = content.decode()
        except UnicodeDecodeError:
            text = content.decode("cp1252", "replace")
    text = re.sub(r"\r+\n?", "\n", text.lstrip("\ufeff").rstrip("\x1a"))
    # A no-break space is a space, unless it is part of a name.
    return re.sub(r"""("[^"\n]*"|'[^'\n]*')|\xa0""", lambda found: found[1] or " ", text)


def _syntax_error(path: Path, text: str, message: str) -> InputError:
    """tomllib gives its position and its reason only as text."""
    problem, _, position = message.partition(" (at ")
    lines = text.rstrip().split("\n")
    found = re.match(r"line (\d+)", position)
    number = min(int(found[1]), len(lines)) if found else len(lines)
    line = lines[number - 1].strip()
    if "overwrite" in problem or "twice" in problem:
        remedy = "give each key and table once"
    elif re.search("[\u2018\u2019\u201c\u201d]", line):
        remedy = "use plain quotes"
    elif "\\" in line:
        remedy = "write paths with /, or in 'single quotes'"
    elif not found or "Unclosed" in problem:
        remedy = "look for a missing comma, quote or bracket, here or above"
    else:
        remedy = 'write key = value, with words and quantities in quotes, such as "75us"'
    shown = "".join(filter(str.isprintable, line[:80]))
    place = Place(str(path), "line", number)
    return InputError("not-toml", f"`{shown}` is not TOML ({problem})", remedy, place=place)
