"""SIGTERM and SIGHUP, which a batch system or a closed terminal sends.

Unwinding, unlike dying at once, removes half-written files.
"""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

SIGNALLED = 128
"""The shell's exit status for a signal is this plus its number."""
# Windows has no SIGHUP.
_SIGNALS = [it for it in signal.Signals if it.name in ("SIGTERM", "SIGHUP")]


def unwind_on_signals() -> list[signal.Signals]:
    """Turns SIGTERM and SIGHUP into `SystemExit`, and returns those that it took over.

    One that is ignored, as under nohup, or that has a handler, is left as it is.
    """
    taken = [it for it in _SIGNALS if signal.getsignal(it) is signal.SIG_DFL]

    def unwind(number: int, _: object) -> None:
        for it in taken:  # A closing terminal sends two, and the second would stop the tidying.
            signal.signal(it, signal.SIG_IGN)
        sys.exit(SIGNALLED + number)

    for it in taken:
        signal.signal(it, unwind)
    return taken


@contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """`unwind_on_signals` for one block. Afterwards the signals have their default action again."""
    taken = []
    with suppress(ValueError):  # Only the main thread hears signals.
        taken = unwind_on_signals()
    try:
        yield
    finally:
        for it in taken:
            signal.signal(it, signal.SIG_DFL)
