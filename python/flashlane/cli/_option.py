"""An option as plain data, so that a plain `flashlane run` need not import Click.

That import takes as long as all the rest of a short run.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

Command = TypeVar("Command", bound=Callable[..., Any])


class Option:
    """Takes the arguments of `click.option`, and decorates a command as that does."""

    def __init__(
        self, flag: str, name: str = "", choices: Iterable[str] = (), **attributes: Any
    ) -> None:
        self.flag, self.name = flag, name or flag.removeprefix("--").replace("-", "_")
        self.choices, self.attributes = [*choices], attributes

    def __call__(self, command: Command) -> Command:
        import click

        kind: dict[str, Any] = {"type": click.Choice(self.choices)} if self.choices else {}
        return click.option(self.flag, self.name, **kind, **self.attributes)(command)


def with_options(options: list[Option]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def read_plainly(
    options: list[Option], words: list[str]
) -> tuple[list[str], dict[str, Any]] | None:
    """The arguments and the values, exactly as Click would give them.

    None leaves the words to Click: for help, for any mistake, and for options that it converts.
    """
    by_flag = {it.flag: it for it in options if not {"type", "expose_value"} & it.attributes.keys()}
    values = {it.name: _default(it) for it in options if "expose_value" not in it.attributes}
    arguments, rest = [], iter(words)
    for word in rest:
        if word == "-" or not word.startswith("-"):
            arguments.append(word)
            continue
        flag, equals, text = word.partition("=")
        if (option := by_flag.get(flag)) is None:
            return None
        try:
            values[option.name] = _value(
                option, values[option.name], iter([text]) if equals else rest, bool(equals)
            )
        except (ValueError, StopIteration):
            return None
    return arguments, values


def _default(option: Option) -> Any:
    if option.attributes.get("multiple"):
        return {}
    return option.attributes.get("default", False if option.attributes.get("is_flag") else None)


def _value(option: Option, before: Any, words: Iterator[str], is_attached: bool) -> Any:
    if option.attributes.get("is_flag"):
        if is_attached:
            raise ValueError
        return True
    text = next(words)
    if option.attributes.get("multiple"):
        key, value = text.split("=", 1)
        return before | {key: value}
    if option.choices and text not in option.choices:
        raise ValueError
    return int(text) if isinstance(before, int) else text
