"""The `kmx` command, and what each way of ending looks like."""

import sys

from kmx.cli.interrupt import stopping_on_signals
from kmx.core.errors import InputError
from kmx.core.gc_tuning import collect_rarely

BAD_INPUT = 2


def main() -> None:
    with stopping_on_signals():  # First, as even the imports take long enough to be interrupted.
        from kmx.cli.app import app
        from kmx.cli.console import announcing_compilation, drop_output, protect_terminal, say

        collect_rarely()
        protect_terminal()
        try:
            with announcing_compilation():
                try:
                    app(prog_name="kmx")
                finally:
                    sys.stdout.flush()
        except InputError as error:
            say(f"kmx: {error}")
        except MemoryError:
            say("kmx: Out of memory. Close other programs, or use fewer rows or --jobs.")
        except OSError as error:
            drop_output(sys.stdout)
            where = f"use {error.filename}" if error.filename else "write"
            say(f"kmx: Cannot {where}: {error.strerror or error}. Check the disk and permissions.")
        sys.exit(BAD_INPUT)
