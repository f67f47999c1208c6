"""A study's values, and the places in it that messages name."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from flashlane import _engine
from flashlane.core.inputs import note_inputs
from flashlane.diagnostics import Diagnostic, InputError, Place
from flashlane.io.text import TomlFile, parse_toml
from flashlane.study.values import in_study_words

StudySource = str | os.PathLike[str] | Mapping[str, Any]
MAX_BYTES = 1 << 20


@dataclass(frozen=True)
class Document:
    values: Mapping[str, Any]
    path: Path | None = None
    toml: TomlFile | None = None

    @property
    def folder(self) -> Path:
        """The folder that the study's paths are relative to."""
        return self.path.parent if self.path else Path()

    def place(self, *words: object) -> Place:
        """The file and the line of a key or a value. See `TomlFile.place`."""
        if self.toml:
            return self.toml.place(*words)
        return Place(str(self.path) if self.path else "the study")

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
    toml = parse_toml(path, _engine.decode_text(str(Place(str(path))), content))
    return Document(toml.values, path, toml)
