"""The command line: a thin layer over the Python interface. Heavy imports wait, so that --help is instant."""

import gc
import io
import os
import sys
import warnings

from voicepath.cli.commands import app

__all__ = ["app", "main"]


def main() -> None:
    """Run a command, with warnings and errors on one line each. VOICEPATH_DEBUG=1 shows the traceback."""
    gc.set_threshold(50_000)  # or else a tenth of a short run goes on looking through the libraries' own objects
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
    finally:
        gc.freeze()  # nor need they be looked through as Python ends
