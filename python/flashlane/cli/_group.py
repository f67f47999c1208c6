"""The group of subcommands. A subcommand's module is imported only when it is used."""

from importlib import import_module

import click

from flashlane import __version__
from flashlane.diagnostics import printable
from flashlane.io.files import discard_output

# Each is the name of a module here, and of the command in it.
COMMANDS = [
    "run",
    "compare",
    "sweep",
    "report",
    "serve",
    "bench",
    "fit",
    "reproduce",
    "trace",
    "device",
    "design",
    "examples",
]


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        # For a name that is unknown, load them all, so that Click can suggest the nearest.
        for name in [cmd_name] if cmd_name in COMMANDS else COMMANDS:
            self.add_command(getattr(import_module(f"{__package__}.{name}"), name), name)
        return super().get_command(ctx, cmd_name)

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # The reader, such as `head`, has what it wanted.
            discard_output(1)
            ctx.exit(0)


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="flashlane %(version)s")
def cli() -> None:
    """Simulate solid-state drives on block traces."""


def run_command() -> int:
    """Returns the exit status."""
    try:
        status = cli.main(prog_name="flashlane", standalone_mode=False)
        return status if isinstance(status, int) else 0
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return error.exit_code
    except click.UsageError as error:
        click.UsageError(printable(error.format_message()), error.ctx).show()
        return error.exit_code
    except click.Abort:
        raise KeyboardInterrupt from None
