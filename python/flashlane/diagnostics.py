"""Errors, warnings and notes as values, so that nothing has to read meaning out of a sentence.

The binding builds these classes from the engine's diagnostics, so this module imports no other.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Self, overload

UNKNOWN = "unknown"
"""The code of a message that came without one."""
_WITH_TRACEBACK = ("policy-raised",)
"""The codes of the only messages that have several lines."""


def printable(text: str, kept: str = "") -> str:
    """Escapes control characters and undecoded bytes, so that no name can steer a terminal."""
    if text.isprintable():
        return text
    return "".join(
        f"\\x{ord(it) & 0xFF:02x}"
        if it not in kept and (it < " " or "\x7f" <= it <= "\x9f" or "\udc80" <= it <= "\udcff")
        else it
        for it in text
    )


class Place(NamedTuple):
    """Where in a user's input something stands."""

    file: str
    unit: str | None = None
    """What `number` counts, such as `line` or `row`."""
    number: int | None = None

    def __str__(self) -> str:
        file = printable(str(self.file))
        return f"{file}, {self.unit} {self.number}" if self.unit else file


class Setting(NamedTuple):
    """A device key or an option that a message names, which each front end spells in its way."""

    key: str
    value: str | None = None

    @property
    def is_device_key(self) -> bool:
        return "." in self.key


Part = str | Setting


def as_flag(setting: Setting) -> str:
    key, value = setting
    if setting.is_device_key:
        return key if value is None else f"--set {key}={value}"
    return f"--{key.replace('_', '-')}{'' if value is None else f' {value}'}"


class Diagnostic(str):
    """A message that keeps the parts that it was made from.

    `problem` says what is wrong, and `remedy` what to do. A remedy that starts with a capital
    letter is a sentence of its own. `lead` is text that stands before the place.
    """

    code: str
    place: Place | None
    problem: str
    remedy: str
    settings: dict[str, str | None]
    """The keys and options that the remedy suggests, each with its value if it has one."""
    _parts: dict[str, Any]

    def __new__(
        cls,
        code: str,
        problem: str | tuple[Part, ...],
        *remedy: Part,
        place: Place | None = None,
        lead: str = "",
        spell: Callable[[Setting], str] = as_flag,
    ) -> Self:
        problem = (problem,) if isinstance(problem, str) else problem
        kept = "\n" if code in _WITH_TRACEBACK else ""
        lead = printable(lead)
        wrong, advice = (
            printable("".join(it if isinstance(it, str) else spell(it) for it in parts), kept)
            for parts in (problem, remedy)
        )
        joint = "" if not advice else ". " if advice[0].isupper() else "; "
        self = super().__new__(cls, f"{lead}{f'{place}: ' if place else ''}{wrong}{joint}{advice}")
        self.code, self.place, self.problem, self.remedy = code, place, wrong, advice
        self.settings = dict(it for it in remedy if isinstance(it, Setting))
        self._parts = {"problem": problem, "remedy": remedy, "lead": lead, "spell": spell}
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, ({"code": self.code, "place": self.place} | self._parts,)

    def replace_parts(self, **changes: Any) -> "Diagnostic":
        """A copy with other values for some arguments of the constructor."""
        return _rebuild({"code": self.code, "place": self.place} | self._parts | changes)

    def after(self, words: str) -> "Diagnostic":
        """A copy with these words in front of the problem."""
        return self.replace_parts(lead=words + self._parts["lead"])

    def within(self, place: Place) -> "Diagnostic":
        """A copy that is placed in the file that led to the problem."""
        inner = f"{self._parts['lead']}{f'{self.place}: ' if self.place else ''}"
        return self.replace_parts(place=place, lead="", problem=(inner, *self._parts["problem"]))

    def to_json(self) -> dict[str, Any]:
        parts = {name: self._parts[name] for name in ("problem", "remedy", "lead")}
        return {"code": self.code, "place": self.place} | parts

    @staticmethod
    def from_json(stored: Mapping[str, Any]) -> "Diagnostic":
        problem, remedy = (
            tuple(it if isinstance(it, str) else Setting(*it) for it in stored[name])
            for name in ("problem", "remedy")
        )
        place = Place(*stored["place"]) if stored["place"] else None
        return Diagnostic(stored["code"], problem, *remedy, place=place, lead=stored["lead"])


def as_diagnostic(message: object) -> Diagnostic:
    """Plain text, as a stored run or a pickle may hold, gets the code `UNKNOWN`."""
    return message if isinstance(message, Diagnostic) else Diagnostic(UNKNOWN, str(message))


def _rebuild(parts: dict[str, Any]) -> Diagnostic:
    return Diagnostic(parts.pop("code"), parts.pop("problem"), *parts.pop("remedy"), **parts)


class _Diagnosed(Exception):
    """An error that carries its diagnostic. Give it one, or the arguments to make one."""

    @overload
    def __init__(self, diagnostic: str, /) -> None: ...
    @overload
    def __init__(
        self,
        code: str,
        problem: str | tuple[Part, ...],
        /,
        *remedy: Part,
        place: Place | None = ...,
    ) -> None: ...
    def __init__(self, first: object = "", /, *rest: Any, place: Place | None = None) -> None:
        if rest:
            first = Diagnostic(str(first), *rest, place=place)
        found = as_diagnostic(first)
        super().__init__(found)
        self.diagnostic = found
        self.code, self.place, self.problem = found.code, found.place, found.problem
        self.remedy, self.settings = found.remedy, found.settings


class InputError(_Diagnosed, ValueError):
    """A device, workload or option is wrong."""

    __module__ = "flashlane"


class SimulationError(_Diagnosed, RuntimeError):
    """A simulation could not finish."""

    __module__ = "flashlane"


class FileError(OSError):
    """A file failed us in the middle of the work. It has `errno` and `filename` where known."""

    def __init__(
        self, diagnostic: Diagnostic, number: int | None = None, filename: object = None
    ) -> None:
        super().__init__(number, diagnostic, filename)
        self.diagnostic, self.code, self.remedy = diagnostic, diagnostic.code, diagnostic.remedy

    def __str__(self) -> str:
        return str(self.diagnostic)

    def __reduce__(self) -> tuple[Any, ...]:
        return FileError, (self.diagnostic, self.errno, self.filename)
