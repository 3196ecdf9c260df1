"""The command line: a thin layer over the Python interface. Heavy imports wait, so that --help is instant."""

import io
import os
import sys
import warnings

from voicepath.cli.commands import app

__all__ = ["app", "main"]


def main() -> None:
    """Run a command, with warnings and errors on one line each. VOICEPATH_DEBUG=1 shows the traceback."""
    warnings.showwarning = lambda message, *_, **__: print(f"Note: {message}", file=sys.stderr)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the console cannot show must not stop the run
    try:
        app(prog_name="voicepath")
    except Exception as error:
        if os.environ.get("VOICEPATH_DEBUG"):
            raise
        expected = isinstance(error, ValueError | OSError | ImportError)
        text = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else str(error)
        text = " ".join([text, *getattr(error, "__notes__", ())])
        sys.exit(f"Error: {'' if expected else f'{type(error).__name__}: '}{' '.join(text.split())}")
